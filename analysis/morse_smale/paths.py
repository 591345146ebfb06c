"""Following the 1-separatrices from saddles to extrema, block by block.

A *walker* follows one arc through the flooded forest. Only its steps, a byte each, travel back to
the block of the arc's saddle.

Arcs that meet run on together. In a mask a plateau leads thousands of them to one minimum, so their
lengths add up to far more than the grid has points, and the sum grows faster than the grid. Past a
limit they are therefore *joined*: each node belongs to the arc with the lowest id that passes it,
and any other arc ends there. The arcs then cover the same edges as before, each of them once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import flow, names
from parablocks.analysis.morse_smale.arcs import NO_ID, WHOLE, Paths, Steps, new_arcs
from parablocks.analysis.morse_smale.batches import in_batches
from parablocks.analysis.morse_smale.cells import (
    CELL,
    HEADING,
    KEPT,
    NOTHING,
    Cells,
    beside,
    code_of,
    key_of,
)
from parablocks.analysis.morse_smale.census import LABELLED, Census
from parablocks.analysis.morse_smale.forest import Labels
from parablocks.analysis.morse_smale.names import Records, records
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.base.types import Indices
from parablocks.comm import Layout, Outbox, exchange_until_idle
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import joined
from parablocks.comm.shelf import Shelf
from parablocks.worklets.compact import copy_runs
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each

# What tracing takes at its peak.
BYTES_PER_WALKER = 120
_BYTES_PER_ARC, _BYTES_PER_STEP, _BYTES_PER_STRETCH = 300, 3, 80
_BYTES_PER_VISIT = 1200  # the arrays' own overhead, each time that a block has walkers

_STEPS_PER_POINT = 8  # noise takes 2 to 4
_FEW_STEPS = 2**20
_WHAT = "Tracing the 1-separatrices"
_ENDLESS = 2**62
_NO_CLAIMS, _NO_STEPS = np.zeros(0, np.int64), np.zeros(0, np.uint8)

_WALKER = np.dtype([(field, np.int64) for field in ("ticket", "id", "name", "heading", "steps")])

# Why a walker stopped: at a foreign cell, at its extremum, where the flow leaves the data, after as
# many steps as it was allowed, or on another arc.
_GOING, _ARRIVED, _LOST, _PAUSED, _JOINED = range(5)

# The rows of what the kernel says about each walker.
_KEY, _HEADING, _FATE = range(3)


class _Forest(NamedTuple):
    """One block's. ``nodes`` is their mask, and ``claims`` is empty unless arcs are joined."""

    nodes: int
    labels: Labels
    claims: Indices


class _Walk(NamedTuple):
    """For each walker in a block: its cell, heading and arc, and how many steps it may take."""

    starts: Indices
    headings: Indices
    ids: Indices
    allowed: Indices


class _Stretches(NamedTuple):
    """What walkers did in one block. ``firsts`` says where in its arc each stretch begins.

    ``ends`` has the extremum's level if the walker arrived, and the other arc's id if it joined.
    ``labels`` has the extremum's label for those that joined.
    """

    tickets: Indices
    firsts: Indices
    counts: Indices
    fates: NDArray[np.int8]
    ends: Indices
    labels: Labels
    steps: Steps


def _most_steps(points: int) -> int:
    """The steps that all arcs to minima, or all to maxima, may take before they are joined."""
    return max(_STEPS_PER_POINT * points, _FEW_STEPS)


class ArcTracer:
    """Traces the arcs to the extrema of ``dimension``, whose forest has the ``labels``.

    The arcs' ids count from ``first_id``. They are joined if they are too long, unless they are
    wanted ``in_full``. A tracer is used once.
    """

    def __init__(
        self,
        layout: Layout,
        patches: Mapping[int, Patch],
        labels: Mapping[int, Labels],
        census: Census,
        dimension: int,
        first_id: int,
        *,
        in_full: bool,
    ) -> None:
        self._layout, self._patches, self._labels = layout, patches, labels
        self._census, self._dimension, self._first_id = census, dimension, first_id
        self._most = _ENDLESS if in_full else _most_steps(layout.domain.box.size)
        kind = dimension - 1 if dimension else 1
        self._saddles = {gid: own[kind] for gid, own in census.own.items()}
        self._count = 2 * census.totals[kind]  # of all ranks' arcs

        self._are_joined = False
        self._claims: dict[int, Indices] = {}  # for each node, the lowest id that has passed it
        self._outgoing: dict[int, list[_Stretches]] = defaultdict(list)
        self._paused: list[Records] = []
        self._steps = 0
        self._need = GrowingNeed(_WHAT, "Raise the persistence threshold, or run on more nodes.")

    @perf.phase("arcs")
    def trace(self, shelf: Shelf) -> list[Paths]:
        """The arcs of this rank's saddles, but for those that leave the data. Collective."""
        saddles = joined([np.zeros(0, LABELLED), *self._saddles.values()])
        if shelf.is_on_disk:
            self._need.add(2 * BYTES_PER_WALKER * len(saddles))
            if self._most != _ENDLESS:
                self._join_if_long(self._walkers(saddles), self._count_steps)
            batches = in_batches(self._layout.group, saddles, _WHAT, self._trace_batch)
            return [paths.on(shelf) for paths in batches]

        # In memory, the walk that measures the arcs also notes their steps.
        self._need.add(2 * _BYTES_PER_ARC * len(saddles))
        walkers = self._walkers(saddles)
        self._join_if_long(walkers, self._note_steps)
        if self._are_joined:
            self._need.size = 0
            return [self._trace_batch(saddles, self._need)]
        return [self._collected(saddles, walkers)]

    def _trace_batch(self, saddles: Records, need: GrowingNeed) -> Paths:
        """Walk from ``saddles`` to the extrema, or as far as other arcs have not claimed."""
        self._need = need
        self._outgoing.clear()
        need.add(2 * _BYTES_PER_ARC * len(saddles))
        walkers = self._walkers(saddles)
        self._pass_on({}, walkers, partial(self._note_steps, longest=_ENDLESS))
        return self._collected(saddles, walkers)

    def _walkers(self, saddles: Records) -> Records:
        """Two for each saddle, which are about to take their first step."""
        cells, sides = saddles["name"].repeat(2), np.tile([0, 1], len(saddles))
        # A line to a minimum leaves along its edge, and one to a maximum across its face.
        axes = np.dot(np.greater(self._layout.domain.shape, 1), (4, 2, 1))
        along = cells & 7 ^ (axes if self._dimension else 0)
        return records(
            _WALKER,
            len(cells),
            ticket=flow.tickets(self._layout.group, len(cells)),
            id=self._first_id + 2 * saddles["label"].repeat(2) + sides,
            name=cells,
            heading=(along & 6) + sides,
            steps=1,
        )

    def _join_if_long(self, walkers: Records, walk: Callable[..., Records]) -> None:
        """Walk all arcs to their ends, or if that takes too many steps, let them claim nodes.

        In each round the unfinished arcs share the steps that are allowed, so little is wasted.
        """
        ends = np.cumsum([2 * len(own) for own in self._saddles.values()], dtype=np.int64)
        starting = dict(zip(self._saddles, np.split(walkers, ends[:-1]), strict=False))
        waiting, resumed, unfinished, longest = starting, walkers[:0], self._count, 1
        while unfinished and not self._are_joined:
            longest += self._most // unfinished + 1
            self._pass_on(waiting, resumed, partial(walk, longest=longest))
            waiting, resumed, self._paused = {}, joined([walkers[:0], *self._paused]), []
            counts = np.array([self._steps, len(resumed)])
            steps, unfinished = self._layout.group.allreduce(counts).tolist()
            self._are_joined = steps > self._most
        if self._are_joined:
            del resumed
            self._outgoing.clear()
            for gid, patch in self._patches.items():
                self._claims[gid] = patch.drawer.keep(np.full(patch.box.size, _ENDLESS))
            self._pass_on(starting, walkers[:0], self._claim)

    def _pass_on(
        self,
        waiting: Mapping[int, Records],
        others: Records,
        walk: Callable[[int, Records], Records],
    ) -> None:
        """``walk`` in each block that walkers are in or come to. It returns those that go on."""

        def advance(gid: int, walkers: Records, outbox: Outbox) -> None:
            leavers = walk(gid, walkers)
            outbox.send_to_owners(leavers, names.points_of(leavers["name"]))

        at_blocks = ((gid, walkers) for gid, walkers in waiting.items() if len(walkers))
        indices = names.points_of(others["name"])
        exchange_until_idle(self._layout, others, indices, advance, waiting=at_blocks)

    def _claim(self, gid: int, walkers: Records) -> Records:
        """Mark the nodes that no lower id has passed. One thread goes through the ids in order."""
        walkers = walkers.take(np.argsort(walkers["id"]))
        arguments = self._arguments(gid, walkers, _ENDLESS)
        counts, stops = np.empty(len(walkers), np.int64), np.empty((3, len(walkers)), np.int64)
        _walk(0, len(walkers), *arguments, counts, stops, _NO_STEPS)
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _count_steps(self, gid: int, walkers: Records, longest: int) -> Records:
        """Walk through one block, until an arc has ``longest`` steps. Returns those that go on."""
        counts, stops = self._measured(gid, walkers, self._arguments(gid, walkers, longest))
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _note_steps(self, gid: int, walkers: Records, longest: int) -> Records:
        """The same, and keep the steps for the ranks that hold the arcs."""
        patch, arguments = self._patches[gid], self._arguments(gid, walkers, longest)
        counts, stops = self._measured(gid, walkers, arguments)
        total, resumed = int(counts.sum()), int(np.count_nonzero(walkers["steps"] > 1))
        self._need.add(_BYTES_PER_STEP * total + _BYTES_PER_STRETCH * resumed + _BYTES_PER_VISIT)
        steps = np.empty(total, np.uint8)
        if total:
            for_each(_walk, len(walkers), *arguments, _starts(counts), stops, steps, grain=2**11)

        ends, labels = patch.levels_of(stops[_KEY]), np.zeros(len(walkers), np.int32)
        if self._are_joined:
            met = np.flatnonzero(stops[_FATE] == _JOINED)
            anchors = (stops[_KEY, met] & CELL) >> 3
            ends[met], labels[met] = self._claims[gid][anchors], self._labels[gid][anchors]
        fates, firsts = stops[_FATE].astype(np.int8), walkers["steps"].copy()
        stretches = _Stretches(walkers["ticket"].copy(), firsts, counts, fates, ends, labels, steps)
        for rank, rows in flow.by_holder(stretches.tickets).items():
            self._outgoing[rank].append(_only(stretches, rows))
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _measured(
        self, gid: int, walkers: Records, arguments: tuple[Cells, _Forest, _Walk]
    ) -> tuple[Indices, Indices]:
        """How many steps each walker takes and how it stops. Those that pause are set aside."""
        counts, stops = np.empty(len(walkers), np.int64), np.empty((3, len(walkers)), np.int64)
        for_each(_walk, len(walkers), *arguments, counts, stops, _NO_STEPS, grain=2**11)
        self._steps += int(counts.sum())
        if (stops[_FATE] == _PAUSED).any():
            self._paused.append(self._moved(gid, walkers, counts, stops, _PAUSED))
        return counts, stops

    def _arguments(self, gid: int, walkers: Records, longest: int) -> tuple[Cells, _Forest, _Walk]:
        patch = self._patches[gid]
        nodes = patch.cells.axes if self._dimension else 0
        forest = _Forest(nodes, self._labels[gid], self._claims.get(gid, _NO_CLAIMS))
        starts, allowed = patch.cells_named(walkers["name"]), longest - walkers["steps"]
        walk = _Walk(starts, walkers["heading"].copy(), walkers["id"].copy(), allowed)
        return patch.cells, forest, walk

    def _moved(
        self, gid: int, walkers: Records, counts: Indices, stops: Indices, fate: int
    ) -> Records:
        """The walkers that met with ``fate``, at the cells where they stopped."""
        rows = np.flatnonzero(stops[_FATE] == fate)
        moved = walkers.take(rows)
        moved["name"] = self._patches[gid].names_of(stops[_KEY, rows])
        moved["heading"] = stops[_HEADING, rows]
        moved["steps"] += counts[rows]
        return moved

    def _collected(self, saddles: Records, walkers: Records) -> Paths:
        """The arcs that ``walkers`` began, from the steps that all ranks have noted. Collective."""
        heard = self._layout.group.exchange(self._outgoing)
        self._outgoing.clear()
        stretches = [some for sent in heard.values() for some in sent]
        arcs = new_arcs(
            walkers["id"],
            name=walkers["name"],
            first_level=saddles["level"].repeat(2),
            persistence=saddles["persistence"].repeat(2),
            type=max(self._dimension - 1, 0),
        )
        if self._are_joined:
            self._name_destinations(arcs, stretches)
        return self._assembled(arcs, walkers["heading"], stretches)

    def _name_destinations(self, arcs: Records, heard: Sequence[_Stretches]) -> None:
        """Tell the arcs that ended on others which extremum they lead to. Collective."""
        labels = np.zeros(len(arcs), np.int64)
        for some in heard:
            met = some.fates == _JOINED
            numbers = some.tickets[met] & flow.NUMBER
            arcs["continued_by"][numbers], labels[numbers] = some.ends[met], some.labels[met]
        rows = np.flatnonzero(arcs["continued_by"] != NO_ID)
        cell_ids, levels = self._census.look_up(self._dimension, labels[rows])
        arcs["destination_id"][rows], arcs["last_level"][rows] = cell_ids, levels

    def _assembled(self, arcs: Records, headings: Indices, heard: Sequence[_Stretches]) -> Paths:
        """Put the stretches of each arc in order, after its first step."""
        lengths = np.zeros(len(arcs), np.int64)  # a lost arc keeps 0
        for some in heard:
            numbers, arrived = some.tickets & flow.NUMBER, some.fates == _ARRIVED
            ended = arrived | (some.fates == _JOINED)
            lengths[numbers[ended]] = (some.firsts + some.counts)[ended]
            arcs["last_level"][numbers[arrived]] = some.ends[arrived]
        if self._layout.group.size > 1:  # the steps that other ranks took for this one
            stretches = sum(len(some.counts) for some in heard) - len(arcs)
            self._need.add(2 * int(lengths.sum()) + _BYTES_PER_STRETCH // 2 * stretches)
        arcs["steps"], starts, whole = lengths, _starts(lengths), lengths > 0
        steps = np.empty(lengths.sum(), np.uint8)
        steps[starts[whole]] = headings[whole]
        for some in heard:
            numbers = some.tickets & flow.NUMBER
            counts, places = some.counts * whole[numbers], starts[numbers] + some.firsts
            copy_runs(some.steps, _starts(some.counts), steps, places, counts)
        return Paths(arcs.compress(whole), steps)


def _only(stretches: _Stretches, rows: Indices) -> _Stretches:
    if len(rows) == len(stretches.counts):
        return stretches
    counts, steps = stretches.counts[rows], np.empty(stretches.counts[rows].sum(), np.uint8)
    copy_runs(stretches.steps, _starts(stretches.counts)[rows], steps, _starts(counts), counts)
    return _Stretches(*(column[rows] for column in stretches[:-1]), steps)  # type: ignore[arg-type,call-arg]


def _starts(counts: Indices) -> Indices:
    return np.cumsum(counts) - counts


@kernel
def _walk(
    begin: int,
    end: int,
    cells: Cells,
    forest: _Forest,
    walk: _Walk,
    offsets: Indices,
    stops: Indices,
    steps: Steps,
) -> None:
    """Write each walker's ``steps`` from its offset on.

    If ``steps`` is empty, ``offsets`` gets their counts instead, and ``stops`` says how each ended.
    """
    claims = raw(forest.claims)
    for n in range(begin, end):
        cell, heading, count, fate = walk.starts[n], walk.headings[n], 0, _GOING
        while code_of(cells, cell):
            if cell & 7 == forest.nodes:
                if code_of(cells, cell) & KEPT:
                    fate = _ARRIVED
                elif raw(forest.labels)[cell >> 3] < 0:
                    fate = _LOST
                elif len(forest.claims) and claims[cell >> 3] < walk.ids[n]:
                    fate = _JOINED
                elif count >= walk.allowed[n]:
                    fate = _PAUSED
                if fate != _GOING:
                    break
                if len(forest.claims):
                    claims[cell >> 3] = walk.ids[n]
                heading = code_of(cells, cell) & HEADING
                if len(steps):
                    raw(steps)[offsets[n] + count] = WHOLE + heading
                count += 1
            cell = beside(cells, cell, heading)
        if not len(steps):
            key = key_of(cells, cell, as_int(0))
            if key == NOTHING:
                key, fate = walk.starts[n], _LOST
            stops[_KEY, n], stops[_HEADING, n], stops[_FATE, n] = key, heading, fate
            offsets[n] = count
