"""Merge reduction over blocks (Peterka et al., "Scalable Parallel Building Blocks", 2011)."""

from __future__ import annotations

import functools
import math
import operator
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from parablocks import perf
from parablocks.comm.assignment import Assignment, Contiguous
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.layout import Layout, RegularLayout
from parablocks.comm.schedule import Radices, Schedule
from parablocks.perf import progress

T = TypeVar("T")


class Merge:
    """A tree reduction over blocks. The constructor and the methods that send are collective.

    In each round, groups of neighbouring blocks merge into a root. The roots are spread evenly over
    the ranks.

    Args:
        layout: The blocks.
        radices: How many merge in each round, or a target for that, as for ``Schedule``.
        blocks: The number of the tree's leaves, which form a regular lattice; by default the number
            of blocks. An irregular block goes to the leaf in which it lies.

    >>> from parablocks.comm import Decomposition, Group, Merge, RegularLayout
    >>> layout = RegularLayout(Group(), Decomposition((60, 40), blocks=12))
    >>> Merge(layout, [4, 3]).reduce({gid: core.size for gid, core in layout.cores.items()})
    {0: 2400}
    """

    def __init__(self, layout: Layout, radices: Radices = None, *, blocks: int | None = None):
        self._group = layout.group
        self._are_leaves = False
        if isinstance(layout, RegularLayout) and blocks in (None, layout.decomposition.blocks):
            counts, self._leaves = layout.decomposition.counts, {gid: gid for gid in layout.cores}
            first, self._are_leaves = layout.assignment, True
        else:
            counts, self._leaves = _leaves_of(layout, blocks)
            first = Contiguous(math.prod(counts), self._group.size)
        self.schedule = Schedule(counts, radices)
        above = map(self.schedule.groups, range(1, self.schedule.rounds + 1))
        self._assignments: list[Assignment] = [first, *(Contiguous(n, first.ranks) for n in above)]

    def group_of(self, gid: int) -> int:
        """The group in which a block of this rank ends."""
        number = self._leaves[gid]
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
        """Combine the blocks' values up the tree.

        Args:
            values: For each block of this rank, by its global id.
            combine: It must be associative. A group's members are combined in the order of their
                numbers, each as soon as it and those before it have arrived.
            finish: Is applied to each group's value after every round, and may shrink it.

        Returns:
            The value of each final group whose root is this rank, by the group's number.
        """
        held = self._leaf_values(values, combine)
        for level in range(1, self.schedule.rounds + 1):
            groups = self._assignments[level].blocks_of(self._group.rank)
            due = {number: deque(self.schedule.members(level, number)) for number in groups}
            sending = (
                (self._assignments[level].rank_of(parent), (parent, member, held.pop(member)))
                for member in self._assignments[level - 1].blocks_of(self._group.rank)
                for parent in [self.schedule.parent(level - 1, member)]
            )
            early: dict[int, list[T]] = {}
            merged: dict[int, list[T]] = {number: [] for number in groups}
            for parent, member, value in self._round(sending, sum(map(len, due.values()))):
                early[member] = value
                while due[parent] and due[parent][0] in early:
                    following = early.pop(due[parent].popleft())
                    merged[parent] = _folded(combine, merged[parent] + following)
                    del following  # so that it is freed before the next one arrives
                if not due[parent]:
                    merged[parent] = list(map(finish, merged[parent]))
            held = merged
        return {number: value[0] for number, value in held.items() if value}

    @perf.phase("broadcast")
    def broadcast(self, roots: Mapping[int, T]) -> dict[int, T]:
        """For each block of this rank, its group's value. ``roots`` is as ``reduce`` returns it."""
        rank = self._group.rank
        held = {n: [roots[n]] if n in roots else [] for n in self._assignments[-1].blocks_of(rank)}
        for level in range(self.schedule.rounds, 0, -1):
            below, sending = self._assignments[level - 1], []
            for number, value in held.items():  # once to each rank, however many members it has
                ranks = {below.rank_of(member) for member in self.schedule.members(level, number)}
                sending += [(to, (number, value)) for to in sorted(ranks)]
            parents = {n: self.schedule.parent(level - 1, n) for n in below.blocks_of(rank)}
            received = dict(self._round(iter(sending), len(set(parents.values()))))
            held = {number: received[parent] for number, parent in parents.items()}
        if not self._are_leaves:
            asked = self._send_to_leaves(dict.fromkeys(self._leaves))
            replies = {
                to: {leaf: held[leaf] for leaf, *_ in leaves} for to, leaves in asked.items()
            }
            answers = self._group.exchange(replies).values()
            held = {leaf: value for answer in answers for leaf, value in answer.items()}
        return {gid: held[leaf][0] for gid, leaf in self._leaves.items() if held[leaf]}

    def all_reduce(
        self, values: Mapping[int, T], combine: Callable[[T, T], T] = operator.add
    ) -> dict[int, T]:
        """For each block of this rank, the values of its group combined."""
        return self.broadcast(self.reduce(values, combine))

    def _leaf_values(
        self, values: Mapping[int, T], combine: Callable[[T, T], T]
    ) -> dict[int, list[T]]:
        """For each leaf of this rank, its value in a list, which is empty if it has none."""
        held: dict[int, list[T]] = {n: [] for n in self._assignments[0].blocks_of(self._group.rank)}
        if self._are_leaves:
            return held | {gid: [value] for gid, value in values.items()}
        arrivals = (entry for entries in self._send_to_leaves(values).values() for entry in entries)
        for leaf, _, value in sorted(arrivals, key=lambda entry: entry[:2]):
            held[leaf] = _folded(combine, [*held[leaf], value])
        return held

    def _send_to_leaves(self, values: Mapping[int, T]) -> dict[int, list[tuple[int, int, T]]]:
        outgoing = defaultdict(list)
        for gid, value in values.items():
            leaf = self._leaves[gid]
            outgoing[self._assignments[0].rank_of(leaf)].append((leaf, gid, value))
        return self._group.exchange(outgoing)

    def _round(self, sending: Iterator[tuple[int, T]], expected: int) -> Iterator[T]:
        """Send each message to its rank, and yield the ``expected`` ones as they come."""
        transport = self._group.transport
        tag = transport.new_tag()
        for rank, message in sending:
            transport.send(rank, tag, message)
        while expected:
            for message in transport.receive_some(tag):
                expected -= 1
                yield message
                progress.report()
        transport.wait_until_quiet()


def _folded(combine: Callable[[T, T], T], values: list[T]) -> list[T]:
    """``values`` combined into a list of one, or an empty list if there are none."""
    return [functools.reduce(combine, values)] if values else []


def _leaves_of(layout: Layout, leaves: int | None) -> tuple[tuple[int, ...], dict[int, int]]:
    """The shape of a lattice of ``leaves``, and the leaf of each block here.

    Blocks that form a lattice themselves each get their own.
    """
    group, cores, shape = layout.group, layout.cores, layout.domain.shape
    blocks = group.allreduce(len(cores))
    here = [{core.start[axis] for core in cores.values()} for axis in range(len(shape))]
    cuts = list(map(sorted, group.allreduce(here, lambda a, b: list(map(operator.or_, a, b)))))
    counts = tuple(map(len, cuts))
    if math.prod(counts) == blocks == (leaves or blocks):
        places = {gid: tuple(map(list.index, cuts, core.start)) for gid, core in cores.items()}
        return counts, {gid: int(np.ravel_multi_index(at, counts)) for gid, at in places.items()}
    regular = Decomposition(shape, leaves or blocks)
    centres = [np.add(core.start, core.stop) // 2 for core in cores.values()]
    owners = regular.owners(np.array(centres, np.int64).reshape(-1, len(shape)))
    return regular.counts, dict(zip(cores, owners.tolist(), strict=True))
