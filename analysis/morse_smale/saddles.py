"""Pairing saddles with saddles, by following the gradient only as far as each pivot.

A column starts as the four cells beside its saddle. Its highest entry is replaced again and again:
one that the gradient matches by the other sides of its partner, and one that is paired by the rest
of its column. The first that cannot be replaced is the pivot. Noise is thus paired within a few
cells. Paths are counted modulo 2 as they meet, and never listed.

With ``walls``, only the pairs that are known to be cancelled take part, and a column also carries
*passengers*: the cells that it has swept over, and the kept saddles on its rim. Their keys have the
sign bit set, so they sort below all others.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.cells import (
    CELL,
    CRITICAL,
    HEADING,
    KEPT,
    NOTHING,
    ORDER_SHIFT,
    Cells,
    beside,
    code_of,
    dimension_of,
    headings_from,
    key_of,
)
from parablocks.analysis.morse_smale.heap import Room, add, finish, take_highest, toggle, write
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.sweep import EMPTY, UNSETTLED, Problem, Sweep
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel

PASSENGER = -(2**63)


class _Matrix(NamedTuple):
    """``places`` has for each row, by its slot, where its column is in the pool; or 0."""

    cells: Cells
    places: NDArray[np.int32]
    rows: int
    flip: int
    elsewhere: int  # the mark of a row that is matched or paired on its other side
    walls: bool


class SaddleSweep(Sweep):
    def __init__(self, patch: Patch, problem: Problem, *, walls: bool = False) -> None:
        super().__init__(patch, problem)
        rules = problem.rows, problem.flip, problem.column_mark, walls
        self._matrix = _Matrix(patch.cells, np.zeros(0, np.int32), *rules)

    def _takes(self, codes: NDArray[np.uint8]) -> Any:
        mark = self.problem.column_mark
        return codes & (mark | KEPT) == mark if self._matrix.walls else super()._takes(codes)

    def _sweep(self, columns: Indices, entries: Indices) -> Indices:
        slots, keep = 3 * self.patch.box.size, self.patch.drawer.keep
        matrix = self._matrix._replace(places=np.zeros(slots, np.int32))
        is_open, stack = np.zeros(slots, np.uint8), np.zeros(slots + 1, np.int32)
        due = np.searchsorted(entries >> ORDER_SHIFT, columns >> ORDER_SHIFT, "right")
        pivots, room = np.empty_like(columns), Room(8 * len(columns))
        room.run(_sweep, len(columns), matrix, is_open, stack, entries, due, columns, pivots)
        self._matrix = matrix._replace(places=keep(matrix.places))
        self._pool = keep(room.pool[: room.pool[0] + 1])
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        places, out = np.empty(len(offsets) - 1, np.int64), Room(16 * len(cells))
        out.run(_follow, len(places), self._matrix, self._pool, offsets, cells, places)
        sums, keys = out.sums(places)
        return sums, keys ^ self.problem.flip


@inline
def _slot(row: int) -> int:
    """Three for each anchor: an edge's axis, or the one across a face."""
    mask = row & 7
    return 3 * (row >> 3) + ((7 - mask if mask & (mask - 1) else mask) >> 1)


@inline
def _add_row(matrix: _Matrix, heap: Indices, row: int) -> None:
    code = code_of(matrix.cells, row)
    rides = matrix.walls and code & KEPT != 0
    if rides or not code & matrix.elsewhere:
        key = key_of(matrix.cells, row, matrix.flip)
        if key != NOTHING:
            toggle(heap, key | PASSENGER if rides else key)


@inline
def _add_sides(matrix: _Matrix, heap: Indices, cell: int, but: int) -> None:
    """Add the rows beside ``cell``, but for those at the headings in ``but``."""
    if matrix.walls:
        toggle(heap, key_of(matrix.cells, cell, matrix.flip) | PASSENGER)
    headings = headings_from(matrix.cells, cell, matrix.flip != 0) & ~but
    while headings:
        _add_row(matrix, heap, beside(matrix.cells, cell, lowest_one(np.uint64(headings))))
        headings &= headings - 1


@inline
def _next_pivot(matrix: _Matrix, heap: Indices, pool: Indices) -> int:
    """Take the highest entry that cannot be replaced."""
    while True:
        key = take_highest(heap)
        row = (key ^ matrix.flip) & CELL
        code = 0 if key < 0 else code_of(matrix.cells, row)
        if code and not code & CRITICAL:
            back = 1 << ((code & HEADING) ^ 1)
            _add_sides(matrix, heap, beside(matrix.cells, row, code & HEADING), back)
        elif code and raw(matrix.places)[_slot(row)]:
            add(heap, pool, as_int(raw(matrix.places)[_slot(row)]))
        else:
            return key


@inline
def _open(matrix: _Matrix, is_open: Any, stack: Any, row: int) -> None:
    code = code_of(matrix.cells, row)
    if code and not code & matrix.elsewhere and not is_open[_slot(row)]:
        is_open[_slot(row)] = 1
        stack[0] += 1
        stack[stack[0]] = row


@inline
def _open_below(matrix: _Matrix, pool: Indices, is_open: Any, stack: Any) -> None:
    """Open all that the rows on the stack flow to."""
    while stack[0]:
        row = as_int(stack[stack[0]])
        stack[0] -= 1
        code = code_of(matrix.cells, row)
        if not code & CRITICAL:
            partner = beside(matrix.cells, row, code & HEADING)
            headings = headings_from(matrix.cells, partner, matrix.flip != 0)
            while headings:
                side = beside(matrix.cells, partner, lowest_one(np.uint64(headings)))
                _open(matrix, is_open, stack, side)
                headings &= headings - 1
        elif raw(matrix.places)[_slot(row)]:
            _open_sum(matrix, pool, is_open, stack, as_int(raw(matrix.places)[_slot(row)]))


@inline
def _open_sum(matrix: _Matrix, pool: Indices, is_open: Any, stack: Any, place: int) -> None:
    for at in range(place + 1, place + 1 + pool[place]):
        if pool[at] >= 0:
            _open(matrix, is_open, stack, (pool[at] ^ matrix.flip) & CELL)


@kernel
def _sweep(
    begin: int,
    end: int,
    heap: Indices,
    pool: Indices,
    matrix: _Matrix,
    is_open: Any,
    stack: Any,
    entries: Indices,
    due: Indices,
    columns: Indices,
    pivots: Indices,
) -> int:
    for n in range(begin, end):
        for entry in range(due[n - 1] if n else 0, due[n]):
            _open(matrix, raw(is_open), raw(stack), entries[entry] & CELL)
        _open_below(matrix, pool, raw(is_open), raw(stack))

        heap[0] = 0
        _add_sides(matrix, heap, (columns[n] ^ matrix.flip) & CELL, as_int(0))
        pivot, length = _next_pivot(matrix, heap, pool), as_int(0)
        key = take_highest(heap)
        while key != NOTHING:
            length, key = write(pool, length, key), take_highest(heap)
        place = finish(heap, pool, length)
        if not place:
            return n

        row = (pivot ^ matrix.flip) & CELL
        if pivot < 0:
            pivots[n] = EMPTY
        elif code_of(matrix.cells, row) and not is_open[_slot(row)]:
            pivots[n], matrix.places[_slot(row)] = pivot, place
        else:
            _open_sum(matrix, pool, raw(is_open), raw(stack), place)
            pivots[n], pool[0] = UNSETTLED, place - 1
    return end


@kernel
def _follow(
    begin: int,
    end: int,
    heap: Indices,
    out: Indices,
    matrix: _Matrix,
    pool: Indices,
    offsets: Indices,
    starts: Indices,
    places: Indices,
) -> int:
    for n in range(begin, end):
        heap[0] = 0
        for at in range(offsets[n], offsets[n + 1]):
            if dimension_of(starts[at]) == matrix.rows:
                _add_row(matrix, heap, starts[at])
            else:
                _add_sides(matrix, heap, starts[at], as_int(0))
        length = as_int(0)
        while True:
            key = _next_pivot(matrix, heap, pool)
            if key == NOTHING:
                break
            length = write(out, length, key)
        places[n] = finish(heap, out, length)
        if not places[n]:
            return n
    return end
