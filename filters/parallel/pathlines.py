"""BlockPathlines."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkPolyData

from parablocks import perf
from parablocks.analysis.pathlines.driver import STREAK_RELEASES, PathlineRun, StreaklineRun
from parablocks.analysis.streamlines import Lines
from parablocks.analysis.tracing import Flow, Timing
from parablocks.base.types import Floats
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.parts import Included
from parablocks.bridge.pipeline.time_input import TimeInput, time_in
from parablocks.bridge.polylines import Polylines
from parablocks.bridge.units import write_units
from parablocks.comm import Group, InputError
from parablocks.filters.parallel.flow_steps import FlowSteps, RunInSitu
from parablocks.filters.parallel.particle_filter import ParticleFilter, balancing_choice
from parablocks.filters.parallel.seeding import Seeding, why_no_lines
from parablocks.filters.parallel.time_span import TimeSpan
from parablocks.operations.parameters import Choice, Interval


class BlockPathlines(ParticleFilter):
    """Follows particles through a vector field that changes with time.

    Each time step is read once, and only a few are in memory. Between two the field changes
    linearly. The lines are the same on any number of ranks, and end where they meet missing data.
    The input may also be a running simulation, or the flow maps of BlockLagrangian.
    """

    TAKES_STEADY_FLOW = False

    time_input: Included[TimeInput[RunInSitu[PathlineRun]]] = Included(TimeInput)
    LoadBalancing = balancing_choice()
    time_span = Included(TimeSpan)
    seeding = Included(Seeding)
    ReleaseInterval = Interval(
        "The time between releases of the seeds. 0 means once; for streaklines, at every TimeStep, "
        f"or {STREAK_RELEASES} times if that is 0 too.",
        least=0,
    )
    OutputMode = Choice(
        "Pathlines gives each particle's path. Streaklines joins, for each seed, the places of its "
        "particles at EndTime.",
        default="Pathlines",
        options={"Pathlines": PathlineRun, "Streaklines": StreaklineRun},
    )

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        are_paths = self.OutputMode is PathlineRun
        flows = FlowSteps[PathlineRun](group, self, with_others=are_paths)
        units = flows.setup.units.data
        if flows.is_steady:
            raise InputError(
                f"The input has {'only one time step' if flows.times else 'no time steps'}, and "
                "pathlines need two or more. Open a series of files, or use BlockStreamlines."
            )

        def new_run(flow: Flow, timing: Timing) -> PathlineRun:
            seeds = self.seeding.seeds(group, inputs[1], flow)
            interval = time_in(self, "ReleaseInterval", units) or None
            precision = self.seeding.OutputPointsPrecision
            return self.OutputMode(flow, seeds, timing, interval, self.LoadBalancing, precision)

        polylines = Polylines(flows.setup.specs, flows.setup.request.vectors.name)
        with perf.phase("trace"):
            run = flows.trace(new_run)
            lines = run.lines(polylines.allocate)
        polylines.fill(group, outputs[0], lines, "IntegrationTime" if are_paths else "ReleaseTime")
        write_units(outputs[0], units)
        if run.time_loop.has_begun:
            self.gather_workloads(group, lines.workload)
            if not lines.total:
                explain = why_no_lines if are_paths else _why_no_streaklines
                self.warn(group, explain(lines, flows.setup.bounds))


def _why_no_streaklines(lines: Lines, bounds: Floats) -> str:
    if not lines.untraced:
        return why_no_lines(lines, bounds)
    causes = "; ".join(f"{count:,} {cause}" for cause, count in lines.untraced.items())
    return (
        f"There are no streaklines, since too few particles last until EndTime: {causes}. "
        "Check the seeds, or shorten the ReleaseInterval."
    )
