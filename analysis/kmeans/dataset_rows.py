"""The points or cells of a ``Dataset`` as the rows that ``kmeans`` takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from parablocks.analysis.kmeans.exact import near_zero
from parablocks.base.types import Array, Flags, Floats
from parablocks.comm import InputError
from parablocks.datamodel import ownership
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition

Positions = Callable[[Partition], Array]


def rows_of(
    dataset: Dataset, on_cells: bool, selected: Sequence[SelectedArray], positions: Positions | None
) -> tuple[Array, Flags, Floats]:
    """The ``rows``, ``counted`` and ``origin`` for ``kmeans``. Collective.

    A row has the ``selected`` fields and then any ``positions``, or NaN if it is blanked.
    """
    partitions = dataset.partitions
    visible = [~ownership.missing(partition, on_cells) for partition in partitions]
    variables, origins = [], []
    for array in selected:
        given = [_values(partition, array) for partition in partitions]
        moved, origin = near_zero(dataset.group, given, visible, array.components)
        variables.append(moved)
        origins.append(origin)
    if positions:
        variables.append(list(map(positions, partitions)))
        origins.append(np.zeros(3))

    tables, origin = list(map(_side_by_side, visible, *variables)), np.concatenate(origins)
    del variables  # they may be copies
    counted = ownership.owned(dataset, on_cells, [[table] for table in tables], by_values=True)
    rows = tables[0] if len(tables) == 1 else np.concatenate([np.zeros((0, len(origin))), *tables])
    return rows, np.concatenate([np.zeros(0, bool), *counted]), origin


def _side_by_side(is_visible: Flags, *columns: Array) -> Array:
    rows = columns[0]
    if len(columns) > 1:
        rows = np.hstack([column.astype(float, copy=False) for column in columns])
    return rows if is_visible.all() else np.where(is_visible[:, None], rows, np.nan)


def _values(partition: Partition, selected: SelectedArray) -> Array:
    values = partition.required(selected).values
    if math.prod(values.shape[1:]) != selected.components:
        raise InputError(f"'{selected.name}' has different numbers of components in two parts.")
    if values.dtype.kind == "U":
        raise InputError(f"'{selected.name}' holds numbers in one part and text in another.")
    return values.reshape(-1, selected.components)
