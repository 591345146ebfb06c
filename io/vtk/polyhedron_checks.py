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
from parablocks.io.vtk.xml_arrays import read_integers
from parablocks.io.vtk.xml_checks import XmlStructure, count_in

_STREAM = "faceoffsets", "faces"
_LISTS = "polyhedron_offsets", "polyhedron_to_faces", "face_offsets", "face_connectivity"


def has_polyhedra(xml: XmlStructure) -> bool:
    return any(a.get("Name") in _STREAM + _LISTS for a in xml.root.iterfind("*/Piece/Cells/*"))


def require_sound_faces(xml: XmlStructure, piece: Element) -> None:
    """Check the polyhedra in one ``piece`` of an XML file, if it has any."""
    named = {array.get("Name", ""): array for array in piece.iterfind("Cells/*")}
    path, cells = xml.path, count_in(piece, "NumberOfCells")
    points = count_in(piece, "NumberOfPoints")

    def read(name: str, count: int) -> Array:
        if name not in named:
            raise damaged(path, f"its polyhedra lack the array '{name}'")
        return read_integers(xml, named[name], count)

    def members(offsets: str, ids: str, count: int) -> Array:
        """The members of ``count`` lists, which end at the array ``offsets``."""
        ends = np.append(0, read(offsets, count))
        if (ends[1:] < ends[:-1]).any():
            raise _out_of_order(path, offsets)
        return read(ids, int(ends[-1]))

    if cells and named.keys() >= set(_STREAM):
        stops = read("faceoffsets", cells)
        ends = np.append(0, stops[stops >= 0])  # other cells have -1
        if ends.any():
            if (ends[1:] <= ends[:-1]).any():
                raise _out_of_order(path, "faceoffsets")
            require_sound_stream(path, read("faces", int(ends[-1])), ends[:-1], ends[1:], points)
    if cells and named.keys() & _LISTS:
        faces = members("polyhedron_offsets", "polyhedron_to_faces", cells)
        if faces.min(initial=0) < 0:
            raise damaged(path, f"a polyhedron has the face {faces.min()}")
        corners = members("face_offsets", "face_connectivity", int(faces.max(initial=-1)) + 1)
        _require_points(path, corners, points)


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
    is_in_polyhedron = starts.searchsorted(suspects, "right") > stops.searchsorted(
        suspects, "right"
    )
    _require_points(path, stream[suspects[is_in_polyhedron]], points)


def _require_points(path: Path, ids: Array, points: int) -> None:
    if len(wrong := ids[(ids < 0) | (ids >= points)]):
        raise damaged(path, f"a face of a polyhedron has the point {wrong[0]}, of only {points:,}")


def _out_of_order(path: Path, name: str) -> FileError:
    return damaged(path, f"the array '{name}' is out of order")
