"""A file of seeds: a table in text, an array of positions, or any dataset."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.files import FileError, FilePath, beginning, blaming
from parablocks.base.types import Communicator
from parablocks.bridge.seeds import seed_source
from parablocks.comm import Group
from parablocks.io import formats
from parablocks.io.point_tables import TABLE_ENDINGS, PointTable, columns_by_axis, read_points
from parablocks.io.vtk import files
from parablocks.io.vtk.volume_reader import BlockVolumeReader
from parablocks.operations.seeding import seeds_at

_WORKBOOK_ENDINGS = (".xlsx", ".xls", ".ods")
_NPY = b"\x93NUMPY"


def read_seed_file(file: FilePath, comm: Communicator | None = None) -> vtkDataObject:
    """This rank's share of the seeds in ``file``, as a filter's SeedSource. Collective.

    The seeds of a table or an array are numbered by their rows, on any number of ranks.
    """
    with Group(comm) as group:
        if (path := Path(file)).suffix.lower() in _WORKBOOK_ENDINGS:
            raise FileError(f"{path} is a workbook. Save the sheet with the seeds as CSV.")
        if _is_array(path):
            points = _array_of_points(path)
        else:
            points = read_points(path) if _is_table(path) else None
        if points is not None:
            return seed_source(seeds_at(group, points.values, points.axes))
    return files.read_dataset(file, comm)


def seed_files_read(file: FilePath) -> list[Path]:
    """Every file that ``read_seed_file`` may open. Not collective."""
    path = Path(file)
    return [path] if _is_array(path) or _is_table(path) else files.files_read(path)


def _is_array(path: Path) -> bool:
    return beginning(path, len(_NPY)) == _NPY


def _is_table(path: Path) -> bool:
    """A table may have any ending that is not that of a dataset."""
    if (ending := path.suffix.lower()) in TABLE_ENDINGS:
        return True
    is_unknown = isinstance(files.own_reader(path), BlockVolumeReader)
    return is_unknown and ending not in formats.ENDINGS and b"\0" not in beginning(path, 4096)


def _array_of_points(path: Path) -> PointTable | None:
    """The positions in a ``.npy`` file; ``None`` if it has three axes or more, as a volume has."""
    with blaming(path, "read as a NumPy array", Exception):
        array = np.load(path, mmap_mode="r")
    axes = None
    if names := array.dtype.names:
        named = columns_by_axis(names, str(path))
        if len(named) < 2:
            raise FileError(f"{path} has the fields {', '.join(names)}. Seeds need x, y and z.")
        array = np.stack([array[names[column]].ravel() for column in named.values()], axis=1)
        axes = tuple(named)
    if array.ndim > 2:
        return None
    rows = np.atleast_2d(array)
    if rows.shape[1] not in (2, 3) or not len(rows) or rows.dtype.kind not in "fiu":
        remedy = " Save its transpose." if array.ndim == 2 and len(rows) in (2, 3) else ""
        raise FileError(
            f"{path} holds {array.dtype} of shape {array.shape}. Seeds need real numbers, in a row "
            f"for each seed and 2 or 3 columns.{remedy}"
        )
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise FileError(f"{path}: the seed at index {bad[0]} is {rows[bad[0]]}. Remove it.")
    return PointTable(np.asarray(rows, float), axes)
