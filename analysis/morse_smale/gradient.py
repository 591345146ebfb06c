"""The discrete gradient, by lower stars (Robins, Wood and Sheppard 2011).

A star has 27 *places*, ``9 * (dz + 1) + 3 * (dy + 1) + dx + 1``: each is a neighbouring point, and
the cell from the centre to it. A set of places is a word, so that shifts find facets for all at
once.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from parablocks.analysis.morse_smale.cells import ABSENT, CRITICAL, DOWN, HEADING, KEPT, UP, Cells
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int, lowest_one, raw, scratch_words
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

_STEPS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))[:, ::-1]  # dx, dy, dz
_CENTRE = 13
_APART = (1, 3, 9)


def _set_of(places: Any) -> int:
    return sum(1 << int(place) for place in np.flatnonzero(places))


_LEVEL = tuple(_set_of(_STEPS[:, axis] == 0) for axis in range(3))
_EDGES, _FACES, _CUBES = (_set_of(np.abs(_STEPS).sum(axis=1) == n) for n in (1, 2, 3))

# For each place and axis: its facet within the star, or itself; and the heading to that facet.
_FACETS = np.arange(27)[:, None] - _STEPS * _APART
_INWARD = 2 * np.arange(3) + (_STEPS < 0)


def assign_gradient(cells: Cells, rows: Indices, length: int) -> None:
    """Write the codes of the stars of ``length`` points from each of ``rows`` on."""
    strides = cells.corners[[1, 2, 4]]
    neighbours = _STEPS @ strides
    star = 8 * (np.minimum(_STEPS, 0) @ strides) + np.abs(_STEPS) @ (1, 2, 4)
    arguments = cells, rows, length, neighbours, star
    for_each(_process_rows, len(rows), *arguments, grain=2**13 // length)


@kernel
def _process_rows(
    begin: int, end: int, cells: Cells, rows: Indices, length: int, neighbours: Any, star: Any
) -> None:
    order, keys = raw(cells.order), scratch_words()
    for row in range(begin, end):
        for point in range(rows[row], rows[row] + length):
            own, lower = order[point], 0
            for place in range(27):
                keys[place] = order[point + raw(neighbours)[place]]
                lower |= as_int(keys[place] < own) << place
            if own != ABSENT:
                _process_star(raw(cells.codes), 8 * point, raw(star), keys, _closed(lower))


@inline
def _over(places: int, axis: int) -> int:
    """The cells whose facet along ``axis`` is one of ``places``."""
    level = places & _LEVEL[axis]
    return level << _APART[axis] | level >> _APART[axis]


@inline
def _closed(lower: int) -> int:
    """The cells, but for the centre, all of whose other points are ``lower``."""
    lower |= 1 << _CENTRE
    for axis in range(3):
        lower &= _LEVEL[axis] | _over(lower, axis)
    return lower ^ (1 << _CENTRE)


@inline
def _process_star(codes: Any, base: int, star: Any, keys: Any, left: int) -> None:
    """Match the centre with its steepest edge, then each cell that has one facet left with it."""
    if not left:
        codes[base] = CRITICAL | KEPT | HEADING
        return
    _rank(keys, left)
    edge = _lowest(keys, left & _EDGES)
    _match(codes, base, star, edge, _axis_among(edge, 1 << _CENTRE))
    left ^= 1 << edge
    while left:
        x, y, z = _over(left, as_int(0)), _over(left, as_int(1)), _over(left, as_int(2))
        ready = left & (x ^ y ^ z) & ~(x & y & z)
        place = _lowest(keys, ready if ready else left & ~(x | y | z))
        if ready:
            axis = (y >> place & 1) + 2 * (z >> place & 1)
            _match(codes, base, star, place, axis)
            left ^= 1 << _FACETS[place, axis]
        else:
            codes[base + star[place]] = CRITICAL | KEPT | HEADING
        left ^= 1 << place


@inline
def _rank(keys: Any, places: int) -> None:
    """Turn each far point's order into a key: the cell's second highest point, then itself."""
    for kind in (_EDGES, _FACES, _CUBES):
        waiting = places & kind
        while waiting:
            place = lowest_one(np.uint64(waiting))
            waiting &= waiting - 1
            highest = far = keys[place]
            for axis in range(3 if kind != _EDGES else 0):
                highest = max(highest, keys[_FACETS[place, axis]] >> 33)
            keys[place] = highest << 33 | far << 5 | place


@inline
def _lowest(keys: Any, places: int) -> int:
    lowest = 2**62
    while places:
        lowest = min(lowest, keys[lowest_one(np.uint64(places))])
        places &= places - 1
    return lowest & 31


@inline
def _axis_among(place: int, facets: int) -> int:
    """The axis along which the facet of ``place`` is one of ``facets``."""
    return as_int((facets >> _FACETS[place, 1] & 1) + 2 * (facets >> _FACETS[place, 2] & 1))


@inline
def _match(codes: Any, base: int, star: Any, place: int, axis: int) -> None:
    codes[base + star[place]] = DOWN | _INWARD[place, axis]
    codes[base + star[_FACETS[place, axis]]] = UP | _INWARD[place, axis] ^ 1
