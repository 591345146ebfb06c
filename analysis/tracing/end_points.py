"""Where particles have come to, and what they need to go on from there."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.base.types import Flags, Floats, Indices

COLUMNS = at.SLOPES + 3  # those of a particle that its end is read from


class EndPoints(NamedTuple):
    """Where particles are, with their last slopes, cell rates and levels; NaN if never started."""

    keys: Indices
    reasons: Indices
    points: Floats
    slopes: Floats
    rates: Floats
    levels: Floats

    @classmethod
    def of(cls, particles: Floats) -> EndPoints:
        """Read particles, partly as views. One that could go on counts as out of time."""
        reasons = particles[:, at.FATE].astype(np.int64)
        reasons[reasons == at.MOVING] = at.OUT_OF_TIME
        points, has_begun = particles[:, at.POSITION : at.POSITION + 3], particles[:, at.POINTS] > 0
        if not has_begun.all():
            points = np.where(has_begun[:, None], points, np.nan)
        slopes, rates = particles[:, at.SLOPES : at.SLOPES + 3], particles[:, at.CELL_RATE]
        return cls(at.line_keys(particles), reasons, points, slopes, rates, particles[:, at.LEVEL])

    def only(self, chosen: Flags) -> EndPoints:
        return EndPoints._make(column[chosen] for column in self)

    @classmethod
    def joined(cls, parts: Iterable[EndPoints]) -> EndPoints:
        """A copy of all ``parts``."""
        return cls(*map(np.concatenate, zip(_NONE, *parts, strict=True)))


_NONE = EndPoints.of(np.zeros((0, COLUMNS)))
