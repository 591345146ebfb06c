"""BlockPerformance."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkTable

from parablocks import perf
from parablocks.analysis.performance import by_rank
from parablocks.bridge import datasets
from parablocks.bridge.outgoing import spec_of
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.vtk_outputs import VtkOutputs
from parablocks.comm import Group
from parablocks.filters.parallel.performance_operation import PerformanceOperation
from parablocks.operations.outputs import NewArray


class BlockPerformance(PerformanceOperation, Filter):
    __doc__ = PerformanceOperation.__doc__

    def GetProfiles(self) -> list[perf.Profile]:
        """On rank 0, each rank's profile of the last run."""
        return [] if self.GetLastError() else list(self._profiles)

    def GetLastReport(self) -> str:
        return by_rank(profiles) if (profiles := self.GetProfiles()) else ""

    def files_replaced(self) -> list[Path]:
        """The files that a run writes by itself."""
        return [Path(self.ProfileFile)] if self.ProfileFile else []

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        """In a simulation it must cost little and take any data, so it makes no partitions."""
        parts = datasets.leaves(inputs[0])
        bounds, cells = datasets.bounds_of(parts), sum(part.GetNumberOfCells() for part in parts)
        given, ports = self.input_of(group, inputs), VtkOutputs(inputs[0], outputs)
        painted = self._tabulate(group, given, ports, cells, bounds)
        datasets.map_leaves(inputs[0], outputs[0], partial(_with_constants, painted))


def _with_constants(values: dict[NewArray, float], dataset: vtkDataSet) -> vtkDataSet:
    """A shallow copy of ``dataset``, with a constant cell array for each of ``values``."""
    copy = datasets.shallow_copy(dataset)
    for new, value in values.items():
        array = spec_of(new).empty(dataset.GetNumberOfElements(dataset.CELL))
        array.Fill(value)
        copy.GetCellData().AddArray(array)
    return copy
