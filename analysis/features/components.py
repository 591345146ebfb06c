"""The connected components of one block, by union-find over the runs along x.

A row is words of 64 bits. ``starts`` marks where each run begins, and ``before`` counts the runs
before each word, so a point's run is found by counting bits and no run is ever listed. Components
are numbered in the order of their first points.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.types import Indices
from parablocks.comm.box import Index
from parablocks.worklets.bits import ALL, ONE, ZERO, Bits, Pointer, Word, Words, low_ones, window
from parablocks.worklets.intrinsics import as_int, count_ones, lowest_one, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each
from parablocks.worklets.union_find import root_of

Labels = NDArray[np.int32]
BlockLabels = Mapping[int, Labels]  # by the blocks' global ids

MOST_POINTS = 2**31 - 1
REACH = {6: 1, 18: 2, 26: 3}  # how many of a neighbour's three indices may differ


class _Rows(NamedTuple):
    """The mask's rows, of ``width`` words each. A word of zeros lies before and after each."""

    words: Words
    starts: Words
    before: Labels
    width: int


@cache
def neighbours(connectivity: int) -> tuple[Index, ...]:
    """The index offsets from a point to its neighbours, in ascending order."""
    steps = itertools.product((-1, 0, 1), repeat=3)
    return tuple(step for step in steps if 0 < np.count_nonzero(step) <= REACH[connectivity])


@perf.phase("label")
def label(members: Bits, connectivity: int, out: Labels) -> int:
    """Fill ``out`` with each member's component, and -1 elsewhere. Returns how many there are."""
    (nz, ny, nx), width = out.shape, -(-out.shape[2] // 64) + 1
    words, starts = np.zeros((2, 1 + nz * ny * width), np.uint64)
    rows = _Rows(words, starts, np.empty(len(words), np.int32), width)
    parents = np.arange(_find_runs(members.words, nx, rows), dtype=np.int32)
    _unite(rows, ny, REACH[connectivity], parents)
    count = number_roots(parents)
    for_each(_write_labels, nz * ny, rows, parents, out.reshape(-1, nx), grain=2**17 // nx)
    return count


@perf.phase("label")
def label_regions(regions: Labels, connectivity: int) -> tuple[Labels, int]:
    """Label the components of equal numbers, keeping -1. Returns the labels and their number."""
    earlier = np.array([step for step in neighbours(connectivity) if step < (0, 0, 0)])
    labels = np.arange(regions.size, dtype=np.int32)
    count = _label_regions(regions, earlier, labels)
    return labels.reshape(regions.shape), count


@kernel
def _label_regions(regions: Labels, earlier: Indices, parents: Labels) -> int:
    """Union-find over single points. Each one's parent comes before it, and ends as its label."""
    (nz, ny, nx), region, links = regions.shape, raw(regions), raw(parents)
    for point in range(regions.size):
        z, y, x = point // (ny * nx), point // nx % ny, point % nx
        for n in range(len(earlier)):
            dz, dy, dx = earlier[n, 0], earlier[n, 1], earlier[n, 2]
            is_inside = 0 <= z + dz < nz and 0 <= y + dy < ny and 0 <= x + dx < nx
            neighbour = point + (dz * ny + dy) * nx + dx
            if is_inside and region[neighbour] == region[point]:
                one, other = root_of(links, point), root_of(links, neighbour)
                links[max(one, other)] = min(one, other)
    count = 0
    for point in range(regions.size):
        if region[point] < 0:
            links[point] = -1
        elif links[point] == point:
            links[point], count = count, count + 1
        else:
            links[point] = links[links[point]]
    return count


@kernel
def _find_runs(members: Words, length: int, rows: _Rows) -> int:
    count = 0
    for row in range(len(rows.words) // rows.width):
        for w in range(rows.width - 1):
            at = 1 + row * rows.width + w
            word = window(raw(members), row * length + 64 * w) & low_ones(length - 64 * w)
            rows.words[at], rows.before[at] = word, count
            rows.starts[at] = word & ~(word << ONE | rows.words[at - 1] >> np.uint64(63))
            count += count_ones(rows.starts[at])
    return count


@inline
def _run_at(rows: _Rows, point: int) -> int:
    """The run that holds ``point``, which is 64 times its word's index plus its bit."""
    starts = raw(rows.starts)[point >> 6] << np.uint64(63 - (point & 63))
    return as_int(raw(rows.before)[point >> 6] + count_ones(starts) - 1)


@inline
def _join(rows: _Rows, parents: Pointer, bits: Word, here: int, there: int) -> None:
    """For each of ``bits``, unite the runs at that offset from ``here`` and from ``there``."""
    while bits:
        bit, bits = lowest_one(bits), bits & (bits - ONE)
        one = as_int(parents[_run_at(rows, here + bit)])
        other = as_int(parents[_run_at(rows, there + bit)])
        if one != other:
            one, other = root_of(parents, one), root_of(parents, other)
            parents[max(one, other)] = parents[_run_at(rows, here + bit)] = min(one, other)


@inline
def _around(words: Pointer, at: int) -> tuple[Word, Word, Word]:
    """For each bit of a word: the one before it, itself, and the one after it."""
    last, word = np.uint64(63), words[at]
    return word << ONE | words[at - 1] >> last, word, word >> ONE | words[at + 1] << last


@inline
def _join_rows(
    rows: _Rows, parents: Pointer, at: int, other: int, has_diagonals: bool, bridged: Word
) -> None:
    """Join the runs of a word to those of one in an earlier row, where no earlier join has."""
    (before, own, after), theirs = _around(raw(rows.words), at), _around(raw(rows.words), other)
    wanted = own & ~bridged
    _join(rows, parents, wanted & theirs[1] & ~(before & theirs[0]), 64 * at, 64 * other)
    if has_diagonals:
        _join(rows, parents, wanted & ~theirs[1] & theirs[0] & ~before, 64 * at, 64 * other - 1)
        _join(rows, parents, wanted & ~theirs[1] & theirs[2] & ~after, 64 * at, 64 * other + 1)


@kernel
def _unite(rows: _Rows, height: int, reach: int, parents: Labels) -> None:
    """Unite the runs that touch, except where a third point between has joined both already."""
    words, links, dy, dz = raw(rows.words), raw(parents), rows.width, rows.width * height
    for row in range(len(rows.words) // rows.width):
        has_front, has_back, has_below = row % height > 0, row % height < height - 1, row >= height
        for at in range(1 + row * dy, (row + 1) * dy):
            if not words[at]:
                continue
            front = words[at - dy] if has_front else ZERO
            below = words[at - dz] if has_below else ZERO
            if has_below:
                _join_rows(rows, links, at, at - dz, reach > 1, ZERO)
            if has_front:
                corner = words[at - dy - dz] if has_below else ZERO
                bridged = below & (corner if reach < 3 else ALL)
                _join_rows(rows, links, at, at - dy, reach > 1, bridged)
            if reach > 1 and has_below and has_front:
                _join_rows(rows, links, at, at - dz - dy, reach > 2, below | front)
            if reach > 1 and has_below and has_back:
                _join_rows(rows, links, at, at - dz + dy, reach > 2, below)


@kernel
def number_roots(parents: Labels) -> int:
    """Turn each run's parent, which comes before it, into its component."""
    links, count = raw(parents), 0
    for run in range(len(parents)):
        parent = links[run]
        links[run] = count  # so that a root needs no branch
        links[run] = links[parent]
        count += parent == run
    return count


@kernel
def _write_labels(begin: int, end: int, rows: _Rows, components: Labels, out: Labels) -> None:
    length, labels, of_run = out.shape[1], raw(out), raw(components)
    for row in range(begin, end):
        for w in range(rows.width - 1):
            at, first = 1 + row * rows.width + w, row * length + 64 * w
            word, starts, run = rows.words[at], rows.starts[at], as_int(rows.before[at]) - 1
            # Most words have one component, or none. Those are written without a look-up each.
            lowest = run + 1 - as_int(word & ~starts & ONE)
            common, is_mixed = of_run[lowest] if word else np.int32(-1), False
            for other in range(lowest + 1, run + 1 + count_ones(starts)):
                is_mixed |= of_run[other] != common
            for i in range(min(64, length - 64 * w)):
                labels[first + i] = common if word >> np.uint64(i) & ONE else -1
            while is_mixed and word:
                i, word = lowest_one(word), word & (word - ONE)
                labels[first + i] = of_run[run + count_ones(starts << np.uint64(63 - i))]
