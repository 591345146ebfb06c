"""The block-parallel driver of the Voronoi tessellation.

It follows Peterka, Morozov and Phillips, "High-Performance Computation of Distributed-Memory
Parallel 3D Voronoi and Delaunay Tessellation", 2014:

1. A k-d tree gives each rank an equal share of the points, the *sites*.
2. Qhull triangulates each block with a halo of points. A cell is proven if its *circumspheres*, the
   balls round its corners through its site, lie within what the block knows.
3. For any other cell, the ranks that the balls reach send the points in them, until none has any.
4. Where more than three planes all but meet at a corner, rounding decides which get faces, and
   Qhull proposes different ones for different blocks. Such a cell is cut again by all of them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.analysis.voronoi.cells import Neighbours, Polyhedra, VoronoiCells, cells_of
from parablocks.analysis.voronoi.delaunay import triangulated
from parablocks.analysis.voronoi.exchange import DistributedSites
from parablocks.analysis.voronoi.space import SiteDomain
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.worklets.threads import map_tasks, thread_count

_MARGIN = 1.8  # mean distances between points, that a block knows beyond its own
_WORTH_A_THREAD, _LARGEST_BLOCK = 2**12, 2**17  # sites
_BYTES_PER_SITE, _BYTES_PER_SHAPE = 1800, 4500
_TIES_AT_ONCE, _MOST_ROUNDS = 2**13, 4  # sites; and times that their cells are cut again
_LIKE_A_LATTICE = 0.1  # the share of degenerate cells, above which all are taken to be
_UNMOVED = 1e-13  # the share of its volume by which a cell may change, and not be cut again
_CLOSES, _NEARLY_CLOSES = 1e-9, 1e-6  # the share by which the volumes may miss that of the box


@dataclass(frozen=True)
class Tessellation:
    """This rank's cells that are large enough, in the order of their sites' x, y and z.

    Attributes:
        sites, volumes, polyhedra: Each cell's point, volume and shape.
        counts, payloads: How many points coincide at each site, and the rows of the least of them.
        left_out: The number of points, over all ranks, that are NaN or outside the box.
    """

    sites: Floats
    volumes: Floats
    counts: Indices
    payloads: list[Array]
    polyhedra: Polyhedra
    left_out: int


@perf.phase("voronoi")
def voronoi(
    group: Group,
    points: Array,
    low: ArrayLike,
    high: ArrayLike,
    *,
    periodic: bool | Sequence[bool] = False,
    payloads: Sequence[Array] = (),
    least_volume: float = 0.0,
    blocks_per_rank: int = 1,
) -> Tessellation:
    """Compute the Voronoi cells of all ranks' points. Collective.

    Args:
        group, points: The ranks, and this rank's rows of x, y and z.
        low, high, periodic: The corners of the box, and whether all its axes, or each, wrap round.
        payloads: Arrays with a row for each point, which go with it to its cell.
        least_volume: Smaller cells are left out.
        blocks_per_rank: The least number of blocks that each rank triangulates.
    """
    space = SiteDomain.of(low, high, periodic)
    if points.shape[1:] != (3,) or any(len(payload) != len(points) for payload in payloads):
        raise InputError(
            f"The points are {points.shape}, and must be rows of 3, one for each payload's."
        )
    points = points - space.origin + 0.0  # never -0.0
    if space.periodic.any():
        places = space.folded(rounded := space.rounded(points))
        with np.errstate(invalid="ignore"):
            points, payloads = places, [*payloads, points + (places - rounded)]
    inside = ((points >= space.low) & (points <= space.high)).all(axis=1)
    total, left_out = group.allreduce(np.array([inside.sum(), (~inside).sum()])).tolist()
    if not total:
        raise InputError(f"None of the {left_out:,} points lies in the box. Check its bounds.")
    site_bytes = _BYTES_PER_SITE + _BYTES_PER_SHAPE if least_volume <= 0 else _BYTES_PER_SITE
    size = total // group.size * site_bytes
    require_memory(group, size, "The tessellation", "Raise the least volume, or run on more nodes.")

    perf.progress.report(0.02, "Spreading the points")
    spread = DistributedSites(group, space, [column[inside] for column in (points, *payloads)])
    sites, counts = spread.sites, spread.counts
    perf.progress.report(0.05, "Triangulating")
    near, unproven, is_degenerate = _candidates(spread, blocks_per_rank)

    perf.progress.report(0.8, "Completing the cells")
    for _ in range(2):
        near = _completed(spread, near, unproven, is_degenerate)
        near = _without_ties(spread, near, np.flatnonzero(is_degenerate))
        cells = cells_of(sites, near, space, least_volume)
        missed = abs(group.allreduce(math.fsum(cells.volumes)) / space.sides.prod() - 1)
        if missed < _CLOSES:
            break
        unproven = np.arange(len(sites))  # Qhull was misled by rounding
    if not missed < _NEARLY_CLOSES:
        raise InputError(
            f"Rounding makes the cells miss the box's volume by a share of {missed:.1g}. Merge the "
            "points that almost coincide."
        )
    kept = cells.volumes >= least_volume
    rows = [array[kept] for array in spread.payloads]
    sites = rows.pop() if space.periodic.any() else sites[kept]
    if space.origin.any():
        sites = sites + space.origin
        cells.polyhedra.points[...] += space.origin
    return Tessellation(sites, cells.volumes[kept], counts[kept], rows, cells.polyhedra, left_out)


def _candidates(spread: DistributedSites, least_blocks: int) -> tuple[Neighbours, Indices, Flags]:
    """Each site's neighbours among the points that its block knows.

    With them come the sites whose cells are unproven, and flags for proven, degenerate cells.
    """
    sites, space = spread.sites, spread.space
    count = max(least_blocks, min(thread_count(), len(sites) // _WORTH_A_THREAD))
    blocks = list(_halved(sites, np.arange(len(sites)), max(count, len(sites) // _LARGEST_BLOCK)))
    boxes = np.reshape([(sites[b].min(axis=0), sites[b].max(axis=0)) for b in blocks], (-1, 2, 3))
    sizes = np.array(list(map(len, blocks)), np.int64)
    margins = _MARGIN * np.cbrt((boxes[:, 1] - boxes[:, 0]).prod(axis=1) / sizes)
    known = boxes + np.minimum(margins[:, None], space.sides / 2)[:, None] * [[-1], [1]]
    received = spread.within(known, np.full(len(blocks), 2 * len(sites)))

    def triangulate(n: int) -> tuple[Neighbours, bool]:
        others, (low, high) = received[n], boxes[n]
        if others is None:  # a far denser neighbour: its points will come as they are needed
            others, known[n] = sites[:0], boxes[n]
        others = others[((others < low) | (others > high)).any(axis=1)]
        if (known[n, 0] == known[n, 1]).all():
            return Neighbours(np.zeros(2, np.int64), sites[:0]), False
        return triangulated(np.vstack([sites[blocks[n]], others]), sizes[n], known[n])

    with perf.phase("qhull"):
        found = map_tasks(triangulate, range(len(blocks)))
    parts, unproven = [(np.zeros(0, np.int64), sites[:0])], [np.zeros(0, np.int64)]
    is_degenerate = np.zeros(len(sites), bool)
    for rows, box, (near, is_trusted) in zip(blocks, known, found, strict=True):
        cells = cells_of(sites[rows], near, space)
        is_proven = space.is_within(cells.reach, box) & is_trusted
        is_degenerate[rows] = cells.is_degenerate & is_proven
        near = near.only(cells.is_used | ~is_proven[near.owners])
        parts.append((rows[near.owners], near.offsets))
        unproven.append(rows[~is_proven])
    return Neighbours.joined(parts, len(sites)), np.concatenate(unproven), is_degenerate


def _halved(sites: Floats, rows: Indices, count: int) -> Iterator[Indices]:
    """Bisect the sites ``rows`` into up to ``count`` blocks, whose boxes do not overlap."""
    if count > 1 and len(rows) > 1:
        along = sites[rows, np.ptp(sites[rows], axis=0).argmax()]
        middle = np.partition(along, at := len(rows) * (count // 2) // count)[at]
        is_lower = along < middle if middle > along.min() else along == middle
        yield from _halved(sites, rows[is_lower], count // 2)
        yield from _halved(sites, rows[~is_lower], count - count // 2)
    elif len(rows):
        yield rows


@perf.phase("complete")
def _completed(
    spread: DistributedSites, near: Neighbours, unproven: Indices, is_degenerate: Flags
) -> Neighbours:
    """``near`` with the true neighbours of the ``unproven`` sites. Collective.

    Sites whose cells turn out to be degenerate are added to ``is_degenerate``.
    """
    sites, space = spread.sites, spread.space
    parts, growing = [_all_but(near, unproven)], near.of_sites(unproven)
    rows, points = spread.close_points(sites[unproven], space.blur)
    growing, _ = _with_points(growing, sites[unproven], rows, points)
    while spread.group.any(len(unproven)):
        perf.progress.report()
        perf.count("cells in doubt", len(unproven))
        cells, grown, is_cut = _probed(spread, sites[unproven], growing, with_ties=False)
        is_degenerate[unproven] |= cells.is_degenerate & ~is_cut
        done = growing.only(cells.is_used & ~is_cut[growing.owners])
        parts.append((unproven[done.owners], done.offsets))
        growing, unproven = grown.of_sites(np.flatnonzero(is_cut)), unproven[is_cut]
    return Neighbours.joined(parts, len(sites))


@perf.phase("ties")
def _without_ties(spread: DistributedSites, near: Neighbours, degenerate: Indices) -> Neighbours:
    """``near``, with neighbours for the ``degenerate`` sites that no split changes. Collective."""
    group, sites, space = spread.group, spread.sites, spread.space
    count, total = group.allreduce(np.array([len(degenerate), len(sites)]))
    if not count:
        return near
    if count > _LIKE_A_LATTICE * total:  # then a cell may look plain only for lack of candidates
        degenerate = np.arange(len(sites))
    perf.count("degenerate cells", len(degenerate))
    parts = [_all_but(near, degenerate)]
    for start in group.in_step(range(0, len(degenerate), _TIES_AT_ONCE)):
        perf.progress.report()
        batch = degenerate[:0] if start is None else degenerate[start : start + _TIES_AT_ONCE]
        own = near.of_sites(batch)
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            before, own, _ = _probed(spread, sites[batch], own, with_ties=True)
            after = cells_of(sites[batch], own, space)

            has_moved = np.abs(after.volumes - before.volumes) > _UNMOVED * before.volumes
            has_moved &= rounds_left > 0
            done = own.only(after.is_used & ~has_moved[own.owners])
            parts.append((batch[done.owners], done.offsets))
            own, batch = own.of_sites(np.flatnonzero(has_moved)), batch[has_moved]
            if not group.any(len(batch)):
                break
    return Neighbours.joined(parts, len(sites))


def _all_but(near: Neighbours, sites: Indices) -> tuple[Indices, Floats]:
    """The owners and offsets of ``near``, without those of ``sites``."""
    is_kept = np.ones(len(near.starts) - 1, bool)
    is_kept[sites] = False
    kept = near.only(is_kept[near.owners])
    return kept.owners, kept.offsets


def _probed(
    spread: DistributedSites, sites: Floats, near: Neighbours, *, with_ties: bool
) -> tuple[VoronoiCells, Neighbours, Flags]:
    """The cells; ``near`` with the points in their circumspheres; and which sites gained any."""
    cells = cells_of(sites, near, spread.space, -np.inf)
    corners = cells.polyhedra.points
    owners = np.arange(len(sites)).repeat(np.diff(cells.polyhedra.first_points))
    radii = np.linalg.norm(corners - sites[owners], axis=1)
    rows, points = spread.nearest_points(corners, radii, with_ties)
    return cells, *_with_points(near, sites, owners[rows], points)


def _with_points(
    near: Neighbours, sites: Floats, owners: Indices, points: Floats
) -> tuple[Neighbours, Flags]:
    """``near`` with those ``points`` that it lacks, and which sites have gained any."""
    new = np.column_stack([owners, points - sites[owners]])
    new = new[new[:, 1:].any(axis=1)]  # a site is not its own neighbour
    old = np.column_stack([near.owners, near.offsets])[np.isin(near.owners, new[:, 0])]
    both = np.vstack([old, new])
    order = np.lexsort(both.T)
    firsts = order[np.diff(both[order], axis=0, prepend=np.nan).any(axis=1)]
    new = both[firsts[firsts >= len(old)]]
    parts = [(near.owners, near.offsets), (new[:, 0].astype(np.int64), new[:, 1:])]
    grown = Neighbours.joined(parts, len(sites))
    return grown, np.diff(grown.starts) > np.diff(near.starts)
