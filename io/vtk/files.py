"""Any file as a VTK data object, for where there is no ParaView to choose a reader."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonCore import vtkVersion
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkMultiBlockDataSet

from parablocks import perf
from parablocks.base.files import FileError, FilePath, beginning
from parablocks.base.types import Communicator
from parablocks.comm import Group
from parablocks.io.block_format import MAGIC
from parablocks.io.vtk import legacy, vtk_readers, vtkhdf
from parablocks.io.vtk.block_reader import BlockFileReader
from parablocks.io.vtk.listings import is_listing
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.steps import steps_of, with_their_pieces
from parablocks.io.vtk.volume_reader import BlockVolumeReader
from parablocks.io.vtk.vtk_readers import capturing_vtk_output
from parablocks.io.vtk.xml_reading import read_xml

__all__ = ["files_read", "own_reader", "read_dataset", "read_parts"]

# The VTKHDF reader of ParaView 5.11 first takes an image's field data for values on its points, and
# fails. If those arrays are switched off it still reads them, and rightly.
_MISREADS_FIELD_DATA = (vtkVersion.GetVTKMajorVersion(), vtkVersion.GetVTKMinorVersion()) < (9, 3)


def own_reader(path: Path) -> Reader[Any] | None:
    """A new reader of ours for ``path``; ``None`` if the format is VTK's."""
    if is_listing(path) or vtk_readers.format_of(path):
        return None
    is_blocks = path.suffix.lower() in BlockFileReader.ENDINGS or beginning(path, 8) == MAGIC
    return BlockFileReader() if is_blocks else BlockVolumeReader()


def read_dataset(file: FilePath, comm: Communicator | None = None) -> vtkDataObject:
    """Read any format that the commands take; of a series, its first step. Collective.

    Returns:
        The data in ``file``, or with the communicator ``comm`` this rank's piece of it.
    """
    with Group(comm) as group:
        if (reader := own_reader(path := Path(file))) is None:
            return read_parts(group, steps_of([path])[0].parts if is_listing(path) else [path])
    reader.SetFileName(file)
    reader.SetCommunicator(comm)
    with capturing_vtk_output():
        reader.Update()
    if reader.GetLastError():
        raise FileError(reader.GetLastError().partition(": ")[2])
    return reader.GetOutput()


def files_read(file: FilePath) -> list[Path]:
    """Every file that ``read_dataset`` may open for ``file``. Not collective."""
    if (reader := own_reader(Path(file))) is None:
        return with_their_pieces([Path(file)])
    reader.SetFileName(file)
    return reader.files_read()


def read_parts(group: Group, paths: Sequence[Path], time: float | None = None) -> vtkDataObject:
    """This rank's piece of one file; or a composite of several, which are dealt to the ranks."""
    if len(paths) == 1:
        return _read_with_vtk(group, paths[0], time)
    whole = vtkMultiBlockDataSet()
    whole.SetNumberOfBlocks(len(paths))
    for number in group.share(len(paths)):
        whole.SetBlock(number, _read_with_vtk(Group(), paths[number]))
    return whole


@perf.phase("read")
def _read_with_vtk(group: Group, path: Path, time: float | None = None) -> vtkDataObject:
    """This rank's piece of a file in one of VTK's formats. Of some, one rank gets all."""
    if vtk_readers.is_xml(path):
        return read_xml(group, path, time)
    if vtk_readers.format_of(path) == vtk_readers.LEGACY:
        return legacy.read_legacy(group, path)
    reader = vtk_readers.reader_for(path)
    vtkhdf.require_whole(path, group.size)
    if _MISREADS_FIELD_DATA:
        with vtk_readers.blaming_vtk(path):
            reader.UpdateInformation()
        reader.GetFieldDataArraySelection().DisableAllArrays()
    return vtk_readers.read_piece(group, path, reader, time)
