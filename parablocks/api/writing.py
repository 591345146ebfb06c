"""``write``. What needs VTK is in ``vtk_writing.py``."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from parablocks.api.given_arrays import is_like_arrays, is_xarray
from parablocks.api.input_files import files_behind
from parablocks.api.keywords import Arguments
from parablocks.api.needing_vtk import needing_vtk
from parablocks.api.opening import require_path
from parablocks.api.picture import Picture
from parablocks.api.point_data import is_vtk
from parablocks.api.results import Result
from parablocks.api.tables import ResultGeometry, columns_in, table_of
from parablocks.base.files import FilePath, blaming
from parablocks.base.text import counted
from parablocks.base.types import Communicator
from parablocks.comm import Group, InputError
from parablocks.io.csv_writing import write_csv
from parablocks.io.npy_writing import write_npy
from parablocks.io.replacing import replacing
from parablocks.io.targets import InputFiles, require_writable
from parablocks.operations.geometry import Columns


def write(
    path: FilePath,
    data: Any,
    comm: Communicator | None = None,
    *,
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
) -> list[Path]:
    """Save ``data`` in the format that ``path`` ends in, such that ``read`` gives it back.

    Older files stay as they are until all new ones are complete. A file that the data has been
    read from is refused.

    Args:
        path: The file to write. Its ending chooses the format: .pblk; one of VTK's XML formats,
            such as .vti, .vtp, .pvtu and .vtm; .csv for a table; .npy for an array; .nc for an
            xarray object; or .png or .jpg for a picture.
        data: A function's result or one of its attributes, a table, an array or a dictionary of
            them, an xarray object, a VTK or PyVista dataset, or what ``read`` or ``render`` gave.
            Of a result, ``path`` gets the first output that its ending suits, and the others go
            beside it as the commands put them.
        comm: An mpi4py communicator, all of whose ranks make the call with their shares.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: The time step to write, from 0. -1 is the last.

    Returns:
        The files that were written, without the pieces of a parallel format.

    Raises:
        InputError: The file cannot hold the data, or cannot be written.
    """
    arguments = Arguments(dict(locals()))
    with Group(arguments.comm) as group:
        target = require_path(path)
        if not group.same(target):
            raise InputError("path differs between the ranks, and must be one file for all.")
        inputs = InputFiles(lambda: files_behind(data))
        if group.rank == 0:
            require_writable(target)
            inputs.protect(target)
        with replacing(group, inputs):
            return _write(group, target, arguments)


def _write(group: Group, path: Path, arguments: Arguments) -> list[Path]:
    data, ending = arguments.data, path.suffix.lower()
    if isinstance(data, Result) and data.call.ranks != group.size:
        raise InputError(
            f"data is the result of {counted(data.call.ranks, 'ranks')}, and comm has "
            f"{group.size}. Call write on the same ranks as the function, with the same comm."
        )
    if isinstance(data, Picture):
        return _write_picture(group, path, data)
    if ending == ".csv" and not (isinstance(data, Result) or is_vtk(data)):
        arguments.refuse("a table has no grid.")
        table = table_of(data) if isinstance(data, ResultGeometry) else data
        write_csv(group, path, _columns_in(path, table).items())
    elif ending == ".npy":
        arguments.refuse("a .npy file has only the values.", "offset")
        write_npy(group, path, _array_in(path, data), arguments.about_data.offset)
    elif ending == ".nc":
        arguments.refuse("an xarray object states that itself.")
        _write_netcdf(group, path, data)
    else:
        with needing_vtk(
            f"{path} needs VTK. Without it, only a table goes to .csv, an array to .npy, and an "
            "xarray object to .nc."
        ):
            from parablocks.api.vtk_writing import write_with_vtk
        return write_with_vtk(group, path, arguments)
    return [path]


def _columns_in(path: Path, data: object) -> Columns:
    if (columns := columns_in(data)) is None:
        raise InputError(
            f"{path} is for a table, and data is of the type {type(data).__name__}. Give columns "
            "of one length by name, or choose another ending."
        )
    return columns


def _array_in(path: Path, data: Any) -> Any:
    """The one array of ``data``."""
    if hasattr(data, "names") and len(names := list(data.names)) == 1:  # a volume on disk
        return data[names[0]]
    has_names = isinstance(data, Result) or hasattr(data, "keys") or is_vtk(data)
    if has_names or not is_like_arrays(data):
        raise InputError(
            f"{path} is for one array, and data is of the type {type(data).__name__}. Give one of "
            "its arrays, or end the name in .pblk."
        )
    return data


def _write_netcdf(group: Group, path: Path, data: Any) -> None:
    """Every rank has the whole, and rank 0 writes it. Collective."""
    if not is_xarray(data):
        part = "give an attribute that is one, or " if isinstance(data, Result) else ""
        raise InputError(
            f"{path} is for an xarray object, and data is of the type {type(data).__name__}: "
            f"{part}end the name in .pblk, which holds anything."
        )
    with replacing(group) as pending, blaming(path, "written"):
        if group.rank == 0:
            data.to_netcdf(pending.new(path))


def _write_picture(group: Group, path: Path, picture: Picture) -> list[Path]:
    from parablocks.render.casting.scene import frame_paths, save_frames

    orbit = len(picture.pixels) if picture.pixels.ndim > 3 else None
    save_frames(group, path, orbit, [None if group.rank else each for each in picture.frames])
    return frame_paths(path, orbit)
