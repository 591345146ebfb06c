"""Ghosts, however they are marked, brought into one form before any analysis sees them.

Sources mark the copies that a partition holds of its neighbours' data in several ways: as duplicate
cells, only as duplicate points, or as hidden cells or points, as Conduit does. The values of these
copies may be out of date. In the partitions that ``settle`` returns:

- a marked cell that another partition owns is a duplicate cell, and each cell keeps one owner;
- a point or a cell is hidden only if its owner hides it, which makes it a true hole;
- a ghost has the values of its owner.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xxhash

from parablocks import perf
from parablocks.base.types import Array, Indices
from parablocks.comm import Box, Group
from parablocks.comm.query import ask
from parablocks.datamodel import replicas
from parablocks.datamodel.ghost_marks import MarkedPartition
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.overlaps import Copies, Overlaps
from parablocks.datamodel.partition import DUPLICATE, HIDDEN_CELL, HIDDEN_POINT, Marks, Partition

Names = Collection[str] | None  # of some fields, or of all


class _GhostSource(NamedTuple):
    """The ghosts of the partition ``number`` here that get their values from one other."""

    number: int
    on_cells: bool
    copies: Copies


def are_in_doubt(group: Group, partitions: Sequence[Partition], keeps_ghosts: bool) -> bool:
    """Whether any of this rank's ``partitions`` has ghosts to ``settle``. Not collective."""
    is_alone = group.size == 1 and len(partitions) == 1
    return any(_is_in_doubt(each, is_alone, keeps_ghosts) for each in partitions)


def settle(
    group: Group, partitions: Sequence[Partition], names: Names, keeps_ghosts: bool
) -> list[Partition]:
    """The ``partitions`` with their ghosts settled. ``Dataset`` has the arguments. Collective."""
    with perf.phase("ghosts"):
        key = keeps_ghosts, list(map(_digest, partitions))
        marks, sources = group.remembered(
            "ghosts", key, lambda: _owners(group, partitions, keeps_ghosts)
        )
        marked = [_with_marks(each, *own) for each, own in zip(partitions, marks, strict=True)]
        return _refreshed(group, marked, sources, names)


def _is_in_doubt(partition: Partition, is_alone: bool, keeps_ghosts: bool) -> bool:
    """Whether it takes the other partitions to tell what the marks of this one mean."""
    has_ghost_points = partition.has_mark(False, DUPLICATE)
    has_ghosts = has_ghost_points or partition.has_mark(True, DUPLICATE)
    has_hidden = partition.has_mark(False, HIDDEN_POINT) or partition.has_mark(True, HIDDEN_CELL)
    if not partition.is_structured:
        return has_hidden or has_ghost_points or (has_ghosts and keeps_ghosts)
    if not has_ghosts:
        return has_hidden and not is_alone
    if has_hidden or keeps_ghosts:
        return True

    # Whole layers of ghosts round a grid, as readers make them, are simply cropped.
    owned = partition.owned_box
    if _has_ghosts_in(owned, partition.point_marks, partition.shape):
        return True
    return _has_ghosts_in(cells_in(owned), partition.cell_marks, partition.cell_shape)


def _has_ghosts_in(box: Box, marks: Marks | None, shape: tuple[int, ...]) -> bool:
    if marks is None:
        return False
    inside = marks.reshape(shape)[box.within(Box.of(shape))]
    return bool(np.bitwise_or.reduce(inside, None) & DUPLICATE)


def _digest(partition: Partition) -> tuple[object, ...]:
    """A key that changes with all that ``_owners`` depends on."""
    tables = (np.ascontiguousarray(table).data for table in replicas.structure(partition))
    lacks = partition.global_ids is None, partition.cell_marks is None
    return lacks, *map(xxhash.xxh3_64_intdigest, tables)


def _owners(
    group: Group, partitions: Sequence[Partition], keeps_ghosts: bool
) -> tuple[list[tuple[Marks, Marks]], list[_GhostSource]]:
    """Each partition's new marks on its points and on its cells, and its ghosts' owners."""
    rank = group.rank
    if replicas.are_replicas(group, partitions, ()):
        group = Group()  # a rank's copy of the whole is no neighbour of another's
    marked, overlaps = list(map(MarkedPartition, partitions)), Overlaps(group, partitions)

    doubtful = [each.doubtful_points for each in marked]
    duplicates = [each.points & DUPLICATE != 0 for each in marked]
    found = overlaps.copies(doubtful, False, [each.point_precedence for each in marked], duplicates)
    sources = []
    for number, (each, copies) in enumerate(zip(marked, found, strict=True)):
        sources += [_GhostSource(number, False, owner) for owner in each.settle_points(copies)]

    doubtful = [each.doubtful_cells() for each in marked]
    found = overlaps.copies(doubtful, True, [each.cell_precedence for each in marked])
    for number, (each, copies) in enumerate(zip(marked, found, strict=True)):
        owners = each.settle_cells(copies, (group.rank, number))
        sources += [_GhostSource(number, True, owner) for owner in owners]

    # A partition that is looked at by itself keeps its ghosts, whose owners are merely absent.
    is_alone = group.allreduce(len(partitions)) == 1
    for each in marked:
        each.hide_unowned(everywhere=keeps_ghosts and not is_alone)

    needed = []
    rows_read = [each.rows_read(keeps_ghosts) for each in marked]
    for number, on_cells, owner in sources:
        points_read, cells_read = rows_read[number]
        owner = owner.only((cells_read if on_cells else points_read)[owner.rows])
        if group.size == 1:  # the partitions of a replica are all on this rank
            owner = owner._replace(holder=owner.holder._replace(rank=rank))
        if len(owner.rows):
            needed.append(_GhostSource(number, on_cells, owner))
    return [(each.points, each.cells) for each in marked], needed


def _with_marks(partition: Partition, points: Marks, cells: Marks) -> Partition:
    """Marks that are all zero are not added to a partition that had none."""
    return replace(
        partition,
        point_marks=points if points.any() or partition.point_marks is not None else None,
        cell_marks=cells if cells.any() or partition.cell_marks is not None else None,
    )


def _refreshed(
    group: Group, partitions: list[Partition], sources: list[_GhostSource], names: Names
) -> list[Partition]:
    """Give the ghosts their owners' values. A field is copied only if it is stale. Collective."""

    def values_at(number: int, on_cells: bool, rows: Indices) -> dict[str, Array]:
        fields = partitions[number].fields(on_cells).items()
        return {name: f.values[rows] for name, f in fields if names is None or name in names}

    requests = []
    for source in sources:
        holder, _, their_rows, _ = source.copies
        requests.append((holder.rank, source, (holder.number, source.on_cells, their_rows)))
    corrections = defaultdict(list)
    for (number, on_cells, copies), reply in ask(group, requests, lambda each: values_at(*each)):
        for name, present in values_at(number, on_cells, copies.rows).items():
            fresh = reply.get(name, present)
            if fresh.shape == present.shape and fresh.tobytes() != present.tobytes():
                corrections[number, on_cells, name].append((copies.rows, fresh))

    corrected = list(partitions)
    for (number, on_cells, name), changes in corrections.items():
        corrected[number] = _with_rows(corrected[number], on_cells, name, changes)
    return corrected


def _with_rows(
    partition: Partition, on_cells: bool, name: str, changes: list[tuple[Indices, Array]]
) -> Partition:
    """The partition with a corrected copy of the field ``name``. The input keeps its own."""
    field = partition.fields(on_cells)[name]
    is_text = field.values.dtype.kind == "U"  # a fresh string may be longer than all others
    values = field.values.astype(object if is_text else field.values.dtype)
    for rows, fresh in changes:
        values[rows] = fresh
    if is_text:
        values = values.astype(str)
    corrected = {name: replace(field, load=lambda: values, is_corrected=True)}
    if on_cells:
        return replace(partition, cell_fields={**partition.cell_fields, **corrected})
    ids = corrected[name] if partition.global_ids is field else partition.global_ids
    return replace(partition, point_fields={**partition.point_fields, **corrected}, global_ids=ids)
