"""Pairing saddles with saddles in one block, by reducing the columns of an ``ImplicitMatrix``."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.cells import (
    CellList,
    beside,
    code_of,
    fetch,
    first_way,
    later_ways,
    matched_way,
    slot_of,
    ways_from,
)
from parablocks.analysis.morse_smale.codes import CELL, CRITICAL, KEPT, NO_WAY, NOTHING, ORDER_SHIFT
from parablocks.analysis.morse_smale.gradient import BlockGradient
from parablocks.analysis.morse_smale.heap import Chains, finish, take_highest, write
from parablocks.analysis.morse_smale.implicit_matrix import (
    ENDLESS,
    ImplicitMatrix,
    add_sides,
    compress_columns,
    find_short,
    follow_chains,
    next_pivot,
    number_of,
    number_rows,
)
from parablocks.analysis.morse_smale.reduction import (
    EMPTY,
    UNSETTLED,
    BlockReduction,
    BoundaryMap,
    column_in,
)
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, prefetch, raw
from parablocks.worklets.jit import inline, kernel

_INFLOW_PER_COLUMN = 256  # beyond which merging all columns is quicker than finding the open rows
_SLOTS_PER_DENSE_COLUMN = 40
_AHEAD = 6  # columns between the stages that bring one into the cache


class _OpenRows(NamedTuple):
    """The rows that are open.

    Attributes:
        flags: For each slot.
        stack: How many rows' flow is yet to be opened, and then those rows.
        pivots: How many of them were paired before they opened, and then those rows.
        inflow: The rows that paths from outside enter, in the order of when they do.
        entered: One number, which counts those that have been opened.
    """

    flags: NDArray[np.uint8]
    stack: NDArray[np.int32]
    pivots: NDArray[np.int32]
    inflow: Indices
    entered: Indices

    @classmethod
    def none_of(cls, slots: int, columns: int, inflow: Indices) -> _OpenRows:
        stack, pivots = np.zeros(slots + 1, np.int32), np.zeros(columns + 1, np.int32)
        return cls(np.zeros(slots, np.uint8), stack, pivots, np.sort(inflow), np.zeros(1, np.int64))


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
        matrix = ImplicitMatrix(block.cells, *tables, rows, flip, elsewhere, self._walls)
        pivots, workspace = np.full_like(columns, UNSETTLED), Chains(4 * len(columns))
        number_rows(block.cells, critical, matrix.numbering)
        if _INFLOW_PER_COLUMN * len(columns) >= len(inflow):
            find_short(matrix, columns, pivots)
            opened = _OpenRows.none_of(slots, len(columns), inflow) if block.most_exits else None
            turns = self._turns_of(columns)
            workspace.run(_reduce, len(columns), matrix, opened, turns, columns, pivots)
            # In dense noise, the paths of many unsettled columns would pass the same pairs.
            if opened and not self._walls and slots < _SLOTS_PER_DENSE_COLUMN * len(columns):
                passed = np.sort(block.keys_of(opened.pivots[1 : 1 + opened.pivots[0]]) ^ flip)
                workspace.run(compress_columns, len(passed), matrix, passed)

        numbering, reduced_at = block.spill(matrix.numbering), block.spill(matrix.reduced_at)
        self._matrix = matrix._replace(numbering=numbering, reduced_at=reduced_at)
        self._pool = block.spill(workspace.pool[: workspace.pool[0] + 1])
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        places, out = np.empty(len(offsets) - 1, np.int64), Chains(16 * len(cells))
        out.run(follow_chains, len(places), self._matrix, self._pool, offsets, cells, places)
        chains, keys = out.entries_of(places)
        return chains, keys ^ self.boundary.flip


@inline
def _open(matrix: ImplicitMatrix, opened: _OpenRows, row: int) -> None:
    code, flags, stack = code_of(matrix.cells, row), raw(opened.flags), raw(opened.stack)
    if code and not code & matrix.elsewhere and not flags[slot_of(matrix.cells, row)]:
        flags[slot_of(matrix.cells, row)] = 1
        stack[0] += 1
        stack[stack[0]] = row


@inline
def _is_free(matrix: ImplicitMatrix, opened: _OpenRows | None, row: int) -> bool:
    """Whether an own critical row is neither a pivot nor open."""
    is_free = raw(matrix.reduced_at)[number_of(matrix, row)] == 0
    if opened is not None:
        is_free = is_free and raw(opened.flags)[slot_of(matrix.cells, row)] == 0
    return bool(is_free)


@inline
def _open_inflow(matrix: ImplicitMatrix, opened: _OpenRows, order: int) -> None:
    """Open the rows that paths from outside have entered by the time of a point's ``order``."""
    inflow, entered = opened.inflow, raw(opened.entered)
    while entered[0] < len(inflow) and inflow[entered[0]] >> ORDER_SHIFT <= order:
        _open(matrix, opened, inflow[entered[0]] & CELL)
        entered[0] += 1


@inline
def _open_column(matrix: ImplicitMatrix, opened: _OpenRows, pool: Indices, place: int) -> None:
    for at in range(place + 1, place + 1 + pool[place]):
        if pool[at] >= 0:
            _open(matrix, opened, (pool[at] ^ matrix.flip) & CELL)


@inline
def _open_below(matrix: ImplicitMatrix, opened: _OpenRows, pool: Indices) -> None:
    """Open all that the rows on the stack flow to."""
    cells, stack = matrix.cells, raw(opened.stack)
    while stack[0]:
        row = as_int(stack[stack[0]])
        stack[0] -= 1
        code = code_of(cells, row)
        if code & CRITICAL:
            place = as_int(raw(matrix.reduced_at)[number_of(matrix, row)])
            if place:
                opened.pivots[0] += 1
                opened.pivots[opened.pivots[0]] = row
        else:  # its partner stands for a short column
            place = -beside(cells, row, matched_way(cells, row, code))
        if place > 0:
            _open_column(matrix, opened, pool, place)
        ways = ways_from(cells, -place, matrix.flip != 0) if place < 0 else 0
        while ways:
            way, ways = first_way(cells, ways), later_ways(cells, ways)
            _open(matrix, opened, beside(cells, -place, way))


@inline
def _fetch_ahead(
    matrix: ImplicitMatrix, turns: Indices, turn: int, columns: CellList, pivots: CellList
) -> None:
    """Bring the next columns into the cache. Each stage reads what the one before has fetched."""
    column = column_in(turns, turn + 4 * _AHEAD, matrix.flip)
    prefetch(raw(pivots), column)
    prefetch(raw(columns), column)
    row = as_int(raw(pivots)[column_in(turns, turn + 3 * _AHEAD, matrix.flip)])
    prefetch(raw(matrix.numbering), slot_of(matrix.cells, row) >> 5)
    row = as_int(raw(pivots)[column_in(turns, turn + 2 * _AHEAD, matrix.flip)])
    if row >= 0:
        prefetch(raw(matrix.reduced_at), number_of(matrix, row))
    column = column_in(turns, turn + _AHEAD, matrix.flip)
    row = as_int(raw(pivots)[column])
    if row < 0 or raw(matrix.reduced_at)[number_of(matrix, row)]:
        fetch(matrix.cells, as_int(raw(columns)[column]))


@kernel
def _reduce(
    begin: int,
    end: int,
    heap: Indices,
    pool: Indices,
    matrix: ImplicitMatrix,
    opened: _OpenRows | None,
    turns: Indices,
    columns: CellList,
    pivots: CellList,
) -> int:
    """``pivots`` starts as ``find_short`` has left it. With no neighbour, nothing is opened."""
    for turn in range(begin, end):
        _fetch_ahead(matrix, turns, turn, columns, pivots)
        if opened is not None:
            _open_inflow(matrix, opened, turns[turn] >> ORDER_SHIFT)
            _open_below(matrix, opened, pool)

        n = column_in(turns, turn, matrix.flip)
        column, row = as_int(columns[n]), as_int(pivots[n])
        if row >= 0 and _is_free(matrix, opened, row):
            raw(matrix.reduced_at)[number_of(matrix, row)] = -column
            continue

        heap[0] = 0
        add_sides(matrix, heap, column, as_int(NO_WAY))
        pivot, length = next_pivot(matrix, heap, pool, as_int(ENDLESS)), as_int(0)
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
            pivots[n], raw(matrix.reduced_at)[number_of(matrix, row)] = row, place
        elif opened is not None:
            _open_column(matrix, opened, pool, place)
            pivots[n], pool[0] = UNSETTLED, place - 1
    return end
