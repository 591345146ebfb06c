"""Pairing extrema with saddles, by union-find on the grid itself.

The rows are *nodes*: points, or in the dual problem the cells of the highest dimension. A column is
a saddle between two of them. All that lies outside the data counts as one maximum, the eldest.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.morse_smale.cells import (
    CELL,
    CRITICAL,
    HEADING,
    NOTHING,
    Cells,
    beside,
    code_of,
    headings_from,
    key_of,
)
from parablocks.analysis.morse_smale.sweep import EMPTY, UNSETTLED, Sweep
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel


class ExtremaSweep(Sweep):
    """``_shortcuts`` has for each node 1 more than a node further down its flow, or 0."""

    def _sweep(self, columns: Indices, entries: Indices) -> Indices:
        points, pivots = self.patch.box.size, np.empty_like(columns)
        shortcuts, links = np.zeros(points, np.int32), np.zeros(points + 1, np.int32)
        _sweep(self.patch.cells, self.problem.flip, shortcuts, links, entries, columns, pivots)
        self._shortcuts = self.patch.drawer.keep(shortcuts)
        return pivots

    def follow(self, offsets: Indices, cells: Indices) -> tuple[Indices, Indices]:
        ends, flip = np.full((len(cells), 2), NOTHING, np.int64), self.problem.flip
        _follow(self.patch.cells, flip, self._shortcuts, cells, ends)
        sums, found = np.repeat(np.arange(len(offsets) - 1), 2 * np.diff(offsets)), ends.ravel()
        return sums[found != NOTHING], found[found != NOTHING] ^ flip


@inline
def _onward(cells: Cells, shortcuts: Any, node: int) -> int:
    """The next node down the flow; ``node`` itself at an unpaired extremum, or if it is foreign."""
    if shortcuts[node >> 3]:
        return as_int(shortcuts[node >> 3] - 1)
    code = code_of(cells, node)
    if not code or code & CRITICAL:
        return node
    return beside(cells, beside(cells, node, code & HEADING), code & HEADING)


@inline
def _end_of(cells: Cells, shortcuts: Any, node: int) -> int:
    end = node
    while _onward(cells, shortcuts, end) != end:
        end = _onward(cells, shortcuts, end)
    while node != end:
        passed, node = node, _onward(cells, shortcuts, node)
        shortcuts[passed >> 3] = end + 1
    return end


@inline
def _ends_of(cells: Cells, shortcuts: Any, saddle: int, flip: int) -> tuple[int, int]:
    heading = lowest_one(np.uint64(headings_from(cells, saddle, flip != 0)))
    one, other = beside(cells, saddle, heading), beside(cells, saddle, heading + 1)
    return _end_of(cells, shortcuts, one), _end_of(cells, shortcuts, other)


@inline
def _opened(links: Any, key: int, flip: int) -> int:
    """Open a node, and return the head of those that unsettled saddles join it to."""
    at = len(links) - 1 if key == NOTHING else ((key ^ flip) & CELL) >> 3
    if not links[at]:
        links[at] = at + 1
    while links[at] != at + 1:
        links[at] = links[links[at] - 1]
        at = links[at] - 1
    return at


@kernel
def _sweep(
    cells: Cells, flip: int, shortcuts: Any, links: Any, entries: Any, columns: Any, pivots: Any
) -> None:
    for entry in entries:
        _opened(links, key_of(cells, _end_of(cells, raw(shortcuts), entry & CELL), flip), flip)
    for n in range(len(columns)):
        node, onward = _ends_of(cells, raw(shortcuts), (columns[n] ^ flip) & CELL, flip)
        younger, elder, pivots[n] = key_of(cells, node, flip), key_of(cells, onward, flip), EMPTY
        if younger < elder:
            node, onward, younger, elder = onward, node, elder, younger
        if younger == elder:
            continue
        if code_of(cells, node) and not links[node >> 3]:
            shortcuts[node >> 3], pivots[n] = onward + 1, younger
        elif _opened(links, younger, flip) != _opened(links, elder, flip):  # else it closes a loop
            links[_opened(links, younger, flip)] = _opened(links, elder, flip) + 1
            pivots[n] = UNSETTLED


@kernel
def _follow(cells: Cells, flip: int, shortcuts: Any, starts: Indices, ends: Indices) -> None:
    for n in range(len(starts)):
        if starts[n] & 7 == (cells.axes if flip else 0):
            ends[n, 0] = key_of(cells, _end_of(cells, raw(shortcuts), starts[n]), flip)
        else:
            one, other = _ends_of(cells, raw(shortcuts), starts[n], flip)
            ends[n, 0], ends[n, 1] = key_of(cells, one, flip), key_of(cells, other, flip)
