"""One array of a VTK input as samples on a grid, and results written back onto that input.

Cell values are samples at the cells' centres. A blanked cell is NaN, and so is a point that only
blanked cells touch.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.base.types import Array, DType
from parablocks.bridge import arrays, datasets, ghosts, lattice
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.fields import common_arrays, read_settled_grids
from parablocks.bridge.lattice import Part
from parablocks.bridge.selected_array import SelectedArray
from parablocks.comm import Block, BlockField, Box, Group, Piece
from parablocks.datamodel.values import mask_name


@dataclass(frozen=True)
class Samples:
    """``field`` has the one array that was ``chosen``, at the points of ``grid``.

    ``input_grid`` has the input's points, which for cell values are the corners round ``grid``.
    Each of ``parts`` has the dataset that was given, whatever was made of its ghosts.
    """

    chosen: SelectedArray
    grid: Grid
    field: BlockField
    parts: list[Part]
    input_grid: Grid
    _rooms: dict[int, Any] = dataclasses.field(default_factory=dict)  # by their addresses

    def room(self, spec: ArraySpec, box: Box) -> Array:
        """For a result over ``box``. If that is all of a part, ``write`` then need not copy it."""
        values = arrays.to_numpy(array := spec.empty(box.size))
        self._rooms[values.ctypes.data] = array
        return values.reshape(box.shape + values.shape[1:])

    def whole(self) -> Array:
        """All values, on every rank. Collective."""
        [piece] = self.field.fetch([box := Box.of(self.grid.shape)])
        return piece.cut(box).arrays[self.chosen.name]

    @perf.phase("output")
    def write(
        self, data: Any, output: Any, results: BlockField, specs: Mapping[str, ArraySpec]
    ) -> None:
        """Make ``output`` the input ``data`` with the arrays of ``results``. Collective."""
        domain, on_cells = results.layout.domain, self.chosen.on_cells
        wholes = [part.with_ghosts(on_cells) for part in self.parts]
        boxes = [domain.around(box, domain.halo()) for box in wholes]
        placed = zip(self.parts, wholes, results.fetch(boxes), strict=True)
        found = {id(part.dataset): (part, whole, piece) for part, whole, piece in placed}

        def extended(dataset: Any) -> Any:
            copy = dataset.NewInstance()
            copy.ShallowCopy(dataset)
            rows = copy.GetNumberOfCells() if on_cells else copy.GetNumberOfPoints()
            for name, spec in specs.items() if rows else ():
                array = self._filled(spec, rows, name, *found.get(id(dataset), ()))
                spec.attach(array, copy.GetCellData() if on_cells else copy.GetPointData())
            return copy

        datasets.map_leaves(data, output, extended)

    def _filled(self, spec: ArraySpec, rows: int, name: str, *found: Any) -> Any:
        """``found`` is the part, the box of all its samples, and the results there; or nothing."""
        part, whole, piece = found or (None, None, None)
        is_whole = piece is not None and piece.box == whole
        if is_whole and (array := self._rooms.get((values := piece.arrays[name]).ctypes.data)):
            is_all = array.GetNumberOfTuples() == rows and values.flags.c_contiguous
            if is_all and (part.axes, part.flipped) == ((0, 1, 2), ()):
                return array
        array = spec.empty(rows)
        if not is_whole:  # ghosts beyond the grid
            values = arrays.to_numpy(array)
            values.fill(_no_result(values.dtype))
        if found:
            view = part.whole_view(arrays.to_numpy(array), self.chosen.on_cells)
            view[piece.box.within(whole)] = piece.arrays[name]
        return array


def _no_result(dtype: DType) -> float:
    """What stands for a result where there is none: NaN, -1, or the greatest unsigned integer."""
    if dtype.kind == "f":
        return np.nan
    return np.iinfo(dtype).max if dtype.kind == "u" else -1


def read_samples(
    group: Group,
    grids: Sequence[Any],
    chosen: SelectedArray,
    periodic: Sequence[bool],
    blocks: int,
    *,
    keeps_integers: bool = False,
) -> Samples:
    """The array ``chosen`` of ``grids``, in ``blocks`` blocks for each rank. Collective.

    Missing samples become NaN. That would round 64-bit integers, so with ``keeps_integers`` those
    stay as they are, and the field has a second array, named by ``mask_name``, that is true where
    a sample is missing.
    """
    settled = ghosts.settled(group, grids, [chosen.name])
    found = _cells_in_place(group, settled, chosen, periodic, blocks) if chosen.on_cells else None
    found = found or _from_points(group, settled, chosen, periodic, blocks, keeps_integers)
    given = dict(zip(map(id, settled), grids, strict=True))
    parts = [dataclasses.replace(part, dataset=given[id(part.dataset)]) for part in found.parts]
    return dataclasses.replace(found, parts=parts)


def _from_points(
    group: Group,
    grids: Sequence[Any],
    chosen: SelectedArray,
    periodic: Sequence[bool],
    blocks: int,
    keeps_integers: bool,
) -> Samples:
    """By way of a field on the grid's points, where each cell's value is at its lowest corner."""
    point_blocks = 1 if chosen.on_cells else blocks
    given = read_settled_grids(group, grids, chosen, periodic, point_blocks, alone=True)
    grid, field = given.grid, given.field
    if given.blanked is not None:
        marks, holed = field.only(given.blanked), {}
        for gid, block in (marks if chosen.on_cells else marks.with_halo(1)).blocks.items():
            values = field.blocks[gid].cut(block.core).arrays[chosen.name]
            hidden = _hidden(block, chosen.on_cells)
            if keeps_integers and values.dtype.kind in "iu" and values.itemsize == 8:
                holed[gid] = {chosen.name: values, mask_name(chosen.name): hidden}
            else:
                holed[gid] = {chosen.name: _with_nan(values, hidden)}
        field = field.holding(holed)
    if chosen.on_cells:
        grid = grid.centres()
        pieces = [block.cut(block.core & Box.of(grid.shape)) for block in field.blocks.values()]
        field = BlockField.adopt(
            group, pieces, periodic=grid.wraps(periodic), blocks_per_rank=blocks
        )
    return Samples(chosen, grid, field, given.parts, given.grid)


@perf.phase("input")
def _cells_in_place(
    group: Group, grids: Sequence[Any], chosen: SelectedArray, periodic: Sequence[bool], blocks: int
) -> Samples | None:
    """Without a copy, if the parts' cells fill the grid and none is blanked."""
    points, parts = lattice.place(group, grids)
    grid, boxes = points.centres(), [datasets.cells_in(part.box) for part in parts]
    is_plain = all(
        datasets.blanked_cells(part.dataset) is None
        and np.array_equal(np.equal(part.box.shape, 1), points.flat[::-1])
        for part in parts
    )
    cells = group.allreduce(sum(box.size for box in boxes))
    if not group.all(is_plain) or cells != Box.of(grid.shape).size:
        return None
    contents, _ = common_arrays(group, [part.dataset for part in parts], chosen, alone=True)
    pieces = [
        Piece(box, {chosen.name: part.in_cells(content[chosen.name])})
        for part, box, content in zip(parts, boxes, contents, strict=True)
    ]
    field = BlockField.adopt(group, pieces, periodic=grid.wraps(periodic), blocks_per_rank=blocks)
    return Samples(chosen, grid, field, parts, points)


def _hidden(block: Block, on_cells: bool) -> Array:
    """The blanked cells; or the points whose own cell is blanked, and those below it too."""
    [marks] = block.arrays.values()
    hidden = np.array(marks, bool)
    for axis in () if on_cells else range(3):
        along = np.moveaxis(hidden, axis, 0)
        along[1:] = along[1:] & along[:-1]
    return hidden[block.core.within(block.box)]


def _with_nan(values: Array, hidden: Array) -> Array:
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    floats[hidden] = np.nan
    return floats
