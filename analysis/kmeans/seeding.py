"""The first centres, after Bahmani et al., "Scalable K-Means++".

A few rounds each draw 2k rows, preferring those far from the ones drawn so far. Every rank then
clusters these few by itself, weighted by the rows that are nearest to each.
"""

from __future__ import annotations

import math

import numpy as np

from parablocks import perf
from parablocks.analysis.kmeans.packed_rows import PackedRows, first_drawn
from parablocks.base.types import Floats
from parablocks.comm import Group, InputError

_ROUNDS = 4
_REFINEMENTS = 10  # of Lloyd's iterations, on the rows that were drawn


@perf.phase("seed")
def first_centres(group: Group, packed: PackedRows, k: int, seed: int) -> Floats:
    """Choose ``k`` centres to start from, the same on all ranks. Collective."""
    random, drawn = np.random.default_rng(seed), np.zeros((0, packed.dimension))
    for count in (1, *[2 * k] * _ROUNDS):
        own = packed.draw(count, int(random.integers(2**63)), is_weighted=len(drawn) > 0)
        new = group.allreduce(own, lambda a, b: first_drawn(np.vstack([a, b]), count))  # noqa: B023
        drawn = np.vstack([drawn, new[:, 1:]])
        packed.label_nearest(drawn, len(drawn) - len(new))
    if (distinct := len(drawn)) < k:
        raise InputError(f"There are {distinct} distinct rows, too few for {k} clusters. Lower K.")
    weights = group.allreduce(packed.spreads(distinct)[:, -1])
    weights = weights / weights.sum()  # so that their products with distances cannot overflow
    return _refined(drawn, weights, drawn[_kmeans_plus_plus(drawn, weights, k, random)])


def _kmeans_plus_plus(
    rows: Floats, weights: Floats, k: int, random: np.random.Generator
) -> list[int]:
    """Greedy k-means++: each is the best of a few that are drawn by their squared distance."""
    chosen, nearest, odds = [], np.full(len(rows), np.inf), weights
    for _ in range(k):
        shares = np.cumsum(odds)
        tries = np.searchsorted(shares, shares[-1] * random.random(2 + int(math.log(k))), "right")
        squares = sum((column[tries, None] - column) ** 2 for column in rows.T)
        after = np.minimum(nearest, squares)
        best = int(np.argmin((after * weights).sum(axis=1)))
        chosen.append(int(tries[best]))
        nearest, odds = after[best], after[best] * weights
    return chosen


def _refined(rows: Floats, weights: Floats, centres: Floats) -> Floats:
    few = PackedRows(rows, None)
    for _ in range(_REFINEMENTS):
        few.label_nearest(centres)
        labels = few.labels
        sizes = np.bincount(labels, weights, len(centres))
        sums = np.transpose([np.bincount(labels, weights * part, len(centres)) for part in rows.T])
        np.divide(sums, sizes[:, None], centres, where=sizes[:, None] > 0)
    return centres
