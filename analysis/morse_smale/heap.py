"""Chains modulo 2 of int64 entries: a heap for the one being formed, and a pool for finished ones.

Element 0 of each holds how much of it is in use. A chain in the pool is its length, then its
entries. Kernels cannot allocate, so one that runs out of room drops its present column and returns,
and ``Chains.run`` calls it again with more.

A chain of only a few entries is quicker in a *list* of a fixed length, whose gaps are NOTHING.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core.types import UniTuple, int64

from parablocks.analysis.morse_smale.codes import NOTHING
from parablocks.base.types import Indices
from parablocks.comm import TooLargeError
from parablocks.comm.memory import format_size, free_memory
from parablocks.perf import progress
from parablocks.worklets.codegen import INT64, Emitter, instruction, splat
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline

LIST_LENGTH = 32

_COLUMNS_PER_CALL = 2**15
_LARGEST_POOL = 2**31  # places in it are int32


class Chains:
    """A ``heap`` and a ``pool`` that grow."""

    def __init__(self, entries: int = 0) -> None:
        self.heap, self.pool = np.zeros(2**10, np.int64), np.zeros(2**10 + entries, np.int64)

    def run(self, kernel: Callable[..., int], count: int, *arguments: object) -> None:
        """Call ``kernel(begin, end, heap, pool, *arguments)``, which returns how far it came."""
        done = 0
        while done < count:
            end = min(done + _COLUMNS_PER_CALL, count)
            done = kernel(done, end, self.heap, self.pool, *arguments)
            if done < end and self.heap[0] == len(self.heap):
                self.heap = _larger(self.heap, 4 * len(self.heap))
            elif done < end:
                self.pool = _larger(self.pool, 3 * len(self.pool) // 2)
            progress.report()

    def entries_of(self, places: Indices) -> tuple[Indices, Indices]:
        """The entries of the chains at ``places``: the number of each one's chain, and itself."""
        lengths = self.pool[places]
        owners = np.repeat(np.arange(len(places)), lengths)
        skips = places + 1 - (np.cumsum(lengths) - lengths)
        return owners, self.pool[skips[owners] + np.arange(len(owners))]


def _larger(array: Indices, size: int) -> Indices:
    if size > _LARGEST_POOL or 8 * size > free_memory():
        raise TooLargeError(
            f"Pairing the saddles of one block needs more than {format_size(8 * size)} of memory. "
            "Use more blocks, or more nodes."
        )
    larger = np.empty(size, np.int64)
    larger[: array[0] + 1][: len(array)] = array[: array[0] + 1]
    return larger


@inline
def toggle(heap: Indices, entry: int) -> None:
    """Add an entry. If there is no room for it, the heap stays full and seems empty."""
    slots = raw(heap)
    at = slots[0] = min(slots[0] + 1, len(heap))
    if at < len(heap):
        while at > 1 and slots[at >> 1] < entry:
            slots[at] = slots[at >> 1]
            at >>= 1
        slots[at] = entry


@inline
def add(heap: Indices, pool: Indices, place: int) -> None:
    for at in range(place + 1, place + 1 + raw(pool)[place]):
        toggle(heap, raw(pool)[at])


@inline
def take_highest(heap: Indices) -> int:
    """Remove and return the highest entry that is there an odd number of times, or NOTHING."""
    slots = raw(heap)
    highest, is_odd = NOTHING, False
    while 0 < slots[0] < len(heap) and (not is_odd or slots[1] == highest):
        highest, is_odd = slots[1], not is_odd
        last, size = slots[slots[0]], slots[0] - 1
        slots[0], at = size, 1
        while 2 * at <= size:
            child = 2 * at + as_int(slots[2 * at + 1] > slots[2 * at])  # at worst that is `last`
            if slots[child] <= last:
                break
            slots[at], at = slots[child], child
        slots[at] = last
    return as_int(highest) if is_odd else NOTHING


@instruction(lambda entries: UniTuple(int64, 2)(entries))
def take_highest_listed(code: Emitter, entries: ir.Value) -> ir.Value:
    """Remove the highest entry of a list. Returns it, and how often it was there."""
    builder, vector = code.builder, ir.VectorType(INT64, LIST_LENGTH)
    place = code.address(entries, INT64(0), vector)
    listed = builder.load(place, align=8)
    highest = code.call(f"vector.reduce.smax.v{LIST_LENGTH}i64", listed, result=INT64)
    are_highest = builder.icmp_signed("==", listed, splat(builder, highest, LIST_LENGTH))
    builder.store(builder.select(are_highest, vector([NOTHING] * LIST_LENGTH), listed), place, 8)
    bits = builder.zext(builder.bitcast(are_highest, ir.IntType(LIST_LENGTH)), INT64)
    return code.result([highest, builder.ctpop(bits)])


@inline
def write(pool: Indices, length: int, entry: int) -> int:
    """Add ``entry`` to the unfinished chain that has ``length`` entries. Returns its new length."""
    if pool[0] + 2 + length < len(pool):
        raw(pool)[pool[0] + 2 + length] = entry
    return length + 1


@inline
def finish(heap: Indices, pool: Indices, length: int) -> int:
    """Close the unfinished chain and return its place; 0 if the heap or the pool was too small."""
    place = as_int(pool[0] + 1)
    if raw(heap)[0] == len(heap) or place + length >= len(pool):
        return 0
    pool[place], pool[0] = length, place + length
    return place
