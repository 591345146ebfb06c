"""Saddle connectors: a path through a descending wall to each saddle on its rim.

A search from the wall's own saddle follows the gradient as far as that leads, and turns against it
only then. So a connector is a gradient path, unless it has to pass a cancelled pair.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.arcs import Paths, new_arcs
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.morse_smale.walls import Batch, packed
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

# What the search notes of each cell: the face that it came from, the heading to the edge between,
# the heading from that edge to the face, and the steps back to the saddle. And the queue.
_PARENT, _TO_EDGE, _TO_PARENT, _STEPS, _QUEUE = range(5)


@perf.phase("connectors")
def connect(batch: Batch, places: Places, first_id: int, stride: int) -> Paths:
    """From each saddle on a rim to the wall's own. A wall's ids are ``stride`` apart."""
    saddles, cells = batch.saddles, batch.cells
    notes = np.full((len(cells), 5), -1, np.int64)
    roots = packed(places.wrapped(names.spots_of(saddles["name"])))
    arguments = batch.offsets, batch.spots, cells["heading"].copy(), roots, 2 * places.sizes, notes
    for_each(_search, len(saddles), *arguments, grain=16)

    rims = np.flatnonzero(names.dimensions_of(cells["name"]) == 1)
    walls = np.searchsorted(batch.offsets, rims, "right") - 1
    whose, counts = saddles.take(walls), notes[rims, _STEPS]
    steps = np.empty(counts.sum(), np.uint8)
    _retrace(rims, notes, steps)
    ids = first_id + stride * whose["label"] + np.arange(len(rims)) - np.searchsorted(walls, walls)
    ends = {"name": cells["name"][rims], "first_level": cells["level"][rims]}
    ends |= {"last_level": whose["level"], "persistence": whose["persistence"]}
    return Paths(new_arcs(ids, steps=counts, type=1, **ends), steps)


@inline
def _moved(spot: int, heading: int, sizes: Indices) -> int:
    shift, size = 21 * (heading >> 1), sizes[heading >> 1]
    before = spot >> shift & (2**21 - 1)
    after = before + 2 * (heading & 1) - 1
    return as_int(spot + ((after + size * ((after < 0) - (after == size)) - before) << shift))


@inline
def _spans(spot: int, heading: int) -> bool:
    return spot >> 21 * (heading >> 1) & 1 == 1


@inline
def _find(spots: Indices, low: int, high: int, spot: int) -> int:
    """Where ``spot`` is in a stretch of ascending ``spots``, or -1."""
    size = high - low
    while size > 1:
        low += size // 2 * (spots[low + size // 2] <= spot)
        size -= size // 2
    return low if spots[low] == spot else -1


@inline
def _note(notes: Any, cell: int, parent: int, to_edge: int, to_parent: int) -> None:
    notes[cell, _PARENT], notes[cell, _TO_EDGE], notes[cell, _TO_PARENT] = (
        parent,
        to_edge,
        to_parent,
    )
    notes[cell, _STEPS] = notes[parent, _STEPS] + (1 if to_edge < 0 else 2)


@kernel
def _search(
    begin: int,
    end: int,
    offsets: Any,
    spots: Any,
    headings: Any,
    roots: Any,
    sizes: Any,
    notes: Any,
) -> None:
    for wall in range(begin, end):
        low, high = offsets[wall], offsets[wall + 1]
        root = _find(spots, low, high, roots[wall])
        notes[root, _STEPS], notes[low, _QUEUE] = 0, root
        queued, followed, turned = low + 1, low, low
        while turned < queued:
            follows = followed < queued  # else nothing is left but to turn against the gradient
            face = notes[followed if follows else turned, _QUEUE]
            followed, turned = followed + follows, turned + (not follows)
            for down in range(6):
                if not _spans(spots[face], down):
                    continue
                edge = _moved(spots[face], down, sizes)
                rim = _find(spots, low, high, edge) if follows else -1
                if rim >= 0 and notes[rim, _STEPS] < 0:
                    _note(notes, rim, face, as_int(-1), down ^ 1)
                for up in range(6):
                    if up == down ^ 1 or _spans(edge, up):
                        continue
                    other = _find(spots, low, high, _moved(edge, up, sizes))
                    if other < 0 or notes[other, _STEPS] >= 0:
                        continue
                    if headings[other] == up ^ 1 or not follows:
                        _note(notes, other, face, up ^ 1, down ^ 1)
                        notes[queued, _QUEUE] = other
                        queued += 1


@kernel
def _retrace(rims: Indices, notes: Any, steps: Any) -> None:
    written = 0
    for cell in rims:
        while notes[cell, _STEPS] > 0:
            for column in range(_TO_EDGE, _TO_PARENT + 1):
                if notes[cell, column] >= 0:
                    steps[written] = notes[cell, column]
                    written += 1
            cell = notes[cell, _PARENT]
