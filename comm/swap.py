"""Swap reduction over blocks: radix-k, for any values that can be split and combined."""

from __future__ import annotations

import functools
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.comm.assignment import Assignment, Contiguous
from parablocks.comm.group import Group
from parablocks.comm.schedule import Schedule
from parablocks.comm.wire import Allocator

T = TypeVar("T")

_FAN_IN = 32  # parts reach rank 0 along a tree, in which ranks are numbers to this base


@dataclass
class Traffic:
    """What one rank sent in a round, and how long it worked and waited there."""

    bytes_sent: int = 0
    seconds: float = 0.0


class Swap(Generic[T]):
    """A radix-k reduction: each block splits its value among its partners, and combines theirs.

    The methods that send are collective.

    Args:
        group: The ranks.
        schedule: Which blocks are partners in each round.
        assignment: The rank of each block; by default ``Contiguous``.
        split: ``split(value, count)`` cuts a value into that many parts.
        combine: Joins the same part of two blocks' values, in the order of the blocks' numbers.
            Large arrays are sent without a copy, so it must not change its arguments.

    Attributes:
        blocks: The global ids of this rank's blocks.
        traffic: What this rank has sent: a ``Traffic`` for each round, and one more for ``gather``.

    >>> from parablocks.comm import Group, Schedule, Swap
    >>> Swap(Group(), Schedule([2])).reduce({0: [1, 2], 1: [10, 20]})
    {0: array([11]), 1: array([22])}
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
        self._assignment = assignment or Contiguous(schedule.groups(0), group.size)
        if (self._assignment.blocks, self._assignment.ranks) != (schedule.groups(0), group.size):
            raise InputError(
                f"The schedule has {schedule.groups(0)} blocks and the group {group.size} ranks, "
                f"but the assignment has {self._assignment.blocks} and {self._assignment.ranks}."
            )
        self.blocks = self._assignment.blocks_of(group.rank)
        self.traffic = [Traffic() for _ in range(schedule.rounds + 1)]
        self._arrived: dict[tuple[int, ...], T] = {}

    def part_of(self, gid: int) -> int:
        """Which part of its group's result block ``gid`` ends with, in the order of splitting."""
        part = 0
        for level in range(1, self._schedule.rounds + 1):
            partners = self._schedule.partners(level, gid)
            part = part * len(partners) + partners.index(gid)
        return part

    @perf.phase("swap")
    def reduce(self, values: Mapping[int, T]) -> dict[int, T]:
        """Combine the values of all blocks, so that each block ends with one part of the result.

        Args:
            values: The value of each of this rank's ``blocks``, by its global id.

        Returns:
            The part that each of those blocks ends with. ``part_of`` says which part that is.
        """
        [parts] = self._pipeline(1, lambda _: values, None)
        self._group.transport.wait_until_quiet()
        return parts

    @perf.phase("swap")
    def gather(
        self,
        bands: int,
        values: Callable[[int], Mapping[int, T]],
        deliver: Callable[[T], object],
        *,
        finish: Callable[[T], T] = lambda part: part,
        allocate: Allocator | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        """Reduce a series of values, pipelined through the rounds, and send the parts to rank 0.

        Args:
            bands: The number of values in the series, such as the bands of an image.
            values: ``values(n)`` returns this rank's values for band ``n``, as ``reduce`` takes
                them.
            deliver: Is called on rank 0 with each part as it arrives.
            finish: Is applied to each part before it is sent to rank 0.
            allocate: Makes the arrays into which large parts are received.
            meanwhile: Runs once, when nothing is left to do but wait.
        """
        transport, tag = self._group.transport, self._group.transport.new_tag()
        rank, size = self._group.rank, self._group.size
        senders = _children(rank, size)
        due = sum(1 if _children(sender, size) else bands for sender in senders)
        held: list[T] = []  # a rank that others send to passes on all at once, at the end
        keep = held.append if rank else deliver

        def received() -> int:
            messages = transport.take(tag)
            for _, parts in messages:
                for part in parts:
                    keep(part)
            return len(messages)

        transport.receive_into(tag, None if rank else allocate)
        for parts in self._pipeline(bands, values, allocate):
            with self._counted(self.traffic[-1]):
                finished = map(finish, parts.values())
                if rank and not senders:
                    transport.send_zero_copy(_parent(rank), tag, list(finished))
                else:
                    for part in finished:
                        keep(part)
                due -= received()
        meanwhile()
        with self._counted(self.traffic[-1]):
            while due:
                transport.wait(lambda: transport.has_message(tag))
                due -= received()
            if rank and senders:
                transport.send_zero_copy(_parent(rank), tag, held)
            transport.wait_until_quiet()
        transport.receive_into(tag, None)

    def _pipeline(
        self, bands: int, values: Callable[[int], Mapping[int, T]], allocate: Allocator | None
    ) -> Iterator[dict[int, T]]:
        """At each step a band starts, and each of those before it advances by one round."""
        transport, tag = self._group.transport, self._group.transport.new_tag()
        transport.receive_into(tag, allocate)
        if not self._group.same((bands, self._schedule.radices)):
            raise InputError("The ranks disagree on the radices, or on the number of bands.")
        under_way: deque[Iterator[dict[int, T] | None]] = deque()
        for step in range(bands + self._schedule.rounds):
            if step < bands:
                under_way.appendleft(self._rounds_of(tag, step, values(step)))
            for parts in list(map(next, under_way)):
                if parts is not None:
                    under_way.pop()
                    yield parts
        transport.receive_into(tag, None)

    def _rounds_of(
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
                    parts = (self._receive(tag, (band, level, sender, gid)) for sender in senders)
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
            rank = self._assignment.rank_of(partners[at])
            self._group.transport.send_zero_copy(rank, tag, message)

    def _receive(self, tag: int, key: tuple[int, ...]) -> T:
        while key not in self._arrived:
            self._arrived.update(self._group.transport.receive_some(tag))
        return self._arrived.pop(key)

    @contextmanager
    def _counted(self, traffic: Traffic) -> Iterator[None]:
        sent, start = self._group.transport.bytes_sent, time.perf_counter()
        yield
        traffic.bytes_sent += self._group.transport.bytes_sent - sent
        traffic.seconds += time.perf_counter() - start


def _parent(rank: int) -> int:
    """The next rank towards rank 0: ``rank`` without its last digit that is not 0."""
    step = _FAN_IN
    while rank % step == 0:
        step *= _FAN_IN
    return rank - rank % step


def _children(rank: int, size: int) -> list[int]:
    """The ranks whose ``_parent`` is ``rank``."""
    found: list[int] = []
    step = 1
    while step < size and rank % (step * _FAN_IN) == 0:
        found += range(rank + step, min(rank + step * _FAN_IN, size), step)
        step *= _FAN_IN
    return found
