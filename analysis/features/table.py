"""The table of features, from the tallies of their parts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks.analysis.features import tallies
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.tallies import HIGH, LEAST, LOW, MOMENTS, SIZE, TOTAL
from parablocks.analysis.grid import Floats, Grid
from parablocks.analysis.worklets.bits import Bits
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.sums import FOLDS, grids_for, totals
from parablocks.comm import Box
from parablocks.comm.domain import Domain


@dataclass(frozen=True)
class FeatureTable:
    """A row for each feature. ``bounds`` are as VTK's, round its samples. Positions are x, y, z."""

    sizes: Indices
    volumes: Floats
    centroids: Floats
    bounds: Floats
    minima: Floats
    maxima: Floats
    integrals: Floats


class Measures:
    """How the features of one field are measured, whose finite values reach ``largest``.

    Each sample stands for a box with the ``widths`` of its ticks. On an uneven grid a tally has
    five more sums: of the volume, its three moments and the integral. Along a periodic axis, a
    component is tallied in two *halves* of the grid, so that one across the face can be mended.
    """

    def __init__(
        self, grid: Grid, domain: Domain, largest: float, widths: Sequence[Floats] | None = None
    ) -> None:
        self._grid, self._domain = grid, domain
        self._ticks = [ticks - ticks[0] for ticks in grid.ticks[::-1]]
        usual = (np.gradient(t) if len(t) > 1 else np.ones(1) for t in self._ticks)
        self._widths = list(usual if widths is None else widths[::-1])
        heaviest = np.prod([w.max() for w in self._widths])
        bounds = [largest, heaviest, *(heaviest * t[-1] for t in self._ticks), heaviest * largest]
        self._grids = [grids_for(bound, domain.box.size) for bound in bounds]

    def of_block(
        self, members: Bits, labels: Labels, count: int, values: Any, core: Box
    ) -> tuple[Indices, Floats]:
        """The tallies, and the label that each is of."""
        halves, wrapping = 1, np.flatnonzero(self._domain.periodic)
        marks: Any = labels
        for axis in wrapping:
            is_upper = (
                np.ogrid[core.within(self._domain.box)][axis] >= self._domain.shape[axis] // 2
            )
            marks, halves = 2 * marks.astype(np.int64) + is_upper, 2 * halves
        whose = np.arange(count)
        if halves > 1:
            present = np.zeros(halves * count + 1, bool)
            present[marks[members.mask().reshape(marks.shape)]] = True
            whose = np.flatnonzero(present) // halves
            labels = (np.cumsum(present, dtype=np.int32) - 1).take(marks, mode="clip")

        def tally(terms: Any, grids: tuple[float, ...]) -> Floats:
            terms = np.broadcast_to(terms, core.shape) if terms.shape != core.shape else terms
            return tallies.tallied(
                members, labels, len(whose), terms, grids, core, self._grid.shape
            )

        rows = tally(values, self._grids[0])
        if self._grid.is_uniform:
            return whose, rows
        indices = np.ogrid[core.within(self._domain.box)]
        z, y, x = (widths[at] for widths, at in zip(self._widths, indices, strict=True))
        factors = [
            1.0,
            *(ticks[at] for ticks, at in zip(self._ticks, indices, strict=True)),
            values,
        ]
        more = (
            tally(z * y * x * f, g)[:, TOTAL] for f, g in zip(factors, self._grids[1:], strict=True)
        )
        return whose, np.hstack([rows, *more])

    def table(self, whose: Indices, rows: Floats) -> FeatureTable:
        """``whose`` has the feature of each tally, and every feature has some."""
        grid, whole = self._grid, _joined(whose, rows)
        weights, moments, integrals = self._weighed(whole)
        lows, highs = whole[:, LOW].astype(np.int64), -whole[:, HIGH].astype(np.int64)
        ends = np.array(
            [[t[i] for t, i in zip(self._ticks, at.T, strict=True)] for at in (lows, highs)]
        )
        centres = moments.T / weights
        for axis in np.flatnonzero(self._domain.periodic).tolist():
            self._unwrap(axis, whose, rows, weights, centres[axis], ends[:, axis])

        corners = [
            self._placed(ends[list(c), range(3)]) for c in itertools.product((0, 1), repeat=3)
        ]
        minima, maxima = whole[:, tallies.MINIMUM], -whole[:, tallies.MAXIMUM]
        with np.errstate(invalid="ignore"):
            infinite = np.where(np.isinf(minima), minima, 0) + np.where(np.isinf(maxima), maxima, 0)
        sides = grid.basis[:, ~grid.flat]
        unit = np.sqrt(np.linalg.det(sides.T @ sides))
        return FeatureTable(
            sizes=whole[:, SIZE].astype(np.int64),
            volumes=unit * weights,
            centroids=self._placed(centres).T,
            bounds=np.stack([np.min(corners, 0), np.max(corners, 0)], 1).reshape(6, -1).T,
            minima=minima,
            maxima=maxima,
            integrals=np.where(infinite == 0, unit * integrals, infinite),
        )

    def _weighed(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Volumes, moments and integrals, in the ticks' units."""
        if self._grid.is_uniform:
            return rows[:, SIZE], rows[:, MOMENTS], totals(rows[:, TOTAL], self._grids[0])
        parts = rows[:, tallies.COLUMNS :].reshape(len(rows), 5, FOLDS)
        sums = np.array([totals(parts[:, n], grids) for n, grids in enumerate(self._grids[1:])])
        return sums[0], sums[1:4].T, sums[4]

    def _unwrap(
        self,
        axis: int,
        whose: Indices,
        rows: Floats,
        weights: Floats,
        centres: Floats,
        ends: Floats,
    ) -> None:
        """Move the lower half of each feature that lies across the face, but not the middle."""
        size, ticks = self._domain.shape[axis], self._ticks[axis]
        period = np.ptp(self._grid.closed_ticks(2 - axis, True))
        is_upper = rows[:, LOW][:, axis] >= size // 2
        lower, upper = (
            _joined(whose[half], rows[half], len(weights)) for half in (~is_upper, is_upper)
        )
        top, bottom = -lower[:, HIGH][:, axis], upper[:, LOW][:, axis]
        wraps = (ends[0] == 0) & (ends[1] == ticks[-1]) & (bottom - top > 1) & (size > 1)
        centres[wraps] += period * self._weighed(lower[wraps])[0] / weights[wraps]
        centres[wraps] %= period
        ends[:, wraps] = ticks[bottom[wraps].astype(int)], ticks[top[wraps].astype(int)] + period

    def _placed(self, offsets: Floats) -> Floats:
        """Rows of x, y and z, for rows along the array's axes."""
        grid = self._grid
        axes = zip(grid.basis.T, grid.ticks, offsets[::-1], strict=True)
        return np.asarray(grid.origin[:, None] + sum(np.outer(b, t[0] + at) for b, t, at in axes))


def _joined(whose: Indices, rows: Floats, count: int | None = None) -> Floats:
    """A tally for each feature."""
    if count is None and np.array_equal(whose, np.arange(len(whose))):
        return rows
    joined = np.zeros((int(whose.max(initial=-1)) + 1 if count is None else count, rows.shape[1]))
    joined[:, :LEAST], order = np.inf, np.argsort(whose, kind="stable")
    present, firsts = np.unique(whose[order], return_index=True)
    if len(rows):
        joined[present, :LEAST] = np.minimum.reduceat(rows[order, :LEAST], firsts)
        joined[present, LEAST:] = np.add.reduceat(rows[order, LEAST:], firsts)
    return joined
