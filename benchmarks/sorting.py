"""Sample sort on two ranks, beside NumPy's on one core: 2^24 keys, alone or with their places."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from measure import apart, in_turns, measure, world
from parablocks.comm import Group, sample_sort
from report import Row, require_agreement

COUNT = 2**24
KINDS = {
    "float64": lambda random: random.random(COUNT),
    "int64, 90% equal": lambda random: (
        random.integers(2**40, size=COUNT) * (random.random(COUNT) > 0.9)
    ),
}


def rows() -> Iterator[Row]:
    for kind in KINDS:
        for payloads in (0, 1):
            mine, peer = in_turns(
                partial(apart, ours, kind, payloads, ranks=2),
                partial(apart, numpy, kind, payloads),
                turns=2,
            )
            require_agreement(mine.summary == peer.summary, mine, peer)
            name = f"Sort, {kind}{', payload' * payloads}, two ranks"
            yield Row(name, 2, mine, "NumPy on one core", peer)


def _columns(kind: str, payloads: int) -> list[Any]:
    return [KINDS[kind](np.random.default_rng(0)), *[np.arange(COUNT)] * payloads]


def ours(kind: str, payloads: int) -> Any:
    def work() -> Any:
        with Group(world()) as group:
            return sample_sort(group, *columns)

    columns = [np.array_split(c, world().size)[world().rank] for c in _columns(kind, payloads)]
    return measure(work, lambda found: world().allreduce(_summary(found)), world())


def numpy(kind: str, payloads: int) -> Any:
    def work() -> Any:
        if not payloads:
            return [np.sort(columns[0])]  # equal keys are the same, so it need not be stable
        order = np.argsort(columns[0], kind="stable")
        return [column[order] for column in columns]

    columns = _columns(kind, payloads)
    return measure(work, _summary)


def _summary(columns: Any) -> list[float]:
    return columns[-1][:: 2**16].tolist()
