"""Pairing extrema with saddles, by union-find and the elder rule.

The rows are nodes, and a column is a saddle between two of them. All that lies outside the data is
one maximum, the eldest.

The gradient's paths are followed first, in the order of memory. The nodes whose paths end at the
same extremum, or at the same foreign node, are a *basin*. The saddles then join basins in their own
order, which jumps about, but needs only a few numbers for each basin.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.morse_smale.cells import (
    CellList,
    Cells,
    code_of,
    key_of,
    matched_way,
    node_beyond,
    nodes_at,
)
from parablocks.analysis.morse_smale.codes import CELL, CRITICAL, NOTHING
from parablocks.analysis.morse_smale.reduction import EMPTY, UNSETTLED, BlockReduction, column_in
from parablocks.base.types import Array, Indices
from parablocks.worklets.intrinsics import as_int, prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.union_find import root_of

_OUTSIDE = 1  # the first basin. 0 stands for none
_CLOSED = 0
_AHEAD = 12  # columns, whose basins are on their way to the cache


class ExtremaReduction(BlockReduction):
    def _reduce(self, columns: CellList, inflow: Indices) -> CellList:
        entries = (inflow & CELL).astype(np.int32)
        keys, (ends, entered) = self._basins_at(columns, entries)

        # An open basin has a parent among those that unsettled saddles have joined it to.
        parents, open_parents = np.arange(len(keys), dtype=np.int32), np.zeros(len(keys), np.int32)
        if self.block.most_exits:
            codes = self.block.codes_of(keys[_OUTSIDE + 1 :] ^ self.boundary.flip)
            foreign = _OUTSIDE + 1 + np.flatnonzero(codes == 0)
            open_parents[foreign], open_parents[entered] = foreign, entered
        turns, pivots = self._turns_of(columns), np.full(len(columns), EMPTY, np.int32)
        _join(turns, self.boundary.flip, ends, keys, parents, open_parents, pivots)

        # Paths are followed only from the unsettled columns, and from where they enter the block.
        left = np.flatnonzero(pivots == UNSETTLED)
        entered[:, 1] = _OUTSIDE
        starts, basins = np.append(columns[left], entries), np.vstack([ends[left], entered])
        while not np.array_equal(parents[basins], basins):
            basins = parents[basins]
        order = np.argsort(starts, kind="stable")
        self._starts, self._ends = map(self.block.spill, (starts[order], keys[basins[order]]))
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        found = self._ends[self._starts.searchsorted(cells.astype(np.int32))].ravel()
        chains = np.repeat(np.arange(len(offsets) - 1), 2 * np.diff(offsets))
        return chains[found != NOTHING], found[found != NOTHING] ^ self.boundary.flip

    def _basins_at(self, *lists: CellList) -> tuple[Indices, list[Array]]:
        """The key at which each basin ends; and for each list, the basins at its cells' ends."""
        block, rows = self.block, self.boundary.rows
        of_nodes = np.zeros(block.index_count(rows), np.int32)
        keys = np.empty(_OUTSIDE + 1 + len(block.critical[rows]) + block.most_exits, np.int64)
        keys[0], keys[_OUTSIDE] = _OUTSIDE, NOTHING
        ends = [np.empty((len(cells), 2), np.int32) for cells in lists]
        for cells, out in zip(lists, ends, strict=True):
            _find_basins(block.cells, self.boundary.flip, cells, of_nodes, keys, out)
        return keys[: keys[0] + 1], ends


@inline
def _basin_of(cells: Cells, flip: int, start: int, of_nodes: Array, keys: Indices) -> int:
    """Follow a path to a node that has a basin, or give its end one. ``keys[0]`` is the last.

    Until the basin is known, each node on the path has the negative of the one before.
    """
    basins, node, before = raw(of_nodes), start, as_int(-1)
    while not basins[node >> 3]:
        code = code_of(cells, node)
        if code and not code & CRITICAL:
            basins[node >> 3], before = before, -2 - (node >> 3)
            node, _ = node_beyond(cells, node, matched_way(cells, node, code), flip != 0)
            continue
        key, basins[node >> 3] = key_of(cells, node, flip), _OUTSIDE
        if key != NOTHING:
            new = keys[0] + 1
            basins[node >> 3], keys[0], keys[new] = new, new, key
    basin = basins[node >> 3]
    while before != -1:
        passed = -2 - before
        before = basins[passed]
        basins[passed] = basin
    return as_int(basin)


@kernel
def _find_basins(
    cells: Cells, flip: int, starts: CellList, of_nodes: Array, keys: Indices, out: Array
) -> None:
    """The basins at the two ends of each saddle among ``starts``. A node is both of its own."""
    for n in range(len(starts)):
        one = other = start = as_int(starts[n])
        if start & 7 != (cells.axes if flip else 0):
            one, other = nodes_at(cells, start, flip != 0)
        for side in range(2):
            raw(out)[2 * n + side] = _basin_of(cells, flip, other if side else one, of_nodes, keys)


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
