"""One time step of a grid in a file: its arrays to stream, and what VTK knows about them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSet

from parablocks.base.files import FilePath
from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import Specs
from parablocks.bridge.units import write_units
from parablocks.comm import Box, Group, InputError, Piece
from parablocks.comm.box import Index
from parablocks.io import fill_values
from parablocks.io.block_file import BlockedArray, require
from parablocks.io.contents import Column, Variable
from parablocks.io.missing import Masks, mask_warnings
from parablocks.io.stored import OpenFiles
from parablocks.io.streaming import Feed
from parablocks.io.volume import Volume
from parablocks.io.vtk import pieces, volume_grids
from parablocks.io.vtk.block_reader import DataFile

FLAT = (0, 0, 0)


class StoredGrid:
    """A grid whose arrays are read from ``feed``, a *tile* at a time.

    A tile is the samples of a box of cells, so with point data it shares its upper faces with the
    next. ``rim`` is the width of those. ``frame`` is the whole grid with only its field data, and
    ``model`` is one cell with all the arrays.
    """

    def __init__(
        self, frame: vtkDataSet, on_cells: bool, specs: Specs, feed: Feed, masked: Masks
    ) -> None:
        self.frame, self.on_cells, self.feed, self._masked = frame, on_cells, feed, masked
        self._specs = {spec.name: spec for spec in specs.values()}
        self._may_hide_fills: list[str] = []  # the arrays to search for undeclared fill values
        self.points = datasets.box_of(frame.GetExtent())
        self.rim: Index = tuple(1 if n > 1 and not on_cells else 0 for n in feed.shape)
        self._cells = Box.of(np.subtract(feed.shape, self.rim))
        corner = Box.of((1, 1, 1)).grown(FLAT, self.rim)
        zeros = {name: np.zeros(corner.shape, kind) for name, kind in feed.kinds.items()}
        self.model = self.dataset(Piece(corner, zeros))
        grid, _ = from_vtk(Group(), [frame]).on_grid()
        self.grid = grid.centres() if on_cells else grid

    @classmethod
    def of_volume(
        cls, volume: Volume, names: Sequence[str], step: int, scratch: FilePath
    ) -> StoredGrid:
        volume_grids.require_regular(volume)
        frame = volume_grids.new_grid(volume)
        volume_grids.lay_out(frame, volume, step, volume_grids.points_of(volume))
        write_units(frame, volume.units)
        variables = {arrays.legible(name): volume.variable(name, step) for name in names}
        feed = Feed(variables, *volume.window(Box.of(volume.shape), step), scratch)
        specs = volume_grids.specs_of(volume, names, step)
        masked = volume.masked_integers(names, step)
        masked = {arrays.legible(name): marks for name, marks in masked.items()}
        grid = cls(frame, volume.on_cells, specs, feed, masked)
        stored = map(arrays.legible, volume.stored_names(step))
        grid._may_hide_fills = [name for name in stored if name in variables.keys() - masked]
        return grid

    @classmethod
    def of_block_file(cls, file: DataFile) -> StoredGrid | None:
        """``None`` unless it has one image or rectilinear grid, with numbers on points or cells."""
        if not file.whole or file.kind == "vtkStructuredGrid":
            return None
        with file.validating("its data"), OpenFiles() as files:
            model, frame = file.unread_block(files, 0), pieces.new(file.kind)
            keys = [key for key in model.arrays if key.startswith(("point/", "cell/"))]
            specs = {key: pieces.spec_of(model.header, key) for key in model.arrays if "/" in key}
            is_plain = all(arrays.is_plain(spec.empty(0)) for spec in specs.values())
            if len({key[0] for key in keys}) != 1 or not is_plain:
                return None
            blocks = [file.unread_block(files, number) for number in range(len(file))]
            if any(key.endswith(f"/{arrays.GHOSTS}") for block in blocks for key in block.arrays):
                return None
            whole, variables = pieces.box_of_array(keys[0], file.whole), {}
            boxes = [pieces.box_of_array(keys[0], block.box) for block in blocks]
            boxes = [box.moved(np.negative(whole.start)) for box in boxes]
            for key in keys:
                parts = [(box, block.arrays[key]) for box, block in zip(boxes, blocks, strict=True)]
                require(all(array.shape[:3] == box.shape for box, array in parts))
                blocked = BlockedArray.of(whole.shape, parts)
                column = Column(blocked, "zyxc"[: len(blocked.shape)])
                variables[specs[key].name] = Variable((column,))

            frame.SetExtent(datasets.extent_of(file.whole))
            if frame.IsA("vtkImageData"):
                frame.SetOrigin(model.header["origin"])
                frame.SetSpacing(model.header["spacing"])
                frame.SetDirectionMatrix(model.header["direction"])
            for axis, letter in enumerate("zyx" if frame.IsA("vtkRectilinearGrid") else ""):
                ticks = np.zeros(file.whole.shape[axis])
                for block in (block for block in blocks if letter in block.arrays):
                    ticks[block.box.within(file.whole)[axis]] = block.arrays[letter].whole(files)
                if not (np.diff(ticks) > 0).all():
                    return None
                coordinates = pieces.spec_of(model.header, letter).holding(ticks)
                getattr(frame, f"Set{letter.upper()}Coordinates")(coordinates)
            for key in (key for key in specs if key not in keys):
                frame.GetFieldData().AddArray(specs[key].holding(model.arrays[key].whole(files)))
        feed = Feed(variables, tuple(map(range, whole.shape)), 0, file.path.parent)
        return cls(frame, keys[0].startswith("cell/"), {key: specs[key] for key in keys}, feed, {})

    def warnings(self) -> list[str]:
        """What the volume reader would say of the values. This reads a sample of them."""
        undeclared = fill_values.warnings_for_feed(self.feed, self._may_hide_fills)
        return [*mask_warnings(self._masked, list(self._specs)), *undeclared]

    def require_streamable(self, name: str) -> None:
        if name in self._masked:
            raise InputError(
                f"'{name}' has missing values among 64-bit integers that a float would "
                "round, and cannot be streamed so. Leave out --memory, or allow the rounding with "
                "--no-exact-integers."
            )

    def tiles(self, core: Box, size: int, margin: Sequence[int] = FLAT) -> Iterator[Box]:
        """Tiles of the cells that begin in ``core``. With ``margin``, each has at most ``size``."""
        for cells in (core & self._cells).cut_to(size, np.add(self.rim, margin).tolist()):
            yield cells.grown(FLAT, self.rim)

    def dataset(self, tile: Piece) -> vtkDataSet:
        """VTK's grid with a copy of the tile's samples."""
        beyond = [1 if self.on_cells and n > 1 else 0 for n in self.points.shape]
        grid, points = datasets.shallow_copy(self.frame), tile.box.grown(FLAT, beyond)
        grid.SetExtent(datasets.extent_of(points.moved(self.points.start)))
        if grid.IsA("vtkRectilinearGrid"):
            for axis, a, b in zip("ZYX", points.start, points.stop, strict=True):
                ticks = getattr(self.frame, f"Get{axis}Coordinates")()
                some = arrays.ArraySpec.of(ticks).holding(arrays.to_numpy(ticks)[a:b])
                getattr(grid, f"Set{axis}Coordinates")(some)
        for name, values in tile.arrays.items():
            array = self._specs[name].empty(tile.box.size)
            arrays.to_numpy(array).reshape(values.shape)[...] = values
            self._specs[name].attach(array, datasets.attributes(grid, self.on_cells))
        if self._masked:
            volume_grids.blank_missing(grid, self.on_cells, tile.arrays, self._masked)
        return grid
