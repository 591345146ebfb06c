"""``parablocks morse-smale --memory``: the volume streams into small blocks that wait on a shelf.

The algorithm is the one that runs in memory. Up to half of the budget is for the open blocks. The
rest is for the complex, whose size only the data decides. If it is about to outgrow that, the run
is given up, and the blocks are gone through once more to find a budget that will do.
"""

from __future__ import annotations

import gc
import math
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPolyData, vtkTable

from parablocks import perf
from parablocks.analysis.morse_smale import driver, forecast
from parablocks.analysis.morse_smale.arcs import Paths, lay_out
from parablocks.analysis.morse_smale.levels import Levels
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.morse_smale.walls import Walls
from parablocks.comm import (
    Block,
    BlockField,
    Contiguous,
    Decomposition,
    Group,
    InputError,
    Merge,
    Piece,
    RegularLayout,
    TooLargeError,
)
from parablocks.comm.box import Index
from parablocks.comm.memory import OverBudgetError, size_to_ask_for, within_budget
from parablocks.comm.shelf import Shelf
from parablocks.commands.output_files import write_whole
from parablocks.commands.streamed.job import WRITING_BYTES, StreamedJob
from parablocks.datamodel.values import NO_RANGE, Range, range_over, wider_range
from parablocks.filters.parallel import BlockMorseSmale
from parablocks.filters.parallel.morse_smale import fill_arcs, fill_pairs, fill_points, fill_walls
from parablocks.io.streaming import CacheBlock, Demand, Plan, make_plan
from parablocks.io.streaming.planner import smallest_budget, too_small
from parablocks.worklets.threads import at_most

_POINT_BYTES = 72  # while its block is worked on, beside the input's arrays
_FACE_BYTES = 1500  # for each point of one face: what a flood may hand to the neighbours
_BLOCK_BYTES = 6000  # for the records of one that waits
_LARGEST_BLOCK = 2**24  # points
_WORTH_A_THREAD = 2**18
_MESSAGE = 2**14  # values
_SMALLEST_SIDE = 16


class _Cut(NamedTuple):
    """``points`` are those of a block with its halo. ``records`` is for all that wait."""

    counts: Index
    points: int
    point_bytes: int
    records: int

    def memory(self, threads: int) -> int:
        block = self.points * self.point_bytes + int(_FACE_BYTES * self.points ** (2 / 3))
        return threads * block + self.records


class MorseSmaleJob(StreamedJob):
    _filter: BlockMorseSmale

    def plan_for(self, ranks: int, threads: int) -> tuple[Plan, list[str]]:
        if self._filter.MergeRadices:
            raise InputError("--merge-radices does not apply: with --memory the merge is complete.")
        volume, budget = self._volume, self._options.memory
        cuts = list(_cuts(volume.feed.shape, ranks, _POINT_BYTES + 2 * volume.value_bytes))
        leanest = min(cuts, key=lambda cut: cut.memory(1))
        # While the volume streams, a block on the shelf is open and messages are on their way.
        filling = leanest.memory(1) + 4 * _MESSAGE * volume.value_bytes
        demand = Demand(fixed_bytes=filling, wanted_bytes=budget // 2)
        least = max(3 * leanest.memory(1) // 2, smallest_budget(volume.feed.source, demand, ranks))
        if budget < least:
            raise TooLargeError(
                f"{too_small(budget, least)} That holds only a small complex. If the field has "
                "many critical points, the command will read it and then name a larger budget."
            )
        self._least, self._most_for_blocks = least, cuts[0].memory(threads)
        plan = make_plan(volume.feed.source, demand, budget, ranks)

        def fits(cut: _Cut, at_once: int) -> bool:
            open_bytes = cut.records + 2 * volume.value_bytes * cut.points
            return cut.memory(at_once) <= budget // 2 and open_bytes <= plan.workspace

        worthy = (cut for cut in cuts if cut.points >= _WORTH_A_THREAD)
        self._threads = max(
            (n for cut in worthy for n in range(1, threads + 1) if fits(cut, n)), default=1
        )
        cut = next((cut for cut in cuts if fits(cut, self._threads)), leanest)
        self._for_complex = budget - cut.memory(self._threads)
        wraps = volume.grid.wraps(self._filter.Periodic)
        blocks = math.prod(cut.counts)
        self._cut = Decomposition(volume.feed.shape, blocks, counts=cut.counts, periodic=wraps)
        shelved = f"{blocks:,} blocks of up to {cut.points:,} points wait in a scratch file"
        return plan, [f"{'After that':14}{shelved}, and a rank opens {self._threads} at a time"]

    def stream(self, group: Group, plan: Plan, targets: dict[int, Path]) -> dict[int, str]:
        volume, filter_, shelf = self._volume, self._filter, Shelf(self._scratch)
        layout, parts = RegularLayout(group, self._cut, Contiguous), filter_.parts()
        field, ends = self._shelved(layout, shelf, plan)
        threshold = filter_.PersistenceThreshold
        types = driver.check(field, volume.grid, self._name, threshold, parts)
        if not filter_.ThresholdIsAbsolute:
            threshold = driver.share_of(ends, threshold)
        levels = Levels.for_array(types[self._name], ends)
        request = driver.Request(threshold, parts, filter_.FullSeparatrices)
        with at_most(self._threads), perf.phase("morse-smale"):
            found = self._traced(field, levels, request, shelf)

        lines, batch_bytes = {}, plan.budget // 4
        for port, path in targets.items():
            shelf.close_all()
            if port == 1:
                batches = (batch for paths in found.paths for batch in paths.batches(batch_bytes))
                pieces = (self._lines(layout, levels, [batch], shelf) for batch in batches)
                empty = self._lines(layout, levels, [], shelf)
                lines[port] = self._write(group, path, group.in_step(pieces), empty)
            elif port == 2:
                pieces = (self._walls(walls, shelf) for walls in found.squares.batches(batch_bytes))
                empty = self._walls(found.squares.no_walls(), shelf)
                lines[port] = self._write(group, path, group.in_step(pieces), empty)
            elif port == 3:
                labels = None if found.labels is None else field.holding(found.labels)
                grids = self._grids(field, labels, shelf)
                lines[port] = self._write(group, path, grids, volume.model)
            else:
                lines[port] = write_whole(group, path, self._points_or_pairs(port, found))
        return lines

    def _traced(
        self, field: BlockField, levels: Levels, request: driver.Request, shelf: Shelf
    ) -> driver.Traced:
        """The complex, or a refusal that names a budget which holds it. Collective."""
        layout, grid = field.layout, self._volume.grid
        patches = driver.patches_of(field, self._name, levels, shelf)
        try:
            with layout.group.attempt(), within_budget(self._for_complex):
                return driver.trace(layout, patches, grid, levels, request, Merge(layout), shelf)
        except OverBudgetError as error:
            what, needed = error.what, error.size

        patches.clear()
        gc.collect()  # the error's frames held the unfinished work
        shelf.close_all()
        patches = driver.patches_of(field, self._name, levels, shelf)
        counts = forecast.count_cells(layout, patches, request.threshold)
        size = max(forecast.bytes_of_complex(grid.shape, counts, request), 2 * needed)
        enough = max(size + min(size, self._most_for_blocks), self._least)
        raise TooLargeError(
            f"{what} does not fit in the budget. Use --memory "
            f"{size_to_ask_for(enough)}, which will hold it. The field has "
            f"{counts.cells:,} critical points before simplification; smoothing it or raising "
            "--persistence-threshold makes the complex smaller."
        )

    def _points_or_pairs(self, port: int, found: driver.Traced) -> Any:
        data = self._new(vtkTable if port == 4 else vtkPolyData)
        if port == 0 and self._filter.ComputeCriticalPoints:
            fill_points(data, found.census.points, self._chosen.name)
        elif port == 4 and self._filter.ComputePersistencePairs:
            fill_pairs(data, found.census.pairs())
        return data

    def _shelved(self, layout: RegularLayout, shelf: Shelf, plan: Plan) -> tuple[BlockField, Range]:
        """All arrays on the blocks, each with a halo of 1; and the range of the scalars."""
        group, domain, feed = layout.group, layout.domain, self._volume.feed
        halo, blocks = domain.halo([int(n > 1) for n in domain.shape]), {}
        for gid, core in layout.cores.items():
            box = domain.around(core, halo)
            arrays = {
                n: shelf[gid].keep(np.zeros(box.shape, kind)) for n, kind in feed.kinds.items()
            }
            blocks[gid] = Block(box, arrays, gid, core)
        ends = NO_RANGE

        def shares(block: CacheBlock) -> Iterator[dict[int, tuple[int, Piece]]]:
            nonlocal ends
            for part, shift in domain.images(domain.around(block.core, halo)):
                for gid, rank, core in layout.find([part])[0]:
                    wanted = domain.around(core, halo).moved(shift) & block.core
                    for piece in map(block.cut, wanted.cut_to(_MESSAGE)):
                        ends = wider_range(ends, range_over(piece.arrays[self._name]))
                        yield {rank: (gid, Piece(piece.box.moved(-s for s in shift), piece.arrays))}

        def place(share: tuple[int, Piece]) -> None:
            gid, piece = share
            shelf[gid].open()
            for name, values in blocks[gid].cut(piece.box).arrays.items():
                values[...] = piece.arrays[name]

        for block in self._blocks(group, feed, plan):
            with perf.phase("redistribute"):
                window = _MESSAGE * self._volume.value_bytes
                group.stream(shares(block) if block.core.size else (), place, window)
        return BlockField(layout, blocks), group.allreduce(ends, wider_range)

    def _lines(
        self, layout: RegularLayout, levels: Levels, paths: list[Paths], shelf: Shelf
    ) -> Any:
        grid, lines = self._volume.grid, self._new(vtkPolyData)
        places = Places.of(grid, layout.domain)
        fill_arcs(lines, lay_out(Group(), paths, places, grid.position_type(), levels))
        shelf.close_all()
        return lines

    def _walls(self, walls: Walls, shelf: Shelf) -> Any:
        squares = self._new(vtkPolyData)
        fill_walls(squares, walls)
        shelf.close_all()
        return squares

    def _grids(self, field: BlockField, labels: BlockField | None, shelf: Shelf) -> Iterator[Any]:
        """The input with its labels, block by block. Collective throughout."""
        volume = self._volume
        tiles = (
            (b, tile) for b in field.blocks.values() for tile in volume.tiles(b.core, b.box.size)
        )
        for own in field.layout.group.in_step(tiles):
            fetched = labels.fetch([own[1]] if own else []) if labels else []
            grid = self._labelled(own[0].cut(own[1]), fetched) if own else None
            del fetched
            shelf.close_all()
            yield grid

    def _labelled(self, tile: Piece, labels: list[Piece]) -> Any:
        grid = self._volume.dataset(tile)
        data = grid.GetCellData() if self._chosen.on_cells else grid.GetPointData()
        for piece, (key, form) in product(labels, self._filter.labels().items()):
            form.attach(form.holding(piece.cut(tile.box).arrays[key].reshape(-1)), data)
        return grid


def _cuts(shape: Index, ranks: int, point_bytes: int) -> Iterator[_Cut]:
    """Ways to cut the volume into cubes, from the largest to the smallest."""
    side = float(max(shape))
    while True:
        counts = tuple(math.ceil(n / side) for n in shape)
        points = math.prod(
            -(-n // count) + 2 * (n > 1) for n, count in zip(shape, counts, strict=True)
        )
        records = WRITING_BYTES + _BLOCK_BYTES * -(-math.prod(counts) // ranks)
        is_last = side <= _SMALLEST_SIDE
        if is_last or (points <= _LARGEST_BLOCK and math.prod(counts) >= ranks):
            yield _Cut(counts, points, point_bytes, records)
        if is_last:
            return
        side *= 0.95
