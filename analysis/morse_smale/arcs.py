"""The geometry of the 1-separatrices, which are called *arcs* here.

Until it is laid out, an arc is kept as its *steps*, a byte each: a heading, with ``WHOLE`` added if
it goes from one node to the next and not just half way.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.cells import (
    HEADING,
)
from parablocks.analysis.morse_smale.levels import Levels
from parablocks.analysis.morse_smale.names import Records, records
from parablocks.analysis.morse_smale.places import Places, place
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import Group
from parablocks.comm.memory import require_memory
from parablocks.comm.query import joined
from parablocks.comm.shelf import Shelf
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.threads import for_each

Steps = NDArray[np.uint8]

WHOLE = 8
NO_ID = -1

ARC = np.dtype(
    [
        ("name", np.int64),  # of the cell where it starts
        ("id", np.int64),
        ("continued_by", np.int64),  # the arc on which it ends, or NO_ID
        ("destination_id", np.int64),  # only if it ends on another arc
        ("first_level", np.int64),
        ("last_level", np.int64),
        ("persistence", np.float64),
        ("steps", np.int64),
        ("type", np.int8),
    ]
)
_BYTES_PER_POINT, _BYTES_PER_ARC = 90, 500  # once they are laid out, and copied for VTK


class Paths(NamedTuple):
    """``ARC``s, and their steps end to end."""

    arcs: Records
    steps: Steps

    def batches(self, size: int) -> Iterator[Paths]:
        """A few at a time, so that laying them out takes about ``size`` bytes."""
        row = step = 0
        while row < len(self.arcs):
            ends = np.cumsum(self.arcs["steps"][row : row + size // _BYTES_PER_ARC + 1])
            costs = _BYTES_PER_POINT * ends + _BYTES_PER_ARC * np.arange(len(ends))
            count = max(int(np.searchsorted(costs, size)), 1)
            steps = int(ends[count - 1])
            yield Paths(self.arcs[row : row + count], self.steps[step : step + steps])
            row, step = row + count, step + steps

    def on(self, shelf: Shelf) -> Paths:
        """The same paths in the scratch file, if there is one."""
        return Paths(shelf.keep(self.arcs), shelf.keep(self.steps))


@dataclass(frozen=True)
class Arcs:
    """Those of this rank's saddles. Arc ``n`` has the rows ``offsets[n]:offsets[n + 1]``.

    It runs through the centres of cells, from a saddle. ``types`` is the lower of its two ends'
    dimensions, and ``persistence`` that of the saddle; of the higher one for a connector.

    If ``continued_by`` is not ``NO_ID``, the arc ends where it meets the one with that id, which
    leads on to the same destination. ``minima`` and ``maxima`` are the values at the saddle and at
    the destination, and ``differences`` how far apart they are.
    """

    offsets: Indices
    points: NDArray[np.floating[Any]]
    cell_ids: Indices
    cell_dimensions: NDArray[np.int8]
    ids: Indices
    types: NDArray[np.int8]
    source_ids: Indices
    destination_ids: Indices
    continued_by: Indices
    minima: Array
    maxima: Array
    differences: Floats
    persistence: Floats


def new_arcs(ids: Indices, **columns: Any) -> Records:
    """``ARC``s that run all the way to their destinations."""
    return records(ARC, len(ids), id=ids, continued_by=NO_ID, **columns)


@perf.phase("geometry")
def lay_out(
    group: Group,
    paths: Sequence[Paths],
    places: Places,
    position_type: DType,
    levels: Levels,
) -> Arcs:
    """The points along ``paths``. On a periodic axis they run on past the bounds. Collective."""
    arcs = joined([np.zeros(0, ARC), *(some.arcs for some in paths)])
    steps = np.concatenate([np.zeros(0, np.uint8), *(some.steps for some in paths)])
    offsets = np.concatenate([[0], np.cumsum(arcs["steps"] + 1)])
    size = int(offsets[-1]) * (3 * position_type.itemsize + 14) + 170 * len(arcs)
    require_memory(group, size, "The 1-separatrices", "Raise the persistence threshold.")

    points = np.empty((offsets[-1], 3), position_type)
    ids, dimensions = np.empty(len(points), np.int64), np.empty(len(points), np.int8)
    arguments = places, places.wrapped(names.spots_of(arcs["name"])), offsets, steps
    for_each(_lay_out, len(arcs), *arguments, points, ids, dimensions, grain=2**11)
    first, last = arcs["first_level"], arcs["last_level"]
    is_whole = arcs["continued_by"] == NO_ID
    return Arcs(
        offsets=offsets,
        points=points,
        cell_ids=ids,
        cell_dimensions=dimensions,
        ids=arcs["id"].copy(),
        types=arcs["type"].copy(),
        source_ids=ids[offsets[:-1]],
        destination_ids=np.where(is_whole, ids[offsets[1:] - 1], arcs["destination_id"]),
        continued_by=arcs["continued_by"].copy(),
        minima=levels.values(np.minimum(first, last)),
        maxima=levels.values(np.maximum(first, last)),
        differences=levels.persistence(first, last),
        persistence=arcs["persistence"].copy(),
    )


@kernel
def _lay_out(
    begin: int,
    end: int,
    places: Places,
    spots: Indices,
    offsets: Indices,
    steps: Steps,
    points: Any,
    ids: Indices,
    dimensions: Any,
) -> None:
    for n in range(begin, end):
        x, y, z = spots[n, 0], spots[n, 1], spots[n, 2]
        for row in range(offsets[n], offsets[n + 1]):
            if row > offsets[n]:
                step = as_int(raw(steps)[row - n - 1])
                axis, move = (step & HEADING) >> 1, (2 * (step & 1) - 1) * (1 + (step >> 3))
                x, y, z = x + move * (axis == 0), y + move * (axis == 1), z + move * (axis == 2)
            raw(ids)[row] = place(places, (x, y, z), points, row)
            raw(dimensions)[row] = (x & 1) + (y & 1) + (z & 1)
