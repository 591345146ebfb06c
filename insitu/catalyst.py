"""Catalyst for a simulation that is written in Python."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks import perf
from parablocks.base.files import FilePath, blaming
from parablocks.base.types import Communicator
from parablocks.bridge import datasets
from parablocks.bridge.pipeline import following, host
from parablocks.bridge.pipeline.failures import Guard, SimulationStopped, stop_instead_of_exit
from parablocks.comm import Box, Group, InputError
from parablocks.insitu import paraview_engine, sources
from parablocks.insitu.pieces import GridPiece
from parablocks.insitu.published import Publication, Published
from parablocks.insitu.sources import Step

if TYPE_CHECKING:
    from paraview.modules.vtkPVInSitu import vtkInSituPipelinePython


@dataclass(eq=False)
class _Script:
    name: str
    pipeline: vtkInSituPipelinePython
    is_loaded: bool | None = None  # on all ranks; None until that has been tried

    def load(self) -> None:
        self.is_loaded = self.pipeline.Initialize()


class Catalyst:
    """Runs Catalyst version 2 scripts on what a simulation publishes. All is collective.

    Args:
        scripts: The path of a script, or several.
        comm: The simulation's mpi4py communicator; by default all ranks.
        channel: A script gets the data from ``TrivialProducer(registrationName=channel)``. A tree
            that begins with ``catalyst/channels`` names its channels itself.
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
            paraview_engine.start(comm)
            self._comm, self._channel = host.communicator(), channel
            with Group(self._comm):
                for path in paths:
                    with blaming(path):
                        path.stat()
            self._scripts = [
                _Script(path.name, paraview_engine.pipeline_of(path)) for path in paths
            ]
        self._guard, self._time = Guard(self._comm, stop_on_error), -float("inf")
        self._is_open = True

    def __enter__(self) -> Catalyst:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or issubclass(kind, SimulationStopped):  # else other ranks may not come
            self.close()

    @overload
    def publish(self, step: int, time: float, data: Published) -> None: ...

    @overload
    def publish(self, blueprint: Published, /) -> None: ...

    def publish(self, step: Any, time: float | None = None, data: Published | None = None) -> None:
        """Run the scripts on one step. Afterwards the simulation may change or free its arrays.

        A Mesh Blueprint that states its cycle and its time may be the only argument.

        Args:
            step, time: The same on all ranks. The time must ascend.
            data: This rank's Mesh Blueprint, as a Conduit node or as dictionaries; or its
                ``GridPiece``, ``MeshPiece`` or VTK data, or a list of them.
        """
        if time is None and data is None:
            step, data = None, step
        with perf.phase("Catalyst", analysis=True), following.driven_by(self), ExitStack() as loan:
            with Group(self._comm) as group:
                publication = Publication.of(data, self._channel).agreed(group)
                now = self._checked_step(group, publication, step, time)
                channels = publication.datasets(loan, now.time)
                extents = {name: _whole_extent(group, data, own) for name, own in channels.items()}
            self._time = now.time
            for name, dataset in channels.items():
                paraview_engine.feed(name, dataset, now.time, extents[name])
            paraview_engine.run_step(now, partial(self._execute, now))

    def checkpoint(self) -> None:
        """Save the analyses' state. Call it when the simulation saves its own."""
        with following.driven_by(self):
            self._guard.run("The checkpoint", f"at time {self._time:g}", sources.checkpoint)

    @perf.phase("Catalyst", analysis=True)
    def close(self) -> None:
        """End the scripts, and finish the flow maps."""
        if not self._is_open:
            return
        self._is_open = False
        with following.driven_by(self):
            for recorder in sources.recorders(following.followers().values()):
                self._guard.run("BlockLagrangian", "at the end", recorder.Finish)
            for script in self._scripts:
                if script.is_loaded:
                    self._run(script, "at the end", script.pipeline.Finalize)
        self._guard.sum_up()

    def _checked_step(
        self, group: Group, publication: Publication, step: int | None, time: float | None
    ) -> Step:
        if not self._is_open:
            raise InputError("Catalyst has been closed.")
        now = Step(
            int(publication.stated("cycle") if step is None else step),
            float(publication.stated("time") if time is None else time),
        )
        if not self._time < now.time < float("inf"):
            raise InputError(f"The time must ascend, but {now.time!r} follows {self._time!r}.")
        if not abs(now.timestep) < 2**31:
            raise InputError(f"The step is {now.timestep}, and Catalyst counts only to 2**31 - 1.")
        if not group.same(now):
            raise InputError(f"The ranks publish different steps or times, such as {tuple(now)}.")
        return now

    def _execute(self, now: Step) -> None:
        try:
            for script in self._scripts:
                self._execute_script(script, now)
        except SimulationStopped:  # on all ranks, and the particles should end at this step
            self._update_followers(now)
            raise
        self._update_followers(now)

    def _update_followers(self, now: Step) -> None:
        for name, source in following.followers().items():
            self._guard.run(name, f"at step {now.timestep}", partial(sources.keep_up, source, now))

    def _execute_script(self, script: _Script, now: Step) -> None:
        """A script is loaded at its first step, since it may look at the data."""
        when = f"at step {now.timestep}"
        if script.is_loaded is None:
            try:
                self._run(script, when, script.load)
            finally:  # also if the simulation is stopped, since closing runs the loaded scripts
                with Group(self._comm) as group:
                    script.is_loaded = group.all(script.is_loaded)
        if script.is_loaded:
            self._run(script, when, partial(script.pipeline.Execute, *now))

    def _run(self, script: _Script, when: str, work: Callable[[], object]) -> None:
        self._guard.run(script.name, when, partial(_raising_script_errors, work))


def _raising_script_errors(work: Callable[[], object]) -> None:
    """Raise what a script raises. Catalyst would print it, on every rank and at every step."""
    raised: list[BaseException] = []
    usual, sys.excepthook = sys.excepthook, lambda _, error, __: raised.append(error)
    usual_exit, sys.exit = sys.exit, stop_instead_of_exit  # or Python would end under Catalyst
    try:
        work()
    finally:
        sys.excepthook, sys.exit = usual, usual_exit
    if raised:
        for name in ("last_exc", "last_type", "last_value", "last_traceback"):
            vars(sys).pop(name, None)  # they hold the script's frames
        raise raised.pop(0)


def _whole_extent(group: Group, data: object, dataset: vtkDataObject) -> tuple[int, ...] | None:
    """The extent of all ranks' grids. Without it, Catalyst takes each rank's for the whole."""
    box = datasets.box_of(dataset.GetExtent()) if datasets.is_structured(dataset) else None
    box = Box.of(data.grid.shape) if isinstance(data, GridPiece) else box
    whole = group.fold([box] if box and box.size else [], Box.__or__)
    return datasets.extent_of(whole) if whole else None
