"""The one way out: partitions, and results on their points and cells, as VTK's data.

An output shares with the input every array that has not changed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol, TypeVar

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet

from parablocks import perf
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Block, BlockField, Box, Piece
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.samples import Samples
from parablocks.datamodel.sources import Batches, collect

T = TypeVar("T")

Specs = Mapping[str, ArraySpec]  # how each array of a result appears
Fill = Callable[[vtkDataObject, T], None]  # puts a result in an empty data object
Whole = Callable[[], T]
Parts = Callable[[int], Iterator[T]]  # an empty part, and then those of about so many bytes
NewArrays = tuple[vtkDataSet, list[tuple[ArraySpec, vtkAbstractArray]]]  # a leaf, and what it gets


def leaf_of(partition: Partition) -> vtkDataSet:
    """The VTK dataset that ``partition`` was made from, as it was."""
    return partition.source


def to_vtk(partition: Partition) -> vtkDataSet:
    """The partition's own VTK dataset, with the marks and the values that its ghosts now have."""
    copy = datasets.shallow_copy(leaf_of(partition))
    for on_cells in (False, True):
        data = datasets.attributes(copy, on_cells)
        if (marks := partition.marks(on_cells)) is not None:
            old = data.GetArray(arrays.GHOSTS)
            if old is None or not np.may_share_memory(marks, arrays.to_numpy(old)):
                data.AddArray(ArraySpec.new(arrays.GHOSTS, np.uint8).holding(marks))
        for name, field in partition.fields(on_cells).items():
            if field.is_corrected:
                old = arrays.by_name(data)[name]
                spec = ArraySpec.of(old, data)
                if not name:  # only an array with a name is replaced by adding another
                    data.RemoveArray(arrays.each(data).index(old))
                spec.attach(spec.holding(field.values), data)
    return copy


def specs_for(
    dataset: Dataset, types: FieldTypes, selected: SelectedArray | None = None
) -> dict[str, ArraySpec]:
    """How to make VTK arrays like the input's own, for what ``Dataset.arrays`` gave. Collective."""

    def specs_in(leaf: vtkDataSet) -> dict[str, ArraySpec]:
        found = arrays.by_name(leaf.GetPointData())
        if selected and (array := datasets.find_array(leaf, selected)) is not None:
            found[selected.name] = array
        return {n: ArraySpec.of(found[n], leaf.GetPointData()) for n in types if n in found}

    def joined(one: dict[str, ArraySpec], other: dict[str, ArraySpec]) -> dict[str, ArraySpec]:
        both = other | one
        for name in one.keys() & other.keys():
            if one[name].vtk_type != other[name].vtk_type:
                both[name] = one[name].of_type(types[name].dtype)
        return both

    here = [specs_in(leaf_of(partition)) for partition in dataset.partitions]
    specs = dataset.group.allreduce(reduce(joined, here, dict[str, ArraySpec]()), joined)
    return {name: replace(specs[name], units=types[name].units) for name in types}


def with_arrays(
    data: vtkDataObject, output: vtkDataObject, on_cells: bool, added: Iterable[NewArrays]
) -> None:
    """Make ``output`` the input ``data``, with arrays ``added`` to some of its leaves."""
    by_leaf = {id(leaf): new for leaf, new in added}

    def extended(leaf: vtkDataSet) -> vtkDataSet:
        copy = datasets.shallow_copy(leaf)
        for spec, array in by_leaf.get(id(leaf), ()):
            spec.attach(array, datasets.attributes(copy, on_cells))
        return copy

    datasets.map_leaves(data, output, extended)


class SampleWriter:
    """Puts results at the ``samples`` of a grid back on the VTK input that those came from."""

    def __init__(self, samples: Samples) -> None:
        self._placed, self._on_cells = samples.placement.partitions, samples.selected.on_cells
        self._lent: dict[tuple[int, str], vtkAbstractArray] = {}  # by partition and array

    def allocate(self, spec: ArraySpec, box: Box) -> Array:
        """Memory for a result over ``box``. If that is a slab of a partition, it is not copied."""
        for number, placed in enumerate(self._placed):
            whole, key = placed.box_with_ghosts(self._on_cells), (number, spec.name)
            if box & whole == box and box.shape[1:] == whole.shape[1:] and not placed.is_turned:
                if key not in self._lent:
                    self._lent[key] = spec.empty(whole.size)
                view = placed.view_with_ghosts(arrays.to_numpy(self._lent[key]), self._on_cells)
                return view[box.within(whole)]
        values = arrays.to_numpy(spec.empty(box.size))
        return values.reshape(box.shape + values.shape[1:])

    @perf.phase("output")
    def write(
        self, data: vtkDataObject, output: vtkDataObject, results: BlockField, specs: Specs
    ) -> None:
        """Make ``output`` the input ``data`` with ``results``, also on its ghosts. Collective."""
        domain, on_cells = results.layout.domain, self._on_cells
        wanted = [domain.around(p.box_with_ghosts(on_cells), domain.halo()) for p in self._placed]
        parts = results.fetch_parts(wanted)
        numbers = {id(leaf_of(placed.partition)): n for n, placed in enumerate(self._placed)}

        added = []
        for leaf in datasets.leaves(data):
            if (n := numbers.get(id(leaf))) is not None:
                new = [(s, self._array(s, name, n, parts[n])) for name, s in specs.items()]
            else:  # it has only ghosts
                new = [(s, blank(s, datasets.count(leaf, on_cells))) for s in specs.values()]
            added.append((leaf, new))
        with_arrays(data, output, on_cells, added)

    def _array(
        self, spec: ArraySpec, name: str, number: int, parts: Sequence[Piece]
    ) -> vtkAbstractArray:
        """The array ``name`` of the results for one partition, in the order of its samples."""
        placed = self._placed[number]
        box = placed.box_with_ghosts(self._on_cells)
        if sum(part.box.size for part in parts) < box.size:  # some ghosts lie beyond the grid
            array = blank(spec, box.size)
        elif (number, spec.name) in self._lent:
            array = self._lent[number, spec.name]
        else:
            array = spec.empty(box.size)
        view = placed.view_with_ghosts(arrays.to_numpy(array), self._on_cells)
        for part in parts:
            view[part.box.within(box)] = part.arrays[name]  # NumPy skips what is in place
        return array


class Ports(Protocol):
    """The output ports of a filter. All methods are collective."""

    def write(self, port: int, fill: Callable[[vtkDataObject], None]) -> None:
        """Have ``fill`` make an output that is small enough to be held whole."""

    def write_large(self, port: int, fill: Fill[T], whole: Whole[T], parts: Parts[T]) -> None:
        """Have ``fill`` make an output of the ``whole`` result, or a piece of each part."""


class GridOutputs(Ports, Protocol):
    """Those of a filter that has a ``GridSource``."""

    def add_arrays(
        self, port: int, specs: Specs, results: Batches[Block], constants: Mapping[str, float]
    ) -> None:
        """Output the input with ``results`` for the source's ``blocks``: an ``ArraySink``."""

    def add_field(self, port: int, specs: Specs, results: BlockField | None) -> None:
        """Output the input with any ``results`` for the source's ``as_field``."""


@dataclass
class HeldPorts:
    """The ``Ports`` that fills a filter's ``outputs``."""

    outputs: Sequence[vtkDataObject]

    @perf.phase("output")
    def write(self, port: int, fill: Callable[[vtkDataObject], None]) -> None:
        fill(self.outputs[port])

    def write_large(self, port: int, fill: Fill[T], whole: Whole[T], parts: Parts[T]) -> None:
        self.write(port, lambda output: fill(output, whole()))


@dataclass
class HeldOutputs(HeldPorts):
    """The ``GridOutputs`` that does so. ``samples`` are those of the input ``data``."""

    samples: Samples
    data: vtkDataObject

    def add_arrays(
        self, port: int, specs: Specs, results: Batches[Block], constants: Mapping[str, float]
    ) -> None:
        self.add_field(port, specs, collect(self.samples.field.layout, results))
        add_constants(self.outputs[port], constants)

    def add_field(self, port: int, specs: Specs, results: BlockField | None) -> None:
        if results:
            SampleWriter(self.samples).write(self.data, self.outputs[port], results, specs)
        else:
            self.outputs[port].ShallowCopy(self.data)


def add_constants(data: vtkDataObject, constants: Mapping[str, float]) -> None:
    """Give ``data``, and any leaves of it, a field array of one value for each of ``constants``."""
    for holder in (data, *(datasets.leaves(data) if datasets.is_composite(data) else ())):
        tables.add_columns(holder.GetFieldData(), {n: np.array([x]) for n, x in constants.items()})


def blank(spec: ArraySpec, rows: int) -> vtkAbstractArray:
    """An array without results: all NaN, -1, or the greatest unsigned integer."""
    values = arrays.to_numpy(array := spec.empty(rows))
    if values.dtype.kind == "u":
        values.fill(np.iinfo(values.dtype).max)
    else:
        values.fill(np.nan if values.dtype.kind == "f" else -1)
    return array
