"""Joining components across blocks. Each takes the least *name* it touches, until none changes.

A component's name is the global index of its first point, so it also says which block has it.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from parablocks import perf
from parablocks.analysis.features.components import Labels, neighbours
from parablocks.analysis.worklets.compact import Indices
from parablocks.comm import Box, Layout, Outbox, Piece, exchange_until_idle, trade_layers
from parablocks.comm.until_idle import Items

_OFFER = np.dtype([("to", np.int64), ("name", np.int64)])


@perf.phase("join")
def least_names(
    layout: Layout, labels: Mapping[int, Labels], names: Mapping[int, Indices], connectivity: int
) -> dict[int, Indices]:
    """For each component of each block, the name of its whole feature. Collective."""

    def named(gid: int, box: Box) -> dict[str, Indices]:
        return {"name": np.append(names[gid], -1)[labels[gid][box.within(layout.cores[gid])]]}

    heard = trade_layers(layout, layout.domain.halo([n > 1 for n in layout.domain.shape]), named)
    edges = {g: _edges(core, labels[g], heard[g], connectivity) for g, core in layout.cores.items()}
    least = {gid: own.copy() for gid, own in names.items()}

    def offers(gid: int, rows: Indices) -> tuple[Items, Indices]:
        own, theirs = edges[gid][:, rows]
        own, theirs = own[least[gid][own] < theirs], theirs[least[gid][own] < theirs]
        items = np.empty(len(own), _OFFER)
        items["to"], items["name"] = theirs, least[gid][own]
        return items, np.transpose(np.unravel_index(theirs, layout.domain.shape))

    def lower(gid: int, items: Items, outbox: Outbox) -> None:
        before = least[gid][edges[gid][0]]
        np.minimum.at(least[gid], np.searchsorted(names[gid], items["to"]), items["name"])
        outbox.send_to_owners(*offers(gid, np.flatnonzero(least[gid][edges[gid][0]] < before)))

    first = [offers(gid, np.arange(own.shape[1])) for gid, own in edges.items()]
    nothing = np.zeros(0, _OFFER), np.zeros((0, 3), np.int64)
    items, indices = map(np.concatenate, zip(nothing, *first, strict=True))
    exchange_until_idle(layout, items, indices, lower)
    return least


def _edges(core: Box, labels: Labels, layers: list[Piece], connectivity: int) -> Indices:
    """Two rows: components here, and the names of those beyond that they touch."""
    found = [np.zeros((2, 0), np.int64)]
    for layer in layers:
        for step in neighbours(connectivity):
            if (beyond := core.moved(step) & layer.box).size:
                own = labels[beyond.moved(np.negative(step)).within(core)]
                theirs = layer.cut(beyond).arrays["name"]
                touch = (own >= 0) & (theirs >= 0)
                found.append(_without_repeats(np.array([own[touch], theirs[touch]])))
    pairs = np.concatenate(found, axis=1)
    return _without_repeats(pairs[:, np.lexsort(pairs)])


def _without_repeats(pairs: Indices) -> Indices:
    return pairs[:, np.diff(pairs, prepend=-1).any(axis=0)]
