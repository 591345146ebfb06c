"""Pairing saddles with saddles, by following the gradient only as far as each pivot.

A column starts as the four cells beside its saddle. Its highest entry is replaced again and again:
one that the gradient matches by the other sides of its partner, and one that is paired by the rest
of its column. The first that cannot be replaced is the pivot. Noise is thus paired within a few
cells. Paths are counted modulo 2 as they meet, and never listed.

With ``walls``, only the pairs that are known to be cancelled take part, and a column also collects
its wall: the cells that it has passed, and the kept saddles on its rim. Their keys have the sign
bit ``IN_WALL`` set, so they sort below all others and never become pivots.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale import cells as cubical
from parablocks.analysis.morse_smale.gradient import BlockGradient
from parablocks.analysis.morse_smale.heap import Chains, add, finish, take_highest, toggle, write
from parablocks.analysis.morse_smale.reduction import EMPTY, UNSETTLED, BlockReduction, BoundaryMap
from parablocks.base.types import Array, Flags, Indices
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel

IN_WALL = -(2**63)


class _ImplicitMatrix(NamedTuple):
    """``reduced_at`` has for each row, by its slot, where its column is in the pool; or 0."""

    cells: cubical.CubicalComplex
    reduced_at: NDArray[np.int32]
    rows: int
    flip: int
    elsewhere: int  # the mark of a row that is matched or paired on its other side
    walls: bool


class SaddleReduction(BlockReduction):
    def __init__(self, block: BlockGradient, boundary: BoundaryMap, *, walls: bool = False) -> None:
        super().__init__(block, boundary)
        self._walls = walls

    def _takes(self, codes: NDArray[np.uint8]) -> Flags:
        mark = self.boundary.column_mark
        return codes & (mark | cubical.KEPT) == mark if self._walls else super()._takes(codes)

    def _reduce(self, columns: Indices, inflow: Indices) -> Indices:
        block, rows, flip = self.block, self.boundary.rows, self.boundary.flip
        slots, shift = 3 * block.box.size, cubical.ORDER_SHIFT
        reduced_at, elsewhere = np.zeros(slots, np.int32), self.boundary.column_mark
        matrix = _ImplicitMatrix(block.cells, reduced_at, rows, flip, elsewhere, self._walls)
        is_open, stack = np.zeros(slots, np.uint8), np.zeros(slots + 1, np.int32)
        due = np.searchsorted(inflow >> shift, columns >> shift, "right")
        pivots, workspace = np.empty_like(columns), Chains(8 * len(columns))
        workspace.run(_reduce, len(columns), matrix, is_open, stack, inflow, due, columns, pivots)
        self._matrix = matrix._replace(reduced_at=block.spill(reduced_at))
        self._pool = block.spill(workspace.pool[: workspace.pool[0] + 1])
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        places, out = np.empty(len(offsets) - 1, np.int64), Chains(16 * len(cells))
        out.run(_follow, len(places), self._matrix, self._pool, offsets, cells, places)
        chains, keys = out.entries_of(places)
        return chains, keys ^ self.boundary.flip


@inline
def _slot(row: int) -> int:
    """A row's index. An anchor has three: by an edge's axis, or by the axis across a face."""
    mask = row & 7
    return 3 * (row >> 3) + ((7 - mask if mask & (mask - 1) else mask) >> 1)


@inline
def _add_row(matrix: _ImplicitMatrix, heap: Indices, row: int) -> None:
    code = cubical.code_of(matrix.cells, row)
    in_wall = matrix.walls and code & cubical.KEPT != 0
    if in_wall or not code & matrix.elsewhere:
        key = cubical.key_of(matrix.cells, row, matrix.flip)
        if key != cubical.NOTHING:
            toggle(heap, key | IN_WALL if in_wall else key)


@inline
def _add_sides(matrix: _ImplicitMatrix, heap: Indices, cell: int, but: int) -> None:
    """Add the rows beside ``cell``, but for those at the headings in ``but``."""
    if matrix.walls:
        toggle(heap, cubical.key_of(matrix.cells, cell, matrix.flip) | IN_WALL)
    headings = cubical.headings_from(matrix.cells, cell, matrix.flip != 0) & ~but
    while headings:
        _add_row(matrix, heap, cubical.beside(matrix.cells, cell, lowest_one(np.uint64(headings))))
        headings &= headings - 1


@inline
def _next_pivot(matrix: _ImplicitMatrix, heap: Indices, pool: Indices) -> int:
    """Take the highest entry that cannot be replaced."""
    while True:
        key = take_highest(heap)
        row = (key ^ matrix.flip) & cubical.CELL
        code = 0 if key < 0 else cubical.code_of(matrix.cells, row)
        if code and not code & cubical.CRITICAL:
            back = 1 << ((code & cubical.HEADING) ^ 1)
            _add_sides(
                matrix, heap, cubical.beside(matrix.cells, row, code & cubical.HEADING), back
            )
        elif code and raw(matrix.reduced_at)[_slot(row)]:
            add(heap, pool, as_int(raw(matrix.reduced_at)[_slot(row)]))
        else:
            return key


@inline
def _open(matrix: _ImplicitMatrix, is_open: Array, stack: Array, row: int) -> None:
    code = cubical.code_of(matrix.cells, row)
    if code and not code & matrix.elsewhere and not is_open[_slot(row)]:
        is_open[_slot(row)] = 1
        stack[0] += 1
        stack[stack[0]] = row


@inline
def _open_below(matrix: _ImplicitMatrix, pool: Indices, is_open: Array, stack: Array) -> None:
    """Open all that the rows on the stack flow to."""
    while stack[0]:
        row = as_int(stack[stack[0]])
        stack[0] -= 1
        code = cubical.code_of(matrix.cells, row)
        if not code & cubical.CRITICAL:
            partner = cubical.beside(matrix.cells, row, code & cubical.HEADING)
            headings = cubical.headings_from(matrix.cells, partner, matrix.flip != 0)
            while headings:
                side = cubical.beside(matrix.cells, partner, lowest_one(np.uint64(headings)))
                _open(matrix, is_open, stack, side)
                headings &= headings - 1
        elif raw(matrix.reduced_at)[_slot(row)]:
            _open_column(matrix, pool, is_open, stack, as_int(raw(matrix.reduced_at)[_slot(row)]))


@inline
def _open_column(
    matrix: _ImplicitMatrix, pool: Indices, is_open: Array, stack: Array, place: int
) -> None:
    for at in range(place + 1, place + 1 + pool[place]):
        if pool[at] >= 0:
            _open(matrix, is_open, stack, (pool[at] ^ matrix.flip) & cubical.CELL)


@kernel
def _reduce(
    begin: int,
    end: int,
    heap: Indices,
    pool: Indices,
    matrix: _ImplicitMatrix,
    is_open: Array,
    stack: Array,
    inflow: Indices,
    due: Indices,
    columns: Indices,
    pivots: Indices,
) -> int:
    """``due[n]`` rows of ``inflow`` can be reached from outside before column ``n``."""
    for n in range(begin, end):
        for at in range(due[n - 1] if n else 0, due[n]):
            _open(matrix, raw(is_open), raw(stack), inflow[at] & cubical.CELL)
        _open_below(matrix, pool, raw(is_open), raw(stack))

        heap[0] = 0
        _add_sides(matrix, heap, (columns[n] ^ matrix.flip) & cubical.CELL, as_int(0))
        pivot, length = _next_pivot(matrix, heap, pool), as_int(0)
        key = take_highest(heap)
        while key != cubical.NOTHING:
            length, key = write(pool, length, key), take_highest(heap)
        place = finish(heap, pool, length)
        if not place:
            return n

        row = (pivot ^ matrix.flip) & cubical.CELL
        if pivot < 0:
            pivots[n] = EMPTY
        elif cubical.code_of(matrix.cells, row) and not is_open[_slot(row)]:
            pivots[n], matrix.reduced_at[_slot(row)] = pivot, place
        else:
            _open_column(matrix, pool, raw(is_open), raw(stack), place)
            pivots[n], pool[0] = UNSETTLED, place - 1
    return end


@kernel
def _follow(
    begin: int,
    end: int,
    heap: Indices,
    out: Indices,
    matrix: _ImplicitMatrix,
    pool: Indices,
    offsets: Indices,
    starts: Indices,
    places: Indices,
) -> int:
    for n in range(begin, end):
        heap[0] = 0
        for at in range(offsets[n], offsets[n + 1]):
            if cubical.dimension_of(starts[at]) == matrix.rows:
                _add_row(matrix, heap, starts[at])
            else:
                _add_sides(matrix, heap, starts[at], as_int(0))
        length = as_int(0)
        while True:
            key = _next_pivot(matrix, heap, pool)
            if key == cubical.NOTHING:
                break
            length = write(out, length, key)
        places[n] = finish(heap, out, length)
        if not places[n]:
            return n
    return end
