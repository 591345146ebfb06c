"""The tree itself, which rank 0 builds from the kept minima and saddles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.merge_tree.basins import HEIGHT, Basins, as_rows, heights_of
from parablocks.analysis.morse_smale.addresses import (
    CELL_RECORD,
    Records,
    concatenate,
    dimensions_of,
    records,
)
from parablocks.analysis.morse_smale.basins import Labels
from parablocks.analysis.morse_smale.cells import Cells, beside, code_of, way_to_end
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.manifolds import labels_at
from parablocks.analysis.morse_smale.order import sorted_rows
from parablocks.analysis.morse_smale.pairing import SURVIVOR, Survivors
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm.query import Query
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.union_find import root_of

NO_NODE = -1

_KEPT_POINT = np.dtype([*CELL_RECORD.descr, ("persistence", np.float64), ("label", np.int64)])
KeptPoints = Mapping[int, tuple[Records, Records]]  # each block's minima and saddles


@dataclass(frozen=True)
class MergeTree:
    """A tree for each connected part of the data, with a row for each node.

    The nodes are in the order of the sweep, but the roots come last. Arc ``n`` leads from node
    ``n`` to its parent.

    Attributes:
        points, point_ids, values: The position, the global id and the value of the node's point.
        parents: The next node towards the root; -1 for a root.
        persistence: That of a leaf's branch, or of the longest that ends at a saddle. It is
            infinite for the first leaf of a tree, and for a root at which no branch ends.
        sizes: For each arc, the number of its points.
    """

    points: Array
    point_ids: Indices
    values: Array
    parents: Indices
    persistence: Floats
    sizes: Indices

    @property
    def child_counts(self) -> Indices:
        """Each node's number of children. A leaf has 0, a plain root 1, and a saddle more."""
        return np.bincount(self.parents[: len(self.sizes)], minlength=len(self.parents))


class Subtree(NamedTuple):
    """The arcs above the minima that a rank's points belong to, in the order of the sweep.

    Attributes:
        arcs, heights: The id of each, and the ``HEIGHT`` at which it begins.
        above: The row of the next arc, or their number if there is none.
        first_rows: For each block's basins, the row of the arc that begins at the minimum. That is
            -1 for a point that is connected to no other.
    """

    arcs: NDArray[np.int32]
    heights: Records
    above: NDArray[np.int32]
    first_rows: dict[int, NDArray[np.int32]]


def kept_points(gradient: DiscreteGradient, survivors: Survivors) -> KeptPoints:
    """Each block's minima and saddles that were not cancelled. Collective.

    It uses ``survivors`` up. The minima get labels, which count through the ranks and their blocks.
    """
    found = {}
    for gid in gradient.blocks:
        own = concatenate(SURVIVOR, survivors.pop(gid))
        lifetimes = gradient.settings.codec.persistence(own["value"], own["partner"])
        lifetimes[~own["is_paired"]] = np.inf
        known = {"address": own["address"], "value": own["value"], "persistence": lifetimes}
        points = records(_KEPT_POINT, len(own), **known)
        is_minimum = dimensions_of(own["address"]) == 0
        found[gid] = points.compress(is_minimum), points.compress(~is_minimum)
    label, _ = gradient.layout.group.offset(sum(len(minima) for minima, _ in found.values()))
    for minima, _ in found.values():
        minima["label"], label = label + np.arange(len(minima)), label + len(minima)
    return found


class TreeIndex:
    """Builds the tree on rank 0, and gives each rank its ``subtree``. Collective."""

    @perf.phase("tree")
    def __init__(
        self,
        gradient: DiscreteGradient,
        critical: KeptPoints,
        labels: Mapping[int, Labels],
        basins: Mapping[int, Basins],
    ) -> None:
        self._gradient, group = gradient, gradient.layout.group

        def on_rank_0(*columns: Array) -> Query:
            return Query(group, np.zeros(len(columns[0]), np.int64), *columns)

        # Rank 0 gets the critical points, and each basin's minimum and highest point.
        minima = concatenate(_KEPT_POINT, (own for own, _ in critical.values()))
        saddles = concatenate(_KEPT_POINT, (own for _, own in critical.values()))
        [minima] = on_rank_0(minima).columns
        saddles, sides = on_rank_0(saddles, _sides_of_saddles(gradient, critical, labels)).columns
        own_labels = concatenate(np.dtype(np.int32), (each.labels for each in basins.values()))
        own_summits = concatenate(CELL_RECORD, (each.summits for each in basins.values()))
        all_basins = on_rank_0(own_labels, heights_of(gradient, own_summits))
        basin_labels, summits = all_basins.columns
        points = concatenate(_KEPT_POINT, [minima, saddles])
        leaves = self._build(points, sides, basin_labels, summits)

        # It answers each rank with the arcs above the minima of that rank's basins.
        replies = {r: self._above(leaves[basin_labels[n]]) for r, n in all_basins.spans.items()}
        self._arcs_sent = {rank: arcs for rank, (arcs, *_) in replies.items()}
        arcs, heights, above, first_rows = group.exchange(replies).get(0) or self._above(leaves[:0])
        ends = np.cumsum([len(each.labels) for each in basins.values()], dtype=int)
        by_block = dict(zip(basins, np.split(first_rows, ends[:-1]), strict=False))
        self.subtree = Subtree(arcs, heights, above, by_block)

    def tree(self, own_sizes: Indices) -> MergeTree:
        """The whole tree on rank 0, given the points in each arc of the ``subtree``. Collective."""
        gradient, sizes = self._gradient, np.zeros(self._arc_count, np.int64)
        for rank, counts in gradient.layout.group.exchange({0: own_sizes}).items():
            if len(counts):
                sizes[self._arcs_sent[rank]] += counts
        cells = self._heights["tie"] ^ gradient.reversed_bits
        return MergeTree(
            points=gradient.geometry.places_of(cells).points,
            point_ids=gradient.point_ids(cells),
            values=gradient.settings.codec.decode(self._heights["value"].copy()),
            parents=self._parents,
            persistence=self._persistence,
            sizes=sizes,
        )

    def _build(self, critical: Records, sides: Labels, labels: Labels, summits: Records) -> Indices:
        """Make the nodes, and return that of each minimum.

        The ``critical`` points are the minima by their labels, and then the saddles, which have
        those ``sides``. The ``summits`` are those of all basins, whose minima have the ``labels``.
        """
        heights, minima = heights_of(self._gradient, critical), len(critical) - len(sides)
        order = sorted_rows(heights["value"].copy(), heights["tie"])
        heights = heights.take(order)
        is_new = np.ones(len(order), bool)  # several saddles may be at one point
        is_new[1:] = heights["tie"][1:] != heights["tie"][:-1]
        nodes, heights = np.empty_like(order), heights.compress(is_new)
        nodes[order] = np.cumsum(is_new) - 1
        lifetimes = np.zeros(len(heights))
        parents, lasts = np.full(len(heights), NO_NODE), nodes[:minima].copy()
        sets = np.arange(minima)
        _join(order, nodes, sides, critical["persistence"], sets, lasts, parents, lifetimes)

        # A tree's root is its highest point. Unless its last node is there, that is one more node.
        last_nodes, tops = np.flatnonzero(parents == NO_NODE), heights.copy()
        _raise_to(lasts[labels], as_rows(summits), as_rows(tops))
        below_roots = last_nodes[tops["tie"][last_nodes] != heights["tie"][last_nodes]]
        parents[below_roots] = len(heights) + np.arange(len(below_roots))
        roots = tops[below_roots]
        heights = concatenate(HEIGHT, [heights, roots])
        parents = np.append(parents, np.full(len(roots), NO_NODE))

        # The roots go last, so that each arc has the number of its lower node.
        order = np.append(np.flatnonzero(parents != NO_NODE), np.flatnonzero(parents == NO_NODE))
        numbers = np.full(len(order) + 1, NO_NODE)  # NO_NODE finds the last, and stays as it is
        numbers[order] = np.arange(len(order))
        self._heights, self._parents = heights.take(order), numbers[parents[order]]
        self._persistence = np.append(lifetimes, np.full(len(roots), np.inf))[order]
        self._arc_count = len(order) - len(last_nodes)
        return numbers[nodes[:minima]]

    def _above(self, leaves: Indices) -> tuple[Labels, Records, Labels, Labels]:
        """The fields of the ``Subtree`` above ``leaves``, with a first row for each of those."""
        is_above = np.zeros(len(self._parents), bool)
        _mark_above(leaves, self._parents, is_above)
        arcs = np.flatnonzero(is_above[: self._arc_count]).astype(np.int32)
        rows = np.full(len(self._parents), len(arcs), np.int32)
        rows[arcs] = np.arange(len(arcs), dtype=np.int32)
        first_rows = np.where(leaves < self._arc_count, rows[leaves], np.int32(-1))
        return arcs, self._heights.take(arcs), rows[self._parents[arcs]], first_rows


def _sides_of_saddles(
    gradient: DiscreteGradient, critical: KeptPoints, labels: Mapping[int, Labels]
) -> Labels:
    """The labels of the minima on both sides of each of this rank's saddles. Collective."""
    found, foreign = [np.zeros(0, np.int32)], [np.zeros(0, np.int64)]
    for gid, (_, saddles) in critical.items():
        block = gradient.blocks[gid]
        ends = block.cells_at(saddles["address"]).repeat(2)
        found.append(np.empty(len(ends), np.int32))
        _label_ends(block.cells, labels[gid], ends, found[-1])
        foreign.append(block.addresses_of(ends[found[-1] < 0]))
    sides = np.concatenate(found)
    sides[sides < 0] = labels_at(gradient, labels, np.concatenate(foreign))
    return sides.reshape(-1, 2)


@kernel
def _label_ends(cells: Cells, labels: Labels, edges: Indices, out: Labels) -> None:
    """Each of ``edges`` comes twice, and is replaced by its two ends. Foreign ones get -1."""
    for n in range(len(edges)):
        edges[n] = end = beside(cells, edges[n], way_to_end(cells, edges[n], n & 1, False))
        out[n] = labels[end >> 3] if code_of(cells, end) else -1


@kernel
def _join(
    order: Indices,
    nodes: Indices,
    sides: Labels,
    persistence: Floats,
    sets: Indices,
    lasts: Indices,
    parents: Indices,
    lifetimes: Floats,
) -> None:
    """Go through the critical points in ``order``, and join the sets of minima at each saddle.

    ``lasts`` has the latest node of each set, and in the end that of each minimum's tree.
    """
    for point in order:
        node = nodes[point]
        lifetimes[node] = max(lifetimes[node], persistence[point])
        if point >= len(sets):
            one = root_of(raw(sets), as_int(sides[point - len(sets), 0]))
            other = root_of(raw(sets), as_int(sides[point - len(sets), 1]))
            for child in (lasts[one], lasts[other]):
                if child != node:
                    parents[child] = node
            sets[max(one, other)], lasts[min(one, other)] = min(one, other), node
    for minimum in range(len(sets)):
        lasts[minimum] = lasts[root_of(raw(sets), minimum)]


@kernel
def _raise_to(nodes: Indices, heights: Indices, tops: Indices) -> None:
    """Raise the top of each of ``nodes`` to the height that comes with it, if that is greater."""
    for n, node in enumerate(nodes):
        if (heights[n, 0], heights[n, 1]) > (tops[node, 0], tops[node, 1]):
            tops[node, 0], tops[node, 1] = heights[n, 0], heights[n, 1]


@kernel
def _mark_above(leaves: Indices, parents: Indices, is_above: Flags) -> None:
    for node in leaves:
        while node != NO_NODE and not is_above[node]:
            is_above[node], node = True, parents[node]
