"""Seeds where the flow's direction varies most."""

from __future__ import annotations

import numpy as np

from parablocks.analysis.entropy import entropy
from parablocks.analysis.tracing.seeds import SeedRegion, Seeds, corners_of, share_of
from parablocks.base.types import Floats, Indices
from parablocks.comm import BlockField, Merge
from parablocks.datamodel.grid import Grid

_LEAST_WEIGHT = 1e-9  # so that a uniform flow gets seeds too

Draw = tuple[Floats, Indices]  # waiting times, and the points that have them


def entropy_seeds(
    field: BlockField,
    grid: Grid,
    vectors: str,
    count: int,
    region: SeedRegion | None = None,
    random_seed: int = 0,
    radius: int = 3,
) -> Seeds:
    """Up to ``count`` grid points in ``region``, drawn by the entropy round them. Collective.

    With an entropy of H bits a point's weight is ``2**H - 1``: how many further directions it sees.
    Each point waits a random time that falls with its weight, and those that wait least are drawn.

    Args:
        field, grid, vectors: The flow, as for ``GridFlow``.
        count, region, random_seed: As for ``random_seeds``.
        radius: How many points the entropy's window reaches each way.

    Returns:
        All the seeds on one rank, and none on the others.
    """
    share_of(field.layout.group, count)  # refuses too few or too many

    def earliest(*draws: Draw) -> Draw:
        waits, points = map(np.concatenate, zip(*draws, strict=True))
        if len(waits) > count:  # which is quicker than sorting all
            is_early = waits <= np.partition(waits, count)[count]
            waits, points = waits[is_early], points[is_early]
        order = np.lexsort((points, waits))[:count]
        return waits[order], points[order]

    draws = {}
    for gid, block in entropy(field, grid, vectors, radius=radius).local.blocks.items():
        z, y, x = np.ogrid[block.core.within(field.layout.domain.box)]
        points = np.ravel((z * grid.shape[1] + y) * grid.shape[2] + x)
        bits = block.arrays["entropy"].ravel()
        flow = field.blocks[gid].cut(block.core).arrays[vectors].reshape(len(points), -1)
        usable = np.isfinite(flow).all(axis=1) & flow.any(axis=1) & np.isfinite(bits)
        if region is not None and not isinstance(region, Grid):
            low, high = np.sort(corners_of(region), axis=0)
            places = _positions(grid, points)
            usable &= ((places >= low) & (places <= high)).all(axis=1)
        waits = -np.log(_uniform(points[usable], random_seed))
        draws[gid] = earliest((waits / (np.exp2(bits[usable]) - 1 + _LEAST_WEIGHT), points[usable]))
    _, drawn = Merge(field.layout).reduce(draws, earliest).get(0, (None, np.zeros(0, np.int64)))
    return Seeds(_positions(grid, drawn), np.arange(len(drawn)))


def _positions(grid: Grid, points: Indices) -> Floats:
    return grid.points_at(np.stack(np.unravel_index(points, grid.shape), axis=1))


def _uniform(points: Indices, random_seed: int) -> Floats:
    """A random number between 0 and 1 that depends on the point's index alone: SplitMix64."""
    start = points.astype(np.uint64) + np.random.PCG64(random_seed).random_raw(1)
    mixed = start * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(((mixed >> np.uint64(12)) + 0.5) / 2**52)
