"""Joining components across blocks. Each takes the least *name* it touches, until none changes.

A component's name is the global index of its first point, so it also says which block has it.

With a name comes a *shift*: by how many periods along z, y and x the component must move to hang
together with the one that the name is from. If one name arrives with two shifts along an axis, the
feature reaches round the box there, and cannot be put in one piece.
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

_OFFER = np.dtype([("to", np.int64), ("name", np.int64), ("shift", np.int32, (3,))])


class Joined(NamedTuple):
    """For each component of a block: the name of its whole feature, and its three shifts."""

    names: Indices
    shifts: Labels


class _Contacts(NamedTuple):
    """Components here, the names of those beyond that they touch, and the periods to those."""

    own: Indices
    theirs: Indices
    periods: Indices


@perf.phase("join")
def join_components(
    layout: Layout,
    labels: Mapping[int, Labels],
    names: Mapping[int, Indices],
    connectivity: int,
    regions: Mapping[int, Labels] | None = None,
) -> dict[int, Joined]:
    """Join the components that touch; with ``regions``, only within one of those. Collective."""

    def layer_of(gid: int, box: Box) -> dict[str, Indices | Labels]:
        inside = box.within(layout.cores[gid])
        layer = {"name": np.append(names[gid], -1)[labels[gid][inside]]}
        return layer if regions is None else layer | {"region": regions[gid][inside]}

    shape = layout.domain.shape
    heard = trade_layers(layout, layout.domain.halo([n > 1 for n in shape]), layer_of)
    blocks = {}
    for gid, core in layout.cores.items():
        own_regions = None if regions is None else regions[gid]
        contacts = _contacts(core, shape, labels[gid], own_regions, heard[gid], connectivity)
        blocks[gid] = _Components(names[gid], contacts, shape)

    def take(gid: int, offers: Items, outbox: Outbox) -> None:
        outbox.send_to_owners(*blocks[gid].take(offers))

    first = [block.first_offers() for block in blocks.values()]
    nothing = np.zeros(0, _OFFER), np.zeros((0, 3), np.int64)
    items, indices = map(np.concatenate, zip(nothing, *first, strict=True))
    exchange_until_idle(layout, items, indices, take)
    return {gid: block.joined() for gid, block in blocks.items()}


class _Components:
    """Those of one block. Offers come with the indices of the points that they are sent to."""

    def __init__(self, names: Indices, contacts: _Contacts, shape: tuple[int, ...]) -> None:
        self._names, self._contacts, self._shape = names, contacts, shape
        self._least = names.copy()
        self._shifts = np.zeros((len(names), 3), np.int32)
        self._all_round: list[tuple[Indices, Indices]] = []  # components, and along which axes
        meets_itself = names[contacts.own] == contacts.theirs
        self._note_all_round(contacts.own[meets_itself], contacts.periods[meets_itself] != 0)

    def first_offers(self) -> tuple[Items, Indices]:
        return self._offers(np.ones(len(self._contacts.own), bool))

    def take(self, offers: Items) -> tuple[Items, Indices]:
        """Take the names that are less than those here. Returns the offers that follow."""
        to = np.searchsorted(self._names, offers["to"])
        before, before_at_contacts = self._least[to], self._least[self._contacts.own]
        np.minimum.at(self._least, to, offers["name"])
        is_least = offers["name"] == self._least[to]
        is_new = is_least & (offers["name"] < before)
        self._shifts[to[is_new]] = offers["shift"][is_new]
        self._note_all_round(to[is_least], offers["shift"][is_least] != self._shifts[to[is_least]])
        return self._offers(self._least[self._contacts.own] < before_at_contacts)

    def joined(self) -> Joined:
        for components, axes in self._all_round:
            self._shifts[components, axes] = ALL_ROUND
        return Joined(self._least, self._shifts)

    def _offers(self, has_changed: Flags) -> tuple[Items, Indices]:
        own, theirs, periods = self._contacts
        wanted = np.flatnonzero(has_changed & (self._least[own] < theirs))
        offers = np.empty(len(wanted), _OFFER)
        offers["to"], offers["name"] = theirs[wanted], self._least[own[wanted]]
        offers["shift"] = self._shifts[own[wanted]] + periods[wanted]
        return offers, np.transpose(np.unravel_index(theirs[wanted], self._shape))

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
    found = [np.zeros((5, 0), np.int64)]
    for layer in layers:
        touching = [np.zeros((2, 0), np.int64)]
        for step in neighbours(connectivity):
            if (beyond := core.moved(step) & layer.box).size:
                inside, given = (
                    beyond.moved(np.negative(step)).within(core),
                    layer.cut(beyond).arrays,
                )
                own, theirs = labels[inside], given["name"]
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
