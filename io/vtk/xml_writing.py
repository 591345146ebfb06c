"""VTK's parallel XML from all ranks: a file for each piece, and a summary that lists them.

VTK's own parallel writers need its MPI controller, which PyPI's VTK lacks.
"""

from __future__ import annotations

import errno
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import escape

from vtkmodules import vtkIOXML
from vtkmodules.util import vtkConstants
from vtkmodules.vtkCommonDataModel import vtkImageData

from parablocks import perf
from parablocks.comm import Group, InputError
from parablocks.comm.faults import FileError
from parablocks.comm.replacing import Drafts, replacing
from parablocks.comm.targets import require_writable
from parablocks.filters.bridge import arrays, datasets
from parablocks.io.vtk import pieces, tree
from parablocks.io.vtk.files import XML_ENDINGS, overheard
from parablocks.io.vtk.survey import survey
from parablocks.io.vtk.tree import Node
from parablocks.perf import progress

COMPOSITE = ".vtm"
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


class _Listed(NamedTuple):
    leaf: int
    source: str
    extent: tuple[int, ...] | None


def endings_for(data: Any) -> tuple[str, ...]:
    """The ending of the summary for ``data``, and that of a file that holds it all, if any can."""
    if datasets.is_composite(data):
        return (COMPOSITE,)
    ending = XML_ENDINGS.get(pieces.kind_of(data).removeprefix("vtk"))
    return (f".p{ending}", f".{ending}") if ending else ()


def write_xml(group: Group, path: Path, data: Any) -> None:
    """Write every rank's ``data``. Pieces go into a folder named like ``path``. Collective."""
    root, chosen = survey(group, data)
    with xml_writer(group, path, root) as writer:
        writer.add([(leaf, piece) for leaf, some in enumerate(chosen) for piece in some])


@contextmanager
def xml_writer(group: Group, path: Path, root: Node) -> Iterator[XmlWriter]:
    """For pieces that come a few at a time. The files are there at the end of the block."""
    require_writable(path)
    with replacing(group) as drafts:
        yield (writer := XmlWriter(group, path, root, drafts))
        writer.finish()


class XmlWriter:
    """Its methods are collective. Rank 0 writes the summary, which the first piece models."""

    def __init__(self, group: Group, path: Path, root: Node, drafts: Drafts) -> None:
        self._group, self._path, self._root, self._drafts = group, path, root, drafts
        self._is_composite = path.suffix.lower() == COMPOSITE
        self._is_one_file = path.suffix.lower()[1:] in XML_ENDINGS.values()
        self._listed: list[_Listed] = []
        self._body: Element | None = None
        self._count = 0
        self._is_folder_new = group.any(not path.with_suffix("").exists())

    @perf.phase("write")
    def add(self, own: Sequence[tuple[int, Any]]) -> None:
        """Each piece comes with the number of its leaf."""
        path, root, folder = self._path, self._root, self._path.with_suffix("")
        before, added = self._group.offset(len(own))
        first, self._count = self._count + before, self._count + added
        is_too_many = root.get("layout") == "partitioned" or (self._is_one_file and self._count > 1)
        if is_too_many and not self._is_composite:
            raise InputError(
                f"{path} cannot hold these {self._count} pieces. Write {COMPOSITE} or .pblk."
            )
        for number, (leaf, piece) in enumerate(own, first):
            progress.report((number - first) / len(own) if len(own) > 1 else None, "Writing")
            if self._is_one_file:
                _write_piece(self._drafts, path, piece)
                continue
            self._drafts.make_folder(folder, self._is_folder_new)
            stem = f"{folder.name}_{leaf}" if self._is_composite else folder.name
            name = f"{stem}_{number}{_ending_of(piece)}"
            _write_piece(self._drafts, folder / name, piece)
            extent = datasets.extent_of(pieces.owned(piece)) if "extent" in root else None
            self._listed.append(_Listed(leaf, f"{folder.name}/{name}", extent))
            if number == 0 and not self._is_composite:
                self._body = _summary(root, piece)

    def finish(self) -> None:
        gathered = self._group.gather((self._listed, self._body))
        if self._is_one_file or not gathered:
            return
        listed = [entry for own, _ in gathered for entry in own]
        if self._is_composite:
            body, sources = Element(tree.MULTIBLOCK), defaultdict(list)
            for entry in listed:
                sources[entry.leaf].append(entry.source)
            body.extend(_children(self._root.get("children", [self._root]), sources))
        elif listed:
            [body] = (body for _, body in gathered if body is not None)
            body.extend(map(_piece_element, listed))
        else:
            return
        document = Element("VTKFile", type=body.tag, version="1.0", byte_order="LittleEndian")
        document.append(body)
        indent(document)
        with self._drafts.open(self._path) as file:
            file.write(tostring(document, "utf-8"))


def _ending_of(piece: Any) -> str:
    if not (endings := endings_for(piece)):
        raise InputError(f"VTK's XML has no form for a {piece.GetClassName()}. Write .pblk.")
    return endings[1]


def _write_piece(drafts: Drafts, path: Path, piece: Any) -> None:
    writer = getattr(vtkIOXML, f"vtkXML{pieces.kind_of(piece).removeprefix('vtk')}Writer")()
    writer.SetInputData(_with_safe_names(piece))
    writer.SetCompressorTypeToNone()
    writer.SetHeaderTypeToUInt64()
    writer.EncodeAppendedDataOff()
    with drafts.open(path) as file, overheard():
        # Given the draft's name, VTK would make it anew if a signal had just removed it.
        writer.SetFileName(f"/proc/self/fd/{file.fileno()}")
        is_written = writer.Write()
    if code := writer.GetErrorCode() or not is_written:
        cause = os.strerror(code if code in errno.errorcode and code > 1 else errno.ENOSPC)
        raise FileError(f"{path} cannot be written: {cause}.")


def _with_safe_names(piece: Any) -> Any:
    """Where VTK would put a name into XML as it is, a copy whose names are escaped already."""
    safe = piece.NewInstance()
    safe.ShallowCopy(piece)
    for holder in filter(None, map(safe.GetAttributesAsFieldData, pieces.PLACES.values())):
        for array in arrays.each(holder):
            form = arrays.Form.of(array, holder if holder.IsA("vtkDataSetAttributes") else None)
            names = [arrays.text(name) for name in (form.name, *form.component_names)]
            if (escaped := [escape(arrays.legible(n), _ENTITIES) for n in names]) != names:
                names = list(map(arrays.legible, names)) if _escapes_names() else escaped
                copy = array.NewInstance()
                copy.DeepCopy(array)
                copy.SetName(names[0])
                for component, name in enumerate(names[1:]):
                    if name:
                        copy.SetComponentName(component, name)
                holder.RemoveArray(array.GetName())
                holder.AddArray(copy)  # in no role: the summary has those
    return safe


@cache
def _escapes_names() -> bool:
    image, writer = vtkImageData(), vtkIOXML.vtkXMLImageDataWriter()
    image.GetFieldData().AddArray(arrays.Form.new("<", float).empty(0))
    writer.SetInputData(image)
    writer.SetDataModeToAscii()
    writer.WriteToOutputStringOn()
    writer.Write()
    return "&lt;" in writer.GetOutputString()


def _summary(root: Node, model: Any) -> Element:
    """Without its pieces."""
    body = Element(f"P{root['kind'].removeprefix('vtk')}", GhostLevel="0")
    if root["kind"] in pieces.GRIDS:
        body.set("WholeExtent", _spaced(root.get("extent", (0, -1) * 3)))
    if model.IsA("vtkImageData"):
        body.attrib.update(Origin=_spaced(model.GetOrigin()), Spacing=_spaced(model.GetSpacing()))
        body.set("Direction", _spaced(model.GetDirectionMatrix().GetData()))
    for place in ("point", "cell", "row"):
        if holder := model.GetAttributes(pieces.PLACES[place]):
            element = SubElement(body, f"P{place.capitalize()}Data")
            for array in arrays.each(holder):
                name = _describe(element, array).get("Name", "")
                for role in arrays.roles(holder, array) if name else ():
                    element.set(holder.GetAttributeTypeAsString(role), name)
    if model.IsA("vtkPointSet"):
        points = model.GetPoints()
        _describe(
            SubElement(body, "PPoints"),
            points.GetData() if points else arrays.Form.new("", "f4", 3).empty(0),
        )
    if model.IsA("vtkRectilinearGrid"):
        element = SubElement(body, "PCoordinates")
        for axis in "XYZ":
            _describe(element, getattr(model, f"Get{axis}Coordinates")())
    return body


def _piece_element(entry: _Listed) -> Element:
    element = Element("Piece", Source=entry.source)
    if entry.extent:
        element.set("Extent", _spaced(entry.extent))
    return element


def _describe(parent: Element, array: Any) -> Element:
    """The element for ``array`` in a summary."""
    if array.GetDataType() == vtkConstants.VTK_BIT or not array.IsA("vtkDataArray"):
        kind = "Bit" if array.IsA("vtkDataArray") else "String"
    else:
        dtype = arrays.to_numpy(arrays.Form.of(array).empty(1)).dtype
        kind = dtype.name.capitalize().replace("Uint", "UInt")
    element = SubElement(parent, "PDataArray" if kind != "String" else "PArray", type=kind)
    element.set("NumberOfComponents", str(array.GetNumberOfComponents()))
    if name := arrays.text(array.GetName()):
        element.set("Name", arrays.legible(name))
    return element


def _children(nodes: list[Node], by_leaf: Mapping[int, list[str]]) -> Iterator[Element]:
    for index, node in enumerate(nodes):
        sources = by_leaf.get(node.get("leaf", -1), [])
        if "children" in node:
            element = Element("Block")
            element.extend(_children(node["children"], by_leaf))
        elif len(sources) > 1:
            element = Element("Piece")
            for number, source in enumerate(sources):
                SubElement(element, "DataSet", index=str(number), file=source)
        else:
            element = Element("DataSet", {"file": sources[0]} if sources else {})
        element.set("index", str(index))
        if "name" in node:
            element.set("name", arrays.legible(node["name"]))
        yield element


def _spaced(numbers: Any) -> str:
    return " ".join(map(repr, numbers))
