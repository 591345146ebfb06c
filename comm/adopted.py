"""The layout of irregular blocks, whose boxes a reader or a simulation has chosen.

Blocks are found through a distributed directory: the domain is cut into one regular *region* per
rank, and each rank lists the blocks that overlap its region. So no rank keeps a table of them all,
unless they are few. Then every rank lists them all, and finds any without a message.
"""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Indices
from parablocks.comm.box import Box
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.domain import Domain
from parablocks.comm.group import Group
from parablocks.comm.layout import UNKNOWN, Address, Layout
from parablocks.comm.query import ask, send_items

_FEW_BLOCKS = 64


class AdoptedLayout(Layout):
    """Each rank's ``cores`` become its blocks, numbered by rank if they lack ids. Collective."""

    def __init__(self, group: Group, domain: Domain, cores: Sequence[Box] | dict[int, Box]) -> None:
        here, everyone = _addresses(group, cores)
        super().__init__(group, domain, {address.gid: address.core for address in here})
        self._lists_all = everyone is not None
        if everyone is None:
            entries = ((rank, a) for a in here for rank in self._regions.touching(a.core))
            self._directory = send_items(group, entries)
            links = (link for own in self.links().values() for link in own)
            neighbours = (Address(link.gid, link.rank, link.core) for link in links)
            self._known = list(dict.fromkeys([*here, *neighbours, *self._directory]))
        else:
            self._directory = self._known = everyone

    def is_tiling(self) -> bool:
        """Whether every point is in exactly one core. Collective."""
        region = self.domain.box if self._lists_all else self._regions.core(self.group.rank)
        parts = [address.core & region for address in self._directory]
        is_tiled = sum(part.size for part in parts) == region.size and _cover(parts, region)
        return is_tiled if self._lists_all else self.group.all(is_tiled)

    def find(self, boxes: Sequence[Box]) -> list[list[Address]]:
        if self._lists_all:
            return [sorted(self._overlapping(box)) for box in boxes]
        touching = self._regions.touching
        requests = ((rank, n, box) for n, box in enumerate(boxes) for rank in touching(box))
        found: list[set[Address]] = [set() for _ in boxes]
        for number, addresses in ask(self.group, requests, self._overlapping):
            found[number].update(addresses)
        return [sorted(addresses) for addresses in found]

    def route(self, indices: Indices) -> tuple[Indices, Indices]:
        gids, ranks = self._gids_and_ranks[self._locator.look_up(indices)].T
        if (is_unknown := gids == UNKNOWN).any():
            ranks = np.where(is_unknown, self._regions.owners(indices), ranks)
        return gids, ranks

    @cached_property
    def _regions(self) -> Decomposition:
        return Decomposition(self.domain.shape, self.group.size)

    @cached_property
    def _locator(self) -> _BoxLocator:
        return _BoxLocator(self.domain.box, [address.core for address in self._known])

    @cached_property
    def _gids_and_ranks(self) -> Indices:
        """A row for each answer of the locator."""
        return np.array([(UNKNOWN, UNKNOWN), *((a.gid, a.rank) for a in self._known)], np.int64)

    @cached_property
    def _corners(self) -> Indices:
        """The starts of the directory's cores, and their stops."""
        corners = np.array([(a.core.start, a.core.stop) for a in self._directory], np.int64)
        return corners.reshape(-1, 2, len(self.domain.shape)).swapaxes(0, 1)

    def _overlapping(self, box: Box) -> list[Address]:
        starts, stops = self._corners
        meets = np.maximum(starts, box.start) < np.minimum(stops, box.stop)
        return list(itertools.compress(self._directory, meets.all(axis=1).tolist()))


def _addresses(
    group: Group, cores: Sequence[Box] | dict[int, Box]
) -> tuple[list[Address], list[Address] | None]:
    """Those of the blocks here; and those of all ranks' blocks, if they are few. Collective."""
    given = cores if isinstance(cores, dict) else dict(enumerate(cores))
    here = [Address(gid, group.rank, core) for gid, core in given.items()]
    everyone = group.all_if_few(here, _FEW_BLOCKS)
    if isinstance(cores, dict):
        return here, everyone
    if everyone is None:
        first, _ = group.offset(len(cores))
        return [Address(first + gid, rank, core) for gid, rank, core in here], None
    everyone = [Address(gid, rank, core) for gid, (_, rank, core) in enumerate(everyone)]
    return [address for address in everyone if address.rank == group.rank], everyone


def first_hole(group: Group, whole: Box, boxes: Sequence[Box]) -> Box | None:
    """A part of ``whole``, which starts at 0, that no rank's ``boxes`` cover. Collective."""
    if (all_boxes := group.all_if_few(list(boxes), _FEW_BLOCKS)) is not None:
        return None if _cover(all_boxes, whole) else whole.without(all_boxes)[0]
    regions = Decomposition(whole.shape, group.size)
    region = regions.core(group.rank)
    entries = ((rank, box) for box in boxes for rank in regions.touching(box))
    parts = [box & region for box in send_items(group, entries)]
    holes = [] if _cover(parts, region) else region.without(parts)
    return group.allreduce(holes[0] if holes else None, lambda a, b: a or b)


def _cover(parts: list[Box], whole: Box) -> bool:
    """Whether every index of ``whole`` is in one of ``parts``, which lie within it."""
    return whole in parts or _BoxLocator(whole, parts).is_full


class _BoxLocator:
    """Which of ``boxes`` holds each index of ``whole``: a table over the planes of their faces."""

    def __init__(self, whole: Box, boxes: Sequence[Box]) -> None:
        corners = [corner for box in (whole, *boxes) for corner in (box.start, box.stop)]
        self._cuts = [sorted(set(column)) for column in zip(*corners, strict=True)]
        self._table = np.zeros([len(cuts) - 1 for cuts in self._cuts], np.int32)
        for number, box in enumerate(boxes, 1):
            first, stop = (map(bisect_left, self._cuts, end) for end in (box.start, box.stop))
            self._table[tuple(map(slice, first, stop))] = number
        self.is_full = bool(self._table.all())

    def look_up(self, indices: Indices) -> NDArray[np.int32]:
        """The box of each row, counted from 1; 0 where there is none."""
        columns = zip(self._cuts, indices.T, strict=True)
        places = tuple(np.searchsorted(cuts, at, "right") - 1 for cuts, at in columns)
        return np.asarray(self._table[places])
