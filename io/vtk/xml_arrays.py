"""Reading one array of an XML file, so that it can be checked before VTK acts on its values."""

from __future__ import annotations

from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np

from parablocks.base.files import blaming
from parablocks.base.types import Array
from parablocks.bridge import arrays
from parablocks.comm import Group
from parablocks.comm.memory import require_memory
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.xml_checks import Storage, XmlStructure

_ENCODING = "byte_order", "header_type", "compressor"  # the attributes of the file that tell it


def read_integers(xml: XmlStructure, array: Element, count: int) -> Array:
    """The first ``count`` values of ``array``. VTK decodes them, as a table's only column."""
    path = xml.path
    if not count:
        return np.zeros(0, np.int64)
    with blaming(path), blaming(path, "understood", ValueError), path.open("rb") as file:
        storage = Storage(xml, file)
        storage.require(array, count)
        require_memory(Group(), 8 * count, f"Reading {path}")
        table = _as_table(xml, array, count, storage.stored(array))
    reader = vtk_readers.new_reader("vtkIOXML.vtkXMLTableReader", path.suffix)
    reader.ReadFromInputStringOn()
    reader.SetInputString(table)
    column = vtk_readers.read_piece(Group(), path, reader).GetColumn(0)
    return arrays.to_numpy(column).astype(np.int64, copy=False)


def _as_table(xml: XmlStructure, array: Element, count: int, stored: bytes) -> bytes:
    before = (
        f'<VTKFile type="Table" version="1.0" {_attributes(xml.root, *_ENCODING)}>'
        f'<Table><Piece NumberOfCols="1" NumberOfRows="{count}"><RowData>'
        f'<DataArray Name="only" {_attributes(array, "type", "format")}'
    )
    after = "</DataArray></RowData></Piece></Table>"
    appended = xml.root.find("AppendedData")
    if appended is not None and array.get("format") == "appended":
        before += f' offset="0">{after}<AppendedData {_attributes(appended, "encoding")}>_'
        after = "</AppendedData>"
    else:
        before += ">"
    return b"".join([before.encode(), stored, f"{after}</VTKFile>".encode()])


def _attributes(element: Element, *names: str) -> str:
    return " ".join(f"{name}={quoteattr(text)}" for name, text in element.items() if name in names)
