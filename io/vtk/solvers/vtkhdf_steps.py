"""VTKHDF files with time steps, for ParaView 5.11, whose reader takes them for one step."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkInformation, vtkVersion
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.files import FileError, blaming, damaged
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.vtk_version import VTK_VERSION
from parablocks.comm import Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.formats import hdf5_links
from parablocks.io.vtk import vtkhdf
from parablocks.io.vtk.reader import PieceRequest, announce_frame
from parablocks.io.vtk.solvers.output import SolverOutput
from parablocks.io.vtk.soundness import require_sound

if TYPE_CHECKING:
    import h5py

_VTK_READS_STEPS = VTK_VERSION >= (9, 3)

# For each type of mesh: the groups with its lists of cells, and the methods that take them.
_LISTS = {
    "UnstructuredGrid": {".": "SetCells"},
    "PolyData": {
        "Vertices": "SetVerts",
        "Lines": "SetLines",
        "Polygons": "SetPolys",
        "Strips": "SetStrips",
    },
}


class VtkhdfSteps(SolverOutput):
    """An image, which ranks cut up; or a mesh, whose partitions they share."""

    FORMAT = "VTK"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        vtkhdf.require_whole(path)
        with self._root() as root:
            self._type = arrays.text(root.attrs["Type"]).rstrip("\0")
            if self._type not in ("ImageData", *_LISTS) or "FaceConnectivity" in root:
                raise FileError(
                    f"{path} has time steps of a kind that VTK {vtkVersion.GetVTKVersion()} cannot "
                    "read. Use a newer one: install Parablocks anew, with PyPI's vtk."
                )
            count = int(np.ravel(root["Steps"].attrs["NSteps"])[0])
            self.times = tuple(root["Steps/Values"][:count].astype(float).tolist())
            self._is_partitioned = np.max(root.get("Steps/NumberOfParts", 1)) > 1
            if self._type == "ImageData":
                self._extent = tuple(root.attrs["WholeExtent"].tolist())
                self._frame = [root.attrs[k].tolist() for k in ("Origin", "Spacing", "Direction")]
                self.information = vtkInformation()
                self.information.Set(Pipeline.WHOLE_EXTENT(), self._extent, 6)
                announce_frame(self.information, self._frame)

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return not _VTK_READS_STEPS and vtkhdf.has_steps(path)

    def files(self) -> list[Path]:
        return [self.path, *hdf5_links.linked_files(self.path)]

    def empty(self) -> vtk.vtkDataObject:
        return getattr(
            vtk, "vtkPartitionedDataSet" if self._is_partitioned else f"vtk{self._type}"
        )()

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtk.vtkDataObject:
        with self._root() as root:
            if self._type == "ImageData":
                return self._image(root, group, step)
            count = _of_step(root, "NumberOfParts", step, 1)
            own = {n: self._mesh(root, step, n) for n in range(group.rank, count, group.size)}
        data = self.empty()
        if not self._is_partitioned:
            return own.get(0, data)
        data.SetNumberOfPartitions(count)
        for number, mesh in own.items():
            data.SetPartition(number, mesh)
        return data

    @contextmanager
    def _root(self) -> Iterator[h5py.Group]:
        with blaming(self.path, "read as VTKHDF", Exception), hdf5_links.opened(self.path) as file:
            yield file["VTKHDF"]

    def _image(self, root: h5py.Group, group: Group, step: int) -> vtk.vtkImageData:
        image, whole = vtk.vtkImageData(), datasets.box_of(self._extent)
        own, _ = PieceRequest(group.rank, group.size, 0).of(whole)
        image.SetExtent(datasets.extent_of(own))
        image.SetOrigin(self._frame[0])
        image.SetSpacing(self._frame[1])
        image.SetDirectionMatrix(self._frame[2])
        places = (("Point", own, whole), ("Cell", cells_in(own), cells_in(whole)))
        for place, box, outer in places if own.size else ():
            for name, stored in root.get(f"{place}Data", {}).items():
                at = _of_step(root, f"{place}DataOffsets/{name}", step, step)
                # Flat axes at the slow end may be left out.
                axes = next(n for n in (3, 2, 1) if stored.shape[1 : n + 1] == outer.shape[3 - n :])
                values = stored[(at, *box.within(outer)[3 - axes :])].reshape(box.size, -1)
                _add(datasets.attributes(image, place == "Cell"), name, values)
        return image

    def _mesh(self, root: h5py.Group, step: int, number: int) -> vtk.vtkDataSet:
        first = _of_step(root, "PartOffsets", step, 0)

        def before_and_own(counts: h5py.Dataset) -> tuple[int, int]:
            """How many things the step's earlier partitions have, and how many this one has."""
            return int(counts[first : first + number].sum()), int(counts[first + number])

        mesh, cells_before, cells = getattr(vtk, f"vtk{self._type}")(), 0, 0
        points_before, points = before_and_own(root["NumberOfPoints"])
        point_offset = _of_step(root, "PointOffsets", step, 0)
        positions = self._rows(root["Points"], point_offset + points_before, points)
        mesh.SetPoints(tables.points_of(positions))
        for column, (name, setter) in enumerate(_LISTS[self._type].items()):
            before, count = before_and_own(root[name]["NumberOfCells"])
            cells_before, cells = cells_before + before, cells + count
            at = _of_step(root, "CellOffsets", step, 0, column) + before
            offsets = self._rows(root[name]["Offsets"], at + first + number, count + 1)
            before, size = before_and_own(root[name]["NumberOfConnectivityIds"])
            before += _of_step(root, "ConnectivityIdOffsets", step, 0, column)
            lists = [tables.cells_of(offsets, self._rows(root[name]["Connectivity"], before, size))]
            if "Types" in root[name]:
                types = arrays.ArraySpec.new("", np.uint8)
                lists.insert(0, types.holding(self._rows(root["Types"], at, count)))
            getattr(mesh, setter)(*lists)

        for place, before, count in (
            ("Point", points_before, points),
            ("Cell", cells_before, cells),
        ):
            for name, stored in root.get(f"{place}Data", {}).items():
                at = _of_step(root, f"{place}DataOffsets/{name}", step, 0) + before
                _add(
                    datasets.attributes(mesh, place == "Cell"), name, self._rows(stored, at, count)
                )
        require_sound(self.path, mesh)
        return mesh

    def _rows(self, stored: h5py.Dataset, first: int, count: int) -> Array:
        if first + count > len(stored):
            raise damaged(self.path, f"{stored.name} ends before its row {first + count:,}")
        return np.asarray(stored[first : first + count])


def _of_step(root: h5py.Group, name: str, step: int, default: int, column: int = 0) -> int:
    """One of the numbers that say where a step's rows are."""
    stored = root["Steps"].get(name)
    return default if stored is None else int(np.ravel(stored[step])[column])


def _add(data: vtk.vtkDataSetAttributes, name: str, values: Array) -> None:
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    tables.add_columns(data, {name: values.ravel() if values.shape[1:] == (1,) else values})
