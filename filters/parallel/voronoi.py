"""BlockVoronoi."""

from __future__ import annotations

import numpy as np
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON, vtkDataObject, vtkUnstructuredGrid

from parablocks import perf
from parablocks.analysis.voronoi import Polyhedra, voronoi
from parablocks.analysis.voronoi.dataset_points import box_for, owned_points
from parablocks.bridge import datasets, polyhedra, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import specs_for
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects
from parablocks.comm import Group
from parablocks.operations.parameters import Extent, Port, Real


class BlockVoronoi(BlockFilter):
    """Gives each point the polyhedron of the places that are nearer to it than to any other.

    The cells fill a box, and have their volumes, the density, and the points' arrays. Points in
    one place share a cell.
    """

    Input = Port("Any dataset, or a composite of datasets. Only its points are used.")
    Bounds = Extent(
        "The box: the least and the greatest x, y and z. Where the two are equal, the points' own. "
        "A periodic axis needs them."
    )
    MinimumVolume = Real("Smaller cells are left out. The large ones are the voids.", least=0)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkUnstructuredGrid()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        dataset = from_vtk(group, datasets.populated(group, inputs[0]))
        points, payloads, types = owned_points(dataset)
        specs = specs_for(dataset, types)
        low, high = box_for(group, points, self.Bounds, self.Periodic)
        found = voronoi(
            group,
            points,
            low,
            high,
            periodic=self.Periodic,
            payloads=payloads,
            least_volume=self.MinimumVolume,
            blocks_per_rank=self.BlocksPerRank,
        )

        with perf.phase("output"):
            [mesh] = outputs
            _set_polyhedra(mesh, found.polyhedra)
            for spec, values in zip(specs.values(), found.payloads, strict=True):
                spec.attach(spec.holding(values), mesh.GetCellData())
            columns = {"Site": found.sites, "Multiplicity": found.counts, "Volume": found.volumes}
            columns["Density"] = found.counts / found.volumes
            tables.add_columns(mesh.GetCellData(), columns)
            mesh.GetCellData().SetActiveScalars("Density")
            tables.add_columns(mesh.GetFieldData(), {"Bounds": np.ravel([low, high], "F")})
        if found.left_out:
            warning = f"{found.left_out:,} points are NaN or outside Bounds, and have no cell."
            self.warn(group, warning)


def _set_polyhedra(mesh: vtkUnstructuredGrid, shapes: Polyhedra) -> None:
    mesh.SetPoints(tables.points_of(shapes.points))
    types = np.full(len(shapes.first_points) - 1, VTK_POLYHEDRON, np.uint8)
    cells, cell_faces = tables.cells_of(shapes.first_points), tables.cells_of(shapes.first_faces)
    faces = tables.cells_of(shapes.face_starts, shapes.face_points)
    polyhedra.set_cells(mesh, ArraySpec.new("", np.uint8).holding(types), cells, faces, cell_faces)
