"""The cells of a block's cubical complex, as the kernels see them.

Points are numbered through the block and one layer round it. A *cell* is ``8 * anchor + mask``: its
lowest point, and a bit for each of x, y and z along which it extends. A *heading* is ``2 * axis``,
plus 1 for upward; one step along it leads to a cell of the next dimension or the one before.

Points have an ``order``: by value, then by global index. A cell lies in the *lower star* of its
highest point, and is that point's block's own. Every other cell is *foreign*, and has the code 0.

A cell's *key* sorts it by that point, and within a star the same way in every block:

    | order: 28 bits | loose | which corner is highest: 3 bits | cell: 31 bits |

*Loose* cells are all but the block's critical ones. Flow can lead from them to a critical cell of
the same star, so they sort above those. An exclusive-or with ``DUAL`` reverses the rest of the
order, which lets one kernel serve minima and maxima, or descending and ascending walls.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel

# A cell's code. One that the gradient matches has UP or DOWN, and the heading to its partner.
HEADING = 7  # all set in a critical cell
DOWN = 8  # matched or paired with a cell of lower dimension
UP = 16
CRITICAL = 32  # before simplification
KEPT = 64  # still critical

ABSENT = 2**28 - 1  # the order of a point that is NaN or beyond the grid
ORDER_SHIFT, CORNER_SHIFT = 35, 31
LOOSE = 2**34
CELL = 2**31 - 1
DUAL = (2**63 - 1) ^ LOOSE
NOTHING = -1  # the key of a cell that has an absent point


class Cells(NamedTuple):
    """``corners[mask]`` is the distance from a cell's anchor to its opposite point."""

    order: NDArray[np.int32]
    codes: NDArray[np.uint8]
    corners: Indices
    axes: int  # the mask of a cell of the highest dimension


@inline
def code_of(cells: Cells, cell: int) -> int:
    return as_int(raw(cells.codes)[cell])


@inline
def dimension_of(cell: int) -> int:
    return (cell & 1) + (cell >> 1 & 1) + (cell >> 2 & 1)


@inline
def beside(cells: Cells, cell: int, heading: int) -> int:
    axis = heading >> 1
    points = (heading & 1) + (cell >> axis & 1) - 1
    return (cell ^ (1 << axis)) + 8 * points * as_int(raw(cells.corners)[1 << axis])


@inline
def headings_from(cells: Cells, cell: int, upward: bool) -> int:
    """A bit for each heading that leads to a cell of higher dimension, or else of lower."""
    mask = cells.axes & ~cell if upward else cell & 7
    return 3 * ((mask & 1) + 2 * (mask & 2) + 4 * (mask & 4))


@inline
def key_of(cells: Cells, cell: int, flip: int) -> int:
    order, anchor, corner = raw(cells.order), cell >> 3, cell & 7
    highest = as_int(order[anchor]) << 3
    while corner:
        highest = max(highest, as_int(order[anchor + raw(cells.corners)[corner]]) << 3 | corner)
        corner = (corner - 1) & cell & 7
    if highest >> 3 == ABSENT:
        return NOTHING
    loose = 0 if code_of(cells, cell) & CRITICAL else LOOSE
    return (highest >> 3 << ORDER_SHIFT | loose | (highest & 7) << CORNER_SHIFT | cell) ^ flip


@kernel
def find_keys(begin: int, end: int, cells: Cells, chosen: Indices, keys: Any) -> None:
    for n in range(begin, end):
        keys[n] = key_of(cells, chosen[n], as_int(0))
