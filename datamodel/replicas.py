"""Noticing that every rank has the same data, as from a reader that ignores piece requests."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import Group
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Partition


def are_replicas(group: Group, partitions: Sequence[Partition], values: Iterable[Array]) -> bool:
    """Whether the ``partitions`` and their ``values`` are equal on all ranks. Collective."""
    if group.size == 1 or not group.same(list(map(_summary, partitions))):
        return False
    digest = hashlib.sha1(usedforsecurity=False)
    for array in (*values, *(array for each in partitions for array in structure(each))):
        digest.update(np.ascontiguousarray(array).data)
    return group.same(digest.digest())


def structure(partition: Partition) -> Iterator[Array]:
    """The arrays that say where a partition's points and cells lie, and how they are marked."""
    cells = partition.cells
    yield cells.connectivity if isinstance(cells, MeshCells) else np.array(cells.shape)
    yield from partition.grid.steps() if partition.grid else [partition.positions()]
    yield from (m for m in (partition.point_marks, partition.cell_marks) if m is not None)


def _summary(partition: Partition) -> tuple[int, int, bytes]:
    """A quick probe, which nearly always tells two pieces of a dataset apart."""
    points = partition.count(on_cells=False)
    probes = partition.positions(np.array([0, points // 2, points - 1]))
    return points, partition.count(on_cells=True), probes.tobytes()
