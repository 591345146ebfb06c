"""The 1-separatrices from saddles to extrema, and the geometry of all 1-separatrices.

A path is kept as its *steps*, a byte each: a heading, with ``WHOLE`` added if it goes from one node
to the next and not just half way. Only these bytes travel, to the block of the path's saddle.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.grid import Floats
from parablocks.analysis.morse_smale import flow, names
from parablocks.analysis.morse_smale.cells import (
    HEADING,
    KEPT,
    NOTHING,
    Cells,
    beside,
    code_of,
    key_of,
)
from parablocks.analysis.morse_smale.forest import Labels
from parablocks.analysis.morse_smale.names import Records, records
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.places import Places, place
from parablocks.analysis.worklets.compact import Indices, copy_runs
from parablocks.analysis.worklets.intrinsics import as_int, raw
from parablocks.analysis.worklets.jit import kernel
from parablocks.analysis.worklets.threads import for_each
from parablocks.comm import Group, Layout, Outbox, exchange_until_idle
from parablocks.comm.errand import joined, rows_by_key
from parablocks.comm.memory import require_memory

Steps = NDArray[np.uint8]

WHOLE = 8

ARC = np.dtype(
    [
        ("name", np.int64),  # of the cell where it starts
        ("id", np.int64),
        ("first_value", np.float64),
        ("last_value", np.float64),
        ("persistence", np.float64),
        ("steps", np.int64),
        ("type", np.int8),
    ]
)
_WALKER = np.dtype([(field, np.int64) for field in ("ticket", "name", "heading", "steps")])
_GOING, _ARRIVED, _LOST = range(3)
_BYTES_PER_POINT, _BYTES_PER_ARC = 90, 400  # once they are laid out, and copied for VTK


class Paths(NamedTuple):
    """``ARC``s, and their steps end to end."""

    arcs: Records
    steps: Steps

    def batches(self, size: int) -> Iterator[Paths]:
        """A few at a time, so that laying them out takes about ``size`` bytes."""
        ends = np.cumsum(self.arcs["steps"])
        costs = _BYTES_PER_POINT * ends + _BYTES_PER_ARC * np.arange(len(ends))
        for rows in rows_by_key(costs // size):
            arcs = self.arcs[rows[0] : rows[-1] + 1]
            yield Paths(arcs, self.steps[ends[rows[0]] - arcs["steps"][0] : ends[rows[-1]]])


@dataclass(frozen=True)
class Arcs:
    """Those of this rank's saddles. Arc ``n`` has the rows ``offsets[n]:offsets[n + 1]``.

    It runs through the centres of cells, from a saddle. ``types`` is the lower of its two ends'
    dimensions, and ``persistence`` that of the saddle; of the higher one for a connector.
    """

    offsets: Indices
    points: NDArray[np.floating[Any]]
    cell_ids: Indices
    cell_dimensions: NDArray[np.int8]
    ids: Indices
    types: NDArray[np.int8]
    source_ids: Indices
    destination_ids: Indices
    minima: Floats
    maxima: Floats
    persistence: Floats


class _Stretches(NamedTuple):
    """What walkers did in one block: ``firsts`` says where in its arc each stretch begins."""

    tickets: Indices
    firsts: Indices
    counts: Indices
    fates: NDArray[np.int8]
    values: Floats
    steps: Steps


@perf.phase("arcs")
def trace_arcs(
    layout: Layout,
    patches: Mapping[int, Patch],
    labels: Mapping[int, Labels],
    saddles: Mapping[int, Records],
    dimension: int,
    first_id: int,
) -> Paths:
    """The paths from saddles to the extrema of ``dimension``; not those that leave. Collective."""
    outgoing: dict[int, list[_Stretches]] = defaultdict(list)

    def walk(gid: int, walkers: Records) -> Records:
        stretches, leavers = _walked(patches[gid], labels[gid], dimension > 0, walkers)
        for rank, rows in flow.by_holder(stretches.tickets).items():
            outgoing[rank].append(_only(stretches, rows))
        return leavers

    def advance(gid: int, walkers: Records, outbox: Outbox) -> None:
        leavers = walk(gid, walkers)
        outbox.send_to_owners(leavers, names.points_of(leavers["name"]))

    parts, leavers, count = (
        [np.zeros(0, ARC)],
        [np.zeros(0, _WALKER)],
        2 * sum(map(len, saddles.values())),
    )
    tickets, headings = flow.tickets(layout.group, count), [np.zeros(0, np.int64)]
    for gid, own in saddles.items():
        own, sides = own.repeat(2), np.tile([0, 1], len(own))
        across = own["name"] & 7 ^ (patches[gid].cells.axes if dimension else 0)
        headings.append((across & 6) + sides)
        starts = {"name": own["name"], "heading": headings[-1], "ticket": tickets[: len(own)]}
        leavers.append(walk(gid, records(_WALKER, len(own), steps=1, **starts)))
        known = {
            "name": own["name"],
            "first_value": own["value"],
            "persistence": own["persistence"],
        }
        parts.append(records(ARC, len(own), id=first_id + 2 * own["label"] + sides, **known))
        tickets = tickets[len(own) :]
    walkers = joined(leavers)
    exchange_until_idle(layout, walkers, names.points_of(walkers["name"]), advance)

    arcs = joined(parts)
    arcs["type"] = max(dimension - 1, 0)
    heard = [some for sent in layout.group.exchange(outgoing).values() for some in sent]
    return _joined(arcs, joined(headings), heard)


def _walked(
    patch: Patch, labels: Labels, dual: bool, walkers: Records
) -> tuple[_Stretches, Records]:
    """Walk as far as the block goes. Returns also the walkers that go on."""
    starts, offsets = patch.cells_named(walkers["name"]), np.zeros(len(walkers) + 1, np.int64)
    headings, ends = walkers["heading"].copy(), np.empty((2, len(walkers)), np.int64)
    arguments = patch.cells, labels, patch.cells.axes * dual, starts, headings, offsets, ends
    for_each(_walk, len(walkers), *arguments, np.zeros(0, np.uint8), grain=2**11)
    counts = offsets[1:].copy()
    steps = np.empty(np.cumsum(offsets, out=offsets)[-1], np.uint8)
    for_each(_walk, len(walkers) if len(steps) else 0, *arguments, steps, grain=2**11)

    keys = np.where(ends[0] == NOTHING, starts, ends[0])
    fates = np.where(ends[0] == NOTHING, _LOST, patch.codes_of(keys) != 0).astype(np.int8)
    going = np.flatnonzero(fates == _GOING)
    leavers = walkers.take(going)
    leavers["name"], leavers["heading"] = patch.names_of(keys[going]), ends[1, going]
    leavers["steps"] += counts[going]
    return _Stretches(
        walkers["ticket"], walkers["steps"], counts, fates, patch.values_of(keys), steps
    ), leavers


def _only(stretches: _Stretches, rows: Indices) -> _Stretches:
    if len(rows) == len(stretches.counts):
        return stretches
    counts, steps = stretches.counts[rows], np.empty(stretches.counts[rows].sum(), np.uint8)
    copy_runs(stretches.steps, _starts(stretches.counts)[rows], steps, _starts(counts), counts)
    return _Stretches(*(column[rows] for column in stretches[:-1]), steps)  # type: ignore[arg-type,call-arg]


def _joined(arcs: Records, headings: Indices, heard: Sequence[_Stretches]) -> Paths:
    lengths = np.zeros(len(arcs), np.int64)  # a lost arc keeps 0
    for some in heard:
        ended = np.flatnonzero(some.fates == _ARRIVED)
        numbers = some.tickets[ended] & flow.NUMBER
        lengths[numbers], arcs["last_value"][numbers] = (
            (some.firsts + some.counts)[ended],
            some.values[ended],
        )
    arcs["steps"], starts, whole = lengths, _starts(lengths), lengths > 0
    steps = np.empty(lengths.sum(), np.uint8)
    steps[starts[whole]] = headings[whole]
    for some in heard:
        numbers = some.tickets & flow.NUMBER
        counts = some.counts * whole[numbers]
        copy_runs(some.steps, _starts(some.counts), steps, starts[numbers] + some.firsts, counts)
    return Paths(arcs.compress(whole), steps)


def _starts(counts: Indices) -> Indices:
    return np.cumsum(counts) - counts


@perf.phase("geometry")
def lay_out(
    group: Group, paths: Sequence[Paths], places: Places, position_type: np.dtype[Any]
) -> Arcs:
    """The points along ``paths``. On a periodic axis they run on past the bounds. Collective."""
    arcs = joined([np.zeros(0, ARC), *(some.arcs for some in paths)])
    steps = np.concatenate([np.zeros(0, np.uint8), *(some.steps for some in paths)])
    offsets = np.concatenate([[0], np.cumsum(arcs["steps"] + 1)])
    size = int(offsets[-1]) * (3 * position_type.itemsize + 14) + 130 * len(arcs)
    require_memory(group, size, "The 1-separatrices", "Raise the persistence threshold.")

    points = np.empty((offsets[-1], 3), position_type)
    ids, dimensions = np.empty(len(points), np.int64), np.empty(len(points), np.int8)
    arguments = places, places.wrapped(names.spots_of(arcs["name"])), offsets, steps
    for_each(_lay_out, len(arcs), *arguments, points, ids, dimensions, grain=2**11)
    values = arcs["first_value"], arcs["last_value"]
    return Arcs(
        *(offsets, points, ids, dimensions, arcs["id"].copy(), arcs["type"].copy()),
        *(ids[offsets[:-1]], ids[offsets[1:] - 1], np.minimum(*values), np.maximum(*values)),
        arcs["persistence"].copy(),
    )


@kernel
def _walk(
    begin: int,
    end: int,
    cells: Cells,
    labels: Labels,
    nodes: int,
    starts: Indices,
    headings: Indices,
    offsets: Indices,
    ends: Indices,
    steps: Steps,
) -> None:
    """Without ``steps`` it counts them. ``ends`` gets the last cell's key and heading."""
    for n in range(begin, end):
        cell, heading, count = starts[n], headings[n], 0
        while code_of(cells, cell):
            if cell & 7 == nodes:
                if code_of(cells, cell) & KEPT or raw(labels)[cell >> 3] < 0:
                    break
                heading = code_of(cells, cell) & HEADING
                if len(steps):
                    raw(steps)[offsets[n] + count] = WHOLE + heading
                count += 1
            cell = beside(cells, cell, heading)
        if not len(steps):
            is_lost = code_of(cells, cell) and not code_of(cells, cell) & KEPT
            ends[0, n] = NOTHING if is_lost else key_of(cells, cell, as_int(0))
            ends[1, n], offsets[n + 1] = heading, count


@kernel
def _lay_out(
    begin: int,
    end: int,
    places: Places,
    spots: Indices,
    offsets: Indices,
    steps: Steps,
    points: Any,
    ids: Indices,
    dimensions: Any,
) -> None:
    for n in range(begin, end):
        x, y, z = spots[n, 0], spots[n, 1], spots[n, 2]
        for row in range(offsets[n], offsets[n + 1]):
            if row > offsets[n]:
                step = as_int(raw(steps)[row - n - 1])
                axis, move = (step & HEADING) >> 1, (2 * (step & 1) - 1) * (1 + (step >> 3))
                x, y, z = x + move * (axis == 0), y + move * (axis == 1), z + move * (axis == 2)
            raw(ids)[row] = place(places, (x, y, z), points, row)
            raw(dimensions)[row] = (x & 1) + (y & 1) + (z & 1)
