"""Which copy of a point or a cell is its owner, and the marks that follow from that.

The owner is found by comparing all copies of a point or a cell. Each has a precedence, which is a
sum of the penalties below, and the copy with the least is the owner.
"""

from __future__ import annotations

import numpy as np

from parablocks.base.types import Flags, Indices
from parablocks.comm import Box
from parablocks.datamodel.grid_cells import box_round
from parablocks.datamodel.overlaps import Copies, Precedence
from parablocks.datamodel.partition import DUPLICATE, HIDDEN_CELL, HIDDEN_POINT, Marks, Partition

# The penalties. Below the least of them there is room for a distance, which breaks ties.
_SAYS_DUPLICATE = 16 << 32  # such a copy never owns anything
_BESIDE_GHOSTS = 8 << 32  # a cell with a ghost corner, or a point that no visible cell touches
_SAYS_HIDDEN = 4 << 32
_STARTS_AT_GHOST = 2 << 32  # a cell between two partitions goes with its first corner


class MarkedPartition:
    """A partition's marks on ``points`` and ``cells``, which change as its ghosts are settled."""

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self.points, self.cells = _copy_of_marks(partition, False), _copy_of_marks(partition, True)
        points_of = partition.points_of
        self._is_used = points_of(np.ones(len(self.cells), bool))
        self._is_visible = self.cells & (DUPLICATE | HIDDEN_CELL) == 0
        self._is_among_duplicates = self._is_used & ~points_of(self.cells & DUPLICATE == 0)
        self._is_unseen = self._is_used & ~points_of(self._is_visible)
        self._was_hidden = self.points & HIDDEN_POINT != 0
        self.doubtful_points = self._is_unseen | self._was_hidden | (self.points & DUPLICATE != 0)

        self._is_in_hole = np.zeros(len(self.points), bool)  # according to the point's owner
        self._is_unowned_point = self.points & DUPLICATE != 0
        self._visible_box = None
        if self._partition.is_structured and self._is_visible.any():
            self._visible_box = box_round(self._is_visible.reshape(partition.cell_shape))

    def point_precedence(self, rows: Indices) -> Indices:
        is_duplicate = (self.points[rows] & DUPLICATE != 0) | self._is_among_duplicates[rows]
        penalties = np.zeros(len(rows), np.int64)
        penalties[is_duplicate] += _SAYS_DUPLICATE
        penalties[self._is_unseen[rows]] += _BESIDE_GHOSTS
        penalties[self._was_hidden[rows]] += _SAYS_HIDDEN
        return penalties

    def settle_points(self, copies: list[Copies]) -> list[Copies]:
        """Mark the points that have a better copy as duplicates, and return those copies."""
        owners = _owners(copies, self.point_precedence, None)
        for _, rows, _, precedence in owners:
            hidden = np.where(precedence & _SAYS_HIDDEN, HIDDEN_POINT, 0)
            self.points[rows] = self.points[rows] & ~HIDDEN_POINT | hidden | DUPLICATE
            self._is_unowned_point[rows] = False
            self._is_in_hole[rows] = precedence & _BESIDE_GHOSTS != 0
        self._has_ghost_corner = self._partition.cells_touching(self.points & DUPLICATE != 0)
        return owners

    def doubtful_cells(self) -> Flags:
        return np.asarray(~self._is_visible | self._has_ghost_corner)

    def cell_precedence(self, rows: Indices) -> Indices:
        is_hidden = self.cells[rows] & HIDDEN_CELL != 0
        starts, corners = self._partition.cells.corner_lists(rows)
        penalties = np.zeros(len(rows), np.int64)
        penalties[self.cells[rows] & DUPLICATE != 0] += _SAYS_DUPLICATE
        penalties[self._has_ghost_corner[rows]] += _BESIDE_GHOSTS
        penalties[is_hidden] += _SAYS_HIDDEN
        penalties[self.points[corners[starts]] & DUPLICATE != 0] += _STARTS_AT_GHOST
        if self._visible_box and is_hidden.any():
            # A hole goes to the partition whose visible cells are nearest, so that all stay boxes.
            shape = self._partition.cell_shape
            indices = np.transpose(np.unravel_index(rows[is_hidden], shape))
            nearest = np.clip(indices, self._visible_box.start, np.add(self._visible_box.stop, -1))
            penalties[is_hidden] += np.abs(indices - nearest).sum(axis=1)
        return penalties

    def settle_cells(self, copies: list[Copies], own_address: tuple[int, int]) -> list[Copies]:
        """Mark the cells that have a better copy as duplicates, and return those copies."""
        owners = _owners(copies, self.cell_precedence, own_address)
        touching = self._partition.cells_touching
        is_beyond_edge = np.zeros(len(self.cells), bool)
        if not self._has_real_rim_cells():
            is_beyond_edge = touching(self._is_unowned_point)
        self.cells[is_beyond_edge] |= DUPLICATE
        # A finer grid has points at all corners of the hole that it fills, but not its cells.
        self.cells[touching(self._was_hidden, every=True)] |= HIDDEN_CELL
        self._is_unowned_cell = self.cells & DUPLICATE != 0
        for _, rows, _, precedence in owners:
            hidden = np.where(precedence & _SAYS_HIDDEN, HIDDEN_CELL, 0)
            self.cells[rows] = self.cells[rows] & ~HIDDEN_CELL | hidden | DUPLICATE
            self._is_unowned_cell[rows] = is_beyond_edge[rows]
        return owners

    def hide_unowned(self, everywhere: bool) -> None:
        """Hide the ghosts that no partition owns, for they have no valid values.

        Unless ``everywhere``, those that cropping will remove are left. Those amid a grid's own
        cells are no ghosts: VTK's readers leave such marks when they join pieces that overlap.
        """
        if self._partition.is_structured:
            _, is_inside = self.rows_read(keeps_ghosts=False)
            is_amid = self._is_unowned_cell & is_inside
            self.cells[is_amid] &= ~DUPLICATE
            self._is_unowned_cell[is_amid] = False
        _, is_read = self.rows_read(everywhere)
        self.cells[self._is_unowned_cell & is_read] |= HIDDEN_CELL
        is_real = self._partition.points_of(self.cells & DUPLICATE == 0)
        self.points[self._is_unowned_point & is_real] &= ~DUPLICATE
        if everywhere or (self.cells & HIDDEN_CELL).any():
            is_seen = self._partition.points_of(self.cells & HIDDEN_CELL == 0)
            is_void = self._is_in_hole | (self._is_unowned_point & self._is_used & ~is_real)
            self.points[is_void & ~is_seen] |= HIDDEN_POINT

    def rows_read(self, keeps_ghosts: bool) -> tuple[Flags, Flags]:
        """The points and the cells whose values the caller reads."""
        if keeps_ghosts:
            return np.ones(len(self.points), bool), np.ones(len(self.cells), bool)
        cells = self.cells & DUPLICATE == 0
        if self._partition.is_structured:
            on_grid = cells.reshape(self._partition.cell_shape)
            on_grid[box_round(on_grid).within(Box.of(on_grid.shape))] = True
        return self._partition.points_of(cells), cells

    def _has_real_rim_cells(self) -> bool:
        """Whether a cell is real even though it has a duplicate corner that no partition owns.

        Such points are usually ghosts beyond the domain's edge. But VTK also marks the points that
        partitions share, and a later filter may remove the owner's. Those partitions have marks on
        their cells too, or are meshes with global ids.
        """
        if not self._partition.cells.join_points:
            return False
        if (self.cells & DUPLICATE).any():
            return True
        has_ids = self._partition.global_ids is not None
        has_blank_marks = self._partition.cell_marks is not None and not self.cells.any()
        return not self._partition.is_structured and (has_ids or has_blank_marks)


def _copy_of_marks(partition: Partition, on_cells: bool) -> Marks:
    marks = partition.marks(on_cells)
    return np.zeros(partition.count(on_cells), np.uint8) if marks is None else marks.copy()


def _owners(
    copies: list[Copies], own_precedence: Precedence, own_address: tuple[int, int] | None
) -> list[Copies]:
    """Those ``copies`` that own a row of this partition. They come in their partitions' order.

    Of equal copies the first wins. It also wins over this partition's own, if it comes before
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
