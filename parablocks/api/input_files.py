"""The files that some data has come from, so that nothing is written over one.

An array or a dataset cannot say that itself, so it is noted here for as long as the object lives.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from parablocks.api.given_arrays import is_xarray, names_files
from parablocks.api.point_data import is_vtk
from parablocks.base.errors import InputError

T = TypeVar("T")
_Listing = Callable[[], list[Path]]  # it waits, since listing the pieces of a series takes time

_LISTINGS: dict[int, _Listing] = {}  # by the id of the object


def made_from(source: object, made: T) -> T:
    """``made``, which from now on has the files behind ``source`` behind it too."""
    if not isinstance(made, int | float) and (listing := _listing_of(source)):
        _LISTINGS[id(made)] = listing
        weakref.finalize(made, _LISTINGS.pop, id(made), None)
    return made


def files_behind(data: object) -> list[Path]:
    """Every file that was opened for ``data``, as far as that is known. Not collective."""
    listing = _listing_of(data)
    return listing() if listing else []


def _listing_of(data: Any) -> _Listing | None:
    if hasattr(type(data), "files_read"):
        listing: _Listing = data.files_read
        return listing
    if id(data) in _LISTINGS:
        return _LISTINGS[id(data)]
    if names_files(data):
        from parablocks.io.series import expand

        return partial(_with_their_parts, [path.absolute() for path in expand(data)])
    if is_xarray(data):
        encodings = (each.encoding for each in (data, *getattr(data, "variables", {}).values()))
        return [Path(each["source"]) for each in encodings if "source" in each].copy
    if is_vtk(data) and data.IsA("vtkAlgorithm"):
        from parablocks.bridge.pipeline.input_files import files_of, files_upstream

        return [*files_of(data), *files_upstream(data)].copy
    return None


def _with_their_parts(paths: list[Path]) -> list[Path]:
    """``paths``, and the files that those refer to."""
    from parablocks.api.reading import volume_in

    with suppress(InputError):  # then they have been removed or changed since
        if volume := volume_in(paths):
            return volume.files_read()
        if paths[0].suffix.lower() != ".csv":
            from parablocks.io.vtk.files import files_read

            return [file for path in paths for file in files_read(path)]
    return paths
