"""A volume in the terms of VTK's grids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks.comm import Box
from parablocks.filters.bridge import datasets
from parablocks.filters.bridge.arrays import Form, legible
from parablocks.io.geometry import Geometry
from parablocks.io.volume import Volume


def forms_of(volume: Volume, names: Sequence[str], step: int) -> dict[str, Form]:
    """The first scalar and the first vector are the active ones."""
    forms, roles = {}, {1: vtkDataSetAttributes.SCALARS, 3: vtkDataSetAttributes.VECTORS}
    for name in names:
        variable = volume.variable(name, step)
        active = (roles.pop(variable.components),) if variable.components in roles else ()
        forms[name] = Form.new(legible(name), variable.dtype, variable.components, active)
    return forms


def points_of(geometry: Geometry) -> Box:
    return Box.of(n + (geometry.on_cells and n > 1) for n in geometry.dimensions[::-1])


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
