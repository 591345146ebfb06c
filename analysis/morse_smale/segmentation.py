"""A label for each point: its minimum's, its maximum's, and one for the two together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale.basins import Labels, relabel
from parablocks.analysis.morse_smale.cells import CellList, Cells, cell_at, code_of, key_of
from parablocks.analysis.morse_smale.codes import NOTHING
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.manifolds import Manifolds, labels_at
from parablocks.analysis.morse_smale.settings import DIRECTIONS
from parablocks.base.types import Indices
from parablocks.comm import Group
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import Query, joined
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each, map_tasks

_FOREIGN = -2
BYTES_PER_LABEL_PAIR = 160
_SLAB = 2**19  # points whose labels are joined at once


@perf.phase("segment")
def segment(
    gradient: DiscreteGradient,
    critical: CriticalPointIndex,
    manifolds: Manifolds,
    allocate: Callable[[str, int], Labels] | None,
) -> dict[int, dict[str, Labels]]:
    """For each block, the labels of its own points. Collective.

    It uses ``manifolds`` and the blocks' cells up. ``allocate`` takes an array's name and a block.
    """
    # What is asked of the neighbours grows with the blocks' surface, so blocks may take turns.
    ascending: dict[int, Labels] = {}
    for gids in gradient.layout.group.in_step(gradient.store.turns(gradient.blocks)):
        ascending |= _at_points(gradient, gids or [], manifolds["ascending"])
    manifolds["ascending"] = ascending
    found: dict[int, dict[str, Labels]] = {gid: {} for gid in gradient.blocks}
    for gid, block in gradient.blocks.items():
        block.load()
        block.discard_cells()
        for name in ("ascending", "descending", "joint"):
            own = allocate(name, gid) if allocate else np.empty(block.shape, np.int32)
            if name in DIRECTIONS:
                own[...] = block.at_own_points(manifolds[name].pop(gid))
            found[gid][name] = block.spill(own)
    _label_jointly(gradient, critical, found)
    return found


def _label_jointly(
    gradient: DiscreteGradient, critical: CriticalPointIndex, labels: dict[int, dict[str, Labels]]
) -> None:
    """Number the pairs of labels that occur, and count each extremum's points. Collective."""
    slabs = [(gid, at) for gid, own in labels.items() for at in range(0, own["joint"].size, _SLAB)]
    dimension = gradient.settings.dimension
    minima, maxima = max(critical.totals[0], 1), critical.totals[dimension] + 1
    need = GrowingNeed("The segmentation", "Raise the persistence threshold.")

    def load(slab: int) -> list[Labels]:
        gid, at = slabs[slab]
        gradient.store.load(gid)
        return [array.reshape(-1)[at : at + _SLAB] for array in labels[gid].values()]

    def tally(slab: int) -> tuple[Indices, Indices]:
        """A slab's distinct pairs and their counts. "joint" gets each point's place among them."""
        ascending, descending, joint = load(slab)
        pairs, counts = np.empty((2, len(joint)), np.int64)
        most = min(len(joint), minima * maxima + 1)
        table = np.full(1 << (2 * most).bit_length(), -1, np.int32)
        found = _count_pairs(ascending, descending, minima, table, pairs, counts, joint)
        need.add(BYTES_PER_LABEL_PAIR * found)
        return pairs[:found].copy(), counts[:found].copy()

    tallies = map_tasks(tally, range(len(slabs)))
    pairs = np.concatenate([np.zeros(0, int), *(some for some, _ in tallies)])
    counts = np.concatenate([np.zeros(0, int), *(some for _, some in tallies)])
    present = pairs >= 0
    maximum, minimum = np.divmod(pairs[present], minima)  # the maximum 0 is the outside
    counts, is_inside = counts[present], maximum > 0
    extrema = {0: minimum, dimension: maximum[is_inside] - 1}
    critical.count_members(extrema, np.append(counts, counts[is_inside]))

    numbers = np.full(len(pairs), -1, np.int32)
    numbers[present] = _numbered(gradient.layout.group, pairs[present], maximum, maxima)
    shares = np.split(numbers, np.cumsum([len(some) for some, _ in tallies])[:-1])

    map_tasks(lambda slab: relabel(shares[slab], load(slab)[-1]), range(len(slabs)))


def _at_points(
    gradient: DiscreteGradient, gids: Sequence[int], cells: Mapping[int, Labels]
) -> dict[int, Labels]:
    """Each point takes the label of one of the cells of the highest dimension at it."""
    blocks = gradient.blocks
    labels, asked, wanted = {}, {}, [np.zeros(0, np.int64)]
    for gid in gids:
        block = blocks[gid]
        own, length = block.labels_for_points(cells[gid]), block.row_length
        rows, labels[gid] = block.rows, own
        arguments = block.cells, block.kept_top_cells, rows, length, cells[gid], own
        for_each(_label_rows, len(rows), *arguments, grain=2**16 // length)
        if not block.most_exits:
            continue
        asked[gid] = np.flatnonzero(own == _FOREIGN)
        keys = asked[gid].copy()
        _find_cells(block.cells, keys)
        wanted.append(block.addresses_of(keys))

    # A cell that is foreign has its label in another block.
    answers = labels_at(gradient, cells, joined(wanted))
    for gid, points in asked.items():
        blocks[gid].load()
        labels[gid][points], answers = answers[: len(points)], answers[len(points) :]
    return labels


def _numbered(group: Group, pairs: Indices, maximum: Indices, maxima: int) -> Indices:
    """The place of each pair among the distinct pairs of all ranks. Collective."""
    query = Query(group, maximum * group.size // maxima, pairs)
    distinct, places = np.unique(query.columns[0], return_inverse=True)
    return query.answer(places + group.offset(len(distinct))[0])


@kernel
def _label_rows(
    begin: int,
    end: int,
    cells: Cells,
    kept: CellList,
    rows: Indices,
    length: int,
    labels: Labels,
    out: Labels,
) -> None:
    for row in range(begin, end):
        for point in range(rows[row], rows[row] + length):
            cell = as_int(raw(kept)[point]) if len(kept) else cell_at(cells, point)
            if cell == NOTHING:
                raw(out)[point] = -1
            else:
                raw(out)[point] = raw(labels)[cell >> 3] if code_of(cells, cell) else _FOREIGN


@kernel
def _find_cells(cells: Cells, points: Indices) -> None:
    for n in range(len(points)):
        points[n] = key_of(cells, cell_at(cells, points[n]), as_int(0))


@kernel
def _count_pairs(
    ascending: Labels,
    descending: Labels,
    minima: int,
    table: Labels,
    pairs: Indices,
    counts: Indices,
    out: Labels,
) -> int:
    """``table`` is a hash table of places. A missing point's pair is -1."""
    found, place, last = 0, 0, -2
    for n in range(len(out)):
        pair = (ascending[n] + 1) * minima + descending[n]
        if pair != last:
            slot = as_int(np.uint64(pair) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
            mask = len(table) - 1
            while table[slot & mask] >= 0 and pairs[table[slot & mask]] != pair:
                slot += 1
            if table[slot & mask] < 0:
                table[slot & mask], pairs[found], counts[found] = found, pair, 0
                found += 1
            place, last = as_int(table[slot & mask]), pair
        out[n] = place
        raw(counts)[place] += 1
    return found
