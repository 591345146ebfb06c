"""BlockThreshold beside vtkThreshold and vtkmThreshold: 256³ float32, the all-points rule."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import Measurement, apart, device_name, in_turns, measure
from report import Row, require_agreement
from workloads import image, smooth, updated

SIZE = 256
MODULES = {
    "BlockThreshold": "parablocks.filters",
    "vtkThreshold": "vtkmodules.vtkFiltersCore",
    "vtkmThreshold": "vtkmodules.vtkAcceleratorsVTKmFilters",
}


def rows() -> Iterator[Row]:
    for share, level in _levels(0.0001, 0.015, 0.1, 0.5, 1).items():
        for cores in (1, 2):
            ours, peers = _race(level, cores, turns=2)
            for name, peer in peers.items():
                yield Row(f"Threshold, {100 * share:g}% pass", cores, ours, name, peer)


def headline() -> Iterator[Row]:
    for share, level in _levels(0.015, 0.5).items():
        ours, peers = _race(level, cores=1, turns=1)
        name = min(peers, key=lambda name: peers[name].seconds)
        yield Row(f"Threshold of {SIZE}³, {100 * share:g}% pass", 1, ours, name, peers[name])


def _levels(*shares: float) -> dict[float, float]:
    """The lower threshold that lets each share of the cells pass."""
    lowest = smooth(SIZE)  # of each cell's corners
    for _ in range(3):
        lowest = np.moveaxis(np.minimum(lowest[1:], lowest[:-1]), 0, 2)
    levels = np.quantile(lowest, 1 - np.array(shares)).astype(np.float32)
    return dict(zip(shares, levels.tolist(), strict=True))


def _race(level: float, cores: int, turns: int) -> tuple[Measurement, dict[str, Measurement]]:
    runs = (partial(apart, contender, name, level, threads=cores) for name in MODULES)
    ours, *peers = in_turns(*runs, turns=turns)
    for peer in peers:
        require_agreement(np.allclose(ours.summary, peer.summary, 1e-12), ours, peer)
    return ours, dict(zip(list(MODULES)[1:], peers, strict=True))


def contender(name: str, level: float) -> Any:
    kind = getattr(importlib.import_module(MODULES[name]), name)
    more = {"Device": device_name().upper()} if name == "BlockThreshold" else {}

    def threshold(data: Any) -> Any:
        return updated(kind(), data, LowerThreshold=level, UpperThreshold=10, **more).GetOutput()

    threshold(image(smooth(32)))
    data = image(smooth(SIZE))
    return measure(lambda: threshold(data), _summary)


def _summary(kept: Any) -> list[float]:
    values = vtk_to_numpy(kept.GetPointData().GetArray("f"))
    return [kept.GetNumberOfCells(), kept.GetNumberOfPoints(), float(values.sum(dtype=float))]
