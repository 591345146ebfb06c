"""BlockFeatureTracks."""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkPolyData,
    vtkTable,
)

from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.parts import FilterWithParts
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.operations.feature_tracks import FeatureTracksOperation
from parablocks.operations.parts import Included


class BlockFeatureTracks(FeatureTracksOperation, FilterWithParts):
    __doc__ = FeatureTracksOperation.__doc__

    time_input = Included(TimeInput)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData(), vtkTable(), vtkTable()]
