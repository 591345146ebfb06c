"""The ranges that a filter's arrays are given are those that VTK would find."""

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkTable

from parablocks.bridge import ranges

RAMP = np.arange(4096) - 100


def image_of(values):
    image = vtkImageData()
    image.SetDimensions(16, 16, 16)
    image.GetPointData().SetScalars(numpy_to_vtk(values))
    return image


def ranges_of(image):
    array = image.GetPointData().GetScalars()
    return [find(n) for find in (array.GetRange, array.GetFiniteRange) for n in (-1, 0)]


@pytest.mark.parametrize(
    "values",
    [
        *(RAMP.astype(dtype) for dtype in ("i4", "i8", "u1", "f4")),
        *(np.where(RAMP == 7, odd, RAMP) for odd in (np.nan, np.inf)),
        np.column_stack([RAMP, -2.0 * RAMP]),
    ],
)
def test_they_are_vtks_own(values):
    ranges.store(image := image_of(values))
    assert ranges_of(image) == ranges_of(image_of(values))


def test_a_table_is_left_alone():
    ranges.store(vtkTable())


def test_vtk_uses_them_until_the_array_is_modified():
    ranges.store(image := image_of(values := RAMP.copy()))
    values[0] = -500
    assert ranges_of(image) == [(-100, 3995)] * 4
    image.GetPointData().GetScalars().Modified()
    assert ranges_of(image) == [(-500, 3995)] * 4
