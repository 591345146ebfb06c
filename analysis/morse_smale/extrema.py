"""Pairing extrema with saddles, by union-find on the grid itself and the elder rule.

The rows are *nodes*: points when descending, and the cells of the highest dimension when ascending.
A column is a saddle between two nodes. All that lies outside the data is one maximum, the eldest.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.morse_smale.cells import (
    CELL,
    CRITICAL,
    HEADING,
    NOTHING,
    CubicalComplex,
    beside,
    code_of,
    headings_from,
    key_of,
)
from parablocks.analysis.morse_smale.reduction import EMPTY, UNSETTLED, BlockReduction
from parablocks.base.types import Array, Indices
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel


class ExtremaReduction(BlockReduction):
    """Pairs extrema with saddles by union-find, whose trees follow the gradient.

    A node's shortcut is a node further along its path, numbered from 1 so that 0 means none.
    """

    def _reduce(self, columns: Indices, inflow: Indices) -> Indices:
        points, pivots = self.block.box.size, np.empty_like(columns)
        shortcuts, open_sets = np.zeros(points, np.int32), np.zeros(points + 1, np.int32)
        _reduce(self.block.cells, self.boundary.flip, shortcuts, open_sets, inflow, columns, pivots)
        self._shortcuts = self.block.spill(shortcuts)
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        ends, flip = np.full((len(cells), 2), NOTHING, np.int64), self.boundary.flip
        _follow(self.block.cells, flip, self._shortcuts, cells, ends)
        chains, found = np.repeat(np.arange(len(offsets) - 1), 2 * np.diff(offsets)), ends.ravel()
        return chains[found != NOTHING], found[found != NOTHING] ^ flip


@inline
def _onward(cells: CubicalComplex, shortcuts: Array, node: int) -> int:
    """The next node down the flow; ``node`` itself at an unpaired extremum, or if it is foreign."""
    if shortcuts[node >> 3]:
        return as_int(shortcuts[node >> 3] - 1)
    code = code_of(cells, node)
    if not code or code & CRITICAL:
        return node
    return beside(cells, beside(cells, node, code & HEADING), code & HEADING)


@inline
def _end_of(cells: CubicalComplex, shortcuts: Array, node: int) -> int:
    end = node
    while _onward(cells, shortcuts, end) != end:
        end = _onward(cells, shortcuts, end)
    while node != end:
        passed, node = node, _onward(cells, shortcuts, node)
        shortcuts[passed >> 3] = end + 1
    return end


@inline
def _ends_of(cells: CubicalComplex, shortcuts: Array, saddle: int, flip: int) -> tuple[int, int]:
    heading = lowest_one(np.uint64(headings_from(cells, saddle, flip != 0)))
    one, other = beside(cells, saddle, heading), beside(cells, saddle, heading + 1)
    return _end_of(cells, shortcuts, one), _end_of(cells, shortcuts, other)


@inline
def _open_root(open_sets: Array, key: int, flip: int) -> int:
    """Open a node, and return the root of the set that unsettled saddles have joined it to."""
    at = len(open_sets) - 1 if key == NOTHING else ((key ^ flip) & CELL) >> 3
    if not open_sets[at]:
        open_sets[at] = at + 1
    while open_sets[at] != at + 1:
        open_sets[at] = open_sets[open_sets[at] - 1]
        at = open_sets[at] - 1
    return at


@kernel
def _reduce(
    cells: CubicalComplex,
    flip: int,
    shortcuts: Array,
    open_sets: Array,
    inflow: Indices,
    columns: Indices,
    pivots: Indices,
) -> None:
    for row in inflow:
        _open_root(open_sets, key_of(cells, _end_of(cells, raw(shortcuts), row & CELL), flip), flip)
    for n in range(len(columns)):
        node, onward = _ends_of(cells, raw(shortcuts), (columns[n] ^ flip) & CELL, flip)
        younger, elder, pivots[n] = key_of(cells, node, flip), key_of(cells, onward, flip), EMPTY
        if younger < elder:
            node, onward, younger, elder = onward, node, elder, younger
        if younger == elder:
            continue
        if code_of(cells, node) and not open_sets[node >> 3]:
            shortcuts[node >> 3], pivots[n] = onward + 1, younger
        elif _open_root(open_sets, younger, flip) != _open_root(open_sets, elder, flip):  # no loop
            open_sets[_open_root(open_sets, younger, flip)] = _open_root(open_sets, elder, flip) + 1
            pivots[n] = UNSETTLED


@kernel
def _follow(
    cells: CubicalComplex, flip: int, shortcuts: Array, starts: Indices, ends: Indices
) -> None:
    for n in range(len(starts)):
        if starts[n] & 7 == (cells.axes if flip else 0):
            ends[n, 0] = key_of(cells, _end_of(cells, raw(shortcuts), starts[n]), flip)
        else:
            one, other = _ends_of(cells, raw(shortcuts), starts[n], flip)
            ends[n, 0], ends[n, 1] = key_of(cells, one, flip), key_of(cells, other, flip)
