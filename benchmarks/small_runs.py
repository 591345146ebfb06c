"""What a run costs apart from its data: each filter on 16³ points, and one all-reduce."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.vtkFiltersCore import vtkThreshold

from measure import Measurement, apart, in_turns, measure, world
from parablocks.comm import Group
from parablocks.filters import BlockThreshold, parallel
from report import Row, require_agreement
from workloads import abc_flow, image, smooth, updated

SIZE = 16
FILTERS = {
    "Threshold": (BlockThreshold, smooth, {"LowerThreshold": 0, "UpperThreshold": 10}),
    "Entropy": (parallel.BlockEntropy, smooth, {}),
    "Features": (parallel.BlockFeatures, smooth, {"LowerThreshold": 0.5}),
    "Streamlines": (parallel.BlockStreamlines, abc_flow, {}),
    "Morse-Smale": (parallel.BlockMorseSmale, smooth, {}),
}


def headline() -> Iterator[Row]:
    mine, peer = in_turns(partial(apart, whole_run, "Threshold"), partial(apart, vtk_threshold))
    require_agreement(mine.summary == peer.summary, mine, peer)
    yield Row("Threshold of only 16³ points", 1, mine, "vtkThreshold", peer)
    mine, peer = in_turns(*(partial(apart, all_reduce, by_us, ranks=2) for by_us in (True, False)))
    require_agreement(mine.summary == peer.summary, mine, peer)
    yield Row("All-reduce of one number, two ranks", 2, mine, "mpi4py, pickled", peer)
    for name in FILTERS:
        on_one, on_two = (apart(whole_run, name, ranks=ranks) for ranks in (1, 2))
        if name != "Threshold":
            yield Row(f"{name} of only 16³ points", 1, on_one)
        yield Row(f"{name} of only 16³ points, two ranks", 2, on_two)


rows = headline


def whole_run(name: str) -> Measurement:
    """From making the filter to its output."""
    kind, field, properties = FILTERS[name]
    data = image(field(SIZE), 2 * np.pi / (SIZE - 1), world())
    return _each_of(
        20, lambda: updated(kind(), data, Communicator=world(), **properties), _cell_count
    )


def vtk_threshold() -> Measurement:
    _, field, properties = FILTERS["Threshold"]
    data = image(field(SIZE), 2 * np.pi / (SIZE - 1))
    return _each_of(20, lambda: updated(vtkThreshold(), data, **properties), _cell_count)


def all_reduce(by_us: bool) -> Measurement:
    if not by_us:
        return _each_of(2000, partial(world().allreduce, 1.5), float)
    with Group(world()) as group:
        return _each_of(2000, partial(group.allreduce, 1.5), float)


def _each_of(count: int, work: Callable[[], Any], summarise: Callable[[Any], Any]) -> Measurement:
    """The mean time of ``count`` runs, since one is too short to time."""

    def repeated() -> Any:
        for _ in range(count - 1):
            work()
        return work()

    work()
    found = measure(repeated, summarise, world())
    return found._replace(seconds=found.seconds / count)


def _cell_count(filter_: Any) -> int:
    return filter_.GetOutput().GetNumberOfCells()
