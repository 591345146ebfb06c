"""One time step of a grid on disk, as something to stream through and to make VTK's tiles of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkRectilinearGrid

from parablocks.base.files import FilePath
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.units import write_units
from parablocks.comm import Box, Group, InputError, Piece
from parablocks.comm.box import Index
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io import fill_values
from parablocks.io.block_file import BlockedArray, require
from parablocks.io.contents import Column, Variable
from parablocks.io.conversion import MaskAndScale
from parablocks.io.stored import OpenFiles
from parablocks.io.streaming import Feed
from parablocks.io.volume import Volume
from parablocks.io.vtk import pieces
from parablocks.io.vtk.block_reader import DataFile
from parablocks.io.vtk.volume_grids import (
    blank_missing,
    lay_out,
    mask_warnings,
    masked_integers,
    points_of,
    specs_of,
)

FLAT = (0, 0, 0)


class TiledGrid:
    """``frame`` is the whole grid with only field data. ``specs`` are those of the feed's arrays.

    A *tile* is the samples of a box of cells, so with point data it shares its upper faces. ``rim``
    is the width of those. ``model`` is a grid of one cell that has all the arrays. ``masked`` is
    what ``masked_integers`` gives, and ``stored`` names the arrays that are a volume's own.
    """

    def __init__(
        self,
        frame: Any,
        on_cells: bool,
        specs: Mapping[str, ArraySpec],
        feed: Feed,
        masked: Mapping[str, MaskAndScale] | None = None,
        stored: Sequence[str] = (),
    ) -> None:
        self._masked, self._stored = masked or {}, stored
        self.frame, self._on_cells, self._specs, self.feed = frame, on_cells, specs, feed
        self.points = datasets.box_of(frame.GetExtent())
        self.rim: Index = tuple(int(n > 1 and not on_cells) for n in feed.shape)
        self._cells = Box.of(np.subtract(feed.shape, self.rim))
        corner = Box.of((1, 1, 1)).grown(FLAT, self.rim)
        zeros = {name: np.zeros(corner.shape, kind) for name, kind in feed.kinds.items()}
        self.model = self.dataset(Piece(corner, zeros))
        grid, _ = from_vtk(Group(), [frame]).on_grid()
        self.grid = grid.centres() if on_cells else grid

    @classmethod
    def of_volume(
        cls, volume: Volume, names: Sequence[str], step: int, scratch: FilePath
    ) -> TiledGrid:
        frame = vtkImageData() if volume.grid.is_uniform else vtkRectilinearGrid()
        lay_out(frame, volume, step, points_of(volume))
        write_units(frame, volume.units)
        specs, feed = specs_of(volume, names, step), Feed.of(volume, names, step, scratch)
        stored = [name for name in volume.stored_names(step) if name in names]
        masked = masked_integers(volume, names, step)
        return cls(frame, volume.on_cells, specs, feed, masked, stored)

    @classmethod
    def of_block_file(cls, file: DataFile) -> TiledGrid | None:
        """Only for an image or a rectilinear grid with plain numbers, all on points or on cells."""
        if not file.whole or file.kind == "vtkStructuredGrid":
            return None
        with file.validating("its data"), OpenFiles() as files:
            model, frame = file.unread_block(files, 0), pieces.new(file.kind)
            keys = [key for key in model.arrays if key.startswith(("point/", "cell/"))]
            specs = {key: pieces.spec_of(model.header, key) for key in model.arrays if "/" in key}
            is_plain = all(arrays.is_plain(spec.empty(0)) for spec in specs.values())
            if len({key[0] for key in keys}) != 1 or not is_plain:
                return None
            on_cells = keys[0].startswith("cell/")
            cut: Callable[[Box], Box] = cells_in if on_cells else lambda box: box
            whole, parts = cut(file.whole), {key: list[Any]() for key in keys}
            ticks = {axis: np.zeros(n) for axis, n in zip("zyx", file.whole.shape, strict=True)}
            for block in (file.unread_block(files, number) for number in range(len(file))):
                if any(key.endswith(f"/{arrays.GHOSTS}") for key in block.arrays):
                    return None
                for key in keys:
                    require(block.arrays[key].shape[:3] == cut(block.box).shape)
                    parts[key].append(
                        (cut(block.box).moved(np.negative(whole.start)), block.arrays[key])
                    )
                for axis, span in zip("zyx", block.box.within(file.whole), strict=True):
                    if axis in block.arrays:
                        ticks[axis][span] = block.arrays[axis].whole(files)

            frame.SetExtent(datasets.extent_of(file.whole))
            if frame.IsA("vtkImageData"):
                frame.SetOrigin(model.header["origin"])
                frame.SetSpacing(model.header["spacing"])
                frame.SetDirectionMatrix(model.header["direction"])
            elif all((np.diff(along) > 0).all() for along in ticks.values()):
                for axis, along in ticks.items():
                    coordinates = pieces.spec_of(model.header, axis).holding(along)
                    getattr(frame, f"Set{axis.upper()}Coordinates")(coordinates)
            else:
                return None
            for key in (key for key in specs if key not in keys):
                frame.GetFieldData().AddArray(specs[key].holding(model.arrays[key].whole(files)))

        variables = {}
        for key in keys:
            blocked = BlockedArray.of(whole.shape, parts[key])
            variables[specs[key].name] = Variable((Column(blocked, "zyxc"[: len(blocked.shape)]),))
        feed = Feed(variables, tuple(map(range, whole.shape)), 0, file.path.parent)
        return cls(frame, on_cells, {specs[key].name: specs[key] for key in keys}, feed)

    @property
    def value_bytes(self) -> int:
        return self.feed.source.value_bytes

    def warnings(self) -> list[str]:
        """What the volume reader would say of the values. This reads a sample of them."""
        judged = [name for name in self._stored if name not in self._masked]
        undeclared = fill_values.warnings_for_feed(self.feed, judged)
        return [*mask_warnings(self._masked, list(self._specs)), *undeclared]

    def choose(self, filter_: Filter) -> tuple[SelectedArray, str]:
        """The array that a filter takes, and its name in the feed."""
        [choice] = filter_.declared(ArrayChoice)
        chosen = choice.resolve(filter_, Group(), [self.model])
        name = next(name for name, spec in self._specs.items() if spec.name == chosen.name)
        if name in self._masked:
            raise InputError(
                f"'{chosen.name}' has missing values among 64-bit integers that a float would "
                "round, and cannot be streamed so. Leave out --memory, or allow the rounding with "
                "--no-exact-integers."
            )
        return chosen, name

    def tiles(self, core: Box, size: int, margin: Sequence[int] = FLAT) -> Iterator[Box]:
        """Those of the cells that begin in ``core``, of ``size`` samples with ``margin`` more."""
        for cells in (core & self._cells).cut_to(size, np.add(self.rim, margin).tolist()):
            yield cells.grown(FLAT, self.rim)

    def dataset(self, tile: Piece) -> Any:
        """The grid with a copy of the tile's samples."""
        grid, beyond = (
            self.frame.NewInstance(),
            [self._on_cells and n > 1 for n in self.points.shape],
        )
        points = tile.box.grown(FLAT, beyond)
        grid.ShallowCopy(self.frame)
        grid.SetExtent(datasets.extent_of(points.moved(self.points.start)))
        for axis, a, b in zip("ZYX", points.start, points.stop, strict=True):
            if grid.IsA("vtkRectilinearGrid"):
                ticks = getattr(self.frame, f"Get{axis}Coordinates")()
                some = ArraySpec.of(ticks).holding(arrays.to_numpy(ticks)[a:b])
                getattr(grid, f"Set{axis}Coordinates")(some)
        for name, values in tile.arrays.items():
            array = self._specs[name].empty(math.prod(values.shape[:3]))
            arrays.to_numpy(array).reshape(values.shape)[...] = values
            self._specs[name].attach(
                array, grid.GetCellData() if self._on_cells else grid.GetPointData()
            )
        if not self._masked.keys().isdisjoint(tile.arrays):
            blank_missing(grid, self._on_cells, tile.arrays, self._masked)
        return grid
