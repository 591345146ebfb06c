"""What every filter does round its own work: ranks, checks, progress, abort and errors."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks import perf
from parablocks.base.types import Communicator
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline import failures, host
from parablocks.bridge.pipeline.agreement import Settings, refuse_disagreement
from parablocks.bridge.pipeline.collective import CollectiveAlgorithm, Stage
from parablocks.bridge.pipeline.parameters import (
    Declaration,
    Flag,
    Integer,
    Parameter,
    Port,
    Triple,
)
from parablocks.bridge.pipeline.properties import SnakeCaseProperties
from parablocks.bridge.pipeline.watch import watching
from parablocks.comm import Group, InputError, ParablocksError
from parablocks.comm.transport import PeerFailed
from parablocks.datamodel.fields import SelectedArray
from parablocks.perf import progress

D = TypeVar("D", bound=Declaration)


class Filter(SnakeCaseProperties, CollectiveAlgorithm):
    """A subclass declares its ports and parameters, and defines ``new_outputs`` and ``execute``."""

    OUTPUTS: tuple[str, ...] = ("Output",)
    automatic_array: SelectedArray | None = (
        None  # what the last run chose, since no array was named
    )
    _declarations: tuple[Declaration, ...] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        members = (member for base in cls.__mro__[::-1] for member in vars(base).values())
        found = (member for member in members if isinstance(member, Declaration))
        cls._declarations = tuple(sorted(found, key=lambda member: member.advanced))

    def __init__(self) -> None:
        super().__init__(nInputPorts=len(self.declared(Port)), nOutputPorts=len(self.OUTPUTS))
        self._communicator: Any = host.DEFAULT
        self._error = self._warning = ""
        self._shown: deque[tuple[str, int]] = deque(maxlen=8)  # the last warnings, with MTimes
        self._told = ("", 0)  # the last error, likewise
        self._has_failed_in_situ = False
        self._ranks: tuple[object, Group] = (host.DEFAULT, Group())

    @classmethod
    def declared(cls, kind: type[D]) -> list[D]:
        """The declarations of one kind: inherited ones first, and advanced ones last."""
        return [member for member in cls._declarations if isinstance(member, kind)]

    def new_outputs(self, data: Any) -> list[Any]:
        """Empty data objects of the types that the input ``data`` will give."""
        raise NotImplementedError

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        """Fill ``outputs``, on all ranks at once. An unconnected input is ``None``."""
        raise NotImplementedError

    def collaborators(self) -> Any:
        """The communicator of the ranks that take part in this run."""
        return self.GetCommunicator()

    def group_of(self, comm: Communicator | None) -> Group:
        """The same group from run to run, so that what it has set up is set up once."""
        ranks = None if comm is None else (comm, comm.Get_rank(), comm.Get_size())
        if ranks != self._ranks[0]:
            self._ranks[1].forget()
            self._ranks = ranks, Group(comm, remembers=True)
        return self._ranks[1]

    def start_over(self) -> None:
        """Drop all that is kept from run to run. Every rank does after a failure."""
        self._ranks[1].forget()

    def SetCommunicator(self, comm: Communicator | None) -> None:
        """Run on an mpi4py communicator, or with ``None`` on this rank alone."""
        self._communicator = comm
        self.Modified()

    def GetCommunicator(self) -> Any:
        """The communicator that was set, or else ParaView's; ``None`` in a serial run."""
        return host.communicator() if self._communicator is host.DEFAULT else self._communicator

    def GetOutput(self, port: int = 0) -> Any:
        return self.GetOutputDataObject(port)

    def SetInputData(self, data: Any) -> None:
        self.SetInputDataObject(0, data)

    def GetInputData(self, *place: Any) -> Any:
        """The first input's data. With arguments it is ``VTKPythonAlgorithmBase``'s method."""
        if place:
            return super().GetInputData(*place)
        return self.GetInputDataObject(0, 0) if self.GetTotalNumberOfInputConnections() else None

    def GetLastError(self) -> str:
        """Why the last run failed, in the same words on every rank. Empty after a good run."""
        return self._error

    def GetLastWarning(self) -> str:
        """What was odd about the last run, such as that nothing could be traced."""
        return self._warning

    def GetLastReport(self) -> str:
        """A table of what each rank did in the last run, from the filters that keep one."""
        return ""

    def warn(self, group: Group, text: str) -> None:
        """Add to the run's warnings. Each is shown once, and not again for each time step."""
        signed = self._signed(text)
        self._warning = f"{self._warning} {arrays.legible(text)}" if self._warning else signed
        if (signed, self.GetMTime()) not in self._shown:
            self._shown.append((signed, self.GetMTime()))
            if group.rank == 0:
                host.show(signed + "\n", is_error=False)

    def FillInputPortInformation(self, port: int, info: Any) -> int:
        # Asked for a vtkDataSet, VTK would run the filter once for each part of a composite,
        # and ranks with different numbers of parts would wait for each other for ever.
        info.Set(self.INPUT_REQUIRED_DATA_TYPE(), "vtkDataObject")
        info.Set(self.INPUT_IS_OPTIONAL(), int(self.declared(Port)[port].optional))
        return 1

    def FillOutputPortInformation(self, port: int, info: Any) -> int:
        info.Set(vtkDataObject.DATA_TYPE_NAME(), "vtkDataObject")
        return 1

    def RequestDataObject(self, request: Any, inputs: Any, outputs: Any) -> int:
        data = vtkDataObject.GetData(inputs[0], 0) if inputs else None
        for port, wanted in enumerate(self.new_outputs(data)):
            present = vtkDataObject.GetData(outputs, port)
            if present is None or present.GetClassName() != wanted.GetClassName():
                outputs.GetInformationObject(port).Set(vtkDataObject.DATA_OBJECT(), wanted)
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        results = [vtkDataObject.GetData(outputs, port) for port in range(len(self.OUTPUTS))]
        if self._stage is not Stage.FAILED_AHEAD:
            for image in (result for result in results if result.IsA("vtkImageData")):
                image.GetPointData().Initialize()  # VTK keeps the scalars of the run before
            data = [vtkDataObject.GetData(port, 0) for port in inputs]
            self._run(lambda group: self.execute(group, data, results))
        if self._error:
            _mute_next_error(self.GetExecutive())  # it would add ten lines on every rank
            self._empty_outputs()
        if self._must_run_again:  # or VTK would take the failed run for up to date
            for port in range(len(results)):
                outputs.GetInformationObject(port).Set(Pipeline.DATA_NOT_GENERATED(), 1)
        _mark_as_pieces(inputs, results)
        return int(not self._error)

    def _run(self, work: Callable[[Group], None]) -> None:
        """Do ``work`` on all ranks, if their inputs were made and their properties agree."""
        self._error = self._warning = ""
        self.automatic_array = None
        self._stage, self._must_run_again = Stage.RUNNING, False
        group = Group()
        try:
            group = self.group_of(self.collaborators())
            settings = Settings.of(self)
            failure = self._known_failure or self.input_failure(group)
            with (
                perf.phase(type(self).__name__, analysis=True),
                watching(self),
                group.comparing(failure or repr(settings)) as do_ranks_agree,
            ):
                # What only some ranks have to mend must make all of them run again.
                self._must_run_again = bool(failure) or not do_ranks_agree
                if failure:
                    raise InputError(failure)
                for parameter in self.declared(Parameter):
                    getattr(self, parameter.name)
                if not do_ranks_agree:
                    refuse_disagreement(group, settings)
                progress.report(0, type(self).__name__)
                work(group)
        except (Exception, KeyboardInterrupt, PeerFailed) as error:
            self._was_interrupted = isinstance(error, KeyboardInterrupt)
            self._fail(group, error)
        finally:
            self._stop_watching(Stage.IDLE)
        if self._must_run_again:
            self.Modified()
        self._told = self._error, self.GetMTime()

    def _signed(self, text: str) -> str:
        """``text`` after the filter's name, without the bytes of a file name that VTK refuses."""
        return f"{type(self).__name__}: {arrays.legible(text)}"

    def _fail(self, group: Group, error: BaseException) -> None:
        if not isinstance(error, PeerFailed):  # then the run has not begun
            self.start_over()
        (cause, details), collector = failures.explained(error), failures.collector.get()
        failures.let_go(error)
        self._error = self._signed(cause)
        if isinstance(error, PeerFailed):  # in a group round this one, which will tell of it
            if collector:
                collector.unrun.append(self)
            return
        text = f"{self._error}\n{arrays.legible(details)}"
        if collector:
            collector.errors.append(text.strip())
        if collector or self._has_failed_in_situ:
            return
        heard_of = isinstance(error.__cause__, ParablocksError)
        is_news = self._told != (self._error, self.GetMTime())  # ParaView 6 tries again at once
        if is_news and (group.rank == 0 or (details and not heard_of)):
            host.show(text, is_error=True)
        self._has_failed_in_situ = host.is_fed_by_simulation(self)  # which goes on
        if not self._has_failed_in_situ:
            host.fail_batch_run()


class BlockFilter(Filter):
    """A filter whose blocks talk to each other."""

    BlocksPerRank = Integer(
        "How many blocks each rank cuts its data into. The result does not depend on it.",
        default=1,
        least=1,
        advanced=True,
    )
    Periodic = Triple(
        "Which of the grid's three axes wrap round: the point after the last is the first.",
        each=Flag(""),
        advanced=True,
    )

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        """Every result depends on the whole of each input, however little is wanted downstream."""
        for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
            if info.Has(Pipeline.WHOLE_EXTENT()):
                info.Set(Pipeline.UPDATE_EXTENT(), info.Get(Pipeline.WHOLE_EXTENT()), 6)
            else:
                info.Remove(Pipeline.UPDATE_EXTENT())  # it would go on to the parts' sources
        return 1


def grid_port() -> Port:
    """The input of a ``BlockFilter`` that works on one grid."""
    return Port(
        "An image, a rectilinear grid, an axis-aligned structured grid, or a composite of them "
        "that tiles one grid.",
        types=("vtkImageData", "vtkRectilinearGrid", "vtkStructuredGrid"),
    )


def _mark_as_pieces(inputs: Any, results: list[Any]) -> None:
    """Note on each grid which extent all ranks have made between them.

    VTK notes it only on the ports that were asked for. Asked for another, it would run the filter
    again on just those ranks that hold less than the whole, and they would wait for ever.
    """
    request = inputs[0].GetInformationObject(0) if inputs else None
    if request and request.Get(Pipeline.UPDATE_NUMBER_OF_PIECES()) > 1:
        extent = request.Get(Pipeline.UPDATE_EXTENT())
        for grid in filter(datasets.is_structured, results if extent else ()):
            grid.GetInformation().Set(vtkDataObject.ALL_PIECES_EXTENT(), extent, 6)


def _mute_next_error(speaker: Any) -> None:
    tag: int = speaker.AddObserver("ErrorEvent", lambda caller, _: caller.RemoveObserver(tag))
