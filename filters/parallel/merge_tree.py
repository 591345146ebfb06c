"""The filter for join and split trees, and their nodes and arcs as VTK's data."""

from __future__ import annotations

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes, vtkPolyData

from parablocks.analysis.merge_tree import MergeTree, merge_tree, mesh_merge_tree
from parablocks.base.types import DType
from parablocks.bridge import datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.mesh_outputs import MeshWriter
from parablocks.bridge.outgoing import SampleWriter
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.comm import Group
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.values import array_types
from parablocks.filters.parallel.topology_input import keep_on_one_rank, topology_samples
from parablocks.operations.parameters import Choice, Flag, Port, Real

# TTK's CriticalType.
_MINIMUM, _JOIN_SADDLE, _SPLIT_SADDLE, _MAXIMUM, _DEGENERATE = range(5)


class BlockMergeTree(BlockFilter):
    """Finds how the regions below a rising level appear and join, or those above a falling one.

    The tree is pruned by persistence, and is the same on any number of ranks. Each point gets the
    arc that it lies on, and its value in the field without the pruned extrema.
    """

    OUTPUTS = ("Nodes", "Arcs", "Segmentation")

    Input = Port("A grid, a mesh, a surface, lines, a composite of them, or AMR.")
    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    TreeType = Choice(
        "The leaves of a join tree are the minima, and those of a split tree the maxima.",
        default="Join",
        options={"Join": "join", "Split": "split"},
    )
    PersistenceThreshold = Real(
        "Branches whose ends' values differ by no more than this are pruned.", default=0.01, least=0
    )
    ThresholdIsAbsolute = Flag("The threshold is in the array's units, not a share of its range.")

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData(), vtkPolyData(), datasets.empty_like(data)]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        dataset, scalars = self.Scalars.read(self, group, inputs[0])
        given, split = topology_samples(self, inputs[0], dataset, scalars), self.TreeType == "split"
        threshold, absolute = self.PersistenceThreshold, self.ThresholdIsAbsolute
        if isinstance(given, MeshSamples):
            tree, found = mesh_merge_tree(given, threshold, absolute=absolute, split=split)
            _fill_tree(tree, split, *outputs[:2])
            keep_on_one_rank(group, given, outputs[:2])
            MeshWriter(given, inputs[0], outputs[2]).write_all(found, _specs(given.values.dtype))
        else:
            field, grid, name = given.samples.field, given.samples.grid, scalars.name
            tree, results = merge_tree(field, grid, name, threshold, absolute=absolute, split=split)
            _fill_tree(tree, split, *outputs[:2])
            given.move_to_true_places(outputs[:2])
            specs = _specs(array_types(field, grid, name)[name])
            SampleWriter(given.samples).write(inputs[0], outputs[2], results, specs)


def _specs(dtype: DType) -> dict[str, ArraySpec]:
    arcs = ArraySpec.new("SegmentationId", np.int32, roles=(vtkDataSetAttributes.SCALARS,))
    return {"arc": arcs, "simplified": ArraySpec.new("Simplified", dtype)}


def _fill_tree(tree: MergeTree, split: bool, nodes: vtkPolyData, arcs: vtkPolyData) -> None:
    # A leaf has no child, a plain root one, a saddle two, and a degenerate saddle more.
    by_child_count = (_MINIMUM, _MAXIMUM, _JOIN_SADDLE, _DEGENERATE)
    if split:
        by_child_count = (_MAXIMUM, _MINIMUM, _SPLIT_SADDLE, _DEGENERATE)
    ids = np.arange(len(tree.parents), dtype=np.int32)
    at_nodes = {
        "NodeId": ids,
        "Scalar": tree.values,
        "VertexId": tree.point_ids,
        "CriticalType": np.array(by_child_count, np.int32).take(tree.child_counts, mode="clip"),
        "Persistence": tree.persistence,
    }
    nodes.SetPoints(tables.points_of(tree.points))
    nodes.SetVerts(tables.cells_of(np.arange(len(ids) + 1)))
    tables.add_columns(nodes.GetPointData(), at_nodes)
    nodes.GetPointData().SetActiveScalars("CriticalType")

    children, parents = ids[: len(tree.sizes)], tree.parents[: len(tree.sizes)].astype(np.int32)
    arcs.SetPoints(nodes.GetPoints())
    arcs.SetLines(
        tables.cells_of(2 * np.arange(len(children) + 1), np.column_stack([children, parents]))
    )
    arcs.GetPointData().AddArray(nodes.GetPointData().GetArray("Scalar"))
    along = {"SegmentationId": children, "downNodeId": children, "upNodeId": parents}
    tables.add_columns(arcs.GetCellData(), along | {"RegionSize": tree.sizes})
    arcs.GetCellData().SetActiveScalars("SegmentationId")
