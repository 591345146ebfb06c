"""Opening files: a volume without VTK and without its values, and any other format through VTK."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from parablocks.api.given_arrays import is_xarray, names_files
from parablocks.api.gridded_data import GriddedSource
from parablocks.api.keywords import Arguments
from parablocks.api.needing_vtk import needing_vtk
from parablocks.api.read_keywords import ReadKeywords
from parablocks.api.stored_volume import StoredVolume
from parablocks.api.tables import ResultTable
from parablocks.base.files import beginning
from parablocks.base.types import Communicator
from parablocks.comm import Group, InputError
from parablocks.io import formats, series
from parablocks.io.block_format import MAGIC
from parablocks.io.csv_reading import read_csv
from parablocks.io.formats import netcdf
from parablocks.io.vtk import vtkhdf


def read(
    path: Any, *, step: int | None = None, comm: Communicator | None = None, **keywords: Any
) -> Any:
    """What the public function ``read`` does. Collective."""
    group = Group(Arguments({"comm": comm}).comm)
    with group:
        settings = ReadKeywords(keywords)
        if is_xarray(path):
            return _xarray_source(path, step, settings)
        if not names_files(path):
            raise InputError(f"path is {path!r}, and must be a path, a pattern or a list of paths.")
        files = series.expand(path)
        if files[0].suffix.lower() == ".csv":
            return _table_in(files, step, settings)
        if any(settings.Dimensions) or _is_volume(files[0]):
            return StoredVolume(files, settings, step).opened()

    with needing_vtk(f"{files[0]} is in no format of volumes, and the others need VTK."):
        from parablocks.api.vtk_reading import read_with_vtk
    return read_with_vtk(files, settings, 0 if step is None else step, comm)


def _table_in(files: list[Path], step: int | None, settings: ReadKeywords) -> ResultTable:
    """Every rank gets all of it."""
    if len(files) > 1 or step is not None or settings.changed():
        raise InputError(f"{files[0]} is a table, which is read alone and with no other keyword.")
    return ResultTable(read_csv(files[0]))


def _xarray_source(data: Any, step: int | None, settings: ReadKeywords) -> GriddedSource:
    from parablocks.api.xarray_data import XarraySource

    if step is not None or {"voi", "sample_rate"} & set(settings.changed()):
        raise InputError("step, voi and sample_rate are for files. Cut an xarray object with isel.")
    return XarraySource(data, settings)


def volume_in(path: series.Files) -> StoredVolume | None:
    """The volume that ``path`` names; ``None`` if its format is one that VTK is needed for."""
    files = series.expand(path)
    return StoredVolume(files, ReadKeywords()) if _is_volume(files[0]) else None


def _is_volume(path: Path) -> bool:
    """Meshes are kept in HDF5 and netCDF too, and a block file may have any ending."""
    if path.suffix.lower() in (".cgns", ".vtkhdf") or beginning(path, len(MAGIC)) == MAGIC:
        return False
    return formats.is_recognised(path) and not (netcdf.is_exodus(path) or vtkhdf.is_vtkhdf(path))
