"""Following the gradient's paths (V-paths) from block to block, and collecting what they reach.

Whatever travels carries its *origin*: a rank, and the number of the column or arc on that rank.
Only following paths tells how much memory they take, so ``in_batches`` starts a few at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale.addresses import CELL_RECORD, Records, concatenate, records
from parablocks.analysis.morse_smale.codes import HEADING
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.matrix import ENTRY, ROW, BoundaryMatrix
from parablocks.analysis.morse_smale.reduction import BlockReduction
from parablocks.base.types import Indices
from parablocks.comm import Group, Outbox, exchange_until_idle
from parablocks.comm.memory import GrowingNeed, OverBudgetError, budget_left
from parablocks.comm.query import Query, joined

RANK_SHIFT = 40
ORIGIN_NUMBER = 2**RANK_SHIFT - 1

# Several matrices can share an exchange, so a path says in which of them it runs.
_PATH = [("origin", np.int64), ("matrix", np.int8)]
_PATH_END = np.dtype([*_PATH, ("address", np.int64)])
# Only a grid has a heading, which is the way to the cell's partner.
REACHED = np.dtype([*_PATH, *CELL_RECORD.descr, ("heading", np.uint8), ("in_wall", bool)])

BYTES_PER_COLUMN = 250  # at the merge's peak, for an unsettled column beside its entries
BYTES_PER_REACHED = 180  # at the peak, while it is sent to its origin and sorted
_BYTES_PER_VISIT = 300  # the overhead of an array
_FIRST_BATCH = 64  # saddles
_BYTES_PER_BATCH = 2**28  # larger batches would gain nothing

T = TypeVar("T")
Reductions = Mapping[int, Sequence[BlockReduction]]  # for each block, one for each matrix


def new_origins(group: Group, count: int) -> Indices:
    return (group.rank << RANK_SHIFT) + np.arange(count)


def send_to_origins(group: Group, items: Records) -> Records:
    """The items of all ranks whose origin is this rank. Collective."""
    return Query(group, items["origin"] >> RANK_SHIFT, items).columns[0]


@perf.phase("follow")
def follow(
    gradient: DiscreteGradient,
    reductions: Reductions,
    origins: Indices,
    starts: Indices,
    need: GrowingNeed,
    matrices: Indices | int = 0,
) -> dict[int, Records]:
    """The cells of each block here that are ``REACHED`` from the addresses ``starts``. Collective.

    Paths can come back to a block, so one origin may reach a cell several times. The memory that
    these cells will take is added to ``need``.
    """
    found = {gid: [np.zeros(0, REACHED)] for gid in reductions}

    def advance(gid: int, ends: Records, outbox: Outbox) -> None:
        block, ends = gradient.blocks[gid], ends.take(np.argsort(ends["origin"]))
        firsts, keys = _follow_in_block(reductions[gid], ends, block.cells_at(ends["address"]))
        paths = {"origin": ends["origin"][firsts], "matrix": ends["matrix"][firsts]}
        paths["address"], codes = block.addresses_of(keys), block.codes_of(keys)
        block.send(records(_PATH_END, len(keys), **paths).compress(codes == 0), outbox)

        own = np.flatnonzero(codes)
        need.add(BYTES_PER_REACHED * len(own) + _BYTES_PER_VISIT)
        cells = {name: column[own] for name, column in paths.items()}
        cells |= {"heading": codes[own] & HEADING, "in_wall": keys[own] < 0}
        found[gid].append(records(REACHED, len(own), value=block.values_of(keys[own]), **cells))

    ends = records(_PATH_END, len(starts), origin=origins, matrix=matrices, address=starts)
    exchange_until_idle(gradient.layout, ends, gradient.owners_of(starts), advance)
    return {gid: joined(parts) for gid, parts in found.items()}


def _follow_in_block(
    reductions: Sequence[BlockReduction], ends: Records, cells: Indices
) -> tuple[Indices, Indices]:
    """The keys that are reached from ``ends``, which come by their origins and are at ``cells``.

    With each key comes the row of an end that has its origin.
    """
    firsts, keys = [], []
    for matrix, reduction in enumerate(reductions):
        rows = np.flatnonzero(ends["matrix"] == matrix)
        origins, is_offset = ends["origin"][rows], np.ones(len(rows) + 1, bool)
        is_offset[1:-1] = origins[1:] != origins[:-1]
        offsets = np.flatnonzero(is_offset)
        chains, reached = reduction.follow(offsets, cells[rows])
        firsts.append(rows[offsets[chains]])
        keys.append(reached)
    return joined(firsts), joined(keys)


def unsettled_matrices(
    gradient: DiscreteGradient, reductions: Reductions
) -> dict[int, list[BoundaryMatrix]]:
    """Each block's unsettled columns, followed to their ends in all blocks. Collective."""
    group = gradient.layout.group
    parts = [(gid, n, each) for gid, own in reductions.items() for n, each in enumerate(own)]
    counts = [len(each.unsettled) for *_, each in parts]
    need = GrowingNeed("Pairing cells between blocks", "Use fewer blocks.")
    need.add(BYTES_PER_COLUMN * sum(counts))
    columns = [each.block.records_of(each.unsettled) for *_, each in parts]
    starts = concatenate(CELL_RECORD, columns)["address"]
    in_matrix = np.array([n for _, n, _ in parts], np.int64).repeat(counts)
    found = follow(gradient, reductions, new_origins(group, len(starts)), starts, need, in_matrix)
    found = {gid: cells.compress(~cells["in_wall"]) for gid, cells in found.items()}

    heard = send_to_origins(group, concatenate(REACHED, found.values()))
    heard = heard.take(np.argsort(heard["origin"]))
    numbers = heard["origin"] & ORIGIN_NUMBER
    ends = np.searchsorted(numbers, np.cumsum([0, *counts]))
    matrices: dict[int, list[BoundaryMatrix]] = {gid: [] for gid in reductions}
    for (gid, n, reduction), own, share in zip(
        parts, columns, map(slice, ends, ends[1:]), strict=True
    ):
        mine, here = heard[share], found[gid].compress(found[gid]["matrix"] == n)
        rows = joined([_rows(here, 1), _rows(mine, -1)])
        entries = records(ENTRY, len(mine), column=starts[numbers[share]], row=mine["address"])
        matrices[gid].append(BoundaryMatrix(reduction.boundary, rows, own, entries))
    return matrices


def _rows(reached: Records, sign: int) -> Records:
    """A ``ROW`` for each distinct cell, whose balance is ``sign`` times how often it occurs."""
    rows, first, counts = np.unique(reached["address"], return_index=True, return_counts=True)
    values = reached["value"][first]
    return records(ROW, len(rows), address=rows, value=values, balance=sign * counts)


def in_batches(
    group: Group, saddles: Records, what: str, trace: Callable[[Records, GrowingNeed], T]
) -> Iterator[T]:
    """``trace`` of one batch after another, until no rank has saddles left. Collective throughout.

    ``trace`` is collective, and adds what it takes to the need that it is given. That sets the size
    of the next batch. A batch that is beyond the budget is tried again with fewer saddles.
    """
    size, aim = _FIRST_BATCH, min(_BYTES_PER_BATCH, budget_left() // 2)
    while group.any(len(saddles)):
        need = GrowingNeed(what, "Raise the persistence threshold, or run on more nodes.")
        try:
            with group.attempt():
                traced = trace(saddles[:size], need)
        except OverBudgetError:
            if group.all(size == 1):
                raise
            size = max(size // 4, 1)
            continue
        saddles = saddles[size:]
        size = max(1, min(4 * size, size * aim // max(need.size, 1), len(saddles)))
        yield traced
        del traced
