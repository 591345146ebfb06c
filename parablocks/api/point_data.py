"""Positions that a user gives as the rows of an array or of a table: seeds, and Voronoi's sites."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from parablocks.api.gridded_data import GriddedData
from parablocks.base.types import Array
from parablocks.comm import InputError
from parablocks.datamodel.fields import Field, SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Partition
from parablocks.io.point_tables import PointTable, columns_by_axis


def is_table(data: object) -> bool:
    """Whether ``data`` has columns by name, as a dictionary and a ``DataFrame`` have."""
    return hasattr(data, "keys") and not is_vtk(data)


def is_vtk(data: object) -> bool:
    """Whether ``data`` is one of VTK's objects, as those of PyVista are."""
    return hasattr(type(data), "IsA")


def positions_in(data: Any, keyword: str) -> PointTable:
    """A row of two or three coordinates for each point of an array or a table."""
    axes = None
    if names := (list(data.keys()) if is_table(data) else _fields_of(data)):
        columns = columns_by_axis(list(map(str, names)), keyword)
        if len(columns) < 2:
            listed = ", ".join(map(repr, names))
            raise InputError(f"{keyword} has the columns {listed}, and needs x, y and perhaps z.")
        data, axes = [np.ravel(data[names[column]]) for column in columns.values()], tuple(columns)
    try:
        rows: Array = np.atleast_2d(np.ma.filled(np.ma.asarray(data, float), np.nan))
    except (TypeError, ValueError):
        raise InputError(f"{keyword} must be numbers, in rows of equal length.") from None
    rows = rows.T if axes else rows
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        remedy = " Give its transpose." if rows.ndim == 2 and len(rows) in (2, 3) else ""
        raise InputError(
            f"{keyword} has the shape {rows.shape}, and needs a row of x, y and perhaps z for each "
            f"point.{remedy}"
        )
    return PointTable(rows, axes)


class PointCloud(GriddedData):
    """Points without a grid. The columns of a table that are not coordinates are their arrays.

    Attributes:
        lacking_axis: If the points have two coordinates, the axis along which they are put at 0.
    """

    def __init__(self, data: Any) -> None:
        rows, axes = positions_in(data, "data")
        self._positions, self.lacking_axis = rows, None
        if rows.shape[1] == 2:
            [self.lacking_axis] = {0, 1, 2} - set(axes or (0, 1))
            self._positions = np.insert(rows, self.lacking_axis, 0, axis=1)
        names = list(data.keys()) if is_table(data) else []
        self._columns = {str(name): np.asarray(data[name]) for name in names}

    def arrays(self, step: int) -> list[SelectedArray]:
        return [SelectedArray(False, name, 1) for name in self._columns]

    def partitions(self, step: int, names: Sequence[str]) -> list[Partition]:
        count, no_ids = len(self._positions), np.zeros(1, np.int64)
        fields = {name: Field(count, self._columns[name].view) for name in names}
        cells = MeshCells(no_ids, no_ids[:0], count)
        return [Partition(cells, self._positions, fields)] if count else []

    def in_kind(self, name: str, values: Array | None, on_cells: bool) -> object:
        return values

    def offset(self, on_cells: bool) -> tuple[int, ...]:
        return (0,)

    def image_in_kind(self, name: str, values: Array, grid: Grid) -> object:
        return values


def _fields_of(data: object) -> list[str]:
    """The names of the columns of a structured array."""
    return list(getattr(getattr(data, "dtype", None), "names", None) or ())
