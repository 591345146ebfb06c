"""BlockStreamlines."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkPolyData,
)

from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.filters.parallel.particle_filter import (
    ParticleFilter,
)
from parablocks.operations.streamlines import StreamlinesOperation


class BlockStreamlines(StreamlinesOperation, ParticleFilter):
    __doc__ = StreamlinesOperation.__doc__

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData()]
