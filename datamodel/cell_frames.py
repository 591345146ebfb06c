"""The record by which kernels locate a point in the cells of a grid. All is in x, y, z order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Box
from parablocks.datamodel.coordinates import FULL_CIRCLE
from parablocks.datamodel.grid import Grid

FRAME = np.dtype(
    [
        ("origin", float, 3),
        ("to_grid", float, (3, 3)),  # from a position to the units of the ticks
        ("gradients", float, (3, 3)),  # from a move to the cells of a uniform grid that it crosses
        ("edges", float, 3),  # of a cell of a uniform grid; 0 along a flat axis
        ("low", float, 3),
        ("high", float, 3),
        ("slack", float, 3),  # how far outside still counts as on the boundary
        ("period", float, 3),  # 0 where the axis does not wrap
        ("last_cell", float, 3),
        ("first_owned", float, 3),  # the block's cells
        ("last_owned", float, 3),
        ("last_place", float, 3),  # the highest that is in those, on a uniform grid
        ("first_held", float, 3),  # the index of the array's first point
        ("cell_strides", float, 3),  # of the array, in elements
        ("corner_strides", np.int64, 3),  # to a cell's other corners; 0 where there is none
        ("is_uniform", bool),
        ("is_turned", bool),  # its axes are not those of space
    ],
    align=True,
)


@dataclass(frozen=True)
class GridFrames:
    """Makes the frame of each block of a grid."""

    grid: Grid
    wraps: tuple[bool, ...]  # whether each axis is periodic
    is_global: bool  # whether x is a longitude that goes round the globe
    per_cell: bool  # whether values are on cells; a periodic axis then needs no cell to close it

    def frame(self, core: Box, held: Box) -> np.void:
        """The frame of a block that owns the cells ``core``, and holds the points ``held``.

        The caller adds the strides of the array that the kernel is to read.
        """
        frame: np.void = self._common.copy()[0]
        _set_owned(frame, core)
        frame["first_held"] = held.start[::-1]
        return frame

    def cells_near(self, points: Floats) -> Indices:
        """The nearest cell to each point, on a uniform grid that is not turned."""
        frame, cells = self._common[0], np.empty((3, len(points)), np.int64)
        for axis in range(3):
            places = points[:, axis] - frame["origin"][axis]
            places *= frame["to_grid"][axis, axis]
            cells[axis] = np.fmin(
                np.fmax(places, 0, out=places), frame["last_cell"][axis], out=places
            )
        return cells.T

    def ticks(self, axis: int) -> Floats:
        """The bounds of the cells along an axis."""
        ticks = self.grid.closed_ticks(axis, self.wraps[axis] and not self.per_cell)
        return np.repeat(ticks, 2) if len(ticks) == 1 else ticks

    @cached_property
    def table(self) -> Floats:
        """The ticks, a row for each axis."""
        ticks = [self.ticks(axis) for axis in range(3)]
        table = np.zeros((3, max(map(len, ticks))))
        for row, own in zip(table, ticks, strict=True):
            row[: len(own)] = own
        return table

    @cached_property
    def _common(self) -> Array:
        """An array of one frame, with what is the same for all blocks."""
        grid, frames = self.grid, np.zeros(1, FRAME)
        frame, ticks = frames[0], [self.ticks(axis) for axis in range(3)]
        units = np.linalg.norm(grid.basis, axis=0)
        # Seeds are often float32, and one meant for the boundary must not fall off it.
        rounding = 2 * float(np.finfo(np.float32).eps) * np.abs(grid.bounds).max()

        frame["is_uniform"] = grid.is_uniform
        frame["origin"], frame["to_grid"] = grid.origin, np.linalg.inv(grid.basis)
        frame["is_turned"] = grid.is_turned
        frame["edges"] = np.where(grid.flat, 0, units)
        frame["gradients"] = np.where(grid.flat[:, None], 0, frame["to_grid"])
        frame["low"], frame["high"] = [t[0] for t in ticks], [t[-1] for t in ticks]
        frame["slack"] = np.where(grid.flat, rounding, min(rounding, grid.finest / 100)) / units
        frame["period"] = np.where(self.wraps, frame["high"] - frame["low"], 0)
        if self.is_global:  # whatever rounding has done to its spacing
            frame["period"][0], frame["slack"][0] = FULL_CIRCLE / units[0], np.inf
        frame["last_cell"] = [len(t) - 2 for t in ticks]
        return frames


def lattice_frame(origin: Floats, scale: float, sizes: Sequence[int], core: Box) -> np.void:
    """The frame of a block of a lattice: ``sizes`` cubes without values, ``scale`` to a unit.

    A position beyond the lattice counts as in its nearest cube.
    """
    frame: np.void = np.zeros(1, FRAME)[0]
    frame["is_uniform"], frame["origin"], frame["to_grid"] = True, origin, scale * np.eye(3)
    frame["high"], frame["last_cell"] = sizes, np.subtract(sizes, 1)
    frame["slack"] = np.inf
    _set_owned(frame, core)
    return frame


def _set_owned(frame: np.void, core: Box) -> None:
    frame["first_owned"] = core.start[::-1]
    frame["last_owned"] = np.minimum(np.subtract(core.stop[::-1], 1), frame["last_cell"])
    frame["last_place"] = np.minimum(np.nextafter(frame["last_owned"] + 1, 0), frame["high"])
