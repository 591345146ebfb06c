"""The kernel that makes a row of the table from the tallies of a feature of a grid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.analysis.features import sums, tallies
from parablocks.analysis.features.joining import ALL_ROUND, FeatureTallies, tally_of
from parablocks.analysis.keys import GREATEST_KEY, LEAST_KEY, float_of
from parablocks.base.types import Array, Floats
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, raw, scratch_words
from parablocks.worklets.jit import inline, kernel, subroutine
from parablocks.worklets.vectors import Vector, higher, load_triple, lower, vector

# The columns that follow a tally's own. An uneven grid adds five sums: of the volume, of its
# moments along z, y and x, and of the integral. An oblique grid, which is never uneven, adds the
# bounds in space. A grid on a sphere counts as uneven, and adds three more sums: of the volume
# times the direction from the centre. A periodic grid ends the row with the component's shifts
# along z, y and x.
VOLUME, VOLUME_MOMENTS, INTEGRAL, DIRECTION = (
    tallies.COLUMNS + n * sums.WIDTH for n in (0, 1, 4, 5)
)
BOUNDS = tallies.COLUMNS

_NOT_SHIFTED = -1  # in place of an axis


class SampleGeometry(NamedTuple):
    """The grid along z, y, x. A period is 0 if nothing wraps. ``unit`` is a unit box's volume.

    The rows of ``frame`` are the steps in space for a unit along each axis, and then the origin.
    """

    ticks: tuple[Floats, ...]
    periods: tuple[float, ...]
    frame: Floats
    unit: float
    is_even: bool
    on_sphere: bool
    is_oblique: bool
    has_floats: bool
    is_unsigned: bool


class _Feature(NamedTuple):
    """A feature, whose tallies are the ``parts`` from ``begin`` to before ``end``."""

    parts: FeatureTallies
    begin: int
    end: int


class _CentreAndBounds(NamedTuple):
    centre: Vector
    low: Vector
    high: Vector


@kernel
def describe(
    begin: int, end: int, parts: FeatureTallies, geometry: SampleGeometry, out: tuple[Array, ...]
) -> None:
    """Fill some rows of the columns of a ``FeatureTable``, whose extreme values are as int64."""
    sizes, volumes, centroids, bounds, minima, maxima, integrals = out
    is_plain = geometry.is_even and not geometry.is_oblique and max(geometry.periods) == 0
    for f in range(begin, end):
        feature = _Feature(parts, raw(parts.starts)[f], raw(parts.starts)[f + 1])
        if is_plain and feature.end - feature.begin == 1:  # as nearly all are in noise
            tally = tally_of(parts, feature.begin)
            size, least, greatest = (
                tally[tallies.SIZE],
                tally[tallies.MINIMUM],
                tally[tallies.MAXIMUM],
            )
            weight, total = float(size), sums.value_of(tally, tallies.TOTAL)
            extent = _extent_of_one(tally, geometry)
        else:
            size, least, greatest, weight, total = _measures(feature, geometry)
            extent = _extent_of_all(feature, geometry, weight)

        raw(sizes)[f], raw(volumes)[f] = size, geometry.unit * weight
        for xyz in range(3):
            raw(centroids)[3 * f + xyz] = extent.centre[xyz]
            raw(bounds)[6 * f + 2 * xyz] = extent.low[xyz]
            raw(bounds)[6 * f + 2 * xyz + 1] = extent.high[xyz]
        raw(minima)[f], raw(maxima)[f] = _bits_of(least, geometry), _bits_of(greatest, geometry)
        raw(integrals)[f] = geometry.unit * total
        if geometry.has_floats and (np.isinf(float_of(least)) or np.isinf(float_of(greatest))):
            raw(integrals)[f] = float_of(least) + float_of(greatest)


@inline
def _bits_of(key: int, geometry: SampleGeometry) -> int:
    """The bits of the value that has this key."""
    if geometry.has_floats:
        return as_int(np.float64(float_of(key)).view(np.int64))
    return key ^ LEAST_KEY if geometry.is_unsigned else key


@inline
def _at_origin(geometry: SampleGeometry) -> _CentreAndBounds:
    origin = load_triple(raw(geometry.frame), 9)
    return _CentreAndBounds(origin, origin, origin)


@inline
def _moved(
    extent: _CentreAndBounds,
    geometry: SampleGeometry,
    axis: int,
    centre: float,
    low: float,
    high: float,
) -> _CentreAndBounds:
    """``extent`` moved along an axis, whose ends swap where its step is negative."""
    step = load_triple(raw(geometry.frame), 3 * axis)
    one, other = step * low, step * high
    ends = extent.low + lower(other, one), extent.high + higher(other, one)
    return _CentreAndBounds(extent.centre + step * centre, *ends)


@inline
def _extent_of_one(tally: Pointer, geometry: SampleGeometry) -> _CentreAndBounds:
    """That of a feature in one part, on an even grid that does not wrap round."""
    extent = _at_origin(geometry)
    for axis in range(3):
        ticks = raw(geometry.ticks[axis])
        centre = ticks[0] + tally[tallies.MOMENTS + axis] / tally[tallies.SIZE]
        low, high = ticks[tally[tallies.LOW + axis]], ticks[tally[tallies.HIGH + axis]]
        extent = _moved(extent, geometry, axis, centre, low, high)
    return extent


@inline
def _measures(feature: _Feature, geometry: SampleGeometry) -> tuple[int, int, int, float, float]:
    """The size, the keys of the extreme values, the weight, and the weighted sum of the values."""
    size, least, greatest = 0, GREATEST_KEY, LEAST_KEY
    for part in range(feature.begin, feature.end):
        tally = tally_of(feature.parts, part)
        size += tally[tallies.SIZE]
        least, greatest = min(least, tally[tallies.MINIMUM]), max(greatest, tally[tallies.MAXIMUM])
    if geometry.is_even:
        return size, least, greatest, float(size), _sum(feature, tallies.TOTAL)
    return size, least, greatest, _sum(feature, VOLUME), _sum(feature, INTEGRAL)


@inline
def _extent_of_all(feature: _Feature, geometry: SampleGeometry, weight: float) -> _CentreAndBounds:
    """The feature's centre, brought into the box, and its bounds."""
    extent, lowest = _at_origin(geometry), scratch_words()
    for axis in range(3):
        period, ticks = geometry.periods[axis], geometry.ticks[axis]
        lowest[axis] = _lowest_shift(feature, axis) if period else ALL_ROUND
        moment, low, high, is_shifted = 0, np.inf, -np.inf, False
        for part in range(feature.begin, feature.end):
            tally, shift = tally_of(feature.parts, part), _shift(feature, part, axis, lowest[axis])
            moment += tally[tallies.MOMENTS + axis] + shift * len(ticks) * tally[tallies.SIZE]
            low = min(low, raw(ticks)[tally[tallies.LOW + axis]] + shift * period)
            high = max(high, raw(ticks)[tally[tallies.HIGH + axis]] + shift * period)
            is_shifted |= shift != 0
        if geometry.is_even:
            if is_shifted:
                moment %= len(ticks) * as_int(weight)
            centre = ticks[0] + moment / weight
        else:
            centre = _sum(feature, VOLUME_MOMENTS + axis * sums.WIDTH) / weight
            if is_shifted:
                centre += period * _shifted_sum(feature, VOLUME, axis, lowest[axis]) / weight
                centre = ticks[0] + (centre - ticks[0]) % period
        extent = _moved(extent, geometry, axis, centre, low, high)

    if geometry.is_oblique:
        extent = _CentreAndBounds(extent.centre, *_oblique_bounds(feature, geometry, lowest))
    if geometry.on_sphere:
        longitude, latitude = _centre_on_sphere(feature)
        extent = _CentreAndBounds(
            vector(longitude, latitude, extent.centre[2]), extent.low, extent.high
        )
    return extent


@inline
def _own_shift(feature: _Feature, part: int, axis: int) -> int:
    return as_int(tally_of(feature.parts, part)[feature.parts.rows.shape[1] - 3 + axis])


@inline
def _lowest_shift(feature: _Feature, axis: int) -> int:
    """It is ``ALL_ROUND`` if the parts are to stay in place."""
    lowest = GREATEST_KEY
    for part in range(feature.begin, feature.end):
        lowest = min(lowest, _own_shift(feature, part, axis))
    return lowest


@inline
def _shift(feature: _Feature, part: int, axis: int, lowest: int) -> int:
    """By how many periods a part must move for its feature to be in one piece, begun in the box."""
    return 0 if lowest == ALL_ROUND else _own_shift(feature, part, axis) - lowest


@inline
def _sum(feature: _Feature, column: int) -> float:
    """The sum at ``column`` over the parts."""
    return _shifted_sum(feature, column, _NOT_SHIFTED, ALL_ROUND)


@subroutine
def _shifted_sum(feature: _Feature, column: int, axis: int, lowest: int) -> float:
    """The same; with an ``axis``, each part's times its shift along that."""
    totals, top = scratch_words(), 0
    for n in range(sums.WIDTH):
        totals[n] = 0
    for part in range(feature.begin, feature.end):
        top = max(top, tally_of(feature.parts, part)[column])
    for part in range(feature.begin, feature.end):
        factor = 1 if axis == _NOT_SHIFTED else _shift(feature, part, axis, lowest)
        sums.join(totals, top, tally_of(feature.parts, part), column, factor)
    return sums.rounded(totals, top)


@inline
def _oblique_bounds(
    feature: _Feature, geometry: SampleGeometry, lowest: Pointer
) -> tuple[Vector, Vector]:
    low, high = vector(np.inf, np.inf, np.inf), vector(-np.inf, -np.inf, -np.inf)
    for part in range(feature.begin, feature.end):
        tally, move = tally_of(feature.parts, part), vector(0.0, 0.0, 0.0)
        for axis in range(3):
            distance = _shift(feature, part, axis, lowest[axis]) * geometry.periods[axis]
            move += load_triple(raw(geometry.frame), 3 * axis) * distance
        low = lower(_corner(tally, BOUNDS) + move, low)
        high = higher(_corner(tally, BOUNDS + 1) + move, high)
    return low, high


@inline
def _corner(tally: Pointer, column: int) -> Vector:
    return vector(float_of(tally[column]), float_of(tally[column + 2]), float_of(tally[column + 4]))


@inline
def _centre_on_sphere(feature: _Feature) -> tuple[float, float]:
    """The longitude and the latitude above the feature's centre of mass."""
    x, y = _sum(feature, DIRECTION), _sum(feature, DIRECTION + sums.WIDTH)
    z = _sum(feature, DIRECTION + 2 * sums.WIDTH)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))
