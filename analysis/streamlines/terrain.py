"""A block's velocities and geometry, laid out for the kernel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from parablocks.analysis.grid import Floats, Grid
from parablocks.comm import Block

_FRAME = np.dtype(
    [
        ("origin", float, 3),
        ("to_grid", float, (3, 3)),  # from a position to the units of the ticks
        ("edges", float, 3),  # of a cell of a uniform grid; 0 along a flat axis
        ("low", float, 3),
        ("high", float, 3),
        ("slack", float, 3),  # how far outside still counts as on the boundary
        ("period", float, 3),  # 0 where the axis does not wrap
        ("last_cell", float, 3),
        ("first_owned", float, 3),  # the block's cells
        ("last_owned", float, 3),
        ("first_held", float, 3),  # the index of the array's first point
        ("strides", float, 3),  # of the array, in elements
        ("corner_strides", np.int64, 3),  # to a cell's other corners; 0 where there is none
        ("start", np.int64),
        ("is_uniform", bool),
        ("is_turned", bool),  # its axes are not those of space
    ],
    align=True,
)


class Terrain(NamedTuple):
    """``blanked`` has a byte for each element of ``values``, or is empty."""

    frame: Any
    ticks: Floats
    values: NDArray[np.floating[Any]]
    blanked: NDArray[np.uint8]


@dataclass(frozen=True)
class Geometry:
    """The cells of the whole grid, with those that close its periodic axes. In x, y, z order."""

    grid: Grid
    wraps: tuple[bool, ...]
    per_cell: bool

    def ticks(self, axis: int) -> Floats:
        """The bounds of the cells along an axis."""
        ticks = self.grid.closed_ticks(axis, self.wraps[axis] and not self.per_cell)
        return np.repeat(ticks, 2) if len(ticks) == 1 else ticks

    def cells_near(self, points: Floats) -> NDArray[np.int64]:
        """The cell of each point, or one near it. The kernel has the last word."""
        finite = np.nan_to_num(points, posinf=0, neginf=0)
        places = np.linalg.inv(self.grid.basis) @ (finite - self.grid.origin).T
        cells = [np.searchsorted(self.ticks(a)[1:-1], places[a], "right") for a in range(3)]
        return np.stack(cells, axis=1)

    def terrain(self, block: Block, vectors: str, blanked: str | None) -> Terrain:
        """What the kernel needs to trace through ``block``."""
        grid, frame = self.grid, np.zeros(1, _FRAME)[0]
        ticks = [self.ticks(axis) for axis in range(3)]
        units = np.linalg.norm(grid.basis, axis=0)
        # Seeds are often float32, and one meant for the boundary must not fall off it.
        rounding = 2 * float(np.finfo(np.float32).eps) * np.abs(grid.bounds).max()

        frame["is_uniform"] = grid.is_uniform
        frame["origin"], frame["to_grid"] = grid.origin, np.linalg.inv(grid.basis)
        frame["is_turned"] = np.any(grid.basis * (1 - np.eye(3)))
        frame["edges"] = units * ~grid.flat
        frame["low"], frame["high"] = [t[0] for t in ticks], [t[-1] for t in ticks]
        frame["slack"] = np.where(grid.flat, rounding, min(rounding, grid.finest / 100)) / units
        frame["period"] = (frame["high"] - frame["low"]) * self.wraps
        frame["last_cell"] = [len(t) - 2 for t in ticks]
        frame["first_owned"] = block.core.start[::-1]
        frame["last_owned"] = np.minimum(np.subtract(block.core.stop[::-1], 1), frame["last_cell"])
        frame["first_held"] = block.box.start[::-1]

        velocities = block.arrays[vectors]
        if blanked is None and self.samples_as_given(velocities) and _runs_forward(velocities):
            values, frame["strides"] = flattened(velocities)
        else:
            values, frame["strides"] = self._prepared(velocities)
            frame["start"] = 1
        frame["corner_strides"] = frame["strides"] * ~grid.flat * (not self.per_cell)

        marks = np.zeros(0 if blanked is None else len(values), np.uint8)
        if blanked is not None:
            marks[1:-1:3] = block.arrays[blanked].ravel() != 0
        table = np.zeros((3, max(map(len, ticks))))
        for row, bounds in zip(table, ticks, strict=True):
            row[: len(bounds)] = bounds
        return Terrain(frame, table, values, marks)

    def samples_as_given(self, velocities: NDArray[Any]) -> bool:
        """Whether the kernel's samples are the array's own values, interpolated."""
        is_plain = velocities.dtype in (np.float32, np.float64) and velocities.shape[3:] == (3,)
        return is_plain and not self.per_cell and not self.grid.flat.any()

    def _prepared(self, velocities: NDArray[Any]) -> tuple[NDArray[Any], tuple[int, ...]]:
        """A copy with three components in the grid's plane, and a spare element at each end."""
        nz, ny, nx, components = velocities.shape
        dtype = np.float32 if velocities.dtype == np.float32 else np.float64
        values = np.zeros(3 * nx * ny * nz + 2, dtype)
        vectors = values[1:-1].reshape(nz, ny, nx, 3)
        spanning = self.grid.basis[:, ~self.grid.flat]
        reached = np.flatnonzero(spanning.any(axis=1))
        # Two components are those of the grid's plane, if it is one of the three principal ones.
        axes = reached if components == len(reached) else np.arange(components)
        vectors[..., axes] = velocities
        if len(reached) == spanning.shape[1]:
            vectors[..., ~spanning.any(axis=1)] = 0
        else:
            values = values.astype(float)  # what rounding leaves must not carry a line off
            vectors = values[1:-1].reshape(nz, ny, nx, 3)
            onto_plane = spanning @ np.linalg.pinv(spanning)
            vectors[...] = sum(vectors[..., [axis]] * onto_plane[axis] for axis in range(3))
        return values, (3, 3 * nx, 3 * nx * ny)


def flattened(array: NDArray[Any]) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The memory under a (z, y, x, component) array, and its x, y, z strides in elements."""
    if not _runs_forward(array):
        array = np.array(array, order="C")
    strides = [stride // array.itemsize for stride in array.strides]
    span = 1 + sum((n - 1) * stride for n, stride in zip(array.shape, strides, strict=True))
    return as_strided(array, (span,), (array.itemsize,)), tuple(strides[2::-1])


def _runs_forward(array: NDArray[Any]) -> bool:
    """Components lie side by side, and points follow one another upward in memory."""
    size, components = array.itemsize, array.shape[3]
    together = components == 1 or array.strides[3] == size
    return together and all(s >= size * components and s % size == 0 for s in array.strides[:3])
