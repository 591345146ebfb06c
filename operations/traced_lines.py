"""Traced lines as an output."""

from __future__ import annotations

import numpy as np

from parablocks.analysis.streamlines import Lines
from parablocks.analysis.tracing.map_scale import TRUE_LENGTHS
from parablocks.base.types import Array, DType
from parablocks.comm import Group
from parablocks.operations.flow_reader import FlowSetup
from parablocks.operations.geometry import Geometry
from parablocks.operations.outputs import Outputs


class LineWriter:
    """Lends the outputs' memory to the tracer, so that lines are joined where they will stay."""

    def __init__(self, outputs: Outputs, setup: FlowSetup) -> None:
        self._outputs, self._setup = outputs, setup

    def allocate(self, name: str | None, shape: tuple[int, ...], dtype: DType) -> Array:
        if name == TRUE_LENGTHS:
            return np.empty(shape, dtype)
        like = None if name is None else self._setup.likenesses.get(name)
        return self._outputs.allocate(shape, dtype, like)

    def write(
        self, group: Group, lines: Lines, time_name: str = "IntegrationTime", largest_id: int = 0
    ) -> None:
        """Make ``lines`` the first output. Collective.

        The type of their seeds' ids also holds ``largest_id``, which other ranks may have.
        """
        sampled, vectors = dict(lines.arrays), self._setup.request.vectors.name
        if TRUE_LENGTHS in sampled:  # the velocities on a map become those on the ground again
            on_map = sampled[vectors][:, :2]
            np.multiply(on_map, sampled.pop(TRUE_LENGTHS), out=on_map, casting="unsafe")
        own = {time_name: lines.times} | lines.derived
        are_wide = group.any(lines.seed_ids.max(initial=largest_id) >= 2**31)
        at_lines = {
            "ReasonForTermination": lines.reasons.astype(np.int32),
            "SeedIds": lines.seed_ids.astype(np.int64 if are_wide else np.int32),
        }
        geometry = Geometry(
            "lines",
            lines.points,
            lines.offsets,
            point_data=sampled | own,
            cell_data=at_lines,
            vectors="Normals" if "Normals" in own else vectors,  # as in VTK, for ribbons
            units=self._setup.units.data,
            likenesses={n: like for n, like in self._setup.likenesses.items() if n not in own},
        )
        self._outputs.set(0, geometry)
