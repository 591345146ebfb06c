"""Requests to other ranks and their replies, bundled into one message for each pair of ranks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, Indices
from parablocks.comm.group import Group
from parablocks.comm.wire import ArrayAtOffset

T = TypeVar("T")
Key = TypeVar("Key")
Reply = TypeVar("Reply")


def send_items(group: Group, items: Iterable[tuple[int, T]]) -> list[T]:
    """Send each (rank, item). Returns the items received, in their senders' order. Collective."""
    outgoing = defaultdict(list)
    for rank, item in items:
        outgoing[rank].append(item)
    return [item for message in group.exchange(outgoing).values() for item in message]


def ask(
    group: Group, requests: Iterable[tuple[int, Key, T]], answer: Callable[[T], Reply]
) -> Iterator[tuple[Key, Reply]]:
    """For each (rank, key, request), that rank's ``answer(request)`` with the key. Collective.

    The keys stay on this rank. The replies are in the order of the ranks that gave them.
    """
    keys, outgoing = defaultdict(list), defaultdict(list)
    for rank, key, request in requests:
        keys[rank].append(key)
        outgoing[rank].append(request)
    replies = {rank: list(map(answer, asked)) for rank, asked in group.exchange(outgoing).items()}
    received = group.exchange(replies).items()
    return (pair for rank, some in received for pair in zip(keys[rank], some, strict=True))


class Query:
    """Sends each row of ``columns`` to the rank that ``ranks`` names for it. Collective.

    The attribute ``columns`` then has the rows received, in their senders' order, and perhaps as
    views of those given. ``spans`` says where each sender's are.
    """

    def __init__(self, group: Group, ranks: Indices, *columns: Array) -> None:
        self._group, self._count = group, len(ranks)
        self._sent: dict[int, slice | Indices] = {int(ranks[0]): slice(None)} if len(ranks) else {}
        if (ranks != ranks[:1]).any():
            self._sent = {int(ranks[rows[0]]): rows for rows in rows_by_key(ranks)}
        received = group.exchange({r: [c[rows] for c in columns] for r, rows in self._sent.items()})
        ends = np.cumsum([len(own[0]) for own in received.values()]).tolist()
        self.spans = dict(zip(received, map(slice, [0, *ends], ends), strict=False))
        runs = zip(*received.values(), strict=True)
        self.columns = list(map(joined, runs)) if received else [column[:0] for column in columns]

    def senders(self) -> Indices:
        """The rank from which each row came."""
        sizes = [span.stop - span.start for span in self.spans.values()]
        return np.repeat(np.array(list(self.spans), np.int64), sizes)

    def answer(self, replies: Array) -> Array:
        """Reply to each row received. Returns the reply to each row sent. Collective."""
        answers = np.empty((self._count, *replies.shape[1:]), replies.dtype)
        outgoing = {rank: replies[span] for rank, span in self.spans.items()}
        for rank, some in self._group.exchange(outgoing).items():
            answers[self._sent[rank]] = some
        return answers


def gather_rows(group: Group, columns: Sequence[Array], first: int) -> None:
    """Put each other rank's ``columns`` in those of rank 0, from its row ``first`` on. Collective.

    Large columns are received in place.
    """
    transport, tag = group.transport, group.transport.new_tag()

    def place_of(shape: tuple[int, ...], _: object, offset: int | None) -> Array:
        row, column = divmod(offset or 0, len(columns))
        return columns[column][row : row + shape[0]]

    if not group.rank:
        transport.receive_into(tag, place_of)
    elif len(columns[0]):
        placed = [ArrayAtOffset(own, first * len(columns) + n) for n, own in enumerate(columns)]
        transport.send_zero_copy(0, tag, (first, placed))
    transport.barrier()
    transport.receive_into(tag, None)
    for _, (row, received) in transport.take(tag):
        for column, rows in zip(columns, received, strict=True):
            column[row : row + len(rows)] = rows  # NumPy skips those that are in place


def rows_by_key(keys: Indices) -> Iterator[NDArray[np.intp]]:
    """The row numbers of each distinct key, in their order."""
    if len(keys) and keys.min() == keys.max():
        yield np.arange(len(keys))
    elif len(keys):
        order = np.argsort(keys, kind="stable")
        yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def joined(batch: Sequence[Array]) -> Array:
    """The arrays end to end; the array itself if there is only one."""
    if len(batch) == 1:
        return batch[0]
    dtype = batch[0].dtype
    if dtype.names is None or dtype.hasobject or any(items.dtype != dtype for items in batch):
        return np.concatenate(batch)
    # NumPy copies records field by field, but plain bytes in one go.
    return np.concatenate([items.view(f"V{dtype.itemsize}") for items in batch]).view(dtype)
