"""Sets of bits on the GPU: classifying into them, scanning them, and compacting by them.

Threads that are side by side read and write elements that are side by side. A set stays on the
device until the host asks for its words.
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any

import numpy as np
from numba import cuda

from parablocks.analysis.cuda import device
from parablocks.analysis.cuda.device import THREADS, OnDevice, entry, for_each, helper, twin
from parablocks.worklets import bits as on_cpu
from parablocks.worklets.bits import ZERO, Bits, Words

has, members_below = twin(on_cpu.has), twin(on_cpu.members_below)
_low_ones = twin(on_cpu.low_ones)

_ROW = 68  # bytes of shared memory for a word's flags: so many that threads use different banks
_TILE = THREADS * _ROW
_SUMS = 2 * THREADS


class DeviceBits(Bits):
    """``held`` has the words."""

    def __init__(self, held: OnDevice, size: int) -> None:
        vars(self).update(held=held, size=size)

    held: OnDevice

    @classmethod
    def where(cls, test: Any, size: int, *arguments: Any) -> DeviceBits:
        """The elements ``n`` for which the worklet ``test(n, *arguments)`` is true."""
        words = device.empty(size // 64 + 2, np.uint64)
        device.launch(_classifying(test), words.size, size, words, arguments)
        return cls(words, size)

    @classmethod
    def holding(cls, bits: Bits) -> DeviceBits:
        return bits if isinstance(bits, DeviceBits) else cls(device.upload(bits.words), bits.size)

    @cached_property
    def words(self) -> Words:
        return device.download(self.held)

    @cached_property
    def scanned(self) -> OnDevice:
        """How many members come before each word."""
        counts = device.empty(self.held.size, np.int64)
        for_each(_count, counts.size, self.held, counts)
        return scan(counts)

    @cached_property
    def count(self) -> int:
        return last_of(self.scanned)

    @cached_property
    def members(self) -> OnDevice:
        """Their numbers, by conditional copy."""
        listed = device.empty(self.count, np.int64)
        for_each(_list, self.size, self.held, self.scanned, listed)
        return listed

    def picked(self, rows: OnDevice, width: int = 1) -> OnDevice:
        """The members' rows, of ``width`` values each."""
        kept = device.empty(self.count * width, rows.dtype)
        for_each(_pick, kept.size, self.members, rows, width, kept)
        return kept

    def __and__(self, other: Bits) -> Bits:
        return self._by_words(_both, self.holding(other).held)

    def __or__(self, other: Bits) -> Bits:
        return self._by_words(_either, self.holding(other).held)

    def __invert__(self) -> Bits:
        return self._by_words(_others, self.size)

    def _by_words(self, worklet: Any, other: Any) -> Bits:
        words = device.empty(self.held.size, np.uint64)
        for_each(worklet, words.size, self.held, other, words)
        return DeviceBits(words, self.size)


def scan(counts: OnDevice) -> OnDevice:
    """Turn each of ``counts`` into the sum of those before it: in tiles, and then between them."""
    sums = device.empty(device.blocks_for(counts.size), np.int64)
    device.launch(_scan_tiles, counts.size, counts, sums)
    if sums.size > 1:
        device.launch(_add_to_tiles, counts.size, counts, scan(sums))
    return counts


def last_of(array: OnDevice) -> int:
    return int(device.download(array[array.size - 1 :])[0])


@cache
def _classifying(test: Any) -> Any:
    def classify(size: int, words: Any, arguments: Any) -> None:
        """The threads go through a tile side by side, and then each packs one word of it."""
        flags, own, threads = cuda.shared.array(_TILE, np.uint8), cuda.threadIdx.x, cuda.blockDim.x
        first = 64 * np.int64(cuda.blockIdx.x) * threads
        for n in range(own, 64 * threads, threads):
            passes = first + n < size and test(first + n, *arguments)
            flags[(n >> 6) * _ROW + (n & 63)] = 1 if passes else 0
        cuda.syncthreads()
        word = ZERO
        for bit in range(64):
            word |= np.uint64(flags[own * _ROW + bit]) << np.uint64(bit)
        if cuda.grid(1) < len(words):
            words[cuda.grid(1)] = word

    return entry(classify)


@entry
def _scan_tiles(counts: Any, sums: Any) -> None:
    """Hillis and Steele's scan, from one half of the shared memory to the other and back."""
    partial, own, threads = cuda.shared.array(_SUMS, np.int64), cuda.threadIdx.x, cuda.blockDim.x
    n, half, reach = cuda.grid(1), 0, 1
    count = total = counts[n] if n < len(counts) else 0
    while reach < threads:
        partial[half + own] = total
        cuda.syncthreads()
        if own >= reach:
            total += partial[half + own - reach]
        half, reach = threads - half, 2 * reach
    if n < len(counts):
        counts[n] = total - count
    if own == threads - 1:
        sums[cuda.blockIdx.x] = total


@entry
def _add_to_tiles(counts: Any, before: Any) -> None:
    if cuda.grid(1) < len(counts):
        counts[cuda.grid(1)] += before[cuda.blockIdx.x]


@helper
def _count(w: int, words: Any, counts: Any) -> None:
    counts[w] = device.count_ones(words[w])


@helper
def _list(n: int, words: Any, before: Any, listed: Any) -> None:
    if has(words, n):
        listed[members_below(words, before, n)] = n


@helper
def _pick(n: int, members: Any, rows: Any, width: int, kept: Any) -> None:
    kept[n] = rows[members[n // width] * width + n % width]


@helper
def _both(w: int, one: Any, other: Any, out: Any) -> None:
    out[w] = one[w] & other[w]


@helper
def _either(w: int, one: Any, other: Any, out: Any) -> None:
    out[w] = one[w] | other[w]


@helper
def _others(w: int, words: Any, size: int, out: Any) -> None:
    out[w] = words[w] ^ _low_ones(max(size - 64 * w, 0))
