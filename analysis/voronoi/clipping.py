"""One Voronoi cell, by cutting a box with the planes half way to its neighbours.

Coordinates count from the cell's site. Three edges meet at each corner, and ``4 * corner + slot``,
with a slot of 0 to 2, is the *half-edge* that leaves it along one of them. Its *twin* is the one
that comes back. Where more than three planes meet there are several corners in one place.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.base.types import Floats, Indices
from parablocks.worklets.across_lanes import pack_of
from parablocks.worklets.bits import ONE, Pointer
from parablocks.worklets.intrinsics import lowest_one, raw
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import (
    PACK,
    Pack,
    lane_bits,
    load_pack,
    multiply_add,
    store_pack,
)
from parablocks.worklets.vectors import Vector, dot, load, store, vector

# The share of a plane's distance by which a corner may pass it, and not be cut off.
_LEAST_TOLERANCE, _MOST_TOLERANCE = 1e-12, 1e-10


class ConvexCell(NamedTuple):
    """The arrays of a cell, inside a kernel. Its corners are the first so many of them.

    Attributes:
        places: A vector for each corner.
        xs, ys, zs: The same by columns, for SIMD. Past the corners they are 0, which is never cut.
        heights: How far each corner lies beyond the latest plane, times the neighbour's distance.
        nearest: One number: the squared distance of the first neighbour that has cut the cell.
        twins: The twin of each half-edge.
        corners, edges: Room for a list of each.
    """

    places: Pointer
    xs: Pointer
    ys: Pointer
    zs: Pointer
    heights: Pointer
    nearest: Pointer
    twins: Pointer
    corners: Pointer
    edges: Pointer


def cell_storage(room: int) -> tuple[Floats, Indices]:
    """The memory for a cell that has up to ``room`` corners, even while it is being cut."""
    return np.zeros((9, room + PACK)), np.zeros((6, room + PACK), np.int64)


@inline
def cell_in(floats: Floats, ints: Indices) -> ConvexCell:
    """The cell over the arrays from ``cell_storage``."""
    columns = raw(floats[4]), raw(floats[5]), raw(floats[6]), raw(floats[7]), raw(floats[8])
    return ConvexCell(raw(floats), *columns, raw(ints), raw(ints[4]), raw(ints[5]))


def _box_twins() -> Indices:
    """Bit ``a`` of a corner's number is its side along axis ``a``. Across an edge, the order of the
    axes round the corner is mirrored."""
    axes = [(0, 2, 1) if corner.bit_count() % 2 else (0, 1, 2) for corner in range(8)]
    twins = np.zeros((8, 4), np.int64)
    for corner in range(8):
        for slot, axis in enumerate(axes[corner]):
            other = corner ^ 1 << axis
            twins[corner, slot] = 4 * other + axes[other].index(axis)
    return twins.ravel()


_BOX_TWINS = _box_twins()


@inline
def turned(half_edge: int) -> int:
    """The next half-edge round the same corner. That of a twin goes on round the same face."""
    return half_edge + 1 if half_edge & 3 < 2 else half_edge - 2


@inline
def _put(cell: ConvexCell, corner: int, place: Vector) -> None:
    store(cell.places, 4 * corner, place)
    cell.xs[corner], cell.ys[corner], cell.zs[corner] = place[0], place[1], place[2]


@inline
def start_box(cell: ConvexCell, count: int, low: Vector, high: Vector) -> int:
    """Replace a cell of ``count`` corners by a box. Returns its number of corners."""
    for first in range(0, count, PACK):
        for column in (cell.xs, cell.ys, cell.zs):
            store_pack(column, first, pack_of(0.0))
    for corner in range(8):
        x = high[0] if corner & 1 else low[0]
        y = high[1] if corner & 2 else low[1]
        z = high[2] if corner & 4 else low[2]
        _put(cell, corner, vector(x, y, z))
    for half_edge in range(len(_BOX_TWINS)):
        cell.twins[half_edge] = _BOX_TWINS[half_edge]
    cell.nearest[0] = np.inf
    return 8


@inline
def slack_at(cell: ConvexCell, square: float) -> float:
    """The height that a corner may have above the plane of a point at this squared distance.

    A far plane gets more, since it magnifies the rounding of corners that near planes have made.
    """
    tolerance = _LEAST_TOLERANCE * max(square / cell.nearest[0], 1.0)
    return float(min(tolerance, _MOST_TOLERANCE) * square / 2)


@inline
def heights_above(cell: ConvexCell, first: int, neighbour: Vector) -> Pack:
    """The heights of a pack of corners above the plane half way to ``neighbour``."""
    heights = multiply_add(load_pack(cell.xs, first), neighbour[0], -dot(neighbour, neighbour) / 2)
    heights = multiply_add(load_pack(cell.ys, first), neighbour[1], heights)
    return multiply_add(load_pack(cell.zs, first), neighbour[2], heights)


@inline
def cut(cell: ConvexCell, count: int, neighbour: Vector) -> int:
    """Cut off what is nearer to ``neighbour`` than to the site.

    It needs room for four times the ``count`` of corners. Returns their new number, or 0 if the
    plane misses the cell.
    """
    heights, twins, outer, rim = cell.heights, cell.twins, cell.corners, cell.edges
    slack, lost = slack_at(cell, dot(neighbour, neighbour)), 0
    for first in range(0, count, PACK):
        some = heights_above(cell, first, neighbour)
        store_pack(heights, first, some)
        beyond = lane_bits(some > slack)
        while beyond:
            outer[lost] = first + lowest_one(beyond)
            beyond &= beyond - ONE
            lost += 1
    if not lost:
        return 0
    cell.nearest[0] = min(cell.nearest[0], dot(neighbour, neighbour))

    made = 0
    for n in range(lost):
        for slot in range(3):
            rim[made] = 4 * outer[n] + slot
            made += heights[twins[4 * outer[n] + slot] >> 2] <= slack

    # Each edge through the plane gets a new corner, to which both its ends then lead.
    for n in range(made):
        new, inward = count + n, rim[n]
        outward = twins[inward]
        kept = load(cell.places, outward & ~3)
        depth = min(heights[outward >> 2], 0.0)
        share = depth / (depth - heights[inward >> 2])
        _put(cell, new, kept + (load(cell.places, inward & ~3) - kept) * share)
        twins[4 * new], twins[outward], twins[inward] = outward, 4 * new, 4 * new

    # The next new corner is found by going on round the face that the two share.
    for n in range(made):
        onward = twins[turned(rim[n])]
        while onward < 4 * count:
            onward = twins[turned(onward)]
        twins[4 * (count + n) + 1], twins[onward + 2] = onward + 2, 4 * (count + n) + 1

    # The last corners fill the gaps.
    last = count + made
    for n in range(lost - 1, -1, -1):
        gap, last = outer[n], last - 1
        if gap < last:
            _put(cell, gap, load(cell.places, 4 * last))
            for slot in range(3):
                twin = twins[4 * last + slot]
                twins[4 * gap + slot], twins[twin] = twin, 4 * gap + slot
        cell.xs[last] = cell.ys[last] = cell.zs[last] = 0.0
    return last


@inline
def squared_radius(cell: ConvexCell, count: int) -> float:
    """The squared distance from the site to the farthest corner."""
    most = 0.0
    for corner in range(count):
        most = max(most, dot(load(cell.places, 4 * corner), load(cell.places, 4 * corner)))
    return most
