"""Sampling a grid's velocity at the lanes' probes, and any other array at recorded places."""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.streamlines.particles import (
    CELL,
    EDGE,
    FRACTION,
    OFFSET,
    PROBE,
    VELOCITY,
)
from parablocks.analysis.worklets.bits import ONE
from parablocks.analysis.worklets.intrinsics import as_int, lowest_one, raw, trilinear3
from parablocks.analysis.worklets.jit import inline, kernel
from parablocks.analysis.worklets.lanes import WIDTH, Mask, Table, lane_bits, where


@inline
def locate(lanes: Table, frame: Any, ticks: Any, active: Mask) -> tuple[Mask, Mask]:
    """Find the active probes' cells. Returns which are in the domain, and which in this block."""
    x = lanes[PROBE] - frame.origin[0]
    y = lanes[PROBE + 1] - frame.origin[1]
    z = lanes[PROBE + 2] - frame.origin[2]
    in_domain, in_block = active, active
    lanes[OFFSET] = frame.start
    for axis in range(3):
        low, high, period = frame.low[axis], frame.high[axis], frame.period[axis]
        place = x * frame.to_grid[axis, 0] + y * frame.to_grid[axis, 1] + z * frame.to_grid[axis, 2]
        if period > 0:
            place -= np.floor((place - low) / period) * period
        in_domain &= (place >= low - frame.slack[axis]) & (place <= high + frame.slack[axis])
        place = min(max(place, low), high)
        if frame.is_uniform:
            cell = min(np.floor(place), frame.last_cell[axis])
            lanes[CELL + axis] = where(active, cell, lanes[CELL + axis])
            lanes[FRACTION + axis] = place - cell
        else:
            lanes[FRACTION + axis] = place
            _walk(lanes, axis, raw(ticks[axis]), as_int(frame.last_cell[axis]), active)
        cell = lanes[CELL + axis]
        in_block &= (cell >= frame.first_owned[axis]) & (cell <= frame.last_owned[axis])
        lanes[OFFSET] += (cell - frame.first_held[axis]) * frame.strides[axis]
    in_block &= in_domain
    lanes[OFFSET] = where(in_block, lanes[OFFSET], frame.start)
    return in_domain, in_block


@inline
def _walk(lanes: Table, axis: int, ticks: Any, last: int, active: Mask) -> None:
    """Along an uneven axis, from each lane's previous cell to the one that holds its probe."""
    waiting = lane_bits(active)
    while waiting:
        lane = lowest_one(waiting)
        waiting &= waiting - ONE
        place, cell = lanes[FRACTION + axis, lane], as_int(lanes[CELL + axis, lane])
        while cell > 0 and place < ticks[cell]:
            cell -= 1
        while cell < last and place >= ticks[cell + 1]:
            cell += 1
        edge = ticks[cell + 1] - ticks[cell]
        lanes[CELL + axis, lane] = cell
        lanes[EDGE + axis, lane] = edge
        lanes[FRACTION + axis, lane] = (place - ticks[cell]) / edge if edge else 0.0


@inline
def sample(lanes: Table, frame: Any, values: Any, blanked: Any) -> None:
    """The velocity at each located probe; NaN in a blanked cell."""
    strides = frame.corner_strides[0], frame.corner_strides[1], frame.corner_strides[2]
    for lane in range(WIDTH):
        fractions = lanes[FRACTION, lane], lanes[FRACTION + 1, lane], lanes[FRACTION + 2, lane]
        u, v, w = trilinear3(raw(values), as_int(lanes[OFFSET, lane]), strides, fractions)
        lanes[VELOCITY, lane] = u
        lanes[VELOCITY + 1, lane] = v
        lanes[VELOCITY + 2, lane] = w
    if len(blanked):
        for lane in range(WIDTH):
            if raw(blanked)[as_int(lanes[OFFSET, lane])]:
                lanes[VELOCITY, lane] = np.nan


@inline
def _blend(a: float, b: float, fraction: float) -> float:
    """A value that has no weight is left out, so that a NaN there does not spread."""
    return a + fraction * (b - a) if fraction else a


@kernel
def interpolate(
    begin: int,
    end: int,
    rows: Any,
    places: Any,
    values: Any,
    start: int,
    strides: tuple[int, ...],
    corner_strides: tuple[int, ...],
    out: Any,
) -> None:
    """For some ``rows`` of ``places`` (cell and fractions), the trilinear value in ``out``."""
    source = raw(values)
    dx, dy, dz = corner_strides
    for n in range(begin, end):
        row = rows[n]
        first = start
        for axis in range(3):
            first += as_int(places[row, axis]) * strides[axis]
        fx, fy, fz = places[row, 3], places[row, 4], places[row, 5]
        for component in range(out.shape[1]):
            lower = _face(source, first + component, dx, dy, fx, fy)
            upper = _face(source, first + component + dz, dx, dy, fx, fy)
            out[row, component] = _blend(lower, upper, fz)


@inline
def _face(values: Any, at: int, dx: int, dy: int, fx: float, fy: float) -> float:
    near = _blend(np.float64(values[at]), np.float64(values[at + dx]), fx)
    far = _blend(np.float64(values[at + dy]), np.float64(values[at + dy + dx]), fx)
    return _blend(near, far, fy)
