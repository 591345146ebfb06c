"""Any VTK datasets of solid cells as a ``MeshFlow``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk

from parablocks import perf
from parablocks.analysis.tracing import Mesh, MeshFlow
from parablocks.analysis.tracing.meshes.cells import FROM_VTK
from parablocks.bridge import arrays, datasets, fields, ghosts, topology
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.replicas import are_replicas
from parablocks.bridge.selected_array import SelectedArray
from parablocks.comm import Group, InputError

_CELL_TYPES = getattr(vtk, "vtkCellTypeUtilities", vtk.vtkCellTypes)  # since VTK 9.6


@perf.phase("input")
def read_meshes(
    group: Group, parts: Sequence[Any], vectors: SelectedArray, alone: bool, **options: Any
) -> tuple[MeshFlow, dict[str, ArraySpec]]:
    """The flow without ghost cells, and the forms of its arrays. Collective."""
    parts = [part for part in parts if part.GetNumberOfCells()]
    if not group.any(parts):
        raise InputError("The input has points but no cells. Apply 'Delaunay 3D' first.")
    _refuse_other_cells(cell_types(group, parts))
    parts = ghosts.settled(group, parts, [vectors.name] if alone else None)
    contents, specs = fields.common_arrays(group, parts, vectors, alone)
    hidden = [datasets.blanked_cells(part) for part in parts]
    blanked = arrays.GHOSTS if group.any(any(hidden)) else None
    are_copies = are_replicas(group, parts, (values[vectors.name] for values in contents))

    pieces = []
    for part, values, marks in zip(parts, contents, hidden, strict=True):
        mesh, kept = _mesh_of(part)
        on_cells = [vectors.name] * vectors.on_cells
        if blanked is not None:
            values[blanked] = marks.mask() if marks else np.zeros(part.GetNumberOfCells(), bool)
            on_cells.append(blanked)
        rows = np.arange(len(mesh.kinds)) if kept is None else kept
        is_ghost = arrays.flags(part.GetCellData(), vtk.vtkDataSetAttributes.DUPLICATECELL)
        if is_ghost is not None:
            real = np.flatnonzero(~is_ghost[rows])
            mesh, rows = mesh.only(real), rows[real]
        if are_copies:
            share = np.array(group.share(len(rows)), np.int64)
            mesh, rows = mesh.only(share), rows[share]
        if len(rows) < part.GetNumberOfCells():
            values |= {name: values[name][rows] for name in on_cells}
        pieces.append((mesh, values))
    options |= {"per_cell": vectors.on_cells, "blanked": blanked}
    return MeshFlow(group, pieces, vectors.name, **options), specs


def _mesh_of(dataset: Any) -> tuple[Mesh, Any]:
    """Also gives the cells that it has, if there are empty ones to leave out."""
    points = datasets.positions(dataset)
    if datasets.is_structured(dataset):
        return Mesh.curvilinear(points.reshape(*datasets.shape_of(dataset), 3)), None
    cells = topology.as_unstructured(dataset)
    types, (offsets, ids) = topology.cell_types(cells), topology.as_numpy(cells.GetCells())
    if types.all():
        return Mesh.unstructured(datasets.positions(cells), types, offsets, ids), None
    kept, sizes = np.flatnonzero(types), np.diff(offsets)
    offsets, ids = np.cumsum([0, *sizes[kept]]), ids[np.repeat(types != 0, sizes)]
    return Mesh.unstructured(datasets.positions(cells), types[kept], offsets, ids), kept


def cell_types(group: Group, parts: Sequence[Any]) -> set[int]:
    """VTK's types of all ranks' cells, empty ones aside. Collective."""
    here: set[int] = set()
    for part in parts:
        types = topology.Topology.of(part).types
        here.update(np.flatnonzero(np.bincount(np.ravel(types))).tolist())
    return group.allreduce(here, set.union) - {vtk.VTK_EMPTY_CELL}


def other_cells(types: set[int]) -> list[int]:
    """Those of ``types`` that cannot be traced through."""
    return sorted(types.difference(FROM_VTK))


def _refuse_other_cells(types: set[int]) -> None:
    if others := other_cells(types):
        names = ", ".join(map(_CELL_TYPES.GetClassNameFromTypeId, others))
        if 3 not in map(_CELL_TYPES.GetDimension, types):
            raise InputError(
                f"The input is a surface or a curve ({names}), and a mesh must be of solid cells. "
                "If it lies in a plane, apply 'Resample To Image' with one point across it."
            )
        raise InputError(
            f"The input has cells of the type {names}, and a mesh must be of tetrahedra, "
            "hexahedra, wedges and pyramids. Apply 'Tetrahedralize' for other solids, 'Extract "
            "Block' or 'Extract Cells By Type' to leave out surfaces, or 'Resample To Image'."
        )
