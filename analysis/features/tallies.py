"""What each component of a block adds to its feature's row.

A *tally* is a row of int64, so joining tallies never rounds. Its columns are:

    LOW, HIGH          the least and the greatest index along z, y and x
    MINIMUM, MAXIMUM   the extreme values, as keys
    FIRST              the index of the first point in the whole grid
    SIZE, MOMENTS      the number of points, and the sums of their indices along z, y and x
    TOTAL              the sum of the values, as ``sums`` keeps it
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.features import sums
from parablocks.analysis.features.components import Labels
from parablocks.analysis.features.keys import exact_type, key_of, keys_of
from parablocks.analysis.grid import Floats, Grid
from parablocks.analysis.worklets.bits import ONE, Bits, Words, low_ones, window
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.analysis.worklets.jit import inline, kernel
from parablocks.comm import Box

LOW, HIGH, MINIMUM, MAXIMUM, FIRST, SIZE, MOMENTS, TOTAL = 0, 3, 6, 7, 8, 9, 10, 13
COLUMNS = TOTAL + sums.WIDTH


def tallied(
    members: Bits, labels: Labels, count: int, values: Any, core: Box, shape: tuple[int, ...]
) -> Indices:
    """For each of ``count`` labels, over a block's ``members``. ``shape`` is the whole grid's."""
    rows = np.empty((count, COLUMNS), np.int64)
    rows[:, SIZE] = 0
    kind = np.float32 if np.can_cast(values.dtype, np.float32) else exact_type(values.dtype)
    _tally(members.words, labels, np.ascontiguousarray(values, kind), core.start, shape, rows)
    return rows


def bounds_in_space(members: Bits, labels: Labels, count: int, grid: Grid, core: Box) -> Indices:
    """For each label, the least and the greatest x, y and z of its points, as keys."""
    bounds = np.tile([np.inf, -np.inf], (count, 3))
    spans = core.within(Box.of(grid.shape))[::-1]
    i, j, k = (table[span] for table, span in zip(grid.steps(), spans, strict=True))
    _bound(members.words, labels, i, j, k, bounds)
    return keys_of(bounds)


@inline
def _add(
    rows: Indices, label: int, line: Any, shape: Any, run: Any, place: int, digits: Any
) -> None:
    """Add a ``run`` of points on the ``line`` (z, y), whose values have ``digits`` at ``place``."""
    (z, y), (first_x, last_x, size, moment, least_value, greatest_value) = line, run
    row, at = raw(rows), label * COLUMNS
    least, greatest = key_of(least_value), key_of(greatest_value)
    if not row[at + SIZE]:  # points come in order, so this is the first
        for column in range(SIZE, COLUMNS):
            row[at + column] = 0
        row[at + FIRST] = (z * shape[1] + y) * shape[2] + first_x
        row[at + LOW], row[at + LOW + 1], row[at + LOW + 2] = z, y, first_x
        row[at + HIGH + 1], row[at + HIGH + 2] = y, last_x
        row[at + MINIMUM], row[at + MAXIMUM] = least, greatest
        row[at + TOTAL] = place + 2
    row[at + LOW + 1] = min(row[at + LOW + 1], y)
    row[at + LOW + 2] = min(row[at + LOW + 2], first_x)
    row[at + HIGH] = z
    row[at + HIGH + 1] = max(row[at + HIGH + 1], y)
    row[at + HIGH + 2] = max(row[at + HIGH + 2], last_x)
    row[at + MINIMUM] = min(row[at + MINIMUM], least)
    row[at + MAXIMUM] = max(row[at + MAXIMUM], greatest)
    row[at + SIZE] += size
    row[at + MOMENTS] += size * z
    row[at + MOMENTS + 1] += size * y
    row[at + MOMENTS + 2] += moment
    sums.add(row, at + TOTAL, place, digits)


@kernel
def _tally(members: Words, labels: Labels, values: Any, start: Any, shape: Any, rows: Any) -> None:
    """A run stays in registers while its points have one label, and digits at one place."""
    (depth, height, length), marks, numbers = labels.shape, raw(labels), raw(values)
    for number in range(depth * height):
        line, offset = (start[0] + number // height, start[1] + number % height), number * length
        label = place = -1
        first_x = last_x = size = moment = low = middle = high = 0
        least = greatest = numbers[offset]
        for x0 in range(0, length, 64):
            word = window(raw(members), offset + x0) & low_ones(length - x0)
            while word:
                x, word = x0 + lowest_one(word), word & (word - ONE)
                value = numbers[offset + x]
                own_place, own_low, own_middle, own_high = sums.digits_of(value)
                if marks[offset + x] != label or (own_place != place and value != 0):
                    if size:
                        run = first_x, last_x, size, moment, least, greatest
                        _add(rows, label, line, shape, run, place, (low, middle, high))
                    label, place, first_x = as_int(marks[offset + x]), own_place, start[2] + x
                    least = greatest = value
                    size = moment = low = middle = high = 0
                last_x = start[2] + x
                least = value if value < least else least
                greatest = value if value > greatest else greatest
                size, moment = size + 1, moment + last_x
                low, middle, high = low + own_low, middle + own_middle, high + own_high
        if size:
            run = first_x, last_x, size, moment, least, greatest
            _add(rows, label, line, shape, run, place, (low, middle, high))


@kernel
def _bound(members: Words, labels: Labels, i: Floats, j: Floats, k: Floats, bounds: Floats) -> None:
    (depth, height, length), marks, ends = labels.shape, raw(labels), raw(bounds)
    for number in range(depth * height):
        z, y, offset = number // height, number % height, number * length
        for x0 in range(0, length, 64):
            word = window(raw(members), offset + x0) & low_ones(length - x0)
            while word:
                x, word = x0 + lowest_one(word), word & (word - ONE)
                for xyz in range(3):
                    at = 6 * marks[offset + x] + 2 * xyz
                    position = i[x, xyz] + (j[y, xyz] + k[z, xyz])
                    ends[at], ends[at + 1] = min(ends[at], position), max(ends[at + 1], position)
