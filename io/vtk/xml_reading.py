"""Reading VTK's XML files with its own readers, after checks, and round their faults."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError, size_of
from parablocks.bridge import arrays
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Group
from parablocks.comm.memory import require_memory
from parablocks.io.vtk import legacy, vtk_readers, xml_checks, xml_grids
from parablocks.io.vtk.xml_structure import XmlStructure, structure_of

_MESH_SUMMARIES = (".pvtu", ".pvtp", ".pvtt")
_POLYHEDRA = ("faces", "face_connectivity")  # the names of their arrays, before and since VTK 9.4


def read_xml(group: Group, path: Path, time: float | None) -> vtkDataObject:
    """This rank's piece of ``path``. Collective."""
    reader, xml = vtk_readers.reader_for(path), structure_of(path)
    is_grid = xml.root.find("*[@WholeExtent]") is not None
    is_divided = is_grid or len(xml.root.findall("*/Piece")) > 1
    size = xml_checks.require_whole(xml)
    xml_checks.require_covered(xml)
    require_memory(Group(), size // group.size if is_divided else size, f"Reading {path}")

    if pieces := list(xml.pieces()):
        own = pieces[group.rank :: group.size]
        checked = [_checked_piece(piece, entry, [xml]) for entry, piece in own]
        # This also keeps a rank from reading a piece before another has checked it.
        is_garbled = group.any(any(map(_is_garbled, filter(None, checked))))
        ending = path.suffix.lower()
        if ending in _MESH_SUMMARIES and (is_garbled or ending == ".pvtt"):
            return _joined(group, path, reader, [piece for _, piece in pieces])
    if is_grid:
        return xml_grids.read_grid(group, xml, reader, time)
    return vtk_readers.read_piece(group, path, reader, time)


def _checked_piece(
    path: Path, entry: Element, summaries: list[XmlStructure]
) -> XmlStructure | None:
    """``entry`` names ``path`` in the last of ``summaries``, each of which names the next."""
    size_of(path)
    if any(path.samefile(summary.path) for summary in summaries):
        raise FileError(f"{summaries[-1].path} is damaged: it names {path} as a piece of itself.")
    if not vtk_readers.is_xml(path):
        if path.suffix.lower() == vtk_readers.LEGACY:
            legacy.checked_arrays(path)
        return None
    xml = structure_of(path)
    require_memory(Group(), xml_checks.require_whole(xml), f"Reading {path}")
    xml_checks.require_as_listed(xml, entry, summaries[-1])
    if "Extent" not in entry.attrib:
        xml_checks.require_covered(xml)
    for inner_entry, inner in xml.pieces():
        _checked_piece(inner, inner_entry, [*summaries, xml])
    return xml


def _is_garbled(piece: XmlStructure) -> bool:
    """Whether it has text, bits or polyhedra, which the readers of summaries garble."""
    found = piece.root.iterfind("*/Piece/*/*")
    return any(a.get("type") in ("String", "Bit") or a.get("Name") in _POLYHEDRA for a in found)


def _joined(group: Group, path: Path, reader: vtkAlgorithm, pieces: list[Path]) -> vtkDataObject:
    """Read this rank's share of ``pieces`` one by one, and join them."""
    with vtk_readers.blaming_vtk(path):
        reader.UpdatePiece(len(pieces), len(pieces) + 1, 0)  # which is none of them
    summary = reader.GetOutputDataObject(0)
    parts = [read_xml(Group(), pieces[number], None) for number in group.share(len(pieces))]
    for number, part in zip(group.share(len(pieces)), parts, strict=True):
        if part.GetClassName() != summary.GetClassName():
            raise FileError(f"{pieces[number]} holds another kind of data than {path.name}.")
    if not parts:
        return summary
    if len(parts) == 1:
        whole = parts[0]
    else:
        whole = _joined_tables(parts) if summary.IsA("vtkTable") else _joined_meshes(parts)
    for source in (parts[0], summary):
        for array in arrays.each(source.GetFieldData()):
            whole.GetFieldData().AddArray(array)
    return whole


def _joined_meshes(parts: list[vtkDataObject]) -> vtkDataObject:
    from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkAppendPolyData

    append = vtkAppendPolyData() if parts[0].IsA("vtkPolyData") else vtkAppendFilter()
    for part in parts:
        append.AddInputData(part)
    append.Update()
    return append.GetOutput()


def _joined_tables(parts: list[vtkDataObject]) -> vtkDataObject:
    tables = [part for part in parts if part.GetNumberOfRows()] or parts[:1]
    whole = tables[0].NewInstance()
    for name, first in arrays.by_name(tables[0].GetRowData()).items():
        columns = [arrays.by_name(table.GetRowData()).get(name) for table in tables]
        if any(column is None for column in columns):
            raise FileError(f"Some pieces of the table lack the column '{name}'.")
        values = np.concatenate([arrays.to_numpy(column) for column in columns])
        whole.AddColumn(ArraySpec.of(first).holding(values))
    return whole
