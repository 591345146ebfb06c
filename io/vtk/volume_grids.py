"""A volume in the terms of VTK's grids."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from vtkmodules.vtkCommonDataModel import (
    vtkDataSet,
    vtkDataSetAttributes,
    vtkImageData,
    vtkRectilinearGrid,
    vtkStructuredGrid,
)

from parablocks.base.types import Array, Flags
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec, legible
from parablocks.comm import Box, InputError
from parablocks.datamodel.partition import HIDDEN_CELL, HIDDEN_POINT
from parablocks.io.missing import Masks, without_values
from parablocks.io.volume import Volume


def new_grid(volume: Volume) -> vtkDataSet:
    """An empty grid of the kind that holds ``volume``."""
    if volume.is_curvilinear:
        return vtkStructuredGrid()
    return vtkImageData() if volume.grid.is_uniform else vtkRectilinearGrid()


def require_regular(volume: Volume) -> None:
    """Refuse a curvilinear grid, which cannot be gone through a tile at a time."""
    if volume.is_curvilinear:
        raise InputError(
            f"{volume.files[0]} has a curvilinear grid, and rendering and --memory need an image "
            "or a rectilinear one. To take it by its indices, add --index-space."
        )


def specs_of(volume: Volume, names: Sequence[str], step: int) -> dict[str, ArraySpec]:
    """The arrays ``names`` as VTK gets them. The first scalar and the first vector are active."""
    specs, roles = {}, {1: vtkDataSetAttributes.SCALARS, 3: vtkDataSetAttributes.VECTORS}
    for name in names:
        variable = volume.variable(name, step)
        active = (roles.pop(variable.components),) if variable.components in roles else ()
        spec = ArraySpec.new(legible(name), variable.dtype, variable.components, active)
        specs[name] = replace(spec, units=legible(variable.units.units))
    return specs


def blank_missing(
    grid: vtkDataSet, on_cells: bool, values: Mapping[str, Array], masked: Masks
) -> None:
    """Hide the samples at which no array has a value. VTK cannot hide them in one array alone.

    ``values`` has all the arrays of ``grid``, with the axes z, y, x and perhaps components.
    """
    hide(grid, on_cells, without_values(values, masked))


def hide(grid: vtkDataSet, on_cells: bool, hidden: Flags) -> None:
    flag = HIDDEN_CELL if on_cells else HIDDEN_POINT
    marks = ArraySpec.new(arrays.GHOSTS, np.uint8).holding(hidden.ravel() * flag)
    datasets.attributes(grid, on_cells).AddArray(marks)


def points_of(volume: Volume) -> Box:
    """The points of VTK's grid: the samples, or the corners of the cells that they are."""
    return Box.of(n + 1 if volume.on_cells and n > 1 else n for n in volume.shape)


def image_frame(volume: Volume, step: int = 0) -> tuple[list[float], list[float], list[float]]:
    """VTK's origin, spacing and direction for a volume on a uniform grid."""
    grid = volume.points_at(step)
    return grid.origin.tolist(), grid.spacing.tolist(), grid.direction.ravel().tolist()


def lay_out(dataset: vtkDataSet, volume: Volume, step: int, box: Box) -> None:
    """Give a grid the extent ``box``; and unless it is curvilinear, the volume's points there."""
    dataset.SetExtent(datasets.extent_of(box))
    if volume.is_curvilinear:
        return
    if (grid := volume.grid_at(step)).is_uniform:
        origin, spacing, direction = image_frame(volume, step)
        dataset.SetOrigin(origin)
        dataset.SetSpacing(spacing)
        dataset.SetDirectionMatrix(direction)
        return
    for axis, ticks, a, b in zip("XYZ", grid.ticks, box.start[::-1], box.stop[::-1], strict=True):
        coordinates = ArraySpec.new(axis.lower(), float).holding(ticks[a:b])
        getattr(dataset, f"Set{axis}Coordinates")(coordinates)
