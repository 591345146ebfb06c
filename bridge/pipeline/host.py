"""The program that a filter finds itself in: ParaView or not, its ranks, its output, Catalyst."""

from __future__ import annotations

import importlib
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache

from vtkmodules.vtkCommonCore import vtkObject, vtkOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkParallelCore import vtkMultiProcessController

from parablocks.base import linux
from parablocks.base.types import Communicator
from parablocks.comm import AbortedError
from parablocks.comm.transport import library
from parablocks.perf import progress

DEFAULT = object()  # stands for ``communicator()`` where ``None`` means this rank alone

_LIBRARY_OF_ALGORITHMS = r"/lib(vtk(?:Filters|IO|Imaging|PVVTKExtensions)[A-Za-z0-9]*)[-.]"
_SECONDS_BETWEEN_REPORTS = 0.05


def is_paraview() -> bool:
    """Whether this is one of ParaView's programs."""
    return linux.program_name().startswith(("pv", "paraview"))


def is_interactive() -> bool:
    """Whether this is ParaView's GUI or a server, where a user changes properties and waits."""
    return linux.program_name() in ("paraview", "pvserver", "pvdataserver")


def is_gui() -> bool:
    """Whether this is ParaView's GUI, and not one of its programs for scripts or a server."""
    return linux.program_name().startswith("paraview")


def rank_count() -> int:
    """The number of MPI ranks in VTK's global controller."""
    controller = vtkMultiProcessController.GetGlobalController()
    if controller is None or not controller.IsA("vtkMPIController"):
        return 1
    return int(controller.GetNumberOfProcesses())


def is_script_alone() -> bool:
    """Whether this is a script that pvbatch runs on rank 0 only, while the other ranks stand by.

    They take part only in what ParaView does for a proxy, and then a session is active.
    """
    if linux.program_name() != "pvbatch" or rank_count() == 1:
        return False
    from paraview.modules.vtkRemotingCore import vtkProcessModule

    process = vtkProcessModule.GetProcessModule()
    return not (process is None or process.GetSymmetricMPIMode() or process.GetActiveSession())


def communicator() -> Communicator | None:
    """The mpi4py communicator of VTK's global controller; ``None`` on a single rank."""
    if rank_count() == 1:
        return None
    from vtkmodules.vtkParallelMPI4Py import vtkMPI4PyCommunicator

    controller = vtkMultiProcessController.GetGlobalController()
    comm = vtkMPI4PyCommunicator.ConvertToPython(controller.GetCommunicator())
    world = library().COMM_WORLD  # this object refuses a script that lacks --symmetric
    return world if comm == world else comm


@cache
def fail_batch_run(status: int = 1) -> None:
    """In pvbatch, which exits with 0 whatever a filter reports, set the exit status."""
    if linux.program_name() == "pvbatch":
        linux.exit_finally_with(status)


def input_algorithm(consumer: vtkAlgorithm, port: int = 0, index: int = 0) -> vtkAlgorithm:
    """What feeds one of the inputs of ``consumer``, as an object of its own class."""
    _import_algorithms()
    return consumer.GetInputAlgorithm(port, index)


@cache
def _import_algorithms() -> None:
    """Import the Python modules of the algorithms that ParaView has loaded as C++.

    If Python sees an object before the module of its class, VTK gives that class's name to a base
    class for good. The Python Calculator then fails, and so does a script that imports the class.
    """
    if not ("paraview" in sys.modules or is_paraview()):
        return
    for name in sorted(set(re.findall(_LIBRARY_OF_ALGORITHMS, linux.loaded_libraries()))):
        package = "paraview.modules" if name.startswith("vtkPV") else "vtkmodules"
        with suppress(ImportError):  # not every library has one
            importlib.import_module(f"{package}.{name}")


def origin_of(algorithm: vtkAlgorithm) -> vtkAlgorithm:
    """The source that the first inputs lead up to."""
    while algorithm.GetNumberOfInputPorts() and algorithm.GetNumberOfInputConnections(0):
        algorithm = input_algorithm(algorithm)
    return algorithm


def is_fed_by_simulation(algorithm: vtkAlgorithm) -> bool:
    """Whether the first input comes from Catalyst, through whatever filters."""
    algorithm = origin_of(algorithm)
    if algorithm.IsA("vtkPVTrivialProducer"):  # an ordinary script's has no time
        algorithm.UpdateInformation()  # each new step wipes it
        return bool(algorithm.GetOutputInformation(0).Has(Pipeline.TIME_STEPS()))
    return bool(algorithm.IsA("vtkConduitSource")) or channel_of(algorithm) is not None


def channel_of(source: vtkAlgorithm) -> vtkObject | None:
    """The proxy of ``source``, if it is the producer of one of Catalyst 2's channels."""
    in_situ = sys.modules.get("paraview.modules.vtkPVInSitu")
    if not (in_situ and in_situ.vtkInSituInitializationHelper.IsInitialized()):
        return None
    from paraview import servermanager

    for name, _ in servermanager.ProxyManager().GetProxiesInGroup("sources"):
        producer = in_situ.vtkInSituInitializationHelper.GetProducer(name)
        if producer is not None and producer.GetClientSideObject() is source:
            return producer
    return None


def show(text: str, *, is_error: bool) -> None:
    """Show ``text`` in VTK's output window; and on the terminal if Catalyst has silenced that."""
    window = vtkOutputWindow.GetInstance()
    (window.DisplayErrorText if is_error else window.DisplayWarningText)(text)
    if window.IsA("vtkPVGenericOutputWindow") and window.GetDisplayMode() == window.NEVER:
        print(text.rstrip(), file=sys.__stderr__, flush=True)


@contextmanager
def showing_progress(algorithm: vtkAlgorithm) -> Iterator[None]:
    """Inside the block, progress reports go to ``algorithm``, and raise if it is aborted."""
    next_report, last_text = 0.0, ""

    def report(fraction: float | None, text: str | None) -> None:
        nonlocal next_report, last_text
        if text is not None and text != last_text:
            next_report, last_text = 0.0, text
            algorithm.SetProgressText(f"{text} (hold Esc to abort)" if escape_is_down else text)
        if time.monotonic() >= next_report:
            algorithm.UpdateProgress(max(algorithm.GetProgress(), fraction or 0.01))
            next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            if escape_is_down and escape_is_down():
                raise AbortedError("Aborted.")
        if algorithm.GetAbortExecute():
            raise AbortedError("Aborted.")

    # In some versions the GUI's abort button does not reach filters, so the Esc key stands in.
    key = linux.escape_key() if is_gui() else nullcontext()
    with key as escape_is_down, progress.watched_by(report):
        yield
