"""Reading a grid from VTK's XML, where its readers go wrong.

When they put a grid together from parts, or take a part of one, they copy text and bit arrays as if
those were plain numbers, which corrupts memory. Where parts overlap, they may take a ghost in place
of its owner. And the reader of ``.pvti`` files ignores the direction.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks.base.files import FileError, blaming
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Box, Group
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.xml_checks import extent_of
from parablocks.io.vtk.xml_outline import Outline, outline_of

_NO_NUMBERS = ("String", "Bit")


def read_grid(group: Group, outline: Outline, reader: Any, time: float | None) -> Any:
    """This rank's piece of the grid that ``reader`` is set to."""
    path = outline.path
    is_read_whole = group.size == 1 and [file for file, _ in _parts(outline)] == [path]
    apart = [] if is_read_whole else _text_and_bit_arrays(outline)
    if apart:
        with vtk_readers.blaming_vtk(path):
            reader.UpdateInformation()
        for place, name in apart:
            getattr(reader, f"Set{place}ArrayStatus")(name, 0)
    grid = vtk_readers.read_piece(group, path, reader, time)
    if not is_read_whole:
        _replace_ghosts(grid, outline, apart)
    if apart:
        collected = _ArraysOfParts(grid, apart)
        for file, box in _parts(outline):
            if (box & _samples(grid, "Point")).size:
                collected.take(_read_whole_part(file, box, apart), file)
        collected.attach()
    if direction := direction_of(outline):
        grid.SetDirectionMatrix(direction)
    return grid


def _replace_ghosts(grid: Any, outline: Outline, apart: list[tuple[str, str]]) -> None:
    """Give the samples that came from one part's ghosts the values of the part that owns them."""
    is_ghost = {place: _duplicates(grid, place) for place in ("Point", "Cell")}
    if not any(marks.any() for marks in is_ghost.values()):
        return
    for file, box in _parts(outline):
        shared = {place: _samples(grid, place) & _samples_in(box, place) for place in is_ghost}
        wanted = (
            is_ghost[p][some.within(_samples(grid, p))] for p, some in shared.items() if some.size
        )
        if not any(marks.any() for marks in wanted):
            continue
        part = _read_whole_part(file, box, apart, are_wanted=False)
        for place, some in shared.items():
            here, there = (some.within(_samples(data, place)) for data in (grid, part))
            is_owned_there = is_ghost[place][here] & ~_duplicates(part, place)[there]
            theirs = arrays.by_name(getattr(part, f"Get{place}Data")())
            for name, array in arrays.by_name(getattr(grid, f"Get{place}Data")()).items():
                if some.size and name in theirs:
                    values = _on_grid(theirs[name], part, place)[there]
                    _on_grid(array, grid, place)[here][is_owned_there] = values[is_owned_there]
            is_ghost[place][here] &= ~is_owned_there


def _duplicates(grid: Any, place: str) -> Array:
    marks = arrays.flags(getattr(grid, f"Get{place}Data")(), vtkDataSetAttributes.DUPLICATECELL)
    shape = _samples(grid, place).shape
    return np.zeros(shape, bool) if marks is None else marks.reshape(shape)


def _on_grid(array: Any, grid: Any, place: str) -> Array:
    return arrays.to_numpy(array).reshape(*_samples(grid, place).shape, -1)


def _text_and_bit_arrays(outline: Outline) -> list[tuple[str, str]]:
    """The place ("Point" or "Cell") and the name of each text or bit array."""
    found = []
    for grid in outline.root.iterfind("*[@WholeExtent]"):
        for place in ("Point", "Cell"):
            declared = (*grid.iterfind(f"P{place}Data/*"), *grid.iterfind(f"Piece/{place}Data/*"))
            found += [(place, a.get("Name", "")) for a in declared if a.get("type") in _NO_NUMBERS]
    return list(dict.fromkeys(found))


def _parts(outline: Outline) -> list[tuple[Path, Box]]:
    """The file and the points of each of the grid's pieces."""
    pieces = list(outline.pieces()) or [(own, outline.path) for own in outline.root.iter("Piece")]
    return [(path, extent_of(entry)) for entry, path in pieces]


def _read_whole_part(
    path: Path, box: Box, names: list[tuple[str, str]], are_wanted: bool = True
) -> Any:
    """The piece in ``path`` that has the points ``box``: its arrays ``names``, or all others."""
    reader = vtk_readers.reader_for(path)
    own = (piece for _, piece in _parts(outline_of(path)) if piece & box == box)
    with vtk_readers.blaming_vtk(path):
        reader.UpdateInformation()
        if are_wanted:
            reader.GetPointDataArraySelection().DisableAllArrays()
            reader.GetCellDataArraySelection().DisableAllArrays()
        for place, name in names:
            getattr(reader, f"Set{place}ArrayStatus")(name, int(are_wanted))
        reader.UpdateExtent(datasets.extent_of(next(own, box)))
    return reader.GetOutputDataObject(0)


class _ArraysOfParts:
    """Collects the arrays ``names`` of ``grid`` from parts of it that were read whole."""

    def __init__(self, grid: Any, names: list[tuple[str, str]]) -> None:
        self._grid, self._names = grid, names
        self._found: dict[tuple[str, str], tuple[ArraySpec, Array]] = {}

    def take(self, part: Any, path: Path) -> None:
        for place, name in self._names:
            holder = getattr(part, f"Get{place}Data")()
            if (array := holder.GetAbstractArray(name)) is None:
                raise FileError(f"{path} lacks the array '{name}', which its summary lists.")
            whole, own = _samples(self._grid, place), _samples(part, place)
            values = arrays.to_numpy(array).reshape(*own.shape, -1)
            if (place, name) not in self._found:
                kind = object if values.dtype.kind == "U" else values.dtype
                blank = np.full((*whole.shape, values.shape[-1]), values.dtype.type(), kind)
                self._found[place, name] = ArraySpec.of(array, holder), blank
            if (shared := whole & own).size:
                self._found[place, name][1][shared.within(whole)] = values[shared.within(own)]

    def attach(self) -> None:
        for (place, _), (spec, values) in self._found.items():
            array = spec.holding(values.reshape(-1, *arrays.row_shape(values.shape[-1])))
            spec.attach(array, getattr(self._grid, f"Get{place}Data")())


def _samples(grid: Any, place: str) -> Box:
    return _samples_in(datasets.box_of(grid.GetExtent()), place)


def _samples_in(points: Box, place: str) -> Box:
    return points if place == "Point" else cells_in(points)


def direction_of(summary: Outline) -> list[float] | None:
    """That which the first piece of an image states, or else its summary."""
    image = summary.root.find("PImageData")
    if image is None:
        return None
    text = image.get("Direction")
    first = next((path for entry, path in summary.pieces() if extent_of(entry).size), None)
    if first and (piece := outline_of(first).root.find("ImageData")) is not None:
        text = piece.get("Direction", text)
    if text is None:
        return None
    with blaming(summary.path, "understood", ValueError):
        direction = list(map(float, text.split()))
        if len(direction) != 9:
            raise ValueError("Direction must be nine numbers")
    return direction
