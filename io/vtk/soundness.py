"""Whether a dataset that one of VTK's readers has made can be used."""

from __future__ import annotations

from pathlib import Path

from vtkmodules.vtkCommonDataModel import (
    VTK_POLYHEDRON,
    vtkCellArray,
    vtkDataSet,
    vtkUnstructuredGrid,
)

from parablocks.base.files import damaged
from parablocks.bridge import arrays, cell_arrays, datasets
from parablocks.io.vtk.kinds import LISTS


def require_sound(path: Path, dataset: vtkDataSet) -> None:
    """Refuse what a reader has let through, and what would crash the next filter."""
    for name in LISTS.get(dataset.GetClassName(), ()) if dataset.GetNumberOfCells() else ():
        _require_sound_cells(path, getattr(dataset, f"Get{name}")(), dataset.GetNumberOfPoints())
    if dataset.IsA("vtkUnstructuredGrid") and dataset.GetNumberOfCells():
        _require_faces(path, dataset)
    for on_cells, place in ((False, "points"), (True, "cells")):
        count = datasets.count(dataset, on_cells)
        for name, array in arrays.by_name(datasets.attributes(dataset, on_cells)).items():
            if (found := array.GetNumberOfTuples()) != count:
                raise damaged(path, f"'{name}' has {found:,} values for {count:,} {place}")


def _require_faces(path: Path, mesh: vtkUnstructuredGrid) -> None:
    faces = mesh.GetPolyhedronFaces() if hasattr(mesh, "GetPolyhedronFaces") else mesh.GetFaces()
    if faces is None and (cell_arrays.cell_types(mesh) == VTK_POLYHEDRON).any():
        raise damaged(path, "it has polyhedra, but not their faces")


def _require_sound_cells(path: Path, cells: vtkCellArray, points: int) -> None:
    if not cells.GetNumberOfCells():
        return
    offsets, ids = cell_arrays.as_numpy(cells)
    if offsets[0] < 0 or offsets[-1] > len(ids) or (offsets[1:] < offsets[:-1]).any():
        raise damaged(path, "the offsets of its cells are out of order")
    if len(ids) and not (ids.min() >= 0 and ids.max() < points):
        at = ((ids < 0) | (ids >= points)).argmax()
        cell = offsets.searchsorted(at, "right") - 1
        raise damaged(path, f"its cell {cell} has the point {ids[at]}, of only {points:,}")
