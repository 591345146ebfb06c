"""The faces of polyhedra, which VTK stores in one way before version 9.4 and in another since."""

from __future__ import annotations

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkDataArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkUnstructuredGrid

from parablocks.base.types import Array
from parablocks.bridge import cell_arrays


def faces_of(mesh: vtkUnstructuredGrid) -> tuple[cell_arrays.Lists, cell_arrays.Lists]:
    """The points of each face, and the faces of each cell. Only polyhedra have any."""
    face_offsets, face_points, cell_offsets, cell_faces = cell_arrays.polyhedra_of(mesh)
    return (face_offsets, face_points), (cell_offsets, cell_faces)


def set_cells(
    mesh: vtkUnstructuredGrid,
    types: vtkDataArray,
    cells: vtkCellArray,
    faces: vtkCellArray,
    cell_faces: vtkCellArray,
) -> None:
    """Give ``mesh`` cells of which some are polyhedra."""
    if hasattr(mesh, "SetPolyhedralCells"):
        mesh.SetPolyhedralCells(types, cells, cell_faces, faces)
        return
    stream, locations = face_stream(cell_arrays.as_numpy(faces), cell_arrays.as_numpy(cell_faces))
    mesh.SetCells(types, cells, *(numpy_to_vtkIdTypeArray(a, deep=1) for a in (locations, stream)))


def set_cells_without_faces(
    mesh: vtkUnstructuredGrid, types: vtkDataArray, cells: vtkCellArray
) -> None:
    """Give ``mesh`` cells of which none is a polyhedron. VTK would search the types for one."""
    if hasattr(mesh, "SetPolyhedralCells"):
        mesh.SetPolyhedralCells(types, cells, None, None)
    else:
        mesh.SetCells(types, cells, None, None)


def face_stream(faces: cell_arrays.Lists, cell_faces: cell_arrays.Lists) -> tuple[Array, Array]:
    """The faces as the old stream, and where each cell begins in it: -1 if it is no polyhedron."""
    (ends, ids), (counts, members) = faces, cell_faces
    sizes = np.diff(ends)[members]
    starts = np.append(0, np.cumsum(sizes))
    ids = ids[np.arange(starts[-1]) + np.repeat(ends[members] - starts[:-1], sizes)]
    stream = np.insert(ids.astype(np.int64), starts[:-1], sizes)
    is_polyhedron = np.diff(counts) > 0
    firsts = counts[:-1][is_polyhedron]
    places = starts[firsts] + firsts
    stream = np.insert(stream, places, np.diff(counts)[is_polyhedron])
    locations = np.full(len(is_polyhedron), -1, np.int64)
    locations[is_polyhedron] = places + np.arange(len(places))
    return stream, locations
