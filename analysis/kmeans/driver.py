"""Lloyd's algorithm ("Least Squares Quantization in PCM", 1982), in one reduction a step.

The rows are scaled and the first centres are chosen. Each iteration then assigns every row to its
nearest centre, and moves each centre to the exact mean of its rows.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parablocks import perf
from parablocks.analysis.kmeans.exact import ALL_PLACES, near_zero, places_for, quotients
from parablocks.analysis.kmeans.packed_rows import PackedRows
from parablocks.analysis.kmeans.seeding import first_centres
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory

# Rows are scaled until their length is about 2 to this power. Their squares then just stay finite,
# which leaves the most room below for those of small differences.
_LARGEST_EXPONENT = 508
_LEAST_SIZE = 2.0**-520  # after that scaling, for a square to keep ten digits


@dataclass(frozen=True)
class Clusters:
    """What ``kmeans`` finds. All but the labels are the same on every rank.

    Attributes:
        labels: The cluster of each of this rank's rows; -1 for one that is not finite.
        centres: The mean of each cluster's rows.
        sizes: The number of each cluster's rows.
        inertias: Each cluster's sum of squared distances, after standardising if that was done.
        iterations: The number of iterations that were made.
    """

    labels: NDArray[np.int32]
    centres: Floats
    sizes: Indices
    inertias: Floats
    iterations: int


@perf.phase("k-means")
def kmeans(
    group: Group,
    rows: Array,
    k: int,
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    iterations: int = 50,
    tolerance: float = 0.0,
    standardise: bool = False,
    counted: Flags | None = None,
    origin: Floats | None = None,
) -> Clusters:
    """Group the rows of all ranks into ``k`` clusters. Collective.

    A cluster that loses all its rows keeps its centre.

    Args:
        group: The ranks.
        rows: This rank's samples, of shape (n, dimension).
        k: The number of clusters.
        start: The first centres, of shape (k, dimension). By default they are drawn at random.
        seed: Another number gives another such draw.
        iterations: The greatest number of iterations to make.
        tolerance: The iterations end once no more than this share of the rows change cluster.
        standardise: Whether each column is first scaled to a standard deviation of 1.
        counted: For each row, whether it counts towards the centres; by default all do. A row
            that does not, such as a ghost, still gets a label.
        origin: A row that the caller has subtracted from all ``rows``, to keep large integers
            exact. It is not subtracted from ``start``, and is added back to the centres.
    """
    _check(group, rows, k, counted)
    if origin is None:
        is_counted = np.ones(len(rows), bool) if counted is None else counted
        [rows], origin = near_zero(group, [rows], [is_counted], rows.shape[1])
    packed = PackedRows(rows, counted)
    if (total := group.allreduce(packed.counted_rows)) < k:
        raise InputError(f"There are {total} rows without NaN, too few for {k} clusters. Lower K.")
    given = None if start is None else _checked_start(start, k, rows.shape[1]) - origin
    scaling = _normalise(group, packed, total, standardise, given)
    if given is None:
        centres = first_centres(group, packed, k, seed)
    else:
        centres = (given - scaling.offsets) * scaling.factors

    sums = np.zeros((*centres.shape, len(scaling.places)), np.int64)
    sizes = np.zeros(k, int)
    for done in itertools.count():
        perf.progress.report(done / max(iterations, 1), "Iterating")
        moves = group.allreduce(packed.assign(centres, scaling.places))
        gains, arrivals = moves[:, -1, 0], moves[:, -1, 1]
        if done >= iterations or (done and arrivals.sum() <= tolerance * total):
            break
        sums, sizes = sums + moves[:, :-1], sizes + gains
        moved = moves.any(axis=(1, 2)) & (sizes > 0)
        centres[moved] = quotients(sums[moved], scaling.places, sizes[moved, None])

    spreads = group.allreduce(packed.spreads(k))
    inertias = quotients(spreads[:, :-1], ALL_PLACES, exponent=-2 * scaling.exponent)
    centres = centres / scaling.factors + scaling.offsets + origin
    return Clusters(packed.labels, centres, spreads[:, -1], inertias, done)


def _check(group: Group, rows: Array, k: int, counted: Flags | None) -> None:
    if rows.ndim != 2 or not rows.shape[1] or rows.dtype.kind not in "biuf":
        raise InputError(f"The rows must be a table of numbers, not {rows.dtype} of {rows.shape}.")
    if counted is not None and (counted.shape != (len(rows),) or counted.dtype != bool):
        raise InputError(f"There are {len(rows)} rows, and 'counted' needs a boolean for each.")
    if not group.same(length := rows.shape[1]):
        raise InputError(f"The ranks' rows differ in length: rank {group.rank}'s is {length}.")
    if k < 1:
        raise InputError(f"The number of clusters is {k} and must be 1 or more.")
    require_memory(group, len(rows) * (16 * length + 48), "Clustering")


def _checked_start(start: ArrayLike, k: int, dimension: int) -> Floats:
    centres = np.array(start, float)
    if centres.size != k * dimension or not np.isfinite(centres).all():
        raise InputError(
            f"{k} clusters in {dimension} dimensions need {k * dimension} finite numbers to start "
            f"from, and there are {np.isfinite(centres).sum()}."
        )
    return centres.reshape(k, dimension)


@dataclass(frozen=True)
class _Scaling:
    """Rows have become ``(row - offsets) * factors``, and their sums need ``places``.

    Distances are ``2**exponent`` times those that the result is to speak of.
    """

    offsets: Floats
    factors: Floats
    exponent: int
    places: range


def _normalise(
    group: Group, packed: PackedRows, total: int, standardise: bool, start: Floats | None
) -> _Scaling:
    """Standardise the rows if that is asked for, and scale them by a power of two."""
    ends = group.allreduce(packed.ends(), np.minimum)
    low, high = ends[0], -ends[1]
    if standardise:
        offsets, factors = _standardise(group, packed, total, low, high)
        ends = group.allreduce(packed.ends(), np.minimum)
        constants = np.zeros(packed.dimension)
    else:
        constants = offsets = np.where(low == high, low, 0)  # they add nothing to any distance
        factors = np.ones(packed.dimension)
    varies, smallest = ends[0] < -ends[1], ends[2]
    sizes = np.where(varies, np.abs(ends[:2]).max(axis=0), 0)
    largest = sizes.max()
    if start is not None:
        largest = max(largest, np.abs((start - offsets) * factors).max())
    length_exponent = math.frexp(largest)[1] + (packed.dimension.bit_length() + 1) // 2
    exponent = min(_LARGEST_EXPONENT - length_exponent, 1000 - math.frexp(factors.max())[1])
    packed.rescale(constants, np.full(packed.dimension, 2.0**exponent))

    least = smallest[varies].min(initial=sizes.max()) * 2.0**exponent
    has_huge = np.abs([low, high])[:, varies].max(initial=0) > 2.0**_LARGEST_EXPONENT
    if has_huge and sizes.max() > 0 and least < _LEAST_SIZE:
        raise InputError(
            f"Beside values of about {np.abs([low, high]).max():.0e}, the others are too small to "
            "be told apart. If those stand for missing data, make them NaN."
        )
    places = places_for(max(least, math.ulp(0)), sizes.max() * 2.0**exponent)
    return _Scaling(offsets, factors * 2.0**exponent, exponent, places)


def _standardise(
    group: Group, packed: PackedRows, total: int, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """Give each coordinate a deviation of 1. Returns what was taken off, and the factors."""
    offsets = np.clip(0, low, high)  # no larger than any value, so that none loses a digit
    sizes = np.maximum(high - offsets, offsets - low)
    factors = np.ldexp(1.0, -np.maximum(np.frexp(sizes)[1], -960))
    packed.rescale(offsets, factors)
    means, squares = quotients(group.allreduce(packed.moments()), ALL_PLACES, total)
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    deviations[deviations == 0] = 1
    packed.rescale(0 * offsets, 1 / deviations)
    return offsets, factors / deviations
