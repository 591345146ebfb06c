"""Rows of arrays that go to the ranks that can judge them, and the answers that come back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, Indices
from parablocks.comm.group import Group


class Query:
    """Sends each row of ``columns`` to the rank that ``ranks`` names for it. Collective.

    Its own ``columns`` are the rows that came here, in the order of their senders. They may be
    views of those that were given.
    """

    def __init__(self, group: Group, ranks: Indices, *columns: Array) -> None:
        self._group, self._count = group, len(ranks)
        self._sent: dict[int, Any] = {int(ranks[0]): slice(None)} if len(ranks) else {}
        if (ranks != ranks[:1]).any():
            self._sent = {int(ranks[rows[0]]): rows for rows in rows_by_key(ranks)}
        heard = group.exchange({r: [c[rows] for c in columns] for r, rows in self._sent.items()})
        ends = np.cumsum([len(own[0]) for own in heard.values()]).tolist()
        self.spans = dict(zip(heard, map(slice, [0, *ends], ends), strict=False))
        self.columns = list(map(joined, zip(*heard.values(), strict=True))) or [
            column[:0] for column in columns
        ]

    def senders(self) -> Indices:
        """The rank from which each row came."""
        sizes = [span.stop - span.start for span in self.spans.values()]
        return np.repeat(np.array(list(self.spans), np.int64), sizes)

    def answer(self, replies: Array) -> Array:
        """Takes a reply for each row that came, and returns one for each that went. Collective."""
        answers = np.empty((self._count, *replies.shape[1:]), replies.dtype)
        outgoing = {rank: replies[span] for rank, span in self.spans.items()}
        for rank, some in self._group.exchange(outgoing).items():
            answers[self._sent[rank]] = some
        return answers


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
