"""What lies between saddles: their walls, and the *connectors* that join two of them.

A connector is a path through a descending wall to a saddle on its rim. A search from the wall's own
saddle follows the gradient as far as that leads, and turns against it only then. So a connector is
a gradient path, unless it has to pass a cancelled pair.
"""

from __future__ import annotations

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import addresses, walls
from parablocks.analysis.morse_smale.arcs import EncodedArcs, new_arcs
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.base.types import Array, Indices
from parablocks.datamodel.cell_centres import CellCentres
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

# What the search notes of each cell: the face that it came from, the heading to the edge between,
# the heading from that edge to the face, and the steps back to the saddle. And the queue.
_PARENT, _TO_EDGE, _TO_PARENT, _STEPS, _QUEUE = range(5)


@perf.phase("walls")
def trace_walls_and_connectors(
    gradient: DiscreteGradient, critical: CriticalPointIndex
) -> tuple[list[addresses.Records], list[EncodedArcs]]:
    """The walls' squares and the connectors, if they are wanted. 2D has none. Collective."""
    parts = gradient.settings.parts if gradient.settings.dimension == 3 else ()
    store, (_, one_saddles, two_saddles, _) = gradient.store, critical.totals
    squares: list[addresses.Records] = []
    connectors = []

    def add_squares(batch: walls.WallCells, dimension: int, first_id: int) -> None:
        count = np.count_nonzero(addresses.dimensions_of(batch.cells["address"]) == dimension)
        size = walls.BYTES_PER_SQUARE * (int(count) + sum(map(len, squares)))
        remedy = "Raise the persistence threshold."
        store.require_room(gradient.layout.group, size, "The 2-separatrices", remedy)
        squares.append(store.spill(walls.encode_squares(gradient, batch, dimension, first_id)))

    if "ascending walls" in parts:
        for batch in walls.find_walls(gradient, critical.own_of(1), "ascending"):
            add_squares(batch, 1, first_id=0)
    if "descending walls" in parts or "connectors" in parts:
        for batch in walls.find_walls(gradient, critical.own_of(2), "descending"):
            if "descending walls" in parts:
                add_squares(batch, 2, first_id=one_saddles)
            if "connectors" in parts:
                first_id = 2 * (one_saddles + two_saddles)  # after the arcs to extrema
                arcs = _connect(batch, gradient.settings.centres, first_id, stride=one_saddles)
                connectors.append(EncodedArcs(*map(store.spill, arcs)))
                del arcs
    return squares, connectors


@perf.phase("connectors")
def _connect(
    batch: walls.WallCells, centres: CellCentres, first_id: int, stride: int
) -> EncodedArcs:
    """An arc from each saddle on a wall's rim to the wall's own. Ids start ``stride`` apart."""
    saddles, offsets, cells, coords = batch
    notes = np.full((len(cells), 5), -1, np.int64)
    roots = walls.packed(centres.wrapped(addresses.doubled_coordinates(saddles["address"])))
    headings, sizes = cells["heading"].copy(), 2 * centres.sizes
    for_each(_search, len(saddles), offsets, coords, headings, roots, sizes, notes, grain=16)

    rims = np.flatnonzero(addresses.dimensions_of(cells["address"]) == 1)
    wall = np.searchsorted(offsets, rims, "right") - 1
    whose, counts = saddles.take(wall), notes[rims, _STEPS]
    steps = np.empty(counts.sum(), np.uint8)
    _retrace(rims, notes, steps)
    ids = first_id + stride * whose["label"] + np.arange(len(rims)) - np.searchsorted(wall, wall)
    ends = {"address": cells["address"][rims], "first_value": cells["value"][rims]}
    ends |= {"last_value": whose["value"], "persistence": whose["persistence"]}
    return EncodedArcs(new_arcs(ids, steps=counts, type=1, **ends), steps)


@inline
def _moved(coord: int, heading: int, sizes: Indices) -> int:
    shift, size = 21 * (heading >> 1), sizes[heading >> 1]
    before = coord >> shift & (2**21 - 1)
    after = before + 2 * (heading & 1) - 1
    return as_int(coord + ((after + size * ((after < 0) - (after == size)) - before) << shift))


@inline
def _spans(coord: int, heading: int) -> bool:
    return coord >> 21 * (heading >> 1) & 1 == 1


@inline
def _find(coords: Indices, low: int, high: int, coord: int) -> int:
    """Where ``coord`` is in a stretch of ascending ``coords``, or -1."""
    size = high - low
    while size > 1:
        low += size // 2 * (coords[low + size // 2] <= coord)
        size -= size // 2
    return low if coords[low] == coord else -1


@inline
def _note(notes: Indices, cell: int, parent: int, to_edge: int, to_parent: int) -> None:
    notes[cell, _PARENT] = parent
    notes[cell, _TO_EDGE], notes[cell, _TO_PARENT] = to_edge, to_parent
    notes[cell, _STEPS] = notes[parent, _STEPS] + (1 if to_edge < 0 else 2)


@kernel
def _search(
    begin: int,
    end: int,
    offsets: Indices,
    coords: Indices,
    headings: Array,
    roots: Indices,
    sizes: Indices,
    notes: Indices,
) -> None:
    for wall in range(begin, end):
        low, high = offsets[wall], offsets[wall + 1]
        root = _find(coords, low, high, roots[wall])
        notes[root, _STEPS], notes[low, _QUEUE] = 0, root
        queued, followed, turned = low + 1, low, low
        while turned < queued:
            follows = followed < queued  # else nothing is left but to turn against the gradient
            face = notes[followed if follows else turned, _QUEUE]
            followed, turned = followed + follows, turned + (not follows)
            for down in range(6):
                if not _spans(coords[face], down):
                    continue
                edge = _moved(coords[face], down, sizes)
                rim = _find(coords, low, high, edge) if follows else -1
                if rim >= 0 and notes[rim, _STEPS] < 0:
                    _note(notes, rim, face, as_int(-1), down ^ 1)
                for up in range(6):
                    if up == down ^ 1 or _spans(edge, up):
                        continue
                    other = _find(coords, low, high, _moved(edge, up, sizes))
                    if other < 0 or notes[other, _STEPS] >= 0:
                        continue
                    if headings[other] == up ^ 1 or not follows:
                        _note(notes, other, face, up ^ 1, down ^ 1)
                        notes[queued, _QUEUE] = other
                        queued += 1


@kernel
def _retrace(rims: Indices, notes: Indices, steps: Array) -> None:
    written = 0
    for cell in rims:
        while notes[cell, _STEPS] > 0:
            for column in range(_TO_EDGE, _TO_PARENT + 1):
                if notes[cell, column] >= 0:
                    steps[written] = notes[cell, column]
                    written += 1
            cell = notes[cell, _PARENT]
