"""What BlockPathlines does."""

from __future__ import annotations

from functools import partial

from parablocks import perf
from parablocks.analysis.pathlines.driver import STREAK_RELEASES, PathlineRun, StreaklineRun
from parablocks.analysis.streamlines import Lines
from parablocks.analysis.tracing import Flow, Timing
from parablocks.base.types import Floats
from parablocks.comm import Group, InputError
from parablocks.operations.flow_steps import FlowSteps
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import ResultPart, TimeOperation
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Choice
from parablocks.operations.particles import ParticleOperation, balancing_choice
from parablocks.operations.parts import Included
from parablocks.operations.seeding import Seeding, why_no_lines
from parablocks.operations.time_parameters import Interval, time_in
from parablocks.operations.time_span import TimeSpan
from parablocks.operations.traced_lines import LineWriter


class PathlinesOperation(TimeOperation, ParticleOperation):
    """Follows particles through a vector field that changes with time.

    Each time step is read once, and only a few are in memory at a time. Between two time steps the
    field is interpolated linearly. The lines are the same on any number of ranks, and a line ends
    where it meets missing data. The input may also be a running simulation, or the flow maps that
    BlockLagrangian has saved.
    """

    RESULT = (
        ResultPart(
            "lines",
            0,
            "geometry",
            "The lines, with the time and the input's arrays at their points.",
        ),
        ResultPart("table", 0, "table", "A row for each point of the lines.", "IntegrationTime"),
    )
    CARRIES_ARRAYS = True

    LoadBalancing = balancing_choice()
    time_span = Included(TimeSpan)
    seeding = Included(Seeding)
    ReleaseInterval = Interval(
        "The time between two releases of particles from the seeds. With 0, pathlines have one "
        f"release. Streaklines then have one at every TimeStep, or {STREAK_RELEASES} in all if "
        "TimeStep is 0 too.",
        least=0,
        group="Release",
    )
    OutputMode = Choice(
        "Pathlines gives the path of each particle. Streaklines gives a line for each seed, which "
        "joins all the particles released there at their positions at EndTime, like a thread of "
        "dye.",
        default="Pathlines",
        options={"Pathlines": PathlineRun, "Streaklines": StreaklineRun},
        group="Release",
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        are_paths = self.OutputMode is PathlineRun
        flows = FlowSteps[PathlineRun](
            group, given, self.flow_reader, self.time_span, with_others=are_paths
        )
        units = flows.setup.units.data
        if flows.is_steady:
            raise InputError(
                f"The input has {'only one time step' if flows.times else 'no time steps'}, and "
                "pathlines need two or more. Open a series of files, or use BlockStreamlines."
            )

        def new_run(flow: Flow, timing: Timing) -> PathlineRun:
            seeds = self.seeding.seeds(group, given, flow)
            interval = time_in(self, "ReleaseInterval", units) or None
            precision = self.seeding.OutputPointsPrecision
            return self.OutputMode(flow, seeds, timing, interval, self.LoadBalancing, precision)

        writer = LineWriter(outputs, flows.setup)
        with perf.phase("trace"):
            run = flows.trace(new_run)
            if not (are_paths and run.time_loop.is_live):
                lines = run.lines(writer.allocate)
            elif run.history.collect():
                given.fill_when_wanted(partial(_write_paths_so_far, run, writer))
                self.gather_workloads(group, run.engine.workload())
                return
            else:
                lines = run.lines_so_far(group, writer.allocate)
        writer.write(group, lines, "IntegrationTime" if are_paths else "ReleaseTime")
        if run.time_loop.has_begun:
            self.gather_workloads(group, lines.workload)
            if not lines.total:
                explain = why_no_lines if are_paths else _why_no_streaklines
                self.warn(group, explain(lines, flows.setup.bounds))


def _write_paths_so_far(run: PathlineRun, writer: LineWriter) -> None:
    """Each rank has whole lines in the run's history, so this is not collective."""
    alone = Group()
    writer.write(alone, run.lines_so_far(alone, writer.allocate), largest_id=run.stride - 1)


def _why_no_streaklines(lines: Lines, bounds: Floats) -> str:
    if not lines.untraced:
        return why_no_lines(lines, bounds)
    causes = "; ".join(f"{count:,} {cause}" for cause, count in lines.untraced.items())
    return (
        f"There are no streaklines, since too few particles last until EndTime: {causes}. "
        "Check the seeds, or shorten the ReleaseInterval."
    )
