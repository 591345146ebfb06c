"""Where a driver's blocks come from, and where its results go.

A driver takes blocks from a *source* and gives results to a *sink*, and does not know whether the
data fits in memory. The sources here hold all of it. ``io.vtk.streamed_source`` reads a file again
for each pass, in *tiles* as large as a memory budget allows. It plans that beforehand, from the
*needs* that each driver declares.

Blocks come in *batches*, of which all ranks get equally many. Asking for the next batch is
collective, and frees the last one. Going through the blocks of one batch is not collective. A held
source has one batch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

from parablocks.base.types import Array, DType, Flags, Indices
from parablocks.comm import Block, BlockField, Group, Layout
from parablocks.comm.box import Index
from parablocks.comm.domain import Domain
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.values import MaskedValues, array_types, values_by_block
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import Device

T = TypeVar("T")

Batches = Iterable[Iterable[T]]
Conversion = Callable[[Array, Flags | None], Array]  # of values, with their mask if they have one
ArraySink = Callable[[Batches[Block], Mapping[str, float]], None]  # takes results, and constants
Classifier = Callable[[Partition], Bits]  # gives the cells that are kept


class Resources(NamedTuple):
    """What a streamed run has. ``memory`` and ``threads`` are those of each rank."""

    memory: int
    ranks: int
    threads: int
    sample_bytes: int  # of all the input's arrays at one sample
    writer_bytes: int  # of the memory, which the sink takes beside a piece of the result


class TileNeeds(NamedTuple):
    """The needs of a driver that works on one tile at a time."""

    value_bytes: int  # for each sample of a tile, with ``window`` added to the tile's shape
    smallest_tile_bytes: int
    fixed_bytes: int = 0
    window: Index = (0, 0, 0)  # the shape of the box round a sample that its result depends on
    passes: str = ""  # what the array is read for, before the pass that makes the results


class SpillNeeds(Protocol):
    """The needs of a driver that comes back to its blocks, which therefore wait in a file."""

    block_bytes: int  # with one of the smallest blocks loaded
    least: int  # the smallest budget, which the source raises if it needs more for reading
    caveat: str  # is said when that budget is named

    def choose_blocks(self, while_reading: int) -> tuple[Index, str]:
        """Returns the number of blocks along each axis, and a line on them for ``--explain``.

        ``while_reading`` is the number of bytes that a block may take while it is filled.
        """


class GridSource(Protocol):
    """The array ``name`` at the samples of a ``grid``. All methods are collective."""

    group: Group
    grid: Grid
    domain: Domain
    name: str
    needs: TileNeeds | SpillNeeds | None  # what a streamed source has planned for

    @property
    def dtype(self) -> DType:
        """The array's type, whose shape is that of its components."""

    @property
    def layout(self) -> Layout:
        """The blocks as they are, or would be, in memory."""

    def values(self) -> Iterable[MaskedValues]:
        """A pass in which each value comes once, on some rank."""

    def convert(self, conversion: Conversion) -> None:
        """Replace the values, for all later passes."""

    def sum_by_block(self, measure: Callable[[Array], Indices]) -> dict[int, Indices]:
        """A pass that adds up ``measure`` of the values of each block of ``layout``."""

    def blocks(self, halo: Sequence[int]) -> Batches[Block]:
        """The last pass: blocks whose cores cover the grid, each with ``halo`` layers round it."""

    def as_field(self, halo: Sequence[int]) -> BlockField:
        """All blocks at once. Those that are spilled come with the ``halo`` already."""


class PartitionSource(Protocol):
    """Any kind of dataset, for a driver that works on each cell alone.

    ``held_values`` are those of the ``selected`` field that stay in memory throughout.
    """

    group: Group
    selected: SelectedArray
    held_values: Sequence[Array]

    def partitions(self) -> Batches[Partition]:
        """A pass over all cells that have the field. It is refused if every value is NaN."""


class CellSink(Protocol):
    """Takes the cells that ``classify`` keeps. A sink may first cut a partition smaller."""

    def mask(self, partitions: Batches[Partition], classify: Classifier) -> None:
        """Output the input, with an array that is 1 for those cells. Collective."""

    def extract(self, partitions: Batches[Partition], classify: Classifier, device: Device) -> None:
        """Output those cells as a mesh. Collective."""


class HeldGrid:
    """The ``GridSource`` for a field in memory."""

    def __init__(self, field: BlockField, grid: Grid, name: str) -> None:
        self._field, self.grid, self.name = field, grid, name
        self.layout, self.group, self.domain = field.layout, field.layout.group, field.layout.domain
        self.needs: TileNeeds | SpillNeeds | None = None

    @cached_property
    def dtype(self) -> DType:
        return array_types(self._field, self.grid, self.name)[self.name]

    def values(self) -> Iterable[MaskedValues]:
        return values_by_block(self._field, self.name)

    def convert(self, conversion: Conversion) -> None:
        each = zip(self._field.blocks, self.values(), strict=True)
        self._field = self._field.holding({gid: {self.name: conversion(*own)} for gid, own in each})

    def sum_by_block(self, measure: Callable[[Array], Indices]) -> dict[int, Indices]:
        each = zip(self._field.blocks, self.values(), strict=True)
        return {gid: measure(own.values) for gid, own in each}

    def blocks(self, halo: Sequence[int]) -> Iterator[Iterable[Block]]:
        yield self._field.with_halo(halo).blocks.values()
        self._field = self._field.only()  # frees converted values before the output is made

    def as_field(self, halo: Sequence[int]) -> BlockField:
        return self._field


class HeldPartitions:
    """The ``PartitionSource`` for a dataset in memory."""

    def __init__(self, dataset: Dataset, selected: SelectedArray) -> None:
        self.dataset, self.group, self.selected = dataset, dataset.group, selected
        self._having = [partition for partition in dataset.partitions if partition.find(selected)]
        self.held_values: Sequence[Array] = [p.required(selected).values for p in self._having]

    def partitions(self) -> Batches[Partition]:
        self.selected.require_numbers(self.group, self.held_values)
        return [[partition for partition in self._having if partition.cells.count]]


def collect(layout: Layout, batches: Batches[Block]) -> BlockField:
    """The results for the blocks of a held source, as one field."""
    return BlockField(layout, {block.gid: block for batch in batches for block in batch})
