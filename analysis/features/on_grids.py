"""Features on a grid.

Each block labels its components by runs (He, Chao and Suzuki, "A Run-Based Two-Scan Labeling
Algorithm", 2008). Those that touch across blocks are joined by propagating their least label.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from parablocks.analysis.features import components, watershed
from parablocks.analysis.features.components import MOST_POINTS, Labels
from parablocks.analysis.features.driver import (
    FeatureMeasures,
    FeatureRule,
    TableMaker,
    find_features,
    require_fit,
)
from parablocks.analysis.features.joining import BlockRows, join_components
from parablocks.analysis.features.table import FeatureTable, Measures
from parablocks.analysis.ranges import between
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import BlockField, Box, InputError, Layout
from parablocks.comm.memory import require_memory
from parablocks.datamodel.coordinates import CARTESIAN, CoordinateSystem
from parablocks.datamodel.globe import joined_at_seam
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import MaskedValues, Range, array_types, own_values
from parablocks.worklets.bits import Bits


@dataclass(frozen=True)
class Features:
    """What ``features`` finds.

    Attributes:
        labels: On the input's blocks, the array "feature": each point's feature, or -1.
        table: A row for each feature, on rank 0 alone.
        count: The number of features, on all ranks.
        periods: The vectors by which space repeats itself, as rows.
    """

    labels: BlockField
    table: FeatureTable
    count: int
    periods: Floats


class GridMeasures(FeatureMeasures, Protocol):
    """How the features of a grid are measured. Tallying takes ``bytes_per_point``."""

    bytes_per_point: int

    def tally(self, members: Bits, labels: Labels, count: int, values: Array, core: Box) -> Indices:
        """The tally of each label of a block. It begins with the columns of ``tallies``."""


def new_labels(core: Box) -> Labels:
    return np.empty(core.shape, np.int32)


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
    allocate_labels: Callable[[Box], Labels] = new_labels,
    allocate_table: TableMaker = FeatureTable.empty,
) -> Features:
    """Label and measure the components of the points where ``lower <= value <= upper``.

    They are numbered from 0, in the order of their first points. Collective.

    Args:
        field: This rank's blocks, with arrays in (z, y, x) order.
        grid: Where the field's points are.
        name: The name of the array of scalars.
        lower, upper: The range of values, which includes both.
        connectivity: 6 for neighbours by a face, 18 by an edge too, and 26 by a corner too.
        least_size: Components of fewer points are dropped.
        grow: Whether a watershed extends the features over all the points that they can reach.
            Missing values block the way.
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
    layout, dtype = field.layout, array_types(field, grid, name)[name]
    require_fit(name, dtype, connectivity)
    measures = Measures(grid, layout.domain, dtype, widths, flat, system)
    rule = FeatureRule((lower, upper), connectivity, least_size, grow)
    return measured_features(field, name, measures, rule, allocate_labels, allocate_table)


def measured_features(
    field: BlockField,
    name: str,
    measures: GridMeasures,
    rule: FeatureRule,
    allocate_labels: Callable[[Box], Labels] = new_labels,
    allocate_table: TableMaker = FeatureTable.empty,
) -> Features:
    """The ``features`` of a grid whose samples have these ``measures``. Collective."""
    _require_room(field.layout, measures.bytes_per_point, rule.grow)
    labels = {gid: allocate_labels(core) for gid, core in field.layout.cores.items()}
    blocks = _GridBlocks(field, name, measures, labels, rule.connectivity)
    table, count = find_features(blocks, rule, allocate_table)
    labelled = field.holding({gid: {"feature": own} for gid, own in labels.items()})
    return Features(labelled, table, count, measures.periods)


class _GridBlocks:
    """The ``FeatureBlocks`` of a grid."""

    def __init__(
        self,
        field: BlockField,
        name: str,
        measures: GridMeasures,
        labels: dict[int, Labels],
        connectivity: int,
    ) -> None:
        self.group, self.measures, self.labels = field.layout.group, measures, labels
        self._layout, self._connectivity = field.layout, connectivity
        self._samples = {gid: own_values(block, name) for gid, block in field.blocks.items()}

    def label(self, ends: Range) -> dict[int, int]:
        self._members = {gid: _members(own, *ends) for gid, own in self._samples.items()}
        return {
            gid: components.label(self._members[gid], self._connectivity, own)
            for gid, own in self.labels.items()
        }

    def tally(self, counts: Mapping[int, int]) -> BlockRows:
        rows = {}
        for gid, core in self._layout.cores.items():
            members, values = self._members[gid], self._samples[gid].values
            rows[gid] = self.measures.tally(members, self.labels[gid], counts[gid], values, core)
        return rows

    def join(self, tallies: BlockRows) -> tuple[BlockRows, BlockRows, int]:
        roots, rows = join_components(self._layout, self.labels, tallies, self._connectivity)
        return roots, rows, self._layout.domain.box.size

    def grow(self, ends: Range) -> tuple[BlockRows, BlockRows]:
        """A part of a grown feature is connected within its block, so it has one periodic shift."""
        layout, labels, connectivity = self._layout, self.labels, self._connectivity
        watershed.grow(layout, labels, self._samples, ends, connectivity)
        parts, ids, rows = {}, {}, {}
        for gid, core in layout.cores.items():
            parts[gid], count = components.label_regions(labels[gid], connectivity)
            feature_of = np.empty(count + 1, np.int64)  # the last is for the points that have -1
            feature_of[parts[gid]] = labels[gid]
            ids[gid], members = feature_of[:count], between(labels[gid], 0, math.inf)
            values = self._samples[gid].values
            rows[gid] = self.measures.tally(members, parts[gid], count, values, core)
        if not any(layout.domain.periodic):
            return ids, rows
        _, with_shifts = join_components(layout, parts, rows, connectivity, labels)
        return ids, with_shifts


def _members(samples: MaskedValues, lower: float, upper: float) -> Bits:
    passing, missing = between(samples.values, lower, upper), samples.missing
    return passing if missing is None else passing & ~Bits.of(np.ascontiguousarray(missing))


def _require_room(layout: Layout, point_bytes: int, grow: bool) -> None:
    sizes = [core.grown((1, 1, 1), (1, 1, 1)).size for core in layout.cores.values()]
    if max(sizes, default=0) > MOST_POINTS:
        raise InputError(f"A block may have {MOST_POINTS:,} points. Use more blocks.")
    point_bytes += watershed.BYTES_PER_POINT if grow else 0
    require_memory(layout.group, point_bytes * sum(sizes), "Labelling")
