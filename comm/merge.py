"""Merge reduction over blocks (Peterka et al., "Scalable Parallel Building Blocks", 2011)."""

from __future__ import annotations

import math
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

import numpy as np

from parablocks import perf
from parablocks.comm.assignment import Assignment, Contiguous
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.group import folded
from parablocks.comm.layout import Layout, RegularLayout
from parablocks.comm.query import ask, send_items
from parablocks.comm.schedule import Radices, Schedule
from parablocks.comm.subgroups import Combine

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
        if isinstance(layout, RegularLayout) and blocks in (None, layout.decomposition.blocks):
            counts, self._leaves = layout.decomposition.counts, {gid: gid for gid in layout.cores}
            first, self._are_leaves = layout.assignment, True
        else:
            counts, self._leaves = _leaves_of(layout, blocks)
            first, self._are_leaves = Contiguous(math.prod(counts), self._group.size), False
        self.schedule = Schedule(counts, radices)
        above = map(self.schedule.groups, range(1, self.schedule.rounds + 1))
        self._assignments: list[Assignment] = [first, *(Contiguous(n, first.ranks) for n in above)]

    def group_of(self, gid: int) -> int:
        """The number of the final group that this rank's block ``gid`` belongs to."""
        number = self._leaves[gid]
        for level in range(self.schedule.rounds):
            number = self.schedule.parent(level, number)
        return number

    @perf.phase("merge")
    def reduce(
        self,
        values: Mapping[int, T],
        combine: Combine[T] = operator.add,
        finish: Callable[[T], T] = lambda value: value,
    ) -> dict[int, T]:
        """Combine the blocks' values up the tree.

        Args:
            values: The value of each of this rank's blocks, by its global id.
            combine: Joins two values, and must be associative. A group's members are combined in
                the order of their numbers, each as soon as it and those before it have arrived.
            finish: Is applied to each group's value after every round, and may shrink it.

        Returns:
            The value of each final group whose root is this rank, by the group's number.
        """
        rank, held = self._group.rank, self._leaf_values(values, combine)
        for level in range(1, self.schedule.rounds + 1):
            below, here = self._assignments[level - 1 : level + 1]
            groups = here.blocks_of(rank)
            due = {number: deque(self.schedule.members(level, number)) for number in groups}
            parents = ((self.schedule.parent(level - 1, n), n) for n in below.blocks_of(rank))
            sending = ((here.rank_of(parent), (parent, n, held.pop(n))) for parent, n in parents)
            early: dict[int, list[T]] = {}
            merged: dict[int, list[T]] = {number: [] for number in groups}
            for parent, member, value in self._round(sending, sum(map(len, due.values()))):
                early[member] = value
                while due[parent] and due[parent][0] in early:
                    following = early.pop(due[parent].popleft())
                    merged[parent] = folded(combine, merged[parent] + following)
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
            received = dict(self._round(sending, len(set(parents.values()))))
            held = {number: received[parent] for number, parent in parents.items()}
        if not self._are_leaves:
            rank_of = self._assignments[0].rank_of
            requests = ((rank_of(leaf), leaf, leaf) for leaf in set(self._leaves.values()))
            held = dict(ask(self._group, requests, held.__getitem__))
        return {gid: held[leaf][0] for gid, leaf in self._leaves.items() if held[leaf]}

    def all_reduce(
        self, values: Mapping[int, T], combine: Combine[T] = operator.add
    ) -> dict[int, T]:
        """For each block of this rank, the ``values`` of its group, joined by ``combine``."""
        return self.broadcast(self.reduce(values, combine))

    def _leaf_values(self, values: Mapping[int, T], combine: Combine[T]) -> dict[int, list[T]]:
        """For each leaf of this rank, its value in a list, which is empty if it has none."""
        held: dict[int, list[T]] = {n: [] for n in self._assignments[0].blocks_of(self._group.rank)}
        if self._are_leaves:
            return held | {gid: [value] for gid, value in values.items()}
        rank_of, leaves = self._assignments[0].rank_of, self._leaves
        items = ((rank_of(leaves[gid]), (leaves[gid], gid, value)) for gid, value in values.items())
        for leaf, _, value in sorted(send_items(self._group, items), key=lambda item: item[:2]):
            held[leaf] = folded(combine, [*held[leaf], value])
        return held

    def _round(self, sending: Iterable[tuple[int, T]], expected: int) -> Iterator[T]:
        """Send each message to its rank, and yield the ``expected`` ones as they come."""
        transport = self._group.transport
        tag = transport.new_tag()
        for rank, message in sending:
            transport.send(rank, tag, message)
        while expected:
            for message in transport.receive_some(tag):
                expected -= 1
                yield message
                perf.progress.report()
        transport.wait_until_quiet()


def _leaves_of(layout: Layout, leaves: int | None) -> tuple[tuple[int, ...], dict[int, int]]:
    """The shape of a lattice of ``leaves``, and the leaf of each block here.

    Blocks that form a lattice themselves each get their own.
    """
    group, cores, shape = layout.group, layout.cores, layout.domain.shape
    here = [{core.start[axis] for core in cores.values()} for axis in range(len(shape))]
    blocks, starts = group.allreduce(
        (len(cores), here), lambda a, b: (a[0] + b[0], list(map(operator.or_, a[1], b[1])))
    )
    cuts = list(map(sorted, starts))
    counts = tuple(map(len, cuts))
    if math.prod(counts) == blocks == (leaves or blocks):
        places = {gid: tuple(map(list.index, cuts, core.start)) for gid, core in cores.items()}
        return counts, {gid: int(np.ravel_multi_index(at, counts)) for gid, at in places.items()}
    regular = Decomposition(shape, leaves or blocks)
    centres = np.array([core.centre for core in cores.values()], np.int64).reshape(-1, len(shape))
    return regular.counts, dict(zip(cores, regular.owners(centres).tolist(), strict=True))
