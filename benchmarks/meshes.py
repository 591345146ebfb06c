"""The streamline benchmark on meshes of a million cells. Building a locator is part of the time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

import mesh_workloads
from measure import apart, in_turns, world
from report import Row, require_agreement
from streamlines import SEEDS, traced
from workloads import cloud, seeds

SIZES = {"curvilinear": 101, "hexahedra": 101, "tetrahedra": 60, "triangles": 708, "polyhedra": 79}
POINT_LOCATOR, CELL_LOCATOR = 0, 1


def rows() -> Iterator[Row]:
    for kind in SIZES:
        yield (race := _race(kind))
        split = apart(contender, kind, None, ranks=2)
        require_agreement(np.allclose(race.ours.summary, split.summary, 1e-9), race.ours, split)
        yield Row(f"{race.workload}, two ranks", 2, split, "ours on one rank", race.ours)


def headline() -> Iterator[Row]:
    yield _race("tetrahedra")


def _race(kind: str) -> Row:
    # On polyhedra, the point locator's lines stray from the flow.
    locators = (CELL_LOCATOR,) if kind == "polyhedra" else (POINT_LOCATOR, CELL_LOCATOR)
    runs = (partial(apart, contender, kind, locator) for locator in (None, *locators))
    ours, *peers = in_turns(*runs, turns=1 if kind == "polyhedra" else 2)
    require_agreement(np.allclose(ours.summary, min(peers).summary, 0.02), ours, min(peers))
    return Row(f"Streamlines, a million cells, {kind}", 1, ours, "vtkStreamTracer", min(peers))


def table() -> Iterator[dict[str, str]]:
    """What the cells cost apart from the lines."""
    for size in (101, 216):
        found, cells = apart(set_up, size), (size - 1) ** 3
        each = f"{found.megabytes * 2**20 / cells:.0f}"
        yield {
            "Hexahedra": f"{cells:,}",
            "64 lines (s)": f"{found.seconds:.3g}",
            "Bytes a cell": each,
        }


def set_up(size: int) -> Any:
    return traced(False, mesh_workloads.hexahedra(size), seeds(64))


def contender(kind: str, locator: int | None) -> Any:
    """Ours, or VTK with that ``locator``."""
    mesh, starts = getattr(mesh_workloads, kind)(SIZES[kind], world()), seeds(SEEDS)
    if kind == "triangles":
        starts = cloud(vtk_to_numpy(starts.GetPoints().GetData()) * (1, 1, 0))
    if locator is None:
        return traced(False, mesh, starts)
    return traced(True, mesh, starts, InterpolatorType=locator)
