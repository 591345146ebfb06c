"""VTK's own readers: which one takes a file, and hearing what it says."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vtkmodules.vtkCommonCore import vtkObject, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError, beginning
from parablocks.bridge import arrays
from parablocks.comm import Group
from parablocks.io.vtk import vtkhdf

# The ending of each kind of piece in VTK's XML. With a "p" in front, it is that of their summary.
XML_ENDINGS = {
    "ImageData": "vti",
    "RectilinearGrid": "vtr",
    "StructuredGrid": "vts",
    "UnstructuredGrid": "vtu",
    "PolyData": "vtp",
    "Table": "vtt",
}
LEGACY, VTKHDF = ".vtk", ".vtkhdf"
_READERS = {
    LEGACY: "vtkIOLegacy.vtkGenericDataObjectReader",
    VTKHDF: "vtkIOHDF.vtkHDFReader",
    ".vtm": "vtkIOXML.vtkXMLMultiBlockDataReader",
    ".vtpd": "vtkIOXML.vtkXMLPartitionedDataSetReader",
    ".vtpc": "vtkIOXML.vtkXMLPartitionedDataSetCollectionReader",
    **{f".{ending}": f"vtkIOXML.vtkXML{kind}Reader" for kind, ending in XML_ENDINGS.items()},
    **{f".p{ending}": f"vtkIOXML.vtkXMLP{kind}Reader" for kind, ending in XML_ENDINGS.items()},
}


def format_of(path: Path) -> str | None:
    """The usual ending of the format of ``path``, if that is one of VTK's."""
    if (ending := path.suffix.lower()) in _READERS:
        return ending
    return VTKHDF if vtkhdf.is_vtkhdf(path) else None


def is_xml(path: Path) -> bool:
    return "XML" in _READERS.get(path.suffix.lower(), "")


def holds_its_values(path: Path) -> bool:
    """Whether the ending of ``path`` is that of a format which cannot name other files."""
    ending = path.suffix.lower()
    return ending == LEGACY or ending[1:] in XML_ENDINGS.values()


def reader_for(path: Path) -> vtkAlgorithm:
    """VTK's reader for ``path``, set to read all its arrays."""
    beginning(path, 1)
    if (ending := format_of(path)) is None:
        raise FileError(
            f"{path} is in a series of VTK's files, but is damaged or not in one of its formats."
        )
    reader = new_reader(_READERS[ending], ending)
    for kind in ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "TCoords", "Fields"):
        if hasattr(reader, f"ReadAll{kind}On"):
            getattr(reader, f"ReadAll{kind}On")()
    reader.SetFileName(bytes(path))
    return reader


def new_reader(name: str, format: str) -> vtkAlgorithm:
    """The reader of ``format``, by a ``name`` such as "vtkIOHDF.vtkHDFReader"."""
    module, cls = name.split(".")
    try:
        reader = getattr(importlib.import_module(f"vtkmodules.{module}"), cls)()
    except (ImportError, AttributeError):
        raise FileError(
            f"This build of VTK has no reader of {format} files. PyPI's has: install "
            "Parablocks with PyPI's vtk, in an environment of its own."
        ) from None
    # Python handles signals such as Ctrl-C only when it runs, so let it run as the reader works.
    reader.AddObserver("ProgressEvent", lambda *_: None)
    return reader


def read_piece(
    group: Group, path: Path, reader: vtkAlgorithm, time: float | None = None, format: str = ""
) -> vtkDataObject:
    """This rank's piece of what ``reader`` reads."""
    piece = group.rank, group.size, 0
    with blaming_vtk(path, format):
        if time is None:
            reader.UpdatePiece(*piece)
        else:
            reader.UpdateTimeStep(time, *piece)
    if (data := reader.GetOutputDataObject(0)) is None:
        raise FileError(_doubt(path, format))
    return data


@contextmanager
def blaming_vtk(path: Path, format: str = "") -> Iterator[None]:
    """An error that VTK reports inside the block is raised at its end, as one of ``path``."""
    with capturing_vtk_output() as window:
        yield
    for message in re.split(r"\n\s*\n", arrays.text(window.GetOutput())):
        heading, _, words = message.strip().partition("\n")
        if heading.startswith("ERROR") or "Error reading" in words:  # the legacy reader only warns
            said = " ".join(re.sub(r"^\w+ ?\(\w+\): ", "", words).split())[:300]
            raise FileError(f"{_doubt(path, format)} VTK says: {said}")


def _doubt(path: Path, format: str) -> str:
    kind = f"in the {format} format" if format else f"a {path.suffix} file"
    return f"{path} is damaged, or not {kind}."


@contextmanager
def capturing_vtk_output() -> Iterator[vtkStringOutputWindow]:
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
