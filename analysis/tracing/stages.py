"""The arithmetic of a Runge-Kutta step, on a pack of lanes.

A streamline's steps are lengths along the flow's direction. A pathline's are spans of time, which
end on whole multiples of the step and at the data's own times, so that none crosses a kink.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import absolute, floor, sqrt

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.sampling import locate
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.worklets.intrinsics import as_int, raw
from parablocks.analysis.worklets.jit import inline
from parablocks.analysis.worklets.lanes import Mask, Pack, Table, multiply_add, where

_OUT_OF_DOMAIN, _MISSING_DATA = int(Reason.OUT_OF_DOMAIN), int(Reason.MISSING_DATA)
_OUT_OF_LENGTH, _OUT_OF_TIME = int(Reason.OUT_OF_LENGTH), int(Reason.OUT_OF_TIME)
_OUT_OF_STEPS, _STAGNATION = int(Reason.OUT_OF_STEPS), int(Reason.STAGNATION)

# What is left of a limit, or what a step achieved, counts as nothing below this part of the step.
_NEGLIGIBLE = 1e-6
SLIVER = 1e-3  # of a step in time: two instants that are closer are one


@inline
def is_waiting(lanes: Table, stage: int) -> Mask:
    return (lanes[at.FATE] == at.MOVING) & (lanes[at.STAGE] == stage)


@inline
def probe(lanes: Table, rules: Any, frame: Any, ticks: Any, stage: int) -> None:
    """Find where ``stage`` samples, and stop the lanes for which that is not in this block."""
    waiting, reach = is_waiting(lanes, stage), lanes[at.STEP] * lanes[at.SIGN]
    for axis in range(3):
        slope = _weighted(lanes, raw(rules.weights[stage - 1]), stage, axis)
        lanes[at.PROBE + axis] = multiply_add(reach, slope, lanes[at.POSITION + axis])
    if rules.in_time:
        time = multiply_add(lanes[at.STEP], rules.nodes[stage - 1], lanes[at.TIME])
        lanes[at.PHASE] = (time - rules.level_time) * rules.rate
    in_domain, in_block = locate(lanes, frame, ticks, waiting)
    _update(lanes, at.FATE, waiting & ~in_block, where(in_domain, at.LEAVING, _OUT_OF_DOMAIN))


@inline
def take_slope(lanes: Table, rules: Any, stage: int) -> None:
    """Turn the sampled velocity into the slope of ``stage``, unless it is missing."""
    waiting, slope = is_waiting(lanes, stage), at.SLOPES + 3 * stage
    if rules.in_time:
        size = lanes[at.TIME] * 0
        for axis in range(3):
            velocity = lanes[at.VELOCITY + axis]
            if rules.rate:
                velocity = multiply_add(
                    lanes[at.PHASE], lanes[at.LATER + axis] - velocity, velocity
                )
                lanes[at.VELOCITY + axis] = velocity
            _update(lanes, slope + axis, waiting, velocity)
            size += absolute(velocity)
    else:
        size = _norm(lanes[at.VELOCITY], lanes[at.VELOCITY + 1], lanes[at.VELOCITY + 2])
        scale = where(size > 0, 1 / size, 0)
        for axis in range(3):
            _update(lanes, slope + axis, waiting, lanes[at.VELOCITY + axis] * scale)
        lanes[at.SAMPLED_SPEED] = size
    _update(lanes, at.STAGE, waiting, stage + 1)
    _update(lanes, at.FATE, waiting & ~(size < np.inf), _MISSING_DATA)


@inline
def plan_step_in_time(lanes: Table, rules: Any) -> None:
    """The step depends on the time at its start alone, so any block can plan it again."""
    steps = floor((lanes[at.TIME] - rules.first_time) * (1 / rules.step) + SLIVER) + 1
    target = multiply_add(steps, rules.step, rules.first_time)
    target = where(target > rules.leg_end - SLIVER * rules.step, rules.leg_end, target)
    lanes[at.TARGET] = where(lanes[at.POINTS] == 0, lanes[at.TIME], target)
    lanes[at.STEP] = lanes[at.TARGET] - lanes[at.TIME]


@inline
def end_step_in_time(lanes: Table, rules: Any) -> Mask:
    """Move the lanes that have all their samples. Returns them."""
    arrived, time = lanes[at.FATE] == at.MOVING, lanes[at.TARGET]
    _arrive(lanes, rules, arrived, time)
    fate = where(time >= rules.pause, at.LEAVING, at.MOVING)
    _update(lanes, at.FATE, arrived, where(time >= rules.max_time, _OUT_OF_TIME, fate))
    _update(lanes, at.STAGE, arrived, 1)
    return arrived


@inline
def _arrive(lanes: Table, rules: Any, arrived: Mask, time: Pack) -> None:
    """The last sample of a step is the first of the next."""
    _update(lanes, at.TIME, arrived, time)
    _update(lanes, at.POINTS, arrived, lanes[at.POINTS] + 1)
    for axis in range(3):
        _update(lanes, at.POSITION + axis, arrived, lanes[at.PROBE + axis])
        _update(lanes, at.SLOPES + axis, arrived, lanes[at.SLOPES + 3 * rules.stages + axis])


@inline
def end_step(lanes: Table, rules: Any) -> Mask:
    """Move the lanes whose step holds, and plan their next. Returns those with a new point."""
    done = lanes[at.FATE] == at.MOVING
    at_seed = lanes[at.POINTS] == 0
    step, speed = lanes[at.STEP], lanes[at.SAMPLED_SPEED]
    holds, wish = done, step
    if rules.adaptive:
        error = step * _norm(
            _weighted(lanes, raw(rules.error_weights), rules.stages, as_int(0)),
            _weighted(lanes, raw(rules.error_weights), rules.stages, as_int(1)),
            _weighted(lanes, raw(rules.error_weights), rules.stages, as_int(2)),
        )
        holds &= (error <= rules.max_error) | (step <= rules.min_step * lanes[at.UNIT])
        # Square roots are rounded alike everywhere, which a fifth root is not.
        wish = 0.9 * step * sqrt(sqrt(rules.max_error / error))

    # Beside a sink the stages point at each other, and a step goes nowhere.
    moved = _norm(
        lanes[at.PROBE] - lanes[at.POSITION],
        lanes[at.PROBE + 1] - lanes[at.POSITION + 1],
        lanes[at.PROBE + 2] - lanes[at.POSITION + 2],
    )
    slow = (lanes[at.SPEED] + speed) / 2 <= rules.terminal_speed
    stalled = holds & ~at_seed & (slow | (moved <= _NEGLIGIBLE * step))
    arrived = holds & ~stalled

    time = lanes[at.TIME] + where(at_seed, 0, step / lanes[at.SPEED])
    out_of_time = (rules.max_time - time) * lanes[at.SPEED] < _NEGLIGIBLE * step
    _arrive(lanes, rules, arrived, where(out_of_time, rules.max_time, time))
    _update(lanes, at.LENGTH, arrived, lanes[at.LENGTH] + step)
    _update(lanes, at.SPEED, arrived, speed)
    if rules.in_cells:
        diagonal = _norm(lanes[at.EDGE], lanes[at.EDGE + 1], lanes[at.EDGE + 2])
        _update(lanes, at.UNIT, arrived, diagonal)

    length_left = rules.max_length - lanes[at.LENGTH]
    fate = where(lanes[at.POINTS] >= rules.pause, at.LEAVING, at.MOVING)
    fate = where(lanes[at.POINTS] > rules.max_steps, _OUT_OF_STEPS, fate)
    fate = where(out_of_time, _OUT_OF_TIME, fate)
    fate = where(length_left < _NEGLIGIBLE * step, _OUT_OF_LENGTH, fate)
    fate = where(stalled | (speed <= rules.terminal_speed), _STAGNATION, fate)
    _update(lanes, at.FATE, holds, fate)

    unit = lanes[at.UNIT]
    next_step = rules.step * unit
    if rules.adaptive:
        wish = where(at_seed, next_step, wish)
        next_step = min(max(wish, rules.min_step * unit), rules.max_step * unit)
    allowed = min(length_left, (rules.max_time - lanes[at.TIME]) * lanes[at.SPEED])
    _update(lanes, at.STEP, done, min(next_step, allowed))
    lanes[at.STAGE] = where(done, 1, lanes[at.STAGE])
    return arrived


@inline
def _update(lanes: Table, row: int, mask: Mask, value: Pack) -> None:
    lanes[row] = where(mask, value, lanes[row])


@inline
def _norm(x: Pack, y: Pack, z: Pack) -> Pack:
    return sqrt(multiply_add(x, x, multiply_add(y, y, z * z)))


@inline
def _weighted(lanes: Table, weights: Any, stages: int, axis: int) -> Pack:
    """One component of a weighted sum of the first slopes."""
    total = weights[0] * lanes[at.SLOPES + axis]
    for stage in range(1, stages):
        if weights[stage]:
            total = multiply_add(lanes[at.SLOPES + 3 * stage + axis], weights[stage], total)
    return total
