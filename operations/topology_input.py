"""The scalars of an operation that finds their topology: on a grid of any kind, or a mesh."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from parablocks.analysis.morse_smale.grids.gradient import MOST_POINTS
from parablocks.base.types import Array
from parablocks.comm import BlockField, Group
from parablocks.datamodel import index_space
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.samples import Samples, samples_of
from parablocks.operations.geometry import Content, TableData
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import BlockOperation
from parablocks.operations.parameters import Choice


class TopologyOperation(BlockOperation):
    """An operation that begins with a discrete gradient and its persistence pairs."""

    KeepPairs: Choice[bool | None] = Choice(
        "Keep the discrete gradient and the persistence pairs in memory after a run, so that a "
        "run with another threshold is quick. Auto does so in the GUI and on pvserver. The result "
        "does not depend on it. A command or a Python function runs only once, and gains nothing.",
        default="Auto",
        options={"Off": False, "On": True, "Auto": None},
        advanced=True,
        group="Simplification",
    )

    def keeps_pairs(self) -> bool:
        """Whether those are kept for a later run. Only a filter has one."""
        return False


@dataclass(frozen=True)
class IndexedSamples:
    """``samples`` on a grid. Those of a curvilinear one stand at their indices, beside their true
    ``positions``, which may be longitudes and latitudes ``on_sphere``."""

    samples: Samples
    positions: BlockField | None = None
    on_sphere: bool = False

    def at_true_places(self, content: Content) -> Content:
        """``content`` with its places taken from indices into space. Collective.

        Those of a table are in the columns whose names end in "Position". The points of a
        persistence diagram are no places, but its array "Coordinates" is. NaN stays as it is.
        """
        if not self.positions:
            return content
        if isinstance(content, TableData):
            moved = {
                n: self._moved(c) for n, c in content.columns.items() if n.endswith("Position")
            }
            return replace(content, columns=content.columns | moved)
        if content.kind == "cells":
            moved = {"Coordinates": self._moved(content.point_data["Coordinates"])}
            return replace(content, point_data=content.point_data | moved)
        return replace(content, points=self._moved(content.points))

    def _moved(self, indices: Array) -> Array:
        assert self.positions
        found, is_known = np.full(indices.shape, np.nan), ~np.isnan(indices[:, 0])
        found[is_known] = index_space.positions_at(
            self.positions, indices[is_known], self.on_sphere
        )
        return found


def topology_samples(
    operation: BlockOperation, given: OperationInput, dataset: Dataset, scalars: SelectedArray
) -> IndexedSamples | MeshSamples:
    """The ``scalars`` of the ``dataset`` of the ``given`` input. Collective."""
    group = dataset.group

    def on_grid(grid: Dataset) -> Samples:
        points = group.allreduce(sum(each.cells.point_count for each in grid.partitions))
        # No block may exceed MOST_POINTS. The factor 7/4 leaves room for halos and uneven shares.
        blocks = max(operation.BlocksPerRank, 1 + 7 * points // (4 * MOST_POINTS * group.size))
        return samples_of(grid, scalars, operation.Periodic, blocks, keeps_integers=True)

    if dataset.is_grid:
        return IndexedSamples(on_grid(dataset))
    units = given.units.of_data(group, "auto")
    if indexed := index_space.in_index_space(dataset, lambda name, _: name == scalars.name):
        positions = index_space.positions_field(indexed)
        return IndexedSamples(on_grid(indexed), positions, units.are_geographic)
    return MeshSamples(
        dataset, scalars, units, operation.Periodic, given.has_blocks, keeps_cuts=True
    )


def on_one_rank(group: Group, samples: MeshSamples, content: Content) -> Content:
    """If every rank has worked on its own copy of the whole, only rank 0 keeps this result."""
    return content if group.rank == samples.group.rank else content.emptied()
