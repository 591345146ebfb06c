"""The cells of many sites, each from a list of points that may be its neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi import clipping
from parablocks.analysis.voronoi.clipping import LINK, PLANE, SAME, SEEN, WALLS, ConvexCell
from parablocks.analysis.voronoi.space import SiteDomain
from parablocks.base.types import Flags, Floats, Indices
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

_BATCH = 2**12  # cells


class Neighbours(NamedTuple):
    """The offsets from site ``n`` to its neighbours are ``offsets[starts[n]:starts[n + 1]]``."""

    starts: Indices
    offsets: Floats

    @classmethod
    def joined(cls, parts: Sequence[tuple[Indices, Floats]], sites: int) -> Neighbours:
        """The neighbours of so many ``sites``, from pairs of ``owners`` and ``offsets``."""
        owners, offsets = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(sites + 1))
        return cls(starts, offsets.take(order, axis=0))

    @property
    def owners(self) -> Indices:
        """The site that each offset starts from."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def of_sites(self, sites: Indices) -> Neighbours:
        counts = np.diff(self.starts)[sites]
        starts = np.append(0, np.cumsum(counts))
        rows = np.arange(starts[-1]) + (self.starts[sites] - starts[:-1]).repeat(counts)
        return Neighbours(starts, self.offsets.take(rows, axis=0))

    def only(self, kept: Flags) -> Neighbours:
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return Neighbours(starts, self.offsets.compress(kept, axis=0))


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
    face_starts: Indices
    face_points: Indices


class VoronoiCells(NamedTuple):
    """``reach`` bounds each cell's circumspheres: the balls round its corners through its site.

    ``is_used`` marks the neighbours that have a face. A cell ``is_degenerate`` if more than three
    planes all but meet at a corner, as on a lattice.
    """

    volumes: Floats
    reach: Floats
    is_used: Flags
    is_degenerate: Flags
    polyhedra: Polyhedra


class _ShapeArrays(NamedTuple):
    """Where a kernel writes its shapes. ``counts`` has each cell's corners and faces."""

    counts: Indices
    points: Floats
    face_sizes: Indices
    face_points: Indices


@perf.phase("cells")
def cells_of(
    sites: Floats, near: Neighbours, space: SiteDomain, least_volume: float = np.inf
) -> VoronoiCells:
    """Build the cells, with shapes for those of ``least_volume`` or more. It sorts ``near``."""
    volumes, reach = np.empty(len(sites)), np.empty((len(sites), 2, 3))
    is_used, counts = np.zeros(len(near.offsets), bool), np.zeros((len(sites), 2), np.int64)
    is_degenerate = np.empty(len(sites), bool)
    measures = volumes, reach, is_used, is_degenerate

    def build(begin: int) -> tuple[Floats, Indices, Indices]:
        end = min(begin + _BATCH, len(sites))
        planes = np.diff(near.starts[begin : end + 1])
        corners = 2 * int(planes.sum() + WALLS * len(planes)) if least_volume < np.inf else 0
        sizes, ids = np.empty(corners, np.int64), np.empty(3 * corners, np.int64)
        out = _ShapeArrays(counts, np.empty((corners, 3)), sizes, ids)
        cell = clipping.new_cell(int(planes.max()))
        inputs = sites, near, space, least_volume
        points, faces, entries = _build(begin, end, *inputs, cell, measures, out)
        return out.points[:points], sizes[:faces], ids[:entries]

    batches = map_tasks(build, range(0, len(sites), _BATCH))
    first = 0
    for points, _, face_points in batches:
        face_points += first
        first += len(points)
    nothing = np.zeros((0, 3)), np.zeros(1, np.int64), np.zeros(0, np.int64)
    points, sizes, face_points = map(np.concatenate, zip(nothing, *batches, strict=True))
    firsts = np.cumsum(np.vstack([(0, 0), counts[volumes >= least_volume]]), axis=0)
    shapes = Polyhedra(points, firsts[:, 0], firsts[:, 1], np.cumsum(sizes), face_points)
    return VoronoiCells(volumes, reach, is_used, is_degenerate, shapes)


@inline
def _sort(offsets: Floats, begin: int, end: int) -> None:
    """Sort a site's neighbours, nearest first. Ties go by x, y and z, however they came."""
    for n in range(begin + 1, end):
        x, y, z, at = offsets[n, 0], offsets[n, 1], offsets[n, 2], n
        own = x * x + y * y + z * z, x, y, z
        while at > begin:
            a, b, c = offsets[at - 1, 0], offsets[at - 1, 1], offsets[at - 1, 2]
            if (a * a + b * b + c * c, a, b, c) <= own:
                break
            offsets[at, 0], offsets[at, 1], offsets[at, 2], at = a, b, c, at - 1
        offsets[at, 0], offsets[at, 1], offsets[at, 2] = x, y, z


@inline
def _wall(site: Floats, space: SiteDomain, axis: int, side: int) -> float:
    """The offset to a wall of the box; on a periodic axis, half way to the site's own image."""
    if space.periodic[axis]:
        return float((side - 0.5) * (space.high[axis] - space.low[axis]))
    return float((space.high[axis] if side else space.low[axis]) - site[axis])


@inline
def _walk_face(cell: ConvexCell, first: int, slot: int, ids: Indices, at: int) -> tuple[int, float]:
    """Count a face's distinct corners, listing them in ``ids`` if there is room.

    Returns their number, and 6 times the volume of the cone from the site to the face.
    """
    places, corners, _ = cell
    plane, corner, size, cone = corners[first, PLANE + slot], first, 0, 0.0
    x, y, z = places[first, 0], places[first, 1], places[first, 2]
    while not corners[corner, SEEN] >> slot & 1:
        corners[corner, SEEN] |= 1 << slot
        before = corners[corner, LINK + (slot + 2) % 3]
        if corners[before, SAME] != corners[corner, SAME]:
            if at + size < len(ids):
                ids[at + size] = corners[corner, SAME]
            size += 1
        a, b = places[corner], places[before]
        cone += x * (a[1] * b[2] - a[2] * b[1]) + y * (a[2] * b[0] - a[0] * b[2])
        cone += z * (a[0] * b[1] - a[1] * b[0])
        corner, slot = before, clipping.slot_of(cell, before, plane)
    return size, cone


@kernel
def _build(
    begin: int,
    end: int,
    sites: Floats,
    near: Neighbours,
    space: SiteDomain,
    least_volume: float,
    cell: ConvexCell,
    measures: tuple[Floats, Floats, Flags, Flags],
    out: _ShapeArrays,
) -> tuple[int, int, int]:
    """Build some cells. Returns how many points, faces and face points it has written."""
    volumes, reach, is_used, is_degenerate = measures
    (places, corners, order), points, faces, entries = cell, 0, 0, 0
    for n in range(begin, end):
        first, last, s = near.starts[n], near.starts[n + 1], sites[n]
        _sort(near.offsets, first, last)
        lows = _wall(s, space, 0, 0), _wall(s, space, 1, 0), _wall(s, space, 2, 0)
        highs = _wall(s, space, 0, 1), _wall(s, space, 1, 1), _wall(s, space, 2, 1)
        count = clipping.start_box(cell, (lows, highs), 6 * (last - first + WALLS))
        for row in range(first, last):
            x, y, z = near.offsets[row, 0], near.offsets[row, 1], near.offsets[row, 2]
            count = clipping.cut(cell, count, WALLS + row - first, x, y, z)
        is_degenerate[n] = clipping.merge(cell, count)

        volume, own_faces, own_entries = 0.0, 0, 0
        for axis in range(3):
            reach[n, 0, axis] = reach[n, 1, axis] = s[axis]
        for corner in order[:count]:
            a, b, c = places[corner, 0], places[corner, 1], places[corner, 2]
            radius = np.sqrt(a**2 + b**2 + c**2)
            for slot in range(3):
                reach[n, 0, slot] = min(reach[n, 0, slot], s[slot] + places[corner, slot] - radius)
                reach[n, 1, slot] = max(reach[n, 1, slot], s[slot] + places[corner, slot] + radius)
                size, cone = _walk_face(cell, corner, slot, out.face_points, entries + own_entries)
                volume += cone
                if size > 2:
                    if faces + own_faces < len(out.face_sizes):
                        out.face_sizes[faces + own_faces] = size
                    own_faces, own_entries = own_faces + 1, own_entries + size
                    if corners[corner, PLANE + slot] >= WALLS:
                        is_used[first + corners[corner, PLANE + slot] - WALLS] = True
        volumes[n] = volume / 6
        for row in range(first, last):
            if not (is_used[row] or is_degenerate[n]):
                x, y, z = near.offsets[row, 0], near.offsets[row, 1], near.offsets[row, 2]
                is_degenerate[n] = clipping.touches(cell, count, x, y, z)
        if volumes[n] >= least_volume:
            own_points = _write_points(cell, count, s, out.points, points)
            for entry in range(entries, entries + own_entries):
                out.face_points[entry] = corners[out.face_points[entry], SEEN]
            out.counts[n, 0], out.counts[n, 1] = own_points, own_faces
            points, faces, entries = points + own_points, faces + own_faces, entries + own_entries
    return points, faces, entries


@inline
def _write_points(cell: ConvexCell, count: int, site: Floats, out: Floats, first: int) -> int:
    """Returns how many distinct corners there are, and leaves the row of each in ``SEEN``."""
    row = first
    for corner in cell.order[:count]:
        if cell.corners[corner, SAME] == corner:
            for axis in range(3):
                out[row, axis] = site[axis] + cell.places[corner, axis]
            cell.corners[corner, SEEN], row = row, row + 1
    return row - first
