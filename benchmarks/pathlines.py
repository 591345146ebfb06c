"""BlockPathlines beside VTK's particle tracer in a swaying 128³ ABC flow; and memory over time.

VTK has no FTLE, so BlockFTLE stands beside the time of its own tracing kernel.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkFiltersFlowPaths import vtkParticlePathFilter

from measure import Measurement, apart, in_turns, measure, once
from parablocks import perf
from parablocks.filters.parallel import BlockFTLE, BlockPathlines
from report import Row, require_agreement
from workloads import abc_flow, image, seeds, updated

SIZE, STEPS, INTERVAL = 128, 41, 1 / 64  # the fastest flow crosses a cell in about one interval
STEPS_PER_INTERVAL = 2  # VTK takes no other number
FTLE_SIZE = 96


def headline() -> Iterator[Row]:
    yield _beside_vtk(10_000, turns=2)
    yield _beside_vtk(131_072, turns=1)
    yield _ftle_beside_its_kernel()


def rows() -> Iterator[Row]:
    for count in (10_000, 131_072):
        yield (alone := _beside_vtk(count, turns=2))
        yield (threaded := _beside_vtk(count, turns=2, cores=2))
        require_agreement(threaded.ours.summary == alone.ours.summary, threaded.ours, alone.ours)
        yield threaded._replace(peer_name="ours on one core", peer=alone.ours)
    yield _ftle_beside_its_kernel()
    for name in ("Pathlines", "FTLE"):
        for steps in (10, 100):
            yield Row(f"{name}, {steps} time steps", 1, apart(streamed, name, steps))


def _beside_vtk(count: int, turns: int, cores: int = 1) -> Row:
    runs = (partial(apart, contender, by_vtk, count, threads=cores) for by_vtk in (0, 1))
    ours, theirs = in_turns(*runs, turns=turns)
    require_agreement(np.allclose(ours.summary, theirs.summary, 0.01), ours, theirs)
    workload = f"Pathlines, {count:,} seeds through {STEPS} steps of 128³ points"
    return Row(workload, cores, ours, "vtkParticlePathFilter", theirs)


def _ftle_beside_its_kernel() -> Row:
    whole = apart(steady_ftle)
    kernel = Measurement(whole.summary, 0, None)
    return Row(
        f"FTLE of {FTLE_SIZE}³ points, 20 RK4 steps", 1, whole, "ours, the kernel alone", kernel
    )


class Series(VTKPythonAlgorithmBase):
    """Gives the image of ``flow_at(n)`` at ``times[n]``."""

    def __init__(self, times: Sequence[float], flow_at: Callable[[int], Any]) -> None:
        super().__init__(0, nOutputPorts=1, outputType="vtkImageData")
        self._times, self._flow_at = list(times), flow_at

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        info = outputs.GetInformationObject(0)
        info.Set(Pipeline.TIME_STEPS(), self._times, len(self._times))
        info.Set(Pipeline.TIME_RANGE(), (self._times[0], self._times[-1]), 2)
        info.Set(Pipeline.WHOLE_EXTENT(), (0, SIZE - 1) * 3, 6)
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        time, output = (
            outputs.GetInformationObject(0).Get(Pipeline.UPDATE_TIME_STEP()),
            vtkImageData.GetData(outputs),
        )
        output.ShallowCopy(image(self._flow_at(self._times.index(time)), 2 * np.pi / (SIZE - 1)))
        output.GetInformation().Set(output.DATA_TIME_STEP(), time)
        return 1


def contender(by_vtk: bool, count: int) -> Any:
    """The time steps are in memory already, so that only the tracers are timed."""
    times = (INTERVAL * np.arange(STEPS)).tolist()
    flows = [abc_flow(SIZE, time) for time in times]

    def trace(cloud: Any) -> Any:
        source = Series(times, flows.__getitem__)
        if not by_vtk:
            step = INTERVAL / STEPS_PER_INTERVAL
            return updated(BlockPathlines(), source, SeedSource=cloud, TimeStep=step).GetOutput()
        tracer = vtkParticlePathFilter()
        tracer.SetInputConnection(source.GetOutputPort())
        tracer.SetInputData(1, cloud)
        tracer.SetInputArrayToProcess(0, 0, 0, 0, "f")
        tracer.SetComputeVorticity(False)
        tracer.SetMeshOverTimeToStatic()
        tracer.SetStaticSeeds(1)
        tracer.UpdateTimeStep(times[-1])
        return tracer.GetOutput()

    trace(seeds(64))
    cloud = seeds(count)
    return measure(lambda: trace(cloud), _ends)


def _ends(lines: Any) -> list[float]:
    """The number of particles, and the mean square of their displacements along each axis.

    With threads VTK joins the wrong points into lines, so its own ids and ages are followed.
    """
    points, data = vtk_to_numpy(lines.GetPoints().GetData()), lines.GetPointData()
    if data.HasArray("ParticleId"):
        ids, ages = (vtk_to_numpy(data.GetArray(name)) for name in ("ParticleId", "ParticleAge"))
        points, offsets = points[np.lexsort((ages, ids))], np.cumsum([0, *np.bincount(ids)])
    else:
        offsets = vtk_to_numpy(lines.GetLines().GetOffsetsArray())
    moves = points[offsets[1:] - 1] - points[offsets[:-1]]
    return [len(moves), *(moves.astype(float) ** 2).mean(axis=0)]


def steady_ftle() -> Measurement:
    """The quickest run of the filter. Its summary is the tracing kernel's time in that run."""
    flow = image(abc_flow(FTLE_SIZE), 2 * np.pi / (FTLE_SIZE - 1))

    def run() -> Measurement:
        before = perf.snapshot()
        found, _ = once(lambda: updated(BlockFTLE(), flow, EndTime=0.5, TimeStep=0.025))
        timers = (perf.snapshot() - before).timers.values()
        return found._replace(summary=sum(each.seconds for each in timers if each.name == "advect"))

    updated(BlockFTLE(), flow, EndTime=0.5, SamplingDimensions=8)
    runs = [run() for _ in range(8)]
    return min(runs)._replace(megabytes=runs[0].megabytes)


def streamed(name: str, steps: int) -> Any:
    """Each time step is made when it is asked for. The output is small, to leave it aside."""
    steady = abc_flow(SIZE)

    def run(count: int) -> Any:
        source = Series(np.linspace(0, 1, count), lambda step: steady * np.float32(1 + step / 999))
        if name == "FTLE":
            return updated(BlockFTLE(), source, SamplingDimensions=48, TimeStep=0.01).GetOutput()
        return updated(BlockPathlines(), source, NumberOfSeeds=1000, TimeStep=0.01).GetOutput()

    run(2)
    return measure(lambda: run(steps), lambda output: output.GetNumberOfPoints())
