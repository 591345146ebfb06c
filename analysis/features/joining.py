"""Joining the blocks' components into features, by label propagation; and numbering those.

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
from parablocks.analysis.features.components import BlockLabels, Labels, neighbours
from parablocks.analysis.features.tallies import FIRST, SIZE
from parablocks.base.types import Flags, Indices
from parablocks.comm import Box, Group, Layout, Outbox, Piece, exchange_until_idle, trade_layers
from parablocks.comm.box import Index
from parablocks.comm.field import Arrays
from parablocks.comm.query import Query, joined
from parablocks.comm.until_idle import Items
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import inline, kernel

ALL_ROUND = -(2**31)  # in place of a shift, for at least one component of such a feature

BlockRows = Mapping[int, Indices]  # by the blocks' global ids, a row for each component

_UPDATE = np.dtype([("to", np.int64), ("id", np.int64), ("shift", np.int32, (3,))])


class _Contacts(NamedTuple):
    """Components here, the ids of those beyond that they touch, and the periods to those."""

    own: Indices
    theirs: Indices
    periods: Indices


@perf.phase("join")
def join_components(
    layout: Layout,
    labels: BlockLabels,
    tallies: BlockRows,
    connectivity: int,
    regions: BlockLabels | None = None,
) -> tuple[BlockRows, BlockRows]:
    """Join the components that touch; with ``regions``, only within one of those. Collective.

    Returns their roots, and their ``tallies``, which on a periodic grid now end with the shifts.
    """
    ids = {gid: own[:, FIRST].copy() for gid, own in tallies.items()}
    if layout.group.size == len(layout.cores) == 1 and not any(layout.domain.periodic):
        return ids, tallies
    pieces = {}
    for gid, core in layout.cores.items():
        arrays = {"label": labels[gid]}
        pieces[gid] = Piece(core, arrays if regions is None else arrays | {"region": regions[gid]})

    def layer_of(gid: int, box: Box) -> Arrays:
        layer = pieces[gid].cut(box).arrays
        return {**layer, "label": np.append(ids[gid], -1)[layer["label"]]}

    shape = layout.domain.shape
    halos = trade_layers(layout, layout.domain.halo([1 if n > 1 else 0 for n in shape]), layer_of)
    contacts = {gid: _contacts(own, halos[gid], shape, connectivity) for gid, own in pieces.items()}
    blocks = {gid: _BlockComponents(ids[gid], contacts[gid], shape) for gid in pieces}

    def receive(gid: int, updates: Items, outbox: Outbox) -> None:
        following, targets = blocks[gid].receive(updates)
        outbox.send_to_owners(following, targets)

    first = [block.updates() for block in blocks.values()]
    nothing = np.zeros(0, _UPDATE), np.zeros((0, 3), np.int64)
    items, indices = map(np.concatenate, zip(nothing, *first, strict=True))
    exchange_until_idle(layout, items, indices, receive)
    if any(layout.domain.periodic):
        tallies = {gid: np.hstack([own, blocks[gid].shifts()]) for gid, own in tallies.items()}
    return {gid: block.least for gid, block in blocks.items()}, tallies


class _BlockComponents:
    """One block's side of the propagation. Updates go with the indices of their target points."""

    def __init__(self, ids: Indices, contacts: _Contacts, shape: tuple[int, ...]) -> None:
        self._ids, self._contacts, self._shape = ids, contacts, shape
        self.least = ids.copy()
        self._shifts = np.zeros((len(ids), 3), np.int32)
        self._is_all_round = np.zeros((len(ids), 3), bool)
        meets_itself = ids[contacts.own] == contacts.theirs
        self._note_all_round(contacts.own[meets_itself], contacts.periods[meets_itself] != 0)

    def receive(self, updates: Items) -> tuple[Items, Indices]:
        """Adopt the ids that are less than those here. Returns the updates that follow."""
        to = np.searchsorted(self._ids, updates["to"])
        before, before_at_contacts = self.least[to], self.least[self._contacts.own]
        np.minimum.at(self.least, to, updates["id"])
        is_least = updates["id"] == self.least[to]
        is_new = is_least & (updates["id"] < before)
        self._shifts[to[is_new]] = updates["shift"][is_new]
        self._note_all_round(to[is_least], updates["shift"][is_least] != self._shifts[to[is_least]])
        return self.updates(self.least[self._contacts.own] < before_at_contacts)

    def shifts(self) -> Labels:
        return np.where(self._is_all_round, np.int32(ALL_ROUND), self._shifts)

    def updates(self, has_changed: Flags | bool = True) -> tuple[Items, Indices]:
        """The updates to send across the contacts, or only across those that have changed."""
        own, theirs, periods = self._contacts
        wanted = np.flatnonzero(has_changed & (self.least[own] < theirs))
        updates = np.empty(len(wanted), _UPDATE)
        updates["to"], updates["id"] = theirs[wanted], self.least[own[wanted]]
        updates["shift"] = self._shifts[own[wanted]] + periods[wanted]
        return updates, np.transpose(np.unravel_index(theirs[wanted], self._shape))

    def _note_all_round(self, components: Indices, along: Flags) -> None:
        rows, axes = np.nonzero(along)
        self._is_all_round[components[rows], axes] = True


def _contacts(block: Piece, layers: list[Piece], shape: Index, connectivity: int) -> _Contacts:
    """Where a block's components touch those in its halo's ``layers``, whose labels are ids."""
    found = [np.zeros((5, 0), np.int64)]
    for layer in layers:
        touching = [np.zeros((2, 0), np.int64)]
        for step in neighbours(connectivity):
            if (beyond := block.box.moved(step) & layer.box).size:
                inside = beyond.moved(np.negative(step)).within(block.box)
                given = layer.cut(beyond).arrays
                own, theirs = block.arrays["label"][inside], given["label"]
                touch = (own >= 0) & (theirs >= 0)
                if "region" in given:
                    touch &= block.arrays["region"][inside] == given["region"]
                touching.append(_without_repeats(np.array([own[touch], theirs[touch]])))
        pairs = np.concatenate(touching, axis=1)
        pairs = _without_repeats(pairs[:, np.lexsort(pairs)])
        periods = np.floor_divide(layer.box.start, shape)  # a layer from across a face lies outside
        found.append(np.vstack([pairs, np.repeat(periods[:, None], pairs.shape[1], axis=1)]))
    contacts = np.concatenate(found, axis=1)
    return _Contacts(contacts[0], contacts[1], contacts[2:].T)


def _without_repeats(pairs: Indices) -> Indices:
    return pairs[:, np.diff(pairs, prepend=-1).any(axis=0)]


class FeatureTallies(NamedTuple):
    """Feature ``f`` has the tallies whose numbers are ``order[starts[f]:starts[f + 1]]``.

    The numbers count through this rank's own ``rows``, and then those that have ``arrived``.
    """

    rows: Indices
    arrived: Indices
    order: Indices
    starts: Indices

    def in_one(self) -> FeatureTallies:
        """The same with all tallies in ``rows``."""
        if not len(self.arrived):
            return self
        return self._replace(rows=np.vstack([self.rows, self.arrived]), arrived=self.rows[:0])


@inline
def tally_of(parts: FeatureTallies, part: int) -> Pointer:
    """The tally whose number is ``parts.order[part]``."""
    number = raw(parts.order)[part]
    if number < len(parts.rows):
        return raw(parts.rows[number])  # type: ignore[no-any-return]
    return raw(parts.arrived[number - len(parts.rows)])  # type: ignore[no-any-return]


class Numbering(NamedTuple):
    """``ids`` has, for each block, the feature of each tally or -1. ``parts`` are this rank's,
    whose features are numbered from ``first``."""

    ids: dict[int, Labels]
    parts: FeatureTallies
    first: int
    total: int


@perf.phase("number")
def numbered(
    group: Group, keys: BlockRows, tallies: BlockRows, columns: int, limit: int, least_size: int
) -> Numbering:
    """Number the features from each block's ``tallies``, which have ``columns``. Collective.

    Those with the same key, which is below ``limit``, are parts of one feature. A rank keeps the
    features whose keys lie in its share of all keys, so the ranks are in the features' order.
    """
    own_keys = joined([keys[gid] for gid in tallies] or [np.zeros(0, np.int64)])
    own_rows = joined(list(tallies.values()) or [np.zeros((0, columns), np.int64)])
    share = -(-limit // group.size)
    is_foreign = (own_keys < group.rank * share) | (own_keys >= (group.rank + 1) * share)
    leaving = np.flatnonzero(is_foreign)
    query = Query(group, own_keys[leaving] // share, own_keys[leaving], own_rows[leaving])
    arrived_keys, arrived = query.columns

    all_keys = joined([own_keys, arrived_keys]) if group.size > 1 else own_keys
    all_keys[leaving] = limit  # which puts them last
    order = np.argsort(all_keys, kind="stable")[: len(all_keys) - len(leaving)]
    starts, ids = np.empty(len(order) + 1, np.int64), np.empty(len(all_keys), np.int32)
    parts = FeatureTallies(own_rows, np.ascontiguousarray(arrived), order, starts)
    count = _number(all_keys, parts, least_size, ids)
    first, total = group.offset(count)
    if first:
        np.add(ids, first, out=ids, where=ids >= 0)
    ids[leaving] = query.answer(ids[len(own_keys) :])

    by_block = np.split(ids, np.cumsum(list(map(len, tallies.values())), dtype=int))
    parts = parts._replace(order=order[: starts[count]], starts=starts[: count + 1])
    return Numbering(dict(zip(tallies, by_block, strict=False)), parts, first, total)


@kernel
def _number(keys: Indices, parts: FeatureTallies, least_size: int, ids: Labels) -> int:
    """Fill ``parts.starts`` and ``ids``, and take the small features out of ``parts.order``.

    Returns how many are left.
    """
    order, starts = raw(parts.order), raw(parts.starts)
    count = begin = starts[0] = 0
    while begin < len(parts.order):
        end, size = begin, 0
        while end < len(parts.order) and raw(keys)[order[end]] == raw(keys)[order[begin]]:
            size += tally_of(parts, end)[SIZE] if least_size > 1 else 1
            end += 1
        for part in range(begin, end):
            raw(ids)[order[part]] = count if size >= least_size else -1
            order[starts[count] + part - begin] = order[part]
        if size >= least_size:
            starts[count + 1] = starts[count] + end - begin
            count += 1
        begin = end
    return count
