"""Sums of floats that do not depend on their order, after Demmel and Nguyen's pre-rounding.

A term is cut into ``FOLDS`` parts, each a multiple of a unit so coarse that adding any of them
never rounds. Such parts can be summed on any ranks, in any order, and be taken off again.
"""

from __future__ import annotations

import math

import numpy as np

from parablocks.analysis.grid import Floats
from parablocks.analysis.worklets.jit import inline

FOLDS = 3


def grids_for(largest: float, count: int) -> tuple[float, ...]:
    """For ``count`` terms up to ``largest``: a scale for the terms, and what rounds each part."""
    spare, exponent = max(count, 2).bit_length() + 1, math.frexp(largest)[1]
    scale = 2.0 ** -min(max(exponent, -1000), 1000)
    top = exponent + round(math.log2(scale)) + spare
    return scale, *(1.5 * 2.0 ** (top - fold * (53 - spare)) for fold in range(FOLDS))


@inline
def parts_of(term: float, grids: tuple[float, ...]) -> tuple[float, float, float]:
    term *= grids[0]
    first = (term + grids[1]) - grids[1]
    second = (term - first + grids[2]) - grids[2]
    return first, second, (term - first - second + grids[3]) - grids[3]


def totals(parts: Floats, grids: tuple[float, ...]) -> Floats:
    """The sums whose parts are on the last axis."""
    with np.errstate(over="ignore"):
        return np.asarray((parts[..., 2] + parts[..., 1] + parts[..., 0]) / grids[0])
