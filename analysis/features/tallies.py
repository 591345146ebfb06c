"""What each component of a block adds to its feature's row.

A tally is a row of float64. The first ``LEAST`` columns join by their minimum, and the others by
their sum, which never rounds. Highest values are kept negated.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.features.components import Labels
from parablocks.analysis.grid import Floats
from parablocks.analysis.worklets.bits import ONE, Bits, Words, low_ones, window
from parablocks.analysis.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.analysis.worklets.jit import inline, kernel
from parablocks.analysis.worklets.sums import parts_of
from parablocks.comm import Box

LOW, HIGH, MINIMUM, MAXIMUM, FIRST = 0, 3, 6, 7, 8  # indices are z, y, x
LEAST = SIZE = 9
MOMENTS, TOTAL, COLUMNS = 10, 13, 16
WIDEST = COLUMNS + 5 * 3  # with the sums that an uneven grid adds


def tallied(
    members: Bits,
    labels: Labels,
    count: int,
    values: Any,
    grids: tuple[float, ...],
    core: Box,
    shape: tuple[int, ...],
) -> Floats:
    """For each of ``count`` labels, over a block's ``members``. ``shape`` is the whole grid's."""
    rows = np.empty((count, COLUMNS))
    rows[:, SIZE] = 0
    kind = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    values = np.ascontiguousarray(values, kind)
    _tally(members.words, labels, values, grids, core.start, shape, rows)
    return rows


@inline
def _add(rows: Floats, label: int, place: Any, shape: Any, span: Any, ends: Any, sums: Any) -> None:
    """Add the points of one row, from ``span[0]`` to ``span[1]``."""
    (z, y), (size, moment, first, second, third), row = place, sums, raw(rows)
    at, name = label * COLUMNS, (z * shape[1] + y) * shape[2] + span[0]
    if not row[at + SIZE]:  # points come in order, so this is the first
        for column in range(COLUMNS):
            row[at + column] = np.inf if column < LEAST else 0.0
        row[at + FIRST] = name
    least = (
        float(z),
        float(y),
        float(span[0]),
        float(-z),
        float(-y),
        float(-span[1]),
        ends[0],
        -ends[1],
    )
    for column in range(FIRST):
        row[at + column] = min(row[at + column], least[column])
    added = float(size), float(size * z), float(size * y), float(moment), first, second, third
    for column in range(7):
        row[at + SIZE + column] += added[column]


@kernel
def _tally(
    members: Words, labels: Labels, values: Any, grids: Any, start: Any, shape: Any, rows: Floats
) -> None:
    """Sums stay in registers for as long as the points along a row have one label."""
    (depth, height, length), marks, numbers = labels.shape, raw(labels), raw(values)
    for line in range(depth * height):
        place, offset = (start[0] + line // height, start[1] + line % height), line * length
        label, lowest, highest, size, moment = -1, 0, 0, 0, 0
        low = high = first = second = third = 0.0
        for x0 in range(0, length, 64):
            word = window(raw(members), offset + x0) & low_ones(length - x0)
            while word:
                x, word = x0 + lowest_one(word), word & (word - ONE)
                if marks[offset + x] != label:
                    if size:
                        sums = size, moment, first, second, third
                        _add(rows, label, place, shape, (lowest, highest), (low, high), sums)
                    label, lowest, size, moment = as_int(marks[offset + x]), start[2] + x, 0, 0
                    low, high, first, second, third = np.inf, -np.inf, 0.0, 0.0, 0.0
                value, highest = np.float64(numbers[offset + x]), start[2] + x
                low, high = value if value < low else low, value if value > high else high
                a, b, c = parts_of(value, grids)
                size, moment, first, second, third = (
                    size + 1,
                    moment + highest,
                    first + a,
                    second + b,
                    third + c,
                )
        if size:
            sums = size, moment, first, second, third
            _add(rows, label, place, shape, (lowest, highest), (low, high), sums)
