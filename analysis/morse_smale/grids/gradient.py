"""The discrete gradient of a rank's blocks of a grid."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.analysis.morse_smale.codes import ABSENT, CELL, CORNER_SHIFT
from parablocks.analysis.morse_smale.gradient import BlockGradient, DiscreteGradient
from parablocks.analysis.morse_smale.grids.cubes import MASKS_BY_DIMENSION, CubicalComplex
from parablocks.analysis.morse_smale.grids.geometry import (
    LONGEST_AXIS,
    SHIFTS,
    GridGeometry,
    points_of,
)
from parablocks.analysis.morse_smale.grids.lower_stars import assign_gradient, critical_cells
from parablocks.analysis.morse_smale.order import grid_order_of, reversed_order
from parablocks.analysis.morse_smale.settings import ComplexSettings, FieldSummary
from parablocks.base.types import Array, Indices
from parablocks.comm import Block, BlockField, Box, InputError
from parablocks.comm.domain import Domain
from parablocks.comm.store import BlockStore
from parablocks.datamodel import values
from parablocks.datamodel.grid import Grid
from parablocks.worklets.threads import map_tasks

MOST_POINTS = ABSENT - 1
_BYTES_PER_POINT = 40  # float32 takes 24; other types and halos take a copy
_KEPT_BYTES_PER_POINT = 20  # the codes, the order and the two basins


def summary_of_grid(field: BlockField, grid: Grid, scalars: str) -> FieldSummary:
    """What the settings need to know of the array ``scalars``. Collective."""
    types, parts = values.array_types(field, grid, scalars), values.values_by_block(field, scalars)
    if (longest := max(grid.shape)) > LONGEST_AXIS:
        raise InputError(f"An axis has {longest:,} points, and may have {LONGEST_AXIS:,}.")
    find_range = partial(values.finite_range, field.layout.group, parts)
    masks = tuple(types.keys() & {values.mask_name(scalars)})
    return FieldSummary(scalars, types[scalars], int((~grid.flat).sum()), find_range, masks)


def contents_of_grid(field: BlockField, grid: Grid, array: FieldSummary) -> Iterator[ArrayLike]:
    """All that this rank puts into the gradient and its geometry."""
    yield *field.layout.domain.periodic, grid.is_uniform
    yield from (grid.origin, grid.basis, *grid.ticks)
    for gid, block in field.blocks.items():
        yield gid, *block.core.start
        own = block.cut(block.core).arrays
        yield from (own[name] for name in (array.name, *array.masks))


def halo_of(domain: Domain) -> list[int]:
    """The halo that blocks need: one layer along each axis that is not flat."""
    return [1 if points > 1 else 0 for points in domain.shape]


class GridGradient(DiscreteGradient):
    """The gradient of an array, on the grid's own cubes. Collective."""

    def __init__(
        self, field: BlockField, grid: Grid, array: FieldSummary, settings: ComplexSettings
    ) -> None:
        super().__init__(field.layout, settings)
        group, domain = self.layout.group, self.layout.domain
        self.geometry = GridGeometry(grid, domain.periodic)
        self.point_count, self.is_manifold = domain.box.size, True
        size = _BYTES_PER_POINT * sum(core.size for core in self.layout.cores.values())
        self.store.require_room(group, size, "The Morse-Smale complex")
        if not self.store.has_halos:
            field = field.only(array.name, *array.masks).with_halo(halo_of(domain))

        def order_points(gid: int) -> GridBlock:
            return GridBlock(field.blocks[gid], array.name, domain, self.store, settings)

        with perf.phase("gradient"):
            for gids in self.store.turns(field.blocks):
                for block in map_tasks(order_points, gids):
                    block.match_cells(settings.only_minima)  # on all threads
                    self.blocks[block.gid] = block
            perf.count("critical cells", sum(self.critical_counts()))

    def owners_of(self, cells: Indices) -> Indices:
        return points_of(cells)

    def point_ids(self, cells: Indices) -> Indices:
        ids = np.ravel_multi_index(tuple(points_of(cells).T), self.layout.domain.shape)
        return np.asarray(ids, np.int64)


class GridBlock(BlockGradient):
    """One block's cubes. ``box`` is its core with a halo all round, also beyond the grid."""

    step_type = GridGeometry.step_type

    def __init__(
        self,
        block: Block,
        scalars: str,
        domain: Domain,
        store: BlockStore,
        settings: ComplexSettings,
    ) -> None:
        super().__init__(block.gid, store, settings)
        store.load(block.gid)
        halo = halo_of(domain)
        self.core, self.box, self._held = block.core, block.core.grown(halo, halo), block.box
        self.shape = self.core.shape
        if self.box.size > MOST_POINTS:
            raise InputError(
                f"A block has {self.box.size:,} points with its halo, and may have "
                f"{MOST_POINTS:,}. Use more blocks."
            )
        _, ny, nx = self.box.shape
        strides = np.multiply(halo[::-1], (1, nx, nx * ny))
        corners = (np.arange(8)[:, None] >> np.arange(3) & 1) @ strides

        self._given = np.ascontiguousarray(block.arrays[scalars])
        order = grid_order_of(self._codec.exact(self._given), block.box, domain)
        if values.mask_name(scalars) in block.arrays:
            order[block.arrays[values.mask_name(scalars)]] = ABSENT
        if self._codec.is_reversed:
            order = reversed_order(order)
        order = self._padded(
            order, ABSENT, extra=corners[7]
        )  # so that every anchor's cube has keys
        codes = np.zeros(8 * self.box.size, np.uint8)
        self._cells = CubicalComplex(order, codes, corners, int(np.dot(halo, (4, 2, 1))))
        z, y, x = map(np.mod, map(np.arange, self.box.start, self.box.stop), domain.shape)
        self._address_parts = z << SHIFTS[0], y << SHIFTS[1], x << SHIFTS[2]

    @property
    def cells(self) -> CubicalComplex:
        self.load()
        return self._cells

    @cached_property
    def values(self) -> Array:
        return self._padded(self._codec.exact(self._given), 0)

    def match_cells(self, only_edges: bool) -> None:
        """Fill the codes, and ``critical``."""
        assign_gradient(self.cells, self.rows, self.row_length, only_edges)
        self.critical = list(map(self.spill, critical_cells(self.cells)))
        self._cells = self._cells._replace(codes=self.spill(self._cells.codes))

    @property
    def rows(self) -> Indices:
        return self._points_in(Box(self.core.start, (*self.core.stop[:2], self.core.start[2] + 1)))

    @property
    def row_length(self) -> int:
        return self.core.shape[2]

    @property
    def most_exits(self) -> int:
        return 6 * len(self._shell)

    def index_count(self, dimension: int) -> int:
        return self.box.size

    def slot_count(self, dimension: int) -> int:
        return 3 * self.box.size

    def border(self, dimension: int) -> Indices:
        return np.ravel(8 * self._shell[:, None] + MASKS_BY_DIMENSION[dimension])

    def tops_of(self, keys: Indices) -> Indices:
        return ((keys & CELL) >> 3) + self.cells.corners.take(keys >> CORNER_SHIFT & 7)

    def values_of(self, keys: Indices) -> Indices:
        """It reads the input, and so needs no padded copy."""
        tops, (_, ny, nx), (_, rows, length) = self.tops_of(keys), self.box.shape, self._held.shape
        dz, dy, dx = (a - b for a, b in zip(self.box.start, self._held.start, strict=True))
        tops -= tops // nx * (nx - length) + tops // (ny * nx) * ((ny - rows) * length)
        tops += (dz * rows + dy) * length + dx
        return self._codec.encode(self._codec.exact(self._given.take(tops)))

    def addresses_of(self, keys: Indices) -> Indices:
        found, rest = keys & 7 | (keys >> CORNER_SHIFT & 7) << 3, self.tops_of(keys)
        for table in self._address_parts[::-1]:
            quotient = rest // len(table)
            found |= table.take(rest - quotient * len(table))
            rest = quotient
        return found

    def cells_at(self, own: Indices) -> Indices:
        anchors, (_, ny, nx) = -self.cells.corners.take(own >> 3 & 7), self.box.shape
        for shift, start, stride in zip(SHIFTS, self.box.start, (ny * nx, nx, 1), strict=True):
            anchors += ((own >> shift & LONGEST_AXIS - 1) - start) * stride
        return np.asarray(8 * anchors + (own & 7))

    def owners_of(self, held: Indices) -> Indices:
        return points_of(held)

    def at_own_points(self, results: Array) -> Array:
        return results.reshape(self.box.shape)[self.core.within(self.box)]

    def labels_for_points(self, of_top_cells: Array) -> Array:
        """A point has the index of the cube above it, and its label too if that cube is own."""
        return of_top_cells

    def discard_cells(self) -> None:
        del self._cells

    def bytes_for_keeping(self) -> int:
        return _KEPT_BYTES_PER_POINT * self.box.size + self._given.nbytes

    def prepare_for_keeping(self) -> None:
        self._given = self._given.copy()

    def _copy_matching(self) -> None:
        self._cells = self._cells._replace(codes=self._cells.codes.copy())

    def code_places(self, keys: Array) -> Indices:
        return keys & CELL

    def point_addresses(self) -> tuple[Indices, Indices, Indices]:
        return self._address_parts

    @cached_property
    def _shell(self) -> Indices:
        """The anchors of all own cells that have a foreign one beside them, and of some others."""
        # Take away the interior. It stops short of a neighbour, but reaches past the grid's end.
        below = [-1 if a < b else 1 for a, b in zip(self._held.start, self.core.start, strict=True)]
        above = [-2 if a > b else 1 for a, b in zip(self._held.stop, self.core.stop, strict=True)]
        parts = self.box.without([self.core.grown(below, above)])
        return self.spill(np.concatenate([np.zeros(0, int), *map(self._points_in, parts)]))

    def _points_in(self, box: Box) -> Indices:
        z, y, x = (np.arange(each.start, each.stop) for each in box.within(self.box))
        _, ny, nx = self.box.shape
        return np.ravel((z[:, None, None] * ny + y[:, None]) * nx + x)

    def _padded(self, array: Array, beyond: int, extra: int = 0) -> Array:
        padded = np.full(self.box.size + extra, beyond, array.dtype)
        padded[: self.box.size].reshape(self.box.shape)[self._held.within(self.box)] = array
        return self.spill(padded)
