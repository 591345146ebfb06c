"""BlockVoronoi."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkUnstructuredGrid,
)

from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects
from parablocks.operations.voronoi import VoronoiOperation


class BlockVoronoi(VoronoiOperation, BlockFilter):
    __doc__ = VoronoiOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkUnstructuredGrid()]
