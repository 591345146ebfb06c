"""VTK's datasets as one step of an operation's input."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet

from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.bridge.components import with_joined_vectors
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.outgoing import leaf_of
from parablocks.comm import Group, InputError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.operations.inputs import Catalogue, InputStep


@dataclass(frozen=True)
class VtkStep(InputStep):
    """This rank's ``leaves``, of the ``data`` that the pipeline has or had."""

    leaves: Sequence[vtkDataSet]
    data: vtkDataObject | None = None

    def catalogues(self, role: str) -> set[Catalogue]:
        return {frozenset(catalogue(leaf, role)) for leaf in self.leaves}

    def partitions(self, names: Sequence[str], with_others: bool = False) -> list[Partition]:
        return list(map(partition_of, self.leaves))  # whose fields are loaded only if they are used

    def cell_centres(self, partition: Partition) -> Array:
        from vtkmodules.vtkFiltersCore import vtkCellCenters  # slow to load

        centres = arrays.ArraySpec.new("", float, 3).empty(partition.cells.count)
        vtkCellCenters.ComputeCellCenters(leaf_of(partition), centres)
        return arrays.to_numpy(centres)

    def with_components_joined(self, wanted: str) -> VtkStep:
        return replace(self, leaves=[with_joined_vectors(leaf, wanted) for leaf in self.leaves])

    def require_in_every_piece(self, group: Group, array: SelectedArray) -> None:
        """A whole block of a composite may lack it, as a wall's patch lacks the fluid's arrays."""
        kind = vtkDataObject.CELL if array.on_cells else vtkDataObject.POINT
        pieces = [
            (block, one) for block, one in _pieces(self.data) if one.GetNumberOfElements(kind)
        ]
        lacking = {block for block, piece in pieces if datasets.find_array(piece, array) is None}
        having = {block for block, piece in pieces if datasets.find_array(piece, array) is not None}
        if lacking & group.allreduce(having, operator.or_):
            raise InputError(f"The piece on rank {group.rank} has no array '{array.name}'.")


_BlockPath = tuple[int | str | None, ...]


def _pieces(data: vtkDataObject, block: _BlockPath = ()) -> Iterator[tuple[_BlockPath, vtkDataSet]]:
    """Each dataset in ``data``, with the path to the block of which it is a piece."""
    if data is None:
        return
    if data.IsA("vtkDataSet"):
        yield block, data
    elif data.IsA("vtkPartitionedDataSet"):
        for index in range(data.GetNumberOfPartitions()):
            # Catalyst 2 gives a mesh and its boundary as partitions, with their topologies' names.
            name = data.GetMetaData(index).Get(data.NAME()) if data.HasMetaData(index) else None
            yield from _pieces(data.GetPartition(index), (*block, name))
    elif data.IsA("vtkPartitionedDataSetCollection"):
        for index in range(data.GetNumberOfPartitionedDataSets()):
            yield from _pieces(data.GetPartitionedDataSet(index), (*block, index))
    elif data.IsA("vtkMultiBlockDataSet"):
        for index in range(data.GetNumberOfBlocks()):
            yield from _pieces(data.GetBlock(index), (*block, index))


def catalogue(dataset: vtkDataSet, role: str) -> Iterator[tuple[SelectedArray, bool]]:
    """Each array, and whether it is the active one in ``role``."""
    for on_cells in (False, True):
        data = datasets.attributes(dataset, on_cells)
        for name, array in arrays.by_name(data).items():
            if name != arrays.GHOSTS:
                components = array.GetNumberOfComponents() if array.IsA("vtkDataArray") else 0
                roles = map(data.GetAttributeTypeAsString, arrays.roles(data, array))
                yield SelectedArray(on_cells, name, components), role in roles
