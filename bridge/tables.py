"""NumPy's results as VTK's tables, points and cells."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkFieldData

from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays
from parablocks.worklets.compact import fill_ramp


def add_columns(data: vtkFieldData, columns: Mapping[str, Any]) -> None:
    """Add a copy of each column to row, point, cell or field data."""
    for name, values in columns.items():
        data.AddArray(spec_for(name, values).holding(values))


def text_column(name: str, texts: Array) -> vtkAbstractArray:
    """An array of ``texts``. A run of equal ones is copied by VTK, and not by Python."""
    column = arrays.ArraySpec.new(name, str).empty(len(texts))
    changes = (np.flatnonzero(texts[1:] != texts[:-1]) + 1).tolist()
    for start, stop in pairwise([0, *changes, len(texts)] if len(texts) else []):
        column.SetValue(start, arrays.legible(str(texts[start])))
        filled = 1
        while filled < stop - start:
            more = min(filled, stop - start - filled)
            column.InsertTuples(start + filled, more, start, column)
            filled += more
    return column


def points_of(positions: Array) -> vtkPoints:
    points = vtkPoints()
    points.SetData(spec_for("Points", positions).holding(positions))
    return points


def cells_of(offsets: Array, connectivity: Array | None = None) -> vtkCellArray:
    """A ``vtkCellArray``. Without ``connectivity``, the cells take the points in their order."""
    count = int(offsets[-1])
    starts, ids = cell_arrays.new_ids(len(offsets), count), cell_arrays.new_ids(count, count)
    arrays.to_numpy(starts)[:] = offsets
    if connectivity is None:
        fill_ramp(arrays.to_numpy(ids))
    else:
        arrays.to_numpy(ids)[:] = connectivity.ravel()
    return cell_arrays.cell_array(starts, ids)


def spec_for(name: str, values: Array) -> arrays.ArraySpec:
    dtype = np.int8 if values.dtype == bool else values.dtype
    return arrays.ArraySpec.new(name, dtype, *values.shape[1:])
