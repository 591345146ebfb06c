"""The steps of a threshold that each device takes in its own way."""

from __future__ import annotations

from parablocks.analysis.ranges import between
from parablocks.base.types import Array
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.worklets.bits import Bits
from parablocks.worklets.compact import compact
from parablocks.worklets.devices import DeviceName, uses_cuda

Cells = GridCells | MeshCells


class Device:
    """The CPU, and what another device does in its place."""

    @staticmethod
    def named(name: DeviceName) -> Device:
        if not uses_cuda(name):
            return CPU
        from parablocks.analysis.cuda.threshold import Cuda

        return Cuda()

    def holding(self, cells: Cells) -> Cells:
        """The same cells, whose methods run here."""
        return cells

    def between(self, values: Array, lower: float, upper: float) -> Bits:
        return between(values, lower, upper)

    def compact(self, keep: Bits, rows: Array, out: Array) -> None:
        compact(keep, rows, out)


CPU = Device()
