"""The parts of a Morse-Smale complex as outputs, with the names that TTK gives their arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.morse_smale import Arcs, Complex, CriticalPoints, Diagram, Pairs, Walls
from parablocks.base.types import Array
from parablocks.datamodel import cell_types
from parablocks.operations.geometry import Columns, Geometry, TableData

_MAXIMUM = 3  # TTK's CriticalType, also in 2D


def bytes_of_outputs(found: Complex[Any]) -> int:
    """VTK gets a copy of each array, and cells for the points."""
    parts = found.critical_points, found.pairs, found.arcs, found.walls
    size = sum(array.nbytes for part in parts for array in vars(part).values())
    size += 10 * len(found.arcs.points) + 32 * len(found.critical_points.points)
    return int(size + (250 * len(found.pairs.births) if found.diagram else 0))


def of_points(found: CriticalPoints, scalars: str) -> Geometry:
    columns: Columns = {
        "CellDimension": found.dimensions,
        "CellId": found.cell_ids,
        "ttkVertexScalarField": found.vertex_ids,
        "IsOnBoundary": found.on_boundary,
        "ManifoldSize": found.manifold_sizes,
        "Persistence": found.persistence,
        "MergeGroup": found.groups,
        "IsOpen": found.is_open,
    }
    columns[scalars if scalars and scalars not in columns else "Value"] = found.values
    return Geometry.of_vertices(found.points, columns, "CellDimension")


def of_pairs(pairs: Pairs) -> TableData:
    columns = {
        "Dimension": pairs.dimensions.astype(np.int32),
        "Birth": pairs.births,
        "Death": pairs.deaths,
        "Persistence": pairs.persistence,
        "BirthCellId": pairs.birth_ids,
        "DeathCellId": pairs.death_ids,
        "BirthPosition": pairs.birth_points,
        "DeathPosition": pairs.death_points,
    }
    return TableData(columns)


def of_diagram(diagram: Diagram) -> Geometry:
    """A line up from the diagonal for each pair, and last the diagonal itself."""
    count, dimensions = len(diagram.dimensions), diagram.dimensions.astype(np.int32)
    heights = diagram.values.astype(float)
    if np.isinf(heights).any():
        finite = heights[np.isfinite(heights)]
        heights = np.clip(heights, *((finite.min(), finite.max()) if len(finite) else (0, 0)))
    points = np.zeros((2 * count, 3))
    points[0::2, 0] = points[1::2, 0] = heights[0::2]
    points[:, 1] = heights
    lines = np.arange(2 * count)
    if count:
        lines = np.append(lines, [2 * heights[0::2].argmin(), 2 * heights[0::2].argmax()])

    kinds = np.column_stack([dimensions, np.where(diagram.is_finite, dimensions + 1, _MAXIMUM)])
    kinds[kinds == diagram.top_dimension] = _MAXIMUM
    at_points = {
        "ttkVertexScalarField": diagram.point_ids,
        "CriticalType": kinds.ravel(),
        "Coordinates": diagram.points,
    }

    def and_diagonal(column: Array, value: float) -> Array:
        return np.append(column, np.full(min(count, 1), value, column.dtype))

    longest = 2 * float(diagram.persistence.max(initial=0))  # so that no threshold drops it
    at_lines = {
        "PairIdentifier": and_diagonal(np.arange(count, dtype=np.int32), -1),
        "PairType": and_diagonal(dimensions, -1),
        "Persistence": and_diagonal(diagram.persistence, longest),
        "Birth": and_diagonal(diagram.values[0::2], 0),
        "IsFinite": and_diagonal(diagram.is_finite.view(np.uint8), 0),
    }
    return Geometry(
        "cells",
        points,
        np.arange(0, len(lines) + 1, 2),
        lines,
        point_data=at_points,
        cell_data=at_lines,
        cell_type=cell_types.LINE,
    )


def of_arcs(arcs: Arcs) -> Geometry:
    is_between = np.ones(len(arcs.points), bool)
    is_between[arcs.offsets[:-1]] = is_between[arcs.offsets[1:] - 1] = False
    along: Columns = {"CellDimension": arcs.cell_dimensions, "CellId": arcs.cell_ids}
    along["ttkMaskScalarField"] = is_between
    own = {
        "DestinationId": arcs.destination_ids,
        "Persistence": arcs.persistence,
        "ContinuedBy": arcs.continued_by,
    }
    at_lines = _of_separatrices(arcs) | own
    return Geometry("lines", arcs.points, arcs.offsets, point_data=along, cell_data=at_lines)


def of_walls(walls: Walls) -> Geometry:
    at_faces = _of_separatrices(walls)
    return Geometry("polygons", walls.points, walls.offsets, walls.corners, cell_data=at_faces)


def _of_separatrices(found: Arcs | Walls) -> dict[str, Array]:
    return {
        "SourceId": found.source_ids,
        "SeparatrixId": found.ids,
        "SeparatrixType": found.types,
        "SeparatrixFunctionMinimum": found.minima,
        "SeparatrixFunctionMaximum": found.maxima,
        "SeparatrixFunctionDifference": found.differences,
        "NumberOfCriticalPointsOnBoundary": found.on_boundary,
    }
