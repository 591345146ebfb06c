"""The block-parallel driver: label each block, join across faces, number, and perhaps grow."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.features import tallies, watershed
from parablocks.analysis.features.components import MOST_POINTS, REACH, Labels, label
from parablocks.analysis.features.joining import least_names
from parablocks.analysis.features.table import FeatureTable, Measures
from parablocks.analysis.grid import Floats, Grid
from parablocks.analysis.values import array_types, finite_range
from parablocks.analysis.worklets.bits import Bits
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.intrinsics import raw
from parablocks.analysis.worklets.jit import kernel
from parablocks.analysis.worklets.threads import for_each
from parablocks.comm import BlockField, Box, Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.perf import progress

_BYTES_PER_COMPONENT = 800

Tallies = tuple[Indices, Floats]  # whose each row is, and the rows


@dataclass(frozen=True)
class Features:
    """``labels`` has the array "feature". ``table`` has its ``count`` rows on rank 0 alone."""

    labels: BlockField
    table: FeatureTable
    count: int


@perf.phase("features")
def features(
    field: BlockField,
    grid: Grid,
    name: str,
    lower: float = -math.inf,
    upper: float = math.inf,
    *,
    connectivity: int = 6,
    least_size: int = 1,
    grow: bool = False,
    widths: Sequence[Floats] | None = None,
    room: Callable[[Box], Labels] = lambda core: np.empty(core.shape, np.int32),
) -> Features:
    """The components of the points where ``lower <= value <= upper``. Collective.

    Those of ``least_size`` points or more are numbered from 0, in the order of their first points.
    Other points have -1; with ``grow``, only if no feature can reach them past NaN. ``widths`` are
    the samples' along x, y and z, and ``room`` makes the array for a block's labels.
    """
    layout, group = field.layout, field.layout.group
    _check(field, grid, name, lower, upper, connectivity, grow)
    values = {gid: block.cut(block.core).arrays[name] for gid, block in field.blocks.items()}
    ends = finite_range(field, name) or (0, 0)
    largest = np.abs(ends if grow else np.clip((lower, upper), *ends)).max()
    measures = Measures(grid, layout.domain, largest, widths)

    progress.report(0.1, "Labelling")
    members = {gid: Bits.between(own, lower, upper) for gid, own in values.items()}
    labels = {gid: room(core) for gid, core in layout.cores.items()}
    counts = {gid: label(members[gid], connectivity, own) for gid, own in labels.items()}
    remedy = "Narrow the range, or smooth the data."
    size = _BYTES_PER_COMPONENT * group.allreduce(sum(counts.values())) * (group.rank == 0)
    require_memory(group, size, "The table of features", remedy)

    def measured(gid: int, marks: Labels, count: int) -> Tallies:
        with perf.phase("measure"):
            return measures.of_block(members[gid], marks, count, values[gid], layout.cores[gid])

    progress.report(0.5, "Joining")
    found = {gid: measured(gid, own, counts[gid]) for gid, own in labels.items()}
    names = least_names(layout, labels, {g: _names(*own) for g, own in found.items()}, connectivity)
    ids, whole, count = _numbered(group, names, found, least_size)
    for gid, own in labels.items():
        _relabel(own, ids[gid])

    if grow and count:
        progress.report(0.6, "Growing")
        with np.errstate(invalid="ignore", over="ignore"):
            floats = ((gid, own.astype(float)) for gid, own in values.items())
            heights = {g: np.fmax(lower - own, own - upper) for g, own in floats}
            heights = {
                g: np.where(np.isnan(h) & (labels[g] >= 0), 0, h) for g, h in heights.items()
            }
        watershed.grow(layout, labels, heights, connectivity)
        parts = []
        for gid, own in labels.items():
            members[gid], here = Bits.between(own, 0, math.inf), np.unique(own[own >= 0])
            whose, rows = measured(gid, np.searchsorted(here, own).astype(np.int32), len(here))
            parts.append((here[whose].astype(np.int64), rows))
        whole = _end_to_end([p for some in group.exchange({0: parts}).values() for p in some])
    marked = field.holding({gid: {"feature": own} for gid, own in labels.items()})
    return Features(marked, measures.table(*whole), count)


def _check(
    field: BlockField,
    grid: Grid,
    name: str,
    lower: float,
    upper: float,
    connectivity: int,
    grow: bool,
) -> None:
    if (kind := array_types(field, grid, name)[name]).shape or kind.kind not in "biuf":
        raise InputError(f"'{name}' needs one number at each point, not {kind}.")
    if math.isnan(lower) or math.isnan(upper):
        raise InputError(f"The thresholds must be numbers, not {lower} and {upper}.")
    if connectivity not in REACH:
        raise InputError(f"The connectivity is {connectivity} and must be 6, 18 or 26.")
    sizes = [core.grown((1, 1, 1), (1, 1, 1)).size for core in field.layout.cores.values()]
    if max(sizes, default=0) > MOST_POINTS:
        raise InputError(f"A block may have {MOST_POINTS:,} points. Use more blocks.")
    each = 8 + watershed.BYTES_PER_POINT * grow + 24 * any(field.layout.domain.periodic)
    require_memory(
        field.layout.group, (each + 24 * (not grid.is_uniform)) * sum(sizes), "Labelling"
    )


def _names(whose: Indices, rows: Floats) -> Indices:
    firsts = np.flatnonzero(np.diff(whose, prepend=-1))
    names = rows[:, tallies.FIRST].astype(np.int64)
    return names if len(firsts) == len(names) else np.minimum.reduceat(names, firsts)


@perf.phase("number")
def _numbered(
    group: Group, names: Mapping[int, Indices], found: Mapping[int, Tallies], least_size: int
) -> tuple[dict[int, Labels], Tallies, int]:
    """Each component's id or -1; on rank 0 the tallies by id; and the number of features."""
    heard = group.exchange({0: {gid: (names[gid], *found[gid]) for gid in found}})
    blocks = [block for some in heard.values() for block in some.values()]
    named, rows = _end_to_end([(own[whose], rows) for own, whose, rows in blocks])
    distinct, whose = np.unique(named, return_inverse=True)
    is_kept = np.bincount(whose, rows[:, tallies.SIZE], len(distinct)) >= least_size
    numbers = np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int32)
    replies = {
        rank: {gid: numbers[np.searchsorted(distinct, own)] for gid, (own, *_) in some.items()}
        for rank, some in heard.items()
    }
    if not is_kept.all():
        whose, rows = whose[is_kept[whose]], rows[is_kept[whose]]
    ids = group.exchange(replies)[0]
    return ids, (numbers[whose].astype(np.int64), rows), group.allreduce(int(is_kept.sum()))


def _end_to_end(parts: Sequence[Tallies]) -> Tallies:
    if len(parts) == 1:
        return parts[0]
    nothing = np.zeros(0, np.int64), np.zeros((0, tallies.WIDEST))
    whose, rows = map(np.concatenate, zip(*(parts or [nothing]), strict=True))
    return whose.astype(np.int64), rows


def _relabel(labels: Labels, ids: Labels) -> None:
    if not np.array_equal(ids, np.arange(len(ids))):
        for_each(_look_up, labels.size, np.append(np.int32(-1), ids), labels, grain=2**17)


@kernel
def _look_up(begin: int, end: int, table: Labels, labels: Any) -> None:
    for n in range(begin, end):
        raw(labels)[n] = raw(table)[raw(labels)[n] + 1]
