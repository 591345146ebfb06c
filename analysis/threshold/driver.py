"""Threshold a dataset, partition by partition. A cell's fate depends on its own values alone."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal

import numpy as np

from parablocks import perf
from parablocks.analysis.ranges import between, require_ends
from parablocks.base.types import Array
from parablocks.comm import InputError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Cells, Partition
from parablocks.datamodel.sources import CellSink, PartitionSource, Resources, TileNeeds
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import CPU, Device

_SMALLEST_TILE = 2**12  # values
_CLASSIFYING_BYTES = 10  # for each value: its magnitude, the bits, and the mask
_CELL_BYTES = 100  # at most, for a cell that is kept, without its values


@dataclass(frozen=True)
class Rule:
    """A value passes if ``lower <= value <= upper``, compared exactly. NaN never passes.

    Attributes:
        lower: The least value that passes.
        upper: The greatest.
        corners: What a cell needs, if the values are on points: that "all" its corners pass, that
            "any" does, or that their "range" meets the bounds.
        component: What is tested in a vector: one component, the magnitude, or each component.
        invert: Whether to keep the other cells.
    """

    lower: float = -math.inf
    upper: float = math.inf
    corners: Literal["all", "any", "range"] = "all"
    component: int | Literal["magnitude", "all", "any"] = 0
    invert: bool = False

    def __post_init__(self) -> None:
        require_ends(self.lower, self.upper)
        if self.corners not in ("all", "any", "range"):
            raise InputError(f"corners is {self.corners!r} and must be 'all', 'any' or 'range'.")


def threshold(
    source: PartitionSource, sink: CellSink, rule: Rule, device: Device, *, as_mask: bool
) -> None:
    """Threshold each partition of ``source``, and give the result to ``sink``. Collective.

    Args:
        source, sink: Where the partitions come from and the results go: memory, or files.
        rule: Which cells are kept.
        device: Where the work is done.
        as_mask: Whether the kept cells are only marked. Otherwise they are extracted as a mesh.
    """
    partitions, classify = source.partitions(), partial(_kept_cells, source.selected, rule, device)
    perf.progress.report(0.05, "Classifying")
    with device.unchanged(source.held_values):
        if as_mask:
            sink.mask(partitions, classify)
        else:
            sink.extract(partitions, classify, device)


def threshold_needs(resources: Resources) -> TileNeeds:
    """The memory that ``threshold`` needs to stream a volume.

    Half of it is for the tile that is being read, and half for the cells that are kept of it.
    """
    smallest = _SMALLEST_TILE * (_CELL_BYTES + resources.sample_bytes)
    return TileNeeds(2 * (resources.sample_bytes + _CLASSIFYING_BYTES), 2 * smallest)


def _kept_cells(scalars: SelectedArray, rule: Rule, device: Device, partition: Partition) -> Bits:
    """The cells of ``partition`` that ``rule`` keeps. Blanked and empty cells never are."""
    cells, values = partition.cells, partition.required(scalars).values
    kept = select(cells, values, rule, on_cells=scalars.on_cells, device=device)
    if (blanked := partition.blanked_cells()) is not None:
        kept &= ~blanked
    if isinstance(cells, MeshCells) and not cells.types.all():
        kept &= Bits.of(cells.types)
    return kept


@perf.phase("classify")
def select(
    cells: Cells, values: Array, rule: Rule, *, on_cells: bool = False, device: Device = CPU
) -> Bits:
    """Find the cells that ``rule`` keeps.

    Args:
        cells: Those of a grid or a mesh.
        values: A number for each point, or a vector along a last axis.
        rule: The test.
        on_cells: Whether the values are for each cell instead.
        device: Where the work is done.

    Returns:
        A bit for each cell.
    """
    rows = cells.count if on_cells else cells.point_count
    if not rows:
        return Bits.span(0, range(0))
    if values.dtype.kind not in "biuf" or rows not in (values.size, math.prod(values.shape[:-1])):
        raise InputError(
            f"Expected a number or a vector for each of {rows} {'cells' if on_cells else 'points'}"
            f", not {values.dtype} of shape {values.shape}."
        )
    columns = _tested_columns(values.reshape(rows, -1), rule)
    combine = operator.and_ if rule.component == "all" else operator.or_

    if rule.corners == "range" and not on_cells:
        cells = cells.on(device)
        kept = reduce(combine, (_spanning(cells, column, rule, device) for column in columns))
    else:
        kept = reduce(combine, (between(c, rule.lower, rule.upper, device) for c in columns))
        if not on_cells:
            kept = cells.on(device).with_corners_in(kept, every=rule.corners == "all")
    return ~kept if rule.invert else kept


def _spanning(cells: Cells, values: Array, rule: Rule, device: Device) -> Bits:
    """The cells with a corner that is not below the range, and one that is not above it."""
    above = cells.with_corners_in(between(values, rule.lower, math.inf, device), every=False)
    below = cells.with_corners_in(between(values, -math.inf, rule.upper, device), every=False)
    return above & below


def _tested_columns(values: Array, rule: Rule) -> Iterator[Array]:
    components = values.shape[1]
    if components == 1 or rule.component in ("all", "any"):
        yield from values.T
    elif rule.component == "magnitude":
        squares = np.zeros(len(values))
        with np.errstate(over="ignore"):
            for column in values.T:
                squares += np.square(column, dtype=float)
        yield np.sqrt(squares, out=squares)
    elif rule.component in range(components):
        yield values[:, int(rule.component)]
    else:
        raise InputError(f"There is no component {rule.component!r} in vectors of {components}.")
