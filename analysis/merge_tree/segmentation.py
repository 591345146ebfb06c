"""The arc of each point, and its simplified value.

A block sweeps through its points in their order, and opens each arc as it passes that arc's lower
end. A point's arc is then the last open one above its minimum. The way there is shortened as in
union-find, since an arc that is open stays so.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from parablocks import perf
from parablocks.analysis.merge_tree.basins import Basins, as_rows
from parablocks.analysis.merge_tree.tree import Subtree
from parablocks.analysis.morse_smale.addresses import Records
from parablocks.analysis.morse_smale.basins import Labels
from parablocks.analysis.morse_smale.gradient import BlockGradient, DiscreteGradient
from parablocks.analysis.morse_smale.order import sorted_rows
from parablocks.base.types import Array, DType, Indices
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each, map_tasks

_POINTS_AT_ONCE = 2**16  # so that they stay in the cache
_AHEAD = 12  # points, whose arcs are on their way to the cache

_Ties = tuple[Indices, Indices, Indices]  # the block's ``point_addresses``, with reversed bits


@perf.phase("segment")
def segment(
    gradient: DiscreteGradient,
    subtree: Subtree,
    basins: Mapping[int, Basins],
    floors: Mapping[int, Records],
    dtype: DType,
) -> tuple[dict[int, dict[str, Array]], Indices]:
    """For each block, the results at its own points; and how many points each arc has here."""
    codec, blocks = gradient.settings.codec, gradient.blocks
    rows = map_tasks(
        lambda gid: _rows_of_points(gradient, blocks[gid], subtree, basins[gid]), blocks
    )
    results, sizes = {}, np.zeros(len(subtree.arcs), np.int64)
    for (gid, block), own_rows in zip(blocks.items(), rows, strict=True):
        own, floor_rows = basins[gid], _rows_of_floors(subtree, gid, floors[gid])
        floor_values = np.zeros(len(floor_rows), block.values.dtype)
        has_floor = floors[gid]["tie"] >= 0
        floor_values[has_floor] = codec.decode(floors[gid]["value"][has_floor])
        arcs, values = np.empty(block.shape, np.int32), np.empty(block.shape, block.values.dtype)
        at_points = own.of_points, own.levels, own_rows, block.values
        at_basins = floor_rows, floor_values, has_floor
        given = block.rows, block.row_length, at_points, at_basins, codec.is_reversed
        for_each(_combine, len(block.rows), *given, arcs, values, grain=2**16 // block.row_length)
        _count_and_name(arcs, subtree.arcs, sizes)
        results[gid] = {"arc": arcs, "simplified": values.astype(dtype, copy=False)}
    return results, sizes


def _rows_of_points(
    gradient: DiscreteGradient, block: BlockGradient, subtree: Subtree, basins: Basins
) -> Labels:
    """For each point that is the highest on its own path, its arc's row in the ``subtree``."""
    order, first_rows = block.cells.order, subtree.first_rows[block.gid]
    ascending, rows = np.full(len(order), -1, np.int32), np.empty_like(basins.levels)
    _list_in_order(order, int(order.min()), basins.of_points, basins.levels, ascending)
    z, y, x = block.point_addresses()
    ties, heights = (z ^ gradient.reversed_bits, y, x), as_rows(subtree.heights)
    shortcuts, opened = np.arange(len(heights) + 1, dtype=np.int32), 0
    for start in range(0, len(ascending), _POINTS_AT_ONCE):
        points = ascending[start : start + _POINTS_AT_ONCE]
        points = points.compress(points >= 0)
        values = gradient.settings.codec.encode(block.values.take(points))
        found = first_rows.take(basins.of_points.take(points))
        opened = _sweep(points, values, ties, heights, subtree.above, shortcuts, opened, found)
        rows[points] = found
    return rows


def _rows_of_floors(subtree: Subtree, gid: int, floors: Records) -> Labels:
    """The same sweep through the floors of a block's basins."""
    rows, chosen = subtree.first_rows[gid].copy(), np.flatnonzero(floors["tie"] >= 0)
    chosen = chosen[sorted_rows(floors["value"][chosen], floors["tie"][chosen])]
    ties = np.zeros(1, np.int64), np.zeros(1, np.int64), floors["tie"].copy()
    found, shortcuts = rows[chosen], np.arange(len(subtree.arcs) + 1, dtype=np.int32)
    given = chosen.astype(np.int32), floors["value"][chosen], ties, as_rows(subtree.heights)
    _sweep(*given, subtree.above, shortcuts, 0, found)
    rows[chosen] = found
    return rows


@kernel
def _list_in_order(order: Labels, least: int, basins: Labels, levels: Labels, out: Labels) -> None:
    """Put each point that is the highest on its own path at its place in the ``order``."""
    for point in range(len(basins)):
        if raw(basins)[point] >= 0 and raw(levels)[point] == point:
            raw(out)[raw(order)[point] - least] = point


@inline
def _tie_of(ties: _Ties, point: int) -> int:
    """The number in a point's ``HEIGHT`` that breaks ties."""
    z, y, x = ties
    row = point // len(x)
    return as_int(z[row // len(y)] ^ y[row % len(y)] ^ x[point - row * len(x)])


@inline
def _last_open(above: Pointer, shortcuts: Pointer, opened: int, first: int) -> int:
    """The highest open arc above ``first``. The arcs on the way get a shortcut to it."""
    last = as_int(shortcuts[first])
    while above[last] < opened:
        last = as_int(shortcuts[above[last]])
    row = first
    while shortcuts[row] != last:
        passed, shortcuts[row] = shortcuts[row], last
        row = as_int(above[passed])
    return last


@kernel
def _sweep(
    points: Labels,
    values: Indices,
    ties: _Ties,
    heights: Indices,
    above: Labels,
    shortcuts: Labels,
    opened: int,
    rows: Labels,
) -> int:
    """Move each point's row up to its arc. The first ``opened`` arcs are open; returns how many are
    at the end."""
    for n in range(len(points)):
        while opened < len(heights) and heights[opened, 0] <= values[n]:
            if heights[opened, 0] == values[n] and heights[opened, 1] > _tie_of(ties, points[n]):
                break
            opened += 1
        prefetch(raw(shortcuts), rows[min(n + 2 * _AHEAD, len(rows) - 1)])
        prefetch(raw(above), raw(shortcuts)[max(rows[min(n + _AHEAD, len(rows) - 1)], 0)])
        if rows[n] >= 0:
            rows[n] = _last_open(raw(above), raw(shortcuts), opened, as_int(rows[n]))
    return opened


@kernel
def _combine(
    begin: int,
    end: int,
    firsts: Indices,
    length: int,
    at_points: tuple[Labels, Labels, Labels, Array],
    at_basins: tuple[Labels, Array, Array],
    is_reversed: bool,
    arcs: Labels,
    simplified: Array,
) -> None:
    """A point takes the row and the value of its level here, or of its floor if that is higher."""
    (basins, levels, rows, values), (floor_rows, floor_values, has_floor) = at_points, at_basins
    for run in range(begin, end):
        for i in range(length):
            point, at = firsts[run] + i, run * length + i
            basin, row, value = raw(basins)[point], -1, raw(values)[point]
            if basin >= 0:
                level, floor = raw(levels)[point], raw(floor_values)[basin]
                row, value = max(raw(rows)[level], raw(floor_rows)[basin]), raw(values)[level]
                if has_floor[basin] and (floor < value if is_reversed else floor > value):
                    value = floor
            if value == 0:  # a floor has lost the sign of -0.0, so a level must too
                value = value - value
            raw(arcs)[at], raw(simplified)[at] = row, value


@kernel
def _count_and_name(rows: Labels, arcs: Labels, sizes: Indices) -> None:
    """Count the points in each of the ``rows``, and replace those by the ids of their ``arcs``."""
    for at in range(rows.size):
        row = raw(rows)[at]
        if row >= 0:
            raw(sizes)[row] += 1
            raw(rows)[at] = raw(arcs)[row]
