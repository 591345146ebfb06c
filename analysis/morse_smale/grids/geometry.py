"""Where the cells of a grid lie. Nothing here needs the blocks, since an address says it all:

    | z | y | x of the highest point: 19 bits each | which corner that is: 3 bits | mask: 3 bits |

An arc's step is a byte: a heading, with ``WHOLE`` added if it goes from one node to the next and
not just half way. A wall is made of squares.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parablocks.analysis.morse_smale.addresses import Records, records
from parablocks.analysis.morse_smale.codes import HEADING
from parablocks.analysis.morse_smale.geometry import (
    WALL_FIELDS,
    ArcPoints,
    CellGeometry,
    CellPlaces,
    WallCells,
    WallMoves,
)
from parablocks.analysis.morse_smale.grids.wall_moves import moves_in, packed, unpacked
from parablocks.base.types import Array, Flags, Indices
from parablocks.datamodel.cell_centres import CellCentres, write_centre
from parablocks.datamodel.grid import Grid
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

LONGEST_AXIS = 2**19
SHIFTS = (44, 25, 6)  # of z, y and x

_ROUND_A_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def points_of(addresses: Indices) -> Indices:
    """The array index, (z, y, x), of each cell's highest point."""
    return np.array([addresses >> shift & LONGEST_AXIS - 1 for shift in SHIFTS]).T


class GridGeometry(CellGeometry):
    """``periodic`` says which of z, y and x wrap round. There arcs run on past the bounds."""

    step_type, points_per_step, draws_arcs_alone = np.dtype(np.uint8), 1, True
    polygon_type = np.dtype([("corners", np.int64, 4), *WALL_FIELDS])
    point_bits = 2**63 - 2 ** SHIFTS[-1]

    def __init__(self, grid: Grid, periodic: Sequence[bool]) -> None:
        self._centres, self._wraps = CellCentres.of(grid, periodic), np.array(periodic[::-1])
        self.position_type = grid.position_type()

    def places_of(self, cells: Indices) -> CellPlaces:
        points, ids = np.empty((len(cells), 3), self.position_type), np.empty(len(cells), np.int64)
        has_faces, on_boundary = ~self._wraps & (self._centres.sizes > 1), np.empty(len(ids), bool)
        given = self._centres, has_faces, np.ascontiguousarray(cells)
        for_each(_place, len(cells), *given, points, ids, on_boundary, grain=2**15)
        return CellPlaces(points, ids, on_boundary)

    def arc_points(self, starts: Indices, counts: Indices, steps: Array) -> ArcPoints:
        offsets = np.concatenate([[0], np.cumsum(counts + 1)])
        points = np.empty((offsets[-1], 3), self.position_type)
        out = points, np.empty(len(points), np.int64), np.empty(len(points), np.int8)
        given = self._centres, np.ascontiguousarray(starts), offsets, steps
        for_each(_take_steps, len(starts), *given, *out, grain=2**11)
        return ArcPoints(offsets, *out)

    def sort_keys(self, cells: Indices) -> Indices:
        """The packed doubled coordinates."""
        keys = np.array(cells)
        for_each(_pack_coordinates, len(keys), self._centres.sizes, keys, grain=2**15)
        return keys

    def wall_moves(self, walls: WallCells) -> WallMoves:
        return moves_in(walls, 2 * self._centres.sizes)

    def polygons(self, cells: Indices, dimension: int) -> tuple[Records, Indices]:
        middles, sizes, wraps = unpacked(self.sort_keys(cells)), self._centres.sizes, self._wraps
        spanned = np.nonzero(middles % 2 == dimension - 1)[1].reshape(-1, 2)
        corners = middles[:, None] + _ROUND_A_SQUARE @ np.eye(3, dtype=int)[spanned]
        last = np.where(wraps, 2 * sizes, 2 * sizes - 2)
        corners = packed(np.clip(corners, np.where(wraps, -1, 0), last, out=corners) + 1)
        return records(self.polygon_type, len(cells), corners=corners), np.arange(len(cells))

    def corner_points(self, polygons: Records) -> tuple[Array, Indices]:
        if not len(polygons):  # which is usual, and spares compiling a kernel
            return np.zeros((0, 3), self.position_type), np.zeros((0, 4), np.int64)
        coords, corners = np.unique(polygons["corners"], return_inverse=True)
        points, _ = self._centres.locate(unpacked(coords) - 1, self.position_type)
        return points, corners.reshape(-1, 4)


@inline
def _along(address: int, axis: int, sizes: Indices) -> int:
    point = address >> SHIFTS[2 - axis] & LONGEST_AXIS - 1
    half = 2 * (point - (address >> axis + 3 & 1)) + (address >> axis & 1)
    return as_int(half + 2 * sizes[axis] if half < 0 else half)  # across a periodic face


@inline
def _doubled_coordinates(address: int, sizes: Indices) -> tuple[int, int, int]:
    """A cell's centre in half steps, along x, y and z."""
    return _along(address, 0, sizes), _along(address, 1, sizes), _along(address, 2, sizes)


@kernel
def _pack_coordinates(begin: int, end: int, sizes: Indices, cells: Indices) -> None:
    for n in range(begin, end):
        x, y, z = _doubled_coordinates(cells[n], sizes)
        cells[n] = x | y << 21 | z << 42


@kernel
def _place(
    begin: int,
    end: int,
    centres: CellCentres,
    has_faces: Flags,
    cells: Indices,
    points: Array,
    ids: Indices,
    on_boundary: Flags,
) -> None:
    for n in range(begin, end):
        coords, is_outmost = _doubled_coordinates(cells[n], centres.sizes), False
        for axis in range(3):
            last = 2 * centres.sizes[axis] - 2
            is_outmost |= has_faces[axis] & ((coords[axis] == 0) | (coords[axis] == last))
        ids[n], on_boundary[n] = write_centre(centres, coords, points, n), is_outmost


@kernel
def _take_steps(
    begin: int,
    end: int,
    centres: CellCentres,
    starts: Indices,
    offsets: Indices,
    steps: Array,
    points: Array,
    ids: Indices,
    dimensions: Array,
) -> None:
    for n in range(begin, end):
        x, y, z = _doubled_coordinates(starts[n], centres.sizes)
        for row in range(offsets[n], offsets[n + 1]):
            if row > offsets[n]:
                step = as_int(raw(steps)[row - n - 1])
                axis, move = (step & HEADING) >> 1, (2 * (step & 1) - 1) * (1 + (step >> 3))
                x, y, z = x + move * (axis == 0), y + move * (axis == 1), z + move * (axis == 2)
            raw(ids)[row] = write_centre(centres, (x, y, z), points, row)
            raw(dimensions)[row] = (x & 1) + (y & 1) + (z & 1)
