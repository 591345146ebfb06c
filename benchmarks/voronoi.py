"""BlockVoronoi beside serial Qhull, on 200,000 points in a cube."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, Voronoi
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import apart, in_turns, measure, world
from parablocks.filters.parallel import BlockVoronoi
from report import Row, require_agreement
from workloads import cloud, updated

COUNT = 200_000
_CHECKED = 0.45, 0.55  # the cells whose volumes are compared have their sites in this cube


def rows() -> Iterator[Row]:
    for kind in ("uniform", "clustered"):
        alone, split, peer = in_turns(
            partial(apart, ours, kind),
            partial(apart, ours, kind, ranks=2),
            partial(apart, qhull, kind),
            turns=2,
        )
        for name, cores, mine in (("", 1, alone), (", two ranks", 2, split)):
            require_agreement(np.isclose(mine.summary, peer.summary, 1e-9), mine, peer)
            yield Row(f"Voronoi, {kind}{name}", cores, mine, "Qhull", peer)


def _points(kind: str, count: int = COUNT) -> Any:
    """Clustered points are uniform but for 4 in 5, which lie in 20 normal clumps."""
    random = np.random.default_rng(0)
    points = random.random((count, 3))
    clumps = points[random.integers(20, size=count)] + random.normal(0, 0.02, (count, 3))
    return np.where(np.c_[np.arange(count) % 5 > 0] & (kind == "clustered"), clumps % 1, points)


def _is_checked(sites: Any) -> Any:
    return ((sites > _CHECKED[0]) & (sites < _CHECKED[1])).all(axis=1)


def ours(kind: str) -> Any:
    def cells(data: Any) -> Any:
        return updated(BlockVoronoi(), data, Bounds=[0, 1] * 3, Communicator=world()).GetOutput()

    def volume(mesh: Any) -> float:
        sites, sizes = (vtk_to_numpy(mesh.GetCellData().GetArray(n)) for n in ("Site", "Volume"))
        own = float(sizes[_is_checked(sites)].sum())
        return world().allreduce(own) if world() else own

    cells(cloud(_points(kind, 999), comm=world()))
    data = cloud(_points(kind), comm=world())
    return measure(lambda: cells(data), volume, world())


def qhull(kind: str) -> Any:
    """Through SciPy. Its cells are not cut to the box, and their volumes are not timed."""

    def volume(found: Any) -> float:
        regions = (found.regions[n] for n in found.point_region[_is_checked(points)])
        return sum(ConvexHull(found.vertices[region]).volume for region in regions)

    points = _points(kind)
    return measure(lambda: Voronoi(points), volume)
