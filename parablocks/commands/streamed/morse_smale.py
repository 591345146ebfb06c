"""``parablocks morse-smale --memory``: the volume streams into blocks that spill to a file."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSet, vtkPolyData, vtkTable

from parablocks import perf
from parablocks.analysis.morse_smale.budget import ComplexBudget
from parablocks.analysis.morse_smale.gradient import halo_of
from parablocks.base.errors import TooLargeError
from parablocks.comm import Block, BlockField, Decomposition, Group, InputError, Piece
from parablocks.comm.store import StoredLayout, store_of
from parablocks.commands.output_files import write_whole
from parablocks.commands.streamed.job import WRITING_BYTES, StreamedJob
from parablocks.filters.parallel import BlockMorseSmale
from parablocks.filters.parallel.morse_smale import fill_arcs, fill_pairs, fill_points, fill_walls
from parablocks.io.streaming import CacheBlock, Demand, Plan, make_plan
from parablocks.io.streaming.planner import smallest_budget, too_small
from parablocks.io.streaming.spill import SpillFile

T = TypeVar("T")

_MESSAGE = 2**14  # values


class MorseSmaleJob(StreamedJob):
    _filter: BlockMorseSmale

    def plan_for(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        if self._filter.MergeRadices:
            raise InputError("--merge-radices does not apply: with --memory the merge is complete.")
        feed, total, value_bytes = self._volume.feed, self._options.memory, self._volume.value_bytes
        budget = self._shares = ComplexBudget(total, feed.shape, value_bytes, ranks, WRITING_BYTES)
        # While the volume streams, one block is loaded and messages are on their way.
        filling = budget.blocks.memory(1) + 4 * _MESSAGE * value_bytes
        demand = Demand(fixed_bytes=filling, wanted_bytes=total // 2)
        budget.least = max(budget.least, smallest_budget(feed.source, demand, ranks))
        if total < budget.least:
            raise TooLargeError(
                f"{too_small(total, budget.least)} That holds only a small complex. If the field "
                "has many critical points, the command will read it and then name a larger budget."
            )
        plan = make_plan(feed.source, demand, total, ranks)
        budget.choose_blocks(threads, plan.workspace)
        blocks = f"{math.prod(budget.blocks.counts):,} blocks of up to {budget.blocks.points:,}"
        line = (
            f"{blocks} points wait in a scratch file, and a rank opens {budget.threads} at a time"
        )
        return plan, [f"{'After that':14}{line}"]

    def stream(self, group: Group, plan: Plan, targets: dict[int, Path]) -> dict[int, str]:
        volume, counts = self._volume, self._shares.blocks.counts
        wraps = volume.grid.wraps(self._filter.Periodic)
        blocks = Decomposition(volume.feed.shape, math.prod(counts), counts=counts, periodic=wraps)
        layout = StoredLayout(group, blocks, SpillFile(self._scratch))
        field = self._read_into(layout, plan)
        found = self._filter.compute(field, volume.grid, self._name, budget=self._shares)

        lines, size = {}, plan.budget // 4
        for port, path in targets.items():
            layout.store.unload_all()
            if port == 1:
                lines[port] = self._write_batches(group, path, fill_arcs, found.arc_batches(size))
            elif port == 2:
                lines[port] = self._write_batches(group, path, fill_walls, found.wall_batches(size))
            elif port == 3:
                tiles = self._tiles(field, found.segmentation)
                lines[port] = self._write(group, path, tiles, volume.model)
            else:
                data = self._new(vtkTable if port == 4 else vtkPolyData)
                if port == 0 and self._filter.ComputeCriticalPoints:
                    fill_points(data, found.critical_points, self._chosen.name)
                elif port == 4 and self._filter.ComputePersistencePairs:
                    fill_pairs(data, found.pairs)
                lines[port] = write_whole(group, path, data)
                del data
        return lines

    def _read_into(self, layout: StoredLayout, plan: Plan) -> BlockField:
        """Stream all arrays into the layout's blocks, each with its halo. Collective."""
        group, domain, store, feed = layout.group, layout.domain, layout.store, self._volume.feed
        halo, blocks = domain.halo(halo_of(domain)), {}
        for gid, core in layout.cores.items():
            box = domain.around(core, halo)
            arrays = {n: store.spill(np.zeros(box.shape, t), gid) for n, t in feed.kinds.items()}
            blocks[gid] = Block(box, arrays, gid, core)

        def messages(block: CacheBlock) -> Iterator[dict[int, tuple[int, Piece]]]:
            for part, shift in domain.images(domain.around(block.core, halo)):
                for gid, rank, core in layout.find([part])[0]:
                    wanted = domain.around(core, halo).moved(shift) & block.core
                    for piece in map(block.cut, wanted.cut_to(_MESSAGE)):
                        yield {rank: (gid, Piece(piece.box.moved(-s for s in shift), piece.arrays))}

        def receive(message: tuple[int, Piece]) -> None:
            gid, piece = message
            store.load(gid)
            for name, values in blocks[gid].cut(piece.box).arrays.items():
                values[...] = piece.arrays[name]

        for block in self._blocks(group, feed, plan):
            with perf.phase("redistribute"):
                window = _MESSAGE * self._volume.value_bytes
                group.stream(messages(block) if block.core.size else (), receive, window)
        return BlockField(layout, blocks)

    def _write_batches(
        self, group: Group, path: Path, fill: Callable[[vtkPolyData, T], None], batches: Iterator[T]
    ) -> str:
        """Write each batch as a piece, but for the first, which is the empty one. Collective."""

        def piece_of(batch: T) -> vtkPolyData:
            fill(piece := self._new(vtkPolyData), batch)
            return piece

        empty = piece_of(next(batches))
        return self._write(group, path, group.in_step(map(piece_of, batches)), empty)

    def _tiles(self, field: BlockField, labels: BlockField | None) -> Iterator[vtkDataSet | None]:
        """The input with its labels, tile by tile. Collective throughout."""
        blocks, layout = field.blocks.values(), field.layout
        tiles = (b.cut(tile) for b in blocks for tile in self._volume.tiles(b.core, b.box.size))
        for tile in layout.group.in_step(tiles):
            fetched = labels.fetch([tile.box] if tile else []) if labels else []
            grid = self._labelled(tile, fetched) if tile else None
            del fetched
            store_of(layout).unload_all()
            yield grid

    def _labelled(self, tile: Piece, labels: list[Piece]) -> vtkDataSet:
        grid = self._volume.dataset(tile)
        data = grid.GetCellData() if self._chosen.on_cells else grid.GetPointData()
        for piece, (key, spec) in product(labels, self._filter.labels().items()):
            spec.attach(spec.holding(piece.cut(tile.box).arrays[key].reshape(-1)), data)
        return grid
