"""BlockFeatures."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes, vtkTable

from parablocks.analysis.features import FeatureTable, features
from parablocks.analysis.features.table import cell_widths
from parablocks.analysis.ranges import shown
from parablocks.base.types import DType
from parablocks.bridge import datasets, tables
from parablocks.bridge.arrays import ArraySpec, to_numpy
from parablocks.bridge.outgoing import SampleWriter
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects, grid_port
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.input_units import InputUnits, coordinates_choice
from parablocks.bridge.pipeline.parameters import Flag, Integer, OneOf, Threshold
from parablocks.comm import Group
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.samples import samples_of

_FEATURE = ArraySpec.new("FeatureId", np.int32, roles=(vtkDataSetAttributes.SCALARS,))
_COLUMNS = "Size", "Volume", "Centroid", "Bounds", "Minimum", "Maximum", "Integral"


class BlockFeatures(BlockFilter):
    """Finds the connected regions in which a scalar lies in a range, and measures each.

    They are numbered from 0 in the order of their first points, and the rest has -1. Missing
    values belong to no feature. On longitudes and latitudes, sizes are in metres, and features
    join across the seam of a global grid.
    """

    OUTPUTS = ("Features", "Table")

    Input = grid_port()
    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    LowerThreshold = Threshold("The lower end of the range.", default=-math.inf, from_range="mid")
    UpperThreshold = Threshold("The upper end of the range.", default=math.inf, from_range="max")
    Connectivity = OneOf(
        "Which samples are neighbours: 6 share a face, 18 an edge too, and 26 a corner too.",
        default=6,
        numbers=(6, 18, 26),
    )
    MinimumSize = Integer("Features of fewer samples are dropped.", default=1, least=0)
    Grow = Flag("Extend the features by watershed, until they fill all that they can reach.")
    Coordinates = coordinates_choice()

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        dataset, selected = self.Scalars.read(self, group, inputs[0])
        samples = samples_of(
            dataset, selected, self.Periodic, self.BlocksPerRank, keeps_integers=True
        )
        writer, corners = SampleWriter(samples), samples.placement.grid
        widths, flat = cell_widths(corners) if selected.on_cells else (None, None)
        units = InputUnits(self).of_data(group, self.Coordinates)
        lower, upper = self.LowerThreshold, self.UpperThreshold
        found = features(
            samples.field,
            samples.grid,
            selected.name,
            lower,
            upper,
            connectivity=self.Connectivity,
            least_size=self.MinimumSize,
            grow=self.Grow,
            widths=widths,
            flat=flat,
            system=CoordinateSystem.of(units, corners.bounds),
            allocate_labels=lambda core: writer.allocate(_FEATURE, core),
            allocate_table=partial(_new_table, outputs[1]),
        )
        writer.write(inputs[0], outputs[0], found.labels, {"feature": _FEATURE})
        if not found.count:
            ends = f"from {shown(lower)} to {shown(upper)}"
            self.warn(group, f"'{selected.name}' has no feature {ends}.")


def _new_table(table: vtkTable, count: int, value_type: DType) -> FeatureTable:
    """Add the columns to ``table``, and return views of them for the analysis to fill."""
    data = table.GetRowData()
    tables.add_columns(data, {"FeatureId": np.arange(count, dtype=np.int32)})
    for name, like in zip(_COLUMNS, FeatureTable.empty(0, value_type), strict=True):
        data.AddArray(ArraySpec.new(name, like.dtype, *like.shape[1:]).empty(count))
    return FeatureTable(*(to_numpy(data.GetArray(name)) for name in _COLUMNS))
