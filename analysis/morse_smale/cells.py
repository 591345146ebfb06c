"""The cells of a block as the kernels see them, whether they are a grid's or a mesh's.

A *cell* is a vertex, an edge, a face or a solid. Its number is ``8 * index + mask``, and the mask
has as many bits set as the cell has dimensions. A *way* leads from a cell to one of its facets or
cofacets. ``grids.cubes`` and ``meshes.incidences`` say what indices and ways are for each.

Points have an ``order``: by value, then by global index. A cell lies in the *lower star* of its
highest point, and is that point's block's own. Each own cell has a byte, its *code*, which holds
the gradient and later the pairs. Every other cell is *foreign*, and has the code 0.

Within a block, a cell's *key* sorts it by that point, and within a star the same way in any block:

    | order: 28 bits | not critical | which corner is highest: 3 bits | cell: 31 bits |

Flow can lead from other cells to a critical one of the same star, so they sort above it. An
exclusive-or with ``REVERSED``, which kernels get as ``flip``, reverses the rest of the order. So
one kernel serves minima and maxima, or descending and ascending walls.

Flow to extrema passes *nodes*, which are points when descending and cells of the highest dimension
when ascending, and the *links* between two of them, which are edges or facets.

Between blocks, a cell travels as its address (see ``addresses``) and its value (see ``codec``).
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale.grids import cubes
from parablocks.analysis.morse_smale.meshes import incidences
from parablocks.base.types import Indices
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import by_type, inline, kernel

Cells = cubes.CubicalComplex | incidences.ExplicitComplex
CellList = NDArray[np.int32]


def _of_either(name: str) -> Callable[..., int]:
    on_grid, on_mesh = getattr(cubes, name), getattr(incidences, name)
    return by_type({cubes.CubicalComplex: on_grid, incidences.ExplicitComplex: on_mesh})


# Each takes the block's cells first, and then what its comment names.
code_of = _of_either("code_of")  # cell
key_of = _of_either("key_of")  # cell, flip
slot_of = _of_either("slot_of")  # edge or face: its place among those of its dimension
beside = _of_either("beside")  # cell, way: the cell that it leads to
way_back = _of_either("way_back")  # cell, way: the way from there to the cell
matched_way = _of_either("matched_way")  # cell, its code: the way to its partner
turn = _of_either("turn")  # node, way: makes that the matched way
way_to_end = _of_either("way_to_end")  # link, side, upward: to its node on side 0 or 1
way_on = _of_either("way_on")  # link, the way to one of its nodes, upward: that to the other
step_to = _of_either("step_to")  # node, the way back, whether it is the first: an arc's step
fetch = _of_either("fetch")  # cell: starts to bring what is known round it into the cache
cell_at = _of_either("cell_at")  # point: a cell of the highest dimension at it, or NOTHING

# The ways to all facets or cofacets are a set in one number, which is 0 if it is empty.
ways_from = _of_either("ways_from")  # cell, upward
first_way = _of_either("first_way")  # ways
later_ways = _of_either("later_ways")  # ways


@inline
def nodes_at(cells: Cells, link: int, ascending: bool) -> tuple[int, int]:
    """The two nodes of a link."""
    way = way_to_end(cells, link, as_int(0), ascending)
    return beside(cells, link, way), beside(cells, link, way_on(cells, link, way, ascending))


@inline
def node_beyond(cells: Cells, node: int, way: int, ascending: bool) -> tuple[int, int]:
    """The other node of the link that a way leads to, and that one's way to the link."""
    link = beside(cells, node, way)
    onward = way_on(cells, link, way_back(cells, node, way), ascending)
    return beside(cells, link, onward), way_back(cells, link, onward)


@kernel
def find_keys(cells: Cells, chosen: CellList, keys: Indices) -> None:
    for n in range(len(chosen)):
        keys[n] = key_of(cells, as_int(chosen[n]), as_int(0))


@kernel
def find_top_cells(begin: int, end: int, cells: Cells, points: Indices, out: CellList) -> None:
    for point in points[begin:end]:
        out[point] = cell_at(cells, point)
