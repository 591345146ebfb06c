"""Persistence pairs: each block settles what it safely can, and the merge settles the rest.

A pair is noted in the codes of its two cells. One that is cancelled also loses their ``KEPT`` bits.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.analysis.morse_smale import vpaths
from parablocks.analysis.morse_smale.addresses import CELL_RECORD, Records, concatenate, records
from parablocks.analysis.morse_smale.codes import DOWN, KEPT, UP
from parablocks.analysis.morse_smale.extrema import ExtremaReduction
from parablocks.analysis.morse_smale.gradient import BlockGradient, DiscreteGradient, slices_of
from parablocks.analysis.morse_smale.matrix import BoundaryMatrix
from parablocks.analysis.morse_smale.reduction import BlockReduction, BoundaryMap
from parablocks.analysis.morse_smale.saddles import SaddleReduction
from parablocks.base.types import Array, Flags, Indices
from parablocks.comm import Merge
from parablocks.comm.memory import has_budget, require_memory
from parablocks.comm.query import joined
from parablocks.worklets.threads import map_tasks

# A critical cell that is kept, with the value and the address of its partner if it has one.
_PAIRED = [*CELL_RECORD.descr, ("partner", np.int64), ("partner_address", np.int64)]
SURVIVOR = np.dtype([*_PAIRED, ("is_paired", bool), ("is_birth", bool)])
_MERGED_CELL = np.dtype([*_PAIRED, ("mark", np.uint8)])

BYTES_PER_CRITICAL_CELL = 30  # at the peak of a block's own reduction

Survivors = dict[int, list[Records]]  # each block's ``SURVIVOR`` records, in parts


def pair_critical_cells(gradient: DiscreteGradient, merge: Merge) -> Survivors:
    """Pair all critical cells, and return those that are not cancelled. Collective."""
    count = gradient.store.loaded_at_once(gradient.critical_counts())
    size = BYTES_PER_CRITICAL_CELL * count
    require_memory(gradient.layout.group, size, f"Pairing {count:,} cells")
    pairing = _Pairing(gradient)
    for phase, kind, boundaries in _stages(gradient):
        with perf.phase(phase):
            pairing.solve(kind, boundaries, merge)
    for block in gradient.blocks.values():
        dimensions = range(1 if gradient.settings.only_minima else 4)
        alone = block.keys_of(joined([block.critical_with(n, UP | DOWN, 0) for n in dimensions]))
        pairing.keep(block, block.addresses_of(alone), block.values_of(alone), is_birth=True)
    return pairing.survivors


def pair_within_blocks(gradient: DiscreteGradient) -> list[int]:
    """Settle only what each block can alone. Returns how many columns each merge would get."""
    pairing, counts = _Pairing(gradient), []
    for _, kind, boundaries in _stages(gradient):
        for boundary in boundaries:
            counts.append(0)
            for block in gradient.blocks.values():
                reduction = kind(block, boundary)
                reduction.run()
                pairing.mark_own(reduction)
                counts[-1] += len(reduction.unsettled)
                perf.progress.report()
    return counts


def _stages(
    gradient: DiscreteGradient,
) -> list[tuple[str, type[BlockReduction], list[BoundaryMap]]]:
    """Saddles pair with each other last, when half of them are known to pair with extrema.

    Union-find needs two nodes at each link. So where a mesh branches, the cells of the highest
    dimension are paired as saddles are.
    """
    settings, dimension = gradient.settings, gradient.settings.dimension
    to_extrema, between = [BoundaryMap(0, "descending", gradient.reversed_bits)], []
    if not settings.only_minima:
        if gradient.is_manifold:
            to_extrema.append(BoundaryMap(dimension, "ascending"))
        highest = dimension - 2 if gradient.is_manifold else dimension - 1
        between = [BoundaryMap(rows, "descending") for rows in range(highest, 0, -1)]
    # One merge for minima and maxima saves rounds, but takes the memory of both.
    merges = [[boundary] for boundary in to_extrema] if has_budget() else [to_extrema]
    return [
        *(("extrema", ExtremaReduction, boundaries) for boundaries in merges),
        *(("saddles", SaddleReduction, [boundary]) for boundary in between),
    ]


class _Pairing:
    """Marks pairs in the blocks' codes, and collects the ``survivors``."""

    def __init__(self, gradient: DiscreteGradient) -> None:
        self._gradient, self._blocks = gradient, gradient.blocks
        self._codec, self._threshold = gradient.settings.codec, gradient.settings.threshold
        self.survivors: Survivors = {gid: [] for gid in gradient.blocks}

    def solve(
        self, kind: type[BlockReduction], boundaries: Sequence[BoundaryMap], merge: Merge
    ) -> None:
        """Reduce boundary matrices within the blocks, and the rest in one merge. Collective."""
        reductions = {g: [kind(b, each) for each in boundaries] for g, b in self._blocks.items()}
        with perf.phase("in blocks"):
            map_tasks(BlockReduction.run, chain(*reductions.values()))
        unsettled = sum(len(each.unsettled) for each in chain(*reductions.values()))
        perf.count("columns merged", unsettled)
        must_merge = unsettled > 0 or self._gradient.layout.group.size > 1
        matrices = vpaths.unsettled_matrices(self._gradient, reductions) if must_merge else {}
        for gid in self._blocks:
            for reduction in reductions.pop(gid):
                self.mark_own(reduction)
        if must_merge:
            roots = merge.reduce(matrices, lambda a, b: list(map(add, a, b)), finish=_reduced)
            del matrices
            self._mark_merged(each for root in list(roots) for each in _reduced(roots.pop(root)))

    def mark_own(self, reduction: BlockReduction) -> None:
        """Mark the pairs that a block has settled alone."""
        block = reduction.block
        for some in slices_of(len(reduction.columns)):
            is_settled = reduction.pivots[some] >= 0
            rows = block.keys_of(reduction.pivots[some].compress(is_settled))
            columns = block.keys_of(reduction.columns[some].compress(is_settled))
            self._mark_pairs(block, reduction.boundary, rows, columns)

    def _mark_pairs(
        self, block: BlockGradient, boundary: BoundaryMap, rows: Indices, columns: Indices
    ) -> None:
        of_rows, of_columns = block.values_of(rows), block.values_of(columns)
        kept = self._codec.persists(of_rows, of_columns, self._threshold)
        _mark(block, rows, boundary.row_mark, kept)
        _mark(block, columns, boundary.column_mark, kept)
        if not kept.any():
            return
        row = block.addresses_of(rows[kept]), of_rows[kept]
        column = block.addresses_of(columns[kept]), of_columns[kept]
        birth, death = (column, row) if boundary.is_ascending else (row, column)
        for own, (address, value), is_birth in ((birth, death, True), (death, birth, False)):
            partner = {"partner": value, "partner_address": address}
            self.keep(block, *own, is_paired=True, is_birth=is_birth, **partner)

    def _mark_merged(self, settled: Iterable[BoundaryMatrix]) -> None:
        """Send both cells of the pairs that the merge has settled to their blocks, to be marked."""
        cells = concatenate(_MERGED_CELL, chain(*map(_cells_of_pairs, settled)))
        for gid, heard in self._gradient.to_owners(cells).items():
            block = self._blocks[gid]
            is_kept = self._codec.persists(heard["value"], heard["partner"], self._threshold)
            _mark(block, block.cells_at(heard["address"]), heard["mark"], is_kept)
            kept = heard.compress(is_kept)
            pair = {name: kept[name] for name in ("partner", "partner_address")}
            pair["is_birth"] = kept["mark"] == UP
            self.keep(block, kept["address"], kept["value"], is_paired=True, **pair)

    def keep(self, block: BlockGradient, cells: Indices, value: Indices, **rest: ArrayLike) -> None:
        """Add ``SURVIVOR`` records for the addresses ``cells``."""
        if len(cells):
            kept = records(SURVIVOR, len(cells), address=cells, value=value, **rest)
            self.survivors[block.gid].append(block.spill(kept))


def _reduced(matrices: list[BoundaryMatrix]) -> list[BoundaryMatrix]:
    return [matrix.reduced() for matrix in matrices]


def _cells_of_pairs(matrix: BoundaryMatrix) -> list[Records]:
    """The rows and the columns of its settled pairs, as ``_MERGED_CELL`` records."""
    rows, columns, boundary = matrix.pairs["row"], matrix.pairs["column"], matrix.boundary
    sides = (rows, columns, boundary.row_mark), (columns, rows, boundary.column_mark)
    return [
        records(
            _MERGED_CELL,
            len(own),
            address=own["address"],
            value=own["value"],
            partner=other["value"],
            partner_address=other["address"],
            mark=mark,
        )
        for own, other, mark in sides
    ]


def _mark(block: BlockGradient, cells: Indices, marks: Array | int, kept: Flags) -> None:
    """Note in their codes that ``cells`` are paired, and which of them are cancelled."""
    changes = np.where(kept, marks, marks | KEPT).astype(np.uint8)
    block.cells.codes[block.code_places(cells)] ^= changes
