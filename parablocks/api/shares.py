"""A rank's share of a grid: the partition that it works on, and the way back for its results."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from parablocks.base.types import Array, Flags
from parablocks.comm import Box, Decomposition, Group, Piece
from parablocks.datamodel.fields import Field
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.grid_cells import GridCells, cells_in
from parablocks.datamodel.partition import HIDDEN_CELL, HIDDEN_POINT, Partition

NOTHING = Box.of((0, 0, 0))


@dataclass(frozen=True)
class GridShare:
    """The box of ``points`` that this rank holds, of a ``grid``. The box may be empty."""

    group: Group
    grid: Grid
    points: Box

    @classmethod
    def slab(cls, group: Group, grid: Grid) -> GridShare:
        """An even share of the layers of cells along the slowest axis, with the points round it.

        So it is one run of a C-contiguous array, and its last plane is the next rank's first.
        """
        shape = grid.shape
        axis = next((axis for axis, size in enumerate(shape) if size > 1), 0)
        layers = group.share(max(shape[axis] - 1, 1))
        start, stop = [0, 0, 0], list(shape)
        start[axis], stop[axis] = layers.start, min(layers.stop + 1, shape[axis])
        return cls(group, grid, Box(tuple(start), tuple(stop)) if layers else NOTHING)

    @classmethod
    def block(cls, group: Group, grid: Grid) -> GridShare:
        """A box of the cells with the points round it. It is even however thin the grid is."""
        whole = Box.of(grid.shape)
        cells = Decomposition(cells_in(whole).shape, group.size).core(group.rank)
        return cls(
            group, grid, cells.grown((0, 0, 0), (1, 1, 1)) & whole if cells.size else NOTHING
        )

    def whole(self, on_cells: bool) -> Box:
        """All points of the grid, or all its cells."""
        return self._samples(Box.of(self.grid.shape), on_cells)

    def held(self, on_cells: bool) -> Box:
        """The points, or the cells, of this rank's partition."""
        return self._samples(self.points, on_cells) if self.points.size else NOTHING

    def owned(self, on_cells: bool) -> Box:
        """Those that no other slab or block has: a shared plane belongs to the one above it."""
        if on_cells or not self.points.size:
            return self.held(on_cells)
        ends = zip(self.points.stop, self.grid.shape, strict=True)
        return Box(self.points.start, tuple(n if n == end else n - 1 for n, end in ends))

    def partitions(
        self,
        arrays: Mapping[str, Array],
        on_cells: bool,
        *,
        units: Mapping[str, str] | None = None,
        hidden: Flags | None = None,
        positions: Array | None = None,
    ) -> list[Partition]:
        """This rank's partition, or none. All arrays lie over ``held``, and are C-contiguous.

        Args:
            arrays, on_cells, units: Its fields, where they lie, and their units by name.
            hidden: The samples that have no values.
            positions: Those of the points, if the grid has only their indices.
        """
        if not self.points.size:
            return []
        fields = {name: _field(v, (units or {}).get(name, "")) for name, v in arrays.items()}
        mark = HIDDEN_CELL if on_cells else HIDDEN_POINT
        marks = None if hidden is None else hidden.ravel() * mark
        partition = Partition(
            GridCells(self.points.shape),
            self.grid.part(self.points) if positions is None else positions.reshape(-1, 3),
            point_fields={} if on_cells else fields,
            cell_fields=fields if on_cells else {},
            point_marks=None if on_cells else marks,
            cell_marks=marks if on_cells else None,
            first_index=self.points.start,
            kind="grid",
        )
        return [partition]

    def cut(self, rows: Array | None, on_cells: bool, box: Box) -> Array:
        """The part in ``box`` of a result with ``rows`` for the partition, if any. Collective."""
        here = [] if rows is None else [rows[:0]]
        [like] = self.group.allreduce(here, lambda ones, others: ones or others)
        if rows is None or not box.size:
            return np.empty(box.shape + like.shape[1:], like.dtype)
        held = self.held(on_cells)
        return rows.reshape(held.shape + rows.shape[1:])[box.within(held)]

    def gathered(self, rows: Array | None, on_cells: bool) -> Array:
        """A whole result on every rank, from the ``rows`` of each one's share. Collective."""
        box, whole = self.owned(on_cells), self.whole(on_cells)
        own = self.cut(rows, on_cells, box)
        if self.group.size == 1:
            return own
        result = np.empty(whole.shape + own.shape[3:], own.dtype)

        def place(piece: Piece) -> None:
            result[piece.box.within(whole)] = piece.arrays["result"]

        to_all = dict.fromkeys(range(self.group.size), Piece(box, {"result": own}))
        self.group.stream([to_all], place, window=result.nbytes)
        return result

    def _samples(self, points: Box, on_cells: bool) -> Box:
        if not on_cells:
            return points
        return points.grown((0, 0, 0), [-1 if size > 1 else 0 for size in self.grid.shape])


def _field(values: Array, units: str) -> Field:
    rows = values.reshape(-1, *values.shape[3:])
    return Field(len(rows), lambda: rows, units)
