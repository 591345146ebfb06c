"""The input and the outputs of a call as a plot takes them, whether they are NumPy's or VTK's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parablocks.api.array_outputs import ImageArrays, SampleArrays
from parablocks.api.finished_call import FinishedCall
from parablocks.api.point_data import is_vtk
from parablocks.base.types import Floats
from parablocks.datamodel import cell_types
from parablocks.datamodel.fields import Field
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.mesh_cells import MeshCells, PolyhedronFaces
from parablocks.datamodel.partition import Partition
from parablocks.operations.geometry import Columns, Geometry, TableData
from parablocks.render.plots.samples import PlottedSamples, bounds_round


@dataclass
class PlottedCall:
    """This rank's share of a finished ``call``. VTK is loaded only if the data is VTK's."""

    call: FinishedCall

    @cached_property
    def partitions(self) -> list[Partition]:
        """Those of the input."""
        return _partitions_in(self.call.data) if is_vtk(self.call.data) else [*self.call.partitions]

    @property
    def bounds(self) -> Floats:
        """Those of the input."""
        return bounds_round([each.bounds for each in self.partitions])

    @property
    def field(self) -> list[PlottedSamples]:
        """The input's array that was worked on."""
        array = self.call.array
        return _samples_in(self.partitions, array.name, array.on_cells) if array else []

    @property
    def field_units(self) -> str:
        array = self.call.array
        fields = (each.find(array) for each in self.partitions) if array else ()
        return next((field.units for field in fields if field), "")

    def samples(self, port: int, name: str, on_cells: bool | None = None) -> list[PlottedSamples]:
        """The array ``name`` of an output. By default it may be on the points or on the cells."""
        output = self.call.outputs[port]
        if isinstance(output, SampleArrays):
            values = output.arrays[name]
            held = [] if values is None else [values]
            return [PlottedSamples(self.partitions[0], each, output.on_cells) for each in held]
        if isinstance(output, ImageArrays):
            image, values = (
                Partition(GridCells(output.grid.shape), output.grid),
                output.arrays[name],
            )
            return [PlottedSamples(image, values.reshape(-1, *values.shape[3:]), False)]
        found = [_partition_of(output)] if isinstance(output, Geometry) else _partitions_in(output)
        if on_cells is None:
            on_cells = not any(name in each.point_fields for each in found)
        return _samples_in(found, name, on_cells)

    def geometry(self, port: int) -> Geometry:
        content = self._content(port)
        assert isinstance(content, Geometry)
        return content

    def columns(self, port: int) -> Columns:
        content = self._content(port)
        assert isinstance(content, TableData)
        return content.columns

    def _content(self, port: int) -> object:
        if not is_vtk(output := self.call.outputs[port]):
            return output
        from parablocks.bridge.contents import content_in

        return content_in(output)


def _samples_in(partitions: list[Partition], name: str, on_cells: bool) -> list[PlottedSamples]:
    fields = ((each, each.fields(on_cells).get(name)) for each in partitions)
    return [PlottedSamples(each, field.values, on_cells) for each, field in fields if field]


def _partitions_in(data: object) -> list[Partition]:
    from parablocks.bridge import datasets, incoming

    return [incoming.partition_of(leaf) for leaf in datasets.leaves(data)]


def _partition_of(geometry: Geometry) -> Partition:
    """Cells of one type, or polygons, with their arrays."""

    def fields(columns: Columns) -> dict[str, Field]:
        return {name: Field(len(values), values.view) for name, values in columns.items()}

    def polyhedra() -> PolyhedronFaces:
        assert geometry.faces
        firsts, starts, points = geometry.faces
        return PolyhedronFaces(starts, points, firsts, np.arange(len(starts) - 1))

    count, offsets = len(geometry.points), geometry.offsets
    ids = np.arange(count) if geometry.connectivity is None else geometry.connectivity
    types = np.full(len(offsets) - 1, geometry.cell_type or cell_types.POLYGON, np.uint8)
    cells = MeshCells(offsets, ids, count, types, polyhedra)
    return Partition(
        cells, geometry.points, fields(geometry.point_data), fields(geometry.cell_data)
    )
