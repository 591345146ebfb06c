"""Where cells are in space, and their public ids."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm.domain import Domain
from parablocks.datamodel.grid import Grid
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each


class Places(NamedTuple):
    """Spot (x, y, z) lies at ``halves[0, x] + halves[1, y] + halves[2, z]``.

    Beyond a periodic face the tables repeat, each time further on by that axis's ``periods``.
    """

    halves: Floats
    periods: Floats
    sizes: Indices  # points along x, y, z

    @classmethod
    def of(cls, grid: Grid, domain: Domain) -> Places:
        halves, periods = np.zeros((3, 2 * max(grid.shape) + 1, 3)), np.zeros((3, 3))
        for axis, wraps in enumerate(domain.periodic[::-1]):
            ticks = grid.closed_ticks(axis, wraps)
            both = np.repeat(ticks, 2)
            halves[axis, : len(both) - 1] = np.outer(
                (both[:-1] + both[1:]) / 2, grid.basis[:, axis]
            )
            periods[axis] = (ticks[-1] - ticks[0]) * grid.basis[:, axis]
        halves[2] += grid.origin
        return cls(halves, periods, np.array(grid.shape[::-1]))

    def wrapped(self, spots: Indices) -> Indices:
        return np.asarray(spots % (2 * self.sizes))

    def locate(self, spots: Indices, dtype: DType) -> tuple[Array, Indices]:
        """The position and the id of each spot's cell."""
        points, ids = np.empty((len(spots), 3), dtype), np.empty(len(spots), np.int64)
        for_each(_locate, len(spots), self, np.ascontiguousarray(spots), points, ids, grain=2**15)
        return points, ids


@inline
def place(places: Places, spot: tuple[int, int, int], points: Any, row: int) -> int:
    """Write a cell's centre. Returns its id: its lowest point's, plus its mask times all points."""
    x = y = z = 0.0
    point = mask = 0
    for axis in (2, 1, 0):
        half, size = spot[axis], places.sizes[axis]
        if not 0 <= half < 2 * size:
            turns, period = half // (2 * size), places.periods[axis]
            half -= 2 * size * turns
            x, y, z = x + turns * period[0], y + turns * period[1], z + turns * period[2]
        step = places.halves[axis, half]
        x, y, z = x + step[0], y + step[1], z + step[2]
        point, mask = point * size + (half >> 1), 2 * mask + (half & 1)
    points[row, 0], points[row, 1], points[row, 2] = x, y, z
    return point + mask * places.sizes[0] * places.sizes[1] * places.sizes[2]  # type: ignore[no-any-return]


@kernel
def _locate(begin: int, end: int, places: Places, spots: Any, points: Any, ids: Any) -> None:
    for n in range(begin, end):
        ids[n] = place(places, (spots[n, 0], spots[n, 1], spots[n, 2]), points, n)
