"""How a volume is to be read: what BlockVolumeReader and the function ``read`` both declare."""

from __future__ import annotations

from typing import Literal

import numpy as np

from parablocks.comm import Box, InputError
from parablocks.io import formats
from parablocks.io.series import Files
from parablocks.io.volume import Volume
from parablocks.operations import parameters
from parablocks.operations.conditions import Not

ANY_GRID = "(automatic)"

_MAY_BE_RAW = Not(("FileEnding", *formats.WITH_HEADER, *formats.HIERARCHIES))
_MAY_BE_HIERARCHY = Not(("FileEnding", *formats.WITH_HEADER, *formats.RAW))


class FileBeside(parameters.Text):
    """The path of a further file to read, which the GUI has a button for."""


class Suggested(parameters.Text):
    """Text that the GUI offers values for, from the reader's method ``Get…Names``."""


class VolumeSettings(parameters.HasDeclarations):
    """What a file may not say about itself, and which part of it is wanted."""

    Grid = Suggested(
        "For an HDF5 or netCDF file with several grids: which one is read. Give its label, its "
        "group, or the name of a variable on it. If this is empty, the grid with the most axes is "
        "read, or the first of several such grids.",
        group="Contents",
        shown_if=_MAY_BE_HIERARCHY,
    )
    GridFile = FileBeside(
        "For the output of an ocean or weather model: the netCDF file that has its coordinates, "
        "masks and depths. If this is empty, that file is sought among the given files, and then "
        "beside them under the name that the model usually gives it.",
        group="Model",
        shown_if=_MAY_BE_HIERARCHY,
    )
    Member = parameters.Integer(
        "Which member of an ensemble is read, counted from 0. Any axis that is neither space nor "
        "time counts as one of members. With -1 the first is read, with a warning if there are "
        "more.",
        default=-1,
        least=-1,
        group="Contents",
    )
    MissingValues = parameters.Reals(
        "Values that mean missing although the file does not say so, such as -9999 or 1e20. They "
        "become NaN in every array.",
        each=parameters.Threshold(""),
        group="Contents",
    )
    Dimensions = parameters.Triple(
        "For raw files: the number of points along x, y and z. x is the fastest in the file.",
        each=parameters.Integer(""),
        group="Raw File",
        shown_if=_MAY_BE_RAW,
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
        group="Raw File",
        shown_if=_MAY_BE_RAW,
    )
    NumberOfScalarComponents = parameters.Integer(
        "For raw files: how many values each point has.",
        default=1,
        least=1,
        group="Raw File",
        shown_if=_MAY_BE_RAW,
    )
    DataByteOrder: parameters.Choice[Literal["big", "little"]] = parameters.Choice(
        "For raw files: the order of a value's bytes.",
        default="LittleEndian",
        options={"BigEndian": "big", "LittleEndian": "little"},
        group="Raw File",
        shown_if=_MAY_BE_RAW,
    )
    HeaderSize = parameters.Integer(
        "For raw files: the number of bytes before the values. With -1, the file must hold the "
        "values and nothing else.",
        default=-1,
        least=-1,
        group="Raw File",
        shown_if=_MAY_BE_RAW,
    )
    DataOrigin = parameters.Triple(
        "The position of the first point, if the file does not state it.",
        advanced=True,
        group="Geometry",
    )
    DataSpacing = parameters.Triple(
        "The distance between points along x, y and z, if the file does not state it.",
        default=1.0,
        each=parameters.Real("", positive=True),
        advanced=True,
        group="Geometry",
    )
    ScalarArrayName = parameters.Text(
        "The name to give an array that has none in its file. If this is empty, it is called "
        "MetaImage or ImageFile, as in ParaView.",
        advanced=True,
        group="Contents",
    )
    Axes = parameters.Text(
        "The order of an array's axes in the file, slowest first, such as czyx. The letters are t "
        "for time, z, y and x, c for components, and e for the members of an ensemble. If this is "
        "empty, the order is that which the file states, or else the likeliest for the array's "
        "shape.",
        advanced=True,
        group="Contents",
    )
    JoinVectors = parameters.Flag(
        "Also offer one vector array for variables that are named like its components, such as u, "
        "v, w or x-velocity, y-velocity, z-velocity.",
        default=1,
        advanced=True,
        group="Vectors",
    )
    VectorComponents = parameters.Texts(
        "The names of two or three variables to join into one array, which is named 'vector'.",
        advanced=True,
        group="Vectors",
    )
    VectorFrame: parameters.Choice[Literal["", "grid", "east"]] = parameters.Choice(
        "For a curvilinear or projected grid: whether the components in the file point along the "
        "grid's axes, or east and north. Auto decides by the kind of model and by the variables' "
        "names.",
        default="Auto",
        options={"Auto": "", "Grid": "grid", "East": "east"},
        advanced=True,
        group="Model",
        shown_if=_MAY_BE_HIERARCHY,
    )
    IndexSpace = parameters.Flag(
        "Read a model's output as it is stored. That gives one of its grids, with its indices or "
        "its plain axes as coordinates. No vector is turned, no land is masked, and no value is "
        "moved to other points.",
        advanced=True,
        group="Model",
        shown_if=_MAY_BE_HIERARCHY,
    )
    IgnoreFileTimes = parameters.Flag(
        "Count the steps from 0 in the order of the files' names, whatever times the files state.",
        advanced=True,
        group="Contents",
    )
    ExactIntegers = parameters.Flag(
        "For 64-bit integers with missing values: keep them as integers if a float would round "
        "them, and blank the missing ones. If this is off they become floats with NaN, as smaller "
        "integers with missing values do.",
        default=1,
        advanced=True,
        group="Contents",
    )
    VOI = parameters.Extent(
        "The volume of interest, which is the part to read: the first and the last index along x, "
        "then y, then z. -1 means the last index that there is.",
        default=(0, -1) * 3,
        each=parameters.Integer("", least=-1),
        advanced=True,
        group="Sub-Box",
    )
    SampleRate = parameters.Triple(
        "The stride along x, y and z: 2 reads every other point.",
        default=1,
        each=parameters.Integer("", least=1),
        advanced=True,
        group="Sub-Box",
    )

    def volume_of(self, files: Files, **others: object) -> Volume:
        """Open ``files`` with these settings. ``others`` are ``ReadOptions`` in their place."""
        options = {
            "dimensions": tuple(n or 1 for n in self.Dimensions) if any(self.Dimensions) else None,
            "dtype": np.dtype(self.DataScalarType).newbyteorder(self.DataByteOrder),
            "components": self.NumberOfScalarComponents,
            "header_bytes": self.HeaderSize if self.HeaderSize >= 0 else None,
            "origin": self.DataOrigin,
            "spacing": self.DataSpacing,
            "name": self.ScalarArrayName,
            "axes": self.Axes,
            "grid": "" if self.Grid == ANY_GRID else self.Grid,
            "vector": self.VectorComponents,
            "join_vectors": self.JoinVectors,
            "ignore_times": self.IgnoreFileTimes,
            "missing_values": self.MissingValues,
            "exact_integers": self.ExactIntegers,
            "member": self.Member if self.Member >= 0 else None,
            "grid_file": self.GridFile,
            "index_space": self.IndexSpace,
            "vector_frame": self.VectorFrame,
        }
        volume = Volume(files, **options | others)
        return volume.sampled(self._wanted_box(volume), self.SampleRate[::-1])

    def _wanted_box(self, volume: Volume) -> Box:
        """The samples within ``VOI``."""
        extent = np.reshape(self.VOI, (3, 2))[::-1]  # a row for each of z, y and x
        first, last = np.where(extent < 0, np.subtract(volume.shape, 1)[:, None], extent).T
        box = Box.of(last + 1 - first, first) & Box.of(volume.shape)
        if not box.size:
            whole = [end for size in volume.shape[::-1] for end in (0, size - 1)]
            raise InputError(
                f"VOI is {self.VOI}, which leaves nothing of the extent {tuple(whole)} of "
                f"{volume.files[0]}."
            )
        return box
