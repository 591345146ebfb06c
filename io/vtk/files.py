"""Any file as a VTK data object, for where there is no ParaView to choose a reader."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonCore import vtkObject, vtkOutputWindow, vtkStringOutputWindow

from parablocks import perf
from parablocks.comm import Group
from parablocks.filters.bridge import arrays
from parablocks.io.block_format import MAGIC
from parablocks.io.faults import FileError, FilePath, beginning
from parablocks.io.vtk.block_reader import BlockFileReader
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.volume_reader import BlockVolumeReader

# The ending of each kind of piece in VTK's XML. With a "p" in front, it is that of their summary.
XML_ENDINGS = {
    "ImageData": "vti",
    "RectilinearGrid": "vtr",
    "StructuredGrid": "vts",
    "UnstructuredGrid": "vtu",
    "PolyData": "vtp",
    "Table": "vtt",
}
_VTK_READERS = {
    ".vtk": "vtkIOLegacy.vtkGenericDataObjectReader",
    ".vtkhdf": "vtkIOHDF.vtkHDFReader",
    ".vtm": "vtkIOXML.vtkXMLMultiBlockDataReader",
    ".vtpd": "vtkIOXML.vtkXMLPartitionedDataSetReader",
    ".vtpc": "vtkIOXML.vtkXMLPartitionedDataSetCollectionReader",
    **{f".{ending}": f"vtkIOXML.vtkXML{kind}Reader" for kind, ending in XML_ENDINGS.items()},
    **{f".p{ending}": f"vtkIOXML.vtkXMLP{kind}Reader" for kind, ending in XML_ENDINGS.items()},
}


def own_reader(path: Path) -> Reader[Any] | None:
    """A new reader of ours for ``path``; ``None`` if the format is VTK's."""
    if path.suffix.lower() in _VTK_READERS:
        return None
    is_blocks = path.suffix.lower() in BlockFileReader.ENDINGS or beginning(path, 8) == MAGIC
    return BlockFileReader() if is_blocks else BlockVolumeReader()


def read_dataset(file: FilePath, comm: Any = None) -> Any:
    """The data in ``file``, or with ``comm`` this rank's piece of it. Collective."""
    with Group(comm) as group:
        if (reader := own_reader(Path(file))) is None:
            return read_with_vtk(group, Path(file))
    reader.SetFileName(file)
    reader.SetCommunicator(comm)
    with overheard():
        reader.Update()
    if reader.GetLastError():
        raise FileError(reader.GetLastError().partition(": ")[2])
    return reader.GetOutput()


def vtk_reader(path: Path) -> Any:
    """VTK's reader for ``path``, set to read all its arrays."""
    beginning(path, 1)
    if path.suffix.lower() not in _VTK_READERS:
        raise FileError(f"{path} is not in one of VTK's formats, as the first of the series is.")
    module, name = _VTK_READERS[path.suffix.lower()].split(".")
    reader = getattr(importlib.import_module(f"vtkmodules.{module}"), name)()
    for kind in ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "TCoords", "Fields"):
        if hasattr(reader, f"ReadAll{kind}On"):
            getattr(reader, f"ReadAll{kind}On")()
    reader.SetFileName(bytes(path))
    return reader


@perf.phase("read")
def read_with_vtk(group: Group, path: Path) -> Any:
    """This rank's piece of a file in one of VTK's formats. Of some, one rank gets all."""
    reader = vtk_reader(path)
    with overheard() as window:
        reader.UpdatePiece(group.rank, group.size, 0)
    data = reader.GetOutputDataObject(0)
    if (complaint := first_error(window)) or data is None:
        raise FileError(f"{path} is damaged, or not a {path.suffix} file. {complaint}".strip())
    return data


@contextmanager
def overheard() -> Iterator[Any]:
    """Inside the block, what VTK says goes to the ``vtkStringOutputWindow`` that this gives."""
    before, window = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    was_on = vtkObject.GetGlobalWarningDisplay()
    vtkOutputWindow.SetInstance(window)
    vtkObject.SetGlobalWarningDisplay(1)
    try:
        yield window
    finally:
        vtkObject.SetGlobalWarningDisplay(was_on)
        vtkOutputWindow.SetInstance(before)


def first_error(window: Any) -> str:
    """The legacy reader only warns of a file that is cut short."""
    for message in re.split(r"\n\s*\n", arrays.text(window.GetOutput())):
        heading, _, words = message.strip().partition("\n")
        if heading.startswith("ERROR") or "Error reading" in words:
            return "VTK says: " + " ".join(re.sub(r"^\w+ ?\(\w+\): ", "", words).split())[:300]
    return ""
