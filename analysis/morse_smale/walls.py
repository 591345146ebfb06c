"""The 2-separatrices of the simplified complex, which are called *walls* here.

A saddle's wall is the one chain, modulo 2, of itself and of matched or cancelled cells whose rim
has no matched or cancelled cell of the dimension beside. Without simplification these are the cells
that an odd number of its paths pass. Being unique, it does not depend on the order of cancelling.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import addresses, vpaths
from parablocks.analysis.morse_smale.addresses import Records, concatenate
from parablocks.analysis.morse_smale.codec import ValueCodec
from parablocks.analysis.morse_smale.geometry import NO_CORNER, CellGeometry, WallCells
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.reduction import BlockReduction, BoundaryMap
from parablocks.analysis.morse_smale.saddles import SaddleReduction
from parablocks.analysis.morse_smale.settings import Direction
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Merge
from parablocks.comm.memory import GrowingNeed, charge_to_budget
from parablocks.comm.query import joined
from parablocks.worklets.threads import map_tasks

BYTES_PER_WALL_CELL = 200  # while a batch is summed, and turned into polygons or connectors
BYTES_PER_POLYGON = 400  # while it is decoded


@dataclass(frozen=True)
class Walls:
    """The 2-separatrices of a rank's saddles, as polygons. The last seven have a row for each.

    Attributes:
        points: The corners' positions.
        offsets, corners: Polygon ``n`` has the points ``corners[offsets[n]:offsets[n + 1]]``.
        ids, source_ids: The global id of its wall, and the cell id of that one's saddle.
        types: The dimension of the saddle: 1 for an ascending wall, and 2 for a descending one.
        minima, maxima, differences: The range of the values at that saddle and those on the rim.
        on_boundary: How many of those saddles lie in the boundary.
    """

    points: Array
    offsets: Indices
    corners: Indices
    ids: Indices
    source_ids: Indices
    types: NDArray[np.int8]
    minima: Array
    maxima: Array
    differences: Floats
    on_boundary: NDArray[np.int32]

    @property
    def squares(self) -> Indices:
        """The ``corners`` in rows of four. On a grid all polygons have that many."""
        return self.corners.reshape(len(self.ids), 4)


def find_walls(
    gradient: DiscreteGradient, saddles: Records, direction: Direction
) -> Iterator[WallCells]:
    """The walls of ``saddles``, a few at a time to keep the memory small. Collective throughout."""
    layout, group = gradient.layout, gradient.layout.group
    boundary = BoundaryMap(2 if direction == "ascending" else 1, direction)
    reductions = {g: [SaddleReduction(b, boundary, walls=True)] for g, b in gradient.blocks.items()}
    map_tasks(BlockReduction.run, (own for [own] in reductions.values()))
    # The cancelled pairs that no block could settle alone, on rank 0. Their matrix has an inverse.
    matrices = {gid: own for gid, [own] in vpaths.unsettled_matrices(gradient, reductions).items()}
    shared = Merge(layout).reduce(matrices).get(0)
    del matrices
    if shared:
        charge_to_budget(shared.rows.nbytes + shared.columns.nbytes + shared.entries.nbytes)

    def walls_of(some: Records, need: GrowingNeed) -> WallCells:
        def reached(origins: Indices, starts: Indices) -> Records:
            found = vpaths.follow(gradient, reductions, origins, starts, need)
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
        return _modulo_2(some, cells, gradient.geometry)

    yield from vpaths.in_batches(group, saddles, "Tracing the 2-separatrices", walls_of)


def _modulo_2(saddles: Records, cells: Records, geometry: CellGeometry) -> WallCells:
    """Keep the cells that each saddle has reached an odd number of times."""
    keys = geometry.sort_keys(cells["address"])
    numbers = cells["origin"] & vpaths.ORIGIN_NUMBER
    order = np.lexsort((keys, numbers))
    is_new = (np.diff(keys[order], prepend=-1) != 0) | (np.diff(numbers[order], prepend=-1) != 0)
    firsts = np.flatnonzero(is_new)
    odd = order[firsts[np.diff(firsts, append=len(order)) % 2 == 1]]
    offsets = np.searchsorted(numbers[odd], np.arange(len(saddles) + 1))
    return WallCells(saddles, offsets, cells.take(odd), keys[odd])


def encode_polygons(
    geometry: CellGeometry, walls: WallCells, dimension: int, first_id: int
) -> Records:
    """The faces of 2-saddles' walls, or the surface across the edges of 1-saddles'. Collective."""
    saddles, offsets, cells, _ = walls
    is_inside = addresses.dimensions_of(cells["address"]) == dimension
    wall_of = np.arange(len(saddles)).repeat(np.diff(offsets))
    rims, rim_walls = cells.compress(~is_inside), wall_of[~is_inside]
    furthest = saddles["value"].copy()
    (np.maximum if dimension == 1 else np.minimum).at(furthest, rim_walls, rims["value"])
    outmost = rim_walls[geometry.places_of(rims["address"]).on_boundary]
    of_walls = {
        "id": first_id + saddles["label"],
        "source_id": geometry.places_of(saddles["address"]).ids,
        "first_value": saddles["value"],
        "last_value": furthest,
        "on_boundary": saddles["on_boundary"] + np.bincount(outmost, minlength=len(saddles)),
    }

    polygons, whose = geometry.polygons(cells["address"][is_inside], dimension)
    polygons["type"], wall_of = dimension, wall_of[is_inside][whose]
    for name, column in of_walls.items():
        polygons[name] = column[wall_of]
    return polygons


@perf.phase("geometry")
def decode_walls(parts: Sequence[Records], geometry: CellGeometry, codec: ValueCodec) -> Walls:
    """The polygons that ``encode_polygons`` has made, with their shared corners in space."""
    polygons = concatenate(geometry.polygon_type, parts)
    points, corners = geometry.corner_points(polygons)
    first, last = polygons["first_value"], polygons["last_value"]
    return Walls(
        points=points,
        offsets=np.append(0, np.cumsum(np.where(corners[:, 3] == NO_CORNER, 3, 4))),
        corners=corners[corners != NO_CORNER],
        ids=polygons["id"].copy(),
        source_ids=polygons["source_id"].copy(),
        types=polygons["type"].copy(),
        minima=codec.decode(np.minimum(first, last)),
        maxima=codec.decode(np.maximum(first, last)),
        differences=codec.persistence(first, last),
        on_boundary=polygons["on_boundary"].copy(),
    )
