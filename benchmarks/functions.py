"""The Python functions on arrays, beside the drivers that they call.

The driver gets its blocks ready made. Both run in turns in one process, and the best time counts.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import parablocks as pb
from measure import Measurement, apart, once
from parablocks.analysis import (
    Grid,
    entropy,
    features,
    kmeans,
    merge_tree,
    morse_smale,
    pathlines,
    streamlines,
    threshold,
    voronoi,
)
from parablocks.analysis.ftle import flow_map
from parablocks.analysis.tracing import GridFlow, Timing
from parablocks.comm import BlockField, Box, Group, Piece
from report import Row, require_agreement
from workloads import abc_flow, noisy, smooth

Contenders = tuple[Callable[[], Any], Callable[[], Any]]  # each returns a number to compare

_SECONDS, _LEAST_TURNS = 3.0, 5


def rows() -> Iterator[Row]:
    for name in WORKLOADS:
        both = apart(in_turns, name)
        ours, driver = (Measurement(*each) for each in both.summary)
        require_agreement(ours.summary == driver.summary, ours, driver)
        yield Row(name, 1, ours, "ours, the driver", driver)


def in_turns(name: str) -> Measurement:
    contenders = WORKLOADS[name]()
    for work in contenders:  # which loads the kernels
        work()
    found: list[list[Measurement]] = [[], []]
    end = time.monotonic() + _SECONDS
    while time.monotonic() < end or len(found[0]) < _LEAST_TURNS:
        for runs, work in zip(found, contenders, strict=True):
            measured, result = once(work)
            runs.append(measured._replace(summary=float(result)))
    return Measurement(0, 0, [min(runs) for runs in found])


def _field(values: Any) -> tuple[BlockField, Grid, str]:
    piece = Piece(Box.of(values.shape[:3]), {"f": values})
    return BlockField.adopt(Group(), [piece]), Grid.for_shape(values.shape[:3]), "f"


def _seeds_in(size: int, count: int) -> Any:
    return np.random.default_rng(0).uniform(0.05, 0.95, (count, 3)) * (size - 1)


def _threshold(size: int) -> Contenders:
    values, cells = smooth(size), threshold.GridCells((size,) * 3)
    steps = Grid.for_shape(values.shape).steps()

    def driver() -> int:
        kept = threshold.select(cells, values, threshold.Rule(lower=0.5))
        points = cells.corners_of(kept)
        corners = cells.connect(kept, points, np.empty(cells.entries(kept), np.int32))
        cells.place(points, steps, places := np.empty((points.count, 3), np.float32))
        mesh = corners, places, threshold.compact(points, values.ravel())
        return len(mesh[1])

    return lambda: len(pb.threshold(values, lower_threshold=0.5).cells.points), driver


def _features(size: int) -> Contenders:
    given = _field(values := smooth(size))
    return (
        lambda: pb.features(values, lower_threshold=0.5).table.rows,
        lambda: features.features(*given, lower=0.5).count,
    )


def _entropy(size: int) -> Contenders:
    given = _field(values := smooth(size))
    return lambda: pb.entropy(values).overall, lambda: entropy.entropy(*given, radius=3).overall


def _morse_smale(size: int) -> Contenders:
    given = _field(values := noisy(size))
    parts = ["segmentation", "diagram", "descending arcs", "ascending arcs"]
    return (
        lambda: len(pb.morse_smale(values).separatrices.points),
        lambda: len(morse_smale.morse_smale(*given, 0.01, parts=parts).arcs.points),
    )


def _merge_tree(size: int) -> Contenders:
    given = _field(values := noisy(size))
    return (
        lambda: len(pb.merge_tree(values).nodes),
        lambda: len(merge_tree.merge_tree(*given, 0.01)[0].parents),
    )


def _kmeans(count: int) -> Contenders:
    points = np.random.default_rng(0).random((count, 8))
    return (
        lambda: pb.kmeans(points, k=16).iterations,
        lambda: kmeans.kmeans(Group(), points, 16, iterations=50, tolerance=0.01).iterations,
    )


def _voronoi(count: int) -> Contenders:
    points = np.random.default_rng(0).random((count, 3))
    return (
        lambda: len(pb.voronoi(points, bounds=(0, 1) * 3).cells.points),
        lambda: len(voronoi.voronoi(Group(), points, (0, 0, 0), (1, 1, 1)).polyhedra.points),
    )


def _streamlines(size: int, count: int) -> Contenders:
    given, starts = _field(flow := abc_flow(size)), _seeds_in(size, count)
    own = streamlines.given_seeds(Group(), starts)
    return (
        lambda: len(pb.streamlines(flow, seeds=starts).lines.points),
        lambda: len(streamlines.trace(*given, own, streamlines.Stepping(direction="both")).points),
    )


def _unsteady(size: int, count: int) -> Contenders:
    """Pathlines from ``count`` seeds; or with none, the FTLE."""
    times = np.arange(8.0)
    steps = np.stack([abc_flow(size, time) for time in times])
    flows, timing = [GridFlow(*_field(step)) for step in steps], Timing(0, 7)
    if not count:
        grid = Grid.for_shape((size,) * 3)
        return (
            lambda: np.isfinite(pb.ftle(steps).ftle[size // 2, size // 2, size // 2]),
            lambda: flow_map(times, flows.__getitem__, grid, timing).lasted > 0,
        )
    starts = _seeds_in(size, count)
    own = streamlines.given_seeds(Group(), starts)
    return (
        lambda: len(pb.pathlines(steps, seeds=starts).lines.points),
        lambda: len(pathlines.pathlines(times, flows.__getitem__, own, timing).points),
    )


WORKLOADS: dict[str, Callable[[], Contenders]] = {
    "threshold, 256³": lambda: _threshold(256),
    "features, 256³": lambda: _features(256),
    "features, 128³": lambda: _features(128),
    "features, 16³": lambda: _features(16),
    "entropy, 128³": lambda: _entropy(128),
    "morse_smale, noisy 64³": lambda: _morse_smale(64),
    "merge_tree, noisy 128³": lambda: _merge_tree(128),
    "kmeans, 500,000 rows of 8": lambda: _kmeans(500_000),
    "voronoi, 20,000 points": lambda: _voronoi(20_000),
    "streamlines, 1,000 seeds in 128³": lambda: _streamlines(128, 1000),
    "pathlines, 10,000 seeds in 64³": lambda: _unsteady(64, 10_000),
    "ftle, 64³": lambda: _unsteady(64, 0),
}
