"""``parablocks threshold --memory``: one pass, and a piece of the result for each tile."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.analysis.threshold import Rule
from parablocks.analysis.threshold.device import Device
from parablocks.analysis.threshold.driver import kept_cells
from parablocks.bridge.extraction import Extraction, needs_doubles
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.outgoing import leaf_of
from parablocks.comm import Box, Group, Piece
from parablocks.comm.domain import Halo
from parablocks.commands.streamed.job import (
    LARGEST_WORKSPACE,
    WRITING_BYTES,
    StreamedJob,
)
from parablocks.filters import BlockThreshold
from parablocks.filters.threshold import masked_copy
from parablocks.io.streaming import CacheBlock, Demand, Plan, make_plan
from parablocks.io.vtk.tiled import FLAT

_SMALLEST_TILE = 2**12  # values
_CLASSIFYING_BYTES = 10  # for each value: its magnitude, the bits, and the mask
_CELL_BYTES = 100  # at most, for a cell that is kept, without its values


class ThresholdJob(StreamedJob):
    """Half of the workspace is for a tile, and half for what is kept of it."""

    _filter: BlockThreshold

    def plan_for(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        volume = self._volume
        self._in_doubles = needs_doubles(
            partition_of(volume.frame)
        )  # decided for all tiles at once
        least = WRITING_BYTES + 2 * _SMALLEST_TILE * (_CELL_BYTES + volume.value_bytes)
        demand = Demand(
            halo=Halo(FLAT, volume.rim), fixed_bytes=least, wanted_bytes=LARGEST_WORKSPACE
        )
        return make_plan(volume.feed.source, demand, self._options.memory, ranks), []

    def stream(self, group: Group, plan: Plan, targets: dict[int, Path]) -> dict[int, str]:
        volume, rule = self._volume, self._filter.rule_for(group, self._chosen)
        room = (plan.workspace - WRITING_BYTES) // 2

        def pieces_of(block: CacheBlock) -> Iterator[Any]:
            for tile in volume.tiles(block.core, room // (volume.value_bytes + _CLASSIFYING_BYTES)):
                yield from self._pieces(group, block, tile, rule, room)

        rounds = self._rounds(group, volume.feed, plan, pieces_of)
        nothing = self._classified(group, volume.model, Rule(1, 0))
        empty = nothing.build() if self._filter.OutputMode == "cells" else volume.model
        return {0: self._write(group, targets[0], rounds, empty)}

    def _pieces(
        self, group: Group, block: Piece, tile: Box, rule: Rule, room: int
    ) -> Iterator[Any]:
        """One for the tile; or if so much is kept that it would not fit, one for each part."""
        found = self._classified(group, self._volume.dataset(block.cut(tile)), rule)
        if self._filter.OutputMode == "mask":
            yield masked_copy(leaf_of(found.partition), found.kept)
        elif (size := 3 * found.size() // 2) <= room:  # the writers make copies of some arrays
            yield from [found.build()] if found.kept.count else ()
        else:
            del found
            cells = tile.grown(FLAT, np.negative(self._volume.rim).tolist())
            for part in self._volume.tiles(cells, tile.size * room // size):
                yield from self._pieces(group, block, part, rule, room)

    def _classified(self, group: Group, grid: Any, rule: Rule) -> Extraction:
        partition, device = partition_of(grid), Device.named(self._filter.Device)
        kept = kept_cells(partition, self._chosen, rule, device)
        return Extraction(partition, kept, device, self._in_doubles)
