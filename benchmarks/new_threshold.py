"""A new persistence threshold with the gradient and the pairs kept, beside one with nothing kept.

Both are whole updates of the filter with its default outputs, as after Apply in the GUI.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import xxhash
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkImagingCore import vtkRTAnalyticSource

from measure import apart, in_turns, measure, world
from mesh_topology import simplices
from report import Row, require_agreement
from workloads import image, noisy

THRESHOLDS = 0.02, 0.05  # each timed run goes to one and then to the other


def rows() -> Iterator[Row]:
    for name in WORKLOADS:
        yield _row("BlockMorseSmale", name)
    yield _row("BlockMorseSmale", "noisy 128³", ranks=2)
    for name in ("noisy 128³", "tetrahedra, 50³ points"):
        yield _row("BlockMergeTree", name)


def _row(kind: str, name: str, ranks: int = 1) -> Row:
    runs = (partial(apart, ours, kind, name, keep, ranks=ranks) for keep in ("On", "Off"))
    kept, fresh = in_turns(*runs, turns=1)
    require_agreement(kept.summary == fresh.summary, kept, fresh)
    return Row(f"{kind}, {name}", ranks, kept, "ours, nothing kept", fresh)


def ours(kind: str, name: str, keep: str) -> Any:
    from parablocks.filters import parallel

    algorithm = getattr(parallel, kind)(input=WORKLOADS[name](), keep_pairs=keep)
    algorithm.SetCommunicator(world())
    algorithm.Update()

    def work() -> Any:
        for algorithm.persistence_threshold in THRESHOLDS:
            algorithm.Update()
        return algorithm

    found = measure(work, _summary, world())
    return found._replace(seconds=found.seconds / len(THRESHOLDS))


def _summary(finished: Any) -> list[int]:
    """Digests of the points of the critical points and of the lines."""
    assert not finished.GetLastError()
    points = (vtk_to_numpy(finished.GetOutput(port).GetPoints().GetData()) for port in (0, 1))
    return [xxhash.xxh3_64_intdigest(each.tobytes()) for each in points]


def _wavelet() -> Any:
    source = vtkRTAnalyticSource()
    source.SetWholeExtent(-50, 50, -50, 50, -50, 50)
    source.Update()
    return source.GetOutput()


def _jet() -> Any:
    from parablocks.filters import JetInCrossFlow

    source = JetInCrossFlow()
    source.Update()
    return source.GetOutput()


WORKLOADS = {
    "Wavelet, 101³": _wavelet,
    "the jet": _jet,
    "noisy 128³": lambda: image(noisy(128), comm=world()),
    "tetrahedra, 50³ points": lambda: simplices((50, 50, 50), 0.05),
    "triangles, 700² points": lambda: simplices((700, 700), 0.005),
}
