"""Catalyst for a simulation that is written in Python."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks import perf
from parablocks.base.files import FilePath, blaming
from parablocks.base.types import Communicator
from parablocks.bridge import datasets
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.failures import Guard, SimulationStopped, stop_instead_of_exit
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.comm import Box, Group, InputError, ParablocksError
from parablocks.comm.transport import all_ranks, library
from parablocks.insitu import sources
from parablocks.insitu.pieces import GridPiece, Published, lent
from parablocks.insitu.sources import Step

if TYPE_CHECKING:
    from paraview.modules.vtkPVCatalyst import vtkCPProcessor

_engine: list[object] = []  # ParaView lasts as long as these, and cannot start a second time


@dataclass(eq=False)
class _Script:
    name: str
    processor: vtkCPProcessor
    is_broken: bool = False  # it could not be loaded, here or on another rank


class Catalyst:
    """Runs Catalyst version 2 scripts on what a simulation publishes. All is collective.

    Args:
        scripts: The path of a script, or several.
        comm: The simulation's mpi4py communicator; by default all ranks.
        channel: A script gets the data from ``TrivialProducer(registrationName=channel)``.
        stop_on_error: Whether a script that fails makes ``publish`` raise ``AnalysisError``.
            Otherwise it is reported once, and the simulation goes on.
    """

    def __init__(
        self,
        scripts: FilePath | Iterable[FilePath],
        comm: Communicator | None = None,
        *,
        channel: str = "input",
        stop_on_error: bool = False,
    ) -> None:
        paths = list(map(Path, [scripts] if isinstance(scripts, str | os.PathLike) else scripts))
        with perf.phase("Catalyst", analysis=True):
            _start_paraview(comm)
            self._comm, self._channel = host.communicator(), channel
            with Group(self._comm):
                for path in paths:
                    with blaming(path):
                        path.stat()
            self._scripts = [_Script(path.name, _processor(path.absolute())) for path in paths]
        self._guard, self._time = Guard(self._comm, stop_on_error), -float("inf")
        self._is_open = True

    def __enter__(self) -> Catalyst:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, SimulationStopped):  # else other ranks may not come
            self.close()

    @perf.phase("Catalyst", analysis=True)
    def publish(self, step: int, time: float, data: Published) -> None:
        """Run the scripts on one step. Afterwards the simulation may change or free its arrays.

        Args:
            step, time: The same on all ranks. The time must ascend.
            data: This rank's ``GridPiece``, ``MeshPiece`` or VTK data, or a list of them.
        """
        now, when = Step(int(step), float(time)), f"at step {step}"
        with ExitStack() as loan:
            with Group(self._comm) as group:
                self._check(group, now)
                dataset = loan.enter_context(lent(data, now.time))
                extent = _whole_extent(group, data, dataset)
            self._time = now.time
            try:
                for script in self._scripts:
                    self._run(script, when, partial(self._process, script, now, dataset, extent))
            except SimulationStopped:  # on all ranks, and the particles should end at this step
                self._move_particles(now, dataset)
                raise
            self._move_particles(now, dataset)

    def checkpoint(self) -> None:
        """Save the analyses' state. Call it when the simulation saves its own."""
        self._guard.run("The checkpoint", f"at time {self._time:g}", sources.checkpoint)

    @perf.phase("Catalyst", analysis=True)
    def close(self) -> None:
        """End the scripts, and finish the flow maps."""
        if self._is_open:
            self._is_open = False
            for recorder in sources.recorders(sources.followers().values()):
                self._guard.run("BlockLagrangian", "at the end", recorder.Finish)
            for script in self._scripts:
                self._run(script, "at the end", script.processor.Finalize)
            self._guard.sum_up()

    def _check(self, group: Group, now: Step) -> None:
        if not self._is_open:
            raise InputError("Catalyst has been closed.")
        if not self._time < now.time < float("inf"):
            raise InputError(f"The time must ascend, but {now.time!r} follows {self._time!r}.")
        if not group.same(now):
            raise InputError(f"The ranks publish different steps or times, such as {tuple(now)}.")

    def _move_particles(self, now: Step, dataset: vtkDataObject) -> None:
        for name, source in sources.followers().items():
            # A script that is not due gets no data from Catalyst, but its particles need the step.
            producer = host.origin_of(sources.algorithm_of(source))
            producer.UpdateInformation()
            times = times_of(producer.GetOutputInformation(0))
            if producer.IsA("vtkPVTrivialProducer") and times and times[-1] < now.time:
                producer.SetOutput(dataset, now.time)
            self._guard.run(name, f"at step {now.timestep}", partial(sources.keep_up, source, now))

    def _process(
        self, script: _Script, now: Step, dataset: vtkDataObject, extent: tuple[int, ...] | None
    ) -> None:
        from paraview.modules.vtkPVCatalyst import vtkCPDataDescription

        description = vtkCPDataDescription()
        description.AddInput(self._channel)
        description.SetTimeData(now.time, now.timestep)
        channel = description.GetInputDescriptionByName(self._channel)
        channel.SetGrid(dataset)
        if extent:
            channel.SetWholeExtent(extent)
        script.processor.CoProcess(description)

    def _run(self, script: _Script, when: str, work: Callable[[], object]) -> None:
        if script.is_broken:
            return
        if not self._guard.run(script.name, when, partial(_raising_script_errors, script, work)):
            with Group(self._comm) as group:
                script.is_broken = group.any(script.is_broken)


def _raising_script_errors(script: _Script, work: Callable[[], object]) -> None:
    """Raise what the script raises. Catalyst would print it, on every rank and at every step."""
    raised: list[BaseException] = []
    usual, sys.excepthook = sys.excepthook, lambda _, error, __: raised.append(error)
    usual_exit, sys.exit = sys.exit, stop_instead_of_exit  # or Python would end under Catalyst
    try:
        work()
    finally:
        sys.excepthook, sys.exit = usual, usual_exit
    if raised:
        sys.last_type = sys.last_value = sys.last_traceback = None  # they hold the script's frames
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_tb(raised[0].__traceback__))
        script.is_broken = next(callers, "") in ("import_and_validate", "do_catalyst_initialize")
        raise raised.pop(0)


def _whole_extent(group: Group, data: Published, dataset: vtkDataObject) -> tuple[int, ...] | None:
    """The extent of all ranks' grids. Without it, Catalyst takes each rank's for the whole."""
    box = datasets.box_of(dataset.GetExtent()) if datasets.is_structured(dataset) else None
    box = Box.of(data.grid.shape) if isinstance(data, GridPiece) else box
    whole = group.fold([box] if box and box.size else [], Box.__or__)
    return datasets.extent_of(whole) if whole else None


def _processor(path: Path) -> vtkCPProcessor:
    from paraview.modules.vtkPVCatalyst import vtkCPProcessor
    from paraview.modules.vtkPVPythonCatalyst import vtkCPPythonScriptV2Pipeline

    processor, pipeline = vtkCPProcessor(), vtkCPPythonScriptV2Pipeline()
    if not (processor.Initialize() and pipeline.Initialize(str(path))):
        raise InputError(f"Catalyst cannot load {path}.")
    processor.AddPipeline(pipeline)
    return processor


def _start_paraview(comm: Communicator | None) -> None:
    """Start ParaView on the ranks of ``comm``, unless this is pvbatch, and load the plugin."""
    try:
        import paraview
        from paraview.modules.vtkPVCatalyst import vtkCPProcessor
        from paraview.modules.vtkRemotingCore import vtkProcessModule
    except ImportError:
        raise ParablocksError(
            "Catalyst needs ParaView. Start the simulation with 'parablocks pvbatch --symmetric', "
            "or with a Python that can import paraview."
        ) from None
    if vtkProcessModule.GetProcessModule() is None:
        paraview.options.batch = paraview.options.symmetric = True
        if (ranks := all_ranks() if comm is None else comm) is not None:
            from vtkmodules.vtkParallelMPI import vtkMPIController
            from vtkmodules.vtkParallelMPI4Py import vtkMPI4PyCommunicator

            _engine.append(controller := vtkMPIController())
            controller.SetCommunicator(vtkMPI4PyCommunicator.ConvertToVTK(ranks))
            controller.SetGlobalController(controller)
    elif host.rank_count() > 1 and not vtkProcessModule.GetSymmetricMPIMode():
        raise InputError("A simulation must run on every rank. Start pvbatch with --symmetric.")
    elif comm is not None and not _has_ranks_of(comm):
        raise InputError(
            f"ParaView runs on {host.rank_count()} ranks already, which are not the communicator's "
            f"{comm.Get_size()}. Start the simulation with plain Python, and import paraview later."
        )
    _engine.append(processor := vtkCPProcessor())
    processor.Initialize()
    from paraview import simple

    proxies = simple.servermanager.vtkSMProxyManager.GetProxyManager()
    proxies.AddObserver("RegisterEvent", _mute_time_warnings)
    if not hasattr(simple, "BlockThreshold"):
        plugin = resources.files("parablocks") / "plugin" / "plugin.xml"
        simple.LoadPlugin(str(plugin), ns=vars(simple))


def _mute_time_warnings(*_: object) -> None:
    """Catalyst gives a new producer its first step twice, and that one warns of the time."""
    from paraview import simple

    for proxy in simple.GetSources().values():
        producer = proxy.GetXMLName().startswith("PVTrivial") and proxy.GetClientSideObject()
        if producer and not producer.HasObserver("WarningEvent"):
            producer.AddObserver("WarningEvent", lambda *_: None)


def _has_ranks_of(comm: Communicator) -> bool:
    if (own := host.communicator()) is None:
        return bool(comm.Get_size() == 1)
    return library().Comm.Compare(own, comm) in (library().IDENT, library().CONGRUENT)
