"""BlockThreshold."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkUnstructuredGrid,
)

from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.operations.threshold import ThresholdOperation


class BlockThreshold(ThresholdOperation, Filter):
    __doc__ = ThresholdOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        if data is not None and self.GetOutputMode() == 1:
            return [data.NewInstance()]
        if data is not None and datasets.is_composite(data):
            return [datasets.container_like(data)]
        return [vtkUnstructuredGrid()]
