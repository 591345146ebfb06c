"""Following the 1-separatrices from saddles to extrema, block by block.

The arcs to minima and those to maxima share their rounds of messages. ``walkers`` takes the steps.

Arcs that meet run on together. In a mask a plateau leads thousands of them to one minimum, so their
lengths add up to far more than the grid has points, and the sum grows faster than the grid. Past a
limit they are therefore *joined*: each node belongs to the arc with the lowest id that passes it,
and any other arc ends there. The arcs then cover the same edges as before, each of them once.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import vpaths
from parablocks.analysis.morse_smale.addresses import Records, concatenate
from parablocks.analysis.morse_smale.arcs import NO_ID, EncodedArcs, new_arcs
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.manifolds import Manifolds
from parablocks.analysis.morse_smale.walkers import (
    ARRIVED,
    BYTES_PER_STRETCH,
    ENDLESS,
    JOINED,
    WALKER,
    ArcWalks,
    Stretches,
    starts_of,
)
from parablocks.base.types import Array, Indices
from parablocks.comm import Outbox, exchange_until_idle
from parablocks.comm.memory import GrowingNeed, has_budget
from parablocks.comm.query import joined, send_items
from parablocks.worklets.compact import copy_runs

BYTES_PER_WALKER, _BYTES_PER_ARC = 120, 300  # at the peak

_STEPS_PER_POINT = 8  # noise takes 2 to 4
_FEW_STEPS = 2**20
_WHAT = "Tracing the 1-separatrices"

_Items = Mapping[ArcWalks, Records]  # saddles or walkers, for each direction
_Walk = Callable[[ArcWalks, int, Records], Records]  # takes a block's walkers, and returns leavers


@perf.phase("arcs")
def trace_arcs(
    gradient: DiscreteGradient, critical: CriticalPointIndex, manifolds: Manifolds
) -> list[EncodedArcs]:
    """The arcs from this rank's saddles to extrema, but those that leave the data. Collective."""
    wanted = [
        ArcWalks(gradient, critical.totals, direction, labels)
        for direction, labels in manifolds.items()
        if f"{direction} arcs" in gradient.settings.parts
    ]
    tracer = _ArcTracer(gradient, critical)
    if has_budget():
        return [batch for walks in wanted for batch in tracer.trace_in_batches(walks)]
    return tracer.trace(wanted) if wanted else []


class _ArcTracer:
    """Passes walkers on, and collects their steps. All its methods are collective."""

    def __init__(self, gradient: DiscreteGradient, critical: CriticalPointIndex) -> None:
        self._gradient, self._critical, self._group = gradient, critical, gradient.layout.group
        # The steps that all ranks' arcs of one direction may take before they are joined.
        most = max(_STEPS_PER_POINT * gradient.point_count, _FEW_STEPS)
        self._most = ENDLESS if gradient.settings.full_arcs else most

    def trace(self, wanted: Sequence[ArcWalks]) -> list[EncodedArcs]:
        """The walk that measures the arcs also notes their steps, unless they must be joined."""
        saddles = {walks: self._critical.own_of(walks.saddle_dimension) for walks in wanted}
        need = _new_need(2 * _BYTES_PER_ARC * sum(map(len, saddles.values())))
        walkers = {walks: walks.walkers_from(own) for walks, own in saddles.items()}
        self._join_if_long(walkers, partial(ArcWalks.note_steps, need=need))
        if again := {walks: own for walks, own in walkers.items() if walks.are_joined}:
            need = _new_need(2 * _BYTES_PER_ARC * sum(map(len, saddles.values())))
            self._pass_on(again, partial(ArcWalks.note_steps, need=need), are_new=True)
        return self._collected(saddles, walkers, need)

    def trace_in_batches(self, walks: ArcWalks) -> list[EncodedArcs]:
        """Within a budget the arcs are measured first, and traced a batch at a time."""
        saddles = self._critical.own_of(walks.saddle_dimension)
        _new_need(2 * BYTES_PER_WALKER * len(saddles))
        if self._most != ENDLESS:
            self._join_if_long({walks: walks.walkers_from(saddles)}, ArcWalks.count_steps)
        walks.longest = ENDLESS

        def trace(some: Records, need: GrowingNeed) -> list[EncodedArcs]:
            walks.outgoing.clear()  # of a batch that was beyond the budget
            need.add(2 * _BYTES_PER_ARC * len(some))
            walkers = {walks: walks.walkers_from(some)}
            self._pass_on(walkers, partial(ArcWalks.note_steps, need=need), are_new=False)
            return self._collected({walks: some}, walkers, need)

        batches = vpaths.in_batches(self._group, saddles, _WHAT, trace)
        return [EncodedArcs(*map(self._gradient.store.spill, batch)) for [batch] in batches]

    def _join_if_long(self, walkers: _Items, walk: _Walk) -> None:
        """Walk all arcs to their ends, or if that takes too many steps, let them claim nodes.

        In each round the unfinished arcs share the steps that are allowed, so little is wasted.
        """
        unfinished = {walks: walks.count for walks in walkers if walks.count}
        going, are_new = {walks: walkers[walks] for walks in unfinished}, True
        while going:
            for walks in going:
                walks.longest += self._most // unfinished[walks] + 1
            self._pass_on(going, walk, are_new)
            going, are_new = {walks: concatenate(WALKER, walks.paused) for walks in going}, False
            counts = np.array([(walks.steps, len(own)) for walks, own in going.items()])
            totals = self._group.allreduce(counts).tolist()
            for walks, (steps, left) in zip(list(going), totals, strict=True):
                walks.paused, unfinished[walks] = [], left
                if steps > self._most or not left:
                    del going[walks]
                if steps > self._most:
                    walks.begin_joining()
        if claiming := {walks: own for walks, own in walkers.items() if walks.are_joined}:
            self._pass_on(claiming, ArcWalks.claim, are_new=True)

    def _pass_on(self, walkers: _Items, walk: _Walk, are_new: bool) -> None:
        """Call ``walk`` in each block that walkers are in or reach.

        Walkers that ``are_new`` are those of all this rank's saddles, so they come block by block.
        """

        def advance(gid: int, some: Records, outbox: Outbox) -> None:
            leavers = []
            for walks in walkers:
                ids = some["id"] - walks.first_id
                if (are_its := (ids >= 0) & (ids < walks.count)).any():
                    leavers.append(
                        walk(walks, gid, some if are_its.all() else some.compress(are_its))
                    )
            self._gradient.blocks[gid].send(joined(leavers), outbox)

        waiting = []
        for walks, own in walkers.items() if are_new else ():
            for gid, points in self._critical.own.items():
                if count := 2 * len(points[walks.saddle_dimension]):
                    waiting.append((gid, own[:count]))
                    own = own[count:]
        others = concatenate(WALKER, () if are_new else walkers.values())
        indices = (
            np.zeros((0, 3), np.int64) if are_new else self._gradient.owners_of(others["address"])
        )
        exchange_until_idle(self._gradient.layout, others, indices, advance, waiting=waiting)

    def _collected(self, saddles: _Items, walkers: _Items, need: GrowingNeed) -> list[EncodedArcs]:
        """The arcs that ``walkers`` began, from the steps that all ranks have noted."""
        noted = (
            (rank, (walks.dimension, some))
            for walks in walkers
            for rank, own in walks.outgoing.items()
            for some in own
        )
        received = send_items(self._group, noted)
        heard = {
            w: [some for dimension, some in received if dimension == w.dimension] for w in walkers
        }
        del received
        ends = {walks: _ArcEnds(heard[walks], len(own)) for walks, own in walkers.items()}
        extrema = self._critical.look_up({w.dimension: own.labels for w, own in ends.items()})

        traced = []
        for walks, own in ends.items():
            walks.outgoing.clear()
            ids, values, on_boundary = extrema.pop(walks.dimension).T
            sources = saddles[walks].take(own.whole // 2)
            arcs = new_arcs(
                walkers[walks]["id"][own.whole],
                address=sources["address"],
                continued_by=own.continued_by,
                destination_id=ids,
                first_value=sources["value"],
                last_value=values,
                persistence=sources["persistence"],
                steps=own.lengths[own.whole],
                type=max(walks.dimension - 1, 0),
                on_boundary=on_boundary + sources["on_boundary"],
            )
            traced.append(EncodedArcs(arcs, self._in_order(heard.pop(walks), own.lengths, need)))
        return traced

    def _in_order(self, heard: list[Stretches], lengths: Indices, need: GrowingNeed) -> Array:
        """The steps of all stretches, arc after arc."""
        step_type, starts = self._gradient.geometry.step_type, starts_of(lengths)
        if self._group.size > 1:  # the steps that other ranks took for this one
            stretches = sum(len(some.counts) for some in heard) - len(lengths)
            size = 2 * step_type.itemsize * int(lengths.sum())
            need.add(size + BYTES_PER_STRETCH // 2 * stretches)
        if len(heard) == 1 and (np.diff(heard[0].origins) > 0).all():  # no arc has left its block
            return heard[0].steps
        steps = np.empty(lengths.sum(), step_type)
        for some in heard:
            numbers = some.origins & vpaths.ORIGIN_NUMBER
            places = starts[numbers] + some.firsts
            copy_runs(some.steps, starts_of(some.counts), steps, places, some.counts)
        return steps


class _ArcEnds:
    """How ``count`` arcs have ended, from all their stretches.

    Attributes:
        lengths, whole: The steps of each arc, or 0 if it is lost; and the arcs that are not.
        labels, continued_by: For each of those, its extremum's label, and the arc that it joins.
    """

    def __init__(self, heard: list[Stretches], count: int) -> None:
        (self.lengths, labels), joins = np.zeros((2, count), np.int64), np.full(count, NO_ID)
        for some in heard:
            numbers, met = some.origins & vpaths.ORIGIN_NUMBER, some.fates == JOINED
            ended = met | (some.fates == ARRIVED)
            self.lengths[numbers[ended]] = (some.firsts + some.counts)[ended]
            labels[numbers[ended]], joins[numbers[met]] = some.labels[ended], some.others[met]
        self.whole = np.flatnonzero(self.lengths)
        self.labels, self.continued_by = labels[self.whole], joins[self.whole]


def _new_need(size: int) -> GrowingNeed:
    need = GrowingNeed(_WHAT, "Raise the persistence threshold, or run on more nodes.")
    need.add(size)
    return need
