"""Following the 1-separatrices from saddles to extrema, block by block.

A *walker* follows one arc along the simplified gradient. Only its steps, a byte each, travel back
to the block of the arc's saddle.

Arcs that meet run on together. In a mask a plateau leads thousands of them to one minimum, so their
lengths add up to far more than the grid has points, and the sum grows faster than the grid. Past a
limit they are therefore *joined*: each node belongs to the arc with the lowest id that passes it,
and any other arc ends there. The arcs then cover the same edges as before, each of them once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import addresses, vpaths
from parablocks.analysis.morse_smale import cells as cubical
from parablocks.analysis.morse_smale.addresses import Records, records
from parablocks.analysis.morse_smale.arcs import NO_ID, WHOLE, EncodedArcs, Steps, new_arcs
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import DiscreteGradient, halo_of
from parablocks.analysis.morse_smale.manifolds import Labels, Manifolds
from parablocks.analysis.morse_smale.settings import Direction
from parablocks.base.types import Indices
from parablocks.comm import Outbox, exchange_until_idle
from parablocks.comm.memory import GrowingNeed, has_budget
from parablocks.comm.query import joined, rows_by_key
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

_WALKER = np.dtype([(field, np.int64) for field in ("origin", "id", "address", "heading", "steps")])

# Why a walker stopped: at a foreign cell, at its extremum, where the flow leaves the data, after as
# many steps as it was allowed, or on another arc.
_GOING, _ARRIVED, _LOST, _PAUSED, _JOINED = range(5)

# The rows of what the kernel says about each walker.
_KEY, _HEADING, _FATE = range(3)


class _Walk(NamedTuple):
    """The kernel's input: a block and its manifolds, and then a row for each walker in it."""

    cells: cubical.CubicalComplex
    nodes: int  # their mask
    labels: Labels
    claims: Indices  # empty unless arcs are joined
    starts: Indices
    headings: Indices
    ids: Indices
    allowed: Indices  # steps


class _Stretches(NamedTuple):
    """What walkers did in one block. ``firsts`` says where in its arc each stretch begins.

    ``ends`` has the extremum's value if the walker arrived, and the other arc's id if it joined.
    ``labels`` has the extremum's label for those that joined.
    """

    origins: Indices
    firsts: Indices
    counts: Indices
    fates: NDArray[np.int8]
    ends: Indices
    labels: Labels
    steps: Steps


def trace_arcs(
    gradient: DiscreteGradient, critical: CriticalPointIndex, manifolds: Manifolds
) -> list[EncodedArcs]:
    """The arcs from this rank's saddles to extrema, but those that leave the data. Collective."""
    arcs = []
    for direction, labels in manifolds.items():
        if f"{direction} arcs" in gradient.settings.parts:
            arcs += _ArcTracer(gradient, critical, direction, labels).trace()
    return arcs


class _ArcTracer:
    """Traces the arcs in one ``direction``, whose manifolds have the ``labels``. Use it once."""

    def __init__(
        self,
        gradient: DiscreteGradient,
        critical: CriticalPointIndex,
        direction: Direction,
        labels: Mapping[int, Labels],
    ) -> None:
        self._layout, self._blocks, self._store = gradient.layout, gradient.blocks, gradient.store
        self._critical, self._labels = critical, labels
        self._dimension = gradient.settings.extremum_dimension(direction)
        self._saddle_dimension, self._first_id = 1, 0
        if direction == "ascending":
            self._saddle_dimension, self._first_id = self._dimension - 1, 2 * critical.totals[1]
        # The steps that all ranks' arcs may take before they are joined.
        most = max(_STEPS_PER_POINT * self._layout.domain.box.size, _FEW_STEPS)
        self._most = _ENDLESS if gradient.settings.full_arcs else most

        self._are_joined = False
        self._claims: dict[int, Indices] = {}  # for each node, the lowest id that has passed it
        self._outgoing: dict[int, list[_Stretches]] = defaultdict(list)
        self._paused: list[Records] = []
        self._steps = 0
        self._need = GrowingNeed(_WHAT, "Raise the persistence threshold, or run on more nodes.")

    @perf.phase("arcs")
    def trace(self) -> list[EncodedArcs]:
        saddles = self._critical.own_of(self._saddle_dimension)
        if has_budget():  # then the arcs are measured first, and traced a batch at a time
            self._need.add(2 * BYTES_PER_WALKER * len(saddles))
            if self._most != _ENDLESS:
                self._join_if_long(self._walkers(saddles), self._count_steps)
            batches = vpaths.in_batches(self._layout.group, saddles, _WHAT, self._trace_batch)
            return [EncodedArcs(*map(self._store.spill, batch)) for batch in batches]

        # Otherwise the walk that measures the arcs also notes their steps.
        self._need.add(2 * _BYTES_PER_ARC * len(saddles))
        walkers = self._walkers(saddles)
        self._join_if_long(walkers, self._note_steps)
        if self._are_joined:
            self._need.size = 0
            return [self._trace_batch(saddles, self._need)]
        return [self._collected(saddles, walkers)]

    def _trace_batch(self, saddles: Records, need: GrowingNeed) -> EncodedArcs:
        """Walk from ``saddles`` to the extrema, or as far as other arcs have not claimed."""
        self._need = need
        self._outgoing.clear()
        need.add(2 * _BYTES_PER_ARC * len(saddles))
        walkers = self._walkers(saddles)
        self._pass_on({}, walkers, partial(self._note_steps, longest=_ENDLESS))
        return self._collected(saddles, walkers)

    def _walkers(self, saddles: Records) -> Records:
        """Two for each saddle, which are about to take their first step."""
        cells, sides = saddles["address"].repeat(2), np.tile([0, 1], len(saddles))
        # A line to a minimum leaves along its edge, and one to a maximum across its face.
        axes = np.dot(halo_of(self._layout.domain), (4, 2, 1))
        along = cells & 7 ^ (axes if self._dimension else 0)
        return records(
            _WALKER,
            len(cells),
            origin=vpaths.new_origins(self._layout.group, len(cells)),
            id=self._first_id + 2 * saddles["label"].repeat(2) + sides,
            address=cells,
            heading=(along & 6) + sides,
            steps=1,
        )

    def _join_if_long(self, walkers: Records, walk: Callable[..., Records]) -> None:
        """Walk all arcs to their ends, or if that takes too many steps, let them claim nodes.

        In each round the unfinished arcs share the steps that are allowed, so little is wasted.
        """
        own, dimension = self._critical.own, self._saddle_dimension
        ends = np.cumsum([2 * len(points[dimension]) for points in own.values()], dtype=np.int64)
        starting = dict(zip(own, np.split(walkers, ends[:-1]), strict=False))
        waiting, resumed = starting, walkers[:0]
        unfinished, longest = 2 * self._critical.totals[dimension], 1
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
            for gid, block in self._blocks.items():
                self._claims[gid] = block.spill(np.full(block.box.size, _ENDLESS))
            self._pass_on(starting, walkers[:0], self._claim)

    def _pass_on(
        self, waiting: Mapping[int, Records], others: Records, walk: Callable[..., Records]
    ) -> None:
        """Call ``walk`` in each block that walkers are in or reach. It returns the leavers."""

        def advance(gid: int, walkers: Records, outbox: Outbox) -> None:
            leavers = walk(gid, walkers)
            outbox.send_to_owners(leavers, addresses.points_of(leavers["address"]))

        at_blocks = ((gid, walkers) for gid, walkers in waiting.items() if len(walkers))
        indices = addresses.points_of(others["address"])
        exchange_until_idle(self._layout, others, indices, advance, waiting=at_blocks)

    def _claim(self, gid: int, walkers: Records) -> Records:
        """Mark the nodes that no lower id has passed. One thread goes through the ids in order."""
        walkers = walkers.take(np.argsort(walkers["id"]))
        counts, stops = np.empty(len(walkers), np.int64), np.empty((3, len(walkers)), np.int64)
        _walk(0, len(walkers), self._prepare(gid, walkers, _ENDLESS), counts, stops, _NO_STEPS)
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _count_steps(self, gid: int, walkers: Records, longest: int) -> Records:
        """Walk through one block, until an arc has ``longest`` steps. Returns those that go on."""
        counts, stops = self._measured(gid, walkers, self._prepare(gid, walkers, longest))
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _note_steps(self, gid: int, walkers: Records, longest: int) -> Records:
        """Walk as ``_count_steps`` does, and keep the steps for the ranks that hold the arcs."""
        block, walk = self._blocks[gid], self._prepare(gid, walkers, longest)
        counts, stops = self._measured(gid, walkers, walk)
        total, resumed = int(counts.sum()), int(np.count_nonzero(walkers["steps"] > 1))
        self._need.add(_BYTES_PER_STEP * total + _BYTES_PER_STRETCH * resumed + _BYTES_PER_VISIT)
        steps = np.empty(total, np.uint8)
        if total:
            for_each(_walk, len(walkers), walk, _starts(counts), stops, steps, grain=2**11)

        ends, labels = block.values_of(stops[_KEY]), np.zeros(len(walkers), np.int32)
        if self._are_joined:
            met = np.flatnonzero(stops[_FATE] == _JOINED)
            anchors = (stops[_KEY, met] & cubical.CELL) >> 3
            ends[met], labels[met] = self._claims[gid][anchors], self._labels[gid][anchors]
        fates, firsts = stops[_FATE].astype(np.int8), walkers["steps"].copy()
        origins = walkers["origin"].copy()
        stretches = _Stretches(origins, firsts, counts, fates, ends, labels, steps)
        for rows in rows_by_key(ranks := origins >> vpaths.RANK_SHIFT):
            self._outgoing[int(ranks[rows[0]])].append(_select(stretches, rows))
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _measured(self, gid: int, walkers: Records, walk: _Walk) -> tuple[Indices, Indices]:
        """How many steps each walker takes and how it stops. Those that pause are set aside."""
        counts, stops = np.empty(len(walkers), np.int64), np.empty((3, len(walkers)), np.int64)
        for_each(_walk, len(walkers), walk, counts, stops, _NO_STEPS, grain=2**11)
        self._steps += int(counts.sum())
        if (stops[_FATE] == _PAUSED).any():
            self._paused.append(self._moved(gid, walkers, counts, stops, _PAUSED))
        return counts, stops

    def _prepare(self, gid: int, walkers: Records, longest: int) -> _Walk:
        block, labels = self._blocks[gid], self._labels[gid]
        nodes = block.cells.axes if self._dimension else 0
        claims = self._claims.get(gid, _NO_CLAIMS)
        starts, allowed = block.cells_at(walkers["address"]), longest - walkers["steps"]
        headings, ids = walkers["heading"].copy(), walkers["id"].copy()
        return _Walk(block.cells, nodes, labels, claims, starts, headings, ids, allowed)

    def _moved(
        self, gid: int, walkers: Records, counts: Indices, stops: Indices, fate: int
    ) -> Records:
        """The walkers that met with ``fate``, at the cells where they stopped."""
        rows = np.flatnonzero(stops[_FATE] == fate)
        moved = walkers.take(rows)
        moved["address"] = self._blocks[gid].addresses_of(stops[_KEY, rows])
        moved["heading"] = stops[_HEADING, rows]
        moved["steps"] += counts[rows]
        return moved

    def _collected(self, saddles: Records, walkers: Records) -> EncodedArcs:
        """The arcs that ``walkers`` began, from the steps that all ranks have noted. Collective."""
        heard = list(chain(*self._layout.group.exchange(self._outgoing).values()))
        self._outgoing.clear()
        arcs = new_arcs(
            walkers["id"],
            address=walkers["address"],
            first_value=saddles["value"].repeat(2),
            persistence=saddles["persistence"].repeat(2),
            type=max(self._dimension - 1, 0),
        )
        if self._are_joined:
            self._look_up_destinations(arcs, heard)

        # The stretches of each arc are put in order, after its first step.
        lengths = np.zeros(len(arcs), np.int64)  # a lost arc keeps 0
        for some in heard:
            numbers, arrived = some.origins & vpaths.ORIGIN_NUMBER, some.fates == _ARRIVED
            ended = arrived | (some.fates == _JOINED)
            lengths[numbers[ended]] = (some.firsts + some.counts)[ended]
            arcs["last_value"][numbers[arrived]] = some.ends[arrived]
        if self._layout.group.size > 1:  # the steps that other ranks took for this one
            stretches = sum(len(some.counts) for some in heard) - len(arcs)
            self._need.add(2 * int(lengths.sum()) + _BYTES_PER_STRETCH // 2 * stretches)
        arcs["steps"], starts, whole = lengths, _starts(lengths), lengths > 0
        steps = np.empty(lengths.sum(), np.uint8)
        steps[starts[whole]] = walkers["heading"][whole]
        for some in heard:
            numbers = some.origins & vpaths.ORIGIN_NUMBER
            counts, places = np.where(whole[numbers], some.counts, 0), starts[numbers] + some.firsts
            copy_runs(some.steps, _starts(some.counts), steps, places, counts)
        return EncodedArcs(arcs.compress(whole), steps)

    def _look_up_destinations(self, arcs: Records, heard: list[_Stretches]) -> None:
        """Tell the arcs that ended on others which extremum they lead to. Collective."""
        labels = np.zeros(len(arcs), np.int64)
        for some in heard:
            met = some.fates == _JOINED
            numbers = some.origins[met] & vpaths.ORIGIN_NUMBER
            arcs["continued_by"][numbers], labels[numbers] = some.ends[met], some.labels[met]
        rows = np.flatnonzero(arcs["continued_by"] != NO_ID)
        cell_ids, values = self._critical.look_up(self._dimension, labels[rows])
        arcs["destination_id"][rows], arcs["last_value"][rows] = cell_ids, values


def _select(stretches: _Stretches, rows: Indices) -> _Stretches:
    if len(rows) == len(stretches.counts):
        return stretches
    counts, steps = stretches.counts[rows], np.empty(stretches.counts[rows].sum(), np.uint8)
    copy_runs(stretches.steps, _starts(stretches.counts)[rows], steps, _starts(counts), counts)
    return _Stretches._make([*(column[rows] for column in stretches[:-1]), steps])


def _starts(counts: Indices) -> Indices:
    return np.cumsum(counts) - counts


@kernel
def _walk(
    begin: int, end: int, walk: _Walk, offsets: Indices, stops: Indices, steps: Steps
) -> None:
    """Write each walker's ``steps`` from its offset on.

    If ``steps`` is empty, ``offsets`` gets their counts instead, and ``stops`` says how each ended.
    """
    cells, claims = walk.cells, raw(walk.claims)
    for n in range(begin, end):
        cell, heading, count, fate = walk.starts[n], walk.headings[n], 0, _GOING
        while cubical.code_of(cells, cell):
            if cell & 7 == walk.nodes:
                if cubical.code_of(cells, cell) & cubical.KEPT:
                    fate = _ARRIVED
                elif raw(walk.labels)[cell >> 3] < 0:
                    fate = _LOST
                elif len(walk.claims) and claims[cell >> 3] < walk.ids[n]:
                    fate = _JOINED
                elif count >= walk.allowed[n]:
                    fate = _PAUSED
                if fate != _GOING:
                    break
                if len(walk.claims):
                    claims[cell >> 3] = walk.ids[n]
                heading = cubical.code_of(cells, cell) & cubical.HEADING
                if len(steps):
                    raw(steps)[offsets[n] + count] = WHOLE + heading
                count += 1
            cell = cubical.beside(cells, cell, heading)
        if not len(steps):
            key = cubical.key_of(cells, cell, as_int(0))
            if key == cubical.NOTHING:
                key, fate = walk.starts[n], _LOST
            stops[_KEY, n], stops[_HEADING, n], stops[_FATE, n] = key, heading, fate
            offsets[n] = count
