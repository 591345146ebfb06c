"""Units in VTK's data. An array carries its own; those of the axes and the time are field data.

docs/ocean.md names the arrays. ParaView's own netCDF reader uses the same names for the time, and
keeps the units of a variable in the field array NAME_units.
"""

from __future__ import annotations

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkFieldData

from parablocks.bridge import arrays, datasets, tables
from parablocks.datamodel.unit_fields import UNIT_FIELDS, as_fields
from parablocks.datamodel.units import DataUnits, direction_of


def write_units(data: vtkDataObject, units: DataUnits) -> None:
    """Make the field data of ``data`` state ``units``, and no others."""
    for name in UNIT_FIELDS:
        data.GetFieldData().RemoveArray(name)
    tables.add_columns(data.GetFieldData(), as_fields(units))


def read_units(data: vtkDataObject) -> DataUnits:
    """What the field data of ``data``, or of its parts on this rank, states."""
    holders = _field_data_in(data)
    axes, positive, radius, *texts = (_field(holders, name) for name in UNIT_FIELDS)
    return DataUnits(
        tuple(map(str, axes)) if len(axes) == 3 else DataUnits().axes,
        direction_of(_as_text(positive)),
        float(radius[0]) if radius and not isinstance(radius[0], str) else 0.0,
        *map(_as_text, texts),
    )


def units_beside(data: vtkDataObject, name: str) -> str:
    """The units that the field data states for the array ``name``."""
    return _as_text(_field(_field_data_in(data), f"{name}_units"))


def _field_data_in(data: vtkDataObject) -> list[vtkFieldData]:
    """That of ``data`` and of its parts, if it has any arrays."""
    parts = [] if data is None else [data, *datasets.parts_of(data)]
    return [holder for part in parts if (holder := part.GetFieldData()).GetNumberOfArrays()]


def _field(holders: list[vtkFieldData], name: str) -> list[str | float]:
    for holder in holders:
        if (array := holder.GetAbstractArray(arrays.legible(name))) is not None:
            return list(arrays.to_numpy(array).ravel().tolist())
    return []


def _as_text(values: list[str | float]) -> str:
    return values[0].strip() if values and isinstance(values[0], str) else ""
