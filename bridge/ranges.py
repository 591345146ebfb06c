"""Tells VTK the ranges of a result's arrays, which ParaView asks for after each Apply.

VTK takes some forty times as long to find them as NumPy, which is longer than most filters run.
"""

from __future__ import annotations

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkDataArray, vtkInformationVector
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.bridge import arrays, datasets

_FEWEST_VALUES = 2000  # below this VTK is the quicker


def store(data: vtkDataObject) -> None:
    """Put them where VTK keeps those that it has found, until the array is modified."""
    for leaf in (part for part in datasets.parts_of(data) if part.IsA("vtkDataSet")):
        for array in arrays.each(leaf.GetPointData()) + arrays.each(leaf.GetCellData()):
            is_scalar = arrays.is_plain(array) and array.GetNumberOfComponents() == 1
            if is_scalar and array.GetNumberOfValues() >= _FEWEST_VALUES:
                _store_if_finite(array)


def _store_if_finite(array: vtkAbstractArray) -> None:
    known = array.GetInformation()
    if known.Has(vtkDataArray.PER_COMPONENT()):
        return
    values = arrays.to_numpy(array)
    ends = float(values.min()), float(values.max())
    if np.isfinite(ends).all():
        for key in (vtkDataArray.PER_COMPONENT(), vtkDataArray.PER_FINITE_COMPONENT()):
            components = vtkInformationVector()
            components.SetNumberOfInformationObjects(1)
            components.GetInformationObject(0).Set(vtkDataArray.COMPONENT_RANGE(), ends, 2)
            known.Set(key, components)
