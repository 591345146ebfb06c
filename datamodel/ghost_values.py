"""Giving ghosts the values of their owners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from parablocks.base.types import Array, Indices
from parablocks.comm import Group
from parablocks.datamodel.overlaps import Copies
from parablocks.datamodel.partition import Partition


class GhostSource(NamedTuple):
    """The ghosts of the partition ``number`` here that get their values from one other."""

    number: int
    on_cells: bool
    copies: Copies


def refreshed(
    group: Group,
    partitions: list[Partition],
    sources: list[GhostSource],
    names: Collection[str] | None,
) -> list[Partition]:
    """Give the ghosts their owners' values. A field is copied only if it is stale. Collective."""
    asked, requests = defaultdict(list), defaultdict(list)
    for source in sources:
        holder = source.copies.holder
        asked[holder.rank].append(source)
        requests[holder.rank].append((holder.number, source.on_cells, source.copies.their_rows))

    def values_at(number: int, on_cells: bool, rows: Indices) -> dict[str, Array]:
        fields = partitions[number].fields(on_cells).items()
        return {name: f.values[rows] for name, f in fields if names is None or name in names}

    heard = group.exchange(requests)
    answers = {rank: [values_at(*each) for each in some] for rank, some in heard.items()}
    corrections = defaultdict(list)
    for rank, replies in group.exchange(answers).items():
        for (number, on_cells, copies), reply in zip(asked[rank], replies, strict=True):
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
