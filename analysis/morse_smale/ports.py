"""Finding the root of each block's trees, when the forest runs through many blocks.

A *port* is where the forest passes from a link in one block to a node in another. A path that
zigzags along a border has hundreds, and a search that was handed over at each would take as many
rounds. So the two blocks first tell each other which of their trees each port belongs to. Each then
searches its neighbours' trees as well as its own, and a block is told only what it cannot find out
itself: that a tree holds an extremum, or was reached from a third block.

A tree's global id is:

    | its block: 30 bits | whether it ascends | its number in the block: 32 bits |
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from parablocks.analysis.morse_smale.addresses import Records, concatenate, records
from parablocks.analysis.morse_smale.basins import NO_LABEL, BlockForest, Labels
from parablocks.analysis.morse_smale.cells import (
    Cells,
    beside,
    code_of,
    key_of,
    way_back,
    way_on,
    way_to_end,
)
from parablocks.analysis.morse_smale.codes import DOWN, KEPT, NOTHING, UP
from parablocks.analysis.morse_smale.gradient import BlockGradient, DiscreteGradient
from parablocks.base.types import Flags, Indices
from parablocks.comm import Outbox, exchange_until_idle
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import kernel

Forests = Mapping[tuple[int, bool], BlockForest]  # by block, and by whether they ascend

_BLOCK_SHIFT, _ASCENDS = 33, 2**32
_UNKNOWN = -1

# Each side of a port has a cell, the way from it to the other side, and a tree.
_SIDE = "address", "way", "tree"
_PORT = np.dtype([(name, np.int64) for name in (*_SIDE, *(f"far_{name}" for name in _SIDE))])
# The label of a tree, for the block that has an address. A neighbour's tree is ``~id`` there.
_NEWS = np.dtype([("address", np.int64), ("tree", np.int64), ("label", np.int64)])


class TreeSearch:
    """Searches all ``forests`` from their ``extrema``, which are rows of roots. Collective.

    A root is as ``BlockForest.labelled`` takes it.
    """

    def __init__(
        self,
        gradient: DiscreteGradient,
        forests: Forests,
        extrema: Mapping[tuple[int, bool], Indices],
    ) -> None:
        self._layout, self._blocks, self._forests = gradient.layout, gradient.blocks, forests
        ports = self._match_ports()
        self._graphs = {gid: _TreeGraph(self._blocks[gid], ports.pop(gid)) for gid in list(ports)}

        def first_news() -> Iterator[tuple[int, Records]]:
            for (gid, ascending), roots in extrema.items():
                if gid in self._graphs and len(roots):
                    trees = _trees_at(forests[gid, ascending], roots[:, 0])
                    yield gid, records(_NEWS, len(roots), tree=trees, label=roots[:, 2])

        def search(gid: int, news: Records, outbox: Outbox) -> None:
            self._blocks[gid].send(self._graphs[gid].search(news), outbox)

        no_news, no_indices = np.zeros(0, _NEWS), np.zeros((0, 3), np.int64)
        news = first_news()
        exchange_until_idle(self._layout, no_news, no_indices, search, waiting=news, bulky=True)

    def roots_in(self, gid: int, ascending: bool) -> Indices:
        """The ports through which a block's trees were reached."""
        if gid not in self._graphs:
            return np.zeros((0, 3), np.int64)
        return self._graphs[gid].roots(ascending)

    def _match_ports(self) -> dict[int, list[Records]]:
        """The ports of each block that has any, in parts. Collective.

        Only a link's block knows that it is in the forest. It asks the node's block, which replies.
        """
        matched = defaultdict(list)

        def advance(gid: int, ports: Records, outbox: Outbox) -> None:
            block, is_question = self._blocks[gid], ports["tree"] == _UNKNOWN
            is_new = ports["far_tree"] == _UNKNOWN
            for ascending in (False, True):
                rows = np.flatnonzero(is_question & (_ascend(ports["far_tree"]) == ascending))
                if len(rows):
                    nodes = block.cells_at(ports["address"][rows])
                    ports["tree"][rows] = _trees_at(self._forests[gid, ascending], nodes)
            block.send(_turned_round(ports.compress(is_new | is_question)), outbox)
            if not is_new.all():
                matched[gid].append(block.spill(ports.compress(~is_new)))

        def new_ports() -> Iterator[tuple[int, Records]]:
            for (gid, _), forest in self._forests.items():
                if forest.block.most_exits and len(ports := _ports_at_links(forest)):
                    yield gid, ports

        no_ports, no_indices = np.zeros(0, _PORT), np.zeros((0, 3), np.int64)
        exchange_until_idle(
            self._layout, no_ports, no_indices, advance, waiting=new_ports(), bulky=True
        )
        return matched


class _TreeGraph:
    """A block's trees and those of its neighbours, with the ``ports`` between them.

    Each port has an *end* in both trees. The ends are sorted by their trees.
    """

    def __init__(self, block: BlockGradient, parts: list[Records]) -> None:
        block.load()
        self._block, ports = block, concatenate(_PORT, parts)
        trees = np.append(ports["tree"], ~ports["far_tree"])
        order, places = np.argsort(trees), np.empty(len(trees), np.int32)
        places[order] = np.arange(len(trees), dtype=np.int32)
        other_ends = np.roll(places, len(ports))[order]
        found = np.full(len(trees), NO_LABEL, np.int32), np.zeros(len(trees), bool)
        self._trees, self._other_ends = block.spill(trees[order]), block.spill(other_ends)
        self._labels, self._is_entry = map(block.spill, found)
        # The neighbours' trees are negative, so the own ends are the second half.
        self._ports = block.spill(ports.take(order[len(ports) :]))

    def search(self, news: Records) -> Records:
        """Label all that some trees lead to. Returns the news for the neighbours."""
        self._block.load()
        starts = np.minimum(self._trees.searchsorted(news["tree"]), len(self._trees) - 1)
        has_ports = self._trees[starts] == news["tree"]
        stack, ends = np.empty((2, len(self._trees)), np.int32)
        graph = self._trees, self._other_ends, self._labels, self._is_entry
        ends = ends[: _search(*graph, starts[has_ports], news["label"][has_ports], stack, ends)]
        ports = self._ports.take(ends - len(self._ports))
        known = {"address": ports["far_address"], "tree": ~ports["tree"]}
        return records(_NEWS, len(ends), label=self._labels[ends], **known)

    def roots(self, ascending: bool) -> Indices:
        own = slice(len(self._ports), None)
        rows = np.flatnonzero(self._is_entry[own] & (_ascend(self._trees[own]) == ascending))
        cells = self._block.cells_at(self._ports["address"][rows])
        ways = self._block.ways_from_others(self._ports["way"][rows])
        return np.column_stack([cells, ways, self._labels[own][rows]])


def _ascend(trees: Indices) -> Flags:
    return np.asarray(trees & _ASCENDS != 0)


def _global_ids(forest: BlockForest, trees: Indices) -> Indices:
    return trees + (forest.block.gid << _BLOCK_SHIFT | (_ASCENDS if forest.is_ascending else 0))


def _trees_at(forest: BlockForest, nodes: Indices) -> Indices:
    forest.block.load()
    return _global_ids(forest, forest.trees[forest.basins[nodes >> 3]].astype(np.int64))


def _turned_round(ports: Records) -> Records:
    """The same ports as their far sides see them."""
    sides = ports.view(np.int64).reshape(-1, 2, len(_SIDE))
    return sides[:, ::-1].reshape(-1).view(_PORT)


def _ports_at_links(forest: BlockForest) -> Records:
    """The ports from own links to foreign nodes, whose trees are not known yet."""
    block = forest.block
    links = block.border(forest.dimension - 1 if forest.is_ascending else 1)
    found = np.empty((2 * len(links), 5), np.int64)
    count = _find_ports(block.cells, forest.is_ascending, links, forest.basins, forest.trees, found)
    keys, ways, trees, far_keys, far_ways = found[:count].T
    return records(
        _PORT,
        count,
        address=block.addresses_of(keys),
        way=block.ways_for_others(ways),
        tree=_global_ids(forest, trees),
        far_address=block.addresses_of(far_keys),
        far_way=block.ways_for_others(far_ways),
        far_tree=_UNKNOWN,
    )


@kernel
def _find_ports(
    cells: Cells, ascending: bool, links: Indices, basins: Labels, trees: Labels, out: Indices
) -> int:
    """Write the first five fields of each port, with keys for addresses. Returns their number.

    The forest has the links that are matched with a node, or that have cancelled an extremum. One
    that has no own node is a tree by itself.
    """
    mark, count = UP if ascending else DOWN, 0
    for n, link in enumerate(links):
        for side in range(2 if code_of(cells, link) & (mark | KEPT) == mark else 0):
            way = way_to_end(cells, link, side, ascending)
            node = beside(cells, link, way)
            key = NOTHING if code_of(cells, node) else key_of(cells, node, as_int(0))
            if key != NOTHING:
                basin = basins[beside(cells, link, way_on(cells, link, way, ascending)) >> 3]
                out[count, 0], out[count, 1] = key_of(cells, link, as_int(0)), way
                out[count, 2] = len(trees) + n if basin == NO_LABEL else trees[basin]
                out[count, 3], out[count, 4] = key, way_back(cells, link, way)
                count += 1
    return count


@kernel
def _search(
    trees: Indices,
    other_ends: Labels,
    labels: Labels,
    is_entry: Flags,
    starts: Indices,
    their_labels: Indices,
    stack: Labels,
    out: Labels,
) -> int:
    """Label the ends that can be reached from ``starts``, and mark where each tree is entered.

    Returns the number of own ends in ``out``: those beyond which a block must be told.
    """
    count = 0
    for n, start in enumerate(starts):
        stack[0], size = start, as_int(labels[start] == NO_LABEL)
        while size:
            size -= 1
            entry = end = as_int(stack[size])
            is_entry[entry] = entry != start
            source = told = ~trees[other_ends[entry]] >> _BLOCK_SHIFT if entry != start else -1
            while end and trees[end - 1] == trees[entry]:
                end -= 1
            while end < len(trees) and trees[end] == trees[entry]:
                labels[end], beyond = their_labels[n], ~trees[other_ends[end]] >> _BLOCK_SHIFT
                if not is_entry[end]:
                    stack[size], size = other_ends[end], size + 1
                if trees[end] >= 0 and beyond != source and beyond != told:
                    out[count], count, told = end, count + 1, beyond
                end += 1
    return count
