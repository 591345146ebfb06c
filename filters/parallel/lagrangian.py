"""BlockLagrangian."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.tracing import Flow, GridFlow
from parablocks.bridge import datasets
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.parameters import Choice, Integer, Text
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.comm import Group, InputError
from parablocks.filters.parallel.map_folder import Folder
from parablocks.filters.parallel.recording import Plan, Recording
from parablocks.filters.parallel.sampling import SamplingFilter
from parablocks.io.replacing import replacing
from parablocks.io.vtk.flow_maps import header_of
from parablocks.perf import progress

_writers: WeakValueDictionary[Path, BlockLagrangian] = WeakValueDictionary()  # under Catalyst


class BlockLagrangian(SamplingFilter):
    """Records a flow as flow maps, which are far smaller than its time steps.

    A particle starts at each point of an image and advances with each step of a simulation, or of
    a series. Every Interval steps their ends are written, and they start again. BlockPathlines and
    BlockFTLE take the saved maps as their input. The output is the latest map.
    """

    Interval = Integer("The number of steps in a map.", default=10, least=1)
    Method = Choice(
        "Exchange hands particles from rank to rank, and gives the same maps on any number of "
        "them. Communication Free drops those that leave their rank, and ranks meet only to write.",
        default="Exchange",
        options={"Exchange": True, "Communication Free": False},
    )
    Directory = Text("The folder for the maps. If it is empty, none is written.", default="maps")
    CheckpointInterval = Integer(
        "Every so many steps the particles are saved, for a simulation that restarts there. "
        "0 means only when SaveCheckpoint or Finish is called."
    )

    def SaveCheckpoint(self) -> None:
        """Save the particles, for a simulation that restarts from this step. On all ranks."""
        self._conclude(with_map=False)

    def Finish(self) -> None:
        """Write the map that is under way, and a checkpoint. On all ranks."""
        self._conclude(with_map=True)

    def files_replaced(self) -> list[Path]:
        """The existing files that a run may replace or move. Not collective."""
        if not self.Directory:
            return []
        folder = Folder(self.Directory)
        return folder.maps() + folder.checkpoints()

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        status = super().RequestData(request, inputs, outputs)
        if status and self._going:
            self._going[2].is_intact = bool(self.Method)
        return status

    def start_over(self) -> None:
        """A step that cannot be read is only left out."""
        going = self._going
        super().start_over()
        self._going = going if going and going[2].is_intact else None

    def collaborators(self) -> Any:
        with suppress(InputError):  # the run will tell of it
            if self.follows_simulation():
                recording, is_there = self.going(self.present_time())
                if recording and (not self.Method) and (is_there or not recording.meets_next):
                    return None
        return self.GetCommunicator()

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        if self.follows_simulation():
            recording, is_there = self.going(time := self.present_time())
            if not is_there:
                recording = self._take(group, recording, time, datasets.leaves(inputs[0]))
                self.keep(group, time, recording)
        else:
            if len(times := self.times()) < 2:
                raise InputError(
                    "The input has fewer than two time steps. Open a series of files, or run "
                    "this in Catalyst."
                )
            if header_of(group, inputs[0]):
                raise InputError(
                    "The input is flow maps already. Apply BlockPathlines or BlockFTLE."
                )
            steps, recording = TimeSteps(self, group), None
            with replacing(group):  # a run that fails leaves the folder as it was
                for number, time in enumerate(times):
                    progress.report(number / len(times), "Tracing")
                    recording = self._take(group, recording, time, steps.at(time))
                recording.finish(group, checkpoint=False)
            self._tell(group, recording)
        outputs[0].ShallowCopy(recording.latest)

    def _take(self, group: Group, recording: Any, time: float, parts: list[Any]) -> Recording:
        meets = not recording or recording.meets_next
        if not recording:
            recording = self._begin(group, time, parts)
        recording.take(group, time, parts)
        if meets:
            self._tell(group, recording)
        return recording  # type: ignore[no-any-return]

    def _tell(self, group: Group, recording: Recording) -> None:
        self.note(group, recording.mapper.workload())
        if recording.warnings:
            self.warn(group, " ".join(recording.warnings))
            recording.warnings.clear()

    def _begin(self, group: Group, time: float, parts: list[Any]) -> Recording:
        if not group.any(parts):
            raise InputError("The input is empty: no rank has any points. Check what feeds it.")
        whole, reading = self.first_flow(group, parts, alone=True, is_steady=False)
        grid, periodic = self._seeds(whole)
        self.check_size(group, grid)
        alone, wraps = Group(remembers=True), [False] * 3

        def flow_in(group: Group, parts: list[Any]) -> Flow | None:
            if self.Method:
                return self.later_flow(group, parts, reading)
            if not (parts := [p for p in parts if _has_own_cells(p, flat)]):
                return None
            return self.later_flow(alone, parts, reading, periodic=wraps)

        flat = int(whole.grid.flat.sum()) if isinstance(whole, GridFlow) else 0
        if not self.Method and isinstance(whole, GridFlow) and any(self.Periodic):
            own = flow_in(group, parts)
            if isinstance(own, GridFlow):  # an axis wraps only for a rank that has all of it
                wraps[:] = np.equal(own.grid.shape, whole.grid.shape)[::-1] & self.Periodic
        folder = Folder(self.Directory) if self.Directory else None
        if folder and host.is_fed_by_simulation(self):
            self._claim(folder)
        intervals = self.Interval, self.CheckpointInterval
        plan = Plan(*intervals, self.Method, periodic, folder, self.follows_simulation(), reading)
        return Recording(group, plan, time, whole, grid, flow_in)

    def _claim(self, folder: Folder) -> None:
        other = _writers.get(path := folder.path.resolve())
        if (
            other is not None
            and other is not self
            and other._going
            and not other._going[2].is_finished
        ):
            raise InputError(f"Another BlockLagrangian writes to {path}. Give each its Directory.")
        _writers[path] = self

    def _seeds(self, flow: Flow) -> tuple[Grid, tuple[bool, ...]]:
        """Their grid, and the axes on which it wraps round, where they are even across the seam."""
        grid = self.lattice(flow)
        if not isinstance(flow, GridFlow) or any(self.SamplingBounds):
            return grid, (False,) * 3
        basis, periodic = grid.basis.copy(), np.logical_and(self.Periodic, ~grid.flat)
        for axis in np.flatnonzero(periodic):
            period = np.ptp(flow.grid.closed_ticks(int(axis), True))
            basis[:, axis] = flow.grid.basis[:, axis] * (period / len(grid.ticks[axis]))
        return replace(grid, basis=basis), tuple(periodic.tolist())

    def _conclude(self, with_map: bool) -> None:
        if self._going:
            recording = self._going[2]
            with (
                perf.phase(type(self).__name__, analysis=True),
                self.group_of(self.GetCommunicator()) as group,
            ):
                recording.finish(group) if with_map else recording.checkpoint(group)


def _has_own_cells(part: Any, flat_axes: int) -> bool:
    """A piece that is one layer of points thick would pass for a flat flow."""
    if not datasets.is_structured(part):
        return bool(part.GetNumberOfCells())
    own = partition_of(part).owned_box
    return own.size > 0 and own.shape.count(1) <= flat_axes
