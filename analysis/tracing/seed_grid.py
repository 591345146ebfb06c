"""Seeds at the points of a uniform grid, and their ends brought back to those points."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from parablocks.analysis.tracing.end_points import EndPoints
from parablocks.analysis.tracing.flows import Space
from parablocks.analysis.tracing.particles import seed_ids
from parablocks.analysis.tracing.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.tracing.stepping import Reason
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import BlockField, Box, Decomposition, Group, InputError, Layout
from parablocks.comm.box import Index
from parablocks.comm.memory import require_memory
from parablocks.comm.until_idle import deliver
from parablocks.datamodel.grid import Grid
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel

# Where several ranks have followed one seed, the later of these counts.
_PRECEDENCE = Reason.DROPPED, Reason.OUT_OF_DOMAIN, Reason.MISSING_DATA, Reason.OUT_OF_TIME

_ID, _REASON, _POINT, _SLOPES, _RATE, _LEVEL = 0, 1, 2, 5, 8, 9  # the rows of a table of ends
_NUMBERS = "ends", "slopes", "rates", "levels"  # the arrays that its rows from _POINT on go to


def require_seed_grid(group: Group, grid: Grid) -> None:
    """Refuse a grid that cannot be seeded, or whose particles would not fit. Collective."""
    if not grid.is_uniform or grid.flat.all():
        raise InputError("A flow map needs a uniform grid of more than one point.")
    size = Box.of(grid.shape).size // group.size * BYTES_PER_PARTICLE
    require_memory(group, size, "The flow map", "Lower its resolution, or run on more nodes.")


def even_share(group: Group, grid: Grid) -> list[Box]:
    """This rank's box of the points of ``grid``, unless there are too few for it to have one."""
    box = Decomposition(grid.shape, group.size).core(group.rank)
    return [box] if box.size else []


def boxes_to_seed(space: Space, grid: Grid) -> list[Box]:
    """The points of ``grid`` that lie in each of this rank's blocks, or nearest to it.

    Particles that start there need not be sent anywhere. If either grid is turned those are no
    boxes, and each rank gets an even share.
    """
    if grid.is_turned or np.any(space.directions * (1 - np.eye(3))):
        return even_share(space.layout.group, grid)
    cells = []  # along z, y and x: the cell of each layer of points
    for axis, count in enumerate(grid.shape):
        indices = np.outer(np.arange(count), np.eye(3, dtype=int)[axis])
        cells.append(space.cells_near(grid.points_at(indices))[:, 2 - axis])
    boxes = []
    for core in space.layout.cores.values():
        spans = zip(cells, core.start, core.stop, strict=True)
        layers = [np.flatnonzero((own >= start) & (own < stop)) for own, start, stop in spans]
        if all(map(len, layers)):
            boxes.append(Box.of(map(len, layers), start=(own[0] for own in layers)))
    return boxes


def seeds_in(grid: Grid, boxes: Sequence[Box]) -> Seeds:
    """The points of ``boxes``, with their places in the whole grid as ids."""
    count, first = sum(box.size for box in boxes), 0
    points, ids = np.empty((3, count)), np.empty(count, np.int64)
    for box in boxes:
        k, j, i = np.ix_(*map(np.arange, box.start, box.stop))
        rows, first = slice(first, first + box.size), first + box.size
        _, ny, nx = grid.shape
        np.add(i + nx * j, nx * ny * k, out=ids[rows].reshape(box.shape))
        # The sums of ``Grid.points_at`` in their order, without its arrays of indices.
        x, y, z = grid.ticks[0][i], grid.ticks[1][j], grid.ticks[2][k]
        for column, origin, (a, b, c) in zip(points, grid.origin, grid.basis, strict=True):
            np.add(origin + x * a + y * b, z * c, out=column[rows].reshape(box.shape))
    return Seeds(points.T, ids, are_in_order=True)


def ends_at_seeds(
    layout: Layout, grid: Grid, ends: Iterable[EndPoints], slopes: bool = False
) -> BlockField:
    """Bring each end point to the block of ``layout`` that has its seed. Collective.

    The arrays are "ends" and "reasons", and with ``slopes`` also "slopes", "rates" and "levels".
    A point that no rank has followed ends at NaN, for the reason 0.
    """
    blocks = {gid: _EndsOfBlock(grid, core, slopes) for gid, core in layout.cores.items()}
    tables = [_table_of(EndPoints.joined([]), slopes)]
    for part in ends:
        table = _table_of(part, slopes)
        for block in blocks.values():
            table = block.take(table)
        tables.append(table)
    rows = np.concatenate([table.T for table in tables])
    indices = np.stack(np.unravel_index(rows[:, _ID].astype(np.int64), grid.shape), axis=1)
    for gid, arrived in deliver(layout, np.ascontiguousarray(rows), indices).items():
        blocks[gid].settle(np.ascontiguousarray(arrived.T))
    return BlockField(layout, {}).holding({gid: block.arrays for gid, block in blocks.items()})


def _table_of(ends: EndPoints, slopes: bool) -> Floats:
    """A column for each end point, with its seed's id, its reason, its position, and the rest."""
    table = np.empty((_LEVEL + 1 if slopes else _SLOPES, len(ends.keys)))
    table[_ID], table[_REASON] = seed_ids(ends.keys), ends.reasons
    table[_POINT:_SLOPES] = ends.points.T
    if slopes:
        table[_SLOPES:_RATE], table[_RATE], table[_LEVEL] = ends.slopes.T, ends.rates, ends.levels
    return table


class _EndsOfBlock:
    """The arrays of the seeds in ``core``, which are filled from tables of end points."""

    def __init__(self, grid: Grid, core: Box, slopes: bool) -> None:
        self._grid, self._core = grid, core
        self.arrays: dict[str, Array] = {"ends": np.empty((*core.shape, 3))}
        self.arrays["reasons"] = np.zeros(core.shape, np.int32)
        if slopes:
            self.arrays["slopes"] = np.empty((*core.shape, 3))
            self.arrays |= {"rates": np.empty(core.shape), "levels": np.empty(core.shape)}
        self._flat = {name: array.reshape(-1) for name, array in self.arrays.items()}

    def take(self, table: Floats) -> Floats:
        """Enter the ends whose seeds are here and have none yet. Returns the table of the rest."""
        numbers = tuple(self._flat.get(name, np.empty(0)) for name in _NUMBERS)
        rest, box = np.empty(table.shape[1], np.int64), (self._core.start, self._core.shape)
        count = _enter(table, self._grid.shape, *box, self._flat["reasons"], numbers, rest)
        return table.take(rest[:count], axis=1)

    def settle(self, table: Floats) -> None:
        """Enter the last ends. Of several from one seed, the same one counts in any order."""
        rivals = self.take(table)
        if rivals.shape[1]:
            ids = np.unique(rivals[_ID]).astype(np.int64)
            indices = np.column_stack(np.unravel_index(ids, self._grid.shape)) - self._core.start
            at = tuple(indices.T)
            names = (name for name in ("reasons", *_NUMBERS) if name in self.arrays)
            entered = np.column_stack([ids, *(self.arrays[name][at] for name in names)])
            rivals = np.hstack([rivals, entered.T])
            precedence = (rivals[_REASON, :, None] == _PRECEDENCE).argmax(axis=1)
            self.arrays["reasons"][at] = 0
            self.take(rivals.take(np.lexsort((*rivals, precedence))[::-1], axis=1))
        if not self.arrays["reasons"].all():
            is_unfollowed = self.arrays["reasons"] == 0
            for name in self.arrays.keys() - {"reasons"}:
                self.arrays[name][is_unfollowed] = np.nan


@kernel
def _enter(
    table: Floats,
    whole: Index,
    start: Index,
    shape: Index,
    reasons: Array,
    numbers: tuple[Floats, ...],
    rest: Indices,
) -> int:
    """The loop of ``_EndsOfBlock.take``. It lists the ``rest``, and returns how many they are."""
    ends, slopes, rates, levels = raw(numbers[0]), raw(numbers[1]), raw(numbers[2]), raw(numbers[3])
    values, size, count = raw(table), table.shape[1], 0
    line_start = line_place = -whole[2]  # the first id of a line of seeds along x, and its place
    is_line_here = False
    for n in range(size):
        seed = as_int(values[_ID * size + n])
        if not line_start <= seed < line_start + whole[2]:
            line = seed // whole[2]
            k, j = line // whole[1] - start[0], line % whole[1] - start[1]
            is_line_here = 0 <= k < shape[0] and 0 <= j < shape[1]
            line_start, line_place = line * whole[2], (k * shape[1] + j) * shape[2]
        i = seed - line_start - start[2]
        place = line_place + i
        if not (is_line_here and 0 <= i < shape[2]) or raw(reasons)[place]:
            raw(rest)[count] = n
            count += 1
            continue
        raw(reasons)[place] = values[_REASON * size + n]
        for axis in range(3):
            ends[3 * place + axis] = values[(_POINT + axis) * size + n]
        if len(table) > _SLOPES:
            for axis in range(3):
                slopes[3 * place + axis] = values[(_SLOPES + axis) * size + n]
            rates[place], levels[place] = values[_RATE * size + n], values[_LEVEL * size + n]
    return count
