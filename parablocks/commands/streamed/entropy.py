"""``parablocks entropy --memory``: a pass for the range, one for the histograms, one for windows.

Every piece of the result states the entropy of the whole, so that must be known before the first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkTable

from parablocks.analysis.entropy import BlockRow
from parablocks.analysis.entropy.binning import Bins, binning_for
from parablocks.analysis.entropy.driver import by_block, histogram_of, radii_in
from parablocks.analysis.entropy.window import Windows
from parablocks.comm import Box, Group, Piece
from parablocks.comm.domain import Domain, Halo
from parablocks.comm.field import layout_for
from parablocks.commands.output_files import write_whole
from parablocks.commands.streamed.job import (
    LARGEST_WORKSPACE,
    WRITING_BYTES,
    StreamedJob,
)
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.values import NO_RANGE, Range, range_over, wider_range
from parablocks.filters.parallel import BlockEntropy
from parablocks.filters.parallel.entropy import ENTROPY, fill_table, note_overall
from parablocks.io.streaming import CacheBlock, Demand, Plan, make_plan
from parablocks.io.vtk.reader import PieceRequest

_SMALLEST_SIDE = 16  # of a tile


class EntropyJob(StreamedJob):
    _filter: BlockEntropy

    def plan_for(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        volume, kind = self._volume, self._volume.feed.kinds[self._name]
        self._domain = Domain.of(volume.feed.shape, volume.grid.wraps(self._filter.Periodic))
        self._radii = radii_in(self._domain, self._filter.Radius)
        self._widths = tuple(2 * radius + 1 for radius in self._radii)
        halo = Halo(tuple(self._radii), tuple(np.add(self._radii, volume.rim).tolist()))
        self._feed = volume.feed.wrapped(self._domain.periodic, halo)

        # For each value of a tile: its copies as floats and in the piece, bins, and entropies.
        self._value_bytes = 8 * max(kind.shape, default=1) + volume.value_bytes + 4 + 16
        bins = self._binning(lambda: None)[1]
        self._overhead = WRITING_BYTES + threads * Windows.bytes_for(self._widths, bins)
        self._overhead += 8 * bins * (8 + 27 * self._filter.BlocksPerRank)
        sides = np.minimum(volume.feed.shape, _SMALLEST_SIDE) + self._widths
        least = self._overhead + self._value_bytes * int(sides.prod())
        demand = Demand(halo=halo, fixed_bytes=least, wanted_bytes=LARGEST_WORKSPACE)
        before = "for its histogram" if kind.shape else "for its range, and for its histogram"
        plan = make_plan(self._feed.source, demand, self._options.memory, ranks)
        return plan, [f"{'Before that':14}'{self._chosen.name}' is read {before}"]

    def stream(self, group: Group, plan: Plan, targets: dict[int, Path]) -> dict[int, str]:
        volume, size = self._volume, (plan.workspace - self._overhead) // self._value_bytes
        if plan.is_copied:
            self._feed.copy_to_scratch(group, plan.budget)
        alone = volume.feed.part([self._name])
        demand = Demand(fixed_bytes=plan.workspace)
        survey = make_plan(alone.source, demand, plan.budget, group.size)

        def blocks() -> Iterator[CacheBlock]:
            return self._blocks(group, alone, survey)

        binned, bins = self._binning(lambda: self._range(group, blocks(), size))
        rows, overall = self._tallies(group, blocks(), size, binned, bins)
        self._filter.warn_if_void(group, self._chosen.name, overall)
        windows = Windows(self._widths, bins)
        shift = np.multiply(self._radii, self._domain.periodic) * -1

        def piece_of(held: Piece, tile: Box) -> Any:
            near = held.cut(tile.grown(self._radii, self._radii))
            found = windows.round(tile, binned(near.arrays[self._name]), near.box)
            grid = volume.dataset(held.cut(tile))
            data = grid.GetCellData() if self._chosen.on_cells else grid.GetPointData()
            ENTROPY.attach(ENTROPY.holding(found.reshape(-1)), data)
            note_overall(grid, overall)
            return grid

        def pieces_of(block: CacheBlock) -> Iterator[Any]:
            held = Piece(block.box.moved(shift), block.arrays)
            for tile in volume.tiles(block.core.moved(shift), size, self._widths):
                yield piece_of(held, tile)

        lines = {}
        if 0 in targets:
            rounds = self._rounds(group, self._feed, plan, pieces_of)
            lines[0] = self._write(group, targets[0], rounds, volume.model)
        if 1 in targets:
            fill_table(table := self._new(vtkTable), rows, overall, volume.grid)
            lines[1] = write_whole(group, targets[1], table)
        return lines

    def _binning(self, ends: Callable[[], Range | None]) -> tuple[Callable[[Any], Bins], int]:
        kind, bins = self._volume.feed.kinds[self._name], self._filter.Bins or None
        return binning_for(kind, self._volume.grid, self._chosen.name, bins, ends)

    def _range(self, group: Group, blocks: Iterator[CacheBlock], size: int) -> Range | None:
        parts = (block.cut(box) for block in blocks for box in block.core.cut_to(size))
        own = reduce(wider_range, (range_over(part.arrays[self._name]) for part in parts), NO_RANGE)
        low, high = group.allreduce(own, wider_range)
        return (low, high) if low <= high else None

    def _tallies(
        self,
        group: Group,
        blocks: Iterator[CacheBlock],
        size: int,
        binned: Callable[[Any], Bins],
        bins: int,
    ) -> tuple[list[BlockRow], float]:
        """The table's rows are for the blocks that the filter would have had in memory."""
        points, _ = PieceRequest(group.rank, group.size, 0).of(Box.of(self._volume.points.shape))
        box = cells_in(points) if self._chosen.on_cells and points.size else points
        boxes = [box] * (box.size > 0)
        layout, _ = layout_for(group, self._domain, boxes, self._filter.BlocksPerRank)
        histograms = {gid: np.zeros(bins, np.int64) for gid in layout.cores}
        for block in blocks:
            outgoing = defaultdict(list)
            for found in layout.find([block.core] * (block.core.size > 0)):
                for gid, rank, core in found:
                    parts = map(block.cut, (core & block.core).cut_to(size))
                    counts = (histogram_of(binned(p.arrays[self._name]), bins) for p in parts)
                    outgoing[rank].append((gid, sum(counts)))
            for message in group.exchange(outgoing).values():
                for gid, histogram in message:
                    histograms[gid] += histogram
        return by_block(layout, histograms)
