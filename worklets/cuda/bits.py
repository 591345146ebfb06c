"""Sets of bits on the GPU: classifying into them, scanning them, and compacting by them.

Threads that are side by side read and write elements that are side by side.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from parablocks.base.types import Array, Flags, Indices
from parablocks.worklets.bits import ZERO, Bits, Words, has, low_ones, members_below
from parablocks.worklets.cuda import runtime
from parablocks.worklets.cuda.runtime import THREADS, DeviceArray, for_each
from parablocks.worklets.intrinsics import count_ones
from parablocks.worklets.jit import inline

_ROW = 68  # bytes of shared memory for a word's flags: so many that threads use different banks
_TILE = THREADS * _ROW
_SUMS = 2 * THREADS


class CudaBits(Bits):
    """A set whose ``words``, and whose scan ``before``, lie on the GPU."""

    @classmethod
    def unfilled(cls, size: int) -> CudaBits:
        words = runtime.empty(size // 64 + 2, np.uint64)
        for_each(clear, 2, words[size // 64 :])
        return cls(words, size)

    @classmethod
    def between(cls, values: DeviceArray, lower: float, upper: float) -> CudaBits:
        """``values`` is flat, and lies on the GPU."""
        if not isinstance(lower, np.integer):
            lower, upper = np.float64(lower), np.float64(upper)
        words = runtime.empty(values.size // 64 + 2, np.uint64)
        runtime.launch(_classify, words.size, values, lower, upper, words)
        return cls(words, values.size)

    @classmethod
    def holding(cls, bits: Bits) -> CudaBits:
        return bits if isinstance(bits, CudaBits) else cls(runtime.upload(bits.words), bits.size)

    @cached_property
    def before(self) -> DeviceArray:
        counts = runtime.empty(self.words.size, np.int64)
        for_each(_count_previous, counts.size, self.words, counts)
        return accumulate(counts)

    @cached_property
    def count(self) -> int:
        return last_of(self.before)

    @cached_property
    def members(self) -> DeviceArray:
        """The numbers that are in the set, by conditional copy."""
        listed = runtime.empty(self.count, np.int64)
        for_each(_list, self.size, self.words, self.before, listed)
        return listed

    def picked(self, rows: DeviceArray) -> DeviceArray:
        """The members' rows. ``rows`` is flat, and so is the result."""
        width = rows.size // self.size
        kept = runtime.empty(self.count * width, rows.dtype)
        for_each(_pick, kept.size, self.members, rows, width, kept)
        return kept

    def mask(self, out: NDArray[np.uint8] | None = None) -> Flags:
        return Bits(runtime.download(self.words), self.size).mask(out)

    def __and__(self, other: Bits) -> Bits:
        return self._by_words(_both, self.holding(other).words)

    def __or__(self, other: Bits) -> Bits:
        return self._by_words(_either, self.holding(other).words)

    def __invert__(self) -> Bits:
        return self._by_words(_others, self.size)

    __rand__, __ror__ = __and__, __or__

    def _by_words(self, kernel: Callable[..., None], operand: object) -> Bits:
        words = runtime.empty(self.words.size, np.uint64)
        for_each(kernel, words.size, self.words, operand, words)
        return CudaBits(words, self.size)


def accumulate(counts: DeviceArray) -> DeviceArray:
    """Turn each of ``counts`` into the sum up to and including it: in tiles, then between them."""
    sums = runtime.empty(runtime.blocks_for(counts.size), np.int64)
    runtime.launch(_scan_tiles, counts.size, counts, sums)
    if sums.size > 1:
        runtime.launch(_add_to_tiles, counts.size, counts, accumulate(sums))
    return counts


def last_of(array: DeviceArray) -> int:
    return int(runtime.download(array[array.size - 1 :])[0])


@cuda.jit  # type: ignore[untyped-decorator]
def _classify(values: Array, lower: float, upper: float, words: Words) -> None:
    """The threads go through a tile side by side, and then each packs one word of it."""
    flags, own, threads = cuda.shared.array(_TILE, np.uint8), cuda.threadIdx.x, cuda.blockDim.x
    first = 64 * np.int64(cuda.blockIdx.x) * threads
    for n in range(own, 64 * threads, threads):
        passes = first + n < len(values) and lower <= values[first + n] <= upper
        flags[(n >> 6) * _ROW + (n & 63)] = 1 if passes else 0
    cuda.syncthreads()
    word = ZERO
    for bit in range(64):
        word |= np.uint64(flags[own * _ROW + bit]) << np.uint64(bit)
    if cuda.grid(1) < len(words):
        words[cuda.grid(1)] = word


@cuda.jit  # type: ignore[untyped-decorator]
def _scan_tiles(counts: Indices, sums: Indices) -> None:
    """Hillis and Steele's scan, from one half of the shared memory to the other and back."""
    partial, own, threads = cuda.shared.array(_SUMS, np.int64), cuda.threadIdx.x, cuda.blockDim.x
    n, half, reach = cuda.grid(1), 0, 1
    total = counts[n] if n < len(counts) else 0
    while reach < threads:
        partial[half + own] = total
        cuda.syncthreads()
        if own >= reach:
            total += partial[half + own - reach]
        half, reach = threads - half, 2 * reach
    if n < len(counts):
        counts[n] = total
    if own == threads - 1:
        sums[cuda.blockIdx.x] = total


@cuda.jit  # type: ignore[untyped-decorator]
def _add_to_tiles(counts: Indices, sums: Indices) -> None:
    if cuda.blockIdx.x > 0 and cuda.grid(1) < len(counts):
        counts[cuda.grid(1)] += sums[cuda.blockIdx.x - 1]


# Only the GPU runs these kernels, and there each range is the one item n.


@inline
def clear(n: int, _: int, values: Array) -> None:
    values[n] = 0


@inline
def _count_previous(n: int, _: int, words: Words, counts: Indices) -> None:
    counts[n] = count_ones(words[n - 1]) if n else 0


@inline
def _list(n: int, _: int, words: Words, before: Indices, listed: Indices) -> None:
    if has(words, n):
        listed[members_below(words, before, n)] = n


@inline
def _pick(n: int, _: int, members: Indices, rows: Array, width: int, kept: Array) -> None:
    kept[n] = rows[members[n // width] * width + n % width]


@inline
def _both(n: int, _: int, one: Words, other: Words, out: Words) -> None:
    out[n] = one[n] & other[n]


@inline
def _either(n: int, _: int, one: Words, other: Words, out: Words) -> None:
    out[n] = one[n] | other[n]


@inline
def _others(n: int, _: int, words: Words, size: int, out: Words) -> None:
    out[n] = words[n] ^ low_ones(max(size - 64 * n, 0))
