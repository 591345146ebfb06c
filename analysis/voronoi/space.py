"""The box that the points lie in."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parablocks.base.types import Array, Flags, Floats
from parablocks.comm import InputError
from parablocks.comm.domain import per_axis

_LONGEST = 1e100  # side, for volumes to fit in float64


class SiteDomain(NamedTuple):
    """The box of the points. Coordinates count from ``origin``, so a far box keeps its digits.

    Along ``periodic`` axes they are rounded to multiples of ``quanta``.
    """

    origin: Floats
    low: Floats
    high: Floats
    periodic: Flags
    quanta: Floats

    @classmethod
    def of(cls, low: ArrayLike, high: ArrayLike, periodic: bool | Sequence[bool]) -> SiteDomain:
        ends = np.array([low, high], float)
        if ends.shape != (2, 3) or not (np.isfinite(ends).all() and (ends[0] < ends[1]).all()):
            raise InputError(
                f"The box from {np.ravel(low).tolist()} to {np.ravel(high).tolist()} has no "
                "volume. Give bounds that are finite and ascend along x, y and z."
            )
        with np.errstate(over="ignore"):
            sides = ends[1] - ends[0]
        if sides.min() < 1 / _LONGEST or sides.max() > _LONGEST:
            raise InputError(
                f"The box has the sides {sides.tolist()}. Scale the points, so that those lie "
                f"between {1 / _LONGEST:g} and {_LONGEST:g}."
            )
        wraps, origin = np.array(per_axis(periodic, 3, "periodic"), bool), _exact_origin(*ends)
        ends -= origin
        given = cls(origin, ends[0], ends[1], wraps, np.spacing(4 * np.abs(ends).max(axis=0)))
        return given._replace(low=given.rounded(ends[0]), high=given.rounded(ends[1]))

    @property
    def sides(self) -> Floats:
        return self.high - self.low

    def shifts(self) -> Floats:
        """The offsets to the box's periodic images, beginning with zero for the box itself."""
        turns = itertools.product(*([0, -1, 1] if wraps else [0] for wraps in self.periodic))
        return np.asarray(np.array(list(turns)) * self.sides)

    def rounded(self, points: Array) -> Floats:
        """``points`` without their last two bits on periodic axes, so that images are exact."""
        with np.errstate(over="ignore"):
            return np.where(self.periodic, np.rint(points / self.quanta) * self.quanta, points)

    def folded(self, points: Floats) -> Floats:
        """``points``, with those that lie beyond a periodic face moved into the box."""
        with np.errstate(invalid="ignore"):
            beyond = self.periodic & ((points < self.low) | (points >= self.high))
            if beyond.any():
                points = np.where(beyond, self.low + (points - self.low) % self.sides, points)
        return np.where(self.periodic & (points == self.high), self.low, points) + 0.0

    def contains(self, points: Floats) -> Flags:
        x, y, z = ((points >= self.low) & (points <= self.high)).T
        return np.asarray(x & y & z)


def extent_of(points: Floats) -> Floats:
    """The lower and the upper corner of the box round ``points``."""
    lows = [column.min(initial=np.inf) for column in points.T]
    return np.array([lows, [column.max(initial=-np.inf) for column in points.T]])


def joined_extents(one: Floats, other: Floats) -> Floats:
    return np.array([np.minimum(one[0], other[0]), np.maximum(one[1], other[1])])


def _exact_origin(low: Floats, high: Floats) -> Floats:
    """A place by a box that is far from 0, which can be taken off its points without rounding.

    The difference of two floats is exact if neither is over twice the other (Sterbenz's lemma).
    """
    nearest = np.clip(0, low, high)
    return np.where(np.maximum(-low, high) <= 2 * np.abs(nearest), nearest, 0.0)
