"""BlockVolumeReader."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vtkmodules.vtkCommonCore import vtkInformation, vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.types import Flags
from parablocks.bridge import arrays, datasets
from parablocks.bridge.units import write_units
from parablocks.comm import Box, Group
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.index_space import POSITIONS
from parablocks.io import fill_values, formats, missing, requests
from parablocks.io.volume import Volume
from parablocks.io.volume_settings import ANY_GRID, VolumeSettings
from parablocks.io.vtk import volume_grids
from parablocks.io.vtk.declarations import ArraySelection, FilesToRead
from parablocks.io.vtk.reader import Reader, announce_frame, mark_ghosts


class _PlacedPoints(NamedTuple):
    """The points of a curvilinear grid, which later steps share if they have the same ``key``."""

    key: tuple[str, Box]
    points: vtkPoints
    has_no_place: Flags | None


class _VolumeArrays(Reader[Volume]):
    """The files, and the arrays to read of them. A panel shows these above the other settings."""

    FileName = FilesToRead("A file; or a series, as a list or as a pattern such as step*.npy.")
    PointArrayStatus = ArraySelection("The point arrays to read.")
    CellArrayStatus = ArraySelection("The cell arrays to read.", where="Cell")

    def offer_arrays(self) -> None:
        if volume := self.if_opens():
            for selection in self.declared(ArraySelection):
                selection.offer(self, volume.names if selection is self._selection(volume) else ())

    def _selection(self, volume: Volume) -> ArraySelection:
        return self.CellArrayStatus if volume.on_cells else self.PointArrayStatus


class BlockVolumeReader(VolumeSettings, _VolumeArrays):
    """Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece.

    The output is an image, or a rectilinear grid if the points of an axis are unevenly spaced. For
    an ocean or weather model whose grid is curved, it is a curvilinear grid. Time steps come from a
    time axis in the file, or from a series of files.
    """

    FILES = "Volume files (Parablocks)"
    ENDINGS = (".npy", ".vec")
    SHARED_ENDINGS = tuple(sorted(set(formats.ENDINGS) - set(ENDINGS)))

    _points: _PlacedPoints | None = None

    def GetFileEnding(self) -> str:
        """That of the first file, by which the panel leaves out what is for other formats."""
        names = self.GetFileName() or ""
        return Path(names if isinstance(names, str) else str(names[0])).suffix.lower()

    def GetGridNames(self) -> vtkStringArray:
        """The labels of the file's grids, after one for no choice, which ParaView starts with."""
        names, volume = vtkStringArray(), self.if_opens()
        for name in (ANY_GRID, *(volume.grids if volume else ())):
            names.InsertNextValue(arrays.legible(name))
        self._grid_names = names  # ParaView does not take a reference
        return names

    def open(self) -> Volume:
        self._points = None
        return self.volume_of(self.FileName)

    def files_read(self) -> list[Path]:
        """Every file that reading may open. Raises ``FileError`` if the volume cannot be opened."""
        return self.opened().files_read()

    def new_outputs(self, data: vtkDataObject) -> list[vtkDataObject]:
        volume = self.if_opens()
        return [volume_grids.new_grid(volume) if volume else vtkImageData()]

    def times(self, opened: Volume) -> Sequence[float]:
        return opened.times if opened.has_time else ()

    def inform(self, opened: Volume, info: vtkInformation) -> None:
        self.offer_arrays()
        info.Set(Pipeline.WHOLE_EXTENT(), datasets.extent_of(volume_grids.points_of(opened)), 6)
        if opened.grid.is_uniform and not opened.is_curvilinear:
            announce_frame(info, volume_grids.image_frame(opened))

    def read(self, group: Group, opened: Volume, step: int, output: vtkDataObject) -> None:
        whole = volume_grids.points_of(opened)
        own, held = self.piece(group).of(whole, self.wanted_box())
        volume_grids.lay_out(output, opened, step, held)
        write_units(output, opened.units)
        box, data = held, output.GetPointData()
        # A slice of points has the cells above it, or the last has those below.
        if opened.on_cells:
            box, data = cells_in(held), output.GetCellData()
            box = box.moved(np.minimum(np.subtract(opened.shape, box.stop), 0))

        names = self._selection(opened).chosen(self, opened.names)
        names = [*names, *opened.companions_of(names)]
        opened.settle_types(group, names, step)
        size = requests.bytes_of(opened, names, box, step)
        size += requests.bytes_of(opened, [POSITIONS] if opened.is_curvilinear else [], box, step)
        require_memory(group, size, f"Reading {opened.files[0]}", requests.REMEDY)
        blocks, values = requests.BlockRequests(group), {}
        for name, spec in volume_grids.specs_of(opened, names, step).items():
            spec.attach(array := spec.empty(box.size), data)
            shape = requests.shape_of(opened, name, box, step)
            values[name] = arrays.to_numpy(array).reshape(shape)
            blocks.post(opened, name, box, step, values[name])
        blocks.read()
        if opened.is_curvilinear:
            self._place_points(group, opened, step, box, output)
        if masked := opened.masked_integers(names, step):
            volume_grids.blank_missing(output, opened.on_cells, values, masked)
        mark_ghosts(output, own)

        counted = _counted_once(own, whole, opened.on_cells) & box
        judged = [name for name in opened.stored_names(step) if name in values.keys() - masked]
        sampled = {name: values[name][counted.within(box)] for name in judged}
        warnings = [*opened.warnings, *missing.mask_warnings(masked, names)]
        warnings += fill_values.warnings_for_pieces(group, opened.shape, counted, sampled)
        if warnings:
            self.warn(group, " ".join(warnings))

    def _place_points(
        self, group: Group, volume: Volume, step: int, box: Box, output: vtkDataObject
    ) -> None:
        """Give a curvilinear grid its points, and hide those without a place. Collective."""
        key = volume.variable(POSITIONS, step).columns[0].stored.key, box
        if not group.all(self._points is not None and self._points.key == key):
            self._points = None  # its memory may be needed
            array, blocks = (
                arrays.ArraySpec.new("Points", float, 3).empty(box.size),
                requests.BlockRequests(group),
            )
            positions = arrays.to_numpy(array)
            blocks.post(volume, POSITIONS, box, step, positions.reshape(*box.shape, 3))
            blocks.read()
            points, has_no_place = vtkPoints(), np.isnan(positions[:, 0])
            points.SetData(array)
            self._points = _PlacedPoints(
                key, points, has_no_place if group.any(has_no_place.any()) else None
            )
        assert self._points
        output.SetPoints(self._points.points)
        if self._points.has_no_place is not None:
            volume_grids.hide(output, False, self._points.has_no_place)


def _counted_once(own: Box, whole: Box, on_cells: bool) -> Box:
    """The samples of the piece with the points ``own``, less those that the next piece has too."""
    stops = []
    for stop, end in zip(own.stop, whole.stop, strict=True):
        has_last_layer = stop == end and not (on_cells and end > 1)
        stops.append(stop if has_last_layer else stop - 1)
    return Box(own.start, tuple(map(max, stops, own.start)))
