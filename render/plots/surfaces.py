"""The outside of some cells of any dataset, as polygons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Flags, Floats, Indices
from parablocks.datamodel.meshes.batches import Numbers
from parablocks.datamodel.meshes.local_mesh import LocalMesh, dimension_of
from parablocks.datamodel.meshes.polytopes import polytopes_of
from parablocks.render.plots.samples import PlottedSamples, bounds_round
from parablocks.worklets.key_table import hashes_of

_SAME_PLACE = 2**-30  # of the size of the data


class Polygons(NamedTuple):
    """For each polygon, a row of ``corners`` in which the last may repeat, and its value."""

    corners: Floats
    values: Floats


class CellSurfaces:
    """The cells of the highest ``dimension`` among ``samples``.

    Between points, a cell or a face has the mean of its corners; or if the values ``are_labels``,
    the greatest.
    """

    def __init__(self, samples: Sequence[PlottedSamples], are_labels: bool) -> None:
        self.dimension = max((dimension_of(each.partition) for each in samples), default=-1)
        samples = [each for each in samples if dimension_of(each.partition) == self.dimension]
        self._mesh = LocalMesh([each.partition for each in samples], self.dimension, None)
        self._on_cells, self._are_labels = any(each.on_cells for each in samples), are_labels
        self._values = np.concatenate([np.zeros(0), *(each.scalars() for each in samples)])

    @cached_property
    def cell_values(self) -> Floats:
        """A value for each cell; NaN for one that does not count."""
        found = np.full(self._mesh.count(on_cells=True), np.nan)
        for batch in self._mesh.batches():
            found[batch.cells] = self._value_of(batch.cells, batch.points)
        return found

    @cached_property
    def centres(self) -> Floats:
        """The mean of each cell's corners."""
        found = np.full((self._mesh.count(on_cells=True), 3), np.nan)
        for batch in self._mesh.batches():
            corners = (self._mesh.points[column] for column in batch.points.T)
            found[batch.cells] = sum(corners) / batch.points.shape[1]
        return found

    def outside_of(self, cells: Flags) -> Polygons:
        """Those ``cells`` that are polygons; or the faces of solids that no two of them share."""
        faces = list(self._faces_of(cells))
        width = max((points.shape[1] for _, points in faces), default=3)
        if self.dimension == 3 and faces:
            faces = list(_unshared(faces, self._mesh.points))
        corners, values = [np.zeros((0, width, 3))], [np.zeros(0)]
        for owners, points in faces:
            padded = np.pad(points, ((0, 0), (0, width - points.shape[1])), "edge")
            corners.append(self._mesh.points[padded])
            values.append(
                self.cell_values[owners] if self._are_labels else self._value_of(owners, points)
            )
        return Polygons(np.concatenate(corners), np.concatenate(values))

    def _value_of(self, cells: Indices, points: Numbers) -> Floats:
        if self._on_cells:
            return self._values[cells]
        return np.asarray((np.max if self._are_labels else np.mean)(self._values[points], axis=1))

    def _faces_of(self, cells: Flags) -> Iterator[tuple[Indices, Numbers]]:
        """Faces that have equally many points, in parts: the cell of each, and its points."""
        for batch in self._mesh.batches(cells):
            points, pattern = polytopes_of(self._mesh, batch)
            for faces, columns in pattern.by_size():
                if batch.faces:  # polyhedra, which are all in one row
                    owners = batch.cells[pattern.owners[faces]]
                else:
                    owners = batch.in_simplices().cells.repeat(len(faces))
                yield owners, points[:, columns].reshape(len(owners), -1)


def _unshared(
    faces: list[tuple[Indices, Numbers]], positions: Floats
) -> Iterator[tuple[Indices, Numbers]]:
    """The faces that occur once. Points in one place count as one, as between blocks."""
    low, high = bounds_round([positions])
    steps = np.nan_to_num((positions - low) / (_SAME_PLACE * (high - low).max() or 1))
    keys = hashes_of(*np.rint(steps).astype(np.int64).T)
    hashes = [keys[points].sum(axis=1) for _, points in faces]
    _, places, counts = np.unique(np.concatenate(hashes), return_inverse=True, return_counts=True)
    are_alone = np.split(counts[places] == 1, np.cumsum(list(map(len, hashes))))
    for (owners, points), is_alone in zip(faces, are_alone, strict=False):
        yield owners[is_alone], points[is_alone]
