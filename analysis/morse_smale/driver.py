"""The block-parallel driver: gradient, pairs, critical points, and then what was asked for."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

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
from parablocks.analysis.values import NO_RANGE, Range, array_types, finite_range
from parablocks.analysis.worklets.threads import map_tasks
from parablocks.comm import BlockField, InputError, Layout, Merge
from parablocks.comm.memory import require_memory
from parablocks.comm.shelf import Shelf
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


class Traced(NamedTuple):
    """The complex before its arcs are laid out."""

    census: Census
    paths: list[Paths]
    walls: Walls
    labels: dict[int, Any] | None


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
    check(field, grid, scalars, threshold, parts)
    if not absolute and threshold:
        threshold = share_of(finite_range(field, scalars) or NO_RANGE, threshold)
    layout, halo = field.layout, [int(n > 1) for n in field.layout.domain.shape]
    size = _BYTES_PER_POINT * sum(core.size for core in layout.cores.values())
    require_memory(layout.group, size, "The Morse-Smale complex")
    patches = patches_of(field.only(scalars).with_halo(halo), scalars, shelf := Shelf())
    found = trace(layout, patches, grid, threshold, parts, merge or Merge(layout), shelf)

    progress.report(0.9, "Laying out")
    places = Places.of(grid, layout.domain)
    arcs = lay_out(layout.group, found.paths, places, grid.position_type())
    labelled = None if found.labels is None else field.holding(found.labels)
    return Complex(found.census.points, found.census.pairs(), arcs, found.walls, labelled)


def share_of(ends: Range, share: float) -> float:
    """So much of a range, in a way that never overflows."""
    return 2 * (share * (ends[1] / 2 - ends[0] / 2)) if ends[1] > ends[0] and share else 0


def trace(
    layout: Layout,
    patches: dict[int, Patch],
    grid: Grid,
    threshold: float,
    parts: Collection[Part],
    merge: Merge,
    shelf: Shelf,
) -> Traced:
    """All that needs the ``patches``, which it uses up. The threshold is absolute. Collective."""
    dimension, places = int((~grid.flat).sum()), Places.of(grid, layout.domain)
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
    paths[:0], labels = _trace_forests(layout, patches, census, dimension, parts, shelf)
    patches.clear()
    return Traced(census, paths, squares.walls(), labels)


def check(
    field: BlockField, grid: Grid, scalars: str, threshold: float, parts: Collection[str]
) -> None:
    """Refuse what has no complex. Collective."""
    if (kind := array_types(field, grid, scalars)[scalars]).shape or kind.kind not in "biuf":
        raise InputError(f"'{scalars}' needs one number at each point, not {kind}.")
    if (~grid.flat).sum() < 2:
        raise InputError(f"The grid has {grid.shape[::-1]} values, and must be 2D or 3D.")
    if max(grid.shape) > LONGEST_AXIS:
        raise InputError(f"An axis has {max(grid.shape):,} points, and may have {LONGEST_AXIS:,}.")
    if math.isnan(threshold) or threshold < 0:
        raise InputError(f"The persistence threshold is {threshold} and must be 0 or more.")
    if unknown := set(parts) - set(get_args(Part)):
        raise InputError(f"There is no part {unknown.pop()!r}, only {get_args(Part)}.")


@perf.phase("gradient")
def patches_of(field: BlockField, scalars: str, shelf: Shelf) -> dict[int, Patch]:
    """Each block with its gradient. ``field`` has a halo of 1. Collective."""
    progress.report(0.02, "Finding the gradient")
    layout, patches = field.layout, {}
    blocks = list(field.blocks.values())
    for some in [[block] for block in blocks] if shelf.is_on_disk else [blocks]:
        made = map_tasks(lambda block: Patch(block, scalars, layout.domain, shelf[block.gid]), some)
        for block, patch in zip(some, made, strict=True):
            patch.find_gradient()
            patches[block.gid] = patch
    counts = [sum(map(len, patch.critical)) for patch in patches.values()]
    perf.count("critical cells", sum(counts))
    count = max(counts, default=0) if shelf.is_on_disk else sum(counts)
    require_memory(layout.group, _BYTES_PER_CRITICAL_CELL * count, f"Pairing {count:,} cells")
    return patches


def _own(census: Census, dimension: int) -> dict[int, Records]:
    return {gid: own[dimension] for gid, own in census.own.items()}


def _trace_forests(
    layout: Layout,
    patches: Mapping[int, Patch],
    census: Census,
    dimension: int,
    parts: Collection[Part],
    shelf: Shelf,
) -> tuple[list[Paths], dict[int, Any] | None]:
    """The arcs to extrema, and the segmentation."""
    wanted = {False: "descending arcs" in parts, True: "ascending arcs" in parts}
    needed = (dual for dual in wanted if wanted[dual] or "segmentation" in parts)
    labels = flood(layout, patches, {d: _own(census, dimension * d) for d in needed}, shelf)
    paths = []
    if wanted[False]:
        paths.append(trace_arcs(layout, patches, labels[False], _own(census, 1), 0, 0))
    if wanted[True]:
        saddles, first_id = _own(census, dimension - 1), 2 * census.totals[1]
        paths.append(trace_arcs(layout, patches, labels[True], saddles, dimension, first_id))
    if "segmentation" not in parts:
        return paths, None
    return paths, segment(layout, patches, labels, census, dimension, shelf)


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
