"""The span of time that particles go through, and their steps in it."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from parablocks.analysis.tracing.flows import Flow, Space
from parablocks.analysis.tracing.speeds import speeds_of
from parablocks.analysis.tracing.stepping import require_choice
from parablocks.analysis.tracing.steps_in_time import SLIVER
from parablocks.comm import InputError
from parablocks.datamodel import dates
from parablocks.datamodel.units import DataUnits

# The flow at the time step of some number. Each that is needed is asked for once, on all ranks.
Series = Callable[[int], Flow]

_ROUNDING = 1e-6  # of the data's span: a time that is no further outside counts as within
_SINGLE_ROUNDING = 2**-23  # of a time that a file holds as float32
_FINEST_STEP = 1e-12  # of the times themselves, so that a sliver of it can still be added


class StepLimit(NamedTuple):
    """The longest regular step in a flow, and whether some particles may need sub-steps."""

    longest: float
    needs_sub_steps: bool


@dataclass(frozen=True)
class Timing:
    """From when to when particles move, and in which steps.

    Attributes:
        start, end: The end may lie before the start, or be infinite while a simulation runs.
        step: By default, the time between two time steps is cut into four or more equal steps, in
            each of which the fastest flow of both crosses at most half an average cell along any
            axis. A particle that would cross more than one cell takes sub-steps.
        method: Runge-Kutta of order 2 or 4; or "hop", which takes one step through each of the
            mean velocities of flow maps.
        steps_in_memory: How many of the data's time steps make a time block.
        units: They serve to show dates in messages.
    """

    start: float
    end: float
    step: float | None = None
    method: Literal["rk2", "rk4", "hop"] = "rk4"
    steps_in_memory: int = 2
    units: DataUnits = DataUnits()

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("rk2", "rk4", "hop"))
        if not (math.isfinite(self.start) and self.end > -math.inf) or self.start == self.end:
            raise InputError(
                f"The start time, {self.start:g}, and the end time, {self.end:g}, must be finite "
                "and differ."
            )
        if self.step is not None and not 0 < self.step < math.inf:
            raise InputError(f"The time step is {self.step} and must be above 0.")
        if self.steps_in_memory < 2:
            raise InputError(f"A time block needs 2 steps or more, not {self.steps_in_memory}.")

    @property
    def sign(self) -> int:
        return 1 if self.end > self.start else -1

    def steps_of(self, times: Sequence[float]) -> range:
        """The numbers of the time steps that are needed, in that order. One alone is steady."""
        if math.isinf(self.end):
            raise InputError("The end time is inf, and must be finite.")
        if len(times) < 2:
            return range(1)
        if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
            raise InputError(f"The data's times must ascend, but they are {list(times)}.")
        span, largest = times[-1] - times[0], max(-times[0], times[-1])
        slack = max(_ROUNDING * span, min(_SINGLE_ROUNDING * largest, 1e-3 * span))
        for name, time in (("start", self.start), ("end", self.end)):
            if not times[0] - slack <= time <= times[-1] + slack:
                first_time, last_time = (dates.shown(times[n], self.units) for n in (0, -1))
                raise InputError(
                    f"The {name} time, {dates.shown(time, self.units)}, is outside the data, whose "
                    f"times run from {first_time} to {last_time}."
                )
        early, late = sorted((self.start, self.end))
        first = min(max(bisect.bisect_right(times, early) - 1, 0), len(times) - 2)
        last = min(max(bisect.bisect_left(times, late), first + 1), len(times) - 1)
        return range(first, last + 1) if self.sign > 0 else range(last, first - 1, -1)

    def step_limit(self, flow: Flow, space: Space) -> StepLimit:
        """The step that was given, or else what ``flow`` allows. Collective."""
        if self.method == "hop":
            return StepLimit(math.inf, False)
        if self.step is not None:
            step, needs_sub_steps = self.step, False
            remedy = "Use a longer one, or count time from nearer the start."
        else:
            fastest, highest = speeds_of(flow, space.into_cubes())
            step = space.spacing / 2 / fastest if fastest else math.inf
            needs_sub_steps = highest > fastest or flow.metric.are_eastward or not space.is_even
            remedy = (
                f"It is set by a velocity of {fastest:g}. If that stands for missing data, make it "
                "NaN; or else choose the time step yourself."
            )
        if step < self.finest_step:
            raise InputError(
                f"A time step of {step:g} is too short to add to {self._largest:g}. {remedy}"
            )
        return StepLimit(step, needs_sub_steps)

    @property
    def finest_step(self) -> float:
        return _FINEST_STEP * self._largest

    @property
    def _largest(self) -> float:
        return max(abs(self.start), abs(self.end) if self.end < math.inf else 0)


def release_times(timing: Timing, interval: float | None) -> Iterator[float]:
    """The start, and then one after every ``interval`` that leaves time for a step."""
    yield timing.start
    if interval:
        count = abs(timing.end - timing.start) / interval - SLIVER
        for n in itertools.takewhile(lambda n: n < count, itertools.count(1)):
            yield timing.start + timing.sign * n * interval
