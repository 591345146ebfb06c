"""Taking particles through time, with only a block of time steps in memory."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from parablocks.analysis.tracing.engine import Engine, Leg
from parablocks.analysis.tracing.flows import Flow, Space
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stages import SLIVER
from parablocks.analysis.tracing.stepping import new_rules, require_choice
from parablocks.comm import InputError
from parablocks.perf import progress

# The flow at the time step of some number. Each that is needed is asked for once, on all ranks.
Series = Callable[[int], Flow]

_ROUNDING = 1e-6  # of the data's span: a time that is no further outside counts as within
_SINGLE_ROUNDING = 2**-23  # of a time that a file holds as float32
_FINEST_STEP = 1e-12  # of the times themselves, so that a sliver of it can still be added
_FEWEST_STEPS = 4  # between two time steps, unless the step is given


@dataclass(frozen=True)
class Timing:
    """From ``start`` to ``end``, which may lie before it, in steps of ``step``.

    With no ``step``, the time between two time steps is cut into four or more equal steps, in each
    of which the fastest flow of both crosses at most half an average cell. ``steps_in_memory`` time
    steps make a time block.
    """

    start: float
    end: float
    step: float | None = None
    method: Literal["rk2", "rk4"] = "rk4"
    steps_in_memory: int = 2

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("rk2", "rk4"))
        if not math.isfinite(self.end - self.start) or self.start == self.end:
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
        if len(times) < 2:
            return range(1)
        if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
            raise InputError(f"The data's times must ascend, but they are {list(times)}.")
        span, largest = times[-1] - times[0], max(-times[0], times[-1])
        slack = max(_ROUNDING * span, min(_SINGLE_ROUNDING * largest, 1e-3 * span))
        for name, time in (("start", self.start), ("end", self.end)):
            if not times[0] - slack <= time <= times[-1] + slack:
                raise InputError(
                    f"The {name} time, {time:.10g}, is outside the data, whose times run from "
                    f"{times[0]:.10g} to {times[-1]:.10g}."
                )
        early, late = sorted((self.start, self.end))
        first = min(max(bisect.bisect_right(times, early) - 1, 0), len(times) - 2)
        last = min(max(bisect.bisect_left(times, late), first + 1), len(times) - 1)
        return range(first, last + 1)[:: self.sign]

    def longest_step(self, flow: Flow, space: Space) -> float:
        """The one that was given, or else what ``flow`` allows. Collective."""
        if self.step is not None:
            step, remedy = self.step, "Use a longer one, or count time from nearer the start."
        else:
            fastest = flow.fastest()
            step = space.spacing / 2 / fastest if fastest else math.inf
            remedy = (
                f"It is set by a velocity of {fastest:g}. If that stands for missing data, make it "
                "NaN; or else choose the time step yourself."
            )
        if step < self.finest_step:
            raise InputError(
                f"A time step of {step:g} is too short to add to {self.end:g}. {remedy}"
            )
        return step

    @property
    def finest_step(self) -> float:
        return _FINEST_STEP * max(abs(self.start), abs(self.end))


class March:
    """Takes particles through the time steps of a series. Every method is collective."""

    def __init__(
        self, engine: Engine, times: Sequence[float], series: Series, timing: Timing, first: Flow
    ) -> None:
        self._engine, self._times, self._series, self._timing = engine, times, series, timing
        self._steps, self._longest = timing.steps_of(times), dict[int, float]()
        self._start, self._end = timing.sign * timing.start, timing.sign * timing.end
        self._load(self._steps[0], first)

    def run(self, releases: Iterator[tuple[float, Seeds]]) -> None:
        """Take the seeds of ``releases``, which come in order, from their times to the end."""
        engine, sign, size = self._engine, self._timing.sign, self._timing.steps_in_memory
        now, release = self._start, next(releases, None)

        def report(stopped: int) -> None:
            progress.report(0.9 * (now - self._start) / (self._end - self._start), "Tracing")

        for at in range(0, max(len(self._steps) - 1, 1), size - 1):
            held = self._steps[at : at + size]
            for step in held[1:]:
                try:
                    self._load(step, self._series(step))
                except InputError as error:
                    raise type(error)(f"At time {self._times[step]:.10g}: {error}") from None
            legs = list(map(self._leg, itertools.pairwise(held))) or [self._leg((0,))]
            rules = legs[-1].rules
            until = float(rules["pause"])
            while release and sign * release[0] < until:
                engine.launch(release[1], [sign], int(rules["stages"]), sign * release[0])
                release = next(releases, None)
            engine.run(legs, now, (self._end - until) / rules["step"], report)
            engine.forget(held[:-1])
            now = until

    def _load(self, step: int, flow: Flow) -> None:
        self._engine.load(step, flow)
        self._longest[step] = self._timing.longest_step(flow, self._engine.space)

    def _leg(self, levels: tuple[int, ...]) -> Leg:
        """Its steps depend on its own ``levels`` alone, and so not on the time blocks."""
        timing, rules = self._timing, new_rules(self._timing.method)
        start, end = self._start, self._end
        if len(levels) > 1:
            begin, finish = (timing.sign * self._times[step] for step in levels)
            rules["level_time"], rules["rate"] = begin, 1 / (finish - begin)
            start = start if levels[0] == self._steps[0] else begin
            end = end if levels[1] == self._steps[-1] else finish
        rules["in_time"], rules["max_time"] = True, self._end
        rules["leg_end"] = rules["pause"] = end
        if timing.step:
            rules["first_time"], rules["step"] = self._start, timing.step
        else:
            longest = min(self._longest[step] for step in levels)
            step = (end - start) / max(math.ceil((end - start) / longest), _FEWEST_STEPS)
            rules["first_time"], rules["step"] = start, max(step, timing.finest_step)
        return Leg(rules, levels)


def release_times(timing: Timing, interval: float | None) -> Iterator[float]:
    """The start, and then one after every ``interval`` that leaves time for a step."""
    yield timing.start
    if interval:
        count = math.ceil(abs(timing.end - timing.start) / interval - SLIVER)
        yield from (timing.start + timing.sign * n * interval for n in range(1, count))
