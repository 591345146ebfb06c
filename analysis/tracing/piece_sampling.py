"""Sampling pieces at the lanes' probes, at one time step or at two that have different cells.

Each kind of piece has a *sampler*, a ``callback`` that takes the lanes, a word of those that wait,
its own record of the cells, some scratch, and whether to *describe* the cell. It returns a word of
the lanes that it has found. It starts from a lane's ``HOST``, which is only a guess, and writes
``HOST``, ``VELOCITY``, and ``LATER`` if it has two steps. To describe the cell, it also writes
``PLACE``, ``FRACTION``, ``EDGE`` and ``GRADIENTS``. Its scratch is a thread's own, and 0 at first.

As a rule there is one record, with the velocities of both steps. If the cells have moved or changed
there is one for each step, and each is sampled at the same place. Where only one of them holds that
place, as beside a moving wall, its velocity stands for both.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import from_dtype, types

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.particles import Rules
from parablocks.analysis.tracing.stages import measures_cell, waiting_lanes
from parablocks.base.types import Array, DType
from parablocks.worklets.addresses import Addressed, call_word_function, from_index
from parablocks.worklets.bits import ONE, ZERO, Word
from parablocks.worklets.intrinsics import as_int, lowest_one
from parablocks.worklets.jit import address_of, subroutine
from parablocks.worklets.lanes import TABLE, Table, one_lane, rows_from

AT_STEP = 1e-9  # of the time between two steps: a sample this near to one is at that step

_STEP = np.dtype([("sampler", np.int64), ("cells", np.int64), ("scratch", np.int64)])


def step_for(sampler: Callable[..., Word], cells: Addressed, scratch: int) -> Addressed:
    """What ``sample_pieces`` takes for a ``sampler`` of ``cells`` that needs so many float64."""
    address = _address_of(sampler, cells.records.dtype)
    step = np.array([(address, cells.records.ctypes.data, -(-scratch // 8) * 8)], _STEP)
    return Addressed(step, [cells.records, *cells.arrays])


@cache
def _address_of(sampler: Callable[..., Word], record_type: DType) -> int:
    scratch = types.CPointer(types.float64)
    return address_of(sampler, (TABLE, types.uint64, from_dtype(record_type), scratch, types.int64))


@subroutine
def sample_pieces(lanes: Table, width: int, rules: Rules, stage: int, mesh: Array) -> None:
    """Find the velocities of the lanes that wait at ``stage``. Those in no cell stop."""
    waiting = waiting_lanes(lanes, width, stage)
    describes = stage == rules.stages or measures_cell(rules, stage)
    scratch = rows_from(lanes, at.ROWS)

    # The later step comes first, so that the rows which describe the cell are the earlier one's.
    found = in_later = ZERO
    for step in range(len(mesh) - 1, -1, -1):
        if step:
            _turn_to_later(lanes, waiting)
        own, own_scratch = mesh[step], from_index(scratch, step * mesh[0].scratch)
        found = call_word_function(
            own.sampler, (lanes, waiting, own.cells, own_scratch, as_int(describes))
        )
        if step:
            in_later = found
            _turn_to_earlier(lanes, waiting, in_later)
    if len(mesh) > 1:
        found = _blend_steps(lanes, found, in_later)

    lost = waiting & ~found
    while lost:
        lanes[at.FATE, lowest_one(lost)] = at.OUT_OF_DOMAIN
        lost &= lost - ONE


@subroutine
def _turn_to_later(lanes: Table, waiting: Word) -> None:
    """Put the probes and hosts aside, and start from the cells of the last samples of that step."""
    while waiting:
        lane = one_lane(lanes, lowest_one(waiting))
        waiting &= waiting - ONE
        host = lane[at.HOST]
        if lane[at.LATER_SEED] == lane[at.SEED] + 1:
            lane[at.HOST] = lane[at.LATER_PLACE]
        lane[at.LATER_PLACE], lane[at.LATER_SEED] = host, lane[at.SEED] + 1
        for axis in range(3):
            lane[at.LATER_PROBE + axis] = lane[at.PROBE + axis]


@subroutine
def _turn_to_earlier(lanes: Table, waiting: Word, found: Word) -> None:
    """Keep what the later step gave, and bring back what was put aside."""
    while waiting:
        number = lowest_one(waiting)
        lane = one_lane(lanes, number)
        waiting &= waiting - ONE
        host = lane[at.HOST] if found >> np.uint64(number) & ONE else at.NOWHERE
        lane[at.HOST] = lane[at.LATER_PLACE]
        for axis in range(3):
            moved = lane[at.PROBE + axis]
            lane[at.PROBE + axis], lane[at.LATER_PROBE + axis] = lane[at.LATER_PROBE + axis], moved
            lane[at.LATER + axis] = lane[at.VELOCITY + axis]
            lane[at.LATER_PLACE + axis] = lane[at.PLACE + axis]
            lane[at.LATER_PLACE + 3 + axis] = lane[at.FRACTION + axis]
        lane[at.LATER_PLACE] = host


@subroutine
def _blend_steps(lanes: Table, in_earlier: Word, in_later: Word) -> Word:
    """Let one step stand for the other, except at that one's own time. Returns the lanes found."""
    found = left = in_earlier | in_later
    while left:
        lane, bit = one_lane(lanes, lowest_one(left)), left & ~(left - ONE)
        left &= left - ONE
        phase, is_found = lane[at.PHASE], True
        if not in_later & bit:
            is_found = phase < 1 - AT_STEP
            for axis in range(3):
                lane[at.LATER + axis] = lane[at.VELOCITY + axis]
        elif not in_earlier & bit:
            is_found, lane[at.PLACE] = phase > AT_STEP, at.NOWHERE
            for axis in range(3):
                lane[at.PROBE + axis] = lane[at.LATER_PROBE + axis]
                lane[at.VELOCITY + axis] = lane[at.LATER + axis]
        else:  # on a surface that moves, the probe lies between its two places
            for axis in range(3):
                move = lane[at.LATER_PROBE + axis] - lane[at.PROBE + axis]
                lane[at.PROBE + axis] += phase * move
        if not is_found:
            found &= ~bit
    return found
