"""BlockVolumeReader."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from vtkmodules.vtkCommonCore import vtkInformation, vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.types import Flags
from parablocks.bridge import arrays, datasets
from parablocks.bridge.units import write_units
from parablocks.comm import Box, Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.index_space import POSITIONS
from parablocks.io import fill_values, formats, requests
from parablocks.io.volume import Volume
from parablocks.io.vtk import volume_grids
from parablocks.io.vtk.declarations import ArraySelection, FileBeside, FilesToRead, Suggested
from parablocks.io.vtk.reader import Reader, announce_frame, mark_ghosts
from parablocks.operations import parameters

_ANY_GRID = "(automatic)"


class _PlacedPoints(NamedTuple):
    """The points of a curvilinear grid, which later steps share if they have the same ``key``."""

    key: tuple[str, Box]
    points: vtkPoints
    has_no_place: Flags | None


class BlockVolumeReader(Reader[Volume]):
    """Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece.

    The output is an image, or a rectilinear grid if an axis is uneven. That of an ocean or weather
    model is a curvilinear grid where it needs one. Time steps come from a time axis or from a
    series of files.
    """

    FILES = "Volume files (Parablocks)"
    ENDINGS = (".npy", ".vec")
    SHARED_ENDINGS = tuple(sorted(set(formats.ENDINGS) - set(ENDINGS)))

    FileName = FilesToRead("A file; or a series, as a list or as a pattern such as step*.npy.")
    PointArrayStatus = ArraySelection("The point arrays to read.")
    CellArrayStatus = ArraySelection("The cell arrays to read.", where="Cell")
    Grid = Suggested(
        "For HDF5 and netCDF files with several grids: a grid's label, its group, or a variable "
        "on it. Empty means the first of those with most axes."
    )
    GridFile = FileBeside(
        "For the output of an ocean or weather model: the netCDF file with its coordinates, masks "
        "and depths. Empty means one among the files, or beside them under the model's usual name."
    )
    Member = parameters.Integer(
        "Which member of an ensemble is read, from 0; likewise for any axis that is neither space "
        "nor time. With -1 it is the first, and a warning tells if there are more.",
        default=-1,
        least=-1,
    )
    MissingValues = parameters.Reals(
        "Values that mean missing although the file does not say so, such as -9999 or 1e20. They "
        "become NaN in every array.",
        each=parameters.Threshold(""),
    )
    Dimensions = parameters.Triple(
        "For raw files: the number of points along x, y and z. x is the fastest in the file.",
        each=parameters.Integer(""),
    )
    DataScalarType = parameters.Choice(
        "For raw files: the type of the values.",
        default="float",
        options={
            "char": "int8",
            "unsigned char": "uint8",
            "short": "int16",
            "unsigned short": "uint16",
            "int": "int32",
            "unsigned int": "uint32",
            "long": "int64",
            "unsigned long": "uint64",
            "float": "float32",
            "double": "float64",
        },
        first=2,
    )
    NumberOfScalarComponents = parameters.Integer(
        "For raw files: how many values each point has.", default=1, least=1
    )
    DataByteOrder: parameters.Choice[Literal["big", "little"]] = parameters.Choice(
        "For raw files: the order of a value's bytes.",
        default="LittleEndian",
        options={"BigEndian": "big", "LittleEndian": "little"},
    )
    HeaderSize = parameters.Integer(
        "For raw files: the bytes before the values. With -1 there are none, and none after them.",
        default=-1,
        least=-1,
    )
    DataOrigin = parameters.Triple("The first point, if the format does not say.", advanced=True)
    DataSpacing = parameters.Triple(
        "The distance between points, if the format does not say.",
        default=1.0,
        each=parameters.Real("", positive=True),
        advanced=True,
    )
    ScalarArrayName = parameters.Text(
        "The name of an array that has none. Empty means MetaImage or ImageFile, as in ParaView.",
        advanced=True,
    )
    Axes = parameters.Text(
        "What an array's axes are, slowest first, in the letters t, z, y, x, c for components and "
        "e for members: czyx, say. Empty means what the file says, or else the likeliest.",
        advanced=True,
    )
    JoinVectors = parameters.Flag(
        "Also offer a vector for variables that are named like its components: u, v, w or "
        "x-velocity, y-velocity, z-velocity.",
        default=1,
        advanced=True,
    )
    VectorComponents = parameters.Texts(
        "Two or three variables to join as the array vector.", advanced=True
    )
    VectorFrame: parameters.Choice[Literal["", "grid", "east"]] = parameters.Choice(
        "On a curvilinear or projected grid: whether the components in the file point along the "
        "grid's axes, or east and north. Auto goes by the model and by their names.",
        default="Auto",
        options={"Auto": "", "Grid": "grid", "East": "east"},
        advanced=True,
    )
    IndexSpace = parameters.Flag(
        "Read a model's output as it is stored: one of its grids, by its indices or its plain "
        "axes, with nothing turned, masked or moved to other points.",
        advanced=True,
    )
    IgnoreFileTimes = parameters.Flag(
        "Count the steps from 0 in the order of the files' names, whatever times the files state.",
        advanced=True,
    )
    ExactIntegers = parameters.Flag(
        "Keep 64-bit integers that a float would round, and blank their missing samples. If this "
        "is off, they become floats with NaN, as other integers with missing values do.",
        default=1,
        advanced=True,
    )
    VOI = parameters.Extent(
        "The sub-box to read: the first and last index along x, y and z. -1 is the last of all.",
        default=(0, -1) * 3,
        each=parameters.Integer("", least=-1),
        advanced=True,
    )
    SampleRate = parameters.Triple(
        "The stride along x, y and z: 2 reads every other point.",
        default=1,
        each=parameters.Integer("", least=1),
        advanced=True,
    )

    _points: _PlacedPoints | None = None

    def GetGridNames(self) -> vtkStringArray:
        """The labels of the file's grids, after one for no choice, which ParaView starts with."""
        names, volume = vtkStringArray(), self.if_opens()
        for name in (_ANY_GRID, *(volume.grids if volume else ())):
            names.InsertNextValue(arrays.legible(name))
        self._grid_names = names  # ParaView does not take a reference
        return names

    def open(self) -> Volume:
        volume = Volume(
            self.FileName,
            dimensions=tuple(n or 1 for n in self.Dimensions) if any(self.Dimensions) else None,
            dtype=np.dtype(self.DataScalarType).newbyteorder(self.DataByteOrder),
            components=self.NumberOfScalarComponents,
            header_bytes=self.HeaderSize if self.HeaderSize >= 0 else None,
            origin=self.DataOrigin,
            spacing=self.DataSpacing,
            name=self.ScalarArrayName,
            axes=self.Axes,
            grid="" if self.Grid == _ANY_GRID else self.Grid,
            vector=self.VectorComponents,
            join_vectors=self.JoinVectors,
            ignore_times=self.IgnoreFileTimes,
            missing_values=self.MissingValues,
            exact_integers=self.ExactIntegers,
            member=self.Member if self.Member >= 0 else None,
            grid_file=self.GridFile,
            index_space=self.IndexSpace,
            vector_frame=self.VectorFrame,
        )
        self._points = None
        sizes = np.repeat(volume.shape[::-1], 2).tolist()
        extent = tuple(n - 1 if i < 0 else i for i, n in zip(self.VOI, sizes, strict=True))
        box = datasets.box_of(extent) & Box.of(volume.shape)
        if not box.size:
            raise InputError(
                f"VOI is {self.VOI}, which leaves nothing of the extent "
                f"{datasets.extent_of(Box.of(volume.shape))} of {volume.files[0]}."
            )
        return volume.sampled(box, self.SampleRate[::-1])

    def files_read(self) -> list[Path]:
        """Every file that reading may open. Raises ``FileError`` if the volume cannot be opened."""
        return self.opened().files_read()

    def offer_arrays(self) -> None:
        if volume := self.if_opens():
            for selection in self.declared(ArraySelection):
                selection.offer(self, volume.names if selection is self._selection(volume) else ())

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
        if masked := volume_grids.masked_integers(opened, names, step):
            volume_grids.blank_missing(output, opened.on_cells, values, masked)
        mark_ghosts(output, own)

        counted = _counted_once(own, whole, opened.on_cells) & box
        judged = [name for name in opened.stored_names(step) if name in values.keys() - masked]
        sampled = {name: values[name][counted.within(box)] for name in judged}
        warnings = [*opened.warnings, *volume_grids.mask_warnings(masked, names)]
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

    def _selection(self, volume: Volume) -> ArraySelection:
        return self.CellArrayStatus if volume.on_cells else self.PointArrayStatus


def _counted_once(own: Box, whole: Box, on_cells: bool) -> Box:
    """The samples of the piece with the points ``own``, less those that the next piece has too."""
    stops = []
    for stop, end in zip(own.stop, whole.stop, strict=True):
        has_last_layer = stop == end and not (on_cells and end > 1)
        stops.append(stop if has_last_layer else stop - 1)
    return Box(own.start, tuple(map(max, stops, own.start)))
