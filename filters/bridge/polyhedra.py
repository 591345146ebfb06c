"""The faces of polyhedra, which VTK stores in one way before version 9.4 and in another since."""

from __future__ import annotations

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtkIdTypeArray

from parablocks.filters.bridge import arrays, topology
from parablocks.filters.bridge.topology import Lists


def faces_of(mesh: Any) -> tuple[Lists, Lists]:
    """The points of each face, and the faces of each cell. Only polyhedra have any."""
    if hasattr(mesh, "GetPolyhedronFaces"):
        lists = mesh.GetPolyhedronFaces(), mesh.GetPolyhedronFaceLocations()
        faces, (offsets, ids) = map(topology.as_numpy, lists)
        return faces, (
            np.pad(offsets, (0, mesh.GetNumberOfCells() + 1 - len(offsets)), "edge"),
            ids,
        )

    # The old way is a stream: a polyhedron's number of faces, then each one's size and points.
    stream, ends, counts = arrays.to_numpy(mesh.GetFaces()).tolist(), [0], [0]
    points: list[int] = []
    for at in arrays.to_numpy(mesh.GetFaceLocations()).tolist():
        for _ in range(stream[at] if at >= 0 else 0):
            size = stream[at + 1]
            points += stream[at + 2 : at + 2 + size]
            ends.append(len(points))
            at += 1 + size
        counts.append(len(ends) - 1)
    return (np.array(ends), np.array(points)), (np.array(counts), np.arange(len(ends) - 1))


def set_cells(mesh: Any, types: Any, cells: Any, faces: Any, cell_faces: Any) -> None:
    """Give ``mesh`` cells of which some are polyhedra. The last three are ``vtkCellArray``s."""
    if hasattr(mesh, "SetPolyhedralCells"):
        mesh.SetPolyhedralCells(types, cells, cell_faces, faces)
        return
    (ends, ids), (counts, members) = map(topology.as_numpy, (faces, cell_faces))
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
    mesh.SetCells(types, cells, *(numpy_to_vtkIdTypeArray(a, deep=1) for a in (locations, stream)))
