"""A label for each point: its minimum's, its maximum's, and one for the two together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import flow, names
from parablocks.analysis.morse_smale.cells import NOTHING, Cells, code_of, key_of
from parablocks.analysis.morse_smale.census import Census
from parablocks.analysis.morse_smale.forest import Labels
from parablocks.analysis.morse_smale.names import records
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.base.types import Indices
from parablocks.comm import Group, Layout
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import Query, joined
from parablocks.comm.shelf import Shelf
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each, map_tasks

_QUESTION = np.dtype([("ticket", np.int64), ("name", np.int64), ("label", np.int32)])
_FOREIGN = -2
BYTES_PER_LABEL_PAIR = 160
_SLAB = 2**19  # points whose labels are joined at once


@perf.phase("segment")
def segment(
    layout: Layout,
    patches: Mapping[int, Patch],
    labels: dict[bool, dict[int, Labels]],
    census: Census,
    dimension: int,
    shelf: Shelf,
) -> dict[int, dict[str, Labels]]:
    """For each block, the labels of its core. It uses ``labels`` up. Collective."""
    # What is asked of the neighbours grows with the blocks' surface, so shelved ones take turns.
    ascending: dict[int, Labels] = {}
    turns = [[gid] for gid in patches] if shelf.is_on_disk else [list(patches)]
    for some in layout.group.in_step(turns):
        ascending |= _at_points(layout, patches, some or [], labels[True])
    del labels[True]
    found = {}
    for gid, patch in patches.items():
        patch.drawer.open()
        descending = np.ascontiguousarray(patch.in_core(labels[False].pop(gid)))
        found[gid] = {
            "ascending": ascending[gid],
            "descending": patch.drawer.keep(descending),
            "joint": patch.drawer.keep(np.empty_like(descending)),
        }
    slabs = [(gid, at) for gid, own in found.items() for at in range(0, own["joint"].size, _SLAB)]

    def opened(gid: int, at: int) -> list[Labels]:
        patches[gid].drawer.open()
        return [array.reshape(-1)[at : at + _SLAB] for array in found[gid].values()]

    def relabel(task: tuple[Labels, tuple[int, int]]) -> None:
        *_, joint = opened(*task[1])
        joint[...] = task[0].take(joint)

    minima = max(census.totals[0], 1)
    need = GrowingNeed("The segmentation", "Raise the persistence threshold.")

    def tally(slab: tuple[int, int]) -> tuple[Indices, Indices]:
        pairs, counts = _tally(minima, *opened(*slab))
        need.add(BYTES_PER_LABEL_PAIR * len(pairs))
        return pairs, counts

    tallies = map_tasks(tally, slabs)
    pairs, counts = (np.concatenate([np.zeros(0, int), *(t[n] for t in tallies)]) for n in (0, 1))

    present = pairs >= 0
    maximum, minimum = np.divmod(pairs[present], minima)
    census.count_members(0, minimum, counts[present])
    census.count_members(dimension, maximum[maximum > 0] - 1, counts[present][maximum > 0])

    numbers = np.full(len(pairs), -1, np.int32)
    numbers[present] = _numbered(
        layout.group, pairs[present], maximum, census.totals[dimension] + 1
    )
    shares = np.split(numbers, np.cumsum([len(some) for some, _ in tallies])[:-1])
    map_tasks(relabel, zip(shares, slabs, strict=False))
    return found


def _at_points(
    layout: Layout, patches: Mapping[int, Patch], gids: Sequence[int], cells: Mapping[int, Labels]
) -> dict[int, Labels]:
    """Each point takes the label of the cell above it, or where there is none of one beside it."""
    labels, asked, wanted = {}, {}, [np.zeros(0, np.int64)]
    for gid, patch in ((gid, patches[gid]) for gid in gids):
        rows, length = patch.rows, patch.core.shape[2]
        own = labels[gid] = np.empty(patch.core.shape, np.int32)
        arguments = patch.cells, rows, cells[gid], own.reshape(-1, length)
        for_each(_label_rows, len(rows), *arguments, grain=2**16 // length)
        asked[gid] = np.flatnonzero(own == _FOREIGN) if len(patch.shell) else np.zeros(0, np.int64)
        keys = rows[asked[gid] // length] + asked[gid] % length
        _find_cells(patch.cells, keys)
        wanted.append(patch.names_of(keys))

    count = sum(map(len, wanted))
    questions = records(
        _QUESTION, count, ticket=flow.tickets(layout.group, count), name=joined(wanted)
    )
    heard = {gid: some for gid, some in names.to_owners(layout, questions).items() if len(some)}
    for gid, some in heard.items():
        some["label"] = cells[gid][patches[gid].cells_named(some["name"]) >> 3]
    replies = flow.homeward(layout.group, joined([questions[:0], *heard.values()]))
    answers = np.empty(count, np.int32)
    answers[replies["ticket"] & flow.NUMBER] = replies["label"]
    for gid, points in asked.items():
        labels[gid].reshape(-1)[points], answers = answers[: len(points)], answers[len(points) :]
    return {gid: patches[gid].drawer.keep(own) for gid, own in labels.items()}


def _tally(
    minima: int, ascending: Labels, descending: Labels, out: Labels
) -> tuple[Indices, Indices]:
    """The distinct pairs of labels and their counts. ``out`` gets each point's place among them."""
    pairs, counts = np.empty((2, len(out)), np.int64)
    table = np.full(1 << (2 * len(out)).bit_length(), -1, np.int32)
    found = _count_pairs(ascending, descending, minima, table, pairs, counts, out)
    return pairs[:found].copy(), counts[:found].copy()


def _numbered(group: Group, pairs: Indices, maximum: Indices, maxima: int) -> Indices:
    """The place of each pair among the distinct pairs of all ranks. Collective."""
    query = Query(group, maximum * group.size // maxima, pairs)
    distinct, places = np.unique(query.columns[0], return_inverse=True)
    return query.answer(places + group.offset(len(distinct))[0])


@inline
def _cell_at(cells: Cells, point: int) -> int:
    """The first cell of the highest dimension that has ``point`` as a corner, or NOTHING."""
    for corner in range(8):
        cell = 8 * (point - raw(cells.corners)[corner]) + cells.axes
        if code_of(cells, cell) or key_of(cells, cell, as_int(0)) != NOTHING:
            return as_int(cell)
    return NOTHING


@kernel
def _label_rows(
    begin: int, end: int, cells: Cells, rows: Indices, labels: Labels, out: Any
) -> None:
    for row in range(begin, end):
        for i in range(out.shape[1]):
            cell = _cell_at(cells, rows[row] + i)
            if cell == NOTHING:
                out[row, i] = -1
            else:
                out[row, i] = raw(labels)[cell >> 3] if code_of(cells, cell) else _FOREIGN


@kernel
def _find_cells(cells: Cells, points: Indices) -> None:
    for n in range(len(points)):
        points[n] = key_of(cells, _cell_at(cells, points[n]), as_int(0))


@kernel
def _count_pairs(
    ascending: Labels,
    descending: Labels,
    minima: int,
    table: Any,
    pairs: Any,
    counts: Any,
    out: Any,
) -> int:
    """``table`` is a hash table of places. A missing point's pair is -1."""
    found, place, last = 0, 0, -2
    for n in range(len(out)):
        pair = (ascending[n] + 1) * minima + descending[n]
        if pair != last:
            slot = as_int(np.uint64(pair) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
            while (
                table[slot & (len(table) - 1)] >= 0
                and pairs[table[slot & (len(table) - 1)]] != pair
            ):
                slot += 1
            if table[slot & (len(table) - 1)] < 0:
                table[slot & (len(table) - 1)], pairs[found], counts[found] = found, pair, 0
                found += 1
            place, last = as_int(table[slot & (len(table) - 1)]), pair
        out[n] = place
        raw(counts)[place] += 1
    return found
