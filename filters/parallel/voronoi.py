"""BlockVoronoi."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON, vtkUnstructuredGrid

from parablocks import perf
from parablocks.analysis.voronoi import Polyhedra, voronoi
from parablocks.base.types import Floats
from parablocks.bridge import arrays, datasets, polyhedra, tables
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import specs_for
from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.bridge.pipeline.parameters import Extent, Port, Real
from parablocks.comm import Group, InputError
from parablocks.datamodel import ownership


class BlockVoronoi(BlockFilter):
    """Gives each point the polyhedron of the places that are nearer to it than to any other.

    The cells fill a box, and have their volumes, the density, and the points' arrays. Points in
    one place share a cell.
    """

    Input = Port("Any dataset, or a composite of datasets. Only its points are used.")
    Bounds = Extent(
        "The box: the least and the greatest x, y and z. Where the two are equal, the points' own. "
        "A periodic axis needs them.",
    )
    MinimumVolume = Real("Smaller cells are left out. The large ones are the voids.", least=0)

    def new_outputs(self, data: Any) -> list[Any]:
        return [vtkUnstructuredGrid()]

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        dataset = from_vtk(group, datasets.populated(group, inputs[0]))
        parts = dataset.partitions
        contents, types = dataset.arrays(parts, None, with_others=True)
        specs = specs_for(dataset, types)
        owned = ownership.owned(dataset, False, [list(own.values()) for own in contents])
        kept = [
            own & ~ownership.missing(part, False) for part, own in zip(parts, owned, strict=True)
        ]

        def gathered(columns: Sequence[Any], nothing: Any) -> Any:
            return np.concatenate(
                [nothing, *(c[rows] for c, rows in zip(columns, kept, strict=True))]
            )

        points = gathered([part.positions() for part in parts], np.zeros((0, 3)))
        empties = {name: arrays.to_numpy(spec.empty(0)) for name, spec in specs.items()}
        low, high = self._box(group, points)
        found = voronoi(
            *(group, points, low, high),
            periodic=self.Periodic,
            payloads=[gathered([c[name] for c in contents], empties[name]) for name in specs],
            least_volume=self.MinimumVolume,
            blocks_per_rank=self.BlocksPerRank,
        )

        with perf.phase("output"):
            [mesh] = outputs
            _shape(mesh, found.polyhedra)
            for spec, values in zip(specs.values(), found.payloads, strict=True):
                spec.attach(spec.holding(values), mesh.GetCellData())
            columns = {"Site": found.sites, "Multiplicity": found.counts, "Volume": found.volumes}
            tables.add_columns(
                mesh.GetCellData(), columns | {"Density": found.counts / found.volumes}
            )
            mesh.GetCellData().SetActiveScalars("Density")
            tables.add_columns(mesh.GetFieldData(), {"Bounds": np.ravel([low, high], "F")})
        if found.left_out:
            self.warn(
                group, f"{found.left_out:,} points are NaN or outside Bounds, and have no cell."
            )

    def _box(self, group: Group, points: Floats) -> tuple[Floats, Floats]:
        low, high = np.reshape(self.Bounds, (3, 2)).T
        finite = points[np.isfinite(points).all(axis=1)]
        ends = np.array([side.min(axis=0, initial=np.inf) for side in (finite, -finite)])
        least, most = group.allreduce(ends, np.minimum) * [[1], [-1]]
        for axis in np.flatnonzero(low == high):
            if self.Periodic[axis] or not least[axis] < most[axis]:
                cause = "is periodic" if self.Periodic[axis] else "has all points in one place"
                raise InputError(
                    f"{'xyz'[axis]} {cause}, so Bounds must say where it begins and ends."
                )
        return np.where(low == high, least, low), np.where(low == high, most, high)


def _shape(mesh: Any, shapes: Polyhedra) -> None:
    mesh.SetPoints(tables.points_of(shapes.points))
    types = np.full(len(shapes.first_points) - 1, VTK_POLYHEDRON, np.uint8)
    cells, cell_faces = tables.cells_of(shapes.first_points), tables.cells_of(shapes.first_faces)
    faces = tables.cells_of(shapes.face_starts, shapes.face_points)
    polyhedra.set_cells(
        mesh, arrays.ArraySpec.new("", np.uint8).holding(types), cells, faces, cell_faces
    )
