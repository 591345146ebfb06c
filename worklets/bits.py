"""One bit per element: classifying values into bits, and scanning them.

Element ``i`` is bit ``i % 64`` of word ``i // 64``. The bits past the last element are 0, and
there is a spare word at the end, so that a kernel may read 64 bits from any element on.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from parablocks.base.linux import HUGE_PAGE
from parablocks.base.types import Array, DType, Flags, Indices
from parablocks.worklets.intrinsics import count_ones, lowest_one, raw, straddle, word_between
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.pages import aligned_bytes
from parablocks.worklets.threads import for_each

Words = NDArray[np.uint64]
Word = np.uint64

ZERO, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)

# In words: for kernels that visit each element, and for those that visit each word.
ELEMENT_GRAIN = 2**11
WORD_GRAIN = 2**15


class Pointer(Protocol):
    """What ``raw`` gives a kernel: the elements of an array, with no length and no checks."""

    def __getitem__(self, index: int, /) -> Any: ...
    def __setitem__(self, index: int, value: Any, /) -> None: ...


@dataclass(frozen=True, eq=False)
class Bits:
    """A set of the numbers below ``size``. ``&``, ``|`` and ``~`` work as on booleans.

    Attributes:
        words: A bit for each number, 64 to a word.
        size: How many numbers there are, in the set or not.
    """

    words: Words
    size: int

    @classmethod
    def unfilled(cls, size: int) -> Bits:
        """A set whose first ``used`` words a kernel has yet to write."""
        words = _unfilled_words(size // 64 + 2)
        words[-2:] = 0
        return cls(words, size)

    @classmethod
    def span(cls, size: int, members: range) -> Bits:
        """The set of ``members``, which are consecutive."""
        words = np.zeros(size // 64 + 2, np.uint64)
        words[members.start // 64 : members.stop // 64] = ALL
        words[members.stop // 64] = 2 ** (members.stop % 64) - 1
        words[members.start // 64] &= ~np.uint64(2 ** (members.start % 64) - 1)
        return cls(words, size)

    @classmethod
    def of(cls, flags: Array) -> Bits:
        """Where an array of booleans or bytes is not 0."""
        return cls.between(flags.view(np.uint8), 1, 255)

    @classmethod
    def between(cls, values: Array, lower: float, upper: float) -> Bits:
        """Where ``lower <= value <= upper``. NaN is never between.

        Values are compared in float64, unless they and the bounds are NumPy's 64-bit integers.
        """
        flat = np.ascontiguousarray(values, kernel_type(values.dtype)).reshape(-1)
        bits = cls.unfilled(flat.size)
        classify = _classify_integers
        if not (isinstance(lower, np.int64 | np.uint64) and flat.dtype == lower.dtype):
            classify, (lower, upper) = _classify, _float_bounds(flat.dtype, lower, upper)
        for_each(classify, bits.used, flat, lower, upper, bits.words, grain=ELEMENT_GRAIN)
        return bits

    @property
    def used(self) -> int:
        """The number of words that hold elements."""
        return -(-self.size // 64)

    @cached_property
    def before(self) -> Indices:
        """The scan: how many members come before each word."""
        before = _unfilled_words(len(self.words)).view(np.int64)
        _scan(self.words, before)
        return before

    @property
    def count(self) -> int:
        return int(self.before[-1])

    def __and__(self, other: Bits) -> Bits:
        return Bits(self.words & other.words, self.size)

    def __or__(self, other: Bits) -> Bits:
        return Bits(self.words | other.words, self.size)

    def __invert__(self) -> Bits:
        return Bits(self.words ^ Bits.span(self.size, range(self.size)).words, self.size)

    def mask(self, out: NDArray[np.uint8] | None = None) -> Flags:
        """A boolean for each element, written to ``out`` if that is given."""
        flags = np.empty(self.size, np.uint8) if out is None else out
        for_each(_expand, self.used, self.words, flags, grain=ELEMENT_GRAIN)
        return flags.view(bool)


def _unfilled_words(count: int) -> Words:
    """A kernel takes less time to write the words than small pages take to come in."""
    if 8 * count < HUGE_PAGE * 3 // 4:
        return np.empty(count, np.uint64)
    return aligned_bytes(8 * count, HUGE_PAGE).view(np.uint64)


def kernel_type(dtype: DType) -> DType:
    """The nearest type that VTK and the kernels have, in this machine's byte order."""
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.dtype(np.uint8) if dtype.kind == "b" else np.dtype(f"{dtype.kind}{dtype.itemsize}")


def _float_bounds(dtype: DType, lower: float, upper: float) -> tuple[Any, Any]:
    """Bounds that pass the same values; in float32, which is quicker, where that holds them all."""
    if np.can_cast(dtype, np.float32):
        return _single_from(float(lower)), -_single_from(-float(upper))
    return float(lower), float(upper)


def _single_from(bound: float) -> np.float32:
    """The least float32 that is not below ``bound``."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = np.float32(bound)
        return np.nextafter(nearest, np.float32(np.inf)) if float(nearest) < bound else nearest


@inline
def low_ones(count: int) -> Word:
    """A word whose lowest ``count`` bits are set."""
    return ALL if count >= 64 else (ONE << np.uint64(count)) - ONE


@inline
def window(words: Pointer, start: int) -> Word:
    """The 64 bits from element ``start`` on."""
    return straddle(words[start >> 6], words[(start >> 6) + 1], start)


@inline
def has(words: Pointer, element: int) -> Word:
    word: Word = words[element >> 6]
    return (word >> np.uint64(element & 63)) & ONE


@inline
def members_below(words: Pointer, before: Pointer, element: int) -> int:
    """The place of ``element`` after compaction."""
    in_earlier_words: int = before[element >> 6]
    return in_earlier_words + count_ones(words[element >> 6] & low_ones(element & 63))


@inline
def first_run(word: Word) -> tuple[int, int, Word]:
    """Where the lowest run of set bits starts, its length, and the word without it."""
    start = lowest_one(word)
    carried = word + (ONE << np.uint64(start))
    return start, lowest_one(carried) - start, word & carried


@kernel
def _classify(
    begin: int, end: int, values: Array, lower: float, upper: float, words: Words
) -> None:
    source, target = raw(values), raw(words)
    for w in range(begin, end):
        if 64 * w + 64 <= len(values):
            target[w] = word_between(source, 64 * w, lower, upper)
        else:
            target[w] = ZERO
            for i in range(64 * w, len(values)):
                if lower <= np.float64(source[i]) <= upper:
                    target[w] |= ONE << np.uint64(i & 63)


@kernel
def _classify_integers(
    begin: int, end: int, values: Array, lower: float, upper: float, words: Words
) -> None:
    source, target = raw(values), raw(words)
    for w in range(begin, end):
        word = ZERO
        for i in range(min(64, len(values) - 64 * w)):
            value = source[64 * w + i]
            word |= np.uint64((lower <= value) & (value <= upper)) << np.uint64(i)
        target[w] = word


@kernel
def _scan(words: Words, before: Indices) -> None:
    total = 0
    for w in range(len(words)):
        before[w] = total
        total += count_ones(words[w])


@kernel
def _expand(begin: int, end: int, words: Words, flags: NDArray[np.uint8]) -> None:
    source, target = raw(words), raw(flags)
    for w in range(begin, end):
        word = source[w]
        for i in range(min(64, len(flags) - 64 * w)):
            target[64 * w + i] = (word >> np.uint64(i)) & ONE
