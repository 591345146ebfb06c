"""The cells of many sites, each cut by the points that one rank knows of.

A cell is *defined* as the box, cut by every point in turn, nearest first. Its *cutters* are the
points that take something off when their turn comes. Any set of points that includes the cutters
gives the same cell, bit for bit.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi import clipping, search
from parablocks.analysis.voronoi.clipping import ConvexCell
from parablocks.analysis.voronoi.neighbours import Neighbours
from parablocks.analysis.voronoi.search import Shell
from parablocks.analysis.voronoi.shapes import (
    FACE_POINTS,
    FACES,
    POINTS,
    Shapes,
    write_faces,
    write_points,
)
from parablocks.analysis.voronoi.space import SiteDomain
from parablocks.analysis.voronoi.tree import KdTree
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks, thread_count
from parablocks.worklets.vectors import Vector, higher, length, load, load_triple, lower, store

EVERYWHERE = np.array([[-np.inf] * 3, [np.inf] * 3])
NOWHERE = -EVERYWHERE

_WORTH_A_THREAD, _LARGEST_BATCH = 2**9, 2**14  # cells
_USUAL_CORNERS, _FIRST_ROOM = 30, 2**10
_FIRST_SHELL = 28  # points, which most often hold all of a cell's cutters
_CUTTERS = 3  # the column of a batch's counts that follows those of its shapes
_WIDER = 1 + 1e-9  # than a distance, to be safe from rounding


class Cells(NamedTuple):
    """The cells of some sites. One is *proven* if its ``reach`` lies where all points are known.

    Attributes:
        reach: For each cell, a box outside of which no point could be a cutter.
        is_proven, volumes: For each cell; the volume of an unproven one is 0.
        cutters: Those of the unproven cells, nearest first.
        shapes: Those of the proven cells that are large enough, in batches.
    """

    reach: Floats
    is_proven: Flags
    volumes: Floats
    cutters: Neighbours
    shapes: list[Shapes]


class _CellLimits(NamedTuple):
    """The lower and upper corners of the ``walls``, and of what is ``known``.

    ``is_fixed`` is 1 on the axes where the walls stay in place. On a periodic one they count from
    the site, and lie half way to its own images.
    """

    walls: Floats
    is_fixed: Floats
    known: Floats


class _CutCells(NamedTuple):
    """Where a kernel writes, for one cell after another. ``counts`` has the rows that each takes
    of ``points``, ``face_sizes``, ``face_points`` and ``cutters``."""

    counts: Indices
    points: Floats
    face_sizes: Array
    face_points: Array
    cutters: Floats

    @classmethod
    def empty(cls, cells: int, room: int) -> _CutCells:
        corners = _USUAL_CORNERS * cells + 2 * room
        sizes, ids = np.empty(corners, np.int32), np.empty(3 * corners, np.int32)
        counts = np.zeros((cells, 4), np.int64)
        return cls(counts, np.empty((corners, 3)), sizes, ids, np.empty((corners, 3)))

    def first(self, cells: int) -> _CutCells:
        counts = self.counts[:cells]
        lists = (rows[:used] for rows, used in zip(self[1:], counts.sum(axis=0), strict=True))
        return _CutCells(counts, *lists)


@perf.phase("cells")
def cells_of(
    sites: Floats,
    tree: KdTree,
    others: Neighbours,
    space: SiteDomain,
    known: Floats,
    least_volume: float = 0.0,
    least_batches: int = 1,
) -> Cells:
    """Cut each site's cell by the points of ``tree`` and by its own ``others``.

    Args:
        sites, tree, others, space: It is quickest if sites that follow each other lie together.
        known: The lower and upper corner of a box in which those are all the points.
        least_volume: Smaller cells get no shape.
        least_batches: Into how many parts the work is cut, for the threads.
    """
    count = len(sites)
    reach, is_proven, volumes = np.empty((count, 2, 3)), np.zeros(count, bool), np.zeros(count)
    walls = np.array([space.low, space.high])
    walls[:, space.periodic] = space.sides[space.periodic] * [[-0.5], [0.5]]
    boxes = _CellLimits(walls, np.where(space.periodic, 0.0, 1.0), known)
    inputs = np.ascontiguousarray(sites), tree, others, boxes, float(least_volume)

    def cut(rows: range) -> list[tuple[int, _CutCells]]:
        batches, begin, room = [], rows.start, _FIRST_ROOM
        while begin < rows.stop:
            out = _CutCells.empty(rows.stop - begin, room)
            storage = clipping.cell_storage(room), search.shell_storage(room)
            end = _cut_cells(begin, rows.stop, *inputs, *storage, reach, is_proven, volumes, out)
            if end == begin:
                room *= 4
            else:
                batches.append((begin, out.first(end - begin)))
            begin = end
        return batches

    size = max(count // (4 * thread_count()), _WORTH_A_THREAD)
    size = max(min(size, _LARGEST_BATCH, count // least_batches), 1)
    tasks = [range(begin, min(begin + size, count)) for begin in range(0, count, size)]
    batches = [batch for some in map_tasks(cut, tasks) for batch in some]
    return Cells(reach, is_proven, volumes, _cutters(batches), [_shapes(*own) for own in batches])


def _cutters(batches: Sequence[tuple[int, _CutCells]]) -> Neighbours:
    counts = np.concatenate([[0], *(batch.counts[:, _CUTTERS] for _, batch in batches)])
    offsets = np.concatenate([np.zeros((0, 3)), *(batch.cutters for _, batch in batches)])
    return Neighbours(np.cumsum(counts), offsets)


def _shapes(begin: int, batch: _CutCells) -> Shapes:
    rows = np.flatnonzero(batch.counts[:, POINTS])
    lists = batch.points, batch.face_sizes, batch.face_points
    return Shapes(begin + rows, batch.counts[rows, :_CUTTERS], *lists)


@kernel
def _cut_cells(
    begin: int,
    end: int,
    sites: Floats,
    tree: KdTree,
    others: Neighbours,
    boxes: _CellLimits,
    least_volume: float,
    cell_storage: tuple[Floats, Indices],
    shell_storage: tuple[Floats, Indices],
    reach: Floats,
    is_proven: Flags,
    volumes: Floats,
    out: _CutCells,
) -> int:
    """Returns the site before which it has stopped: ``end``, unless it has run out of room."""
    cell, shell = clipping.cell_in(*cell_storage), search.shell_in(*shell_storage)
    walls, count, guess = raw(boxes.walls), 0, np.inf
    points = faces = face_points = cutters = 0
    for n in range(begin, end):
        if max(points, faces, face_points // 3, cutters) + shell.room >= len(out.points):
            return n
        site = load_triple(raw(sites), 3 * n)
        fixed = site * load_triple(raw(boxes.is_fixed), 0)
        low, high = load_triple(walls, 0) - fixed, load_triple(walls, 3) - fixed
        count = clipping.start_box(cell, count, low, high)
        own, listed = others.offsets[others.starts[n] : others.starts[n + 1]], out.cutters[cutters:]
        count, cuts, guess = _cut_cell(site, tree, own, cell, count, shell, guess, raw(listed))
        if not count:
            return n

        farthest = length(load_triple(raw(listed), 3 * cuts - 3)) if cuts else 0.0
        low, high = _reach(cell, count, site, farthest)
        is_proven[n] = True
        for axis in range(3):
            reach[n, 0, axis], reach[n, 1, axis] = low[axis], high[axis]
            is_proven[n] &= boxes.known[0, axis] <= low[axis] and high[axis] <= boxes.known[1, axis]
        if not is_proven[n]:
            out.counts[n - begin, _CUTTERS] = cuts
            cutters += cuts
            continue

        own_points = write_points(cell, count, site, raw(out.points[points:]))
        sizes, ids = raw(out.face_sizes[faces:]), raw(out.face_points[face_points:])
        own_faces, own_ids, volumes[n] = write_faces(cell, count, sizes, ids)
        if volumes[n] >= least_volume:
            counts = out.counts[n - begin]
            counts[POINTS], counts[FACES], counts[FACE_POINTS] = own_points, own_faces, own_ids
            points += own_points
            faces += own_faces
            face_points += own_ids
    return end


@inline
def _cut_cell(
    site: Vector,
    tree: KdTree,
    others: Floats,
    cell: ConvexCell,
    count: int,
    shell: Shell,
    guess: float,
    cutters: Pointer,
) -> tuple[int, int, float]:
    """Cut a cell of ``count`` corners, shell by shell, and list its ``cutters``.

    ``guess`` is the squared radius of the first shell, and only changes the speed. Returns the
    numbers of corners, which is 0 if there is no room, and of cutters; and the next site's guess.
    """
    cuts, inner = 0, 0.0
    while True:
        radius = math.sqrt(clipping.squared_radius(cell, count))
        outer = (2 * radius * _WIDER) ** 2  # no point that is further away can cut the cell
        if outer <= inner:
            return count, cuts, guess
        if not inner:
            outer = min(outer, guess)
        size, outer = search.gather(tree, site, cell, count, radius, shell, inner, outer)
        if size + len(others) > shell.room:
            return 0, 0, guess
        if not inner:
            guess = outer * 2 * _FIRST_SHELL / (size + _FIRST_SHELL)
        for row in range(len(others)):
            search.add(shell, size, load_triple(raw(others), 3 * row))
            size += inner < shell.squares[size] <= outer
        search.sort(shell, size)

        for n in range(size):
            offset = load(shell.offsets, 4 * shell.order[n])
            if cuts and _is_same(offset, load_triple(cutters, 3 * cuts - 3)):
                continue
            corners = clipping.cut(cell, count, offset)
            if corners:
                store(cutters, 3 * cuts, offset)  # and one number too many
                count, cuts = corners, cuts + 1
                if 4 * count > shell.room or cuts >= shell.room:
                    return 0, 0, guess
        inner = outer


@inline
def _is_same(one: Vector, other: Vector) -> bool:
    return one[0] == other[0] and one[1] == other[1] and one[2] == other[2]


@inline
def _reach(cell: ConvexCell, count: int, site: Vector, farthest: float) -> tuple[Vector, Vector]:
    """The box round the circumspheres, and round all that is as near as the ``farthest`` cutter."""
    low, high = site - farthest * _WIDER, site + farthest * _WIDER
    for corner in range(count):
        place = load(cell.places, 4 * corner)
        radius = length(place) * _WIDER
        low, high = lower(low, site + (place - radius)), higher(high, site + (place + radius))
    return low, high
