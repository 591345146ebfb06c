"""What BlockLagrangian does. It writes files, and so stands here, above ``io``, without VTK."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.lagrangian import FlowMapper
from parablocks.analysis.tracing import Flow
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.datamodel.partition import Partition
from parablocks.filters.parallel.map_folder import MapFolder, Restart
from parablocks.filters.parallel.recording import FlowOfStep, Recording
from parablocks.io.replacing import replacing
from parablocks.io.vtk.flow_map_writing import MapHeader
from parablocks.operations.conditions import Not
from parablocks.operations.flow_reader import FlowSetup
from parablocks.operations.inputs import Catalogue, InputStep, OperationInput
from parablocks.operations.operation import ResultPart, TimeOperation
from parablocks.operations.output_image import OutputImage
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Choice, Integer, Text
from parablocks.operations.particles import ParticleOperation
from parablocks.operations.parts import Included


class LagrangianOperation(TimeOperation, ParticleOperation):
    """Records a flow as flow maps, which can be far smaller than its time steps.

    A flow map says where the flow carries each point of an image during an interval of time. A
    particle starts at each point, and advances with each time step of a simulation or of a series
    of files. After Interval steps the particles' positions are written to a file, and they start
    again. BlockPathlines and BlockFTLE take the saved maps as their input. The output is the latest
    map.
    """

    RESULT = (
        ResultPart(
            "flow_map",
            0,
            "samples",
            "The position at which each particle of the last map ends.",
            "FlowMap",
        ),
        ResultPart(
            "reasons",
            0,
            "samples",
            "Why each particle ends: 7 if it lasted, 1 if it left the data, 8 if it met missing "
            "values, and 9 if it was dropped.",
            "ReasonForTermination",
        ),
    )

    output_image = Included(OutputImage)
    Interval = Integer(
        "The number of time steps that one map covers.", default=10, least=1, group="Flow Maps"
    )
    Method = Choice(
        "What happens to a particle that leaves its rank's part of the data. Exchange sends it to "
        "the next rank, and so gives the same maps on any number of ranks. Communication Free "
        "drops it, so that the ranks communicate only to write a map.",
        default="Exchange",
        options={"Exchange": True, "Communication Free": False},
        group="Flow Maps",
    )
    Directory = Text(
        "The folder that the maps are written to. If this is empty, no map is written.",
        default="maps",
        group="Files",
    )
    CheckpointInterval = Integer(
        "The number of time steps between checkpoints. A checkpoint saves the particles, so that "
        "a simulation can restart from that step. With 0, one is written only when SaveCheckpoint "
        "or Finish is called.",
        group="Files",
        shown_if=Not(("Directory", "")),
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        """Record a series of steps."""
        if len((steps := given.steps()).times) < 2:
            raise InputError(
                "The input has fewer than two time steps. Open a series of files, or run this in "
                "Catalyst."
            )
        if given.holds_flow_maps():
            raise InputError("The input is flow maps already. Apply BlockPathlines or BlockFTLE.")
        recording = None
        with replacing(group):  # a run that fails leaves the folder as it was
            for number, time in enumerate(steps.times):
                perf.progress.report(number / len(steps.times), "Tracing")
                step = steps.read(number)
                recording = recording or self._begin(group, given, time, step, lambda: outputs)
                if not self.Method:  # ranks read together, though each may go on or fail alone
                    assert self.chosen_array
                    step = self._loaded(step, self.chosen_array.name)
                self._record(group, recording, time, step)
            assert recording
            recording.finish(group, checkpoint=False)
        self._report(group, recording)

    def _record(self, group: Group, recording: Recording, time: float, step: InputStep) -> None:
        is_collective = recording.is_next_step_collective
        recording.add_step(group, time, step)
        if is_collective:
            self._report(group, recording)

    def _report(self, group: Group, recording: Recording) -> None:
        self.gather_workloads(group, recording.mapper.workload())
        if recording.warnings:
            self.warn(group, " ".join(recording.warnings))
            recording.warnings.clear()

    def _begin(
        self,
        group: Group,
        given: OperationInput,
        time: float,
        step: InputStep,
        new_outputs: Callable[[], Outputs],
        follows_simulation: bool = False,
    ) -> Recording:
        """A new recording, whose first ``step`` is yet to be added."""
        whole, setup = self.flow_reader.first_flow(group, given, step, with_others=False)
        grid, periodic = self._seed_grid(whole, given.is_one_grid)
        flow_of = self._flow_of_step(group, whole, setup, step)
        folder = MapFolder(self.Directory) if self.Directory else None
        metric, units = setup.metric, setup.units
        template = MapHeader(exchanged=self.Method, periodic=periodic, metric=metric, units=units)
        return Recording(
            mapper=FlowMapper(whole, grid, exchange=self.Method),
            flow_of=flow_of,
            template=template,
            interval=self.Interval,
            checkpoint_interval=self.CheckpointInterval,
            follows_simulation=follows_simulation,
            folder=folder,
            restart=folder.restart_at(group, time, grid, self.Method) if folder else Restart(),
            new_outputs=new_outputs,
        )

    def _flow_of_step(
        self, group: Group, whole: Flow, setup: FlowSetup, first_step: InputStep
    ) -> FlowOfStep:
        """How steps are read: as one flow of all ranks, or without exchange as this rank's own."""
        if self.Method:
            return lambda group, step: self.flow_reader.later_flow(group, step, setup)
        this_rank, wraps = Group(remembers=True), [False] * 3
        alone = setup._replace(request=setup.request._replace(periodic=wraps))
        frame = whole.grid or whole.plane
        flat_axes = int(frame.flat.sum()) if frame else 0

        def own_flow(group: Group, step: InputStep) -> Flow | None:
            loaded = self._loaded(step, setup.request.vectors.name)
            if not (own := [each for each in loaded.held if _has_own_cells(each, flat_axes)]):
                return None
            return self.flow_reader.later_flow(this_rank, replace(loaded, held=own), alone)

        if whole.grid and any(self.Periodic):
            own = own_flow(group, first_step)
            if own and own.grid:  # an axis wraps only for a rank that has all of it
                wraps[:] = np.equal(own.grid.shape, whole.grid.shape)[::-1] & self.Periodic
        return own_flow

    def _loaded(self, step: InputStep, vectors: str) -> _HeldStep:
        """``step`` with its ``vectors`` read."""
        step = step.with_components_joined(self.named_array().name)
        return _HeldStep(step, step.partitions([vectors]))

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


@dataclass(frozen=True)
class _HeldStep(InputStep):
    """The partitions of a ``step`` that are ``held``, for which no other rank is needed."""

    step: InputStep
    held: list[Partition]

    def catalogues(self, role: str) -> set[Catalogue]:
        return self.step.catalogues(role)

    def partitions(self, names: Sequence[str], with_others: bool = False) -> list[Partition]:
        return self.held

    def cell_centres(self, partition: Partition) -> Array:
        return self.step.cell_centres(partition)


def _has_own_cells(partition: Partition, flat_axes: int) -> bool:
    """Whether it has more than ghosts. One layer of points would pass for a flat flow."""
    if not partition.is_structured:
        return bool(partition.cells.count)
    own = partition.owned_box
    return own.size > 0 and own.shape.count(1) <= flat_axes
