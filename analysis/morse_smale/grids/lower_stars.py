"""The discrete gradient of a grid, one lower star at a time (Robins, Wood and Sheppard 2011).

A star has 27 *slots*, ``9 * (dz + 1) + 3 * (dy + 1) + dx + 1``: each is a neighbouring point, and
the cell from the centre to it. A set of slots is a bit mask, so shifts find all facets at once.
"""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.codes import ABSENT, CRITICAL, DOWN, UNMATCHED, UP
from parablocks.analysis.morse_smale.grids.cubes import MASKS_BY_DIMENSION, CubicalComplex
from parablocks.base.types import Array, Flags, Indices
from parablocks.worklets.bits import Words
from parablocks.worklets.intrinsics import as_int, count_ones, lowest_one, raw, scratch_words
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

_STEPS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))[:, ::-1]  # dx, dy, dz
_CENTRE = 13
_STRIDES = (1, 3, 9)


def _set_of(slots: Flags) -> int:
    return sum(1 << int(slot) for slot in np.flatnonzero(slots))


_MID_PLANE = tuple(_set_of(_STEPS[:, axis] == 0) for axis in range(3))
_EDGES, _FACES, _CUBES = (_set_of(np.abs(_STEPS).sum(axis=1) == n) for n in (1, 2, 3))
_EDGE_SLOTS = tuple(slot for slot in range(27) if _EDGES >> slot & 1)

# For each slot and axis: its facet within the star, or itself; and the heading to that facet.
_FACETS = np.arange(27)[:, None] - _STEPS * _STRIDES
_INWARD = 2 * np.arange(3) + np.where(_STEPS < 0, 1, 0)

# The codes of an anchor's eight cells are one word. These bits of it mark the critical cells.
_CRITICAL_BITS = tuple(
    np.uint64(sum(CRITICAL << 8 * mask for mask in masks)) for masks in MASKS_BY_DIMENSION
)
_ANY_CRITICAL = sum(map(int, _CRITICAL_BITS))


def assign_gradient(cells: CubicalComplex, rows: Indices, length: int, only_edges: bool) -> None:
    """Write the codes of the stars of ``length`` points from each of ``rows`` on.

    With ``only_edges``, faces and cubes get none, and an edge does not say which face it has.
    """
    strides = cells.corners[[1, 2, 4]]
    neighbours = _STEPS @ strides
    star = 8 * (np.minimum(_STEPS, 0) @ strides) + np.abs(_STEPS) @ (1, 2, 4)
    process = _process_edges_of_rows if only_edges else _process_stars_of_rows
    for_each(process, len(rows), cells, rows, length, neighbours, star, grain=2**13 // length)


def critical_cells(cells: CubicalComplex) -> list[NDArray[np.int32]]:
    """Those of each dimension, in ascending order."""
    words, counts = cells.codes.view(np.uint64), np.zeros(4, np.int64)
    _count_critical(words, counts)
    lists = tuple(np.empty(count + 1, np.int32) for count in counts)
    _list_critical(words, *lists)
    return [each[:-1] for each in lists]


@kernel
def _count_critical(words: Words, counts: Indices) -> None:
    points = edges = faces = cubes = 0
    for word in words:
        points += count_ones(word & _CRITICAL_BITS[0])
        edges += count_ones(word & _CRITICAL_BITS[1])
        faces += count_ones(word & _CRITICAL_BITS[2])
        cubes += count_ones(word & _CRITICAL_BITS[3])
    counts[0], counts[1], counts[2], counts[3] = points, edges, faces, cubes


@kernel
def _list_critical(words: Words, points: Array, edges: Array, faces: Array, cubes: Array) -> None:
    """Each list needs room for one cell more."""
    in_points = in_edges = in_faces = in_cubes = as_int(0)
    for anchor in range(len(words)):
        word, first = as_int(words[anchor]), 8 * anchor
        if word & _ANY_CRITICAL:
            in_points = _append(points, in_points, first, word)
            for mask in (1, 2, 4):
                in_edges = _append(edges, in_edges, first + mask, word)
            for mask in (3, 5, 6):
                in_faces = _append(faces, in_faces, first + mask, word)
            in_cubes = _append(cubes, in_cubes, first + 7, word)


@inline
def _append(cells: Array, count: int, cell: int, word: int) -> int:
    """Add a cell if it is critical. Writing it in any case spares a branch."""
    raw(cells)[count] = cell
    return count + as_int(word >> 8 * (cell & 7) & CRITICAL != 0)


@kernel
def _process_stars_of_rows(
    begin: int,
    end: int,
    cells: CubicalComplex,
    rows: Indices,
    length: int,
    neighbours: Indices,
    star: Indices,
) -> None:
    keys = scratch_words()
    for row in range(begin, end):
        for point in range(rows[row], rows[row] + length):
            if raw(cells.order)[point] != ABSENT:
                lower = _lower_star(_lower_points(raw(cells.order), point, raw(neighbours), keys))
                _process_star(raw(cells.codes), 8 * point, raw(star), keys, lower)


@kernel
def _process_edges_of_rows(
    begin: int,
    end: int,
    cells: CubicalComplex,
    rows: Indices,
    length: int,
    neighbours: Indices,
    star: Indices,
) -> None:
    keys = scratch_words()
    for row in range(begin, end):
        for point in range(rows[row], rows[row] + length):
            if raw(cells.order)[point] != ABSENT:
                lower = _lower_star(_lower_points(raw(cells.order), point, raw(neighbours), keys))
                _process_edges(raw(cells.codes), 8 * point, raw(star), keys, lower)


@inline
def _lower_points(order: Array, point: int, neighbours: Indices, keys: Indices) -> int:
    """The slots whose points are lower than the centre. ``keys`` gets the order of each."""
    own, lower = order[point], 0
    for slot in range(27):
        keys[slot] = order[point + neighbours[slot]]
        lower |= as_int(keys[slot] < own) << slot
    return lower


@inline
def _cofacets(slots: int, axis: int) -> int:
    """The cells whose facet along ``axis`` is one of ``slots``."""
    middle = slots & _MID_PLANE[axis]
    return middle << _STRIDES[axis] | middle >> _STRIDES[axis]


@inline
def _lower_star(lower: int) -> int:
    """The cells, but for the centre, all of whose other points are ``lower``."""
    lower |= 1 << _CENTRE
    for axis in range(3):
        lower &= _MID_PLANE[axis] | _cofacets(lower, axis)
    return lower ^ (1 << _CENTRE)


@inline
def _process_star(codes: Array, base: int, star: Indices, keys: Indices, unmatched: int) -> None:
    """Match the centre with its steepest edge, then each cell that has one facet left with it."""
    if not unmatched:
        codes[base] = UNMATCHED
        return
    _rank(keys, unmatched)
    edge = _lowest(keys, unmatched & _EDGES)
    _match(codes, base, star, edge, _axis_among(edge, 1 << _CENTRE))
    unmatched ^= 1 << edge
    while unmatched:
        x = _cofacets(unmatched, as_int(0))
        y = _cofacets(unmatched, as_int(1))
        z = _cofacets(unmatched, as_int(2))
        ready = unmatched & (x ^ y ^ z) & ~(x & y & z)
        slot = _lowest(keys, ready if ready else unmatched & ~(x | y | z))
        if ready:
            axis = (y >> slot & 1) + 2 * (z >> slot & 1)
            _match(codes, base, star, slot, axis)
            unmatched ^= 1 << _FACETS[slot, axis]
        else:
            codes[base + star[slot]] = UNMATCHED
        unmatched ^= 1 << slot


@inline
def _process_edges(codes: Array, base: int, star: Indices, keys: Indices, cells: int) -> None:
    """Faces join the edges into groups. The lowest edge of each is critical, but for the one that
    is matched with the centre."""
    edges, steepest = cells & _EDGES, 2**62
    for slot in _EDGE_SLOTS:
        keys[slot] = keys[slot] << 5 | slot
        steepest = min(steepest, keys[slot])
        codes[base + star[slot] * (edges >> slot & 1)] = UP  # or else the centre's, for now
    if not edges:
        codes[base] = UNMATCHED
        return
    edge = steepest & 31
    _match(codes, base, star, edge, _axis_among(edge, 1 << _CENTRE))
    edges &= ~_joined_to(edge, cells)
    while edges:
        edge = _lowest(keys, edges)
        codes[base + star[edge]] = UNMATCHED
        edges &= ~_joined_to(edge, cells)


@inline
def _joined_to(edge: int, cells: int) -> int:
    """The edges and faces among ``cells`` that are connected to ``edge`` without the centre."""
    joined, before = 1 << edge, 0
    while joined != before:
        before = joined
        for _ in range(2):  # which is mostly enough, and spares a branch
            for axis in range(3):
                joined |= _cofacets(joined, axis) & cells
            for axis in range(3):
                facets = joined << _STRIDES[axis] | joined >> _STRIDES[axis]
                joined |= facets & _MID_PLANE[axis] & cells
    return joined


@inline
def _rank(keys: Indices, slots: int) -> None:
    """Turn each far point's order into a key: the cell's second highest point, then itself."""
    for kind in (_EDGES, _FACES, _CUBES):
        waiting = slots & kind
        while waiting:
            slot = lowest_one(np.uint64(waiting))
            waiting &= waiting - 1
            highest = far = keys[slot]
            for axis in range(3 if kind != _EDGES else 0):
                highest = max(highest, keys[_FACETS[slot, axis]] >> 33)
            keys[slot] = highest << 33 | far << 5 | slot


@inline
def _lowest(keys: Indices, slots: int) -> int:
    lowest = 2**62
    while slots:
        lowest = min(lowest, keys[lowest_one(np.uint64(slots))])
        slots &= slots - 1
    return lowest & 31


@inline
def _axis_among(slot: int, facets: int) -> int:
    """The axis along which the facet of ``slot`` is one of ``facets``."""
    return as_int((facets >> _FACETS[slot, 1] & 1) + 2 * (facets >> _FACETS[slot, 2] & 1))


@inline
def _match(codes: Array, base: int, star: Indices, slot: int, axis: int) -> None:
    codes[base + star[slot]] = DOWN | _INWARD[slot, axis]
    codes[base + star[_FACETS[slot, axis]]] = UP | _INWARD[slot, axis] ^ 1
