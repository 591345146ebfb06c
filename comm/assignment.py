"""Which rank holds which block."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from parablocks.base.types import Indices

Ids = TypeVar("Ids", int, Indices)


@dataclass(frozen=True)
class Assignment(ABC):
    """An assignment of blocks to ranks, as DIY's assigner. A rank may get several, or none.

    Args:
        blocks: The number of blocks.
        ranks: The number of ranks.
    """

    blocks: int
    ranks: int

    @abstractmethod
    def rank_of(self, gid: Ids) -> Ids:
        """The rank that holds the block ``gid``, or each block of an array of ids."""

    @abstractmethod
    def blocks_of(self, rank: int) -> range:
        """The global ids of the blocks that ``rank`` holds."""


class RoundRobin(Assignment):
    """Block ``gid`` goes to rank ``gid % ranks``, which spreads a busy region over the ranks."""

    def rank_of(self, gid: Ids) -> Ids:
        return gid % self.ranks

    def blocks_of(self, rank: int) -> range:
        return range(rank, self.blocks, self.ranks)


class Contiguous(Assignment):
    """Consecutive blocks go to each rank, which keeps most neighbours on the same rank."""

    def rank_of(self, gid: Ids) -> Ids:
        return gid * self.ranks // self.blocks

    def blocks_of(self, rank: int) -> range:
        start, stop = (-(-n * self.blocks // self.ranks) for n in (rank, rank + 1))
        return range(start, stop)


@dataclass(frozen=True)
class Listed(Assignment):
    """One block to each rank: block ``n`` to rank ``order[n]``."""

    order: tuple[int, ...]

    def rank_of(self, gid: Ids) -> Ids:
        return self.order[gid] if isinstance(gid, int) else np.take(self.order, gid)

    def blocks_of(self, rank: int) -> range:
        return range(gid := self.order.index(rank), gid + 1)
