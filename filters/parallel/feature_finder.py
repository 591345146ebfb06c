"""The part of a filter that says what a feature is, and reads the scalars that have them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from vtkmodules.vtkCommonDataModel import vtkDataSet, vtkFieldData

from parablocks.analysis.features import FeatureTable
from parablocks.analysis.features.datasets import GridScalars, scalars_of
from parablocks.analysis.features.driver import FeatureRule
from parablocks.analysis.ranges import shown
from parablocks.base.types import DType
from parablocks.bridge import datasets
from parablocks.bridge.arrays import ArraySpec, to_numpy
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.input_units import InputUnits, coordinates_choice
from parablocks.bridge.pipeline.parts import FilterPart
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.units import DataUnits
from parablocks.operations.parameters import Flag, Integer, OneOf, Threshold

_MEASURES = "Size", "Volume", "Centroid", "Bounds", "Minimum", "Maximum", "Integral"


class FeatureFinder(FilterPart):
    """What BlockFeatures and BlockFeatureTracks share."""

    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    LowerThreshold = Threshold("The lower end of the range.", default=-math.inf, from_range="mid")
    UpperThreshold = Threshold("The upper end of the range.", default=math.inf, from_range="max")
    Connectivity = OneOf(
        "Which samples are neighbours: 6 share a face, 18 an edge too, and 26 a corner too. The "
        "points of a mesh are neighbours along its edges, whatever this says.",
        default=6,
        numbers=(6, 18, 26),
    )
    MinimumSize = Integer("Features of fewer samples are dropped.", default=1, least=0)
    Grow = Flag("Extend the features by watershed, until they fill all that they can reach.")
    Coordinates = coordinates_choice()

    @property
    def rule(self) -> FeatureRule:
        ends = self.LowerThreshold, self.UpperThreshold
        return FeatureRule(ends, self.Connectivity, self.MinimumSize, self.Grow)

    def units(self, group: Group) -> DataUnits:
        """Those of the input's axes and time, with what the user has set. Collective."""
        return InputUnits(self.filter).of_data(group, self.Coordinates)

    def array(
        self, group: Group, leaves: Sequence[vtkDataSet], usual: SelectedArray | None = None
    ) -> SelectedArray:
        """The array that was asked for; or ``usual``, the active or the likeliest. Collective."""
        return self.Scalars.resolve(self.filter, group, leaves, usual)

    def scalars(
        self, group: Group, leaves: Sequence[vtkDataSet], array: SelectedArray, units: DataUnits
    ) -> GridScalars | MeshSamples:
        """The ``array`` of the input, of which this rank has these ``leaves``. Collective."""
        filter_, dataset = self.filter, from_vtk(group, leaves, [array.name])
        has_blocks = datasets.is_composite(filter_.GetInputDataObject(0, 0))
        periodic, blocks = filter_.Periodic, filter_.BlocksPerRank
        return scalars_of(dataset, array, units, periodic, blocks, has_blocks)

    def warn_of_no_features(self, group: Group, array: SelectedArray) -> None:
        lower, upper = map(shown, self.rule.ends)
        self.filter.warn(group, f"'{array.name}' has no feature from {lower} to {upper}.")


def add_measures(data: vtkFieldData, count: int, value_type: DType) -> FeatureTable:
    """Add the columns of ``count`` features to ``data``. Returns views of them, to be filled."""
    for name, like in zip(_MEASURES, FeatureTable.empty(0, value_type), strict=True):
        data.AddArray(ArraySpec.new(name, like.dtype, *like.shape[1:]).empty(count))
    return FeatureTable(*(to_numpy(data.GetArray(name)) for name in _MEASURES))
