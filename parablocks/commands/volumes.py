"""One time step of a volume, as a command goes through it in tiles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.analysis import Grid
from parablocks.comm import Box, Group, Piece
from parablocks.comm.box import Index
from parablocks.filters.array_choice import ArrayChoice, Chosen
from parablocks.filters.base import Filter
from parablocks.filters.bridge import datasets
from parablocks.filters.bridge.arrays import legible
from parablocks.io import Volume
from parablocks.io.streaming import Feed
from parablocks.io.vtk.volume_grids import first_point, grid_of, points_of

FLAT = (0, 0, 0)


class TiledVolume:
    """A *tile* is the samples of a box of cells, so with point data it shares its upper faces.

    ``rim`` is the width of those. ``model`` is a grid of one cell that has all the arrays.
    """

    def __init__(self, volume: Volume, names: Sequence[str], step: int, scratch: Path) -> None:
        self.geometry, self.feed = volume.geometry(step), Feed.of(volume, names, step, scratch)
        self.time = volume.times[step] if volume.has_time else None
        self.rim: Index = tuple(int(n > 1 and not self.geometry.on_cells) for n in volume.shape)
        self.cells = Box.of(np.subtract(volume.shape, self.rim))
        self.points = points_of(self.geometry)
        corner = Box.of((1, 1, 1)).grown(FLAT, self.rim)
        zeros = {name: np.zeros(corner.shape, kind) for name, kind in self.feed.kinds.items()}
        self.model = self.dataset(Piece(corner, zeros))

        # The filters take their positions from VTK's grid, and these must round alike.
        self.grid = self.geometry.grid()
        if (geometry := self.geometry).on_cells:
            corners = self.points.shape[::-1], first_point(geometry), geometry.spacing
            self.grid = Grid.uniform(*corners, geometry.direction).centres()

    @property
    def value_bytes(self) -> int:
        return self.feed.source.value_bytes

    def choose(self, filter_: Filter) -> tuple[Chosen, str]:
        """The array that a filter takes, and its name in the feed."""
        [choice] = filter_.declared(ArrayChoice)
        chosen = choice.resolve(filter_, Group(), [self.model])
        return chosen, next(name for name in self.feed.kinds if legible(name) == chosen.name)

    def tiles(self, core: Box, size: int, margin: Sequence[int] = FLAT) -> Iterator[Box]:
        """Those of the cells that begin in ``core``, of ``size`` samples with ``margin`` more."""
        for cells in (core & self.cells).cut_to(size, np.add(self.rim, margin).tolist()):
            yield cells.grown(FLAT, self.rim)

    def dataset(self, tile: Piece) -> Any:
        return grid_of(self.geometry, tile)


def bounds_of(grid: Grid, box: Box | None) -> tuple[float, ...]:
    """As VTK has them, also for no box."""
    if box is None or not (box := box & Box.of(grid.shape)).size:
        return datasets.bounds_of([])
    corners = grid.points_at(
        np.array(list(product(*zip(box.start, np.subtract(box.stop, 1), strict=True))))
    )
    return tuple(np.ravel([corners.min(axis=0), corners.max(axis=0)], "F").tolist())
