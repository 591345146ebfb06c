"""The source of a driver that runs within a memory budget. See ``datamodel.sources``."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from parablocks.base.errors import TooLargeError
from parablocks.base.types import Array, Indices
from parablocks.bridge.incoming import partition_of
from parablocks.comm import Block, BlockField, Box, Contiguous, Decomposition, Group, Piece
from parablocks.comm.domain import Domain, Halo
from parablocks.comm.field import layout_for
from parablocks.comm.layout import UNKNOWN, Layout, RegularLayout
from parablocks.comm.query import send_items
from parablocks.datamodel.fields import SelectedArray, has_number
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.sources import Batches, Conversion, Resources, SpillNeeds, TileNeeds
from parablocks.datamodel.values import MaskedValues
from parablocks.io.streaming import CacheBlock, Demand, Feed, Plan, cache_blocks, make_plan
from parablocks.io.streaming.planner import smallest_budget, too_small
from parablocks.io.streaming.spill import MESSAGE_VALUES, SpillFile, fill_blocks
from parablocks.io.vtk.reader import PieceRequest
from parablocks.io.vtk.stored_grid import StoredGrid

_LARGEST_WORKSPACE = 2**28  # larger tiles would gain nothing


class StreamedSource:
    """A ``GridSource`` and ``PartitionSource`` that reads ``stored``. Call ``make_plan`` first.

    ``loaded`` has all arrays for the present batch, and ``spilled`` for what ``as_field`` gave. A
    sink takes the input's own arrays from there.
    """

    plan: Plan
    loaded: Piece
    spilled: BlockField | None = None
    needs: TileNeeds | SpillNeeds | None = None
    held_values: Sequence[Array] = ()

    def __init__(
        self,
        group: Group,
        stored: StoredGrid,
        selected: SelectedArray,
        scratch: Path,
        periodic: Sequence[bool],
        blocks_per_rank: int,
    ) -> None:
        self.group, self.stored, self.grid = group, stored, stored.grid
        self.selected, self.name = selected, selected.name
        self.dtype = stored.feed.kinds[self.name]
        self.domain = Domain.of(stored.feed.shape, self.grid.wraps(periodic))
        self._scratch, self._blocks_per_rank = scratch, blocks_per_rank
        self._conversion: Conversion = lambda values, _: values

    def make_plan(self, needs: TileNeeds | SpillNeeds, resources: Resources) -> dict[str, str]:
        """Set ``plan``. Returns the lines that ``explain`` should add to it. Not collective."""
        self.needs = needs
        if isinstance(needs, TileNeeds):
            self._plan_tiles(needs, resources)
            return {"Before that": needs.passes and f"'{self.name}' is read {needs.passes}"}
        return {"After that": self._plan_spilling(needs, resources)}

    def _plan_tiles(self, needs: TileNeeds, resources: Resources) -> None:
        self._window, radii = needs.window, tuple(width // 2 for width in needs.window)
        halo = Halo(radii, tuple(np.add(radii, self.stored.rim).tolist()))
        self._feed = self.stored.feed.wrapped(self.domain.periodic, halo)
        self._shift = -np.multiply(radii, self.domain.periodic)  # that feed begins with its halo
        fixed = resources.writer_bytes + needs.fixed_bytes
        least = fixed + needs.smallest_tile_bytes
        demand = Demand(halo=halo, fixed_bytes=least, wanted_bytes=_LARGEST_WORKSPACE)
        self.plan = make_plan(self._feed.source, demand, resources.memory, resources.ranks)
        self.tile_bytes = self.plan.workspace - fixed
        self._tile_size = self.tile_bytes // needs.value_bytes

    def _plan_spilling(self, needs: SpillNeeds, resources: Resources) -> str:
        source, memory = self.stored.feed.source, resources.memory
        # While the volume streams, one block is loaded and messages are on their way.
        filling = needs.block_bytes + 4 * MESSAGE_VALUES * resources.sample_bytes
        demand = Demand(fixed_bytes=filling, wanted_bytes=memory // 2)
        needs.least = max(needs.least, smallest_budget(source, demand, resources.ranks))
        if memory < needs.least:
            raise TooLargeError(f"{too_small(memory, needs.least)} {needs.caveat}")
        self.plan = make_plan(source, demand, memory, resources.ranks)
        self._counts, note = needs.choose_blocks(self.plan.workspace)
        return note

    @cached_property
    def layout(self) -> Layout:
        piece = PieceRequest(self.group.rank, self.group.size, ghosts=0)
        points, _ = piece.of(Box.of(self.stored.points.shape))
        box = cells_in(points) if self.selected.on_cells else points
        boxes = [box] if points.size else []
        return layout_for(self.group, self.domain, boxes, self._blocks_per_rank)[0]

    def values(self) -> Iterator[MaskedValues]:
        for block in self._read_selected():
            yield from (MaskedValues(part, None) for part in self._parts(block, block.core))

    def convert(self, conversion: Conversion) -> None:
        self._conversion = conversion

    def sum_by_block(self, measure: Callable[[Array], Indices]) -> dict[int, Indices]:
        sums = dict.fromkeys(self.layout.cores, np.zeros((), np.int64))
        for block in self._read_selected():
            shares = []
            for owners in self.layout.find([block.core] if block.core.size else []):
                for gid, rank, core in owners:
                    shares.append((rank, (gid, sum(map(measure, self._parts(block, core))))))
            for gid, share in send_items(self.group, shares):
                sums[gid] = sums[gid] + share
        return sums

    def blocks(self, halo: Sequence[int]) -> Batches[Block]:
        def block_of(tile: Box) -> Block:
            near = self.loaded.cut(tile.grown(halo, halo))
            values = self._conversion(near.arrays[self.name], None)
            return Block(near.box, {self.name: values}, UNKNOWN, tile)

        return (map(block_of, tiles) for tiles in self._tiles())

    def partitions(self) -> Batches[Partition]:
        return (map(self.partition, tiles) for tiles in self._tiles())

    def partition(self, tile: Box) -> Partition:
        """A copy of one tile of the present batch."""
        return partition_of(self.stored.dataset(self.loaded.cut(tile)))

    def as_field(self, halo: Sequence[int]) -> BlockField:
        shape, wraps, feed = self.domain.shape, self.domain.periodic, self.stored.feed
        blocks = Decomposition(shape, math.prod(self._counts), counts=self._counts, periodic=wraps)
        layout = RegularLayout(self.group, blocks, Contiguous)
        layout.store = SpillFile(self._scratch)
        self.spilled = fill_blocks(layout, halo, feed.kinds, self._read(feed, self.plan))
        return self.spilled

    def _tiles(self) -> Iterator[Iterator[Box]]:
        """For each cache block, once it is ``loaded``, its tiles."""
        for block in self._read(self._feed, self.plan):
            self.loaded = Piece(block.box.moved(self._shift), block.arrays)
            yield self.stored.tiles(block.core.moved(self._shift), self._tile_size, self._window)

    def _parts(self, block: CacheBlock, within: Box) -> Iterator[Array]:
        for box in (within & block.core).cut_to(self._tile_size):
            yield self._conversion(block.cut(box).arrays[self.name], None)

    def _read_selected(self) -> Iterator[CacheBlock]:
        """A pass over the selected array alone, without halos."""
        budget, feed = self.plan.budget, self.stored.feed.part([self.name])
        if self.plan.is_copied:  # then every pass may as well read the copy
            self._feed.copy_to_scratch(self.group, budget)
        demand = Demand(fixed_bytes=self.plan.workspace)
        return self._read(feed, make_plan(feed.source, demand, budget, self.group.size))

    def _read(self, feed: Feed, plan: Plan) -> Iterator[CacheBlock]:
        """One pass. At its end, an array that is all NaN is refused, as it is in memory."""
        found_number = False
        for block in cache_blocks(self.group, feed, plan):
            if block.core.size and not found_number:
                found_number = any(map(has_number, block.cut(block.core).arrays[self.name]))
            yield block
        self.selected.require_numbers(self.group, [np.array([0.0 if found_number else np.nan])])
