"""One rank's view of a decomposition: its own blocks, and their links to the others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from parablocks.base.types import Indices
from parablocks.comm.assignment import Assignment, RoundRobin
from parablocks.comm.box import Box, Index
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.domain import Domain, Width
from parablocks.comm.group import Group
from parablocks.comm.store import BlockStore

UNKNOWN = -1


class Address(NamedTuple):
    """A block's global id, the rank that holds it, and the points that it owns."""

    gid: int
    rank: int
    core: Box


class Link(NamedTuple):
    """A block's neighbour. Moving its ``core`` by ``shift`` puts it beside the block.

    The shift is zero except across a periodic face, where a block can be its own neighbour.
    """

    gid: int
    rank: int
    core: Box
    shift: Index


class Layout(ABC):
    """This rank's blocks, and how to find those of other ranks.

    Attributes:
        group: The ranks.
        domain: The whole grid.
        cores: The points that each block here owns, by its global id. None is empty.
        store: Where the blocks live. That is in memory, unless another store is put here.
    """

    def __init__(self, group: Group, domain: Domain, cores: dict[int, Box]) -> None:
        self.group, self.domain, self.cores, self.store = group, domain, cores, BlockStore()
        self._links: dict[Index, dict[int, list[Link]]] = {}

    def links(self, width: Width = 1) -> dict[int, list[Link]]:
        """For each block here, its neighbours within ``width`` points, by a face, edge or corner.

        Collective the first time it is asked for a width.
        """
        halo = self.domain.halo(width)
        if halo.below not in self._links:
            searches = [
                (gid, part, shift)
                for gid, core in self.cores.items()
                for part, shift in self.domain.images(self.domain.around(core, halo))
            ]
            links: dict[int, list[Link]] = {gid: [] for gid in self.cores}
            answers = self.find([part for _, part, _ in searches])
            for (gid, _, shift), found in zip(searches, answers, strict=True):
                links[gid] += [Link(*a, shift) for a in found if a.gid != gid or any(shift)]
            self._links[halo.below] = links
        return self._links[halo.below]

    @abstractmethod
    def find(self, boxes: Sequence[Box]) -> list[list[Address]]:
        """For each box, the blocks that overlap it. Collective."""

    @abstractmethod
    def route(self, indices: Indices) -> tuple[Indices, Indices]:
        """For each row of ``indices``, the block that owns it and that block's rank.

        Where the block is ``UNKNOWN``, the rank is one that knows it. Not collective.
        """


class RegularLayout(Layout):
    """A regular decomposition, assigned to ranks.

    Args:
        group: The ranks.
        decomposition: How the grid is cut into blocks.
        assignment: The class that says which rank gets which block: ``RoundRobin`` or
            ``Contiguous``.
    """

    def __init__(
        self, group: Group, decomposition: Decomposition, assignment: type[Assignment] = RoundRobin
    ) -> None:
        self.decomposition = decomposition
        self.assignment = assignment(decomposition.blocks, group.size)
        cores = {gid: decomposition.core(gid) for gid in self.assignment.blocks_of(group.rank)}
        super().__init__(group, decomposition.domain, {g: c for g, c in cores.items() if c.size})

    def find(self, boxes: Sequence[Box]) -> list[list[Address]]:
        return [list(map(self._address, self.decomposition.touching(box))) for box in boxes]

    def route(self, indices: Indices) -> tuple[Indices, Indices]:
        gids = self.decomposition.owners(indices)
        return gids, self.assignment.rank_of(gids)

    def _address(self, gid: int) -> Address:
        return Address(gid, self.assignment.rank_of(gid), self.decomposition.core(gid))
