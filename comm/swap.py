"""Swap reduction over blocks: radix-k, for any values that can be split and combined."""

from __future__ import annotations

import functools
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.comm.assignment import Assignment, Contiguous
from parablocks.comm.group import Group
from parablocks.comm.schedule import Schedule
from parablocks.comm.wire import Room

T = TypeVar("T")

_FAN_IN = 32  # parts reach rank 0 along a tree, in which ranks are numbers to this base


@dataclass
class Traffic:
    """What one rank sent in a round, and how long it worked and waited there."""

    bytes_sent: int = 0
    seconds: float = 0.0


class Swap(Generic[T]):
    """In each round a block splits its value among its partners, and combines what they send it.

    ``split(value, k)`` gives k parts, and ``combine`` joins two like parts. It need not commute:
    partners are taken in the order of their numbers, as in a ``Merge`` on the same ``schedule``.
    Large arrays are sent from where they lie, so ``combine`` must not change its arguments.
    The methods are collective. ``traffic`` has an entry for each round, and one for the gathering.
    """

    def __init__(
        self,
        group: Group,
        schedule: Schedule,
        assignment: Assignment | None = None,
        *,
        split: Callable[[T, int], Sequence[T]] = np.array_split,  # type: ignore[assignment]
        combine: Callable[[T, T], T] = np.add,  # type: ignore[assignment]
    ) -> None:
        self._group, self._schedule, self._split, self._combine = group, schedule, split, combine
        self._holders = assignment or Contiguous(schedule.groups(0), group.size)
        if (self._holders.blocks, self._holders.ranks) != (schedule.groups(0), group.size):
            raise InputError(
                f"The schedule has {schedule.groups(0)} blocks and the group {group.size} ranks, "
                f"but the assignment deals {self._holders.blocks} to {self._holders.ranks}."
            )
        self.blocks = self._holders.blocks_of(group.rank)
        self.traffic = [Traffic() for _ in range(schedule.rounds + 1)]
        self._arrived: dict[tuple[int, ...], T] = {}

    def part_of(self, gid: int) -> int:
        """Which part of its group's result a block ends with, counted in the order of splitting."""
        part = 0
        for level in range(1, self._schedule.rounds + 1):
            partners = self._schedule.partners(level, gid)
            part = part * len(partners) + partners.index(gid)
        return part

    @perf.phase("swap")
    def reduce(self, values: Mapping[int, T]) -> dict[int, T]:
        """For each of this rank's ``blocks``, its part of its group's values combined."""
        [parts] = self._pipeline(1, lambda _: values, None)
        self._group.transport.wait(lambda: self._group.transport.quiet)
        return parts

    @perf.phase("swap")
    def gather(
        self,
        bands: int,
        values: Callable[[int], Mapping[int, T]],
        deliver: Callable[[T], object],
        *,
        finish: Callable[[T], T] = lambda part: part,
        room: Room | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """Reduce ``values(n)`` for each ``n`` below ``bands``, and ``deliver`` the parts on rank 0.

        Bands follow each other through the rounds, so one travels while the next is combined.
        ``finish`` has each part before it leaves for rank 0, and ``room`` makes the arrays in which
        large ones land. ``meanwhile`` runs when nothing is left to do but wait.
        """
        transport, tag = self._group.transport, self._group.transport.new_tag()
        rank, size = self._group.rank, self._group.size
        senders = _senders(rank, size)
        due = sum(1 if _senders(sender, size) else bands for sender in senders)
        held: list[T] = []  # a rank that others send to passes on all at once, at the end
        keep = held.append if rank else deliver

        def received() -> int:
            return len([list(map(keep, parts)) for _, parts in transport.take(tag)])

        transport.receive_into(tag, None if rank else room)
        for parts in self._pipeline(bands, values, room):
            with self._counted(self.traffic[-1]):
                finished = map(finish, parts.values())
                if rank and not senders:
                    transport.lend(_receiver(rank), tag, list(finished))
                else:
                    list(map(keep, finished))
                due -= received()
        meanwhile()
        with self._counted(self.traffic[-1]):
            while due:
                transport.wait(lambda: transport.has_mail(tag))
                due -= received()
            if rank and senders:
                transport.lend(_receiver(rank), tag, held)
            transport.wait(lambda: transport.quiet)
        transport.receive_into(tag, None)

    def _pipeline(
        self, bands: int, values: Callable[[int], Mapping[int, T]], room: Room | None
    ) -> Iterator[dict[int, T]]:
        """At each step a band sets out, and each of those before it goes on by one round."""
        transport, tag = self._group.transport, self._group.transport.new_tag()
        transport.receive_into(tag, room)
        if not self._group.same((bands, self._schedule.radices)):
            raise InputError("The ranks disagree on the radices, or on the number of bands.")
        under_way: deque[Iterator[dict[int, T] | None]] = deque()
        for step in range(bands + self._schedule.rounds):
            if step < bands:
                under_way.appendleft(self._journey(tag, step, values(step)))
            for parts in list(map(next, under_way)):
                if parts is not None:
                    under_way.pop()
                    yield parts
        transport.receive_into(tag, None)

    def _journey(
        self, tag: int, band: int, given: Mapping[int, T]
    ) -> Iterator[dict[int, T] | None]:
        """One band's rounds. It pauses whenever it has sent, and yields the result at the end."""
        if given.keys() != set(self.blocks):
            raise InputError(f"This rank has the blocks {[*self.blocks]}, not {[*given]}.")
        values = dict(given)
        for level, traffic in enumerate(self.traffic[:-1], 1):
            with self._counted(traffic):
                for gid in self.blocks:
                    self._scatter(tag, band, level, gid, values.pop(gid))
            yield None
            with self._counted(traffic):
                for gid in self.blocks:
                    senders = self._schedule.partners(level, gid)
                    parts = (self._awaited(tag, (band, level, sender, gid)) for sender in senders)
                    values[gid] = functools.reduce(self._combine, parts)
        yield values

    def _scatter(self, tag: int, band: int, level: int, gid: int, value: T) -> None:
        partners = self._schedule.partners(level, gid)
        parts = self._split(value, len(partners))
        if len(parts) != len(partners):
            raise InputError(f"A value was split in {len(parts)} parts, not in {len(partners)}.")
        for turn in range(len(partners)):  # each begins elsewhere, so that none is swamped
            at = (partners.index(gid) + turn) % len(partners)
            message = (band, level, gid, partners[at]), parts[at]
            self._group.transport.lend(self._holders.rank_of(partners[at]), tag, message)

    def _awaited(self, tag: int, key: tuple[int, ...]) -> T:
        transport = self._group.transport
        while key not in self._arrived:
            transport.wait(lambda: transport.has_mail(tag))
            self._arrived.update(message for _, message in transport.take(tag))
        return self._arrived.pop(key)

    @contextmanager
    def _counted(self, traffic: Traffic) -> Iterator[Any]:
        sent, start = self._group.transport.bytes_sent, time.perf_counter()
        yield
        traffic.bytes_sent += self._group.transport.bytes_sent - sent
        traffic.seconds += time.perf_counter() - start


def _receiver(rank: int) -> int:
    """The next on the way to rank 0: ``rank`` without its last digit that is not 0."""
    step = _FAN_IN
    while rank % step == 0:
        step *= _FAN_IN
    return rank - rank % step


def _senders(rank: int, size: int) -> list[int]:
    """The ranks whose ``_receiver`` is ``rank``."""
    found: list[int] = []
    step = 1
    while step < size and rank % (step * _FAN_IN) == 0:
        found += range(rank + step, min(rank + step * _FAN_IN, size), step)
        step *= _FAN_IN
    return found
