"""The data layout: the cells of a block's cubical complex, as the kernels see them.

Points are numbered through the block and one layer round it. A *cell* is a vertex, edge, face or
cube, and is the number ``8 * anchor + mask``: the anchor is its lowest point, and the mask has a
bit for each of x, y and z along which it extends. A *heading* is ``2 * axis``, plus 1 for upward;
half a step along it leads to a cell of the next dimension or the one before.

Points have an ``order``: by value, then by global index. A cell lies in the *lower star* of its
highest point, and is that point's block's own. Each own cell has a byte, its *code*, which holds
the gradient and later the pairs. Every other cell is *foreign*, and has the code 0.

Within a block, a cell's *key* sorts it by that point, and within a star the same way in any block:

    | order: 28 bits | not critical | which corner is highest: 3 bits | cell: 31 bits |

Flow can lead from other cells to a critical one of the same star, so they sort above it. An
exclusive-or with ``REVERSED``, which kernels get as ``flip``, reverses the rest of the order. So
one kernel serves minima and maxima, or descending and ascending walls.

Between blocks, a cell travels as its address (see ``addresses``) and its value (see ``codec``).
"""

from __future__ import annotations

from typing import NamedTuple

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
UNMATCHED = CRITICAL | KEPT | HEADING  # the whole code of a new critical cell

ABSENT = 2**28 - 1  # the order of a point that is NaN or beyond the grid
ORDER_SHIFT, CORNER_SHIFT = 35, 31
NOT_CRITICAL = 2**34
CELL = 2**31 - 1
REVERSED = (2**63 - 1) ^ NOT_CRITICAL
NOTHING = -1  # the key of a cell that has an absent point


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
def dimension_of(cell: int) -> int:
    return (cell & 1) + (cell >> 1 & 1) + (cell >> 2 & 1)


@inline
def beside(cells: CubicalComplex, cell: int, heading: int) -> int:
    """The facet or cofacet that lies half a step along ``heading``."""
    axis = heading >> 1
    points = (heading & 1) + (cell >> axis & 1) - 1
    return (cell ^ (1 << axis)) + 8 * points * as_int(raw(cells.corners)[1 << axis])


@inline
def headings_from(cells: CubicalComplex, cell: int, upward: bool) -> int:
    """A bit for each heading that leads to a cell of higher dimension, or else of lower."""
    mask = cells.axes & ~cell if upward else cell & 7
    return 3 * ((mask & 1) + 2 * (mask & 2) + 4 * (mask & 4))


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


@kernel
def find_keys(begin: int, end: int, cells: CubicalComplex, chosen: Indices, keys: Indices) -> None:
    for n in range(begin, end):
        keys[n] = key_of(cells, chosen[n], as_int(0))
