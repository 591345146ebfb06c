"""The whole grid: its shape, and the axes on which it wraps round."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from parablocks.base.errors import InputError
from parablocks.comm.box import Box, Index

Width = int | Sequence[int]


class Halo(NamedTuple):
    """How many layers a block holds beyond its own points, per axis."""

    below: Index
    above: Index


@dataclass(frozen=True)
class Domain:
    """The ``shape`` of a whole grid. On a ``periodic`` axis of n points, index n is index 0."""

    shape: Index
    periodic: tuple[bool, ...]

    @classmethod
    def of(cls, shape: Sequence[int], periodic: bool | Sequence[bool] = False) -> Domain:
        sizes = tuple(map(operator.index, shape))
        if not sizes or min(sizes) < 1:
            raise InputError(f"A grid needs at least one point on each axis, not {sizes}.")
        return cls(sizes, tuple(map(bool, per_axis(periodic, len(sizes), "periodic"))))

    @cached_property
    def box(self) -> Box:
        return Box.of(self.shape)

    def halo(self, width: Width = 0, shared_faces: bool = False) -> Halo:
        """``width`` layers all round, and with ``shared_faces`` one more above."""
        below = per_axis(width, len(self.shape), "width")
        if min(below) < 0:
            raise InputError(f"A halo's width cannot be negative, but it is {width}.")
        return Halo(below, tuple(n + 1 for n in below) if shared_faces else below)

    def around(self, box: Box, halo: Halo) -> Box:
        """``box`` with ``halo``, cut off at the ends of the axes that do not wrap."""
        grown = box.grown(*halo)
        start, stop = list(grown.start), list(grown.stop)
        for axis, wraps in enumerate(self.periodic):
            if not wraps:
                start[axis], stop[axis] = max(start[axis], 0), min(stop[axis], self.shape[axis])
        return Box(tuple(start), tuple(stop))

    def images(self, box: Box) -> Iterator[tuple[Box, Index]]:
        """Fold ``box`` into the domain: its parts, each with the shift that moves it back."""
        if not any(self.periodic):
            if (part := box & self.box).size:
                yield part, (0,) * len(self.shape)
            return
        shifts = [
            range(a // n * n, b, n) if wraps else range(1)
            for a, b, n, wraps in zip(box.start, box.stop, self.shape, self.periodic, strict=True)
        ]
        for shift in itertools.product(*shifts):
            part = box.moved(-s for s in shift) & self.box
            if part.size:
                yield part, shift


def per_axis(value: Width, axes: int, name: str) -> Index:
    """``value`` for each axis, whether it was given once or for each."""
    values = tuple(value) if hasattr(value, "__iter__") else (value,) * axes
    if len(values) != axes:
        raise InputError(f"'{name}' has {len(values)} values, but the grid has {axes} axes.")
    return tuple(map(int, values))
