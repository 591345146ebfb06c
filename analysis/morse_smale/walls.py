"""The 2-separatrices of the simplified complex, which are called *walls* here.

A saddle's wall is the one sum, modulo 2, of itself and of matched or cancelled cells whose rim has
no matched or cancelled cell of the dimension beside. Without simplification these are the cells
that an odd number of its paths pass. Being unique, it does not depend on the order of cancelling.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import flow, names
from parablocks.analysis.morse_smale.batches import in_batches
from parablocks.analysis.morse_smale.census import LABELLED
from parablocks.analysis.morse_smale.names import Records
from parablocks.analysis.morse_smale.pairing import unsettled_matrices
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.morse_smale.saddles import SaddleSweep
from parablocks.analysis.morse_smale.sweep import Problem, Sweep
from parablocks.base.types import DType, Indices
from parablocks.comm import Group, Layout, Merge
from parablocks.comm.memory import (
    GrowingNeed,
    charge_to_budget,
    require_memory,
)
from parablocks.comm.query import joined
from parablocks.comm.shelf import Shelf
from parablocks.worklets.threads import map_tasks

BYTES_PER_WALL_CELL = 200  # while a batch is summed, and turned into squares or connectors
_BYTES_PER_SQUARE = 330  # while it is laid out
_ROUND_A_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_SQUARE = np.dtype(
    [("corners", np.int64, 4), ("id", np.int64), ("source_id", np.int64), ("type", np.int8)]
)


class Batch(NamedTuple):
    """Some of this rank's ``saddles``, and the ``FOUND`` cells of their walls and of the rims.

    Those of saddle ``n`` are ``offsets[n]:offsets[n + 1]``, in the order of their packed ``spots``.
    """

    saddles: Records
    offsets: Indices
    cells: Records
    spots: Indices


@dataclass(frozen=True)
class Walls:
    """Those of this rank's saddles, as squares: four rows of ``points`` each.

    ``types`` is the dimension of the saddle: 1 for an ascending wall, and 2 for a descending one.
    """

    points: NDArray[np.floating[Any]]
    squares: Indices
    ids: Indices
    types: NDArray[np.int8]
    source_ids: Indices


def find_walls(
    layout: Layout, patches: Mapping[int, Patch], saddles: Mapping[int, Records], *, ascending: bool
) -> Iterator[Batch]:
    """The walls of ``saddles``, a few at a time to keep the memory small. Collective throughout."""
    group, problem = layout.group, Problem(2 if ascending else 1, dual=ascending)
    sweeps = {gid: SaddleSweep(patch, problem, walls=True) for gid, patch in patches.items()}
    map_tasks(Sweep.run, sweeps.values())
    # The cancelled pairs that no block could settle alone. Their matrix has an inverse.
    shared = Merge(layout).reduce(unsettled_matrices(layout, sweeps)).get(0)

    if shared:
        charge_to_budget(shared.rows.nbytes + shared.columns.nbytes + shared.entries.nbytes)

    def walls_of(some: Records, need: GrowingNeed) -> Batch:
        def reached(tickets: Indices, starts: Indices) -> Records:
            found = flow.follow(layout, sweeps, tickets, starts, need)
            return joined([np.zeros(0, flow.FOUND), *found.values()])

        found = reached(flow.tickets(group, len(some)), some["name"])
        stuck, tickets, starts = found[~found["rides"]], some["name"][:0], some["name"][:0]
        if heard := group.exchange({0: stuck} if len(stuck) else {}):
            assert shared
            rows = joined([*heard.values()])
            tickets, starts = shared.solve(rows["ticket"], rows["name"])
        found = joined([found, reached(tickets, starts)])
        cells = flow.homeward(group, found[found["rides"]])
        need.add(BYTES_PER_WALL_CELL * len(cells))
        return _summed(some, cells, layout)

    own = joined([np.zeros(0, LABELLED), *saddles.values()])
    yield from in_batches(group, own, "Tracing the 2-separatrices", walls_of)


def _summed(saddles: Records, cells: Records, layout: Layout) -> Batch:
    spots = packed(names.spots_of(cells["name"]) % (2 * np.array(layout.domain.shape[::-1])))
    numbers = cells["ticket"] & flow.NUMBER
    order = np.lexsort((spots, numbers))
    is_new = (np.diff(spots[order], prepend=-1) != 0) | (np.diff(numbers[order], prepend=-1) != 0)
    firsts = np.flatnonzero(is_new)
    odd = order[firsts[np.diff(firsts, append=len(order)) % 2 == 1]]
    offsets = np.searchsorted(numbers[odd], np.arange(len(saddles) + 1))
    return Batch(saddles, offsets, cells.take(odd), spots[odd])


def packed(spots: Indices) -> Indices:
    """Each spot as one number, 21 bits to an axis."""
    return np.asarray(spots[..., 0] | spots[..., 1] << 21 | spots[..., 2] << 42)


def unpacked(spots: Indices) -> Indices:
    return np.stack([spots & 2**21 - 1, spots >> 21 & 2**21 - 1, spots >> 42], axis=-1)


class Squares:
    """Collects walls: a descending one's faces, and the squares across an ascending one's edges."""

    def __init__(self, layout: Layout, places: Places, position_type: DType, shelf: Shelf) -> None:
        self._shelf = shelf
        self._group: Group = layout.group
        self._places, self._position_type = places, position_type
        wraps = np.array(layout.domain.periodic[::-1])
        self._bounds = -1 * wraps, 2 * places.sizes - 2 + 2 * wraps
        self._parts: list[Records] = []

    def add(self, batch: Batch, dimension: int, first_id: int) -> None:
        """Collective."""
        inside = np.flatnonzero(names.dimensions_of(batch.cells["name"]) == dimension)
        if not self._shelf.is_on_disk:
            size = _BYTES_PER_SQUARE * (len(inside) + sum(map(len, self._parts)))
            remedy = "Raise the persistence threshold."
            require_memory(self._group, size, "The 2-separatrices", remedy)
        centres = unpacked(batch.spots[inside])
        spanned = np.nonzero(centres % 2 == dimension - 1)[1].reshape(-1, 2)
        corners = np.clip(
            centres[:, None] + _ROUND_A_SQUARE @ np.eye(3, dtype=int)[spanned], *self._bounds
        )

        saddles = batch.saddles
        sources = self._places.locate(names.spots_of(saddles["name"]), self._position_type)[1]
        whose = np.searchsorted(batch.offsets, inside, "right") - 1
        squares = names.records(
            _SQUARE,
            len(inside),
            corners=packed(corners + 1),
            id=first_id + saddles["label"][whose],
            source_id=sources[whose],
            type=dimension,
        )
        self._parts.append(self._shelf.keep(squares))

    def walls(self) -> Walls:
        """All squares at once."""
        return self._laid_out(joined([np.zeros(0, _SQUARE), *self._parts]))

    def no_walls(self) -> Walls:
        """No squares, in arrays of the right types."""
        return self._laid_out(np.zeros(0, _SQUARE))

    def batches(self, size: int) -> Iterator[Walls]:
        """A few squares at a time, so that laying them out takes about ``size`` bytes."""
        count = size // _BYTES_PER_SQUARE + 1
        for part in self._parts:
            for start in range(0, len(part), count):
                yield self._laid_out(part[start : start + count])

    @perf.phase("geometry")
    def _laid_out(self, squares: Records) -> Walls:
        spots, corners = np.unique(squares["corners"], return_inverse=True)
        points, _ = self._places.locate(unpacked(spots) - 1, self._position_type)
        ids, types, sources = (squares[field].copy() for field in ("id", "type", "source_id"))
        return Walls(points, corners.reshape(-1, 4), ids, types, sources)
