"""Joining components across blocks by label propagation, until no label changes.

A component's *id* is the global index of its first point, so it also says which block has it. Each
takes the least id that it touches, which in the end is the *root* of its whole feature.

With an id comes a *shift*: by how many periods along z, y and x the component must move to be
connected to the root. If one id arrives with two shifts along an axis, the feature reaches round
the box there, and cannot be put in one piece.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.features.components import Labels, neighbours
from parablocks.base.types import Flags, Indices
from parablocks.comm import Box, Layout, Outbox, Piece, exchange_until_idle, trade_layers
from parablocks.comm.until_idle import Items

ALL_ROUND = -(2**31)  # in place of a shift, for at least one component of such a feature

_UPDATE = np.dtype([("to", np.int64), ("id", np.int64), ("shift", np.int32, (3,))])


class JoinedComponents(NamedTuple):
    """For each component of a block: the root of its feature, and its three shifts."""

    roots: Indices
    shifts: Labels


class _Contacts(NamedTuple):
    """Components here, the ids of those beyond that they touch, and the periods to those."""

    own: Indices
    theirs: Indices
    periods: Indices


@perf.phase("join")
def join_components(
    layout: Layout,
    labels: Mapping[int, Labels],
    ids: Mapping[int, Indices],
    connectivity: int,
    regions: Mapping[int, Labels] | None = None,
) -> dict[int, JoinedComponents]:
    """Join the components that touch; with ``regions``, only within one of those. Collective."""

    def layer_of(gid: int, box: Box) -> dict[str, Indices | Labels]:
        inside = box.within(layout.cores[gid])
        layer = {"id": np.append(ids[gid], -1)[labels[gid][inside]]}
        return layer if regions is None else layer | {"region": regions[gid][inside]}

    shape = layout.domain.shape
    halos = trade_layers(layout, layout.domain.halo([1 if n > 1 else 0 for n in shape]), layer_of)
    blocks = {}
    for gid, core in layout.cores.items():
        own_regions = None if regions is None else regions[gid]
        contacts = _contacts(core, shape, labels[gid], own_regions, halos[gid], connectivity)
        blocks[gid] = _BlockComponents(ids[gid], contacts, shape)

    def receive(gid: int, updates: Items, outbox: Outbox) -> None:
        following, targets = blocks[gid].receive(updates)
        outbox.send_to_owners(following, targets)

    first = [block.first_updates() for block in blocks.values()]
    nothing = np.zeros(0, _UPDATE), np.zeros((0, 3), np.int64)
    items, indices = map(np.concatenate, zip(nothing, *first, strict=True))
    exchange_until_idle(layout, items, indices, receive)
    return {gid: block.joined() for gid, block in blocks.items()}


class _BlockComponents:
    """One block's side of the propagation. Updates go with the indices of their target points."""

    def __init__(self, ids: Indices, contacts: _Contacts, shape: tuple[int, ...]) -> None:
        self._ids, self._contacts, self._shape = ids, contacts, shape
        self._least = ids.copy()
        self._shifts = np.zeros((len(ids), 3), np.int32)
        self._all_round: list[tuple[Indices, Indices]] = []  # components, and along which axes
        meets_itself = ids[contacts.own] == contacts.theirs
        self._note_all_round(contacts.own[meets_itself], contacts.periods[meets_itself] != 0)

    def first_updates(self) -> tuple[Items, Indices]:
        return self._updates(np.ones(len(self._contacts.own), bool))

    def receive(self, updates: Items) -> tuple[Items, Indices]:
        """Adopt the ids that are less than those here. Returns the updates that follow."""
        to = np.searchsorted(self._ids, updates["to"])
        before, before_at_contacts = self._least[to], self._least[self._contacts.own]
        np.minimum.at(self._least, to, updates["id"])
        is_least = updates["id"] == self._least[to]
        is_new = is_least & (updates["id"] < before)
        self._shifts[to[is_new]] = updates["shift"][is_new]
        self._note_all_round(to[is_least], updates["shift"][is_least] != self._shifts[to[is_least]])
        return self._updates(self._least[self._contacts.own] < before_at_contacts)

    def joined(self) -> JoinedComponents:
        for components, axes in self._all_round:
            self._shifts[components, axes] = ALL_ROUND
        return JoinedComponents(self._least, self._shifts)

    def _updates(self, has_changed: Flags) -> tuple[Items, Indices]:
        own, theirs, periods = self._contacts
        wanted = np.flatnonzero(has_changed & (self._least[own] < theirs))
        updates = np.empty(len(wanted), _UPDATE)
        updates["to"], updates["id"] = theirs[wanted], self._least[own[wanted]]
        updates["shift"] = self._shifts[own[wanted]] + periods[wanted]
        return updates, np.transpose(np.unravel_index(theirs[wanted], self._shape))

    def _note_all_round(self, components: Indices, along: Flags) -> None:
        rows, axes = np.nonzero(along)
        self._all_round.append((components[rows], axes))


def _contacts(
    core: Box,
    shape: tuple[int, ...],
    labels: Labels,
    regions: Labels | None,
    layers: list[Piece],
    connectivity: int,
) -> _Contacts:
    """Where a block's components touch those in the ``layers`` of its halo."""
    found = [np.zeros((5, 0), np.int64)]
    for layer in layers:
        touching = [np.zeros((2, 0), np.int64)]
        for step in neighbours(connectivity):
            if (beyond := core.moved(step) & layer.box).size:
                inside = beyond.moved(np.negative(step)).within(core)
                given = layer.cut(beyond).arrays
                own, theirs = labels[inside], given["id"]
                touch = (own >= 0) & (theirs >= 0)
                if regions is not None:
                    touch &= regions[inside] == given["region"]
                touching.append(_without_repeats(np.array([own[touch], theirs[touch]])))
        pairs = np.concatenate(touching, axis=1)
        pairs = _without_repeats(pairs[:, np.lexsort(pairs)])
        periods = np.floor_divide(layer.box.start, shape)  # a layer from across a face lies outside
        found.append(np.vstack([pairs, np.repeat(periods[:, None], pairs.shape[1], axis=1)]))
    contacts = np.concatenate(found, axis=1)
    return _Contacts(contacts[0], contacts[1], contacts[2:].T)


def _without_repeats(pairs: Indices) -> Indices:
    return pairs[:, np.diff(pairs, prepend=-1).any(axis=0)]
