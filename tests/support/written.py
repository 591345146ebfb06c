"""Datasets that are awkward to write, and what a reader must find in their files."""

from collections import Counter

import numpy as np
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk

from support import datasets
from support.contents import contents_of
from support.datasets import add, add_one_by_one, arrays_of, composite, image, leaves, with_points

ODD_NAMES = ['a <b> & "c"', " two  spaces ", "line\nfeed\ttab", "é 温度", "&amp;", "a/b'c"]
TEXTS = ["", "ñ <&>", " a b ", "two\nlines, which are too long to lie within a std::string"]


def _holders(data):
    """Each place that has an array for every point, cell or row, with their number."""
    if data.IsA("vtkTable"):
        return [(data.GetRowData(), data.GetNumberOfRows())]
    return [
        (data.GetPointData(), data.GetNumberOfPoints()),
        (data.GetCellData(), data.GetNumberOfCells()),
    ]


def _numbers(holder, count, first):
    at = np.arange(first, first + count)
    add(holder, "int64", at + 2**62 + 1)
    add(holder, "uint64", at.astype(np.uint64) + np.uint64(2**63 + 1))
    add(holder, "special", np.array([np.nan, np.inf, -0.0, 0.1, 5e-324])[at % 5])
    add(holder, "vector", np.outer(at, [1, 2, 3]).astype("f4")).SetComponentName(1, "north")
    holder.GetArray("vector").GetInformation().Set(core.vtkDataArray.UNITS_LABEL(), "m/s <é>")
    for kind in (core.vtkIdTypeArray, core.vtkSignedCharArray, core.vtkUnsignedShortArray):
        add_one_by_one(holder, kind.__name__, kind, (at % 99).tolist())
    if holder.IsA("vtkDataSetAttributes"):
        holder.SetActiveScalars("uint64")
        holder.SetActiveVectors("vector")


def _names(holder, count, first):
    for name in ODD_NAMES:
        add(holder, name, np.outer(np.arange(first, first + count), [1, 2.0]))
        holder.GetArray(name).SetComponentName(0, name)
    if holder.IsA("vtkDataSetAttributes"):
        holder.SetActiveScalars(ODD_NAMES[0])


def _text(holder, count, first):
    texts = (TEXTS[n % 4] + str(n) * (n % 3) for n in range(first, first + count))
    add_one_by_one(holder, "text", core.vtkStringArray, texts)


def _bits(holder, count, first):
    add_one_by_one(
        holder, "bits", core.vtkBitArray, (n % 3 % 2 for n in range(first, first + count))
    )


def _plain(holder, count, first):
    _numbers(holder, count, first)
    _names(holder, count, first)


ARRAYS = {"plain": _plain, "text": _text, "bits": _bits}

_FAR = {"origin": (1e7 / 3, -2 / 7, 3), "spacing": (1 / 3, 1e-9 / 7, -2)}


def _slab(rank, size, **frame):
    """A grid of 3 x 2 x 7 points whose extent does not begin at 0, cut along z."""
    first, last = (6 * n // size for n in (rank, rank + 1))
    return image((3, 2, last - first + 1), start=(-3, 2, first + 5), **frame)


def _rectilinear(rank, size):
    slab = _slab(rank, size)
    ends = np.reshape(slab.GetExtent(), (3, 2))
    grid = datasets.rectilinear(*(np.arange(a, b + 1) ** 3 / 7 for a, b in ends))
    grid.SetExtent(slab.GetExtent())
    return grid


def _mesh(kinds, rank, empty=model.vtkUnstructuredGrid):
    mesh = with_points(empty(), np.random.default_rng(rank).random((27, 3)) + 1e7)
    if rank == 0:  # the ranks differ in their precision
        mesh.GetPoints().SetData(numpy_to_vtk(np.random.default_rng(0).random((27, 3), "f4"), 1))
    mesh.Allocate(9)
    for first, (kind, size) in enumerate(kinds):
        ids = [(first + n) % 27 for n in range(size)]
        if kind == model.VTK_POLYHEDRON:
            ids = [4, *(n for out in ids for n in (3, *(i for i in ids if i != out)))]
        listed = core.vtkIdList()
        for entry in ids:
            listed.InsertNextId(entry)
        mesh.InsertNextCell(kind, listed)
    return mesh


def _table(rank):
    table = model.vtkTable()
    add(table.GetRowData(), "rank", np.full(5 + rank, rank))
    return table


_SOLIDS = [(model.VTK_TETRA, 4), (model.VTK_WEDGE, 6), (model.VTK_LAGRANGE_HEXAHEDRON, 27)]
_POLYHEDRA = [(model.VTK_TETRA, 4), (model.VTK_POLYHEDRON, 4)] * 2
_SURFACE = [
    (model.VTK_VERTEX, 1),
    (model.VTK_POLY_LINE, 3),
    (model.VTK_QUAD, 4),
    (model.VTK_TRIANGLE_STRIP, 5),
]

# Each makes the piece of one rank of so many.
SHAPES = {
    "image": lambda rank, size: _slab(rank, size, **_FAR),
    "turned image": lambda rank, size: _slab(rank, size, direction=datasets.turned()),
    "plane": lambda rank, size: image((7, 1, 4), start=(0, 4, 3 * rank)),
    "rectilinear": _rectilinear,
    "curvilinear": lambda rank, size: datasets.structured(_slab(rank, size), np.sin),
    "mesh": lambda rank, size: _mesh(_SOLIDS, rank),
    "polyhedra": lambda rank, size: _mesh(_POLYHEDRA if rank != 1 else _SOLIDS, rank),
    "polydata": lambda rank, size: _mesh(_SURFACE, rank, model.vtkPolyData),
    "points": lambda rank, size: _mesh([], rank, model.vtkPolyData),
    "table": lambda rank, size: _table(rank),
}


def piece_of(shape, arrays, rank, size):
    """The pieces of a grid have the same values on the points that they share."""
    data = SHAPES[shape](rank, size)
    for place, (holder, count) in enumerate(_holders(data)):
        first = rank
        if hasattr(data, "GetExtent"):
            lowest, highest = data.GetExtent()[4:]
            first = lowest * count // (highest - lowest + 1 - place)
        ARRAYS[arrays](holder, count, first)
    ARRAYS[arrays](data.GetFieldData(), 3, 0)
    return data


def tree_of(arrays, rank, size):
    """A nested composite with every shape, an empty block, names and field data."""
    parts = [piece_of(shape, arrays, rank, size) for shape in SHAPES]
    tree = composite([composite(parts[:3]), None, *parts[3:]])
    tree.GetMetaData(0).Set(tree.NAME(), ODD_NAMES[0])
    ARRAYS[arrays](tree.GetFieldData(), 2, 7)
    return tree


def save(file, parts):
    """Write VTK's XML from as many simulated ranks as there are ``parts``."""
    from parablocks.io.vtk.xml_writing import write_xml
    from virtual import Machine  # which ParaView's Python need not have

    Machine(len(parts), lambda group: write_xml(group, file, parts[group.rank]))


def facts_of(data):
    """What must survive a file. Facts of several ranks' pieces are joined by ``joined``."""
    arrays = set()
    for part in leaves(data):
        for place, (holder, count) in enumerate(_holders(part)):
            arrays |= {(place, *form) for form in _specs(holder) if count}
    fields = {
        (part is data, name, repr(values.tolist()))
        for part in [data, *leaves(data)]
        for name, values in arrays_of(part.GetFieldData()).items()
    }
    return {"contents": contents_of(data), "arrays": arrays, "fields": fields}


def joined(shares):
    return {
        "contents": sum((share["contents"] for share in shares), Counter()),
        **{key: set().union(*(share[key] for share in shares)) for key in ("arrays", "fields")},
    }


def _specs(holder):
    for n in range(holder.GetNumberOfArrays()):
        array = holder.GetAbstractArray(n)
        names = tuple(map(array.GetComponentName, range(array.GetNumberOfComponents())))
        kind = "bit" if array.IsA("vtkBitArray") else datasets.values_of(array).dtype.str[:3]
        if array.GetName() != "vtkGhostType":
            role = holder.IsArrayAnAttribute(n)
            units = array.GetInformation().Get(core.vtkDataArray.UNITS_LABEL())
            yield array.GetName(), "text" if "U" in kind else kind, names, role, units
