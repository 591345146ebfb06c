"""The rounds of messages that wait for each other in a whole run of each filter.

The filters run on virtual ranks, each of which has a piece of a 24³ image.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.bridge.datasets import extent_of
from parablocks.comm import Box, Decomposition
from parablocks.filters import BlockThreshold, parallel
from virtual import Machine
from workloads import abc_flow, smooth, updated

SIZE, RANKS, TIMES = 24, (2, 8, 64), (0.0, 0.1, 0.2, 0.3)


class Run(NamedTuple):
    kind: Any
    field: Any
    properties: dict[str, object]


_SCALARS, _VECTORS = smooth(SIZE), abc_flow(SIZE)
_UNBALANCED = {"LoadBalancing": "Off"}  # Auto goes by the clock, and would vary
RUNS = {
    "Threshold": Run(BlockThreshold, _SCALARS, {"LowerThreshold": 0}),
    "Entropy": Run(parallel.BlockEntropy, _SCALARS, {}),
    "Features": Run(parallel.BlockFeatures, _SCALARS, {"LowerThreshold": 0.5}),
    "Feature tracks": Run(parallel.BlockFeatureTracks, _SCALARS, {"LowerThreshold": 0.5}),
    "Streamlines": Run(parallel.BlockStreamlines, _VECTORS, _UNBALANCED),
    "Pathlines": Run(parallel.BlockPathlines, _VECTORS, _UNBALANCED),
    "FTLE": Run(parallel.BlockFTLE, _VECTORS, _UNBALANCED),
    "Flow maps": Run(parallel.BlockLagrangian, _VECTORS, {"Directory": "", "Interval": 3}),
    "Morse-Smale": Run(parallel.BlockMorseSmale, _SCALARS, {}),
    "Merge tree": Run(parallel.BlockMergeTree, _SCALARS, {}),
    "K-means": Run(parallel.BlockKMeans, _SCALARS, {"Variables": ["f"], "MaxNumIterations": 10}),
    "Voronoi": Run(parallel.BlockVoronoi, _SCALARS, {}),
}


def table() -> Iterator[dict[str, str]]:
    for name in RUNS:
        yield {"Filter": name} | {f"{ranks} ranks": str(rounds(name, ranks)) for ranks in RANKS}


def rounds(name: str, ranks: int) -> int:
    """The longest chain of messages and votes in one run."""
    kind, field, properties = RUNS[name]
    pieces = Decomposition((SIZE,) * 3, ranks)

    def program(group: Any) -> None:
        filter_ = type(kind.__name__, (kind,), {"group_of": lambda *_: group})()
        source = _Piece(field, pieces.bounds(group.rank, shared_faces=True))
        if error := updated(filter_, source, **properties).GetLastError():
            raise RuntimeError(error)

    return Machine(ranks, program).most().chain


class _Piece(VTKPythonAlgorithmBase):
    """Gives the part of ``field`` in ``box``, at each of the times."""

    def __init__(self, field: Any, box: Box) -> None:
        super().__init__(0, nOutputPorts=1, outputType="vtkImageData")
        self._values, self._box = field[box.within(Box.of((SIZE,) * 3))], box

    def RequestInformation(self, request: Any, inputs: Any, outputs: Any) -> int:
        info = outputs.GetInformationObject(0)
        info.Set(Pipeline.TIME_STEPS(), TIMES, len(TIMES))
        info.Set(Pipeline.TIME_RANGE(), (TIMES[0], TIMES[-1]), 2)
        info.Set(Pipeline.WHOLE_EXTENT(), extent_of(self._box), 6)
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        image = vtkImageData.GetData(outputs)
        image.SetExtent(extent_of(self._box))
        image.SetSpacing([2 * np.pi / (SIZE - 1)] * 3)
        array = numpy_to_vtk(self._values.reshape(self._box.size, -1), deep=True)
        array.SetName("f")
        image.GetPointData().AddArray(array)
        return 1
