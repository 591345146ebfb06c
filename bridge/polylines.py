"""Traced lines as a ``vtkPolyData``."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from vtkmodules.vtkCommonCore import vtkDataArray, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData

from parablocks import perf
from parablocks.analysis.streamlines import Lines
from parablocks.analysis.tracing.map_scale import TRUE_LENGTHS
from parablocks.base.types import Array, DType
from parablocks.bridge import arrays, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.comm import Group


class Polylines:
    """Lends VTK's memory to the tracer, so that the lines are joined where they will stay."""

    def __init__(self, specs: Mapping[str, ArraySpec], vectors: str) -> None:
        self._specs, self._vectors = specs, vectors
        self._lent: dict[int, vtkDataArray] = {}

    def allocate(self, name: str | None, shape: tuple[int, ...], dtype: DType) -> Array:
        if name == TRUE_LENGTHS:
            return np.empty(shape, dtype)
        spec = ArraySpec.new("", dtype, math.prod(shape[1:])) if name is None else self._specs[name]
        if not arrays.is_plain(spec.empty(0)):
            return np.empty(shape, dtype)
        array = spec.empty(shape[0])
        values = arrays.to_numpy(array)
        self._lent[id(values)] = array
        return values

    @perf.phase("output")
    def fill(
        self, group: Group, output: vtkPolyData, lines: Lines, time_name: str = "IntegrationTime"
    ) -> None:
        """Make ``output`` hold ``lines``, with the vectors active. Collective."""
        points = vtkPoints()
        points.SetData(self._lent[id(lines.points)])
        output.SetPoints(points)

        output.SetLines(tables.cells_of(lines.offsets))

        data, sampled = output.GetPointData(), dict(lines.arrays)
        if TRUE_LENGTHS in sampled:  # the velocities on a map become those on the ground again
            on_map = sampled[self._vectors][:, :2]
            np.multiply(on_map, sampled.pop(TRUE_LENGTHS), out=on_map, casting="unsafe")
        for name, values in sampled.items():
            spec, array = self._specs[name], self._lent.get(id(values))
            spec.attach(spec.holding(values) if array is None else array, data)
            if name == self._vectors and values.shape[1] == 3:
                data.SetActiveAttribute(data.GetNumberOfArrays() - 1, data.VECTORS)
        times = self._lent[id(lines.times)]
        times.SetName(time_name)
        data.AddArray(times)
        for name, values in lines.derived.items():
            self._lent[id(values)].SetName(name)
            data.AddArray(self._lent[id(values)])
        if "Normals" in lines.derived:  # as in VTK, so that a ribbon takes them by default
            data.SetActiveVectors("Normals")

        are_wide = group.any(lines.seed_ids.max(initial=0) >= 2**31)
        seed_ids = ArraySpec.new("SeedIds", np.int64 if are_wide else np.int32)
        reasons = ArraySpec.new("ReasonForTermination", np.int32)
        output.GetCellData().AddArray(reasons.holding(lines.reasons))
        output.GetCellData().AddArray(seed_ids.holding(lines.seed_ids))
