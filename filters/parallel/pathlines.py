"""BlockPathlines."""

from __future__ import annotations

from typing import Any

from parablocks import perf
from parablocks.analysis.pathlines.runs import STREAK_RELEASES, Paths, Streaks
from parablocks.analysis.streamlines import Lines
from parablocks.base.types import Floats
from parablocks.bridge.pipeline.parameters import Choice, Interval
from parablocks.bridge.polylines import Polylines
from parablocks.bridge.units import write_units
from parablocks.comm import Group, InputError
from parablocks.filters.parallel.seeding import LineFilter
from parablocks.filters.parallel.series import Input, TimeFilter


class BlockPathlines(LineFilter, TimeFilter):
    """Follows particles through a vector field that changes with time.

    Each time step is read once, and only a few are in memory. Between two the field changes
    linearly. The lines are the same on any number of ranks, and end where they meet missing data.
    The input may also be a running simulation, or the flow maps of BlockLagrangian.
    """

    ReleaseInterval = Interval(
        "The time between releases of the seeds. 0 means once; for streaklines, at every TimeStep, "
        f"or {STREAK_RELEASES} times if that is 0 too.",
        least=0,
    )
    OutputMode = Choice(
        "Pathlines gives each particle's path. Streaklines joins, for each seed, the places of its "
        "particles at EndTime.",
        default="Pathlines",
        options={"Pathlines": Paths, "Streaklines": Streaks},
    )

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        given = Input(self, group, alone=self.OutputMode is Streaks)
        if given.is_steady:
            raise InputError(
                f"The input has {'only one time step' if given.times else 'no time steps'}, and "
                "pathlines need two or more. Open a series of files, or use BlockStreamlines."
            )
        polylines = Polylines(given.reading.specs, given.reading.vectors.name)
        with perf.phase("trace"):
            run = given.earlier_run or self.OutputMode(
                given.flows.first,
                self.seeds(group, inputs[1], given.flows.first),
                given.timing(),
                self.time_in(given.units, "ReleaseInterval") or None,
                self.LoadBalancing,
                self.OutputPointsPrecision,
            )
            given.drive(run)
            lines = run.lines(polylines.allocate)
        time_name = "IntegrationTime" if self.OutputMode is Paths else "ReleaseTime"
        polylines.fill(group, outputs[0], lines, time_name)
        write_units(outputs[0], given.units)
        if run.march.has_begun:
            self.conclude(group, lines, given.reading.bounds)

    def why_nothing(self, lines: Lines, bounds: Floats) -> str:
        if self.OutputMode is Paths or not lines.untraced:
            return super().why_nothing(lines, bounds)
        causes = "; ".join(f"{count:,} {cause}" for cause, count in lines.untraced.items())
        return (
            f"There are no streaklines, since too few particles last until EndTime: {causes}. "
            "Check the seeds, or shorten the ReleaseInterval."
        )
