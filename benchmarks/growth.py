"""Each filter on its usual workload, and on ten times as much."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from measure import apart, measure
from parablocks.filters import BlockThreshold, parallel
from streamlines import RULES, STEPS
from workloads import abc_flow, cloud, image, noisy, seeds, smooth, updated


def table() -> Iterator[dict[str, str]]:
    for name, (_, usual, unit) in WORKLOADS.items():
        small, large = (apart(contender, name, size) for size in (usual, 10 * usual))
        yield {
            "Filter": name,
            "Usual size": f"{usual:,} {unit}",
            "Result grows by": f"{large.summary / small.summary:.1f}",
            "Time (s)": f"{small.seconds:.3g}",
            "Ten times (s)": f"{large.seconds:.3g}",
            "Factor": f"{large.seconds / small.seconds:.1f}",
            "Memory (MB)": f"{small.megabytes:.0f}",
            "Ten times (MB)": f"{large.megabytes:.0f}",
            "Factor ": f"{large.megabytes / small.megabytes:.1f}",
        }


def contender(name: str, size: int) -> Any:
    make = WORKLOADS[name][0]
    make(5000)()
    return measure(make(size), _kilobytes, runs=2)


def _kilobytes(algorithm: Any) -> int:
    ports = range(algorithm.GetNumberOfOutputPorts())
    return sum(algorithm.GetOutputDataObject(port).GetActualMemorySize() for port in ports)


def _job(kind: Any, data: Any, **properties: Any) -> Any:
    return lambda: updated(kind(), data, **properties)


def _side(points: int) -> int:
    return round(points ** (1 / 3))


def _mirrored(side: int) -> Any:
    """More of the usual noisy field. Sampled finer, it would have more critical points a voxel."""
    return np.pad(noisy(min(side, 128)), (0, max(side - 128, 0)), "reflect")


def _flow(side: int) -> Any:
    return image(abc_flow(side), 2 * np.pi / (side - 1))


def _lines(flow: Any, count: int) -> Any:
    rules = RULES | {"MaximumSteps": STEPS, "SeedSource": seeds(count)}
    return _job(parallel.BlockStreamlines, flow, **rules)


def _on_mesh(cells: int) -> Any:
    mesh = updated(BlockThreshold(), _flow(_side(cells) + 1)).GetOutput()
    return _lines(mesh, cells // 100)


def _clusters(count: int) -> Any:
    data = cloud(np.zeros((count, 3)), np.random.default_rng(0).normal(size=(count, 3)))
    return _job(parallel.BlockKMeans, data, Variables=["f"], K=8, MaxNumIterations=20, Tolerance=0)


def _on(kind: Any, field: Any, **properties: Any) -> Any:
    return lambda points: _job(kind, image(field(_side(points))), **properties)


WORKLOADS = {
    "Threshold": (_on(BlockThreshold, smooth, LowerThreshold=1), 256**3, "points"),
    "Streamlines": (lambda count: _lines(_flow(128), count), 10_000, "seeds"),
    "Streamlines, hexahedra": (_on_mesh, 10**6, "cells, a seed for each 100"),
    "FTLE": (
        lambda n: _job(parallel.BlockFTLE, _flow(_side(n)), EndTime=1, TimeStep=0.05),
        48**3,
        "points",
    ),
    "Morse-Smale, noisy": (_on(parallel.BlockMorseSmale, _mirrored), 128**3, "points"),
    "Entropy": (_on(parallel.BlockEntropy, noisy), 128**3, "points"),
    "Features": (_on(parallel.BlockFeatures, noisy, LowerThreshold=0.5), 256**3, "points"),
    "K-means": (_clusters, 10**6, "rows"),
    "Voronoi": (
        lambda n: _job(parallel.BlockVoronoi, cloud(np.random.default_rng(0).random((n, 3)))),
        200_000,
        "points",
    ),
}
