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

from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, scratch_words
from parablocks.worklets.jit import inline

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
def digits_at(place: int, terms: Pointer, begin: int, end: int) -> tuple[int, int, int]:
    """The summed digits of up to 64 floats whose lowest digits all have the one ``place``.

    It gives what ``digits_of`` would, in a third of the time.
    """
    root = _ROOTS_OF_PLACES[2 * _UNITS_PLACE - 1 - place]  # of 1 / (what the middle digit counts)
    fractions, upper, high = 0.0, 0, 0
    for n in range(begin, end):
        scaled = np.float64(terms[n]) * root * root
        whole = np.floor(scaled)
        fractions += scaled - whole
        upper, high = upper + as_int(whole), high + (as_int(whole) >> 32)
    return as_int(fractions * 2.0**32), upper - (high << 32), high


@inline
def add(memory: Pointer, at: int, place: int, digits: tuple[int, int, int]) -> None:
    """Add ``digits``, lowest first and from ``place`` up, to the sum at ``memory[at]``."""
    rise = place + 2 - memory[at]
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
