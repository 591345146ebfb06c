"""Finding the points that may cut a cell, nearest first, one spherical shell at a time.

Offsets count from the site. The point at ``p`` cuts off the corner at ``v`` if it lies in that
corner's *circumsphere*, the ball round it through the site: if its *power* ``p . (p - 2 v)`` is
negative. A node of the tree is skipped if a lower bound on its points' powers rules that out for
every corner. The bounds allow for rounding, so a cell does not depend on the shape of the tree.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from parablocks.analysis.voronoi.clipping import ConvexCell, heights_above, slack_at
from parablocks.analysis.voronoi.tree import BEGIN, CHILD, END, LEAF_SIZE, NODE_COLUMNS, KdTree
from parablocks.base.types import Floats, Indices
from parablocks.worklets.across_lanes import pack_of
from parablocks.worklets.bits import ONE, Pointer
from parablocks.worklets.intrinsics import count_ones, lowest_one, raw
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import (
    PACK,
    Pack,
    lane_bits,
    load_pack,
    maximum,
    minimum,
    store_pack,
)
from parablocks.worklets.vectors import Vector, dot, higher, load, lower, store, vector

_ROUNDING = 4e-15  # of the terms of a power
_SQUARE_ROUNDING = 1e-15  # of a squared distance, which takes fewer steps
_CROWDED = 64  # points, at which a shell is made thinner
_DEEPEST = 6400  # levels: how often three sides can be halved in float64


class Shell(NamedTuple):
    """The points between two distances from the site, inside a kernel.

    Attributes:
        offsets, squares: A vector for each, and its squared length.
        order: Their numbers, nearest first.
        ties: Room for a count for each.
        waiting: The stack of nodes that are yet to be searched.
        room: How many points there may be.
    """

    offsets: Pointer
    squares: Pointer
    order: Pointer
    ties: Pointer
    waiting: Pointer
    room: int


def shell_storage(room: int) -> tuple[Floats, Indices]:
    """The memory for a shell of up to ``room`` points."""
    return np.empty((5, room + LEAF_SIZE)), np.empty((3, max(room, _DEEPEST)), np.int64)


@inline
def shell_in(floats: Floats, ints: Indices) -> Shell:
    """The shell over the arrays from ``shell_storage``."""
    room = floats.shape[1] - LEAF_SIZE
    return Shell(raw(floats), raw(floats[4]), raw(ints), raw(ints[1]), raw(ints[2]), room)


@inline
def add(shell: Shell, size: int, offset: Vector) -> None:
    """Put a point after the ``size`` that the shell has."""
    store(shell.offsets, 4 * size, offset)
    shell.squares[size] = dot(offset, offset)


@inline
def gather(
    tree: KdTree,
    site: Vector,
    cell: ConvexCell,
    count: int,
    radius: float,
    shell: Shell,
    inner: float,
    outer: float,
) -> tuple[int, float]:
    """Fill the shell with the points whose squared distance is over ``inner`` and up to ``outer``.

    Beyond the first shell, it leaves out those that miss the cell of ``count`` corners, which lies
    within ``radius``. Returns the number of points, and ``outer``, which it lowers if they are
    many. It gives up once they are more than there is room for.
    """
    nodes, boxes, waiting = raw(tree.nodes), raw(tree.boxes), shell.waiting
    xs, ys, zs = raw(tree.columns[0]), raw(tree.columns[1]), raw(tree.columns[2])
    size, crowd, top = 0, _CROWDED, 1
    waiting[0] = 0
    while top and size <= shell.room:
        top -= 1
        node = waiting[top]
        if inner and not _node_may_cut(tree, node, site, cell, count, radius, inner, outer):
            continue
        child = nodes[NODE_COLUMNS * node + CHILD]
        if child:
            one, other = _squared_gap(boxes, child, site), _squared_gap(boxes, child + 1, site)
            waiting[top] = child + (one <= other)
            top += max(one, other) <= outer
            waiting[top] = child + (one > other)
            top += min(one, other) <= outer
            continue

        begin, end = nodes[NODE_COLUMNS * node + BEGIN], nodes[NODE_COLUMNS * node + END]
        inside = np.uint64(0)
        for lane in range(0, LEAF_SIZE, PACK):
            x, y = load_pack(xs, begin + lane) - site[0], load_pack(ys, begin + lane) - site[1]
            z = load_pack(zs, begin + lane) - site[2]
            squares = x * x + y * y + z * z
            inside |= lane_bits((squares > inner) & (squares <= outer)) << np.uint64(lane)
        inside &= (ONE << np.uint64(end - begin)) - ONE
        while inside:
            point = begin + lowest_one(inside)
            inside &= inside - ONE
            offset = vector(xs[point], ys[point], zs[point]) - site
            add(shell, size, offset)
            size += not inner or _point_may_cut(offset, cell, count, radius)
        if size > crowd:
            size, outer = _thinned(shell, size)
            crowd = max(crowd, 2 * size)
    return size, outer


@inline
def _squared_gap(boxes: Pointer, node: int, site: Vector) -> float:
    gap = higher(load(boxes, 8 * node) - site, lower(load(boxes, 8 * node + 4) - site, 0.0))
    return dot(gap, gap)


@inline
def _point_may_cut(offset: Vector, cell: ConvexCell, count: int, radius: float) -> bool:
    square, beyond = dot(offset, offset), np.uint64(0)
    slack = slack_at(cell, square) - _ROUNDING * radius * math.sqrt(square)
    for first in range(0, count, PACK):
        beyond |= lane_bits(heights_above(cell, first, offset) > slack)
    return bool(beyond)


@inline
def _node_may_cut(
    tree: KdTree,
    node: int,
    site: Vector,
    cell: ConvexCell,
    count: int,
    radius: float,
    inner: float,
    outer: float,
) -> bool:
    """Whether the node may have a point in the shell that cuts the cell.

    The node's box gives one bound. Points on a surface have long cells, into whose wide
    circumspheres many boxes reach. The node's slab then gives a closer bound, since a corner
    ``v = w + t n`` has the power ``p . (p - 2 w) - 2 t p . n``. If they lie on a sphere, their
    cells meet near its centre ``c``, and the power is ``|p - c|² - |c|² + 2 p . (c - v)``.
    """
    boxes = raw(tree.boxes)
    nearest = _squared_gap(boxes, node, site)
    if not nearest:
        return True
    low, high = load(boxes, 8 * node) - site, load(boxes, 8 * node + 4) - site
    far_corner = higher(abs(low), abs(high))
    farthest = dot(far_corner, far_corner)
    if nearest > outer or farthest <= inner:
        return False
    harmless = _ROUNDING * (farthest + 2 * radius * math.sqrt(farthest)) - 2 * slack_at(
        cell, nearest
    )

    normal, sphere = load(raw(tree.slabs), 8 * node), load(raw(tree.spheres), 4 * node)
    heights = load(raw(tree.slabs), 8 * node + 4) + dot(low, normal)
    for first in range(0, count, PACK):
        x, y, z = load_pack(cell.xs, first), load_pack(cell.ys, first), load_pack(cell.zs, first)
        powers = _least_power(x, y, z, low, high)
        if dot(normal, normal):
            t = x * normal[0] + y * normal[1] + z * normal[2]
            flat = _least_power(x - t * normal[0], y - t * normal[1], z - t * normal[2], low, high)
            powers = maximum(powers, flat + _least_product(-2 * t, heights[0], heights[1]))
        if sphere[3]:
            centre = sphere - site
            level = sphere[3] - dot(centre, centre)
            level -= _SQUARE_ROUNDING * (sphere[3] + dot(centre, centre))
            x, y, z = centre[0] - x, centre[1] - y, centre[2] - z
            t = x * normal[0] + y * normal[1] + z * normal[2]
            tilts = _least_product(t, heights[0], heights[1])
            tilts += _least_product(x - t * normal[0], low[0], high[0])
            tilts += _least_product(y - t * normal[1], low[1], high[1])
            tilts += _least_product(z - t * normal[2], low[2], high[2])
            powers = maximum(powers, level + 2 * tilts)
        if lane_bits(powers < harmless):
            return True
    return False


@inline
def _least_power(x: Pack, y: Pack, z: Pack, low: Vector, high: Vector) -> Pack:
    """The least power of a box's points, for corners at x, y and z: that of the nearest."""
    a, b = minimum(maximum(x, low[0]), high[0]), minimum(maximum(y, low[1]), high[1])
    c = minimum(maximum(z, low[2]), high[2])
    return a * (a - 2 * x) + b * (b - 2 * y) + c * (c - 2 * z)


@inline
def _least_product(factors: Pack, low: float, high: float) -> Pack:
    return minimum(factors * low, factors * high)


@inline
def _thinned(shell: Shell, size: int) -> tuple[int, float]:
    """Keep about the nearer half. Returns their number, and the shell's new outer limit."""
    total, least, kept = 0.0, np.inf, 0
    for n in range(size):
        total, least = total + shell.squares[n], min(least, shell.squares[n])
    most = 0.0
    for n in range(size):
        if shell.squares[n] <= max(total / size, least):
            most = max(most, shell.squares[n])
            add(shell, kept, load(shell.offsets, 4 * n))
            kept += 1
    return kept, most


@inline
def sort(shell: Shell, size: int) -> None:
    """Fill ``order``, by counting the nearer points. Ties go by x, y and z, however they came."""
    offsets, squares, order, ties = shell.offsets, shell.squares, shell.order, shell.ties
    store_pack(squares, size, pack_of(np.inf))
    for n in range(size):
        ties[n] = 0
    for n in range(size):
        nearer = 0
        for first in range(0, size, PACK):
            nearer += count_ones(lane_bits(load_pack(squares, first) < squares[n]))
        at = nearer + ties[nearer]
        ties[nearer] += 1
        while at > nearer and precedes(load(offsets, 4 * n), load(offsets, 4 * order[at - 1])):
            order[at] = order[at - 1]
            at -= 1
        order[at] = n


@inline
def precedes(one: Vector, other: Vector) -> bool:
    """Whether ``one`` comes first by x, then y, then z."""
    if one[0] != other[0]:
        return one[0] < other[0]
    return one[1] < other[1] if one[1] != other[1] else one[2] < other[2]
