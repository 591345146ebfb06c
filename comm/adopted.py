"""The layout of boxes that someone else chose: a reader, or a simulation.

Such boxes follow no formula, yet no rank keeps a table of them all. The domain is cut into one
regular district per rank, and each rank keeps the addresses of the blocks in its district.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parablocks.comm.box import Box
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.domain import Domain
from parablocks.comm.group import Group
from parablocks.comm.layout import UNKNOWN, Address, Layout


class AdoptedLayout(Layout):
    """Each rank's ``cores`` become its blocks, numbered in rank order. Collective."""

    def __init__(self, group: Group, domain: Domain, cores: Sequence[Box]) -> None:
        first, _ = group.offset(len(cores))
        super().__init__(group, domain, dict(enumerate(cores, first)))
        self._districts = Decomposition(domain.shape, group.size)

        here = [Address(gid, group.rank, core) for gid, core in self.cores.items()]
        notices = defaultdict(list)
        for address in here:
            for rank in self._districts.touching(address.core):
                notices[rank].append(address)
        self._residents = [a for notice in group.exchange(notices).values() for a in notice]

        neighbours = (Address(*link[:3]) for links in self.links().values() for link in links)
        self._known = list(dict.fromkeys([*here, *neighbours, *self._residents]))

    def is_tiling(self) -> bool:
        """Whether every point is in exactly one core. Collective."""
        district = self._districts.core(self.group.rank)
        parts = [address.core & district for address in self._residents]
        exact = sum(part.size for part in parts) == district.size and not district.without(parts)
        return self.group.allreduce(exact, min)

    def find(self, boxes: Sequence[Box]) -> list[list[Address]]:
        questions = defaultdict(list)
        for number, box in enumerate(boxes):
            for rank in self._districts.touching(box):
                questions[rank].append((number, box))
        answers = {
            rank: [(n, a) for n, box in asked for a in self._residents if (a.core & box).size]
            for rank, asked in self.group.exchange(questions).items()
        }
        found: list[set[Address]] = [set() for _ in boxes]
        for answer in self.group.exchange(answers).values():
            for number, address in answer:
                found[number].add(address)
        return [sorted(addresses) for addresses in found]

    def route(self, indices: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        gids = np.full(len(indices), UNKNOWN, np.int64)
        ranks = self._districts.owners(indices)
        for address in self._known:
            inside = address.core.holds(indices)
            gids[inside], ranks[inside] = address.gid, address.rank
        return gids, ranks
