"""Pairing extrema with saddles, by union-find and the elder rule.

The rows are nodes, and a column is a saddle between two of them. All that lies outside the data is
one maximum, the eldest.

The gradient's paths are followed first, in the order of memory. The nodes whose paths end at the
same extremum, or at the same foreign node, are a *basin*. The saddles then join basins in their own
order, which jumps about, but needs only a few numbers for each basin.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.morse_smale.basins import Labels, basins_at, find_basins
from parablocks.analysis.morse_smale.cells import CellList, Cells
from parablocks.analysis.morse_smale.codes import CELL, NOTHING
from parablocks.analysis.morse_smale.reduction import EMPTY, UNSETTLED, BlockReduction, column_in
from parablocks.base.types import Array, Indices
from parablocks.worklets.intrinsics import as_int, prefetch, raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.union_find import root_of

_OUTSIDE = 0
_CLOSED = -1
_AHEAD = 12  # columns, whose basins are on their way to the cache


class ExtremaReduction(BlockReduction):
    """Basins count from 1 here, after the outside. Each has the key of the node where it ends."""

    # The cells from which paths can be followed, and the keys of the two roots that each leads to.
    _starts, _roots = np.zeros(0, np.int32), np.zeros((0, 2), np.int64)

    def _reduce(self, columns: CellList, inflow: Indices) -> CellList:
        # Arrays are freed as soon as they can be, since the run's memory is at its peak here.
        block, flip, entries = self.block, self.boundary.flip, (inflow & CELL).astype(np.int32)
        of_nodes, last_nodes = find_basins(block, self.boundary.rows, with_foreign=True)
        ends, entered = np.empty((len(columns), 2), np.int32), 1 + of_nodes[entries >> 3]
        _find_ends(block.cells, self.boundary.is_ascending, of_nodes, columns, ends)
        del of_nodes
        keys = np.append(NOTHING, block.keys_of(last_nodes))
        keys[1:] ^= flip

        # An open basin has a parent among those that unsettled saddles have joined it to.
        parents = np.arange(len(keys), dtype=np.int32)
        open_parents = np.full_like(parents, _CLOSED)
        if block.most_exits:
            foreign = 1 + np.flatnonzero(block.codes_of(last_nodes) == 0)
            open_parents[foreign], open_parents[entered] = foreign, entered
        del last_nodes
        turns, pivots = self._turns_of(columns), np.full(len(columns), EMPTY, np.int32)
        _join(turns, flip, ends, keys, parents, open_parents, pivots)

        if block.most_exits:
            # Paths are followed only from unsettled columns, and from where they enter the block.
            left = np.flatnonzero(pivots == UNSETTLED)
            of_entries = np.column_stack([entered, np.full_like(entered, _OUTSIDE)])
            starts, basins = np.append(columns[left], entries), np.vstack([ends[left], of_entries])
            _find_roots(parents, basins.reshape(-1))
            order = np.argsort(starts, kind="stable")
            starts, roots = starts[order], keys[basins[order]]
            self._starts, self._roots = block.spill(starts), block.spill(roots)
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        found = self._roots[self._starts.searchsorted(cells.astype(np.int32))].ravel()
        chains = np.repeat(np.arange(len(offsets) - 1), 2 * np.diff(offsets))
        return chains[found != NOTHING], found[found != NOTHING] ^ self.boundary.flip


@kernel
def _find_ends(
    cells: Cells, ascending: bool, basins: Labels, saddles: CellList, out: Labels
) -> None:
    for n in range(len(saddles)):
        one, other = basins_at(cells, ascending, basins, as_int(saddles[n]))
        raw(out)[2 * n], raw(out)[2 * n + 1] = 1 + one, 1 + other


@kernel
def _find_roots(parents: Labels, basins: Labels) -> None:
    for n in range(len(basins)):
        basins[n] = root_of(raw(parents), as_int(basins[n]))


@kernel
def _join(
    turns: Indices,
    flip: int,
    ends: Array,
    keys: Indices,
    parents: Array,
    open_parents: Array,
    pivots: CellList,
) -> None:
    basins, opened = raw(ends), raw(open_parents)
    for turn in range(len(turns)):
        prefetch(basins, 2 * column_in(turns, turn + 2 * _AHEAD, flip))
        for side in range(2):
            ahead = as_int(basins[2 * column_in(turns, turn + _AHEAD, flip) + side])
            prefetch(raw(parents), ahead)
            prefetch(raw(keys), ahead)

        column = column_in(turns, turn, flip)
        younger = root_of(raw(parents), as_int(basins[2 * column]))
        elder = root_of(raw(parents), as_int(basins[2 * column + 1]))
        if younger == elder:
            continue
        if raw(keys)[younger] < raw(keys)[elder]:
            younger, elder = elder, younger
        if opened[younger] == _CLOSED:
            raw(parents)[younger], raw(pivots)[column] = elder, (raw(keys)[younger] ^ flip) & CELL
            continue
        if opened[elder] == _CLOSED:
            opened[elder] = elder
        younger, elder = root_of(opened, younger), root_of(opened, elder)
        if younger != elder:  # or else the saddle closes a loop
            opened[younger], raw(pivots)[column] = elder, UNSETTLED
