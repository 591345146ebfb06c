"""BlockLagrangian."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkImageData

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.lagrangian import FlowMapper
from parablocks.analysis.tracing import Flow
from parablocks.base.types import Communicator
from parablocks.bridge import datasets
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.bridge.vtk_step import VtkStep
from parablocks.comm import Group, InputError
from parablocks.filters.parallel.map_folder import MapFolder, Restart
from parablocks.filters.parallel.particle_filter import ImageAnnouncement, ParticleFilter
from parablocks.filters.parallel.recording import FlowOfStep, Recording
from parablocks.io.replacing import replacing
from parablocks.io.vtk.flow_maps import MapHeader, header_of
from parablocks.operations.conditions import Not
from parablocks.operations.flow_reader import FlowSetup
from parablocks.operations.operation import ResultPart, TimeOperation
from parablocks.operations.output_image import OutputImage
from parablocks.operations.parameters import Choice, Integer, Text
from parablocks.operations.parts import Included

Leaves = list[vtkDataSet]  # this rank's datasets of one step

_writers: WeakValueDictionary[Path, BlockLagrangian] = WeakValueDictionary()  # under Catalyst


class BlockLagrangian(TimeOperation, ParticleFilter):
    """Records a flow as flow maps, which are far smaller than its time steps.

    A particle starts at each point of an image and advances with each step of a simulation, or of
    a series. Every Interval steps their ends are written, and they start again. BlockPathlines and
    BlockFTLE take the saved maps as their input. The output is the latest map.
    """

    RESULT = (
        ResultPart(
            "flow_map", 0, "samples", "Where each particle of the last map ends.", "FlowMap"
        ),
        ResultPart("reasons", 0, "samples", "Why it ends there.", "ReasonForTermination"),
    )

    time_input = Included(TimeInput)
    output_image = Included(OutputImage)
    announcement = Included(ImageAnnouncement)
    Interval = Integer("The number of steps in a map.", default=10, least=1, group="Flow Maps")
    Method = Choice(
        "Exchange hands particles from rank to rank, and gives the same maps on any number of "
        "them. Communication Free drops those that leave their rank, and ranks meet only to write.",
        default="Exchange",
        options={"Exchange": True, "Communication Free": False},
        group="Flow Maps",
    )
    Directory = Text(
        "The folder for the maps. If it is empty, none is written.", default="maps", group="Files"
    )
    CheckpointInterval = Integer(
        "Every so many steps the particles are saved, for a simulation that restarts there. "
        "0 means only when SaveCheckpoint or Finish is called.",
        group="Files",
        shown_if=Not(("Directory", "")),
    )

    def SaveCheckpoint(self) -> None:
        """Save the particles, for a simulation that restarts from this step. On all ranks."""
        self._between_steps(Recording.checkpoint)

    def Finish(self) -> None:
        """Write the map that is under way, and a checkpoint. On all ranks."""
        self._between_steps(Recording.finish)

    def files_replaced(self) -> list[Path]:
        """The existing files that a run may replace or move. Not collective."""
        if not self.Directory:
            return []
        folder = MapFolder(self.Directory)
        return folder.maps() + folder.checkpoints()

    def RequestData(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        status = super().RequestData(request, inputs, outputs)
        if status and (kept := self.time_input.kept):
            kept.run.is_intact = self.Method
        return status

    def start_over(self) -> None:
        """The recording goes on if the failure was only that a step could not be read."""
        kept = self.time_input.kept
        super().start_over()
        if kept and kept.run.is_intact:
            self.time_input.kept = kept

    def collaborators(self) -> Communicator | None:
        """Without exchange each rank runs by itself, except at the steps that write."""
        with suppress(InputError):  # the run will tell of it
            if not self.Method and self.time_input.follows_simulation():
                kept = self.time_input.run_to_resume(time := self.time_input.present_time())
                if kept and (kept.time == time or not kept.run.is_next_step_collective):
                    return None
        return self.GetCommunicator()

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkImageData()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        if self.time_input.follows_simulation():
            recording = self._record_present_step(group, inputs[0])
        else:
            recording = self._record_series(group, self.time_input.steps(group))
        outputs[0].ShallowCopy(recording.latest)

    def _record_present_step(self, group: Group, data: vtkDataObject) -> Recording:
        kept = self.time_input.run_to_resume(time := self.time_input.present_time())
        recording: Recording | None = kept.run if kept else None
        if kept and recording and kept.time == time:
            return recording
        leaves = datasets.leaves(data) if kept else datasets.populated(group, data)
        recording = self._record(group, recording, time, leaves)
        self.time_input.keep(group, time, recording)
        return recording

    def _record_series(self, group: Group, steps: TimeSteps) -> Recording:
        if len(steps.times) < 2:
            raise InputError(
                "The input has fewer than two time steps. Open a series of files, or run this in "
                "Catalyst."
            )
        if header_of(group, steps.data):
            raise InputError("The input is flow maps already. Apply BlockPathlines or BlockFTLE.")
        recording = None
        with replacing(group):  # a run that fails leaves the folder as it was
            for step, time in enumerate(steps.times):
                perf.progress.report(step / len(steps.times), "Tracing")
                recording = self._record(group, recording, time, steps.read(step))
            assert recording
            recording.finish(group, checkpoint=False)
        self._report(group, recording)
        return recording

    def _record(
        self, group: Group, recording: Recording | None, time: float, leaves: Leaves
    ) -> Recording:
        """Add one step to ``recording``, or to a new one."""
        recording = recording or self._begin(group, time, leaves)
        is_collective = recording.is_next_step_collective
        recording.add_step(group, time, leaves)
        if is_collective:
            self._report(group, recording)
        return recording

    def _report(self, group: Group, recording: Recording) -> None:
        self.gather_workloads(group, recording.mapper.workload())
        if recording.warnings:
            self.warn(group, " ".join(recording.warnings))
            recording.warnings.clear()

    def _begin(self, group: Group, time: float, leaves: Leaves) -> Recording:
        given, step = self.input_of(group, [self.GetInputData()]), self._step_of(leaves)
        whole, setup = self.flow_reader.first_flow(group, given, step, with_others=False)
        grid, periodic = self._seed_grid(whole, given.is_one_grid)
        flow_of = self._flow_of_step(group, whole, setup, leaves)
        folder = MapFolder(self.Directory) if self.Directory else None
        if folder and host.is_fed_by_simulation(self):
            self._claim(folder)
        metric, units = setup.metric, setup.units
        template = MapHeader(exchanged=self.Method, periodic=periodic, metric=metric, units=units)
        return Recording(
            mapper=FlowMapper(whole, grid, exchange=self.Method),
            flow_of=flow_of,
            template=template,
            interval=self.Interval,
            checkpoint_interval=self.CheckpointInterval,
            follows_simulation=self.time_input.follows_simulation(),
            folder=folder,
            restart=folder.restart_at(group, time, grid, self.Method) if folder else Restart(),
        )

    def _flow_of_step(
        self, group: Group, whole: Flow, setup: FlowSetup, first_leaves: Leaves
    ) -> FlowOfStep:
        """How steps are read: as one flow of all ranks, or without exchange as this rank's own."""
        if self.Method:
            return lambda group, leaves: self.flow_reader.later_flow(
                group, self._step_of(leaves), setup
            )
        this_rank, wraps = Group(remembers=True), [False] * 3
        alone = setup._replace(request=setup.request._replace(periodic=wraps))
        frame = whole.grid or whole.plane
        flat_axes = int(frame.flat.sum()) if frame else 0

        def own_flow(group: Group, leaves: Leaves) -> Flow | None:
            if not (leaves := [leaf for leaf in leaves if _has_own_cells(leaf, flat_axes)]):
                return None
            return self.flow_reader.later_flow(this_rank, self._step_of(leaves), alone)

        if whole.grid and any(self.Periodic):
            own = own_flow(group, first_leaves)
            if own and own.grid:  # an axis wraps only for a rank that has all of it
                wraps[:] = np.equal(own.grid.shape, whole.grid.shape)[::-1] & self.Periodic
        return own_flow

    def _step_of(self, leaves: Leaves) -> VtkStep:
        return VtkStep(leaves, self.GetInputData())

    def _claim(self, folder: MapFolder) -> None:
        other = _writers.get(path := folder.path.resolve(), self)
        if other is not self and (kept := other.time_input.kept) and not kept.run.is_finished:
            raise InputError(f"Another BlockLagrangian writes to {path}. Give each its Directory.")
        _writers[path] = self

    def _seed_grid(self, flow: Flow, is_one_grid: bool) -> tuple[Grid, tuple[bool, ...]]:
        """The seeds' grid, and the axes on which it wraps round, evenly across the seam."""
        grid = self.output_image.grid_in(flow, is_one_grid)
        if flow.grid is None or self.output_image.has_bounds:
            return grid, (False,) * 3
        basis, periodic = grid.basis.copy(), np.logical_and(self.Periodic, ~grid.flat)
        for axis in np.flatnonzero(periodic):
            period = np.ptp(flow.grid.closed_ticks(int(axis), True))
            basis[:, axis] = flow.grid.basis[:, axis] * (period / len(grid.ticks[axis]))
        return replace(grid, basis=basis), tuple(periodic.tolist())

    def _between_steps(self, action: Callable[[Recording, Group], None]) -> None:
        if kept := self.time_input.kept:
            comm = self.GetCommunicator()
            with perf.phase(type(self).__name__, analysis=True), self.group_of(comm) as group:
                action(kept.run, group)


def _has_own_cells(leaf: vtkDataSet, flat_axes: int) -> bool:
    """Whether it has more than ghosts. One layer of points would pass for a flat flow."""
    if not datasets.is_structured(leaf):
        return bool(leaf.GetNumberOfCells())
    own = partition_of(leaf).owned_box
    return own.size > 0 and own.shape.count(1) <= flat_axes
