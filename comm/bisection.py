"""Recursive coordinate bisection of weighted points that are spread over the ranks.

A subgroup of ranks finds all its cuts of one depth together, in two reductions: one for the extents
of the points, which choose the axes, and one for their weights along those. Points are sent only
between tiers, to the next subgroup that they belong to.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm.box import Box
from parablocks.comm.group import Group
from parablocks.comm.query import Query
from parablocks.comm.subgroups import Subgroup, halves, tiers
from parablocks.comm.weight_summary import WeightSummary

_NEARLY_LONGEST = 0.5
_BELOW_ONE = 1 - 2.0**-48  # so that no key is rounded up into the next slot

# Points count as split along an axis if the middles of those that the two halves of the ranks hold
# are so far apart, as a part of their extent.
_SPLIT = 0.3


class _CuttingPlane(NamedTuple):
    axis: int
    at: int  # the first index of the upper side
    is_flipped: bool  # the lower ranks have the upper side


class Bisection:
    """Assigns weighted points to the ranks, in compact parts of equal weight. Collective.

    ``points`` are rows of indices, and ``ranks`` gets the rank of each. Each side of a cut goes to
    the ranks that already hold more of it.
    """

    def __init__(self, group: Group, points: Indices, weights: Floats) -> None:
        self._group, self._subgroups = group, tiers(group.transport)
        self._cuts: dict[range, _CuttingPlane] = {}
        self._own_cuts: dict[range, dict[range, _CuttingPlane]] = {}  # by this rank's subgroups
        holders = np.full(len(points), group.rank)
        self.ranks = self._assign(self._subgroups, points, weights, holders)

    def own_box(self, whole: Box) -> Box:
        """The part of ``whole`` between the planes that are nearest to the cuts round this rank."""
        span, start, stop = range(self._group.size), list(whole.start), list(whole.stop)
        while len(span) > 1:
            (axis, at, is_flipped), (lower, upper) = self._cuts[span], halves(span)
            span = upper if self._group.rank in upper else lower
            if (span == upper) != is_flipped:
                start[axis] = max(start[axis], at)
            else:
                stop[axis] = min(stop[axis], at)
        return Box(tuple(start), tuple(stop))

    def touching(
        self, lows: Array, highs: Array, halo: Sequence[int] = (0, 0, 0)
    ) -> list[tuple[int, Indices]]:
        """Each rank, and the rows whose boxes reach its part or the ``halo`` of that. Collective.

        A box includes its ``highs``.
        """
        reached = {range(self._group.size): np.arange(len(lows))} if len(lows) else {}
        for tier, subgroup in enumerate(self._subgroups):
            if tier:
                unknown = [span for span in reached if len(span) > 1 and span not in self._cuts]
                self._fetch_cuts(subgroup, unknown)
            waiting = [span for span in reached if span in self._cuts]
            while waiting:
                span = waiting.pop()
                rows, (axis, at, is_flipped) = reached.pop(span), self._cuts[span]
                own = slice(None) if len(rows) == len(lows) else rows
                is_below, is_above = (
                    lows[own, axis] < at + halo[axis],
                    highs[own, axis] >= at - halo[axis],
                )
                sides = [rows[is_below], rows[is_above]]
                if is_flipped:
                    sides.reverse()
                for half, side in zip(halves(span), sides, strict=True):
                    if len(side):
                        reached[half] = side
                        if half in self._cuts:
                            waiting.append(half)
        return [(span.start, rows) for span, rows in reached.items()]

    def _fetch_cuts(self, subgroup: Subgroup, others: list[range]) -> None:
        """Ask a member of each of ``others``, which are subgroups of this tier, for its cuts."""
        group = self._group
        asking = group.exchange({other[group.rank % len(other)]: None for other in others})
        for cuts in group.exchange(dict.fromkeys(asking, self._own_cuts[subgroup.ranks])).values():
            self._cuts |= cuts

    def _assign(
        self, subgroups: list[Subgroup], points: Indices, weights: Floats, holders: Indices
    ) -> Indices:
        """The rank of each point. ``holders`` has the rank that it first came from."""
        if not subgroups:
            return np.zeros(len(points), np.int64)
        subgroup, parts = subgroups[0], {part.start: part for part in subgroups[0].parts()}
        firsts, spans = np.full(len(points), subgroup.ranks.start), [subgroup.ranks]
        cuts = self._own_cuts[subgroup.ranks] = dict[range, _CuttingPlane]()
        while spans := [span for span in spans if span != parts[span.start]]:
            rows = np.flatnonzero(np.isin(firsts, [span.start for span in spans]))
            own = firsts[rows], points[rows], weights[rows], holders[rows]
            firsts[rows], found = _bisect(subgroup, spans, *own)
            cuts |= zip(spans, found, strict=True)
            spans = [half for span in spans for half in halves(span)]
        self._cuts |= cuts
        if len(subgroups) == 1:
            return firsts
        members = np.array([part[subgroup.rank % len(part)] for part in parts.values()])
        receivers = members[np.searchsorted(list(parts), firsts)]
        query = Query(self._group, receivers, points, weights, holders)
        return query.answer(self._assign(subgroups[1:], *query.columns))


def _bisect(
    subgroup: Subgroup,
    spans: list[range],
    firsts: Indices,
    points: Indices,
    weights: Floats,
    holders: Indices,
) -> tuple[Indices, list[_CuttingPlane]]:
    """Cut each span's points in two. Returns the first rank of each point's half, and the cuts."""
    starts, middles, stops = np.array([(s.start, halves(s)[1].start, s.stop) for s in spans]).T
    slots = np.searchsorted(starts, firsts)
    own = _Spread.of(len(spans), slots, points, weights, holders >= middles[slots])
    spread = subgroup.summarise(own, _Spread.joined)
    low, sizes = spread.extents()
    apart = spread.apart() / sizes

    # Points are ordered along the longest axis, and those in one layer along the others. An axis
    # that is nearly as long comes first if they are already split along it, so that few must move.
    is_split = (np.abs(apart) > _SPLIT) & (sizes >= _NEARLY_LONGEST * sizes.max(axis=1)[:, None])
    axes, keys = np.lexsort((-sizes, ~is_split), axis=1), np.full(len(points), 0.5)
    for axis in axes[slots].T[::-1]:
        along = points[np.arange(len(points)), axis] - low[slots, axis]
        keys = (along + keys) / sizes[slots, axis]
    keys = slots + np.minimum(keys, _BELOW_ONE)

    is_flipped = apart[np.arange(len(spans)), axes[:, 0]] < -1e-9
    shares = np.where(is_flipped, stops - middles, middles - starts) / (stops - starts)
    summary = WeightSummary.of(keys, weights)
    summary = subgroup.summarise(summary, WeightSummary.joined, WeightSummary.shortened)
    limits = np.array([summary.limit(slot, share) for slot, share in enumerate(shares)])
    cuts = [
        _CuttingPlane(axis, round(low[n, axis] + limits[n] * sizes[n, axis]), bool(is_flipped[n]))
        for n, axis in enumerate(axes[:, 0].tolist())
    ]
    is_above = keys - slots >= limits[slots]
    return np.where(is_above != is_flipped[slots], middles[slots], firsts), cuts


class _Spread(NamedTuple):
    """Where the points of each span lie. The arrays have a row for each span.

    Attributes:
        ends: The lowest index on each axis, and then the negative of the highest.
        moments: For the points that its lower ranks first held, and for those of its upper ranks:
            their weight, and then their weighted sum along each axis.
    """

    ends: Floats
    moments: Floats

    @classmethod
    def of(
        cls, count: int, slots: Indices, points: Indices, weights: Floats, is_upper: Flags
    ) -> _Spread:
        """That of the ``points`` here, which belong to the spans ``slots`` of ``count``."""
        ends = np.full((count, 2 * points.shape[1]), np.inf)
        for slot in np.flatnonzero(np.bincount(slots)):
            own = points[slots == slot].T
            ends[slot] = [*map(np.min, own), *(-np.max(column) for column in own)]
        halves_of = 2 * slots + is_upper
        terms = [weights, *(weights * column for column in points.T)]
        sums = np.transpose([np.bincount(halves_of, term, 2 * count) for term in terms])
        return cls(ends, sums.astype(float).reshape(count, 2, -1))

    @classmethod
    def joined(cls, spreads: list[_Spread]) -> _Spread:
        ends, moments = zip(*spreads, strict=True)
        return cls(np.min(ends, axis=0), np.sum(moments, axis=0))

    def extents(self) -> tuple[Floats, Floats]:
        """The lowest index and the number of indices, along each axis."""
        low, negative_high = np.hsplit(np.where(np.isinf(self.ends), 0, self.ends), 2)
        return low, 1 - negative_high - low

    def apart(self) -> Floats:
        """How far the middle of the upper ranks' points is beyond that of the lower ranks'."""
        weights, sums = self.moments[..., :1], self.moments[..., 1:]
        middles = sums / np.where(weights > 0, weights, 1)
        return np.where((weights > 0).all(axis=1), middles[:, 1] - middles[:, 0], 0)
