"""Asynchronous exchange: blocks work on items and pass them on until none is left anywhere.

Items are the rows of a NumPy array, usually a structured one, and are addressed by grid index.

The end is found by repeated votes that hold nobody up. A rank votes only when it has nothing to
do and all it sent has been matched, and it votes "busy" if anything has reached it since its last
vote. When nobody is busy, all ranks were idle at one moment with nothing on its way.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

import numpy as np

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.base.types import Array, Indices
from parablocks.comm.layout import UNKNOWN, Layout
from parablocks.comm.query import joined, rows_by_key
from parablocks.comm.store import BlockStore

Items = Array
_Message = tuple[int, Items, Indices | None]  # block; items; indices if block is UNKNOWN


class Outbox:
    """Takes the items that a block passes on to other blocks, in ``exchange_until_idle``."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._transport = layout.group.transport
        self._tag = self._transport.new_tag()
        self._outgoing: defaultdict[int, list[_Message]] = defaultdict(list)

    def send_to_owners(self, items: Items, indices: Array) -> None:
        """Send each item to the block that owns its row of ``indices``, which may be this one."""
        if not len(items):
            return
        domain = self._layout.domain
        if np.shape(indices) != (len(items), len(domain.shape)):
            raise InputError(
                f"{len(items)} items on a grid of {len(domain.shape)} axes need indices of shape "
                f"{len(items), len(domain.shape)}, not {np.shape(indices)}."
            )
        wrapped = np.array(indices, np.int64, order="F")
        for axis in np.flatnonzero(domain.periodic):
            wrapped[:, axis] %= domain.shape[axis]
        if not domain.box.holds(wrapped).all():
            stray = wrapped[~domain.box.holds(wrapped)][0].tolist()
            raise InputError(f"No block owns index {stray}: the grid's shape is {domain.shape}.")
        gids, ranks = self._layout.route(wrapped)
        for rows in rows_by_key(np.where(gids == UNKNOWN, -1 - ranks, gids)):
            gid, rank = int(gids[rows[0]]), int(ranks[rows[0]])
            message = gid, items.take(rows, axis=0), wrapped[rows] if gid == UNKNOWN else None
            self._outgoing[rank].append(message)

    def _send_and_receive(self, queues: _Queues) -> bool:
        """Send what the outbox has, and queue what has arrived. Returns whether anything had."""
        arrived = False
        while True:
            for rank, messages in self._outgoing.items():
                self._transport.send(rank, self._tag, messages)
            self._outgoing = defaultdict(list)
            self._transport.poll()
            for _, messages in self._transport.take(self._tag):
                arrived = True
                for gid, items, wrapped in messages:
                    if gid == UNKNOWN:
                        self.send_to_owners(items, wrapped)
                    else:
                        queues.add(gid, items)
            if not self._outgoing:
                return arrived


class _Queues:
    """The items that wait at each block of this rank."""

    def __init__(self, store: BlockStore) -> None:
        self._store = store
        self.waiting: dict[int, deque[Items]] = {}

    def add(self, gid: int, items: Items) -> None:
        self.waiting.setdefault(gid, deque()).append(self._store.spill(items))

    def take(self, most: int | None) -> tuple[int, Items]:
        """The oldest items of the block whose turn it is."""
        gid = next(iter(self.waiting))
        queue = self.waiting.pop(gid)
        batch: list[Items] = []
        room = sum(map(len, queue)) if most is None else most
        while queue and room:
            if batch and most and 4 * max(len(batch[0]), len(queue[0])) > most:
                break  # joining is worth its copy only for small arrays
            items = queue.popleft()
            if len(items) > room:
                queue.appendleft(items[room:])
            batch.append(self._store.read_back(items[:room]))
            room -= len(batch[-1])
        if queue:
            self.waiting[gid] = queue
        return gid, joined(batch)


@perf.phase("exchange")
def exchange_until_idle(
    layout: Layout,
    items: Items,
    indices: Array,
    work: Callable[[int, Items, Outbox], None],
    *,
    batch: int | None = None,
    waiting: Iterable[tuple[int, Items]] = (),
    bulky: bool = False,
) -> None:
    """Deliver ``items`` to the owners of ``indices`` and let the blocks pass them on. Collective.

    Args:
        layout: The blocks.
        items: This rank's first items, a row each.
        indices: For each item, a row with the grid index whose owner gets it.
        work: ``work(gid, items, outbox)`` runs whenever items wait at a block of this rank, and may
            change them. It must not call anything collective.
        batch: The most items that ``work`` gets in one call; by default all that are waiting.
        waiting: Further items that are at their blocks already, each with the block's id.
        bulky: Whether waiting items are handed to the layout's ``store``, which may move them to a
            scratch file. Set it if there may be too many to keep in memory.
    """
    if batch is not None and batch < 1:
        raise InputError(f"A batch must hold at least one item, not {batch}.")
    transport, outbox = layout.group.transport, Outbox(layout)
    queues = _Queues(layout.store if bulky else BlockStore())
    for gid, some in waiting:
        queues.add(gid, some)
    outbox.send_to_owners(items, indices)
    busy, voting = True, False

    def has_news() -> bool:
        perf.progress.report()
        if transport.has_message(outbox._tag):
            return True
        return transport.anyone_busy() is not None if voting else transport.quiet

    while True:
        busy |= outbox._send_and_receive(queues)
        if voting and (anyone_busy := transport.anyone_busy()) is not None:
            if not anyone_busy:
                return
            voting = False
        elif queues.waiting:
            work(*queues.take(batch), outbox)
        elif not voting and transport.quiet:
            transport.start_vote(busy)
            busy, voting = False, True
        else:
            transport.wait(has_news)


def deliver(layout: Layout, items: Items, indices: Array) -> dict[int, Items]:
    """For each block here, the ``items`` of all ranks whose ``indices`` it owns. Collective."""
    arrived: dict[int, list[Items]] = {gid: [] for gid in layout.cores}
    exchange_until_idle(layout, items, indices, lambda gid, some, _: arrived[gid].append(some))
    return {gid: joined(batches or [items[:0]]) for gid, batches in arrived.items()}
