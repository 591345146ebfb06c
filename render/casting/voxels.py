"""A block prepared for the rays: its values as entries of the lookup table, and its empty space.

The values have one layer below the block's cells and two above, for the gradient. A *brick* is a
cube of cells, and its *leap* is the distance in bricks to the nearest in which anything shows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.base.types import Array, Flags, Indices
from parablocks.comm import Box
from parablocks.comm.domain import Halo
from parablocks.datamodel.grid import Grid
from parablocks.render.casting.rays import Xyz, units
from parablocks.render.casting.transfer import ENTRIES, LookupTable
from parablocks.worklets.intrinsics import as_int, raw, scratch_floats
from parablocks.worklets.jit import kernel
from parablocks.worklets.lanes import PACK
from parablocks.worklets.singles import load, singles_of, store
from parablocks.worklets.threads import for_each, map_tasks

HALO = Halo((1, 1, 1), (2, 2, 2))
BRICK = 4  # cells along each axis

_LONGEST_LEAP = 12
_SLAB = 2**14  # values that are converted at once


class Voxels(NamedTuple):
    """A block with the cells from ``first`` to ``last``, in a volume that has ``cells`` in all."""

    values: NDArray[np.float32]
    leaps: NDArray[np.float32]
    first: Xyz
    last: Xyz
    cells: Xyz
    low: Xyz  # of a box a little beyond the block
    high: Xyz
    ticks: tuple[NDArray[np.float32], ...]
    finest: Xyz  # the least distance between the block's ticks
    is_uniform: bool


def scalars_of(values: Array, component: int | None) -> Array:
    """One component, or with ``None`` a vector's magnitude."""
    if values.ndim < 4:
        return values
    if component is not None:
        return values[..., component]
    with np.errstate(over="ignore"):
        squares = (part.astype(float) ** 2 for part in np.moveaxis(values, 3, 0))
        return np.asarray(np.sqrt(sum(squares)))


@perf.phase("voxels")
def voxels_of(
    values: Array, held: Box, cells: Box, grid: Grid, component: int | None, table: LookupTable
) -> Voxels:
    """Prepare the block of ``cells``, from the ``values`` of the points in the box ``held``."""
    box = cells.grown(*HALO)
    buffer = np.empty(box.size + PACK, np.float32)  # a pack may be loaded from the last value
    entries, inside = buffer[: box.size].reshape(box.shape), box & held
    _convert(values[inside.within(held)], entries[inside.within(box)], component, table)
    _extend(entries, inside.within(box))

    shows = np.empty([-(-n // BRICK) for n in cells.shape], bool)
    rows = shows.shape[0] * shows.shape[1]
    for_each(_find_shown, rows, entries, table.shown_before, shows, grain=2**11 // shows.shape[2])

    ticks = [(t - t[0]) / unit for t, unit in zip(grid.ticks, units(grid), strict=True)]
    ends = list(zip(ticks, cells.start[::-1], cells.stop[::-1], strict=True))
    slack = 0.01 + 1e-6 * sum(grid.shape)
    return Voxels(
        entries,
        _leaps(shows),
        first=tuple(float(a) for _, a, _ in ends),
        last=tuple(float(b - 1) for _, _, b in ends),
        cells=tuple(float(len(t) - 1) for t in ticks),
        low=tuple(float(t[a]) - slack for t, a, _ in ends),
        high=tuple(float(t[b]) + slack for t, _, b in ends),
        ticks=tuple(t.astype(np.float32) for t in ticks),
        finest=tuple(float(np.diff(t[a : b + 1]).min()) for t, a, b in ends),
        is_uniform=grid.is_uniform,
    )


def _convert(values: Array, entries: Array, component: int | None, table: LookupTable) -> None:
    is_narrow = np.can_cast(values.dtype, np.float32) and table.fits_float32
    exact, rows = np.float32 if is_narrow else np.float64, max(_SLAB // entries.shape[2], 1)

    def convert(planes: slice) -> None:
        with np.errstate(all="ignore"):
            for y in range(0, entries.shape[1], rows):
                some = scalars_of(values[planes, y : y + rows], component)
                offsets = np.subtract(some, exact(table.low), dtype=exact)
                out = entries[planes, y : y + rows]
                np.multiply(offsets, exact(table.scale), out, casting="unsafe")

    planes = max(_SLAB // entries[0].size, 1)
    map_tasks(convert, (slice(z, z + planes) for z in range(0, len(entries), planes)))


def _extend(entries: Array, known: tuple[slice, ...]) -> None:
    """Extrapolate linearly beyond the volume, which makes the gradient there one-sided."""
    for axis, part in enumerate(known):
        layers = np.moveaxis(entries, axis, 0)
        for edge, inward in ((0, 1), (len(layers) - 1, -1)):
            if not part.start <= edge < part.stop:
                with np.errstate(all="ignore"):
                    np.subtract(layers[edge + inward], layers[edge + 2 * inward], layers[edge])
                    layers[edge] += layers[edge + inward]


def _leaps(shows: Flags) -> NDArray[np.float32]:
    leaps = np.zeros(shows.shape, np.uint8)
    for _ in range(_LONGEST_LEAP):
        leaps += ~shows  # counts the rounds before the growing region reaches a brick
        for axis in range(3):
            layers = np.moveaxis(shows, axis, 0)
            layers[1:] |= layers[:-1]
            layers[:-1] |= layers[1:]
    return leaps.astype(np.float32)


@kernel
def _find_shown(begin: int, end: int, entries: Array, shown_before: Indices, shows: Flags) -> None:
    """Whether an entry of the table between a brick's least and greatest value has any opacity."""
    (depth, height, width), ends = entries.shape, scratch_floats()
    for row in range(begin, end):
        k, j = row // shows.shape[1], row % shows.shape[1]
        for first in range(0, shows.shape[2], (PACK - 1) // BRICK):
            lows, highs = singles_of(np.inf), singles_of(-np.inf)
            for z in range(1 + k * BRICK, min(2 + (k + 1) * BRICK, depth - 1)):
                for y in range(1 + j * BRICK, min(2 + (j + 1) * BRICK, height - 1)):
                    some = load(raw(entries), (z * height + y) * width + 1 + first * BRICK)
                    lows, highs = min(some, lows), max(some, highs)  # NaN changes neither
            store(ends, 0, lows)
            store(ends, PACK, highs)
            for i in range(first, min(first + (PACK - 1) // BRICK, shows.shape[2])):
                low, high = np.float32(np.inf), np.float32(-np.inf)
                for x in range(i * BRICK, min((i + 1) * BRICK + 1, width - 2)):
                    lane = x - first * BRICK
                    low, high = min(low, ends[lane]), max(high, ends[PACK + lane])
                lowest = as_int(min(max(low - 0.5, 0.0), ENTRIES - 1.0))
                highest = as_int(min(max(high + 0.5, 0.0), ENTRIES - 1.0))
                shows[k, j, i] = low <= high and shown_before[highest + 1] > shown_before[lowest]
