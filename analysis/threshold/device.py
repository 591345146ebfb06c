"""The steps of a threshold that each device takes in its own way."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from parablocks.analysis.devices import DeviceName, uses_cuda
from parablocks.analysis.ranges import between
from parablocks.analysis.threshold.grid_cells import GridCells
from parablocks.analysis.threshold.mesh_cells import MeshCells
from parablocks.analysis.worklets.bits import Bits
from parablocks.analysis.worklets.compact import compact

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

    def between(self, values: NDArray[Any], lower: float, upper: float) -> Bits:
        return between(values, lower, upper)

    def compact(self, keep: Bits, rows: NDArray[Any], out: NDArray[Any]) -> None:
        compact(keep, rows, out)


CPU = Device()
