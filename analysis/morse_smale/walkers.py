"""What happens to arcs within a block. ``arc_tracing`` passes them from block to block.

A *walker* follows one arc along the simplified gradient. Only its steps travel back to the block of
the arc's saddle.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale import vpaths
from parablocks.analysis.morse_smale.addresses import Records, records
from parablocks.analysis.morse_smale.basins import Labels
from parablocks.analysis.morse_smale.cells import (
    Cells,
    beside,
    code_of,
    key_of,
    matched_way,
    step_to,
    way_back,
    way_on,
    way_to_end,
)
from parablocks.analysis.morse_smale.codes import CELL, KEPT, NOTHING
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.settings import Direction
from parablocks.base.types import Array, Indices
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import rows_by_key
from parablocks.worklets.compact import copy_runs
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each

# What walking takes at its peak.
_COPIES_OF_STEPS, BYTES_PER_STRETCH = 3, 80
_BYTES_PER_VISIT = 1200  # the arrays' own overhead, each time that a block has walkers

_WALKERS_AT_ONCE = 2**9  # on a thread

ENDLESS = 2**62
_NO_CLAIMS = np.zeros(0, np.int64)

# It knows the way that it came. At its saddle that is -1 or -2, for the side that it leaves on.
WALKER = np.dtype([(field, np.int64) for field in ("origin", "id", "address", "back", "steps")])

# Why a walker stopped: at a foreign cell, at its extremum, where the flow leaves the data, after as
# many steps as it was allowed, or on another arc.
_GOING, ARRIVED, _LOST, _PAUSED, JOINED = range(5)

# The rows of what the kernel says about each walker.
_KEY, _BACK, _FATE = range(3)


class _Walk(NamedTuple):
    """The kernel's input: a block and its manifolds, and then a row for each walker in it."""

    cells: Cells
    is_ascending: bool
    longest: int  # steps, after which an arc pauses
    labels: Labels
    claims: Indices  # empty unless arcs are joined
    starts: Indices
    backs: Indices
    ids: Indices
    taken: Indices  # steps


class Stretches(NamedTuple):
    """What walkers did in one block. ``firsts`` says where in its arc each stretch begins.

    ``labels`` has the extremum's label for those that arrived or joined, and ``others`` the id of
    the arc that they joined, if arcs are joined.
    """

    origins: Indices
    firsts: Indices
    counts: Indices
    fates: NDArray[np.int8]
    others: Array
    labels: Labels
    steps: Array


class ArcWalks:
    """The walks in one ``direction``, whose manifolds have the ``labels``. None is collective.

    Attributes:
        dimension, saddle_dimension: Those of the arcs' two ends.
        first_id, count: The least id of these arcs, and their number on all ranks.
        longest: The steps after which an arc pauses.
        steps, paused: How many steps were taken here, and the walkers that have paused.
        outgoing: The stretches that were noted, by the ranks that hold their arcs.
    """

    def __init__(
        self,
        gradient: DiscreteGradient,
        totals: Sequence[int],
        direction: Direction,
        labels: Mapping[int, Labels],
    ) -> None:
        self._gradient, self._blocks, self._labels = gradient, gradient.blocks, labels
        self.dimension = gradient.settings.extremum_dimension(direction)
        self.saddle_dimension, self.first_id = 1, 0
        if direction == "ascending":
            self.saddle_dimension, self.first_id = self.dimension - 1, 2 * totals[1]
        self.count = 2 * totals[self.saddle_dimension]
        self.longest, self.steps, self.are_joined = 1, 0, False
        self.paused: list[Records] = []
        self.outgoing: dict[int, list[Stretches]] = defaultdict(list)
        self._claims: dict[int, Indices] = {}  # for each node, the lowest id that has passed it

    def walkers_from(self, saddles: Records) -> Records:
        """Two for each saddle, which are about to take their first step."""
        cells, sides = saddles["address"].repeat(2), np.arange(2 * len(saddles)) & 1
        return records(
            WALKER,
            len(cells),
            origin=vpaths.new_origins(self._gradient.layout.group, len(cells)),
            id=self.first_id + 2 * saddles["label"].repeat(2) + sides,
            address=cells,
            back=-1 - sides,
        )

    def begin_joining(self) -> None:
        """Forget the walks so far. From now on they end at nodes that lower ids ``claim``."""
        self.are_joined, self.longest, self.paused = True, ENDLESS, []
        self.outgoing.clear()
        for gid, block in self._blocks.items():
            self._claims[gid] = block.spill(np.full(len(self._labels[gid]), ENDLESS))

    def claim(self, gid: int, walkers: Records) -> Records:
        """Mark the nodes that no lower id has passed. One thread goes through the ids in order."""
        walkers = walkers.take(np.argsort(walkers["id"]))
        counts, stops = np.empty(len(walkers), np.int64), np.empty((3, len(walkers)), np.int64)
        no_steps = np.zeros(0, self._blocks[gid].step_type)
        _walk(0, len(walkers), self._prepare(gid, walkers), counts, stops, no_steps)
        return self._moved(gid, walkers, counts, stops, _GOING)

    def count_steps(self, gid: int, walkers: Records) -> Records:
        """Walk through one block, until an arc has ``longest`` steps. Returns those that go on."""
        counts, stops = self._measured(gid, walkers, self._prepare(gid, walkers))
        return self._moved(gid, walkers, counts, stops, _GOING)

    def note_steps(self, gid: int, walkers: Records, need: GrowingNeed) -> Records:
        """Walk as ``count_steps`` does, and keep the steps for the ranks that hold the arcs."""
        block, walk = self._blocks[gid], self._prepare(gid, walkers)
        counts, stops = self._measured(gid, walkers, walk)
        total, resumed = int(counts.sum()), int(np.count_nonzero(walkers["steps"] > 0))
        per_step = _COPIES_OF_STEPS * self._gradient.geometry.step_type.itemsize
        need.add(per_step * total + BYTES_PER_STRETCH * resumed + _BYTES_PER_VISIT)
        steps = np.empty(total, block.step_type)
        if total:
            for_each(
                _walk, len(walkers), walk, starts_of(counts), stops, steps, grain=_WALKERS_AT_ONCE
            )

        fates, origins = stops[_FATE].astype(np.int8), walkers["origin"].copy()
        nodes = np.where((fates == ARRIVED) | (fates == JOINED), (stops[_KEY] & CELL) >> 3, 0)
        others = self._claims[gid][nodes] if self.are_joined else np.zeros(len(nodes), np.int8)
        ends = fates, others, self._labels[gid][nodes]
        firsts, steps = walkers["steps"].copy(), block.steps_for_others(steps)
        stretches = Stretches(origins, firsts, counts, *ends, steps)
        for rows in rows_by_key(ranks := origins >> vpaths.RANK_SHIFT):
            self.outgoing[int(ranks[rows[0]])].append(_select(stretches, rows))
        return self._moved(gid, walkers, counts, stops, _GOING)

    def _measured(self, gid: int, walkers: Records, walk: _Walk) -> tuple[Indices, Indices]:
        """How many steps each walker takes and how it stops. Those that pause are set aside."""
        counts, stops = np.empty(len(walkers), np.int64), np.empty((3, len(walkers)), np.int64)
        no_steps = np.zeros(0, self._blocks[gid].step_type)
        for_each(_walk, len(walkers), walk, counts, stops, no_steps, grain=_WALKERS_AT_ONCE)
        self.steps += int(counts.sum())
        if (stops[_FATE] == _PAUSED).any():
            self.paused.append(self._moved(gid, walkers, counts, stops, _PAUSED))
        return counts, stops

    def _prepare(self, gid: int, walkers: Records) -> _Walk:
        block, claims = self._blocks[gid], self._claims.get(gid, _NO_CLAIMS)
        in_block = block.cells, self.dimension > 0, self.longest, self._labels[gid], claims
        starts, backs = block.cells_at(walkers["address"]), block.ways_from_others(walkers["back"])
        return _Walk(*in_block, starts, backs.copy(), walkers["id"].copy(), walkers["steps"].copy())

    def _moved(
        self, gid: int, walkers: Records, counts: Indices, stops: Indices, fate: int
    ) -> Records:
        """The walkers that met with ``fate``, at the cells where they stopped."""
        rows = np.flatnonzero(stops[_FATE] == fate)
        moved = walkers.take(rows)
        moved["address"] = self._blocks[gid].addresses_of(stops[_KEY, rows])
        moved["back"] = self._blocks[gid].ways_for_others(stops[_BACK, rows])
        moved["steps"] += counts[rows]
        return moved


def _select(stretches: Stretches, rows: Indices) -> Stretches:
    if len(rows) == len(stretches.counts):
        return stretches
    counts = stretches.counts[rows]
    steps = np.empty(counts.sum(), stretches.steps.dtype)
    copy_runs(stretches.steps, starts_of(stretches.counts)[rows], steps, starts_of(counts), counts)
    return Stretches._make([*(column[rows] for column in stretches[:-1]), steps])


def starts_of(counts: Indices) -> Indices:
    return np.cumsum(counts) - counts


@kernel
def _walk(
    begin: int, end: int, walk: _Walk, offsets: Indices, stops: Indices, steps: Array
) -> None:
    """Write each walker's ``steps`` from its offset on: one for each node that it comes to.

    If ``steps`` is empty, ``offsets`` gets their counts instead, and ``stops`` says how each ended.
    """
    cells, claims, upward = walk.cells, raw(walk.claims), walk.is_ascending
    nodes = cells.axes if upward else 0  # their mask
    for n in range(begin, end):
        cell, back, count, fate = walk.starts[n], walk.backs[n], 0, _GOING
        while code_of(cells, cell):
            code = code_of(cells, cell)
            if back < 0:
                way = way_to_end(cells, cell, -1 - back, upward)
            elif cell & 7 != nodes:
                way = way_on(cells, cell, back, upward)
            elif raw(walk.labels)[cell >> 3] < 0 or walk.taken[n] + count >= walk.longest:
                fate = _LOST if raw(walk.labels)[cell >> 3] < 0 else _PAUSED
                break
            else:
                if len(steps):
                    is_first = walk.taken[n] + count == 0
                    raw(steps)[offsets[n] + count] = step_to(cells, cell, back, is_first)
                count += 1
                if code & KEPT or (len(walk.claims) and claims[cell >> 3] < walk.ids[n]):
                    fate = ARRIVED if code & KEPT else JOINED
                    break
                if len(walk.claims):
                    claims[cell >> 3] = walk.ids[n]
                way = matched_way(cells, cell, code)
            cell, back = beside(cells, cell, way), way_back(cells, cell, way)
        if not len(steps):
            key = key_of(cells, cell, as_int(0))
            if key == NOTHING:
                key, fate = walk.starts[n], _LOST
            stops[_KEY, n], stops[_BACK, n], stops[_FATE, n] = key, back, fate
            offsets[n] = count
