"""The simplified gradient between nodes: points, or in the dual the cells of highest dimension.

The *links* that the gradient matches with nodes, and the cancelled saddles, make a forest with one
kept extremum in each tree. That holds whatever the order of cancelling was. Flooding each tree from
its extremum labels its nodes and turns them all towards it, which reverses the cancelled paths. The
one tree that is not flooded is the dual's outside.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.cells import (
    DOWN,
    HEADING,
    KEPT,
    NOTHING,
    UP,
    Cells,
    beside,
    code_of,
    headings_from,
    key_of,
)
from parablocks.analysis.morse_smale.names import Records, records
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.base.types import Indices
from parablocks.comm import Layout, Outbox, exchange_until_idle
from parablocks.comm.query import joined
from parablocks.comm.shelf import Shelf
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

Labels = NDArray[np.int32]

# The flood at a node, or at a link that may or may not be in the forest.
_FRONT = np.dtype([("name", np.int64), ("label", np.int32), ("heading", np.int32)])


@perf.phase("flood")
def flood(
    layout: Layout,
    patches: Mapping[int, Patch],
    extrema: Mapping[bool, Mapping[int, Records]],
    shelf: Shelf,
) -> dict[bool, dict[int, Labels]]:
    """Each node's label, at its anchor, or -1: in the minima's forest and the dual. Collective."""
    labels = {
        dual: {g: p.drawer.keep(np.full(p.box.size, -1, np.int32)) for g, p in patches.items()}
        for dual in extrema
    }

    def spread(dual: bool, gid: int, fronts: Records) -> Records:
        patch = patches[gid]
        starts = np.stack(
            [patch.cells_named(fronts["name"]), fronts["label"], fronts["heading"]], 1
        )
        stack = np.empty(patch.box.size + 1, np.int32)
        out = np.empty((1 + 6 * len(patch.shell) + len(fronts), 2), np.int64)
        _flood(patch.cells, dual, starts, labels[dual][gid], stack, out)
        keys, marks = out[1 : 1 + out[0, 0]].T
        label, heading = np.divmod(marks, 16)
        return records(_FRONT, len(keys), name=patch.names_of(keys), label=label, heading=heading)

    def advance(gid: int, fronts: Records, outbox: Outbox) -> None:
        tasks = [(False, fronts[fronts["heading"] < 8]), (True, fronts[fronts["heading"] >= 8])]
        leavers = joined(
            map_tasks(lambda t: spread(t[0], gid, t[1]), (t for t in tasks if len(t[1])))
        )
        outbox.send_to_owners(leavers, names.points_of(leavers["name"]))

    roots = (
        (gid, records(_FRONT, len(own), name=own["name"], label=own["label"], heading=heading))
        for dual, each in extrema.items()
        for heading in [(HEADING ^ 1) + 8 * dual]
        for gid, own in each.items()
        if len(own)
    )
    nothing = np.zeros(0, _FRONT), np.zeros((0, 3), np.int64)
    exchange_until_idle(layout, *nothing, advance, waiting=roots, shelf=shelf)
    return labels


@inline
def _leave(cells: Cells, dual: bool, cell: int, label: int, heading: int, out: Any) -> None:
    """Hand the flood to a foreign cell. Both forests travel together, the dual's with 8 added."""
    key = key_of(cells, cell, as_int(0))
    if key != NOTHING:
        out[0, 0] += 1
        out[out[0, 0], 0], out[out[0, 0], 1] = key, 16 * label + heading + 8 * dual


@inline
def _enter(cells: Cells, dual: bool, node: int, label: int, heading: int, work: Any) -> None:
    labels, stack, out = work
    code = code_of(cells, node)
    if code:
        labels[node >> 3], raw(cells.codes)[node] = label, code & ~HEADING | heading ^ 1
        stack[0] += 1
        stack[stack[0]] = node
    else:
        _leave(cells, dual, node, label, heading, out)


@inline
def _is_in_forest(code: int, dual: bool) -> bool:
    mark = UP if dual else DOWN
    return code & (mark | KEPT) == mark


@kernel
def _flood(cells: Cells, dual: bool, starts: Indices, labels: Labels, stack: Any, out: Any) -> None:
    """``stack`` and ``out`` begin with their lengths."""
    work, kind = (raw(labels), raw(stack), out), cells.axes if dual else 0
    stack[0] = out[0, 0] = 0
    for n in range(len(starts)):
        cell, label, heading = starts[n, 0], starts[n, 1], starts[n, 2] & HEADING
        if cell & 7 == kind:
            _enter(cells, dual, cell, label, heading, work)
        elif _is_in_forest(code_of(cells, cell), dual):
            _enter(cells, dual, beside(cells, cell, heading), label, heading, work)

        while stack[0]:
            node = as_int(raw(stack)[stack[0]])
            stack[0] -= 1
            onward = foreign = 0
            for heading in range(6):
                code = code_of(cells, beside(cells, node, heading))
                onward |= as_int(_is_in_forest(code, dual)) << heading
                foreign |= as_int(code == 0) << heading
            ways = headings_from(cells, node, not dual) & ~(1 << (code_of(cells, node) & HEADING))
            ways &= onward | foreign
            while ways:
                heading = lowest_one(np.uint64(ways))
                ways &= ways - 1
                link = beside(cells, node, heading)
                if foreign >> heading & 1:
                    _leave(cells, dual, link, label, heading, out)
                else:
                    _enter(cells, dual, beside(cells, link, heading), label, heading, work)
