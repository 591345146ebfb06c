"""The arrays in which files and VTK's field data state the units of the axes and the time."""

from __future__ import annotations

import numpy as np

from parablocks.base.types import Array
from parablocks.datamodel.units import DataUnits

UNIT_FIELDS = (
    "axis_units",
    "axis_positive",
    "earth_radius",
    "time_units",
    "time_calendar",
    "map_projection",
)


def as_fields(units: DataUnits) -> dict[str, Array]:
    """The field arrays for what ``units`` states."""
    single = units.positive, units.radius, units.time, units.calendar, units.projection
    rows = units.axes, *((value,) for value in single)
    return {name: np.array(row) for name, row in zip(UNIT_FIELDS, rows, strict=True) if any(row)}
