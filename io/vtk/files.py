"""Any file as a VTK data object, for where there is no ParaView to choose a reader."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.files import FileError, FilePath, beginning
from parablocks.base.types import Communicator
from parablocks.comm import Group, InputError
from parablocks.io.block_format import MAGIC
from parablocks.io.main_files import main_file, main_files
from parablocks.io.vtk import solvers, vtk_readers
from parablocks.io.vtk.block_reader import BlockFileReader
from parablocks.io.vtk.listings import is_listing, with_their_pieces
from parablocks.io.vtk.native_reader import NativeReader, read_parts, steps_of
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.volume_reader import BlockVolumeReader

T = TypeVar("T")

_HYPER_TREE_ENDINGS = (".htg", ".phtg")


def own_reader(path: Path) -> Reader[Any] | None:
    """A new reader of ours for ``path``; ``None`` if the format is VTK's or a solver's."""
    if is_listing(path) or vtk_readers.format_of(path) or solvers.format_of(path):
        return None
    if path.suffix.lower() in _HYPER_TREE_ENDINGS:
        raise FileError(
            f"{path} holds a hyper tree grid, which is no dataset. Open it in ParaView, apply "
            "'Hyper Tree Grid To Unstructured Grid', and save the result as .vtu. In Python, "
            "vtkHyperTreeGridToUnstructuredGrid does the same."
        )
    is_blocks = path.suffix.lower() in BlockFileReader.ENDINGS or beginning(path, 8) == MAGIC
    return BlockFileReader() if is_blocks else BlockVolumeReader()


def reader_of(paths: Sequence[Path]) -> Reader[Any]:
    """A new reader that is set to ``paths``, which are of any format that the commands take."""
    reader = own_reader(paths[0]) or NativeReader()
    reader.SetFileName(paths)
    return reader


def read_dataset(file: FilePath, comm: Communicator | None = None, step: int = 0) -> vtkDataObject:
    """Read any format that the commands take; of a series, one step. Collective.

    Args:
        file: The file. It may list a series of time steps, as a .pvd file does.
        comm: An mpi4py communicator, all of whose ranks make the call; by default one rank.
        step: Which time step is read, counted from 0. -1 is the last.

    Returns:
        The whole VTK dataset, or with ``comm`` this rank's piece of it.
    """
    with Group(comm) as group:
        if (reader := own_reader(path := main_file(file))) is None:
            if step == 0 and not is_listing(path):
                return read_parts(group, [path])
            chosen = _one_of(steps_of(main_files(Path(file))), step)
            return read_parts(group, chosen.parts, chosen.time_in_file)
    reader.SetFileName(file)
    reader.SetCommunicator(comm)
    with vtk_readers.capturing_vtk_output():
        if step and (times := reader.GetTimestepValues()):
            reader.UpdateTimeStep(_one_of(times, step))
        else:
            reader.Update()
    if reader.GetLastError():
        raise FileError(reader.GetLastError().partition(": ")[2])
    return reader.GetOutput()


def _one_of(steps: Sequence[T], step: int) -> T:
    if not -len(steps) <= step < len(steps):
        raise InputError(f"The step is {step}, but the time steps are 0 to {len(steps) - 1}.")
    return steps[step]


def files_read(file: FilePath) -> list[Path]:
    """Every file that ``read_dataset`` may open for ``file``. Not collective."""
    if (reader := own_reader(path := main_file(file))) is None:
        return list(with_their_pieces([path]))
    reader.SetFileName(file)
    return reader.files_read()
