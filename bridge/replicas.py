"""Noticing that every rank has the same data, as from a reader that ignores piece requests."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, topology
from parablocks.comm import Group


def are_replicas(group: Group, parts: Sequence[Any], values: Iterable[Array]) -> bool:
    """Whether the datasets ``parts`` and their ``values`` are equal on all ranks. Collective."""
    if group.size == 1:
        return False
    if not group.same(
        [(p.GetNumberOfPoints(), p.GetNumberOfCells(), p.GetBounds()) for p in parts]
    ):
        return False
    digest = hashlib.sha1(usedforsecurity=False)
    for array in (*values, *(array for part in parts for array in structure(part))):
        digest.update(np.ascontiguousarray(array).data)
    return group.same(digest.digest())


def structure(dataset: Any) -> Iterator[Array]:
    """The arrays that say where a dataset's points and cells lie, and how they are marked."""
    if datasets.is_structured(dataset):
        yield np.array(datasets.shape_of(dataset))
    elif dataset.GetNumberOfCells():
        yield arrays.to_numpy(topology.as_unstructured(dataset).GetCells().GetConnectivityArray())
    if dataset.IsA("vtkPointSet"):
        yield datasets.positions(dataset)
    elif datasets.is_structured(dataset):
        yield from datasets.steps(dataset)
    for data in (dataset.GetPointData(), dataset.GetCellData()):
        if (ghosts := data.GetArray(arrays.GHOSTS)) is not None:
            yield arrays.to_numpy(ghosts)
