"""What BlockVoronoi does."""

from __future__ import annotations

import numpy as np

from parablocks.analysis.voronoi import voronoi
from parablocks.analysis.voronoi.dataset_points import box_for, owned_points
from parablocks.comm import Group
from parablocks.datamodel import cell_types
from parablocks.datamodel.dataset import Dataset
from parablocks.operations.geometry import Geometry
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import BlockOperation, ResultPart
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Extent, Port, Real


class VoronoiOperation(BlockOperation):
    """Gives each point the polyhedron of the places that are nearer to it than to any other.

    The cells fill a box, and have their volumes, the density, and the points' arrays. Points in
    one place share a cell.
    """

    RESULT = (
        ResultPart("cells", 0, "geometry", "The polyhedra."),
        ResultPart("table", 0, "table", "The site, the volume and the density of each."),
    )
    TAKES_POSITIONS = CARRIES_ARRAYS = True

    Input = Port("Any dataset, or a composite of datasets. Only its points are used.")
    Bounds = Extent(
        "The box: the least and the greatest x, y and z. Where the two are equal, the points' own. "
        "A periodic axis needs them.",
        group="Box",
    )
    MinimumVolume = Real(
        "Smaller cells are left out. The large ones are the voids.", least=0, group="Output"
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        dataset = Dataset(group, given.current().partitions([], with_others=True))
        points, payloads, types = owned_points(dataset)
        likenesses = given.likenesses(dataset, types)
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

        own = {"Site": found.sites, "Multiplicity": found.counts, "Volume": found.volumes}
        own["Density"] = found.counts / found.volumes
        shapes = found.polyhedra
        cells = Geometry(
            "cells",
            shapes.points,
            shapes.first_points,
            cell_data=dict(zip(types, found.payloads, strict=True)) | own,
            constants={"Bounds": np.ravel([low, high], "F")},
            cell_type=cell_types.POLYHEDRON,
            faces=(shapes.first_faces, shapes.face_starts, shapes.face_points),
            scalars="Density",
            likenesses={name: like for name, like in likenesses.items() if name not in own},
        )
        outputs.set(0, cells)
        if found.left_out:
            warning = f"{found.left_out:,} points are NaN or outside Bounds, and have no cell."
            self.warn(group, warning)
