"""What BlockMergeTree does, and the nodes and arcs of its trees as geometry."""

from __future__ import annotations

from functools import partial

import numpy as np

from parablocks.analysis.merge_tree import MergeTree, merge_tree, mesh_merge_tree
from parablocks.base.types import DType
from parablocks.comm import Group
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.values import array_types
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.geometry import Geometry
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import ResultPart
from parablocks.operations.outputs import NewArray, NewArrays, Outputs
from parablocks.operations.parameters import Choice, Flag, Persistence, Port
from parablocks.operations.sample_writers import MeshWriter, SampleWriter
from parablocks.operations.topology_input import TopologyOperation, on_one_rank, topology_samples

# TTK's CriticalType.
_MINIMUM, _JOIN_SADDLE, _SPLIT_SADDLE, _MAXIMUM, _DEGENERATE = range(5)


class MergeTreeOperation(TopologyOperation):
    """Finds the merge tree of a scalar field: how the regions below a level appear and join.

    As the level rises, a region appears at each minimum, and regions join at saddles. That gives
    the join tree. The split tree does the same from the maxima down. Branches of low persistence
    are pruned, and the tree is the same on any number of ranks. Each point gets the number of the
    arc that it lies on, and its value in a simplified field that lacks the pruned extrema.
    """

    OUTPUTS = ("Nodes", "Arcs", "Segmentation")
    RESULT = (
        ResultPart("nodes", 0, "geometry", "The extrema and saddles of the tree."),
        ResultPart("arcs", 1, "geometry", "The lines that join the nodes."),
        ResultPart(
            "labels",
            2,
            "samples",
            "The number of the arc that each sample lies on.",
            "SegmentationId",
        ),
        ResultPart(
            "simplified", 2, "samples", "The field without the pruned extrema.", "Simplified"
        ),
    )

    Input = Port("A grid, a mesh, a surface, lines, a composite of them, or AMR.")
    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    TreeType = Choice(
        "Join gives the tree whose leaves are the minima, and Split the tree whose leaves are the "
        "maxima.",
        default="Join",
        options={"Join": "join", "Split": "split"},
    )
    PersistenceThreshold = Persistence(
        "Branches with no more than this persistence are pruned. A branch's persistence is the "
        "difference between the values at its two ends. The threshold is a fraction of the "
        "array's range, unless ThresholdIsAbsolute is on.",
        default=0.01,
        least=0,
        group="Simplification",
    )
    ThresholdIsAbsolute = Flag(
        "Take PersistenceThreshold in the array's own units, and not as a fraction of its range.",
        group="Simplification",
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        step, split = given.current(), self.TreeType == "split"
        scalars = self.Scalars.resolve(self, group, step)
        values = topology_samples(self, given, step.dataset(group, scalars), scalars)
        threshold = self.PersistenceThreshold
        rules = {
            "absolute": self.ThresholdIsAbsolute,
            "split": split,
            "keep_pairs": self.keeps_pairs(),
        }
        if isinstance(values, MeshSamples):
            tree, found = mesh_merge_tree(values, threshold, **rules)
            MeshWriter(outputs, values).write_all(2, _new_arrays(values.values.dtype), found)
            shapes = map(partial(on_one_rank, group, values), _nodes_and_arcs(tree, split))
        else:
            field, grid, name = values.samples.field, values.samples.grid, scalars.name
            tree, results = merge_tree(field, grid, name, threshold, **rules)
            new = _new_arrays(array_types(field, grid, name)[name])
            SampleWriter(outputs, values.samples).add_field(2, new, results)
            shapes = map(values.at_true_places, _nodes_and_arcs(tree, split))
        for port, shape in enumerate(shapes):
            outputs.set(port, shape)


def _new_arrays(dtype: DType) -> NewArrays:
    arcs = NewArray("SegmentationId", np.int32, is_active=True)
    return {"arc": arcs, "simplified": NewArray("Simplified", dtype)}


def _nodes_and_arcs(tree: MergeTree, split: bool) -> tuple[Geometry, Geometry]:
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
    children, parents = ids[: len(tree.sizes)], tree.parents[: len(tree.sizes)].astype(np.int32)
    along = {"SegmentationId": children, "downNodeId": children, "upNodeId": parents}
    arcs = Geometry(
        "lines",
        tree.points,
        2 * np.arange(len(children) + 1),
        np.column_stack([children, parents]).ravel(),
        point_data={"Scalar": tree.values},
        cell_data=along | {"RegionSize": tree.sizes},
        scalars="SegmentationId",
    )
    return Geometry.of_vertices(tree.points, at_nodes, "CriticalType"), arcs
