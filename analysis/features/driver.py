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
from parablocks.analysis.features.numbering import Numbering, numbered
from parablocks.analysis.features.table import FeatureTable, Measures
from parablocks.analysis.grid import Floats, Grid
from parablocks.analysis.values import array_types, finite_range
from parablocks.analysis.worklets.bits import Bits
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.intrinsics import raw
from parablocks.analysis.worklets.jit import kernel
from parablocks.analysis.worklets.threads import for_each
from parablocks.comm import BlockField, Box, Group, InputError
from parablocks.comm.errand import joined
from parablocks.comm.memory import require_memory
from parablocks.perf import progress

_BYTES_PER_COMPONENT, _BYTES_PER_ROW = 500, 120
_REMEDY = "Narrow the range, smooth the data, or raise the least size."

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
    table_room: Callable[[int], FeatureTable] = FeatureTable.empty,
) -> Features:
    """The components of the points where ``lower <= value <= upper``. Collective.

    Those of ``least_size`` points or more are numbered from 0, in the order of their first points.
    Other points have -1; with ``grow``, only if no feature can reach them past NaN. ``widths`` are
    the samples' along x, y and z, and the rooms make a block's labels and the table.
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
    size = _BYTES_PER_COMPONENT * sum(counts.values())
    require_memory(group, size, "Measuring the features", "Narrow the range, or smooth the data.")

    def measured(gid: int, marks: Labels, count: int) -> Tallies:
        with perf.phase("measure"):
            return measures.of_block(members[gid], marks, count, values[gid], layout.cores[gid])

    def numbered_by(keys: Mapping[int, Indices], limit: int, least: int) -> Numbering:
        named = joined([keys[g][whose] for g, (whose, _) in found.items()] or [np.zeros(0, int)])
        rows = joined([rows for _, rows in found.values()] or [np.zeros((0, measures.columns))])
        return numbered(group, named, rows, limit, least)

    progress.report(0.5, "Joining")
    found = {gid: measured(gid, own, counts[gid]) for gid, own in labels.items()}
    names = least_names(layout, labels, {g: _names(*own) for g, own in found.items()}, connectivity)
    numbering, first = numbered_by(names, layout.domain.box.size, least_size), 0
    for gid, (whose, _) in found.items():
        ids = np.empty(counts[gid], np.int32)
        ids[whose], first = numbering.ids[first : first + len(whose)], first + len(whose)
        _relabel(labels[gid], ids)

    if grow and numbering.total:
        progress.report(0.6, "Growing")
        heights = {gid: _heights(own, labels[gid], lower, upper) for gid, own in values.items()}
        watershed.grow(layout, labels, heights, connectivity)
        for gid, own in labels.items():
            members[gid] = Bits.between(own, 0, math.inf)
            names[gid] = here = np.unique(own[own >= 0]).astype(np.int64)
            found[gid] = measured(gid, np.searchsorted(here, own).astype(np.int32), len(here))
        numbering = numbered_by(names, numbering.total, 0)
    marked = field.holding({gid: {"feature": own} for gid, own in labels.items()})
    return Features(marked, _table(group, measures, numbering, table_room), numbering.total)


def _heights(values: Any, labels: Labels, lower: float, upper: float) -> Floats:
    """How far each value lies outside the range."""
    with np.errstate(invalid="ignore", over="ignore"):
        heights = np.fmax(lower - values.astype(float), values.astype(float) - upper)
    return np.where(np.isnan(heights) & (labels >= 0), 0, heights)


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


def _table(
    group: Group, measures: Measures, found: Numbering, room: Callable[[int], FeatureTable]
) -> FeatureTable:
    """Each rank describes its own features, and rank 0 has them all."""
    count, is_first = len(found.parts.starts) - 1, group.rank == 0
    size = _BYTES_PER_ROW * (2 * found.total if is_first else count)
    require_memory(group, size, "The table of features", _REMEDY)
    table = room(found.total * is_first)
    own = table if is_first else FeatureTable.empty(count)
    measures.describe(found.parts, own)
    for other in group.exchange({0: own} if count and not is_first else {}).values():
        for column, rows in zip(table, other, strict=True):
            column[count : count + len(rows)] = rows
        count += len(other.sizes)
    return table


def _relabel(labels: Labels, ids: Labels) -> None:
    if not np.array_equal(ids, np.arange(len(ids))):
        for_each(_look_up, labels.size, np.append(np.int32(-1), ids), labels, grain=2**17)


@kernel
def _look_up(begin: int, end: int, table: Labels, labels: Any) -> None:
    for n in range(begin, end):
        raw(labels)[n] = raw(table)[raw(labels)[n] + 1]
