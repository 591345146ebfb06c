"""Sums that depend on their own terms alone: not on their order, nor on any other sum.

A number is written in base 2**32, with the *digits* at fixed places, so that a float64 has three. A
sum keeps a total for each of the ``DIGITS`` places from the highest that any of its terms reaches,
and never carries between them. What lies below those is dropped, whether it came before or after
the largest term. So every term counts to 2**-84 of the largest, or better. This is Demmel and
Nguyen's binned summation, in integers.

A sum is ``WIDTH`` int64: its highest place, and the totals from there down. It has room for
2**31 - 1 terms, and any number of such sums can be joined by ``join`` and ``rounded``.
"""

from __future__ import annotations

import numpy as np

from parablocks.worklets.across_lanes import mask_of, pack_from, pack_of, sum_of
from parablocks.worklets.bits import Pointer, Word
from parablocks.worklets.intrinsics import as_int, scratch_words
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import PACK, floor, where

DIGITS = 4
WIDTH = 1 + DIGITS

_DIGIT = 2**32 - 1
_UNITS_PLACE = 34  # that of the digit which counts ones
# The last bit of a float64 whose exponent field is e stands for 2**(e - 1075).
_EXPONENT_TO_BIT = 32 * _UNITS_PLACE - 1075
# The square root of what each place counts, since that itself can be beyond a float64.
_ROOTS_OF_PLACES = 2.0 ** (16 * (np.arange(2 * _UNITS_PLACE + 1) - _UNITS_PLACE))


@inline
def digits_of(term: float | np.int64 | np.uint64) -> tuple[int, int, int, int]:
    """The place of a number's lowest digit, and its three digits from there up.

    Only the highest digit has a sign. 64-bit integers are taken exactly.
    """
    if isinstance(term, (np.int64, np.uint64)):
        whole = as_int(term)
        sign = whole >> 63 if isinstance(term, np.int64) else 0
        return _UNITS_PLACE, whole & _DIGIT, (whole >> 32) & _DIGIT, as_int(sign)
    bits = as_int(np.float64(term).view(np.int64))
    exponent, mantissa = (bits >> 52) & 2047, bits & (2**52 - 1)
    mantissa = mantissa | 2**52 if exponent else 2 * mantissa
    mantissa = -mantissa if bits < 0 else mantissa
    bit = exponent + _EXPONENT_TO_BIT
    upper = mantissa >> (32 - (bit & 31))
    return bit >> 5, (mantissa << (bit & 31)) & _DIGIT, upper & _DIGIT, upper >> 32


@inline
def digits_at(place: int, terms: Pointer, begin: int, bits: Word) -> tuple[int, int, int]:
    """The summed digits of the floats ``bits`` of the 64 from ``begin`` on, as ``digits_of`` would
    give them. Their lowest digits must all have the one ``place``."""
    root = _ROOTS_OF_PLACES[2 * _UNITS_PLACE - 1 - place]  # of 1 / (what the middle digit counts)
    low = middle = high = pack_of(0.0)
    for lane in range(0, 64, PACK):
        scaled = where(mask_of(bits >> np.uint64(lane)), pack_from(terms, begin + lane), 0.0)
        scaled = scaled * root * root
        whole = floor(scaled)
        upper = floor(whole * 2.0**-32)
        low, middle, high = low + (scaled - whole), middle + (whole - upper * 2.0**32), high + upper
    return as_int(sum_of(low) * 2.0**32), as_int(sum_of(middle)), as_int(sum_of(high))


@inline
def add(memory: Pointer, at: int, place: int, digits: tuple[int, int, int]) -> None:
    """Add ``digits``, lowest first and from ``place`` up, to the sum at ``memory[at]``."""
    rise = place + 2 - memory[at]
    if rise == 0:  # as it nearly always is
        memory[at + 3] += digits[0]
        memory[at + 2] += digits[1]
        memory[at + 1] += digits[2]
        return
    if rise > 0:
        for n in range(DIGITS, 0, -1):
            memory[at + n] = memory[at + n - rise] if n > rise else 0
        memory[at], rise = place + 2, 0
    for n in range(3):
        if 3 - n - rise <= DIGITS:
            memory[at + 3 - n - rise] += digits[n]


@inline
def join(totals: Pointer, top: int, memory: Pointer, at: int, factor: int) -> None:
    """Add ``factor`` times the sum at ``memory[at]`` to ``totals``.

    ``totals`` are ``WIDTH`` digits from the place above ``top``, the highest of any sum joined.
    """
    depth = top - memory[at]
    for n in range(1, WIDTH - depth):
        totals[n + depth] += factor * (memory[at + n] & _DIGIT)
        totals[n + depth - 1] += factor * (memory[at + n] >> 32)


@inline
def rounded(totals: Pointer, top: int) -> float:
    """The value of the ``totals`` that ``join`` has made."""
    _carry(totals)
    is_negative = totals[0] < 0
    if is_negative:
        for n in range(WIDTH):
            totals[n] = -totals[n]
        _carry(totals)
    total, lost, unit = 0.0, 0.0, 1.0
    for n in range(WIDTH):
        term, before = totals[n] * unit, total
        total += term
        lost += term - (total - before)  # to rounding
        unit *= 2.0**-32
    root = _ROOTS_OF_PLACES[top + 1]
    size = float((total + lost) * root * root)
    return -size if is_negative else size


@inline
def value_of(memory: Pointer, at: int) -> float:
    """The value of the one sum at ``memory[at]``."""
    totals = scratch_words()
    totals[0] = 0
    for n in range(1, WIDTH):
        totals[n] = memory[at + n]
    return rounded(totals, memory[at])


@inline
def _carry(totals: Pointer) -> None:
    for n in range(DIGITS, 0, -1):
        totals[n - 1] += totals[n] >> 32
        totals[n] &= _DIGIT
