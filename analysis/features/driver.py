"""The block-parallel driver of connected-component labelling, for grids and for meshes.

1. Each block labels its components, and tallies their sizes, bounds and sums.
2. Components that touch across blocks are joined.
3. The tallies of each feature go to one rank, which numbers it.
4. If asked, a watershed grows the features, and they are tallied again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from parablocks import perf
from parablocks.analysis.features.components import REACH, BlockLabels, Labels
from parablocks.analysis.features.joining import BlockRows, FeatureTallies, Numbering, numbered
from parablocks.analysis.features.table import FeatureTable
from parablocks.analysis.ranges import require_ends
from parablocks.base.types import DType, Floats
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.query import gather_rows
from parablocks.datamodel.values import Range
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each

TableMaker = Callable[[int, DType], FeatureTable]

_BYTES_PER_COLUMN = 28  # of a component's tally, with the copies that are made of it
_BYTES_PER_ROW = 120  # of the table
_REMEDY = "Narrow the range, smooth the data, or raise the least size."


class FeatureRule(NamedTuple):
    """What makes a feature: the arguments of ``features`` that are the same for any dataset."""

    ends: Range
    connectivity: int = 6
    least_size: int = 1
    grow: bool = False


class FeatureMeasures(Protocol):
    """How features are measured. A tally has ``columns``, and extreme values the ``value_type``."""

    columns: int
    value_type: DType

    @property
    def periods(self) -> Floats:
        """The vectors by which space repeats itself, as rows."""

    def describe(self, parts: FeatureTallies, out: FeatureTable) -> None:
        """Compute the rows of the features that have these ``parts``, at the start of ``out``."""


class FeatureBlocks(Protocol):
    """This rank's blocks of a grid or a mesh, with the kernels for those. It is all collective."""

    group: Group

    @property
    def measures(self) -> FeatureMeasures: ...

    @property
    def labels(self) -> BlockLabels:
        """For each block, the component of each sample; and after the numbering, its feature."""

    def label(self, ends: Range) -> Mapping[int, int]:
        """Label the components of the samples in a range. Returns how many each block has."""

    def tally(self, counts: Mapping[int, int]) -> BlockRows:
        """The tally of each component."""

    def join(self, tallies: BlockRows) -> tuple[BlockRows, BlockRows, int]:
        """Give each component the key of its feature. Keys are in the order of first samples.

        Returns the keys, the finished ``tallies``, and a number above all keys.
        """

    def grow(self, ends: Range) -> tuple[BlockRows, BlockRows]:
        """Flood the samples from the features. Returns the feature and the tally of each part."""


@perf.phase("features")
def find_features(
    blocks: FeatureBlocks, rule: FeatureRule, allocate_table: TableMaker
) -> tuple[FeatureTable, int]:
    """Give ``blocks.labels`` the features. Returns the table, and their number. Collective."""
    group, measures = blocks.group, blocks.measures
    require_ends(*rule.ends)

    perf.progress.report(0.1, "Labelling")
    counts = blocks.label(rule.ends)
    size = _BYTES_PER_COLUMN * measures.columns * sum(counts.values())
    require_memory(group, size, "Measuring the features", "Narrow the range, or smooth the data.")

    perf.progress.report(0.5, "Joining")
    keys, rows, limit = blocks.join(blocks.tally(counts))
    numbering = numbered(group, keys, rows, measures.columns, limit, rule.least_size)
    for gid, own in blocks.labels.items():
        if not np.array_equal(new_ids := numbering.ids[gid], np.arange(len(new_ids))):
            for_each(_look_up, own.size, np.append(np.int32(-1), new_ids), own, grain=2**17)

    if rule.grow and numbering.total:
        perf.progress.report(0.6, "Growing")
        ids, rows = blocks.grow(rule.ends)
        numbering = numbered(group, ids, rows, measures.columns, numbering.total, 0)
    return _table(group, measures, numbering, allocate_table), numbering.total


def require_fit(name: str, dtype: DType, connectivity: int) -> None:
    """Refuse an array that is no scalar, and a connectivity that does not exist."""
    if dtype.shape or dtype.kind not in "biuf":
        raise InputError(f"'{name}' needs one number at each point, not {dtype}.")
    if connectivity not in REACH:
        raise InputError(f"The connectivity is {connectivity} and must be 6, 18 or 26.")


def _table(
    group: Group, measures: FeatureMeasures, found: Numbering, make: TableMaker
) -> FeatureTable:
    """Each rank computes the rows of its own features, and sends them to rank 0."""
    count, is_first = len(found.parts.starts) - 1, group.rank == 0
    size = _BYTES_PER_ROW * (found.total if is_first else count)
    require_memory(group, size, "The table of features", _REMEDY)
    table = make(found.total if is_first else 0, measures.value_type)
    own = table if is_first else FeatureTable.empty(count, measures.value_type)
    measures.describe(found.parts, own)
    gather_rows(group, own, found.first)
    return table


@kernel
def _look_up(begin: int, end: int, table: Labels, labels: Labels) -> None:
    for n in range(begin, end):
        raw(labels)[n] = raw(table)[raw(labels)[n] + 1]
