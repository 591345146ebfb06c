"""The cells of a structured grid, handled 64 at a time.

A cell's *anchor* is its lowest corner. Its other corners lie at fixed distances from the anchor in
the flat order of points, so a test on all corners is an AND of shifted words. Along a run of kept
cells the corners are consecutive kept points too, so a run needs one look-up and no point map.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

import numpy as np

from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import Box, InputError
from parablocks.worklets.bits import (
    ALL,
    ELEMENT_GRAIN,
    ONE,
    WORD_GRAIN,
    ZERO,
    Bits,
    Pointer,
    Words,
    first_run,
    low_ones,
    members_below,
    window,
)
from parablocks.worklets.devices import CPU, Device
from parablocks.worklets.intrinsics import as_int, raw, scratch_like, straddle
from parablocks.worklets.jit import inline, kernel

Shape = tuple[int, int, int]

_ROUND_THE_FACES = [0, 1, 3, 2, 4, 5, 7, 6]


def cells_in(points: Box) -> Box:
    """The cells between ``points``, each at its lowest corner. A flat axis has one."""
    return Box.of((n - 1 if n > 1 else n for n in points.shape), points.start)


def box_round(flags: Flags) -> Box:
    """The smallest box that holds all that is true in an array of three axes."""
    if not flags.any():
        return Box.of((0, 0, 0))
    layers = [np.flatnonzero(flags.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return Box(tuple(int(n[0]) for n in layers), tuple(int(n[-1]) + 1 for n in layers))


class GridCells:
    """The cells between the points of a structured grid.

    Args:
        shape: The numbers of points along (z, y, x), or along fewer axes. An axis of one is flat.
        as_hexahedra: Whether a cell's corners are listed round each face, as in a VTK hexahedron,
            and not with x fastest, as in a VTK voxel.
        left_handed: Whether the axes are so in space. A solid cell's upper face then comes first,
            so that its volume is positive.

    Attributes:
        count: The number of cells.
        point_count: The number of points.
    """

    _device = CPU
    _latest: tuple[Bits, Bits] | None = None  # some cells, and their anchors

    def __init__(
        self, shape: Sequence[int], *, as_hexahedra: bool = False, left_handed: bool = False
    ) -> None:
        if not 1 <= len(shape) <= 3 or min(shape) < 1:
            raise InputError(f"A grid has 1 to 3 axes of at least one point, not {tuple(shape)}.")
        nz, ny, nx = (1, 1, *map(int, shape))[-3:]
        self.shape = nz, ny, nx
        self.cell_shape = max(nz - 1, 1), max(ny - 1, 1), max(nx - 1, 1)
        self.point_count = math.prod(self.shape)
        self.count = math.prod(self.cell_shape)

        corners = [0]
        for points, stride in ((nx, 1), (ny, nx), (nz, nx * ny)):
            if points > 1:
                corners += [corner + stride for corner in corners]
        if as_hexahedra and len(corners) > 2:
            corners = [corners[i] for i in _ROUND_THE_FACES[: len(corners)]]
        if left_handed and len(corners) == 8:
            corners = corners[4:] + corners[:4]
        self.corner_steps = np.array(corners, np.int64)
        self.corner_count, self.as_hexahedra = len(corners), as_hexahedra

    def on(self, device: Device) -> GridCells:
        """The same cells, whose kernels run on ``device``."""
        cells = copy.copy(self)
        cells._device, cells._latest = device, None
        return cells

    @property
    def join_points(self) -> bool:
        """Whether any cell is more than a vertex."""
        return self.point_count > 1

    def corner_lists(self, cells: Indices) -> tuple[Indices, Indices]:
        """Where the corners of each of ``cells`` start in the list of all, and that list."""
        lowest = np.ravel_multi_index(np.unravel_index(cells, self.cell_shape), self.shape)
        ids = lowest[:, None] + self.corner_steps
        return self.corner_count * np.arange(len(cells)), ids.ravel()

    def with_corners_in(self, points: Bits, *, every: bool) -> Bits:
        """The cells that have ``every`` corner among ``points``, or else any."""
        anchors = self._folded(points, self.corner_steps, every)
        return self._reframed(anchors, self.shape, self.cell_shape)

    def corners_of(self, cells: Bits) -> Bits:
        """The points that ``cells`` use."""
        return self._folded(self._anchors(cells), -self.corner_steps, every=False)

    def entries(self, cells: Bits) -> int:
        """The length of the connectivity of ``cells``."""
        return cells.count * self.corner_count

    def connect(self, cells: Bits, points: Bits, out: Array | None = None) -> Array:
        """A row for each of ``cells``: where its corners are among ``points``."""
        shape = cells.count, self.corner_count
        out = np.empty(shape, np.int64) if out is None else out.reshape(shape)
        anchors = self._anchors(cells)
        kept = anchors.words, anchors.before, points.words, points.before, self.corner_steps
        with self._device.filling(out) as ids:
            self._device.for_each(_connect, anchors.used, *kept, ids, grain=ELEMENT_GRAIN)
        return out

    def place(self, points: Bits, steps: Sequence[Floats], out: Array) -> None:
        """Write the positions of ``points``: ``steps[0][i] + steps[1][j] + steps[2][k]``."""
        nz, ny, nx = self.shape
        if [s.shape for s in steps] != [(nx, 3), (ny, 3), (nz, 3)] or len(out) != points.count:
            raise InputError(f"The coordinates do not fit a grid of {nx} x {ny} x {nz} points.")
        arguments = points.words, points.before, *map(np.ascontiguousarray, steps)
        grain = 64 * ELEMENT_GRAIN // nx
        with self._device.filling(out) as positions:
            self._device.for_each(_place, nz * ny, *arguments, positions, grain=grain)

    def _anchors(self, cells: Bits) -> Bits:
        latest = self._latest
        if latest is None or latest[0] is not cells:
            latest = self._latest = cells, self._reframed(cells, self.cell_shape, self.shape)
        return latest[1]

    def _folded(self, bits: Bits, distances: Indices, every: bool) -> Bits:
        """The elements with a member at ``every`` one of the distances ahead, or else at any."""
        out = self._device.unfilled_bits(bits.size)
        arguments = bits.words, distances, every, out.words
        self._device.for_each(_fold, out.used, *arguments, grain=WORD_GRAIN)
        return out

    def _reframed(self, bits: Bits, shape: Shape, new_shape: Shape) -> Bits:
        """The bits of a 3D array, cut or padded with 0 at the upper ends."""
        out = self._device.unfilled_bits(math.prod(new_shape))
        bands = -(-new_shape[0] * new_shape[1] // 64)
        arguments = bits.words, shape, new_shape, out.words
        self._device.for_each(_reframe, bands, *arguments, grain=WORD_GRAIN // new_shape[2])
        return out


@kernel
def _fold(begin: int, end: int, words: Words, distances: Indices, every: bool, out: Words) -> None:
    source, target, last = raw(words), raw(out), len(words) - 1
    for w in range(begin, end):
        target[w] = ALL if every else ZERO
    for corner in range(len(distances)):
        skip, shift = distances[corner] >> 6, distances[corner] & 63
        if begin <= -skip - 1 < end:  # only the upper half of this word's pair exists
            target[-skip - 1] |= straddle(ZERO, source[0], shift)
        for w in range(max(begin, -skip), min(end, last - skip)):
            ahead = straddle(source[w + skip], source[w + skip + 1], shift)
            target[w] = target[w] & ahead if every else target[w] | ahead


@kernel
def _reframe(begin: int, end: int, words: Words, old: Shape, new: Shape, out: Words) -> None:
    """A band is 64 rows, so each begins on a word of its own."""
    source, target = raw(words), raw(out)
    k, j = 64 * begin // new[1], 64 * begin % new[1]
    w, word, filled = begin * new[2], ZERO, 0
    for _ in range(64 * begin, min(64 * end, new[0] * new[1])):
        held = min(old[2], new[2]) if k < old[0] and j < old[1] else 0
        for i in range(0, new[2], 64):
            part = ZERO
            if i < held:
                part = window(source, (k * old[1] + j) * old[2] + i) & low_ones(held - i)
            word |= part << np.uint64(filled)
            taken = min(64, new[2] - i)
            if filled + taken >= 64:
                target[w] = word
                w, word = w + 1, (part >> ONE) >> np.uint64(63 - filled)
            filled = (filled + taken) & 63
        k, j = (k, j + 1) if j + 1 < new[1] else (k + 1, 0)
    if filled:
        target[w] = word


@inline
def _write_run(target: Pointer, cell: int, length: int, first: Pointer, corners: int) -> None:
    for i in range(length):
        for corner in range(corners):
            target[(cell + i) * corners + corner] = first[corner] + i


@kernel
def _connect(
    begin: int,
    end: int,
    anchors: Words,
    cells_before: Indices,
    points: Words,
    points_before: Indices,
    corners: Indices,
    out: Array,
) -> None:
    target = raw(out)
    first = scratch_like(target)
    for w in range(begin, end):
        word, cell = anchors[w], cells_before[w]
        while word:
            start, length, word = first_run(word)
            for corner in range(len(corners)):
                point = 64 * w + start + corners[corner]
                first[corner] = members_below(raw(points), raw(points_before), point)
            if len(corners) == 8:  # spelt out, a cell is one vector addition and one store
                _write_run(target, cell, length, first, as_int(8))
            else:
                _write_run(target, cell, length, first, len(corners))
            cell += length


@kernel
def _place(
    begin: int, end: int, words: Words, before: Indices, xs: Array, ys: Array, zs: Array, out: Array
) -> None:
    along, target, nx = raw(xs), raw(out), len(xs)
    for row in range(begin, end):
        point = members_below(raw(words), raw(before), row * nx)
        if point == members_below(raw(words), raw(before), (row + 1) * nx):
            continue
        k, j = row // len(ys), row % len(ys)
        x, y, z = ys[j, 0] + zs[k, 0], ys[j, 1] + zs[k, 1], ys[j, 2] + zs[k, 2]
        for column in range(0, nx, 64):
            word = window(raw(words), row * nx + column) & low_ones(nx - column)
            while word:
                start, length, word = first_run(word)
                for i in range(column + start, column + start + length):
                    target[3 * point] = along[3 * i] + x
                    target[3 * point + 1] = along[3 * i + 1] + y
                    target[3 * point + 2] = along[3 * i + 2] + z
                    point += 1
