"""The block-parallel driver of the Voronoi tessellation.

It follows Peterka, Morozov and Phillips, "High-Performance Computation of Distributed-Memory
Parallel 3D Voronoi and Delaunay Tessellation", 2014, but cuts each cell by itself, as Voro++ does,
and makes no triangulation:

1. A k-d tree gives each rank an equal share of the points, the *sites*, and a halo of others.
2. Each cell is cut from the box by the points that its rank knows, nearest first. It is proven if
   no point beyond the halo could have cut it.
3. Any other cell goes to the ranks that it reaches, which cut it again with their own points. It
   takes in those that cut it, until no rank has any more.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.analysis.voronoi.cells import EVERYWHERE, NOWHERE, cells_of
from parablocks.analysis.voronoi.exchange import DistributedSites
from parablocks.analysis.voronoi.neighbours import Neighbours
from parablocks.analysis.voronoi.shapes import Polyhedra, Shapes, polyhedra_of
from parablocks.analysis.voronoi.space import SiteDomain, extent_of, joined_extents
from parablocks.analysis.voronoi.tree import KdTree, kd_tree
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory

_MARGIN = 3.0  # mean distances between points, that a rank knows beyond its own
_SMALL_HALO = 2**12  # points, which a rank takes however few sites it has
_BYTES_PER_SITE, _BYTES_PER_SHAPE = 400, 2200
_CLOSES = 1e-6  # the share by which the volumes may miss that of the box


@dataclass(frozen=True)
class Tessellation:
    """This rank's cells that are large enough, in the order of their sites' x, y and z.

    Attributes:
        sites, volumes, polyhedra: Each cell's point, volume and shape.
        counts: How many of the input's points coincide at each site.
        payloads: For each array of payloads, the row of each site's point. Of several points at
            one site, the first by position and then by payloads is taken.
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
        group: The ranks.
        points: This rank's points, as rows of x, y and z.
        low, high: The lowest and the highest corner of the box that the cells fill.
        periodic: Whether the box wraps round, for all axes or for each.
        payloads: Arrays with a row for each point, which go with it to its cell.
        least_volume: Smaller cells are left out.
        blocks_per_rank: Each rank's cells are shared out to its threads in at least so many parts.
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
    inside = space.contains(points)
    columns = [column.compress(inside, axis=0) for column in (points, *payloads)]
    total, left_out, extent = group.allreduce(
        (len(columns[0]), len(points) - len(columns[0]), extent_of(columns[0])),
        lambda a, b: (a[0] + b[0], a[1] + b[1], joined_extents(a[2], b[2])),
    )
    if not total:
        raise InputError(f"None of the {left_out:,} points lies in the box. Check its bounds.")
    site_bytes = _BYTES_PER_SITE + _BYTES_PER_SHAPE if least_volume <= 0 else _BYTES_PER_SITE
    size = total // group.size * site_bytes
    require_memory(group, size, "The tessellation", "Raise the least volume, or run on more nodes.")

    perf.progress.report(0.02, "Spreading the points")
    spread = DistributedSites(group, space, columns)
    del points, payloads, columns
    perf.progress.report(0.1, "Cutting the cells")
    volumes, shapes = _all_cells(spread, extent, least_volume, blocks_per_rank)

    kept = volumes >= least_volume
    polyhedra = polyhedra_of(shapes, kept)
    rows = [array.compress(kept, axis=0) for array in spread.payloads]
    sites = rows.pop() if space.periodic.any() else spread.sites.compress(kept, axis=0)
    if space.origin.any():
        sites = sites + space.origin
        polyhedra.points[...] += space.origin
    return Tessellation(sites, volumes[kept], spread.counts[kept], rows, polyhedra, left_out)


def _all_cells(
    spread: DistributedSites, extent: Floats, least_volume: float, blocks: int
) -> tuple[Floats, list[Shapes]]:
    """The volume of each site's cell, and the shapes. All points lie in ``extent``. Collective."""
    group, sites, space = spread.group, spread.sites, spread.space
    halo, known = _halo(spread, extent)
    tree, order = kd_tree(np.vstack([sites, halo]))
    volumes, shapes = np.zeros(len(sites)), list[Shapes]()

    def cut(rows: Indices, others: Neighbours, known: Floats) -> tuple[Indices, Floats, Neighbours]:
        """Keep the proven cells. Returns the rows, the reach and the cutters of the rest."""
        places = sites.take(rows, axis=0)
        cells = cells_of(places, tree, others, space, known, least_volume, blocks)
        volumes[rows] = cells.volumes
        shapes.extend(batch._replace(sites=rows[batch.sites]) for batch in cells.shapes)
        unproven = np.flatnonzero(~cells.is_proven)
        return rows[unproven], cells.reach[unproven], cells.cutters.of_sites(unproven)

    rows, reach, cutters = cut(order[order < len(sites)], Neighbours.none(len(sites)), known)
    while True:
        in_doubt, filled = group.allreduce(np.array([len(rows), volumes.sum()]))
        if not in_doubt:
            break
        perf.count("cells in doubt", len(rows))
        cutters, has_gained = _with_cutters_from_afar(spread, tree, sites[rows], reach, cutters)
        final, grown = np.flatnonzero(~has_gained), np.flatnonzero(has_gained)
        cut(rows[final], cutters.of_sites(final), EVERYWHERE)
        rows, reach, cutters = cut(rows[grown], cutters.of_sites(grown), known)

    missed = abs(filled / space.sides.prod() - 1)
    if not missed < _CLOSES:
        raise InputError(
            f"Rounding makes the cells miss the box's volume by a share of {missed:.1g}. Merge the "
            "points that almost coincide."
        )
    return volumes, shapes


def _halo(spread: DistributedSites, extent: Floats) -> tuple[Floats, Floats]:
    """The points round this rank's own, and the box in which it then knows all. Collective."""
    sites, space = spread.sites, spread.space
    if not len(sites):
        spread.halo(NOWHERE, 0)
        return sites, NOWHERE
    own = extent_of(sites)
    # The points may fill a volume, a plane or a line.
    measures = np.cumprod(np.sort(own[1] - own[0])[::-1])
    spacing = ((measures / len(sites)) ** (1 / np.arange(1, 4))).max()
    known = own + np.minimum(_MARGIN * spacing, space.sides / 2) * [[-1], [1]]
    halo = spread.halo(known, max(2 * len(sites), _SMALL_HALO))
    if halo is None:  # a far denser neighbour, whose points will come as they are needed
        halo, known = sites[:0], own
    is_outermost = np.array([known[0] <= extent[0], known[1] >= extent[1]]) & ~space.periodic
    return halo, np.where(is_outermost, EVERYWHERE, known)


@perf.phase("round")
def _with_cutters_from_afar(
    spread: DistributedSites, tree: KdTree, sites: Floats, reach: Floats, cutters: Neighbours
) -> tuple[Neighbours, Flags]:
    """``cutters`` with those that other ranks and images add, and who has gained any. Collective.

    The nearest cutter that a cell lacks is found by the rank that has it, since up to its turn the
    cell is the same there. So each round makes a longer part of the list right.
    """

    def answer(request: tuple[Floats, Neighbours]) -> tuple[Indices, Neighbours]:
        places, given = request
        found = cells_of(places, tree, given, spread.space, NOWHERE).cutters
        changed = np.flatnonzero(found.differ_from(given))
        return changed, found.of_sites(changed)

    replies = spread.ask(
        reach, lambda rows, shifts: (sites[rows] - shifts, cutters.of_sites(rows)), answer
    )
    parts = [(rows[changed], found) for rows, (changed, found) in replies]
    joined = Neighbours.joined([(np.arange(len(sites)), cutters), *parts], len(sites))
    return joined, joined.counts > cutters.counts
