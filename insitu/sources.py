"""Updating what a script has made: ParaView's filters and extractors, or plain VTK algorithms."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.bridge.pipeline.following import followers, update_past_proxy
from parablocks.comm import InputError, ParablocksError

if TYPE_CHECKING:
    from paraview.servermanager import Proxy

Source: TypeAlias = "Proxy | vtkAlgorithm"


class Step(NamedTuple):
    """A step of the simulation: its number, ``timestep``, and its ``time``."""

    timestep: int
    time: float


Work = Callable[[Step], object]


def algorithm_of(source: Source) -> vtkAlgorithm:
    """The VTK object behind a proxy; anything else as it is."""
    return source.GetClientSideObject() if hasattr(source, "SMProxy") else source


def updated(source: Source, step: Step) -> vtkDataObject:
    """This rank's output of a proxy or an algorithm. Collective."""
    _update(source, step)
    return algorithm_of(source).GetOutputDataObject(getattr(source, "Port", 0))


def keep_up(follower: Source, step: Step) -> None:
    """Give ``step`` to a filter that follows the simulation, unless it has had that."""
    time_input = algorithm_of(follower).time_input
    if not time_input.has_seen(step.time):
        with time_input.only_advancing():
            _update(follower, step)


def _update(source: Source, step: Step) -> None:
    algorithm = algorithm_of(source)
    if algorithm is source:
        algorithm.Update()
    else:
        update_past_proxy(algorithm, step.time)
    if cause := getattr(algorithm, "GetLastError", str)():
        raise ParablocksError(cause)


def work_of(task: Source) -> tuple[str, Work]:
    """A name for ``task``, and what runs it. It may also be a function of the ``Step``."""
    if hasattr(task, "SMProxy"):
        if task.GetXMLName() == "Extractor":
            task.Enable = 0  # or Catalyst would run it too
            return _name_of(task), partial(_extract, task)
        if task.SMProxy.IsA("vtkSMSourceProxy"):
            return _name_of(task), lambda step: task.UpdatePipeline(step.time)
    elif hasattr(task, "GetOutputDataObject"):
        return type(task).__name__, partial(updated, task)
    elif callable(task):
        return getattr(task, "__name__", type(task).__name__), task
    raise InputError(
        f"A {type(task).__name__} is no task. Give a function, a filter or an extractor."
    )


def recorders(sources: Iterable[Source]) -> list[vtkAlgorithm]:
    """The filters among ``sources`` that save their state, and must be finished at the end."""
    return [each for each in map(algorithm_of, sources) if hasattr(type(each), "SaveCheckpoint")]


def checkpoint() -> None:
    """Save the particles of every BlockLagrangian, for a restart from this step. Collective."""
    for source in followers().values():
        for recorder in (each for each in recorders([source]) if each.time_input.kept):
            recorder.UpdateInformation()
            for time in recorder.time_input.latest_times[-1:]:  # it may not have had its turn
                keep_up(source, Step(0, time))
            recorder.SaveCheckpoint()


def _name_of(proxy: Proxy) -> str:
    manager = proxy.SMProxy.GetSessionProxyManager()
    names = (manager.GetProxyName(group, proxy.SMProxy) for group in ("sources", "extractors"))
    return str(next(filter(None, names), proxy.GetXMLName()))


def _extract(extractor: Proxy, step: Step) -> None:
    from paraview import servermanager
    from paraview.modules.vtkPVPythonCatalyst import vtkCPPythonScriptV2Helper

    options = vtkCPPythonScriptV2Helper.GetActiveInstance().GetOptions()
    controller = servermanager.vtkSMExtractsController()
    folder = options.GetProperty("ExtractsOutputDirectory").GetElement(0)
    controller.SetExtractsOutputDirectory(folder)
    controller.SetTimeStep(step.timestep)
    controller.SetTime(step.time)
    extractor.Enable = 1
    try:
        is_due = controller.IsTriggerActivated(extractor.SMProxy)
        if is_due and not controller.Extract(extractor.SMProxy):
            raise ParablocksError("ParaView has written no extract, and has said why.")
    finally:
        extractor.Enable = 0
