"""What the complex needs of a memory budget, when its blocks are out of core.

Up to half of the budget is for the blocks that are loaded. The rest is for the complex, whose size
only the data decides. If that is about to outgrow its share, the run is given up, and the blocks
are gone through once more to estimate a budget that will do.
"""

from __future__ import annotations

import gc
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from parablocks.analysis.morse_smale import arc_tracing, critical_points, pairing, vpaths
from parablocks.analysis.morse_smale.codes import KEPT
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.segmentation import BYTES_PER_LABEL_PAIR
from parablocks.analysis.morse_smale.walls import BYTES_PER_WALL_CELL
from parablocks.comm import Layout, TooLargeError
from parablocks.comm.box import Index
from parablocks.comm.memory import OverBudgetError, size_to_ask_for, within_budget
from parablocks.datamodel.sources import Resources
from parablocks.worklets.threads import at_most

_POINT_BYTES = 72  # while its block is worked on, beside the input's arrays
_FACE_BYTES = 1500  # for each point of one face: what labelling may send to the neighbours
_BLOCK_BYTES = 6000  # for the bookkeeping of a block that is not loaded
_LARGEST_BLOCK, _WORTH_A_THREAD, _SMALLEST_SIDE = 2**24, 2**18, 16  # points

# The longest arc and the largest wall are estimated generously: only tracing them would tell.
_ENTRIES_PER_COLUMN = 5  # noise has 2 to 4
_LABEL_PAIRS_PER_POINT = 3  # for each critical point
_ARC_BYTES_PER_POINT = 2  # for the longest arc, which is traced in one go

T = TypeVar("T")


class BlockSize(NamedTuple):
    """One way to cut a volume into blocks, and the memory that it takes on a rank."""

    counts: Index  # blocks along z, y, x
    points: int  # of a block with its halo
    input_bytes: int  # of two copies of a block's input
    fixed_bytes: int  # whether or not any block is loaded

    def memory(self, threads: int) -> int:
        work = _POINT_BYTES * self.points + int(_FACE_BYTES * self.points ** (2 / 3))
        return threads * (self.input_bytes + work) + self.fixed_bytes


class ComplexBudget:
    """The driver's ``SpillNeeds``. It divides a rank's memory between blocks and complex."""

    caveat = (
        "That holds only a small complex. If the field has many critical points, the command will "
        "read it and then name a larger budget."
    )

    def __init__(self, shape: Index, resources: Resources) -> None:
        self._total, self._available_threads = resources.memory, resources.threads
        self._sizes = list(_block_sizes(shape, resources))
        # Until blocks are chosen, they are those that take the least memory.
        self._blocks, self._threads = min(self._sizes, key=lambda size: size.memory(1)), 1
        self.block_bytes = self._blocks.memory(1)
        self.least = 3 * self.block_bytes // 2

    def choose_blocks(self, while_reading: int) -> tuple[Index, str]:
        """Take the most threads, and then the largest blocks, that fit."""

        def fits(size: BlockSize, at_once: int) -> bool:
            filling = size.fixed_bytes + size.input_bytes
            return size.memory(at_once) <= self._total // 2 and filling <= while_reading

        large = [size for size in self._sizes if size.points >= _WORTH_A_THREAD]
        threads = range(1, self._available_threads + 1)
        self._threads = max((n for size in large for n in threads if fits(size, n)), default=1)
        self._blocks = next((s for s in self._sizes if fits(s, self._threads)), self._blocks)
        return self._blocks.counts, (
            f"{math.prod(self._blocks.counts):,} blocks of up to {self._blocks.points:,} points "
            f"wait in a scratch file, and a rank opens {self._threads} at a time"
        )

    def enforce(
        self,
        layout: Layout,
        compute: Callable[[], T],
        find_gradient: Callable[[], DiscreteGradient],
    ) -> T:
        """``compute`` the complex within the budget, or name one that will do. Collective."""
        for_complex = self._total - self._blocks.memory(self._threads)
        with at_most(self._threads):
            try:
                with layout.group.attempt(), within_budget(for_complex):
                    return compute()
            except OverBudgetError as error:
                what, needed = error.what, error.size
            gc.collect()  # the error's frames held the unfinished work
            layout.store.unload_all()
            cells, estimate = _estimate(find_gradient())
        size = max(estimate, 2 * needed)
        most_for_blocks = self._sizes[0].memory(self._available_threads)
        enough = max(size + min(size, most_for_blocks), self.least)
        raise TooLargeError(
            f"{what} does not fit in the budget. Use --memory {size_to_ask_for(enough)}, which "
            f"will hold it. The field has {cells:,} critical points before simplification; "
            "smoothing it or raising --persistence-threshold makes the complex smaller."
        )


def _block_sizes(shape: Index, resources: Resources) -> Iterator[BlockSize]:
    """Ways to cut the volume into cubes, from the largest to the smallest."""
    side, ranks = float(max(shape)), resources.ranks
    while True:
        counts = tuple(math.ceil(n / side) for n in shape)
        axes = zip(shape, counts, strict=True)
        points = math.prod(math.ceil(n / count) + 2 for n, count in axes if n > 1)
        fixed = resources.writer_bytes + _BLOCK_BYTES * math.ceil(math.prod(counts) / ranks)
        is_last = side <= _SMALLEST_SIDE
        if is_last or (points <= _LARGEST_BLOCK and math.prod(counts) >= ranks):
            yield BlockSize(counts, points, 2 * resources.sample_bytes * points, fixed)
        if is_last:
            return
        side *= 0.95


def _estimate(gradient: DiscreteGradient) -> tuple[int, int]:
    """The number of critical cells, and the most bytes that a rank will need for the complex.

    Each block cancels the pairs that it can settle alone, one block at a time. What is left bounds
    the critical points of the complex, and so its arcs and labels. Collective.
    """
    layout, parts = gradient.layout, set(gradient.settings.parts)
    columns = pairing.pair_within_blocks(gradient)
    codes = (block.codes_of(each) for block in gradient.blocks.values() for each in block.critical)
    kept = sum(np.count_nonzero(some & KEPT) for some in codes)
    own = [sum(gradient.critical_counts()), kept, *columns]
    cells, left, *columns = layout.group.allreduce(np.array(own)).tolist()
    points = gradient.point_count

    per_column = vpaths.BYTES_PER_COLUMN + _ENTRIES_PER_COLUMN * vpaths.BYTES_PER_REACHED
    merging = max(columns) * per_column
    needs = [merging, critical_points.BYTES_PER_CRITICAL_POINT * left]
    if cells > points:  # then no block leaves room for pairing its own cells
        needs.append(pairing.BYTES_PER_CRITICAL_CELL * cells)

    later = [0]
    if parts & {"descending arcs", "ascending arcs"}:
        later.append(2 * arc_tracing.BYTES_PER_WALKER * left + _ARC_BYTES_PER_POINT * points)
    if "segmentation" in parts:
        later.append(BYTES_PER_LABEL_PAIR * min(_LABEL_PAIRS_PER_POINT * left, points))
    if parts & {"connectors", "descending walls", "ascending walls"}:
        largest_wall = min(points, 20 * round(points ** (2 / 3)))
        later.append(merging + (BYTES_PER_WALL_CELL + vpaths.BYTES_PER_REACHED) * largest_wall)
    return cells, max(*needs, critical_points.BYTES_KEPT * left + max(later))
