"""BlockStreamlines beside vtkStreamTracer: 128³ ABC flow, 10,000 seeds, RK4, 1,000 steps of 0.2."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersFlowPaths import vtkStreamTracer

from measure import Measurement, apart, device_name, in_turns, measure, world
from parablocks.filters.parallel import BlockStreamlines
from report import Row, require_agreement
from workloads import abc_flow, cloud, image, seeds, sums, updated

SIZE, SEEDS, STEPS = 128, 10_000, 1000
RULES = {"IntegrationDirection": 0, "IntegratorType": 1, "InitialIntegrationStep": 0.2}


def headline() -> Iterator[Row]:
    mine, peer = in_turns(partial(apart, ours), partial(apart, vtk))
    require_agreement(_agree(mine, peer), mine, peer)
    yield Row("Streamlines, 10,000 seeds in 128³ points", 1, mine, "vtkStreamTracer", peer)


def rows() -> Iterator[Row]:
    alone, threaded, split, vtk_alone, vtk_threaded = in_turns(
        lambda: apart(ours),
        lambda: apart(ours, threads=2),
        lambda: apart(ours, ranks=2),
        lambda: apart(vtk),
        lambda: apart(vtk, threads=2),
    )
    for cores, mine, peer in ((1, alone, vtk_alone), (2, threaded, vtk_threaded)):
        require_agreement(_agree(mine, peer), mine, peer)
        yield Row("Streamlines", cores, mine, "vtkStreamTracer", peer)
    require_agreement(split.summary[0] == alone.summary[0], split, alone)
    yield Row("Streamlines, two ranks", 2, split, "ours on one rank", alone)


def _agree(mine: Measurement, peer: Measurement) -> bool:
    """VTK ends some lines with one more step, a short one to the grid's edge."""
    return np.allclose(mine.summary, peer.summary, 0.01)


def ours() -> Any:
    flow = image(abc_flow(SIZE), 2 * np.pi / (SIZE - 1), world())
    return traced(False, flow, Device=device_name().upper())


def vtk() -> Any:
    return traced(True, image(abc_flow(SIZE), 2 * np.pi / (SIZE - 1)))


def traced(by_vtk: bool, flow: Any, starts: Any = None, **more: Any) -> Any:
    """The measurement for one contender on a dataset, of which each run gets a fresh copy."""
    kind, port = (vtkStreamTracer, "SourceData") if by_vtk else (BlockStreamlines, "SeedSource")
    if by_vtk:
        more |= {
            "MaximumNumberOfSteps": STEPS,
            "MaximumPropagation": 1e9,
            "ComputeVorticity": False,
        }
    else:
        more |= {"MaximumSteps": STEPS, "Communicator": world()}

    def trace(source: Any) -> Any:
        return updated(kind(), _unprepared(flow), **RULES, **more, **{port: source}).GetOutput()

    starts = starts or seeds(SEEDS)
    trace(_few_of(starts))
    return measure(lambda: trace(starts), lambda lines: sums(lines, world()), world())


def _few_of(starts: Any) -> Any:
    """Enough seeds to have every kernel loaded."""
    return cloud(vtk_to_numpy(starts.GetPoints().GetData())[:64])


def _unprepared(flow: Any) -> Any:
    """The same arrays, without the locator and the links that VTK keeps with a mesh."""
    copy = flow.NewInstance()
    if flow.IsA("vtkUnstructuredGrid") and flow.GetPolyhedronFaces():
        faces = flow.GetPolyhedronFaceLocations(), flow.GetPolyhedronFaces()
        copy.SetPolyhedralCells(flow.GetCellTypes(), flow.GetCells(), *faces)
    elif flow.IsA("vtkUnstructuredGrid"):
        copy.SetCells(flow.GetCellTypes(), flow.GetCells())
    else:
        copy.SetExtent(flow.GetExtent())
    if flow.IsA("vtkPointSet"):
        copy.SetPoints(flow.GetPoints())
    else:
        copy.CopyStructure(flow)
    copy.GetPointData().ShallowCopy(flow.GetPointData())
    return copy
