"""The block-parallel driver of connected-component labelling.

1. Each block labels its components, by runs (He, Chao and Suzuki, "A Run-Based Two-Scan Labeling
   Algorithm", 2008), and tallies their sizes, bounds and sums.
2. Components that touch across blocks are joined, by propagating their least label.
3. The tallies of each feature go to one rank, which numbers it.
4. If asked, a watershed grows the features, and they are tallied again.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from parablocks import perf
from parablocks.analysis.features import components, watershed
from parablocks.analysis.features.components import MOST_POINTS, REACH, BlockLabels, Labels
from parablocks.analysis.features.joining import BlockRows, Numbering, join_components, numbered
from parablocks.analysis.features.table import FeatureTable, Measures
from parablocks.analysis.features.watershed import BlockValues
from parablocks.analysis.ranges import between, require_ends
from parablocks.base.types import DType, Floats
from parablocks.comm import BlockField, Box, Group, InputError, Layout
from parablocks.comm.memory import require_memory
from parablocks.datamodel.coordinates import CARTESIAN, CoordinateSystem
from parablocks.datamodel.globe import joined_at_seam
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import MaskedValues, array_types, own_values
from parablocks.worklets.bits import Bits
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each

TableMaker = Callable[[int, DType], FeatureTable]

_BYTES_PER_COLUMN = 28  # of a component's tally, with the copies that are made of it
_BYTES_PER_ROW = 120  # of the table
_REMEDY = "Narrow the range, smooth the data, or raise the least size."


@dataclass(frozen=True)
class Features:
    """What ``features`` finds.

    Attributes:
        labels: On the input's blocks, the array "feature": each point's feature, or -1.
        table, count: A row for each feature, on rank 0 alone; and their number, on all ranks.
    """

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
    allocate_labels: Callable[[Box], Labels] = lambda core: np.empty(core.shape, np.int32),
    allocate_table: TableMaker = FeatureTable.empty,
) -> Features:
    """Label and measure the components of the points where ``lower <= value <= upper``.

    They are numbered from 0, in the order of their first points. Collective.

    Args:
        field, grid, name: The blocks, where their points lie, and the array of scalars.
        connectivity: 6 for neighbours by a face, 18 by an edge too, and 26 by a corner too.
        least_size: Components of fewer points are dropped.
        grow: Whether the features flood all points that they can reach past missing values.
        widths, flat: If the samples are cells: their widths along x, y and z, and along which of
            those they have no thickness. ``cell_widths`` gives both.
        system: If it is geographic, sizes are in metres. A global grid is then joined at its seam,
            and the labels leave out the columns that repeat the first ones.
        allocate_labels: Makes the array for a block's labels, given its core.
        allocate_table: Makes the table, given its length and the type of its extreme values.
    """
    field, grid = joined_at_seam(field, grid, system)
    if widths is not None:
        widths = [along[: len(ticks)] for along, ticks in zip(widths, grid.ticks, strict=True)]
    layout, group = field.layout, field.layout.group
    dtype = array_types(field, grid, name)[name]
    if dtype.shape or dtype.kind not in "biuf":
        raise InputError(f"'{name}' needs one number at each point, not {dtype}.")
    if connectivity not in REACH:
        raise InputError(f"The connectivity is {connectivity} and must be 6, 18 or 26.")
    _require_room(layout, grid, grow)
    require_ends(lower, upper)
    samples = {gid: own_values(block, name) for gid, block in field.blocks.items()}
    measures = Measures(grid, layout.domain, dtype, widths, flat, system)

    perf.progress.report(0.1, "Labelling")
    members = {gid: _members(own, lower, upper) for gid, own in samples.items()}
    labels = {gid: allocate_labels(core) for gid, core in layout.cores.items()}
    counts = {gid: components.label(members[gid], connectivity, labels[gid]) for gid in labels}
    size = _BYTES_PER_COLUMN * measures.columns * sum(counts.values())
    require_memory(group, size, "Measuring the features", "Narrow the range, or smooth the data.")

    perf.progress.report(0.5, "Joining")
    rows: BlockRows = {
        gid: measures.tally(members[gid], labels[gid], counts[gid], samples[gid].values, core)
        for gid, core in layout.cores.items()
    }
    roots, rows = join_components(layout, labels, rows, connectivity)
    numbering = numbered(group, roots, rows, measures.columns, layout.domain.box.size, least_size)
    for gid, own in labels.items():
        if not np.array_equal(new_ids := numbering.ids[gid], np.arange(len(new_ids))):
            for_each(_look_up, own.size, np.append(np.int32(-1), new_ids), own, grain=2**17)

    if grow and numbering.total:
        perf.progress.report(0.6, "Growing")
        watershed.grow(layout, labels, samples, (lower, upper), connectivity)
        ids, rows = _tally_grown(layout, labels, samples, measures, connectivity)
        numbering = numbered(group, ids, rows, measures.columns, numbering.total, 0)

    marked = field.holding({gid: {"feature": own} for gid, own in labels.items()})
    return Features(marked, _table(group, measures, numbering, allocate_table), numbering.total)


def _members(samples: MaskedValues, lower: float, upper: float) -> Bits:
    passing, missing = between(samples.values, lower, upper), samples.missing
    return passing if missing is None else passing & ~Bits.of(np.ascontiguousarray(missing))


def _tally_grown(
    layout: Layout, labels: BlockLabels, samples: BlockValues, measures: Measures, connectivity: int
) -> tuple[BlockRows, BlockRows]:
    """For each block, the feature and the tally of each connected part of its grown features."""
    parts, ids, rows = {}, {}, {}
    for gid, core in layout.cores.items():
        parts[gid], count = components.label_regions(labels[gid], connectivity)
        feature_of = np.empty(count + 1, np.int64)  # the last is for the points that have -1
        feature_of[parts[gid]] = labels[gid]
        ids[gid], members = feature_of[:count], between(labels[gid], 0, math.inf)
        rows[gid] = measures.tally(members, parts[gid], count, samples[gid].values, core)
    if not any(layout.domain.periodic):
        return ids, rows
    _, with_shifts = join_components(layout, parts, rows, connectivity, labels)
    return ids, with_shifts


def _require_room(layout: Layout, grid: Grid, grow: bool) -> None:
    sizes = [core.grown((1, 1, 1), (1, 1, 1)).size for core in layout.cores.values()]
    if max(sizes, default=0) > MOST_POINTS:
        raise InputError(f"A block may have {MOST_POINTS:,} points. Use more blocks.")
    point_bytes = (8 if grid.is_uniform else 32) + (watershed.BYTES_PER_POINT if grow else 0)
    require_memory(layout.group, point_bytes * sum(sizes), "Labelling")


def _table(group: Group, measures: Measures, found: Numbering, make: TableMaker) -> FeatureTable:
    """Each rank computes the rows of its own features, and sends them to rank 0."""
    count, is_first = len(found.parts.starts) - 1, group.rank == 0
    size = _BYTES_PER_ROW * (2 * found.total if is_first else count)
    require_memory(group, size, "The table of features", _REMEDY)
    table = make(found.total if is_first else 0, measures.value_type)
    own = table if is_first else FeatureTable.empty(count, measures.value_type)
    measures.describe(found.parts, own)
    for other in group.exchange({0: own} if count and not is_first else {}).values():
        for column, rows in zip(table, other, strict=True):
            column[count : count + len(rows)] = rows
        count += len(other.sizes)
    return table


@kernel
def _look_up(begin: int, end: int, table: Labels, labels: Labels) -> None:
    for n in range(begin, end):
        raw(labels)[n] = raw(table)[raw(labels)[n] + 1]
