"""The sites of all ranks: sharing them out, and finding those that are near a block or a cell."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi.space import SiteDomain
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Group
from parablocks.comm.bisection import Bisection
from parablocks.comm.query import ask

if TYPE_CHECKING:
    from scipy.spatial import cKDTree

Reply = TypeVar("Reply")
Matches = tuple[Indices, Floats]  # rows of the query, and a point that was found for each

_TICKS = 2**36  # along the longest side, on which the cuts between ranks lie
_TICK_OFFSET = 0.318  # of a tick, so that round numbers do not lie between two
_NEARER = 1 - 1e-13  # than the site, for a point to cut off a corner
_AS_NEAR = 1 + 1e-6  # as the site, for rounding to decide whether it does
_MOST_TIES = 16  # from one rank for one corner; all points of a sphere would be too many


class DistributedSites:
    """Shares points out by a k-d tree whose leaves are the ranks. It is all collective.

    ``columns`` are the points and then their payloads. This rank gets its distinct ``sites``, the
    ``counts`` of the points that coincide at each, and the ``payloads`` of the least of those.
    """

    def __init__(self, group: Group, space: SiteDomain, columns: list[Array]) -> None:
        self.group, self.space = group, space
        ticks = self._ticks(columns[0])
        places = ticks if group.size > 1 else ticks[:0]
        self._split = Bisection(group, places, np.ones(len(places)))
        with perf.phase("redistribute"):
            owners = self._split.touching(ticks, ticks)
            shares = {rank: [column[rows] for column in columns] for rank, rows in owners}
            received = [[column[:0] for column in columns], *group.exchange(shares).values()]
            points, *payloads = map(np.concatenate, zip(*received, strict=True))
            order, ticks = _in_order(points, payloads), self._ticks(points)
            by_tick = np.lexsort(ticks[order].T[::-1])
            firsts = np.flatnonzero(np.diff(ticks[order[by_tick]], axis=0, prepend=-1).any(axis=1))
            counts = np.zeros(len(points), np.int64)
            counts[by_tick[firsts]] = np.diff(firsts, append=len(points))
            rows = order[counts > 0]
            self.sites, self.counts = points[rows], counts[counts > 0]
            self.payloads = [payload[rows] for payload in payloads]

    @perf.phase("halo")
    def within(self, boxes: Floats, most: Indices) -> list[Floats | None]:
        """All points and images in each box; ``None`` if a rank has over the ``most`` there."""

        def answer(shift: Floats, boxes: Floats, most: Indices) -> list[Floats | None]:
            images = self.sites + shift
            inside = (((images >= low) & (images <= high)).all(axis=1) for low, high in boxes)
            return [images[i] if i.sum() <= n else None for i, n in zip(inside, most, strict=True)]

        found: dict[int, list[Floats]] = {row: [] for row in range(len(boxes))}
        for rows, replies in self._ask(boxes[:, 0], boxes[:, 1], answer, boxes, most):
            for row, reply in zip(rows.tolist(), replies, strict=True):
                if reply is None:
                    found.pop(row, None)
                elif row in found:
                    found[row].append(reply)
        return [np.concatenate(found[row]) if row in found else None for row in range(len(boxes))]

    @perf.phase("round")
    def nearest_points(self, corners: Floats, radii: Floats, with_ties: bool) -> Matches:
        """Rows of ``corners``, and points within their radius, or ``with_ties`` about on it."""
        most, share = (_MOST_TIES, 1.0) if with_ties else (1, _NEARER)

        def answer(shift: Floats, corners: Floats, radii: Floats) -> Matches:
            places, wanted = corners - shift, range(1, most + 1)
            distances, nearest = self._tree.query(places, wanted, distance_upper_bound=radii.max())
            rows, columns = np.nonzero(distances < share * radii[:, None])
            return rows, self.sites[nearest[rows, columns]] + shift

        return self._in_balls(corners, _AS_NEAR * radii if with_ties else radii, answer)

    @perf.phase("round")
    def close_points(self, places: Floats, radius: float) -> Matches:
        """Rows of ``places``, and all the points within ``radius`` of them."""

        def answer(shift: Floats, places: Floats, _: Floats) -> Matches:
            found = self._tree.query_ball_point(places - shift, radius)
            rows = np.arange(len(places)).repeat(list(map(len, found)))
            return rows, self.sites[np.fromiter(itertools.chain(*found), np.int64)] + shift

        return self._in_balls(places, np.full(len(places), radius), answer)

    def _in_balls(self, centres: Floats, radii: Floats, answer: Callable[..., Matches]) -> Matches:
        """What ``answer`` finds on each rank that the balls reach."""
        nothing = np.zeros(0, int), centres[:0]
        lows, highs = centres - radii[:, None], centres + radii[:, None]
        search = answer if len(self.sites) else lambda *_: nothing
        replies = self._ask(lows, highs, search, centres, radii)
        found = [(rows[some], points) for rows, (some, points) in replies]
        rows, points = map(np.concatenate, zip(nothing, *found, strict=True))
        return rows, points

    @cached_property
    def _tree(self) -> cKDTree:
        from scipy.spatial import cKDTree

        return cKDTree(self.sites, balanced_tree=False)

    def _ask(
        self, lows: Floats, highs: Floats, answer: Callable[..., Reply], *columns: Array
    ) -> Iterator[tuple[Indices, Reply]]:
        """The rows whose boxes reach an image of a rank, and its ``answer(shift, *columns)``."""
        requests = []
        for shift in self.space.shifts():
            low, high = lows - shift, highs - shift
            near = np.flatnonzero(((low <= self.space.high) & (high >= self.space.low)).all(axis=1))
            first, last = self._ticks(low[near]) - 1, self._ticks(high[near]) + 1
            for rank, some in self._split.touching(first, last):
                rows = near[some]
                requests.append((rank, rows, (shift, *(column[rows] for column in columns))))
        return ask(self.group, requests, lambda request: answer(*request))

    def _ticks(self, points: Floats) -> Indices:
        """The integer coordinates of ``points``, on which the cuts between ranks lie."""
        low, high, unit = self.space.low, self.space.high, self.space.sides.max() / _TICKS
        return np.asarray((np.clip(points, low, high) - low) / unit + _TICK_OFFSET, np.int64)


def _in_order(points: Floats, payloads: list[Array]) -> Indices:
    """The order by x, y and z. Ties go by payloads, and not by the rank that they came from."""
    order = np.lexsort(points.T[::-1])
    repeats = ~np.diff(points[order], axis=0).any(axis=1)
    tied = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
    if len(tied):
        rows = order[tied]
        tables = [table[rows].reshape(len(rows), -1) for table in (points, *payloads)]
        tables += [np.signbit(table) for table in tables if table.dtype.kind == "f"]
        order[tied] = rows[np.lexsort([column for table in tables for column in table.T][::-1])]
    return order
