"""Recursive coordinate bisection of weighted points that are spread over the ranks.

No point travels. Each cut is found from histograms that all ranks add up, and all cuts of one
depth are found together.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.comm.box import Box
from parablocks.comm.group import Group

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_BINS, _MOST_ROUNDS = 32, 10
_CLOSE_ENOUGH = 0.002  # of the weight that is being halved


class _Cut(NamedTuple):
    axis: int
    at: int  # the first index of the upper side
    is_turned: bool  # the lower ranks have the upper side


class Bisection:
    """Deals ``places``, rows of indices, to the ranks in compact parts of equal weight. Collective.

    ``ranks`` has the rank of each. Of two sides, each goes to the ranks that hold more of it.
    """

    def __init__(self, group: Group, places: Integers, weights: Floats) -> None:
        self._group = group
        self._cuts: dict[range, _Cut] = {}
        self.ranks: Integers = np.zeros(len(places), np.int64)  # until the end, a span's first
        spans = [range(group.size)]
        while spans := [span for span in spans if len(span) > 1]:
            rows = np.flatnonzero(np.isin(self.ranks, [span.start for span in spans]))
            self.ranks[rows] = self._halve(spans, self.ranks[rows], places[rows], weights[rows])
            spans = [half for span in spans for half in _halves(span)]

    def box_of(self, rank: int, whole: Box) -> Box:
        """The part of ``whole`` between the planes that are nearest to the cuts round ``rank``."""
        span, start, stop = range(self._group.size), list(whole.start), list(whole.stop)
        while len(span) > 1:
            (axis, at, is_turned), (lower, upper) = self._cuts[span], _halves(span)
            span = upper if rank in upper else lower
            if (span == upper) != is_turned:
                start[axis] = max(start[axis], at)
            else:
                stop[axis] = min(stop[axis], at)
        return Box(tuple(start), tuple(stop))

    def touching(self, lows: NDArray[Any], highs: NDArray[Any]) -> Iterator[tuple[int, Integers]]:
        """For each rank, the rows whose boxes reach its ``box_of``. ``highs`` are included."""
        waiting = [(range(self._group.size), np.arange(len(lows)))]
        while waiting:
            span, rows = waiting.pop()
            if len(rows) and len(span) == 1:
                yield span.start, rows
            elif len(rows):
                axis, at, is_turned = self._cuts[span]
                sides = rows[lows[:, axis][rows] < at], rows[highs[:, axis][rows] >= at]
                waiting += zip(_halves(span), sides[:: -1 if is_turned else 1], strict=True)

    def _halve(
        self, spans: list[range], firsts: Integers, places: Integers, weights: Floats
    ) -> Integers:
        """Cut each span's places in two. Returns the first rank of each place's half."""
        group, count = self._group, len(spans)
        starts, middles, stops = np.array([(s.start, _halves(s)[1].start, s.stop) for s in spans]).T
        slots = np.searchsorted(starts, firsts)
        ends = np.full((count, 2 * places.shape[1]), np.inf)
        np.minimum.at(ends, slots, np.hstack([places, -places]).astype(float))
        low, high = np.hsplit(np.nan_to_num(group.allreduce(ends, np.minimum), posinf=0), 2)
        sizes = 1 - high - low

        # Places are ordered along the longest axis, and those in one layer along the others.
        axes, keys = np.argsort(-sizes, axis=1, kind="stable"), np.zeros(len(places))
        for axis in axes[slots].T[::-1]:
            along = places[np.arange(len(places)), axis] - low[slots, axis]
            keys = (along + keys) / sizes[slots, axis]

        is_upper = group.rank >= middles[slots]
        terms = weights, weights * keys, weights * is_upper, weights * keys * is_upper
        sums = np.array([np.bincount(slots, term, count) for term in terms], float)
        total, moment, held, held_moment = group.allreduce(sums)
        is_turned = held_moment * total < moment * held * (1 - 1e-9)
        shares = np.where(is_turned, stops - middles, middles - starts) / (stops - starts)

        limits = _quantiles(group, slots, keys, weights, shares * total, _CLOSE_ENOUGH * total)
        for n, (span, axis) in enumerate(zip(spans, axes[:, 0].tolist(), strict=True)):
            at = round(low[n, axis] + limits[n] * sizes[n, axis])
            self._cuts[span] = _Cut(axis, at, bool(is_turned[n]))
        return np.where((keys >= limits[slots]) != is_turned[slots], middles[slots], firsts)


def _halves(span: range) -> tuple[range, range]:
    return span[: len(span) // 2], span[len(span) // 2 :]


def _quantiles(
    group: Group, slots: Integers, keys: Floats, weights: Floats, wanted: Floats, slack: Floats
) -> Floats:
    """For each slot, the key from 0 to 1 that has nearest to the ``wanted`` weight below it."""
    count, every = len(wanted), np.arange(len(wanted))
    low, width = np.zeros(count), 1.0
    for _ in range(_MOST_ROUNDS):
        width /= _BINS
        bins = np.floor((keys - low[slots]) / width)
        inside = (bins >= 0) & (bins < _BINS)
        places = (slots * _BINS + bins)[inside].astype(np.int64)
        tallies = [np.bincount(places, w, count * _BINS) for w in (weights[inside], None)]
        masses, members = group.allreduce(np.array(tallies, float)).reshape(2, count, _BINS)
        below = np.cumsum(masses, axis=1) - masses
        chosen = np.maximum((below <= wanted[:, None]).sum(axis=1) - 1, 0)
        low, wanted = low + chosen * width, wanted - below[every, chosen]
        if ((members[every, chosen] <= 1) | (masses[every, chosen] <= slack)).all():
            break
    return np.asarray(low + width * (2 * wanted > masses[every, chosen]))
