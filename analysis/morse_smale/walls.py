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
from parablocks.analysis.morse_smale.census import LABELLED
from parablocks.analysis.morse_smale.names import Records
from parablocks.analysis.morse_smale.pairing import unsettled_matrices
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.morse_smale.saddles import SaddleSweep
from parablocks.analysis.morse_smale.sweep import Problem, Sweep
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.threads import map_tasks
from parablocks.comm import Group, Layout, Merge
from parablocks.comm.errand import joined
from parablocks.comm.memory import require_memory

_CELLS_PER_BATCH = 2**20
_ROUND_A_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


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

    def reached(tickets: Indices, starts: Indices) -> Records:
        return joined(
            [np.zeros(0, flow.FOUND), *flow.follow(layout, sweeps, tickets, starts).values()]
        )

    waiting, size = joined([np.zeros(0, LABELLED), *saddles.values()]), 64
    while group.allreduce(len(waiting)):
        batch, waiting = waiting[:size], waiting[size:]
        found = reached(flow.tickets(group, len(batch)), batch["name"])
        stuck, tickets, starts = found[~found["rides"]], batch["name"][:0], batch["name"][:0]
        if heard := group.exchange({0: stuck} if len(stuck) else {}):
            assert shared
            rows = joined([*heard.values()])
            tickets, starts = shared.solve(rows["ticket"], rows["name"])
        found = joined([found, reached(tickets, starts)])
        cells = flow.homeward(group, found[found["rides"]])
        size = max(1, min(4 * size, size * _CELLS_PER_BATCH // max(len(cells), 1)))
        yield _summed(batch, cells, layout)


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

    def __init__(self, layout: Layout, places: Places, position_type: np.dtype[Any]) -> None:
        self._group: Group = layout.group
        self._places, self._position_type = places, position_type
        wraps = np.array(layout.domain.periodic[::-1])
        self._bounds = -1 * wraps, 2 * places.sizes - 2 + 2 * wraps
        self._parts: list[tuple[NDArray[Any], ...]] = []

    def add(self, batch: Batch, dimension: int, first_id: int) -> None:
        """Collective."""
        inside = np.flatnonzero(names.dimensions_of(batch.cells["name"]) == dimension)
        size = 330 * (len(inside) + sum(len(part[0]) for part in self._parts))
        require_memory(self._group, size, "The 2-separatrices", "Raise the persistence threshold.")
        centres = unpacked(batch.spots[inside])
        spanned = np.nonzero(centres % 2 == dimension - 1)[1].reshape(-1, 2)
        corners = np.clip(
            centres[:, None] + _ROUND_A_SQUARE @ np.eye(3, dtype=int)[spanned], *self._bounds
        )

        saddles = batch.saddles
        sources = self._places.locate(names.spots_of(saddles["name"]), self._position_type)[1]
        whose = np.searchsorted(batch.offsets, inside, "right") - 1
        types = np.full(len(inside), dimension, np.int8)
        self._parts.append(
            (packed(corners + 1), first_id + saddles["label"][whose], types, sources[whose])
        )

    @perf.phase("geometry")
    def walls(self) -> Walls:
        nothing = np.zeros((0, 4), int), np.zeros(0, int), np.zeros(0, np.int8), np.zeros(0, int)
        corners, ids, types, sources = map(np.concatenate, zip(nothing, *self._parts, strict=True))
        spots, squares = np.unique(corners, return_inverse=True)
        points, _ = self._places.locate(unpacked(spots) - 1, self._position_type)
        return Walls(points, squares.reshape(-1, 4), ids, types, sources)
