"""Vectors of which a dataset has only the components, such as the arrays u and v."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkDataArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet

from parablocks.bridge import arrays, datasets
from parablocks.comm import InputError
from parablocks.datamodel import conventions
from parablocks.datamodel.components import NamedVector, vectors_among
from parablocks.datamodel.units import label_of
from parablocks.datamodel.usual_arrays import velocity_among

JoinableVector = tuple[bool, NamedVector]  # whether it is on the cells, and its names


def with_joined_vectors(dataset: vtkDataSet, wanted: str = "") -> vtkDataSet:
    """``dataset``, or a copy with the vectors that a filter which traces may need.

    Without a vector of its own it gets all that its arrays' names show. Otherwise it gets the one
    that is ``wanted``; or if none is, and none is active, the one that is plainly the velocity.
    """
    holders = dataset.GetPointData(), dataset.GetCellData()
    own = [name for data in holders for name, a in arrays.by_name(data).items() if _is_vector(a)]
    is_active = any(data.GetVectors() is not None for data in holders)
    if wanted in own or (is_active and not wanted):
        return dataset
    joinable = list(joinable_vectors(dataset))
    if own:
        name = wanted or velocity_among([*own, *(vector.name for _, vector in joinable)])
        named = [each for each in joinable if each[1].name == name]
        joinable = (named or joinable) if wanted else named  # an error will then offer them all
    return _with_vectors(dataset, joinable)


def with_vector_named(data: vtkDataObject, name: str) -> vtkDataObject:
    """``data``, or a copy with the vector ``name`` if it has only its components."""

    def fitting(leaf: vtkDataSet) -> list[JoinableVector]:
        if any(name in arrays.by_name(data) for data in (leaf.GetPointData(), leaf.GetCellData())):
            return []
        return [each for each in joinable_vectors(leaf) if each[1].name == name]

    return _with_vectors_in_leaves(data, fitting)


def with_vector_of(data: vtkDataObject, vector: NamedVector) -> vtkDataObject:
    """A copy of ``data`` with ``vector``, whose components the user has named."""

    def fitting(leaf: vtkDataSet) -> list[JoinableVector]:
        for on_cells in (False, True):
            if set(vector.components) <= set(_scalars(leaf, on_cells)):
                return [(on_cells, vector)]
        if leaf.GetNumberOfPoints():
            offer = ", ".join(map(repr, _scalars(leaf, False) | _scalars(leaf, True))) or "none"
            raise InputError(
                f"Vectors is {vector.components}, which must all be scalars on the points, or all "
                f"on the cells. Scalar arrays here: {offer}."
            )
        return []

    return _with_vectors_in_leaves(data, fitting)


def _with_vectors_in_leaves(
    data: vtkDataObject, fitting: Callable[[vtkDataSet], list[JoinableVector]]
) -> vtkDataObject:
    if not any(map(fitting, datasets.leaves(data))):
        return data
    copy = datasets.empty_like(data)
    datasets.map_leaves(data, copy, lambda leaf: _with_vectors(leaf, fitting(leaf)))
    copy.GetFieldData().ShallowCopy(data.GetFieldData())
    return copy


def joinable_vectors(dataset: vtkDataSet) -> Iterator[JoinableVector]:
    """The vectors that the names of its scalars show, and that it does not have already."""
    for on_cells in (False, True):
        present = arrays.by_name(datasets.attributes(dataset, on_cells))
        for name, components in vectors_among(list(_scalars(dataset, on_cells))):
            if not (name in present and _is_vector(present[name])):
                while name in present:
                    name += "_vector"
                present[name] = present[components[0]]
                yield on_cells, NamedVector(name, components)


def components_named(dataset: vtkDataSet, on_cells: bool, vector: str) -> list[str]:
    """The arrays that ``with_joined_vectors`` would join as ``vector``; or none."""
    return dict(vectors_among(list(_scalars(dataset, on_cells)))).get(vector, [])


def _with_vectors(dataset: vtkDataSet, vectors: Sequence[JoinableVector]) -> vtkDataSet:
    copy = datasets.shallow_copy(dataset) if vectors else dataset
    for on_cells, (name, components) in vectors:
        scalars = _scalars(dataset, on_cells)
        values = np.column_stack([arrays.to_numpy(scalars[part]) for part in components])
        stated = {part: {"units": arrays.units_of(scalars[part])} for part in components}
        units = [conventions.units_of_variable(part, stated[part]) for part in components]
        spec = arrays.ArraySpec.new(name, values.dtype, len(components))
        spec = replace(spec, units=label_of(units))
        spec.attach(spec.holding(values), datasets.attributes(copy, on_cells))
    return copy


def _is_vector(array: vtkAbstractArray) -> bool:
    return array.GetNumberOfComponents() in (2, 3)


def _scalars(dataset: vtkDataSet, on_cells: bool) -> dict[str, vtkDataArray]:
    data, rows = datasets.attributes(dataset, on_cells), datasets.count(dataset, on_cells)
    numeric = {n: a for n, a in arrays.by_name(data).items() if a.IsA("vtkDataArray")}
    scalars = {n: a for n, a in numeric.items() if a.GetNumberOfComponents() == 1}
    return {name: array for name, array in scalars.items() if array.GetNumberOfTuples() == rows}
