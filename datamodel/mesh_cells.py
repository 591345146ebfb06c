"""The cells of an unstructured mesh, each with its own list of points."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, Indices
from parablocks.comm import InputError
from parablocks.datamodel.cell_types import POLY_VERTEX
from parablocks.worklets.bits import (
    ONE,
    ZERO,
    Bits,
    Pointer,
    Word,
    Words,
    has,
    members_below,
)
from parablocks.worklets.intrinsics import as_int, lowest_one, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

Ids = NDArray[np.integer[Any]]

_GRAIN = 2**8  # words


class MeshCells:
    """Cell ``c`` has the points ``connectivity[offsets[c]:offsets[c + 1]]``.

    ``types`` has VTK's number for the type of each cell. By default each is a set of vertices.
    """

    def __init__(
        self, offsets: Ids, connectivity: Ids, point_count: int, types: Array | None = None
    ) -> None:
        id_type = np.int32 if offsets.dtype == connectivity.dtype == np.int32 else np.int64
        self.offsets: Ids = np.ascontiguousarray(offsets, id_type)
        self.connectivity: Ids = np.ascontiguousarray(connectivity, id_type)
        self.count = len(offsets) - 1
        self.point_count = point_count
        self.types = np.full(self.count, POLY_VERTEX, np.uint8) if types is None else types

        broken = np.zeros(1, np.int64)
        for_each(_check, self.count, *self._lists, point_count, broken, grain=64 * _GRAIN)
        if broken[0]:
            raise InputError(
                f"Cell {broken[0] - 1} refers to a point that the mesh, with {point_count} "
                "points, does not have. The data is damaged."
            )

    @property
    def _lists(self) -> tuple[Ids, Ids]:
        return self.offsets, self.connectivity

    @property
    def join_points(self) -> bool:
        """Whether any cell is more than a set of vertices, as those of particles are not."""
        return bool(self.types.max(initial=0) > POLY_VERTEX)

    def corner_lists(self, cells: Indices) -> tuple[Indices, Indices]:
        """Where the corners of each of ``cells`` start in the list of all, and that list."""
        firsts = self.offsets[cells]
        sizes = self.offsets[cells + 1] - firsts
        starts = np.cumsum(sizes) - sizes
        return starts, self.connectivity[np.arange(sizes.sum()) + (firsts - starts).repeat(sizes)]

    def with_corners_in(self, points: Bits, *, every: bool) -> Bits:
        """The cells that have ``every`` corner among ``points``, or else any."""
        cells = Bits.unfilled(self.count)
        for_each(_test, cells.used, *self._lists, points.words, every, cells.words, grain=_GRAIN)
        return cells

    def corners_of(self, cells: Bits) -> Bits:
        """The points that ``cells`` use."""
        used = np.zeros(self.point_count, np.uint8)  # bytes, which threads can set without a lock
        for_each(_mark, cells.used, *self._lists, cells.words, used, grain=_GRAIN)
        return Bits.of(used)

    def entries(self, cells: Bits) -> int:
        """The length of their connectivity."""
        return int(self.entries_before(cells)[-1])

    def entries_before(self, cells: Bits) -> Indices:
        """The length of the kept cells' lists before each word of ``cells``, and at the end."""
        entries = np.zeros(cells.used + 1, np.int64)
        for_each(_measure, cells.used, self.offsets, cells.words, entries, grain=8 * _GRAIN)
        return np.cumsum(entries, out=entries)

    def connect(
        self, cells: Bits, points: Bits, out: tuple[Ids, Ids] | None = None
    ) -> tuple[Ids, Ids]:
        """The offsets and connectivity of ``cells``, their points numbered among ``points``."""
        entries = self.entries_before(cells)
        if out is None:
            out = np.empty(cells.count + 1, np.int64), np.empty(entries[-1], np.int64)
        out[0][0] = 0
        kept = cells.words, cells.before, entries, points.words, points.before
        for_each(_connect, cells.used, *self._lists, *kept, *out, grain=_GRAIN)
        return out


@inline
def verdict(ids: Pointer, begin: int, end: int, base: int, points: Pointer, every: bool) -> Word:
    """1 if ``every`` one of the corners ``base + ids[begin:end]``, or else any, is a member."""
    undecided = ONE if every else ZERO
    for entry in range(begin, end):
        if has(points, base + as_int(ids[entry])) != undecided:
            return undecided ^ ONE
    return undecided


@inline
def mark(ids: Pointer, begin: int, end: int, base: int, flags: Pointer) -> None:
    for entry in range(begin, end):
        flags[base + ids[entry]] = 1


@kernel
def _check(begin: int, end: int, offsets: Ids, ids: Ids, points: int, broken: Indices) -> None:
    starts, corners = raw(offsets), raw(ids)
    for cell in range(begin, end):
        if not 0 <= starts[cell] <= starts[cell + 1] <= len(ids):
            broken[0] = cell + 1
            return
    strays = False
    for entry in range(starts[begin], starts[end]):
        strays |= (corners[entry] < 0) | (corners[entry] >= points)
    for cell in range(begin, end if strays else begin):
        for entry in range(starts[cell], starts[cell + 1]):
            if not 0 <= corners[entry] < points:
                broken[0] = cell + 1


@kernel
def _test(
    begin: int, end: int, offsets: Ids, ids: Ids, points: Words, every: bool, out: Words
) -> None:
    starts, corners = raw(offsets), raw(ids)
    for w in range(begin, end):
        word = ZERO
        for cell in range(64 * w, min(64 * w + 64, len(offsets) - 1)):
            is_kept = verdict(corners, starts[cell], starts[cell + 1], 0, raw(points), every)
            word |= is_kept << np.uint64(cell & 63)
        out[w] = word


@kernel
def _mark(begin: int, end: int, offsets: Ids, ids: Ids, cells: Words, used: Any) -> None:
    starts, corners, flags = raw(offsets), raw(ids), raw(used)
    for w in range(begin, end):
        word = cells[w]
        while word:
            cell = 64 * w + lowest_one(word)
            word &= word - ONE
            mark(corners, starts[cell], starts[cell + 1], 0, flags)


@kernel
def _measure(begin: int, end: int, offsets: Ids, cells: Words, entries: Indices) -> None:
    starts = raw(offsets)
    for w in range(begin, end):
        word, total = cells[w], 0
        while word:
            cell = 64 * w + lowest_one(word)
            word &= word - ONE
            total += starts[cell + 1] - starts[cell]
        entries[w + 1] = total


@kernel
def _connect(
    begin: int,
    end: int,
    offsets: Ids,
    ids: Ids,
    cells: Words,
    cells_before: Indices,
    entries_before: Indices,
    points: Words,
    points_before: Indices,
    new_offsets: Ids,
    new_ids: Ids,
) -> None:
    starts, corners, target = raw(offsets), raw(ids), raw(new_ids)
    for w in range(begin, end):
        word, written, filled = cells[w], cells_before[w], entries_before[w]
        while word:
            cell = 64 * w + lowest_one(word)
            word &= word - ONE
            for entry in range(starts[cell], starts[cell + 1]):
                point = as_int(corners[entry])
                target[filled] = members_below(raw(points), raw(points_before), point)
                filled += 1
            written += 1
            new_offsets[written] = filled
