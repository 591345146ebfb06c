"""The cells of a mesh's block, with the operations that ``cells`` lists.

The cells of each dimension have indices from 0, star by star, and within a star in an order that is
the same in any block. Their masks are 0, 1, 3 and 7. A way is simply the cell that it leads to. A
set of ways is ``count << 32 | start``, for a stretch of ``lists``.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.codes import (
    ABSENT,
    CRITICAL,
    NOT_CRITICAL,
    NOTHING,
    ORDER_SHIFT,
)
from parablocks.base.types import Indices
from parablocks.datamodel.meshes.batches import Numbers
from parablocks.worklets.intrinsics import as_int, prefetch, raw
from parablocks.worklets.jit import inline

MASKS = (0, 1, 3, 7)
_ONE_WAY = 2**32


class ExplicitComplex(NamedTuple):
    """A cell's *row* is ``firsts[mask] + index``. The last is that of ``outside``, which is absent.

    Attributes:
        order: For each point, and for the one that ``outside`` has.
        codes, partners, tops: For each row: its code, the cell matched with it, its highest point.
        places: For each row, its place among its star's cells of its dimension.
        facets, cofacets: Where each row's are in ``lists``, up to where the next row's are.
        stars: For each dimension and point, the index of the first cell of its lower star.
    """

    order: Numbers
    codes: NDArray[np.uint8]
    partners: Numbers
    tops: Numbers
    places: Numbers
    facets: Numbers
    cofacets: Numbers
    lists: Numbers
    stars: Numbers
    firsts: Indices
    axes: int  # the mask of a cell of the highest dimension
    outside: int


@inline
def row_of(cells: ExplicitComplex, cell: int) -> int:
    return as_int(raw(cells.firsts)[cell & 7] + (cell >> 3))


@inline
def code_of(cells: ExplicitComplex, cell: int) -> int:
    return as_int(raw(cells.codes)[row_of(cells, cell)])


@inline
def key_of(cells: ExplicitComplex, cell: int, flip: int) -> int:
    highest = as_int(raw(cells.order)[raw(cells.tops)[row_of(cells, cell)]])
    if highest == ABSENT:
        return NOTHING
    not_critical = 0 if code_of(cells, cell) & CRITICAL else NOT_CRITICAL
    return (highest << ORDER_SHIFT | not_critical | cell) ^ flip


@inline
def slot_of(cells: ExplicitComplex, cell: int) -> int:
    return cell >> 3


@inline
def beside(cells: ExplicitComplex, cell: int, way: int) -> int:
    return as_int(way)


@inline
def way_back(cells: ExplicitComplex, cell: int, way: int) -> int:
    return as_int(cell)


@inline
def matched_way(cells: ExplicitComplex, cell: int, code: int) -> int:
    return as_int(raw(cells.partners)[row_of(cells, cell)])


@inline
def turn(cells: ExplicitComplex, node: int, way: int) -> None:
    raw(cells.partners)[row_of(cells, node)] = way


@inline
def span_of(cells: ExplicitComplex, cell: int, upward: bool) -> tuple[int, int]:
    """Where a cell's cofacets, or else its facets, begin and end in ``lists``."""
    starts, row = raw(cells.cofacets) if upward else raw(cells.facets), row_of(cells, cell)
    return as_int(starts[row]), as_int(starts[row + 1])


@inline
def _nodes_of(cells: ExplicitComplex, link: int, upward: bool) -> tuple[int, int]:
    """A facet on the boundary has ``outside`` as one. So has, as both, one where sheets branch."""
    start, end = span_of(cells, link, upward)
    one = as_int(raw(cells.lists)[start]) if 1 <= end - start <= 2 else cells.outside
    return one, as_int(raw(cells.lists)[start + 1]) if end - start == 2 else cells.outside


@inline
def way_to_end(cells: ExplicitComplex, link: int, side: int, upward: bool) -> int:
    one, other = _nodes_of(cells, link, upward)
    is_lower = _height(cells, one) < _height(cells, other)
    return one if is_lower == (side == 0) else other


@inline
def way_on(cells: ExplicitComplex, link: int, back: int, upward: bool) -> int:
    one, other = _nodes_of(cells, link, upward)
    return other if one == back else one


@inline
def step_to(cells: ExplicitComplex, node: int, back: int, is_first: bool) -> int:
    """The link and the node, as two int32."""
    return node << 32 | back


@inline
def fetch(cells: ExplicitComplex, cell: int) -> None:
    prefetch(raw(cells.facets), row_of(cells, cell))


@inline
def _height(cells: ExplicitComplex, cell: int) -> int:
    """It sorts cells of one dimension the same way in any block. An absent cell has NOTHING."""
    highest = as_int(raw(cells.order)[raw(cells.tops)[row_of(cells, cell)]])
    return NOTHING if highest == ABSENT else highest << 32 | cell


@inline
def _highest_cofacet(cells: ExplicitComplex, cell: int) -> int:
    """Its ``_height``."""
    start, end = span_of(cells, cell, True)
    best = NOTHING
    for at in range(start, end):
        best = max(best, _height(cells, as_int(raw(cells.lists)[at])))
    return best


@inline
def cell_at(cells: ExplicitComplex, point: int) -> int:
    """The last of its lower star. If that has none, the one that a climb to ever the highest
    cofacet ends at; or else the highest of all."""
    cell = 8 * point
    if _height(cells, cell) == NOTHING:
        return NOTHING
    star = raw(cells.stars[len(cells.stars) - 1])
    if star[point] < star[point + 1]:
        return as_int(8 * (star[point + 1] - 1) + cells.axes)
    best = as_int(0)
    while best != NOTHING and cell & 7 != cells.axes:
        best = _highest_cofacet(cells, cell)
        cell = best & (_ONE_WAY - 1)
    if best != NOTHING:
        return cell

    # Missing values have stopped the climb.
    start, end = span_of(cells, 8 * point, True)
    for edge in cells.lists[start:end]:
        if cells.axes == 3:
            best = max(best, _highest_cofacet(cells, as_int(edge)))
        else:
            low, high = span_of(cells, as_int(edge), True)
            for face in cells.lists[low:high]:
                best = max(best, _highest_cofacet(cells, as_int(face)))
    return NOTHING if best == NOTHING else best & (_ONE_WAY - 1)


@inline
def ways_from(cells: ExplicitComplex, cell: int, upward: bool) -> int:
    start, end = span_of(cells, cell, upward)
    return (end - start) * _ONE_WAY + start if end > start else 0


@inline
def first_way(cells: ExplicitComplex, ways: int) -> int:
    return as_int(raw(cells.lists)[ways & (_ONE_WAY - 1)])


@inline
def later_ways(cells: ExplicitComplex, ways: int) -> int:
    return ways - _ONE_WAY + 1 if ways >= 2 * _ONE_WAY else 0
