"""Parts of a volume as VTK's grids."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import DTypeLike
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkImageData, vtkRectilinearGrid

from parablocks.comm import Box, Piece
from parablocks.filters.bridge import arrays, datasets
from parablocks.filters.bridge.arrays import Form, legible
from parablocks.io.geometry import Geometry

_ROLES = {1: vtkDataSetAttributes.SCALARS, 3: vtkDataSetAttributes.VECTORS}


def grid_of(geometry: Geometry, piece: Piece) -> Any:
    """The grid with a copy of the samples of ``piece``."""
    grid = vtkImageData() if geometry.ticks is None else vtkRectilinearGrid()
    lay_out(grid, geometry, points_of(geometry, piece.box))
    data = grid.GetCellData() if geometry.on_cells else grid.GetPointData()
    for name, values in piece.arrays.items():
        array = new_array(data, name, values.dtype, math.prod(values.shape[3:]), piece.box.size)
        arrays.to_numpy(array).reshape(values.shape)[...] = values
    return grid


def new_array(data: Any, name: str, dtype: DTypeLike, components: int, rows: int) -> Any:
    """An unfilled array in point or cell data. The first scalar and vector are the active ones."""
    role = _ROLES.get(components)
    roles = () if role is None or data.GetAbstractAttribute(role) else (role,)
    form = Form.new(legible(name), dtype, components, roles)
    form.attach(array := form.empty(rows), data)
    return array


def points_of(geometry: Geometry, samples: Box | None = None) -> Box:
    """Those of some ``samples``, or of all."""
    shape = geometry.dimensions[::-1]
    beyond = [geometry.on_cells and n > 1 for n in shape]
    return (samples or Box.of(shape)).grown((0, 0, 0), beyond)


def first_point(geometry: Geometry) -> tuple[float, ...]:
    return geometry.place([-0.5 * (geometry.on_cells and n > 1) for n in geometry.dimensions])


def lay_out(grid: Any, geometry: Geometry, box: Box) -> None:
    grid.SetExtent(datasets.extent_of(box))
    if geometry.ticks is None:
        grid.SetOrigin(first_point(geometry))
        grid.SetSpacing(geometry.spacing)
        grid.SetDirectionMatrix(geometry.direction)
        return
    for axis, ticks, a, b in zip(
        "XYZ", geometry.ticks, box.start[::-1], box.stop[::-1], strict=True
    ):
        getattr(grid, f"Set{axis}Coordinates")(Form.new(axis.lower(), float).holding(ticks[a:b]))
