"""Recursive coordinate bisection of weighted points that are spread over the ranks.

Each cut is found from histograms that a team of ranks adds up, and all its cuts of one depth are
found together. Only between tiers do the points travel, to the part of the team that they fell to.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, Floats, Indices
from parablocks.comm.box import Box
from parablocks.comm.group import Group
from parablocks.comm.query import Query
from parablocks.comm.teams import Team, halves, tiers

Integers = Indices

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
        self._group, self._teams = group, tiers(group.transport)
        self._cuts: dict[range, _Cut] = {}
        self._found: dict[range, dict[range, _Cut]] = {}  # by each of this rank's teams
        self.ranks = self._dealt(self._teams, places, weights, np.full(len(places), group.rank))

    def own_box(self, whole: Box) -> Box:
        """The part of ``whole`` between the planes that are nearest to the cuts round this rank."""
        span, start, stop = range(self._group.size), list(whole.start), list(whole.stop)
        while len(span) > 1:
            (axis, at, is_turned), (lower, upper) = self._cuts[span], halves(span)
            span = upper if self._group.rank in upper else lower
            if (span == upper) != is_turned:
                start[axis] = max(start[axis], at)
            else:
                stop[axis] = min(stop[axis], at)
        return Box(tuple(start), tuple(stop))

    def touching(self, lows: Array, highs: Array) -> list[tuple[int, Integers]]:
        """For each rank, the rows whose boxes reach its own, ``highs`` included. Collective."""
        reached = {range(self._group.size): np.arange(len(lows))} if len(lows) else {}
        for tier, team in enumerate(self._teams):
            if tier:
                self._learn(team, [s for s in reached if len(s) > 1 and s not in self._cuts])
            waiting = [span for span in reached if span in self._cuts]
            while waiting:
                rows, (axis, at, is_turned) = reached.pop(span := waiting.pop()), self._cuts[span]
                sides = rows[lows[:, axis][rows] < at], rows[highs[:, axis][rows] >= at]
                for half, side in zip(halves(span), sides[:: -1 if is_turned else 1], strict=True):
                    if len(side):
                        reached[half] = side
                        waiting += [half] * (half in self._cuts)
        return [(span.start, rows) for span, rows in reached.items()]

    def _learn(self, team: Team, others: list[range]) -> None:
        """Ask a member of each of the ``others``, which are teams of this tier, for its cuts."""
        group = self._group
        asking = group.exchange({other[group.rank % len(other)]: None for other in others})
        for cuts in group.exchange(dict.fromkeys(asking, self._found[team.ranks])).values():
            self._cuts |= cuts

    def _dealt(
        self, teams: list[Team], places: Integers, weights: Floats, holders: Integers
    ) -> Integers:
        if not teams:
            return np.zeros(len(places), np.int64)
        team, parts = teams[0], {part.start: part for part in teams[0].parts()}
        firsts, spans = np.full(len(places), team.ranks.start), [team.ranks]
        cuts = self._found[team.ranks] = dict[range, _Cut]()
        while spans := [span for span in spans if span != parts[span.start]]:
            rows = np.flatnonzero(np.isin(firsts, [span.start for span in spans]))
            own = firsts[rows], places[rows], weights[rows], holders[rows]
            firsts[rows], found = _halved(team, spans, *own)
            cuts |= zip(spans, found, strict=True)
            spans = [half for span in spans for half in halves(span)]
        self._cuts |= cuts
        if len(teams) == 1:
            return firsts
        members = np.array([part[team.rank % len(part)] for part in parts.values()])
        takers = members[np.searchsorted(list(parts), firsts)]
        query = Query(self._group, takers, places, weights, holders)
        return query.answer(self._dealt(teams[1:], *query.columns))


def _halved(
    team: Team,
    spans: list[range],
    firsts: Integers,
    places: Integers,
    weights: Floats,
    holders: Integers,
) -> tuple[Integers, list[_Cut]]:
    """Cut each span's places in two. Returns the first rank of each place's half, and the cuts."""
    count = len(spans)
    starts, middles, stops = np.array([(s.start, halves(s)[1].start, s.stop) for s in spans]).T
    slots = np.searchsorted(starts, firsts)
    ends = np.full((count, 2 * places.shape[1]), np.inf)
    np.minimum.at(ends, slots, np.hstack([places, -places]).astype(float))
    low, high = np.hsplit(np.nan_to_num(team.allreduce(ends, np.minimum), posinf=0), 2)
    sizes = 1 - high - low

    # Places are ordered along the longest axis, and those in one layer along the others.
    axes, keys = np.argsort(-sizes, axis=1, kind="stable"), np.zeros(len(places))
    for axis in axes[slots].T[::-1]:
        along = places[np.arange(len(places)), axis] - low[slots, axis]
        keys = (along + keys) / sizes[slots, axis]

    is_upper = holders >= middles[slots]
    terms = weights, weights * keys, weights * is_upper, weights * keys * is_upper
    sums = np.array([np.bincount(slots, term, count) for term in terms], float)
    total, moment, held, held_moment = team.allreduce(sums)
    is_turned = held_moment * total < moment * held * (1 - 1e-9)
    shares = np.where(is_turned, stops - middles, middles - starts) / (stops - starts)

    limits = _quantiles(team, slots, keys, weights, shares * total, _CLOSE_ENOUGH * total)
    cuts = [
        _Cut(axis, round(low[n, axis] + limits[n] * sizes[n, axis]), bool(is_turned[n]))
        for n, axis in enumerate(axes[:, 0].tolist())
    ]
    return np.where((keys >= limits[slots]) != is_turned[slots], middles[slots], firsts), cuts


def _quantiles(
    team: Team, slots: Integers, keys: Floats, weights: Floats, wanted: Floats, slack: Floats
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
        masses, members = team.allreduce(np.array(tallies, float)).reshape(2, count, _BINS)
        below = np.cumsum(masses, axis=1) - masses
        chosen = np.maximum((below <= wanted[:, None]).sum(axis=1) - 1, 0)
        low, wanted = low + chosen * width, wanted - below[every, chosen]
        if ((members[every, chosen] <= 1) | (masses[every, chosen] <= slack)).all():
            break
    return np.asarray(low + width * (2 * wanted > masses[every, chosen]))
