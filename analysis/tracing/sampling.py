"""Sampling a grid's velocity at the lanes' probes, and any other array at recorded places.

A *probe* is the point at which a stage samples. A grid's *ticks* are its coordinates along an axis.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.packs import update
from parablocks.analysis.tracing.particles import Batch, Frame, Rules
from parablocks.base.types import Array
from parablocks.worklets.bits import ONE, Pointer
from parablocks.worklets.intrinsics import as_int, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import (
    PACK,
    Mask,
    Pack,
    Table,
    floor,
    lane_bits,
    load_pack,
    maximum,
    minimum,
    multiply_add,
    one_lane,
    where,
)
from parablocks.worklets.trilinear import Numbers, Strides, trilinear_pack, trilinear_pack_twice

_STEPS_AHEAD = 2.5  # at which values begin to be loaded into the cache


@inline
def locate(
    lanes: Table, frame: Frame, ticks: Array, active: Mask, measures: bool
) -> tuple[Mask, Mask]:
    """Find the active probes' cells. Returns which are in the domain, and which in this block.

    If it ``measures``, it also finds the ``GRADIENTS`` of uneven cells.
    """
    # Distances are summed and compared once, since masks are slow to combine without AVX-512.
    lanes[at.OFFSET], lanes[at.OFF_DOMAIN], lanes[at.OFF_BLOCK] = 0, 0, 0
    for axis in range(3):
        place = _along(lanes, frame, axis)
        inside = minimum(maximum(place, frame.low[axis]), frame.high[axis])
        lanes[at.OFF_DOMAIN] += maximum(0, abs(place - inside) - frame.slack[axis])
        if frame.is_uniform:
            cell = minimum(floor(inside), frame.last_cell[axis])
            lanes[at.CELL + axis] = where(active, cell, lanes[at.CELL + axis])
            lanes[at.FRACTION + axis] = inside - cell
        else:
            lanes[at.FRACTION + axis] = inside
            _walk(lanes, axis, raw(ticks[axis]), as_int(frame.last_cell[axis]), active, measures)
            if measures:
                room = lanes[at.GRADIENTS + 3 * axis]
                per_tick = where(room > 0, 1 / room, 0)
                for other in range(3):
                    lanes[at.GRADIENTS + 3 * axis + other] = per_tick * frame.to_grid[axis, other]
            cell = lanes[at.CELL + axis]
        owned = minimum(maximum(cell, frame.first_owned[axis]), frame.last_owned[axis])
        lanes[at.OFF_BLOCK] += abs(cell - owned)
        held = owned - frame.first_held[axis]
        lanes[at.OFFSET] = multiply_add(held, frame.cell_strides[axis], lanes[at.OFFSET])
    return lanes[at.OFF_DOMAIN] == 0, lanes[at.OFF_DOMAIN] + lanes[at.OFF_BLOCK] == 0


@inline
def locate_within(lanes: Table, frame: Frame, active: Mask, needs_cell: bool) -> bool:
    """A shorter ``locate`` on a uniform grid, which works if all active probes are in this block.

    Returns whether they are. It finds their ``CELL`` only if the caller ``needs_cell``.
    """
    i, x, beyond_x = _cell_within(lanes, frame, as_int(0))
    j, y, beyond_y = _cell_within(lanes, frame, as_int(1))
    k, z, beyond_z = _cell_within(lanes, frame, as_int(2))
    if lane_bits(active & ~(beyond_x + beyond_y + beyond_z == 0)):
        return False
    _put(lanes, at.FRACTION, (x, y, z))
    lanes[at.OFFSET] = _offset_of(frame, i, j, k)
    if needs_cell:
        update(lanes, at.CELL, active, i)
        update(lanes, at.CELL + 1, active, j)
        update(lanes, at.CELL + 2, active, k)
    return True


@inline
def _cell_within(lanes: Table, frame: Frame, axis: int) -> tuple[Pack, Pack, Pack]:
    """The block's nearest cell along an axis, the fraction in it, and the distance from it."""
    place = _along(lanes, frame, axis)
    inside = minimum(maximum(place, frame.first_owned[axis]), frame.last_place[axis])
    cell = floor(inside)
    return cell, inside - cell, abs(place - inside)


@inline
def _offset_of(frame: Frame, i: Pack, j: Pack, k: Pack) -> Pack:
    """Where the values of a cell begin in the block's array."""
    strides, held = frame.cell_strides, frame.first_held
    start = -(held[0] * strides[0] + held[1] * strides[1] + held[2] * strides[2])
    return multiply_add(
        i, strides[0], multiply_add(j, strides[1], multiply_add(k, strides[2], start))
    )


@inline
def set_even_cells(lane: Table, frame: Frame) -> None:
    """Fill in what ``locate`` need not find, because it is the same in all of a uniform grid."""
    for axis in range(3):
        lane[at.EDGE + axis] = frame.edges[axis]
        for other in range(3):
            lane[at.GRADIENTS + 3 * axis + other] = frame.gradients[axis, other]


@inline
def _along(lanes: Table, frame: Frame, axis: int) -> Pack:
    """The probes' places along one of the grid's axes, in its ticks' units, and wrapped."""
    place: Pack = (lanes[at.PROBE + axis] - frame.origin[axis]) * frame.to_grid[axis, axis]
    if frame.is_turned:
        for other in ((axis + 1) % 3, (axis + 2) % 3):
            place += (lanes[at.PROBE + other] - frame.origin[other]) * frame.to_grid[axis, other]
    if frame.period[axis] > 0:
        place -= floor((place - frame.low[axis]) / frame.period[axis]) * frame.period[axis]
    return place


@inline
def _walk(lanes: Table, axis: int, ticks: Pointer, last: int, active: Mask, measures: bool) -> None:
    """Walk along an uneven axis, from each lane's previous cell to the one with its probe.

    If it ``measures``, it leaves in ``GRADIENTS`` how far the probe may move: the cell's width, or
    less if that would jump a narrower cell beside it.
    """
    waiting = lane_bits(active)
    while waiting:
        lane = one_lane(lanes, lowest_one(waiting))
        waiting &= waiting - ONE
        place, cell = lane[at.FRACTION + axis], as_int(lane[at.CELL + axis])
        while cell > 0 and place < ticks[cell]:
            cell -= 1
        while cell < last and place >= ticks[cell + 1]:
            cell += 1
        edge = ticks[cell + 1] - ticks[cell]
        lane[at.CELL + axis], lane[at.EDGE + axis] = cell, edge
        lane[at.FRACTION + axis] = (place - ticks[cell]) / edge if edge else 0.0
        if measures:
            below = place - ticks[cell - 1] if cell > 0 else edge
            above = ticks[cell + 2] - place if cell < last else edge
            lane[at.GRADIENTS + 3 * axis] = min(edge, min(below, above))


@inline
def sample(lanes: Table, frame: Frame, values: Array, later: Array) -> None:
    """Find the velocity at each located probe, and that in ``later`` unless it is empty."""
    strides = frame.corner_strides[0], frame.corner_strides[1], frame.corner_strides[2]
    fractions = lanes[at.FRACTION], lanes[at.FRACTION + 1], lanes[at.FRACTION + 2]
    if len(later):
        both = trilinear_pack_twice(raw(values), raw(later), lanes[at.OFFSET], strides, fractions)
        _put(lanes, at.VELOCITY, both[:3])
        _put(lanes, at.LATER, both[3:])
    else:
        _put(lanes, at.VELOCITY, trilinear_pack(raw(values), lanes[at.OFFSET], strides, fractions))


@inline
def prefetch_edge(
    lanes: Table, width: int, frame: Frame, values: Array, later: Array, edge: int
) -> None:
    """Start loading one ``edge`` along x of the cells ahead. All four at once would queue up."""
    shift = (edge & 1) * frame.corner_strides[1] + (edge >> 1) * frame.corner_strides[2]
    for number in range(width):
        ahead = as_int(one_lane(lanes, number)[at.AHEAD]) + shift
        prefetch(raw(values), ahead)
        prefetch(raw(values), ahead + 5)
        if len(later):
            prefetch(raw(later), ahead)
            prefetch(raw(later), ahead + 5)


@inline
def _put(lanes: Table, row: int, vector: Numbers) -> None:
    lanes[row], lanes[row + 1], lanes[row + 2] = vector


@inline
def blank(lanes: Table, width: int, blanked: Array) -> None:
    """Make the velocity NaN in blanked cells."""
    for number in range(width if len(blanked) else 0):
        lane = one_lane(lanes, number)
        if raw(blanked)[as_int(lane[at.OFFSET])]:
            lane[at.VELOCITY] = np.nan


@inline
def look_ahead(
    lanes: Table, rules: Rules, frame: Frame, size: int, batch: Batch, successor: int
) -> None:
    """Guess the cells that the lanes will soon need. A wrong guess does no harm.

    Beyond the pause, those are the cells of the particles from number ``successor`` on.
    """
    reach = _STEPS_AHEAD * lanes[at.STEP]
    beyond = minimum(reach - (rules.pause - lanes[at.TIME]), rules.step * rules.page)
    changes = rules.in_time and successor + PACK <= batch.size
    for axis in range(3):
        if frame.is_uniform:
            move = lanes[at.SIGN] * lanes[at.SLOPES + axis]
            lanes[at.PROBE + axis] = multiply_add(reach, move, lanes[at.POSITION + axis])
        else:
            lanes[at.PROBE + axis] = lanes[at.CELL + axis]
        if changes:
            column = (at.POSITION if frame.is_uniform else at.CELL) + axis
            ahead = load_pack(raw(batch.values), column * batch.stride + successor)
            if frame.is_uniform:
                slope = load_pack(raw(batch.values), (at.SLOPES + axis) * batch.stride + successor)
                ahead = multiply_add(beyond * lanes[at.SIGN], slope, ahead)
            update(lanes, at.PROBE + axis, beyond > 0, ahead)
    i, j, k = lanes[at.PROBE], lanes[at.PROBE + 1], lanes[at.PROBE + 2]
    if frame.is_uniform:
        i = floor(_along(lanes, frame, as_int(0)))
        j = floor(_along(lanes, frame, as_int(1)))
        k = floor(_along(lanes, frame, as_int(2)))
    lanes[at.AHEAD] = minimum(maximum(_offset_of(frame, i, j, k), 0), size)


@inline
def _blend(a: float, b: float, fraction: float) -> float:
    """Interpolate, leaving out a value that has no weight, so that its NaN does not spread."""
    return a + fraction * (b - a) if fraction else a


@kernel
def interpolate(
    places: Array, values: Array, start: int, strides: Strides, corner_strides: Strides, out: Array
) -> None:
    """For each row of ``places`` (cell and fractions), the trilinear value in ``out``."""
    for row in range(len(places)):
        first, fractions = _cell_at(places, row, start, strides)
        for component in range(out.shape[1]):
            out[row, component] = value_in(
                raw(values), first + component, corner_strides, fractions
            )


@kernel
def differentiate(
    places: Array,
    values: Array,
    start: int,
    strides: Strides,
    corner_strides: Strides,
    ticks: Array,
    to_ticks: Array,
    out: Array,
) -> None:
    """The same for the derivatives by x, y and z. The matrix takes a move to one in ``ticks``."""
    for row in range(len(places)):
        first, fractions = _cell_at(places, row, start, strides)
        per_tick = (
            _per_tick(ticks, as_int(0), as_int(places[row, 0])),
            _per_tick(ticks, as_int(1), as_int(places[row, 1])),
            _per_tick(ticks, as_int(2), as_int(places[row, 2])),
        )
        put_gradients(raw(values), first, corner_strides, fractions, per_tick, to_ticks, out[row])


@inline
def _cell_at(places: Array, row: int, start: int, strides: Strides) -> tuple[int, Numbers]:
    """Where the values of a place's cell begin, and its fractions."""
    for axis in range(3):
        start += as_int(places[row, axis]) * strides[axis]
    return start, (places[row, 3], places[row, 4], places[row, 5])


@inline
def _per_tick(ticks: Array, axis: int, cell: int) -> float:
    width = ticks[axis, cell + 1] - ticks[axis, cell]
    return float(1 / width) if width else 0.0


@inline
def value_in(values: Pointer, first: int, corner_strides: Strides, fractions: Numbers) -> float:
    """The trilinear value in the cell whose lowest corner is at ``first``."""
    (dx, dy, dz), (fx, fy, fz) = corner_strides, fractions
    lower, upper = _face(values, first, dx, dy, fx, fy), _face(values, first + dz, dx, dy, fx, fy)
    return _blend(lower, upper, fz)


@inline
def put_gradients(
    values: Pointer,
    first: int,
    corner_strides: Strides,
    fractions: Numbers,
    per_tick: Numbers,
    to_ticks: Array,
    out: Array,
) -> None:
    """Give ``out`` a row for each component in that cell, of which ``per_tick`` fit in a tick."""
    (dx, dy, dz), (fx, fy, fz) = corner_strides, fractions
    for component in range(len(out)):
        corner = first + component
        i = _face(values, corner + dx, dy, dz, fy, fz) - _face(values, corner, dy, dz, fy, fz)
        j = _face(values, corner + dy, dx, dz, fx, fz) - _face(values, corner, dx, dz, fx, fz)
        k = _face(values, corner + dz, dx, dy, fx, fy) - _face(values, corner, dx, dy, fx, fy)
        i, j, k = i * per_tick[0], j * per_tick[1], k * per_tick[2]
        for axis in range(3):
            along = i * to_ticks[0, axis] + j * to_ticks[1, axis] + k * to_ticks[2, axis]
            out[component, axis] = along


@inline
def _face(values: Pointer, start: int, dx: int, dy: int, fx: float, fy: float) -> float:
    near = _blend(np.float64(values[start]), np.float64(values[start + dx]), fx)
    far = _blend(np.float64(values[start + dy]), np.float64(values[start + dy + dx]), fx)
    return _blend(near, far, fy)
