"""The files that some data has come from, so that nothing is written over one.

An array or a dataset cannot say that itself, so it is noted here for as long as the object lives.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from parablocks.api.given_arrays import is_xarray, names_files
from parablocks.api.point_data import is_vtk
from parablocks.base.errors import InputError
from parablocks.io.point_tables import TABLE_ENDINGS

T = TypeVar("T")
_Listing = Callable[[], list[Path]]  # it waits, since listing the pieces of a series takes time

_LISTINGS: dict[int, list[_Listing]] = {}  # by the id of the object


def made_from(source: object, made: T) -> T:
    """``made``, which from now on has the files behind ``source`` behind it too."""
    if not isinstance(made, int | float) and (listings := _listings_of(source)):
        _LISTINGS.setdefault(id(made), []).extend(listings)
        weakref.finalize(made, _LISTINGS.pop, id(made), None)
    return made


def files_behind(data: object) -> list[Path]:
    """Every file that was opened for ``data``, as far as that is known. Not collective."""
    return [path for listing in _listings_of(data) for path in listing()]


def _listings_of(data: Any) -> list[_Listing]:
    if hasattr(type(data), "files_read"):
        return [data.files_read]
    if id(data) in _LISTINGS:
        return _LISTINGS[id(data)]
    if names_files(data):
        from parablocks.io.series import expand

        return [partial(_with_their_parts, [path.absolute() for path in expand(data)])]
    if isinstance(data, np.memmap) and data.filename:
        return [[Path(data.filename)].copy]
    if is_xarray(data):  # arithmetic drops a variable's encoding, but not its coordinates'
        parts = (data, *data.coords.values(), *getattr(data, "data_vars", {}).values())
        return [[Path(p.encoding["source"]) for p in parts if "source" in p.encoding].copy]
    if is_vtk(data) and data.IsA("vtkAlgorithm"):
        from parablocks.bridge.pipeline.input_files import files_of, files_upstream

        return [[*files_of(data), *files_upstream(data)].copy]
    members: Iterable[object] = data.values() if isinstance(data, dict) else ()
    members = data if isinstance(data, list | tuple) else members
    arrays = (each for each in members if hasattr(each, "shape") or is_vtk(each))
    return [listing for each in arrays for listing in _listings_of(each)]


def _with_their_parts(paths: list[Path]) -> list[Path]:
    """``paths``, and the files that those refer to."""
    from parablocks.api.reading import volume_in

    with suppress(InputError):  # then they have been removed or changed since
        if volume := volume_in(paths):
            return volume.files_read()
        if paths[0].suffix.lower() not in TABLE_ENDINGS:
            from parablocks.io.vtk.files import files_read

            return [file for path in paths for file in files_read(path)]
    return paths
