"""Reading a grid from VTK's XML, where its readers go wrong.

When they put a grid together from parts, or take a part of one, they copy text and bit arrays as if
those were plain numbers, which corrupts memory. Where parts overlap, they may take a ghost in place
of its owner. And the reader of ``.pvti`` files ignores the direction.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkDataSetAttributes
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError, blaming
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Box, Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.xml_checks import extent_of
from parablocks.io.vtk.xml_structure import XmlStructure, structure_of

_NO_NUMBERS = ("String", "Bit")


def read_grid(
    group: Group, xml: XmlStructure, reader: vtkAlgorithm, time: float | None
) -> vtkDataObject:
    """This rank's piece of the grid that ``reader`` is set to."""
    path = xml.path
    is_read_whole = group.size == 1 and [file for file, _ in _parts(xml)] == [path]
    apart = [] if is_read_whole else _text_and_bit_arrays(xml)
    if apart:
        with vtk_readers.blaming_vtk(path):
            reader.UpdateInformation()
        for place, name in apart:
            getattr(reader, f"Set{place}ArrayStatus")(name, 0)
    grid = vtk_readers.read_piece(group, path, reader, time)
    if not is_read_whole:
        _replace_ghosts(grid, xml, apart)
    if apart:
        _add_arrays_from_parts(grid, xml, apart)
    if direction := direction_of(xml):
        grid.SetDirectionMatrix(direction)
    return grid


def _replace_ghosts(grid: vtkDataSet, xml: XmlStructure, apart: list[tuple[str, str]]) -> None:
    """Give the samples that came from one part's ghosts the values of the part that owns them."""
    is_ghost = {place: _duplicates(grid, place) for place in ("Point", "Cell")}
    if not any(marks.any() for marks in is_ghost.values()):
        return
    for file, box in _parts(xml):
        shared = {place: _samples(grid, place) & _samples_in(box, place) for place in is_ghost}
        wanted = (is_ghost[p][b.within(_samples(grid, p))] for p, b in shared.items() if b.size)
        if not any(marks.any() for marks in wanted):
            continue
        part = _read_whole_part(file, box, apart, are_wanted=False)
        for place, some in shared.items():
            here, there = (some.within(_samples(data, place)) for data in (grid, part))
            is_owned_there = is_ghost[place][here] & ~_duplicates(part, place)[there]
            theirs = arrays.by_name(_data(part, place))
            for name, array in arrays.by_name(_data(grid, place)).items():
                if some.size and name in theirs:
                    values = _on_grid(theirs[name], part, place)[there]
                    _on_grid(array, grid, place)[here][is_owned_there] = values[is_owned_there]
            is_ghost[place][here] &= ~is_owned_there


def _duplicates(grid: vtkDataSet, place: str) -> Array:
    marks = arrays.flags(_data(grid, place), vtkDataSetAttributes.DUPLICATECELL)
    shape = _samples(grid, place).shape
    return np.zeros(shape, bool) if marks is None else marks.reshape(shape)


def _on_grid(array: vtkAbstractArray, grid: vtkDataSet, place: str) -> Array:
    return arrays.to_numpy(array).reshape(*_samples(grid, place).shape, -1)


def _text_and_bit_arrays(xml: XmlStructure) -> list[tuple[str, str]]:
    """The place ("Point" or "Cell") and the name of each text or bit array."""
    found = []
    for grid in xml.root.iterfind("*[@WholeExtent]"):
        for place in ("Point", "Cell"):
            declared = (*grid.iterfind(f"P{place}Data/*"), *grid.iterfind(f"Piece/{place}Data/*"))
            found += [(place, a.get("Name", "")) for a in declared if a.get("type") in _NO_NUMBERS]
    return list(dict.fromkeys(found))


def _parts(xml: XmlStructure) -> list[tuple[Path, Box]]:
    """The file and the points of each of the grid's pieces."""
    pieces = list(xml.pieces()) or [(own, xml.path) for own in xml.root.iter("Piece")]
    return [(path, extent_of(entry)) for entry, path in pieces]


def _read_whole_part(
    path: Path, box: Box, names: list[tuple[str, str]], are_wanted: bool = True
) -> vtkDataObject:
    """The piece in ``path`` that has the points ``box``: its arrays ``names``, or all others."""
    reader = vtk_readers.reader_for(path)
    own = (piece for _, piece in _parts(structure_of(path)) if piece & box == box)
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
    found: dict[tuple[str, str], tuple[ArraySpec, Array]] = {}
    for path, box in _parts(xml):
        if not (box & _samples(grid, "Point")).size:
            continue
        part = _read_whole_part(path, box, names)
        for place, name in names:
            if (array := _data(part, place).GetAbstractArray(name)) is None:
                raise FileError(f"{path} lacks the array '{name}', which its summary lists.")
            whole, own = _samples(grid, place), _samples(part, place)
            values = _on_grid(array, part, place)
            if (place, name) not in found:
                kind = object if values.dtype.kind == "U" else values.dtype
                blank = np.full((*whole.shape, values.shape[-1]), values.dtype.type(), kind)
                found[place, name] = ArraySpec.of(array, _data(part, place)), blank
            _, collected = found[place, name]
            if (shared := whole & own).size:
                collected[shared.within(whole)] = values[shared.within(own)]
    for (place, _), (spec, values) in found.items():
        array = spec.holding(values.reshape(-1, *arrays.row_shape(values.shape[-1])))
        spec.attach(array, _data(grid, place))


def _data(grid: vtkDataSet, place: str) -> vtkDataSetAttributes:
    return datasets.attributes(grid, on_cells=place == "Cell")


def _samples(grid: vtkDataSet, place: str) -> Box:
    return _samples_in(datasets.box_of(grid.GetExtent()), place)


def _samples_in(points: Box, place: str) -> Box:
    return points if place == "Point" else cells_in(points)


def direction_of(summary: XmlStructure) -> list[float] | None:
    """The direction matrix that an image's first piece states, or else its summary."""
    image = summary.root.find("PImageData")
    if image is None:
        return None
    text = image.get("Direction")
    first = next((path for entry, path in summary.pieces() if extent_of(entry).size), None)
    if first and (piece := structure_of(first).root.find("ImageData")) is not None:
        text = piece.get("Direction", text)
    if text is None:
        return None
    with blaming(summary.path, "understood", ValueError):
        direction = list(map(float, text.split()))
        if len(direction) != 9:
            raise ValueError("Direction must be nine numbers")
    return direction
