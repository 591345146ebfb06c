"""A block made ready for the kernels, and the translation of its cells to global names."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.cells import (
    ABSENT,
    CELL,
    CORNER_SHIFT,
    CRITICAL,
    Cells,
    find_keys,
)
from parablocks.analysis.morse_smale.gradient import assign_gradient
from parablocks.analysis.morse_smale.levels import Levels
from parablocks.analysis.morse_smale.names import NAMED, Records
from parablocks.analysis.morse_smale.order import order_of
from parablocks.base.types import Array, Indices
from parablocks.comm import Block, Box, InputError
from parablocks.comm.domain import Domain
from parablocks.comm.shelf import Drawer
from parablocks.datamodel.values import mask_name
from parablocks.worklets.threads import for_each

MOST_POINTS = ABSENT - 1


class Patch:
    """The array ``scalars`` of a block that has a halo of 1.

    ``box`` is the core with a layer all round, also beyond the grid; but not along a flat axis.
    Whatever is kept of the block goes into its ``drawer``, which opens when ``cells`` is used.
    """

    def __init__(
        self, block: Block, scalars: str, domain: Domain, levels: Levels, drawer: Drawer
    ) -> None:
        self.levels, self.drawer = levels, drawer
        drawer.open()
        rim = [int(points > 1) for points in domain.shape]
        self.core, self.box, self._held = block.core, block.core.grown(rim, rim), block.box
        if self.box.size > MOST_POINTS:
            raise InputError(
                f"A block has {self.box.size:,} points with its halo, and may have "
                f"{MOST_POINTS:,}. Use more blocks."
            )
        _, ny, nx = self.box.shape
        strides = np.multiply(rim[::-1], (1, nx, nx * ny))
        corners = (np.arange(8)[:, None] >> np.arange(3) & 1) @ strides

        given = block.arrays[scalars]
        given = given.astype(
            np.float32 if np.can_cast(given.dtype, np.float32) else levels.dtype, copy=False
        )
        self._values = self._padded(given, 0)
        order = order_of(given, block.box, domain)
        if mask_name(scalars) in block.arrays:
            order[block.arrays[mask_name(scalars)]] = ABSENT
        order = self._padded(order, ABSENT)
        codes = np.zeros(8 * self.box.size, np.uint8)
        self._cells = Cells(order, codes, corners, int(np.dot(rim, (4, 2, 1))))
        spans = zip(self.box.start, self.box.stop, domain.shape, strict=True)
        self._names = [names.along(a, np.arange(i, j) % n) for a, (i, j, n) in enumerate(spans)]
        self.critical: list[Indices] = []

    @property
    def cells(self) -> Cells:
        self.drawer.open()
        return self._cells

    def find_gradient(self) -> None:
        """Fill the codes, and ``critical`` with each dimension's keys in ascending order."""
        assign_gradient(self.cells, self.rows, self.core.shape[2])
        codes, step = self.cells.codes, 2**22
        found = [
            at + np.flatnonzero(codes[at : at + step] >= CRITICAL)
            for at in range(0, len(codes), step)
        ]
        keys = np.concatenate(found)
        for_each(find_keys, len(keys), self.cells, keys, keys, grain=2**15)
        keys.sort()
        dimensions = names.dimensions_of(keys)
        self.critical = [self.drawer.keep(keys[dimensions == dimension]) for dimension in range(4)]
        self._cells = self._cells._replace(codes=self.drawer.keep(codes))

    @property
    def rows(self) -> Indices:
        """The first point of each row of the core."""
        return self._points_in(Box(self.core.start, (*self.core.stop[:2], self.core.start[2] + 1)))

    @cached_property
    def shell(self) -> Indices:
        """The anchors of all own cells that have a foreign one beside them, and of some others."""
        below = [-1 if a < b else 1 for a, b in zip(self._held.start, self.core.start, strict=True)]
        above = [-2 if a > b else 1 for a, b in zip(self._held.stop, self.core.stop, strict=True)]
        parts = self.box.without([self.core.grown(below, above)])
        return self.drawer.keep(np.concatenate([np.zeros(0, int), *map(self._points_in, parts)]))

    def in_core(self, array: Array) -> Array:
        """The core's part of an array that has a value for each point of ``box``."""
        return array.reshape(self.box.shape)[self.core.within(self.box)]

    def levels_of(self, keys: Indices) -> Indices:
        return self.levels.of(self._values.take(self._highest(keys)))

    def names_of(self, keys: Indices) -> Indices:
        found, rest = keys & 7 | (keys >> CORNER_SHIFT & 7) << 3, self._highest(keys)
        for table in self._names[::-1]:
            quotient = rest // len(table)
            found |= table.take(rest - quotient * len(table))
            rest = quotient
        return found

    def named(self, keys: Indices) -> Records:
        return names.records(NAMED, len(keys), name=self.names_of(keys), level=self.levels_of(keys))

    def cells_named(self, own: Indices) -> Indices:
        """The cells of some names, which must be this block's."""
        z, y, x = (names.points_of(own) - self.box.start).T
        _, ny, nx = self.box.shape
        anchors = (z * ny + y) * nx + x - self.cells.corners.take(own >> 3 & 7)
        return np.asarray(8 * anchors + (own & 7))

    def codes_of(self, keys: Indices) -> NDArray[np.uint8]:
        return self.cells.codes.take(keys & CELL)

    def _highest(self, keys: Indices) -> Indices:
        return ((keys & CELL) >> 3) + self.cells.corners.take(keys >> CORNER_SHIFT & 7)

    def _points_in(self, box: Box) -> Indices:
        z, y, x = np.ogrid[box.within(self.box)]
        _, ny, nx = self.box.shape
        return np.ravel((z * ny + y) * nx + x)

    def _padded(self, array: Array, beyond: int) -> Array:
        padded = np.full(self.box.shape, beyond, array.dtype)
        padded[self._held.within(self.box)] = array
        return self.drawer.keep(padded.reshape(-1))
