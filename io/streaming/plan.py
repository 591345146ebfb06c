"""A plan: the volume cut into a lattice of *jobs*, and who has which job when.

A *cache block* is a slab across one axis, and all ranks work on it in the same *step*, a job each.
A job's *place* counts along each axis in the direction of travel.

A job reads only its own box. What it works on lags behind that by the width of the halo, so all
that it lacks was read upstream, and layers are only ever handed downstream.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parablocks.comm import Box
from parablocks.comm.box import Index
from parablocks.comm.channel import WINDOW
from parablocks.io.streaming.source import Demand, Source


class Job(NamedTuple):
    """It ``reads`` one box, ``holds`` that with what came from upstream, and works on ``core``."""

    reads: Box
    holds: Box
    core: Box

    def inflow(self, axis: int) -> Box:
        """What comes along ``axis``. The earlier axes' layers come with it, and so the corners."""
        start = self.holds.start[: axis + 1] + self.reads.start[axis + 1 :]
        stop = self.holds.stop[: axis + 1] + self.reads.stop[axis + 1 :]
        if self.holds.start[axis] < self.reads.start[axis]:
            return Box(start, stop).halves(axis, self.reads.start[axis])[0]
        return Box(start, stop).halves(axis, self.reads.stop[axis])[1]


class Choice(NamedTuple):
    """The number of the rule that put the plan before a ``rival``; 0 for a lack of room."""

    rival: str
    rule: int


@dataclass(frozen=True)
class Plan:
    """``steps`` cache blocks follow each other along ``axis``, each in ``split`` jobs per axis.

    If it ``is_copied``, the data is first decoded into a scratch file, and ``source`` is that.
    The computation may take ``workspace`` bytes, beside what it asked for each value.
    """

    source: Source
    demand: Demand
    budget: int
    ranks: int
    axis: int
    split: Index
    steps: int
    workspace: int = 0
    is_copied: bool = False
    shape_choices: tuple[Choice, ...] = ()
    split_choices: tuple[Choice, ...] = ()

    @property
    def directions(self) -> Index:
        """With ``axis``, the complete access pattern: where it is free, it follows the file."""
        return tuple(dependency or 1 for dependency in self.demand.dependencies)

    @property
    def counts(self) -> Index:
        """The jobs along each axis of the volume."""
        return tuple(
            min(jobs * self.steps, len(self.source.seams(axis)) - 1) if axis == self.axis else jobs
            for axis, jobs in enumerate(self.split)
        )

    @property
    def job_shape(self) -> Index:
        """No job reads more along any axis."""
        return tuple(_widest(self.source, axis, count) for axis, count in enumerate(self.counts))

    @property
    def held_shape(self) -> Index:
        axes = enumerate(zip(self.job_shape, self.source.shape, strict=True))
        return tuple(min(size + self.demand.overlap(axis), whole) for axis, (size, whole) in axes)

    @property
    def block_shape(self) -> Index:
        shape, axis = list(self.source.shape), self.axis
        shape[axis] = min(self.job_shape[axis] * self.split[axis], shape[axis])
        return tuple(shape)

    @property
    def memory(self) -> int:
        """The most bytes that a rank takes, the ``workspace`` included."""
        held, source, demand = self.held_shape, self.source, self.demand
        size = math.prod(held) * (min(self.steps, 2) * source.value_bytes + demand.value_bytes)
        for axis, count in enumerate(self.counts):
            face = math.prod(held) // held[axis] * (count > 1)
            result = face * demand.result_bytes * demand.passes_along(axis)
            layers = face * min(demand.overlap(axis), held[axis]) * source.value_bytes
            # A window of messages leaves and one arrives, and one is being packed.
            size += 2 * result + (2 * WINDOW + 1) * (result + layers) * (self.split[axis] > 1)
        return size + source.buffer_bytes + self.workspace

    @property
    def reads(self) -> int:
        """Over all ranks. Jobs differ by no more than a layer, so a few stand for all."""
        return _reads(self.source, self.counts)

    @property
    def block_reads(self) -> int:
        """Those that the cache blocks would take if they were not split."""
        blocks = min(self.steps, self.counts[self.axis])
        return _reads(self.source, tuple(blocks if a == self.axis else 1 for a in range(3)))

    @property
    def messages(self) -> int:
        """Those with layers or results, over all ranks. Each is answered by a short receipt."""
        counts, demand = self.counts, self.demand
        return sum(
            math.prod(counts) // counts[axis] * (counts[axis] - 1) * kinds
            for axis in range(3)
            for kinds in [bool(demand.overlap(axis)) + demand.passes_along(axis)]
            if self.split[axis] > 1
        )

    def places(self, rank: int) -> Iterator[Index | None]:
        """Those of a rank's jobs, step by step; ``None`` where it has none."""
        seat, counts = self.seat(rank), self.counts
        for step in range(self.steps):
            place = seat and _moved(seat, self.axis, step * self.split[self.axis])
            yield place if place and place[self.axis] < counts[self.axis] else None

    def seat(self, rank: int) -> Index | None:
        """The place of a rank's first job; ``None`` for a rank that is left over."""
        if rank >= math.prod(self.split):
            return None
        return tuple(map(int, np.unravel_index(rank, self.split)))

    def rank_at(self, place: Index) -> int:
        return int(np.ravel_multi_index(place, self.split, "wrap"))

    def neighbour(self, place: Index, axis: int, by: int) -> Index | None:
        """The job upstream for -1, or downstream for 1, if there is one."""
        return _moved(place, axis, by) if 0 <= place[axis] + by < self.counts[axis] else None

    def job(self, place: Index) -> Job:
        spans = zip(*map(self._spans, range(3), place, self.counts), strict=True)
        return Job(*(Box(*zip(*box, strict=True)) for box in spans))

    def _spans(self, axis: int, place: int, count: int) -> tuple[tuple[int, int], ...]:
        size, (below, above) = self.source.shape[axis], (side[axis] for side in self.demand.halo)
        if self.directions[axis] > 0:
            a, b = (_cut(self.source, axis, count, n) for n in (place, place + 1))
            holds = max(a - below - above, 0), b
            return (a, b), holds, (max(a - above, 0), b if b == size else max(b - above, 0))
        a, b = (_cut(self.source, axis, count, count - n) for n in (place + 1, place))
        holds = a, min(b + below + above, size)
        return (a, b), holds, (a and min(a + below, size), min(b + below, size))


def _cut(source: Source, axis: int, count: int, number: int) -> int:
    seams = source.seams(axis)
    return seams[(len(seams) - 1) * number // count]


def _widest(source: Source, axis: int, count: int) -> int:
    seams = source.seams(axis)
    if isinstance(seams, range):
        return -(-source.shape[axis] // count)
    return int(np.diff(np.take(seams, (len(seams) - 1) * np.arange(count + 1) // count)).max())


def _reads(source: Source, counts: Index) -> int:
    if source.chunk_cuts:
        return source.reads(Box.of(source.shape))
    sizes = [
        [(thin, count - thick), (thin + 1, thick)]
        for size, count in zip(source.shape, counts, strict=True)
        for thin, thick in [divmod(size, count)]
    ]
    return sum(
        i * j * k * source.reads(Box.of((z, y, x)))
        for z, k in sizes[0]
        for y, j in sizes[1]
        for x, i in sizes[2]
    )


def _moved(place: Index, axis: int, by: int) -> Index:
    return (*place[:axis], place[axis] + by, *place[axis + 1 :])
