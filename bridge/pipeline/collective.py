"""Running a filter on all ranks together, also where VTK would run it on only some of them.

Each rank has a pipeline of its own. VTK skips a filter on a rank where its input has failed, or
where nothing has changed, and the other ranks would wait for that one for ever. So every rank meets
the others once in each update, in one of three ways:

1. Usually VTK runs the filter, and the rank meets them in ``_run``.
2. If an input fails here, ``_on_failure_upstream`` calls ``_run`` at once, and all ranks fail.
3. If nothing has changed here, ``_confirm_up_to_date`` meets them. If one of them runs, all fail.

The author of a filter needs none of this: ``algorithm.py`` has what a subclass sees.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from enum import Enum, auto
from typing import TypeAlias, TypeVar

from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkInformation, vtkInformationVector
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks import perf
from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import failures, host, upstream
from parablocks.bridge.pipeline.properties import SnakeCaseProperties
from parablocks.comm import Group, InputError, ParablocksError
from parablocks.comm.group import is_shared
from parablocks.comm.transport import PeerFailed
from parablocks.operations.agreement import FilterSettings, refuse_disagreement
from parablocks.operations.parameters import Parameter

T = TypeVar("T")
InputPorts = tuple[vtkInformationVector, ...]  # for each, the information of its connections
OutputPorts: TypeAlias = vtkInformationVector  # the information of each

_DATA_OBJECT, _UPDATE_EXTENT = Pipeline.REQUEST_DATA_OBJECT(), Pipeline.REQUEST_UPDATE_EXTENT()
_DATA = Pipeline.REQUEST_DATA()
_METHODS = {
    _DATA_OBJECT: "RequestDataObject",
    Pipeline.REQUEST_INFORMATION(): "RequestInformation",
    _UPDATE_EXTENT: "RequestUpdateExtent",
    _DATA: "RequestData",
}


class UpdateStage(Enum):
    """Where a filter is in an update of the pipeline."""

    IDLE = auto()
    WAITING = auto()  # for its inputs
    RUNNING = auto()
    FAILED_EARLY = auto()  # on all ranks, before its turn came on this one


class CollectiveAlgorithm(SnakeCaseProperties, VTKPythonAlgorithmBase):
    """The part of ``Filter`` that knows its ranks, and keeps them in step."""

    _communicator: Communicator | None = host.DEFAULT
    _error = _warning = ""  # of the last run
    _stage = UpdateStage.IDLE
    _watch: upstream.FailureWatch | None = None
    _known_failure = ""  # why the run that is about to begin must fail
    _was_requested = False  # whether VTK has set out to run it in the present update
    _was_interrupted = False  # by Ctrl-C, which cannot be raised through VTK
    _must_run_again = False  # whether the last run failed for a cause that only some ranks have

    def __init__(self, input_ports: int, output_ports: int) -> None:
        super().__init__(nInputPorts=input_ports, nOutputPorts=output_ports)
        self._reporter = failures.FilterReporter()
        self._kept_group = Group()
        self._kept_ranks: object = host.DEFAULT  # those that the group was made for

    def SetCommunicator(self, comm: Communicator | None) -> None:
        """Run on an mpi4py communicator, or with ``None`` on this rank alone."""
        self._communicator = comm
        self.Modified()

    def GetCommunicator(self) -> Communicator | None:
        """The communicator that was set, or else ParaView's; ``None`` in a serial run."""
        return host.communicator() if self._communicator is host.DEFAULT else self._communicator

    def note_change(self) -> None:
        self.Modified()

    def collaborators(self) -> Communicator | None:
        """The communicator of the ranks that take part in this run."""
        return self.GetCommunicator()

    def group_of(self, comm: Communicator | None) -> Group:
        """The same group from run to run, so that what it has set up is set up once."""
        ranks = None if comm is None else (comm, comm.Get_rank(), comm.Get_size())
        if ranks != self._kept_ranks:
            self._kept_group.forget()
            self._kept_ranks, self._kept_group = ranks, Group(comm, remembers=True)
        return self._kept_group

    def start_over(self) -> None:
        """Drop all that is kept from run to run. Every rank does after a failure."""
        self._kept_group.forget()

    def input_failure(self, group: Group) -> str:
        """Why the inputs that this rank has now cannot be trusted; empty if they can."""
        culprits = filter(upstream.has_failed, upstream.algorithms_above(self))
        return next((upstream.described_failure(each, group) for each in culprits), "")

    # 1. The usual run

    def _run(self, work: Callable[[Group], None]) -> None:
        """Do ``work`` on all ranks, if their inputs were made and their properties agree."""
        self._error = self._warning = ""
        self._stage, self._must_run_again = UpdateStage.RUNNING, False
        group = Group()
        try:
            group = self.group_of(self.collaborators())
            settings = FilterSettings.of(self)
            failure = self._known_failure or self.input_failure(group)
            with (
                perf.phase(type(self).__name__, analysis=True),
                host.showing_progress(self),
                group.comparing(failure or repr(settings)) as do_ranks_agree,
            ):
                # What only some ranks have to mend must make all of them run again.
                self._must_run_again = bool(failure) or not do_ranks_agree
                if failure:
                    raise InputError(failure)
                for parameter in self.declared(Parameter):
                    getattr(self, parameter.name)  # which checks the value
                if not do_ranks_agree:
                    refuse_disagreement(group, settings)
                perf.progress.report(0, type(self).__name__)
                work(group)
        except (Exception, KeyboardInterrupt, PeerFailed) as error:
            if not (is_shared(error) or isinstance(error, ParablocksError | PeerFailed)):
                raise  # to ``_fail_alone``
            self._was_interrupted = isinstance(error, KeyboardInterrupt)
            if not isinstance(error, PeerFailed):  # then the run has not begun
                self.start_over()
            self._error = self._reporter.fail(self, group, error)
        finally:
            self._enter(UpdateStage.IDLE)
        if self._must_run_again:
            self.Modified()
        self._reporter.note_end_of_run(self, self._error)

    def _fail_alone(self, error: BaseException) -> None:
        """Report an ``error`` from outside the run's group, which no other rank knows of."""
        self._was_interrupted = isinstance(error, KeyboardInterrupt)
        self._enter(UpdateStage.IDLE)
        self.start_over()
        self._empty_outputs()
        self._error = self._reporter.fail_alone(self, self.collaborators(), error)

    def _enter(self, stage: UpdateStage) -> None:
        """Go on to ``stage``, and stop watching the inputs."""
        if self._watch:
            self._watch.close()
        self._watch, self._stage, self._known_failure = None, stage, ""

    def _empty_outputs(self) -> None:
        for port in range(self.GetNumberOfOutputPorts()):
            if (output := upstream.output_of(self, port)) is not None:
                output.Initialize()

    # 2. An input fails on this rank

    def ProcessRequest(
        self, request: vtkInformation, inputs: InputPorts, outputs: vtkInformationVector
    ) -> int:
        """Hand each of VTK's passes to its method."""
        asked = request.GetRequest()
        try:
            if asked is _UPDATE_EXTENT:  # the last pass before the inputs are made
                self._await_inputs()
            elif asked is _DATA_OBJECT and self._stage is not UpdateStage.WAITING:
                self._update_information_upstream()
            method = _METHODS.get(asked)
            return int(getattr(self, method)(request, inputs, outputs)) if method else 1
        except (Exception, KeyboardInterrupt) as error:
            is_watching = self._watch and self._stage is not UpdateStage.RUNNING
            if is_watching or asked not in (_UPDATE_EXTENT, _DATA):
                raise  # VTK reports it, which brings this rank to ``_on_failure_upstream``
            self._fail_alone(error)
            return 0

    def _await_inputs(self) -> None:
        """VTK is about to update the inputs, and will run this filter unless one fails."""
        self._enter(UpdateStage.WAITING)
        self._was_requested = True
        self._watch = upstream.FailureWatch(self, self._on_failure_upstream)

    def _update_information_upstream(self) -> None:
        """For an update that begins at one of VTK's filters downstream, and not in ``_update``.

        If a reader failed in the information pass, that update would end on this rank without a
        sign to this filter. But VTK tries that pass only once, and then goes on to the next one,
        where the failure is noticed. ParaView always makes a pass of its own first.
        """
        if host.is_paraview() or Group(self.GetCommunicator()).size == 1:
            return
        with closing(upstream.FailureWatch(self, lambda *_: None)) as watch:
            for algorithm in watch.above:
                algorithm.GetExecutive().UpdateInformation()

    def _on_failure_upstream(self, culprit: vtkAlgorithm, reason: str) -> None:
        """``culprit`` has failed on this rank, so VTK will not run this filter here.

        The other ranks go on to the first filter that they run together, and wait there. This rank
        joins them at once, and they all fail. VTK then skips the later filters on every rank.
        """
        if self._stage is UpdateStage.RUNNING:  # it fetches a time step, and will fail by itself
            self._limit_waiting(culprit)
            return
        if any(filter_._stage is UpdateStage.RUNNING for filter_ in self._filters_above()):
            return
        if culprit is self:
            self._known_failure = reason or "It could not prepare its run."
        for filter_ in (*self._filters_above_on_all_ranks(), self):
            if filter_._stage is UpdateStage.WAITING:
                filter_._fail_early(culprit)
                filter_._empty_outputs()

    def _fail_early(self, culprit: vtkAlgorithm) -> None:
        for earlier in self._filters_above_on_all_ranks():
            has_failed_early = earlier._stage is UpdateStage.FAILED_EARLY
            if has_failed_early or (earlier is culprit and earlier._error):
                self._error = failures.signed(self, f"Its input has failed. {earlier._error}")
                self._enter(UpdateStage.IDLE)  # all ranks know of it, and it has been shown
                return
        group = Group(self.collaborators())
        self._known_failure = self._known_failure or upstream.described_failure(culprit, group)
        self._limit_waiting(culprit)
        self._run(lambda _: None)
        self._stage = UpdateStage.FAILED_EARLY

    def _limit_waiting(self, culprit: vtkAlgorithm) -> None:
        if self._watch and (group := Group(self.collaborators())).size > 1:
            error = failures.signed(self, upstream.described_failure(culprit, group))
            self._watch.end_run_if_ranks_are_stuck(culprit, error)

    def _filters_above(self) -> list[CollectiveAlgorithm]:
        """The filters of Parablocks among those that feed this one."""
        return [a for a in upstream.algorithms_above(self) if isinstance(a, CollectiveAlgorithm)]

    def _filters_above_on_all_ranks(self) -> list[CollectiveAlgorithm]:
        return [each for each in self._filters_above() if each._rank_count() >= self._rank_count()]

    def _rank_count(self) -> int:
        return Group(self.collaborators()).size

    # 3. Nothing has changed on this rank

    def Update(self, *arguments: object) -> object:
        """VTK's method. All ranks of the communicator call it, even if nothing has changed."""
        return self._update(super().Update, arguments)

    def UpdatePiece(self, *arguments: object) -> object:
        return self._update(super().UpdatePiece, arguments)

    def UpdateTimeStep(self, *arguments: object) -> object:
        return self._update(super().UpdateTimeStep, arguments)

    def _update(self, update: Callable[..., T], arguments: tuple[object, ...]) -> T:
        """Call one of VTK's ``Update`` methods in such a way that no rank is left waiting."""
        filters = [*self._filters_above(), self]
        out_of_date = list(filter(upstream.is_out_of_date, filters))
        for filter_ in out_of_date:  # an input may fail before they get any request
            filter_._await_inputs()
        for filter_ in filters:
            filter_._was_interrupted = False
        self._was_requested = bool(out_of_date)
        try:
            result = update(*arguments)
        finally:
            for filter_ in out_of_date:
                filter_._enter(UpdateStage.IDLE)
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
                    refuse_disagreement(group, None, list(map(FilterSettings.of, filters)))
        except PeerFailed:  # in a group round this one, which will report it
            pass
        except Exception as error:
            self._must_run_again = True
            self.start_over()
            self._error = self._reporter.fail(self, group, error)
            self._empty_outputs()
