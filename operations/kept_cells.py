"""The cells that a threshold keeps: what they are called, and how a grid's become a mesh's."""

from __future__ import annotations

import numpy as np

from parablocks.datamodel import cell_types, precision
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.partition import Cells, Partition
from parablocks.operations.outputs import NewArray

MASK = NewArray("ThresholdMask", np.uint8)
REMEDY = "Narrow the range, set OutputMode to Mask, or run on more nodes."

# The type of a grid's cells, by their number of corners.
_VOXELS = cell_types.BY_CORNERS | {4: cell_types.PIXEL, 8: cell_types.VOXEL}
_PROBED_CELLS = 5  # along each axis of a curvilinear grid, to learn its handedness


def cells_to_extract(partition: Partition) -> Cells:
    """Its cells, with their corners in the order that they need in a mesh."""
    if isinstance(cells := partition.cells, GridCells) and not _has_voxels(partition):
        return GridCells(cells.shape, as_hexahedra=True, left_handed=_is_left_handed(partition))
    return cells


def type_of(cells: GridCells) -> int:
    """VTK's number for the type of the ``cells_to_extract`` of a grid."""
    return (cell_types.BY_CORNERS if cells.as_hexahedra else _VOXELS)[cells.corner_count]


def _has_voxels(partition: Partition) -> bool:
    """Whether the cells' edges ascend along x, y and z in that order, as a VTK voxel's must."""
    if not (grid := partition.grid):
        return False
    directions = grid.directions[~grid.flat]
    along = precision.coordinates_along(directions)
    return along is not None and along == sorted(along) and bool((directions >= 0).all())


def _is_left_handed(partition: Partition) -> bool:
    """Whether the axes i, j and k of a solid grid are a mirror image of x, y and z."""
    shape = partition.shape
    if min(shape) == 1:
        return False
    if partition.grid:
        return bool(np.linalg.slogdet(np.nan_to_num(partition.grid.directions))[0] < 0)

    # Cells from all over the grid vote, since some may be collapsed, as on the axis of a cylinder.
    points = partition.positions().reshape(*shape, 3)
    probed = (np.linspace(0, n - 2, min(n - 1, _PROBED_CELLS)).astype(int) for n in shape)
    k, j, i = np.ix_(*probed)
    edges = np.zeros((k.size, j.size, i.size, 3, 3))
    for dk, dj, di in np.ndindex(2, 2, 2):
        sides = np.array([di, dj, dk]) - 0.5
        edges += sides[:, None] * points[k + dk, j + dj, i + di][..., None, :]
    is_finite = np.isfinite(edges).all(axis=(-2, -1))
    return bool(np.linalg.slogdet(edges[is_finite])[0].sum() < 0)
