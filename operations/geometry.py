"""Results that are not on the input's samples: tables, and points with cells that join them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from parablocks.base.types import Array
from parablocks.datamodel.units import DataUnits

Columns = dict[str, Array]  # by name, each with a row for each point, cell or row of a table
CellKind = Literal["vertices", "lines", "polygons", "cells"]


@dataclass
class TableData:
    """A table: its ``columns``, ``constants`` that describe it as a whole, and its ``units``."""

    columns: Columns
    constants: Columns = field(default_factory=dict)
    units: DataUnits = DataUnits()

    def emptied(self) -> TableData:
        """The same columns without rows."""
        return replace(self, columns=_without_rows(self.columns))


@dataclass
class Geometry:
    """Points, and cells that join them, with arrays on both.

    Attributes:
        kind: What the cells are. Those of the kind "cells" have a ``cell_type``.
        points: The x, y and z of each point.
        starts: Where each cell begins among the points of all cells, and last where they end.
            A range serves if all are of one size. ``offsets`` gives them as an array.
        connectivity: The points of all cells. ``None`` means all points, in their order.
        point_data, cell_data: The arrays, by name.
        constants: Arrays that describe it as a whole.
        cell_type: VTK's number for the type of the cells.
        faces: For polyhedra: where each cell's faces begin among all faces, where each face's
            points begin among those of all faces, and those points.
        scalars, vectors: The names of the arrays that a viewer should take first.
        units: Those of the axes and the time.
        likenesses: The input's, for the arrays that have come from it.
    """

    kind: CellKind
    points: Array
    starts: Array | range
    connectivity: Array | None = None
    _: KW_ONLY
    point_data: Columns = field(default_factory=dict)
    cell_data: Columns = field(default_factory=dict)
    constants: Columns = field(default_factory=dict)
    cell_type: int = 0
    faces: tuple[Array, Array, Array] | None = None
    scalars: str = ""
    vectors: str = ""
    units: DataUnits = DataUnits()
    likenesses: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_vertices(cls, points: Array, point_data: Columns, scalars: str) -> Geometry:
        starts = range(len(points) + 1)
        return cls("vertices", points, starts, point_data=point_data, scalars=scalars)

    @property
    def offsets(self) -> Array:
        if isinstance(self.starts, range):
            self.starts = np.arange(self.starts.start, self.starts.stop, self.starts.step)
        return self.starts

    def emptied(self) -> Geometry:
        """The same arrays without points or cells."""
        return replace(
            self,
            points=self.points[:0],
            starts=self.starts[:1],
            connectivity=None,
            point_data=_without_rows(self.point_data),
            cell_data=_without_rows(self.cell_data),
        )


Content = TableData | Geometry


def _without_rows(columns: Columns) -> Columns:
    return {name: values[:0] for name, values in columns.items()}
