"""Neighbour exchange in rounds (Peterka et al., "Scalable Parallel Building Blocks", 2011)."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import Generic, TypeVar

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.comm.domain import Width
from parablocks.comm.layout import Layout, Link

T = TypeVar("T")


class Rounds(Generic[T]):
    """Linked blocks send items to each other. All ranks must make the same number of rounds.

    In a round each rank sends one message to each neighbouring rank, however many blocks and items
    there are, and waits for no other rank.

    Args:
        layout: The blocks.
        width: Blocks within this many points of each other are neighbours.

    Attributes:
        links: The neighbours of each block here.

    >>> from parablocks.comm import Decomposition, Group, RegularLayout, Rounds
    >>> rounds = Rounds(RegularLayout(Group(), Decomposition((9,), blocks=3)))
    >>> for link in rounds.links[1]:
    ...     rounds.send(link, "from 1")
    >>> rounds.exchange()
    {0: ['from 1'], 1: [], 2: ['from 1']}
    """

    def __init__(self, layout: Layout, width: Width = 1) -> None:
        self.links = layout.links(width)
        self._transport = layout.group.transport
        self._tag = self._transport.new_tag()
        self._ranks = {link.rank for links in self.links.values() for link in links}
        self._outgoing: dict[int, list[tuple[int, T]]] = {rank: [] for rank in self._ranks}
        self._due: Counter[int] = Counter()

    def send(self, link: Link, item: T) -> None:
        """Queue ``item`` for a ``link`` of a block here. Leave it unchanged until ``exchange``."""
        self._outgoing[link.rank].append((link.gid, item))

    @perf.phase("round")
    def exchange(self, wait_factor: float = 1.0) -> dict[int, list[T]]:
        """End the round, and return the items that have come for each block.

        It waits for ``wait_factor`` of the messages that are due. With 1 these are the items of
        exactly this round. With less, a rank gets on with what it has, and stragglers turn up in
        a later round or in ``flush``.
        """
        if not 0 <= wait_factor <= 1:
            raise InputError(f"The wait factor is {wait_factor} and must be from 0 to 1.")
        for rank, items in self._outgoing.items():
            self._transport.send(rank, self._tag, items)
        self._outgoing = {rank: [] for rank in self._ranks}
        self._due.update(self._ranks)
        return self._collect(math.ceil(wait_factor * self._due.total()))

    @perf.phase("flush")
    def flush(self) -> dict[int, list[T]]:
        """Wait for all messages of earlier rounds, and return their items for each block."""
        return self._collect(self._due.total())

    def _collect(self, at_least: int) -> dict[int, list[T]]:
        arrived: list[tuple[int, list[tuple[int, T]]]] = []

        def enough() -> bool:
            # A neighbour may be a round ahead: leave what is not yet due.
            for rank in sorted(+self._due):
                while self._due[rank] and self._transport.has_message(self._tag, rank):
                    arrived.append((rank, self._transport.receive(rank, self._tag)))
                    self._due[rank] -= 1
            return len(arrived) >= at_least

        self._transport.poll()
        self._transport.wait(enough)
        inbox = defaultdict(list)
        for _, items in sorted(arrived, key=lambda message: message[0]):
            for gid, item in items:
                inbox[gid].append(item)
        return {gid: inbox[gid] for gid in self.links}
