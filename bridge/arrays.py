"""VTK's arrays as NumPy's, and new VTK arrays that kernels write into directly.

Outputs are always VTK's own memory: a ``vtkCellArray`` over NumPy's reads it after it is freed.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike
from vtkmodules.util import numpy_support, vtkConstants
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkDataArray, vtkVariant
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkFieldData

from parablocks.base import linux
from parablocks.base.text import legible as legible
from parablocks.base.types import Array

GHOSTS: str = vtkDataSetAttributes.GhostArrayName()

_UNITS = vtkDataArray.UNITS_LABEL()


def text(string: str | bytes | None) -> str:
    """A string from VTK, which gives bytes where it is not UTF-8."""
    return string.decode(errors="surrogateescape") if isinstance(string, bytes) else string or ""


def each(data: vtkFieldData) -> list[vtkAbstractArray]:
    """The arrays of point, cell or field data."""
    return [data.GetAbstractArray(index) for index in range(data.GetNumberOfArrays())]


def by_name(data: vtkFieldData) -> dict[str, vtkAbstractArray]:
    """The arrays by name. Of several with the same name or none, the active one counts."""
    found: dict[str, vtkAbstractArray] = {}
    for array in each(data):
        name = text(array.GetName())
        if name not in found or roles(data, array) or not roles(data, found[name]):
            found[name] = array
    return found


def units_of(array: vtkAbstractArray) -> str:
    """The units that the array itself states; empty if it states none."""
    return text(array.GetInformation().Get(_UNITS)) if array.HasInformation() else ""


def roles(data: vtkFieldData, array: vtkAbstractArray) -> tuple[int, ...]:
    """The attributes that ``array`` is the active one for: scalars, vectors and so on."""
    if not data.IsA("vtkDataSetAttributes"):
        return ()
    attributes = range(vtkDataSetAttributes.NUM_ATTRIBUTES)
    return tuple(role for role in attributes if data.GetAbstractAttribute(role) is array)


def is_plain(array: vtkAbstractArray) -> bool:
    """Whether NumPy can see the numbers where they lie."""
    if not array.IsA("vtkDataArray") or array.GetDataType() == vtkConstants.VTK_BIT:
        return False
    return bool(array.HasStandardMemoryLayout())


def to_numpy(array: vtkAbstractArray) -> Array:
    """A row for each tuple. Plain numbers are a view, bits become bytes, and the rest text."""
    if is_plain(array):
        return np.asarray(numpy_support.vtk_to_numpy(array))
    if array.IsA("vtkDataArray"):
        is_bits = array.GetDataType() == vtkConstants.VTK_BIT
        kind = vtkConstants.VTK_UNSIGNED_CHAR if is_bits else array.GetDataType()
        plain = vtkDataArray.CreateDataArray(kind)
        plain.DeepCopy(array)
        values = to_numpy(plain)
        if _may_be_rounded(array, values):
            exact = (int(array.GetVariantValue(n).ToString()) for n in range(values.size))
            return np.fromiter(exact, values.dtype, values.size).reshape(values.shape)
        return values
    indices = range(array.GetNumberOfValues())
    strings = np.array([text(array.GetVariantValue(i).ToString()) for i in indices], str)
    return strings.reshape(-1, *row_shape(array.GetNumberOfComponents()))


def _may_be_rounded(array: vtkAbstractArray, copy: Array) -> bool:
    """VTK copies some kinds of array by way of doubles, which round integers beyond 2**53."""
    if copy.dtype.kind not in "iu" or copy.itemsize < 8 or not copy.size:
        return False
    ranges = map(array.GetRange, range(array.GetNumberOfComponents()))
    if np.abs(list(ranges)).max() < 2**53:
        return False
    with np.errstate(invalid="ignore"):
        is_double = copy.astype(float).astype(copy.dtype) == copy
    is_clamped = copy == np.iinfo(copy.dtype).max  # as some processors do to a larger double
    return bool((is_double | is_clamped).all())


@dataclass(frozen=True)
class ArraySpec:
    """All of a VTK array but its values. It pickles, for the ranks that have no such array."""

    name: str
    vtk_type: int
    component_names: tuple[str | None, ...] = (None,)
    roles: tuple[int, ...] = ()
    units: str = ""

    @classmethod
    def of(cls, array: vtkAbstractArray, data: vtkFieldData | None = None) -> ArraySpec:
        names = tuple(map(array.GetComponentName, range(array.GetNumberOfComponents())))
        active = () if data is None else roles(data, array)
        return cls(text(array.GetName()), array.GetDataType(), names, active, units_of(array))

    @classmethod
    def new(
        cls, name: str, dtype: DTypeLike, components: int = 1, roles: tuple[int, ...] = ()
    ) -> ArraySpec:
        if np.dtype(dtype).kind == "U":
            return cls(name, vtkConstants.VTK_STRING, (None,) * components, roles)
        kind = numpy_support.get_vtk_array_type(np.dtype(dtype))
        # Older VTK takes int8 for a plain char, which ParaView shows as text.
        kind = vtkConstants.VTK_SIGNED_CHAR if kind == vtkConstants.VTK_CHAR else kind
        return cls(name, kind, (None,) * components, roles)

    def of_type(self, dtype: DTypeLike) -> ArraySpec:
        """The same array with values of another type."""
        return replace(self, vtk_type=ArraySpec.new("", dtype).vtk_type)

    def empty(self, rows: int) -> vtkAbstractArray:
        """A VTK array whose values are yet to be written."""
        array = vtkAbstractArray.CreateArray(self.vtk_type)
        if self.name:
            array.SetName(self.name.encode(errors="surrogateescape"))
        array.SetNumberOfComponents(len(self.component_names))
        for component, name in enumerate(self.component_names):
            if name:
                array.SetComponentName(component, name)
        if self.units:
            array.GetInformation().Set(_UNITS, self.units.encode(errors="surrogateescape"))
        return resized(array, rows)

    def holding(self, values: Array) -> vtkAbstractArray:
        """A VTK array with a copy of ``values``."""
        array = self.empty(len(values))
        if is_plain(array):
            to_numpy(array)[...] = values
        elif self.vtk_type == vtkConstants.VTK_BIT:
            np.frombuffer(array, np.uint8)[: -(-values.size // 8)] = np.packbits(values != 0)
        else:
            for index, string in enumerate(values.ravel().tolist()):
                array.SetVariantValue(index, vtkVariant(string.encode(errors="surrogateescape")))
        return array

    def attach(self, array: vtkAbstractArray, data: vtkDataSetAttributes) -> None:
        """Add ``array`` to point or cell data, in its roles."""
        index = data.AddArray(array)
        for role in self.roles:
            data.SetActiveAttribute(index, role)


def resized(array: vtkAbstractArray, rows: int) -> vtkAbstractArray:
    """``array`` with room for ``rows``, on huge pages, whose first write is far quicker."""
    if not array.SetNumberOfValues(int(rows) * array.GetNumberOfComponents()) and rows:
        raise MemoryError
    if 1024 * array.GetActualMemorySize() >= linux.HUGE_PAGE and is_plain(array):
        values = to_numpy(array)
        linux.use_huge_pages(values.ctypes.data, values.nbytes)
    return array


def zeroed(spec: ArraySpec, rows: int) -> vtkAbstractArray:
    """An array of zeros that takes memory only where it is written to."""
    array = spec.empty(rows)
    values = to_numpy(array).reshape(-1).view(np.uint8)
    zeros = linux.zero_pages(values.ctypes.data, values.size)
    values[: zeros.start] = values[zeros.stop :] = 0
    return array


def row_shape(components: int) -> tuple[int, ...]:
    return (components,) if components > 1 else ()
