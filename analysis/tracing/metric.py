"""How a velocity, in the units of its array, changes a particle's coordinates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from parablocks.base.types import Floats
from parablocks.datamodel.coordinates import CARTESIAN, CoordinateSystem, cosine


@dataclass(frozen=True)
class Metric:
    """How far a velocity moves a particle in one unit of time.

    Attributes:
        system: What the coordinates mean.
        scales: By how much a velocity of 1 along x, y or z changes that coordinate.
        are_eastward: Whether velocities are eastward and northward speeds on a sphere. The scale of
            x then holds at the equator. Elsewhere the same speed covers more degrees.
    """

    system: CoordinateSystem = CARTESIAN
    scales: tuple[float, ...] = (1.0, 1.0, 1.0)
    are_eastward: bool = False

    @property
    def converts(self) -> bool:
        return self.are_eastward or self.scales != (1, 1, 1)

    def move_between(self, starts: Floats, ends: Floats) -> Floats:
        """The velocities that take ``starts`` to ``ends`` in one Euler step of unit duration."""
        moves = ends - starts
        if self.are_eastward:
            moves[..., 0], moves[..., 1] = _in_chart(starts[..., 1], ends[..., 1], moves[..., 0])
        is_scaled = np.not_equal(self.scales, 0)
        return np.divide(moves, self.scales, out=np.zeros_like(moves), where=is_scaled)


PLAIN = Metric()


def _in_chart(start: Floats, end: Floats, turn: Floats) -> tuple[Floats, Floats]:
    """Where a move ends in the stereographic chart at its start, in degrees east and north.

    ``start`` and ``end`` are its latitudes, and ``turn`` is its change of longitude.
    """
    rise, around = np.radians(end - start), np.radians(turn)
    shortfall = 2 * cosine(end) * np.sin(around / 2) ** 2
    east = cosine(end) * np.sin(around)
    north = np.sin(rise) + np.sin(np.radians(start)) * shortfall
    stretch = 2 / (1 + np.cos(rise) - cosine(start) * shortfall)
    return np.degrees(stretch * east), np.degrees(stretch * north)
