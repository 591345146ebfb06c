"""The arithmetic on a pack of lanes that all kinds of step share."""

from __future__ import annotations

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.particles import Rules
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import Mask, Pack, Table, maximum, multiply_add, sqrt, where


@inline
def update(lanes: Table, row: int, mask: Mask, value: Pack) -> None:
    lanes[row] = where(mask, value, lanes[row])


@inline
def dot(x: Pack, y: Pack, z: Pack, a: Pack, b: Pack, c: Pack) -> Pack:
    return multiply_add(x, a, multiply_add(y, b, z * c))


@inline
def norm_at(lanes: Table, row: int) -> Pack:
    x, y, z = lanes[row], lanes[row + 1], lanes[row + 2]
    return sqrt(dot(x, y, z, x, y, z))


@inline
def product(lanes: Table, matrix: int, x: Pack, y: Pack, z: Pack) -> tuple[Pack, Pack, Pack]:
    """The 3 x 3 matrix in the nine rows from ``matrix``, times a vector."""
    return (
        dot(lanes[matrix], lanes[matrix + 1], lanes[matrix + 2], x, y, z),
        dot(lanes[matrix + 3], lanes[matrix + 4], lanes[matrix + 5], x, y, z),
        dot(lanes[matrix + 6], lanes[matrix + 7], lanes[matrix + 8], x, y, z),
    )


@inline
def cells_crossed(lanes: Table, x: Pack, y: Pack, z: Pack) -> Pack:
    """How many cells like the sampled one a move would cross, along the axis with most."""
    i, j, k = product(lanes, as_int(at.GRADIENTS), x, y, z)
    return maximum(maximum(abs(i), abs(j)), abs(k))


@inline
def weighted_slope(lanes: Table, weights: Pointer, stages: int, axis: int) -> Pack:
    """One component of a weighted sum of the first slopes."""
    total: Pack = weights[0] * lanes[at.SLOPES + axis]
    for stage in range(1, stages):
        if weights[stage]:
            total = multiply_add(lanes[at.SLOPES + 3 * stage + axis], weights[stage], total)
    return total


@inline
def arrive(lanes: Table, rules: Rules, arrived: Mask, time: Pack) -> None:
    """Move to the step's end. Its last sample is the first of the next step."""
    update(lanes, at.TIME, arrived, time)
    update(lanes, at.POINTS, arrived, lanes[at.POINTS] + 1)
    for axis in range(3):
        update(lanes, at.POSITION + axis, arrived, lanes[at.PROBE + axis])
        update(lanes, at.SLOPES + axis, arrived, lanes[at.SLOPES + 3 * rules.stages + axis])
