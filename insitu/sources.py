"""Updating what a script has made: ParaView's filters and extractors, or plain VTK algorithms."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from parablocks.bridge.pipeline import host
from parablocks.comm import InputError, ParablocksError
from parablocks.filters.parallel import BlockLagrangian
from parablocks.filters.parallel.series import SeriesFilter


class Step(NamedTuple):
    """A step of the simulation."""

    timestep: int
    time: float


Work = Callable[[Step], Any]


def algorithm_of(source: Any) -> Any:
    """The VTK object behind a proxy; anything else as it is."""
    return source.GetClientSideObject() if hasattr(source, "SMProxy") else source


def updated(source: Any, step: Step) -> Any:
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


def keep_up(follower: Any, step: Step) -> None:
    """Give it this step, unless it has had it."""
    if not algorithm_of(follower).has_seen(step.time):
        updated(follower, step)


def work_of(task: Any) -> tuple[str, Work]:
    """A name for ``task``, and what runs it."""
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


def follows_simulation(source: Any) -> bool:
    """Whether it has particles, which need every step."""
    algorithm = algorithm_of(source)
    return isinstance(algorithm, SeriesFilter) and algorithm.follows_simulation()


def followers() -> dict[str, Any]:
    """ParaView's sources that follow the simulation, by name, in the order of their making."""
    simple = sys.modules.get("paraview.simple")
    named = simple.GetSources().items() if simple else ()
    ordered = sorted(named, key=lambda entry: int(entry[0][1]))
    found = [(name, source) for (name, _), source in ordered if follows_simulation(source)]
    names = [name for name, _ in found]
    return {n if names.count(n) == 1 else f"{n} ({at})": s for at, (n, s) in enumerate(found, 1)}


def recorders(sources: Any) -> list[BlockLagrangian]:
    return [a for a in map(algorithm_of, sources) if isinstance(a, BlockLagrangian)]


def checkpoint() -> None:
    """Save the particles of every BlockLagrangian, for a restart from this step. Collective."""
    for source in followers().values():
        for recorder in recorders([source]):
            recorder.UpdateInformation()
            for time in recorder.times()[-1:]:  # a script may ask before the filter's turn
                keep_up(source, Step(0, time))
            recorder.SaveCheckpoint()


def _name_of(proxy: Any) -> str:
    manager = proxy.SMProxy.GetSessionProxyManager()
    names = (manager.GetProxyName(group, proxy.SMProxy) for group in ("sources", "extractors"))
    return str(next(filter(None, names), proxy.GetXMLName()))


def _extract(extractor: Any, step: Step) -> None:
    from paraview import servermanager
    from paraview.modules.vtkPVPythonCatalyst import vtkCPPythonScriptV2Helper

    options = vtkCPPythonScriptV2Helper.GetActiveInstance().GetOptions()
    controller = servermanager.vtkSMExtractsController()
    controller.SetExtractsOutputDirectory(
        options.GetProperty("ExtractsOutputDirectory").GetElement(0)
    )
    controller.SetTimeStep(step.timestep)
    controller.SetTime(step.time)
    extractor.Enable = 1
    try:
        if controller.IsTriggerActivated(extractor.SMProxy) and not controller.Extract(
            extractor.SMProxy
        ):
            raise ParablocksError("ParaView has written no extract, and has said why.")
    finally:
        extractor.Enable = 0
