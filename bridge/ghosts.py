"""Ghosts, however they are marked, brought into one form before any analysis sees them.

Sources mark the copies that a piece holds of its neighbours' data in several ways: as duplicate
cells, only as duplicate points, or as hidden cells or points, as Conduit does. The values of these
copies may be out of date. In the datasets that ``settled`` returns:

- a marked cell that another piece owns is a duplicate cell, and each cell keeps one owner;
- a point or a cell is hidden only if its owner hides it, which makes it a true hole;
- a ghost has the values of its owner.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash

from parablocks import perf
from parablocks.base.types import Indices
from parablocks.bridge import arrays, datasets, lattice, replicas
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.ghost_marks import (
    DUPLICATE,
    HIDDEN_CELL,
    HIDDEN_POINT,
    MarkedPiece,
    Marks,
    cells_on_grid,
    marks_of,
)
from parablocks.bridge.ghost_values import Transfer, refresh
from parablocks.bridge.overlaps import Overlaps
from parablocks.comm import Box, Group


@dataclass(frozen=True)
class _Plan:
    """Each piece's new marks on its points and on its cells, and where its ghosts' values are."""

    marks: list[dict[bool, Marks]]
    transfers: list[Transfer]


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
        refresh(group, copies, plan.transfers, names)
        return copies


class HiddenGhosts:
    """Which hidden points and cells of ``parts`` are ghosts, and not holes. Collective.

    It lets a rank go through a simulation's later steps without asking the others again.
    """

    def __init__(self, group: Group, parts: Sequence[Any]) -> None:
        self._rows: dict[tuple[int, bool], tuple[int, Indices]] = {}  # of how many, and which
        for number, copy in enumerate(settled(group, parts, ())):
            for on_cells, hidden in ((False, HIDDEN_POINT), (True, HIDDEN_CELL)):
                given, found = marks_of(parts[number], on_cells), marks_of(copy, on_cells)
                if given is not None and found is not None:
                    rows = np.flatnonzero((given & hidden != 0) & (found & DUPLICATE != 0))
                    if len(rows):
                        self._rows[number, on_cells] = len(given), rows

    def as_duplicates(self, parts: Sequence[Any]) -> list[Any]:
        """``parts`` of a later step, with those ghosts marked as duplicates. Not collective."""
        found = list(parts)
        for (number, on_cells), (count, rows) in self._rows.items():
            marks = marks_of(parts[number], on_cells) if number < len(parts) else None
            if marks is not None and len(marks) == count:
                marks = marks.copy()
                marks[rows] = DUPLICATE
                found[number] = _with_marks(found[number], {on_cells: marks})
        return found


def _is_in_doubt(part: Any, is_alone: bool, keeps_ghosts: bool) -> bool:
    """Whether it takes the other pieces to tell what the marks of ``part`` mean."""
    points, cells = marks_of(part, False), marks_of(part, True)
    on_points, on_cells = (0 if m is None else np.bitwise_or.reduce(m) for m in (points, cells))
    has_duplicates = bool((on_points | on_cells) & DUPLICATE)
    has_hidden = bool(on_points & HIDDEN_POINT or on_cells & HIDDEN_CELL)
    if not datasets.is_structured(part):
        is_on_points = bool(on_points & (DUPLICATE | HIDDEN_POINT))
        return has_hidden or is_on_points or (has_duplicates and keeps_ghosts)
    if not has_duplicates:
        return has_hidden and not is_alone
    if has_hidden or keeps_ghosts:
        return True
    # Whole layers of ghosts round a grid, as readers make them, are simply cropped.
    owned, shape = lattice.owned_points(part), datasets.shape_of(part)
    if points is not None and _has_duplicates(points.reshape(shape), owned):
        return True
    if cells is None:
        return False
    return _has_duplicates(cells_on_grid(part, cells), datasets.cells_in(owned))


def _has_duplicates(marks: Marks, box: Box) -> bool:
    return bool(np.bitwise_or.reduce(marks[box.within(Box.of(marks.shape))], None) & DUPLICATE)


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
    pieces = [MarkedPiece(part) for part in parts]
    overlaps = Overlaps(group, [piece.geometry for piece in pieces])

    found = overlaps.copies(
        [piece.doubtful_points for piece in pieces],
        False,
        [piece.point_precedence for piece in pieces],
        wanted_within=[piece.points & DUPLICATE != 0 for piece in pieces],
    )
    transfers = []
    for number, (piece, copies) in enumerate(zip(pieces, found, strict=True)):
        transfers += [Transfer(number, False, each) for each in piece.settle_points(copies)]

    found = overlaps.copies(
        [piece.doubtful_cells() for piece in pieces],
        True,
        [piece.cell_precedence for piece in pieces],
    )
    for number, (piece, copies) in enumerate(zip(pieces, found, strict=True)):
        owners = piece.settle_cells(copies, (group.rank, number))
        transfers += [Transfer(number, True, each) for each in owners]

    # A piece that is looked at by itself keeps its ghosts, whose owners are merely absent.
    is_alone = group.allreduce(len(parts)) == 1
    for piece in pieces:
        piece.hide_unowned(everywhere=keeps_ghosts and not is_alone)

    needed = []
    is_read = [piece.rows_read(keeps_ghosts) for piece in pieces]
    for number, on_cells, source in transfers:
        source = source.only(is_read[number][on_cells][source.rows])
        if group.size == 1:  # the pieces of a replica are all on this rank
            source = source._replace(holder=source.holder._replace(rank=rank))
        if len(source.rows):
            needed.append(Transfer(number, on_cells, source))
    return _Plan([{False: piece.points, True: piece.cells} for piece in pieces], needed)


def _with_marks(part: Any, marks: dict[bool, Marks]) -> Any:
    """A shallow copy. ``marks`` has those of the cells under ``True``, and of the points."""
    copy = part.NewInstance()
    copy.ShallowCopy(part)
    for on_cells, values in marks.items():
        data = datasets.attributes(copy, on_cells)
        if values.any() or data.HasArray(arrays.GHOSTS):
            data.AddArray(ArraySpec.new(arrays.GHOSTS, np.uint8).holding(values))
    return copy
