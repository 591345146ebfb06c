"""Ghosts, however they are marked, brought into one form before any analysis sees them.

Sources mark the copies that a piece holds of its neighbours' data in several ways: as duplicate
cells, only as duplicate points, or as hidden cells or points, as Conduit does. The values of these
copies may be out of date. In the datasets that ``settled`` returns:

- a marked cell that another piece owns is a duplicate cell, and each cell keeps one owner;
- a point or a cell is hidden only if its owner hides it, which makes it a true hole;
- a ghost has the values of its owner.

The owner is found by comparing all copies of a point or a cell. Each has a precedence, which is a
sum of the penalties below, and the copy with the least is the owner.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks import perf
from parablocks.analysis.worklets.compact import Indices
from parablocks.comm import Box, Group, InputError
from parablocks.filters.bridge import arrays, datasets, lattice, replicas
from parablocks.filters.bridge.arrays import Form, Values
from parablocks.filters.bridge.overlaps import Copies, Flags, Overlaps, Precedence, geometry_of

Marks = NDArray[np.uint8]

_DUPLICATE = np.uint8(vtkDataSetAttributes.DUPLICATECELL)  # for points it is the same bit
_HIDDEN_CELL = np.uint8(vtkDataSetAttributes.HIDDENCELL)
_HIDDEN_POINT = np.uint8(vtkDataSetAttributes.HIDDENPOINT)

# The penalties. Below the least of them there is room for a distance, which breaks ties.
_SAYS_DUPLICATE = 16 << 32  # such a copy never owns anything
_BESIDE_GHOSTS = 8 << 32  # a cell with a ghost corner, or a point that no visible cell touches
_SAYS_HIDDEN = 4 << 32
_STARTS_AT_GHOST = 2 << 32  # a cell between the points of two pieces goes with its first corner


class _Transfer(NamedTuple):
    """The ghost rows of the piece ``number`` here that get their values from one other piece."""

    number: int
    on_cells: bool
    copies: Copies


@dataclass(frozen=True)
class _Plan:
    """Each piece's new marks on its points and on its cells, and where its ghosts' values are."""

    marks: list[tuple[Marks, Marks]]
    transfers: list[_Transfer]


def settled(
    group: Group,
    parts: Sequence[Any],
    names: Collection[str] | None = None,
    *,
    keeps_ghosts: bool = False,
) -> list[Any]:
    """Each of the datasets ``parts``, or a shallow copy with its ghosts settled. Collective.

    Only the arrays ``names`` are brought up to date, or all if it is ``None``. A caller that
    ``keeps_ghosts`` reads every ghost. Any other drops the duplicate cells of a mesh, and crops a
    grid to ``lattice.owned_points``, so the ghosts that this removes are left as they are.
    """
    is_alone = group.size == 1 and len(parts) == 1
    if not group.any(any(_is_in_doubt(part, is_alone, keeps_ghosts) for part in parts)):
        return list(parts)
    with perf.phase("ghosts"):
        key = keeps_ghosts, [_digest(part) for part in parts]
        plan = group.remembered("ghosts", key, lambda: _plan(group, parts, keeps_ghosts))
        copies = [_with_marks(part, marks) for part, marks in zip(parts, plan.marks, strict=True)]
        _refresh(group, copies, plan.transfers, names)
        return copies


def _marks_of(part: Any, on_cells: bool) -> Marks | None:
    array = _attributes(part, on_cells).GetArray(arrays.GHOSTS)
    if array is None:
        return None
    if array.GetNumberOfValues() != _count(part, on_cells):
        raise InputError(
            f"'{arrays.GHOSTS}' has {array.GetNumberOfValues()} values for "
            f"{_count(part, on_cells)} {'cells' if on_cells else 'points'}. The data is damaged."
        )
    return arrays.to_numpy(array).astype(np.uint8, copy=False)


def _attributes(part: Any, on_cells: bool) -> Any:
    return part.GetCellData() if on_cells else part.GetPointData()


def _count(part: Any, on_cells: bool) -> int:
    return int(part.GetNumberOfCells() if on_cells else part.GetNumberOfPoints())


def _is_in_doubt(part: Any, is_alone: bool, keeps_ghosts: bool) -> bool:
    """Whether it takes the other pieces to tell what the marks of ``part`` mean."""
    points, cells = _marks_of(part, False), _marks_of(part, True)
    on_points, on_cells = (0 if m is None else np.bitwise_or.reduce(m) for m in (points, cells))
    has_duplicates = bool((on_points | on_cells) & _DUPLICATE)
    has_hidden = bool(on_points & _HIDDEN_POINT or on_cells & _HIDDEN_CELL)
    if not datasets.is_structured(part):
        is_on_points = bool(on_points & (_DUPLICATE | _HIDDEN_POINT))
        return has_hidden or is_on_points or (has_duplicates and keeps_ghosts)
    if not has_duplicates:
        return has_hidden and not is_alone
    if has_hidden or keeps_ghosts:
        return True
    # Whole layers of ghosts round a grid, as readers make them, are simply cropped.
    owned, shape = lattice.owned_points(part), datasets.shape_of(part)
    if points is not None and _has_duplicates(points.reshape(shape), owned):
        return True
    return cells is not None and _has_duplicates(_on_grid(part, cells), datasets.cells_in(owned))


def _has_duplicates(marks: Marks, box: Box) -> bool:
    return bool(np.bitwise_or.reduce(marks[box.within(Box.of(marks.shape))], None) & _DUPLICATE)


def _on_grid(grid: Any, cell_values: Values) -> Values:
    """A view with the axes k, j and i."""
    return cell_values.reshape(datasets.cell_shape_of(grid))


def _digest(part: Any) -> tuple[object, ...]:
    """It changes with all that a plan depends on."""
    tables = (np.ascontiguousarray(table).data for table in replicas.structure(part))
    has_ids = part.GetPointData().GetGlobalIds() is not None
    has_cell_marks = part.GetCellData().HasArray(arrays.GHOSTS)
    return has_ids, has_cell_marks, *map(xxhash.xxh3_64_intdigest, tables)


def _plan(group: Group, parts: Sequence[Any], keeps_ghosts: bool) -> _Plan:
    rank = group.rank
    if replicas.are_replicas(group, parts, ()):
        group = Group()  # a rank's copy of the whole is no neighbour of another's
    pieces = [_Piece(part) for part in parts]
    overlaps = Overlaps(group, [piece.geometry for piece in pieces])

    found = overlaps.copies(
        [piece.doubtful_points for piece in pieces],
        False,
        [piece.point_precedence for piece in pieces],
        wanted_within=[piece.points & _DUPLICATE != 0 for piece in pieces],
    )
    transfers = []
    for number, (piece, copies) in enumerate(zip(pieces, found, strict=True)):
        transfers += [_Transfer(number, False, each) for each in piece.settle_points(copies)]

    found = overlaps.copies(
        [piece.doubtful_cells() for piece in pieces],
        True,
        [piece.cell_precedence for piece in pieces],
    )
    for number, (piece, copies) in enumerate(zip(pieces, found, strict=True)):
        owners = piece.settle_cells(copies, (group.rank, number))
        transfers += [_Transfer(number, True, each) for each in owners]

    # A piece that is looked at by itself keeps its ghosts, whose owners are merely absent.
    is_alone = group.allreduce(len(parts)) == 1
    for piece in pieces:
        piece.hide_unowned(everywhere=keeps_ghosts and not is_alone)

    needed = []
    is_read = [piece.rows_read(keeps_ghosts) for piece in pieces]
    for number, on_cells, copies in transfers:
        copies = _only(copies, is_read[number][on_cells][copies.rows])
        if group.size == 1:
            copies = copies._replace(holder=copies.holder._replace(rank=rank))
        if len(copies.rows):
            needed.append(_Transfer(number, on_cells, copies))
    return _Plan([(piece.points, piece.cells) for piece in pieces], needed)


class _Piece:
    """A dataset's marks on ``points`` and ``cells``, which change as its ghosts are settled."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self.geometry = dataset, geometry_of(dataset)
        self.points, self.cells = self._own_marks(False), self._own_marks(True)
        points_of = self.geometry.points_of
        self._is_used = points_of(np.ones(len(self.cells), bool))
        self._is_visible = self.cells & (_DUPLICATE | _HIDDEN_CELL) == 0
        self._is_among_duplicates = self._is_used & ~points_of(self.cells & _DUPLICATE == 0)
        self._is_unseen = self._is_used & ~points_of(self._is_visible)
        self._was_hidden = self.points & _HIDDEN_POINT != 0
        self.doubtful_points = self._is_unseen | self._was_hidden | (self.points & _DUPLICATE != 0)

        self._is_unowned_cell = self.cells & _DUPLICATE != 0
        self._is_in_hole = np.zeros(len(self.points), bool)  # says the point's owner
        self._is_unowned_point = self.points & _DUPLICATE != 0
        self._has_ghost_corner = np.zeros(len(self.cells), bool)
        self._visible_box = None
        if self.geometry.shape is not None and self._is_visible.any():
            self._visible_box = datasets.box_round(_on_grid(dataset, self._is_visible))

    def point_precedence(self, rows: Indices) -> Indices:
        is_duplicate = (self.points[rows] & _DUPLICATE != 0) | self._is_among_duplicates[rows]
        penalties = _SAYS_DUPLICATE * is_duplicate + _BESIDE_GHOSTS * self._is_unseen[rows]
        return np.asarray(penalties + _SAYS_HIDDEN * self._was_hidden[rows])

    def settle_points(self, copies: list[Copies]) -> list[Copies]:
        """Mark the points that have a better copy as duplicates, and return those copies."""
        owners = _owners(copies, self.point_precedence, None)
        for _, rows, _, precedence in owners:
            hidden = _HIDDEN_POINT * (precedence & _SAYS_HIDDEN != 0)
            self.points[rows] = self.points[rows] & ~_HIDDEN_POINT | hidden | _DUPLICATE
            self._is_unowned_point[rows] = False
            self._is_in_hole[rows] = precedence & _BESIDE_GHOSTS != 0
        self._has_ghost_corner = self.geometry.cells_touching(self.points & _DUPLICATE != 0)
        return owners

    def doubtful_cells(self) -> Flags:
        return ~self._is_visible | self._has_ghost_corner

    def cell_precedence(self, rows: Indices) -> Indices:
        is_hidden = self.cells[rows] & _HIDDEN_CELL != 0
        penalties = _SAYS_DUPLICATE * (self.cells[rows] & _DUPLICATE != 0)
        penalties += _BESIDE_GHOSTS * self._has_ghost_corner[rows] + _SAYS_HIDDEN * is_hidden
        starts, corners = self.geometry.corners(rows)
        penalties += _STARTS_AT_GHOST * (self.points[corners[starts]] & _DUPLICATE != 0)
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
        self.cells[is_beyond_edge] |= _DUPLICATE
        # A finer grid has points at all corners of the hole that it fills, but not its cells.
        self.cells[touching(self._was_hidden, every=True)] |= _HIDDEN_CELL
        self._is_unowned_cell = self.cells & _DUPLICATE != 0
        for _, rows, _, precedence in owners:
            hidden = _HIDDEN_CELL * (precedence & _SAYS_HIDDEN != 0)
            self.cells[rows] = self.cells[rows] & ~_HIDDEN_CELL | hidden | _DUPLICATE
            self._is_unowned_cell[rows] = is_beyond_edge[rows]
        return owners

    def hide_unowned(self, everywhere: bool) -> None:
        """Hide the ghosts that no piece owns, for they have no valid values.

        Unless ``everywhere``, those that cropping will remove are left.
        """
        is_read = self.rows_read(everywhere)[1]
        self.cells[self._is_unowned_cell & is_read] |= _HIDDEN_CELL
        is_real = self.geometry.points_of(self.cells & _DUPLICATE == 0)
        self.points[self._is_unowned_point & is_real] &= ~_DUPLICATE
        if everywhere or (self.cells & _HIDDEN_CELL).any():
            is_seen = self.geometry.points_of(self.cells & _HIDDEN_CELL == 0)
            is_void = self._is_in_hole | (self._is_unowned_point & self._is_used & ~is_real)
            self.points[is_void & ~is_seen] |= _HIDDEN_POINT

    def rows_read(self, keeps_ghosts: bool) -> tuple[Flags, Flags]:
        """The points and the cells whose values the caller reads."""
        points = np.full(len(self.points), keeps_ghosts)
        cells = keeps_ghosts | (self.cells & _DUPLICATE == 0)
        if keeps_ghosts:
            return points, cells
        if self.geometry.shape is not None:
            on_grid = _on_grid(self._dataset, cells)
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
        if (self.cells & _DUPLICATE).any():
            return True
        has_ids = self._dataset.GetPointData().GetGlobalIds() is not None
        has_blank_marks = _marks_of(self._dataset, True) is not None and not self.cells.any()
        return self.geometry.shape is None and (has_ids or has_blank_marks)

    def _own_marks(self, on_cells: bool) -> Marks:
        marks = _marks_of(self._dataset, on_cells)
        return (
            np.zeros(_count(self._dataset, on_cells), np.uint8) if marks is None else marks.copy()
        )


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
    return list(map(_only, copies, np.split(wins, np.cumsum(sizes)[:-1])))


def _only(copies: Copies, kept: Flags) -> Copies:
    holder, rows, their_rows, their_precedence = copies
    return Copies(holder, rows[kept], their_rows[kept], their_precedence[kept])


def _with_marks(part: Any, marks: tuple[Marks, Marks]) -> Any:
    copy = part.NewInstance()
    copy.ShallowCopy(part)
    for on_cells, values in zip((False, True), marks, strict=True):
        data = _attributes(copy, on_cells)
        if values.any() or data.HasArray(arrays.GHOSTS):
            data.AddArray(Form.new(arrays.GHOSTS, np.uint8).holding(values))
    return copy


def _refresh(
    group: Group, parts: list[Any], transfers: list[_Transfer], names: Collection[str] | None
) -> None:
    """Give the ghosts their owners' values. An array is replaced only if it is out of date."""
    asked, requests = defaultdict(list), defaultdict(list)
    for transfer in transfers:
        holder = transfer.copies.holder
        asked[holder.rank].append(transfer)
        requests[holder.rank].append((holder.number, transfer.on_cells, transfer.copies.their_rows))

    @cache
    def contents(number: int, on_cells: bool) -> dict[str, Values]:
        return {
            name: arrays.to_numpy(array)
            for name, array in arrays.by_name(_attributes(parts[number], on_cells)).items()
            if name != arrays.GHOSTS
            and (names is None or name in names)
            and array.GetNumberOfTuples() == _count(parts[number], on_cells)
        }

    def answer(number: int, on_cells: bool, rows: Indices) -> dict[str, Values]:
        return {name: values[rows] for name, values in contents(number, on_cells).items()}

    heard = group.exchange(requests)
    answers = {rank: [answer(*each) for each in some] for rank, some in heard.items()}
    corrections = defaultdict(list)
    for rank, replies in group.exchange(answers).items():
        for (number, on_cells, copies), reply in zip(asked[rank], replies, strict=True):
            for name, own in contents(number, on_cells).items():
                fresh, present = reply.get(name), own[copies.rows]
                is_alike = fresh is not None and fresh.shape == present.shape
                if is_alike and fresh.tobytes() != present.tobytes():
                    corrections[number, on_cells, name].append((copies.rows, fresh))

    for (number, on_cells, name), changes in corrections.items():
        _replace_rows(_attributes(parts[number], on_cells), name, changes)


def _replace_rows(data: Any, name: str, changes: list[tuple[Indices, Values]]) -> None:
    """Put a corrected copy in the place of the array ``name``, which the input still holds."""
    array = arrays.by_name(data)[name]
    form, values = Form.of(array, data), arrays.to_numpy(array)
    values = values.astype(object if values.dtype.kind == "U" else values.dtype)
    for rows, fresh in changes:
        values[rows] = fresh
    if not name:  # only an array with a name is replaced by adding another
        data.RemoveArray(arrays.each(data).index(array))
    form.attach(form.holding(values), data)
