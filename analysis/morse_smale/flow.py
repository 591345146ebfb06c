"""Following columns from block to block, and bringing back what they reach.

A *ticket* says whose something is: a rank, and the number of the column or arc on that rank.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.cells import HEADING
from parablocks.analysis.morse_smale.names import NAMED, Records, records
from parablocks.analysis.morse_smale.sweep import Sweep
from parablocks.base.types import Indices
from parablocks.comm import Group, Layout, Outbox, exchange_until_idle
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import Query, joined, rows_by_key

_RANK_SHIFT = 40
NUMBER = 2**_RANK_SHIFT - 1

_WALKER = np.dtype([("ticket", np.int64), ("name", np.int64)])
FOUND = np.dtype([("ticket", np.int64), *NAMED.descr, ("heading", np.uint8), ("rides", bool)])

BYTES_PER_FOUND = 180  # at the peak, while it is sent home and sorted
_BYTES_PER_VISIT = 300  # the overhead of an array


def tickets(group: Group, count: int) -> Indices:
    return (group.rank << _RANK_SHIFT) + np.arange(count)


def by_holder(held: Indices) -> dict[int, Indices]:
    """For each rank, which of the tickets are its own."""
    ranks = held >> _RANK_SHIFT
    return {int(ranks[rows[0]]): rows for rows in rows_by_key(ranks)}


def homeward(group: Group, items: Records) -> Records:
    """The items of all ranks whose tickets are this rank's. Collective."""
    return Query(group, items["ticket"] >> _RANK_SHIFT, items).columns[0]


@perf.phase("follow")
def follow(
    layout: Layout, sweeps: Mapping[int, Sweep], held: Indices, starts: Indices, need: GrowingNeed
) -> dict[int, Records]:
    """What the cells named ``starts`` reach in each block here, under their tickets. Collective.

    Flow can come back to a block, so one ticket may find a cell several times. The memory that
    these cells will take is added to ``need``.
    """
    found = {gid: [np.zeros(0, FOUND)] for gid in sweeps}

    def advance(gid: int, walkers: Records, outbox: Outbox) -> None:
        patch, walkers = sweeps[gid].patch, walkers.take(np.argsort(walkers["ticket"]))
        here, firsts = np.unique(walkers["ticket"], return_index=True)
        offsets = np.append(firsts, len(walkers))
        sums, keys = sweeps[gid].follow(offsets, patch.cells_named(walkers["name"]))
        codes, reached = patch.codes_of(keys), patch.names_of(keys)

        own = codes != 0
        need.add(BYTES_PER_FOUND * int(own.sum()) + _BYTES_PER_VISIT)
        cells = {"name": reached[own], "level": patch.levels_of(keys[own])}
        cells |= {"heading": codes[own] & HEADING, "rides": keys[own] < 0}
        found[gid].append(records(FOUND, own.sum(), ticket=here[sums[own]], **cells))
        leavers = records(_WALKER, (~own).sum(), ticket=here[sums[~own]], name=reached[~own])
        outbox.send_to_owners(leavers, names.points_of(leavers["name"]))

    walkers = records(_WALKER, len(starts), ticket=held, name=starts)
    exchange_until_idle(layout, walkers, names.points_of(starts), advance)
    return {gid: joined(parts) for gid, parts in found.items()}
