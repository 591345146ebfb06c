"""A plan: the volume cut into a lattice of *jobs*, and who has which job when.

It is made for a ``Source`` of data and a computation's ``Demand``. Axes are an array's: z, y, x.

A *cache block* is a slab across one axis, and all ranks work on it in the same *step*, a job each.
A job's *place* counts along each axis in the direction of travel.

A job reads only its own box. What it works on lags behind that by the width of the halo, so all
that it lacks was read upstream, and layers are only ever handed downstream.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from parablocks.comm import Box, InputError
from parablocks.comm.box import Index
from parablocks.comm.channel import WINDOW
from parablocks.comm.domain import Halo

SIEVE_BYTES = 2**19  # that reading takes beside its result, unless there are chunks to decode


class RodCost(NamedTuple):
    """The cost of reading. A *rod* is a run of values that follow one another in the file too.

    Attributes:
        seconds_per_read: The time that it takes to begin a read. Each rod takes one read.
        bytes_per_second: The rate at which a read goes on. Both defaults suit an SSD.
        short_bytes: A rod below this is too short to be worth a read, even if it saves messages.
    """

    seconds_per_read: float = 5e-5
    bytes_per_second: float = 1e9
    short_bytes: int = 2048

    def seconds(self, reads: int, size: int) -> float:
        return reads * self.seconds_per_read + size / self.bytes_per_second

    @property
    def break_even_bytes(self) -> int:
        """The length of a rod that takes as long to read as to begin reading."""
        return round(self.seconds_per_read * self.bytes_per_second)


@dataclass(frozen=True)
class Source:
    """How a volume is stored.

    Attributes:
        shape: The number of values along each axis.
        arrays: The number of arrays of that shape.
        value_bytes: The bytes that all those arrays together have at one index.
        order: The axes in the order in which they are stored, slowest first.
        cost: What reading costs.
        chunk_cuts: If the data is in chunks, the indices between them on each axis, with both ends.
        forward_only: Whether it can only be read by one rank, from its beginning to its end.
        buffer_bytes: The memory that reading takes, beside that for the values read.
        longest_rod: The most values that one rod can have.
    """

    shape: Index
    value_bytes: int
    order: Index = (0, 1, 2)
    cost: RodCost = field(default_factory=RodCost)
    arrays: int = 1
    chunk_cuts: tuple[Sequence[int], ...] | None = None
    forward_only: bool = False
    buffer_bytes: int = 0
    longest_rod: int = 2**62

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or min(self.shape) < 1 or sorted(self.order) != [0, 1, 2]:
            raise InputError(
                f"A source has the shape {self.shape} and the order {self.order}. It needs three "
                "lengths of 1 or more, and the axes 0, 1 and 2 in some order."
            )

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.value_bytes

    @property
    def long_axes(self) -> Index:
        """``order`` without the flat axes. The last is the *rod axis*."""
        return tuple(axis for axis in self.order if self.shape[axis] > 1) or self.order[-1:]

    def seams(self, axis: int) -> Sequence[int]:
        """Where an axis can be cut without reading anything twice."""
        return self.chunk_cuts[axis] if self.chunk_cuts else range(self.shape[axis] + 1)

    def rods(self, shape: Index) -> int:
        """The number of rods in a box of ``shape``."""
        outer = list(self.order)
        while outer and shape[outer[-1]] == self.shape[outer[-1]]:
            outer.pop()
        rods = math.prod(shape[axis] for axis in outer[:-1])
        return self.arrays * max(rods, -(-math.prod(shape) // self.longest_rod))

    def copied(self) -> Source:
        """The same values once they are decoded into a plain file."""
        plain = Source(self.shape, self.value_bytes, self.order, self.cost, self.arrays)
        return replace(plain, buffer_bytes=min(SIEVE_BYTES, self.size))


@dataclass(frozen=True)
class Demand:
    """What a computation asks of the blocks that it is given.

    Attributes:
        dependencies: For each axis, 1 if lower indices must come first, -1 if higher ones must, and
            0 if the order is free. The paper calls this the dependency descriptor.
        halo: How far it looks beyond the values that it works on.
        value_bytes: The memory that it needs for each value of a block, beside the block itself.
        fixed_bytes: The memory that it needs whatever the blocks' size is.
        wanted_bytes: How much more memory it could make use of.
        result_bytes: What it passes along each dependency, for each value of a block's face.
    """

    dependencies: Index = (0, 0, 0)
    halo: Halo = Halo((0, 0, 0), (0, 0, 0))  # noqa: RUF009
    value_bytes: int = 0
    fixed_bytes: int = 0
    wanted_bytes: int = 0
    result_bytes: int = 0

    def __post_init__(self) -> None:
        if len(self.dependencies) != 3 or not set(self.dependencies) <= {-1, 0, 1}:
            raise InputError(
                f"The dependencies are {self.dependencies}, and must be -1, 0 or 1 for each of "
                "z, y and x."
            )
        if any(len(side) != 3 or min(side) < 0 for side in self.halo):
            raise InputError(f"{self.halo} must have three widths of 0 or more on each side.")

    def overlap(self, axis: int) -> int:
        """The layers that neighbouring blocks both hold."""
        return self.halo[0][axis] + self.halo[1][axis]

    def passes_along(self, axis: int) -> bool:
        return bool(self.result_bytes and self.dependencies[axis])


class JobBoxes(NamedTuple):
    """A job ``reads`` one box, ``holds`` that with what came from upstream, and owns ``core``."""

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


@dataclass(frozen=True)
class Plan:
    """How the ranks go through a volume. ``make_plan`` makes one.

    Attributes:
        source, demand, budget, ranks: The arguments of ``make_plan``.
        axis: The axis along which the cache blocks follow each other.
        steps: The number of cache blocks.
        split: Into how many jobs a cache block is split along each axis. A job is one rank's part.
        workspace: The bytes that the computation may take, beside those for each value.
        is_copied: Whether the data is first decoded into a scratch file, which ``source`` is then.
        shape_choices, split_choices: The axes that ``axis`` and ``split`` might have been instead,
            each with the number of the rule against them, or 0 for no room.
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
    shape_choices: tuple[tuple[str, int], ...] = ()
    split_choices: tuple[tuple[str, int], ...] = ()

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
        for axis in (axis for axis, count in enumerate(self.counts) if count > 1):
            face = math.prod(held) // held[axis]
            result = face * demand.result_bytes if demand.passes_along(axis) else 0
            layers = face * min(demand.overlap(axis), held[axis]) * source.value_bytes
            size += 2 * result
            if self.split[axis] > 1:  # a window of messages leaves, one arrives, and one is packed
                size += (2 * WINDOW + 1) * (result + layers)
        return size + source.buffer_bytes + self.workspace

    @property
    def reads(self) -> int:
        """The number of reads on all ranks together."""
        return _reads(self.source, self.counts)

    @property
    def block_reads(self) -> int:
        """The reads that the cache blocks would take if they were not split."""
        blocks = min(self.steps, self.counts[self.axis])
        return _reads(self.source, tuple(blocks if a == self.axis else 1 for a in range(3)))

    @property
    def messages(self) -> int:
        """The messages with layers or results on all ranks. Each is answered by a short receipt."""
        demand, jobs = self.demand, math.prod(self.counts)
        channels = [*filter(demand.overlap, range(3)), *filter(demand.passes_along, range(3))]
        return sum(jobs - jobs // self.counts[axis] for axis in channels if self.split[axis] > 1)

    def places(self, rank: int) -> Iterator[Index | None]:
        """The places of a rank's jobs, step by step; ``None`` where it has none."""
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

    def job(self, place: Index) -> JobBoxes:
        spans = zip(*map(self._spans, range(3), place, self.counts), strict=True)
        return JobBoxes(*(Box(*zip(*box, strict=True)) for box in spans))

    def _spans(self, axis: int, place: int, count: int) -> tuple[tuple[int, int], ...]:
        """The start and stop along ``axis`` of each of a job's boxes."""
        size, (below, above) = self.source.shape[axis], (side[axis] for side in self.demand.halo)
        if self.directions[axis] > 0:
            a, b = (_cut(self.source, axis, count, n) for n in (place, place + 1))
            holds = max(a - below - above, 0), b
            return (a, b), holds, (max(a - above, 0), b if b == size else max(b - above, 0))
        a, b = (_cut(self.source, axis, count, count - n) for n in (place + 1, place))
        holds = a, min(b + below + above, size)
        return (a, b), holds, (min(a + below, size) if a else 0, min(b + below, size))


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
        return source.arrays * math.prod(len(cuts) - 1 for cuts in source.chunk_cuts)
    sizes = []  # for each axis, the two thicknesses of its jobs, and how many have each
    for size, count in zip(source.shape, counts, strict=True):
        thin, thick_jobs = divmod(size, count)
        sizes.append([(thin, count - thick_jobs), (thin + 1, thick_jobs)])
    return sum(i * j * k * source.rods((z, y, x)) for (z, k), (y, j), (x, i) in product(*sizes))


def _moved(place: Index, axis: int, by: int) -> Index:
    return (*place[:axis], place[axis] + by, *place[axis + 1 :])
