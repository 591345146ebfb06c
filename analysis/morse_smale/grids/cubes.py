"""The cells of a grid's block, with the operations that ``cells`` lists.

Points are numbered through the block and one layer round it. A cell's index is its *anchor*, which
is its lowest point, and its mask has a bit for each of x, y and z along which it extends. A way is
a *heading*: ``2 * axis``, plus 1 for upward. Half a step along it leads to a cell of the next
dimension or the one before. A set of ways has a bit for each heading.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.codes import (
    ABSENT,
    CORNER_SHIFT,
    CRITICAL,
    HEADING,
    NOT_CRITICAL,
    NOTHING,
    ORDER_SHIFT,
)
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline

MASKS_BY_DIMENSION = (0,), (1, 2, 4), (3, 5, 6), (7,)
WHOLE = 8  # added to a heading for a step from one node to the next, and not just half way


class CubicalComplex(NamedTuple):
    """``corners[mask]`` is the distance from a cell's anchor to its opposite point."""

    order: NDArray[np.int32]
    codes: NDArray[np.uint8]
    corners: Indices
    axes: int  # the mask of a cell of the highest dimension


@inline
def code_of(cells: CubicalComplex, cell: int) -> int:
    return as_int(raw(cells.codes)[cell])


@inline
def key_of(cells: CubicalComplex, cell: int, flip: int) -> int:
    order, anchor, corner = raw(cells.order), cell >> 3, cell & 7
    highest = as_int(order[anchor]) << 3
    while corner:
        highest = max(highest, as_int(order[anchor + raw(cells.corners)[corner]]) << 3 | corner)
        corner = (corner - 1) & cell & 7
    if highest >> 3 == ABSENT:
        return NOTHING
    not_critical = 0 if code_of(cells, cell) & CRITICAL else NOT_CRITICAL
    key = highest >> 3 << ORDER_SHIFT | not_critical | (highest & 7) << CORNER_SHIFT | cell
    return key ^ flip


@inline
def slot_of(cells: CubicalComplex, cell: int) -> int:
    """An anchor has three: by an edge's axis, or by the axis across a face."""
    mask = cell & 7
    return 3 * (cell >> 3) + ((7 - mask if mask & (mask - 1) else mask) >> 1)


@inline
def beside(cells: CubicalComplex, cell: int, way: int) -> int:
    axis = way >> 1
    points = (way & 1) + (cell >> axis & 1) - 1
    return (cell ^ (1 << axis)) + 8 * points * as_int(raw(cells.corners)[1 << axis])


@inline
def way_back(cells: CubicalComplex, cell: int, way: int) -> int:
    return way ^ 1


@inline
def matched_way(cells: CubicalComplex, cell: int, code: int) -> int:
    return code & HEADING


@inline
def turn(cells: CubicalComplex, node: int, way: int) -> None:
    raw(cells.codes)[node] = code_of(cells, node) & ~HEADING | way & HEADING


@inline
def way_to_end(cells: CubicalComplex, link: int, side: int, upward: bool) -> int:
    return first_way(cells, ways_from(cells, link, upward)) + side


@inline
def way_on(cells: CubicalComplex, link: int, back: int, upward: bool) -> int:
    return back ^ 1


@inline
def step_to(cells: CubicalComplex, node: int, back: int, is_first: bool) -> int:
    """The heading. The first step leaves a saddle, so it is half a step."""
    return back ^ 1 if is_first else WHOLE + (back ^ 1)


@inline
def fetch(cells: CubicalComplex, cell: int) -> None:
    row, plane = raw(cells.corners)[2], raw(cells.corners)[4]
    for z in range(-1, 3):
        for y in range(-1, 3):
            point = (cell >> 3) + z * plane + y * row
            prefetch(raw(cells.codes), 8 * point)
            prefetch(raw(cells.order), point)


@inline
def cell_at(cells: CubicalComplex, point: int) -> int:
    """The one above the point, or where there is none the first one beside it."""
    for corner in range(8):
        cell = 8 * (point - raw(cells.corners)[corner]) + cells.axes
        if code_of(cells, cell) or key_of(cells, cell, as_int(0)) != NOTHING:
            return as_int(cell)
    return NOTHING


@inline
def ways_from(cells: CubicalComplex, cell: int, upward: bool) -> int:
    mask = cells.axes & ~cell if upward else cell & 7
    return 3 * ((mask & 1) + 2 * (mask & 2) + 4 * (mask & 4))


@inline
def first_way(cells: CubicalComplex, ways: int) -> int:
    return lowest_one(np.uint64(ways))


@inline
def later_ways(cells: CubicalComplex, ways: int) -> int:
    return ways & (ways - 1)
