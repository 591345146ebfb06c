"""The cells of any VTK dataset as the analyses want them, and new ``vtkCellArray``s."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkIdList, vtkTypeInt32Array, vtkTypeInt64Array, vtkVersion

from parablocks.analysis.threshold import Bits, GridCells, MeshCells
from parablocks.base.types import Array, Floats
from parablocks.bridge import arrays, datasets
from parablocks.datamodel.precision import coordinates_along

Lists = tuple[Array, Array]  # offsets and ids

_VOXELS = {1: vtk.VTK_VERTEX, 2: vtk.VTK_LINE, 4: vtk.VTK_PIXEL, 8: vtk.VTK_VOXEL}
_HEXAHEDRA = _VOXELS | {4: vtk.VTK_QUAD, 8: vtk.VTK_HEXAHEDRON}

_PROBED_CELLS = 5  # along each axis of a curvilinear grid, to learn its handedness

# For each of a polydata's four lists: the types of the cells of a special size, and of the rest.
_POLYDATA_TYPES = {
    "GetVerts": ({1: vtk.VTK_VERTEX}, vtk.VTK_POLY_VERTEX),
    "GetLines": ({2: vtk.VTK_LINE}, vtk.VTK_POLY_LINE),
    "GetPolys": ({3: vtk.VTK_TRIANGLE, 4: vtk.VTK_QUAD}, vtk.VTK_POLYGON),
    "GetStrips": ({}, vtk.VTK_TRIANGLE_STRIP),
}


@dataclass(frozen=True)
class Topology:
    """``types`` is the one VTK cell type of a grid, or that of each cell of a mesh.

    ``absent`` holds the cells that are blanked or empty, if there are any.
    """

    cells: GridCells | MeshCells
    types: int | NDArray[np.uint8]
    absent: Bits | None

    @classmethod
    def of(cls, dataset: Any) -> Topology:
        """That of a dataset with at least one cell."""
        blanked = datasets.blanked_cells(dataset)
        if datasets.is_structured(dataset):
            as_hexahedra = not _has_voxels(dataset)
            grid = GridCells(
                datasets.shape_of(dataset),
                as_hexahedra=as_hexahedra,
                left_handed=as_hexahedra and _is_left_handed(dataset),
            )
            return cls(grid, (_HEXAHEDRA if as_hexahedra else _VOXELS)[grid.corner_count], blanked)

        lists, types = _polydata_cells(dataset) or _unstructured_cells(dataset)
        offsets, ids = as_numpy(lists)
        if not types.all():
            empty = ~Bits.of(types)
            blanked = empty if blanked is None else blanked | empty
        return cls(MeshCells(offsets, ids, dataset.GetNumberOfPoints()), types, blanked)


def new_ids(count: int, largest: int) -> Any:
    """An array for a ``vtkCellArray``, of 32 bits if ``largest`` allows."""
    return arrays.resized(vtkTypeInt32Array() if largest < 2**31 else vtkTypeInt64Array(), count)


def cell_array(offsets: Any, connectivity: Any) -> Any:
    """``offsets`` is an array, or the size that all cells have."""
    cells = vtk.vtkCellArray()
    cells.SetData(offsets, connectivity)
    return cells


def as_numpy(cells: Any) -> Lists:
    """A ``vtkCellArray``'s offsets and ids."""
    return arrays.to_numpy(cells.GetOffsetsArray()), arrays.to_numpy(cells.GetConnectivityArray())


def cell_types(mesh: Any) -> NDArray[np.uint8]:
    is_old = (vtkVersion.GetVTKMajorVersion(), vtkVersion.GetVTKMinorVersion()) < (9, 6)
    return arrays.to_numpy(mesh.GetCellTypesArray() if is_old else mesh.GetCellTypes())


def id_list(members: Bits) -> Any:
    """``members`` as a ``vtkIdList``, which NumPy cannot fill but a cell can."""
    ids, listed = new_ids(members.count, members.size), vtkIdList()
    if members.count:
        arrays.to_numpy(ids)[:] = np.flatnonzero(members.mask())
        cell_array(members.count, ids).GetCellAtId(0, listed)
    return listed


def as_unstructured(dataset: Any) -> Any:
    """The points and cells of ``dataset`` as a ``vtkUnstructuredGrid``, without its arrays."""
    bare = dataset.NewInstance()
    bare.ShallowCopy(dataset)
    bare.GetPointData().Initialize()
    bare.GetCellData().Initialize()
    if bare.IsA("vtkUnstructuredGrid"):
        return bare
    from vtkmodules.vtkFiltersCore import vtkAppendFilter  # slow to load, and seldom needed

    append = vtkAppendFilter()
    append.AddInputData(bare)
    append.Update()
    return append.GetOutput()


def _has_voxels(grid: Any) -> bool:
    """VTK takes the edges of a voxel or a pixel to ascend along x, y and z, in that order."""
    if grid.IsA("vtkStructuredGrid"):
        return False
    is_long = np.greater(datasets.shape_of(grid)[::-1], 1)
    directions = _directions(grid)[is_long]
    along = coordinates_along(directions)
    return along is not None and along == sorted(along) and bool((directions >= 0).all())


def _directions(grid: Any) -> Floats:
    """A vector along each of the axes i, j and k of an image or a rectilinear grid, as rows."""
    if grid.IsA("vtkImageData"):
        return datasets.image_basis(grid).T
    return np.diag([ticks[-1] - ticks[0] for ticks in datasets.coordinates(grid)])


def _is_left_handed(grid: Any) -> bool:
    """Whether the axes i, j and k of a solid grid are a mirror image of x, y and z."""
    shape = datasets.shape_of(grid)
    if min(shape) == 1:
        return False
    if not grid.IsA("vtkStructuredGrid"):
        return bool(np.linalg.slogdet(np.nan_to_num(_directions(grid)))[0] < 0)

    # Cells from all over the grid vote, since some may be collapsed, as on the axis of a cylinder.
    points = datasets.positions(grid).reshape(*shape, 3)
    probed = (np.linspace(0, n - 2, min(n - 1, _PROBED_CELLS)).astype(int) for n in shape)
    k, j, i = np.ix_(*probed)
    edges = np.zeros((k.size, j.size, i.size, 3, 3))
    for dk, dj, di in np.ndindex(2, 2, 2):
        sides = np.array([di, dj, dk]) - 0.5
        edges += sides[:, None] * points[k + dk, j + dj, i + di][..., None, :]
    is_finite = np.isfinite(edges).all(axis=(-2, -1))
    return bool(np.linalg.slogdet(edges[is_finite])[0].sum() < 0)


def _unstructured_cells(dataset: Any) -> tuple[Any, NDArray[np.uint8]]:
    mesh = as_unstructured(dataset)
    return mesh.GetCells(), cell_types(mesh)


def _polydata_cells(dataset: Any) -> tuple[Any, NDArray[np.uint8]] | None:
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
