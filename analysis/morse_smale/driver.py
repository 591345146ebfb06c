"""The block-parallel driver: gradient, pairs, critical points, and then what was asked for."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from parablocks import perf
from parablocks.analysis.grid import Grid
from parablocks.analysis.morse_smale.arcs import Arcs, Paths, lay_out, trace_arcs
from parablocks.analysis.morse_smale.census import Census, CriticalPoints, Pairs
from parablocks.analysis.morse_smale.connectors import connect
from parablocks.analysis.morse_smale.forest import flood
from parablocks.analysis.morse_smale.names import LONGEST_AXIS, Records
from parablocks.analysis.morse_smale.pairing import Pairing
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.morse_smale.segmentation import segment
from parablocks.analysis.morse_smale.walls import Squares, Walls, find_walls
from parablocks.analysis.values import array_types, finite_range
from parablocks.analysis.worklets.threads import map_tasks
from parablocks.comm import BlockField, InputError, Layout, Merge
from parablocks.comm.memory import require_memory
from parablocks.perf import progress

Part = Literal[
    "segmentation",
    "descending arcs",
    "ascending arcs",
    "connectors",
    "descending walls",
    "ascending walls",
]
DEFAULT_PARTS: tuple[Part, ...] = ("segmentation", "descending arcs", "ascending arcs")

_BYTES_PER_POINT = 48
_BYTES_PER_CRITICAL_CELL = 70


@dataclass(frozen=True)
class Complex:
    """This rank's share. ``segmentation`` has the arrays "ascending", "descending" and "joint"."""

    critical_points: CriticalPoints
    pairs: Pairs
    arcs: Arcs
    walls: Walls
    segmentation: BlockField | None


@perf.phase("morse-smale")
def morse_smale(
    field: BlockField,
    grid: Grid,
    scalars: str,
    threshold: float = 0.01,
    *,
    absolute: bool = False,
    parts: Collection[Part] = DEFAULT_PARTS,
    merge: Merge | None = None,
) -> Complex:
    """The complex of ``scalars``, without the pairs at or below ``threshold``. Collective.

    The threshold is a share of the finite range, unless it is ``absolute``. ``merge`` must be on
    the field's layout; the default is a complete one.
    """
    layout = field.layout
    dimension = _checked(field, grid, scalars, threshold, parts)
    if not absolute and threshold:
        low, high = finite_range(field, scalars) or (0, 0)
        threshold = 2 * (threshold * (high / 2 - low / 2)) if high > low else 0  # never overflows
    merge, places = merge or Merge(layout), Places.of(grid, layout.domain)

    progress.report(0.02, "Finding the gradient")
    patches = _prepared(field, scalars)
    progress.report(0.3, "Pairing critical points")
    survivors = Pairing(layout, merge, patches, threshold).run(dimension)
    with perf.phase("census"):
        census = Census(layout, merge, survivors, places, grid.position_type())
    del survivors

    progress.report(0.6, "Tracing separatrices")
    squares, paths = Squares(layout, places, grid.position_type()), []
    if dimension == 3:
        paths += _trace_walls(layout, patches, census, places, squares, parts)
    for patch in patches.values():
        patch.critical.clear()
    paths[:0], segmentation = _trace_forests(layout, patches, census, dimension, parts)
    del patches

    progress.report(0.9, "Laying out")
    arcs = lay_out(layout.group, paths, places, grid.position_type())
    labelled = None if segmentation is None else field.holding(segmentation)
    return Complex(census.points, census.pairs(), arcs, squares.walls(), labelled)


def _checked(
    field: BlockField, grid: Grid, scalars: str, threshold: float, parts: Collection[str]
) -> int:
    """The grid's dimension."""
    if (kind := array_types(field, grid, scalars)[scalars]).shape or kind.kind not in "biuf":
        raise InputError(f"'{scalars}' needs one number at each point, not {kind}.")
    if (dimension := int((~grid.flat).sum())) < 2:
        raise InputError(f"The grid has {grid.shape[::-1]} values, and must be 2D or 3D.")
    if max(grid.shape) > LONGEST_AXIS:
        raise InputError(f"An axis has {max(grid.shape):,} points, and may have {LONGEST_AXIS:,}.")
    if math.isnan(threshold) or threshold < 0:
        raise InputError(f"The persistence threshold is {threshold} and must be 0 or more.")
    if unknown := set(parts) - set(get_args(Part)):
        raise InputError(f"There is no part {unknown.pop()!r}, only {get_args(Part)}.")
    return dimension


@perf.phase("gradient")
def _prepared(field: BlockField, scalars: str) -> dict[int, Patch]:
    layout = field.layout
    size = _BYTES_PER_POINT * sum(core.size for core in layout.cores.values())
    require_memory(layout.group, size, "The Morse-Smale complex")
    blocks = field.only(scalars).with_halo([int(n > 1) for n in layout.domain.shape]).blocks
    patches = map_tasks(lambda block: Patch(block, scalars, layout.domain), blocks.values())
    for patch in patches:
        patch.find_gradient()
    count = sum(len(keys) for patch in patches for keys in patch.critical)
    perf.count("critical cells", count)
    require_memory(layout.group, _BYTES_PER_CRITICAL_CELL * count, f"Pairing {count:,} cells")
    return dict(zip(blocks, patches, strict=True))


def _own(census: Census, dimension: int) -> dict[int, Records]:
    return {gid: own[dimension] for gid, own in census.own.items()}


def _trace_forests(
    layout: Layout,
    patches: Mapping[int, Patch],
    census: Census,
    dimension: int,
    parts: Collection[Part],
) -> tuple[list[Paths], dict[int, Any] | None]:
    """The arcs to extrema, and the segmentation."""
    wanted = {False: "descending arcs" in parts, True: "ascending arcs" in parts}
    needed = (dual for dual in wanted if wanted[dual] or "segmentation" in parts)
    labels = flood(layout, patches, {dual: _own(census, dimension * dual) for dual in needed})
    paths = []
    if wanted[False]:
        paths.append(trace_arcs(layout, patches, labels[False], _own(census, 1), 0, 0))
    if wanted[True]:
        saddles, first_id = _own(census, dimension - 1), 2 * census.totals[1]
        paths.append(trace_arcs(layout, patches, labels[True], saddles, dimension, first_id))
    if "segmentation" not in parts:
        return paths, None
    return paths, segment(layout, patches, labels, census, dimension)


@perf.phase("walls")
def _trace_walls(
    layout: Layout,
    patches: Mapping[int, Patch],
    census: Census,
    places: Places,
    squares: Squares,
    parts: Collection[Part],
) -> list[Paths]:
    """Add the walls to ``squares``, and return the connectors."""
    _, lower, upper, _ = census.totals
    connectors = []
    if "ascending walls" in parts:
        for batch in find_walls(layout, patches, _own(census, 1), ascending=True):
            squares.add(batch, 1, 0)
    if "descending walls" in parts or "connectors" in parts:
        for batch in find_walls(layout, patches, _own(census, 2), ascending=False):
            if "descending walls" in parts:
                squares.add(batch, 2, lower)
            if "connectors" in parts:
                connectors.append(connect(batch, places, 2 * (lower + upper), lower))
    return connectors
