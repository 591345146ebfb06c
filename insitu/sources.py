"""Updating what a script has made: ParaView's filters and extractors, or plain VTK algorithms."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.bridge.pipeline import host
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
    """This rank's output of a proxy or an algorithm. Collective.

    It goes past the proxy, which would scan every array upstream for the ranges in its panel.
    """
    algorithm, comm = algorithm_of(source), host.communicator()
    if algorithm is source:
        algorithm.Update()
    else:
        piece = (0, 1) if comm is None else (comm.Get_rank(), comm.Get_size())
        algorithm.UpdateTimeStep(step.time, *piece, 0)
    if cause := getattr(algorithm, "GetLastError", str)():
        raise ParablocksError(cause)
    return algorithm.GetOutputDataObject(getattr(source, "Port", 0))


def keep_up(follower: Source, step: Step) -> None:
    """Update a filter that follows the simulation for ``step``, unless it has had that."""
    if not algorithm_of(follower).time_input.has_seen(step.time):
        updated(follower, step)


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


def follows_simulation(source: Source) -> bool:
    """Whether ``source`` is a filter that needs every step of the simulation."""
    algorithm = algorithm_of(source)
    return hasattr(type(algorithm), "time_input") and algorithm.time_input.follows_simulation()


def followers() -> dict[str, Proxy]:
    """ParaView's sources that follow the simulation, by name, in the order of their making."""
    simple = sys.modules.get("paraview.simple")
    named = simple.GetSources().items() if simple else ()
    by_id = {int(number): (name, source) for (name, number), source in named}
    in_order = (by_id[number] for number in sorted(by_id))
    found = [(name, source) for name, source in in_order if follows_simulation(source)]
    names = [name for name, _ in found]
    return {n if names.count(n) == 1 else f"{n} ({at})": s for at, (n, s) in enumerate(found, 1)}


def recorders(sources: Iterable[Source]) -> list[vtkAlgorithm]:
    """The filters among ``sources`` that save their state, and must be finished at the end."""
    return [each for each in map(algorithm_of, sources) if hasattr(type(each), "SaveCheckpoint")]


def checkpoint() -> None:
    """Save the particles of every BlockLagrangian, for a restart from this step. Collective."""
    for source in followers().values():
        for recorder in recorders([source]):
            recorder.UpdateInformation()
            for time in recorder.time_input.times[-1:]:  # a script may ask before the filter's turn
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
