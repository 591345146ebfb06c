"""BlockKMeans."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkTable,
)

from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.operations.kmeans import KMeansOperation


class BlockKMeans(KMeansOperation, Filter):
    __doc__ = KMeansOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]
