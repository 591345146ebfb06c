"""Taking particles through time, with only a block of time steps in memory."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from parablocks.analysis.tracing.end_points import EndPoints
from parablocks.analysis.tracing.engine import Engine
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.speeds import speeds_of
from parablocks.analysis.tracing.stepping import allow_sub_steps, new_rules, require_choice
from parablocks.analysis.tracing.windows import TimeWindow
from parablocks.comm import InputError
from parablocks.datamodel import dates
from parablocks.datamodel.steps import PrefetchedSteps, StepSource
from parablocks.datamodel.units import DataUnits
from parablocks.perf import progress

# The flow at the time step of some number. Each that is needed is asked for once, on all ranks.
Series = Callable[[int], Flow]

_FEWEST_STEPS = 4  # between two time steps, unless the step is given
_ROUNDING = 1e-6  # of the data's span: a time that is no further outside counts as within
_SINGLE_ROUNDING = 2**-23  # of a time that a file holds as float32
_FINEST_STEP = 1e-12  # of the times themselves, so that a sliver of it can still be added


@dataclass(frozen=True)
class Timing:
    """From when to when particles move, and in which steps.

    Attributes:
        start: The time at which the particles start.
        end: The time at which they stop. It may lie before the start, or be infinite while a
            simulation runs.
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

    @property
    def finest_step(self) -> float:
        return _FINEST_STEP * self.largest_time

    @property
    def largest_time(self) -> float:
        return max(abs(self.start), abs(self.end) if self.end < math.inf else 0)


class Release(NamedTuple):
    """Seeds that set out at one time."""

    time: float
    seeds: Seeds


class _LoadedStep(NamedTuple):
    time: float
    longest_step: float
    needs_sub_steps: bool  # for some particles


class TimeLoop:
    """Takes the seeds of ``releases``, which come in order, from their times to the end.

    The particles take the same paths whether the time steps are fetched or a simulation pushes
    them. Within the loop, times are multiplied by the sign of ``timing``, so that they grow.
    """

    def __init__(self, engine: Engine, timing: Timing, releases: Iterator[Release]) -> None:
        self._engine, self._timing, self._releases = engine, timing, releases
        self._start, self._end = timing.sign * timing.start, timing.sign * timing.end
        self._now, self._release = self._start, next(releases, None)
        self.release_times: list[float] = []  # of the seeds that have set out
        self._held: dict[int, _LoadedStep] = {}  # by their numbers
        self._metric: Metric | None = None
        self.is_live = False  # whether a simulation pushes the steps

    @property
    def now(self) -> float:
        """The time that the particles have reached."""
        return self._timing.sign * self._now

    @property
    def has_begun(self) -> bool:
        return self._now > self._start

    def advance(self, flows: StepSource[Flow]) -> None:
        """Take the particles to the end, or up to a simulation's present step. Collective."""
        self.is_live = flows.is_live
        if flows.is_live:
            self._to_pushed_step(flows.times[0], flows.read(0))
            return
        times, size = flows.times, self._timing.steps_in_memory
        steps = self._timing.steps_of(times)
        self._load(steps[0], times[steps[0]] if len(steps) > 1 else 0, flows.read(steps[0]))
        for at in range(1, max(len(steps), 2), size - 1):
            for step in steps[at : at + size - 1]:
                try:
                    self._load(step, times[step], flows.read(step))
                except InputError as error:
                    raise type(error)(f"At time {times[step]:.10g}: {error}") from None
            self._run_time_block(is_last=steps[-1] in self._held)

    def take_stopped(self) -> EndPoints:
        """Remove and return this rank's particles that will not move again: at the end, all."""
        if self._now < self._end:
            return self._engine.take_stopped()
        stopped = EndPoints.joined(self._engine.ends())
        self._engine.clear()
        return stopped

    def _to_pushed_step(self, time: float, flow: Flow) -> None:
        """The step is copied, since it must last until the simulation's next one."""
        if self._timing.sign < 0:
            raise InputError(
                "Particles cannot run backward while the simulation runs. Save its steps for that."
            )
        if not self._held and time > self._start + self._timing.finest_step:
            raise InputError(
                f"The start time, {self._start:.10g}, is before the first step here, {time:.10g}."
            )
        if self._now < self._end:
            self._load(max(self._held, default=-1) + 1, time, flow, copy=True)
            if time > self._start and len(self._held) > 1:
                self._run_time_block(is_last=time >= self._end)
            self._keep_last()

    def _load(self, step: int, time: float, flow: Flow, copy: bool = False) -> None:
        if self._metric not in (None, flow.metric):
            raise InputError(
                f"The units of '{flow.vectors}' or of its coordinates change between time steps. "
                "Give all steps the same."
            )
        self._metric = flow.metric
        self._engine.load(step, flow, copy=copy)
        self._held[step] = _LoadedStep(self._timing.sign * time, *self._step_limit(flow))

    def _step_limit(self, flow: Flow) -> tuple[float, bool]:
        """The given step or else the longest that ``flow`` allows, and if it needs sub-steps."""
        timing, space = self._timing, self._engine.space
        if timing.method == "hop":
            return math.inf, False
        if timing.step is not None:
            step, needs_sub_steps = timing.step, False
            remedy = "Use a longer one, or count time from nearer the start."
        else:
            fastest, highest = speeds_of(flow, space.into_cubes())
            step = space.spacing / 2 / fastest if fastest else math.inf
            needs_sub_steps = highest > fastest or flow.metric.are_eastward or not space.is_even
            remedy = (
                f"It is set by a velocity of {fastest:g}. If that stands for missing data, make it "
                "NaN; or else choose the time step yourself."
            )
        if step < timing.finest_step:
            raise InputError(
                f"A time step of {step:g} is too short to add to {timing.largest_time:g}. {remedy}"
            )
        return step, needs_sub_steps

    def _run_time_block(self, is_last: bool) -> None:
        """Release the seeds that are due, and run through the steps that are held."""
        engine, sign, windows, start = self._engine, self._timing.sign, [], self._now
        levels: tuple[int, ...]
        for levels in list(itertools.pairwise(self._held)) or (tuple(self._held),):
            ends_here = is_last and levels[-1] == next(reversed(self._held))
            end = self._end if ends_here else self._held[levels[-1]].time
            windows.append(self._window(levels, start, end))
            start = end

        def report(stopped: int) -> None:
            progress.report(0.9 * (self._now - self._start) / (self._end - self._start), "Tracing")

        rules = windows[-1].rules
        while self._release and sign * self._release.time < end:
            engine.launch(self._release.seeds, [sign], rules, sign * self._release.time)
            self.release_times.append(self._release.time)
            self._release = next(self._releases, None)
        steps_after = (self._end - end) / rules["step"]
        engine.run(windows, start=self._now, steps_after=steps_after, report=report)
        self._now = end
        self._keep_last()

    def _keep_last(self) -> None:
        self._engine.forget(list(self._held)[:-1])
        self._held = dict([self._held.popitem()])

    def _window(self, levels: tuple[int, ...], start: float, end: float) -> TimeWindow:
        """A window's steps depend only on its own ``levels``, and so not on the time blocks."""
        timing = self._timing
        rules = new_rules(timing.method, self._metric or PLAIN, self._engine.space)
        times, longest, need_sub_steps = zip(*(self._held[step] for step in levels), strict=True)
        rules["in_time"], rules["max_time"] = True, self._end
        rules["window_end"] = rules["pause"] = end
        if timing.method == "hop":
            rules["first_time"], rules["step"] = start, end - start
            return TimeWindow(rules, levels[:1])
        if len(levels) > 1:
            rules["level_time"], rules["rate"] = times[0], 1 / (times[1] - times[0])
        if timing.step:
            rules["first_time"], rules["step"] = self._start, timing.step
        else:
            step = (end - start) / max(math.ceil((end - start) / min(longest)), _FEWEST_STEPS)
            rules["first_time"], rules["step"] = start, max(step, timing.finest_step)
            if any(need_sub_steps):
                allow_sub_steps(rules, start, end)
        return TimeWindow(rules, levels)


def prefetched(times: Sequence[float], series: Series, timing: Timing) -> PrefetchedSteps[Flow]:
    """A function from step numbers to flows as a source of steps, with the first one read."""
    return PrefetchedSteps(times, series, series(timing.steps_of(times)[0]))
