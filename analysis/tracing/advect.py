"""The tracing kernel: Runge-Kutta steps through a grid or a mesh, a particle in each lane.

All lanes go through the stages of a step together. A lane whose particle has stopped, or needs a
sample from another block, sits out the rest of the step and then takes the next particle. In a
short time window the lanes keep *in lockstep* instead, so that whole packs come and go at once.

How long a line will be is unknown, so a lane writes its points to *pages* of a few rows, taking
the next free page whenever its own is full. ``pages`` notes whose each one is.

A thread of the CPU has many lanes, and one of a GPU has one. Both run this same loop.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.tracing import boarding, sampling, stages, steps_in_length, steps_in_time
from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.packs import update
from parablocks.analysis.tracing.particles import Batch, Rules, Velocities
from parablocks.analysis.tracing.piece_sampling import sample_pieces
from parablocks.base.types import Array, Floats, Indices
from parablocks.worklets.bits import ONE, ZERO, Pointer, Word, low_ones
from parablocks.worklets.intrinsics import as_int, count_ones, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import (
    PACK,
    WIDTH,
    Table,
    from_lane,
    lane_bits,
    lane_count,
    one_lane,
    table,
)

PAGE_LINE, PAGE_FIRST, PAGE_COUNT = range(3)  # a page's line, first point and points
# The rows of the cursors, which have a column for each lane and are 0 at first: its particle, its
# page, the page's next free row, and the row after the page.
CURSORS = 4
_PARTICLE, _PAGE, _ROW, _END = range(CURSORS)

# Times; positions in float32 and float64; velocities in both; and each point's cell and fractions,
# in two time steps if those have different cells.
PointColumns = tuple[Array, Array, Array, Array, Array, Array]

_MOST_TURNS = 2**16  # samples in each lane, after which the caller can hand particles on


@kernel
def advect(
    batch: Batch,
    rules: Rules,
    flow: Velocities,
    mesh: Array | None,
    storage: Floats,
    cursors: Indices,
    pages: Indices,
    out: PointColumns,
) -> tuple[int, int]:
    """Advance a ``batch`` in place until most have stopped, left or paused, or pages run out.

    ``mesh`` has the steps that ``sample_pieces`` takes, and is ``None`` on a grid. Columns of
    ``out`` that are empty are not written, and without ``pages`` none is. Returns the pages used
    and the steps taken.
    """
    lanes, riders = table(storage), raw(cursors[_PARTICLE])
    count, (frame, ticks, values, later, blanked) = lane_count(lanes), flow
    for lane in range(count):
        one_lane(lanes, lane)[at.FATE] = at.VACANT
        sampling.set_even_cells(one_lane(lanes, lane), frame)
    begun, used, steps, turn, occupied = as_int(0), as_int(0), 0, as_int(0), ZERO
    width = min(count, WIDTH if batch.size > PACK else PACK)
    place, clock = at.CELL if mesh is None else at.PLACE, at.TIME if rules.in_time else at.POINTS
    columns = boarding.columns_in_use(batch, rules, mesh is not None)

    while True:
        # A few stragglers go back to the queue, to ride with the next particles that come.
        straggling = begun == batch.size > WIDTH and count_ones(occupied) <= PACK
        last_round = (
            (straggling and rules.is_long) or 0 < len(pages) < used + count or turn > _MOST_TURNS
        )
        vacant = ~occupied & low_ones(count)
        if vacant and begun < batch.size and not last_round:
            vacant, begun = boarding.board(lanes, vacant, batch, begun, columns, riders)
            occupied = ~vacant & low_ones(count)
            for first in range(0, width, PACK):
                pack = from_lane(lanes, first)
                is_due = (pack[at.FATE] == at.MOVING) & (pack[clock] >= rules.pause)
                update(pack, at.FATE, is_due, at.LEAVING)
        if not occupied:
            return used, steps

        moving = ZERO
        if not last_round and _moving(lanes, width):
            for first in range(0, width, PACK):
                pack = from_lane(lanes, first)
                if rules.in_time:
                    steps_in_time.plan_step(pack, rules)
                if mesh is None:
                    sampling.look_ahead(pack, rules, frame, len(values), batch, begun + first)
            for stage in range(1, rules.stages + 1):
                if not stages.waiting_lanes(lanes, width, stage):
                    continue
                for first in range(0, width, PACK):
                    stages.probe(from_lane(lanes, first), rules, frame, ticks, stage)
                if mesh is not None:
                    sample_pieces(lanes, width, rules, stage, mesh)
                if mesh is None:
                    for first in range(0, width, PACK):
                        sampling.sample(from_lane(lanes, first), frame, values, later)
                    for edge in range(stage - 1, 4, rules.stages):
                        sampling.prefetch_edge(lanes, width, frame, values, later, edge)
                    sampling.blank(lanes, width, blanked)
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
            while arrived and len(pages):
                lane = lowest_one(arrived)
                arrived &= arrived - ONE
                row, used = _next_row(lanes, lane, cursors, raw(pages), used, rules.page)
                _record(one_lane(lanes, lane), row, place, out)
            moving = _moving(lanes, width)

        if occupied != moving and not (moving and rules.in_lockstep):
            boarding.alight(lanes, occupied & ~moving, batch, columns, riders)
            _close_pages(occupied & ~moving if len(pages) else ZERO, cursors, raw(pages))
            occupied = moving


@kernel
def sort_out(batch: Batch, rules: Rules, others: Floats) -> tuple[int, int]:
    """Keep the particles that have reached the pause, and copy the rest to rows of ``others``.

    Those that have stopped go to its first rows, and those that go on to its last. Returns the
    numbers of both. The kept ones come first in the batch: gaps are filled from its end. At the end
    of time no step follows, so those that have stopped are kept too.
    """
    values, stride, clock = raw(batch.values), batch.stride, at.TIME if rules.in_time else at.POINTS
    kept, stopped, going = batch.size, 0, 0
    is_the_end = rules.in_time and rules.pause >= rules.max_time
    for here in range(batch.size - 1, -1, -1):
        fate = values[at.FATE * stride + here]
        has_paused = values[clock * stride + here] >= rules.pause
        if (fate == at.MOVING and has_paused) or (fate != at.MOVING and is_the_end):
            continue
        kept -= 1
        if fate == at.MOVING:
            row, going = len(others) - 1 - going, going + 1
        else:
            row, stopped = stopped, stopped + 1
        for column in range(batch.columns):
            raw(others)[row * batch.columns + column] = values[column * stride + here]
            values[column * stride + here] = values[column * stride + kept]
    return stopped, going


@inline
def _moving(lanes: Table, width: int) -> Word:
    moving = ZERO
    for first in range(0, width, PACK):
        moving |= lane_bits(from_lane(lanes, first)[at.FATE] == at.MOVING) << np.uint64(first)
    return moving


@inline
def _next_row(
    lanes: Table, lane: int, cursors: Indices, pages: Pointer, used: int, size: int
) -> tuple[int, int]:
    """The row for a lane's new point, and the number of pages in use."""
    own, row = one_lane(lanes, lane), raw(cursors[_ROW])[lane]
    if row == raw(cursors[_END])[lane]:
        line = as_int(own[at.SEED]) + (own[at.SIGN] < 0) * at.BACKWARD
        pages[3 * used + PAGE_LINE], pages[3 * used + PAGE_COUNT] = line, size
        pages[3 * used + PAGE_FIRST] = as_int(own[at.POINTS]) - 1
        raw(cursors[_PAGE])[lane], raw(cursors[_END])[lane] = used, (used + 1) * size
        row, used = used * size, used + 1
    raw(cursors[_ROW])[lane] = row + 1
    return row, used


@inline
def _close_pages(ended: Word, cursors: Indices, pages: Pointer) -> None:
    """Note how many points the pages of the ``ended`` lanes have got."""
    page, row, end = raw(cursors[_PAGE]), raw(cursors[_ROW]), raw(cursors[_END])
    while ended:
        lane, ended = lowest_one(ended), ended & (ended - ONE)
        if row[lane] < end[lane]:
            pages[3 * page[lane] + PAGE_COUNT] -= end[lane] - row[lane]
            row[lane] = end[lane]


@inline
def _record(lane: Table, row: int, place: int, out: PointColumns) -> None:
    """Write a lane's new point."""
    times, points, exact_points, velocities, exact_velocities, places = out
    raw(times)[row] = lane[at.TIME] * lane[at.SIGN] + 0.0  # never -0.0
    prefetch(raw(times), row + 8)
    _copy_triple(lane, at.POSITION, points, 3 * row)
    _copy_triple(lane, at.POSITION, exact_points, 3 * row)
    _copy_triple(lane, at.VELOCITY, velocities, 3 * row)
    _copy_triple(lane, at.VELOCITY, exact_velocities, 3 * row)
    first = places.shape[1] * row
    _copy_triple(lane, place, places, first)
    _copy_triple(lane, at.FRACTION, places, first + 3)
    if places.shape[1] > 6:
        _copy_triple(lane, at.LATER_PLACE, places, first + 6)
        _copy_triple(lane, at.LATER_PLACE + 3, places, first + 9)


@inline
def _copy_triple(lane: Table, first: int, out: Array, start: int) -> None:
    if len(out):
        x, y, z = lane[first], lane[first + 1], lane[first + 2]
        raw(out)[start], raw(out)[start + 1], raw(out)[start + 2] = x, y, z
        prefetch(raw(out), start + 16)
