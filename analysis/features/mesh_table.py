"""The tallies of a mesh's components, and the table of features that they add up to.

A tally has the columns of ``tallies`` as far as ``SIZE``, but its bounds are keys of x, y and z,
and ``FIRST`` is a sample on the rank that made it. Sums follow, as ``sums`` keeps them: of the
volume, of the integral, and of the volume's moments. On a sphere those are of three directions too.
"""

from __future__ import annotations

import numpy as np

from parablocks import perf
from parablocks.analysis.features import sums
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.joining import FeatureTallies
from parablocks.analysis.features.table import FeatureTable
from parablocks.analysis.features.tallies import FIRST, HIGH, LOW, MAXIMUM, MINIMUM, SIZE
from parablocks.analysis.keys import (
    GREATEST_KEY,
    LEAST_KEY,
    Keys,
    exact_type,
    key_of,
    keys_of,
    numbers_of,
)
from parablocks.base.types import Array, DType, Flags, Floats, Indices
from parablocks.datamodel.coordinates import FULL_CIRCLE, CoordinateSystem, directions
from parablocks.datamodel.meshes.selection import SampleSelection
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, raw, scratch_words
from parablocks.worklets.jit import inline, kernel

_SUMS = SIZE + 1
_NO_SAMPLE = np.array(32 * b"\xff")  # a sort key after all others


class MeshMeasures:
    """How the features of a mesh with these ``bounds`` are measured. Its values are ``dtype``."""

    def __init__(self, dtype: DType, system: CoordinateSystem, bounds: Floats) -> None:
        self.value_type, self._system, self._bounds = exact_type(dtype), system, bounds
        self.columns = _SUMS + sums.WIDTH * (8 if system.is_geographic else 5)

    @property
    def periods(self) -> Floats:
        """The vectors by which space repeats itself, as rows. Only longitudes do."""
        if self._system.is_geographic:
            return np.array([[FULL_CIRCLE, 0.0, 0.0]])
        return np.zeros((0, 3))

    @perf.phase("measure")
    def tally(
        self, samples: SampleSelection, labels: Labels, count: int, values: Array
    ) -> tuple[Indices, Array]:
        """The tally of each of ``count`` labels, and the sort key of its first sample.

        A label may have no samples, and a sample may have the label -1.
        """
        rows, candidates = self.tally_at(samples.positions, samples.volumes, labels, count, values)
        candidates[rows[rows[:, SIZE] > 0, FIRST]] = True
        some = np.flatnonzero(candidates)
        keys, firsts = samples.sort_keys(some), np.full(count, _NO_SAMPLE)
        order = np.lexsort((keys, labels[some]))
        least = order[np.diff(labels[some[order]], prepend=-1) != 0]
        firsts[labels[some[least]]] = keys[least]
        return rows, firsts

    def tally_at(
        self, positions: Floats, volumes: Floats, labels: Labels, count: int, values: Array
    ) -> tuple[Indices, Flags]:
        """The tallies of samples with three rows of ``positions``; and which lie at a first one."""
        rows = np.zeros((count, self.columns), np.int64)
        rows[:, LOW:HIGH] = rows[:, MINIMUM] = GREATEST_KEY
        rows[:, HIGH:MINIMUM] = rows[:, MAXIMUM] = LEAST_KEY
        values = values.astype(self.value_type)
        values += 0  # which turns -0.0 into 0.0
        x, y, z = positions
        ties = np.zeros(len(labels), bool)
        _tally_extremes(labels, keys_of(values), x, y, z, rows, ties)

        factors = [volumes[:0], values.astype(float, copy=False), x, y, z]
        if self._system.is_geographic:
            factors.extend(np.ascontiguousarray(directions(x, y).T))
        for column, factor in zip(range(_SUMS, self.columns, sums.WIDTH), factors, strict=True):
            _add_products(labels, volumes, factor, column, rows)
        return rows, ties

    def describe(self, parts: FeatureTallies, out: FeatureTable) -> None:
        """Compute the rows of the features that have these ``parts``, at the start of ``out``."""
        if not (count := len(parts.starts) - 1):
            return
        parts = parts.in_one()
        rows, starts = parts.rows[parts.order, :_SUMS], parts.starts[:-1]
        least, greatest = np.minimum.reduceat(rows, starts), np.maximum.reduceat(rows, starts)
        ends = np.stack([least[:, LOW:HIGH], greatest[:, HIGH:MINIMUM]], axis=2)
        bounds = numbers_of(ends, np.dtype(float))
        minima = numbers_of(least[:, MINIMUM].copy(), self.value_type)
        maxima = numbers_of(greatest[:, MAXIMUM].copy(), self.value_type)

        totals = np.empty(((self.columns - _SUMS) // sums.WIDTH, count))
        _round_sums(parts, totals)
        volumes, integrals = totals[:2]
        with np.errstate(all="ignore"):
            centroids = np.where(volumes > 0, totals[2:5] / volumes, bounds.mean(axis=2).T).T
            integrals = np.where(np.isinf(minima) | np.isinf(maxima), minima + maxima, integrals)
        if self._system.is_geographic:
            x, y, z = totals[5:]
            centroids[:, :2] = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T
            centroids = self._system.within(centroids, self._bounds)
        sizes = np.add.reduceat(rows[:, SIZE], starts)
        found = sizes, volumes, centroids, bounds.reshape(-1, 6), minima, maxima, integrals
        for column, own in zip(out, found, strict=True):
            column[:count] = own


@inline
def _widen(row: Pointer, low: int, high: int, key: int) -> None:
    row[low], row[high] = min(row[low], key), max(row[high], key)


@kernel
def _tally_extremes(
    labels: Labels, keys: Keys, xs: Floats, ys: Floats, zs: Floats, rows: Indices, ties: Flags
) -> None:
    """Fill in all but the sums. ``ties`` marks the samples that lie where a first one does."""
    row = raw(rows)
    for n in range(len(labels)):
        label = as_int(raw(labels)[n])
        if label < 0:
            continue
        at, x, y, z = label * rows.shape[1], raw(xs)[n] + 0.0, raw(ys)[n] + 0.0, raw(zs)[n] + 0.0
        if key_of(z) <= row[at + LOW + 2]:
            first = row[at + FIRST]
            ahead = z - zs[first] or y - ys[first] or x - xs[first]
            if ahead < 0 or not row[at + SIZE]:
                row[at + FIRST] = n
            elif ahead == 0:
                ties[n] = True
        _widen(row, at + LOW, at + HIGH, key_of(x))
        _widen(row, at + LOW + 1, at + HIGH + 1, key_of(y))
        _widen(row, at + LOW + 2, at + HIGH + 2, key_of(z))
        _widen(row, at + MINIMUM, at + MAXIMUM, raw(keys)[n])
        row[at + SIZE] += 1


@kernel
def _add_products(
    labels: Labels, volumes: Floats, factors: Floats, column: int, rows: Indices
) -> None:
    """Add each volume to the sum at ``column`` of its label; times its factor, if there are any.

    Terms that follow one another mostly have one label and one place. Their digits are added first.
    """
    label = place = -1
    low = middle = high = 0
    for n in range(len(labels)):
        term = raw(volumes)[n] * raw(factors)[n] if len(factors) else raw(volumes)[n]
        own_place, own_low, own_middle, own_high = sums.digits_of(term)
        if raw(labels)[n] != label or own_place != place:
            if label >= 0:
                sums.add(raw(rows), label * rows.shape[1] + column, place, (low, middle, high))
            label, place = as_int(raw(labels)[n]), own_place
            low = middle = high = 0
        low, middle, high = low + own_low, middle + own_middle, high + own_high
    if label >= 0:
        sums.add(raw(rows), label * rows.shape[1] + column, place, (low, middle, high))


@kernel
def _round_sums(parts: FeatureTallies, out: Floats) -> None:
    """``out`` has a row for each sum, and a column for each feature."""
    rows, width, totals = raw(parts.rows), parts.rows.shape[1], scratch_words()
    for feature in range(out.shape[1]):
        begin, end = parts.starts[feature], parts.starts[feature + 1]
        for number in range(len(out)):
            column, top = _SUMS + number * sums.WIDTH, 0
            for part in range(begin, end):
                top = max(top, rows[parts.order[part] * width + column])
            for n in range(sums.WIDTH):
                totals[n] = 0
            for part in range(begin, end):
                sums.join(totals, top, rows, parts.order[part] * width + column, as_int(1))
            out[number, feature] = sums.rounded(totals, top)
