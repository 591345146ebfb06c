"""What BlockFeatures does."""

from __future__ import annotations

from functools import partial

import numpy as np

from parablocks.analysis.features.datasets import GridScalars
from parablocks.analysis.features.on_meshes import mesh_features
from parablocks.comm import Group
from parablocks.operations.feature_finder import FeatureFinder, empty_measures, named_measures
from parablocks.operations.geometry import TableData
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import BlockOperation, ResultPart
from parablocks.operations.outputs import NewArray, Outputs
from parablocks.operations.parameters import Port
from parablocks.operations.parts import Included
from parablocks.operations.sample_writers import MeshWriter, SampleWriter

_FEATURE = NewArray("FeatureId", np.int32, is_active=True)


class FeaturesOperation(BlockOperation):
    """Finds the connected regions in which a scalar lies in a range, and measures each.

    These regions are the features. The array FeatureId numbers them from 0, in the order of their
    first point or cell, and is -1 elsewhere. Missing values belong to no feature. On longitudes and
    latitudes, sizes are in metres, and features join across the seam of a global grid.
    """

    OUTPUTS = ("Features", "Table")
    RESULT = (
        ResultPart(
            "labels",
            0,
            "samples",
            "The number of the feature that each sample belongs to, or -1.",
            _FEATURE.name,
        ),
        ResultPart(
            "table",
            1,
            "table",
            "A row for each feature, with its size, its place and its extreme values.",
        ),
    )

    Input = Port("A grid, a mesh, a surface, a composite of them, or AMR.")
    finder = Included(FeatureFinder)

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        finder, step, new_table = self.finder, given.current(), partial(empty_measures, outputs)
        array = finder.array(group, step)
        scalars = finder.scalars(group, given, step, array, finder.units(group, given))
        if isinstance(scalars, GridScalars):
            writer = SampleWriter(outputs, scalars.samples)
            on_grid = scalars.features(finder.rule, new_table, partial(writer.allocate, _FEATURE))
            writer.add_field(0, {"feature": _FEATURE}, on_grid.labels)
            table, count = on_grid.table, on_grid.count
        else:
            on_mesh = mesh_features(scalars, finder.rule, new_table)
            MeshWriter(outputs, scalars).write(0, _FEATURE, on_mesh.samples, on_mesh.labels)
            table, count = on_mesh.table, on_mesh.count
            if group.rank != scalars.group.rank:  # it has worked on its own copy of the whole
                table = new_table(0, table.minima.dtype)
        ids = np.arange(len(table.sizes), dtype=np.int32)
        outputs.set(1, TableData({_FEATURE.name: ids} | named_measures(table)))
        if not count:
            finder.warn_of_no_features(group, array)
