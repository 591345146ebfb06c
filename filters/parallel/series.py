"""The filters that go through time. They fetch the steps, or a simulation brings them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis.tracing import Timing
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.march import March, Peeked
from parablocks.analysis.tracing.timing import Series
from parablocks.bridge import datasets
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.input_units import InputUnits
from parablocks.bridge.pipeline.parameters import (
    LARGEST_REAL,
    Choice,
    Integer,
    Interval,
    Moment,
    Parameter,
    TimeText,
)
from parablocks.bridge.pipeline.time_steps import TimeSteps, announce, times_of
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.units import DataUnits
from parablocks.filters.parallel.tracing import FlowFilter, Reading, TracingFilter
from parablocks.io.vtk.flow_maps import MapSeries, header_of


class _Going(NamedTuple):
    settings: object
    time: float
    run: Any


class SeriesFilter(FlowFilter):
    """One whose output has no time steps of its own."""

    TAKES_STEADY_FLOW = False

    TimeSource = Choice(
        "Time Steps fetches the input's steps itself. Simulation takes the one that the input has "
        "at each update, and goes on from the last. Auto is Simulation under Catalyst.",
        default="Auto",
        options={"Auto": None, "Time Steps": False, "Simulation": True},
        advanced=True,
    )

    def __init__(self) -> None:
        super().__init__()
        self._going: _Going | None = None
        self._has_missed_steps, self._seen = False, math.nan

    def follows_simulation(self) -> bool:
        """If so, it must be updated at every step."""
        with suppress(InputError):  # the run will tell of it
            return host.is_fed_by_simulation(self) if self.TimeSource is None else self.TimeSource
        return False

    def has_seen(self, time: float) -> bool:
        """Whether it has run for Catalyst's step at ``time``, for good or ill."""
        return self._seen == time

    def start_over(self) -> None:
        super().start_over()
        self._go_on_with(None)

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        announce(outputs.GetInformationObject(0), ())
        return 1

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        """All inputs are asked for the same step, since they may share a source."""
        if len(times := self.times()) > 1:
            time = times[-1] if self.follows_simulation() else self.first_time(times)
            for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
                info.Set(Pipeline.UPDATE_TIME_STEP(), time)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def times(self) -> tuple[float, ...]:
        if not self.GetNumberOfInputConnections(0):
            return ()
        return times_of(self.GetInputInformation(0, 0))

    def first_time(self, times: Sequence[float]) -> float:
        return times[0]

    def present_time(self) -> float:
        """A simulation's. Catalyst announces all that there have been, but has only the last."""
        if (times := self.times()) and (len(times) == 1 or host.is_fed_by_simulation(self)):
            return times[-1]
        info = self.GetInputDataObject(0, 0).GetInformation()
        if not info.Has(vtkDataObject.DATA_TIME_STEP()):
            raise InputError(
                "TimeSource is Simulation, but the input has no time. Set DATA_TIME_STEP in its "
                "information."
            )
        return float(info.Get(vtkDataObject.DATA_TIME_STEP()))

    def going(self, time: float) -> tuple[Any, bool]:
        """The run to go on with, and whether it is at ``time`` already.

        There is none after a failure or a change of settings, or if the time has gone back.
        """
        if self._going and self._going.settings == self._settings() and self._going.time <= time:
            return self._going.run, self._going.time == time
        return None, False

    def keep(self, group: Group, time: float, run: Any) -> None:
        """Keep ``run``, which has reached ``time``, for the simulation's next step."""
        before = self._going.time if self.going(time)[0] and self._going else time
        self._has_missed_steps |= any(before < other < time for other in self.times()[-2:])
        if self._has_missed_steps and group.has_mpi == (self.GetCommunicator() is not None):
            self.warn(
                group,
                "It has missed steps of the simulation, which costs accuracy. Unless it failed at "
                "them, give the script a parablocks.insitu.Scheduler, which updates it at each.",
            )
        self._go_on_with(_Going(self._settings(), time, run))

    def _go_on_with(self, going: _Going | None) -> None:
        self._going, self._seen = going, max(self.times()[-1:], default=math.nan)

    def _settings(self) -> object:
        values = [parameter.stored(self) for parameter in self.declared(Parameter)]
        return repr(values), self.GetVectors(), self.GetCommunicator()


class TimeFilter(TracingFilter, SeriesFilter):
    """One that takes particles from one time to another. Its input may also be flow maps."""

    StartTime = Moment(
        "When the particles set out. -inf is the data's first time, and inf its last.",
        default=-math.inf,
    )
    EndTime = Moment(
        "When they stop; by default at the data's last time. Before StartTime, they run backward.",
        default=math.inf,
    )
    StartDate = TimeText("StartTime as an ISO date in the data's calendar, such as 2020-01-31.")
    EndDate = TimeText("EndTime as an ISO date.", advanced=True)
    Duration = TimeText(
        "How long they move, such as '10 days', in place of EndTime. If it is negative they run "
        "backward, by default from the data's last time."
    )
    TimeStep = Interval(
        "The duration of a step. 0 cuts the time between two of the data's steps into four or "
        "more, and shorter still for each particle that would cross more than a cell.",
        least=0,
    )
    IntegratorType: Choice[Literal["rk2", "rk4"]] = Choice(
        "The method.",
        default="Runge-Kutta 4",
        options={"Runge-Kutta 2": "rk2", "Runge-Kutta 4": "rk4"},
        advanced=True,
    )
    TimeStepsInMemory = Integer(
        "How many of the data's steps make a time block. With more, ranks wait less for each "
        "other. The result does not depend on it.",
        default=2,
        least=2,
        advanced=True,
    )

    def first_time(self, times: Sequence[float]) -> float:
        """As far as that is known before the data's units are."""
        with suppress(InputError):  # the run will tell of it
            return times[Timing(*self.span(times, DataUnits())).steps_of(times)[0]]
        return times[0]

    def timing(self, times: Sequence[float], units: DataUnits) -> Timing:
        step = self.time_in(units, "TimeStep") or None
        start, end = self.span(times, units)
        return Timing(start, end, step, self.IntegratorType, self.TimeStepsInMemory, units)

    def span(self, times: Sequence[float], units: DataUnits) -> tuple[float, float]:
        """The start and the end. An infinite one stands for the first or the last of ``times``."""

        def finite(time: float) -> float:
            return time if is_set(time) else times[0 if time < 0 else -1]

        start, end = self.moment("Start", units), self.moment("End", units)
        if not self.Duration.strip():
            return finite(start), finite(end)
        duration = dates.duration_in(self.Duration, units)
        if is_set(start) and is_set(end):
            raise InputError("A start, an end and a Duration are all set. Leave out one of them.")
        if is_set(end):
            return end - duration, end
        if end < 0:  # toward the data's first time
            duration = -abs(duration)
        start = times[-1] if duration < 0 and not is_set(start) else finite(start)
        return start, start + duration

    def moment(self, which: Literal["Start", "End"], units: DataUnits) -> float:
        """What is set as a time or as a date. It is infinite if neither is."""
        time, date = self.time_in(units, f"{which}Time"), getattr(self, f"{which}Date").strip()
        if date and is_set(time):
            raise InputError(f"Both {which}Time and {which}Date are set. Leave out one of them.")
        return dates.time_of(date, units) if date else time


def is_set(time: float) -> bool:
    return abs(time) < LARGEST_REAL


class Input:
    """A filter's input as flows: a simulation's present step, flow maps, or a series of steps.

    ``flows.first`` is at hand for a new run. One that has had this step does not look at the data
    again, which a simulation may have taken back. Collective.
    """

    def __init__(self, filter_: TimeFilter, group: Group, alone: bool) -> None:
        self._filter, self._group = filter_, group
        self.is_live = filter_.follows_simulation()
        self.times = (filter_.present_time(),) if self.is_live else filter_.times()
        if not group.same(self.times):
            raise InputError("The ranks' inputs have different time steps. Check what feeds it.")
        steps = TimeSteps(filter_, group)
        data = filter_.GetInputDataObject(0, 0)
        self._maps: MapSeries | None = None
        going, self._is_there = filter_.going(self.times[0]) if self.is_live else (None, False)
        self.earlier_run: Any = None
        self.reading: Reading
        if going:
            self.earlier_run, self.reading = going
            if not self._is_there:
                parts = datasets.populated(group, data)
                self.flows = Peeked(
                    self._fetcher(steps), filter_.later_flow(group, parts, self.reading)
                )
            return
        if not self.is_live and header_of(group, data):
            self._open_maps(data, steps)
            return
        parts = steps.current() if self.times[1:] else datasets.populated(group, data)
        flow, self.reading = filter_.first_flow(group, parts, alone=alone, is_steady=self.is_steady)
        fetched = self._fetcher(steps)
        if self.times[1:]:  # a date has told only now which step comes first
            first = self.timing().steps_of(self.times)[0]
            if self.times[first] != filter_.first_time(self.times):
                flow = fetched(first)
        self.flows = Peeked(fetched, flow)

    def _fetcher(self, steps: TimeSteps) -> Series:
        filter_, group, times, reading = self._filter, self._group, self.times, self.reading
        return lambda step: filter_.later_flow(group, steps.at(times[step]), reading)

    def _open_maps(self, data: Any, steps: TimeSteps) -> None:
        filter_, group = self._filter, self._group
        units = filter_.data_units(group, InputUnits(filter_))
        self._maps = maps = MapSeries(group, data, self.times, steps, filter_.BlocksPerRank, units)
        self.times = maps.times
        maps.cover(timing := filter_.timing(self.times, units))
        flow = maps(timing.steps_of(self.times)[0])
        self.flows = Peeked(maps, flow)
        vectors = SelectedArray(False, flow.vectors, 3)
        self.reading = Reading(
            vectors, maps.specs, flow.bounds, flow.metric, FlowUnits(units), True
        )

    @property
    def units(self) -> DataUnits:
        return self.reading.units.data

    @property
    def is_steady(self) -> bool:
        return len(self.times) < 2 and not self.is_live

    def timing(self) -> Timing:
        timing = self._filter.timing(
            (*self.times, math.inf) if self.is_live else self.times, self.units
        )
        return replace(timing, method="hop", step=None) if self._maps else timing

    def drive(self, run: Any) -> None:
        """Take the particles of ``run`` through all that there is."""
        march: March = run.march
        if not self.is_live:
            march.through(self.times, self.flows)
        elif not self._is_there:
            march.on_to(time := self.times[0], self.flows(0))
            self._filter.keep(self._group, time, (run, self.reading))
