"""The fields of a dataset that is one grid, as blocks which can exchange halos."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parablocks import perf
from parablocks.base.types import Array, Flags
from parablocks.comm import Block, BlockField, Box, Piece
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.placement import Placement
from parablocks.datamodel.values import is_wide_integer, mask_name


@dataclass(frozen=True)
class PointBlocks:
    """Arrays on the points of a grid. A cell's value is stored at its lowest corner."""

    grid: Grid
    field: BlockField
    types: FieldTypes
    blanked: str | None  # the name of a further array that is true for blanked cells, if any is


@dataclass(frozen=True)
class Samples:
    """One field as the values at the points of a grid. Cell values lie at the cells' centres."""

    selected: SelectedArray
    grid: Grid
    field: BlockField
    placement: Placement  # the dataset's own points and partitions, on which results are put back

    def whole(self) -> Array:
        """All values, on every rank. Collective."""
        [piece] = self.field.fetch([box := Box.of(self.grid.shape)])
        return piece.cut(box).arrays[self.selected.name]


@perf.phase("input")
def point_blocks(
    dataset: Dataset,
    selected: SelectedArray,
    periodic: Sequence[bool],
    blocks_per_rank: int,
    *,
    with_others: bool,
) -> PointBlocks:
    """Cut a grid into blocks of points, which are views of its arrays if they can be. Collective.

    The arguments are those of ``samples_of``. ``with_others`` adds the point fields that all
    partitions have.
    """
    group, (grid, placed) = dataset.group, dataset.on_grid()
    partitions = [each.partition for each in placed]
    arrays, types = dataset.arrays(partitions, selected, with_others=with_others)
    hidden = [partition.blanked_cells() for partition in partitions]
    blanked = mask_name(selected.name) if group.any(any(hidden)) else None

    pieces = []
    for each, own, cells in zip(placed, arrays, hidden, strict=True):
        views = {}
        for name, values in own.items():
            is_on_cells = selected.on_cells and name == selected.name
            views[name] = each.at_lowest_corners(values) if is_on_cells else each.point_view(values)
        if blanked and cells is not None:
            views[blanked] = each.at_lowest_corners(cells.mask())
        elif blanked:
            views[blanked] = np.zeros(each.box.shape, bool)
        pieces.append(Piece(each.box, views))
    wraps = grid.wraps(periodic)
    field = BlockField.adopt(dataset.group, pieces, periodic=wraps, blocks_per_rank=blocks_per_rank)
    return PointBlocks(grid, field, types, blanked)


def samples_of(
    dataset: Dataset,
    selected: SelectedArray,
    periodic: Sequence[bool] = (False, False, False),
    blocks_per_rank: int = 1,
    *,
    keeps_integers: bool = False,
) -> Samples:
    """Cut the ``selected`` field of a grid into ``blocks_per_rank`` blocks a rank. Collective.

    A blanked cell is missing, and so is a point that only blanked cells touch. Missing samples
    become NaN, which would round 64-bit integers. With ``keeps_integers`` those stay as they are,
    and a second array, named by ``mask_name``, marks the missing. ``periodic`` is for x, y and z.
    """
    placement = dataset.on_grid()
    if not selected.on_cells:
        points = point_blocks(dataset, selected, periodic, blocks_per_rank, with_others=False)
        field = _with_missing_values(points, selected, keeps_integers)
        return Samples(selected, placement.grid, field, placement)

    grid = placement.grid.centres()
    if _cells_fill_the_grid(dataset, grid):
        partitions = [each.partition for each in placement.partitions]
        arrays, _ = dataset.arrays(partitions, selected, with_others=False)
        pieces = [
            Piece(cells_in(each.box), {selected.name: each.cell_view(own[selected.name])})
            for each, own in zip(placement.partitions, arrays, strict=True)
        ]
    else:
        points = point_blocks(dataset, selected, periodic, 1, with_others=False)
        blocks = _with_missing_values(points, selected, keeps_integers).blocks.values()
        pieces = [block.cut(block.core & Box.of(grid.shape)) for block in blocks]
    wraps = grid.wraps(periodic)
    field = BlockField.adopt(dataset.group, pieces, periodic=wraps, blocks_per_rank=blocks_per_rank)
    return Samples(selected, grid, field, placement)


def _cells_fill_the_grid(dataset: Dataset, centres: Grid) -> bool:
    """Whether each cell is in one partition, and none is blanked. Then nothing need be copied."""
    points, placed = dataset.on_grid()
    is_plain = all(
        each.partition.blanked_cells() is None
        and np.array_equal(np.equal(each.box.shape, 1), points.flat[::-1])
        for each in placed
    )
    cells = dataset.group.allreduce(sum(cells_in(each.box).size for each in placed))
    return dataset.group.all(is_plain) and cells == Box.of(centres.shape).size


def _with_missing_values(
    points: PointBlocks, selected: SelectedArray, keeps_integers: bool
) -> BlockField:
    """The field with NaN, or with a mask, for the samples that blanking takes away."""
    if points.blanked is None:
        return points.field
    blanked = points.field.only(points.blanked)
    if not selected.on_cells:
        blanked = blanked.with_halo(1)
    arrays = {}
    for gid, block in blanked.blocks.items():
        values = points.field.blocks[gid].cut(block.core).arrays[selected.name]
        missing = _missing_samples(block, selected.on_cells)
        if keeps_integers and is_wide_integer(values.dtype):
            arrays[gid] = {selected.name: values, mask_name(selected.name): missing}
        else:
            floats = values.astype(np.promote_types(values.dtype, np.float32))
            floats[missing] = np.nan
            arrays[gid] = {selected.name: floats}
    return points.field.holding(arrays)


def _missing_samples(blanked: Block, on_cells: bool) -> Flags:
    """The blanked cells; or the points whose own cell is blanked, and those below it too."""
    [cells] = blanked.arrays.values()
    missing = np.array(cells, bool)
    if not on_cells:
        for axis in range(3):
            along = np.moveaxis(missing, axis, 0)
            along[1:] = along[1:] & along[:-1]
    return missing[blanked.core.within(blanked.box)]
