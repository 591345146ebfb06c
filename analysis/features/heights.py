"""The heights that the watershed floods: how far each value lies outside the range.

Only the order of heights matters, so they are given as keys.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.keys import Keys, exact_type, keys_of
from parablocks.analysis.ranges import comparable_ends, python_number
from parablocks.base.types import Array, Flags
from parablocks.datamodel.values import MaskedValues, is_wide_integer


class Heights(NamedTuple):
    """Water may enter the points that are ``is_open``: in no feature yet, and not missing."""

    keys: Keys
    is_open: Flags


def heights_of(samples: MaskedValues, labels: Labels, lower: float, upper: float) -> Heights:
    """The heights of one block. Inside the range they are minus the distance to its nearer end."""
    values, missing = samples
    is_open = labels < 0 if missing is None else (labels < 0) & ~missing
    if is_wide_integer(values.dtype):
        return Heights(keys_of(_integer_heights(values, lower, upper)), is_open)
    lower, upper = comparable_ends(values.dtype, lower, upper)
    with np.errstate(invalid="ignore", over="ignore"):
        heights = np.fmax(lower - values.astype(float), values.astype(float) - upper)
    is_undefined = np.isnan(heights)
    heights[is_undefined | (heights == 0)] = 0  # -0.0 has a key of its own
    return Heights(keys_of(heights), is_open & ~is_undefined)


def _integer_heights(values: Array, lower: float, upper: float) -> NDArray[np.uint64]:
    """Numbers in the exact order of the values' distances from the middle of the range."""
    limits = np.iinfo(values.dtype)
    if math.inf in (abs(lower), abs(upper)):
        middle = Fraction(limits.max if upper == math.inf else limits.min)
    else:
        middle = (Fraction(python_number(lower)) + Fraction(python_number(upper))) / 2
        middle = min(max(middle, Fraction(limits.min)), Fraction(limits.max))

    # Counted from the type's least value, those up to `last_below` are not above the middle.
    counted = values.astype(exact_type(values.dtype)).view(np.uint64) - np.uint64(-limits.min)
    last_below, fraction = divmod(middle - limits.min, 1)
    is_above = counted > np.uint64(last_below)
    distances = np.where(is_above, counted - np.uint64(last_below), np.uint64(last_below) - counted)
    if fraction == 0:
        return distances
    nearer_on_own_side = distances - is_above
    if fraction == Fraction(1, 2):
        return np.asarray(nearer_on_own_side)

    # The two sides take turns, so a value's height is the number of integers that are nearer.
    is_on_far_side = is_above == (fraction < Fraction(1, 2))
    other_side = np.where(is_above, np.uint64(last_below + 1), np.uint64(2**64 - 1 - last_below))
    nearer_on_other_side = np.minimum(nearer_on_own_side + is_on_far_side, other_side)
    return np.asarray(nearer_on_own_side + nearer_on_other_side)
