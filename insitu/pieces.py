"""A simulation's NumPy arrays as VTK datasets, without a copy, for the length of one step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from vtkmodules import vtkCommonDataModel as vtk

from parablocks.analysis import Grid
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, polyhedra, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.cell_arrays import Lists
from parablocks.comm import Block, Box, InputError
from parablocks.datamodel.grid_cells import cells_in
from parablocks.insitu.loans import FieldValues, components_of, lend_array, lend_cells, lend_points
from parablocks.io.vtk.reader import mark_ghosts

Arrays = Mapping[str, FieldValues]


@dataclass(frozen=True)
class GridPiece:
    """A rank's part of a grid. Pieces should share their faces. One without arrays is empty.

    Args:
        grid: The whole grid, uniform or rectilinear.
        points, cells: Arrays by name, with the axes z, y, x and then components. A vector may
            also be a tuple with an array for each component.
        start: The (z, y, x) index of their first point or cell.
        owned: If the arrays have ghost layers, the box of the other points.
        shape: The numbers of its points along z, y and x; by default those of the arrays.
    """

    grid: Grid
    points: Arrays = field(default_factory=dict)
    cells: Arrays = field(default_factory=dict)
    start: Sequence[int] = (0, 0, 0)
    owned: Box | None = None
    shape: Sequence[int] | None = None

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
                _require_shape(name, values, outer.shape)
                inside = tuple(part[inner.within(outer)] for part in components_of(values))
                data.AddArray(lend_array(loan, name, inside, 3))
        if self.owned and box.size:
            marked = _ghost_image(box, self.owned & box)
            for where in (dataset.POINT, dataset.CELL):
                for marks in arrays.each(marked.GetAttributes(where)):
                    dataset.GetAttributes(where).AddArray(marks)
        return dataset

    def _held(self) -> Box:
        if self.shape is not None:
            return Box.of(self.shape, self.start)
        for given, more in ((self.points, 0), (self.cells, ~self.grid.flat[::-1])):
            for name, components in given.items():
                values = components_of(components)[0]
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
        if corners.dtype.kind not in "iu":
            corners = corners.astype(np.int64)
        lists = corners.shape[1] * np.arange(len(corners) + 1), corners.reshape(-1)
        types = np.full(len(corners), self.cell_type, np.uint8)
        return MixedPiece(positions, types, lists, None, self.points, self.cells).dataset(loan)


@dataclass(frozen=True)
class MixedPiece:
    """A rank's part of a mesh with cells of any types. Its lists must have been checked.

    Args:
        positions: A row of x, y and z for each point, or those three arrays.
        types: VTK's number for the type of each cell.
        corners: Where each cell begins in the list of all cells' points, and that list.
        faces: If there are polyhedra: where each cell's faces begin among all, and their points.
        points, cells: As for a ``MeshPiece``.
    """

    positions: FieldValues
    types: Array
    corners: Lists
    faces: tuple[Array, Lists] | None = None
    points: Arrays = field(default_factory=dict)
    cells: Arrays = field(default_factory=dict)

    def dataset(self, loan: ExitStack) -> vtk.vtkDataSet:
        mesh, cells = vtk.vtkUnstructuredGrid(), lend_cells(loan, *self.corners)
        mesh.SetPoints(lend_points(loan, self.positions))
        types = ArraySpec.new("", np.uint8).holding(self.types)
        if self.faces:
            first_faces, faces = self.faces
            lists = tables.cells_of(*faces), tables.cells_of(first_faces)
            polyhedra.set_cells(mesh, types, cells, *lists)
        else:
            polyhedra.set_cells_without_faces(mesh, types, cells)
        _add_arrays(loan, mesh.GetPointData(), self.points, (mesh.GetNumberOfPoints(),))
        _add_arrays(loan, mesh.GetCellData(), self.cells, (len(self.types),))
        return mesh


@dataclass(frozen=True)
class CurvilinearPiece:
    """A rank's part of a structured grid whose points may lie anywhere.

    Args:
        positions: The arrays x, y and z, each with the axes k, j and i.
        box: The indices of its points in the whole grid.
        points, cells: As for a ``GridPiece``.
    """

    positions: tuple[Array, ...]
    box: Box
    points: Arrays = field(default_factory=dict)
    cells: Arrays = field(default_factory=dict)

    def dataset(self, loan: ExitStack) -> vtk.vtkDataSet:
        grid = vtk.vtkStructuredGrid()
        grid.SetExtent(datasets.extent_of(self.box))
        grid.SetPoints(lend_points(loan, tuple(part.reshape(-1) for part in self.positions)))
        _add_arrays(loan, grid.GetPointData(), self.points, self.box.shape)
        _add_arrays(loan, grid.GetCellData(), self.cells, cells_in(self.box).shape)
        return grid


def _add_arrays(
    loan: ExitStack, data: vtk.vtkDataSetAttributes, given: Arrays, shape: tuple[int, ...]
) -> None:
    for name, values in given.items():
        _require_shape(name, values, shape)
        data.AddArray(lend_array(loan, name, values, len(shape)))


def _require_shape(name: str, values: FieldValues, shape: tuple[int, ...]) -> None:
    for part in components_of(values):
        if part.shape[: len(shape)] != shape:
            raise InputError(f"'{name}' has the shape {part.shape}, not {shape}.")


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
