"""Giving ghosts the values of their owners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from parablocks.base.types import Array, Indices
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.overlaps import Copies
from parablocks.comm import Group


class Transfer(NamedTuple):
    """The ghost rows of the piece ``number`` here that get their values from one other piece."""

    number: int
    on_cells: bool
    copies: Copies


def refresh(
    group: Group, parts: list[Any], transfers: list[Transfer], names: Collection[str] | None
) -> None:
    """Give the ghosts their owners' values. An array is replaced only if it is out of date."""
    asked, requests = defaultdict(list), defaultdict(list)
    for transfer in transfers:
        holder = transfer.copies.holder
        asked[holder.rank].append(transfer)
        requests[holder.rank].append((holder.number, transfer.on_cells, transfer.copies.their_rows))

    @cache
    def contents(number: int, on_cells: bool) -> dict[str, Array]:
        return {
            name: arrays.to_numpy(array)
            for name, array in arrays.by_name(datasets.attributes(parts[number], on_cells)).items()
            if name != arrays.GHOSTS
            and (names is None or name in names)
            and array.GetNumberOfTuples() == datasets.count(parts[number], on_cells)
        }

    def answer(number: int, on_cells: bool, rows: Indices) -> dict[str, Array]:
        return {name: values[rows] for name, values in contents(number, on_cells).items()}

    heard = group.exchange(requests)
    answers = {rank: [answer(*each) for each in some] for rank, some in heard.items()}
    corrections = defaultdict(list)
    for rank, replies in group.exchange(answers).items():
        for (number, on_cells, copies), reply in zip(asked[rank], replies, strict=True):
            for name, own in contents(number, on_cells).items():
                present = own[copies.rows]
                fresh = reply.get(name, present)
                if fresh.shape == present.shape and fresh.tobytes() != present.tobytes():
                    corrections[number, on_cells, name].append((copies.rows, fresh))

    for (number, on_cells, name), changes in corrections.items():
        _replace_rows(datasets.attributes(parts[number], on_cells), name, changes)


def _replace_rows(data: Any, name: str, changes: list[tuple[Indices, Array]]) -> None:
    """Put a corrected copy in the place of the array ``name``, which the input still holds."""
    array = arrays.by_name(data)[name]
    spec, values = ArraySpec.of(array, data), arrays.to_numpy(array)
    values = values.astype(object if values.dtype.kind == "U" else values.dtype)
    for rows, fresh in changes:
        values[rows] = fresh
    if not name:  # only an array with a name is replaced by adding another
        data.RemoveArray(arrays.each(data).index(array))
    spec.attach(spec.holding(values), data)
