"""Thresholded cells in a form that does not depend on how their points are numbered."""

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkThreshold

from support.datasets import arrays_of, leaves, points_of
from support.running import run


def described(grid):
    """Arrays with a row for each cell, or for each corner of each cell."""
    if not grid.GetNumberOfCells():
        return {}
    corners = vtk_to_numpy(grid.GetCells().GetConnectivityArray())
    return {
        "types": np.array([grid.GetCellType(n) for n in range(grid.GetNumberOfCells())]),
        "sizes": np.diff(vtk_to_numpy(grid.GetCells().GetOffsetsArray())),
        "places": points_of(grid)[corners],
        **{("point", name): a[corners] for name, a in arrays_of(grid.GetPointData()).items()},
        **{("cell", name): a for name, a in arrays_of(grid.GetCellData()).items()},
    }


def by_id(data):
    """Each cell that is no ghost under its array "id", as bytes."""
    cells = []
    for table in filter(None, map(described, leaves(data))):
        ends = np.cumsum(table["sizes"])
        for n, number in enumerate(table["cell", "id"]):
            if ("cell", "vtkGhostType") in table and table["cell", "vtkGhostType"][n]:
                continue
            corners = slice(ends[n] - table["sizes"][n], ends[n])
            values = [
                table[key][corners] for key in ("places", ("point", "id"), ("point", "vector"))
            ]
            cells.append((int(number), int(table["types"][n]), *(a.tobytes() for a in values)))
    return sorted(cells)


def vtk_threshold(data, array, **properties):
    names = {"ThresholdMethod": "ThresholdFunction"}
    return run(vtkThreshold, data, array, **{names.get(k, k): v for k, v in properties.items()})


def assert_same_cells(ours, theirs):
    assert ours.GetClassName() == theirs.GetClassName()
    assert ours.GetNumberOfCells() == theirs.GetNumberOfCells()
    # When all cells pass, some versions of VTK keep the points that no cell uses.
    used = (
        np.unique(vtk_to_numpy(theirs.GetCells().GetConnectivityArray()))
        if theirs.GetNumberOfCells()
        else ()
    )
    assert ours.GetNumberOfPoints() in (len(used), theirs.GetNumberOfPoints())
    found, expected = described(ours), described(theirs)
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        if key == "places":
            np.testing.assert_allclose(found[key], values, rtol=2e-7, atol=1e-12)
        else:
            np.testing.assert_array_equal(found[key], values, err_msg=str(key))
            assert found[key].dtype == values.dtype or key == "sizes"
