"""Load balancing: which blocks should move, whether that pays, and moving them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.base.types import Floats
from parablocks.comm.adopted import AdoptedLayout
from parablocks.comm.bisection import Bisection
from parablocks.comm.box import Box, Index
from parablocks.comm.domain import Domain
from parablocks.comm.group import Group
from parablocks.comm.layout import Layout
from parablocks.comm.memory import free_memory
from parablocks.comm.query import send_items

T = TypeVar("T")

# What a move is expected to take: agreeing on it, and then packing, sending and unpacking.
LEAST_SECONDS = 0.004
_BYTES_PER_SECOND = 1e9
_LEAST_GAIN = 0.1  # of the slowest rank's time. Less may be noise in the measurements


class Load(NamedTuple):
    """The work of one block.

    Attributes:
        centre: The grid index of the block's middle.
        seconds: The time that the block's work is expected to take.
        size: The bytes that must be sent if the block moves.
    """

    centre: Index
    seconds: float
    size: int


class Balance:
    """Assigns all ranks' blocks evenly by their work, with recursive bisection. Collective.

    Args:
        group: The ranks.
        domain: The grid in which the blocks lie, as ``layout.domain`` gives it.
        loads: One for each block of this rank.

    Attributes:
        ranks: The new rank of each load. A block without work stays on its rank.
        gain: The seconds that the slowest rank would save.
        price: The seconds that moving the blocks would take.
        pays: Whether the gain is worth the price, and the blocks fit in memory.
    """

    def __init__(self, group: Group, domain: Domain, loads: Sequence[Load]) -> None:
        if bad := [load.seconds for load in loads if not 0 <= load.seconds < np.inf]:
            raise InputError(f"A block's cost is {bad[0]}, and must be a finite number from 0.")
        busy = [n for n, load in enumerate(loads) if load.seconds]
        centres = np.array([loads[n].centre for n in busy], np.int64).reshape(-1, len(domain.shape))
        seconds = np.array([loads[n].seconds for n in busy], float)
        self.ranks = [group.rank] * len(loads)
        assigned: dict[int, Floats] = defaultdict(lambda: np.zeros(2))  # seconds and bytes
        leaving = 0
        for n, rank in zip(busy, Bisection(group, centres, seconds).ranks.tolist(), strict=True):
            self.ranks[n] = rank
            size = 0 if rank == group.rank else loads[n].size
            assigned[rank] += loads[n].seconds, size
            leaving += size

        new_seconds, arriving = sum(group.exchange(dict(assigned)).values(), np.zeros(2))
        is_short = 2 * (leaving + arriving) > free_memory()
        worst = np.array([seconds.sum(), new_seconds, leaving + arriving, is_short])
        before, after, traffic, is_short = group.allreduce(worst, np.maximum).tolist()
        self.gain: float = before - after
        self.price: float = LEAST_SECONDS + traffic / _BYTES_PER_SECOND
        self.pays: bool = self.gain > max(self.price, _LEAST_GAIN * before) and not is_short


@dataclass(frozen=True)
class Move(Generic[T]):
    """The block ``gid`` goes to ``rank``, with its ``cargo``: anything that pickles."""

    gid: int
    core: Box
    rank: int
    cargo: T


@perf.phase("migrate")
def migrate(group: Group, domain: Domain, moves: Iterable[Move[T]]) -> tuple[Layout, dict[int, T]]:
    """Move blocks to other ranks. Collective.

    Args:
        group: The ranks.
        domain: The grid in which the blocks lie, as ``layout.domain`` gives it.
        moves: One for every block of this rank, also for those that stay.

    Returns:
        The new layout, whose links name the new ranks; and the cargo of each block now here.
    """
    arrived = send_items(group, ((move.rank, move) for move in moves))
    arrived.sort(key=lambda move: move.gid)
    layout = AdoptedLayout(group, domain, {move.gid: move.core for move in arrived})
    return layout, {move.gid: move.cargo for move in arrived}
