"""Boxes of grid indices."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from parablocks.base.types import Flags, Indices

Index = tuple[int, ...]


@dataclass(frozen=True, order=True)
class Box:
    """The indices from ``start`` up to but not including ``stop``, on any number of axes.

    >>> from parablocks.comm import Box
    >>> overlap = Box.of((4, 6)) & Box.of((4, 6), start=(2, 3))
    >>> overlap, overlap.shape
    (Box(start=(2, 3), stop=(4, 6)), (2, 3))
    """

    start: Index
    stop: Index

    @classmethod
    def of(cls, shape: Iterable[int], start: Iterable[int] | None = None) -> Box:
        """The box of an array of ``shape`` whose first element is at ``start``."""
        stop = tuple(map(int, shape))
        box = cls((0,) * len(stop), stop)
        return box if start is None else box.moved(start)

    @property
    def shape(self) -> Index:
        sizes = tuple(map(operator.sub, self.stop, self.start))
        return sizes if not sizes or min(sizes) >= 0 else tuple(max(size, 0) for size in sizes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def centre(self) -> Index:
        return tuple((a + b) // 2 for a, b in zip(self.start, self.stop, strict=True))

    def halves(self, axis: int, at: int) -> tuple[Box, Box]:
        """What lies below the index ``at`` along ``axis``, and the rest."""
        stop, start = ((*end[:axis], at, *end[axis + 1 :]) for end in (self.stop, self.start))
        return Box(self.start, stop), Box(start, self.stop)

    def cut_to(self, size: int, rim: Sequence[int] | None = None) -> Iterator[Box]:
        """Bisect until each part has at most ``size`` indices, with ``rim`` added to its shape."""
        if not self.size:
            return
        shape = self.shape
        if math.prod(_plus(shape, rim) if rim else shape) <= size or max(shape) < 2:
            yield self
        else:
            axis = shape.index(max(shape))
            for half in self.halves(axis, self.centre[axis]):
                yield from half.cut_to(size, rim)

    def __and__(self, other: Box) -> Box:
        """The overlap, whose size may be 0."""
        start, stop = map(max, self.start, other.start), map(min, self.stop, other.stop)
        return Box(tuple(start), tuple(stop))

    def __or__(self, other: Box) -> Box:
        """The smallest box around both."""
        start, stop = map(min, self.start, other.start), map(max, self.stop, other.stop)
        return Box(tuple(start), tuple(stop))

    def moved(self, by: Iterable[int]) -> Box:
        """The box shifted ``by`` so many indices along each axis."""
        shift = tuple(by)
        if not any(shift):
            return self
        return Box(_plus(self.start, shift), _plus(self.stop, shift))

    def grown(self, below: Sequence[int], above: Sequence[int]) -> Box:
        """The box with more layers ``below`` and ``above`` it, a number for each axis."""
        return Box(_plus(self.start, [-n for n in below]), _plus(self.stop, above))

    def within(self, outer: Box) -> tuple[slice, ...]:
        """The slices that cut this box out of an array that covers ``outer``."""
        start, stop = (map(operator.sub, end, outer.start) for end in (self.start, self.stop))
        return tuple(map(slice, start, stop))

    def holds(self, indices: Indices) -> Flags:
        """Which rows of ``indices`` lie in the box."""
        inside = np.ones(len(indices), bool)
        for column, a, b in zip(indices.T, self.start, self.stop, strict=True):
            inside &= (column >= a) & (column < b)
        return inside

    def without(self, others: Iterable[Box]) -> list[Box]:
        """Disjoint boxes that cover what ``others`` leave of this one."""
        rest = [self] if self.size else []
        for other in others:
            rest = [part for box in rest for part in box._around(box & other)]
        return rest

    def _around(self, hole: Box) -> list[Box]:
        if not hole.size:
            return [self]
        parts, rest = [], self
        for axis in range(len(self.start)):
            below, rest = rest.halves(axis, hole.start[axis])
            rest, above = rest.halves(axis, hole.stop[axis])
            parts += [below, above]
        return [part for part in parts if part.size]


def _plus(index: Index, shift: Sequence[int]) -> Index:
    return tuple([a + int(b) for a, b in zip(index, shift, strict=True)])
