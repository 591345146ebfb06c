"""BlockFeatures beside cc3d and vtkImageConnectivityFilter: 256³ float32, 6 neighbours."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import apart, in_turns, measure, world
from parablocks.analysis.features.components import label
from parablocks.filters.parallel import BlockFeatures
from parablocks.worklets.bits import Bits
from report import Row, require_agreement
from workloads import image, smooth, updated

SIZE = 256
LEVELS = {"smooth": 0.5, "random": 0.7}


def rows() -> Iterator[Row]:
    peers = {"cc3d": labels, "cc3d, with statistics": statistics, "vtkImageConnectivityFilter": vtk}
    for kind in LEVELS:
        runs = (partial(apart, who, kind) for who in (our_labels, ours, *peers.values()))
        split, alone, mine, *theirs = in_turns(partial(apart, ours, kind, ranks=2), *runs, turns=2)
        require_agreement(alone.summary == theirs[0].summary, alone, theirs[0])
        yield Row(f"Features, {kind}, labels alone", 1, alone, "cc3d", theirs[0])
        for name, peer in zip(peers, theirs, strict=True):
            require_agreement(mine.summary == peer.summary, mine, peer)
            yield Row(f"Features, {kind}", 1, mine, name, peer)
        require_agreement(split.summary == mine.summary, split, mine)
        yield Row(f"Features, {kind}, two ranks", 2, split, "ours on one rank", mine)
    mine, split = (apart(ours, "smooth", 2 * SIZE, ranks=ranks) for ranks in (1, 2))
    require_agreement(split.summary == mine.summary, split, mine)
    yield Row(f"Features, smooth {2 * SIZE}³, two ranks", 2, split, "ours on one rank", mine)


def headline() -> Iterator[Row]:
    for kind in LEVELS:
        mine, peer = in_turns(partial(apart, ours, kind), partial(apart, labels, kind), turns=2)
        require_agreement(mine.summary == peer.summary, mine, peer)
        yield Row(f"Features and their table, {kind} {SIZE}³", 1, mine, "cc3d, labels alone", peer)


def _field(kind: str, size: int = SIZE) -> Any:
    return smooth(size) if kind == "smooth" else np.random.default_rng(0).random((size,) * 3, "f4")


def ours(kind: str, size: int = SIZE) -> Any:
    def table(data: Any) -> Any:
        found = updated(BlockFeatures(), data, LowerThreshold=LEVELS[kind], Communicator=world())
        return vtk_to_numpy(found.GetOutput(1).GetColumnByName("Size"))

    table(image(_field(kind, 16), comm=world()))
    data = image(_field(kind, size), comm=world())
    return measure(lambda: table(data), _summary, world())


def our_labels(kind: str) -> Any:
    """The filter's first step, which is all that cc3d does."""

    def work() -> Any:
        label(Bits.of(mask), 6, found := np.empty(mask.shape, np.int32))
        return found

    mask = _field(kind) >= np.float64(LEVELS[kind])
    work()
    return measure(work, lambda found: _summary(np.bincount(found[mask])))


def labels(kind: str) -> Any:
    """Labels alone, from a mask that is already made."""
    import cc3d

    mask = _field(kind) >= np.float64(LEVELS[kind])
    return measure(
        lambda: cc3d.connected_components(mask, connectivity=6),
        lambda found: _summary(np.bincount(found.ravel())[1:]),
    )


def statistics(kind: str) -> Any:
    """From the values to labels, sizes, bounds and centroids."""
    import cc3d

    def work() -> Any:
        found = cc3d.connected_components(field >= LEVELS[kind], connectivity=6)
        return cc3d.statistics(found, no_slice_conversion=True)["voxel_counts"][1:]

    field = _field(kind)
    return measure(work, _summary)


def vtk(kind: str) -> Any:
    from vtkmodules.vtkImagingMorphological import vtkImageConnectivityFilter

    def work() -> Any:
        rule = {"ScalarRange": (LEVELS[kind], 9), "LabelScalarType": 6, "ExtractionMode": 1}
        found = updated(vtkImageConnectivityFilter(), data, GenerateRegionExtents=1, **rule)
        return vtk_to_numpy(found.GetExtractedRegionSizes()).copy()

    data = image(_field(kind))
    return measure(work, _summary)


def _summary(sizes: Any) -> list[int]:
    return [len(sizes), int(sizes.max(initial=0))]
