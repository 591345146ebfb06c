"""Values on the samples of a partition, as a plot takes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, Floats, Indices
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.partition import HIDDEN_CELL, HIDDEN_POINT, REFINED_CELL, Partition


class PlottedSamples(NamedTuple):
    """``values`` with a row for each point of a ``partition``, or if ``on_cells`` for each cell."""

    partition: Partition
    values: Array
    on_cells: bool

    def scalars(self, rows: Indices | slice = slice(None)) -> Floats:
        """The values or the vectors' lengths in some ``rows``; NaN where they are missing."""
        found = self.values[rows].astype(float)
        if found.ndim > 1:
            found = np.linalg.norm(found, axis=-1)
        if (marks := self.partition.marks(self.on_cells)) is not None:
            hiding = HIDDEN_CELL | REFINED_CELL if self.on_cells else HIDDEN_POINT
            found[marks[rows] & hiding != 0] = np.nan
        return found

    def places(self) -> Floats:
        """The points, or the mean of each cell's corners."""
        points = self.partition.positions()
        if not self.on_cells:
            return points
        starts, ids = self.partition.cells.corner_lists(np.arange(len(self.values)))
        offsets = np.append(starts, len(ids))
        sums = np.cumsum(np.pad(points[ids].astype(float), ((1, 0), (0, 0))), axis=0)
        return np.asarray(np.diff(sums[offsets], axis=0) / np.maximum(np.diff(offsets), 1)[:, None])

    def thinned(self, stride: int, layer: tuple[int, int] | None = None) -> PlottedSamples:
        """Every so many samples of a grid, as ``scalars``.

        With a ``layer``, which is one of the axes k, j and i and an index along it, only those.
        """
        grid = self.partition
        ticks = [np.union1d(np.arange(0, size, stride), size - 1) for size in grid.shape]
        picks = [each[: max(len(each) - 1, 1)] for each in ticks] if self.on_cells else [*ticks]
        if layer:
            axis, index = layer
            ticks[axis] = picks[axis] = np.array([index])
        points = np.ravel_multi_index(np.ix_(*ticks), grid.shape)
        rows = np.ravel_multi_index(np.ix_(*picks), self.shape).ravel()
        smaller = Partition(GridCells(points.shape), grid.positions(points.ravel()))
        return PlottedSamples(smaller, self.scalars(rows), self.on_cells)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of a grid's samples."""
        return self.partition.cell_shape if self.on_cells else self.partition.shape


def bounds_round(boxes: Sequence[Floats]) -> Floats:
    """The lowest and the highest finite x, y and z of some points, which are given in parts."""
    points = np.concatenate([np.zeros((0, 3)), *boxes])
    points = points[np.isfinite(points).all(axis=1)]
    return np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else np.zeros((2, 3))
