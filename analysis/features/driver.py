"""The block-parallel driver: label each block, join across faces, number, and perhaps grow."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.features import tallies, watershed
from parablocks.analysis.features.components import MOST_POINTS, REACH, Labels, label, label_regions
from parablocks.analysis.features.heights import heights_of
from parablocks.analysis.features.joining import join_components
from parablocks.analysis.features.numbering import Numbering, numbered
from parablocks.analysis.features.table import FeatureTable, Measures
from parablocks.analysis.ranges import between, require_ends
from parablocks.base.types import Array, DType, Flags, Floats, Indices
from parablocks.comm import BlockField, Box, Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.query import joined
from parablocks.datamodel.coordinates import CARTESIAN, CoordinateSystem
from parablocks.datamodel.globe import joined_at_seam
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import array_types, own_values
from parablocks.perf import progress
from parablocks.worklets.bits import Bits
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each

_BYTES_PER_COLUMN = 28  # of a component's tally, with the copies that are made of it
_BYTES_PER_ROW = 120  # of the table
_REMEDY = "Narrow the range, smooth the data, or raise the least size."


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
    flat: Sequence[bool] | None = None,
    system: CoordinateSystem = CARTESIAN,
    room: Callable[[Box], Labels] = lambda core: np.empty(core.shape, np.int32),
    table_room: Callable[[int, DType], FeatureTable] = FeatureTable.empty,
) -> Features:
    """The components of the points where ``lower <= value <= upper``. Collective.

    Those of ``least_size`` points or more are numbered from 0, in the order of their first points.
    Other points have -1; with ``grow``, only if no feature can reach them past missing values.

    If the samples are cells, ``widths`` are theirs along x, y and z on an uneven grid, and ``flat``
    says along which of those they have no thickness. ``room`` makes the array for a block's labels,
    and ``table_room`` the table, given its length and the type of its extreme values.

    If the ``system`` is geographic, sizes are in metres. A global grid is then joined at its seam,
    and the labels leave out the columns that repeat the first ones.
    """
    field, grid = joined_at_seam(field, grid, system)
    if widths is not None:
        widths = [along[: len(ticks)] for along, ticks in zip(widths, grid.ticks, strict=True)]
    layout, group = field.layout, field.layout.group
    dtype = array_types(field, grid, name)[name]
    _check(field, grid, name, dtype, connectivity, grow)
    require_ends(lower, upper)
    samples = {gid: own_values(block, name) for gid, block in field.blocks.items()}
    measures = Measures(grid, layout.domain, dtype, widths, flat, system)

    def measured(gid: int, members: Bits, components: Labels, count: int) -> Indices:
        with perf.phase("measure"):
            return measures.of_block(members, components, count, samples[gid][0], layout.cores[gid])

    def numbered_by(
        keys: Mapping[int, Indices], rows: Mapping[int, Indices], limit: int, least: int
    ) -> Numbering:
        all_keys = joined([keys[gid] for gid in rows] or [np.zeros(0, np.int64)])
        all_rows = joined(list(rows.values()) or [np.zeros((0, measures.columns), np.int64)])
        return numbered(group, all_keys, all_rows, limit, least)

    progress.report(0.1, "Labelling")
    members = {gid: _members(*own, lower, upper) for gid, own in samples.items()}
    labels = {gid: room(core) for gid, core in layout.cores.items()}
    counts = {gid: label(members[gid], connectivity, own) for gid, own in labels.items()}
    size = _BYTES_PER_COLUMN * measures.columns * sum(counts.values())
    require_memory(group, size, "Measuring the features", "Narrow the range, or smooth the data.")

    progress.report(0.5, "Joining")
    rows = {gid: measured(gid, members[gid], own, counts[gid]) for gid, own in labels.items()}
    whole = join_components(layout, labels, _names(rows), connectivity)
    rows = {gid: measures.with_shifts(own, whole[gid].shifts) for gid, own in rows.items()}
    names = {gid: own.names for gid, own in whole.items()}
    numbering, first = numbered_by(names, rows, layout.domain.box.size, least_size), 0
    for gid, own in labels.items():
        _relabel(own, numbering.ids[first : first + counts[gid]])
        first += counts[gid]

    if grow and numbering.total:
        progress.report(0.6, "Growing")
        heights = {gid: heights_of(*own, labels[gid], lower, upper) for gid, own in samples.items()}
        watershed.grow(layout, labels, heights, connectivity)
        components, ids = {}, {}
        for gid, own in labels.items():
            components[gid], ids[gid] = _grown_components(own, connectivity)
            rows[gid] = measured(gid, between(own, 0, math.inf), components[gid], len(ids[gid]))
        if any(layout.domain.periodic):
            whole = join_components(layout, components, _names(rows), connectivity, regions=labels)
            rows = {gid: measures.with_shifts(own, whole[gid].shifts) for gid, own in rows.items()}
        numbering = numbered_by(ids, rows, numbering.total, 0)
    marked = field.holding({gid: {"feature": own} for gid, own in labels.items()})
    return Features(marked, _table(group, measures, numbering, table_room), numbering.total)


def _members(values: Array, missing: Flags | None, lower: float, upper: float) -> Bits:
    passing = between(values, lower, upper)
    return passing if missing is None else passing & ~Bits.of(np.ascontiguousarray(missing))


def _grown_components(labels: Labels, connectivity: int) -> tuple[Labels, Indices]:
    """The connected parts of a block's grown features, and the feature that each is part of."""
    components, count = label_regions(labels, connectivity)
    ids = np.empty(count + 1, np.int64)  # the last is for the points that have -1
    ids[components] = labels
    return components, ids[:count]


def _check(
    field: BlockField, grid: Grid, name: str, dtype: DType, connectivity: int, grow: bool
) -> None:
    if dtype.shape or dtype.kind not in "biuf":
        raise InputError(f"'{name}' needs one number at each point, not {dtype}.")
    if connectivity not in REACH:
        raise InputError(f"The connectivity is {connectivity} and must be 6, 18 or 26.")
    sizes = [core.grown((1, 1, 1), (1, 1, 1)).size for core in field.layout.cores.values()]
    if max(sizes, default=0) > MOST_POINTS:
        raise InputError(f"A block may have {MOST_POINTS:,} points. Use more blocks.")
    each = 8 + watershed.BYTES_PER_POINT * grow
    require_memory(
        field.layout.group, (each + 24 * (not grid.is_uniform)) * sum(sizes), "Labelling"
    )


def _names(rows: Mapping[int, Indices]) -> dict[int, Indices]:
    """Those of each block's components, from their tallies."""
    return {gid: own[:, tallies.FIRST].copy() for gid, own in rows.items()}


def _table(
    group: Group,
    measures: Measures,
    found: Numbering,
    room: Callable[[int, DType], FeatureTable],
) -> FeatureTable:
    """Each rank describes its own features, and rank 0 has them all."""
    count, is_first = len(found.parts.starts) - 1, group.rank == 0
    size = _BYTES_PER_ROW * (2 * found.total if is_first else count)
    require_memory(group, size, "The table of features", _REMEDY)
    table = room(found.total if is_first else 0, measures.value_type)
    own = table if is_first else FeatureTable.empty(count, measures.value_type)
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
