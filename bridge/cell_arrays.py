"""VTK's lists of cells as NumPy's, and new ``vtkCellArray``s."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as vtk

from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.bridge.curved_cells import curved_cells_of
from parablocks.bridge.vtk_version import VTK_VERSION
from parablocks.datamodel.mesh_cells import MeshCells, PolyhedronFaces
from parablocks.worklets.bits import Bits

Lists = tuple[Array, Array]  # offsets and ids

# For each of a polydata's four lists: the types of the cells of a special size, and of the rest.
_POLYDATA_TYPES = {
    "GetVerts": ({1: vtk.VTK_VERTEX}, vtk.VTK_POLY_VERTEX),
    "GetLines": ({2: vtk.VTK_LINE}, vtk.VTK_POLY_LINE),
    "GetPolys": ({3: vtk.VTK_TRIANGLE, 4: vtk.VTK_QUAD}, vtk.VTK_POLYGON),
    "GetStrips": ({}, vtk.VTK_TRIANGLE_STRIP),
}


def explicit_cells(dataset: vtk.vtkDataSet) -> MeshCells:
    """The cells of a dataset that is not structured. They are views of its own, if they can be."""
    points = dataset.GetNumberOfPoints()
    if not dataset.GetNumberOfCells():
        return MeshCells(np.zeros(1, np.int64), np.zeros(0, np.int64), points)
    if found := _polydata_cells(dataset):
        lists, types = found
        return MeshCells(*as_numpy(lists), points, types)
    mesh = as_unstructured(dataset)
    (offsets, ids), types = as_numpy(mesh.GetCells()), cell_types(mesh)
    curved = partial(curved_cells_of, dataset, types, offsets)
    return MeshCells(offsets, ids, points, types, partial(polyhedra_of, mesh), curved)


def polyhedra_of(mesh: vtk.vtkUnstructuredGrid) -> PolyhedronFaces:
    """The faces of the polyhedra, which VTK stores in one way before 9.4 and in another since."""
    if not hasattr(mesh, "GetPolyhedronFaces"):
        return _polyhedra_in_stream(mesh)
    faces, of_cells = mesh.GetPolyhedronFaces(), mesh.GetPolyhedronFaceLocations()
    offsets, ids = as_numpy(of_cells or vtk.vtkCellArray())
    missing = max(mesh.GetNumberOfCells() + 1 - len(offsets), 0)
    offsets = np.pad(offsets, (0, missing), "edge") if missing else offsets
    return PolyhedronFaces(*as_numpy(faces or vtk.vtkCellArray()), offsets, ids)


def new_ids(count: int, largest: int) -> core.vtkDataArray:
    """An array for a ``vtkCellArray``, of 32 bits if ``largest`` allows."""
    ids = core.vtkTypeInt32Array() if largest < 2**31 else core.vtkTypeInt64Array()
    return arrays.resized(ids, count)


def cell_array(offsets: core.vtkDataArray | int, ids: core.vtkDataArray) -> vtk.vtkCellArray:
    """``offsets`` is an array, or the size that all cells have."""
    cells = vtk.vtkCellArray()
    cells.SetData(offsets, ids)
    return cells


def as_numpy(cells: vtk.vtkCellArray) -> Lists:
    """A ``vtkCellArray``'s offsets and ids."""
    return arrays.to_numpy(cells.GetOffsetsArray()), arrays.to_numpy(cells.GetConnectivityArray())


def cell_types(mesh: vtk.vtkUnstructuredGrid) -> NDArray[np.uint8]:
    is_old = VTK_VERSION < (9, 6)
    return arrays.to_numpy(mesh.GetCellTypesArray() if is_old else mesh.GetCellTypes())


def id_list(members: Bits) -> core.vtkIdList:
    """``members`` as a ``vtkIdList``, which NumPy cannot fill but a cell can."""
    ids, listed = new_ids(members.count, members.size), core.vtkIdList()
    if members.count:
        arrays.to_numpy(ids)[:] = np.flatnonzero(members.mask())
        cell_array(members.count, ids).GetCellAtId(0, listed)
    return listed


def as_unstructured(dataset: vtk.vtkDataSet) -> vtk.vtkUnstructuredGrid:
    """The points and cells of ``dataset`` as a ``vtkUnstructuredGrid``, without its arrays."""
    bare = datasets.shallow_copy(dataset)
    bare.GetPointData().Initialize()
    bare.GetCellData().Initialize()
    if bare.IsA("vtkUnstructuredGrid"):
        return bare
    from vtkmodules.vtkFiltersCore import vtkAppendFilter  # slow to load, and seldom needed

    append = vtkAppendFilter()
    append.AddInputData(bare)
    append.Update()
    return append.GetOutput()


def _polyhedra_in_stream(mesh: vtk.vtkUnstructuredGrid) -> PolyhedronFaces:
    """The stream has a polyhedron's number of faces, and then each one's size and points."""
    if mesh.GetFaces() is None:
        return PolyhedronFaces(*[np.zeros(1, np.int64)] * 4)
    stream, starts = arrays.to_numpy(mesh.GetFaces()), arrays.to_numpy(mesh.GetFaceLocations())
    counts = np.where(starts >= 0, stream[starts], 0)
    firsts = np.append(0, np.cumsum(counts))
    places = np.empty(firsts[-1], np.int64)  # of each face's size in the stream
    cells, face = np.flatnonzero(counts), 0
    at = starts[cells] + 1
    while len(cells):  # the first face of every polyhedron, then the second, and so on
        places[firsts[cells] + face] = at
        face += 1
        has_more = counts[cells] > face
        cells, at = cells[has_more], (at + 1 + stream[at])[has_more]
    sizes = stream[places]
    ends = np.append(0, np.cumsum(sizes))
    points = stream[np.arange(ends[-1]) + np.repeat(places + 1 - ends[:-1], sizes)]
    return PolyhedronFaces(ends, points, firsts, np.arange(len(places)))


def _polydata_cells(dataset: vtk.vtkDataSet) -> tuple[vtk.vtkCellArray, NDArray[np.uint8]] | None:
    """The cells, if they are all in one list and VTK keeps no table that could overrule it."""
    if not (dataset.IsA("vtkPolyData") and dataset.NeedToBuildCells()):
        return None
    for getter, (special, general) in _POLYDATA_TYPES.items():
        lists = getattr(dataset, getter)()
        if lists.GetNumberOfCells() == dataset.GetNumberOfCells():
            by_size = [vtk.VTK_EMPTY_CELL, *(special.get(size, general) for size in range(1, 6))]
            sizes = np.diff(arrays.to_numpy(lists.GetOffsetsArray()))
            return lists, np.array(by_size, np.uint8).take(sizes, mode="clip")
    return None
