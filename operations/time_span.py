"""The part of an operation that says from when to when its particles move, and in which steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.speeds import crossing_time
from parablocks.comm import InputError
from parablocks.datamodel import dates
from parablocks.datamodel.units import DataUnits
from parablocks.operations import parameters
from parablocks.operations.parameters import Choice, Integer, about_parameter
from parablocks.operations.parts import OperationPart
from parablocks.operations.time_parameters import Interval, Moment, TimeText, time_in


class TimeSpan(OperationPart):
    """Makes a run's ``Timing``."""

    StartTime = Moment(
        "The time at which the particles start. -inf means the data's first time, and inf its "
        "last.",
        default=-math.inf,
        group="Time",
    )
    EndTime = Moment(
        "The time at which the particles stop; by default the data's last time. If it is before "
        "StartTime, they move backward in time.",
        default=math.inf,
        group="Time",
    )
    StartDate = TimeText(
        "The start as an ISO date in the data's calendar, such as 2020-01-31. Give it in place of "
        "StartTime.",
        group="Time",
    )
    EndDate = TimeText(
        "The end as an ISO date in the data's calendar. Give it in place of EndTime.",
        advanced=True,
        group="Time",
    )
    Duration = TimeText(
        "How long the particles move, such as '10 days'. Give it in place of EndTime. If it is "
        "negative, they move backward in time, by default from the data's last time.",
        group="Time",
    )
    TimeStep = Interval(
        "The duration of one integration step. With 0, the time between two of the data's time "
        "steps is cut into four steps or more, and a particle that would cross more than one cell "
        "in a step takes shorter ones.",
        least=0,
        group="Integration",
    )
    IntegratorType: Choice[Literal["rk2", "rk4"]] = Choice(
        "The method of integration.",
        default="Runge-Kutta 4",
        options={"Runge-Kutta 2": "rk2", "Runge-Kutta 4": "rk4"},
        advanced=True,
        group="Integration",
    )
    TimeStepsInMemory = Integer(
        "How many of the data's time steps are in memory at once. With more, the ranks wait less "
        "for each other. The result does not depend on it.",
        default=2,
        least=2,
        advanced=True,
        group="Parallel",
    )

    def requested_time(self, times: Sequence[float]) -> float:
        """The time of the first step needed, as far as it is known before the data's units are."""
        with suppress(InputError):  # the run will tell of it
            return times[Timing(*self._span(times, DataUnits())).steps_of(times)[0]]
        return times[0]

    def timing(self, times: Sequence[float], units: DataUnits) -> Timing:
        """The timing in data that has steps at ``times``."""
        step = time_in(self.owner, "TimeStep", units) or None
        start, end = self._span(times, units)
        return Timing(start, end, step, self.IntegratorType, self.TimeStepsInMemory, units)

    def steady_timing(self, flow: Flow, units: DataUnits) -> Timing:
        """By default from 0, until the fastest part of ``flow`` has crossed a quarter of it."""
        start, end = self._moment("Start", units), self._moment("End", units)
        start = start if _is_set(start) else 0
        if self.Duration.strip():
            return self.timing((start, start), units)
        duration = 1 if _is_set(end) else crossing_time(flow) / 4 or 1
        return self.timing((start, start + duration), units)

    def _span(self, times: Sequence[float], units: DataUnits) -> tuple[float, float]:
        """The start and the end. An infinite one stands for the first or the last of ``times``."""

        def finite(time: float) -> float:
            return time if _is_set(time) else times[0 if time < 0 else -1]

        start, end = self._moment("Start", units), self._moment("End", units)
        if not self.Duration.strip():
            return finite(start), finite(end)
        with about_parameter("Duration"):
            duration = dates.duration_in(self.Duration, units)
        if _is_set(start) and _is_set(end):
            raise InputError("A start, an end and a Duration are all set. Leave out one of them.")
        if _is_set(end):
            return end - duration, end
        if end < 0:  # toward the data's first time
            duration = -abs(duration)
        start = times[-1] if duration < 0 and not _is_set(start) else finite(start)
        return start, start + duration

    def _moment(self, which: Literal["Start", "End"], units: DataUnits) -> float:
        """The start or the end, set as a time or as a date. It is infinite if neither is."""
        time = time_in(self.owner, f"{which}Time", units)
        date = getattr(self, f"{which}Date").strip()
        if date and _is_set(time):
            raise InputError(f"Both {which}Time and {which}Date are set. Leave out one of them.")
        with about_parameter(f"{which}Date"):
            return dates.time_of(date, units) if date else time


def _is_set(time: float) -> bool:
    return abs(time) < parameters.LARGEST_REAL
