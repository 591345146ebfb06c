"""Opening files: a volume without VTK and without its values, and any other format through VTK."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from parablocks.api.given_arrays import is_xarray
from parablocks.api.read_keywords import ReadKeywords
from parablocks.api.stored_volume import StoredVolume
from parablocks.base.files import beginning
from parablocks.base.types import Communicator
from parablocks.comm import Group, InputError
from parablocks.io import formats, series
from parablocks.io.block_format import MAGIC
from parablocks.io.formats import netcdf
from parablocks.io.vtk import vtkhdf


def read(
    path: Any, *, step: int | None = None, comm: Communicator | None = None, **keywords: Any
) -> Any:
    """Open a file, a pattern or a list of files."""
    settings = ReadKeywords(keywords)
    if is_xarray(path):
        from parablocks.api.xarray_data import XarraySource

        if step is not None:
            raise InputError("step is for files. Choose that of an xarray object with isel.")
        return XarraySource(path, settings)
    with Group(comm):
        files = series.expand(path)
        if any(settings.Dimensions) or _is_volume(files[0]):
            return StoredVolume(files, settings, step).opened()
    from parablocks.io.vtk.files import read_dataset

    return read_dataset(files[0], comm, step or 0)


def volume_in(path: series.Files) -> StoredVolume | None:
    """The volume that ``path`` names; ``None`` if its format is one that VTK is needed for."""
    files = series.expand(path)
    return StoredVolume(files, ReadKeywords()) if _is_volume(files[0]) else None


def _is_volume(path: Path) -> bool:
    """Meshes are kept in HDF5 and netCDF too, and a block file may have any ending."""
    if path.suffix.lower() in (".cgns", ".vtkhdf") or beginning(path, len(MAGIC)) == MAGIC:
        return False
    return formats.is_recognised(path) and not (netcdf.is_exodus(path) or vtkhdf.is_vtkhdf(path))
