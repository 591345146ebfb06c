"""Missing values that a file in one of VTK's formats does not declare, since none of them can."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from vtkmodules.vtkCommonCore import vtkDataArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes

from parablocks.bridge import arrays, datasets
from parablocks.comm import Group
from parablocks.io import fill_values
from parablocks.io.conversion import representable

_SAMPLES = 2**12  # of each array of each dataset, about
_ID_ROLES = {vtkDataSetAttributes.GLOBALIDS, vtkDataSetAttributes.PEDIGREEIDS}


def mark_missing(data: vtkDataObject, marks: Sequence[float]) -> None:
    """Put NaN for ``marks`` in the point and cell arrays of ``data``.

    Integers that can be one of them become floats, on every rank alike.
    """
    for holder, array in _measured_arrays(data):
        values = arrays.to_numpy(array)
        if not (own := representable(marks, values.dtype)):
            continue
        marked = values.astype(np.result_type(values.dtype, np.float32))
        marked[np.isin(values, own)] = np.nan
        spec = arrays.ArraySpec.of(array, holder).of_type(marked.dtype)
        spec.attach(spec.holding(marked), holder)


def fill_warnings(group: Group, data: vtkDataObject) -> list[str]:
    """A warning for each value that looks like a fill value. Collective."""
    samples = []
    for _, array in _measured_arrays(data):
        values = arrays.to_numpy(array)
        stride = len(values) // _SAMPLES // 2 * 2 + 1
        samples.append((arrays.text(array.GetName()), values[::stride].ravel()))
    return fill_values.warnings_for_samples(group, samples)


def _measured_arrays(data: vtkDataObject) -> Iterator[tuple[vtkDataSetAttributes, vtkDataArray]]:
    """The arrays of numbers with their point or cell data, less ids and VTK's own bookkeeping."""
    for dataset in (part for part in datasets.parts_of(data) if part.IsA("vtkDataSet")):
        for holder in (dataset.GetPointData(), dataset.GetCellData()):
            for array in arrays.each(holder):
                is_ids = not _ID_ROLES.isdisjoint(arrays.roles(holder, array))
                is_vtks_own = arrays.text(array.GetName()).startswith("vtk")
                if arrays.is_plain(array) and not (is_ids or is_vtks_own):
                    yield holder, array
