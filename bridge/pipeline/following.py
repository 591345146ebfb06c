"""Giving every step of a simulation to the filters that follow it, such as BlockPathlines.

Catalyst updates a filter only if its script asks for the output, and a step is gone when the
simulation goes on. So when a script has made such a *follower*, two things are arranged:

1. The script's ``catalyst_execute`` ends by updating its followers.
2. Catalyst 2 gets one more pipeline, which does so at the steps that the script's trigger skips.

A simulation that calls Catalyst only at some cycles has only those steps, and misses none.
``insitu.Catalyst`` needs neither arrangement, since it updates its followers itself.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from vtkmodules.vtkCommonCore import vtkObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.time_steps import times_of

if TYPE_CHECKING:
    from paraview.servermanager import Proxy

_RECENT_TIMES = "_parablocks_recent_times"  # an attribute of a channel's source

_driver: ContextVar[object] = ContextVar("the insitu.Catalyst that runs the scripts", default=None)


# The followers


def is_follower(algorithm: vtkAlgorithm) -> bool:
    """Whether ``algorithm`` is a filter that needs every step of the simulation."""
    return hasattr(type(algorithm), "time_input") and algorithm.time_input.follows_simulation()


def followers(maker: object = None) -> dict[str, Proxy]:
    """ParaView's sources that follow the simulation, by name, in the order of their making.

    They are those of ``maker``, or of the ``insitu.Catalyst`` that is running, or else all.
    """
    simple, maker = sys.modules.get("paraview.simple"), maker or _driver.get()
    named = simple.GetSources().items() if simple else ()
    by_id = {int(number): (name, source) for (name, number), source in named}
    found = []
    for _, (name, source) in sorted(by_id.items()):
        algorithm = source.GetClientSideObject()
        if is_follower(algorithm) and (not maker or algorithm.time_input.maker in (maker, None)):
            found.append((name, source))
    names = [name for name, _ in found]
    return {n if names.count(n) == 1 else f"{n} ({at})": s for at, (n, s) in enumerate(found, 1)}


def update_past_proxy(algorithm: vtkAlgorithm, time: float) -> None:
    """Update this rank's piece. The proxy would scan every array upstream for its panel."""
    comm = host.communicator()
    piece = (0, 1) if comm is None else (comm.Get_rank(), comm.Get_size())
    algorithm.UpdateTimeStep(time, *piece, 0)


def update_followers(maker: object = None) -> None:
    """Give the present step to the ``followers`` that lack it. Each reports its own failure."""
    for source in followers(maker).values():
        algorithm = source.GetClientSideObject()
        algorithm.UpdateInformation()
        for time in algorithm.time_input.latest_times[-1:]:
            if not algorithm.time_input.has_seen(time):
                with algorithm.time_input.only_advancing():
                    update_past_proxy(algorithm, time)


@contextmanager
def driven_by(catalyst: object) -> Iterator[None]:
    """The followers that are made in this block belong to ``catalyst``, which updates them."""
    token = _driver.set(catalyst)
    try:
        yield
    finally:
        _driver.reset(token)


# Under another simulation


def watch(filter_: vtkAlgorithm) -> object:
    """See that a new filter gets every step. Returns its maker; ``None`` outside Catalyst."""
    if catalyst := _driver.get():
        return catalyst
    if (script := _running_script()) is None:
        return None
    if not script.IsImported() and not script.HasObserver("ModifiedEvent"):
        script.AddObserver("ModifiedEvent", _on_script_loaded)  # it is then given its options
    source = host.origin_of(filter_)
    if not hasattr(source, _RECENT_TIMES) and (channel := host.channel_of(source)):
        setattr(source, _RECENT_TIMES, deque(times_of(source.GetOutputInformation(0)), maxlen=2))
        channel.AddObserver("ModifiedEvent", _on_new_step)
    return script


def recent_times(filter_: vtkAlgorithm) -> tuple[float, ...]:
    """The last two times for which Catalyst 2 had data on the channel that feeds ``filter_``."""
    return tuple(getattr(host.origin_of(filter_), _RECENT_TIMES, ()))


def add_pipeline(script: Path) -> None:
    """Let Catalyst 2 run ``script`` at each step. This must not be called while it runs any.

    The pipeline gets no name, so it runs even if the simulation chooses others by their names.
    """
    from paraview.modules import vtkPVInSitu

    pipeline = vtkPVInSitu.vtkInSituPipelinePython()
    pipeline.SetFileName(str(script))
    vtkPVInSitu.vtkInSituInitializationHelper.AddPipeline(pipeline)


def _running_script() -> vtkObject | None:
    """ParaView's helper for the Catalyst script that is running now, if one is."""
    module = sys.modules.get("paraview.modules.vtkPVPythonCatalyst")
    return module.vtkCPPythonScriptV2Helper.GetActiveInstance() if module else None


def _on_script_loaded(script: vtkObject, event: str) -> None:
    from paraview import servermanager
    from paraview.modules.vtkPVInSitu import vtkInSituInitializationHelper as catalyst

    script.RemoveObservers(event)
    module = _module_with(script.GetOptions())
    _end_with_update(module, "catalyst_execute", script)
    trigger = servermanager.vtkSMPropertyHelper(script.GetOptions(), "GlobalTrigger").GetAsProxy()
    if script.GetDataDescription() is None:  # Catalyst 2, whose added pipeline begins a step later
        now = servermanager.vtkSMExtractsController()
        now.SetTimeStep(catalyst.GetTimeStep())
        now.SetTime(catalyst.GetTime())
        if not trigger.IsActivated(now):
            _end_with_update(module, "catalyst_initialize", script)
        return
    # The older adaptor neither gives nor tells of the steps that the trigger skips.
    frequency = trigger.GetProperty("Frequency")
    if frequency is None or frequency.GetElement(0) > 1:
        for source in followers(script).values():
            source.GetClientSideObject().time_input.has_missed_steps = True


def _module_with(options: vtkObject) -> ModuleType:
    """The script's module. ParaView does not tell its name, but has taken its ``options``."""
    for module in reversed(list(sys.modules.values())):
        own = getattr(module, "__dict__", {}).get("options")
        if getattr(own, "SMProxy", None) is options:
            return module
    raise LookupError("No module has the options of the Catalyst script.")


def _end_with_update(module: ModuleType, name: str, script: vtkObject) -> None:
    """Make the script's callback ``name`` update its followers, after what it does itself."""
    own = getattr(module, name, lambda *_: None)

    def callback(*arguments: object) -> None:
        try:
            own(*arguments)
        finally:  # it may have failed on this rank alone
            update_followers(script)

    setattr(module, name, callback)


def _on_new_step(channel: vtkObject, event: str) -> None:
    """Catalyst 2 marks a channel's proxy as modified when it has new data, before any script."""
    if _running_script() is not None:
        return
    source = channel.GetClientSideObject()
    source.UpdateInformation()
    recent = getattr(source, _RECENT_TIMES)
    recent.extend(set(times_of(source.GetOutputInformation(0))[-1:]) - set(recent))
    _add_own_pipeline()


@cache
def _add_own_pipeline() -> None:
    add_pipeline(Path(__file__).with_name("parablocks_every_step.py"))
