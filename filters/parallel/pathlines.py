"""BlockPathlines."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkPolyData,
)

from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.filters.parallel.particle_filter import (
    FirstStepRequest,
    ParticleFilter,
)
from parablocks.operations.parts import Included
from parablocks.operations.pathlines import PathlinesOperation


class BlockPathlines(PathlinesOperation, ParticleFilter):
    __doc__ = PathlinesOperation.__doc__

    time_input = Included(TimeInput)
    first_step = Included(FirstStepRequest)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData()]
