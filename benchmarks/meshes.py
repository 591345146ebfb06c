"""The streamline benchmark on meshes of a million cells. Building a locator is part of the time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkStructuredGrid
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter

from measure import apart, in_turns
from report import Row, require_agreement
from streamlines import traced

SIZES = {"curvilinear": 101, "hexahedra": 101, "tetrahedra": 60}


def rows() -> Iterator[Row]:
    for kind in SIZES:
        for cores in (1, 2):
            ours, *peers = in_turns(
                *(partial(apart, contender, kind, how, threads=cores) for how in (None, 0, 1)),
                turns=2,
            )
            require_agreement(np.allclose(ours.summary, min(peers).summary, 0.02), ours, min(peers))
            yield Row(f"Streamlines, {kind}", cores, ours, "vtkStreamTracer", min(peers))


def contender(kind: str, interpolator: int | None) -> Any:
    """Ours; or VTK with its point locator (0) or its cell locator (1)."""
    mesh = _bent_cube(SIZES[kind])
    if kind != "curvilinear":
        converter = vtkAppendFilter() if kind == "hexahedra" else vtkDataSetTriangleFilter()
        converter.SetInputData(mesh)
        converter.Update()
        mesh = converter.GetOutput()
    if interpolator is None:
        return traced(False, mesh)
    return traced(True, mesh, InterpolatorType=interpolator)


def _bent_cube(size: int) -> Any:
    """The ABC flow on a cube whose inner points are moved by up to a few cells."""
    z, y, x = np.meshgrid(*[np.linspace(0, 2 * np.pi, size)] * 3, indexing="ij")
    x, y, z = (
        a + 0.25 * np.sin(a) * np.cos(b + 2 * c) for a, b, c in ((x, y, z), (y, z, x), (z, x, y))
    )
    a, b, c = 3**0.5, 2**0.5, 1
    flow = (
        a * np.sin(z) + c * np.cos(y),
        b * np.sin(x) + a * np.cos(z),
        c * np.sin(y) + b * np.cos(x),
    )
    places, vectors = (
        numpy_to_vtk(np.stack(parts, -1).reshape(-1, 3).astype(np.float32), deep=True)
        for parts in ((x, y, z), flow)
    )
    grid, points = vtkStructuredGrid(), vtkPoints()
    points.SetData(places)
    vectors.SetName("f")
    grid.SetDimensions(size, size, size)
    grid.SetPoints(points)
    grid.GetPointData().SetVectors(vectors)
    return grid
