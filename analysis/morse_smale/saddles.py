"""Pairing saddles with saddles, by following the gradient only as far as each pivot.

A column starts as the cells beside its saddle. Its highest entry is replaced again and again:
one that the gradient matches by the other sides of its partner, and one that is paired by the rest
of its column. The first that cannot be replaced is the pivot. Noise is thus paired within a few
cells. Paths are counted modulo 2 as they meet, and never listed.

Most columns of noise are *short*: a few steps of the gradient lead to their pivot. Those steps are
taken first, in the order of memory. In its turn, such a column need only find its pivot free. It is
not stored either, but formed again if a later column needs it.

With ``walls``, only the pairs that are known to be cancelled take part, and a column also collects
its wall: the cells that it has passed, and the kept saddles on its rim. Their keys have the sign
bit ``IN_WALL`` set, so they sort below all others and never become pivots.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.cells import (
    CellList,
    Cells,
    beside,
    code_of,
    fetch,
    first_way,
    key_of,
    later_ways,
    matched_way,
    slot_of,
    way_back,
    ways_from,
)
from parablocks.analysis.morse_smale.codes import (
    CELL,
    CRITICAL,
    KEPT,
    NO_WAY,
    NOTHING,
    ORDER_SHIFT,
    dimension_of,
)
from parablocks.analysis.morse_smale.gradient import BlockGradient
from parablocks.analysis.morse_smale.heap import (
    LIST_LENGTH,
    Chains,
    add,
    finish,
    take_highest,
    take_highest_listed,
    toggle,
    write,
)
from parablocks.analysis.morse_smale.reduction import (
    EMPTY,
    UNSETTLED,
    BlockReduction,
    BoundaryMap,
    column_in,
)
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, count_ones, prefetch, raw, scratch_words
from parablocks.worklets.jit import inline, kernel

IN_WALL = -(2**63)

_AHEAD = 6  # columns between the stages that bring one into the cache


class _ImplicitMatrix(NamedTuple):
    """The matrix of a block's ``cells``, with the columns that are reduced so far.

    Attributes:
        numbering: A word for each 32 slots. Its low half has a bit for each critical row, and its
            high half counts those of the words before.
        reduced_at: For each critical row, where the column of which it is the pivot lies in the
            pool; or that column's cell, negated, if it is short; or 0.
        elsewhere: The mark of a row that is matched or paired on its other side.
    """

    cells: Cells
    numbering: Indices
    reduced_at: NDArray[np.int32]
    rows: int
    flip: int
    elsewhere: int
    walls: bool


class _OpenRows(NamedTuple):
    """The rows that are open.

    Attributes:
        flags: For each slot.
        stack: How many rows' flow is yet to be opened, and then those rows.
        entered: One number, which counts the rows of the inflow that have been opened.
        any: Whether any row can open. That needs a neighbour.
    """

    flags: NDArray[np.uint8]
    stack: NDArray[np.int32]
    entered: Indices
    any: bool


class SaddleReduction(BlockReduction):
    def __init__(self, block: BlockGradient, boundary: BoundaryMap, *, walls: bool = False) -> None:
        super().__init__(block, boundary)
        self._walls = walls

    def _columns(self) -> CellList:
        if not self._walls:
            return super()._columns()
        mark = self.boundary.column_mark
        return self.block.critical_with(self.boundary.columns, mark | KEPT, mark)

    def _reduce(self, columns: CellList, inflow: Indices) -> CellList:
        block, rows, flip = self.block, self.boundary.rows, self.boundary.flip
        slots, critical = block.slot_count(rows), block.critical[rows]
        tables = np.zeros(slots // 32 + 1, np.int64), np.zeros(len(critical) + 1, np.int32)
        elsewhere = self.boundary.column_mark
        matrix = _ImplicitMatrix(block.cells, *tables, rows, flip, elsewhere, self._walls)
        pivots = np.empty_like(columns)
        _number_rows(block.cells, critical, matrix.numbering)
        _find_short(matrix, columns, pivots)

        turns, workspace = self._turns_of(columns), Chains(4 * len(columns))
        stack, entered = np.zeros(slots + 1, np.int32), np.zeros(1, np.int64)
        opened = _OpenRows(np.zeros(slots, np.uint8), stack, entered, block.most_exits > 0)
        inflow.sort()
        workspace.run(_reduce, len(columns), matrix, opened, inflow, turns, columns, pivots)
        numbering, reduced_at = block.spill(matrix.numbering), block.spill(matrix.reduced_at)
        self._matrix = matrix._replace(numbering=numbering, reduced_at=reduced_at)
        self._pool = block.spill(workspace.pool[: workspace.pool[0] + 1])
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        places, out = np.empty(len(offsets) - 1, np.int64), Chains(16 * len(cells))
        out.run(_follow, len(places), self._matrix, self._pool, offsets, cells, places)
        chains, keys = out.entries_of(places)
        return chains, keys ^ self.boundary.flip


@kernel
def _number_rows(cells: Cells, critical: CellList, numbering: Indices) -> None:
    for row in critical:
        slot = slot_of(cells, as_int(row))
        raw(numbering)[slot >> 5] |= 1 << (slot & 31)
    before = 0
    for n in range(len(numbering)):
        word = raw(numbering)[n]
        raw(numbering)[n], before = before << 32 | word, before + count_ones(np.uint64(word))


@inline
def _number_of(matrix: _ImplicitMatrix, row: int) -> int:
    """A critical row's place in ``reduced_at``."""
    slot = slot_of(matrix.cells, row)
    word = raw(matrix.numbering)[slot >> 5]
    return as_int((word >> 32) + count_ones(np.uint64(word & (1 << (slot & 31)) - 1)))


@inline
def _add_row(matrix: _ImplicitMatrix, heap: Indices, row: int) -> None:
    code = code_of(matrix.cells, row)
    in_wall = matrix.walls and code & KEPT != 0
    if in_wall or not code & matrix.elsewhere:
        key = key_of(matrix.cells, row, matrix.flip)
        if key != NOTHING:
            toggle(heap, key | IN_WALL if in_wall else key)


@inline
def _add_sides(matrix: _ImplicitMatrix, heap: Indices, cell: int, but: int) -> None:
    """Add the rows beside ``cell``, but for the one that the way ``but`` leads to."""
    if matrix.walls:
        toggle(heap, key_of(matrix.cells, cell, matrix.flip) | IN_WALL)
    ways = ways_from(matrix.cells, cell, matrix.flip != 0)
    while ways:
        way, ways = first_way(matrix.cells, ways), later_ways(matrix.cells, ways)
        if way != but:
            _add_row(matrix, heap, beside(matrix.cells, cell, way))


@inline
def _next_pivot(matrix: _ImplicitMatrix, heap: Indices, pool: Indices) -> int:
    """Take the highest entry that cannot be replaced."""
    while True:
        key = take_highest(heap)
        row = (key ^ matrix.flip) & CELL
        code = 0 if key < 0 else code_of(matrix.cells, row)
        if not code:
            return key
        if code & CRITICAL:
            place = as_int(raw(matrix.reduced_at)[_number_of(matrix, row)])
            if not place:
                return key
            if place > 0:
                add(heap, pool, place)
                continue
            toggle(heap, key)  # the short column will lead to it again, and so cancel it
            column, but = -place, as_int(NO_WAY)
        else:
            way = matched_way(matrix.cells, row, code)
            column, but = beside(matrix.cells, row, way), way_back(matrix.cells, row, way)
        _add_sides(matrix, heap, column, but)


@kernel
def _find_short(matrix: _ImplicitMatrix, columns: CellList, out: CellList) -> None:
    """The own critical row that a few steps lead to from each column; or else UNSETTLED.

    So few keys are quicker in a list than in a heap.
    """
    cells, keys, left_out = matrix.cells, scratch_words(), matrix.elsewhere | KEPT * matrix.walls
    for n in range(len(columns)):
        for at in range(LIST_LENGTH):
            keys[at] = NOTHING
        column, row, size, out[n] = as_int(columns[n]), NOTHING, 0, UNSETTLED
        ways = ways_from(cells, column, matrix.flip != 0)
        while True:
            while ways and size < LIST_LENGTH:
                side, ways = beside(cells, column, first_way(cells, ways)), later_ways(cells, ways)
                counts = as_int((code_of(cells, side) & left_out == 0) & (side != row))
                keys[size] = key_of(cells, side, matrix.flip) | counts - 1  # or else NOTHING
                size += counts
            key, copies = take_highest_listed(keys)
            row = (key ^ matrix.flip) & CELL
            code = 0 if ways or key == NOTHING else code_of(cells, row)
            if not code:
                break
            if copies & 1 and code & CRITICAL:
                out[n] = row
                break
            if copies & 1:
                column = beside(cells, row, matched_way(cells, row, code))
                ways = ways_from(cells, column, matrix.flip != 0)


@inline
def _open(matrix: _ImplicitMatrix, opened: _OpenRows, row: int) -> None:
    code, flags, stack = code_of(matrix.cells, row), raw(opened.flags), raw(opened.stack)
    if code and not code & matrix.elsewhere and not flags[slot_of(matrix.cells, row)]:
        flags[slot_of(matrix.cells, row)] = 1
        stack[0] += 1
        stack[stack[0]] = row


@inline
def _open_column(matrix: _ImplicitMatrix, opened: _OpenRows, pool: Indices, place: int) -> None:
    for at in range(place + 1, place + 1 + pool[place]):
        if pool[at] >= 0:
            _open(matrix, opened, (pool[at] ^ matrix.flip) & CELL)


@inline
def _open_below(matrix: _ImplicitMatrix, opened: _OpenRows, pool: Indices) -> None:
    """Open all that the rows on the stack flow to."""
    cells, stack = matrix.cells, raw(opened.stack)
    while stack[0]:
        row = as_int(stack[stack[0]])
        stack[0] -= 1
        code = code_of(cells, row)
        if code & CRITICAL:
            place = as_int(raw(matrix.reduced_at)[_number_of(matrix, row)])
        else:
            place = -beside(cells, row, matched_way(cells, row, code))
        if place > 0:
            _open_column(matrix, opened, pool, place)
        ways = ways_from(cells, -place, matrix.flip != 0) if place < 0 else 0
        while ways:
            way, ways = first_way(cells, ways), later_ways(cells, ways)
            _open(matrix, opened, beside(cells, -place, way))


@inline
def _fetch_ahead(
    matrix: _ImplicitMatrix, turns: Indices, turn: int, columns: CellList, pivots: CellList
) -> None:
    """Bring the next columns into the cache. Each stage reads what the one before has fetched."""
    column = column_in(turns, turn + 4 * _AHEAD, matrix.flip)
    prefetch(raw(pivots), column)
    prefetch(raw(columns), column)
    row = as_int(raw(pivots)[column_in(turns, turn + 3 * _AHEAD, matrix.flip)])
    prefetch(raw(matrix.numbering), slot_of(matrix.cells, row) >> 5)
    row = as_int(raw(pivots)[column_in(turns, turn + 2 * _AHEAD, matrix.flip)])
    if row >= 0:
        prefetch(raw(matrix.reduced_at), _number_of(matrix, row))
    column = column_in(turns, turn + _AHEAD, matrix.flip)
    row = as_int(raw(pivots)[column])
    if row < 0 or raw(matrix.reduced_at)[_number_of(matrix, row)]:
        fetch(matrix.cells, as_int(raw(columns)[column]))


@inline
def _is_free(matrix: _ImplicitMatrix, opened: _OpenRows, row: int) -> bool:
    """Whether an own critical row is neither a pivot nor open."""
    is_pivot = raw(matrix.reduced_at)[_number_of(matrix, row)]
    return not is_pivot and not (opened.any and raw(opened.flags)[slot_of(matrix.cells, row)])


@kernel
def _reduce(
    begin: int,
    end: int,
    heap: Indices,
    pool: Indices,
    matrix: _ImplicitMatrix,
    opened: _OpenRows,
    inflow: Indices,
    turns: Indices,
    columns: CellList,
    pivots: CellList,
) -> int:
    """``pivots`` starts as ``_find_short`` has left it."""
    entered = as_int(opened.entered[0])
    for turn in range(begin, end):
        _fetch_ahead(matrix, turns, turn, columns, pivots)
        now = turns[turn] >> ORDER_SHIFT
        while entered < len(inflow) and inflow[entered] >> ORDER_SHIFT <= now:
            _open(matrix, opened, inflow[entered] & CELL)
            opened.entered[0] = entered = entered + 1
        _open_below(matrix, opened, pool)

        n = column_in(turns, turn, matrix.flip)
        column, row = as_int(columns[n]), as_int(pivots[n])
        if row >= 0 and _is_free(matrix, opened, row):
            raw(matrix.reduced_at)[_number_of(matrix, row)] = -column
            continue

        heap[0] = 0
        _add_sides(matrix, heap, column, as_int(NO_WAY))
        pivot, length = _next_pivot(matrix, heap, pool), as_int(0)
        while True:
            key = take_highest(heap)
            if key == NOTHING:
                break
            length = write(pool, length, key)
        place = finish(heap, pool, length)
        if not place:
            return turn

        row = (pivot ^ matrix.flip) & CELL
        if pivot < 0:
            pivots[n] = EMPTY
        elif code_of(matrix.cells, row) and _is_free(matrix, opened, row):
            pivots[n], raw(matrix.reduced_at)[_number_of(matrix, row)] = row, place
        else:
            _open_column(matrix, opened, pool, place)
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
            if dimension_of(starts[at]) == matrix.rows:
                _add_row(matrix, heap, starts[at])
            else:
                _add_sides(matrix, heap, starts[at], as_int(NO_WAY))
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
