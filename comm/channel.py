"""Ordered point-to-point messages with flow control, for a pipeline of ranks."""

from __future__ import annotations

from collections import Counter
from typing import Generic, TypeVar

from parablocks.comm.group import Group

T = TypeVar("T")

WINDOW = 2  # items that a rank may be ahead of the one that it sends to


class OrderedChannel(Generic[T]):
    """A channel whose items arrive in order. All ranks create their channels in one order.

    A sender waits once ``WINDOW`` of its items are unacknowledged, which bounds their memory.
    """

    def __init__(self, group: Group) -> None:
        self._transport = group.transport
        self._items, self._acks = self._transport.new_tag(), self._transport.new_tag()
        self._unacknowledged: Counter[int] = Counter()

    def send(self, rank: int, item: T) -> None:
        """Send ``item`` to ``rank``. One for this rank itself is not copied."""
        self._await_acks(rank, WINDOW - 1)
        self._transport.send(rank, self._items, item)
        self._unacknowledged[rank] += 1

    def receive(self, rank: int) -> T:
        item: T = self._transport.receive(rank, self._items)
        self._transport.send(rank, self._acks, None)
        return item

    def close(self) -> None:
        """Wait until all that was sent from here has been received."""
        for rank in self._unacknowledged:
            self._await_acks(rank, 0)

    def _await_acks(self, rank: int, most: int) -> None:
        while self._unacknowledged[rank] > most:
            self._transport.receive(rank, self._acks)
            self._unacknowledged[rank] -= 1
