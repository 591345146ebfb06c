"""What the planner knows of a data source and of a computation. Axes are an array's: z, y, x."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from parablocks.comm import Box, InputError
from parablocks.comm.box import Index
from parablocks.comm.domain import Halo

SIEVE_BYTES = 2**19  # that reading takes beside its result, unless there are chunks to decode


class RodCost(NamedTuple):
    """The cost of reading. A *rod* is a run of values that follow one another in the file too.

    Attributes:
        seconds_per_read, bytes_per_second: Each rod takes one read. The defaults suit an SSD.
        short_bytes: A rod below this is too short to be worth a read.
    """

    seconds_per_read: float = 5e-5
    bytes_per_second: float = 1e9
    short_bytes: int = 2048

    def seconds(self, reads: int, size: int) -> float:
        return reads * self.seconds_per_read + size / self.bytes_per_second


@dataclass(frozen=True)
class Source:
    """How a volume is stored.

    Attributes:
        shape, arrays, value_bytes: So many arrays of this shape have these bytes at each index.
        order, cost: The axes as they are stored, slowest first; and what reading costs.
        chunk_cuts: If the data is in chunks, the indices between them on each axis, with both ends.
        forward_only: Whether it can only be read by one rank, from its beginning to its end.
        buffer_bytes, longest_rod: What reading takes beside its result; the most values in a rod.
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

    def reads(self, box: Box) -> int:
        """The number of rods in ``box``, or of the chunks that it touches."""
        if not box.size:
            return 0
        if self.chunk_cuts:
            spans = zip(self.chunk_cuts, box.start, box.stop, strict=True)
            counts = (bisect_left(cuts, b) - bisect_right(cuts, a) + 1 for cuts, a, b in spans)
            return self.arrays * math.prod(counts)
        outer = list(self.order)
        while outer and box.shape[outer[-1]] == self.shape[outer[-1]]:
            outer.pop()
        rods = math.prod(box.shape[axis] for axis in outer[:-1])
        return self.arrays * max(rods, -(-box.size // self.longest_rod))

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
        value_bytes, fixed_bytes: What it needs beside the blocks: for each value, and in any case.
        wanted_bytes: How much more it can make use of.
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
