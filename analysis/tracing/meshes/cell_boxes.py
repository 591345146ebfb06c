"""Where a mesh's cells lie on a fine lattice over all ranks' points, and which are inverted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.tracing.meshes.cells import Terms, terms_of
from parablocks.analysis.tracing.meshes.mesh import Mesh, MeshArrays
from parablocks.base.types import Array, Flags, Floats
from parablocks.comm import Group, InputError
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

BITS = 20  # of an index
TOLERANCE = 1e-3  # a point this far outside a cell, in its own coordinates, is within it; as in VTK

_REACH = 4 * TOLERANCE  # how far beyond a cell's bounds that can be, as a part of them
_FLAT, _DOUBTFUL = 1e-12, 1e-5  # volumes, as parts of that of a box with the same edges
_NONE, _THIN, _RIGHT, _LEFT = range(4)  # a cell's volume


class IndexLattice(NamedTuple):
    """A position's index is ``floor((position - origin) * scale)``."""

    origin: Floats
    scale: float
    sizes: tuple[int, ...]  # x, y, z

    @classmethod
    def over(cls, bounds: Floats) -> IndexLattice:
        extent = bounds[1] - bounds[0]
        margin = _REACH * extent + 1e-5 * extent.max()
        scale = float((2**BITS - 1) / (extent + 2 * margin).max())
        sizes = ((extent + 2 * margin) * scale).astype(int) + 1
        return cls(bounds[0] - margin, scale, tuple(sizes.tolist()))


class CellBoxes(NamedTuple):
    """For each cell, the lowest and the highest index that it can hold; and whether it is bad."""

    boxes: NDArray[np.int32]
    is_flat: Flags
    is_inverted: Flags


def bounds_of(group: Group, meshes: Sequence[Mesh]) -> Floats:
    """The lowest and the highest x, y and z of all ranks' cells. Collective."""
    ends = np.full(6, np.inf)
    for mesh in meshes:
        if not _widen(mesh.points.reshape(-1), mesh.is_used, ends):
            raise InputError("A point of the mesh is NaN or infinite.")
    ends = group.allreduce(ends, np.minimum)
    if not (ends[:3] < -ends[3:]).all():
        raise InputError("The mesh has no cells with a volume. Check what feeds it.")
    return np.array([ends[:3], -ends[3:]])


def measure_cells(group: Group, meshes: Sequence[Mesh], lattice: IndexLattice) -> list[CellBoxes]:
    """Measure the cells of each mesh. Collective.

    A cell is inverted if most cells of its kind have the other orientation. They are counted in its
    own mesh if that is structured, and else in all that are not.
    """
    found, counts = [], []
    for mesh in meshes:
        boxes, orientations = np.empty((len(mesh.kinds), 6), np.int32), np.empty_like(mesh.kinds)
        arrays = mesh.points.reshape(-1), mesh.corners.reshape(-1), mesh.kinds
        for_each(_measure, len(boxes), arrays, lattice, boxes, orientations, grain=2**14)
        found.append((boxes, orientations))
        counts.append(np.bincount(4 * mesh.kinds + orientations, minlength=16).reshape(4, 4))
    loose = (count for mesh, count in zip(meshes, counts, strict=True) if not mesh.is_structured)
    common = group.allreduce(sum(loose, np.zeros((4, 4), np.int64)))

    cell_boxes = []
    for mesh, own, (boxes, orientations) in zip(meshes, counts, found, strict=True):
        count = own if mesh.is_structured else common
        rarer = np.where(count[:, _LEFT] > count[:, _RIGHT], _RIGHT, _LEFT).astype(np.uint8)
        is_inverted = orientations == rarer[mesh.kinds]
        cell_boxes.append(CellBoxes(boxes, orientations == _NONE, is_inverted))
    return cell_boxes


@kernel
def _widen(points: Array, is_used: Array, ends: Array) -> bool:
    """``ends`` is the lowest of x, y, z and of their negatives. Returns whether all are finite."""
    is_finite = True
    for axis in range(3):
        low, high = ends[axis], -ends[axis + 3]
        for point in range(len(is_used)):
            if is_used[point]:
                value = raw(points)[3 * point + axis]
                low, high = min(low, value), max(high, value)
                is_finite &= abs(value) < np.inf
        ends[axis], ends[axis + 3] = low, -high
    return is_finite


@kernel
def _measure(
    begin: int, end: int, mesh: MeshArrays, lattice: IndexLattice, boxes: Array, orientations: Array
) -> None:
    (points, corners, kinds), (origin, scale, _) = mesh, lattice
    places, ids = raw(points), raw(corners)
    for cell in range(begin, end):
        for axis in range(3):
            low, high = span_of(places, ids, 8 * cell, axis)
            reach = _REACH * (high - low)
            raw(boxes)[6 * cell + axis] = np.floor((low - reach - origin[axis]) * scale) - 1
            raw(boxes)[6 * cell + axis + 3] = np.floor((high + reach - origin[axis]) * scale) + 1
        xr, xs, xt = _slopes(terms_of(places, ids, 8 * cell, kinds[cell], 3, 0))
        yr, ys, yt = _slopes(terms_of(places, ids, 8 * cell, kinds[cell], 3, 1))
        zr, zs, zt = _slopes(terms_of(places, ids, 8 * cell, kinds[cell], 3, 2))
        volume = xr * (ys * zt - zs * yt) + yr * (zs * xt - xs * zt) + zr * (xs * yt - ys * xt)
        box = np.sqrt((xr**2 + yr**2 + zr**2) * (xs**2 + ys**2 + zs**2) * (xt**2 + yt**2 + zt**2))
        if abs(volume) > _DOUBTFUL * box:
            orientations[cell] = _RIGHT if volume > 0 else _LEFT
        else:
            orientations[cell] = _THIN if abs(volume) > _FLAT * box else _NONE


@inline
def span_of(points: Array, corners: Array, first: int, axis: int) -> tuple[float, float]:
    """The lowest and the highest coordinate of the corners from ``first``."""
    low = high = points[3 * corners[first] + axis]
    for corner in range(1, 8):
        value = points[3 * corners[first + corner] + axis]
        low, high = value if value < low else low, value if value > high else high
    return low, high


@inline
def _slopes(terms: Terms) -> tuple[float, float, float]:
    """The derivatives by r, s and t in the middle of the unit cube."""
    _, r, s, rs, t, rt, st, rst = terms
    return r + (rs + rt) / 2 + rst / 4, s + (rs + st) / 2 + rst / 4, t + (rt + st) / 2 + rst / 4
