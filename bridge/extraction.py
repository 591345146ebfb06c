"""Some cells of a dataset as VTK's data: a mesh with their points and values, or a mask."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkPoints

from parablocks import perf
from parablocks.bridge import arrays, cell_arrays, datasets, polyhedra
from parablocks.bridge.outgoing import leaf_of, spec_of, to_vtk
from parablocks.comm.memory import require_memory
from parablocks.datamodel import precision, replicas
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import Batches, Classifier, HeldPartitions
from parablocks.operations import kept_cells
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import Device

_MASK = spec_of(kept_cells.MASK)
_TYPES = arrays.ArraySpec.new("", np.uint8)


@dataclass
class HeldCellOutput:
    """The ``CellSink`` that fills a filter's ``output``. ``source`` has come from ``data``."""

    source: HeldPartitions
    data: vtk.vtkDataObject
    output: vtk.vtkDataObject

    def mask(self, partitions: Batches[Partition], classify: Classifier) -> None:
        kept = {id(leaf_of(p)): classify(p) for batch in partitions for p in batch}
        size = sum(partition.cells.count for partition in self.source.dataset.partitions)
        require_memory(self.source.group, size, "The output")
        datasets.map_leaves(self.data, self.output, lambda x: masked_copy(x, kept.get(id(x))))

    def extract(self, partitions: Batches[Partition], classify: Classifier, device: Device) -> None:
        group, everything = self.source.group, self.source.dataset.partitions
        kept = {partition: classify(partition) for batch in partitions for partition in batch}
        if replicas.are_replicas(group, everything, self.source.held_values):
            kept = {p: k & Bits.span(k.size, group.share(k.size)) for p, k in kept.items()}
        in_doubles = group.any(any(map(needs_doubles, everything)))
        found = {id(leaf_of(p)): Extraction(p, k, device, in_doubles) for p, k in kept.items()}
        size = sum(each.size() for each in found.values())
        require_memory(group, size, "The output", kept_cells.REMEDY)

        def mesh_of(leaf: vtk.vtkDataSet) -> vtk.vtkUnstructuredGrid:
            return found[id(leaf)].build() if id(leaf) in found else vtk.vtkUnstructuredGrid()

        perf.progress.report(0.3, "Generating")
        datasets.map_leaves(self.data, self.output, mesh_of)


def masked_copy(leaf: vtk.vtkDataSet, kept: Bits | None) -> vtk.vtkDataSet:
    """The dataset with the array that is 1 for the cells that are ``kept``."""
    mask, masked = _MASK.empty(leaf.GetNumberOfCells()), datasets.shallow_copy(leaf)
    if kept is None:
        mask.Fill(0)
    else:
        kept.mask(arrays.to_numpy(mask))
    masked.GetCellData().AddArray(mask)
    return masked


def needs_doubles(partition: Partition) -> bool:
    """Whether float32 would misplace the points that are worked out for ``partition``."""
    if partition.grid:
        return precision.needs_doubles(partition.grid.steps())
    return not leaf_of(partition).IsA("vtkPointSet")


class Extraction:
    """The cells of ``partition`` that are ``kept``. Cells and points stay in their order.

    With ``in_doubles``, the points of an image or a rectilinear grid become float64, not float32.
    All pieces of one output must agree on that. Stored points keep their type.
    """

    def __init__(self, partition: Partition, kept: Bits, device: Device, in_doubles: bool) -> None:
        self.partition, self.kept, self._device = partition, kept, device
        self._leaf = to_vtk(partition)
        self._point_type = np.dtype(np.float64 if in_doubles else np.float32)
        self._cells = kept_cells.cells_to_extract(partition).on(device)
        self._points = self._cells.corners_of(kept)
        self._entries = self._cells.entries(kept)  # the length of the connectivity

    def size(self) -> int:
        """The bytes that ``build`` takes, at most."""
        copied = [(array, self._points) for array in arrays.each(self._leaf.GetPointData())]
        copied += [(array, self.kept) for array in arrays.each(self._leaf.GetCellData())]
        size = (self._entries + self.kept.count) * (4 if self._entries < 2**31 else 8)
        size += self.kept.count
        if self._leaf.IsA("vtkPointSet"):
            copied.append((self._leaf.GetPoints().GetData(), self._points))
        else:
            size += 3 * self._point_type.itemsize * self._points.count
        for array, rows in copied:
            if rows.count < rows.size:
                size += rows.count * array.GetNumberOfComponents() * array.GetDataTypeSize()
        return size

    @perf.phase("generate")
    def build(self) -> vtk.vtkUnstructuredGrid:
        """Make the mesh. It shares the arrays of which every row is kept."""
        mesh, cells, points = vtk.vtkUnstructuredGrid(), self._cells, self._points
        if isinstance(cells, MeshCells) and self.kept.count and vtk.VTK_POLYHEDRON in cells.types:
            mesh.CopyStructure(self._extracted_by_vtk())
            if mesh.GetNumberOfPoints() != points.count:  # with all cells it keeps unused points
                points = Bits.span(points.size, range(points.size))
        else:
            mesh.SetPoints(self._positions())
            self._connect(mesh)
        for on_cells, rows in ((False, points), (True, self.kept)):
            source, target = (datasets.attributes(each, on_cells) for each in (self._leaf, mesh))
            for array in arrays.each(source):
                if array.GetNumberOfTuples() == rows.size:
                    arrays.ArraySpec.of(array, source).attach(self._rows(array, rows), target)
        mesh.GetFieldData().ShallowCopy(self._leaf.GetFieldData())
        return mesh

    def _positions(self) -> vtkPoints:
        points, grid = vtkPoints(), self.partition.grid
        if self._leaf.IsA("vtkPointSet"):
            points.SetData(self._rows(self._leaf.GetPoints().GetData(), self._points))
            return points
        array = arrays.ArraySpec.new("Points", self._point_type, 3).empty(self._points.count)
        if grid and isinstance(self._cells, GridCells):
            self._cells.place(self._points, grid.steps(), arrays.to_numpy(array))
        else:
            arrays.to_numpy(array)[...] = self.partition.positions()[self._points.mask()]
        points.SetData(array)
        return points

    def _connect(self, mesh: vtk.vtkUnstructuredGrid) -> None:
        cells, kept, ids = self._cells, self.kept, cell_arrays.new_ids(self._entries, self._entries)
        types = _TYPES.empty(kept.count)
        if isinstance(cells, GridCells):
            cells.connect(kept, self._points, arrays.to_numpy(ids))
            arrays.to_numpy(types).fill(kept_cells.type_of(cells))
            lists = cell_arrays.cell_array(cells.corner_count, ids)
        else:
            offsets = cell_arrays.new_ids(kept.count + 1, self._entries)
            cells.connect(kept, self._points, (arrays.to_numpy(offsets), arrays.to_numpy(ids)))
            self._device.compact(kept, cells.types, arrays.to_numpy(types))
            lists = cell_arrays.cell_array(offsets, ids)
        polyhedra.set_cells_without_faces(mesh, types, lists)

    def _extracted_by_vtk(self) -> vtk.vtkUnstructuredGrid:
        """Each version of VTK stores a polyhedron's faces in its own way, so VTK copies them."""
        try:
            from vtkmodules.vtkFiltersCore import vtkExtractCells
        except ImportError:
            from vtkmodules.vtkFiltersExtraction import vtkExtractCells

        extract = vtkExtractCells()
        extract.SetInputData(cell_arrays.as_unstructured(self._leaf))
        extract.SetCellList(cell_arrays.id_list(self.kept))
        extract.Update()
        return extract.GetOutput()

    def _rows(self, array: vtkAbstractArray, rows: Bits) -> vtkAbstractArray:
        if rows.count == rows.size:
            return array
        out = arrays.ArraySpec.of(array).empty(rows.count)
        if array.IsA("vtkDataArray") and arrays.is_plain(out):
            self._device.compact(rows, arrays.to_numpy(array), arrays.to_numpy(out))
        else:
            array.GetTuples(cell_arrays.id_list(rows), out)
        return out
