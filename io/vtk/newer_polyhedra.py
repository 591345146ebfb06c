"""Polyhedra from the XML of VTK 9.4 and later, whose faces the readers of ParaView 5 leave out."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkDataObject, vtkUnstructuredGrid

from parablocks.bridge import cell_arrays, polyhedra, tables
from parablocks.bridge.vtk_version import VTK_VERSION
from parablocks.comm import Group
from parablocks.io.vtk.block_indices import indexed_blocks
from parablocks.io.vtk.polyhedron_checks import face_lists
from parablocks.io.vtk.xml_checks import XmlStructure, count_in

_IS_NEEDED = VTK_VERSION < (9, 4)


def restore_faces(group: Group, xml: XmlStructure, data: vtkDataObject) -> None:
    """Give the polyhedra in this rank's ``data``, which VTK has read from ``xml``, their faces."""
    if not _IS_NEEDED:
        return
    if data.IsA("vtkUnstructuredGrid"):
        pieces = xml.root.findall("UnstructuredGrid/Piece")
        readers = min(group.size, len(pieces))  # as VTK deals them out
        if group.rank < readers:
            first, last = (len(pieces) * rank // readers for rank in (group.rank, group.rank + 1))
            _restore_in_mesh(xml, pieces[first:last], data)
    else:
        for top in xml.root:
            for file, mesh in _meshes_in(xml.path.parent, top, data):
                restore_faces(Group(), XmlStructure(file), mesh)


def _meshes_in(
    folder: Path, element: Element, composite: vtkDataObject
) -> Iterator[tuple[Path, vtkUnstructuredGrid]]:
    """This rank's meshes in ``composite``, each with the file that ``element`` names for it."""
    for index, entry in indexed_blocks(element):
        if (child := _child(composite, index)) is None:
            continue
        if not (name := entry.get("file")):
            yield from _meshes_in(folder, entry, child)
        elif name.lower().endswith(".vtu"):
            yield folder / name, child


def _child(composite: vtkDataObject, index: int) -> vtkDataObject | None:
    if composite.IsA("vtkMultiBlockDataSet"):
        return composite.GetBlock(index)
    if composite.IsA("vtkPartitionedDataSetCollection"):
        return composite.GetPartitionedDataSet(index)
    if composite.IsA("vtkPartitionedDataSet"):
        return composite.GetPartitionAsDataObject(index)
    return None


def _restore_in_mesh(xml: XmlStructure, pieces: list[Element], mesh: vtkUnstructuredGrid) -> None:
    """``mesh`` has the points and the cells of ``pieces``, one after the other."""
    if all(piece.find("Cells/*[@Name='face_connectivity']") is None for piece in pieces):
        return
    faces, cell_faces, points_before, faces_before = [], [], 0, 0
    for piece in pieces:
        (face_offsets, corners), (cell_offsets, members) = face_lists(xml, piece)
        faces.append((face_offsets, corners + points_before))
        cell_faces.append((cell_offsets, members + faces_before))
        points_before += count_in(piece, "NumberOfPoints")
        faces_before += len(face_offsets) - 1
    types, cells = mesh.GetCellTypesArray(), mesh.GetCells()
    polyhedra.set_cells(mesh, types, cells, _end_to_end(faces), _end_to_end(cell_faces))


def _end_to_end(parts: list[cell_arrays.Lists]) -> vtkCellArray:
    sizes = np.concatenate([np.diff(offsets) for offsets, _ in parts])
    ids = np.concatenate([ids for _, ids in parts])
    return tables.cells_of(np.append(0, np.cumsum(sizes)), ids)
