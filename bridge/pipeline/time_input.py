"""The part of a filter that goes through time: where its steps come from, and its run in situ."""

from __future__ import annotations

import math
from contextlib import suppress

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.parts import FilterPart
from parablocks.bridge.pipeline.time_steps import TimeSteps, announce, times_of
from parablocks.comm import Group, InputError
from parablocks.operations.inputs import KeptRun
from parablocks.operations.parameters import Declaration


class TimeInput(FilterPart):
    """Gives the filter of a ``TimeOperation`` its input as a source of steps. The output has none.

    The scheduler and the commands look for this part under the name ``time_input``.
    """

    kept: KeptRun | None = None
    _has_missed_steps = False
    _last_seen = math.nan

    @property
    def times(self) -> tuple[float, ...]:
        """The times that the input announces."""
        if not self.owner.GetNumberOfInputConnections(0):
            return ()
        return times_of(self.owner.GetInputInformation(0, 0))

    def follows_simulation(self) -> bool:
        """Whether a simulation pushes the steps, so that the filter must be updated at each."""
        with suppress(InputError):  # the run will tell of it
            chosen: bool | None = self.owner.TimeSource
            return host.is_fed_by_simulation(self.owner) if chosen is None else chosen
        return False

    def steps(self, group: Group, *, are_kept: bool = True) -> TimeSteps:
        """This run's steps. If they ``are_kept``, each outlasts the next read. Collective."""
        live_time = self.present_time() if self.follows_simulation() else None
        steps = TimeSteps(self.owner, group, live_time, are_kept)
        if not group.same(steps.times):
            raise InputError("The ranks' inputs have different time steps. Check what feeds it.")
        return steps

    def present_time(self) -> float:
        """The simulation's time. Catalyst announces all that there have been, but has the last."""
        if (times := self.times) and (len(times) == 1 or host.is_fed_by_simulation(self.owner)):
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
            self._has_missed_steps |= any(before.time < other < time for other in self.times[-2:])
        are_all_ranks_here = group.has_mpi == (self.owner.GetCommunicator() is not None)
        if self._has_missed_steps and are_all_ranks_here:
            self.owner.warn(
                group,
                "It has missed steps of the simulation, which costs accuracy. Unless it failed at "
                "them, give the script a parablocks.insitu.Scheduler, which updates it at each.",
            )
        self._end_step(KeptRun(run, time, self._settings()))

    def announce(self, given: vtkInformation, output: vtkInformation) -> None:
        announce(output, ())

    def request(self, inputs: list[vtkInformation]) -> None:
        """All inputs are asked for the same step, since they may share a source."""
        if len(times := self.times) > 1:
            time = times[-1] if self.follows_simulation() else times[0]
            for info in inputs:
                info.Set(Pipeline.UPDATE_TIME_STEP(), time)

    def start_over(self) -> None:
        self._end_step(None)

    def _end_step(self, kept: KeptRun | None) -> None:
        self.kept, self._last_seen = kept, max(self.times[-1:], default=math.nan)

    def _settings(self) -> object:
        values = [each.in_words(self.owner) for each in self.owner.declared(Declaration)]
        return values, self.owner.GetCommunicator()
