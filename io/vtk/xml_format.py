"""One piece as a file in VTK's XML, and the parts of that format which a summary shares.

VTK's own writers will not do. From VTK 9.4 on they store polyhedra in a way that ParaView 5.11
reads as cells without faces, and the older ones put the names of arrays into XML unescaped.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from parablocks import perf
from parablocks.base import linux
from parablocks.base.types import Array, DType
from parablocks.comm.wire import Buffer, bytes_of
from parablocks.io.block_format import StoredBlock
from parablocks.io.vtk.kinds import GRIDS, LISTS

Note = Mapping[str, Any]  # what a block's header says of an array: its name, type and so on
Notes = Mapping[str, Note]  # by the arrays' keys

_CLOSING = b"</VTKFile>"
ENDING = b"\n</AppendedData>\n" + _CLOSING + b"\n"
_NO_IDS = np.zeros(0, np.int64)
# Version 2.1 changed the order of these cells' points. Many programs read only version 1.0.
_REORDERED_CELLS = 67, 72, 79  # the higher-order, Lagrange and Bezier hexahedra

# VTK's numbers for some types of array, and its names for an array's roles, in their order.
_BIT, _ID_TYPE, STRING = 1, 12, 13
_ROLES = (
    *("Scalars", "Vectors", "Normals", "TCoords", "Tensors", "GlobalIds", "PedigreeIds"),
    *("EdgeFlag", "Tangents", "RationalWeights", "HigherOrderDegrees", "ProcessIds"),
)

_WRITE_BYTES = 2**23


def write_piece(file: BinaryIO, block: StoredBlock, comment: bytes = b"") -> None:
    """Write ``block``, which ``pieces.as_block`` made, with its values raw after the XML."""
    layout = XmlLayout(block)
    file.write(layout.opening(comment))
    for values in layout.appended:
        file.write(size_header(values))
        data = raw_bytes(values)
        for at in range(0, len(data), _WRITE_BYTES):
            written = file.write(data[at : at + _WRITE_BYTES].data)
            if written == _WRITE_BYTES:  # the disk works on it while the next is copied
                linux.start_writing_to_disk(file.fileno(), file.tell() - written, written)
    file.write(ENDING)
    perf.count("bytes written", file.tell())


def new_document(body: Element, version: str = "1.0") -> Element:
    document = Element(
        "VTKFile", type=body.tag, version=version, byte_order="LittleEndian", header_type="UInt64"
    )
    document.append(body)
    return document


def text_of(document: Element) -> bytes:
    indent(document)
    return tostring(document, "unicode").encode()


def frame_of(header: Mapping[str, Any]) -> dict[str, str]:
    """The attributes that place an image; none for other data."""
    keys = ("origin", "spacing", "direction")
    return {key.capitalize(): spaced(header[key]) for key in keys if key in header}


def spaced(numbers: Iterable[float]) -> str:
    return " ".join(map(repr, numbers))


def add_data(
    parent: Element, kind: str, notes: Notes, types: Mapping[str, DType], prefix: str = ""
) -> dict[str, Element]:
    """Add the elements for data and coordinates. Returns each array's element by its key.

    In a summary every tag has the ``prefix`` "P".
    """
    elements = {}
    for place in ("row",) if kind == "vtkTable" else ("point", "cell"):
        holder = SubElement(parent, f"{prefix}{place.capitalize()}Data")
        for key in (key for key in notes if key.startswith(f"{place}/")):
            elements[key] = _add_array(holder, key, notes[key], types[key], prefix)
            for role in notes[key]["roles"]:
                holder.set(_ROLES[role], elements[key].attrib["Name"])
    for tag, keys in (("Points", ["points"]), ("Coordinates", ["x", "y", "z"])):
        if keys[0] in notes:
            holder = SubElement(parent, prefix + tag)
            for key in keys:
                elements[key] = _add_array(holder, key, notes[key], types[key], prefix)
    return elements


def add_fields(parent: Element, block: StoredBlock) -> None:
    """Add the field data of ``block`` with its values in place, so that the file stays XML."""
    for values, element in _add_field_elements(parent, block):
        element.set("format", "binary")
        element.text = base64.b64encode(size_header(values) + raw_bytes(values).tobytes()).decode()


class XmlLayout:
    """The file of a block: the ``opening`` XML, the ``appended`` arrays, and the ``ENDING``.

    Each array comes after its ``size_header``. The layout reads only the types and sizes of point
    and cell arrays, so ranks that write one file together can give it stand-ins for those.
    """

    def __init__(self, block: StoredBlock) -> None:
        self.appended: list[Array] = []
        self._arrays, self._offset = block.arrays, 0
        kind, notes = block.header["kind"], block.header["forms"]
        self._element = Element(kind.removeprefix("vtk"), frame_of(block.header))
        for values, element in _add_field_elements(self._element, block):
            self._append(element, values)

        piece = SubElement(self._element, "Piece")
        types = {key: values.dtype for key, values in block.arrays.items()}
        for key, element in add_data(piece, kind, notes, types).items():
            self._append(element, _encoded(block.arrays[key], notes[key]))
        if kind in GRIDS:
            self._element.set("WholeExtent", spaced(block.header["extent"]))
            piece.set("Extent", spaced(block.header["extent"]))
        elif kind == "vtkTable":
            columns = [block.arrays[key] for key in notes if key.startswith("row/")]
            piece.set("NumberOfCols", str(len(columns)))
            piece.set("NumberOfRows", str(len(columns[0]) if columns else 0))
        else:
            piece.set("NumberOfPoints", str(len(block.arrays["points"])))
            for name in LISTS[kind]:
                self._add_cells(piece, name)

    def opening(self, comment: bytes = b"") -> bytes:
        """All that comes before the first appended array."""
        types = self._arrays.get("types", _NO_IDS)
        is_reordered = any(kind in types for kind in _REORDERED_CELLS)
        document = new_document(self._element, "2.2" if is_reordered else "1.0")
        first_line, _, rest = text_of(document).removesuffix(_CLOSING).partition(b"\n")
        return first_line + comment + b"\n" + rest + b'  <AppendedData encoding="raw">\n   _'

    def _add_cells(self, piece: Element, name: str) -> None:
        offsets, ids = self._list(name)
        piece.set(f"NumberOf{name}", str(len(offsets) - 1))
        lists = {"connectivity": ids, "offsets": offsets[1:]}
        if name == "Cells":
            lists["types"] = self._arrays.get("types", np.zeros(0, np.uint8))
        if "CellFaces offsets" in self._arrays:
            from parablocks.bridge import polyhedra  # all else here does without VTK

            stream, starts = polyhedra.face_stream(self._list("Faces"), self._list("CellFaces"))
            if len(starts) and not len(stream):
                # Readers ignore an empty stream, so it says that the first cell has no faces.
                stream, starts[0] = np.zeros(1, np.int64), 0
            ends = starts.copy()
            ends[starts >= 0] = np.append(starts[starts >= 0], len(stream))[1:]
            lists |= {"faces": stream, "faceoffsets": ends}
        holder = SubElement(piece, name)
        for list_name, values in lists.items():
            element = SubElement(holder, "DataArray", type=_type_name(values.dtype), Name=list_name)
            self._append(element, values)

    def _list(self, name: str) -> tuple[Array, Array]:
        offsets = self._arrays.get(f"{name} offsets", np.zeros(1, np.int64))
        return offsets, self._arrays.get(f"{name} ids", _NO_IDS)

    def _append(self, element: Element, values: Array) -> None:
        element.attrib.update(format="appended", offset=str(self._offset))
        self.appended.append(values)
        self._offset += len(size_header(values)) + values.nbytes


def _add_field_elements(parent: Element, block: StoredBlock) -> Iterator[tuple[Array, Element]]:
    notes = block.header["forms"]
    if keys := [key for key in notes if key.startswith("field/")]:
        holder = SubElement(parent, "FieldData")
        for key in keys:
            element = _add_array(holder, key, notes[key], block.arrays[key].dtype)
            element.set("NumberOfTuples", str(len(block.arrays[key])))
            yield _encoded(block.arrays[key], notes[key]), element


def _add_array(parent: Element, key: str, note: Note, dtype: DType, prefix: str = "") -> Element:
    if note["type"] == STRING:
        element = SubElement(parent, f"{prefix}Array", type="String")
    else:
        kind = "Bit" if note["type"] == _BIT else _type_name(dtype)
        element = SubElement(parent, f"{prefix}DataArray", type=kind)
    if note["type"] == _ID_TYPE:
        element.set("IdType", "1")
    # Readers need a name. The key of a data array that has none ends in its number.
    element.set("Name", note["name"] or key.rpartition("/")[2].replace("\n", "Array "))
    if len(note["components"]) > 1:
        element.set("NumberOfComponents", str(len(note["components"])))
    for number, name in enumerate(note["components"]):
        if name:
            element.set(f"ComponentName{number}", name)
    if "units" in note:
        units = SubElement(element, "InformationKey", name="UNITS_LABEL", location="vtkDataArray")
        units.text = note["units"]
    return element


def _type_name(dtype: DType) -> str:
    return dtype.name.capitalize().replace("Uint", "UInt")


def _encoded(values: Array, note: Note) -> Array:
    """The values as they are stored: bits are packed, and each string ends in a zero byte."""
    if note["type"] == _BIT:
        return np.packbits(values)
    if note["type"] == STRING:
        return np.frombuffer(b"".join(text + b"\0" for text in values.ravel().tolist()), np.uint8)
    return values


def raw_bytes(values: Array) -> Buffer:
    """The bytes of ``values`` as the file has them."""
    return bytes_of(np.ascontiguousarray(values, values.dtype.newbyteorder("<")))


def size_header(values: Array) -> bytes:
    return values.nbytes.to_bytes(8, "little")
