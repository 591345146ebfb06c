"""The one way out: partitions, and results on their points and cells, as VTK's data.

An output shares with the input every array that has not changed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np
from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkDataSet,
    vtkDataSetAttributes,
    vtkImageData,
    vtkRectilinearGrid,
    vtkStructuredGrid,
)

from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import BlockField, Box, Decomposition, Group
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.partition import Partition
from parablocks.operations.geometry import Columns
from parablocks.operations.outputs import NewArray

Specs = Mapping[str, ArraySpec]  # how each array of a result appears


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


def new_grid_of(partition: Partition) -> vtkDataSet:
    """A VTK grid with a copy of the fields and marks of a structured ``partition``."""
    grid, extent = (
        partition.grid,
        datasets.extent_of(Box.of(partition.shape, partition.first_index)),
    )
    if grid is None:
        dataset = vtkStructuredGrid()
        dataset.SetPoints(tables.points_of(partition.positions()))
    elif grid.is_uniform:
        dataset = vtkImageData()
        shift = [ticks[0] - first for ticks, first in zip(grid.ticks, extent[::2], strict=True)]
        datasets.set_frame(dataset, replace(grid, origin=grid.origin + grid.basis @ shift))
    else:
        dataset = vtkRectilinearGrid()
        for axis, ticks in zip("XYZ", grid.ticks, strict=True):
            getattr(dataset, f"Set{axis}Coordinates")(
                ArraySpec.new(axis.lower(), float).holding(ticks)
            )
    dataset.SetExtent(extent)
    for on_cells in (False, True):
        data = datasets.attributes(dataset, on_cells)
        for name, field in partition.fields(on_cells).items():
            spec = replace(tables.spec_for(name, field.values), units=field.units)
            data.AddArray(spec.holding(field.values))
        if (marks := partition.marks(on_cells)) is not None:
            tables.add_columns(data, {arrays.GHOSTS: marks})
    return dataset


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


def spec_of(new: NewArray) -> ArraySpec:
    roles = (vtkDataSetAttributes.SCALARS,) if new.is_active else ()
    return ArraySpec.new(new.name, new.dtype, new.components, roles)


def add_constants(data: vtkDataObject, constants: Columns) -> None:
    """Add field arrays to ``data``, and to any leaves of it."""
    for holder in (data, *(datasets.leaves(data) if datasets.is_composite(data) else ())):
        tables.add_columns(holder.GetFieldData(), constants)


def fill_image(
    group: Group, image: vtkImageData, grid: Grid, field: BlockField, specs: Specs
) -> None:
    """Give ``image`` this rank's box of the cells, so that pieces share faces. Collective."""
    cells = Decomposition(cells_in(Box.of(grid.shape)).shape, group.size).core(group.rank)
    box = cells.grown((0, 0, 0), (1, 1, 1)) & Box.of(grid.shape) if cells.size else cells
    image.SetExtent(datasets.extent_of(box))
    datasets.set_frame(image, grid)
    # What is here already is copied straight into the image, and only the rest is fetched.
    overlaps = ((block, block.core & box) for block in field.blocks.values())
    own = [block.cut(overlap) for block, overlap in overlaps if overlap.size]
    pieces = own + field.fetch(box.without(piece.box for piece in own))
    for name, spec in specs.items():
        spec.attach(array := spec.empty(box.size), image.GetPointData())
        for piece in pieces:
            values = piece.arrays[name]
            whole = arrays.to_numpy(array).reshape(box.shape + values.shape[3:])
            whole[piece.box.within(box)] = values
