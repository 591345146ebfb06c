"""Finished cells as polyhedra: their distinct corners, their faces and their volumes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi.clipping import ConvexCell, turned
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.worklets.bits import Pointer
from parablocks.worklets.compact import copy_runs
from parablocks.worklets.jit import inline
from parablocks.worklets.vectors import Vector, cross, dot, load, store, vector

POINTS, FACES, FACE_POINTS = 0, 1, 2  # what the columns of `Shapes.counts` count

_TOGETHER = 1e-9  # of their distance from the site, within which two corners are one


@dataclass(frozen=True)
class Polyhedra:
    """The shapes of cells. Each has its own corners.

    Attributes:
        points, first_points: Cell ``n`` has ``points[first_points[n]:first_points[n + 1]]``.
        first_faces: It has the faces from ``first_faces[n]`` to before ``first_faces[n + 1]``.
        face_starts, face_points: Face ``f`` has ``face_points[face_starts[f]:face_starts[f + 1]]``,
            which are rows of ``points``, anticlockwise from outside.
    """

    points: Floats
    first_points: Indices
    first_faces: Indices
    face_starts: Array
    face_points: Array


class Shapes(NamedTuple):
    """The shapes of some cells, end to end. ``face_points`` count from their cell's first point."""

    sites: Indices
    counts: Indices
    points: Floats
    face_sizes: Array
    face_points: Array


@perf.phase("shapes")
def polyhedra_of(batches: list[Shapes], is_kept: Flags) -> Polyhedra:
    """The shapes of the sites that are kept, in their order. It uses up ``batches``."""
    starts = np.zeros((len(is_kept) + 1, 3), np.int64)
    for batch in batches:
        starts[batch.sites + 1] = batch.counts
    np.cumsum(starts, axis=0, out=starts)
    totals = starts[-1]
    index_type = np.int32 if totals[FACE_POINTS] < 2**31 else np.int64
    points, face_points = np.empty((totals[POINTS], 3)), np.empty(totals[FACE_POINTS], index_type)
    face_starts = np.zeros(totals[FACES] + 1, index_type)
    while batches:
        batch = batches.pop()
        places, counts = starts[batch.sites].T, batch.counts.T
        ids = places[POINTS].astype(index_type).repeat(counts[FACE_POINTS])
        ids += batch.face_points
        sources = batch.points, batch.face_sizes.astype(index_type, copy=False), ids
        targets = points, face_starts[1:], face_points
        for source, target, place, count in zip(sources, targets, places, counts, strict=True):
            copy_runs(source, np.cumsum(count) - count, target, place, count)
    np.cumsum(face_starts, out=face_starts, dtype=index_type)
    firsts = starts[np.append(is_kept, True)]
    return Polyhedra(points, firsts[:, POINTS], firsts[:, FACES], face_starts, face_points)


@inline
def write_points(cell: ConvexCell, count: int, site: Vector, out: Pointer) -> int:
    """Write the distinct corners, and return their number. ``cell.corners`` gets each one's row.

    Corners that edges of no length join are one, and lie where the first of them does.
    """
    places, same = cell.places, cell.corners
    for corner in range(count):
        same[corner] = corner
    is_changing = True
    while is_changing:
        is_changing = False
        for corner in range(count):
            place = load(places, 4 * corner)
            for slot in range(3):
                other = cell.twins[4 * corner + slot] >> 2
                edge = load(places, 4 * other) - place
                is_short = dot(edge, edge) <= _TOGETHER**2 * dot(place, place)
                if is_short and same[other] != same[corner]:
                    same[corner] = same[other] = min(same[corner], same[other])
                    is_changing = True
    rows = 0
    for corner in range(count):
        if same[corner] == corner:
            store(out, 3 * rows, site + load(places, 4 * corner))  # and one number too many
            same[corner] = rows
            rows += 1
        else:
            same[corner] = same[same[corner]]
    return rows


@inline
def write_faces(
    cell: ConvexCell, count: int, sizes: Pointer, ids: Pointer
) -> tuple[int, int, float]:
    """Write the faces that have an area, after ``write_points``. It uses up the twins.

    Returns their number, the number of their points, and the cell's volume.
    """
    places, twins, rows = cell.places, cell.twins, cell.corners
    faces, written, volume = 0, 0, 0.0
    for first in range(count):
        for slot in range(3):
            half_edge = 4 * first + slot
            if twins[half_edge] < 0:
                continue
            origin, size = load(places, 4 * first), 0
            side = area = vector(0.0, 0.0, 0.0)
            while twins[half_edge] >= 0:
                twin, twins[half_edge] = twins[half_edge], -1
                ids[written + size] = rows[twin >> 2]
                size += rows[twin >> 2] != rows[half_edge >> 2]
                next_side = load(places, twin & ~3) - origin
                area += cross(side, next_side)
                half_edge, side = turned(twin), next_side
            volume += dot(area, origin)
            if size > 2:
                sizes[faces] = size
                faces, written = faces + 1, written + size
    return faces, written, volume / 6
