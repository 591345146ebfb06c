"""The tracing kernel: Runge-Kutta steps along the flow's direction, a particle in each lane.

All lanes go through the stages of a step together. A lane whose particle has stopped, or needs a
sample from another block, sits out the rest of the step and then takes the next particle.

How long a line will be is unknown, so a lane writes its points to *pages* of ``PAGE`` rows, taking
the next free page whenever its own is full. ``pages`` notes whose each one is.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.streamlines import particles as at
from parablocks.analysis.streamlines.sampling import locate, look_ahead, sample
from parablocks.analysis.streamlines.stepping import Reason
from parablocks.analysis.worklets.bits import ONE, ZERO, Word, low_ones
from parablocks.analysis.worklets.intrinsics import as_int, count_ones, lowest_one, prefetch, raw
from parablocks.analysis.worklets.jit import inline, kernel
from parablocks.analysis.worklets.lanes import (
    PACK,
    WIDTH,
    Mask,
    Pack,
    Table,
    from_lane,
    lane_bits,
    multiply_add,
    table,
    where,
)

PAGE = 64
PAGE_PARTICLE, PAGE_FIRST, PAGE_COUNT = range(3)  # a page's particle, first point and points
SEAT_PARTICLE, SEAT_ROW = range(2)  # a lane's particle, and the row for its next point

_OUT_OF_DOMAIN, _MISSING_DATA = int(Reason.OUT_OF_DOMAIN), int(Reason.MISSING_DATA)
_OUT_OF_LENGTH, _OUT_OF_TIME = int(Reason.OUT_OF_LENGTH), int(Reason.OUT_OF_TIME)
_OUT_OF_STEPS, _STAGNATION = int(Reason.OUT_OF_STEPS), int(Reason.STAGNATION)

# What is left of a limit, or what a step achieved, counts as nothing below this part of the step.
_NEGLIGIBLE = 1e-6


@kernel
def advect(
    particles: Any,
    rules: Any,
    frame: Any,
    ticks: Any,
    values: Any,
    blanked: Any,
    room: Any,
    seats: Any,
    pages: Any,
    points: Any,
    exact_points: Any,
    velocities: Any,
    times: Any,
    places: Any,
) -> tuple[int, int]:
    """Advance ``particles`` in place until most have stopped or left, or the pages run out.

    Outputs that are empty are not written. Returns the particles begun and the pages used.
    """
    lanes = table(room)
    for lane in range(WIDTH):
        lanes[at.FATE, lane] = at.VACANT
        for axis in range(3):
            lanes[at.EDGE + axis, lane] = frame.edges[axis]
    begun, used, turn, seated = 0, 0, 0, ZERO
    width = WIDTH if len(particles) > PACK else PACK

    while True:
        # A few stragglers go back to the queue, to ride with the next particles that come.
        straggling = begun == len(particles) > PACK and count_ones(seated) <= PACK
        last_round = straggling or used + WIDTH > len(pages)
        vacant = ZERO if last_round else ~seated & low_ones(WIDTH)
        while vacant and begun < len(particles):
            lane = lowest_one(vacant)
            vacant &= vacant - ONE
            seated |= ONE << np.uint64(lane)
            for column in range(at.COLUMNS):
                lanes[column, lane] = raw(particles)[begun * at.COLUMNS + column]
            seats[SEAT_PARTICLE, lane], seats[SEAT_ROW, lane] = begun, 0
            begun += 1
        if not seated:
            return begun, used

        ended = seated
        if not last_round:
            for stage in range(1, rules.stages + 1):
                for first in range(0, width, PACK):
                    _probe(from_lane(lanes, first), rules, frame, ticks, stage)
                sample(lanes, width, frame, values, blanked, turn)
                turn += 1
                for first in range(0, width, PACK):
                    _take_slope(from_lane(lanes, first), stage)
            arrived = ZERO
            for first in range(0, width, PACK):
                pack = from_lane(lanes, first)
                arrived |= lane_bits(_end_step(pack, rules)) << np.uint64(first)
                look_ahead(pack, frame, values)
                ended &= ~(lane_bits(pack[at.FATE] == at.MOVING) << np.uint64(first))
            while arrived:
                lane = lowest_one(arrived)
                arrived &= arrived - ONE
                row, used = _next_row(lanes, lane, raw(seats), raw(pages), used)
                _record(lanes, lane, row, points, exact_points, velocities, times, places)
        seated &= ~ended
        _unseat(lanes, ended, raw(seats), raw(particles), raw(pages))


@inline
def _waiting(lanes: Table, stage: int) -> Mask:
    return (lanes[at.FATE] == at.MOVING) & (lanes[at.STAGE] == stage)


@inline
def _probe(lanes: Table, rules: Any, frame: Any, ticks: Any, stage: int) -> None:
    """Find where ``stage`` samples, and stop the lanes for which that is not in this block."""
    waiting, reach = _waiting(lanes, stage), lanes[at.STEP] * lanes[at.SIGN]
    for axis in range(3):
        slope = _weighted(lanes, raw(rules.weights[stage - 1]), stage, axis)
        lanes[at.PROBE + axis] = multiply_add(reach, slope, lanes[at.POSITION + axis])
    in_domain, in_block = locate(lanes, frame, ticks, waiting)
    _update(lanes, at.FATE, waiting & ~in_block, where(in_domain, at.LEAVING, _OUT_OF_DOMAIN))


@inline
def _take_slope(lanes: Table, stage: int) -> None:
    """Turn the sampled velocity into the slope of ``stage``, unless it is missing."""
    speed = _norm(lanes[at.VELOCITY], lanes[at.VELOCITY + 1], lanes[at.VELOCITY + 2])
    waiting, is_finite = _waiting(lanes, stage), speed < np.inf
    scale = where(speed > 0, 1 / speed, 0)
    for axis in range(3):
        _update(lanes, at.SLOPES + 3 * stage + axis, waiting, lanes[at.VELOCITY + axis] * scale)
    lanes[at.SAMPLED_SPEED] = speed
    _update(lanes, at.STAGE, waiting, stage + 1)
    _update(lanes, at.FATE, waiting & ~is_finite, _MISSING_DATA)


@inline
def _end_step(lanes: Table, rules: Any) -> Mask:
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
        wish = 0.9 * step * np.sqrt(np.sqrt(rules.max_error / error))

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
    _update(lanes, at.TIME, arrived, where(out_of_time, rules.max_time, time))
    _update(lanes, at.LENGTH, arrived, lanes[at.LENGTH] + step)
    _update(lanes, at.POINTS, arrived, lanes[at.POINTS] + 1)
    _update(lanes, at.SPEED, arrived, speed)
    for axis in range(3):
        _update(lanes, at.POSITION + axis, arrived, lanes[at.PROBE + axis])
        _update(lanes, at.SLOPES + axis, arrived, lanes[at.SLOPES + 3 * rules.stages + axis])
    if rules.in_cells:
        diagonal = _norm(lanes[at.EDGE], lanes[at.EDGE + 1], lanes[at.EDGE + 2])
        _update(lanes, at.UNIT, arrived, diagonal)

    length_left = rules.max_length - lanes[at.LENGTH]
    fate = where(lanes[at.POINTS] > rules.max_steps, _OUT_OF_STEPS, at.MOVING)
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
    return np.sqrt(multiply_add(x, x, multiply_add(y, y, z * z)))


@inline
def _weighted(lanes: Table, weights: Any, stages: int, axis: int) -> Pack:
    """One component of a weighted sum of the first slopes."""
    total = weights[0] * lanes[at.SLOPES + axis]
    for stage in range(1, stages):
        if weights[stage]:
            total = multiply_add(lanes[at.SLOPES + 3 * stage + axis], weights[stage], total)
    return total


@inline
def _next_row(lanes: Table, lane: int, seats: Any, pages: Any, used: int) -> tuple[int, int]:
    """The row for a lane's new point, and the number of pages in use."""
    row = seats[SEAT_ROW * WIDTH + lane]
    if row & (PAGE - 1) == 0:
        pages[3 * used + PAGE_PARTICLE] = seats[SEAT_PARTICLE * WIDTH + lane]
        pages[3 * used + PAGE_FIRST] = as_int(lanes[at.POINTS, lane]) - 1
        pages[3 * used + PAGE_COUNT] = PAGE
        row, used = used * PAGE, used + 1
    seats[SEAT_ROW * WIDTH + lane] = row + 1
    return row, used


@inline
def _record(
    lanes: Table,
    lane: int,
    row: int,
    points: Any,
    exact_points: Any,
    velocities: Any,
    times: Any,
    places: Any,
) -> None:
    raw(times)[row] = lanes[at.TIME, lane] * lanes[at.SIGN, lane] + 0.0  # never -0.0
    prefetch(raw(times), row + 8)
    _copy_triple(lanes, at.POSITION, lane, points, 3 * row)
    _copy_triple(lanes, at.POSITION, lane, exact_points, 3 * row)
    _copy_triple(lanes, at.VELOCITY, lane, velocities, 3 * row)
    _copy_triple(lanes, at.CELL, lane, places, 6 * row)
    _copy_triple(lanes, at.FRACTION, lane, places, 6 * row + 3)


@inline
def _copy_triple(lanes: Table, first: int, lane: int, out: Any, start: int) -> None:
    if len(out):
        x, y, z = lanes[first, lane], lanes[first + 1, lane], lanes[first + 2, lane]
        raw(out)[start], raw(out)[start + 1], raw(out)[start + 2] = x, y, z
        prefetch(raw(out), start + 16)


@inline
def _unseat(lanes: Table, ended: Word, seats: Any, particles: Any, pages: Any) -> None:
    """Write the particles of the ``ended`` lanes back, and close their pages."""
    while ended:
        lane = lowest_one(ended)
        ended &= ended - ONE
        if lanes[at.FATE, lane] == at.LEAVING:
            lanes[at.FATE, lane] = at.MOVING
        first = seats[SEAT_PARTICLE * WIDTH + lane] * at.COLUMNS
        for column in range(at.COLUMNS):
            particles[first + column] = lanes[column, lane]
        lanes[at.FATE, lane] = at.VACANT
        row = seats[SEAT_ROW * WIDTH + lane]
        if row % PAGE:
            pages[3 * (row // PAGE) + PAGE_COUNT] = row % PAGE
