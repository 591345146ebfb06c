"""Reading VTK's XML files with its own readers, after checks, and working round their faults."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.comm import Box, Group
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.partition import DUPLICATE
from parablocks.io.vtk import block_indices, legacy, vtk_readers, xml_checks
from parablocks.io.vtk.newer_polyhedra import restore_faces
from parablocks.io.vtk.polyhedron_checks import has_polyhedra, require_sound_faces
from parablocks.io.vtk.xml_checks import XmlStructure

_MESH_SUMMARIES = (".pvtu", ".pvtp", ".pvtt")
_NO_NUMBERS = ("String", "Bit")


def read_xml(group: Group, path: Path, time: float | None) -> vtkDataObject:
    """This rank's piece of ``path``. Collective."""
    reader, xml = vtk_readers.reader_for(path), XmlStructure(path)
    is_grid = xml.root.find("*[@WholeExtent]") is not None
    is_divided = is_grid or len(xml.root.findall("*/Piece")) > 1
    size = xml_checks.require_whole(xml)
    xml_checks.require_covered(xml)
    require_memory(Group(), size // group.size if is_divided else size, f"Reading {path}")

    if not block_indices.is_regular(xml):
        reader.ReadFromInputStringOn()  # it still finds the pieces beside its file name
        reader.SetInputString(block_indices.made_regular(xml))
    if pieces := list(xml.pieces()):
        own = pieces[group.rank :: group.size]
        checked = [_checked_piece(piece, entry, [xml]) for entry, piece in own]
        # This also keeps a rank from reading a piece before another has checked it.
        is_garbled = group.any(any(map(_is_garbled, filter(None, checked))))
        ending = path.suffix.lower()
        if ending in _MESH_SUMMARIES and (is_garbled or ending == ".pvtt"):
            return _joined(group, path, reader, [piece for _, piece in pieces])
    elif has_polyhedra(xml):
        for own_piece in list(xml.root.iter("Piece"))[group.rank :: group.size]:
            require_sound_faces(xml, own_piece)
        group.barrier()
    if is_grid:
        return _read_grid(group, xml, reader, time)
    data = vtk_readers.read_piece(group, path, reader, time)
    restore_faces(group, xml, data)
    return data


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
    xml = XmlStructure(path)
    require_memory(Group(), xml_checks.require_whole(xml), f"Reading {path}")
    xml_checks.require_as_listed(xml, entry, summaries[-1])
    if not block_indices.is_regular(xml):  # VTK opens this one itself
        raise block_indices.irregular(xml)
    if "Extent" not in entry.attrib:
        xml_checks.require_covered(xml)
    if summaries[0].path.suffix.lower() not in _MESH_SUMMARIES:  # else `_joined` checks them
        for piece in xml.root.iter("Piece"):
            require_sound_faces(xml, piece)
    for inner_entry, inner in xml.pieces():
        _checked_piece(inner, inner_entry, [*summaries, xml])
    return xml


def _is_garbled(piece: XmlStructure) -> bool:
    """Whether it has text, bits or polyhedra, which the readers of summaries garble."""
    found = piece.root.iterfind("*/Piece/*/*")
    return any(array.get("type") in _NO_NUMBERS for array in found) or has_polyhedra(piece)


def _joined(group: Group, path: Path, reader: vtkAlgorithm, pieces: list[Path]) -> vtkDataObject:
    """Read this rank's share of ``pieces`` one by one, and join them."""
    with vtk_readers.blaming_vtk(path):
        reader.UpdatePiece(len(pieces), len(pieces) + 1, 0)  # which is none of them
    summary = reader.GetOutputDataObject(0)
    parts = []
    for piece in (pieces[number] for number in group.share(len(pieces))):
        parts.append(read_xml(Group(), piece, None))
        if parts[-1].GetClassName() != summary.GetClassName():
            raise FileError(f"{piece} holds another kind of data than {path.name}.")
    if not parts:
        return summary
    join = _joined_tables if summary.IsA("vtkTable") else _joined_meshes
    whole = join(parts) if len(parts) > 1 else parts[0]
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
        whole.AddColumn(arrays.ArraySpec.of(first).holding(values))
    return whole


def _read_grid(
    group: Group, xml: XmlStructure, reader: vtkAlgorithm, time: float | None
) -> vtkDataObject:
    """This rank's piece of the grid that ``reader`` is set to.

    When VTK puts a grid together from parts, or takes a part of one, it copies text and bit arrays
    as if those were plain numbers, which corrupts memory. So those are read apart. And where parts
    overlap, it may take a ghost in place of its owner.
    """
    is_read_whole = group.size == 1 and [file for file, _ in _parts(xml)] == [xml.path]
    apart = [] if is_read_whole else _text_and_bit_arrays(xml)
    if apart:
        with vtk_readers.blaming_vtk(xml.path):
            reader.UpdateInformation()
        for place, name in apart:
            getattr(reader, f"Set{place}ArrayStatus")(name, 0)
    grid = vtk_readers.read_piece(group, xml.path, reader, time)
    if not is_read_whole:
        _replace_ghosts(grid, xml, apart)
    if apart:
        _add_arrays_from_parts(grid, xml, apart)
    if direction := direction_of(xml):
        grid.SetDirectionMatrix(direction)
    return grid


class _GridData:
    """A grid's "Point" or "Cell" data, and the ``box`` of those points or cells."""

    def __init__(self, grid: vtkDataSet, place: str) -> None:
        self.holder = datasets.attributes(grid, on_cells=place == "Cell")
        self.box = _samples_in(datasets.box_of(grid.GetExtent()), place)

    def duplicates(self) -> Array:
        if (ghosts := self.holder.GetArray(arrays.GHOSTS)) is None:
            return np.zeros(self.box.shape, bool)
        marks = arrays.to_numpy(ghosts).astype(np.uint8, copy=False)
        return np.reshape(marks & DUPLICATE != 0, self.box.shape)

    def values(self, array: vtkAbstractArray) -> Array:
        return arrays.to_numpy(array).reshape(*self.box.shape, -1)


def _samples_in(points: Box, place: str) -> Box:
    return points if place == "Point" else cells_in(points)


def _replace_ghosts(grid: vtkDataSet, xml: XmlStructure, apart: list[tuple[str, str]]) -> None:
    """Give the samples that came from one part's ghosts the values of the part that owns them."""
    ghosts = {place: _GridData(grid, place).duplicates() for place in ("Point", "Cell")}
    if not any(marks.any() for marks in ghosts.values()):
        return
    for file, box in _parts(xml):
        part = None  # read only if it can mend something
        for place, is_ghost in ghosts.items():
            ours = _GridData(grid, place)
            shared = ours.box & _samples_in(box, place)
            if not (shared.size and is_ghost[here := shared.within(ours.box)].any()):
                continue
            part = part or _read_whole_part(file, box, apart, are_wanted=False)
            theirs = _GridData(part, place)
            there, sources = shared.within(theirs.box), arrays.by_name(theirs.holder)
            is_owned_there = is_ghost[here] & ~theirs.duplicates()[there]
            for name, array in arrays.by_name(ours.holder).items():
                if name in sources:
                    values = theirs.values(sources[name])[there]
                    ours.values(array)[here][is_owned_there] = values[is_owned_there]
            is_ghost[here] &= ~is_owned_there


def _text_and_bit_arrays(xml: XmlStructure) -> list[tuple[str, str]]:
    """The place ("Point" or "Cell") and the name of each text or bit array."""
    found = []
    for grid in xml.root.iterfind("*[@WholeExtent]"):
        for place in ("Point", "Cell"):
            declared = (*grid.iterfind(f"P{place}Data/*"), *grid.iterfind(f"Piece/{place}Data/*"))
            found += [(place, a.get("Name", "")) for a in declared if a.get("type") in _NO_NUMBERS]
    return list(dict.fromkeys(found))


def _read_whole_part(
    path: Path, box: Box, names: list[tuple[str, str]], are_wanted: bool = True
) -> vtkDataObject:
    """The piece in ``path`` that has the points ``box``: its arrays ``names``, or all others."""
    reader = vtk_readers.reader_for(path)
    own = (piece for _, piece in _parts(XmlStructure(path)) if piece & box == box)
    with vtk_readers.blaming_vtk(path):
        reader.UpdateInformation()
        if are_wanted:
            reader.GetPointDataArraySelection().DisableAllArrays()
            reader.GetCellDataArraySelection().DisableAllArrays()
        for place, name in names:
            getattr(reader, f"Set{place}ArrayStatus")(name, int(are_wanted))
        reader.UpdateExtent(datasets.extent_of(next(own, box)))
    return reader.GetOutputDataObject(0)


def _add_arrays_from_parts(
    grid: vtkDataSet, xml: XmlStructure, names: list[tuple[str, str]]
) -> None:
    """Give ``grid`` the arrays ``names``, from parts of it that are each read whole."""
    found: dict[tuple[str, str], tuple[arrays.ArraySpec, Array]] = {}
    for path, box in _parts(xml):
        if not (box & datasets.box_of(grid.GetExtent())).size:
            continue
        part = _read_whole_part(path, box, names)
        for place, name in names:
            whole, theirs = _GridData(grid, place).box, _GridData(part, place)
            if (array := theirs.holder.GetAbstractArray(name)) is None:
                raise FileError(f"{path} lacks the array '{name}', which its summary lists.")
            values = theirs.values(array)
            if (place, name) not in found:
                kind = object if values.dtype.kind == "U" else values.dtype
                blank = np.full((*whole.shape, values.shape[-1]), values.dtype.type(), kind)
                found[place, name] = arrays.ArraySpec.of(array, theirs.holder), blank
            _, collected = found[place, name]
            if (shared := whole & theirs.box).size:
                collected[shared.within(whole)] = values[shared.within(theirs.box)]
    for (place, _), (spec, values) in found.items():
        array = spec.holding(values.reshape(-1, *arrays.row_shape(values.shape[-1])))
        spec.attach(array, _GridData(grid, place).holder)


def _parts(xml: XmlStructure) -> list[tuple[Path, Box]]:
    """The file and the points of each of the grid's pieces."""
    pieces = list(xml.pieces()) or [(own, xml.path) for own in xml.root.iter("Piece")]
    return [(path, xml_checks.extent_of(entry)) for entry, path in pieces]


def direction_of(summary: XmlStructure) -> list[float] | None:
    """The direction matrix of a ``.pvti`` file, which VTK ignores. Its first piece's counts."""
    if (image := summary.root.find("PImageData")) is None:
        return None
    text = image.get("Direction")
    filled = (path for entry, path in summary.pieces() if xml_checks.extent_of(entry).size)
    first = next(filled, None)
    if first and (piece := XmlStructure(first).root.find("ImageData")) is not None:
        text = piece.get("Direction", text)
    if text is None:
        return None
    with blaming(summary.path, "understood", ValueError):
        if len(direction := list(map(float, text.split()))) != 9:
            raise ValueError("Direction must be nine numbers")
    return direction
