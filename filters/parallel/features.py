"""BlockFeatures."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkTable,
)

from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects
from parablocks.operations.features import FeaturesOperation


class BlockFeatures(FeaturesOperation, BlockFilter):
    __doc__ = FeaturesOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]
