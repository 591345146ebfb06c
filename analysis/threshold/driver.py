"""Threshold a dataset, partition by partition. A cell's fate depends on its own values alone."""

from __future__ import annotations

from functools import partial

from parablocks.analysis.threshold.rule import Rule, select
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import CellSink, PartitionSource, Resources, TileNeeds
from parablocks.perf import progress
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import Device

_SMALLEST_TILE = 2**12  # values
_CLASSIFYING_BYTES = 10  # for each value: its magnitude, the bits, and the mask
_CELL_BYTES = 100  # at most, for a cell that is kept, without its values


def threshold(
    source: PartitionSource, sink: CellSink, rule: Rule, device: Device, *, as_mask: bool
) -> None:
    """Give ``sink`` the cells that ``rule`` keeps, as a mesh or ``as_mask``. Collective."""
    partitions, classify = source.partitions(), partial(_kept_cells, source.selected, rule, device)
    progress.report(0.05, "Classifying")
    with device.unchanged(source.held_values):
        if as_mask:
            sink.mask(partitions, classify)
        else:
            sink.extract(partitions, classify, device)


def threshold_needs(resources: Resources) -> TileNeeds:
    """What ``threshold`` needs of a streamed source: half for a tile, and half for what is kept."""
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
