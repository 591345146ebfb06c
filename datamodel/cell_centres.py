"""Where the centres of a grid's vertices, edges, faces and cubes lie, and the ids of those cells.

A cell is given by its *doubled coordinates* (x, y, z): its centre in half steps of the grid. A
coordinate is odd along each axis that the cell spans, so point (i, j, k) is (2i, 2j, 2k).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.datamodel.grid import Grid
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each


class CellCentres(NamedTuple):
    """The centre of cell (x, y, z) is ``halves[0, x] + halves[1, y] + halves[2, z]``.

    Beyond a periodic face the tables repeat, each time further on by that axis's ``periods``.
    """

    halves: Floats
    periods: Floats
    sizes: Indices  # points along x, y, z

    @classmethod
    def of(cls, grid: Grid, periodic: Sequence[bool]) -> CellCentres:
        """The centres of ``grid``. ``periodic`` says which of z, y and x wrap round."""
        halves, periods = np.zeros((3, 2 * max(grid.shape) + 1, 3)), np.zeros((3, 3))
        for axis, wraps in enumerate(periodic[::-1]):
            ticks, step = grid.closed_ticks(axis, wraps), grid.basis[:, axis]
            twice = np.repeat(ticks, 2)
            halves[axis, : len(twice) - 1] = np.outer((twice[:-1] + twice[1:]) / 2, step)
            periods[axis] = (ticks[-1] - ticks[0]) * step
        halves[2] += grid.origin
        return cls(halves, periods, np.array(grid.shape[::-1]))

    def wrapped(self, coords: Indices) -> Indices:
        """Doubled coordinates beyond a periodic face, brought back into the grid."""
        return np.asarray(coords % (2 * self.sizes))

    def locate(self, coords: Indices, dtype: DType) -> tuple[Array, Indices]:
        """The centre, as ``dtype``, and the id of the cell in each row of doubled coordinates."""
        points, ids = np.empty((len(coords), 3), dtype), np.empty(len(coords), np.int64)
        for_each(_locate, len(coords), self, np.ascontiguousarray(coords), points, ids, grain=2**15)
        return points, ids


@inline
def write_centre(centres: CellCentres, cell: tuple[int, int, int], points: Array, row: int) -> int:
    """Write a cell's centre to ``points[row]``, and return the cell's id.

    That is its lowest point's id, plus the number of points times 1, 2 and 4 for each axis spanned.
    """
    x = y = z = 0.0
    point = mask = 0
    for axis in (2, 1, 0):
        half, size = cell[axis], centres.sizes[axis]
        if not 0 <= half < 2 * size:
            turns, period = half // (2 * size), centres.periods[axis]
            half -= 2 * size * turns
            x, y, z = x + turns * period[0], y + turns * period[1], z + turns * period[2]
        step = centres.halves[axis, half]
        x, y, z = x + step[0], y + step[1], z + step[2]
        point, mask = point * size + (half >> 1), 2 * mask + (half & 1)
    points[row, 0], points[row, 1], points[row, 2] = x, y, z
    return as_int(point + mask * centres.sizes[0] * centres.sizes[1] * centres.sizes[2])


@kernel
def _locate(
    begin: int, end: int, centres: CellCentres, coords: Indices, points: Array, ids: Indices
) -> None:
    for n in range(begin, end):
        ids[n] = write_centre(centres, (coords[n, 0], coords[n, 1], coords[n, 2]), points, n)
