"""What the two ways of pairing cells within a block have in common.

Pairs are the pivots of a boundary matrix, whose *columns* are critical cells of one dimension and
whose *rows* are those of the next, with the gradient's flow between them. A block sweeps through
its columns in order. It may pair a column with its highest row only if no earlier column, here or
in another block, can reach that row. So rows become *open* as flow from outside reaches them, and
as they turn up in a column that had to be left *unsettled*. Those few are settled in the merge.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.cells import (
    CELL,
    DOWN,
    DUAL,
    NOTHING,
    ORDER_SHIFT,
    UP,
    Cells,
    beside,
    code_of,
    dimension_of,
    headings_from,
    key_of,
)
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.base.types import Indices
from parablocks.worklets.jit import kernel

# In place of a column's pivot.
EMPTY, UNSETTLED = -1, -2


@dataclass(frozen=True)
class Problem:
    """``rows`` is their dimension. A ``dual`` problem runs from high values to low."""

    rows: int
    dual: bool

    @property
    def columns(self) -> int:
        return self.rows - 1 if self.dual else self.rows + 1

    @property
    def flip(self) -> int:
        return DUAL if self.dual else 0

    @property
    def row_mark(self) -> int:
        """What a row's code gets when it is paired. A column that has it is paired elsewhere."""
        return DOWN if self.dual else UP

    @property
    def column_mark(self) -> int:
        return UP if self.dual else DOWN


class Sweep(ABC):
    """After ``run``, the pairs are ``pivots`` and ``paired``. All of these are unflipped keys."""

    def __init__(self, patch: Patch, problem: Problem) -> None:
        self.patch, self.problem = patch, problem
        self.pivots = self.paired = self.unsettled = np.zeros(0, np.int64)

    def run(self) -> None:
        patch, problem = self.patch, self.problem
        columns = patch.critical[problem.columns]
        columns = columns[self._takes(patch.codes_of(columns))][:: -1 if problem.dual else 1]
        entries = np.empty(3 * len(patch.shell), np.int64)
        count = _find_entries(patch.cells, patch.shell, problem.rows, problem.flip, entries)
        pivots = self._sweep(columns ^ problem.flip, np.sort(entries[:count]))
        self.pivots = patch.drawer.keep(pivots[pivots >= 0] ^ problem.flip)
        self.paired = patch.drawer.keep(columns[pivots >= 0])
        self.unsettled = patch.drawer.keep(columns[pivots == UNSETTLED])

    @abstractmethod
    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        """Where sums of rows or columns flow, through the gradient and the block's own pairs.

        Sum ``n`` is ``cells[offsets[n]:offsets[n + 1]]``. Returns the open and the foreign rows
        that are reached: the number of the sum, and the key.
        """

    @abstractmethod
    def _sweep(self, columns: Indices, entries: Indices) -> Indices:
        """The pivot of each column. ``entries`` are own rows, keyed by a foreign neighbour."""

    def _takes(self, codes: NDArray[np.uint8]) -> Any:
        return codes & self.problem.row_mark == 0


@kernel
def _find_entries(cells: Cells, shell: Indices, rows: int, flip: int, entries: Indices) -> int:
    count = 0
    for anchor in shell:
        for row in range(8 * anchor, 8 * anchor + 8):
            if dimension_of(row) != rows or not code_of(cells, row):
                continue
            earliest, headings = NOTHING, headings_from(cells, row, flip == 0)
            for heading in range(6):
                if headings >> heading & 1 and not code_of(cells, beside(cells, row, heading)):
                    key = key_of(cells, beside(cells, row, heading), flip)
                    if key != NOTHING and (earliest == NOTHING or key < earliest):
                        earliest = key
            if earliest != NOTHING:
                entries[count] = earliest >> ORDER_SHIFT << ORDER_SHIFT | row & CELL
                count += 1
    return count
