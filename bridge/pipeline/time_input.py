"""The part of a filter that goes through time: where its steps come from, and its run in situ."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.bridge.pipeline import following, host
from parablocks.bridge.pipeline.parts import FilterPart
from parablocks.bridge.pipeline.time_steps import TimeSteps, announce, times_of
from parablocks.comm import Group, InputError
from parablocks.operations.inputs import KeptRun
from parablocks.operations.parameters import Declaration


class TimeInput(FilterPart):
    """Gives the filter of a ``TimeOperation`` its input as a source of steps. The output has none.

    The scheduler and the commands look for this part under the name ``time_input``.

    Attributes:
        kept: The run that waits for a simulation's next step.
        maker: Under Catalyst, what has made the filter: an ``insitu.Catalyst`` or a script.
        has_missed_steps: Whether the simulation has had steps that the filter did not get.
    """

    kept: KeptRun | None = None
    maker: object = None
    has_missed_steps = False
    _last_seen = math.nan
    _first_offered = math.nan  # the time at which the filter was made, until its first run
    _is_only_advancing = False
    _fill: Callable[[], None] | None = None  # fills the outputs, if that has been put off

    @property
    def times(self) -> tuple[float, ...]:
        """The times that the input announces."""
        if not self.owner.GetNumberOfInputConnections(0):
            return ()
        return times_of(self.owner.GetInputInformation(0, 0))

    @property
    def latest_times(self) -> tuple[float, ...]:
        """The last two of ``times``, which under Catalyst's older adaptor grow with each step."""
        if not self.owner.GetNumberOfInputConnections(0):
            return ()
        info, key = self.owner.GetInputInformation(0, 0), Pipeline.TIME_STEPS()
        return tuple(key.Get(info, index) for index in range(key.Length(info))[-2:])

    def follows_simulation(self) -> bool:
        """Whether a simulation pushes the steps, so that the filter must be updated at each."""
        with suppress(InputError):  # the run will tell of it
            chosen: bool | None = self.owner.TimeSource
            return host.is_fed_by_simulation(self.owner) if chosen is None else chosen
        return False

    def steps(self, group: Group, *, are_kept: bool = True) -> TimeSteps:
        """This run's steps. If they ``are_kept``, each outlasts the next read. Collective."""
        self._fill = None
        live_time = self.present_time() if self.follows_simulation() else None
        steps = TimeSteps(self.owner, group, live_time, are_kept)
        if not group.same(steps.times):
            raise InputError("The ranks' inputs have different time steps. Check what feeds it.")
        return steps

    def present_time(self) -> float:
        """The simulation's time, which is the last that Catalyst announces."""
        times = self.latest_times
        if times and (len(times) == 1 or host.is_fed_by_simulation(self.owner)):
            return times[-1]
        info = self.owner.GetInputDataObject(0, 0).GetInformation()
        if not info.Has(vtkDataObject.DATA_TIME_STEP()):
            raise InputError(
                "TimeSource is Simulation, but the input has no time. Set DATA_TIME_STEP in its "
                "information."
            )
        return float(info.Get(vtkDataObject.DATA_TIME_STEP()))

    def has_seen(self, time: float) -> bool:
        """Whether the filter has run for Catalyst's step at ``time``, even if it failed."""
        return self._last_seen == time

    def run_to_resume(self, time: float) -> KeptRun | None:
        """The kept run, unless the settings have changed or ``time`` lies before its own."""
        if self.kept and self.kept.settings == self._settings() and self.kept.time <= time:
            return self.kept
        return None

    def keep(self, group: Group, time: float, run: object) -> None:
        """Keep ``run``, which has reached ``time``, for the simulation's next step."""
        if before := self.run_to_resume(time):
            offered = following.recent_times(self.owner) or self.latest_times
            self.has_missed_steps |= any(before.time < other < time for other in offered)
        self.has_missed_steps |= self._first_offered < time
        are_all_ranks_here = group.has_mpi == (self.owner.GetCommunicator() is not None)
        if self.has_missed_steps and are_all_ranks_here:
            self.owner.warn(
                group,
                "It has missed steps of the simulation, so its result differs from that of all "
                "steps. Unless it failed at them, let Catalyst run the script at every step, and "
                "give the script a parablocks.insitu.Scheduler.",
            )
        self._end_step(KeptRun(run, time, self._settings()))

    @contextmanager
    def only_advancing(self) -> Iterator[None]:
        """An update in this block takes the simulation's step, but need not fill the outputs.

        Paths and tracks grow with each step, and so would the cost of an update that filled them.
        """
        self._is_only_advancing = True
        try:
            yield
        finally:
            self._is_only_advancing = False

    def fill_when_wanted(self, fill: Callable[[], None]) -> None:
        """Call ``fill`` now, unless the filter is ``only_advancing``."""
        if self._is_only_advancing:
            self._fill = fill
        else:
            fill()

    def announce(self, given: vtkInformation, output: vtkInformation) -> None:
        announce(output, ())
        if self.maker is None and self.owner.GetNumberOfInputConnections(0):
            self.maker = following.watch(self.owner)
            if self.maker and math.isnan(self._last_seen):
                self._first_offered = self._latest_time()

    def request(self, inputs: list[vtkInformation]) -> None:
        """All inputs are asked for the same step, since they may share a source.

        Asked for any other time, Catalyst's source would run again, perhaps on freed memory.
        """
        if (latest := self.latest_times) and self.follows_simulation():
            time = latest[-1]
        elif len(latest) > 1:
            time = self.times[0]
        else:
            return
        for info in inputs:
            info.Set(Pipeline.UPDATE_TIME_STEP(), time)

    def after_run(self) -> None:
        """Outputs that were not filled are out of date, so the next update fills them."""
        for port in range(self.owner.GetNumberOfOutputPorts() if self._fill else 0):
            self.owner.GetOutputInformation(port).Set(Pipeline.DATA_NOT_GENERATED(), 1)

    def before_reading(self) -> None:
        if fill := self._fill:
            self._fill = None
            fill()

    def start_over(self) -> None:
        self._fill = None
        self._end_step(None)

    def _end_step(self, kept: KeptRun | None) -> None:
        self.kept, self._last_seen, self._first_offered = kept, self._latest_time(), math.nan

    def _latest_time(self) -> float:
        return max(self.latest_times[-1:], default=math.nan)

    def _settings(self) -> object:
        values = [each.in_words(self.owner) for each in self.owner.declared(Declaration)]
        return values, self.owner.GetCommunicator()
