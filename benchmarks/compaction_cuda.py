"""The two methods of ``compaction.py`` on a GPU."""

from __future__ import annotations

import numpy as np
from numba import cuda

from parablocks.base.types import Array, Indices
from parablocks.worklets.cuda.bits import CudaBits, accumulate, last_of
from parablocks.worklets.cuda.runtime import DeviceArray, empty, for_each
from parablocks.worklets.jit import inline


def by_copy(mask: DeviceArray, values: DeviceArray) -> DeviceArray:
    kept = CudaBits.between(mask, 1, 255).picked(values)
    cuda.synchronize()
    return kept


def by_scan(mask: DeviceArray, values: DeviceArray) -> DeviceArray:
    places = empty(mask.size, np.int64)
    for_each(widen, mask.size, mask, places)
    kept = empty(last_of(accumulate(places)), values.dtype)
    for_each(scatter, mask.size, mask, places, values, kept)
    cuda.synchronize()
    return kept


@inline
def widen(n: int, _: int, mask: Array, places: Indices) -> None:
    places[n] = mask[n]


@inline
def scatter(n: int, _: int, mask: Array, places: Indices, values: Array, kept: Array) -> None:
    if mask[n]:
        kept[places[n] - 1] = values[n]


METHODS = by_copy, by_scan
