"""The layout of boxes that someone else chose: a reader, or a simulation.

Such boxes follow no formula, yet no rank keeps a table of them all. The domain is cut into one
regular district per rank, and each rank keeps the addresses of the blocks in its district.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Indices
from parablocks.comm.box import Box
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.domain import Domain
from parablocks.comm.group import Group
from parablocks.comm.layout import UNKNOWN, Address, Layout


class AdoptedLayout(Layout):
    """Each rank's ``cores`` become its blocks, numbered in rank order if they have no ids.

    Collective.
    """

    def __init__(self, group: Group, domain: Domain, cores: Sequence[Box] | dict[int, Box]) -> None:
        if not isinstance(cores, dict):
            cores = dict(enumerate(cores, group.offset(len(cores))[0]))
        super().__init__(group, domain, cores)
        self._districts = Decomposition(domain.shape, group.size)

        here = [Address(gid, group.rank, core) for gid, core in self.cores.items()]
        notices = defaultdict(list)
        for address in here:
            for rank in self._districts.touching(address.core):
                notices[rank].append(address)
        self._residents = [a for notice in group.exchange(notices).values() for a in notice]
        corners = np.array([(a.core.start, a.core.stop) for a in self._residents], np.int64)
        self._starts, self._stops = corners.reshape(-1, 2, len(domain.shape)).swapaxes(0, 1)

        neighbours = (Address(*link[:3]) for links in self.links().values() for link in links)
        known = list(dict.fromkeys([*here, *neighbours, *self._residents]))
        self._known = np.array([(UNKNOWN, UNKNOWN), *(address[:2] for address in known)], np.int64)
        self._map = _Map(domain.box, [address.core for address in known])

    def is_tiling(self) -> bool:
        """Whether every point is in exactly one core. Collective."""
        district = self._districts.core(self.group.rank)
        parts = [address.core & district for address in self._residents]
        exact = sum(part.size for part in parts) == district.size and _Map(district, parts).is_full
        return self.group.all(exact)

    def find(self, boxes: Sequence[Box]) -> list[list[Address]]:
        questions = defaultdict(list)
        for number, box in enumerate(boxes):
            for rank in self._districts.touching(box):
                questions[rank].append((number, box))
        answers = {
            rank: [(n, address) for n, box in asked for address in self._overlapping(box)]
            for rank, asked in self.group.exchange(questions).items()
        }
        found: list[set[Address]] = [set() for _ in boxes]
        for answer in self.group.exchange(answers).values():
            for number, address in answer:
                found[number].add(address)
        return [sorted(addresses) for addresses in found]

    def route(self, indices: Indices) -> tuple[Indices, Indices]:
        gids, ranks = self._known[self._map.look_up(indices)].T
        return gids, np.where(gids == UNKNOWN, self._districts.owners(indices), ranks)

    def _overlapping(self, box: Box) -> list[Address]:
        meets = np.maximum(self._starts, box.start) < np.minimum(self._stops, box.stop)
        return [self._residents[n] for n in np.flatnonzero(meets.all(axis=1))]


def first_hole(group: Group, whole: Box, boxes: Sequence[Box]) -> Box | None:
    """A part of ``whole``, which starts at 0, that no rank's ``boxes`` cover. Collective."""
    districts, notices = Decomposition(whole.shape, group.size), defaultdict(list)
    for box in boxes:
        for rank in districts.touching(box):
            notices[rank].append(box)
    district = districts.core(group.rank)
    parts = [box & district for notice in group.exchange(notices).values() for box in notice]
    holes = [] if district in parts or _Map(district, parts).is_full else district.without(parts)
    return group.allreduce(holes, lambda a, b: a or b)[0] if group.any(holes) else None


class _Map:
    """Which of ``boxes`` holds each index of ``whole``: a table over the planes of their faces."""

    def __init__(self, whole: Box, boxes: Sequence[Box]) -> None:
        corners = [corner for box in (whole, *boxes) for corner in (box.start, box.stop)]
        self._cuts = [np.unique(column) for column in zip(*corners, strict=True)]
        self._table = np.zeros([len(cuts) - 1 for cuts in self._cuts], np.int32)
        for number, box in enumerate(boxes, 1):
            spans = map(np.searchsorted, self._cuts, zip(box.start, box.stop, strict=True))
            self._table[tuple(slice(*span) for span in spans)] = number

    @property
    def is_full(self) -> bool:
        return bool(self._table.all())

    def look_up(self, indices: Indices) -> NDArray[np.int32]:
        """The box of each row, counted from 1; 0 where there is none."""
        columns = zip(self._cuts, indices.T, strict=True)
        places = tuple(np.searchsorted(cuts, at, "right") - 1 for cuts, at in columns)
        return np.asarray(self._table[places])
