"""The stages of a Runge-Kutta step, on a pack of lanes: where each samples, and its slope.

What happens between two steps is in ``steps_in_length`` for streamlines, and in ``steps_in_time``.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.packs import cells_crossed, dot, update, weighted_slope
from parablocks.analysis.tracing.particles import Frame, Rules
from parablocks.analysis.tracing.sampling import locate, locate_within
from parablocks.analysis.tracing.sphere import cosine, into_chart, leave_chart, steps_in_chart
from parablocks.analysis.tracing.steps_in_length import size_of
from parablocks.analysis.tracing.steps_in_time import refuse_long_steps, with_lag
from parablocks.base.types import Array
from parablocks.worklets.bits import ZERO, Word
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import (
    PACK,
    Mask,
    Pack,
    Table,
    from_lane,
    lane_bits,
    maximum,
    multiply_add,
    where,
)

_ROUNDING = 1e-12


@inline
def is_waiting(lanes: Table, stage: int) -> Mask:
    return (lanes[at.FATE] == at.MOVING) & (lanes[at.STAGE] == stage)


@inline
def waiting_lanes(lanes: Table, width: int, stage: int) -> Word:
    """A bit for each lane, of all packs, whose next sample is that of ``stage``."""
    waiting = ZERO
    for first in range(0, width, PACK):
        waiting |= lane_bits(is_waiting(from_lane(lanes, first), stage)) << np.uint64(first)
    return waiting


@inline
def measures_cell(rules: Rules, stage: int) -> bool:
    """Whether the sample of ``stage`` must fill the lanes' ``GRADIENTS``."""
    if rules.in_time:
        return bool(rules.most_cells > 0)
    return bool(stage == rules.stages and (rules.is_weighted or rules.error_in_cells))


@inline
def probe(lanes: Table, rules: Rules, frame: Frame, ticks: Array, stage: int) -> None:
    """Find where ``stage`` samples, and stop the lanes for which that is not in this block."""
    waiting, reach = is_waiting(lanes, stage), lanes[at.STEP] * lanes[at.SIGN]
    for axis in range(3):
        slope = weighted_slope(lanes, raw(rules.weights[stage - 1]), stage, axis)
        lanes[at.PROBE + axis] = multiply_add(reach, slope, lanes[at.POSITION + axis])
    if rules.are_eastward and lane_bits(waiting & steps_in_chart(lanes, rules)):
        leave_chart(lanes, rules)
    if rules.in_time:
        time = multiply_add(lanes[at.STEP], rules.nodes[stage - 1], lanes[at.TIME])
        lanes[at.PHASE] = (time - rules.level_time) * rules.rate
    # Patches that wrap round go by a probe's cell. Otherwise that can wait for the step's end.
    needs_cell = stage == rules.stages or frame.period[0] + frame.period[1] + frame.period[2] > 0
    if frame.is_uniform and locate_within(lanes, frame, waiting, needs_cell):
        return
    in_domain, in_block = locate(lanes, frame, ticks, waiting, measures_cell(rules, stage))
    update(lanes, at.FATE, waiting & ~in_block, where(in_domain, at.LEAVING, at.OUT_OF_DOMAIN))


@inline
def take_slope(lanes: Table, rules: Rules, stage: int) -> None:
    """Turn the sampled velocity into the slope of ``stage``, unless it is missing."""
    waiting = is_waiting(lanes, stage)
    if rules.rate and not rules.has_lag:
        for axis in range(3):
            earlier = lanes[at.VELOCITY + axis]
            change = lanes[at.LATER + axis] - earlier
            lanes[at.VELOCITY + axis] = multiply_add(lanes[at.PHASE], change, earlier)
    x, y, z = lanes[at.VELOCITY], lanes[at.VELOCITY + 1], lanes[at.VELOCITY + 2]
    if rules.converts:
        x, y, z = x * rules.scales[0], y * rules.scales[1], z * rules.scales[2]
    if rules.on_surface:
        x, y, z = _along_surface(lanes, x, y, z)
    if rules.has_lag:
        x, y, z = with_lag(lanes, rules, waiting, x, y, z)

    # The cells round a pole are ever narrower wedges, which no step could take one by one.
    east, north, across_cells = x, y, x
    if rules.are_eastward:
        circle = cosine(lanes[at.PROBE + 1])
        x = east / circle
        across_cells = x
        polar = waiting & steps_in_chart(lanes, rules)
        if lane_bits(polar):
            across_cells = east / maximum(circle, rules.narrowest_circle)
            if stage < rules.stages:  # the last slope belongs to the next step
                in_chart = into_chart(lanes, east, north)
                x, y = where(polar, in_chart[0], x), where(polar, in_chart[1], y)
            across_cells = where(polar, across_cells, east / circle)

    if rules.in_time:
        size = abs(x) + abs(y) + abs(z)
    else:
        size = size_of(lanes, rules, x, y, z)
        scale = where(size > 0, 1 / size, 0)
        x, y, z, lanes[at.SAMPLED_SPEED] = x * scale, y * scale, z * scale, size
    slope = at.SLOPES + 3 * stage
    update(lanes, slope, waiting, x)
    update(lanes, slope + 1, waiting, y)
    update(lanes, slope + 2, waiting, z)
    update(lanes, at.STAGE, waiting, stage + 1)
    update(lanes, at.FATE, waiting & ~(size < np.inf), at.MISSING_DATA)
    if rules.most_cells:
        lanes[at.SAMPLED_RATE] = cells_crossed(lanes, across_cells, north, z)
        refuse_long_steps(lanes, rules, waiting & (size < np.inf))


@inline
def _along_surface(lanes: Table, x: Pack, y: Pack, z: Pack) -> tuple[Pack, Pack, Pack]:
    """A velocity without its part along the normal. What only rounding has left of it is 0."""
    a, b, c = lanes[at.NORMAL], lanes[at.NORMAL + 1], lanes[at.NORMAL + 2]
    across = dot(x, y, z, a, b, c)
    x, y, z = x - across * a, y - across * b, z - across * c
    is_rounding = abs(x) + abs(y) + abs(z) < _ROUNDING * abs(across)
    return where(is_rounding, 0, x), where(is_rounding, 0, y), where(is_rounding, 0, z)
