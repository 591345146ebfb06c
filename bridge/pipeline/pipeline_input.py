"""A filter's inputs, as its operation reads them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkPolyData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.bridge import datasets
from parablocks.bridge.outgoing import specs_for
from parablocks.bridge.pipeline.collective import CollectiveAlgorithm
from parablocks.bridge.pipeline.input_files import files_upstream
from parablocks.bridge.pipeline.input_units import InputUnits
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.bridge.seeds import read_seeds
from parablocks.bridge.vtk_step import VtkStep
from parablocks.comm import Group
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.operations.inputs import GivenSeeds, KeptRun, Likenesses, OperationInput


@dataclass
class PipelineInput(OperationInput):
    """The ``inputs`` of ``filter_``, one for each port. Time needs its part ``time_input``."""

    filter_: CollectiveAlgorithm
    group: Group
    inputs: Sequence[vtkDataObject]

    @property
    def units(self) -> InputUnits:
        return InputUnits(self.filter_)

    @property
    def has_blocks(self) -> bool:
        return datasets.is_composite(self.data)

    @property
    def is_one_grid(self) -> bool:
        return is_one_grid(self.data)

    @property
    def data(self) -> vtkDataObject:
        """The first input as the pipeline has it now, which may be at another time step."""
        return self.filter_.GetInputDataObject(0, 0)

    def current(self) -> VtkStep:
        return VtkStep(datasets.populated(self.group, self.inputs[0]), self.data)

    def steps(self, *, are_kept: bool = True) -> PipelineSteps:
        return PipelineSteps(self.filter_.time_input.steps(self.group, are_kept=are_kept))

    def seeds(self) -> GivenSeeds | None:
        if not self.group.any((source := self.inputs[1]) is not None):
            return None
        if source is None:
            return read_seeds(self.group, vtkPolyData(), None)
        extent = self.filter_.GetInputInformation(1, 0).Get(Pipeline.WHOLE_EXTENT())
        return read_seeds(self.group, source, extent)

    def likenesses(
        self, dataset: Dataset, types: FieldTypes, selected: SelectedArray | None = None
    ) -> Likenesses:
        return specs_for(dataset, types, selected)

    def files(self) -> list[Path]:
        return files_upstream(self.filter_)

    def run_to_resume(self, time: float) -> KeptRun | None:
        kept: KeptRun | None = self.filter_.time_input.run_to_resume(time)
        return kept

    def keep(self, time: float, run: object) -> None:
        self.filter_.time_input.keep(self.group, time, run)

    def fill_when_wanted(self, fill: Callable[[], None]) -> None:
        self.filter_.time_input.fill_when_wanted(fill)


class PipelineSteps:
    """The ``InputSteps`` whose datasets a ``source`` fetches."""

    def __init__(self, source: TimeSteps) -> None:
        self.source, self.times, self.is_live = source, source.times, source.is_live

    def current(self) -> VtkStep:
        return VtkStep(self.source.current(), self.source.data)

    def read(self, step: int) -> VtkStep:
        return VtkStep(self.source.read(step), self.source.data)


def is_one_grid(data: vtkDataObject | None) -> bool:
    """Whether ``data`` is an image or a rectilinear grid."""
    return data is not None and bool(data.IsA("vtkImageData") or data.IsA("vtkRectilinearGrid"))
