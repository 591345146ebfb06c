"""Which points may be a site's neighbours: those that Qhull's triangulation joins it to."""

from __future__ import annotations

import itertools

import numpy as np

from parablocks.analysis.voronoi.cells import Neighbours
from parablocks.base.types import Array, Floats, Indices
from parablocks.worklets.jit import kernel

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_SKEW = 1 + np.sqrt(np.arange(24).reshape(8, 3) % 7) / 20  # so that no five guards share a sphere


def triangulated(points: Floats, sites: int, known: Floats) -> tuple[Neighbours, bool]:
    """The neighbours of the first ``sites`` points, and whether Qhull told all points apart.

    Guard points round the box ``known`` give Qhull a volume even if the points are few or in one
    plane. They are too far away to be the nearest point to anywhere in that box.
    """
    from scipy.spatial import Delaunay, QhullError  # slow to load

    centre, size = known.mean(axis=0), np.linalg.norm(known[1] - known[0])
    try:
        found = Delaunay(np.vstack([(points - centre) / size, _CORNERS * _SKEW]))
    except QhullError:
        return Neighbours(np.zeros(sites + 1, np.int64), np.zeros((0, 3))), False
    tetrahedra, starts = found.simplices, np.zeros(sites + 2, np.int64)
    holders = np.empty(tetrahedra.size, np.int32)
    _group_by_site(tetrahedra, starts, holders)
    near = Neighbours(np.zeros(sites + 1, np.int64), np.empty((starts[sites] // 2 + 3 * sites, 3)))
    is_whole = _list_neighbours(tetrahedra, starts, holders, points, np.full(len(points), -1), near)
    is_trusted = is_whole and not len(found.coplanar)
    return near._replace(offsets=near.offsets[: near.starts[-1]]), is_trusted


@kernel
def _group_by_site(tetrahedra: Array, starts: Indices, holders: Array) -> None:
    """Site ``n`` is a corner of the tetrahedra ``holders[starts[n]:starts[n + 1]]``."""
    sites = len(starts) - 2
    for n in range(len(tetrahedra)):
        for site in tetrahedra[n]:
            if site < sites:
                starts[site + 2] += 1
    for site in range(sites):
        starts[site + 2] += starts[site + 1]
    for n in range(len(tetrahedra)):
        for site in tetrahedra[n]:
            if site < sites:
                holders[starts[site + 1]] = n
                starts[site + 1] += 1


@kernel
def _list_neighbours(
    tetrahedra: Array,
    starts: Indices,
    holders: Array,
    points: Floats,
    seen: Indices,
    near: Neighbours,
) -> bool:
    """Fill ``near``. Returns whether there was room, as there is if the tetrahedra are valid."""
    count, has_room = 0, True
    for site in range(len(near.starts) - 1):
        seen[site] = site
        for holder in holders[starts[site] : starts[site + 1]]:
            for other in tetrahedra[holder]:
                if other < len(points) and seen[other] != site:
                    seen[other], has_room = site, has_room and count < len(near.offsets)
                    for axis in range(3 * has_room):
                        near.offsets[count, axis] = points[other, axis] - points[site, axis]
                    count += has_room
        near.starts[site + 1] = count
    return has_room
