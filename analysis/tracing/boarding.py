"""Moving particles from their batch into the lanes, and back.

A batch lies in memory column by column, as the lanes do. So a pack of neighbours moves with one
instruction for each column, and a column that a kind of step has no use for is never touched.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.particles import Batch, Rules
from parablocks.worklets.bits import ONE, ZERO, Pointer, Word, low_ones
from parablocks.worklets.intrinsics import count_ones, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import (
    PACK,
    WIDTH,
    Table,
    from_lane,
    lane_bits,
    load_pack,
    one_lane,
    store_pack,
    where,
)

# Sets of columns, as words. The later slopes matter only in the middle of a step.
_LATER_SLOPES = np.uint64(2**at.WEIGHTS - 2 ** (at.SLOPES + 3))
_NEVER_CHANGED = np.uint64(2**at.SEED + 2**at.SIGN)
_FOR_STEPS_IN_LENGTH = np.uint64(2**at.STEP + 2**at.UNIT)
_FOR_SUB_STEPS = np.uint64(2**at.SUB_STEPS)
_FOR_PIECES = np.uint64(2**at.HOST + 2**at.LEVEL)

_WHOLE_PACK = np.uint64(2**PACK - 1)


@inline
def columns_in_use(batch: Batch, rules: Rules, has_pieces: bool) -> Word:
    """A bit for each of the batch's columns that steps by these ``rules`` need."""
    columns = low_ones(batch.columns)
    if rules.in_time:
        columns &= ~_FOR_STEPS_IN_LENGTH
        if not rules.takes_sub_steps:
            columns &= ~_FOR_SUB_STEPS
    return columns if has_pieces else columns & ~_FOR_PIECES


@inline
def board(
    lanes: Table, vacant: Word, batch: Batch, begun: int, columns: Word, riders: Pointer
) -> tuple[Word, int]:
    """Give the ``vacant`` lanes the particles from number ``begun`` on, as far as there are any.

    ``riders`` gets each lane's number. Returns the lanes that stay vacant, and the next number.
    """
    values, stride = raw(batch.values), batch.stride
    while vacant and begun < batch.size:
        lane, size, left = lowest_one(vacant), 1, columns
        stage, points = at.STAGE * stride + begun, at.POINTS * stride + begun
        if _starts_pack(vacant, lane) and begun + PACK <= batch.size:
            pack, size = from_lane(lanes, lane), PACK
            if not lane_bits((load_pack(values, stage) > 1) & (load_pack(values, points) > 0)):
                left = _without_later_slopes(pack, columns)
            while left:
                column, left = lowest_one(left), left & (left - ONE)
                pack[column] = load_pack(values, column * stride + begun)
                prefetch(values, column * stride + begun + 2 * WIDTH)
                prefetch(values, column * stride + begun + 2 * WIDTH + PACK // 2)
        else:
            own = one_lane(lanes, lane)
            if not (values[stage] > 1 and values[points] > 0):
                left = _without_later_slopes(own, columns)
            while left:
                column, left = lowest_one(left), left & (left - ONE)
                own[column] = values[column * stride + begun]
                prefetch(values, column * stride + begun + 2 * WIDTH)
        for n in range(size):
            riders[lane + n] = begun + n
        vacant &= ~(low_ones(size) << np.uint64(lane))
        begun += size
    return vacant, begun


@inline
def alight(lanes: Table, ended: Word, batch: Batch, columns: Word, riders: Pointer) -> None:
    """Write the particles of the ``ended`` lanes back, which leaves those vacant."""
    values = raw(batch.values)
    while ended:
        lane, left = lowest_one(ended), columns & ~_NEVER_CHANGED
        if _starts_pack(ended, lane) and _are_neighbours(riders, lane):
            pack, size = from_lane(lanes, lane), PACK
            pack[at.FATE] = where(pack[at.FATE] == at.LEAVING, at.MOVING, pack[at.FATE])
            if not lane_bits((pack[at.STAGE] > 1) & (pack[at.FATE] == at.MOVING)):
                left &= ~_LATER_SLOPES
            while left:
                column, left = lowest_one(left), left & (left - ONE)
                store_pack(values, column * batch.stride + riders[lane], pack[column])
            pack[at.FATE] = at.VACANT
        else:
            own, size = one_lane(lanes, lane), 1
            if own[at.FATE] == at.LEAVING:
                own[at.FATE] = at.MOVING
            if not (own[at.STAGE] > 1 and own[at.FATE] == at.MOVING):
                left &= ~_LATER_SLOPES
            while left:
                column, left = lowest_one(left), left & (left - ONE)
                values[column * batch.stride + riders[lane]] = own[column]
            own[at.FATE] = at.VACANT
        ended &= ~(low_ones(size) << np.uint64(lane))


@inline
def _without_later_slopes(lanes: Table, columns: Word) -> Word:
    """Make those 0, as a new particle needs them. Returns the other ``columns``."""
    for row in range(at.SLOPES + 3, at.SLOPES + 3 + count_ones(columns & _LATER_SLOPES)):
        lanes[row] = 0
    return columns & ~_LATER_SLOPES


@inline
def _starts_pack(chosen: Word, lane: int) -> bool:
    """Whether ``lane`` is the first of a pack whose lanes are all ``chosen``."""
    return bool(lane % PACK == 0 and ~(chosen >> np.uint64(lane)) & _WHOLE_PACK == ZERO)


@inline
def _are_neighbours(riders: Pointer, lane: int) -> bool:
    """Whether the particles of the pack from ``lane`` on follow one another in their batch."""
    differences = 0
    for n in range(PACK):
        differences |= riders[lane + n] - riders[lane] - n
    return differences == 0
