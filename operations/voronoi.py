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
    """Finds each point's Voronoi cell: the polyhedron of the places that are nearest to it.

    The cells fill a box. Each has its volume, the density of the points there, and the arrays of
    its point. Points that lie in the same place share one cell.
    """

    RESULT = (
        ResultPart("cells", 0, "geometry", "The Voronoi cells, as polyhedra."),
        ResultPart(
            "table",
            0,
            "table",
            "A row for each cell, with its point (the site), its volume and the density.",
        ),
    )
    TAKES_POSITIONS = CARRIES_ARRAYS = True

    Input = Port("Any dataset, or a composite of datasets. Only its points are used.")
    Bounds = Extent(
        "The box that the cells fill: xmin, xmax, ymin, ymax, zmin, zmax. Along an axis whose two "
        "numbers are equal, the points' own bounds are used. A periodic axis needs its bounds to "
        "be given.",
        group="Box",
    )
    MinimumVolume = Real(
        "Cells with less than this volume are left out. The large cells that remain show the "
        "voids among the points.",
        least=0,
        group="Output",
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
