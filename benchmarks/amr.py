"""The streamline benchmark on AMR of a million cells: three levels, in 32 or 256 patches."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import (
    vtkAMRBox,
    vtkAMRUtilities,
    vtkOverlappingAMR,
    vtkStructuredData,
    vtkUniformGrid,
)
from vtkmodules.vtkFiltersFlowPaths import vtkStreamTracer

from measure import apart, in_turns, measure, world
from parablocks.filters.parallel import BlockStreamlines
from report import Row, require_agreement
from streamlines import RULES, SEEDS, STEPS
from workloads import abc_at, seeds, sums

ROOT = 64  # the cells along the edge of level 0
# The start and the stop of each level's cells, in x, y and z.
LEVELS = ((0, 0, 0), (64, 64, 64)), ((32, 32, 16), (96, 96, 112)), ((96, 96, 80), (160, 160, 176))
PATCHES = 32, 16  # the cells along a patch's edge


def rows() -> Iterator[Row]:
    for patch, on_cells in itertools.product(PATCHES, (0, 1)):
        yield (race := _race(on_cells, patch))
        split = apart(contender, False, on_cells, patch, ranks=2)
        require_agreement(split.summary[0] == race.ours.summary[0], split, race.ours)
        yield Row(f"{race.workload}, two ranks", 2, split, "ours on one rank", race.ours)


def headline() -> Iterator[Row]:
    yield _race(on_cells=1, patch=32)


def _race(on_cells: int, patch: int) -> Row:
    runs = (partial(apart, contender, by_vtk, on_cells, patch) for by_vtk in (False, True))
    ours, peer = in_turns(*runs, turns=2)
    require_agreement(np.allclose(ours.summary, peer.summary, 1e-3), ours, peer)
    workload = f"Streamlines, AMR of {patch}³ patches, {'cell' if on_cells else 'point'} vectors"
    return Row(workload, 1, ours, "vtkStreamTracer", peer)


def contender(by_vtk: bool, on_cells: int, patch: int, scale: int = 1) -> Any:
    """Ours; or VTK, which has an interpolator for AMR. ``scale`` cubed multiplies the patches."""
    flow = abc_amr(on_cells, patch, scale, world())
    if by_vtk:
        vtkAMRUtilities.BlankCells(flow)  # as its readers do
        kind, port = vtkStreamTracer, "SourceData"
        more = {"MaximumNumberOfSteps": STEPS, "MaximumPropagation": 1e9, "ComputeVorticity": False}
    else:
        kind, port = BlockStreamlines, "SeedSource"
        more = {"MaximumSteps": STEPS, "Communicator": world()}

    def trace(cloud: Any) -> Any:
        tracer = kind()
        tracer.SetInputDataObject(0, flow)
        tracer.SetInputArrayToProcess(0, 0, 0, on_cells, "f")
        for name, value in {**RULES, **more, port: cloud}.items():
            getattr(tracer, f"Set{name}")(value)
        tracer.Update()
        return tracer.GetOutput()

    trace(seeds(64))
    cloud = seeds(SEEDS)
    return measure(lambda: trace(cloud), lambda lines: sums(lines, world()), world())


def abc_amr(on_cells: int, patch: int, scale: int = 1, comm: Any = None) -> Any:
    """The ABC flow as the array "f". On several ranks, each has a run of each level's patches."""
    rank, ranks = (comm.rank, comm.size) if comm else (0, 1)
    axes = (map(range, *ends, [patch] * 3) for ends in scale * np.array(LEVELS)[..., ::-1])
    corners = [np.array([*itertools.product(*each)])[:, ::-1] for each in axes]
    flow = vtkOverlappingAMR()
    flow.Initialize(list(map(len, corners)))
    flow.SetOrigin((0, 0, 0))
    flow.SetGridDescription(vtkStructuredData.GetDataDescriptionFromExtent((0, 1) * 3))
    for level, starts in enumerate(corners):
        spacing = 2 * np.pi / (scale * ROOT * 2**level)
        flow.SetSpacing(level, [spacing] * 3)
        flow.SetRefinementRatio(level, 2)
        for number, start in enumerate(starts):
            flow.SetAMRBox(level, number, vtkAMRBox(start.tolist(), (start + patch - 1).tolist()))
            if number * ranks // len(starts) == rank:
                flow.SetDataSet(level, number, _patch(start, patch, spacing, on_cells))
    return flow


def _patch(start: Any, patch: int, spacing: float, on_cells: int) -> Any:
    grid = vtkUniformGrid()
    grid.SetDimensions([patch + 1] * 3)
    grid.SetOrigin(start * spacing)
    grid.SetSpacing([spacing] * 3)
    x, y, z = spacing * (start[:, None] + np.arange(patch + 1 - on_cells) + on_cells / 2)
    array = numpy_to_vtk(abc_at(x, y[:, None], z[:, None, None]).reshape(-1, 3), deep=True)
    array.SetName("f")
    (grid.GetCellData() if on_cells else grid.GetPointData()).SetVectors(array)
    return grid
