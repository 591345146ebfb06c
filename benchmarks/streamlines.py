"""BlockStreamlines beside vtkStreamTracer: 128³ ABC flow, 10,000 seeds, RK4, 1,000 steps of 0.2."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersFlowPaths import vtkStreamTracer

from measure import apart, in_turns, measure, world
from parablocks.filters.parallel import BlockStreamlines
from report import Row, require_agreement
from workloads import abc_flow, image, updated

SIZE, SEEDS, STEPS = 128, 10_000, 1000
RULES = {"IntegrationDirection": 0, "IntegratorType": 1, "InitialIntegrationStep": 0.2}


def rows() -> Iterator[Row]:
    alone, threaded, split, vtk_alone, vtk_threaded = in_turns(
        lambda: apart(ours),
        lambda: apart(ours, threads=2),
        lambda: apart(ours, ranks=2),
        lambda: apart(vtk),
        lambda: apart(vtk, threads=2),
    )
    for cores, mine, peer in ((1, alone, vtk_alone), (2, threaded, vtk_threaded)):
        # VTK ends some lines with one more step, a short one to the grid's edge.
        require_agreement(np.allclose(mine.summary, peer.summary, 0.01), mine, peer)
        yield Row("Streamlines", cores, mine, "vtkStreamTracer", peer)
    require_agreement(split.summary[0] == alone.summary[0], split, alone)
    yield Row("Streamlines, two ranks", 2, split, "ours on one rank", alone)


def ours() -> Any:
    limits = {"MaximumSteps": STEPS, "Communicator": world()}
    return _measured(BlockStreamlines, "SeedSource", limits)


def vtk() -> Any:
    limits = {"MaximumNumberOfSteps": STEPS, "MaximumPropagation": 1e9, "ComputeVorticity": False}
    return _measured(vtkStreamTracer, "SourceData", limits)


def _measured(kind: Any, seed_port: str, limits: dict[str, Any]) -> Any:
    comm = world()
    flow = image(abc_flow(SIZE), 2 * np.pi / (SIZE - 1), comm)

    def trace(seeds: Any) -> Any:
        return updated(kind(), flow, **RULES, **limits, **{seed_port: seeds}).GetOutput()

    def summary(lines: Any) -> list[float]:
        points = vtk_to_numpy(lines.GetPoints().GetData())
        sums = np.array([len(points), *points.sum(axis=0, dtype=float)])
        return list(comm.allreduce(sums) if comm else sums)

    trace(_seeds(64))
    seeds = _seeds(SEEDS)
    return measure(lambda: trace(seeds), summary, comm)


def _seeds(count: int) -> Any:
    points, seeds = vtkPoints(), vtkPolyData()
    places = np.random.default_rng(1).uniform(0.05, 0.95, (count, 3)) * 2 * np.pi
    points.SetData(numpy_to_vtk(places, deep=True))
    seeds.SetPoints(points)
    return seeds
