"""Tables and geometry as VTK's data, in memory that VTK has lent to the analysis where it can."""

from __future__ import annotations

import math
import weakref
from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkPoints
from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkFieldData,
    vtkPolyData,
    vtkTable,
    vtkUnstructuredGrid,
)

from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays, datasets, polyhedra, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.units import read_units, write_units
from parablocks.datamodel.units import DataUnits
from parablocks.operations.geometry import CellKind, Columns, Content, Geometry, TableData


class LentMemory:
    """Gives out NumPy's views of new VTK arrays, and knows them again."""

    def __init__(self) -> None:
        self._arrays: dict[int, vtkAbstractArray] = {}  # by the id of the view, while that lives

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike, like: ArraySpec | None) -> Array:
        spec = like or ArraySpec.new("", dtype, math.prod(shape[1:]))
        if not arrays.is_plain(spec.empty(0)):
            return np.empty(shape, dtype)
        values = arrays.to_numpy(array := spec.empty(shape[0]))
        self._arrays[id(values)] = array
        weakref.finalize(values, self._arrays.pop, id(values))
        return values

    def array(self, spec: ArraySpec, values: Array) -> vtkAbstractArray:
        """The array of which ``values`` is the view, or else one with a copy."""
        if (array := self._arrays.get(id(values))) is None:
            return spec.holding(values)
        if spec.name:
            array.SetName(spec.name.encode(errors="surrogateescape"))
        return array

    def points(self, positions: Array) -> vtkPoints:
        if (array := self._arrays.get(id(positions))) is None:
            return tables.points_of(positions)
        points = vtkPoints()
        points.SetData(array)
        return points


def fill(output: vtkDataObject, content: Content, memory: LentMemory | None = None) -> None:
    """Put ``content`` in an empty table, polydata or unstructured grid, whichever it needs."""
    memory = memory or LentMemory()
    if isinstance(content, TableData):
        _add_arrays(output.GetRowData(), content.columns, {}, memory)
    else:
        _fill_geometry(output, content, memory)
    tables.add_columns(output.GetFieldData(), content.constants)
    if content.units != DataUnits():
        write_units(output, content.units)


def as_vtk(content: Content) -> vtkDataObject:
    """A new data object with a copy of ``content``."""
    if isinstance(content, TableData):
        output = vtkTable()
    else:
        output = vtkUnstructuredGrid() if content.kind == "cells" else vtkPolyData()
    fill(output, content)
    return output


def content_in(data: vtkDataObject) -> Content:
    """A view of a table, or of a point set whose cells are of one kind. Polyhedra lose faces."""
    constants, units = _columns_in(data.GetFieldData()), read_units(data)
    if data.IsA("vtkTable"):
        return TableData(_columns_in(data.GetRowData()), constants, units)
    kind: CellKind = "cells"
    if data.IsA("vtkPolyData"):
        kind = "polygons" if data.GetNumberOfPolys() else "lines"
        kind = "vertices" if data.GetNumberOfVerts() else kind
    offsets, connectivity = np.zeros(1, int), None
    if data.GetNumberOfCells():
        cells = cell_arrays.explicit_cells(data)
        offsets, connectivity = cells.offsets, cells.connectivity
    return Geometry(
        kind,
        datasets.positions(data) if data.GetNumberOfPoints() else np.zeros((0, 3)),
        offsets,
        connectivity,
        point_data=_columns_in(data.GetPointData()),
        cell_data=_columns_in(data.GetCellData()),
        constants=constants,
        cell_type=data.GetCellType(0) if data.GetNumberOfCells() else 0,
        units=units,
    )


def _columns_in(data: vtkFieldData) -> Columns:
    return {name: arrays.to_numpy(array) for name, array in arrays.by_name(data).items()}


def _fill_geometry(output: vtkDataObject, geometry: Geometry, memory: LentMemory) -> None:
    output.SetPoints(memory.points(geometry.points))
    cells = tables.cells_of(geometry.offsets, geometry.connectivity)
    if geometry.faces:
        first_faces, face_starts, face_points = geometry.faces
        types = np.full(len(geometry.offsets) - 1, geometry.cell_type, np.uint8)
        faces, cell_faces = tables.cells_of(face_starts, face_points), tables.cells_of(first_faces)
        polyhedra.set_cells(
            output, tables.spec_for("", types).holding(types), cells, faces, cell_faces
        )
    elif geometry.kind == "cells":
        output.SetCells(geometry.cell_type, cells)
    else:
        setters = {
            "vertices": output.SetVerts,
            "lines": output.SetLines,
            "polygons": output.SetPolys,
        }
        setters[geometry.kind](cells)

    at_points, at_cells = output.GetPointData(), output.GetCellData()
    likenesses = geometry.likenesses
    _add_arrays(at_points, geometry.point_data, likenesses, memory)
    _add_arrays(at_cells, geometry.cell_data, likenesses if geometry.faces else {}, memory)
    if geometry.scalars:
        holder = at_points if geometry.scalars in geometry.point_data else at_cells
        holder.SetActiveScalars(geometry.scalars)
    vectors = geometry.point_data.get(geometry.vectors)
    if vectors is not None and vectors.shape[1:] == (3,):
        index = list(geometry.point_data).index(geometry.vectors)
        at_points.SetActiveAttribute(index, at_points.VECTORS)


def _add_arrays(
    data: vtkFieldData, columns: Columns, likenesses: Mapping[str, ArraySpec], memory: LentMemory
) -> None:
    for name, values in columns.items():
        if name in likenesses:
            likenesses[name].attach(memory.array(likenesses[name], values), data)
        elif values.dtype.kind == "U" and values.ndim == 1:
            data.AddArray(tables.text_column(name, values))
        else:
            data.AddArray(memory.array(tables.spec_for(name, values), values))
