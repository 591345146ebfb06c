"""BlockFeatures."""

from __future__ import annotations

from functools import partial

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes, vtkTable

from parablocks.analysis.features import FeatureTable
from parablocks.analysis.features.datasets import GridScalars
from parablocks.analysis.features.on_meshes import mesh_features
from parablocks.base.types import DType
from parablocks.bridge import datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.mesh_outputs import MeshWriter
from parablocks.bridge.outgoing import SampleWriter
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects
from parablocks.bridge.pipeline.parts import Included
from parablocks.comm import Group
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.filters.parallel.feature_finder import FeatureFinder, add_measures
from parablocks.operations.parameters import Port

_FEATURE = ArraySpec.new("FeatureId", np.int32, roles=(vtkDataSetAttributes.SCALARS,))


class BlockFeatures(BlockFilter):
    """Finds the connected regions in which a scalar lies in a range, and measures each.

    They are numbered from 0 in the order of their first samples, and the rest has -1. Missing
    values belong to no feature. On longitudes and latitudes, sizes are in metres, and features
    join across the seam of a global grid.
    """

    OUTPUTS = ("Features", "Table")

    Input = Port("A grid, a mesh, a surface, a composite of them, or AMR.")
    finder = Included(FeatureFinder)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        finder, leaves = self.finder, datasets.populated(group, inputs[0])
        array = finder.array(group, leaves)
        scalars = finder.scalars(group, leaves, array, finder.units(group))
        if isinstance(scalars, GridScalars):
            count = self._on_grid(scalars, inputs[0], outputs)
        else:
            count = self._on_mesh(group, scalars, inputs[0], outputs)
        if not count:
            finder.warn_of_no_features(group, array)

    def _on_grid(self, scalars: GridScalars, data: vtkDataObject, outputs: DataObjects) -> int:
        """Fill the ``outputs``, and return the number of features."""
        writer, new_table = SampleWriter(scalars.samples), partial(_new_table, outputs[1])
        found = scalars.features(self.finder.rule, new_table, partial(writer.allocate, _FEATURE))
        writer.write(data, outputs[0], found.labels, {"feature": _FEATURE})
        return found.count

    def _on_mesh(
        self, group: Group, samples: MeshSamples, data: vtkDataObject, outputs: DataObjects
    ) -> int:
        found = mesh_features(samples, self.finder.rule, partial(_new_table, outputs[1]))
        MeshWriter(samples, data, outputs[0]).write(_FEATURE, found.samples, found.labels)
        if group.rank != samples.group.rank:  # it has worked on its own copy of the whole
            _new_table(outputs[1], 0, found.table.minima.dtype)
        return found.count


def _new_table(table: vtkTable, count: int, value_type: DType) -> FeatureTable:
    """Add the columns to ``table``, and return views of them for the analysis to fill."""
    tables.add_columns(table.GetRowData(), {"FeatureId": np.arange(count, dtype=np.int32)})
    return add_measures(table.GetRowData(), count, value_type)
