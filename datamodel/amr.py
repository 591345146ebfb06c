"""Adaptive mesh refinement (AMR): the marks by which each place lies in exactly one cell.

A patch *claims* the cells that it does not mark as ghosts. Where claims overlap, the finest level
wins, and within a level the lowest box. In the partitions that ``settle`` returns:

- a cell is a ``REFINED_CELL`` if the finer patches of all ranks cover it, and only then;
- a cell is a ``DUPLICATE`` if another patch of its level wins it;
- so are fine cells that cover only a part of a coarser cell, as unmarked layers of ghosts do.

Like VTK's own AMR, every rank has the boxes of all patches, and only its own patches' values.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from parablocks import perf
from parablocks.base.types import Flags, Indices
from parablocks.comm import Box, Group
from parablocks.datamodel.amr_levels import Levels, find_levels
from parablocks.datamodel.box_tables import boxes_in, boxes_of, fill, meeting, table_of
from parablocks.datamodel.partition import DUPLICATE, REFINED_CELL, Marks, Partition, Patch
from parablocks.datamodel.replicas import are_replicas

_Cells = tuple[int, Box]  # a level, and some of its cells on the finest lattice


@dataclass(frozen=True, eq=False)
class Claims:
    """Boxes of cells that the patches of all ranks claim. Of two that overlap, the first wins.

    Attributes:
        boxes: The start and the stop of each on the finest lattice, with the shape (n, 2, 3).
        levels: The level of each.
        numbers: Which of this rank's partitions has each, or -1 if another rank has it.
    """

    boxes: Indices
    levels: Indices
    numbers: Indices


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """What makes a dataset AMR. ``patches`` has the place of each of this rank's partitions."""

    levels: Levels
    patches: list[Patch]
    claims: Claims
    is_replicated: bool  # whether each rank has all patches, and so the claims of no other

    def owned_points(self) -> list[Flags]:
        """For each partition, the points that count. Where several coincide, the finest does."""
        flat, claims = self.levels.flat, self.claims
        found = [np.zeros(np.add(patch.cells.shape, ~flat), bool) for patch in self.patches]
        own = np.flatnonzero(claims.numbers >= 0)
        for claim, near in zip(own, meeting(claims.boxes[own], claims.boxes, 1), strict=True):
            number = claims.numbers[claim]
            patch, boxes = self.patches[number], claims.boxes[[claim, *near[near < claim]]]
            size = self.levels.sizes[patch.level]
            points = np.stack([-(-boxes[:, 0] // size), boxes[:, 1] // size + ~flat], axis=1)
            points -= patch.cells.start
            wins = np.zeros_like(found[number])
            fill(wins, points[:1], True)
            fill(wins, points[1:], False)
            found[number] |= wins
        return [points.ravel() for points in found]


def settle(group: Group, partitions: list[Partition]) -> tuple[list[Partition], Hierarchy | None]:
    """The ``partitions`` of AMR with their places and marks, if they fit together. Collective."""
    with perf.phase("levels"):
        if is_replicated := are_replicas(group, partitions, ()):
            group = Group()  # a rank's copy of the whole does not compete with another's
        if (found := find_levels(group, partitions)) is None:
            return partitions, None
        levels, patches = found
        marked = _MarkedPatches(levels, patches, partitions)
        claims = marked.claims(group)
        if partly_covered := group.allreduce(marked.mark_covered(claims)):
            marked.mark_overhangs(partly_covered)
            marked.mark_covered(claims := marked.claims(group))
        marked.mark_duplicates(claims)
        settled = list(map(_with_marks, partitions, patches, marked.marks))
        return settled, Hierarchy(levels, patches, claims, is_replicated)


class _MarkedPatches:
    """The cell ``marks`` of this rank's patches, by k, j and i; ``None`` while all are 0."""

    def __init__(self, levels: Levels, patches: list[Patch], partitions: list[Partition]) -> None:
        self._levels, self._patches = levels, patches
        self._level_of = np.array([patch.level for patch in patches], np.int64)
        self._sizes, self._cells = levels.sizes[self._level_of], table_of(p.cells for p in patches)
        self._extents = self._cells * self._sizes[:, None]  # on the finest lattice
        self.marks = [
            None if each.cell_marks is None else each.cell_marks.reshape(each.cell_shape).copy()
            for each in partitions
        ]

    def claims(self, group: Group) -> Claims:
        """Those of all ranks. Collective."""
        is_whole = np.ones(len(self.marks), bool)
        boxes, numbers = [], []
        for number, marks in enumerate(self.marks):
            if marks is not None and np.count_nonzero(ghosts := marks & DUPLICATE):
                is_whole[number] = False
                boxes.append(self._on_finest(number, boxes_of(ghosts == 0)))
                numbers.append(np.full(len(boxes[-1]), number))
        ends = np.concatenate([self._extents[is_whole], *boxes]).reshape(-1, 6)
        own = np.concatenate([np.flatnonzero(is_whole), *numbers])
        rows = np.column_stack([-self._level_of[own], ends, np.full(len(own), group.rank), own])
        table = np.concatenate(group.allreduce([rows]))
        table = table[np.lexsort(table.T[::-1])]
        own = np.where(table[:, 7] == group.rank, table[:, 8], -1)
        return Claims(table[:, 1:7].reshape(-1, 2, 3), -table[:, 0], own)

    def mark_covered(self, claims: Claims) -> list[_Cells]:
        """Mark just the cells that finer claims cover. Returns those that they cover in part."""
        for marks in self.marks:
            if marks is not None:
                marks &= ~REFINED_CELL
        partly_covered = []
        for level in range(len(self._levels) - 1):
            own, finer = np.flatnonzero(self._level_of == level), claims.levels > level
            boxes = claims.boxes[finer]
            for number, near in zip(own.tolist(), meeting(self._extents[own], boxes), strict=True):
                if len(near):
                    partly_covered += [(level, box) for box in self._cover(number, boxes[near])]
        return partly_covered

    def _cover(self, number: int, finer: Indices) -> list[Box]:
        size, start, marks = self._sizes[number], self._cells[number, 0], self._marks_of(number)
        down, up = finer // size - start, -(-finer // size) - start
        is_covered = np.zeros(marks.shape, bool)
        fill(is_covered, np.stack([up[:, 0], down[:, 1]], axis=1), True)

        # A cell that several claims reach into is covered if they leave nothing of it.
        partly_covered = []
        if (down != up).any():
            is_entered = np.zeros(marks.shape, bool)
            fill(is_entered, np.stack([down[:, 0], up[:, 1]], axis=1), True)
            doubtful = self._on_finest(number, boxes_of(is_entered & ~is_covered))
            gaps = table_of(
                gap
                for box, near in zip(boxes_in(doubtful), meeting(doubtful, finer), strict=True)
                for gap in box.without(boxes_in(finer[near]))
            )
            is_covered = is_entered.copy()
            fill(
                is_covered, np.stack([gaps[:, 0] // size, -(-gaps[:, 1] // size)], 1) - start, False
            )
            is_partial = is_entered & ~is_covered & (marks & DUPLICATE == 0)
            partly_covered = boxes_in(self._on_finest(number, boxes_of(is_partial)))
        marks |= is_covered * REFINED_CELL
        return partly_covered

    def mark_overhangs(self, partly_covered: list[_Cells]) -> None:
        """Make ghosts of the finer cells within coarse ones that they cover only in part."""
        coarse_levels = np.array([level for level, _ in partly_covered])
        boxes = table_of(box for _, box in partly_covered)
        for number, near in enumerate(meeting(self._extents, boxes)):
            self._add_ghosts(number, boxes[near[coarse_levels[near] < self._level_of[number]]])

    def mark_duplicates(self, claims: Claims) -> None:
        """Make ghosts of the cells that an earlier claim of their own level has too."""
        for level in range(len(self._levels)):
            boxes, numbers = (a[claims.levels == level] for a in (claims.boxes, claims.numbers))
            own = np.flatnonzero(numbers >= 0)
            for claim, near in zip(own.tolist(), meeting(boxes[own], boxes), strict=True):
                if near[0] < claim:
                    self._add_ghosts(numbers[claim], boxes[near[near < claim]].clip(*boxes[claim]))

    def _add_ghosts(self, number: int, finest: Indices) -> None:
        if len(finest):
            is_ghost = np.zeros((marks := self._marks_of(number)).shape, bool)
            fill(is_ghost, finest // self._sizes[number] - self._cells[number, 0], True)
            marks |= is_ghost * DUPLICATE

    def _marks_of(self, number: int) -> Marks:
        if (marks := self.marks[number]) is None:
            marks = self.marks[number] = np.zeros(self._patches[number].cells.shape, np.uint8)
        return marks

    def _on_finest(self, number: int, boxes: Indices) -> Indices:
        """Boxes that count from a patch's first cell, on the finest lattice."""
        return np.asarray((boxes + self._cells[number, 0]) * self._sizes[number])


def _with_marks(partition: Partition, patch: Patch, marks: Marks | None) -> Partition:
    """Marks that have not changed stay those of the input, which an output can share."""
    kept = partition.cell_marks
    if marks is not None and (marks.any() if kept is None else (marks.ravel() != kept).any()):
        kept = marks.ravel()
    return replace(partition, patch=patch, cell_marks=kept)
