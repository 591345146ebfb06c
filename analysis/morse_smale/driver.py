"""The block-parallel driver: gradient, pairs, critical points, and then what was asked for."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from parablocks import perf
from parablocks.analysis.morse_smale.arcs import Arcs, Paths, lay_out
from parablocks.analysis.morse_smale.census import (
    BYTES_PER_CRITICAL_POINT,
    Census,
    CriticalPoints,
    Pairs,
)
from parablocks.analysis.morse_smale.connectors import connect
from parablocks.analysis.morse_smale.forest import flood
from parablocks.analysis.morse_smale.levels import Levels
from parablocks.analysis.morse_smale.names import LONGEST_AXIS, Records
from parablocks.analysis.morse_smale.pairing import Pairing
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.paths import ArcTracer
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.morse_smale.segmentation import segment
from parablocks.analysis.morse_smale.walls import Squares, Walls, find_walls
from parablocks.base.types import DType
from parablocks.comm import BlockField, InputError, Layout, Merge
from parablocks.comm.memory import require_memory
from parablocks.comm.shelf import Shelf
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import (
    NO_RANGE,
    Range,
    array_types,
    finite_range,
    is_wide_integer,
    mask_name,
)
from parablocks.perf import progress
from parablocks.worklets.threads import map_tasks, thread_count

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
BYTES_PER_CRITICAL_CELL = 70


@dataclass(frozen=True)
class Complex:
    """This rank's share. ``segmentation`` has the arrays "ascending", "descending" and "joint"."""

    critical_points: CriticalPoints
    pairs: Pairs
    arcs: Arcs
    walls: Walls
    segmentation: BlockField | None


class Request(NamedTuple):
    """What is wanted. The ``threshold`` is absolute."""

    threshold: float
    parts: Collection[Part]
    full_arcs: bool


class Traced(NamedTuple):
    """The complex before its arcs and walls are laid out."""

    census: Census
    paths: list[Paths]
    squares: Squares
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
    full_arcs: bool = False,
) -> Complex:
    """The complex of ``scalars``, without the pairs at or below ``threshold``. Collective.

    The threshold is a share of the finite range, unless it is ``absolute``. ``merge`` must be on
    the field's layout; the default is a complete one. Arcs that are very long in all end where they
    meet another, unless ``full_arcs`` is set.
    """
    types = check(field, grid, scalars, threshold, parts)
    dtype, ends = types[scalars], NO_RANGE
    is_share = bool(threshold) and not absolute
    if is_share or is_wide_integer(dtype):
        ends = finite_range(field, scalars) or NO_RANGE
    levels = Levels.for_array(dtype, ends)
    if is_share:
        threshold = share_of(ends, threshold)
    layout, halo = field.layout, [int(n > 1) for n in field.layout.domain.shape]
    size = _BYTES_PER_POINT * sum(core.size for core in layout.cores.values())
    require_memory(layout.group, size, "The Morse-Smale complex")
    shelf, request = Shelf(), Request(threshold, parts, full_arcs)
    needed = [name for name in (scalars, mask_name(scalars)) if name in types]
    patches = patches_of(field.only(*needed).with_halo(halo), scalars, levels, shelf)
    found = trace(layout, patches, grid, levels, request, merge or Merge(layout), shelf)

    progress.report(0.9, "Laying out")
    places = Places.of(grid, layout.domain)
    arcs = lay_out(layout.group, found.paths, places, grid.position_type(), levels)
    walls = found.squares.walls()
    labelled = None if found.labels is None else field.holding(found.labels)
    return Complex(found.census.points, found.census.pairs(), arcs, walls, labelled)


def share_of(ends: Range, share: float) -> float:
    """So much of a range, in a way that never overflows."""
    low, high = ends
    if not (high > low and share):
        return 0
    if isinstance(low, int):  # halving them would round them
        return share * (high - low)
    return 2 * (share * (high / 2 - low / 2))


def trace(
    layout: Layout,
    patches: dict[int, Patch],
    grid: Grid,
    levels: Levels,
    request: Request,
    merge: Merge,
    shelf: Shelf,
) -> Traced:
    """All that needs the ``patches``, which it uses up. Collective."""
    dimension, places = int((~grid.flat).sum()), Places.of(grid, layout.domain)
    progress.report(0.3, "Pairing critical points")
    counts = sorted(critical_cells(patches))
    count = sum(counts[-thread_count() :] if shelf.is_on_disk else counts)
    require_memory(layout.group, BYTES_PER_CRITICAL_CELL * count, f"Pairing {count:,} cells")
    survivors = Pairing(layout, merge, patches, request.threshold).run(dimension)
    if shelf.is_on_disk:  # the merge would bring them all into memory before the census counts them
        count = layout.group.allreduce(sum(len(p) for own in survivors.values() for p in own))
        require_memory(layout.group, BYTES_PER_CRITICAL_POINT * count, "The complex")
    with perf.phase("census"):
        census = Census(layout, merge, survivors, places, grid.position_type(), levels)
    del survivors
    shelf.close_all()

    progress.report(0.6, "Tracing separatrices")
    squares, paths = Squares(layout, places, grid.position_type(), shelf), []
    if dimension == 3:
        paths += _trace_walls(layout, patches, census, places, squares, request.parts, shelf)
    for patch in patches.values():
        patch.critical.clear()
    paths[:0], labels = _trace_forests(layout, patches, census, dimension, request, shelf)
    patches.clear()
    return Traced(census, paths, squares, labels)


def check(
    field: BlockField, grid: Grid, scalars: str, threshold: float, parts: Collection[str]
) -> dict[str, DType]:
    """Refuse what has no complex. Returns the types of the field's arrays. Collective."""
    types = array_types(field, grid, scalars)
    if (kind := types[scalars]).shape or kind.kind not in "biuf":
        raise InputError(f"'{scalars}' needs one number at each point, not {kind}.")
    if (~grid.flat).sum() < 2:
        raise InputError(f"The grid has {grid.shape[::-1]} values, and must be 2D or 3D.")
    if max(grid.shape) > LONGEST_AXIS:
        raise InputError(f"An axis has {max(grid.shape):,} points, and may have {LONGEST_AXIS:,}.")
    if math.isnan(threshold) or threshold < 0:
        raise InputError(f"The persistence threshold is {threshold} and must be 0 or more.")
    if unknown := set(parts) - set(get_args(Part)):
        raise InputError(f"There is no part {unknown.pop()!r}, only {get_args(Part)}.")
    return types


@perf.phase("gradient")
def patches_of(field: BlockField, scalars: str, levels: Levels, shelf: Shelf) -> dict[int, Patch]:
    """Each block with its gradient. ``field`` has a halo of 1. Collective."""
    progress.report(0.02, "Finding the gradient")
    layout, patches = field.layout, {}
    blocks = list(field.blocks.values())
    for some in [[block] for block in blocks] if shelf.is_on_disk else [blocks]:
        made = map_tasks(
            lambda block: Patch(block, scalars, layout.domain, levels, shelf[block.gid]), some
        )
        for block, patch in zip(some, made, strict=True):
            patch.find_gradient()
            patches[block.gid] = patch
    perf.count("critical cells", sum(critical_cells(patches)))
    return patches


def critical_cells(patches: Mapping[int, Patch]) -> list[int]:
    """How many each block has before simplification."""
    return [sum(map(len, patch.critical)) for patch in patches.values()]


def _own(census: Census, dimension: int) -> dict[int, Records]:
    return {gid: own[dimension] for gid, own in census.own.items()}


def _trace_forests(
    layout: Layout,
    patches: Mapping[int, Patch],
    census: Census,
    dimension: int,
    request: Request,
    shelf: Shelf,
) -> tuple[list[Paths], dict[int, Any] | None]:
    """The arcs to extrema, and the segmentation."""
    parts = request.parts
    wanted = {False: "descending arcs" in parts, True: "ascending arcs" in parts}
    needed = (dual for dual in wanted if wanted[dual] or "segmentation" in parts)
    labels = flood(layout, patches, {d: _own(census, dimension * d) for d in needed}, shelf)
    paths = []
    for dual in (dual for dual in wanted if wanted[dual]):
        target, first_id = (dimension, 2 * census.totals[1]) if dual else (0, 0)
        paths += ArcTracer(
            layout, patches, labels[dual], census, target, first_id, in_full=request.full_arcs
        ).trace(shelf)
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
    shelf: Shelf,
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
                connectors.append(connect(batch, places, 2 * (lower + upper), lower).on(shelf))
    return connectors
