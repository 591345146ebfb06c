"""The values of an xarray variable as numbers, as its netCDF file would give them.

xarray has usually masked and scaled them, and made dates of times. What it has used for that is
then in the variable's ``encoding``, and what it has left is in its ``attrs``.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from parablocks.base.types import Array, DType, Floats
from parablocks.datamodel import dates
from parablocks.datamodel.conventions import Attributes
from parablocks.io.conversion import MaskAndScale
from parablocks.io.formats import cf, netcdf
from parablocks.io.formats.entries import Chunked
from parablocks.io.formats.text import plain
from parablocks.io.stored import OpenFiles, Ranges, slices

if TYPE_CHECKING:
    from xarray import Variable

_PACKING = ("scale_factor", "add_offset", "_Unsigned")
_GREGORIAN = ("standard", "gregorian", "proleptic_gregorian")


@dataclass(frozen=True, eq=False)
class XarrayValues(Chunked):
    """A ``variable`` in memory, in a file or in dask. Only what is asked for is loaded.

    If it holds dates or durations, it gives them in the ``units`` and the ``calendar``.
    """

    variable: Variable
    units: str = ""
    calendar: str = ""

    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        self.conversion.decode(self._numbers(where), out)

    def at_hand(self, where: Ranges) -> Array:
        numbers, conversion = self._numbers(where), self.conversion
        if numbers.dtype == self.dtype and not _is_changed_by(conversion, numbers):
            return numbers
        conversion.decode(numbers, values := np.empty(numbers.shape, self.dtype))
        return values

    def _numbers(self, where: Ranges) -> Array:
        part = self.variable[slices(where)] if self.variable.ndim else self.variable
        values = np.atleast_1d(part.values)
        return _as_times(values, self.units, self.calendar) if self.units else values


def values_of(
    path: Path, inside: str, variable: Variable
) -> tuple[XarrayValues, dict[str, str]] | None:
    """A variable as numbers, and the attributes that those add to its own; ``None`` for text."""
    chunks = _chunks_of(variable)
    if variable.dtype.kind in "biuf":
        dtype, conversion = _conversion_of(variable)
        values = XarrayValues(variable.shape, dtype, path, inside, chunks, variable)
        return replace(values, conversion=conversion), {}
    if stated := _units_of_times(variable):
        values = XarrayValues(variable.shape, np.dtype(float), path, inside, chunks, variable)
        return replace(values, units=stated["units"], calendar=stated.get("calendar", "")), stated
    return None


def _chunks_of(variable: Variable) -> tuple[int, ...] | None:
    """Those of dask, or of the file."""
    if variable.chunks:
        return tuple(max(*sizes, 1) for sizes in variable.chunks)
    in_file = variable.encoding.get("preferred_chunks")
    return tuple(in_file.get(dimension, 1) for dimension in variable.dims) if in_file else None


def _conversion_of(variable: Variable) -> tuple[DType, MaskAndScale]:
    """What is left to do. xarray applies neither a valid range nor netCDF's usual fill value."""
    attributes, encoding = {str(key): v for key, v in variable.attrs.items()}, variable.encoding
    if "dtype" not in encoding:  # it has been computed, so a range is about other values
        kept = {key: value for key, value in attributes.items() if "valid" not in plain(key)}
        return cf.conversion_of(variable.dtype, kept)
    packing = {key: encoding[key] for key in _PACKING if key in encoding}
    if packing and variable.dtype.kind == "f":
        return _after_unpacking(variable.dtype, np.dtype(encoding["dtype"]), attributes | packing)
    fill = None if "_FillValue" in encoding else netcdf.usual_fill(variable.dtype)
    return cf.conversion_of(variable.dtype, attributes, fill)


def _after_unpacking(
    dtype: DType, stored: DType, attributes: Attributes
) -> tuple[DType, MaskAndScale]:
    """The valid range of ``stored`` numbers, for the values of ``dtype`` that they have become."""
    _, packed = cf.conversion_of(stored, attributes)
    scale, offset = dtype.type(packed.scale or 1), dtype.type(packed.offset or 0)
    ends = [
        None if n is None else dtype.type(n) * scale + offset for n in (packed.least, packed.most)
    ]
    least, most = ends if scale > 0 else ends[::-1]
    return dtype, MaskAndScale(dtype, least=least, most=most)


def _is_changed_by(conversion: MaskAndScale, numbers: Array) -> bool:
    if conversion.is_plain or conversion.is_scaled:
        return conversion.is_scaled
    planes = np.ndindex(numbers.shape[:-2])  # one at a time, to need little memory
    return any(conversion.is_missing(numbers[plane]).any() for plane in planes)


def _units_of_times(variable: Variable) -> dict[str, str]:
    """Attributes for dates or durations: their file's, or else seconds. Empty for all else."""
    encoding: Mapping[str, Any] = variable.encoding
    kind, units = variable.dtype.kind, str(encoding.get("units", ""))
    if kind == "m":
        return {"units": units if dates.seconds_in(units) else "seconds"}
    if kind not in "MO" or not variable.size:
        return {}
    [first] = np.ravel(variable[(0,) * variable.ndim].values)
    if isinstance(first, np.datetime64):
        calendar = str(encoding.get("calendar", "" if units else "proleptic_gregorian"))
        calendar = calendar if calendar.lower() in ("", *_GREGORIAN) else "proleptic_gregorian"
        start = "1970-01-01" if np.isnat(first) else str(first.astype("datetime64[D]"))
    elif hasattr(first, "timetuple"):  # cftime's dates, and Python's
        calendar = getattr(first, "calendar", "proleptic_gregorian")
        start = f"{first.year:04}-{first.month:02}-{first.day:02}"
    else:
        return {}
    with suppress(ValueError, TypeError):  # the units may be none, or none that cftime knows
        _as_times(np.array([first]), units, calendar)
        return {"units": units, "calendar": calendar}
    return {"units": f"seconds since {start}", "calendar": calendar}


def _as_times(values: Array, units: str, calendar: str) -> Floats:
    """Dates or durations in ``units``, to the microsecond. NaT becomes NaN."""
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s") / (dates.seconds_in(units) or 1))
    import cftime

    is_known = np.ones(values.shape, bool)
    if values.dtype.kind == "M":
        if values.dtype == "datetime64[ns]":  # so that the cast rounds
            values = values + np.timedelta64(500, "ns")
        is_known, values = ~np.isnat(values), values.astype("datetime64[us]").astype(object)
    times = np.full(values.shape, np.nan)
    if is_known.any():
        times[is_known] = cftime.date2num(values[is_known], units, calendar or "standard")
    return times
