"""BlockMorseSmale."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkPolyData,
    vtkTable,
    vtkUnstructuredGrid,
)

from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.filters.parallel.topology_filter import TopologyFilter
from parablocks.operations.morse_smale import MorseSmaleOperation


class BlockMorseSmale(MorseSmaleOperation, TopologyFilter):
    __doc__ = MorseSmaleOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        shapes = vtkPolyData(), vtkPolyData(), vtkPolyData()
        return [*shapes, datasets.empty_like(data), vtkTable(), vtkUnstructuredGrid()]
