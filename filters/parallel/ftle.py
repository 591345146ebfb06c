"""BlockFTLE."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkImageData,
)

from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.filters.parallel.particle_filter import (
    FirstStepRequest,
    ImageAnnouncement,
    ParticleFilter,
)
from parablocks.operations.ftle import FTLEOperation
from parablocks.operations.parts import Included


class BlockFTLE(FTLEOperation, ParticleFilter):
    __doc__ = FTLEOperation.__doc__

    time_input = Included(TimeInput)
    first_step = Included(FirstStepRequest)
    announcement = Included(ImageAnnouncement)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkImageData()]
