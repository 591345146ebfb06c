"""Results that are points, lines or cells of their own, in NumPy's arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from parablocks.base.types import Array

Columns = dict[str, Array]  # by name, each with a row for each point, cell or row of a table
CellKind = Literal["vertices", "lines", "polygons", "cells"]


@dataclass
class Geometry:
    """Points, and cells that join them, with arrays on both.

    Attributes:
        kind: What the cells are. Those of the kind "cells" have ``cell_types``.
        points: The x, y and z of each point.
        offsets: Where each cell begins among the points of all cells, and last where they end.
        connectivity: The points of all cells. ``None`` means all points, in their order.
        point_data, cell_data: The arrays, by name.
        cell_types: VTK's number for the type of each cell.
        faces: For polyhedra: where each cell's faces begin among all faces, where each face's
            points begin among those of all faces, and those points.
        scalars: The name of the array that a viewer should colour by.
    """

    kind: CellKind
    points: Array
    offsets: Array
    connectivity: Array | None = None
    point_data: Columns = field(default_factory=dict)
    cell_data: Columns = field(default_factory=dict)
    cell_types: Array | None = None
    faces: tuple[Array, Array, Array] | None = None
    scalars: str = ""
