"""A simulation's NumPy arrays as VTK datasets, without a copy, for the length of one step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkDataArray, vtkPoints

from parablocks.analysis import Grid
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Block, Box, InputError
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.vtk.reader import mark_ghosts

Arrays = Mapping[str, Array]


def _lend(loan: ExitStack, name: str, values: Array, axes: int) -> vtkDataArray:
    """A VTK array over NumPy's memory. Whoever still has it when ``loan`` ends finds it empty.

    The first ``axes`` of ``values`` count the points or cells, and the others are components.
    """
    if values.dtype.kind not in "biuf" or values.itemsize > 8:
        raise InputError(f"'{name}' holds {values.dtype}, and VTK takes real numbers only.")
    values = values.view(np.uint8) if values.dtype == bool else values
    dtype = np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("=")
    flat = np.require(values, dtype, ["C", "A"]).reshape(-1)
    array = ArraySpec.new(name, flat.dtype, math.prod(values.shape[axes:])).empty(0)
    if flat.size:
        array.SetVoidArray(flat, flat.size, 1)
        loan.callback(lambda kept_alive: array.Initialize(), flat)
    return array


@dataclass(frozen=True)
class GridPiece:
    """A rank's part of a grid. Pieces should share their faces. One without arrays is empty.

    Args:
        grid: The whole grid, uniform or rectilinear.
        points, cells: Arrays by name, with the axes z, y, x and then components.
        start: The (z, y, x) index of their first point or cell.
        owned: If the arrays have ghost layers, the box of the other points.
    """

    grid: Grid
    points: Arrays = field(default_factory=dict)
    cells: Arrays = field(default_factory=dict)
    start: Sequence[int] = (0, 0, 0)
    owned: Box | None = None

    @classmethod
    def of(cls, grid: Grid, block: Block) -> GridPiece:
        """The piece for a ``block`` of ``grid`` with point arrays. Its halo becomes ghosts."""
        owned = block.core.grown((0, 0, 0), (1, 1, 1)) & block.box
        return cls(grid, block.arrays, {}, block.box.start, owned)

    def dataset(self, loan: ExitStack) -> vtk.vtkDataSet:
        whole, held = Box.of(self.grid.shape), self._held()
        box = held & whole  # ghost layers beyond the grid's ends are left out
        if held.size and (self.owned or held) & whole != (self.owned or held):
            raise InputError(
                f"The points from {held.start} to {held.stop} reach beyond the grid, whose shape "
                f"is {whole.shape}. If they include ghost layers, say which are owned."
            )
        dataset = _empty_grid(self.grid, box)
        for data, given, outer, inner in (
            (dataset.GetPointData(), self.points, held, box),
            (dataset.GetCellData(), self.cells, cells_in(held), cells_in(box)),
        ):
            for name, values in given.items():
                if values.shape[:3] != outer.shape:
                    raise InputError(f"'{name}' has the shape {values.shape}, not {outer.shape}.")
                data.AddArray(_lend(loan, name, values[inner.within(outer)], 3))
        if self.owned and box.size:
            marked = _ghost_image(box, self.owned & box)
            for where in (dataset.POINT, dataset.CELL):
                for marks in arrays.each(marked.GetAttributes(where)):
                    dataset.GetAttributes(where).AddArray(marks)
        return dataset

    def _held(self) -> Box:
        for given, more in ((self.points, 0), (self.cells, ~self.grid.flat[::-1])):
            for name, values in given.items():
                if values.ndim < 3 or len(self.start) != 3:
                    raise InputError(
                        f"'{name}' has the shape {values.shape} and starts at {self.start}. Both "
                        "need the axes z, y and x; in a plane, array[None] adds z."
                    )
                return Box.of(np.add(values.shape[:3], more), self.start)
        return Box.of((0, 0, 0))


@dataclass(frozen=True)
class MeshPiece:
    """A rank's part of a mesh.

    Args:
        positions: A row of x, y and z for each point.
        corners: A row of point numbers for each cell.
        cell_type: VTK's number for the type of all cells.
        points, cells: Arrays by name, with a row for each point or cell.
    """

    positions: ArrayLike
    corners: ArrayLike
    cell_type: int
    points: Arrays = field(default_factory=dict)
    cells: Arrays = field(default_factory=dict)

    def dataset(self, loan: ExitStack) -> vtk.vtkDataSet:
        positions, corners = np.asarray(self.positions), np.asarray(self.corners)
        if positions.shape[1:] != (3,) or corners.ndim != 2:
            raise InputError(
                f"A mesh needs positions of the shape (points, 3) and corners of the shape "
                f"(cells, n), not {positions.shape} and {corners.shape}."
            )
        if corners.size and not 0 <= corners.min() <= corners.max() < len(positions):
            raise InputError(f"A cell names a point beyond the {len(positions)}.")
        mesh, points = vtk.vtkUnstructuredGrid(), vtkPoints()
        points.SetData(_lend(loan, "Points", positions, 1))
        mesh.SetPoints(points)
        offsets = corners.shape[1] * np.arange(len(corners) + 1)
        mesh.SetCells(self.cell_type, tables.cells_of(offsets, corners))
        for data, given, rows in (
            (mesh.GetPointData(), self.points, len(positions)),
            (mesh.GetCellData(), self.cells, len(corners)),
        ):
            for name, values in given.items():
                if len(values) != rows:
                    raise InputError(f"'{name}' has {len(values)} rows, and needs {rows}.")
                data.AddArray(_lend(loan, name, values, 1))
        return mesh


Published: TypeAlias = "GridPiece | MeshPiece | vtk.vtkDataObject | Sequence[Published]"


@contextmanager
def lent(piece: Published, time: float) -> Iterator[vtk.vtkDataObject]:
    """Pieces as VTK data, which is empty after the block. C-contiguous arrays are not copied.

    Args:
        piece: A ``GridPiece``, a ``MeshPiece``, or a list of them. VTK data is passed through.
        time: The time of the data.

    >>> import numpy as np
    >>> from parablocks.analysis import Grid
    >>> from parablocks.insitu import GridPiece, lent
    >>> heat = np.ones((2, 3, 4))
    >>> with lent(GridPiece(Grid.for_shape(heat.shape), {"heat": heat}), 0.5) as image:
    ...     image.GetDimensions()
    (4, 3, 2)
    """
    with ExitStack() as loan:
        if isinstance(piece, list | tuple):
            data = vtk.vtkPartitionedDataSet()
            loan.callback(data.Initialize)
            for number, part in enumerate(piece):
                data.SetPartition(number, _dataset(part, loan))
        else:
            data = _dataset(piece, loan)
        data.GetInformation().Set(vtk.vtkDataObject.DATA_TIME_STEP(), time)
        yield data


def _dataset(piece: object, loan: ExitStack) -> vtk.vtkDataObject:
    if isinstance(piece, GridPiece | MeshPiece):
        dataset = piece.dataset(loan)
        loan.callback(dataset.Initialize)  # or a filter would read past the end of its arrays
        return dataset
    if not isinstance(piece, vtk.vtkDataObject):
        raise InputError(f"A {type(piece).__name__} is no GridPiece, MeshPiece or VTK data.")
    return piece


def _empty_grid(grid: Grid, box: Box) -> vtk.vtkDataSet:
    dataset = vtk.vtkImageData() if grid.is_uniform else vtk.vtkRectilinearGrid()
    dataset.SetExtent(datasets.extent_of(box))
    if grid.is_uniform:
        datasets.set_frame(dataset, grid)
        return dataset
    spans = box.within(Box.of(grid.shape))[::-1]
    for name, ticks, span in zip("XYZ", grid.ticks, spans, strict=True):
        getattr(dataset, f"Set{name}Coordinates")(ArraySpec.new(name, float).holding(ticks[span]))
    return dataset


@lru_cache(maxsize=64)
def _ghost_image(box: Box, owned: Box) -> vtk.vtkImageData:
    """An image with the ghost arrays, which are the same at every step."""
    image = vtk.vtkImageData()
    image.SetExtent(datasets.extent_of(box))
    mark_ghosts(image, owned)
    return image
