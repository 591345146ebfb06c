"""The 2-separatrices of the simplified complex, which are called *walls* here.

A saddle's wall is the one chain, modulo 2, of itself and of matched or cancelled cells whose rim
has no matched or cancelled cell of the dimension beside. Without simplification these are the cells
that an odd number of its paths pass. Being unique, it does not depend on the order of cancelling.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import addresses, vpaths
from parablocks.analysis.morse_smale.addresses import Records, concatenate
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.reduction import BlockReduction, BoundaryMap
from parablocks.analysis.morse_smale.saddles import SaddleReduction
from parablocks.analysis.morse_smale.settings import ComplexSettings, Direction
from parablocks.base.types import Array, Indices
from parablocks.comm import Merge
from parablocks.comm.memory import GrowingNeed, charge_to_budget
from parablocks.comm.query import joined
from parablocks.worklets.threads import map_tasks

BYTES_PER_WALL_CELL = 200  # while a batch is summed, and turned into squares or connectors
BYTES_PER_SQUARE = 330  # while it is decoded
_ROUND_A_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_SQUARE = np.dtype(
    [("corners", np.int64, 4), ("id", np.int64), ("source_id", np.int64), ("type", np.int8)]
)


class WallCells(NamedTuple):
    """Some of this rank's ``saddles``, and the ``REACHED`` cells of their walls and of the rims.

    Saddle ``n`` has the cells ``offsets[n]:offsets[n + 1]``, sorted by their packed ``coords``.
    """

    saddles: Records
    offsets: Indices
    cells: Records
    coords: Indices


@dataclass(frozen=True)
class Walls:
    """The 2-separatrices of a rank's saddles, as squares.

    Attributes:
        points, squares: The corners' positions, and for each square four rows of them.
        ids, source_ids: For each square, the global id of its wall and the cell id of its saddle.
        types: The dimension of the saddle: 1 for an ascending wall, and 2 for a descending one.
    """

    points: Array
    squares: Indices
    ids: Indices
    types: NDArray[np.int8]
    source_ids: Indices


def find_walls(
    gradient: DiscreteGradient, saddles: Records, direction: Direction
) -> Iterator[WallCells]:
    """The walls of ``saddles``, a few at a time to keep the memory small. Collective throughout."""
    layout, group = gradient.layout, gradient.layout.group
    boundary = BoundaryMap(2 if direction == "ascending" else 1, direction)
    reductions = {g: SaddleReduction(b, boundary, walls=True) for g, b in gradient.blocks.items()}
    map_tasks(BlockReduction.run, reductions.values())
    # The cancelled pairs that no block could settle alone, on rank 0. Their matrix has an inverse.
    shared = Merge(layout).reduce(vpaths.unsettled_matrices(layout, reductions)).get(0)
    if shared:
        charge_to_budget(shared.rows.nbytes + shared.columns.nbytes + shared.entries.nbytes)

    def walls_of(some: Records, need: GrowingNeed) -> WallCells:
        def reached(origins: Indices, starts: Indices) -> Records:
            found = vpaths.follow(layout, reductions, origins, starts, need)
            return concatenate(vpaths.REACHED, found.values())

        # Paths stop at the shared pairs, and go on from the columns that cancel those rows.
        found = reached(vpaths.new_origins(group, len(some)), some["address"])
        stuck = found[~found["in_wall"]]
        origins = starts = np.zeros(0, np.int64)
        if heard := group.exchange({0: stuck} if len(stuck) else {}):
            assert shared
            rows = joined([*heard.values()])
            origins, starts = shared.solve(rows["origin"], rows["address"])
        found = joined([found, reached(origins, starts)])
        cells = vpaths.send_to_origins(group, found[found["in_wall"]])
        need.add(BYTES_PER_WALL_CELL * len(cells))
        return _modulo_2(some, cells, gradient.settings)

    yield from vpaths.in_batches(group, saddles, "Tracing the 2-separatrices", walls_of)


def _modulo_2(saddles: Records, cells: Records, settings: ComplexSettings) -> WallCells:
    """Keep the cells that each saddle has reached an odd number of times."""
    coords = packed(settings.centres.wrapped(addresses.doubled_coordinates(cells["address"])))
    numbers = cells["origin"] & vpaths.ORIGIN_NUMBER
    order = np.lexsort((coords, numbers))
    is_new = (np.diff(coords[order], prepend=-1) != 0) | (np.diff(numbers[order], prepend=-1) != 0)
    firsts = np.flatnonzero(is_new)
    odd = order[firsts[np.diff(firsts, append=len(order)) % 2 == 1]]
    offsets = np.searchsorted(numbers[odd], np.arange(len(saddles) + 1))
    return WallCells(saddles, offsets, cells.take(odd), coords[odd])


def packed(coords: Indices) -> Indices:
    """Each row of doubled coordinates as one number, 21 bits to an axis."""
    return np.asarray(coords[..., 0] | coords[..., 1] << 21 | coords[..., 2] << 42)


def unpacked(coords: Indices) -> Indices:
    return np.stack([coords & 2**21 - 1, coords >> 21 & 2**21 - 1, coords >> 42], axis=-1)


def encode_squares(
    gradient: DiscreteGradient, walls: WallCells, dimension: int, first_id: int
) -> Records:
    """A square for each face of a 2-saddle's wall, or across each edge of a 1-saddle's."""
    centres, wraps = gradient.settings.centres, np.array(gradient.layout.domain.periodic[::-1])
    inside = np.flatnonzero(addresses.dimensions_of(walls.cells["address"]) == dimension)
    middles = unpacked(walls.coords[inside])
    spanned = np.nonzero(middles % 2 == dimension - 1)[1].reshape(-1, 2)
    corners = middles[:, None] + _ROUND_A_SQUARE @ np.eye(3, dtype=int)[spanned]
    last = np.where(wraps, 2 * centres.sizes, 2 * centres.sizes - 2)
    corners = packed(np.clip(corners, np.where(wraps, -1, 0), last, out=corners) + 1)

    saddles = addresses.doubled_coordinates(walls.saddles["address"])
    _, sources = centres.locate(saddles, gradient.settings.position_type)
    whose = np.searchsorted(walls.offsets, inside, "right") - 1
    known = {"id": first_id + walls.saddles["label"][whose], "source_id": sources[whose]}
    return addresses.records(_SQUARE, len(inside), corners=corners, type=dimension, **known)


@perf.phase("geometry")
def decode_walls(parts: Sequence[Records], settings: ComplexSettings) -> Walls:
    """The squares that ``encode_squares`` has made, with their shared corners in space."""
    squares = parts[0] if len(parts) == 1 else concatenate(_SQUARE, parts)
    coords, corners = np.unique(squares["corners"], return_inverse=True)
    points, _ = settings.centres.locate(unpacked(coords) - 1, settings.position_type)
    ids, types, sources = (squares[field].copy() for field in ("id", "type", "source_id"))
    return Walls(points, corners.reshape(-1, 4), ids, types, sources)
