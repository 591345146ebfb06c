"""Threshold on the GPU, with a thread for each cell, or for each value of the output.

The cells of a grid and of a mesh are both *lists*: ``offsets`` and ``ids``, which for a grid are
empty and the ways from a cell's first corner to each; and a grid's cells and points along x and y.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from parablocks.analysis.cuda import device
from parablocks.analysis.cuda.bits import DeviceBits, last_of, members_below, scan
from parablocks.analysis.cuda.device import OnDevice, for_each, helper, twin
from parablocks.analysis.ranges import comparable_ends
from parablocks.analysis.threshold import GridCells, MeshCells
from parablocks.analysis.threshold.device import Cells, Device
from parablocks.base.types import Array, Floats
from parablocks.datamodel import mesh_cells
from parablocks.datamodel.values import is_wide_integer
from parablocks.worklets import bits
from parablocks.worklets.bits import Bits, kernel_type

_is_between, _verdict = twin(bits.is_between), twin(mesh_cells.verdict)
_mark = twin(mesh_cells.mark)


class Cuda(Device):
    """Values that it has classified stay on the GPU, for their compaction."""

    def __init__(self) -> None:
        self._held: dict[object, tuple[Array, OnDevice]] = {}

    def holding(self, cells: Cells) -> Cells:
        return _Grid(cells) if isinstance(cells, GridCells) else _Mesh(cells)

    def between(self, values: Array, lower: float, upper: float) -> Bits:
        if (key := _identity(values)) not in self._held:
            numbers = values.astype(kernel_type(values.dtype), copy=False)
            self._held[key] = values, device.upload(numbers)
        held = self._held[key][1]
        test = _integer_passes if is_wide_integer(values.dtype) else _passes
        ends = comparable_ends(values.dtype, lower, upper)
        return DeviceBits.where(test, values.size, held, *ends)

    def compact(self, keep: Bits, rows: Array, out: Array) -> None:
        _, held = self._held.get(_identity(rows)) or (rows, device.upload(rows))
        device.download(DeviceBits.holding(keep).picked(held, rows.size // keep.size), out)


def _identity(array: Array) -> object:
    return array.ctypes.data, array.shape, array.strides, array.dtype


class _Listed:
    count: int
    point_count: int
    lists: tuple[Any, ...]

    def with_corners_in(self, points: Bits, *, every: bool) -> Bits:
        held = DeviceBits.holding(points).held
        return DeviceBits.where(_has_corners, self.count, self.lists, held, every)

    def corners_of(self, cells: Bits) -> Bits:
        kept, used = DeviceBits.holding(cells), device.empty(self.point_count, np.uint8)
        for_each(_clear, used.size, used)
        for_each(_use_corners, kept.count, kept.members, self.lists, used)
        return DeviceBits.where(_passes, used.size, used, 1.0, 1.0)


class _Grid(_Listed, GridCells):
    def __init__(self, cells: GridCells) -> None:
        vars(self).update(vars(cells))
        (_, rows, columns), (_, ny, nx) = self.cell_shape, self.shape
        ways = device.upload(self.corner_steps)
        self.lists = device.empty(0, np.int64), ways, (columns, rows, nx, ny)

    def connect(self, cells: Bits, points: Bits, out: Array | None = None) -> Array:
        kept, used = map(DeviceBits.holding, (cells, points))
        ids = device.empty(kept.count * self.corner_count, np.int64 if out is None else out.dtype)
        for_each(_connect_corner, ids.size, kept.members, self.lists, used.held, used.scanned, ids)
        return device.download(ids, out).reshape(-1, self.corner_count)

    def place(self, points: Bits, steps: Sequence[Floats], out: Array) -> None:
        members, places = DeviceBits.holding(points).members, device.empty(out.size, out.dtype)
        table = device.upload(np.concatenate(steps))
        for_each(_place, out.size, members, table, len(steps[0]), len(steps[1]), places)
        device.download(places, out)


class _Mesh(_Listed, MeshCells):
    def __init__(self, cells: MeshCells) -> None:
        vars(self).update(vars(cells))
        self.lists = *map(device.upload, self._lists), (0, 0, 0, 0)

    def entries(self, cells: Bits) -> int:
        return last_of(self._starts(DeviceBits.holding(cells)))

    def connect(self, cells: Bits, points: Bits, out: Any = None) -> tuple[Any, Any]:
        kept, used = map(DeviceBits.holding, (cells, points))
        starts = self._starts(kept)
        offsets = device.download(starts)
        out = out or (offsets, np.empty(offsets[-1], np.int64))
        ids = device.empty(len(out[1]), out[1].dtype)
        arguments = kept.members, self.lists, starts, used.held, used.scanned, ids
        for_each(_connect_cell, kept.count, *arguments)
        out[0][:] = offsets
        return out[0], device.download(ids, out[1])

    def _starts(self, kept: DeviceBits) -> OnDevice:
        sizes = device.empty(kept.count + 1, np.int64)
        for_each(_measure, sizes.size, kept.members, self.lists[0], sizes)
        return scan(sizes)


@helper
def _corners(lists: Any, cell: int) -> tuple[int, int, int]:
    """A cell's corners are ``base + ids[begin:end]``. Returns begin, end and base."""
    offsets, ids, (columns, rows, nx, ny) = lists
    if len(offsets):
        return np.int64(offsets[cell]), np.int64(offsets[cell + 1]), 0  # type: ignore[return-value]
    row = cell // columns
    return 0, len(ids), (row // rows * ny + row % rows) * nx + cell % columns


@helper
def _passes(n: int, values: Any, lower: float, upper: float) -> Any:
    return _is_between(values[n], lower, upper)


@helper
def _integer_passes(n: int, values: Any, lower: int, upper: int) -> Any:
    return lower <= values[n] <= upper


@helper
def _has_corners(cell: int, lists: Any, points: Any, every: bool) -> Any:
    begin, end, base = _corners(lists, cell)
    return _verdict(lists[1], begin, end, base, points, every) != 0


@helper
def _clear(n: int, flags: Any) -> None:
    flags[n] = 0


@helper
def _use_corners(n: int, cells: Any, lists: Any, used: Any) -> None:
    begin, end, base = _corners(lists, cells[n])
    _mark(lists[1], begin, end, base, used)


@helper
def _connect_corner(n: int, cells: Any, lists: Any, points: Any, before: Any, out: Any) -> None:
    ways = lists[1]
    point = _corners(lists, cells[n // len(ways)])[2] + ways[n % len(ways)]
    out[n] = members_below(points, before, point)


@helper
def _measure(n: int, cells: Any, offsets: Any, sizes: Any) -> None:
    sizes[n] = offsets[cells[n] + 1] - offsets[cells[n]] if n < len(cells) else 0


@helper
def _connect_cell(
    n: int, cells: Any, lists: Any, starts: Any, points: Any, before: Any, out: Any
) -> None:
    begin, end, _ = _corners(lists, cells[n])
    for entry in range(begin, end):
        out[starts[n] + entry - begin] = members_below(points, before, np.int64(lists[1][entry]))


@helper
def _place(n: int, points: Any, steps: Any, nx: int, ny: int, out: Any) -> None:
    """``steps`` has the rows for x, then those for y, and then those for z."""
    point, axis = points[n // 3], n % 3
    i, j, k = point % nx, nx + point // nx % ny, nx + ny + point // (nx * ny)
    out[n] = steps[3 * i + axis] + (steps[3 * j + axis] + steps[3 * k + axis])
