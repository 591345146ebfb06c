"""The flow in a dataset: on its grid if it has one, and else on its cells as a mesh."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.grids import GridFlow
from parablocks.analysis.tracing.meshes.cells import FROM_VTK
from parablocks.analysis.tracing.meshes.mesh import Mesh
from parablocks.analysis.tracing.meshes.space import MeshFlow
from parablocks.base.types import Array, Indices
from parablocks.comm import InputError
from parablocks.datamodel import cell_types, replicas
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import DUPLICATE, Partition
from parablocks.datamodel.samples import point_blocks
from parablocks.datamodel.values import mask_name


class FlowRequest(NamedTuple):
    """What is to be read from a dataset, and how."""

    vectors: SelectedArray
    with_others: bool = False  # whether the other point fields come along, to be sampled on lines
    periodic: Sequence[bool] = (False, False, False)  # whether a grid wraps round along x, y and z
    blocks_per_rank: int = 1
    allow_inverted: bool = False  # whether a mesh may have cells that are inside out


def flow_of(dataset: Dataset, request: FlowRequest) -> tuple[Flow, FieldTypes]:
    """The flow, and its arrays' types and units. Each partition must have cells. Collective."""
    vectors, with_others, periodic, blocks_per_rank, _ = request
    if not dataset.group.any(dataset.partitions):
        raise InputError("The input has points but no cells. Apply 'Delaunay 3D' first.")
    if dataset.is_grid:
        blocks = point_blocks(dataset, vectors, periodic, blocks_per_rank, with_others=with_others)
        name, on_cells = vectors.name, vectors.on_cells
        flow = GridFlow(blocks.field, blocks.grid, name, per_cell=on_cells, blanked=blocks.blanked)
        return flow, blocks.types
    if any(periodic):
        raise InputError("Periodic needs one image or rectilinear grid, and this is a mesh.")
    if reason := why_not_solid(dataset):
        raise InputError(reason)
    return _mesh_flow(dataset, request)


def why_not_solid(dataset: Dataset) -> str:
    """Why particles cannot move through the dataset's cells; empty if they can. Collective."""
    types = dataset.cell_types()
    if not (others := sorted(types.difference(FROM_VTK))):
        return ""
    names = ", ".join(map(cell_types.name_of, others))
    if not any(map(cell_types.is_solid, types)):
        return (
            f"The input is a surface or a curve ({names}), and a mesh must be of solid cells. "
            "If it lies in a plane, apply 'Resample To Image' with one point across it."
        )
    return (
        f"The input has cells of the type {names}, and a mesh must be of tetrahedra, "
        "hexahedra, wedges and pyramids. Apply 'Tetrahedralize' for other solids, 'Extract "
        "Block' or 'Extract Cells By Type' to leave out surfaces, or 'Resample To Image'."
    )


@perf.phase("input")
def _mesh_flow(dataset: Dataset, request: FlowRequest) -> tuple[MeshFlow, FieldTypes]:
    """Ghost cells are left out. If all ranks have the same mesh, each takes a share of it."""
    group, partitions, vectors = dataset.group, dataset.partitions, request.vectors
    arrays, types = dataset.arrays(partitions, vectors, with_others=request.with_others)
    hidden = [partition.blanked_cells() for partition in partitions]
    blanked = mask_name(vectors.name) if group.any(any(hidden)) else None
    is_replicated = replicas.are_replicas(group, partitions, (own[vectors.name] for own in arrays))

    pieces = []
    for partition, values, hidden_cells in zip(partitions, arrays, hidden, strict=True):
        mesh, cells = _mesh_of(partition)
        if partition.has_mark(True, DUPLICATE):
            owned = np.flatnonzero(~partition.marked(True, DUPLICATE)[cells])
            mesh, cells = mesh.only(owned), cells[owned]
        if is_replicated:
            share = np.array(group.share(len(cells)), np.int64)
            mesh, cells = mesh.only(share), cells[share]

        on_cells: dict[str, Array] = {}
        if vectors.on_cells:
            on_cells[vectors.name] = values[vectors.name]
        if blanked:
            none = np.zeros(partition.cells.count, bool)
            on_cells[blanked] = hidden_cells.mask() if hidden_cells else none
        if len(cells) < partition.cells.count:
            on_cells = {name: array[cells] for name, array in on_cells.items()}
        pieces.append((mesh, values | on_cells))

    flow = MeshFlow(
        group,
        pieces,
        vectors.name,
        per_cell=vectors.on_cells,
        blanked=blanked,
        blocks_per_rank=request.blocks_per_rank,
        allow_inverted=request.allow_inverted,
    )
    return flow, types


def _mesh_of(partition: Partition) -> tuple[Mesh, Indices]:
    """The mesh without the partition's empty cells, and which cells it has."""
    points, cells = partition.positions(), partition.cells
    if not isinstance(cells, MeshCells):
        return Mesh.curvilinear(points.reshape(*cells.shape, 3)), np.arange(cells.count)
    types, offsets, ids = cells.types, cells.offsets, cells.connectivity
    if types.all():
        return Mesh.unstructured(points, types, offsets, ids), np.arange(cells.count)
    kept, sizes = np.flatnonzero(types), np.diff(offsets)
    offsets, ids = np.cumsum([0, *sizes[kept]]), ids[np.repeat(types != 0, sizes)]
    return Mesh.unstructured(points, types[kept], offsets, ids), kept
