"""VTK arrays over a simulation's memory, which are emptied when the *loan* of that memory ends."""

from __future__ import annotations

import math
from contextlib import ExitStack
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from vtkmodules import vtkCommonCore as core
from vtkmodules.vtkCommonDataModel import vtkCellArray

from parablocks.base.types import Array, DType
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import InputError

# One array, with any components along its last axis; or a tuple with an array for each component.
FieldValues: TypeAlias = "Array | tuple[Array, ...]"


def components_of(values: FieldValues) -> tuple[Array, ...]:
    """The arrays that ``values`` consists of."""
    return values if isinstance(values, tuple) else (values,)


def unmasked(values: Array) -> Array:
    """A plain array. Masked values become NaN, which the filters take as missing."""
    if np.ma.is_masked(values) and values.dtype.kind in "biuf":
        return np.where(np.ma.getmaskarray(values), np.nan, np.ma.getdata(values))
    return np.asarray(values)


def lend_array(loan: ExitStack, name: str, values: FieldValues, axes: int) -> core.vtkDataArray:
    """A VTK array over NumPy's memory. Whoever still has it when ``loan`` ends finds it empty.

    The first ``axes`` of ``values`` count the points or cells, and the others are components.
    """
    parts = [_as_real_numbers(name, unmasked(part)) for part in components_of(values)]
    dtype = _type_for_vtk(np.result_type(*parts))
    if len(parts) == 1:
        whole = parts[0]
    elif _are_interleaved(parts):
        first = parts[0]
        whole = as_strided(first, (*first.shape, len(parts)), (*first.strides, first.itemsize))
    elif all(_lies_ready(part, dtype) and part.ndim == axes for part in parts):
        return _lend_separate_components(loan, name, parts)
    else:
        whole = np.stack(parts, axis=-1)
    array = ArraySpec.new(name, dtype, math.prod(whole.shape[axes:])).empty(0)
    return _lend_memory(loan, array, np.require(whole, dtype, ["C", "A"]))


def lend_points(loan: ExitStack, positions: FieldValues) -> core.vtkPoints:
    """The ``positions``, which have a row of x, y and z for each point, or are those three."""
    points = core.vtkPoints()
    points.SetData(lend_array(loan, "Points", positions, 1))
    return points


def lend_cells(loan: ExitStack, offsets: Array, ids: Array) -> vtkCellArray:
    """Cell ``n`` has the points ``ids[offsets[n]:offsets[n + 1]]``, of which none is negative."""
    is_narrow = ids.itemsize <= 4 and max(len(ids), int(ids.max(initial=0))) < 2**31
    dtype = np.dtype(np.int32 if is_narrow else np.int64)
    kind = core.vtkTypeInt32Array if is_narrow else core.vtkTypeInt64Array
    if ids.dtype == np.dtype(f"u{dtype.itemsize}"):
        ids = ids.view(dtype)
    cells = vtkCellArray()
    loan.callback(cells.Initialize)  # after its arrays are emptied, since it needs one offset
    lists = (_lend_memory(loan, kind(), np.require(a, dtype, ["C", "A"])) for a in (offsets, ids))
    cells.SetData(*lists)
    return cells


def _lend_memory(loan: ExitStack, array: core.vtkDataArray, values: Array) -> core.vtkDataArray:
    if values.size:
        array.SetVoidArray(values.reshape(-1), values.size, 1)
        loan.callback(lambda kept_alive: array.Initialize(), values)
    return array


def _lend_separate_components(loan: ExitStack, name: str, parts: list[Array]) -> core.vtkDataArray:
    """VTK calls this layout a structure of arrays."""
    array = core.vtkSOADataArrayTemplate[parts[0].dtype.char]()
    array.SetName(name.encode(errors="surrogateescape"))
    array.SetNumberOfComponents(len(parts))
    for number, part in enumerate(parts):
        array.SetArray(number, part.reshape(-1), part.size, True, True)
    loan.callback(lambda kept_alive: array.Initialize(), parts)
    return array


def _as_real_numbers(name: str, values: Array) -> Array:
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        raise InputError(f"'{name}' holds {values.dtype}, and VTK takes real numbers only.")
    return values.view(np.uint8) if values.dtype == bool else values


def _type_for_vtk(dtype: DType) -> DType:
    return np.dtype(np.float32) if dtype == np.float16 else dtype.newbyteorder("=")


def _lies_ready(values: Array, dtype: DType) -> bool:
    flags = values.flags
    return bool(values.size and values.dtype == dtype and flags.c_contiguous and flags.aligned)


def _are_interleaved(parts: list[Array]) -> bool:
    """Whether each component's values lie right behind those of the one before."""
    first = parts[0]
    return all(
        (part.dtype, part.shape, part.strides) == (first.dtype, first.shape, first.strides)
        and part.ctypes.data == first.ctypes.data + number * first.itemsize
        for number, part in enumerate(parts)
    )
