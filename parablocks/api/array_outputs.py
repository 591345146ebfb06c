"""An operation's outputs in NumPy's arrays, for an input of one partition on each rank, or none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import BlockField, Box
from parablocks.comm.memory import require_memory
from parablocks.datamodel import precision
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import Batches, CellSink, Classifier, HeldPartitions
from parablocks.datamodel.units import DataUnits
from parablocks.operations import kept_cells
from parablocks.operations.geometry import Columns, Content, Geometry
from parablocks.operations.outputs import NewArray, NewArrays, Outputs
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import Device


@dataclass
class SampleArrays:
    """New ``arrays`` for the points or cells of this rank's partition; ``None`` if it has none."""

    on_cells: bool
    arrays: dict[str, Array | None]
    constants: Columns = field(default_factory=dict)


@dataclass
class ImageArrays:
    """A uniform ``grid`` with ``arrays`` along its z, y and x. Every rank has the whole."""

    grid: Grid
    arrays: Columns
    units: DataUnits
    constants: Columns = field(default_factory=dict)


ArrayOutput = Content | SampleArrays | ImageArrays


class ArrayOutputs(Outputs):
    """Keeps what it is given in ``ports``."""

    def __init__(self, count: int) -> None:
        self.ports: list[ArrayOutput | None] = [None] * count

    def set(self, port: int, content: Content) -> None:
        self.ports[port] = content

    def extend_input(
        self,
        port: int,
        on_cells: bool,
        new: Sequence[NewArray],
        values: Mapping[Partition, Sequence[Array]],
    ) -> None:
        arrays: dict[str, Array | None] = dict.fromkeys(each.name for each in new)
        for own in values.values():
            for each, rows in zip(new, own, strict=True):
                arrays[each.name] = rows.astype(each.dtype, copy=False)
        self.ports[port] = SampleArrays(on_cells, arrays)

    def set_image(
        self, port: int, grid: Grid, field: BlockField, new: NewArrays, units: DataUnits
    ) -> None:
        [piece] = field.only(*new).fetch([whole := Box.of(grid.shape)])
        found = piece.cut(whole).arrays
        arrays = {each.name: found[key].astype(each.dtype, copy=False) for key, each in new.items()}
        self.ports[port] = ImageArrays(grid, arrays, units)

    def add_constants(self, port: int, constants: Columns) -> None:
        output = self.ports[port]
        assert isinstance(output, SampleArrays | ImageArrays)
        output.constants |= constants

    def cell_sink(self, source: HeldPartitions) -> CellSink:
        return _KeptCells(source, self)


@dataclass
class _KeptCells:
    """The ``CellSink`` for the cells of a grid."""

    source: HeldPartitions
    outputs: ArrayOutputs

    def mask(self, partitions: Batches[Partition], classify: Classifier) -> None:
        held = [partition for batch in partitions for partition in batch]
        require_memory(self.source.group, sum(each.cells.count for each in held), "The output")
        masks = {each: [classify(each).mask().view(np.uint8)] for each in held}
        self.outputs.extend_input(0, True, [kept_cells.MASK], masks)

    def extract(self, partitions: Batches[Partition], classify: Classifier, device: Device) -> None:
        group, held = self.source.group, [each for batch in partitions for each in batch]
        in_doubles = group.any(
            any(e.grid and precision.needs_doubles(e.grid.steps()) for e in held)
        )
        found = [_GridExtraction(each, classify(each), device, in_doubles) for each in held]
        size = sum(each.size() for each in found)
        require_memory(group, size, "The output", kept_cells.REMEDY)
        meshes = [each.build() for each in found]
        empty = group.allreduce([mesh.emptied() for mesh in meshes], lambda a, b: a or b)
        self.outputs.set(0, (meshes or empty)[0])


class _GridExtraction:
    """The cells of a structured ``partition`` that are ``kept``, as the filter extracts them."""

    def __init__(self, partition: Partition, kept: Bits, device: Device, in_doubles: bool) -> None:
        cells = kept_cells.cells_to_extract(partition)
        assert isinstance(cells, GridCells)
        self._partition, self._kept, self._device = partition, kept, device
        self._cells = cells.on(device)
        self._points = self._cells.corners_of(kept)
        self._point_type = np.dtype(np.float64 if in_doubles else np.float32)

    def size(self) -> int:
        """The bytes that ``build`` takes, at most."""
        size = 8 * (self._cells.entries(self._kept) + self._kept.count) + 24 * self._points.count
        for on_cells, rows in ((False, self._points), (True, self._kept)):
            fields = self._partition.fields(on_cells).values()
            size += rows.count * sum(each.values[:1].nbytes for each in fields)
        return size

    def build(self) -> Geometry:
        cells, entries = self._cells, self._cells.entries(self._kept)
        id_type = np.int32 if entries < 2**31 else np.int64
        return Geometry(
            "cells",
            self._positions(),
            range(0, entries + 1, cells.corner_count),
            cells.connect(self._kept, self._points, np.empty(entries, id_type)).ravel(),
            point_data=self._arrays(self._points, on_cells=False),
            cell_data=self._arrays(self._kept, on_cells=True),
            cell_type=kept_cells.type_of(cells),
        )

    def _positions(self) -> Array:
        if not (grid := self._partition.grid):
            return self._rows(self._partition.positions(), self._points)
        positions = np.empty((self._points.count, 3), self._point_type)
        self._cells.place(self._points, grid.steps(), positions)
        return positions

    def _arrays(self, rows: Bits, on_cells: bool) -> Columns:
        fields = self._partition.fields(on_cells)
        return {name: self._rows(each.values, rows) for name, each in fields.items()}

    def _rows(self, values: Array, rows: Bits) -> Array:
        out = np.empty((rows.count, *values.shape[1:]), values.dtype)
        self._device.compact(rows, values, out)
        return out
