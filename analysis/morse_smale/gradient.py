"""The discrete gradient of a rank's blocks, and the translation of their cells to addresses."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import addresses
from parablocks.analysis.morse_smale import cells as cubical
from parablocks.analysis.morse_smale.cells import ABSENT, CELL, CORNER_SHIFT, CubicalComplex
from parablocks.analysis.morse_smale.lower_stars import assign_gradient
from parablocks.analysis.morse_smale.order import order_of
from parablocks.analysis.morse_smale.settings import ComplexSettings
from parablocks.base.types import Array, Indices
from parablocks.comm import Block, BlockField, Box, InputError
from parablocks.comm.domain import Domain
from parablocks.comm.store import BlockStore
from parablocks.datamodel.values import mask_name
from parablocks.worklets.threads import for_each, map_tasks

MOST_POINTS = ABSENT - 1
_BYTES_PER_POINT = 48


class DiscreteGradient:
    """The gradient of a field: a ``BlockGradient`` for each of this rank's blocks. Collective."""

    def __init__(self, field: BlockField, settings: ComplexSettings) -> None:
        self.layout, self.store, self.settings = field.layout, field.layout.store, settings
        self.blocks: dict[int, BlockGradient] = {}
        size = _BYTES_PER_POINT * sum(core.size for core in self.layout.cores.values())
        self.store.require_room(self.layout.group, size, "The Morse-Smale complex")
        if not self.store.has_halos:
            field = field.only(*settings.arrays).with_halo(halo_of(self.layout.domain))

        def order_points(gid: int) -> BlockGradient:
            return BlockGradient(field.blocks[gid], self.layout.domain, self.store, settings)

        with perf.phase("gradient"):
            for gids in self.store.turns(field.blocks):
                for block in map_tasks(order_points, gids):
                    block.match_cells()  # on all threads
                    self.blocks[block.gid] = block
            perf.count("critical cells", sum(self.critical_counts()))

    def critical_counts(self) -> list[int]:
        """How many critical cells each block has before simplification."""
        return [sum(map(len, block.critical)) for block in self.blocks.values()]


def halo_of(domain: Domain) -> list[int]:
    """The halo that blocks need: one layer along each axis that is not flat."""
    return [1 if points > 1 else 0 for points in domain.shape]


class BlockGradient:
    """One block's cells. ``box`` is its core with a halo all round, also beyond the grid.

    Whatever is kept for the block goes through ``spill``. Using ``cells`` loads the block.
    """

    def __init__(
        self, block: Block, domain: Domain, store: BlockStore, settings: ComplexSettings
    ) -> None:
        self.gid, self._store, self._codec = block.gid, store, settings.codec
        store.load(block.gid)
        halo, scalars = halo_of(domain), settings.scalars
        self.core, self.box, self._held = block.core, block.core.grown(halo, halo), block.box
        if self.box.size > MOST_POINTS:
            raise InputError(
                f"A block has {self.box.size:,} points with its halo, and may have "
                f"{MOST_POINTS:,}. Use more blocks."
            )
        _, ny, nx = self.box.shape
        strides = np.multiply(halo[::-1], (1, nx, nx * ny))
        corners = (np.arange(8)[:, None] >> np.arange(3) & 1) @ strides

        given = block.arrays[scalars]
        exact = np.float32 if np.can_cast(given.dtype, np.float32) else self._codec.dtype
        given = given.astype(exact, copy=False)
        self._values = self._padded(given, 0)
        order = order_of(given, block.box, domain)
        if mask_name(scalars) in block.arrays:
            order[block.arrays[mask_name(scalars)]] = ABSENT
        order = self._padded(order, ABSENT)
        codes = np.zeros(8 * self.box.size, np.uint8)
        self._cells = CubicalComplex(order, codes, corners, int(np.dot(halo, (4, 2, 1))))
        axes = map(np.mod, map(np.arange, self.box.start, self.box.stop), domain.shape)
        self._address_parts = [indices << addresses.SHIFTS[n] for n, indices in enumerate(axes)]
        self.critical: list[Indices] = []

    @property
    def cells(self) -> CubicalComplex:
        self._store.load(self.gid)
        return self._cells

    def spill(self, array: Array) -> Array:
        return self._store.spill(array, self.gid)

    def match_cells(self) -> None:
        """Fill the codes, and ``critical`` with each dimension's keys in ascending order."""
        assign_gradient(self.cells, self.rows, self.core.shape[2])
        codes, step = self.cells.codes, 2**22
        starts = range(0, len(codes), step)
        found = [at + np.flatnonzero(codes[at : at + step] >= cubical.CRITICAL) for at in starts]
        keys = np.concatenate(found)
        for_each(cubical.find_keys, len(keys), self.cells, keys, keys, grain=2**15)
        keys.sort()
        dimensions = addresses.dimensions_of(keys)
        self.critical = [self.spill(keys[dimensions == dimension]) for dimension in range(4)]
        self._cells = self._cells._replace(codes=self.spill(codes))

    @property
    def rows(self) -> Indices:
        """The first point of each row of the core."""
        return self._points_in(Box(self.core.start, (*self.core.stop[:2], self.core.start[2] + 1)))

    @cached_property
    def shell(self) -> Indices:
        """The anchors of all own cells that have a foreign one beside them, and of some others."""
        # Take away the interior. It stops short of a neighbour, but reaches past the grid's end.
        below = [-1 if a < b else 1 for a, b in zip(self._held.start, self.core.start, strict=True)]
        above = [-2 if a > b else 1 for a, b in zip(self._held.stop, self.core.stop, strict=True)]
        parts = self.box.without([self.core.grown(below, above)])
        return self.spill(np.concatenate([np.zeros(0, int), *map(self._points_in, parts)]))

    def values_of(self, keys: Indices) -> Indices:
        """The encoded value at each cell's highest point."""
        return self._codec.encode(self._values.take(self._highest(keys)))

    def addresses_of(self, keys: Indices) -> Indices:
        found, rest = keys & 7 | (keys >> CORNER_SHIFT & 7) << 3, self._highest(keys)
        for table in self._address_parts[::-1]:
            quotient = rest // len(table)
            found |= table.take(rest - quotient * len(table))
            rest = quotient
        return found

    def records_of(self, keys: Indices) -> addresses.Records:
        known = {"address": self.addresses_of(keys), "value": self.values_of(keys)}
        return addresses.records(addresses.CELL_RECORD, len(keys), **known)

    def cells_at(self, own: Indices) -> Indices:
        """The cells at some addresses, which must be this block's."""
        z, y, x = (addresses.points_of(own) - self.box.start).T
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
        return self.spill(padded.reshape(-1))
