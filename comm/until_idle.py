"""Asynchronous exchange: blocks work on items and pass them on until none is left anywhere.

Items are the rows of a NumPy array, usually a structured one, and are addressed by grid index.

The end is found by repeated votes that hold nobody up. A rank votes only when it has nothing to
do and all it sent has been matched, and it votes "busy" if anything has reached it since its last
vote. When nobody is busy, all ranks were idle at one moment with nothing on its way.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.base.types import Array, Indices
from parablocks.comm.layout import UNKNOWN, Layout
from parablocks.comm.query import joined, rows_by_key
from parablocks.comm.shelf import Shelf
from parablocks.perf import progress

Items = Array
Parcel = tuple[int, Items, Indices | None]  # block; items; indices if block is UNKNOWN


class Outbox:
    """Where a block leaves the items that it is done with."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._transport = layout.group.transport
        self._tag = self._transport.new_tag()
        self._parcels: defaultdict[int, list[Parcel]] = defaultdict(list)

    def send_to_owners(self, items: Items, indices: NDArray[np.integer[Any]]) -> None:
        """Send each item to the block that owns its row of ``indices``, which may be this one."""
        if not len(items):
            return
        places, domain = self._folded(items, indices), self._layout.domain
        if not domain.box.holds(places).all():
            stray = places[~domain.box.holds(places)][0].tolist()
            raise InputError(f"No block owns index {stray}: the grid's shape is {domain.shape}.")
        gids, ranks = self._layout.route(places)
        for rows in rows_by_key(np.where(gids == UNKNOWN, -1 - ranks, gids)):
            gid, rank = int(gids[rows[0]]), int(ranks[rows[0]])
            parcel = gid, items.take(rows, axis=0), places[rows] if gid == UNKNOWN else None
            self._parcels[rank].append(parcel)

    def _folded(self, items: Items, indices: NDArray[np.integer[Any]]) -> Indices:
        domain = self._layout.domain
        if np.shape(indices) != (len(items), len(domain.shape)):
            raise InputError(
                f"{len(items)} items on a grid of {len(domain.shape)} axes need indices of shape "
                f"{len(items), len(domain.shape)}, not {np.shape(indices)}."
            )
        places = np.array(indices, np.int64, order="F")
        for axis in np.flatnonzero(domain.periodic):
            places[:, axis] %= domain.shape[axis]
        return places

    def _trade(self, queues: _Queues) -> bool:
        """Post one message per rank and sort what has arrived. Returns whether anything had."""
        arrived = False
        while True:
            for rank, parcels in self._parcels.items():
                self._transport.send(rank, self._tag, parcels)
            self._parcels = defaultdict(list)
            self._transport.poll()
            for _, parcels in self._transport.take(self._tag):
                arrived = True
                for gid, items, places in parcels:
                    if gid == UNKNOWN:
                        self.send_to_owners(items, places)
                    else:
                        queues.add(gid, items)
            if not self._parcels:
                return arrived


class _Queues:
    """The items that wait at each block of this rank."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._waiting: dict[int, deque[Items]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, gid: int, items: Items) -> None:
        self._waiting.setdefault(gid, deque()).append(self._shelf.keep(items))

    def take(self, most: int | None) -> tuple[int, Items]:
        """The oldest items of the block whose turn it is."""
        gid = next(iter(self._waiting))
        queue = self._waiting.pop(gid)
        batch: list[Items] = []
        room = sum(map(len, queue)) if most is None else most
        while queue and room:
            if batch and most and 4 * max(len(batch[0]), len(queue[0])) > most:
                break  # joining is worth its copy only for small arrays
            items = queue.popleft()
            if len(items) > room:
                queue.appendleft(items[room:])
            batch.append(self._shelf.taken(items[:room]))
            room -= len(batch[-1])
        if queue:
            self._waiting[gid] = queue
        return gid, joined(batch)


@perf.phase("exchange")
def exchange_until_idle(
    layout: Layout,
    items: Items,
    indices: NDArray[np.integer[Any]],
    work: Callable[[int, Items, Outbox], None],
    *,
    batch: int | None = None,
    waiting: Iterable[tuple[int, Items]] = (),
    shelf: Shelf | None = None,
) -> None:
    """Deliver ``items`` to the owners of ``indices`` and let the blocks pass them on. Collective.

    ``work(gid, items, outbox)`` runs whenever items wait at a block of this rank, with at most
    ``batch`` of them, and may change them. It must not call anything collective. ``waiting`` has
    further items that are at their blocks already. Items wait on the ``shelf``, if there is one.
    """
    if batch is not None and batch < 1:
        raise InputError(f"A batch must hold at least one item, not {batch}.")
    transport, outbox, queues = layout.group.transport, Outbox(layout), _Queues(shelf or Shelf())
    for gid, some in waiting:
        queues.add(gid, some)
    outbox.send_to_owners(items, indices)
    busy, voting = True, False

    def has_news() -> bool:
        progress.report()
        if transport.has_mail(outbox._tag):
            return True
        return transport.anyone_busy() is not None if voting else transport.quiet

    while True:
        busy |= outbox._trade(queues)
        if voting and (anyone_busy := transport.anyone_busy()) is not None:
            if not anyone_busy:
                return
            voting = False
        elif queues:
            work(*queues.take(batch), outbox)
        elif not voting and transport.quiet:
            transport.start_vote(busy)
            busy, voting = False, True
        else:
            transport.wait(has_news)


def deliver(layout: Layout, items: Items, indices: NDArray[np.integer[Any]]) -> dict[int, Items]:
    """For each block here, the ``items`` of all ranks whose ``indices`` it owns. Collective."""
    arrived: dict[int, list[Items]] = {gid: [] for gid in layout.cores}
    exchange_until_idle(layout, items, indices, lambda gid, some, _: arrived[gid].append(some))
    return {gid: joined(batches or [items[:0]]) for gid, batches in arrived.items()}
