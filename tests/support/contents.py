"""All that a data object holds, as a multiset that does not depend on how it is cut into pieces."""

from collections import Counter

from vtkmodules.vtkCommonCore import vtkIdList
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON

from support.datasets import arrays_of, leaves, points_of


def contents_of(data):
    """Each cell that is no ghost with its corners' places and values; rows; and bare points."""
    found = Counter()
    for part in leaves(data):
        if part.IsA("vtkTable"):
            found.update(_rows(part.GetRowData(), part.GetNumberOfRows()))
            continue
        values = _rows(part.GetPointData(), part.GetNumberOfPoints())
        points = list(zip(map(repr, points_of(part).tolist()), values, strict=True))
        ghosts, ids = arrays_of(part.GetCellData()).get("vtkGhostType"), vtkIdList()
        for cell, row in enumerate(_rows(part.GetCellData(), part.GetNumberOfCells())):
            if ghosts is None or not ghosts[cell] & 1:
                kind = part.GetCellType(cell)
                part.GetCellPoints(cell, ids)
                corners = [points[ids.GetId(n)] for n in range(ids.GetNumberOfIds())]
                if kind == VTK_POLYHEDRON:
                    part.GetFaceStream(cell, ids)
                    corners = _faces([ids.GetId(n) for n in range(ids.GetNumberOfIds())], points)
                found[kind, row, tuple(corners)] += 1
        if not part.GetNumberOfCells():
            found.update(points)
    return found


def specs_of(data):
    """The kind of each array: where it is, its type, its components' names and its role."""
    found = set()
    for part in leaves(data):
        for place in (0, 1, 2, 6):
            holder = part.GetAttributesAsFieldData(place)
            for n in range(holder.GetNumberOfArrays() if holder else 0):
                array = holder.GetAbstractArray(n)
                names = tuple(map(array.GetComponentName, range(array.GetNumberOfComponents())))
                role = place == 2 or holder.IsArrayAnAttribute(n)
                found.add((place, array.GetName(), array.GetDataType(), names, role))
    return {form for form in found if form[1] != "vtkGhostType"}


def _rows(holder, count):
    columns = sorted(item for item in arrays_of(holder).items() if item[0] != "vtkGhostType")
    listed = [(name, values.tolist()) for name, values in columns]
    return [repr([(name, values[n]) for name, values in listed]) for n in range(count)]


def _faces(stream, points):
    faces, at = [], 1
    for _ in range(stream[0]):
        faces.append(tuple(points[n] for n in stream[at + 1 : at + 1 + stream[at]]))
        at += 1 + stream[at]
    return faces
