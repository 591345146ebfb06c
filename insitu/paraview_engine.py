"""ParaView's ``vtkPVInSitu``, driven as Catalyst 2 drives it: producers, pipelines, and steps.

It can start only once in a process, cannot remove a pipeline, and never again runs one that has
failed. So it is given a single pipeline, ``parablocks_publish.py``, which calls ``resume``. The
scripts' own pipelines are run from there.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from vtkmodules.vtkCommonCore import vtkObject
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkParallelCore import vtkMultiProcessController

from parablocks.base.types import Communicator
from parablocks.bridge.pipeline import following, host
from parablocks.bridge.pipeline.time_steps import announce
from parablocks.comm import InputError, ParablocksError
from parablocks.comm.transport import all_ranks, library
from parablocks.insitu.sources import Step

if TYPE_CHECKING:
    from paraview.modules.vtkPVInSitu import vtkInSituPipelinePython


@dataclass
class _StepUnderWay:
    work: Callable[[], None]
    shows_messages: int  # VTK's setting from before the step
    error: BaseException | None = field(
        default_factory=lambda: ParablocksError("Catalyst has not run the step, and may say why.")
    )


_under_way: ContextVar[_StepUnderWay | None] = ContextVar("the step under way", default=None)


def start(comm: Communicator | None) -> None:
    """Start ParaView on the ranks of ``comm``, unless this is pvbatch, and load the plugin."""
    try:
        import paraview
        from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as engine
        from paraview.modules.vtkRemotingCore import vtkProcessModule
    except ImportError:
        raise ParablocksError(
            "Catalyst needs ParaView. Start the simulation with 'parablocks pvbatch --symmetric', "
            "or with a Python that can import paraview."
        ) from None
    if vtkProcessModule.GetProcessModule() is None:
        paraview.options.batch = paraview.options.symmetric = True
        _initialize(all_ranks() if comm is None else comm)
    elif host.rank_count() > 1 and not vtkProcessModule.GetSymmetricMPIMode():
        raise InputError("A simulation must run on every rank. Start pvbatch with --symmetric.")
    elif comm is not None and not _has_ranks_of(comm):
        raise InputError(
            f"ParaView runs on {host.rank_count()} ranks already, which are not the communicator's "
            f"{comm.Get_size()}. Start the simulation with plain Python, and import paraview later."
        )
    elif not engine.IsInitialized():
        own = vtkMultiProcessController.GetGlobalController()
        _initialize(host.communicator())
        vtkMultiProcessController.SetGlobalController(own)  # which ParaView's session has
    _set_up()


def pipeline_of(script: Path) -> vtkInSituPipelinePython:
    from paraview.modules.vtkPVInSitu import vtkInSituPipelinePython

    pipeline = vtkInSituPipelinePython()
    pipeline.SetFileName(str(script.absolute()))
    return pipeline


def feed(channel: str, data: vtkDataObject, time: float, extent: tuple[int, ...] | None) -> None:
    """Give ``data`` to the producer of ``channel``. Like Conduit's, it offers only this time."""
    from paraview import servermanager
    from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as engine

    if engine.GetProducer(channel) is None:
        engine.SetProducer(channel, servermanager.sources.PVTrivialProducer().SMProxy)
    producer = engine.GetProducer(channel).GetClientSideObject()
    producer.SetOutput(data)
    producer.SetWholeExtent(extent or (0, -1) * 3)
    announce(producer.GetOutputInformation(0), [time])
    engine.MarkProducerModified(channel)


def run_step(now: Step, work: Callable[[], None]) -> None:
    """Do ``work`` within Catalyst's step ``now``, where scripts can ask for the time."""
    from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as engine

    if _under_way.get():
        raise InputError("A Catalyst script cannot publish a step itself.")
    step = _StepUnderWay(work, vtkObject.GetGlobalWarningDisplay())
    _under_way.set(step)
    vtkObject.GlobalWarningDisplayOff()  # built without Conduit, it says so before every step
    try:
        engine.ExecutePipelines(*now)
    finally:
        vtkObject.SetGlobalWarningDisplay(step.shows_messages)
        _under_way.set(None)
    if step.error:
        raise step.error


def resume() -> None:
    """Do the work of ``run_step``. An exception cannot pass through Catalyst, so it is kept."""
    if step := _under_way.get():
        vtkObject.SetGlobalWarningDisplay(step.shows_messages)
        try:
            step.work()
            step.error = None
        except BaseException as error:
            step.error = error


def _initialize(comm: Communicator | None) -> None:
    from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as engine

    # Catalyst takes the communicator's Fortran handle, and ignores it where there is no MPI.
    if comm is None and importlib.util.find_spec("mpi4py"):
        comm = library().COMM_SELF
    handle = 0 if comm is None else comm.py2f()
    if "python_paths" in engine.Initialize.__doc__:  # which ParaView 5.11 lacks
        engine.Initialize(handle, [])
    else:
        engine.Initialize(handle)


@cache
def _set_up() -> None:
    from paraview import simple
    from paraview.catalyst import detail
    from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper

    # That module imports this name only if it is itself first imported by a Catalyst script.
    detail.vtkInSituInitializationHelper = vtkInSituInitializationHelper
    following.add_pipeline(Path(__file__).with_name("parablocks_publish.py"))
    if not hasattr(simple, "BlockThreshold"):
        plugin = resources.files("parablocks") / "plugin" / "plugin.xml"
        simple.LoadPlugin(str(plugin), ns=vars(simple))


def _has_ranks_of(comm: Communicator) -> bool:
    if (own := host.communicator()) is None:
        return bool(comm.Get_size() == 1)
    return library().Comm.Compare(own, comm) in (library().IDENT, library().CONGRUENT)
