"""The forest of the simplified gradient, as far as one block has it.

A *basin* is the nodes whose paths end, or leave the block, at the same node. Cancelled saddles join
basins into *trees*. Given a root in each tree, all its nodes get that root's label, and are turned
towards it. That reverses the cancelled paths.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.cells import (
    CellList,
    Cells,
    beside,
    code_of,
    key_of,
    matched_way,
    node_beyond,
    nodes_at,
    turn,
    way_back,
    way_on,
    way_to_end,
)
from parablocks.analysis.morse_smale.codes import CRITICAL, NOTHING
from parablocks.analysis.morse_smale.gradient import BlockGradient
from parablocks.base.types import Indices
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.union_find import root_of

Labels = NDArray[np.int32]

NO_LABEL = -1


def find_basins(
    block: BlockGradient, dimension: int, *, with_foreign: bool
) -> tuple[Labels, CellList]:
    """The basin of each node by its index, or -1; and the node at which each basin ends.

    ``with_foreign``, a path that leaves the block ends at the foreign node, and one that leaves the
    data has no basin. Otherwise both end at their last own node.
    """
    basins, ends = (np.empty(block.index_count(dimension), np.int32) for _ in range(2))
    count = _point_along_paths(block.cells, dimension > 0, with_foreign, basins, ends)
    _follow_pointers(basins)
    return basins, ends[:count]


def own_basins(block: BlockGradient, dimension: int) -> tuple[Labels, int]:
    """The basin of each own node, and their number. No threshold changes them."""
    basins, ends = find_basins(block, dimension, with_foreign=False)
    return basins, len(ends)


class BlockForest:
    """The basins of a ``block``'s nodes of a ``dimension``, and the saddles that are ``cancelled``.

    Attributes:
        basins: The basin of each node, by its index; -1 if it is foreign or absent.
        trees: For each basin, the first of its tree. It is empty if the block has no neighbour.
    """

    def __init__(self, block: BlockGradient, dimension: int, cancelled: CellList) -> None:
        self.block, self.dimension, self.is_ascending = block, dimension, dimension > 0
        if dimension in block.kept_basins:
            kept, self._count = block.kept_basins[dimension]
            basins = kept.copy()
        else:
            basins, self._count = own_basins(block, dimension)
        trees = np.arange(self._count if block.most_exits else 0, dtype=np.int32)
        if len(trees):
            _join_basins(block.cells, self.is_ascending, cancelled, basins, trees)
        self.basins, self.trees, self._cancelled = map(block.spill, (basins, trees, cancelled))

    def labelled(self, roots: Indices) -> Labels:
        """The label of each node, or -1 if its tree has no root. It uses the ``basins`` up.

        A row of ``roots`` has a node or a link, the way from it to the extremum, and the label.
        """
        labels = np.full(self._count + 1, NO_LABEL, np.int32)
        given = self.block.cells, self.is_ascending, self.basins, labels
        _plant_roots(*given, roots)
        _turn_to_roots(*given, self._cancelled, *np.zeros((2, self._count), np.int32))
        _follow_pointers(labels)
        relabel(labels, self.basins)
        return self.basins


@inline
def _pointer_to(index: int) -> int:
    """What stands in place of a label that is the same as another's. It is its own inverse."""
    return -2 - index


@kernel
def _point_along_paths(
    cells: Cells, ascending: bool, with_foreign: bool, out: Labels, ends: CellList
) -> int:
    """Number the nodes at which paths end, and point the others onward. Returns that number."""
    kind, basins, count = cells.axes if ascending else 0, raw(out), 0
    for index in range(len(out)):
        node = 8 * index + kind
        code, basins[index] = code_of(cells, node), NO_LABEL
        if code and not code & CRITICAL:
            onward, _ = node_beyond(cells, node, matched_way(cells, node, code), ascending)
            if with_foreign or code_of(cells, onward):
                basins[index] = _pointer_to(onward >> 3)
                continue
        if code or (with_foreign and key_of(cells, node, as_int(0)) != NOTHING):
            basins[index], raw(ends)[count], count = count, node, count + 1
    return count


@inline
def _one_step(labels: Pointer, index: int) -> int:
    """What the pointer at ``index`` points to; or the label there. It has no branch."""
    label = as_int(labels[index])
    is_pointer = (label - NO_LABEL) >> 63  # in all bits
    return as_int(labels[index + ((_pointer_to(label) - index) & is_pointer)])


@kernel
def _follow_pointers(out: Labels) -> None:
    """Replace each pointer with the label that it leads to in the end.

    A step for each on the way down, and one on the way up, leave few paths to be followed.
    """
    labels = raw(out)
    for index in range(len(out) - 1, -1, -1):
        labels[index] = _one_step(labels, index)
    for first in range(len(out)):
        label = _one_step(labels, first)
        if label < NO_LABEL:
            while label < NO_LABEL:
                label = as_int(labels[_pointer_to(label)])
            index = first
            while labels[index] < NO_LABEL:
                onward = _pointer_to(as_int(labels[index]))
                labels[index], index = label, onward
        labels[first] = label


@inline
def basins_at(cells: Cells, ascending: bool, basins: Labels, link: int) -> tuple[int, int]:
    one, other = nodes_at(cells, link, ascending)
    return as_int(raw(basins)[one >> 3]), as_int(raw(basins)[other >> 3])


@kernel
def _join_basins(
    cells: Cells, ascending: bool, cancelled: CellList, basins: Labels, trees: Labels
) -> None:
    parents = raw(trees)
    for link in cancelled:
        one, other = basins_at(cells, ascending, basins, as_int(link))
        if min(one, other) >= 0:
            one, other = root_of(parents, one), root_of(parents, other)
            parents[max(one, other)] = min(one, other)
    for basin in range(len(trees)):
        parents[basin] = parents[parents[basin]]


@inline
def _reverse_path(cells: Cells, ascending: bool, node: int, back: int) -> None:
    """Turn a node ``back``, and the rest of its path in the block towards it."""
    code = code_of(cells, node)
    while code and (code & CRITICAL or matched_way(cells, node, code) != back):
        way = matched_way(cells, node, code)
        turn(cells, node, back)
        if code & CRITICAL:
            return
        node, back = node_beyond(cells, node, way, ascending)
        code = code_of(cells, node)


@kernel
def _plant_roots(
    cells: Cells, ascending: bool, basins: Labels, labels: Labels, roots: Indices
) -> None:
    for n in range(len(roots)):
        cell, back = roots[n, 0], roots[n, 1]
        if cell & 7 != (cells.axes if ascending else 0):
            way = way_on(cells, cell, back, ascending)
            cell, back = beside(cells, cell, way), way_back(cells, cell, way)
        if code_of(cells, cell):
            _reverse_path(cells, ascending, cell, back)
            labels[basins[cell >> 3]] = roots[n, 2]


@kernel
def _turn_to_roots(
    cells: Cells,
    ascending: bool,
    basins: Labels,
    labels: Labels,
    cancelled: CellList,
    degrees: Labels,
    links: Labels,
) -> None:
    """Pluck the trees' leaves one by one, and point each to the basin that it hung on.

    A basin keeps only the number of its saddles and their exclusive-or, which for a leaf is the
    saddle itself.
    """
    for link in cancelled:
        one, other = basins_at(cells, ascending, basins, as_int(link))
        if min(one, other) >= 0:
            degrees[one], links[one] = degrees[one] + 1, links[one] ^ link
            degrees[other], links[other] = degrees[other] + 1, links[other] ^ link

    for first in range(len(labels) - 1):
        leaf = first
        while degrees[leaf] == 1 and raw(labels)[leaf] == NO_LABEL:
            saddle = as_int(links[leaf])
            one, other = basins_at(cells, ascending, basins, saddle)
            way = way_to_end(cells, saddle, as_int(one != leaf), ascending)
            node, back = beside(cells, saddle, way), way_back(cells, saddle, way)
            _reverse_path(cells, ascending, node, back)
            stem = one + other - leaf
            raw(labels)[leaf] = _pointer_to(stem)
            degrees[stem], links[stem] = degrees[stem] - 1, links[stem] ^ saddle
            leaf = stem


@kernel
def relabel(labels: Labels, places: Labels) -> None:
    """Replace each of ``places`` by the label there. -1 takes the last."""
    for index in range(len(places)):
        raw(places)[index] = labels[raw(places)[index]]
