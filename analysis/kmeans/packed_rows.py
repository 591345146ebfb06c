"""A rank's rows as the kernels want them, and the passes over them.

Rows are stored in tables of ``lanes.WIDTH``, so that a pack has one coordinate of many rows.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.kmeans.exact import ALL_PLACES, add_term, carried
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm.box import Index
from parablocks.worklets import lanes
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import PACK, WIDTH, Pack, Table, lane_bits, multiply_add, where
from parablocks.worklets.threads import for_each, map_tasks, thread_count

# Below a table's coordinates: the square of the distance to the nearest centre, that centre, the
# one before this pass, and whether the row counts.
_NEAREST, _LABEL, _EARLIER, _COUNTS, _EXTRA = range(5)

_GRAIN = 2**9  # tables


class PackedRows:
    """``is_valid`` marks the finite rows, of which ``counted_rows`` are also ``counted``."""

    def __init__(self, rows: Array, counted: Flags | None) -> None:
        self._count, self.dimension = rows.shape
        self._tables = np.empty((-(-len(rows) // WIDTH), self.dimension + _EXTRA, WIDTH))
        self.is_valid = np.empty(len(rows), bool)
        counted = np.ones(len(rows), bool) if counted is None else np.ascontiguousarray(counted)
        rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
        for_each(_load, len(self._tables), rows, counted, self.is_valid, self._tables, grain=_GRAIN)
        self.counted_rows = int(np.count_nonzero(counted & self.is_valid))

    @property
    def labels(self) -> NDArray[np.int32]:
        found = self._tables[:, self.dimension + _LABEL].astype(np.int32).ravel()[: self._count]
        return np.where(self.is_valid, found, np.int32(-1))

    def ends(self) -> Floats:
        """The least of each coordinate, of its negative, and of its size where that is not 0."""
        return np.asarray(np.min(self._passes(_find_ends, (3, self.dimension), np.inf), axis=0))

    def rescale(self, offsets: Floats, factors: Floats) -> None:
        """Replace each row by ``(row - offsets) * factors``."""
        for_each(_rescale, len(self._tables), self._tables, offsets, factors, grain=_GRAIN)

    def moments(self) -> Indices:
        """The exact sums of each coordinate and of its squares, on ``ALL_PLACES``."""
        shape = 2, self.dimension, len(ALL_PLACES)
        return np.asarray(sum(map(carried, self._passes(_add_moments, shape, 0, ALL_PLACES.start))))

    def label_nearest(self, centres: Floats, first: int = 0) -> None:
        """Find each row's nearest centre. Those before ``first`` have been looked at already."""
        for_each(_label_nearest, len(self._tables), self._tables, centres, first, grain=_GRAIN // 8)

    def assign(self, centres: Floats, places: range) -> Indices:
        """Label each row. Returns what those that change their cluster add to each or take away.

        For each cluster, that is the exact sum of each coordinate on ``places``. A last row has the
        number of rows gained, less those lost, and then the number that have come.
        """
        shape = len(centres), self.dimension + 1, len(places)
        return _total(self._passes(_assign, shape, 0, centres, places.start))

    def spreads(self, clusters: int) -> Indices:
        """Each cluster's exact sum of squared distances on ``ALL_PLACES``, and then its size."""
        shape = clusters, len(ALL_PLACES) + 1
        return _total(self._passes(_add_spreads, shape, 0, ALL_PLACES.start))

    def draw(self, count: int, salt: int, is_weighted: bool) -> Floats:
        """Draw ``count`` distinct rows: those whose random number over squared distance is least.

        Each row is returned after that priority. The number is a hash of its values and ``salt``.
        """
        shape = count, 1 + self.dimension
        found = self._passes(_draw, shape, np.inf, np.uint64(salt), is_weighted)
        return first_drawn(np.concatenate(found), count)

    def _passes(
        self, visit: Callable[..., None], shape: Index, start: float, *more: object
    ) -> list[Array]:
        """Run the kernel ``visit`` on each thread's share, into an array filled with ``start``."""

        def run(number: int) -> Array:
            out, total = np.full(shape, start), len(self._tables)
            begin, end = total * number // shares, total * (number + 1) // shares
            visit(begin, end, self._tables, out, *more)
            return out

        shares = max(min(thread_count(), len(self._tables) // _GRAIN), 1)
        return map_tasks(run, range(shares))


def _total(shares: list[Array]) -> Indices:
    """Add the threads' exact sums. Each cluster's last entry has plain counts, and no carries."""
    for share in shares:
        carried(share[:, :-1])
    return np.asarray(sum(shares))


def first_drawn(drawn: Floats, count: int) -> Floats:
    """The ``count`` rows of ``drawn`` with the least distinct priorities, in its first column."""
    priorities, rows = np.unique(drawn[:, 0], return_index=True)
    return drawn[rows[np.isfinite(priorities)][:count]]


@kernel
def _load(
    begin: int, end: int, rows: Array, counted: Flags, is_valid: Flags, tables: Floats
) -> None:
    dimension = rows.shape[1]
    for t in range(begin, end):
        for lane in range(WIDTH):
            row, is_finite = t * WIDTH + lane, t * WIDTH + lane < len(rows)
            for axis in range(dimension if is_finite else 0):
                is_finite &= abs(raw(rows)[row * dimension + axis]) < np.inf
            for axis in range(dimension):
                tables[t, axis, lane] = raw(rows)[row * dimension + axis] if is_finite else 0
            tables[t, dimension + _COUNTS, lane] = is_finite and counted[row]
            tables[t, dimension + _EARLIER, lane] = -1
            if row < len(rows):
                is_valid[row] = is_finite


@inline
def _pack_of(tables: Floats, number: int) -> Table:
    """The table that has pack ``number`` in its first lanes."""
    per_table = WIDTH // PACK
    start = number // per_table * tables.shape[1] * WIDTH + number % per_table * PACK
    return lanes.from_lane(lanes.table(tables), start)


@inline
def _distance(rows: Table, centres: Pointer, first: int, dimension: int) -> Pack:
    gap = rows[0] - centres[first]
    total: Pack = gap * gap
    for axis in range(1, dimension):
        gap = rows[axis] - centres[first + axis]
        total = multiply_add(gap, gap, total)
    return total


@inline
def _label(rows: Table, centres: Floats, first: int) -> None:
    """Label a pack of rows with their nearest centres. Of equally near ones, the first wins."""
    dimension = centres.shape[1]
    if not first:
        rows[dimension + _NEAREST], rows[dimension + _LABEL] = np.inf, 0.0
    nearest, label = rows[dimension + _NEAREST], rows[dimension + _LABEL]
    for centre in range(first, len(centres)):
        distance = _distance(rows, raw(centres), centre * dimension, dimension)
        nearest, label = min(distance, nearest), where(distance < nearest, centre, label)
    rows[dimension + _NEAREST], rows[dimension + _LABEL] = nearest, label


@kernel
def _label_nearest(begin: int, end: int, tables: Floats, centres: Floats, first: int) -> None:
    for number in range(begin * (WIDTH // PACK), end * (WIDTH // PACK)):
        _label(_pack_of(tables, number), centres, first)


@kernel
def _assign(
    begin: int, end: int, tables: Floats, out: Indices, centres: Floats, lowest: int
) -> None:
    dimension, places = out.shape[1] - 1, out.shape[2]
    sums, stride = raw(out), (dimension + 1) * places
    for number in range(begin * (WIDTH // PACK), end * (WIDTH // PACK)):
        rows = _pack_of(tables, number)
        _label(rows, centres, as_int(0))
        labels = rows[dimension + _LABEL]
        moved = lane_bits(~(labels == rows[dimension + _EARLIER]) & (rows[dimension + _COUNTS] > 0))
        while moved:
            lane, moved = lowest_one(moved), moved & (moved - np.uint64(1))
            new = as_int(rows[dimension + _LABEL, lane])
            old = as_int(rows[dimension + _EARLIER, lane])
            for axis in range(dimension):
                add_term(sums, new * stride + axis * places, lowest, rows[axis, lane], 1)
                if old >= 0:
                    add_term(sums, old * stride + axis * places, lowest, rows[axis, lane], -1)
            out[new, dimension, 0] += 1
            out[new, dimension, 1] += 1
            out[max(old, 0), dimension, 0] -= old >= 0
        rows[dimension + _EARLIER] = labels


@kernel
def _add_spreads(begin: int, end: int, tables: Floats, out: Indices, lowest: int) -> None:
    extra, places = tables.shape[1] - _EXTRA, out.shape[1] - 1
    for t in range(begin, end):
        for lane in range(WIDTH):
            if tables[t, extra + _COUNTS, lane]:
                label = as_int(tables[t, extra + _LABEL, lane])
                square = tables[t, extra + _NEAREST, lane]
                add_term(raw(out), label * (places + 1), lowest, square, 1)
                out[label, places] += 1


@kernel
def _find_ends(begin: int, end: int, tables: Floats, out: Floats) -> None:
    for t in range(begin, end):
        for axis in range(out.shape[1]):
            low, high, small = out[0, axis], -out[1, axis], out[2, axis]
            for lane in range(WIDTH):
                value, counts = tables[t, axis, lane], tables[t, out.shape[1] + _COUNTS, lane] > 0
                low = value if counts & (value < low) else low
                high = value if counts & (value > high) else high
                small = abs(value) if counts & (value != 0) & (abs(value) < small) else small
            out[0, axis], out[1, axis], out[2, axis] = low, -high, small


@kernel
def _add_moments(begin: int, end: int, tables: Floats, out: Indices, lowest: int) -> None:
    _, dimension, places = out.shape
    for t in range(begin, end):
        for lane in range(WIDTH):
            for axis in range(dimension if tables[t, dimension + _COUNTS, lane] else 0):
                value = tables[t, axis, lane]
                add_term(raw(out), axis * places, lowest, value, 1)
                add_term(raw(out), (dimension + axis) * places, lowest, value * value, 1)


@kernel
def _rescale(begin: int, end: int, tables: Floats, offsets: Floats, factors: Floats) -> None:
    for t in range(begin, end):
        for axis in range(len(offsets)):
            for lane in range(WIDTH):
                value = tables[t, axis, lane] - offsets[axis]
                tables[t, axis, lane] = value * factors[axis] + 0.0  # never -0.0


@inline
def _mixed(word: np.uint64) -> np.uint64:
    """The last step of SplitMix64."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@kernel
def _draw(
    begin: int, end: int, tables: Floats, out: Floats, salt: np.uint64, is_weighted: bool
) -> None:
    """Insert the rows with the least priorities into ``out``, which stays sorted by them."""
    dimension, last = out.shape[1] - 1, len(out) - 1
    for t in range(begin, end):
        for lane in range(WIDTH):
            word = salt
            for axis in range(dimension):
                word = _mixed(word + np.float64(tables[t, axis, lane]).view(np.uint64))
            weight = tables[t, dimension + _NEAREST, lane] if is_weighted else 1.0
            priority = (as_int(word >> np.uint64(11)) + 1.0) * 2.0**-36
            priority /= max(weight, 2.0**-1000) if weight else 0.0  # so that it stays in range
            if not (priority < out[last, 0] and tables[t, dimension + _COUNTS, lane]):
                continue
            at = last
            while at and out[at - 1, 0] >= priority:
                at -= 1
            if out[at, 0] == priority:
                continue
            for n in range(last * (dimension + 1) - 1, at * (dimension + 1) - 1, -1):
                raw(out)[n + dimension + 1] = raw(out)[n]
            out[at, 0] = priority
            for axis in range(dimension):
                out[at, 1 + axis] = tables[t, axis, lane]
