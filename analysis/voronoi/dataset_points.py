"""The points of a ``Dataset``, and the box round them, as ``voronoi`` takes them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from parablocks.analysis.voronoi.space import extent_of, joined_extents
from parablocks.base.types import Array, Floats
from parablocks.comm import Group, InputError
from parablocks.datamodel import ownership
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes


def owned_points(dataset: Dataset) -> tuple[Floats, list[Array], FieldTypes]:
    """This rank's points that are not blanked, their fields' rows, and those types. Collective."""
    partitions = dataset.partitions
    contents, types = dataset.arrays(partitions, None, with_others=True)
    kept = ownership.owned(dataset, False, [list(own.values()) for own in contents])
    for partition, rows in zip(partitions, kept, strict=True):
        rows &= ~ownership.missing(partition, False)

    def gathered(columns: Iterable[Array], row_shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        own = (column.compress(rows, axis=0) for column, rows in zip(columns, kept, strict=True))
        return np.concatenate([np.zeros((0, *row_shape), dtype), *own])

    points = gathered((partition.positions() for partition in partitions), (3,), float)
    fields = [gathered((c[n] for c in contents), t.row_shape, t.dtype) for n, t in types.items()]
    return points, fields, types


def box_for(
    group: Group, points: Floats, bounds: Sequence[float], periodic: Sequence[bool]
) -> tuple[Floats, Floats]:
    """The corners of VTK's ``bounds``; where those are equal, of all ranks' points. Collective."""
    low, high = np.reshape(bounds, (3, 2)).T
    if (low != high).all():
        return low, high
    if not np.isfinite(points).all():
        points = points[np.isfinite(points).all(axis=1)]
    least, most = group.allreduce(extent_of(points), joined_extents)
    for axis in np.flatnonzero(low == high).tolist():
        if periodic[axis] or not least[axis] < most[axis]:
            cause = "is periodic" if periodic[axis] else "has all points in one place"
            raise InputError(f"{'xyz'[axis]} {cause}, so Bounds must say where it begins and ends.")
    return np.where(low == high, least, low), np.where(low == high, most, high)
