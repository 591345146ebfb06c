"""What ranks ask each other for: the points round a block, and those that would cut a cell."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi.space import KdSplit, SiteDomain
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Group
from parablocks.comm.query import ask

if TYPE_CHECKING:
    from scipy.spatial import cKDTree

Reply = TypeVar("Reply")
Matches = tuple[Indices, Floats]  # rows of the query, and a point that was found for each

_NEARER = 1 - 1e-13  # than the site, for a point to cut off a corner
_AS_NEAR = 1 + 1e-6  # as the site, for rounding to decide whether it does
_MOST_TIES = 16  # from one rank for one corner; all points of a sphere would be too many


class DistributedSites:
    """Searches among all ranks' sites, of which ``sites`` are here. The methods are collective."""

    def __init__(self, group: Group, space: SiteDomain, split: KdSplit, sites: Floats) -> None:
        self.group, self.space, self._split, self.sites = group, space, split, sites

    @perf.phase("halo")
    def within(self, boxes: Floats, most: Indices) -> list[Floats | None]:
        """All points and images in each box; ``None`` if a rank has over the ``most`` there."""

        def answer(shift: Floats, boxes: Floats, most: Indices) -> list[Floats | None]:
            images = self.sites + shift
            inside = (((images >= low) & (images <= high)).all(axis=1) for low, high in boxes)
            return [images[i] if i.sum() <= n else None for i, n in zip(inside, most, strict=True)]

        found: list[list[Floats]] = [[] for _ in boxes]
        crowded = set()
        for rows, replies in self._ask(boxes[:, 0], boxes[:, 1], answer, boxes, most):
            for row, reply in zip(rows.tolist(), replies, strict=True):
                if reply is None:
                    crowded.add(row)
                else:
                    found[row].append(reply)
        return [None if row in crowded else np.concatenate(own) for row, own in enumerate(found)]

    @perf.phase("round")
    def nearer_points(self, corners: Floats, radii: Floats) -> Matches:
        """Rows of ``corners``, and points that are nearer to them than their radius."""

        def answer(shift: Floats, corners: Floats, radii: Floats) -> Matches:
            distances, nearest = self._tree.query(corners - shift, distance_upper_bound=radii.max())
            rows = np.flatnonzero(distances < _NEARER * radii)
            return rows, self.sites[nearest[rows]] + shift

        return self._in_balls(corners, radii, answer)

    @perf.phase("round")
    def tied_points(self, corners: Floats, radii: Floats) -> Matches:
        """Rows of ``corners``, and points that are about as near to them as their radius."""

        def answer(shift: Floats, corners: Floats, radii: Floats) -> Matches:
            distances, nearest = self._tree.query(
                corners - shift, _MOST_TIES, distance_upper_bound=radii.max()
            )
            rows, columns = np.nonzero(distances < radii[:, None])
            return rows, self.sites[nearest[rows, columns]] + shift

        return self._in_balls(corners, _AS_NEAR * radii, answer)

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
        requests = [
            (rank, rows, (shift, *(column[rows] for column in columns)))
            for rank, shift, rows in self._split.touching(lows, highs)
        ]
        return ask(self.group, requests, lambda request: answer(*request))
