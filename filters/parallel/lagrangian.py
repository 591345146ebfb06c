"""BlockLagrangian, which can also follow a running simulation."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData

from parablocks import perf
from parablocks.base.types import Communicator
from parablocks.bridge import datasets
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.bridge.vtk_outputs import VtkOutputs
from parablocks.bridge.vtk_step import VtkStep
from parablocks.comm import Group, InputError
from parablocks.filters.parallel.lagrangian_operation import LagrangianOperation
from parablocks.filters.parallel.map_folder import MapFolder
from parablocks.filters.parallel.particle_filter import ImageAnnouncement, ParticleFilter
from parablocks.filters.parallel.recording import Recording
from parablocks.operations.inputs import InputStep, OperationInput
from parablocks.operations.outputs import Outputs
from parablocks.operations.parts import Included

_writers: WeakValueDictionary[Path, BlockLagrangian] = WeakValueDictionary()  # under Catalyst


class BlockLagrangian(LagrangianOperation, ParticleFilter):
    __doc__ = LagrangianOperation.__doc__

    time_input = Included(TimeInput)
    announcement = Included(ImageAnnouncement)

    _latest: vtkImageData | None = None  # this rank's piece of a simulation's latest map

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
        if not self.time_input.follows_simulation():
            super().execute(group, inputs, outputs)
            return
        kept = self.time_input.run_to_resume(time := self.time_input.present_time())
        if not (kept and kept.time == time):
            given = self.input_of(group, inputs)
            step = VtkStep(datasets.leaves(inputs[0]), given.data) if kept else given.current()
            recording = kept.run if kept else self._begin_in_situ(group, given, time, step)
            self._record(group, recording, time, step)
            self.time_input.keep(group, time, recording)
        outputs[0].ShallowCopy(self._latest)

    def _begin_in_situ(
        self, group: Group, given: OperationInput, time: float, step: InputStep
    ) -> Recording:
        def new_outputs() -> Outputs:
            self._latest = vtkImageData()
            return VtkOutputs(None, [self._latest])

        if self.Directory and host.is_fed_by_simulation(self):
            self._claim(MapFolder(self.Directory))
        self._latest = vtkImageData()
        return self._begin(group, given, time, step, new_outputs, follows_simulation=True)

    def _claim(self, folder: MapFolder) -> None:
        other = _writers.get(path := folder.path.resolve(), self)
        if other is not self and (kept := other.time_input.kept) and not kept.run.is_finished:
            raise InputError(f"Another BlockLagrangian writes to {path}. Give each its Directory.")
        _writers[path] = self

    def _between_steps(self, action: Callable[[Recording, Group], None]) -> None:
        if kept := self.time_input.kept:
            comm = self.GetCommunicator()
            with perf.phase(type(self).__name__, analysis=True), self.group_of(comm) as group:
                action(kept.run, group)
