"""A block with its time steps and its waiting particles, and load balancing between ranks."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.tracing.flows import Region, Selection, Values
from parablocks.analysis.tracing.particles import HOST, NOWHERE, wanted_cells
from parablocks.base.types import Floats, Indices
from parablocks.comm import Balance, Box, Group, Layout, Load, Move, migrate
from parablocks.comm.balance import LEAST_SECONDS
from parablocks.comm.query import joined

USUAL_SECONDS = 5e-8  # for a step, until some have been measured

_SUBBLOCKS_PER_RANK = 8  # a block is cut until no part has over 1/8 of a rank's fair share
_RATES = 0.5, 2  # how far from the mean a block's measured time for a step is believed


@dataclass
class TracingBlock:
    region: Region
    home_rank: int  # the rank, and its block, to which each time step's input comes
    home: int
    cuts: tuple[Selection, ...] = ()  # which take this block's values out of its home block's
    levels: dict[int, Values] = field(default_factory=dict)  # by the number of their time step
    waiting: list[Floats] = field(default_factory=list)  # particles for a later epoch or time step
    seconds: float = 0  # the work that has been measured in it
    steps: int = 0

    def part(self, core: Box, particles: Floats, stays: bool) -> TracingBlock:
        region, cut = self.region.part_that_stays(core) if stays else self.region.part(core)
        levels = {step: cut.of(values) for step, values in self.levels.items()}
        particles[:, HOST] = NOWHERE
        waiting = [particles] if len(particles) else []
        return replace(self, region=region, cuts=(*self.cuts, cut), levels=levels, waiting=waiting)


@dataclass
class _Subblock:
    """A box of a block with the particles that wait in it, or else its two ``halves``."""

    core: Box
    rows: Indices
    centre: tuple[int, ...]
    halves: tuple[_Subblock, ...] = ()
    rank: int = 0

    @classmethod
    def of(cls, core: Box, rows: Indices, cells: Indices, most: float) -> _Subblock:
        """Cut at the middle particle of the longest axis, until no part has more than ``most``.

        ``cells`` has a row for each axis.
        """
        if not len(rows):
            return cls(core, rows, core.centre)
        low, high = cells.min(axis=1), cells.max(axis=1)
        subblock = cls(core, rows, tuple(((low + high) // 2).tolist()))
        axis = int((high - low).argmax())
        if len(rows) > most and high[axis] > low[axis]:
            middle = np.partition(cells[axis], len(rows) // 2)[len(rows) // 2]
            at = int(max(middle, low[axis] + 1))
            is_below, (lower, upper) = cells[axis] < at, core.halves(axis, at)
            sides = (lower, is_below), (upper, ~is_below)
            subblock.halves = tuple(
                cls.of(box, rows[own], cells.compress(own, axis=1), most) for box, own in sides
            )
        return subblock

    def leaves(self) -> Iterator[_Subblock]:
        for half in self.halves:
            yield from half.leaves()
        if not self.halves:
            yield self

    def assigned(self) -> Iterator[tuple[_Subblock, int]]:
        """The largest subblocks that go to one rank whole, with that rank."""
        if len(ranks := {leaf.rank for leaf in self.leaves()}) == 1:
            yield self, ranks.pop()
        else:
            for half in self.halves:
                yield from half.assigned()


class Progress(NamedTuple):
    """The work of all ranks at a pause.

    Attributes:
        waiting: The particles that go on.
        seconds, steps: What has been measured so far.
        total, busiest: The seconds for one more step of each: on all ranks, and on the slowest.
    """

    waiting: int
    seconds: float
    steps: int
    total: float
    busiest: float

    @classmethod
    def of(cls, group: Group, blocks: Collection[TracingBlock]) -> Progress:
        """Collective."""
        waiting = sum(len(some) for block in blocks for some in block.waiting)
        seconds, steps = sum(b.seconds for b in blocks), sum(b.steps for b in blocks)
        own = waiting * (seconds / steps if steps else USUAL_SECONDS)
        return group.allreduce(cls(waiting, seconds, steps, own, own), cls._joined)

    def _joined(self, other: Progress) -> Progress:
        sums = map(operator.add, self[:-1], other[:-1])
        return Progress._make([*sums, max(self.busiest, other.busiest)])

    def seconds_in(self, block: TracingBlock) -> float:
        """What a step in ``block`` is expected to take."""
        mean = self.seconds / self.steps if self.steps else USUAL_SECONDS
        rate = block.seconds / block.steps / mean if block.steps else 1
        return mean * min(max(rate, _RATES[0]), _RATES[1])


@perf.phase("balance")
def rebalanced(
    layout: Layout,
    blocks: Mapping[int, TracingBlock],
    progress: Progress,
    steps: float,
    levels: float,
    always: bool,
) -> tuple[Layout, dict[int, TracingBlock], int] | None:
    """Assign the blocks anew, by the work of ``steps`` more for each particle, if that pays.

    Busy blocks are cut first. A block that moves must also be sent ``levels`` time steps. Returns
    the new layout, its blocks here, and how many of them came from elsewhere. Collective.
    """
    group, total, most = layout.group, steps * progress.total, steps * progress.busiest
    if not (always or most - total / group.size > max(LEAST_SECONDS, 0.1 * most)):
        return None

    seconds = {gid: steps * progress.seconds_in(block) for gid, block in blocks.items()}
    trees, loads = {}, []
    for gid, block in blocks.items():
        block.waiting = [joined(block.waiting)] if block.waiting else []
        cells = wanted_cells(block.waiting[0]) if block.waiting else np.zeros((0, 3), np.int64)
        core = block.region.core  # a particle may wait in its halo
        cells = np.clip(cells, core.start, np.subtract(core.stop, 1))
        largest = total / group.size / _SUBBLOCKS_PER_RANK / seconds[gid]
        trees[gid] = _Subblock.of(core, np.arange(len(cells)), cells.T.copy(), largest)
        each = next(iter(block.levels.values())).nbytes
        density = (block.region.size + each * levels) / core.size
        for leaf in trees[gid].leaves():
            size = round(density * leaf.core.size)
            loads.append(Load(leaf.centre, seconds[gid] * len(leaf.rows), size))
    balance = Balance(group, layout.domain, loads)
    if not (always or balance.pays):
        return None
    leaves = (leaf for tree in trees.values() for leaf in tree.leaves())
    for leaf, rank in zip(leaves, balance.ranks, strict=True):
        leaf.rank = rank

    parts = []
    for gid, block in blocks.items():
        for subblock, rank in trees[gid].assigned():
            part = block
            if subblock is not trees[gid]:
                particles = block.waiting[0][subblock.rows]
                part = block.part(subblock.core, particles, stays=rank == group.rank)
            parts.append((part, rank))
    numbered = enumerate(parts, group.offset(len(parts))[0])
    moves = (Move(gid, part.region.core, rank, part) for gid, (part, rank) in numbered)
    layout, arrived = migrate(group, layout.domain, moves)
    return layout, arrived, len(arrived) - sum(rank == group.rank for _, rank in parts)
