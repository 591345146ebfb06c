"""What ranks ask each other for: the points round a block, and those that would cut a cell."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi.space import Split
from parablocks.base.types import Floats, Indices
from parablocks.comm import Group

_NEARER = 1 - 1e-13  # than the site, for a point to cut off a corner
_AS_NEAR = 1 + 1e-6  # as the site, for rounding to decide whether it does
_MOST_RIVALS = 16  # from one rank for one corner; all points of a sphere would be too many


class Neighbourhood:
    """``sites`` are this rank's. The methods are collective."""

    def __init__(self, group: Group, split: Split, sites: Floats) -> None:
        self._group, self._split, self._sites = group, split, sites

    @perf.phase("halo")
    def within(self, boxes: Floats, most: Indices) -> list[Floats | None]:
        """All points and images in each box; ``None`` if a rank has over the ``most`` there."""

        def answer(shift: Floats, boxes: Floats, most: Indices) -> list[Floats | None]:
            images = self._sites + shift
            inside = (((images >= low) & (images <= high)).all(axis=1) for low, high in boxes)
            return [images[i] if i.sum() <= n else None for i, n in zip(inside, most, strict=True)]

        found: list[list[Any]] = [[] for _ in boxes]
        for rows, replies in self._asked(boxes[:, 0], boxes[:, 1], answer, boxes, most):
            for row, reply in zip(rows, replies, strict=True):
                found[row].append(reply)
        return [None if any(r is None for r in each) else np.concatenate(each) for each in found]

    @perf.phase("round")
    def intruders(self, corners: Floats, radii: Floats) -> tuple[Indices, Floats]:
        """Rows of ``corners``, and points that are nearer to them than their radius."""

        def answer(shift: Floats, corners: Floats, radii: Floats) -> tuple[Indices, Floats]:
            distances, nearest = self._tree.query(corners - shift, distance_upper_bound=radii.max())
            rows = np.flatnonzero(distances < _NEARER * radii)
            return rows, self._sites[nearest[rows]] + shift

        return self._in_balls(corners, radii, answer)

    @perf.phase("round")
    def rivals(self, corners: Floats, radii: Floats) -> tuple[Indices, Floats]:
        """Rows of ``corners``, and points that are about as near to them as their radius."""

        def answer(shift: Floats, corners: Floats, radii: Floats) -> tuple[Indices, Floats]:
            distances, nearest = self._tree.query(
                corners - shift, _MOST_RIVALS, distance_upper_bound=radii.max()
            )
            rows, columns = np.nonzero(distances < radii[:, None])
            return rows, self._sites[nearest[rows, columns]] + shift

        return self._in_balls(corners, _AS_NEAR * radii, answer)

    @perf.phase("round")
    def beside(self, places: Floats, radius: float) -> tuple[Indices, Floats]:
        """Rows of ``places``, and all the points within ``radius`` of them."""

        def answer(shift: Floats, places: Floats, _: Floats) -> tuple[Indices, Floats]:
            found = self._tree.query_ball_point(places - shift, radius)
            rows = np.arange(len(places)).repeat(list(map(len, found)))
            return rows, self._sites[np.fromiter(itertools.chain(*found), np.int64)] + shift

        return self._in_balls(places, np.full(len(places), radius), answer)

    def _in_balls(
        self, centres: Floats, radii: Floats, answer: Callable[..., Any]
    ) -> tuple[Indices, Floats]:
        nothing, ends = (
            (np.zeros(0, int), centres[:0]),
            (centres - radii[:, None], centres + radii[:, None]),
        )
        heard = self._asked(
            *ends, answer if len(self._sites) else lambda *_: nothing, centres, radii
        )
        found = [(rows[some], points) for rows, (some, points) in heard]
        rows, points = map(np.concatenate, zip(nothing, *found, strict=True))
        return rows, points

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._sites, balanced_tree=False)

    def _asked(
        self, lows: Floats, highs: Floats, answer: Callable[..., Any], *columns: Any
    ) -> Iterator[tuple[Indices, Any]]:
        """The rows whose boxes reach an image of some rank, and its answer to their columns."""
        asked = defaultdict(list)
        for rank, shift, rows in self._split.touching(lows, highs):
            asked[rank].append((shift, rows))
        questions = {
            rank: [(shift, *(column[rows] for column in columns)) for shift, rows in some]
            for rank, some in asked.items()
        }
        heard = self._group.exchange(questions)
        answers = {rank: [answer(*each) for each in some] for rank, some in heard.items()}
        for rank, replies in self._group.exchange(answers).items():
            yield from (
                (rows, reply) for (_, rows), reply in zip(asked[rank], replies, strict=True)
            )
