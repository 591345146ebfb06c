"""The cells of many sites, each from a list of points that may be its neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi import clipping
from parablocks.analysis.voronoi.clipping import LINK, PLANE, SAME, SEEN, WALLS, Cell
from parablocks.analysis.voronoi.space import Space
from parablocks.base.types import Flags, Floats, Indices
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

_BATCH = 2**12  # cells


class Neighbours(NamedTuple):
    """Site ``n`` has the rows ``starts[n]:starts[n + 1]`` of ``offsets``: ways to its points."""

    starts: Indices
    offsets: Floats

    @classmethod
    def of(cls, whose: Indices, offsets: Floats, sites: int) -> Neighbours:
        order = np.argsort(whose, kind="stable")
        return cls(np.searchsorted(whose[order], np.arange(sites + 1)), offsets.take(order, axis=0))

    @property
    def whose(self) -> Indices:
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def of_sites(self, sites: Indices) -> Neighbours:
        counts = np.diff(self.starts)[sites]
        starts = np.append(0, np.cumsum(counts))
        rows = np.arange(starts[-1]) + (self.starts[sites] - starts[:-1]).repeat(counts)
        return Neighbours(starts, self.offsets.take(rows, axis=0))

    def only(self, kept: Flags) -> Neighbours:
        return Neighbours(
            np.append(0, np.cumsum(kept))[self.starts], self.offsets.compress(kept, axis=0)
        )


@dataclass(frozen=True)
class Polyhedra:
    """Cell ``n`` has the corners ``points[first_points[n]:first_points[n + 1]]``, and so its faces.

    Face ``f`` has the points ``face_points[face_starts[f]:face_starts[f + 1]]``, anticlockwise from
    outside.
    """

    points: Floats
    first_points: Indices
    first_faces: Indices
    face_starts: Indices
    face_points: Indices


class Cells(NamedTuple):
    """``reach`` has the least and the greatest coordinates of any ball round a corner through the
    site. ``is_used`` marks the neighbours that have a face. A cell ``is_degenerate`` if more than
    three planes all but meet at a corner, as on a lattice."""

    volumes: Floats
    reach: Floats
    is_used: Flags
    is_degenerate: Flags
    polyhedra: Polyhedra


class _Batch(NamedTuple):
    """Where a kernel writes its shapes. ``counts`` has each cell's corners and faces."""

    counts: Indices
    points: Floats
    face_sizes: Indices
    face_points: Indices


@perf.phase("cells")
def cells_of(sites: Floats, near: Neighbours, space: Space, least_volume: float = np.inf) -> Cells:
    """Only cells of ``least_volume`` or more get their shapes. Each site's offsets get sorted."""
    volumes, reach = np.empty(len(sites)), np.empty((len(sites), 2, 3))
    is_used, counts = np.zeros(len(near.offsets), bool), np.zeros((len(sites), 2), np.int64)
    is_degenerate = np.empty(len(sites), bool)

    def build(begin: int) -> tuple[Floats, Indices, Indices]:
        end = min(begin + _BATCH, len(sites))
        planes = np.diff(near.starts[begin : end + 1])
        corners = 2 * int(planes.sum() + WALLS * len(planes)) * (least_volume < np.inf)
        out = _Batch(
            counts, np.empty((corners, 3)), *(np.empty(n * corners, np.int64) for n in (1, 3))
        )
        cell, box = clipping.new_cell(int(planes.max())), (space.low, space.high, space.periodic)
        used = _build(
            begin,
            end,
            sites,
            near,
            *box,
            least_volume,
            cell,
            volumes,
            reach,
            is_used,
            is_degenerate,
            out,
        )
        return out.points[: used[0]], out.face_sizes[: used[1]], out.face_points[: used[2]]

    batches = map_tasks(build, range(0, len(sites), _BATCH))
    first = 0
    for points, _, face_points in batches:
        face_points += first
        first += len(points)
    nothing = np.zeros((0, 3)), np.zeros(1, np.int64), np.zeros(0, np.int64)
    points, sizes, face_points = map(np.concatenate, zip(nothing, *batches, strict=True))
    firsts = np.cumsum(np.vstack([(0, 0), counts[volumes >= least_volume]]), axis=0)
    shapes = Polyhedra(points, firsts[:, 0], firsts[:, 1], np.cumsum(sizes), face_points)
    return Cells(volumes, reach, is_used, is_degenerate, shapes)


@inline
def _sort(offsets: Floats, begin: int, end: int) -> None:
    """Nearest first, and in one order however they came."""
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
def _wall(site: Any, low: Floats, high: Floats, periodic: Any, axis: int, side: int) -> float:
    """On a periodic axis it is half way to the site's own image."""
    if periodic[axis]:
        return float((side - 0.5) * (high[axis] - low[axis]))
    return float((high[axis] if side else low[axis]) - site[axis])


@inline
def _go_round(cell: Cell, first: int, slot: int, ids: Indices, at: int) -> tuple[int, float]:
    """A face's distinct corners, which go into ``ids`` if there is room, and 6 times its cone."""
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
    low: Floats,
    high: Floats,
    periodic: Any,
    least_volume: float,
    cell: Cell,
    volumes: Floats,
    reach: Floats,
    is_used: Any,
    is_degenerate: Any,
    out: _Batch,
) -> tuple[int, int, int]:
    """Returns how many points, faces and face points it has written."""
    (places, corners, order), points, faces, entries = cell, 0, 0, 0
    for n in range(begin, end):
        first, last, s = near.starts[n], near.starts[n + 1], sites[n]
        _sort(near.offsets, first, last)
        lows = (
            _wall(s, low, high, periodic, 0, 0),
            _wall(s, low, high, periodic, 1, 0),
            _wall(s, low, high, periodic, 2, 0),
        )
        highs = (
            _wall(s, low, high, periodic, 0, 1),
            _wall(s, low, high, periodic, 1, 1),
            _wall(s, low, high, periodic, 2, 1),
        )
        count = clipping.start_box(cell, (lows, highs), 6 * (last - first + WALLS))
        for row in range(first, last):
            x, y, z = near.offsets[row, 0], near.offsets[row, 1], near.offsets[row, 2]
            count = clipping.cut(cell, count, WALLS + row - first, x, y, z)
        is_degenerate[n] = clipping.merge(cell, count)

        volume, own_faces, own_entries = 0.0, 0, 0
        for axis in range(3):
            reach[n, 0, axis] = reach[n, 1, axis] = s[axis]
        for corner in order[:count]:
            radius = np.sqrt(
                places[corner, 0] ** 2 + places[corner, 1] ** 2 + places[corner, 2] ** 2
            )
            for slot in range(3):
                reach[n, 0, slot] = min(reach[n, 0, slot], s[slot] + places[corner, slot] - radius)
                reach[n, 1, slot] = max(reach[n, 1, slot], s[slot] + places[corner, slot] + radius)
                size, cone = _go_round(cell, corner, slot, out.face_points, entries + own_entries)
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
def _write_points(cell: Cell, count: int, site: Any, out: Floats, first: int) -> int:
    """Returns how many distinct corners there are, and leaves the row of each in ``SEEN``."""
    row = first
    for corner in cell.order[:count]:
        if cell.corners[corner, SAME] == corner:
            for axis in range(3):
                out[row, axis] = site[axis] + cell.places[corner, axis]
            cell.corners[corner, SEEN], row = row, row + 1
    return row - first
