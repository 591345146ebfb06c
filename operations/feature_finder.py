"""The part of an operation that says what a feature is, and reads the scalars that have them."""

from __future__ import annotations

import math

from parablocks.analysis.features import FeatureTable
from parablocks.analysis.features.datasets import GridScalars, scalars_of
from parablocks.analysis.features.driver import FeatureRule
from parablocks.analysis.ranges import shown
from parablocks.base.types import DType
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.units import DataUnits
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.geometry import Columns
from parablocks.operations.inputs import InputStep, OperationInput, coordinates_choice
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Flag, Integer, OneOf, Threshold
from parablocks.operations.parts import OperationPart

_MEASURES = "Size", "Volume", "Centroid", "Bounds", "Minimum", "Maximum", "Integral"


class FeatureFinder(OperationPart):
    """What BlockFeatures and BlockFeatureTracks share."""

    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    LowerThreshold = Threshold(
        "The lower end of the range.", default=-math.inf, from_range="mid", group="Range"
    )
    UpperThreshold = Threshold(
        "The upper end of the range.", default=math.inf, from_range="max", group="Range"
    )
    Connectivity = OneOf(
        "How many neighbours a point or cell has in a 3D grid: the 6 across faces, the 18 across "
        "faces and edges, or the 26 across faces, edges and corners. The points of a mesh are "
        "always neighbours along its edges, whatever this says.",
        default=6,
        numbers=(6, 18, 26),
        group="Features",
    )
    MinimumSize = Integer(
        "Features with fewer points or cells than this are dropped.",
        default=1,
        least=0,
        group="Features",
    )
    Grow = Flag(
        "Extend the features into the rest of the data by a watershed, until every point or cell "
        "that they can reach belongs to one.",
        group="Features",
    )
    Coordinates = coordinates_choice()

    @property
    def rule(self) -> FeatureRule:
        ends = self.LowerThreshold, self.UpperThreshold
        return FeatureRule(ends, self.Connectivity, self.MinimumSize, self.Grow)

    def array(
        self, group: Group, step: InputStep, usual: SelectedArray | None = None
    ) -> SelectedArray:
        """The array that was asked for; or ``usual``, the active or the likeliest. Collective."""
        return self.Scalars.resolve(self.owner, group, step, usual)

    def units(self, group: Group, given: OperationInput) -> DataUnits:
        """Those of the input's axes and time, with what the user has set. Collective."""
        return given.units.of_data(group, self.Coordinates)

    def scalars(
        self,
        group: Group,
        given: OperationInput,
        step: InputStep,
        array: SelectedArray,
        units: DataUnits,
    ) -> GridScalars | MeshSamples:
        """The ``array`` of one ``step`` of the input. Collective."""
        periodic, blocks = self.owner.Periodic, self.owner.BlocksPerRank
        dataset = step.dataset(group, array)
        return scalars_of(dataset, array, units, periodic, blocks, given.has_blocks)

    def warn_of_no_features(self, group: Group, array: SelectedArray) -> None:
        lower, upper = map(shown, self.rule.ends)
        self.owner.warn(group, f"'{array.name}' has no feature from {lower} to {upper}.")


def empty_measures(outputs: Outputs, count: int, value_type: DType) -> FeatureTable:
    """Room in ``outputs`` for the measures of ``count`` features."""
    models = FeatureTable.empty(0, value_type)
    return FeatureTable(*(outputs.allocate((count, *m.shape[1:]), m.dtype) for m in models))


def named_measures(table: FeatureTable) -> Columns:
    return dict(zip(_MEASURES, table, strict=True))
