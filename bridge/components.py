"""Vectors for datasets that have only their components, such as the arrays u and v."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from vtkmodules.vtkCommonCore import vtkDataArray
from vtkmodules.vtkCommonDataModel import vtkDataSet

from parablocks.bridge import arrays, datasets
from parablocks.datamodel import conventions
from parablocks.datamodel.components import vectors_among
from parablocks.datamodel.units import label_of


def with_joined_vectors(dataset: vtkDataSet) -> vtkDataSet:
    """``dataset`` if it has a vector, and else a copy with those that its arrays' names show."""
    holders = dataset.GetPointData(), dataset.GetCellData()
    if any(a.GetNumberOfComponents() in (2, 3) for data in holders for a in arrays.each(data)):
        return dataset
    copy = datasets.shallow_copy(dataset)
    for on_cells in (False, True):
        data, scalars = datasets.attributes(copy, on_cells), _scalars(copy, on_cells)
        for name, components in vectors_among(list(scalars)):
            values = np.column_stack([arrays.to_numpy(scalars[part]) for part in components])
            stated = {part: {"units": arrays.units_of(scalars[part])} for part in components}
            units = [conventions.units_of_variable(part, stated[part]) for part in components]
            while data.HasArray(name):
                name += "_vector"
            spec = arrays.ArraySpec.new(name, values.dtype, len(components))
            spec = replace(spec, units=label_of(units))
            spec.attach(spec.holding(values), data)
    return copy


def components_named(dataset: vtkDataSet, on_cells: bool, vector: str) -> list[str]:
    """The arrays that ``with_joined_vectors`` would join as ``vector``; or none."""
    return dict(vectors_among(list(_scalars(dataset, on_cells)))).get(vector, [])


def _scalars(dataset: vtkDataSet, on_cells: bool) -> dict[str, vtkDataArray]:
    data, rows = datasets.attributes(dataset, on_cells), datasets.count(dataset, on_cells)
    numeric = {n: a for n, a in arrays.by_name(data).items() if a.IsA("vtkDataArray")}
    scalars = {n: a for n, a in numeric.items() if a.GetNumberOfComponents() == 1}
    return {name: array for name, array in scalars.items() if array.GetNumberOfTuples() == rows}
