"""The tracing kernel: Runge-Kutta steps through a grid or a mesh, a particle in each lane.

All lanes go through the stages of a step together. A lane whose particle has stopped, or needs a
sample from another block, sits out the rest of the step and then takes the next particle.

How long a line will be is unknown, so a lane writes its points to *pages* of a few rows, taking
the next free page whenever its own is full. ``pages`` notes whose each one is.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing import stages, steps_in_length, steps_in_time
from parablocks.analysis.tracing.meshes.walking import measure_cells, sample_mesh
from parablocks.analysis.tracing.sampling import blank, expect, look_ahead, sample, set_even_cells
from parablocks.worklets.bits import ONE, ZERO, Word, low_ones
from parablocks.worklets.intrinsics import as_int, count_ones, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import (
    PACK,
    WIDTH,
    Table,
    from_lane,
    lane_bits,
    one_lane,
    table,
)

PAGE_LINE, PAGE_FIRST, PAGE_COUNT = range(3)  # a page's line, first point and points
SEAT_PARTICLE, SEAT_PAGE, SEAT_ROW, SEAT_END = SEATS = range(4)  # the last two are rows of the page

_MOST_TURNS = 2**15  # samples in each lane, after which the caller gets to look up


@kernel
def advect(
    particles: Any,
    rules: Any,
    frame: Any,
    ticks: Any,
    values: Any,
    later: Any,
    blanked: Any,
    mesh: Any,
    room: Any,
    seats: Any,
    pages: Any,
    out: Any,
) -> tuple[int, int]:
    """Advance ``particles`` in place until most have stopped, left or paused, or pages run out.

    ``mesh`` is ``None`` on a grid. Columns of ``out`` that are empty are not written, and without
    ``pages`` none is. Returns the pages used and the steps taken.
    """
    lanes, columns = table(room), particles.shape[1]
    for lane in range(WIDTH):
        lanes[at.FATE, lane] = at.VACANT
        set_even_cells(one_lane(lanes, lane), frame)
    begun, used, steps, turn, seated = 0, 0, 0, 0, ZERO
    width = WIDTH if len(particles) > PACK else PACK
    place, clock = at.CELL if mesh is None else at.HOST, at.TIME if rules.in_time else at.POINTS

    while True:
        # A few stragglers go back to the queue, to ride with the next particles that come.
        straggling = begun == len(particles) > PACK and count_ones(seated) <= PACK
        last_round = straggling or 0 < len(pages) < used + WIDTH or turn > _MOST_TURNS
        vacant = ZERO if last_round else ~seated & low_ones(WIDTH)
        while vacant and begun < len(particles):
            if mesh is None and rules.in_time and begun + WIDTH < len(particles):
                for column in range(0, columns, 8):
                    prefetch(raw(particles), (begun + WIDTH + 16) * columns + column)
                expect(particles[begun + WIDTH], rules, frame, values, later)
            if particles[begun, clock] >= rules.pause:
                begun += 1
                continue
            lane = lowest_one(vacant)
            vacant &= vacant - ONE
            seated |= ONE << np.uint64(lane)
            for column in range(columns):
                lanes[column, lane] = raw(particles)[begun * columns + column]
            seats[SEAT_PARTICLE, lane], seats[SEAT_ROW, lane], seats[SEAT_END, lane] = begun, 0, 0
            begun += 1
        if not seated:
            return used, steps

        ended = seated
        if not last_round:
            for first in range(0, width if rules.in_time else 0, PACK):
                steps_in_time.plan_step(from_lane(lanes, first), rules)
            for stage in range(1, rules.stages + 1):
                for first in range(0, width, PACK):
                    stages.probe(from_lane(lanes, first), rules, frame, ticks, stage)
                _sample(lanes, width, rules, frame, values, later, blanked, mesh, stage, turn)
                turn += 1
                for first in range(0, width, PACK):
                    stages.take_slope(from_lane(lanes, first), rules, stage)
            arrived = ZERO
            for first in range(0, width, PACK):
                pack = from_lane(lanes, first)
                if rules.in_time:
                    moved = steps_in_time.end_step(pack, rules)
                else:
                    moved = steps_in_length.end_step(pack, rules)
                arrived |= lane_bits(moved) << np.uint64(first)
                steps += count_ones(lane_bits(moved & (pack[at.POINTS] > 1)))
                look_ahead(pack, rules, frame, values)
                ended &= ~(lane_bits(pack[at.FATE] == at.MOVING) << np.uint64(first))
            while arrived and len(pages):
                lane = lowest_one(arrived)
                arrived &= arrived - ONE
                row, used = _next_row(lanes, lane, raw(seats), raw(pages), used, rules.page)
                record(one_lane(lanes, lane), row, place, out)
        seated &= ~ended
        _unseat(lanes, ended, raw(seats), raw(particles), columns, raw(pages))


@kernel
def sort_out(particles: Any, rules: Any, others: Any) -> tuple[int, int]:
    """Leave those that wait for the next leg at the front, and copy the rest to ``others``.

    Returns the numbers of both. The gaps are filled from the end, so that few particles move.
    """
    clock, columns = at.TIME if rules.in_time else at.POINTS, particles.shape[1]
    rows, waiting, here = raw(particles), len(particles), 0
    while here < waiting:
        if particles[here, at.FATE] == at.MOVING and particles[here, clock] >= rules.pause:
            here += 1
            continue
        for column in range(columns):
            others[len(particles) - waiting, column] = rows[here * columns + column]
            rows[here * columns + column] = rows[(waiting - 1) * columns + column]
        waiting -= 1
    return waiting, len(particles) - waiting


@inline
def _sample(
    lanes: Table,
    width: int,
    rules: Any,
    frame: Any,
    values: Any,
    later: Any,
    blanked: Any,
    mesh: Any,
    stage: int,
    turn: int,
) -> None:
    if mesh is not None:
        sample_mesh(lanes, width, mesh, values, later, blanked, stage)
        for first in range(0, width if stages.measures_cell(rules, stage) else 0, PACK):
            measure_cells(from_lane(lanes, first))
    if mesh is None:
        sample(lanes, width, frame, values, later, turn)
        blank(lanes, width, blanked)


@inline
def _next_row(
    lanes: Table, lane: int, seats: Any, pages: Any, used: int, size: int
) -> tuple[int, int]:
    """The row for a lane's new point, and the number of pages in use."""
    row = seats[SEAT_ROW * WIDTH + lane]
    if row == seats[SEAT_END * WIDTH + lane]:
        open_page(one_lane(lanes, lane), pages, used, as_int(lanes[at.POINTS, lane]) - 1, size)
        seats[SEAT_PAGE * WIDTH + lane], seats[SEAT_END * WIDTH + lane] = used, (used + 1) * size
        row, used = used * size, used + 1
    seats[SEAT_ROW * WIDTH + lane] = row + 1
    return row, used


@inline
def open_page(lane: Table, pages: Any, page: int, first: int, count: int) -> None:
    pages[3 * page + PAGE_LINE] = as_int(lane[at.SEED]) + (lane[at.SIGN] < 0) * at.BACKWARD
    pages[3 * page + PAGE_FIRST], pages[3 * page + PAGE_COUNT] = first, count


@inline
def record(lane: Table, row: int, place: int, out: Any) -> None:
    """Write a lane's new point."""
    times, points, exact_points, velocities, exact_velocities, places = out
    raw(times)[row] = lane[at.TIME] * lane[at.SIGN] + 0.0  # never -0.0
    prefetch(raw(times), row + 8)
    _copy_triple(lane, at.POSITION, points, 3 * row)
    _copy_triple(lane, at.POSITION, exact_points, 3 * row)
    _copy_triple(lane, at.VELOCITY, velocities, 3 * row)
    _copy_triple(lane, at.VELOCITY, exact_velocities, 3 * row)
    _copy_triple(lane, place, places, 6 * row)
    _copy_triple(lane, at.FRACTION, places, 6 * row + 3)


@inline
def _copy_triple(lane: Table, first: int, out: Any, start: int) -> None:
    if len(out):
        x, y, z = lane[first], lane[first + 1], lane[first + 2]
        raw(out)[start], raw(out)[start + 1], raw(out)[start + 2] = x, y, z
        prefetch(raw(out), start + 16)


@inline
def _unseat(
    lanes: Table, ended: Word, seats: Any, particles: Any, columns: int, pages: Any
) -> None:
    """Write the particles of the ``ended`` lanes back, and close their pages."""
    while ended:
        lane = lowest_one(ended)
        ended &= ended - ONE
        if lanes[at.FATE, lane] == at.LEAVING:
            lanes[at.FATE, lane] = at.MOVING
        first = seats[SEAT_PARTICLE * WIDTH + lane] * columns
        for column in range(columns):
            particles[first + column] = lanes[column, lane]
        lanes[at.FATE, lane] = at.VACANT
        spare = seats[SEAT_END * WIDTH + lane] - seats[SEAT_ROW * WIDTH + lane]
        if spare:
            pages[3 * seats[SEAT_PAGE * WIDTH + lane] + PAGE_COUNT] -= spare
