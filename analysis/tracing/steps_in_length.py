"""Judging and planning the steps of streamlines, on a pack of lanes.

A step is a length along the flow's direction, and its unit is as a rule the cell's diagonal. In a
thin cell, half a diagonal would cross many layers. So with ``rules.is_weighted``, a move across a
thin cell counts as longer than it is: by so much that half a diagonal is just under one cell along
any of its axes. The ``WEIGHTS`` for that are those of the cell in which the step starts, and in a
cell that is nearly a cube they are 0 and change nothing.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.packs import arrive, dot, norm_at, product, update, weighted_slope
from parablocks.analysis.tracing.particles import Rules
from parablocks.analysis.tracing.stepping import CELLS_IN_DIAGONAL
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, subroutine
from parablocks.worklets.lanes import (
    Mask,
    Pack,
    Table,
    lane_bits,
    maximum,
    minimum,
    multiply_add,
    sqrt,
    where,
)

# What is left of a limit, or what a step achieved, counts as nothing below this part of the step.
_NEGLIGIBLE = 1e-6


@inline
def size_of(lanes: Table, rules: Rules, x: Pack, y: Pack, z: Pack) -> Pack:
    """The length of a vector, as steps measure it."""
    square = dot(x, y, z, x, y, z)
    if rules.is_weighted:
        i, j, k = product(lanes, as_int(at.WEIGHTS), x, y, z)
        square = multiply_add(i, i, multiply_add(j, j, multiply_add(k, k, square)))
    return sqrt(square)


@inline
def end_step(lanes: Table, rules: Rules) -> Mask:
    """Move the lanes whose step holds, and plan their next. Returns those with a new point."""
    done = lanes[at.FATE] == at.MOVING
    at_seed = lanes[at.POINTS] == 0
    step, speed = lanes[at.STEP], lanes[at.SAMPLED_SPEED]
    holds, wish = done, step
    if rules.adaptive:
        error = step * _error_of_slopes(lanes, rules)
        holds &= (error <= rules.max_error) | (step <= _shortest_step(lanes, rules))
        # Square roots are rounded alike everywhere, which a fifth root is not.
        wish = 0.9 * step * sqrt(sqrt(rules.max_error / error))

    # A weighted step's true length is known only now, and may go beyond the line's limit.
    length, length_left = step, rules.max_length - lanes[at.LENGTH]
    if rules.is_weighted and rules.max_length < np.inf:
        length = step * _mean_size_of_slopes(lanes, rules)
    overshoots = length > length_left * (1 + _NEGLIGIBLE)
    holds &= ~overshoots

    # Beside a sink the stages point at each other, and a step goes nowhere.
    dx = lanes[at.PROBE] - lanes[at.POSITION]
    dy = lanes[at.PROBE + 1] - lanes[at.POSITION + 1]
    dz = lanes[at.PROBE + 2] - lanes[at.POSITION + 2]
    moved = size_of(lanes, rules, dx, dy, dz)
    terminal_speed = _terminal_speed(lanes, rules)
    slow = (lanes[at.SPEED] + speed) / 2 <= terminal_speed
    stalled = holds & ~at_seed & (slow | (moved <= _NEGLIGIBLE * step))
    arrived: Mask = holds & ~stalled

    time = lanes[at.TIME] + where(at_seed, 0, step / lanes[at.SPEED])
    out_of_time = (rules.max_time - time) * lanes[at.SPEED] < _NEGLIGIBLE * step
    arrive(lanes, rules, arrived, where(out_of_time, rules.max_time, time))
    update(lanes, at.LENGTH, arrived, lanes[at.LENGTH] + length)
    update(lanes, at.SPEED, arrived, speed)
    if rules.in_cells:
        update(lanes, at.UNIT, arrived, norm_at(lanes, as_int(at.EDGE)))
    if rules.is_weighted:
        _weigh_anew(lanes, arrived)

    length_left = rules.max_length - lanes[at.LENGTH]
    fate = where(lanes[at.POINTS] >= rules.pause, at.LEAVING, at.MOVING)
    fate = where(lanes[at.POINTS] > rules.max_steps, at.OUT_OF_STEPS, fate)
    fate = where(out_of_time, at.OUT_OF_TIME, fate)
    fate = where(length_left < _NEGLIGIBLE * length, at.OUT_OF_LENGTH, fate)
    fate = where(stalled | (speed <= terminal_speed), at.STAGNATION, fate)
    update(lanes, at.FATE, holds, fate)

    if rules.is_weighted and rules.max_length < np.inf:
        length_left *= where(overshoots, step / length, _steps_per_length(lanes))
    allowed = minimum(length_left, (rules.max_time - lanes[at.TIME]) * lanes[at.SPEED])
    update(lanes, at.STEP, done, minimum(_next_step(lanes, rules, at_seed, wish), allowed))
    lanes[at.STAGE] = where(done, 1, lanes[at.STAGE])
    if rules.retries and rules.adaptive and lane_bits(lanes[at.FATE] == at.OUT_OF_DOMAIN):
        _retry_shorter(lanes, rules)
    return arrived


@subroutine
def _retry_shorter(lanes: Table, rules: Rules) -> None:
    """Take a step again that has left the cells, as it may have cut a corner of the wall."""
    step, shortest = lanes[at.STEP], _shortest_step(lanes, rules)
    retries = (lanes[at.FATE] == at.OUT_OF_DOMAIN) & (lanes[at.POINTS] > 0) & (step > shortest)
    update(lanes, at.STEP, retries, maximum(step / 4, shortest))
    update(lanes, at.STAGE, retries, 1)
    update(lanes, at.FATE, retries, at.MOVING)


@inline
def _error_of_slopes(lanes: Table, rules: Rules) -> Pack:
    x = weighted_slope(lanes, raw(rules.error_weights), rules.stages, as_int(0))
    y = weighted_slope(lanes, raw(rules.error_weights), rules.stages, as_int(1))
    z = weighted_slope(lanes, raw(rules.error_weights), rules.stages, as_int(2))
    if rules.error_in_cells:
        x, y, z = product(lanes, as_int(at.GRADIENTS), x, y, z)
    return sqrt(dot(x, y, z, x, y, z))


@inline
def _terminal_speed(lanes: Table, rules: Rules) -> Pack:
    """The terminal speed, converted from the array's own units to those of ``SAMPLED_SPEED``."""
    speed = lanes[at.SAMPLED_SPEED]
    own = norm_at(lanes, as_int(at.VELOCITY)) if rules.is_weighted or rules.converts else speed
    return where(own == speed, rules.terminal_speed, rules.terminal_speed * speed / own)


@inline
def _next_step(lanes: Table, rules: Rules, at_seed: Mask, wish: Pack) -> Pack:
    step: Pack = rules.step * lanes[at.UNIT]
    if not rules.adaptive:
        return step
    if rules.is_weighted and rules.step_is_length:
        step *= _steps_per_length(lanes)
    longest = rules.max_step * lanes[at.UNIT]
    return maximum(minimum(where(at_seed, step, wish), longest), _shortest_step(lanes, rules))


@inline
def _shortest_step(lanes: Table, rules: Rules) -> Pack:
    step: Pack = rules.min_step * lanes[at.UNIT]
    if rules.is_weighted and rules.min_step_is_length:
        step *= _steps_per_length(lanes)
    return step


@inline
def _has_weights(lanes: Table) -> Mask:
    total = lanes[at.WEIGHTS] * lanes[at.WEIGHTS]
    for row in range(at.WEIGHTS + 1, at.WEIGHTS + 9):
        total = multiply_add(lanes[row], lanes[row], total)
    return total > 0


@subroutine
def _steps_per_length(lanes: Table) -> Pack:
    """By how much the weights lengthen a move along the flow at the start of a step."""
    return where(_has_weights(lanes), 1 / norm_at(lanes, as_int(at.SLOPES)), 1)


@subroutine
def _mean_size_of_slopes(lanes: Table, rules: Rules) -> Pack:
    weights = rules.weights[rules.stages - 1]
    total = weights[0] * norm_at(lanes, as_int(at.SLOPES))
    for stage in range(1, rules.stages):
        total += weights[stage] * norm_at(lanes, at.SLOPES + 3 * stage)
    return where(_has_weights(lanes), total, 1)


@inline
def _weigh_anew(lanes: Table, arrived: Mask) -> None:
    """Take the weights of the cell just reached, and measure the first slope and speed by them."""
    had_weights, reach = _has_weights(lanes), lanes[at.UNIT] / CELLS_IN_DIAGONAL
    for row in range(0, 9, 3):
        first = at.GRADIENTS + row
        x, y, z = lanes[first], lanes[first + 1], lanes[first + 2]
        thickness_squared = 1 / (x * x + y * y + z * z)
        excess = sqrt(maximum(reach * reach - thickness_squared, 0))
        update(lanes, at.WEIGHTS + row, arrived, excess * x)
        update(lanes, at.WEIGHTS + row + 1, arrived, excess * y)
        update(lanes, at.WEIGHTS + row + 2, arrived, excess * z)

    x, y, z = lanes[at.SLOPES], lanes[at.SLOPES + 1], lanes[at.SLOPES + 2]
    i, j, k = product(lanes, as_int(at.WEIGHTS), x, y, z)
    size = sqrt(x * x + y * y + z * z + i * i + j * j + k * k)
    changes = arrived & (had_weights | _has_weights(lanes)) & (size > 0)
    update(lanes, at.SPEED, changes, lanes[at.SPEED] * size)
    scale = 1 / size
    for axis in range(3):
        update(lanes, at.SLOPES + axis, changes, lanes[at.SLOPES + axis] * scale)
