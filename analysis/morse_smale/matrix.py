"""The columns that a block could not settle, as a sparse matrix that groups of blocks merge."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from parablocks.analysis.morse_smale.addresses import CELL_RECORD, Records, records
from parablocks.analysis.morse_smale.codes import NOTHING
from parablocks.analysis.morse_smale.heap import Chains, add, finish, take_highest, toggle, write
from parablocks.analysis.morse_smale.reduction import BoundaryMap
from parablocks.base.types import Flags, Indices
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import joined
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import kernel

# A row's owner credits it with 1 for each entry that it hands out, and each entry owes 1. So the
# balance is 0 once a group has the owner and all columns that the row is in. Until then it is open.
ROW = np.dtype([*CELL_RECORD.descr, ("balance", np.int64)])
ENTRY = np.dtype([("column", np.int64), ("row", np.int64)])
PAIR = np.dtype([("row", CELL_RECORD), ("column", CELL_RECORD)])

# What reducing takes at its peak, and what a pair does on its way back to its two blocks.
_BYTES_PER_CELL, _BYTES_PER_ENTRY, _BYTES_PER_PAIR = 100, 100, 350


@dataclass(frozen=True)
class BoundaryMatrix:
    """``entries`` go by address, and count modulo 2. ``rows`` may repeat. ``pairs`` are settled."""

    boundary: BoundaryMap
    rows: Records
    columns: Records
    entries: Records
    pairs: Records = field(default_factory=lambda: np.zeros(0, PAIR))

    def __add__(self, other: BoundaryMatrix) -> BoundaryMatrix:
        names = "rows", "columns", "entries", "pairs"
        both = (joined([getattr(self, name), getattr(other, name)]) for name in names)
        return BoundaryMatrix(self.boundary, *both)

    def reduced(self) -> BoundaryMatrix:
        """The matrix with every pair that is certain taken out."""
        if not len(self.columns):
            return self
        rows, columns, in_row, in_column = self._indexed()
        is_open, count = rows["balance"] != 0, len(columns)
        pivots, settled, (in_column, in_row) = _eliminate(in_row, in_column, count, is_open.copy())

        pairs = np.empty(settled.sum(), PAIR)
        pairs["row"] = rows[["address", "value"]][pivots[settled]]
        pairs["column"] = columns[settled]
        is_open[in_row] = True
        ends = {"column": columns["address"][in_column], "row": rows["address"][in_row]}
        entries = records(ENTRY, len(in_row), **ends)
        columns, pairs = columns[np.unique(in_column)], joined([self.pairs, pairs])
        return BoundaryMatrix(self.boundary, rows[is_open], columns, entries, pairs)

    def solve(self, chains: Indices, cells: Indices) -> tuple[Indices, Indices]:
        """For chains of rows, the columns that add up to each. The matrix must have an inverse.

        Both are given as two arrays: the number of a chain, and the address of one of its cells.
        """
        rows, columns, in_row, in_column = self._indexed()
        labels, targets = np.unique(chains, return_inverse=True)
        # Each column gets a row of its own, below the others, which tells where it has been added.
        own = np.arange(count := len(columns) + len(labels))
        in_row = np.concatenate([own, count + in_row, count + _positions(rows["address"], cells)])
        in_column = np.concatenate([own, in_column, len(columns) + targets])
        is_open = np.arange(count + len(rows)) < count
        *_, (target, used) = _eliminate(in_row, in_column, count, is_open)
        chosen = used < len(columns)
        return labels[target[chosen] - len(columns)], columns["address"][used[chosen]]

    def _indexed(self) -> tuple[Records, Records, Indices, Indices]:
        """The distinct rows and the columns in the reduction's order, and where the entries are."""
        size = _BYTES_PER_CELL * (len(self.rows) + len(self.columns))
        size += _BYTES_PER_ENTRY * len(self.entries) + _BYTES_PER_PAIR * len(self.pairs)
        GrowingNeed("Pairing cells between blocks", "Use fewer blocks.").add(size)
        _, first, same = np.unique(self.rows["address"], return_index=True, return_inverse=True)
        rows = self.rows[first]
        rows["balance"] = np.bincount(same, self.rows["balance"], len(first))
        rows, columns = self.boundary.in_order(rows), self.boundary.in_order(self.columns)
        in_row = _positions(rows["address"], self.entries["row"])
        return rows, columns, in_row, _positions(columns["address"], self.entries["column"])


def _positions(cells: Indices, wanted: Indices) -> Indices:
    order = np.argsort(cells)
    return order[np.searchsorted(cells[order], wanted)]


def _eliminate(
    in_row: Indices, in_column: Indices, count: int, is_open: Flags
) -> tuple[Indices, Flags, tuple[Indices, Indices]]:
    """Each column's pivot, whether it is settled, and the (column, row) entries of the others."""
    order = np.argsort(in_column, kind="stable")
    offsets = np.searchsorted(in_column[order], np.arange(count + 1))
    holders, pivots = np.zeros(len(is_open), np.int64), np.empty(count, np.int64)
    workspace = Chains(2 * len(order))
    workspace.run(_reduce, count, offsets, in_row[order], is_open, holders, pivots)

    filled = np.flatnonzero(pivots != NOTHING)
    settled, left = np.zeros(count, bool), filled[is_open[pivots[filled]]]
    settled[filled] = ~is_open[pivots[filled]]
    owners, rest = workspace.entries_of(holders[pivots[left]])
    return pivots, settled, (np.append(left, left[owners]), np.append(pivots[left], rest))


@kernel
def _reduce(
    begin: int,
    end: int,
    heap: Indices,
    pool: Indices,
    offsets: Indices,
    entries: Indices,
    is_open: Flags,
    holders: Indices,
    pivots: Indices,
) -> int:
    """``holders`` has the place in the pool of the rest of the column whose pivot a row is."""
    for n in range(begin, end):
        heap[0] = 0
        for at in range(offsets[n], offsets[n + 1]):
            toggle(heap, entries[at])
        pivot, length = NOTHING, as_int(0)
        while True:
            row = take_highest(heap)
            if row == NOTHING:
                break
            # A column that goes on to the next round must be rid of the rows that do not.
            if holders[row] and (pivot == NOTHING or (is_open[pivot] and not is_open[row])):
                add(heap, pool, holders[row])
            elif pivot == NOTHING:
                pivot = row
            else:
                length = write(pool, length, row)
        place = finish(heap, pool, length)
        if not place:
            return n
        pivots[n] = pivot
        if pivot != NOTHING:
            holders[pivot] = place
            for at in range(place + 1, place + 1 + (length if is_open[pivot] else 0)):
                is_open[pool[at]] = True
    return end
