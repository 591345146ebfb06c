"""A piece of a mesh: its points and its cells, without values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parablocks.analysis.tracing.meshes.cells import FROM_VTK, HEXAHEDRON
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import InputError
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel

MeshArrays = tuple[Array, Array, Array]  # points, corners and kinds, as kernels take them

_MOST_CELLS = 2**31 // 16


@dataclass(frozen=True, eq=False)
class Mesh:
    """Points and solid cells. Make one with ``Mesh.curvilinear`` or ``Mesh.unstructured``.

    Attributes:
        points: Their positions, of shape (n, 3).
        corners, kinds: Eight points for each cell, and its kind, as ``meshes.cells`` explains.
        is_structured: Whether it is curvilinear. Its cells may then all be left-handed.
    """

    points: Floats
    corners: NDArray[np.int32]
    kinds: NDArray[np.uint8]
    is_structured: bool = False

    @classmethod
    def curvilinear(cls, points: ArrayLike) -> Mesh:
        """The hexahedra between ``points`` of shape (k, j, i, 3). Cells count with i fastest."""
        shape = np.shape(points)
        if len(shape) != 4 or min(shape[:3]) < 2:
            raise InputError(f"A curvilinear grid needs 2 points or more each way, not {shape}.")
        places = _positions(np.reshape(points, (-1, shape[3])), 0)
        ids = np.arange(len(places), dtype=np.int32).reshape(shape[:3])
        corners = ids[:-1, :-1, :-1].reshape(-1, 1) + ids[:2, :2, :2].ravel()
        return cls(places, corners, np.full(len(corners), HEXAHEDRON, np.uint8), True)

    @classmethod
    def unstructured(
        cls, points: ArrayLike, types: ArrayLike, offsets: ArrayLike, ids: ArrayLike
    ) -> Mesh:
        """Make a mesh of tetrahedra, voxels, hexahedra, wedges and pyramids.

        Args:
            points: The positions, of shape (n, 3).
            types: VTK's type of each cell.
            offsets, ids: Cell n has the points ``ids[offsets[n]:offsets[n + 1]]``, in VTK's order.
        """
        types, offsets, ids = map(np.asarray, (types, offsets, ids))
        places = _positions(points, len(types))
        if len(ids) and not 0 <= ids.min() <= ids.max() < len(places):
            raise InputError(f"A cell names a point beyond the {len(places)}. The mesh is damaged.")
        corners, kinds = np.empty((len(types), 8), np.int32), np.empty(len(types), np.uint8)
        present = np.flatnonzero(np.bincount(types)).tolist()
        for vtk_type in present:
            if vtk_type not in FROM_VTK:
                raise InputError(f"Cells of VTK's type {vtk_type} cannot be traced through.")
            rows = np.flatnonzero(types == vtk_type) if len(present) > 1 else slice(None)
            kinds[rows], order = FROM_VTK[vtk_type]
            if (np.diff(offsets)[rows] != max(order) + 1).any() or offsets[-1] > len(ids):
                raise InputError(f"A cell of type {vtk_type} lacks points. The mesh is damaged.")
            if len(present) > 1:
                corners[rows] = ids[offsets[rows, None] + order]
            else:
                corners[:] = ids[offsets[0] : offsets[-1]].reshape(len(types), -1).take(order, 1)
        return cls(places, corners, kinds)

    @classmethod
    def joined(cls, meshes: Sequence[Mesh]) -> Mesh:
        """One mesh of all ``meshes``. Points that they share stay apart."""
        if len(meshes) == 1:
            return meshes[0]
        meshes = [cls(np.zeros((0, 3)), np.zeros((0, 8), np.int32), np.zeros(0, np.uint8)), *meshes]
        firsts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)]).tolist()
        kinds = np.concatenate([mesh.kinds for mesh in meshes])
        points = _positions(np.concatenate([mesh.points for mesh in meshes]), len(kinds))
        corners = [mesh.corners + first for mesh, first in zip(meshes, firsts, strict=False)]
        return cls(points, np.concatenate(corners), kinds)

    def only(self, cells: Indices) -> Mesh:
        """Some of the cells, on the same points."""
        return replace(self, corners=self.corners.take(cells, 0), kinds=self.kinds[cells])

    def part(self, cells: Indices) -> tuple[Mesh, Indices]:
        """Some of the cells with only their own points, and which points those are."""
        some = self.only(cells)
        numbers, used = np.cumsum(some.is_used, dtype=np.int32) - 1, np.flatnonzero(some.is_used)
        return Mesh(self.points.take(used, 0), numbers.take(some.corners), some.kinds), used

    @cached_property
    def is_used(self) -> Flags:
        """Which points are corners."""
        marks = np.zeros(len(self.points), bool)
        _mark(self.corners.reshape(-1), marks.view(np.uint8))
        return marks


def _positions(points: ArrayLike, cells: int) -> Floats:
    places = np.require(points, float, ["C", "W"])
    if places.shape[1:] != (3,):
        raise InputError(f"A mesh's points must have the shape (n, 3), not {places.shape}.")
    if max(len(places), cells) > _MOST_CELLS:
        raise InputError(f"A rank can have {_MOST_CELLS:,} cells of a mesh. Use more ranks.")
    return np.asarray(places)


@kernel
def _mark(ids: Array, marks: Array) -> None:
    for n in range(len(ids)):
        raw(marks)[raw(ids)[n]] = 1
