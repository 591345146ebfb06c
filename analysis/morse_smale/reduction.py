"""Reducing a boundary matrix within one block: what ``extrema`` and ``saddles`` have in common.

Persistence pairs are the pivots of the reduced boundary matrix, modulo 2. Its *columns* are the
critical cells of one dimension. Its *rows* are those of one dimension less (or more, if the paths
are followed upward), and its entries count the gradient's paths between them. A block goes through
its columns in order. It may pair a column with its highest row only if no earlier column, here or
in another block, can reach that row. So rows become *open* as paths from outside reach them, and as
they turn up in a column that had to be left *unsettled*. The merge settles those few columns.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from parablocks.analysis.morse_smale.addresses import Records
from parablocks.analysis.morse_smale.cells import (
    CellList,
    Cells,
    beside,
    code_of,
    first_way,
    key_of,
    later_ways,
    ways_from,
)
from parablocks.analysis.morse_smale.codes import CELL, DOWN, NOTHING, ORDER_SHIFT, REVERSED, UP
from parablocks.analysis.morse_smale.gradient import BlockGradient, slices_of
from parablocks.analysis.morse_smale.settings import Direction
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel

# In place of a column's pivot.
EMPTY, UNSETTLED = -1, -2


class BoundaryMap:
    """Which matrix to reduce. The ascending one is the coboundary, from high values to low.

    ``rows`` and ``columns`` are dimensions. The code of a row or a column gets its *mark* when it
    is paired. A column that has the rows' mark is paired elsewhere. ``reversed_bits`` are those of
    an address that sort equal values the other way round.
    """

    def __init__(self, rows: int, direction: Direction, reversed_bits: int = 0) -> None:
        self.rows, self.is_ascending = rows, direction == "ascending"
        self._reversed_bits = reversed_bits
        self.columns = rows - 1 if self.is_ascending else rows + 1
        self.flip = REVERSED if self.is_ascending else 0
        self.row_mark = DOWN if self.is_ascending else UP
        self.column_mark = UP if self.is_ascending else DOWN

    def in_order(self, cells: Records) -> Records:
        """The records of rows or of columns, in the order of the reduction."""
        order = np.lexsort((cells["address"] ^ self._reversed_bits, cells["value"]))
        return cells.take(order[::-1] if self.is_ascending else order)


class BlockReduction(ABC):
    """The reduction of one block's matrix. After ``run``, it has these attributes.

    Attributes:
        columns, pivots: Cells in the order of memory; and each one's row, EMPTY or UNSETTLED.
        unsettled: The keys of the columns that are left for the merge, unflipped.
    """

    def __init__(self, block: BlockGradient, boundary: BoundaryMap) -> None:
        self.block, self.boundary = block, boundary

    def run(self) -> None:
        block, columns = self.block, self._columns()
        inflow = block.border(self.boundary.rows)
        if len(inflow):
            inflow = inflow[: _find_inflow(block.cells, self.boundary.flip, inflow)]
        pivots = self._reduce(columns, inflow)
        self.columns, self.pivots = block.spill(columns), block.spill(pivots)
        self.unsettled = block.spill(block.keys_of(columns.compress(pivots == UNSETTLED)))

    @abstractmethod
    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        """Where chains of rows or columns flow, through the gradient and the block's own pairs.

        Chain ``n`` is ``cells[offsets[n]:offsets[n + 1]]``. Returns the open and the foreign rows
        that are reached: the number of the chain, and the key.
        """

    @abstractmethod
    def _reduce(self, columns: CellList, inflow: Indices) -> CellList:
        """The pivot of each column. ``inflow`` has the rows that paths from outside enter."""

    def _columns(self) -> CellList:
        """The critical cells that are not paired on their other side."""
        return self.block.critical_with(self.boundary.columns, self.boundary.row_mark, 0)

    def _turns_of(self, columns: CellList) -> Indices:
        """The columns' keys in ascending order, with each one's number in place of its cell."""
        turns = self.block.keys_of(columns)
        for some in slices_of(len(columns)):
            numbers = some.start + np.arange(len(columns[some]))
            turns[some] = (turns[some] & ~CELL | numbers) ^ self.boundary.flip
        turns.sort()
        return turns


@inline
def column_in(turns: Indices, turn: int, flip: int) -> int:
    """The number of the column whose ``turn`` it is. Beyond the end, it is the last one's."""
    return as_int((raw(turns)[min(turn, len(turns) - 1)] ^ flip) & CELL)


@kernel
def _find_inflow(cells: Cells, flip: int, rows: Indices) -> int:
    """Keep the own ``rows`` beside a foreign cell, each with the order of the earliest one."""
    count = 0
    for row in rows:
        earliest, ways = NOTHING, ways_from(cells, row, flip == 0) if code_of(cells, row) else 0
        while ways:
            column, ways = beside(cells, row, first_way(cells, ways)), later_ways(cells, ways)
            key = NOTHING if code_of(cells, column) else key_of(cells, column, flip)
            if key != NOTHING and (earliest == NOTHING or key < earliest):
                earliest = key
        if earliest != NOTHING:
            rows[count] = earliest >> ORDER_SHIFT << ORDER_SHIFT | row
            count += 1
    return count
