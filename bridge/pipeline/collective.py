"""Keeping the ranks together where VTK would run a filter on only some of them.

Each rank has a pipeline of its own. VTK skips a filter on a rank where its input has failed, or
where nothing has changed. The other ranks would then wait for that one for ever.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from enum import Enum, auto
from typing import Any

from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base import linux
from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import host, upstream
from parablocks.bridge.pipeline.agreement import Settings, refuse_disagreement
from parablocks.comm import Group
from parablocks.comm.transport import PeerFailed


class Stage(Enum):
    """Where a filter is in an update of the pipeline."""

    IDLE = auto()
    WAITING = auto()  # for its inputs
    RUNNING = auto()
    FAILED_AHEAD = auto()  # on all ranks, before its turn came on this one


class CollectiveAlgorithm(VTKPythonAlgorithmBase):
    """The part of ``Filter`` that meets the other ranks even when VTK does not run it."""

    _error = ""
    _stage = Stage.IDLE
    _watch: upstream.Watch | None = None
    _known_failure = ""  # why the run that is about to begin must fail
    _was_requested = False  # whether VTK has set out to run it in the present update
    _was_interrupted = False  # by Ctrl-C, which cannot be raised through VTK
    _must_run_again = False  # whether the last run failed for a cause that only some ranks have

    def Update(self, *arguments: Any) -> Any:
        """VTK's method. All ranks of the communicator call it, even if nothing has changed."""
        return self._updated(super().Update, arguments)

    def UpdatePiece(self, *arguments: Any) -> Any:
        return self._updated(super().UpdatePiece, arguments)

    def UpdateTimeStep(self, *arguments: Any) -> Any:
        return self._updated(super().UpdateTimeStep, arguments)

    def ProcessRequest(self, request: Any, inputs: Any, outputs: Any) -> int:
        if request.Has(Pipeline.REQUEST_UPDATE_EXTENT()):  # the last before the inputs are made
            self._await_inputs()
        elif request.Has(Pipeline.REQUEST_DATA_OBJECT()) and self._stage is not Stage.WAITING:
            self._inform_inputs_early()
        return int(super().ProcessRequest(request, inputs, outputs))

    def input_failure(self, group: Group) -> str:
        """Why the inputs that this rank has now cannot be trusted; empty if they can."""
        culprits = filter(upstream.has_failed, upstream.algorithms_above(self))
        return next((upstream.described_failure(each, group) for each in culprits), "")

    def _updated(self, update: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Call one of VTK's ``Update`` methods in such a way that no rank is left waiting.

        An input may fail before this filter gets any request. And if something has changed on
        only some ranks, VTK runs the filter on only those.
        """
        filters = [*self._filters_above(), self]
        out_of_date = list(filter(upstream.is_out_of_date, filters))
        for filter_ in out_of_date:
            filter_._await_inputs()
        for filter_ in filters:
            filter_._was_interrupted = False
        self._was_requested = bool(out_of_date)
        try:
            result = update(*arguments)
        finally:
            for filter_ in out_of_date:
                filter_._stop_watching(Stage.IDLE)
        if interrupted := [each for each in filters if each._was_interrupted]:
            interrupted[0].Modified()  # so that it can be run again
            raise KeyboardInterrupt
        if not self._was_requested and not host.is_script_alone():
            self._confirm_up_to_date(filters)
        if any(each._must_run_again and each._rank_count() > 1 for each in filters):
            for filter_ in filters:  # so that all ranks begin the next update alike
                filter_.Modified()
        return result

    def _confirm_up_to_date(self, filters: list[CollectiveAlgorithm]) -> None:
        """Fail together with the ranks that run one of ``filters`` now, if there are any."""
        group = self.group_of(self.collaborators())
        if group.size == 1:
            return
        try:
            with group.comparing("up to date") as are_all_up_to_date:
                if not are_all_up_to_date:
                    refuse_disagreement(group, None, list(map(Settings.of, filters)))
        except PeerFailed:  # in a group round this one, which will tell of it
            pass
        except Exception as error:
            self._must_run_again = True
            self._fail(group, error)
            self._empty_outputs()

    def _inform_inputs_early(self) -> None:
        """For an update that begins at another's filter downstream, and not in ``_updated``.

        If a reader failed in the information pass, that update would end on this rank without a
        sign to this filter. But VTK tries that pass only once, and then goes on to the next one,
        where the failure is heard. ParaView always makes a pass of its own first.
        """
        if (
            linux.program_name().startswith(("pv", "paraview"))
            or Group(self.GetCommunicator()).size == 1
        ):
            return
        with closing(upstream.Watch(self, lambda *_: None)) as watch:
            for algorithm in watch.above:
                algorithm.GetExecutive().UpdateInformation()

    def _await_inputs(self) -> None:
        """VTK is about to update the inputs, and will run this filter unless one fails."""
        self._stop_watching(Stage.WAITING)
        self._was_requested = True
        self._watch = upstream.Watch(self, self._hear_of_failure)

    def _stop_watching(self, stage: Stage) -> None:
        if self._watch:
            self._watch.close()
        self._watch, self._stage, self._known_failure = None, stage, ""

    def _hear_of_failure(self, culprit: Any, reason: str) -> None:
        """``culprit`` has failed on this rank, so VTK will not run this filter here.

        The other ranks go on to the first filter that they run together, and wait there. This rank
        joins them at once, and they all fail. VTK then skips the later filters on every rank.
        """
        if self._stage is Stage.RUNNING:  # it is fetching a time step, and will fail by itself
            self._limit_waiting(culprit)
            return
        if any(filter_._stage is Stage.RUNNING for filter_ in self._filters_above()):
            return
        if culprit is self:
            self._known_failure = reason or "It could not prepare its run."
        for filter_ in (*self._filters_above(together=True), self):
            if filter_._stage is Stage.WAITING:
                filter_._fail_ahead_of_run(culprit)

    def _fail_ahead_of_run(self, culprit: Any) -> None:
        for earlier in self._filters_above(together=True):
            if earlier._stage is Stage.FAILED_AHEAD or (earlier is culprit and earlier._error):
                self._error = self._signed(f"Its input has failed. {earlier._error}")
                self._stop_watching(Stage.IDLE)  # all ranks know of it, and have been told
                break
        else:
            group = Group(self.collaborators())
            self._known_failure = self._known_failure or upstream.described_failure(culprit, group)
            self._limit_waiting(culprit)
            self._run(lambda _: None)
            self._stage = Stage.FAILED_AHEAD
        self._empty_outputs()

    def _limit_waiting(self, culprit: Any) -> None:
        if self._watch and (group := Group(self.collaborators())).size > 1:
            error = self._signed(upstream.described_failure(culprit, group))
            self._watch.end_run_if_ranks_are_stuck(culprit, error)

    def _filters_above(self, together: bool = False) -> list[CollectiveAlgorithm]:
        """Ours among those that feed this one; if ``together``, only those on all of its ranks."""
        found = [
            each
            for each in upstream.algorithms_above(self)
            if isinstance(each, CollectiveAlgorithm)
        ]
        if not together:
            return found
        return [each for each in found if each._rank_count() >= self._rank_count()]

    def _rank_count(self) -> int:
        return Group(self.collaborators()).size

    def _empty_outputs(self) -> None:
        for port in range(self.GetNumberOfOutputPorts()):
            if (output := upstream.output_of(self, port)) is not None:
                output.Initialize()

    def collaborators(self) -> Any:
        """The communicator of the ranks that take part in this run."""
        raise NotImplementedError

    def group_of(self, comm: Communicator | None) -> Group:
        raise NotImplementedError

    def _run(self, work: Callable[[Group], None]) -> None:
        """Open the group, and fail on all ranks if there is a known failure on any."""
        raise NotImplementedError

    def _fail(self, group: Group, error: BaseException) -> None:
        """Keep and show the error that all ranks have got."""
        raise NotImplementedError

    def _signed(self, text: str) -> str:
        raise NotImplementedError
