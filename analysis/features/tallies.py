"""What each component of a block adds to its feature's row.

A *tally* is a row of int64, so joining tallies never rounds. Its columns are:

    LOW, HIGH          the least and the greatest index along z, y and x
    MINIMUM, MAXIMUM   the extreme values, as keys
    FIRST              the index of the first point in the whole grid
    SIZE, MOMENTS      the number of points, and the sums of their indices along z, y and x
    TOTAL              the sum of the values, as ``sums`` keeps it
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.analysis.features import sums
from parablocks.analysis.features.components import Labels
from parablocks.analysis.keys import GREATEST_KEY, LEAST_KEY, exact_type, key_of, keys_of
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Box
from parablocks.comm.box import Index
from parablocks.datamodel.grid import Grid
from parablocks.worklets.bits import ONE, Bits, Pointer, Words, first_run, low_ones, window
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel

LOW, HIGH, MINIMUM, MAXIMUM, FIRST, SIZE, MOMENTS, TOTAL = 0, 3, 6, 7, 8, 9, 10, 13
COLUMNS = TOTAL + sums.WIDTH

_LONG_RUN = 4  # points, from which two quick passes take less time than one that suits any values


def tallied(
    members: Bits, labels: Labels, count: int, values: Array, core: Box, shape: tuple[int, ...]
) -> Indices:
    """The tally of each of ``count`` labels of a block. ``shape`` is the whole grid's."""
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


class _Run(NamedTuple):
    """The values of some consecutive points: their extremes as keys, and their summed digits.

    They can be added at once only if they ``are_alike``: of one label, with digits at one place.
    """

    are_alike: bool
    least: int
    greatest: int
    place: int
    digits: tuple[int, int, int]


@inline
def _run(labels: Pointer, values: Pointer, begin: int, end: int) -> _Run:
    least, greatest, lowest_place, place = GREATEST_KEY, LEAST_KEY, GREATEST_KEY, 0
    low = middle = high = other_labels = 0
    for n in range(begin, end):
        key = key_of(values[n])
        own_place, own_low, own_middle, own_high = sums.digits_of(values[n])
        least, greatest = min(least, key), max(greatest, key)
        low, middle, high = low + own_low, middle + own_middle, high + own_high
        place = max(place, own_place)
        lowest_place = min(lowest_place, own_place if values[n] != 0 else GREATEST_KEY)
        other_labels |= labels[n] ^ labels[begin]
    are_alike = other_labels == 0 and lowest_place >= place
    return _Run(are_alike, least, greatest, place, (low, middle, high))


@inline
def _smooth_run(labels: Pointer, values: Pointer, begin: int, end: int) -> _Run:
    """A quicker ``_run``, for finite floats of one sign. Their extremes tell if they are alike."""
    least = greatest = values[begin]
    other_labels = 0
    for n in range(begin, end):
        least = values[n] if values[n] < least else least
        greatest = values[n] if values[n] > greatest else greatest
        other_labels |= labels[n] ^ labels[begin]
    place = sums.digits_of(least)[0]
    has_one_sign = (least > 0 and greatest < np.inf) or (least > -np.inf and greatest < 0)
    if has_one_sign and other_labels == 0 and place == sums.digits_of(greatest)[0]:
        digits = sums.digits_at(place, values, begin, end)
        return _Run(True, key_of(least), key_of(greatest), place, digits)
    return _run(labels, values, begin, end)


@inline
def _add(rows: Indices, label: int, first: Index, size: int, shape: Index, run: _Run) -> None:
    """Add ``size`` points along x, the ``first`` of which has the indices (z, y, x)."""
    (z, y, x), row, at = first, raw(rows), label * COLUMNS
    if not row[at + SIZE]:  # points come in order, so this is the first
        for column in range(SIZE, COLUMNS):
            row[at + column] = 0
        row[at + FIRST] = (z * shape[1] + y) * shape[2] + x
        row[at + LOW], row[at + LOW + 1], row[at + LOW + 2] = z, y, x
        row[at + HIGH + 1], row[at + HIGH + 2] = y, x
        row[at + MINIMUM], row[at + MAXIMUM] = run.least, run.greatest
        row[at + TOTAL] = run.place + 2
    row[at + LOW + 1] = min(row[at + LOW + 1], y)
    row[at + LOW + 2] = min(row[at + LOW + 2], x)
    row[at + HIGH] = z
    row[at + HIGH + 1] = max(row[at + HIGH + 1], y)
    row[at + HIGH + 2] = max(row[at + HIGH + 2], x + size - 1)
    row[at + MINIMUM] = min(row[at + MINIMUM], run.least)
    row[at + MAXIMUM] = max(row[at + MAXIMUM], run.greatest)
    row[at + SIZE] += size
    row[at + MOMENTS] += size * z
    row[at + MOMENTS + 1] += size * y
    row[at + MOMENTS + 2] += size * x + size * (size - 1) // 2
    sums.add(row, at + TOTAL, run.place, run.digits)


@kernel
def _tally(
    members: Words, labels: Labels, values: Array, start: Index, shape: Index, rows: Indices
) -> None:
    (depth, height, length), marks, numbers = labels.shape, raw(labels), raw(values)
    has_floats = not isinstance(numbers[0], (np.int64, np.uint64))
    for line in range(depth * height):
        z, y, offset = start[0] + line // height, start[1] + line % height, line * length
        for x0 in range(0, length, 64):
            word = window(raw(members), offset + x0) & low_ones(length - x0)
            while word:
                skipped, size, word = first_run(word)
                begin, x = offset + x0 + skipped, start[2] + x0 + skipped
                if has_floats and size >= _LONG_RUN:
                    run = _smooth_run(marks, numbers, begin, begin + size)
                else:
                    run = _run(marks, numbers, begin, begin + size)
                if run.are_alike:
                    _add(rows, as_int(marks[begin]), (z, y, x), size, shape, run)
                    continue
                for n in range(size):
                    point = _run(marks, numbers, begin + n, begin + n + 1)
                    _add(rows, as_int(marks[begin + n]), (z, y, x + n), as_int(1), shape, point)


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
