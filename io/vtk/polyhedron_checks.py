"""Whether the faces that a file gives its polyhedra make sense. VTK's readers crash if they do not.

The legacy format, and XML before VTK 9.4, have a *face stream*. For each polyhedron it has the
number of faces, and then each face's number of points followed by those points. Later XML has two
lists instead: the points of each face, and the faces of each cell.
"""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from parablocks.base.files import FileError, damaged
from parablocks.base.types import Array
from parablocks.bridge.cell_arrays import Lists
from parablocks.io.vtk.xml_arrays import read_integers
from parablocks.io.vtk.xml_checks import XmlStructure, count_in

_STREAM = "faceoffsets", "faces"
_LISTS = "polyhedron_offsets", "polyhedron_to_faces", "face_offsets", "face_connectivity"


def has_polyhedra(xml: XmlStructure) -> bool:
    return any(a.get("Name") in _STREAM + _LISTS for a in xml.root.iterfind("*/Piece/Cells/*"))


def require_sound_faces(xml: XmlStructure, piece: Element) -> None:
    """Check the polyhedra in one ``piece`` of an XML file, if it has any."""
    names = _names_in(piece)
    if names >= set(_STREAM):
        stops = _read(xml, piece, "faceoffsets", count_in(piece, "NumberOfCells"))
        ends = np.append(0, stops[stops >= 0])  # other cells have -1
        if ends.any():
            if (ends[1:] <= ends[:-1]).any():
                raise _out_of_order(xml.path, "faceoffsets")
            stream = _read(xml, piece, "faces", int(ends[-1]))
            points = count_in(piece, "NumberOfPoints")
            require_sound_stream(xml.path, stream, ends[:-1], ends[1:], points)
    if names & set(_LISTS):
        face_lists(xml, piece)


def face_lists(xml: XmlStructure, piece: Element) -> tuple[Lists, Lists]:
    """The points of each face and the faces of each cell, checked, from the XML of VTK 9.4."""
    cells = count_in(piece, "NumberOfCells")
    if not _names_in(piece) & set(_LISTS):
        nothing = np.zeros(0, np.int64)
        return (np.zeros(1, np.int64), nothing), (np.zeros(cells + 1, np.int64), nothing)
    cell_faces = _, members = _lists(xml, piece, "polyhedron_offsets", "polyhedron_to_faces", cells)
    if members.min(initial=0) < 0:
        raise damaged(xml.path, f"a polyhedron has the face {members.min()}")
    count = int(members.max(initial=-1)) + 1
    faces = _, corners = _lists(xml, piece, "face_offsets", "face_connectivity", count)
    _require_points(xml.path, corners, count_in(piece, "NumberOfPoints"))
    return faces, cell_faces


def require_sound_stream(
    path: Path, stream: Array, starts: Array, stops: Array, points: int
) -> None:
    """Check a face stream, in which the polyhedra lie from ``starts`` to ``stops``."""
    if (starts == stops).any():
        raise damaged(path, "a polyhedron has no faces")
    is_count = np.zeros(len(stream), bool)  # of faces or of points, and so no point itself
    is_count[starts] = True
    at, ends, faces_left = starts + 1, stops, stream[starts]
    while len(at):  # the first face of every polyhedron, then the second, and so on
        has_more = at < ends
        if (faces_left[~has_more] != 0).any():
            raise damaged(path, "a polyhedron has another number of faces than it claims")
        at, ends, faces_left = at[has_more], ends[has_more], faces_left[has_more] - 1
        is_count[at] = True
        sizes = stream[at]
        if len(wrong := sizes[(sizes < 0) | (sizes >= ends - at)]):
            raise damaged(path, f"a face of a polyhedron claims {wrong[0]:,} points, and has fewer")
        at = at + 1 + sizes
    suspects = np.flatnonzero(((stream < 0) | (stream >= points)) & ~is_count)
    begun, ended = starts.searchsorted(suspects, "right"), stops.searchsorted(suspects, "right")
    _require_points(path, stream[suspects[begun > ended]], points)  # those within a polyhedron


def _names_in(piece: Element) -> set[str]:
    return {array.get("Name", "") for array in piece.iterfind("Cells/*")}


def _read(xml: XmlStructure, piece: Element, name: str, count: int) -> Array:
    if (array := piece.find(f"Cells/*[@Name='{name}']")) is None:
        raise damaged(xml.path, f"its polyhedra lack the array '{name}'")
    return read_integers(xml, array, count)


def _lists(xml: XmlStructure, piece: Element, ends: str, members: str, count: int) -> Lists:
    """``count`` lists, from the arrays of their ``ends`` and of their ``members``."""
    offsets = np.append(0, _read(xml, piece, ends, count))
    if (offsets[1:] < offsets[:-1]).any():
        raise _out_of_order(xml.path, ends)
    return offsets, _read(xml, piece, members, int(offsets[-1]))


def _require_points(path: Path, ids: Array, points: int) -> None:
    if len(wrong := ids[(ids < 0) | (ids >= points)]):
        raise damaged(path, f"a face of a polyhedron has the point {wrong[0]}, of only {points:,}")


def _out_of_order(path: Path, name: str) -> FileError:
    return damaged(path, f"the array '{name}' is out of order")
