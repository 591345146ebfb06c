"""The layout of irregular blocks, whose boxes a reader or a simulation has chosen.

No rank keeps a table of them all. They are found through a distributed directory: the domain is cut
into one regular *region* per rank, and each rank lists the blocks that overlap its region.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Indices
from parablocks.comm.box import Box
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.domain import Domain
from parablocks.comm.group import Group
from parablocks.comm.layout import UNKNOWN, Address, Layout
from parablocks.comm.query import ask, send_items


class AdoptedLayout(Layout):
    """Each rank's ``cores`` become its blocks, numbered by rank if they lack ids. Collective."""

    def __init__(self, group: Group, domain: Domain, cores: Sequence[Box] | dict[int, Box]) -> None:
        if not isinstance(cores, dict):
            cores = dict(enumerate(cores, group.offset(len(cores))[0]))
        super().__init__(group, domain, cores)
        self._regions = Decomposition(domain.shape, group.size)

        here = [Address(gid, group.rank, core) for gid, core in self.cores.items()]
        entries = ((rank, a) for a in here for rank in self._regions.touching(a.core))
        self._directory = send_items(group, entries)
        corners = np.array([(a.core.start, a.core.stop) for a in self._directory], np.int64)
        self._starts, self._stops = corners.reshape(-1, 2, len(domain.shape)).swapaxes(0, 1)

        neighbours = (Address(n.gid, n.rank, n.core) for own in self.links().values() for n in own)
        known = list(dict.fromkeys([*here, *neighbours, *self._directory]))
        self._known = np.array([(UNKNOWN, UNKNOWN), *((a.gid, a.rank) for a in known)], np.int64)
        self._locator = _BoxLocator(domain.box, [address.core for address in known])

    def is_tiling(self) -> bool:
        """Whether every point is in exactly one core. Collective."""
        region = self._regions.core(self.group.rank)
        parts = [address.core & region for address in self._directory]
        has_its_size = sum(part.size for part in parts) == region.size
        return self.group.all(has_its_size and _BoxLocator(region, parts).is_full)

    def find(self, boxes: Sequence[Box]) -> list[list[Address]]:
        touching = self._regions.touching
        requests = ((rank, n, box) for n, box in enumerate(boxes) for rank in touching(box))
        found: list[set[Address]] = [set() for _ in boxes]
        for number, addresses in ask(self.group, requests, self._overlapping):
            found[number].update(addresses)
        return [sorted(addresses) for addresses in found]

    def route(self, indices: Indices) -> tuple[Indices, Indices]:
        gids, ranks = self._known[self._locator.look_up(indices)].T
        return gids, np.where(gids == UNKNOWN, self._regions.owners(indices), ranks)

    def _overlapping(self, box: Box) -> list[Address]:
        meets = np.maximum(self._starts, box.start) < np.minimum(self._stops, box.stop)
        return [self._directory[n] for n in np.flatnonzero(meets.all(axis=1))]


def first_hole(group: Group, whole: Box, boxes: Sequence[Box]) -> Box | None:
    """A part of ``whole``, which starts at 0, that no rank's ``boxes`` cover. Collective."""
    regions = Decomposition(whole.shape, group.size)
    region = regions.core(group.rank)
    entries = ((rank, box) for box in boxes for rank in regions.touching(box))
    parts = [box & region for box in send_items(group, entries)]
    holes = [] if region in parts or _BoxLocator(region, parts).is_full else region.without(parts)
    return group.allreduce(holes, lambda a, b: a or b)[0] if group.any(holes) else None


class _BoxLocator:
    """Which of ``boxes`` holds each index of ``whole``: a table over the planes of their faces."""

    def __init__(self, whole: Box, boxes: Sequence[Box]) -> None:
        corners = [corner for box in (whole, *boxes) for corner in (box.start, box.stop)]
        self._cuts = [np.unique(column) for column in zip(*corners, strict=True)]
        self._table = np.zeros([len(cuts) - 1 for cuts in self._cuts], np.int32)
        for number, box in enumerate(boxes, 1):
            spans = map(np.searchsorted, self._cuts, zip(box.start, box.stop, strict=True))
            self._table[tuple(slice(*span) for span in spans)] = number
        self.is_full = bool(self._table.all())

    def look_up(self, indices: Indices) -> NDArray[np.int32]:
        """The box of each row, counted from 1; 0 where there is none."""
        columns = zip(self._cuts, indices.T, strict=True)
        places = tuple(np.searchsorted(cuts, at, "right") - 1 for cuts, at in columns)
        return np.asarray(self._table[places])
