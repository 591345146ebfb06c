"""Taking particles through time, with only a block of time steps in memory."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from parablocks.analysis.tracing.engine import Engine, TimeWindow
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import allow_sub_steps, new_rules
from parablocks.analysis.tracing.timing import Series, StepLimit, Timing
from parablocks.comm import InputError
from parablocks.perf import progress

_FEWEST_STEPS = 4  # between two time steps, unless the step is given


class Peeked:
    """A ``Series`` whose ``first`` flow is at hand, and is held only until it is asked for."""

    def __init__(self, series: Series, first: Flow) -> None:
        self._series, self._first = series, [first]

    @property
    def first(self) -> Flow:
        return self._first[0]

    def __call__(self, step: int) -> Flow:
        return self._first.pop() if self._first else self._series(step)


class March:
    """Takes the seeds of ``releases``, which come in order, from their times to the end.

    The time steps are either fetched, by ``through``, or come one by one to ``on_to``; the
    particles take the same paths. Every method is collective.
    """

    def __init__(
        self, engine: Engine, timing: Timing, releases: Iterator[tuple[float, Seeds]]
    ) -> None:
        self._engine, self._timing, self._releases = engine, timing, releases
        self._start, self._end = timing.sign * timing.start, timing.sign * timing.end
        self._now, self._release = self._start, next(releases, None)
        self._held: dict[int, tuple[float, StepLimit]] = {}  # each step's time, and what it allows
        self._metric: Metric | None = None

    @property
    def now(self) -> float:
        """The time that the particles have reached."""
        return self._timing.sign * self._now

    @property
    def has_begun(self) -> bool:
        return self._now > self._start

    def through(self, times: Sequence[float], series: Series) -> None:
        """``series(n)`` is the flow at ``times[n]``. With fewer than two it is steady."""
        steps, size = self._timing.steps_of(times), self._timing.steps_in_memory
        self._load(steps[0], times[steps[0]] if steps[1:] else 0, series(steps[0]))
        for at in range(1, max(len(steps), 2), size - 1):
            for step in steps[at : at + size - 1]:
                try:
                    self._load(step, times[step], series(step))
                except InputError as error:
                    raise type(error)(f"At time {times[step]:.10g}: {error}") from None
            self._cover(is_last=steps[-1] in self._held)

    def on_to(self, time: float, flow: Flow) -> None:
        """Take the next step of a running simulation. It is copied, to last until the one after."""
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
                self._cover(is_last=time >= self._end)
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
        self._held[step] = self._timing.sign * time, limit

    def _cover(self, is_last: bool) -> None:
        """Run through the steps that are held."""
        engine, sign, windows, start = self._engine, self._timing.sign, [], self._now
        levels: tuple[int, ...]
        for levels in list(itertools.pairwise(self._held)) or (tuple(self._held),):
            ends_here = is_last and levels[-1] == next(reversed(self._held))
            end = self._end if ends_here else self._held[levels[-1]][0]
            windows.append(self._window(levels, start, end))
            start = end

        def report(stopped: int) -> None:
            progress.report(0.9 * (self._now - self._start) / (self._end - self._start), "Tracing")

        rules = windows[-1].rules
        while self._release and sign * self._release[0] < end:
            engine.launch(self._release[1], [sign], rules, sign * self._release[0])
            self._release = next(self._releases, None)
        engine.run(windows, self._now, (self._end - end) / rules["step"], report)
        self._now = end
        self._keep_last()

    def _keep_last(self) -> None:
        self._engine.forget(list(self._held)[:-1])
        self._held = dict([self._held.popitem()])

    def _window(self, levels: tuple[int, ...], start: float, end: float) -> TimeWindow:
        """Its steps depend on its own ``levels`` alone, and so not on the time blocks."""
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
