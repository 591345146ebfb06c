"""Taking particles through time, with only a block of time steps in memory."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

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
_FINEST_STEP = 1e-11  # of the times themselves


@dataclass(frozen=True)
class Timing:
    """From ``start`` to ``end``, which may lie before it, in steps of ``step``.

    With no ``step``, it is the time in which the fastest flow of the first time step crosses half
    an average cell, and at most a quarter of the time between two time steps. ``steps_in_memory``
    time steps make a time block.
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
        slack = _ROUNDING * (times[-1] - times[0])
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

    def for_flow(self, times: Sequence[float], flow: Flow, space: Space) -> Timing:
        """The same with a ``step``. Collective."""
        step = self.step
        if step is None:
            used = [times[n] for n in self.steps_of(times)] if len(times) > 1 else []
            longest = np.abs(np.diff(used)).min(initial=abs(self.end - self.start)) / 4
            fastest = flow.fastest()
            step = float(min(longest, space.spacing / 2 / fastest if fastest else math.inf))
        if step < _FINEST_STEP * max(abs(self.start), abs(self.end)):
            raise InputError(f"A time step of {step:g} is too short to add to {self.end:g}.")
        return replace(self, step=step)


def march(
    engine: Engine,
    times: Sequence[float],
    series: Series,
    timing: Timing,
    releases: Iterator[tuple[float, Seeds]],
) -> None:
    """Take the seeds of ``releases``, which come in order, from their times to the end. Collective.

    The engine has the first time step already, and ``timing`` has a step.
    """
    steps, sign = timing.steps_of(times), timing.sign
    now, end, rules = sign * timing.start, sign * timing.end, _rules(timing)
    release, first = next(releases, None), now

    def report(stopped: int) -> None:
        progress.report(0.9 * (now - first) / (end - first), "Tracing")

    for at in range(0, max(len(steps) - 1, 1), timing.steps_in_memory - 1):
        held = steps[at : at + timing.steps_in_memory]
        for step in held[1:]:
            try:
                engine.load(step, series(step))
            except InputError as error:
                raise type(error)(f"At time {times[step]:.10g}: {error}") from None
        legs = [Leg(rules, (0,))] if len(held) == 1 else []
        for pair in itertools.pairwise(held):
            begin, finish = (sign * times[step] for step in pair)
            legs.append(Leg(own := np.array([rules])[0], pair))
            own["level_time"], own["rate"] = begin, 1 / (finish - begin)
            own["leg_end"] = own["pause"] = end if pair[1] == steps[-1] else finish

        until = float(legs[-1].rules["pause"])
        while release and sign * release[0] < until:
            engine.launch(release[1], [sign], int(rules["stages"]), sign * release[0])
            release = next(releases, None)
        engine.run(legs, now, (end - until) / rules["step"], report)
        engine.forget(held[:-1])
        now = until


def release_times(timing: Timing, interval: float | None) -> Iterator[float]:
    """The start, and then one after every ``interval`` that leaves time for a step."""
    yield timing.start
    if interval:
        count = math.ceil(abs(timing.end - timing.start) / interval - SLIVER)
        yield from (timing.start + timing.sign * n * interval for n in range(1, count))


def _rules(timing: Timing) -> Any:
    rules = new_rules(timing.method)
    rules["in_time"], rules["step"] = True, timing.step
    rules["first_time"] = timing.sign * timing.start
    rules["max_time"] = rules["leg_end"] = rules["pause"] = timing.sign * timing.end
    return rules
