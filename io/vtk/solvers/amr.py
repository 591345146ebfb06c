"""Levels of patches as a ``vtkOverlappingAMR``, of which each rank reads its share.

AMReX and Enzo are not read by VTK's readers. Those share patches only under VTK's own MPI, crash on
damaged files and on some sound ones, read no 2D Enzo output, and make a vector with wrong
components of an AMReX variable such as ``vel_x``.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk

from parablocks.base.files import FileError, damaged
from parablocks.base.types import Array, Floats
from parablocks.bridge import arrays, tables
from parablocks.comm import Group
from parablocks.datamodel.partition import REFINED_CELL
from parablocks.io.vtk.solvers.output import SolverOutput

_LARGEST_INTEGER = 2**31 - 1


class ListedLevel(NamedTuple):
    """``low`` and ``high`` have a row for each patch: its first cell, and that after its last.

    Cells count from the domain's corner, and the axes are x, y and perhaps z.
    """

    spacing: Floats
    low: Array
    high: Array


class PatchArrays(NamedTuple):
    """Values by name, indexed [z, y, x] with any components last."""

    on_cells: dict[str, Array]
    on_points: dict[str, Array]


class AmrOutput(SolverOutput):
    """One step of a run. A subclass sets ``origin`` and ``levels``, and reads single patches."""

    origin: Floats
    levels: Sequence[ListedLevel]

    def read_patch(self, level: int, index: int) -> PatchArrays:
        raise NotImplementedError

    def empty(self) -> vtk.vtkDataObject:
        return vtk.vtkOverlappingAMR()

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtk.vtkDataObject:
        """Every rank gets all boxes, and a run of patches that has an even share of the cells."""
        amr = self._boxes()
        patches = [(n, i) for n, level in enumerate(self.levels) for i in range(len(level.low))]
        sizes = np.concatenate([np.prod(level.high - level.low, axis=1) for level in self.levels])
        owners = (np.cumsum(sizes) - sizes / 2) * group.size // sizes.sum()
        for number in np.flatnonzero(owners == group.rank):
            amr.SetDataSet(*patches[number], self._grid(*patches[number]))
        return amr

    def _boxes(self) -> vtk.vtkOverlappingAMR:
        axes, amr = len(self.origin), vtk.vtkOverlappingAMR()
        if axes not in (2, 3):
            raise FileError(f"{self.path} is a run along one axis, which has no cells to work on.")
        if any((level.high <= level.low).any() or not level.low.size for level in self.levels):
            raise damaged(self.path, "it has a level or a patch without cells")
        if not all(map(self._is_possible, range(len(self.levels)))):
            raise damaged(self.path, "its levels have spacings or boxes that cannot be")
        counts = [len(level.low) for level in self.levels]
        if hasattr(amr, "GetAMRMetaData"):
            amr.Initialize(counts)
        else:
            amr.Initialize(len(counts), counts)
        amr.SetOrigin(_in_space(self.origin, 0))
        description = _description_of(axes)
        amr.SetGridDescription(description)
        for number, (spacing, low, high) in enumerate(self.levels):
            amr.SetSpacing(number, _in_space(spacing, spacing[-1]))
            amr.SetRefinementRatio(number, int(self._ratios(number)[0]))
            for index, (first, end) in enumerate(zip(low, high, strict=True)):
                box = vtk.vtkAMRBox(_in_space(first, 0), _in_space(end - 1, -1))
                amr.SetAMRBox(number, index, box)
        return amr

    def _is_possible(self, level: int) -> bool:
        """Whether a level is finer than the one before, and fits VTK's integers."""
        spacing, low, high = self.levels[level]
        if not spacing.shape == low.shape[1:] == self.origin.shape:
            return False
        if not (np.isfinite([self.origin, spacing]).all() and (spacing > 0).all()):
            return False
        coarser = self.levels[max(level - 1, 0)].spacing
        is_finer = (coarser / _LARGEST_INTEGER < spacing).all() and (spacing / 2 < coarser).all()
        return bool(is_finer and low.min() > -_LARGEST_INTEGER and high.max() < _LARGEST_INTEGER)

    def _ratios(self, level: int) -> Array:
        """How many cells of the next level one of this level has along each axis."""
        if level + 1 == len(self.levels):
            return np.full(len(self.origin), 2)
        return np.rint(self.levels[level].spacing / self.levels[level + 1].spacing).astype(int)

    def _grid(self, level: int, index: int) -> vtk.vtkUniformGrid:
        spacing, low, high = self.levels[level]
        cells = high[index] - low[index]
        grid = vtk.vtkUniformGrid()
        grid.SetOrigin(_in_space(self.origin + low[index] * spacing, 0))
        grid.SetSpacing(_in_space(spacing, spacing[-1]))
        grid.SetDimensions(_in_space(cells + 1, 1))
        on_cells, on_points = self.read_patch(level, index)
        on_cells[arrays.GHOSTS] = self._marks(level, index)
        for data, found in ((grid.GetCellData(), on_cells), (grid.GetPointData(), on_points)):
            rows = {n: v.reshape(-1, *v.shape[len(cells) :]) for n, v in found.items()}
            tables.add_columns(data, rows)
        return grid

    def _marks(self, level: int, index: int) -> Array:
        """Which cells of a patch the next level covers."""
        first, end = self.levels[level].low[index], self.levels[level].high[index]
        marks = np.zeros((end - first)[::-1], np.uint8)
        if level + 1 < len(self.levels):
            finer, ratios = self.levels[level + 1], self._ratios(level)
            low = np.maximum(-(-finer.low // ratios), first) - first
            high = np.minimum(finer.high // ratios, end) - first
            for row in np.flatnonzero((low < high).all(axis=1)):
                marks[tuple(map(slice, low[row], high[row]))[::-1]] = REFINED_CELL
        return marks


def _description_of(axes: int) -> int:
    """VTK's number for grids with x and y, or with all three axes."""
    return int(vtk.vtkStructuredData.GetDataDescription([2, 2, 2 if axes == 3 else 1]))


def _in_space(values: Array, third: float) -> list[float]:
    return [*values.tolist(), third][:3]
