"""A filter's input as a flow over time: a series of steps, flow maps, or a simulation."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.time_loop import TimeLoop
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.steps import PrefetchedSteps
from parablocks.datamodel.units import DataUnits
from parablocks.filters.parallel.flow_reader import FlowReader, FlowSetup
from parablocks.filters.parallel.time_span import TimeSpan
from parablocks.io.vtk.flow_map_steps import FlowMapSteps
from parablocks.io.vtk.flow_maps import header_of


class ParticleRun(Protocol):
    """An analysis whose particles a loop takes through time."""

    time_loop: TimeLoop


R = TypeVar("R", bound=ParticleRun)


@dataclass(frozen=True)
class RunInSitu(Generic[R]):
    """What a filter keeps from one step of a simulation to the next."""

    particles: R
    setup: FlowSetup


class FlowSteps(Generic[R]):
    """The flows that particles go through in one update of a filter. Collective.

    Attributes:
        times: The times of the input's steps.
        is_steady: Whether there is only one step, and no more will come.
        setup: What the run's first step has settled.
    """

    def __init__(
        self,
        group: Group,
        time_input: TimeInput[RunInSitu[R]],
        reader: FlowReader,
        span: TimeSpan,
        *,
        with_others: bool,
    ) -> None:
        self._group, self._time_input, self._reader, self._span = group, time_input, reader, span
        steps = time_input.steps(group)
        self.times, self._is_live = steps.times, steps.is_live
        self._are_maps = not steps.is_live and header_of(group, steps.data) is not None
        self.is_steady = len(steps.times) < 2 and not (steps.is_live or self._are_maps)
        self._kept = time_input.run_to_resume(steps.times[0]) if steps.is_live else None
        self._flows: PrefetchedSteps[Flow] | None = None
        self.setup: FlowSetup
        if self._are_maps:
            self._open_maps(steps)
        elif not self._kept:
            self._open_first_step(steps, with_others)
        else:
            self.setup = self._kept.run.setup
            if self._kept.time < steps.times[0]:  # else the simulation may have taken its data back
                self._prefetch(steps, reader.later_flow(group, steps.current(), self.setup))

    @property
    def units(self) -> DataUnits:
        return self.setup.units.data

    @property
    def first(self) -> Flow:
        """The flow from which a new run is set up."""
        assert self._flows
        return self._flows.first

    def timing(self) -> Timing:
        """The timing of a new run."""
        if self.is_steady:
            return self._span.steady_timing(self.first, self.units)
        times = (*self.times, math.inf) if self._is_live else self.times
        timing = self._span.timing(times, self.units)
        return replace(timing, method="hop", step=None) if self._are_maps else timing

    def trace(self, new_run: Callable[[], R]) -> R:
        """Take the particles of a simulation's run, or else of a new one, through all steps."""
        run = self._kept.run.particles if self._kept else new_run()
        if self._flows:
            run.time_loop.advance(self._flows)
            if self._is_live:
                self._time_input.keep(self._group, self.times[0], RunInSitu(run, self.setup))
        return run

    def _open_first_step(self, steps: TimeSteps, with_others: bool) -> None:
        flow, self.setup = self._reader.first_flow(
            self._group, steps.current(), with_others=with_others, is_steady=self.is_steady
        )
        if len(self.times) > 1:  # a date has told only now which step comes first
            first = self.timing().steps_of(self.times)[0]
            if self.times[first] != self._span.requested_time(self.times):
                flow = self._reader.later_flow(self._group, steps.read(first), self.setup)
        self._prefetch(steps, flow)

    def _prefetch(self, steps: TimeSteps, first: Flow) -> None:
        group, reader, setup = self._group, self._reader, self.setup

        def read(step: int) -> Flow:
            return reader.later_flow(group, steps.read(step), setup)

        self._flows = PrefetchedSteps(steps.times, read, first, steps.is_live)

    def _open_maps(self, steps: TimeSteps) -> None:
        units = self._reader.data_units(self._group)
        maps = FlowMapSteps(self._group, steps, self._reader.filter.BlocksPerRank, units)
        self.times = maps.times
        maps.limit_to(timing := self._span.timing(maps.times, units))
        flow = maps.read(timing.steps_of(maps.times)[0])
        self._flows = PrefetchedSteps(maps.times, maps.read, flow)
        vectors = SelectedArray(False, flow.vectors, 3)
        self.setup = FlowSetup(vectors, maps.specs, flow.bounds, flow.metric, FlowUnits(units))
