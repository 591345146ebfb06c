"""Regular decompositions. They are arithmetic: no table of blocks, and no communication."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from parablocks.base.errors import InputError
from parablocks.base.types import Indices
from parablocks.comm.box import Box, Index
from parablocks.comm.domain import Domain, Width, per_axis


class Decomposition:
    """A grid cut into boxes of nearly equal size, numbered from 0 with the last axis fastest.

    Args:
        shape: The number of points along each axis.
        blocks: The number of boxes. Some are empty if an axis has more blocks than points.
        counts: The number of blocks along each axis. Where it is 0, it is chosen for the least
            surface between blocks.
        periodic: Whether the grid wraps round, for all axes or for each.

    >>> from parablocks.comm import Decomposition
    >>> Decomposition((60, 40), blocks=6).core(1)
    Box(start=(0, 20), stop=(20, 40))
    """

    def __init__(
        self,
        shape: Sequence[int],
        blocks: int,
        *,
        counts: Sequence[int] | None = None,
        periodic: bool | Sequence[bool] = False,
    ) -> None:
        self.domain = Domain.of(shape, periodic)
        self.blocks = blocks
        fixed = per_axis(0 if counts is None else counts, len(shape), "counts")
        if blocks < 1 or min(fixed) < 0:
            raise InputError(f"Cannot cut a grid into {blocks} blocks with counts {fixed}.")
        if not (choices := list(factorisations(blocks, fixed))):
            raise InputError(
                f"{blocks} blocks cannot be laid out as {fixed}. Make the counts multiply to "
                f"{blocks}, or to a divisor of it and leave an axis at 0."
            )
        self.counts: Index = min(choices, key=self._cost)

    def core(self, gid: int) -> Box:
        """The points that block ``gid`` owns. Every point is in exactly one core."""
        if not 0 <= gid < self.blocks:
            raise InputError(f"There is no block {gid} among {self.blocks}.")
        start, stop = [], []
        for points, count in zip(self.domain.shape[::-1], self.counts[::-1], strict=True):
            gid, place = divmod(int(gid), count)
            start.append(place * points // count)
            stop.append((place + 1) * points // count)
        return Box(tuple(start[::-1]), tuple(stop[::-1]))

    def bounds(self, gid: int, ghost: Width = 0, *, shared_faces: bool = False) -> Box:
        """The core of block ``gid``, with ``ghost`` layers of its neighbours' points round it.

        With ``shared_faces`` it has one more layer on its upper sides, and so all corners of its
        cells.
        """
        if not (core := self.core(gid)).size:
            return core
        return self.domain.around(core, self.domain.halo(ghost, shared_faces))

    def owners(self, indices: Indices) -> Indices:
        """The block that owns each row of ``indices``, which must lie in the grid."""
        gids = np.zeros(len(indices), np.int64)
        for column, points, count in zip(indices.T, self.domain.shape, self.counts, strict=True):
            gids = gids * count + ((column + 1) * count - 1) // points
        return gids

    def touching(self, box: Box) -> list[int]:
        """The blocks whose cores overlap ``box``."""
        box &= self.domain.box
        if not box.size:
            return []
        spans = []
        for a, b, n, count in zip(box.start, box.stop, self.domain.shape, self.counts, strict=True):
            places = range(((a + 1) * count - 1) // n, (b * count - 1) // n + 1)
            spans.append([p for p in places if p * n // count < (p + 1) * n // count])
        strides = [math.prod(self.counts[axis + 1 :]) for axis in range(len(spans))]
        return [sum(map(int.__mul__, place, strides)) for place in itertools.product(*spans)]

    def _cost(self, counts: Index) -> tuple[int, int, Index]:
        """Fewest empty blocks, then least surface, then cuts across the slowest axes."""
        shape = self.domain.shape
        filled = math.prod(map(min, counts, shape))
        surface = sum((c - 1) * math.prod(shape) // n for c, n in zip(counts, shape, strict=True))
        return -filled, surface, counts[::-1]


def factorisations(number: int, fixed: Index) -> Iterator[Index]:
    """Every ordered product for ``number`` that has the non-zero factors of ``fixed``."""
    if len(fixed) == 1:
        if fixed[0] in (0, number):
            yield (number,)
        return
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    for factor in {*small, *(number // d for d in small)}:
        if fixed[0] in (0, factor):
            for rest in factorisations(number // factor, fixed[1:]):
                yield (factor, *rest)
