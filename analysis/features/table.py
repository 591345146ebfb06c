"""The table of features, from the tallies of their parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from parablocks.analysis.features import tallies
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.numbering import Parts
from parablocks.analysis.features.tallies import (
    COLUMNS,
    HIGH,
    LEAST,
    LOW,
    MAXIMUM,
    MINIMUM,
    MOMENTS,
    SIZE,
    TOTAL,
)
from parablocks.analysis.grid import Floats, Grid
from parablocks.analysis.worklets.bits import Bits
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.intrinsics import as_int
from parablocks.analysis.worklets.jit import inline, kernel
from parablocks.analysis.worklets.sums import FOLDS, grids_for
from parablocks.comm import Box
from parablocks.comm.domain import Domain


class FeatureTable(NamedTuple):
    """A row for each feature. ``bounds`` are as VTK's, round its samples. Positions are x, y, z."""

    sizes: Indices
    volumes: Floats
    centroids: Floats
    bounds: Floats
    minima: Floats
    maxima: Floats
    integrals: Floats

    @classmethod
    def empty(cls, count: int) -> FeatureTable:
        shapes = (), (3,), (6,), (), (), ()
        return cls(np.empty(count, np.int64), *(np.empty((count, *shape)) for shape in shapes))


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
        self.columns = COLUMNS if grid.is_uniform else tallies.WIDEST
        self._ticks = [ticks - float(ticks[0]) for ticks in grid.ticks[::-1]]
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
        places = [ticks[at] for ticks, at in zip(self._ticks, indices, strict=True)]
        factors = zip([np.ones(1), *places, values], self._grids[1:], strict=True)
        more = (tally(z * y * x * factor, grids)[:, TOTAL:] for factor, grids in factors)
        return whose, np.hstack([rows, *more])

    def describe(self, parts: Parts, out: FeatureTable) -> None:
        """Write the features' rows to the first of ``out``."""
        grid, sides = self._grid, self._grid.basis[:, ~self._grid.flat]
        periods = [np.ptp(grid.closed_ticks(2 - axis, True)) for axis in range(3)]
        frame = _Frame(
            tuple(self._ticks),
            np.where(self._domain.periodic, periods, 0.0),
            grid.origin + grid.basis @ [ticks[0] for ticks in grid.ticks],
            np.ascontiguousarray(grid.basis[:, ::-1], float),
            float(np.sqrt(np.linalg.det(sides.T @ sides))),
            np.array([grids[0] for grids in self._grids]),
        )
        _describe(parts, frame, np.empty((3, tallies.WIDEST)), np.empty((3, 3)), out)


class _Frame(NamedTuple):
    """By the array's axes. ``scales`` are those of the sums, and ``unit`` is a sample's volume."""

    ticks: tuple[Floats, ...]
    periods: Floats
    origin: Floats
    basis: Floats
    unit: float
    scales: Floats


@inline
def _clear(tally: Floats) -> None:
    for column in range(len(tally)):
        tally[column] = np.inf if column < LEAST else 0.0


@inline
def _join(tally: Floats, other: Floats) -> None:
    for column in range(LEAST):
        tally[column] = min(tally[column], other[column])
    for column in range(LEAST, len(other)):
        tally[column] += other[column]


@inline
def _sum(tally: Floats, frame: _Frame, number: int) -> float:
    """That of the values; or from 1, one of those that an uneven grid adds."""
    at = TOTAL + FOLDS * number
    return float((tally[at + 2] + tally[at + 1] + tally[at]) / frame.scales[number])


@inline
def _unwrap(
    parts: Parts, f: int, axis: int, frame: _Frame, room: Floats, weight: float, place: Floats
) -> None:
    """Move the lower half of a feature that lies across the face, but not across the middle."""
    lower, upper, ticks, period = room[1], room[2], frame.ticks[axis], frame.periods[axis]
    _clear(lower)
    _clear(upper)
    for n in parts.order[parts.starts[f] : parts.starts[f + 1]]:
        _join(upper if parts.rows[n, LOW + axis] >= len(ticks) // 2 else lower, parts.rows[n])
    top, bottom = -lower[HIGH + axis], upper[LOW + axis]
    if bottom - top > 1 and len(ticks) > 1:
        moved = lower[SIZE] if parts.rows.shape[1] == COLUMNS else _sum(lower, frame, 1)
        place[0] = (place[0] + period * moved / weight) % period
        place[1], place[2] = ticks[as_int(bottom)], ticks[as_int(top)] + period


@kernel
def _describe(parts: Parts, frame: _Frame, room: Floats, places: Floats, out: FeatureTable) -> None:
    """``places`` has a feature's centre and its two ends along each axis."""
    is_even = parts.rows.shape[1] == COLUMNS
    for f in range(len(parts.starts) - 1):
        whole = parts.rows[parts.order[parts.starts[f]]]
        if parts.starts[f + 1] - parts.starts[f] > 1:
            whole = room[0]
            _clear(whole)
            for n in parts.order[parts.starts[f] : parts.starts[f + 1]]:
                _join(whole, parts.rows[n])
        weight = whole[SIZE] if is_even else _sum(whole, frame, 1)
        for axis in range(3):
            ticks, place = frame.ticks[axis], places[axis]
            place[0] = (whole[MOMENTS + axis] if is_even else _sum(whole, frame, 2 + axis)) / weight
            place[1], place[2] = (
                ticks[as_int(whole[LOW + axis])],
                ticks[as_int(-whole[HIGH + axis])],
            )
            if frame.periods[axis] and place[1] == 0 and place[2] == ticks[-1]:
                _unwrap(parts, f, axis, frame, room, weight, place)
        for xyz in range(3):
            centre = low = high = frame.origin[xyz]
            for axis in range(3):
                step = frame.basis[xyz, axis]
                one, other = step * places[axis, 1], step * places[axis, 2]
                centre += step * places[axis, 0]
                low, high = low + min(one, other), high + max(one, other)
            out.centroids[f, xyz] = centre
            out.bounds[f, 2 * xyz], out.bounds[f, 2 * xyz + 1] = low, high

        least, most = whole[MINIMUM], -whole[MAXIMUM]
        infinite = (least if np.isinf(least) else 0.0) + (most if np.isinf(most) else 0.0)
        integral = frame.unit * _sum(whole, frame, 0 if is_even else 5)
        out.sizes[f], out.volumes[f] = whole[SIZE], frame.unit * weight
        out.minima[f], out.maxima[f] = least, most
        out.integrals[f] = integral if infinite == 0 else infinite
