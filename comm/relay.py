"""Handing things down a pipeline of ranks, in which no rank waits for all the others."""

from __future__ import annotations

from collections import Counter
from typing import Generic, TypeVar

from parablocks.comm.group import Group

T = TypeVar("T")

WINDOW = 2  # items that a rank may be ahead of the one that it sends to


class Relay(Generic[T]):
    """Items arrive in the order in which they were sent. All ranks make their relays in one order.

    A sender waits once ``WINDOW`` of its items have not been taken, which bounds their memory.
    """

    def __init__(self, group: Group) -> None:
        self._transport = group.transport
        self._items, self._receipts = self._transport.new_tag(), self._transport.new_tag()
        self._untaken: Counter[int] = Counter()

    def send(self, rank: int, item: T) -> None:
        """An item for this rank itself is not copied."""
        self._await_receipts(rank, WINDOW - 1)
        self._transport.send(rank, self._items, item)
        self._untaken[rank] += 1

    def receive(self, rank: int) -> T:
        item: T = self._transport.receive(rank, self._items)
        self._transport.send(rank, self._receipts, None)
        return item

    def close(self) -> None:
        """Wait until all that was sent from here has been taken."""
        for rank in self._untaken:
            self._await_receipts(rank, 0)

    def _await_receipts(self, rank: int, untaken: int) -> None:
        while self._untaken[rank] > untaken:
            self._transport.receive(rank, self._receipts)
            self._untaken[rank] -= 1
