"""BlockVoronoi beside Voro++, on 200,000 points in a cube; and how its time grows on hard sets.

Voro++ is called as a library, on points in memory, and keeps the volumes, corners and faces.
"""

from __future__ import annotations

import ctypes
import math
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import apart, in_turns, measure, world
from parablocks.filters.parallel import BlockVoronoi
from report import Row, require_agreement
from workloads import cloud, updated

COUNT = 200_000
GROWING = "uniform", "clustered", "halo", "lattice", "sphere", "sphere in float32", "tilted plane"

_SOURCE = Path(__file__).with_name("voronoi_peer.cc")
_LIBRARY = Path(__file__).parents[1] / "build/voronoi_peer.so"


def rows() -> Iterator[Row]:
    _build_peer()
    for kind in ("uniform", "periodic", "clustered", "lattice"):
        alone, split, peer, volumes = in_turns(
            partial(apart, ours, kind),
            partial(apart, ours, kind, ranks=2),
            partial(apart, voro, kind),
            partial(apart, voro, kind, False),
            turns=2,
        )
        for other in (split, peer, volumes):
            require_agreement(np.allclose(alone.summary, other.summary, 1e-8, 0), alone, other)
        yield Row(f"Voronoi, {kind}", 1, alone, "Voro++", peer)
        yield Row(f"Voronoi, {kind}", 1, alone, "Voro++, volumes alone", volumes)
        yield Row(f"Voronoi, {kind}, two ranks", 2, split, "ours on one rank", alone)


def headline() -> Iterator[Row]:
    _build_peer()
    for kind in ("uniform", "clustered"):
        mine, peer = in_turns(partial(apart, ours, kind), partial(apart, voro, kind), turns=1)
        require_agreement(np.allclose(mine.summary, peer.summary, 1e-8, 0), mine, peer)
        yield Row(f"Voronoi cells of {COUNT:,} {kind} points", 1, mine, "Voro++", peer)


def table() -> Iterator[dict[str, str]]:
    few, many = 30**3, 64**3
    expected = many * math.log(many) / (few * math.log(few))
    for kind in GROWING:
        small, large = (apart(ours, kind, count) for count in (few, many))
        yield {
            "Points": kind,
            f"{few:,} (s)": f"{small.seconds:.3g}",
            f"{many:,} (s)": f"{large.seconds:.3g}",
            "Ratio": f"{large.seconds / small.seconds:.1f}",
            "n log n": f"{expected:.1f}",
            "Bytes a cell": f"{large.megabytes * 2**20 / many:.0f}",
        }


def _points(kind: str, count: int) -> Any:
    """Points in the unit cube.

    Clustered ones are uniform but for 4 in 5, which lie in 20 normal clumps. A halo's radii are
    log-normal, and span seven powers of ten.
    """
    random = np.random.default_rng(0)
    points = random.random((count, 3))
    if kind in ("uniform", "periodic"):
        return points
    if kind == "clustered":
        clumps = points[random.integers(20, size=count)] + random.normal(0, 0.02, (count, 3))
        return np.where(np.c_[np.arange(count) % 5 > 0], clumps % 1, points)
    if kind == "lattice":
        side = round(count ** (1 / 3))
        return (np.indices((side,) * 3).reshape(3, -1).T.copy() + 0.5) / side
    if kind == "tilted plane":
        return np.column_stack([points[:, :2], points[:, :2] @ (0.3, 0.6)])
    ways = random.normal(size=(count, 3))
    ways /= np.linalg.norm(ways, axis=1)[:, None]
    if kind == "halo":
        ways *= random.lognormal(0, 2, (count, 1))
    points = 0.5 + 0.45 * ways / np.abs(ways).max()
    return points.astype(np.float32) if kind == "sphere in float32" else points


def _summary(sites: Any, volumes: Any) -> Any:
    """Sums that change if a volume is wrong, or belongs to another site."""
    return np.array([len(volumes), (volumes**2).sum(), *(volumes @ sites**2)])


def ours(kind: str, count: int = COUNT) -> Any:
    def cells(data: Any) -> Any:
        box = {"Bounds": [0, 1] * 3, "Periodic": kind == "periodic"}
        return updated(BlockVoronoi(), data, Communicator=world(), **box).GetOutput()

    def summary(mesh: Any) -> Any:
        own = _summary(*(vtk_to_numpy(mesh.GetCellData().GetArray(n)) for n in ("Site", "Volume")))
        return (world().allreduce(own) if world() else own).tolist()

    cells(cloud(_points(kind, 1000), comm=world()))
    data = cloud(_points(kind, count), comm=world())
    return measure(lambda: cells(data), summary, world(), runs=2)


def voro(kind: str, with_shapes: bool = True) -> Any:
    def work() -> Any:
        volumes = np.zeros(len(points))
        given, found = (ctypes.c_void_p(array.ctypes.data) for array in (points, volumes))
        tessellate(ctypes.c_long(len(points)), given, kind == "periodic", with_shapes, found)
        return volumes

    points, tessellate = _points(kind, COUNT), ctypes.CDLL(str(_LIBRARY)).tessellate
    return measure(work, lambda volumes: _summary(points, volumes).tolist(), runs=2)


def _build_peer() -> None:
    """``tools/setup.sh bench`` installs the library and the compiler."""
    _LIBRARY.parent.mkdir(exist_ok=True)
    options = "-O3", "-march=native", "-shared", "-fPIC"
    subprocess.run(["g++", *options, _SOURCE, "-lvoro++", "-o", _LIBRARY], check=True)
