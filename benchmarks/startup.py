"""From importing Parablocks to a filter's first result: with an empty cache, and a full one."""

from __future__ import annotations

import importlib
import tempfile
from collections.abc import Iterator
from typing import Any

from measure import apart, once
from report import Row
from workloads import abc_flow, image, noisy, smooth, updated

FILTERS = {
    "BlockThreshold": ("parablocks.filters", smooth, {"LowerThreshold": 0}),
    "BlockStreamlines": ("parablocks.filters.parallel", abc_flow, {}),
    "BlockMorseSmale": ("parablocks.filters.parallel", noisy, {}),
    "BlockEntropy": ("parablocks.filters.parallel", noisy, {}),
}


def headline() -> Iterator[Row]:
    for name in FILTERS:
        with tempfile.TemporaryDirectory() as cache:
            for start in ("first use", "later starts"):
                ours = apart(first_result, name, settings={"NUMBA_CACHE_DIR": cache})
                yield Row(f"{name}, {start}", 1, ours)


rows = headline


def first_result(name: str) -> Any:
    module, field, properties = FILTERS[name]
    data = image(field(24))

    def start() -> Any:
        return updated(getattr(importlib.import_module(module), name)(), data, **properties)

    return once(start)[0]
