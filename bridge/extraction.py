"""Some cells of a dataset as a ``vtkUnstructuredGrid``, with their points and values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON, vtkUnstructuredGrid

from parablocks import perf
from parablocks.analysis.threshold import Bits, GridCells, Rule, select
from parablocks.analysis.threshold.device import CPU, Device
from parablocks.base.types import Array, DType
from parablocks.bridge import arrays, datasets, topology
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.topology import Topology
from parablocks.datamodel import precision


def needs_doubles(dataset: Any) -> bool:
    """Whether float32 would misplace the points that are worked out for ``dataset``."""
    if dataset.IsA("vtkPointSet"):
        return False
    return not datasets.is_structured(dataset) or precision.needs_doubles(datasets.steps(dataset))


@dataclass(frozen=True)
class Extraction:
    """The ``kept`` cells of ``dataset``. Cells and points stay in their order.

    Points that the dataset stores keep their type. Those of an image or a rectilinear grid become
    float64 if ``in_doubles``, and else float32; all pieces of one output must agree on that.
    """

    dataset: Any
    topology: Topology
    kept: Bits
    device: Device = CPU
    in_doubles: bool = False

    @classmethod
    def by_rule(
        cls,
        dataset: Any,
        values: Array,
        rule: Rule,
        on_cells: bool,
        device: Device,
        in_doubles: bool = False,
    ) -> Extraction:
        """Cells that are blanked or empty are never kept."""
        found = Topology.of(dataset)
        found = replace(found, cells=device.holding(found.cells))
        kept = select(found.cells, values, rule, on_cells=on_cells, device=device)
        if found.absent is not None:
            kept &= ~found.absent
        return cls(dataset, found, kept, device, in_doubles)

    def within(self, cells: range) -> Extraction:
        return replace(self, kept=self.kept & Bits.span(self.kept.size, cells))

    @cached_property
    def points(self) -> Bits:
        return self.topology.cells.corners_of(self.kept)

    @cached_property
    def entries(self) -> int:
        """The length of the connectivity."""
        return self.topology.cells.entries(self.kept)

    @property
    def _point_type(self) -> DType:
        return np.dtype(np.float64 if self.in_doubles else np.float32)

    def size(self) -> int:
        """The bytes that ``build`` takes, at most."""
        copied = [(array, self.points) for array in arrays.each(self.dataset.GetPointData())]
        copied += [(array, self.kept) for array in arrays.each(self.dataset.GetCellData())]
        size = (self.entries + self.kept.count) * (4 if self.entries < 2**31 else 8)
        size += self.kept.count
        if self.dataset.IsA("vtkPointSet"):
            copied.append((self.dataset.GetPoints().GetData(), self.points))
        else:
            size += 3 * self._point_type.itemsize * self.points.count
        for array, rows in copied:
            if rows.count < rows.size:
                size += rows.count * array.GetNumberOfComponents() * array.GetDataTypeSize()
        return size

    @perf.phase("generate")
    def build(self) -> Any:
        if np.any(self.topology.types == VTK_POLYHEDRON) and self.kept.count:
            grid = self._with_faces()
        else:
            grid = vtkUnstructuredGrid()
            grid.SetPoints(self._positions())
            self._connect(grid)
        self._copy_rows(self.dataset.GetPointData(), self.points, grid.GetPointData())
        self._copy_rows(self.dataset.GetCellData(), self.kept, grid.GetCellData())
        grid.GetFieldData().ShallowCopy(self.dataset.GetFieldData())
        return grid

    def _positions(self) -> Any:
        points, cells = vtkPoints(), self.topology.cells
        if self.dataset.IsA("vtkPointSet"):
            points.SetData(self._rows(self.dataset.GetPoints().GetData(), self.points))
            return points
        array = ArraySpec.new("Points", self._point_type, 3).empty(self.points.count)
        if isinstance(cells, GridCells):
            cells.place(self.points, datasets.steps(self.dataset), arrays.to_numpy(array))
        else:
            arrays.to_numpy(array)[...] = datasets.positions(self.dataset)[self.points.mask()]
        points.SetData(array)
        return points

    def _connect(self, grid: Any) -> None:
        cells, types = self.topology.cells, self.topology.types
        ids = topology.new_ids(self.entries, self.entries)
        if isinstance(cells, GridCells):
            cells.connect(self.kept, self.points, arrays.to_numpy(ids))
            grid.SetCells(types, topology.cell_array(cells.corner_count, ids))
            return
        offsets = topology.new_ids(self.kept.count + 1, self.entries)
        cells.connect(self.kept, self.points, (arrays.to_numpy(offsets), arrays.to_numpy(ids)))
        kept_types = ArraySpec.new("", np.uint8).empty(self.kept.count)
        self.device.compact(self.kept, np.asarray(types), arrays.to_numpy(kept_types))
        grid.SetCells(kept_types, topology.cell_array(offsets, ids))

    def _with_faces(self) -> Any:
        """Each version of VTK stores a polyhedron's faces in its own way, so VTK copies them."""
        try:
            from vtkmodules.vtkFiltersCore import vtkExtractCells
        except ImportError:
            from vtkmodules.vtkFiltersExtraction import vtkExtractCells

        extract, grid = vtkExtractCells(), vtkUnstructuredGrid()
        extract.SetInputData(topology.as_unstructured(self.dataset))
        extract.SetCellList(topology.id_list(self.kept))
        extract.Update()
        grid.CopyStructure(extract.GetOutput())
        if grid.GetNumberOfPoints() != self.points.count:  # it keeps unused points with all cells
            object.__setattr__(self, "points", Bits.span(self.points.size, range(self.points.size)))
        return grid

    def _copy_rows(self, source: Any, rows: Bits, target: Any) -> None:
        for array in arrays.each(source):
            if array.GetNumberOfTuples() == rows.size:
                ArraySpec.of(array, source).attach(self._rows(array, rows), target)

    def _rows(self, array: Any, rows: Bits) -> Any:
        if rows.count == rows.size:
            return array
        out = ArraySpec.of(array).empty(rows.count)
        if array.IsA("vtkDataArray") and arrays.is_plain(out):
            self.device.compact(rows, arrays.to_numpy(array), arrays.to_numpy(out))
        else:
            array.GetTuples(topology.id_list(rows), out)
        return out
