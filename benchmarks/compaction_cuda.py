"""The two methods of ``compaction.py`` on a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import cuda

from parablocks.analysis.cuda.bits import DeviceBits, last_of, scan
from parablocks.analysis.cuda.device import empty, for_each, helper


def by_copy(mask: Any, values: Any) -> Any:
    kept = DeviceBits.where(is_set, mask.size, mask).picked(values)
    cuda.synchronize()
    return kept


def by_scan(mask: Any, values: Any) -> Any:
    places = empty(mask.size + 1, np.int64)
    for_each(widen, places.size, mask, places)
    kept = empty(last_of(scan(places)), values.dtype)
    for_each(scatter, mask.size, mask, places, values, kept)
    cuda.synchronize()
    return kept


@helper
def is_set(n: int, mask: Any) -> Any:
    return mask[n] != 0


@helper
def widen(n: int, mask: Any, places: Any) -> None:
    places[n] = mask[n] if n < len(mask) else 0


@helper
def scatter(n: int, mask: Any, places: Any, values: Any, kept: Any) -> None:
    if mask[n]:
        kept[places[n]] = values[n]


METHODS = by_copy, by_scan
