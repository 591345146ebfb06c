"""The manifolds of the extrema, and the simplified gradient within them.

A *node* is a point when descending, and a cell of the highest dimension when ascending. The *links*
that the gradient matches with nodes, and the cancelled saddles, make a forest with one kept
extremum in each tree, whatever the order of cancelling was. A search of each tree from its extremum
labels its nodes and turns them all towards it, which reverses the cancelled paths. The one tree
that is not searched is that of the ascending flow which leaves the data.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import addresses
from parablocks.analysis.morse_smale.addresses import Records, records
from parablocks.analysis.morse_smale.cells import (
    DOWN,
    HEADING,
    KEPT,
    NOTHING,
    UP,
    CubicalComplex,
    beside,
    code_of,
    headings_from,
    key_of,
)
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import BlockGradient, DiscreteGradient
from parablocks.analysis.morse_smale.settings import DIRECTIONS, Direction
from parablocks.base.types import Array, Indices
from parablocks.comm import Outbox, exchange_until_idle
from parablocks.comm.query import joined
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

Labels = NDArray[np.int32]
# For each direction and block, the label of each node's extremum at the node's anchor, or -1.
Manifolds = dict[Direction, dict[int, Labels]]

# The search at a node, or at a link that may or may not be in the forest. Both directions share one
# exchange, and the ascending one has ``_ASCENDING`` added to its heading.
_FRONT = np.dtype([("address", np.int64), ("label", np.int32), ("heading", np.int32)])
_ASCENDING = 8
_Work = tuple[Labels, Array, Indices]  # the labels, the stack, and the fronts that leave


@perf.phase("manifolds")
def label_manifolds(gradient: DiscreteGradient, critical: CriticalPointIndex) -> Manifolds:
    """Label the nodes, in the directions that arcs or the segmentation need. Collective."""
    blocks, settings = gradient.blocks, gradient.settings
    manifolds = {
        direction: {g: b.spill(np.full(b.box.size, -1, np.int32)) for g, b in blocks.items()}
        for direction in DIRECTIONS
        if "segmentation" in settings.parts or f"{direction} arcs" in settings.parts
    }

    def extrema() -> Iterator[tuple[int, Records]]:
        for direction in manifolds:
            heading = HEADING ^ 1 | (_ASCENDING if direction == "ascending" else 0)
            for gid, points in critical.own.items():
                if len(own := points[settings.extremum_dimension(direction)]):
                    known = {"address": own["address"], "label": own["label"]}
                    yield gid, records(_FRONT, len(own), heading=heading, **known)

    def advance(gid: int, fronts: Records, outbox: Outbox) -> None:
        is_ascending = fronts["heading"] >= _ASCENDING
        shares = {"descending": fronts[~is_ascending], "ascending": fronts[is_ascending]}

        def search(direction: Direction) -> Records:
            return _search(blocks[gid], direction, shares[direction], manifolds[direction][gid])

        leavers = joined(map_tasks(search, (each for each in DIRECTIONS if len(shares[each]))))
        outbox.send_to_owners(leavers, addresses.points_of(leavers["address"]))

    # The fronts that wait grow with the surface of all blocks.
    items, indices = np.zeros(0, _FRONT), np.zeros((0, 3), np.int64)
    exchange_until_idle(gradient.layout, items, indices, advance, waiting=extrema(), bulky=True)
    return manifolds


def _search(block: BlockGradient, direction: Direction, fronts: Records, labels: Labels) -> Records:
    """Label all that ``fronts`` lead to within a block. Returns the fronts that leave it."""
    starts = np.stack([block.cells_at(fronts["address"]), fronts["label"], fronts["heading"]], 1)
    stack = np.empty(block.box.size + 1, np.int32)
    out = np.empty((1 + 6 * len(block.shell) + len(fronts), 2), np.int64)
    _label_trees(block.cells, direction == "ascending", starts, (labels, stack, out))
    keys, marks = out[1 : 1 + out[0, 0]].T
    label, heading = np.divmod(marks, 16)
    known = {"address": block.addresses_of(keys), "label": label, "heading": heading}
    return records(_FRONT, len(keys), **known)


@inline
def _leave(
    cells: CubicalComplex, ascending: bool, cell: int, label: int, heading: int, out: Indices
) -> None:
    """Hand the search on to a foreign cell."""
    key = key_of(cells, cell, as_int(0))
    if key != NOTHING:
        out[0, 0] += 1
        out[out[0, 0], 0], out[out[0, 0], 1] = key, 16 * label + heading + _ASCENDING * ascending


@inline
def _enter(
    cells: CubicalComplex, ascending: bool, node: int, label: int, heading: int, work: _Work
) -> None:
    """Label a node, turn it back against ``heading``, and put it on the stack."""
    labels, stack, out = work
    code = code_of(cells, node)
    if code:
        labels[node >> 3], raw(cells.codes)[node] = label, code & ~HEADING | heading ^ 1
        stack[0] += 1
        stack[stack[0]] = node
    else:
        _leave(cells, ascending, node, label, heading, out)


@inline
def _is_in_forest(code: int, ascending: bool) -> bool:
    mark = UP if ascending else DOWN
    return code & (mark | KEPT) == mark


@kernel
def _label_trees(cells: CubicalComplex, ascending: bool, starts: Indices, arrays: _Work) -> None:
    """``stack`` and ``out`` begin with their lengths."""
    labels, stack, out = arrays
    work, kind = (raw(labels), raw(stack), out), cells.axes if ascending else 0
    stack[0] = out[0, 0] = 0
    for n in range(len(starts)):
        cell, label, heading = starts[n, 0], starts[n, 1], starts[n, 2] & HEADING
        if cell & 7 == kind:
            _enter(cells, ascending, cell, label, heading, work)
        elif _is_in_forest(code_of(cells, cell), ascending):
            _enter(cells, ascending, beside(cells, cell, heading), label, heading, work)

        while stack[0]:
            node = as_int(raw(stack)[stack[0]])
            stack[0] -= 1
            onward = foreign = 0
            for heading in range(6):
                code = code_of(cells, beside(cells, node, heading))
                onward |= as_int(_is_in_forest(code, ascending)) << heading
                foreign |= as_int(code == 0) << heading
            back = 1 << (code_of(cells, node) & HEADING)
            ways = headings_from(cells, node, not ascending) & ~back & (onward | foreign)
            while ways:
                heading = lowest_one(np.uint64(ways))
                ways &= ways - 1
                link = beside(cells, node, heading)
                if foreign >> heading & 1:
                    _leave(cells, ascending, link, label, heading, out)
                else:
                    _enter(cells, ascending, beside(cells, link, heading), label, heading, work)
