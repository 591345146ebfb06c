"""The order of a block's points: by value, and then by global index."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.codes import ABSENT
from parablocks.base.types import Array, Indices
from parablocks.comm import Box
from parablocks.comm.domain import Domain
from parablocks.worklets.intrinsics import as_int, prefetch, raw
from parablocks.worklets.jit import inline, kernel

_BITS = 11
_DIGITS = 2**_BITS
_AHEAD = 32  # points, whose places in the order are on their way to the cache
_INFINITY = 0x7F800000  # as a float32


def grid_order_of(values: Array, box: Box, domain: Domain) -> NDArray[np.int32]:
    """The ``order_of`` the ``values`` in ``box``, which may wrap round and hold a point twice."""
    if box & domain.box == box:
        return order_of(values)
    spans = zip(box.start, box.stop, domain.shape, strict=True)
    axes = [np.unique(np.arange(i, j) % n, True, True) for i, j, n in spans]
    order = order_of(values[np.ix_(*(first for _, first, _ in axes))])
    return order[np.ix_(*(place for _, _, place in axes))]


def reversed_order(order: NDArray[np.int32]) -> NDArray[np.int32]:
    """The same from the highest point down. Absent points stay so."""
    return np.asarray((np.int32(ABSENT - 1) - order) & np.int32(ABSENT))


def order_of(values: Array) -> NDArray[np.int32]:
    """Each value's place from 0, without gaps; ``ABSENT`` for NaN. Ties keep their order."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.require(values, np.float32, ["C", "A", "W"]).reshape(-1)
    order, counts = np.empty(values.size, np.int32), np.zeros((3, _DIGITS + 1), np.int64)
    _radix_sort(rounded.view(np.int32), counts, np.empty((2, values.size), np.int64), order)
    if values.dtype != np.float32:
        _break_ties(order, rounded, np.ravel(values))
    order[np.isnan(rounded)] = ABSENT
    return order.reshape(values.shape)


def sorted_rows(first: Indices, second: Indices, groups: Array | None = None) -> Indices:
    """The rows in the order of their ``groups``, which must ascend, then of the ``first`` key, and
    then of the ``second``. It is a quicker ``lexsort`` for keys that are seldom tied."""
    groups = np.zeros(len(first), np.int8) if groups is None else groups
    ends = [0, *(1 + np.flatnonzero(np.diff(groups))).tolist(), len(first)]
    order = np.concatenate([low + np.argsort(first[low:high]) for low, high in pairwise(ends)])
    places = _tied_places(first[order])
    rows = order[places]
    order[places] = rows[np.lexsort((rows, second[rows], first[rows], groups[rows]))]
    return order


def _tied_places(ascending: Array) -> Indices:
    """Where the values are that equal one beside them."""
    is_tied = np.pad(ascending[1:] == ascending[:-1], 1)
    return np.flatnonzero(is_tied[1:] | is_tied[:-1])


def _break_ties(order: NDArray[np.int32], rounded: Array, exact: Array) -> None:
    """Put the points that only rounding made equal in their true order."""
    ascending = np.empty_like(order)
    ascending[order] = np.arange(len(order), dtype=np.int32)
    places = _tied_places(rounded.take(ascending))
    points = ascending[places]
    order[points[np.argsort(exact[points], kind="stable")]] = places


@inline
def _sort_key(bits: int) -> int:
    """A number from 0 up that sorts as the float32 with these bits does. Any NaN is last."""
    size = as_int(bits) & 2**31 - 1
    return 2**31 + (-size if bits < 0 else size) if size <= _INFINITY else 2**32 - 1


@inline
def _next_place(counts: Indices, turn: int, key: int) -> int:
    at = turn * (_DIGITS + 1) + (key >> turn * _BITS & _DIGITS - 1)
    raw(counts)[at] += 1
    return as_int(raw(counts)[at] - 1)


@kernel
def _radix_sort(
    bits: NDArray[np.int32], counts: Indices, scratch: Indices, order: NDArray[np.int32]
) -> None:
    """Three passes of 11 bits. That is several times as quick as the NumPy in ParaView."""
    for point in range(len(bits)):
        for turn in range(3):
            counts[turn, 1 + (_sort_key(bits[point]) >> turn * _BITS & _DIGITS - 1)] += 1
    for turn in range(3):
        for digit in range(_DIGITS):
            counts[turn, digit + 1] += counts[turn, digit]

    first, second = scratch[0], scratch[1]
    for point in range(len(bits)):
        key = _sort_key(bits[point])
        raw(first)[_next_place(counts, as_int(0), key)] = key << 31 | point
    for word in first:
        raw(second)[_next_place(counts, as_int(1), word >> 31)] = word
    for n, word in enumerate(second):
        prefetch(raw(order), raw(second)[min(n + _AHEAD, len(second) - 1)] & 2**31 - 1)
        raw(order)[word & 2**31 - 1] = _next_place(counts, as_int(2), word >> 31)
