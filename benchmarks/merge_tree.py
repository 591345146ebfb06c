"""BlockMergeTree beside TTK 0.9.9's FTMTree: the join tree of 256³ float32."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import Measurement, apart, in_turns, measure, once, world
from morse_smale import FIELDS, TTK_PYTHON, has_ttk
from report import Row, require_agreement
from workloads import image, noisy, updated

SIZE, TENTH = 256, 119


def headline() -> Iterator[Row]:
    if has_ttk():
        yield _beside_ttk(f"Merge tree, noisy {SIZE}³", apart(ours, "noisy", SIZE), "noisy")


def rows() -> Iterator[Row]:
    for field in FIELDS:
        name = f"Join tree, {field}"
        runs = (partial(apart, ours, field, SIZE, ranks=ranks) for ranks in (1, 2))
        alone, split = in_turns(*runs, turns=2)
        require_agreement(split.summary == alone.summary, split, alone)
        if has_ttk():
            yield _beside_ttk(name, alone, field)
        yield Row(f"{name}, two ranks", 2, split, "ours on one rank", alone)
        yield Row(f"{name}, {TENTH}³", 1, apart(ours, field, TENTH), f"ours on {SIZE}³", alone)


def _beside_ttk(name: str, mine: Measurement, field: str) -> Row:
    # A triangulation has fewer minima, but the same lowest one and the same root.
    peer = apart(ttk, field, python=TTK_PYTHON)
    require_agreement(mine.summary["ends"] == peer.summary["ends"], mine, peer)
    return Row(name, 1, mine, "TTK", peer)


def ours(field: str, size: int) -> Any:
    from parablocks.filters.parallel import BlockMergeTree

    rules = {"PersistenceThreshold": 0, "Communicator": world()}
    updated(BlockMergeTree(), image(noisy(16), comm=world()), **rules)
    data = image(FIELDS[field](size), comm=world())
    return measure(lambda: updated(BlockMergeTree(), data, **rules), _summary, world(), runs=2)


def ttk(field: str) -> Any:
    vars(np)["bool"] = bool  # its VTK is older than its NumPy
    from topologytoolkit import ttkFTMTree

    data = image(FIELDS[field](SIZE))
    rules = {"DebugLevel": 0, "UseAllCores": False, "ThreadNumber": 1, "TreeType": 0}
    measured, finished = once(lambda: updated(ttkFTMTree(), data, **rules))
    return measured._replace(summary=_summary(finished))


def _summary(finished: Any) -> dict[str, Any]:
    values = vtk_to_numpy(finished.GetOutputDataObject(0).GetPointData().GetArray("Scalar"))
    ends = [float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))]
    return {"nodes": len(values), "ends": ends}
