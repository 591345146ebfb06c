"""Which copy of a point or a cell is its owner, and the marks that follow from that.

The owner is found by comparing all copies of a point or a cell. Each has a precedence, which is a
sum of the penalties below, and the copy with the least is the owner.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks.base.types import Array, Flags, Indices
from parablocks.bridge import arrays, datasets
from parablocks.bridge.overlaps import Copies, Precedence, geometry_of
from parablocks.comm import Box, InputError

Marks = NDArray[np.uint8]

DUPLICATE = np.uint8(vtkDataSetAttributes.DUPLICATECELL)  # for points it is the same bit
HIDDEN_CELL = np.uint8(vtkDataSetAttributes.HIDDENCELL)
HIDDEN_POINT = np.uint8(vtkDataSetAttributes.HIDDENPOINT)

# The penalties. Below the least of them there is room for a distance, which breaks ties.
_SAYS_DUPLICATE = 16 << 32  # such a copy never owns anything
_BESIDE_GHOSTS = 8 << 32  # a cell with a ghost corner, or a point that no visible cell touches
_SAYS_HIDDEN = 4 << 32
_STARTS_AT_GHOST = 2 << 32  # a cell between the points of two pieces goes with its first corner


def marks_of(part: Any, on_cells: bool) -> Marks | None:
    array = datasets.attributes(part, on_cells).GetArray(arrays.GHOSTS)
    if array is None:
        return None
    count = datasets.count(part, on_cells)
    if array.GetNumberOfValues() != count:
        raise InputError(
            f"'{arrays.GHOSTS}' has {array.GetNumberOfValues()} values for "
            f"{count} {'cells' if on_cells else 'points'}. The data is damaged."
        )
    return arrays.to_numpy(array).astype(np.uint8, copy=False)


def cells_on_grid(grid: Any, cell_values: Array) -> Array:
    """A view with the axes k, j and i."""
    return cell_values.reshape(datasets.cell_shape_of(grid))


class MarkedPiece:
    """A dataset's marks on ``points`` and ``cells``, which change as its ghosts are settled."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self.geometry = dataset, geometry_of(dataset)
        self.points, self.cells = self._own_marks(False), self._own_marks(True)
        points_of = self.geometry.points_of
        self._is_used = points_of(np.ones(len(self.cells), bool))
        self._is_visible = self.cells & (DUPLICATE | HIDDEN_CELL) == 0
        self._is_among_duplicates = self._is_used & ~points_of(self.cells & DUPLICATE == 0)
        self._is_unseen = self._is_used & ~points_of(self._is_visible)
        self._was_hidden = self.points & HIDDEN_POINT != 0
        self.doubtful_points = self._is_unseen | self._was_hidden | (self.points & DUPLICATE != 0)

        self._is_unowned_cell = self.cells & DUPLICATE != 0
        self._is_in_hole = np.zeros(len(self.points), bool)  # says the point's owner
        self._is_unowned_point = self.points & DUPLICATE != 0
        self._has_ghost_corner = np.zeros(len(self.cells), bool)
        self._visible_box = None
        if self.geometry.shape is not None and self._is_visible.any():
            self._visible_box = datasets.box_round(cells_on_grid(dataset, self._is_visible))

    def point_precedence(self, rows: Indices) -> Indices:
        is_duplicate = (self.points[rows] & DUPLICATE != 0) | self._is_among_duplicates[rows]
        penalties = _SAYS_DUPLICATE * is_duplicate + _BESIDE_GHOSTS * self._is_unseen[rows]
        return np.asarray(penalties + _SAYS_HIDDEN * self._was_hidden[rows])

    def settle_points(self, copies: list[Copies]) -> list[Copies]:
        """Mark the points that have a better copy as duplicates, and return those copies."""
        owners = _owners(copies, self.point_precedence, None)
        for _, rows, _, precedence in owners:
            hidden = HIDDEN_POINT * (precedence & _SAYS_HIDDEN != 0)
            self.points[rows] = self.points[rows] & ~HIDDEN_POINT | hidden | DUPLICATE
            self._is_unowned_point[rows] = False
            self._is_in_hole[rows] = precedence & _BESIDE_GHOSTS != 0
        self._has_ghost_corner = self.geometry.cells_touching(self.points & DUPLICATE != 0)
        return owners

    def doubtful_cells(self) -> Flags:
        return np.asarray(~self._is_visible | self._has_ghost_corner)

    def cell_precedence(self, rows: Indices) -> Indices:
        is_hidden = self.cells[rows] & HIDDEN_CELL != 0
        penalties = _SAYS_DUPLICATE * (self.cells[rows] & DUPLICATE != 0)
        penalties += _BESIDE_GHOSTS * self._has_ghost_corner[rows] + _SAYS_HIDDEN * is_hidden
        starts, corners = self.geometry.corners(rows)
        penalties += _STARTS_AT_GHOST * (self.points[corners[starts]] & DUPLICATE != 0)
        if self._visible_box and is_hidden.any():
            # A hole goes to the piece whose visible cells are nearest, so that pieces stay boxes.
            shape = datasets.cell_shape_of(self._dataset)
            indices = np.transpose(np.unravel_index(rows[is_hidden], shape))
            nearest = np.clip(indices, self._visible_box.start, np.add(self._visible_box.stop, -1))
            penalties[is_hidden] += np.abs(indices - nearest).sum(axis=1)
        return np.asarray(penalties)

    def settle_cells(self, copies: list[Copies], own_address: tuple[int, int]) -> list[Copies]:
        """Mark the cells that have a better copy as duplicates, and return those copies."""
        owners = _owners(copies, self.cell_precedence, own_address)
        touching = self.geometry.cells_touching
        is_beyond_edge = np.zeros(len(self.cells), bool)
        if not self._vouches_for_its_cells():
            is_beyond_edge = touching(self._is_unowned_point)
        self.cells[is_beyond_edge] |= DUPLICATE
        # A finer grid has points at all corners of the hole that it fills, but not its cells.
        self.cells[touching(self._was_hidden, every=True)] |= HIDDEN_CELL
        self._is_unowned_cell = self.cells & DUPLICATE != 0
        for _, rows, _, precedence in owners:
            hidden = HIDDEN_CELL * (precedence & _SAYS_HIDDEN != 0)
            self.cells[rows] = self.cells[rows] & ~HIDDEN_CELL | hidden | DUPLICATE
            self._is_unowned_cell[rows] = is_beyond_edge[rows]
        return owners

    def hide_unowned(self, everywhere: bool) -> None:
        """Hide the ghosts that no piece owns, for they have no valid values.

        Unless ``everywhere``, those that cropping will remove are left. Those amid a grid's own
        cells are no ghosts: VTK's readers leave such marks when they join pieces that overlap.
        """
        if self.geometry.shape is not None:
            is_amid = self._is_unowned_cell & self.rows_read(keeps_ghosts=False)[1]
            self.cells[is_amid] &= ~DUPLICATE
            self._is_unowned_cell[is_amid] = False
        is_read = self.rows_read(everywhere)[1]
        self.cells[self._is_unowned_cell & is_read] |= HIDDEN_CELL
        is_real = self.geometry.points_of(self.cells & DUPLICATE == 0)
        self.points[self._is_unowned_point & is_real] &= ~DUPLICATE
        if everywhere or (self.cells & HIDDEN_CELL).any():
            is_seen = self.geometry.points_of(self.cells & HIDDEN_CELL == 0)
            is_void = self._is_in_hole | (self._is_unowned_point & self._is_used & ~is_real)
            self.points[is_void & ~is_seen] |= HIDDEN_POINT

    def rows_read(self, keeps_ghosts: bool) -> tuple[Flags, Flags]:
        """The points and the cells whose values the caller reads."""
        points = np.full(len(self.points), keeps_ghosts)
        cells = keeps_ghosts | (self.cells & DUPLICATE == 0)
        if keeps_ghosts:
            return points, cells
        if self.geometry.shape is not None:
            on_grid = cells_on_grid(self._dataset, cells)
            on_grid[datasets.box_round(on_grid).within(Box.of(on_grid.shape))] = True
        return self.geometry.points_of(cells), cells

    def _vouches_for_its_cells(self) -> bool:
        """Whether a cell is real even though it has a duplicate corner that no piece owns.

        Such points are usually ghosts beyond the domain's edge. But VTK also marks the points that
        pieces share, and a later filter may remove the owner's. Those pieces have marks on their
        cells too, or are meshes with global ids.
        """
        if not datasets.is_mesh(self._dataset):
            return False
        if (self.cells & DUPLICATE).any():
            return True
        has_ids = self._dataset.GetPointData().GetGlobalIds() is not None
        has_blank_marks = marks_of(self._dataset, True) is not None and not self.cells.any()
        return self.geometry.shape is None and (has_ids or has_blank_marks)

    def _own_marks(self, on_cells: bool) -> Marks:
        marks = marks_of(self._dataset, on_cells)
        if marks is None:
            return np.zeros(datasets.count(self._dataset, on_cells), np.uint8)
        return marks.copy()


def _owners(
    copies: list[Copies], own_precedence: Precedence, own_address: tuple[int, int] | None
) -> list[Copies]:
    """Of ``copies``, which are in the order of their pieces, those that own a row of this piece.

    Of equal copies the first wins. It also wins over this piece's own, if it comes before
    ``own_address``.
    """
    if not copies:
        return []
    rows = np.concatenate([each.rows for each in copies])
    theirs = np.concatenate([each.their_precedence for each in copies])
    sizes = [len(each.rows) for each in copies]
    addresses = [(each.holder.rank, each.holder.number) for each in copies]
    is_before = np.repeat([bool(own_address and at < own_address) for at in addresses], sizes)

    order = np.lexsort((theirs, rows))
    wins = np.zeros(len(rows), bool)
    wins[order[np.diff(rows[order], prepend=-1) > 0]] = True
    ours = own_precedence(rows)
    wins &= (theirs < _SAYS_DUPLICATE) & ((theirs < ours) | ((theirs == ours) & is_before))
    return list(map(Copies.only, copies, np.split(wins, np.cumsum(sizes)[:-1])))
