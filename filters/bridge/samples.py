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
from parablocks.comm import Block, BlockField, Box, Group, Piece
from parablocks.filters.array_choice import Chosen
from parablocks.filters.bridge import arrays, datasets, lattice
from parablocks.filters.bridge.arrays import Form, Values
from parablocks.filters.bridge.fields import common_arrays, read_grids
from parablocks.filters.bridge.lattice import Part


@dataclass(frozen=True)
class Samples:
    """``field`` has the one array that was ``chosen``."""

    chosen: Chosen
    grid: Grid
    field: BlockField
    parts: list[Part]
    _rooms: dict[int, Any] = dataclasses.field(default_factory=dict)  # by their addresses

    def room(self, form: Form, box: Box) -> Values:
        """For a result over ``box``. If that is all of a part, ``write`` then need not copy it."""
        values = arrays.to_numpy(array := form.empty(box.size))
        self._rooms[values.ctypes.data] = array
        return values.reshape(box.shape + values.shape[1:])

    def whole(self) -> Values:
        """All values, on every rank. Collective."""
        [piece] = self.field.fetch([box := Box.of(self.grid.shape)])
        return piece.cut(box).arrays[self.chosen.name]

    @perf.phase("output")
    def write(self, data: Any, output: Any, results: BlockField, forms: Mapping[str, Form]) -> None:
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
            for name, form in forms.items() if rows else ():
                array = self._filled(form, rows, name, *found.get(id(dataset), ()))
                form.attach(array, copy.GetCellData() if on_cells else copy.GetPointData())
            return copy

        datasets.map_leaves(data, output, extended)

    def _filled(self, form: Form, rows: int, name: str, *found: Any) -> Any:
        """``found`` is the part, the box of all its samples, and the results there; or nothing."""
        part, whole, piece = found or (None, None, None)
        is_whole = piece is not None and piece.box == whole
        if is_whole and (array := self._rooms.get((values := piece.arrays[name]).ctypes.data)):
            is_all = array.GetNumberOfTuples() == rows and values.flags.c_contiguous
            if is_all and (part.axes, part.flipped) == ((0, 1, 2), ()):
                return array
        array = form.empty(rows)
        if not is_whole:  # ghosts beyond the grid
            arrays.to_numpy(array).fill(-1 if array.GetDataTypeSize() < 8 else np.nan)
        if found:
            view = part.whole_view(arrays.to_numpy(array), self.chosen.on_cells)
            view[piece.box.within(whole)] = piece.arrays[name]
        return array


def read_samples(
    group: Group, grids: Sequence[Any], chosen: Chosen, periodic: Sequence[bool], blocks: int
) -> Samples:
    """The array ``chosen`` of ``grids``, in ``blocks`` blocks for each rank. Collective."""
    if chosen.on_cells and (found := _cells_in_place(group, grids, chosen, periodic, blocks)):
        return found
    given = read_grids(group, grids, chosen, periodic, 1 if chosen.on_cells else blocks, alone=True)
    grid, field = given.grid, given.field
    if given.blanked is not None:
        marks, holed = field.only(given.blanked), {}
        for gid, block in (marks if chosen.on_cells else marks.with_halo(1)).blocks.items():
            values = field.blocks[gid].cut(block.core).arrays[chosen.name]
            holed[gid] = {chosen.name: _with_nan(values, _hidden(block, chosen.on_cells))}
        field = field.holding(holed)
    if chosen.on_cells:
        grid = grid.centres()
        pieces = [block.cut(block.core & Box.of(grid.shape)) for block in field.blocks.values()]
        field = BlockField.adopt(
            group, pieces, periodic=grid.wraps(periodic), blocks_per_rank=blocks
        )
    return Samples(chosen, grid, field, given.parts)


@perf.phase("input")
def _cells_in_place(
    group: Group, grids: Sequence[Any], chosen: Chosen, periodic: Sequence[bool], blocks: int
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
    return Samples(chosen, grid, field, parts)


def _hidden(block: Block, on_cells: bool) -> Values:
    """The blanked cells; or the points whose own cell is blanked, and those below it too."""
    [marks] = block.arrays.values()
    hidden = np.array(marks, bool)
    for axis in () if on_cells else range(3):
        along = np.moveaxis(hidden, axis, 0)
        along[1:] = along[1:] & along[:-1]
    return hidden[block.core.within(block.box)]


def _with_nan(values: Values, hidden: Values) -> Values:
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    floats[hidden] = np.nan
    return floats
