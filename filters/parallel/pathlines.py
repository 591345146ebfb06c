"""BlockPathlines."""

from __future__ import annotations

from typing import Any

from parablocks.analysis.grid import Floats
from parablocks.analysis.pathlines import pathlines, streaklines
from parablocks.analysis.pathlines.driver import STREAK_RELEASES
from parablocks.analysis.streamlines import Lines
from parablocks.comm import Group, InputError
from parablocks.filters.bridge.polylines import Polylines
from parablocks.filters.parallel.seeding import LineFilter
from parablocks.filters.parallel.tracing import InputSeries, TimeFilter
from parablocks.filters.parameters import Choice, Real


class BlockPathlines(LineFilter, TimeFilter):
    """Follows particles through a vector field that changes with time.

    Each time step is read once, and only a few are in memory. Between two the field changes
    linearly. The lines are the same on any number of ranks, and end where they meet missing data.
    """

    ReleaseInterval = Real(
        "The time between releases of the seeds. 0 means once; for streaklines, at every TimeStep, "
        f"or {STREAK_RELEASES} times if that is 0 too.",
        least=0,
    )
    OutputMode = Choice(
        "Pathlines gives each particle's path. Streaklines joins, for each seed, the places of its "
        "particles at EndTime.",
        default="Pathlines",
        options={"Pathlines": pathlines, "Streaklines": streaklines},
    )

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        if len(times := self.times()) < 2:
            raise InputError(
                f"The input has {'only one time step' if times else 'no time steps'}, and "
                "pathlines need two or more. Open a series of files, or use BlockStreamlines."
            )
        timing = self.timing(times)
        timing.steps_of(times)  # refuses a time outside the data before any work
        series = InputSeries(self, group, alone=self.OutputMode is streaklines)
        seeds, bounds = self.seeds(group, inputs[1], series.first), series.first.bounds
        polylines = Polylines(series.forms, series.first.vectors)
        lines = self.OutputMode(
            times,
            series,
            seeds,
            timing,
            release_interval=self.ReleaseInterval or None,
            balancing=self.LoadBalancing,
            position_type=self.OutputPointsPrecision,
            allocate=polylines.allocate,
        )
        time_name = "IntegrationTime" if self.OutputMode is pathlines else "ReleaseTime"
        polylines.fill(group, outputs[0], lines, time_name)
        self.conclude(group, lines, bounds)

    def why_nothing(self, lines: Lines, bounds: Floats) -> str:
        if self.OutputMode is pathlines or not lines.untraced:
            return super().why_nothing(lines, bounds)
        causes = "; ".join(f"{count:,} {cause}" for cause, count in lines.untraced.items())
        return (
            f"There are no streaklines, since too few particles last until EndTime: {causes}. "
            "Check the seeds, or shorten the ReleaseInterval."
        )
