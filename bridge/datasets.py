"""The datasets inside a data object, which may be a composite, and what they have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkImageData, vtkMultiBlockDataSet

from parablocks.analysis.threshold import Bits, GridCells, MeshCells
from parablocks.base.types import Flags, Floats
from parablocks.bridge import arrays
from parablocks.comm import Box, Group, InputError
from parablocks.datamodel.grid import Grid

_CONVERTERS = {
    "vtkTable": "Table To Points",
    "vtkHyperTreeGrid": "Hyper Tree Grid To Unstructured Grid",
    "vtkMolecule": "Molecule To Lines",
}


def parts_of(data: Any) -> list[Any]:
    """All that a composite holds, of whatever kind; or else ``data`` itself."""
    return [at.GetCurrentDataObject() for at in _walk(data)] if is_composite(data) else [data]


def leaves(data: Any) -> list[Any]:
    """The datasets in ``data`` that have points."""
    parts = parts_of(data)
    for part in parts:
        if not part.IsA("vtkDataSet"):
            converter = next((f for kind, f in _CONVERTERS.items() if part.IsA(kind)), None)
            remedy = f" Apply '{converter}' first." if converter else ""
            raise InputError(f"The input holds a {part.GetClassName()}, not a dataset.{remedy}")
    return [part for part in parts if part.GetNumberOfPoints()]


def populated(group: Group, data: Any) -> list[Any]:
    """This rank's ``leaves``. Refuses an input that is empty on every rank. Collective."""
    datasets = leaves(data)
    if not group.any(datasets):
        raise InputError("The input is empty: no rank has any points. Check what feeds it.")
    return datasets


def is_composite(data: Any) -> bool:
    return bool(data.IsA("vtkCompositeDataSet"))


def is_amr(data: Any) -> bool:
    return bool(data.IsA("vtkUniformGridAMR") or data.IsA("vtkAMRDataObject"))


def empty_like(data: Any) -> Any:
    """An empty data object of the type of ``data``; an image while there is no input."""
    return vtkImageData() if data is None else data.NewInstance()


def container_like(data: Any) -> Any:
    """An empty composite with the tree of ``data`` that can hold any dataset."""
    return vtkMultiBlockDataSet() if is_amr(data) else data.NewInstance()


def map_leaves(data: Any, output: Any, function: Callable[[Any], Any]) -> None:
    """Give ``output`` the tree of ``data``, with ``function`` of each dataset in its place."""
    if not is_composite(data):
        output.ShallowCopy(function(data))
        return
    output.CopyStructure(data)
    for place in _walk(data):
        output.SetDataSet(place, function(place.GetCurrentDataObject()))


def is_structured(dataset: Any) -> bool:
    return any(map(dataset.IsA, ("vtkImageData", "vtkRectilinearGrid", "vtkStructuredGrid")))


def is_mesh(dataset: Any) -> bool:
    """Whether it has cells that join points, as lone particles have not."""
    if dataset.IsA("vtkPolyData"):
        return bool(dataset.GetNumberOfCells() > dataset.GetNumberOfVerts())
    return bool(dataset.GetNumberOfCells() and dataset.GetMaxCellSize() > 1)


def attributes(dataset: Any, on_cells: bool) -> Any:
    """Its cell data, or its point data."""
    return dataset.GetCellData() if on_cells else dataset.GetPointData()


def count(dataset: Any, on_cells: bool) -> int:
    """The number of its cells, or of its points."""
    return int(dataset.GetNumberOfCells() if on_cells else dataset.GetNumberOfPoints())


def box_of(extent: tuple[int, ...]) -> Box:
    """A VTK extent as a box of points, in the order of an array's axes: k, j, i."""
    return Box(tuple(extent[4::-2]), tuple(last + 1 for last in extent[::-2]))


def extent_of(box: Box) -> tuple[int, ...]:
    if not box.size:
        return (0, -1) * 3
    return tuple(
        n for a, b in zip(box.start[::-1], box.stop[::-1], strict=True) for n in (a, b - 1)
    )


def cells_in(points: Box) -> Box:
    """The cells between ``points``, each at its lowest corner. A flat axis has one."""
    return Box.of((n - (n > 1) for n in points.shape), points.start)


def shape_of(grid: Any) -> tuple[int, ...]:
    return box_of(grid.GetExtent()).shape


def cell_shape_of(grid: Any) -> tuple[int, ...]:
    return cells_in(box_of(grid.GetExtent())).shape


def box_round(flags: Flags) -> Box:
    """The smallest box that holds all that is true in an array of three axes."""
    if not flags.any():
        return Box.of((0, 0, 0))
    layers = [np.flatnonzero(flags.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return Box(tuple(int(n[0]) for n in layers), tuple(int(n[-1]) + 1 for n in layers))


def image_basis(image: Any) -> Floats:
    """The step from one point to the next along i, j and k, as columns."""
    direction = np.reshape(image.GetDirectionMatrix().GetData(), (3, 3))
    return np.asarray(direction * image.GetSpacing())


def set_frame(image: Any, grid: Grid) -> None:
    """Give an image the origin, spacing and direction of a uniform grid."""
    spacing = np.hypot.reduce(grid.basis, axis=0)
    image.SetOrigin(grid.origin)
    image.SetSpacing(spacing)
    image.SetDirectionMatrix((grid.basis / spacing).ravel())


def coordinates(grid: Any) -> list[Floats]:
    """The x, y and z coordinates of a rectilinear grid."""
    given = grid.GetXCoordinates(), grid.GetYCoordinates(), grid.GetZCoordinates()
    found = [arrays.to_numpy(array).astype(float) for array in given]
    if (sizes := tuple(map(len, found))) != shape_of(grid)[::-1]:
        raise InputError(f"A grid of {shape_of(grid)[::-1]} points has {sizes} coordinates.")
    return found


def steps(grid: Any) -> list[Floats]:
    """Three tables for an image or a rectilinear grid: point (i, j, k) is a sum of their rows."""
    if grid.IsA("vtkRectilinearGrid"):
        return [np.outer(*pair) for pair in zip(coordinates(grid), np.eye(3), strict=True)]
    box, basis = box_of(grid.GetExtent()), image_basis(grid)
    indices = map(np.arange, box.start[::-1], box.stop[::-1])
    i, j, k = (np.outer(*pair) for pair in zip(indices, basis.T, strict=True))
    return [np.asarray(table, float) for table in (i, j, k + grid.GetOrigin())]


def positions(dataset: Any) -> NDArray[np.floating[Any]]:
    """A row for each point."""
    if dataset.IsA("vtkPointSet"):
        return arrays.to_numpy(dataset.GetPoints().GetData())
    if is_structured(dataset):
        i, j, k = steps(dataset)
        return np.reshape(i + (j[:, None] + k[:, None, None]), (-1, 3))
    return np.array([dataset.GetPoint(n) for n in range(dataset.GetNumberOfPoints())])


def bounds_of(parts: list[Any]) -> tuple[float, ...]:
    """The box round the datasets, as VTK gives one's; empty if there are none."""
    each = np.reshape([part.GetBounds() for part in parts], (-1, 3, 2))
    ends = [each[..., 0].min(axis=0), each[..., 1].max(axis=0)] if parts else []
    return tuple(np.transpose(ends).ravel().tolist())


def blanked_cells(dataset: Any) -> Bits | None:
    """The cells that are hidden, or have a hidden corner; ``None`` if there are none."""
    hiding, structured = vtkDataSetAttributes.HIDDENCELL, is_structured(dataset)
    if structured:
        hiding |= vtkDataSetAttributes.REFINEDCELL
    cells = arrays.flags(dataset.GetCellData(), hiding)
    blanked = None if cells is None else Bits.of(cells)
    points = arrays.flags(dataset.GetPointData(), vtkDataSetAttributes.HIDDENPOINT)
    if points is None or not dataset.GetNumberOfCells():
        return blanked
    if structured:
        beside = GridCells(shape_of(dataset)).with_corners_in(Bits.of(points), every=False)
    elif dataset.IsA("vtkUnstructuredGrid"):
        lists = dataset.GetCells().GetOffsetsArray(), dataset.GetCells().GetConnectivityArray()
        offsets, ids = map(arrays.to_numpy, lists)
        beside = MeshCells(offsets, ids, len(points)).with_corners_in(Bits.of(points), every=False)
    else:
        return blanked
    return beside if blanked is None else blanked | beside


def _walk(composite: Any) -> Iterator[Any]:
    place = composite.NewIterator()
    place.InitTraversal()
    while not place.IsDoneWithTraversal():
        yield place
        place.GoToNextItem()
