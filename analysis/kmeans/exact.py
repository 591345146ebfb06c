"""Exact sums and differences, so that no cluster loses digits to the size of another.

A sum is a row of int64 with a total for each place of its terms' digits in base 2**32. Unlike a
feature's sum it keeps all places, because a row that changes its cluster is taken off again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from parablocks.analysis.features.sums import digits_of
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import Group
from parablocks.datamodel.values import is_wide_integer
from parablocks.worklets.bits import Pointer
from parablocks.worklets.jit import inline

_DIGIT_BITS = 32
_PLACE_OF_ONES = 34  # as ``digits_of`` counts
_LAST_EXACT_INTEGER = 2**53  # in a float64


def places_for(smallest: float, largest: float) -> range:
    """The places for sums of terms that are 0 or have sizes from ``smallest`` to ``largest``."""
    lowest_bit = max(math.frexp(smallest)[1] - 53, -1075)
    highest_bit = math.frexp(largest)[1]
    lowest, highest = (_PLACE_OF_ONES + bit // _DIGIT_BITS for bit in (lowest_bit, highest_bit))
    return range(lowest, highest + 2)


ALL_PLACES = places_for(math.ulp(0), np.finfo(float).max)


@inline
def add_term(sums: Pointer, at: int, lowest_place: int, term: float, sign: int) -> None:
    """Add ``sign`` times ``term`` to the sum that starts at ``sums[at]``."""
    place, first, second, third = digits_of(term)
    at += max(place - lowest_place, 0)  # only 0 lies lower
    sums[at] += sign * first
    sums[at + 1] += sign * second
    sums[at + 2] += sign * third


def carried(sums: Indices) -> Indices:
    """Propagate the carries in ``sums`` along the last axis, so that any number can be added."""
    for place in range(sums.shape[-1] - 1):
        sums[..., place + 1] += sums[..., place] >> _DIGIT_BITS
        sums[..., place] &= 2**_DIGIT_BITS - 1
    return sums


def quotients(sums: Indices, places: range, divisors: ArrayLike = 1, exponent: int = 0) -> Floats:
    """Each of ``sums`` times ``2**exponent`` over its divisor, rounded once."""
    weights = np.array([1 << _DIGIT_BITS * n for n in range(len(places))], object)
    exponent += _DIGIT_BITS * (places.start - _PLACE_OF_ONES)
    above = sums.astype(object) @ weights * 2 ** max(exponent, 0)
    below = np.asarray(divisors).astype(object) * 2 ** max(-exponent, 0)
    return np.asarray(np.frompyfunc(_divided, 2, 1)(above, below), float)


def _divided(above: int, below: int) -> float:
    try:
        return above / below
    except OverflowError:
        return math.inf


def near_zero(
    group: Group, tables: Sequence[Array], counted: Sequence[Flags], width: int
) -> tuple[list[Array], Floats]:
    """``tables`` less an origin, and that origin. Collective.

    The origin is 0 unless they have 64-bit integers that a float64 would round, such as times in
    nanoseconds. Then it lies at their edge, and is taken off before they are rounded.
    """
    if not group.any(any(is_wide_integer(table.dtype) for table in tables)):
        return list(tables), np.zeros(width)
    ends = np.full((2, width), np.inf)
    for table, rows in zip(tables, counted, strict=True):
        values = table[rows].astype(float)
        ends = np.fmin(ends, np.fmin.reduce([values, -values], axis=1, initial=np.inf))
    low, high = group.allreduce(ends, np.minimum) * [[1], [-1]]
    origin = np.nan_to_num(np.clip(0, low, high), posinf=0, neginf=0)
    origin[np.maximum(high, -low) < _LAST_EXACT_INTEGER] = 0

    def moved(table: Array) -> Floats:
        lower_half = table % 2**_DIGIT_BITS if is_wide_integer(table.dtype) else 0
        return np.asarray(((table - lower_half).astype(float) - origin) + lower_half)

    return [moved(table) for table in tables], origin
