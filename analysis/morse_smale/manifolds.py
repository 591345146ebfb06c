"""The manifolds of the extrema, and the simplified gradient within them.

The links that the gradient matches with nodes, and the cancelled saddles, make a forest with one
kept extremum in each tree, whatever the order of cancelling was. A search from the extrema finds
where it enters each block's part of a tree. The block then labels that part, and turns its nodes
towards the extremum. The trees that are not searched are those of the ascending flow which leaves
the data, or which reaches a facet where a mesh branches.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import vpaths
from parablocks.analysis.morse_smale.addresses import Records, records
from parablocks.analysis.morse_smale.basins import BlockForest, Labels
from parablocks.analysis.morse_smale.codes import DOWN, KEPT, NO_WAY, UP
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.ports import TreeSearch
from parablocks.analysis.morse_smale.settings import Direction
from parablocks.base.types import Indices
from parablocks.comm.query import joined
from parablocks.worklets.threads import map_tasks

# For each direction and block, the label of each node's extremum at the node's index, or -1.
Manifolds = dict[Direction, dict[int, Labels]]

_QUESTION = np.dtype([("origin", np.int64), ("address", np.int64), ("label", np.int32)])


@perf.phase("manifolds")
def label_manifolds(
    gradient: DiscreteGradient,
    points: Mapping[int, Sequence[Records]],
    directions: Sequence[Direction],
) -> Manifolds:
    """Label the nodes. All ``directions`` share their exchanges. Collective.

    ``points`` has the address and the label of each block's critical points, by their dimension.
    """
    blocks, top = gradient.blocks, gradient.settings.dimension
    cancelled, extrema = {}, {}
    for gid, block in blocks.items():
        for ascending in (direction == "ascending" for direction in directions):
            links, mark = (top - 1, UP) if ascending else (1, DOWN)
            saddles = block.critical_with(links, mark | KEPT, mark)
            own = points[gid][top if ascending else 0]
            columns = block.cells_at(own["address"]), np.full(len(own), NO_WAY), own["label"]
            cancelled[gid, ascending] = block.spill(saddles)
            extrema[gid, ascending] = block.spill(np.column_stack(columns))
        block.critical.clear()  # nothing else needs them

    def find_forest(task: tuple[int, bool]) -> BlockForest:
        gid, ascending = task
        return BlockForest(blocks[gid], top if ascending else 0, cancelled[task])

    forests = dict(zip(extrema, map_tasks(find_forest, extrema), strict=True))
    search = TreeSearch(gradient, forests, extrema)

    def label(task: tuple[int, bool]) -> Labels:
        return forests[task].labelled(np.vstack([extrema[task], search.roots_in(*task)]))

    labels = dict(zip(forests, map_tasks(label, forests), strict=True))
    return {each: {gid: labels[gid, each == "ascending"] for gid in blocks} for each in directions}


def labels_at(gradient: DiscreteGradient, labels: Mapping[int, Labels], nodes: Indices) -> Labels:
    """The ``labels`` of the nodes at some addresses, in whichever block they are. Collective."""
    group = gradient.layout.group
    origins = vpaths.new_origins(group, len(nodes))
    questions = records(_QUESTION, len(nodes), origin=origins, address=nodes)
    heard = {gid: some for gid, some in gradient.to_owners(questions).items() if len(some)}
    for gid, some in heard.items():
        some["label"] = labels[gid][gradient.blocks[gid].cells_at(some["address"]) >> 3]
    replies = vpaths.send_to_origins(group, joined([questions[:0], *heard.values()]))
    answers = np.empty(len(nodes), np.int32)
    answers[replies["origin"] & vpaths.ORIGIN_NUMBER] = replies["label"]
    return answers
