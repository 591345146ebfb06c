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
from numpy.typing import NDArray

from parablocks.analysis.morse_smale import cells as cubical
from parablocks.analysis.morse_smale.gradient import BlockGradient
from parablocks.analysis.morse_smale.settings import Direction
from parablocks.base.types import Flags, Indices
from parablocks.worklets.jit import kernel

# In place of a column's pivot.
EMPTY, UNSETTLED = -1, -2


class BoundaryMap:
    """Which matrix to reduce. The ascending one is the coboundary, from high values to low.

    ``rows`` and ``columns`` are dimensions. The code of a row or a column gets its *mark* when it
    is paired. A column that has the rows' mark is paired elsewhere.
    """

    def __init__(self, rows: int, direction: Direction) -> None:
        self.rows, self.direction, self.is_ascending = rows, direction, direction == "ascending"
        self.columns = rows - 1 if self.is_ascending else rows + 1
        self.flip = cubical.REVERSED if self.is_ascending else 0
        self.row_mark = cubical.DOWN if self.is_ascending else cubical.UP
        self.column_mark = cubical.UP if self.is_ascending else cubical.DOWN


class BlockReduction(ABC):
    """``run`` pairs the rows ``pivots`` with the columns ``paired``. All keys are unflipped."""

    def __init__(self, block: BlockGradient, boundary: BoundaryMap) -> None:
        self.block, self.boundary = block, boundary

    def run(self) -> None:
        block, boundary = self.block, self.boundary
        columns = block.critical[boundary.columns]
        columns = columns[self._takes(block.codes_of(columns))]
        if boundary.is_ascending:
            columns = columns[::-1]
        inflow = np.empty(3 * len(block.shell), np.int64)
        count = _find_inflow(block.cells, block.shell, boundary.rows, boundary.flip, inflow)
        pivots = self._reduce(columns ^ boundary.flip, np.sort(inflow[:count]))
        self.pivots = block.spill(pivots[pivots >= 0] ^ boundary.flip)
        self.paired = block.spill(columns[pivots >= 0])
        self.unsettled = block.spill(columns[pivots == UNSETTLED])

    @abstractmethod
    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        """Where chains of rows or columns flow, through the gradient and the block's own pairs.

        Chain ``n`` is ``cells[offsets[n]:offsets[n + 1]]``. Returns the open and the foreign rows
        that are reached: the number of the chain, and the key.
        """

    @abstractmethod
    def _reduce(self, columns: Indices, inflow: Indices) -> Indices:
        """The pivot of each column. ``inflow`` has the rows that paths from outside enter."""

    def _takes(self, codes: NDArray[np.uint8]) -> Flags:
        """Which critical cells are columns: those that are not paired on their other side."""
        return np.asarray(codes & self.boundary.row_mark == 0)


@kernel
def _find_inflow(
    cells: cubical.CubicalComplex, shell: Indices, rows: int, flip: int, inflow: Indices
) -> int:
    """Write the own rows beside a foreign cell, each with the order of the earliest such cell."""
    count = 0
    for anchor in shell:
        for row in range(8 * anchor, 8 * anchor + 8):
            if cubical.dimension_of(row) != rows or not cubical.code_of(cells, row):
                continue
            earliest, headings = cubical.NOTHING, cubical.headings_from(cells, row, flip == 0)
            for heading in range(6):
                if headings >> heading & 1 and not cubical.code_of(
                    cells, cubical.beside(cells, row, heading)
                ):
                    key = cubical.key_of(cells, cubical.beside(cells, row, heading), flip)
                    if key != cubical.NOTHING and (earliest == cubical.NOTHING or key < earliest):
                        earliest = key
            if earliest != cubical.NOTHING:
                inflow[count] = (
                    earliest >> cubical.ORDER_SHIFT << cubical.ORDER_SHIFT | row & cubical.CELL
                )
                count += 1
    return count
