"""Lloyd's iterations, with one reduction each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parablocks import perf
from parablocks.analysis.grid import Floats
from parablocks.analysis.kmeans.points import Points
from parablocks.analysis.kmeans.seeding import first_centres
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.sums import FOLDS, grids_for, totals
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.perf import progress

_APART = 2**16  # units of the sums, by which centres must differ to mean something


@dataclass(frozen=True)
class Clusters:
    """``labels`` are those of this rank's rows; -1 for one that is not finite. The rest is global.

    ``inertias`` sum each cluster's squared distances, after standardising if that was asked for.
    """

    labels: NDArray[np.int32]
    centres: Floats
    sizes: Indices
    inertias: Floats
    iterations: int


@perf.phase("k-means")
def kmeans(
    group: Group,
    rows: NDArray[Any],
    k: int,
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    iterations: int = 50,
    tolerance: float = 0.0,
    standardise: bool = False,
    counted: NDArray[np.bool_] | None = None,
) -> Clusters:
    """All ranks' ``rows`` in ``k`` clusters, from the centres ``start`` or seeded ones. Collective.

    It ends once no more than the share ``tolerance`` of the rows change their cluster. A cluster
    that loses all its rows keeps its centre. Rows that are not ``counted`` are only labelled.
    """
    _check(group, rows, k, counted)
    points = Points(rows, counted)
    if (total := group.allreduce(points.weight)) < k:
        raise InputError(f"There are {total} rows without NaN, too few for {k} clusters. Lower K.")
    offsets, factors, reach = _normalise(group, points, total, standardise)
    grids = grids_for(2 * reach, total)
    if start is None:
        centres = first_centres(group, points, k, seed)
    else:
        centres = (_checked_start(start, k, rows.shape[1]) - offsets) * factors
    distinct = len(np.unique(centres, axis=0))

    sums, done = np.zeros((k, rows.shape[1] + 1, FOLDS)), 0
    while True:
        progress.report(done / max(iterations, 1), "Iterating")
        moves = group.allreduce(points.assign(centres, grids))
        if done >= iterations or (done and moves[:, -1, 1].sum() <= tolerance * total):
            break
        sums, done = sums + moves, done + 1
        np.divide(totals(sums[:, :-1], grids), sums[:, -1, :1], centres, where=sums[:, -1, :1] > 0)

    if done and len(np.unique(np.rint(centres / (_APART * _unit(grids))), axis=0)) < distinct:
        raise InputError(
            f"Beside values of about {(reach / factors).max():.0e}, the others are too small to be "
            "told apart. If those stand for missing data, make them NaN."
        )
    squares = grids_for(group.allreduce(points.farthest(), max), total)
    spreads, factor = group.allreduce(points.spreads(k, squares)), 1 if standardise else factors[0]
    with np.errstate(over="ignore"):
        inertias = totals(spreads, squares) / factor / factor
    sizes = spreads[:, FOLDS].astype(int)
    return Clusters(points.labels, centres / factors + offsets, sizes, inertias, done)


def _unit(grids: tuple[float, ...]) -> float:
    """What a term's last part is a multiple of."""
    return float(np.spacing(grids[-1]) / grids[0])


def _check(group: Group, rows: NDArray[Any], k: int, counted: NDArray[np.bool_] | None) -> None:
    if rows.ndim != 2 or not rows.shape[1] or rows.dtype.kind not in "biuf":
        raise InputError(f"The rows must be a table of numbers, not {rows.dtype} of {rows.shape}.")
    if counted is not None and (counted.shape != (len(rows),) or counted.dtype != bool):
        raise InputError(f"There are {len(rows)} rows, and 'counted' needs a boolean for each.")
    if not group.same(rows.shape[1]):
        raise InputError(
            f"The ranks' rows differ in length: rank {group.rank}'s is {rows.shape[1]}."
        )
    if k < 1:
        raise InputError(f"The number of clusters is {k} and must be 1 or more.")
    require_memory(group, len(rows) * (16 * rows.shape[1] + 48), "Clustering")


def _checked_start(start: ArrayLike, k: int, dimension: int) -> Floats:
    centres = np.array(start, float)
    if centres.size != k * dimension or not np.isfinite(centres).all():
        raise InputError(
            f"{k} clusters in {dimension} dimensions need {k * dimension} finite numbers to start "
            f"from, and there are {np.isfinite(centres).sum()}."
        )
    return centres.reshape(k, dimension)


def _normalise(
    group: Group, points: Points, total: int, standardise: bool
) -> tuple[Floats, Floats, float]:
    """Bring the rows near 0 and to a size near 1, so that no square overflows and sums keep their
    digits. Returns what was taken off, the factors, and the largest coordinate that is left."""
    low, high = group.allreduce(points.ends(), np.minimum) * [[1], [-1]]
    offsets = np.clip(0, low, high)  # no larger than any value, so that none loses a digit
    sizes = np.maximum(high - offsets, offsets - low)
    exponents = np.frexp(sizes if standardise else np.full(len(sizes), sizes.max()))[1]
    factors = np.ldexp(1.0, -np.maximum(exponents, -1000))
    points.rescale(offsets, factors)
    if not standardise:
        return offsets, factors, 1.0
    means, squares = (
        totals(group.allreduce(points.moments(grids_for(2, total))), grids_for(2, total)) / total
    )
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    deviations[deviations == 0] = 1
    points.rescale(0 * offsets, 1 / deviations)
    return offsets, factors / deviations, float(1 / deviations.min())
