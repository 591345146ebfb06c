"""Taking particles through time, with only a block of time steps in memory."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parablocks.analysis.tracing.engine import Engine, TimeWindow
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import allow_sub_steps, new_rules
from parablocks.analysis.tracing.timing import Series, StepLimit, Timing
from parablocks.comm import InputError
from parablocks.datamodel.steps import PrefetchedSteps, StepSource
from parablocks.perf import progress

_FEWEST_STEPS = 4  # between two time steps, unless the step is given


class Release(NamedTuple):
    """Seeds that set out at one time."""

    time: float
    seeds: Seeds


class _LoadedStep(NamedTuple):
    time: float
    limit: StepLimit


class TimeLoop:
    """Takes the seeds of ``releases``, which come in order, from their times to the end.

    The particles take the same paths whether the time steps are fetched or a simulation pushes
    them. Within the loop, times are multiplied by the sign of ``timing``, so that they grow.
    """

    def __init__(self, engine: Engine, timing: Timing, releases: Iterator[Release]) -> None:
        self._engine, self._timing, self._releases = engine, timing, releases
        self._start, self._end = timing.sign * timing.start, timing.sign * timing.end
        self._now, self._release = self._start, next(releases, None)
        self._held: dict[int, _LoadedStep] = {}  # by their numbers
        self._metric: Metric | None = None

    @property
    def now(self) -> float:
        """The time that the particles have reached."""
        return self._timing.sign * self._now

    @property
    def has_begun(self) -> bool:
        return self._now > self._start

    def advance(self, flows: StepSource[Flow]) -> None:
        """Take the particles to the end, or up to a simulation's present step. Collective."""
        if flows.is_live:
            self._to_pushed_step(flows.times[0], flows.read(0))
        else:
            self._through_series(flows)

    def _through_series(self, flows: StepSource[Flow]) -> None:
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
        limit = self._timing.step_limit(flow, self._engine.space)
        self._held[step] = _LoadedStep(self._timing.sign * time, limit)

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
        times, limits = zip(*(self._held[step] for step in levels), strict=True)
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
            longest = min(limit.longest for limit in limits)
            step = (end - start) / max(math.ceil((end - start) / longest), _FEWEST_STEPS)
            rules["first_time"], rules["step"] = start, max(step, timing.finest_step)
            if any(limit.needs_sub_steps for limit in limits):
                allow_sub_steps(rules, start, end)
        return TimeWindow(rules, levels)


def prefetched(times: Sequence[float], series: Series, timing: Timing) -> PrefetchedSteps[Flow]:
    """A function from step numbers to flows as a source of steps, with the first one read."""
    return PrefetchedSteps(times, series, series(timing.steps_of(times)[0]))
