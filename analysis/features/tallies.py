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
from parablocks.worklets.across_lanes import greatest_of, least_of, mask_of, pack_from, pack_of
from parablocks.worklets.bits import ONE, Bits, Pointer, Word, Words, low_ones, window
from parablocks.worklets.intrinsics import (
    add_each,
    as_int,
    count_ones,
    highest_one,
    keep_extremes,
    lowest_one,
    prefetch,
    raw,
    word_between,
)
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import PACK, lane_bits, maximum, minimum, where

LOW, HIGH, MINIMUM, MAXIMUM, FIRST, SIZE, MOMENTS, TOTAL = 0, 3, 6, 7, 8, 9, 10, 13
COLUMNS = TOTAL + sums.WIDTH

# From these sizes on, it pays to look at all 64 points of a word at once.
_LONG_RUN = _LARGE_GROUP = 3
_AHEAD = 1024  # points

# Points that are added singly are first decoded together: into keys, and as by `sums.digits_of`.
_KEYS, _PLACES, _LOW_DIGITS, _MIDDLE_DIGITS, _HIGH_DIGITS, _DECODED = range(0, 6 * 64, 64)

# For each power of two, the places in a word whose numbers have it. They sum a word's places.
_PLACES_WITH_BIT = np.array(
    [sum(1 << place for place in range(64) if place >> power & 1) for power in range(6)], np.uint64
)

_ARE_MAXIMA = 0, 0, 0, 1, 1, 1, 0, 1  # of the columns before FIRST
_EMPTY = np.zeros(COLUMNS, np.int64)
_EMPTY[:FIRST] = np.where(_ARE_MAXIMA, LEAST_KEY, GREATEST_KEY)


def tallied(
    members: Bits, labels: Labels, count: int, values: Array, core: Box, shape: tuple[int, ...]
) -> Indices:
    """The tally of each of ``count`` labels of a block, which are in the order of their first
    points. ``shape`` is the whole grid's."""
    rows = np.empty((count, COLUMNS), np.int64)
    kind = np.float32 if np.can_cast(values.dtype, np.float32) else exact_type(values.dtype)
    numbers, decoded = np.ascontiguousarray(values, kind), np.zeros(_DECODED, np.int64)
    _tally(members.words, labels, numbers, core.start, shape, decoded, rows)
    return rows


def bounds_in_space(members: Bits, labels: Labels, count: int, grid: Grid, core: Box) -> Indices:
    """For each label, the least and the greatest x, y and z of its points, as keys."""
    bounds = np.tile([np.inf, -np.inf], (count, 3))
    spans = core.within(Box.of(grid.shape))[::-1]
    i, j, k = (table[span] for table, span in zip(grid.steps(), spans, strict=True))
    _bound(members.words, labels, i, j, k, bounds)
    return keys_of(bounds)


class _PointGroup(NamedTuple):
    """Some points of one label in one word of a line.

    Attributes:
        size, first, last, moment: Their number; and the least, the greatest and the sum of their
            places in the word.
        least, greatest: Their extreme values, as keys.
        place, digits: Their summed digits, which count only if the points ``are_alike`` in having
            their digits at one place.
    """

    size: int
    first: int
    last: int
    moment: int
    least: int
    greatest: int
    place: int
    digits: tuple[int, int, int]
    are_alike: bool


@inline
def _decode(values: Pointer, begin: int, count: int, decoded: Pointer) -> None:
    for bit in range(count):
        place, low, middle, high = sums.digits_of(values[begin + bit])
        decoded[_KEYS + bit], decoded[_PLACES + bit] = key_of(values[begin + bit]), place
        decoded[_LOW_DIGITS + bit], decoded[_MIDDLE_DIGITS + bit] = low, middle
        decoded[_HIGH_DIGITS + bit] = high


@inline
def _point(decoded: Pointer, bit: int) -> _PointGroup:
    key, place = decoded[_KEYS + bit], decoded[_PLACES + bit]
    digits = decoded[_LOW_DIGITS + bit], decoded[_MIDDLE_DIGITS + bit], decoded[_HIGH_DIGITS + bit]
    return _PointGroup(as_int(1), bit, bit, bit, key, key, place, digits, True)


@inline
def _points(values: Pointer, begin: int, bits: Word) -> _PointGroup:
    """The group of the floats ``bits`` of the 64 from ``begin`` on."""
    first = lowest_one(bits)
    place = sums.digits_of(values[begin + first])[0]
    digits = sums.digits_at(place, values, begin, bits)
    stand_in = pack_of(values[begin + first])
    lows, highs, sizes = stand_in, stand_in, where(stand_in == 0, np.inf, abs(stand_in))
    for lane in range(0, 64, PACK):
        own = where(mask_of(bits >> np.uint64(lane)), pack_from(values, begin + lane), stand_in)
        lows, highs = minimum(lows, own), maximum(highs, own)
        sizes = minimum(sizes, where(own == 0, sizes, abs(own)))
    least, greatest = least_of(lows), greatest_of(highs)
    largest = max(-least, greatest)
    smallest = min(least_of(sizes), largest)  # but for zeros, which suit any place
    are_alike = largest < np.inf
    are_alike &= (sums.digits_of(smallest)[0] == place) & (sums.digits_of(largest)[0] == place)
    if least == 0 or greatest == 0:  # a comparison cannot tell -0 from 0, but a key must
        for lane in range(0, 64, PACK):
            are_alike &= not lane_bits(1 / pack_from(values, begin + lane) == -np.inf)

    moment = 0
    for power in range(6):
        moment += count_ones(bits & _PLACES_WITH_BIT[power]) << power
    places = count_ones(bits), first, highest_one(bits), moment
    return _PointGroup(*places, key_of(least), key_of(greatest), place, digits, are_alike)


@inline
def _add(rows: Pointer, label: int, corner: Index, index: int, group: _PointGroup) -> None:
    """Add a group, whose word begins at ``corner``. That has the ``index`` in the whole grid."""
    (z, y, x), at = corner, label * COLUMNS
    # A mask for a label's first points, since a branch could not be predicted in noise.
    is_new = (rows[at + SIZE] - 1) >> 63
    rows[at + FIRST] |= (index + group.first) & is_new
    rows[at + TOTAL] |= (group.place + 2) & is_new
    ends = z, y, x + group.first, z, y, x + group.last, group.least, group.greatest
    keep_extremes(rows, at + LOW, ends, _ARE_MAXIMA)
    size = group.size
    add_each(rows, at + SIZE, (size, size * z, size * y, size * x + group.moment))
    sums.add(rows, at + TOTAL, group.place, group.digits)


@kernel
def _tally(
    members: Words,
    labels: Labels,
    values: Array,
    start: Index,
    shape: Index,
    room: Indices,
    rows: Indices,
) -> None:
    (depth, height, length), marks, numbers = labels.shape, raw(labels), raw(values)
    has_floats = not isinstance(numbers[0], (np.int64, np.uint64))
    decoded, emptied, highest = raw(room), 0, 0
    for line in range(depth * height):
        z, y = start[0] + line // height, start[1] + line % height
        for x in range(0, length, 64):
            begin, corner = line * length + x, (z, y, start[2] + x)
            word = window(raw(members), begin) & low_ones(length - x)
            if not word:
                continue
            for ahead in range(_AHEAD, _AHEAD + 64, 16):  # gaps confuse the CPU's own prefetching
                prefetch(numbers, begin + ahead)
                prefetch(marks, begin + ahead)
            index = (z * shape[1] + y) * shape[2] + start[2] + x
            while emptied < min(highest + 65, len(rows)):  # just in time, to stay in the cache
                for column in range(COLUMNS):
                    raw(rows)[emptied * COLUMNS + column] = _EMPTY[column]
                emptied += 1

            runs, singles = count_ones(word & ~(word << ONE)), word
            is_smooth = count_ones(word) >= _LONG_RUN * runs and begin + 64 <= labels.size
            while has_floats and is_smooth and word:
                label = as_int(marks[begin + lowest_one(word)])
                bits = word & word_between(marks, begin, np.float64(label), np.float64(label))
                word, highest = word & ~bits, max(highest, label)
                if count_ones(bits) >= _LARGE_GROUP:
                    group = _points(numbers, begin, bits)
                    if group.are_alike:
                        _add(raw(rows), label, corner, index, group)
                        singles &= ~bits
            if singles:
                _decode(numbers, begin, min(64, length - x), decoded)
            while singles:
                bit, singles = lowest_one(singles), singles & (singles - ONE)
                label = as_int(marks[begin + bit])
                highest = max(highest, label)
                _add(raw(rows), label, corner, index, _point(decoded, bit))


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
