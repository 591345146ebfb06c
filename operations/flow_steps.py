"""An operation's input as a flow over time: a series of steps, flow maps, or a simulation."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from parablocks.analysis.ftle.driver import FlowMapRun
from parablocks.analysis.pathlines.driver import PathlineRun
from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.datasets import FlowRequest
from parablocks.analysis.tracing.flows import GridChangeError
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.steps import PrefetchedSteps
from parablocks.operations.flow_reader import FlowReader, FlowSetup
from parablocks.operations.inputs import InputSteps, OperationInput
from parablocks.operations.time_span import TimeSpan

R = TypeVar("R", PathlineRun, FlowMapRun)


class FlowSteps(Generic[R]):
    """The flows that particles go through in one run of an operation. Collective."""

    setup: FlowSetup
    _kept_run: R | None = None
    _flows: PrefetchedSteps[Flow] | None = None

    def __init__(
        self,
        group: Group,
        given: OperationInput,
        reader: FlowReader,
        span: TimeSpan,
        *,
        with_others: bool,
    ) -> None:
        self._group, self._given, self._reader, self._span = group, given, reader, span
        steps = self._steps = given.steps()
        self.times, self._is_live = steps.times, steps.is_live
        self._are_maps = not steps.is_live and given.holds_flow_maps()
        self.is_steady = len(steps.times) < 2 and not (steps.is_live or self._are_maps)
        kept = given.run_to_resume(steps.times[0]) if steps.is_live else None
        if self._are_maps:
            self._open_maps(steps)
        elif not kept:
            self._open_first_step(steps, with_others)
        else:
            self._kept_run, self.setup = kept.run
            if kept.time < steps.times[0]:  # else the simulation may have taken its data back
                self._prefetch(steps, self._reader.later_flow(group, steps.current(), self.setup))

    def trace(self, new_run: Callable[[Flow, Timing], R]) -> R:
        """Take the particles of a simulation's run, or else of a new one, through all steps.

        If a grid turns out to move or to change, the run begins again on it as a mesh.
        """
        if self._is_live or self._are_maps or not (self._flows and _may_change(self._flows.first)):
            return self._trace(new_run)
        grid, timing = self._flows.first.grid, self._timing(self._flows.first)
        with suppress(GridChangeError):
            return self._trace(new_run)
        self.setup = self.setup._replace(request=self.setup.request._replace(as_mesh=True))
        step = self._steps.read(timing.steps_of(self.times)[0])
        self._prefetch(self._steps, self._reader.later_flow(self._group, step, self.setup))
        self._flows.first.grid = grid  # an output image still takes its points from that
        return self._trace(new_run)

    def _trace(self, new_run: Callable[[Flow, Timing], R]) -> R:
        if not (run := self._kept_run):
            assert self._flows
            run = new_run(self._flows.first, self._timing(self._flows.first))
        if self._flows:
            run.time_loop.advance(self._flows)
            if self._is_live:
                self._given.keep(self.times[0], (run, self.setup))
        return run

    def _timing(self, first: Flow) -> Timing:
        if self.is_steady:
            return self._span.steady_timing(first, self.setup.units.data)
        times = (*self.times, math.inf) if self._is_live else self.times
        timing = self._span.timing(times, self.setup.units.data)
        return replace(timing, method="hop", step=None) if self._are_maps else timing

    def _open_first_step(self, steps: InputSteps, with_others: bool) -> None:
        flow, self.setup = self._reader.first_flow(
            self._group,
            self._given,
            steps.current(),
            with_others=with_others,
            is_steady=self.is_steady,
        )
        if len(self.times) > 1:  # a date has told only now which step comes first
            first = self._timing(flow).steps_of(self.times)[0]
            if self.times[first] != self._span.requested_time(self.times):
                flow = self._reader.later_flow(self._group, steps.read(first), self.setup)
        self._prefetch(steps, flow)

    def _prefetch(self, steps: InputSteps, first: Flow) -> None:
        group, reader, setup = self._group, self._reader, self.setup

        def read(step: int) -> Flow:
            return reader.later_flow(group, steps.read(step), setup)

        self._flows = PrefetchedSteps(steps.times, read, first, steps.is_live)

    def _open_maps(self, steps: InputSteps) -> None:
        units = self._reader.data_units(self._group, self._given.units)
        maps = self._given.flow_maps(steps, self._reader.owner.BlocksPerRank, units)
        self.times = maps.times
        maps.limit_to(timing := self._span.timing(maps.times, units))
        flow = maps.read(timing.steps_of(maps.times)[0])
        self._flows = PrefetchedSteps(maps.times, maps.read, flow)
        request = FlowRequest(SelectedArray(False, flow.vectors, 3))
        self.setup = FlowSetup(request, maps.likenesses, flow.bounds, flow.metric, FlowUnits(units))


def _may_change(flow: Flow) -> bool:
    """Whether it is on a grid that could be taken as a mesh, since it does not wrap round."""
    return flow.grid is not None and bool(np.isfinite(flow.open_bounds()).all())
