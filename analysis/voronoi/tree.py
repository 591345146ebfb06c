"""A k-d tree of points, whose nodes have a box, and a slab and a sphere if their points suit those.

A node is halved across the middle of its box's longest side. Rows of four numbers are vectors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.base.types import Floats, Indices
from parablocks.worklets import vectors
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import kernel
from parablocks.worklets.lanes import PACK
from parablocks.worklets.vectors import cross, dot, higher, length, load, lower, store, vector

BEGIN, END, CHILD, NODE_COLUMNS = 0, 1, 2, 3
LEAF_SIZE = 2 * PACK

_FEWEST_TO_FIT, _SAMPLES = 6, 12  # points
_THIN = 0.1  # of a box's diagonal
_ROUND = 0.03  # of a box's squared diagonal, by which the squared radii of its points may differ


class KdTree(NamedTuple):
    """Node 0 is the root.

    Attributes:
        columns: The x, the y and the z of the points, in the order of the leaves, and then padding.
        nodes: For each, where its points begin and end, and the first of its two children or 0.
        boxes: For each node, the lower and the upper corner of the box round its points.
        slabs: For each node, a unit normal, and the least and the greatest height of its points
            along that, above the box's lower corner; or zeros, if they do not lie flat.
        spheres: For each node, the centre and the squared radius of a sphere that has none of its
            points inside, and all of them near its surface; or zeros.
    """

    columns: Floats
    nodes: Indices
    boxes: Floats
    slabs: Floats
    spheres: Floats


@perf.phase("tree")
def kd_tree(points: Floats) -> tuple[KdTree, Indices]:
    """The tree of distinct ``points``, and their rows in the order of its leaves."""
    numbered = np.empty((len(points), 4))
    numbered[:, :3], numbered[:, 3] = points, np.arange(len(points))
    most = len(points) // 4 + 1
    while True:
        nodes, boxes = np.empty((most, NODE_COLUMNS), np.int64), np.empty((most, 2, 4))
        if count := _split(numbered, nodes, boxes):
            break
        most *= 3
    columns = np.zeros((3, len(points) + LEAF_SIZE))
    columns[:, : len(points)] = numbered[:, :3].T
    slabs, spheres = np.zeros((count, 2, 4)), np.zeros((count, 4))
    tree = KdTree(columns, nodes[:count], boxes[:count], slabs, spheres)
    _fit_surfaces(numbered, tree)
    return tree, numbered[:, 3].astype(np.int64)


@kernel
def _split(numbered: Floats, nodes: Indices, boxes: Floats) -> int:
    """Make the nodes, breadth first. Returns their number, or 0 if there is no room for them."""
    points, corners = raw(numbered), raw(boxes)
    nodes[0, BEGIN], nodes[0, END] = 0, len(numbered)
    node, count = 0, 1
    while node < count:
        begin, end = nodes[node, BEGIN], nodes[node, END]
        low, high = vector(np.inf, np.inf, np.inf), vector(-np.inf, -np.inf, -np.inf)
        for n in range(begin, end):
            low, high = lower(low, load(points, 4 * n)), higher(high, load(points, 4 * n))
        store(corners, 8 * node, low)
        store(corners, 8 * node + 4, high)
        nodes[node, CHILD] = 0

        if end - begin > LEAF_SIZE:
            if count + 2 > len(nodes):
                return 0
            sides, axis = high - low, 0
            while sides[axis] < vectors.greatest(sides):
                axis += 1
            middle = low[axis] + sides[axis] / 2
            if middle == low[axis]:  # no number lies between the two
                middle = high[axis]
            upper = begin
            for n in range(begin, end):  # it always swaps, since a branch could not be predicted
                point, is_lower = load(points, 4 * n), points[4 * n + axis] < middle
                store(points, 4 * n, load(points, 4 * upper))
                store(points, 4 * upper, point)
                upper += is_lower
            nodes[node, CHILD] = count
            nodes[count, BEGIN], nodes[count, END] = begin, upper
            nodes[count + 1, BEGIN], nodes[count + 1, END] = upper, end
            count += 2
        node += 1
    return count


@kernel
def _fit_surfaces(numbered: Floats, tree: KdTree) -> None:
    """Fit a plane and a sphere to a sample of each node. Keep those that suit all its points."""
    points, boxes, zero = raw(numbered), raw(tree.boxes), vector(0.0, 0.0, 0.0)
    for node in range(len(tree.nodes)):
        begin, end = tree.nodes[node, BEGIN], tree.nodes[node, END]
        if end - begin < _FEWEST_TO_FIT:
            continue
        sample = range(begin, end, max((end - begin) // _SAMPLES, 1))
        total = along_x = along_y = along_z = skew = zero
        for n in sample:
            total += load(points, 4 * n)
        mean = total / len(sample)
        for n in sample:
            offset = load(points, 4 * n) - mean
            along_x += offset * offset[0]
            along_y += offset * offset[1]
            along_z += offset * offset[2]
            skew += offset * (dot(offset, offset) / 2)

        # The rows of the covariance's adjugate all point nearly along its least eigenvector.
        adjugate = cross(along_y, along_z), cross(along_z, along_x), cross(along_x, along_y)
        normal = zero
        for row in adjugate:
            normal = row if length(row) > length(normal) else normal
        normal /= length(normal)
        centre = mean + vectors.combination(adjugate, skew) / dot(along_x, adjugate[0])

        low = load(boxes, 8 * node)
        diagonal = length(load(boxes, 8 * node + 4) - low)
        least, most = vector(np.inf, np.inf, 0.0), vector(-np.inf, -np.inf, 0.0)
        is_flat = is_round = False
        for n in range(begin, end):
            point = load(points, 4 * n)
            measures = vector(dot(point - low, normal), dot(point - centre, point - centre), 0.0)
            least, most = lower(least, measures), higher(most, measures)
            is_flat = most[0] - least[0] < _THIN * diagonal
            is_round = most[1] - least[1] < _ROUND * diagonal * diagonal
            if not (is_flat or is_round):
                break
        if is_flat:
            store(raw(tree.slabs), 8 * node, normal)
            store(raw(tree.slabs), 8 * node + 4, vector(least[0], most[0], 0.0))
        if is_round:
            store(raw(tree.spheres), 4 * node, centre)
            tree.spheres[node, 3] = least[1]
