"""An xarray object as the header of a netCDF file, so that it is read as such a file is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from parablocks.datamodel.conventions import text
from parablocks.io.formats import netcdf, times
from parablocks.io.formats.entries import Dimension, FileEntry, Header
from parablocks.io.formats.netcdf import AlongDimension
from parablocks.io.formats.xarray_values import values_of

if TYPE_CHECKING:
    from xarray import Dataset, Variable

NAME = Path("data")  # what messages call it, where they would name a file

# The attributes that still say something after xarray has moved them to the encoding.
_MOVED = ("grid_mapping", "bounds", "climatology", "formula_terms", "_FillValue", "missing_value")


def header_of(dataset: Dataset) -> Header:
    """The variables of ``dataset``. Of their values only the first of some dates are loaded."""
    variables = {str(name): variable for name, variable in dataset.variables.items()}
    attributes = {name: _attributes(dataset, variable) for name, variable in variables.items()}
    stored, of_the_whole = {}, {str(key): value for key, value in dataset.attrs.items()}
    for name, variable in variables.items():
        if found := values_of(NAME, f"/{name}", variable):
            stored[name], added = found
            attributes[name] |= added
        elif times.score_of_name(name) and variable.ndim <= 2:
            of_the_whole |= times.dates_as_attributes(name, variable.values)

    def along(dimension: str, names: Iterable[str]) -> list[AlongDimension]:
        fitting = (name for name in names if name in variables)
        return [
            AlongDimension(f"/{name}", attributes[name], name in stored)
            for name in fitting
            if tuple(map(str, variables[name].dims)) == (dimension,)
        ]

    def dimension_of(name: str, listed: list[str]) -> Dimension:
        is_record = name in dataset.encoding.get("unlimited_dims", ())
        candidates = (along(name, some) for some in ([name], listed, netcdf.TELLING_NAMES))
        return netcdf.dimension_of(name, is_record, *candidates)

    entries = []
    for name, values in stored.items():
        own = attributes[name]
        listed = text(own, "coordinates").split()
        dimensions = tuple(dimension_of(str(each), listed) for each in variables[name].dims)
        mapping = attributes.get(text(own, "grid_mapping").split(":")[0], {})
        entries.append(FileEntry.mapped(values, dimensions, own, mapping))
    return Header("netCDF in xarray", entries, {"/": of_the_whole})


def _attributes(dataset: Dataset, variable: Variable) -> dict[str, object]:
    """Those that the variable would have in a file."""
    encoding: Mapping[str, object] = variable.encoding
    found = {key: encoding[key] for key in _MOVED if encoding.get(key) is not None}
    if variable.dtype.kind == "f" and "dtype" not in encoding:  # as xarray would write it
        found["_FillValue"] = math.nan
    listed = str(encoding.get("coordinates") or "").split()
    if not (listed and all(name in dataset.variables for name in listed)):  # it may be stale
        listed = [
            str(name)
            for name in dataset.coords
            if name not in dataset.dims and set(dataset.variables[name].dims) <= set(variable.dims)
        ]
    if listed:
        found["coordinates"] = " ".join(listed)
    return found | {str(key): value for key, value in variable.attrs.items()}
