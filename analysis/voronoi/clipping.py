"""One Voronoi cell, by cutting a box with the planes half way to its neighbours.

Coordinates count from the cell's site. A corner is where three planes meet, listed anticlockwise
from outside, and its *link* ``i`` leads along the edge between its planes ``i`` and ``i + 1``.
Where more than three meet there are several corners in one place, which ``merge`` makes one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.base.types import Floats, Indices
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import inline

WALLS = 6  # the first planes: the lower and the upper one of x, y and z

_ON_PLANE = 1e-11  # of a corner's distance from the site
_TOGETHER = 1e-9
_SHORT_EDGE, _NEAR_PLANE = 1e-5, 1e-7  # far above those two, which decide what rounding may change
# The columns of a corner: three each of planes, links, and corners that a cut has made on those
# edges; the first corner in the same place; and which of its faces have been walked.
PLANE, LINK, MADE, SAME, SEEN, COLUMNS = 0, 3, 6, 9, 10, 11


class ConvexCell(NamedTuple):
    """A cell's workspace. ``places`` has each corner's x, y, z and height above the last plane.

    ``order`` lists the corners that are in use, and then the free ones.
    """

    places: Floats
    corners: Indices
    order: Indices


def new_cell(planes: int) -> ConvexCell:
    count = 6 * (planes + WALLS)
    return ConvexCell(np.zeros((count, 4)), np.zeros((count, COLUMNS), np.int64), np.arange(count))


@inline
def start_box(cell: ConvexCell, walls: tuple[tuple[float, ...], ...], most: int) -> int:
    """Make the cell a box with the lower and upper ends ``walls``. Returns the corner count."""
    for n in range(min(most, len(cell.order))):
        cell.order[n] = n
    for n in range(8):
        is_even = (n ^ n >> 1 ^ n >> 2) & 1 == 0
        for axis in range(3):
            cell.places[n, axis] = walls[n >> axis & 1][axis]
            own, across = ((3 - axis) % 3, (4 - axis) % 3) if is_even else (axis, (axis + 2) % 3)
            cell.corners[n, PLANE + axis] = 2 * own + (n >> own & 1)
            cell.corners[n, LINK + axis] = n ^ 1 << across
    return 8


@inline
def slot_of(cell: ConvexCell, corner: int, plane: int) -> int:
    planes = cell.corners
    return as_int((planes[corner, PLANE + 1] == plane) + 2 * (planes[corner, PLANE + 2] == plane))


@inline
def cut(cell: ConvexCell, count: int, plane: int, x: float, y: float, z: float) -> int:
    """Cut off what is nearer to (x, y, z) than to the site. Returns the number of corners left."""
    places, corners, order = cell
    half, slack, kept = (x * x + y * y + z * z) / 2, _ON_PLANE * (abs(x) + abs(y) + abs(z)), 0
    for n in range(count):
        at = order[n]
        a, b, c = places[at, 0], places[at, 1], places[at, 2]
        height = a * x + b * y + c * z - half
        is_kept = height <= slack * (abs(a) + abs(b) + abs(c))
        places[at, 3] = min(height, 0.0) if is_kept else height
        order[n], order[kept] = order[kept], at
        kept += is_kept

    end = count
    for n in range(kept, count):
        outer = order[n]
        for slot in range(3):
            inner = corners[outer, LINK + slot]
            if places[inner, 3] <= 0:
                new, share = order[end], places[inner, 3] / (places[inner, 3] - places[outer, 3])
                for axis in range(3):
                    edge = places[outer, axis] - places[inner, axis]
                    places[new, axis] = places[inner, axis] + share * edge
                one, other = corners[outer, PLANE + slot], corners[outer, PLANE + (slot + 1) % 3]
                corners[new, PLANE], corners[new, PLANE + 1] = one, other
                corners[new, PLANE + 2] = plane
                corners[new, LINK], corners[outer, MADE + slot] = inner, new
                corners[inner, LINK + slot_of(cell, inner, other)] = new
                places[new, 3], end = 0.0, end + 1

    # Each new corner is linked to the next, which is found by going on round the face they share.
    for n in range(kept, count):
        for slot in range(3):
            if places[corners[order[n], LINK + slot], 3] <= 0:
                at, onward = order[n], (slot + 1) % 3
                new, face = corners[at, MADE + slot], corners[at, PLANE + onward]
                while places[corners[at, LINK + onward], 3] > 0:
                    at = corners[at, LINK + onward]
                    onward = slot_of(cell, at, face)
                following = corners[at, MADE + onward]
                corners[new, LINK + 1], corners[following, LINK + 2] = following, new

    for n in range(count, end):
        order[n], order[kept], kept = order[kept], order[n], kept + 1
    return kept


@inline
def merge(cell: ConvexCell, count: int) -> bool:
    """Give each corner in ``SAME`` the first of those that edges of no length join it to.

    Returns whether any edge is short.
    """
    places, corners, order = cell
    for n in range(count):
        corners[order[n], SAME], corners[order[n], SEEN] = order[n], 0
    is_changing, has_short_edge = True, False
    while is_changing:
        is_changing = False
        for n in range(count):
            at = order[n]
            size = abs(places[at, 0]) + abs(places[at, 1]) + abs(places[at, 2])
            for slot in range(3):
                other, gap = corners[at, LINK + slot], 0.0
                for axis in range(3):
                    gap += abs(places[at, axis] - places[other, axis])
                has_short_edge |= gap <= _SHORT_EDGE * size
                if gap <= _TOGETHER * size and corners[other, SAME] < corners[at, SAME]:
                    corners[at, SAME], is_changing = corners[other, SAME], True
    return has_short_edge


@inline
def touches(cell: ConvexCell, count: int, x: float, y: float, z: float) -> bool:
    """Whether the plane half way to (x, y, z) all but reaches a corner."""
    half, slack = (x * x + y * y + z * z) / 2, _NEAR_PLANE * (abs(x) + abs(y) + abs(z))
    for at in cell.order[:count]:
        a, b, c = cell.places[at, 0], cell.places[at, 1], cell.places[at, 2]
        if a * x + b * y + c * z - half > -slack * (abs(a) + abs(b) + abs(c)):
            return True
    return False
