"""One field of any dataset, as samples at its points or its cells."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import reduce

import numpy as np

from parablocks import perf
from parablocks.base.types import Array, Flags, Floats
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.query import joined
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.meshes.borders import NO_BOUNDS, bounds_of, wider
from parablocks.datamodel.meshes.cell_selection import CellSelection
from parablocks.datamodel.meshes.cuts import has_joints
from parablocks.datamodel.meshes.local_mesh import LocalMesh, dimension_of
from parablocks.datamodel.meshes.point_means import means_at_points
from parablocks.datamodel.meshes.point_selection import PointSelection
from parablocks.datamodel.meshes.selection import SampleSelection
from parablocks.datamodel.meshes.shared_points import SharedPoints, bounds_of_all, join_points
from parablocks.datamodel.replicas import are_replicas
from parablocks.datamodel.units import DataUnits

_STRAY = 100  # times the size of the mesh, as a sample of its cells gives that
_BYTES_PER_SELECTED = 200  # of a sample: its points, its measures, and the table of its faces


class MeshSamples:
    """The ``selected`` field of a dataset, whose coordinates are in these ``units``. Collective.

    Only the cells of the highest dimension count, among the partitions that have the field. So
    where there are solids, patches and lines are ignored. Unless the dataset ``has_blocks``, a
    piece that has only those is still a part of the mesh, whose points it may share. No axis of a
    mesh can be ``periodic``. With ``keeps_cuts``, a mesh in one piece keeps its points as they are,
    even those that lie in one place, unless they join separate parts or close a globe.

    Attributes:
        group: The ranks that share the samples. If all have the same data, each is by itself.
        mesh: This rank's partitions that have such cells.
        values: A row for each of its points or cells. All copies of a point have the same.
        bounds, system: The lowest and the highest x, y and z of all, and what those mean.
        joined, positions: Which points are copies of each other, and where all the copies lie.
        is_one_piece: Whether it has kept its cuts, so that a sample's row is a name for it.
    """

    @perf.phase("input")
    def __init__(
        self,
        dataset: Dataset,
        selected: SelectedArray,
        units: DataUnits = DataUnits(),
        periodic: Sequence[bool] = (),
        has_blocks: bool = True,
        *,
        keeps_cuts: bool = False,
    ) -> None:
        if any(periodic):
            raise InputError(
                "Periodic needs one image or rectilinear grid, and this is a mesh. Switch it "
                "off, or apply 'Resample To Image' first."
            )
        group, self.selected = dataset.group, selected
        dimensions = [(each, dimension_of(each)) for each in dataset.partitions]
        highest = max((own for each, own in dimensions if each.find(selected)), default=0)
        dimension = group.allreduce(highest, max)
        if dimension < 1:
            raise InputError(
                "The input has points but no cells that connect them. Apply 'Delaunay 3D' first, "
                "or 'Delaunay 2D' if they lie in a plane."
            )
        partitions = [each for each, own in dimensions if own == dimension or not has_blocks]
        arrays, types = dataset.arrays(partitions, selected, with_others=False)
        columns, kind = [own[selected.name] for own in arrays], types[selected.name]
        self.values = joined(columns or [np.zeros((0, *kind.row_shape), kind.dtype)])
        self.group = group
        if are_replicas(group, partitions, columns):
            self.group = group.remembered("one rank", None, lambda: Group(remembers=True))

        levels = dataset.hierarchy.levels if dataset.hierarchy else None
        self.mesh = LocalMesh(partitions, dimension, levels)
        boxes = [bounds_of(self.mesh.points[span]) for span in self.mesh.spans(on_cells=False)]
        self.bounds = self._bounds_without_strays(boxes)
        self.system = CoordinateSystem.of(units, self.bounds)
        self.joined = join_points(self.group, self.mesh, boxes, self.bounds, self.system)
        self.is_one_piece = keeps_cuts and self._has_no_joints()
        if self.is_one_piece:
            self.joined = self.joined._replace(shared=SharedPoints(self.group, {}))
        self.positions = self.mesh.points
        if not selected.on_cells:
            self._settle_copies()

    @perf.phase("select")
    def select(self, wanted: Flags | None = None) -> SampleSelection:
        """The samples that are ``wanted``, by default all, and that exist. Collective.

        A cell exists if it is live, and a point if a live cell has it. ``wanted`` is like
        ``values``: it has a row for each point or cell, on which the copies of a point agree.
        """
        if wanted is None:
            wanted = np.ones(len(self.values), bool)
        require_memory(self.group, _BYTES_PER_SELECTED * int(np.count_nonzero(wanted)), "The mesh")
        if self.selected.on_cells:
            return CellSelection(self.mesh, self.joined, self.system, wanted)
        return PointSelection(self.mesh, self.joined, self.system, self.positions, wanted)

    def at_points(self) -> MeshSamples:
        """The samples of cells as ones at points, each the mean of its cells. Collective."""
        other = copy.copy(self)
        other.selected = self.selected._replace(on_cells=False)
        other.values = means_at_points(self.mesh, self.joined.shared, self.values)
        other._settle_copies()
        return other

    def _has_no_joints(self) -> bool:
        """Whether it is one partition without global ids, none of whose points need joining."""
        mesh, shared = self.mesh, self.joined.shared
        if self.joined.ids is not None or self.group.allreduce(len(mesh.partitions)) != 1:
            return False
        is_globe = self.system.is_geographic and len(shared.repeats) > 0
        return self.group.all(not (is_globe or has_joints(mesh, shared)))

    def _bounds_without_strays(self, boxes: list[Floats]) -> Floats:
        """The bounds of all ranks' ``boxes``, unless unused points lie far off. Collective.

        Blanked or unused points may have a fill value such as 1e30 for their coordinates.
        """
        mesh = self.mesh
        here = reduce(wider, boxes, NO_BOUNDS), bounds_of(mesh.points[mesh.some_live_points()])
        bounds, sampled = self.group.allreduce(
            np.array(here), lambda a, b: np.array([*map(wider, a, b)])
        )
        if (
            np.isfinite(sampled).all()
            and np.ptp(bounds, axis=0).max() <= _STRAY * np.ptp(sampled, axis=0).max()
        ):
            return np.asarray(bounds)
        return bounds_of_all(self.group, [bounds_of(mesh.points[mesh.points_of(mesh.is_live)])])

    def _settle_copies(self) -> None:
        """Give the copies of a point one value and one position, whichever rank has which."""
        shared = self.joined.shared
        values_differ, positions_differ = shared.disagreements(self.values, self.positions)
        if positions_differ:
            self.positions = self.positions.astype(float)
            shared.combine(self.positions, np.fmin)
        if values_differ:
            self.values = self._greatest_of_finest()

    def _greatest_of_finest(self) -> Array:
        """The greatest value among the copies of the finest level that are valid. Collective."""
        mesh, values, shared = self.mesh, self.values, self.joined.shared
        has_floats = values.dtype.kind == "f"
        precedence = mesh.points_of(mesh.is_live).astype(np.int8)
        if has_floats:
            precedence[np.isnan(values).any(axis=tuple(range(1, values.ndim)))] = 0
        for partition, span in zip(mesh.partitions, mesh.spans(on_cells=False), strict=True):
            precedence[span] *= 1 + (partition.patch.level if partition.patch else 0)
        best = precedence.copy()
        shared.combine(best, np.maximum)

        values = values.copy()
        loses = (precedence < best) | (precedence == 0)
        values[loses] = np.nan if has_floats else np.iinfo(values.dtype).min
        shared.combine(values, np.fmax)
        return values
