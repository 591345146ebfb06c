"""A flow map as the mean velocity of its particles, with the gaps of dropped ones filled."""

from __future__ import annotations

import numpy as np

from parablocks import perf
from parablocks.analysis.tracing import GridFlow
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.analysis.tracing.seed_grid import seeds_in
from parablocks.analysis.tracing.stepping import Reason
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Block, BlockField
from parablocks.datamodel.grid import Grid

VELOCITY = "MeanVelocity"

_FIRST_REACH = 4  # seeds, within which a dropped particle's neighbours are sought


@perf.phase("rebuild")
def mean_flow(field: BlockField, grid: Grid, duration: float, metric: Metric = PLAIN) -> GridFlow:
    """The flow in which one step of ``duration`` is the map's "ends". Collective.

    Args:
        field: The arrays "ends" and "reasons", as ``FlowMapper.collect`` gives them.
        grid: The seeds.
        duration: The time that the map spans.
        metric: That of the flow that was mapped, so that the mean velocities are in its units.

    Returns:
        A flow to trace with the method "hop". It is missing where a particle left the data, and
        interpolated where one was dropped.
    """
    arrays = {}
    for gid, block in field.blocks.items():
        own = block.cut(block.core).arrays
        starts = seeds_in(grid, [block.core]).points.reshape(own["ends"].shape)
        moves = metric.move_between(starts, own["ends"])
        has_lasted = (own["reasons"] == Reason.OUT_OF_TIME)[..., None]
        velocities = np.where(has_lasted, moves / duration, np.nan)
        arrays[gid] = {VELOCITY: velocities, "is_gap": own["reasons"] == Reason.DROPPED}
    field = field.holding(arrays)

    # Between two neighbours where possible, with a longer reach if need be; at last from one alone.
    reach, sides, group = _FIRST_REACH, 2, field.layout.group
    left = group.allreduce(sum(int(own["is_gap"].sum()) for own in arrays.values()))
    while left and sides:
        halo = [reach if size > 1 else 0 for size in grid.shape]
        outcome = np.zeros(2, np.int64)
        for gid, block in field.with_halo(halo).blocks.items():
            arrays[gid], *counts = _with_gaps_filled(block, reach, sides)
            outcome += counts
        field, (filled, out_of_reach) = field.holding(arrays), group.allreduce(outcome).tolist()
        left -= filled
        if not filled:
            goes_further = out_of_reach and sides == 2 and reach < max(grid.shape)
            reach, sides = (2 * reach, sides) if goes_further else (1, sides - 1)
    return GridFlow(field.only(VELOCITY), grid, VELOCITY).with_metric(metric)


def _with_gaps_filled(block: Block, reach: int, sides: int) -> tuple[dict[str, Array], int, int]:
    """The core's arrays, with a value at each gap that has ``sides`` neighbours in line.

    Also counts those points, and the searches that met nothing but gaps.
    """
    own = {name: array.copy() for name, array in block.cut(block.core).arrays.items()}
    points = np.argwhere(own["is_gap"])
    held = points + np.subtract(block.core.start, block.box.start)
    total, weights, out_of_reach = np.zeros((len(points), 3)), np.zeros((len(points), 1)), 0
    for step in np.eye(3, dtype=int):
        (a, below), (b, above) = (_nearest(block, held, sign * step, reach) for sign in (-1, 1))
        out_of_reach += int((np.maximum(a, b) > reach).sum())
        # The error of a linear estimate grows with the product of the distances.
        between = [((b * below + a * above) / (a + b), 1 / (a * b) ** 2)]
        for value, weight in between if sides == 2 else [(below, 1 / a), (above, 1 / b)]:
            weight = np.where(np.isnan(value[:, :1]), 0, weight)
            total, weights = total + weight * np.nan_to_num(value), weights + weight
    found = weights[:, 0] > 0
    own[VELOCITY][tuple(points[found].T)] = total[found] / weights[found]
    own["is_gap"][tuple(points[found].T)] = False
    return own, int(found.sum()), out_of_reach


def _nearest(block: Block, points: Indices, step: Indices, reach: int) -> tuple[Floats, Floats]:
    """The distance to the first point that is no gap, and its value; NaN if there is none."""
    distances, values = np.ones((len(points), 1)), np.full((len(points), 3), np.nan)
    rows = np.arange(len(points))
    for distance in range(1, reach + 1):
        there = points[rows] + distance * step
        is_held = ((there >= 0) & (there < block.box.shape)).all(axis=1)
        rows, index = rows[is_held], tuple(there[is_held].T)
        distances[rows], values[rows] = distance, block.arrays[VELOCITY][index]
        rows = rows[block.arrays["is_gap"][index]]
    distances[rows] = reach + 1
    return distances, values
