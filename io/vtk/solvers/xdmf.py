"""XDMF: a description in XML of arrays that are mostly in HDF5 files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError
from parablocks.base.types import Array
from parablocks.bridge import arrays, cell_arrays, datasets
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.comm import Group
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.solvers.blocks import NamedBlock, assembled, blocks_in
from parablocks.io.vtk.solvers.output import SolverOutput
from parablocks.io.vtk.solvers.xdmf_description import XdmfDescription
from parablocks.io.vtk.soundness import require_sound


class XdmfFile(SolverOutput):
    """Read by VTK's reader of XDMF 2, which both builds have, and which takes version 3 too."""

    FORMAT = "XDMF"
    ENDINGS = (".xdmf", ".xmf", ".xdmf2", ".xmf2", ".xdmf3", ".xmf3")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._description = XdmfDescription(path)
        with self._informed_reader() as reader:
            self.times = times_of(reader.GetOutputInformation(0))
            self._kind = reader.GetOutputDataObject(0)
        if datasets.is_structured(self._kind):
            self.information = reader.GetOutputInformation(0)

    def files(self) -> list[Path]:
        return self._description.files

    def empty(self) -> vtkDataObject:
        return self._kind.NewInstance()

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        """Ranks share a structured grid, or the members of a collection. Else rank 0 reads all."""
        is_composite, has_one_grid = datasets.is_composite(self._kind), self._description.grids == 1
        is_divisible = is_composite or datasets.is_structured(self._kind)
        sharing = group if is_divisible and has_one_grid else Group()
        data = self.empty()
        if sharing is group or group.rank == 0:
            with self._informed_reader() as reader:
                time = self.time_for(reader, step)
                data = vtk_readers.read_piece(sharing, self.path, reader, time, self.FORMAT)
        if not is_composite:
            if not group.any(data.GetNumberOfPoints()):
                raise FileError(f"{self.path} holds no mesh that VTK can read.")
            require_sound(self.path, data)
            return data
        blocks = list(blocks_in(data))
        if not has_one_grid:
            blocks = _each_mesh_once(blocks)
        # In nested collections the reader may give a member to several ranks.
        readers = group.allreduce({b.names: group.rank for b in blocks}, lambda a, b: b | a)
        own = [block for block in blocks if readers[block.names] == group.rank]
        return assembled(group, [self.path], {0: own})

    @contextmanager
    def _informed_reader(self) -> Iterator[vtkAlgorithm]:
        reader = vtk_readers.new_reader("vtkIOXdmf2.vtkXdmfReader", self.FORMAT)
        with self._description.for_one_rank() as file:
            reader.SetFileName(bytes(file))
            with vtk_readers.blaming_vtk(self.path, self.FORMAT):
                reader.UpdateInformation()
            yield reader


def _each_mesh_once(blocks: list[NamedBlock]) -> list[NamedBlock]:
    """FEniCS and meshio list a mesh again for each function on it. Give one of them all arrays."""
    kept: list[NamedBlock] = []
    for block in blocks:
        twins = (other.dataset for other in kept if _is_same_mesh(other.dataset, block.dataset))
        twin = next(twins, None)
        pairs = [] if twin is None else _attributes_of(twin, block.dataset)
        if twin is None or any(arrays.by_name(a).keys() & arrays.by_name(b) for a, b in pairs):
            kept.append(block)
            continue
        for ours, theirs in pairs:
            for array in arrays.each(theirs):
                ours.AddArray(array)
    return kept


def _attributes_of(one: vtkDataSet, other: vtkDataSet) -> list[tuple[vtkDataObject, ...]]:
    places = (False, True)
    return [(datasets.attributes(one, p), datasets.attributes(other, p)) for p in places]


def _is_same_mesh(one: vtkDataSet, other: vtkDataSet) -> bool:
    if not (one.IsA("vtkUnstructuredGrid") and other.IsA("vtkUnstructuredGrid")):
        return False
    if one.GetBounds() != other.GetBounds():
        return False
    return all(map(np.array_equal, _geometry_of(one), _geometry_of(other)))


def _geometry_of(mesh: vtkDataSet) -> Iterator[Array]:
    yield datasets.positions(mesh)
    yield from cell_arrays.as_numpy(mesh.GetCells())
