"""An operation's outputs as VTK's data objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from numpy.typing import DTypeLike
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet

from parablocks import perf
from parablocks.base.types import Array
from parablocks.bridge import contents, datasets, outgoing
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.extraction import HeldCellOutput
from parablocks.bridge.units import write_units
from parablocks.comm import BlockField
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import CellSink, HeldPartitions
from parablocks.datamodel.units import DataUnits
from parablocks.operations.geometry import Columns, Content
from parablocks.operations.outputs import NewArray, NewArrays, Outputs, make_blank


class VtkOutputs(Outputs):
    """Fills an empty data object for each port. The operation's input is ``data``."""

    def __init__(self, data: vtkDataObject, outputs: Sequence[vtkDataObject]) -> None:
        self._data, self._outputs, self._memory = data, outputs, contents.LentMemory()

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike, like: object = None) -> Array:
        assert like is None or isinstance(like, ArraySpec)
        return self._memory.allocate(shape, dtype, like)

    @perf.phase("output")
    def set(self, port: int, content: Content) -> None:
        contents.fill(self._outputs[port], content, self._memory)

    def extend_input(
        self,
        port: int,
        on_cells: bool,
        new: Sequence[NewArray],
        values: Mapping[Partition, Sequence[Array]],
    ) -> None:
        by_leaf = {id(outgoing.leaf_of(partition)): own for partition, own in values.items()}

        def extended(leaf: vtkDataSet) -> vtkDataSet:
            copy, rows = datasets.shallow_copy(leaf), datasets.count(leaf, on_cells)
            if not leaf.GetNumberOfPoints():
                return copy
            own = by_leaf.get(id(leaf)) or [self._blank(each, rows) for each in new]
            for spec, column in zip(map(outgoing.spec_of, new), own, strict=True):
                spec.attach(self._memory.array(spec, column), datasets.attributes(copy, on_cells))
            return copy

        if new:
            datasets.map_leaves(self._data, self._outputs[port], extended)
        else:
            self._outputs[port].ShallowCopy(self._data)

    def set_image(
        self, port: int, grid: Grid, field: BlockField, new: NewArrays, units: DataUnits
    ) -> None:
        specs = {key: outgoing.spec_of(each) for key, each in new.items()}
        outgoing.fill_image(field.layout.group, self._outputs[port], grid, field, specs)
        write_units(self._outputs[port], units)

    def add_constants(self, port: int, constants: Columns) -> None:
        outgoing.add_constants(self._outputs[port], constants)

    def cell_sink(self, source: HeldPartitions) -> CellSink:
        return HeldCellOutput(source, self._data, self._outputs[0])

    def _blank(self, new: NewArray, rows: int) -> Array:
        return make_blank(self.allocate(new.shape(rows), new.dtype))
