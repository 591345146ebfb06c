"""The entropy of the window round each point, from running histograms.

For each x a *slice* counts the window's (z, y) rectangle, and slides along y one row at a time. The
window's own histogram slides along x by adding one slice and taking off another, 32 bins at once.
Its sum of c log c comes from a table of integers, so it is exact in any order.
"""

from __future__ import annotations

import math

import numpy as np

from parablocks import perf
from parablocks.analysis.entropy.binning import Bins
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Box
from parablocks.comm.box import Index
from parablocks.worklets.intrinsics import as_int, lowest_one, raw, slide_counts
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

_TILE_BYTES = 20_000  # so that the slices stay in the first cache


class Windows:
    """Windows of ``widths`` (z, y, x) points, over ``bins`` bins and one for missing values."""

    def __init__(self, widths: Index, bins: int) -> None:
        self._widths, self._bins, size = widths, bins, math.prod(widths)
        self._count_type = np.min_scalar_type(size)
        self._scale = 2.0 ** (61 - math.ceil(math.log2(size * math.log2(size) + 1)))
        self._table = np.empty(size + 1, np.int64)
        _tabulate(self._table, self._scale)

    @staticmethod
    def bytes_for(widths: Index, bins: int) -> int:
        """What the table takes, and a thread's histograms."""
        return 8 * math.prod(widths) + _TILE_BYTES + 12 * (bins + 32) * widths[2]

    @perf.phase("windows")
    def entropies(self, core: Box, values: Bins, held: Box) -> Floats:
        """The entropy round each point of ``core``. Points beyond ``held`` count as missing."""
        radii = [width // 2 for width in self._widths]
        box = core.grown(radii, radii)
        padded = np.full(box.shape, self._bins, np.uint16)
        padded[held.within(box)] = values
        nz, ny, nx = core.shape
        out, stride = np.empty((nz, ny, nx)), 32 * (self._bins // 32 + 1)
        tile = max(_TILE_BYTES // (stride * self._count_type.itemsize), 10 * self._widths[2])

        def run(task: tuple[int, int]) -> None:
            z, x = task
            counts = np.zeros((min(tile, nx - x) + self._widths[2] + 1, stride), self._count_type)
            _slide(padded, z, x, self._widths, self._bins, self._table, self._scale, counts, out)

        map_tasks(run, ((z, x) for z in range(nz) for x in range(0, nx, tile)))
        return out


@kernel
def _tabulate(table: Indices, scale: float) -> None:
    for count in range(len(table)):
        table[count] = count * math.log2(max(count, 1)) * scale + 0.5


@inline
def _count_row(padded: Bins, corner: Index, depth: int, counts: Array, change: int) -> None:
    """Add ``change`` to the slices, for each value of one row on each of ``depth`` planes."""
    (z, y, x), values, slices = corner, raw(padded), raw(counts)
    for plane in range(z, z + depth):
        first = (plane * padded.shape[1] + y) * padded.shape[2] + x
        for i in range(len(counts) - 2):
            slices[(i + 2) * counts.shape[1] + values[first + i]] += change


@kernel
def _slide(
    padded: Bins,
    z: int,
    x: int,
    widths: Index,
    missing: int,
    table: Indices,
    scale: float,
    counts: Array,
    out: Floats,
) -> None:
    """The rows of ``counts`` are the window's histogram, one that stays empty, and the slices."""
    (depth, height, width), stride = widths, counts.shape[1]
    window, logs = raw(counts), raw(table)
    for y in range(padded.shape[1]):
        _count_row(padded, (z, y, x), depth, counts, as_int(1))
        if y < height - 1:
            continue
        for at in range(stride):
            window[at] = 0
        for i in range(len(counts) - 2):
            enters, leaves, total = (i + 2) * stride, max(i + 2 - width, 1) * stride, 0
            for chunk in range(stride >> 5):
                at = 32 * chunk
                filled = slide_counts(window, at, enters + at, leaves + at)
                while filled:
                    first = lowest_one(np.uint64(filled)) & ~7
                    filled &= ~(255 << first)
                    for offset in range(8):
                        total += logs[window[at + first + offset]]
            if i >= width - 1:
                present = depth * height * width - window[missing]
                surplus = logs[present] - total + logs[window[missing]]
                out[z, y - height + 1, x + i - width + 1] = surplus / (present * scale)
        _count_row(padded, (z, y - height + 1, x), depth, counts, as_int(-1))
