"""BlockMergeTree."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkPolyData,
)

from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.filters.parallel.topology_filter import TopologyFilter
from parablocks.operations.merge_tree import MergeTreeOperation


class BlockMergeTree(MergeTreeOperation, TopologyFilter):
    __doc__ = MergeTreeOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData(), vtkPolyData(), datasets.empty_like(data)]
