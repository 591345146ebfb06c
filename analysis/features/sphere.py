"""The true sizes of the boxes round the samples of a grid of longitudes and latitudes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from parablocks.base.types import Floats
from parablocks.comm import InputError
from parablocks.datamodel.coordinates import FULL_CIRCLE, CoordinateSystem, coordinates_of, cosine
from parablocks.datamodel.grid import Grid


def widths_round_the_globe(grid: Grid) -> Floats:
    """The widths of a global grid's columns, in the units of its ticks. They sum to a circle."""
    ticks, circle = grid.ticks[0], FULL_CIRCLE / abs(grid.basis[0, 0])
    return np.asarray(np.gradient([ticks[-1] - circle, *ticks, ticks[0] + circle])[1:-1])


def true_widths(
    grid: Grid,
    system: CoordinateSystem,
    widths: Sequence[Floats],
    flat: Sequence[bool],
    of_cells: bool,
) -> list[Floats]:
    """For x, y and z, factors whose product is a box's length, area or volume in metres.

    ``widths`` are in the units of the ticks. A z that is no length, such as a pressure, counts in
    its own units. The shell is taken to be thin, as in models of the ocean and the atmosphere.
    """
    if grid.is_turned:
        raise InputError(
            "The grid is turned against the meridians. Apply 'Resample To Image', or set "
            "Coordinates to Cartesian."
        )
    x, y, z = (width * abs(unit) for width, unit in zip(widths, np.diag(grid.basis), strict=True))
    latitudes = coordinates_of(grid, 1)
    if flat[1]:
        along_y = np.ones(1) if flat[0] else cosine(latitudes)
    else:
        south, north = np.clip(_sides(latitudes, y, of_cells), -90, 90)
        half = np.radians(north - south) / 2
        band = 2 * half if flat[0] else 2 * np.sin(half) * cosine((north + south) / 2)
        along_y = system.radius * band
    along_x = np.ones(1) if flat[0] else system.radius * np.radians(x)
    return [along_x, along_y, np.ones(1) if flat[2] else z * (abs(system.lengths[2]) or 1)]


def _sides(latitudes: Floats, widths: Floats, of_cells: bool) -> Floats:
    """The southern and northern edges: evenly round a cell's centre, or half way between points."""
    if of_cells:
        return np.array([latitudes - widths / 2, latitudes + widths / 2])
    padded = np.pad(latitudes, 1, "reflect", reflect_type="odd")
    between = (padded[:-1] + padded[1:]) / 2
    return np.sort([between[:-1], between[1:]], axis=0)
