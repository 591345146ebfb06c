"""Small VTK datasets of every kind, made without Parablocks; and their pieces."""

import numpy as np
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkExtentTranslator
from vtkmodules.vtkFiltersCore import vtkAppendFilter

SHAPE = (9, 7, 6)


def add(data, name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    data.AddArray(array)
    return array


def add_one_by_one(data, name, kind, values):
    array = kind()
    array.SetName(name)
    for value in values:
        array.InsertNextValue(value)
    data.AddArray(array)


def values_of(array):
    if array.IsA("vtkDataArray") and not array.IsA("vtkBitArray"):
        return vtk_to_numpy(array)
    return np.array([array.GetValue(n) for n in range(array.GetNumberOfValues())])


def arrays_of(data):
    found = map(data.GetAbstractArray, range(data.GetNumberOfArrays()))
    return {array.GetName(): values_of(array) for array in found}


def points_of(dataset):
    if dataset.IsA("vtkPointSet") and dataset.GetNumberOfPoints():
        return vtk_to_numpy(dataset.GetPoints().GetData())
    return np.reshape([dataset.GetPoint(n) for n in range(dataset.GetNumberOfPoints())], (-1, 3))


def cell_centres(grid):
    corners = (grid.GetCell(n).GetPoints().GetData() for n in range(grid.GetNumberOfCells()))
    return np.array([vtk_to_numpy(points).mean(axis=0) for points in corners])


def with_points(dataset, places):
    points = core.vtkPoints()
    points.SetData(numpy_to_vtk(np.array(places, float).reshape(-1, 3), deep=True))
    dataset.SetPoints(points)
    return dataset


def cloud(places):
    return with_points(model.vtkPolyData(), places)


def image(dimensions=SHAPE, origin=(0, 0, 0), spacing=(1, 1, 1), start=(0, 0, 0), direction=None):
    grid = model.vtkImageData()
    grid.SetExtent([end for a, n in zip(start, dimensions, strict=True) for end in (a, a + n - 1)])
    grid.SetOrigin(origin)
    grid.SetSpacing(spacing)
    if direction is not None:
        grid.SetDirectionMatrix(np.ravel(direction).tolist())
    return grid


def rectilinear(*ticks):
    grid = model.vtkRectilinearGrid()
    grid.SetDimensions(*map(len, ticks))
    for axis, values in zip("XYZ", ticks, strict=True):
        getattr(grid, f"Set{axis}Coordinates")(numpy_to_vtk(np.array(values, float), deep=True))
    return grid


def structured(grid, warp=lambda points: points):
    warped = model.vtkStructuredGrid()
    warped.SetExtent(grid.GetExtent())
    return with_points(warped, warp(points_of(grid)))


def explicit(grid):
    append = vtkAppendFilter()
    append.AddInputData(structured(grid))
    append.Update()
    explicit_grid = model.vtkExplicitStructuredGrid()
    explicit_grid.SetExtent(grid.GetExtent())
    explicit_grid.SetPoints(append.GetOutput().GetPoints())
    explicit_grid.SetCells(append.GetOutput().GetCells())
    return explicit_grid


def mesh(kinds, empty=model.vtkUnstructuredGrid):
    """Cells of the given (type, size) on random points, some of which stay unused."""
    random = np.random.default_rng(3)
    made = with_points(empty(), random.random((150, 3)))
    made.Allocate(100)
    for kind, size in kinds:
        for _ in range(140 // len(kinds)):
            ids = (random.integers(130) + random.permutation(10)[:size]).tolist()
            if kind == model.VTK_POLYHEDRON:
                stream = core.vtkIdList()
                faces = [(3, *ids[:n], *ids[n + 1 :]) for n in range(4)]
                for entry in (4, *np.ravel(faces).tolist()):
                    stream.InsertNextId(entry)
                made.InsertNextCell(kind, stream)
            else:
                made.InsertNextCell(kind, size, ids)
    return made


def uneven(count):
    return np.cumsum(0.5 + np.arange(count) % 3 * 0.4)


def turned(angle=0.5):
    c, s = np.cos(angle), np.sin(angle)
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]) @ [[1, 0, 0], [0, c, -s], [0, s, c]]


_SOLIDS = [(model.VTK_TETRA, 4), (model.VTK_WEDGE, 6), (model.VTK_QUADRATIC_TETRA, 10)]
_SURFACE = [(model.VTK_TRIANGLE, 3), (model.VTK_QUAD, 4), (model.VTK_POLYGON, 6)]
_STROKES = [(model.VTK_VERTEX, 1), (model.VTK_LINE, 2), (model.VTK_POLY_LINE, 5)]

KINDS = {
    "image": lambda: image(origin=(1, -2, 3), spacing=(0.5, 1, 2), start=(-3, 2, 0)),
    "long image": lambda: image((131, 3, 4)),
    "turned image": lambda: image(direction=turned()),
    "xy plane": lambda: image((9, 8, 1)),
    "xz plane": lambda: image((9, 1, 8)),
    "yz plane": lambda: image((1, 9, 8)),
    "line": lambda: image((1, 70, 1)),
    "rectilinear": lambda: rectilinear(*map(uneven, SHAPE)),
    "curvilinear": lambda: structured(image(), lambda p: p + 0.05 * (p[:, ::-1] % 5 - 2) ** 2),
    "sheet": lambda: structured(image((8, 1, 9))),
    "explicit": lambda: explicit(image()),
    "unstructured": lambda: mesh(_STROKES + _SURFACE + _SOLIDS),
    "polyhedra": lambda: mesh([(model.VTK_TETRA, 4), (model.VTK_POLYHEDRON, 4)]),
    "polydata": lambda: mesh(
        [*_STROKES, *_SURFACE, (model.VTK_TRIANGLE_STRIP, 5)], model.vtkPolyData
    ),
    "polygons": lambda: polygons(mesh(_SURFACE, model.vtkPolyData)),
}


def polygons(built):
    """As a reader leaves them: without the table of cells that inserting builds."""
    bare = model.vtkPolyData()
    bare.SetPoints(built.GetPoints())
    bare.SetPolys(built.GetPolys())
    return bare


def filled(dataset):
    """``dataset`` with arrays of many kinds on its points and cells. Values lie in 0 to 1."""
    random = np.random.default_rng(5)
    for data, count in (
        (dataset.GetPointData(), dataset.GetNumberOfPoints()),
        (dataset.GetCellData(), dataset.GetNumberOfCells()),
    ):
        add(data, "id", np.arange(count))
        add(data, "value", random.integers(0, 17, count).astype(np.float32) / 16)
        add(data, "vector", random.random((count, 3))).SetComponentName(1, "north")
        add(data, 'short, <"odd"> é', random.integers(0, 99, (count, 5)).astype(np.int16))
        add_one_by_one(data, "text", core.vtkStringArray, (f"ñ{n}" for n in range(count)))
        data.SetActiveVectors("vector")
    dataset.GetPointData().SetActiveScalars("value")
    add(dataset.GetFieldData(), "time", [1.5])
    return dataset


def writable(dataset):
    """``filled``, but for the arrays that VTK's own writers and readers garble."""
    for data in (filled(dataset).GetPointData(), dataset.GetCellData()):
        data.RemoveArray("text")
        data.RemoveArray('short, <"odd"> é')
    return dataset


def piece(dataset, number, count, ghosts=0):
    """One of ``count`` pieces, as a parallel reader gives them."""
    part = dataset.NewInstance()
    if dataset.GetExtentType() != model.VTK_3D_EXTENT:
        return _some_cells(dataset, number, count)
    translator = vtkExtentTranslator()
    translator.SetWholeExtent(dataset.GetExtent())
    translator.SetNumberOfPieces(count)
    translator.SetPiece(number)
    if translator.PieceToExtent():
        own = translator.GetExtent()
        translator.SetGhostLevel(ghosts)
        translator.PieceToExtent()
        part.DeepCopy(dataset)
        part.Crop(translator.GetExtent())
        if ghosts:
            part.GenerateGhostArray(list(own))
    return part


def _some_cells(dataset, number, count):
    from vtkmodules.all import vtkExtractCells

    extract, cells = vtkExtractCells(), dataset.GetNumberOfCells()
    extract.SetInputData(dataset)
    extract.AddCellRange(cells * number // count, cells * (number + 1) // count - 1)
    extract.Update()
    return extract.GetOutput()


def composite(parts, kind=model.vtkMultiBlockDataSet):
    tree = kind()
    for number, part in enumerate(parts):
        (tree.SetBlock if tree.IsA("vtkMultiBlockDataSet") else tree.SetPartition)(number, part)
    return tree


def leaves(data):
    if not data.IsA("vtkCompositeDataSet"):
        return [data]
    place, found = data.NewIterator(), []
    place.InitTraversal()
    while not place.IsDoneWithTraversal():
        found.append(place.GetCurrentDataObject())
        place.GoToNextItem()
    return found


# The ways in which a dataset reaches the ranks.
SPLITS = {
    "pieces": lambda whole, rank, size: piece(whole, rank, size),
    "first rank": lambda whole, rank, size: whole if rank == 0 else whole.NewInstance(),
    "every rank": lambda whole, rank, size: whole,
    "two pieces": lambda whole, rank, size: (
        piece(whole, size - 1 - rank, min(2, size)) if rank >= size - 2 else whole.NewInstance()
    ),
    "composite": lambda whole, rank, size: composite(
        [piece(whole, n, 5) if n % size == rank else None for n in range(5)]
    ),
}
