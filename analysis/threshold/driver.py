"""Threshold one partition of a dataset. A cell's fate depends on its own values alone."""

from __future__ import annotations

from parablocks.analysis.threshold.rule import Rule, select
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Partition
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import CPU, Device


def kept_cells(
    partition: Partition, scalars: SelectedArray, rule: Rule, device: Device = CPU
) -> Bits:
    """The cells of ``partition`` that ``rule`` keeps. Blanked and empty cells never are."""
    cells, values = partition.cells, partition.required(scalars).values
    kept = select(cells, values, rule, on_cells=scalars.on_cells, device=device)
    if (blanked := partition.blanked_cells()) is not None:
        kept &= ~blanked
    if isinstance(cells, MeshCells) and not cells.types.all():
        kept &= Bits.of(cells.types)
    return kept
