"""Any file as a VTK data object, for where there is no ParaView to choose a reader."""

from __future__ import annotations

import importlib
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from vtkmodules.vtkCommonCore import vtkObject, vtkOutputWindow, vtkStringOutputWindow, vtkVersion
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet

from parablocks import perf
from parablocks.comm import Group
from parablocks.comm.faults import FileError, FilePath, beginning, blaming, size_of
from parablocks.filters.bridge import arrays
from parablocks.io.block_format import MAGIC
from parablocks.io.vtk import vtkhdf
from parablocks.io.vtk.block_reader import BlockFileReader
from parablocks.io.vtk.listings import is_listing, listed_in, named_in
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.volume_reader import BlockVolumeReader
from parablocks.io.vtk.xml_outline import outline_of

# ParaView 5.11's VTK corrupts memory as it joins the text arrays of a grid's pieces; 9.7 does not.
GARBLES_TEXT = (vtkVersion.GetVTKMajorVersion(), vtkVersion.GetVTKMinorVersion()) < (9, 7)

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
    if path.suffix.lower() in _VTK_READERS or is_listing(path):
        return None
    is_blocks = path.suffix.lower() in BlockFileReader.ENDINGS or beginning(path, 8) == MAGIC
    return BlockFileReader() if is_blocks else BlockVolumeReader()


def read_dataset(file: FilePath, comm: Any = None) -> Any:
    """The data in ``file``, or with ``comm`` this rank's piece; of a series, its first step.

    Collective.
    """
    with Group(comm) as group:
        if (reader := own_reader(Path(file))) is None:
            path = Path(file)
            return read_parts(
                group, next(iter(listed_in(path).values())) if is_listing(path) else [path]
            )
    reader.SetFileName(file)
    reader.SetCommunicator(comm)
    with overheard():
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


def with_their_pieces(paths: Sequence[Path]) -> list[Path]:
    """``paths``, the files that they name, those that these name, and so on."""
    found = list(paths)
    seen = {os.path.realpath(path) for path in paths}
    for path in found:  # which grows
        with suppress(FileError):  # reading it will tell what is wrong
            for named in _named_by(path):
                if (real := os.path.realpath(named)) not in seen:
                    seen.add(real)
                    found.append(named)
    return found


def _named_by(path: Path) -> list[Path]:
    if is_listing(path):
        return named_in(path)
    ending = path.suffix.lower()
    if ending == ".vtk" or ending[1:] in XML_ENDINGS.values():
        return []
    if "XML" in _VTK_READERS.get(ending, ""):
        return [piece for _, piece in outline_of(path).pieces()]
    return vtkhdf.linked_files(path)


def vtk_reader(path: Path) -> Any:
    """VTK's reader for ``path``, set to read all its arrays."""
    beginning(path, 1)
    if path.suffix.lower() not in _VTK_READERS:
        raise FileError(f"{path} is in a series of VTK's files, but not in one of its formats.")
    module, name = _VTK_READERS[path.suffix.lower()].split(".")
    reader = getattr(importlib.import_module(f"vtkmodules.{module}"), name)()
    for kind in ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "TCoords", "Fields"):
        if hasattr(reader, f"ReadAll{kind}On"):
            getattr(reader, f"ReadAll{kind}On")()
    reader.SetFileName(bytes(path))
    return reader


def read_parts(group: Group, paths: Sequence[Path], time: float | None = None) -> Any:
    """This rank's piece of one file; or a composite of several, which are dealt to the ranks."""
    if len(paths) == 1:
        return read_with_vtk(group, paths[0], time)
    whole = vtkMultiBlockDataSet()
    whole.SetNumberOfBlocks(len(paths))
    for number in group.share(len(paths)):
        whole.SetBlock(number, read_with_vtk(Group(), paths[number]))
    return whole


@perf.phase("read")
def read_with_vtk(group: Group, path: Path, time: float | None = None) -> Any:
    """This rank's piece of a file in one of VTK's formats. Of some, one rank gets all."""
    reader = vtk_reader(path)
    with overheard() as window:
        if GARBLES_TEXT and reader.IsA("vtkXMLPStructuredDataReader"):
            _leave_out_text(group, path, reader)
        piece = group.rank, group.size, 0
        reader.UpdatePiece(*piece) if time is None else reader.UpdateTimeStep(time, *piece)
    data = reader.GetOutputDataObject(0)
    if (complaint := first_error(window)) or data is None:
        raise FileError(f"{path} is damaged, or not a {path.suffix} file. {complaint}".strip())
    if "XML" in reader.GetClassName():
        _require_endings(path, group)
    elif path.suffix.lower() == ".vtk" and data.IsA("vtkDataSet"):
        _require_last_values(path, data)
    return data


def _leave_out_text(group: Group, path: Path, reader: Any) -> None:
    reader.UpdateInformation()
    with suppress(ElementTree.ParseError):  # the reader will tell what is wrong
        summary = ElementTree.parse(path)
        for place in ("Point", "Cell"):
            for array in summary.iterfind(f".//P{place}Data/*[@type='String']"):
                getattr(reader, f"Set{place}ArrayStatus")(name := array.get("Name", ""), 0)
                if group.rank == 0:
                    text = f"The text array '{name}' of {path} is left out: it needs VTK 9.7."
                    warnings.warn(text, stacklevel=1)


def _require_last_values(path: Path, data: Any) -> None:
    """Nor does VTK 9.7 say anything if a legacy text file ends within its last attribute."""
    if not (data.GetNumberOfPoints() and re.search(rb"\n\s*ASCII\s", beginning(path, 400))):
        return
    with blaming(path):
        text = path.read_bytes()
    start = max(
        text.rfind(word) for word in (b"\nLOOKUP_TABLE default", b"\nVECTORS", b"\nNORMALS")
    )
    values = text[start + 1 :].partition(b"\n")[2]
    if start > 0 and re.fullmatch(rb"[-+.\deE\s]*", values):
        found = [*arrays.each(data.GetPointData()), *arrays.each(data.GetCellData())]
        sizes = [array.GetNumberOfValues() for array in found]
        if (count := len(values.split())) not in sizes and count < max(sizes, default=0):
            raise FileError(f"{path} is damaged: it is cut short within its last array.")


def _require_endings(path: Path, group: Group) -> None:
    """VTK says nothing if raw appended data is cut short. The ranks share a summary's pieces."""
    with blaming(path), path.open("rb") as file:
        file.seek(max(size_of(path) - 4096, 0))
        if not re.search(rb"</\s*(VTKFile|AppendedData)\s*>", file.read()):
            raise FileError(f"{path} is damaged: it is cut short before its closing tag.")
    if path.suffix.lower()[1:] not in XML_ENDINGS.values():
        with suppress(ElementTree.ParseError):  # a summary may have appended field data
            elements = ElementTree.parse(path).iter()
            names = list(filter(None, (e.get("Source") or e.get("file") for e in elements)))
            for name in names[group.rank :: group.size]:
                if "XML" in _VTK_READERS.get(Path(name).suffix.lower(), ""):
                    _require_endings(path.parent / name, Group())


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
