"""Merge reduction over blocks (Peterka et al., "Scalable Parallel Building Blocks", 2011)."""

from __future__ import annotations

import functools
import math
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from parablocks import perf
from parablocks.comm.assignment import Assignment, Contiguous
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.layout import Layout, RegularLayout
from parablocks.comm.schedule import Radices, Schedule
from parablocks.perf import progress

T = TypeVar("T")


class Merge:
    """The blocks of ``layout`` on a ``Schedule``, with each round's roots dealt evenly to ranks.

    The schedule's leaves are a lattice of *seats*. Regular blocks are their own seats. Adopted ones
    take the seat where they lie, among ``blocks`` seats: by default as many as there are blocks.
    The constructor and the methods that send are collective.
    """

    def __init__(self, layout: Layout, radices: Radices = None, *, blocks: int | None = None):
        self._group = layout.group
        self._is_seated = False
        if isinstance(layout, RegularLayout) and blocks in (None, layout.decomposition.blocks):
            counts, self._seats = layout.decomposition.counts, {gid: gid for gid in layout.cores}
            leaves, self._is_seated = layout.assignment, True
        else:
            counts, self._seats = _seating(layout, blocks)
            leaves = Contiguous(math.prod(counts), self._group.size)
        self.schedule = Schedule(counts, radices)
        above = map(self.schedule.groups, range(1, self.schedule.rounds + 1))
        self._holders: list[Assignment] = [leaves, *(Contiguous(n, leaves.ranks) for n in above)]

    def group_of(self, gid: int) -> int:
        """The group in which a block of this rank ends."""
        number = self._seats[gid]
        for level in range(self.schedule.rounds):
            number = self.schedule.parent(level, number)
        return number

    @perf.phase("merge")
    def reduce(
        self,
        values: Mapping[int, T],
        combine: Callable[[T, T], T] = operator.add,
        finish: Callable[[T], T] = lambda value: value,
    ) -> dict[int, T]:
        """The last round's groups whose root is this rank, each with its blocks' values combined.

        A group's members are combined in the order of their numbers, each as soon as it and those
        before it have arrived. ``finish`` then has the group's value, in every round.
        """
        held = self._seated(values, combine)
        for level in range(1, self.schedule.rounds + 1):
            groups = self._holders[level].blocks_of(self._group.rank)
            due = {number: deque(self.schedule.members(level, number)) for number in groups}
            sending = (
                (self._holders[level].rank_of(parent), (parent, member, held.pop(member)))
                for member in self._holders[level - 1].blocks_of(self._group.rank)
                for parent in [self.schedule.parent(level - 1, member)]
            )
            early: dict[int, list[T]] = {}
            merged: dict[int, list[T]] = {number: [] for number in groups}
            for parent, member, value in self._round(sending, sum(map(len, due.values()))):
                early[member] = value
                while due[parent] and due[parent][0] in early:
                    merged[parent] = _folded(
                        combine, merged[parent] + early.pop(due[parent].popleft())
                    )
                if not due[parent]:
                    merged[parent] = list(map(finish, merged[parent]))
            held = merged
        return {number: value[0] for number, value in held.items() if value}

    @perf.phase("broadcast")
    def broadcast(self, roots: Mapping[int, T]) -> dict[int, T]:
        """For each block of this rank, its group's value. ``roots`` is as ``reduce`` returns it."""
        rank = self._group.rank
        held = {n: [roots[n]] if n in roots else [] for n in self._holders[-1].blocks_of(rank)}
        for level in range(self.schedule.rounds, 0, -1):
            below, sending = self._holders[level - 1], []
            for number, value in held.items():  # once to each rank, however many members it has
                ranks = {below.rank_of(member) for member in self.schedule.members(level, number)}
                sending += [(to, (number, value)) for to in sorted(ranks)]
            parents = {n: self.schedule.parent(level - 1, n) for n in below.blocks_of(rank)}
            heard = dict(self._round(iter(sending), len(set(parents.values()))))
            held = {number: heard[parent] for number, parent in parents.items()}
        if not self._is_seated:
            asked = self._to_seats(dict.fromkeys(self._seats))
            replies = {to: {seat: held[seat] for seat, *_ in seats} for to, seats in asked.items()}
            held = {
                s: v for reply in self._group.exchange(replies).values() for s, v in reply.items()
            }
        return {gid: held[seat][0] for gid, seat in self._seats.items() if held[seat]}

    def all_reduce(
        self, values: Mapping[int, T], combine: Callable[[T, T], T] = operator.add
    ) -> dict[int, T]:
        """For each block of this rank, the values of its group combined."""
        return self.broadcast(self.reduce(values, combine))

    def _seated(self, values: Mapping[int, T], combine: Callable[[T, T], T]) -> dict[int, list[T]]:
        """For each seat of this rank, its value in a list, which is empty if it has none."""
        held: dict[int, list[T]] = {n: [] for n in self._holders[0].blocks_of(self._group.rank)}
        if self._is_seated:
            return held | {gid: [value] for gid, value in values.items()}
        arrivals = (entry for entries in self._to_seats(values).values() for entry in entries)
        for seat, _, value in sorted(arrivals, key=lambda entry: entry[:2]):
            held[seat] = _folded(combine, [*held[seat], value])
        return held

    def _to_seats(self, values: Mapping[int, T]) -> dict[int, list[tuple[int, int, T]]]:
        outgoing = defaultdict(list)
        for gid, value in values.items():
            seat = self._seats[gid]
            outgoing[self._holders[0].rank_of(seat)].append((seat, gid, value))
        return self._group.exchange(outgoing)

    def _round(self, sending: Iterator[tuple[int, Any]], expected: int) -> Iterator[Any]:
        """Send each message to its rank, and yield the ``expected`` ones as they come."""
        transport = self._group.transport
        tag = transport.new_tag()
        for rank, message in sending:
            transport.send(rank, tag, message)
        while expected:
            transport.wait(lambda: transport.has_mail(tag))
            for _, message in transport.take(tag):
                expected -= 1
                yield message
                progress.report()
        transport.wait(lambda: transport.quiet)


def _folded(combine: Callable[[T, T], T], values: list[T]) -> list[T]:
    return [functools.reduce(combine, values)] if values else []


def _seating(layout: Layout, seats: int | None) -> tuple[tuple[int, ...], dict[int, int]]:
    """A lattice of seats, and the seat of each block here: its own if the blocks form a lattice."""
    group, cores, shape = layout.group, layout.cores, layout.domain.shape
    blocks = group.allreduce(len(cores))
    here = [{core.start[axis] for core in cores.values()} for axis in range(len(shape))]
    cuts = list(map(sorted, group.allreduce(here, lambda a, b: list(map(operator.or_, a, b)))))
    counts = tuple(map(len, cuts))
    if math.prod(counts) == blocks == (seats or blocks):
        places = {gid: tuple(map(list.index, cuts, core.start)) for gid, core in cores.items()}
        return counts, {gid: int(np.ravel_multi_index(at, counts)) for gid, at in places.items()}
    regular = Decomposition(shape, seats or blocks)
    centres = [np.add(core.start, core.stop) // 2 for core in cores.values()]
    owners = regular.owners(np.array(centres, np.int64).reshape(-1, len(shape)))
    return regular.counts, dict(zip(cores, owners.tolist(), strict=True))
