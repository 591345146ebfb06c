"""Maynard et al.'s comparison: compacting 512³ values by a prefix scan, and by conditional copy.

The scan gives every element its place. Our conditional copy counts 64 elements at a time, and then
copies those that pass. On a GPU, the mask and the values are there already, and the result stays.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numba
import numpy as np

from measure import apart, device_name, in_turns, measure
from parablocks.analysis.threshold import Bits, compact
from parablocks.worklets.devices import CPU, Device
from parablocks.worklets.threads import in_parallel, thread_count
from report import Row, require_agreement

COUNT = 512**3


def rows() -> Iterator[Row]:
    for share in (0.015, 0.1, 1):
        for cores in (1, 2) if device_name() == "cpu" else (1,):
            runs = (partial(apart, contender, n, share, threads=cores) for n in range(2))
            copied, scanned = in_turns(*runs, turns=2)
            require_agreement(copied.summary == scanned.summary, copied, scanned)
            yield Row(f"Conditional copy, {100 * share:g}% pass", cores, copied, "scan", scanned)


def contender(number: int, share: float, count: int = COUNT) -> Any:
    random = np.random.default_rng(0)
    mask, values = (random.random(count, "f4") < share).view("u1"), random.random(count, "f4")
    device = Device.named(device_name())
    if device is not CPU:
        from compaction_cuda import METHODS
    else:
        METHODS = _by_copy, _by_scan
    mask, values = device.upload(mask), device.upload(values)
    METHODS[number](mask[:99], values[:99])
    return measure(
        lambda: METHODS[number](mask, values), lambda kept: _summary(device.download(kept))
    )


def _summary(kept: Any) -> list[float]:
    return [len(kept), *kept[:: len(kept) // 50 + 1].tolist()]


def _by_copy(mask: Any, values: Any) -> Any:
    return compact(Bits.of(mask), values)


def _by_scan(mask: Any, values: Any) -> Any:
    places = np.empty(len(mask), np.int32)
    shares = list(
        zip(*(np.array_split(a, thread_count()) for a in (mask, places, values)), strict=True)
    )
    counts = in_parallel(lambda share: _scan(*share[:2]), shares)
    kept = np.empty(sum(counts), values.dtype)
    outs = np.split(kept, np.cumsum(counts)[:-1])
    in_parallel(lambda n: _scatter(*shares[n], outs[n]), range(len(shares)))
    return kept


@numba.njit(nogil=True)
def _scan(mask: Any, places: Any) -> int:
    total = 0
    for n in range(len(mask)):
        places[n] = total
        total += mask[n]
    return total


@numba.njit(nogil=True)
def _scatter(mask: Any, places: Any, values: Any, kept: Any) -> None:
    for n in range(len(mask)):
        if mask[n]:
            kept[np.uint32(places[n])] = values[n]
