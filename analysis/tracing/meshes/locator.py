"""Building a block's cell locator: neighbours across faces to walk by, and a tree of boxes.

Cells are put in Z order. The tree is a complete binary one over runs of ``LEAF`` of them, with its
root at 1 and the children of node n at 2n and 2n + 1.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.tracing.meshes import cells
from parablocks.analysis.tracing.meshes.cell_boxes import BITS, CellBoxes
from parablocks.analysis.tracing.meshes.cells import FACE_CORNERS, KIND, NEIGHBOURS, RECORD, SOURCE
from parablocks.analysis.tracing.meshes.mesh import Mesh, MeshArrays
from parablocks.base.types import Array, Floats
from parablocks.worklets.intrinsics import as_int, prefetch, raw, scratch_words
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import for_each

LEAF = 8
_MIXED, _EMPTY = -1, -2  # labels of a node, beside those of the one connected part below it
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


class Locator(NamedTuple):
    """All arrays are flat. A box is its lowest and its highest index: 6 numbers."""

    points: Floats
    records: NDArray[np.int32]
    boxes: NDArray[np.int32]
    nodes: NDArray[np.int32]
    per_cell: bool  # whether the velocities are on the cells


@perf.phase("locator")
def locator_for(mesh: Mesh, measured: CellBoxes, per_cell: bool) -> Locator:
    boxes, _, is_inverted = measured
    count, points = len(boxes), mesh.points.reshape(-1)
    keys = np.empty(count, np.int64)
    for_each(_z_order, count, boxes, keys, grain=2**16)
    order = np.argsort(keys)
    room = np.empty(RECORD * (count + 1), np.int32)
    records = room[-room.ctypes.data % 64 // 4 :][: RECORD * count]
    sorted_boxes = np.empty(6 * count, np.int32)
    arrays = points, mesh.corners, mesh.kinds
    for_each(_gather, count, order, arrays, boxes, records, sorted_boxes, grain=2**14)

    hashes, parents = np.empty(len(mesh.points), np.uint64), np.arange(count, dtype=np.int32)
    for_each(_hash_points, len(hashes), (points + 0.0).view(np.uint64), hashes, grain=2**16)
    heads = np.full(1 << max(count // 4, 1).bit_length(), -1, np.int32)
    # The pool is touched only as far as faces are open at one time.
    _link_faces(records, hashes, heads, np.empty((6 * count, 2), np.int64), parents)

    leaves = 1 << max(-(-count // LEAF) - 1, 0).bit_length()
    nodes, labels = np.empty(12 * leaves, np.int32), np.empty(2 * leaves, np.int32)
    _grow_tree(sorted_boxes, parents, is_inverted[order], nodes, labels)
    if labels[1] == _MIXED:
        for_each(_mark_overlaps, leaves, nodes, labels, records, grain=2**12)
    return Locator(points, records, sorted_boxes, nodes, per_cell)


@inline
def next_node(node: int) -> int:
    """The next node in depth-first order that is not below ``node``; 0 at the end."""
    while node & 1:
        node >>= 1
    return node + 1 if node else 0


@kernel
def _z_order(begin: int, end: int, boxes: Array, keys: Array) -> None:
    for cell in range(begin, end):
        key = 0
        for axis in range(3):
            bits = as_int(boxes[cell, axis] + boxes[cell, axis + 3]) >> 1 & (1 << BITS) - 1
            bits = (bits | bits << 32) & 0x1F00000000FFFF
            bits = (bits | bits << 16) & 0x1F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            key |= ((bits | bits << 2) & 0x1249249249249249) << axis
        keys[cell] = key


@kernel
def _gather(
    begin: int, end: int, order: Array, mesh: MeshArrays, boxes: Array, records: Array, out: Array
) -> None:
    _, corners, kinds = mesh
    for cell in range(begin, end):
        source = raw(order)[cell]
        for corner in range(8):
            raw(records)[RECORD * cell + corner] = raw(corners)[8 * source + corner]
        for n in range(6):
            raw(out)[6 * cell + n] = raw(boxes)[6 * source + n]
        raw(records)[RECORD * cell + KIND] = raw(kinds)[source]
        raw(records)[RECORD * cell + SOURCE] = source


@kernel
def _hash_points(begin: int, end: int, bits: Array, hashes: Array) -> None:
    """A hash of each point's place, so that copies of a point in two pieces count as one."""
    for point in range(begin, end):
        mixed = np.uint64(0)
        for axis in range(3):
            mixed = (mixed ^ mixed >> np.uint64(29) ^ bits[3 * point + axis]) * _MIXERS[axis]
            mixed = (mixed ^ mixed >> np.uint64(32)) * _MIXERS[0]
        hashes[point] = mixed ^ mixed >> np.uint64(32)


@kernel
def _link_faces(records: Array, hashes: Array, heads: Array, pool: Array, parents: Array) -> None:
    """Pair the faces whose corners' hashes have the same sum, and unite their cells' parts.

    A face waits in a hash table until its partner comes. An entry of ``pool`` is its sum, and then
    its place in ``records`` below the number of the next entry in its chain.
    """
    table, entries, chains, own = raw(records), raw(pool), raw(heads), scratch_words()
    free, fresh, own[8] = -1, 0, 0
    for cell in range(len(parents)):
        first = RECORD * cell
        for corner in range(8):
            own[corner] = raw(hashes)[table[first + corner]]
        for face in range(6):
            four = raw(FACE_CORNERS[table[first + KIND], face])
            own[9 + face] = own[four[0]] + own[four[1]] + own[four[2]] + own[four[3]]
            table[first + NEIGHBOURS + face] = cells.NO_FACE if four[0] == 8 else cells.OPEN
            prefetch(chains, own[9 + face] & len(heads) - 1)
        for face in range(6):
            if table[first + NEIGHBOURS + face] == cells.NO_FACE:
                continue
            total, before = own[9 + face], -1
            entry = as_int(chains[total & len(heads) - 1])
            while entry >= 0 and entries[2 * entry] != total:
                before, entry = entry, entries[2 * entry + 1] >> 32
            if entry < 0:
                entry = free if free >= 0 else fresh
                free, fresh = (entries[2 * free], fresh) if free >= 0 else (free, fresh + 1)
                entries[2 * entry] = total
                following = as_int(chains[total & len(heads) - 1])
                entries[2 * entry + 1] = following << 32 | first + NEIGHBOURS + face
                chains[total & len(heads) - 1] = entry
                continue
            following, place = entries[2 * entry + 1] >> 32, entries[2 * entry + 1] & 0xFFFFFFFF
            if before < 0:
                chains[total & len(heads) - 1] = following
            else:
                entries[2 * before + 1] = following << 32 | entries[2 * before + 1] & 0xFFFFFFFF
            entries[2 * entry], free = free, entry
            table[place], table[first + NEIGHBOURS + face] = cell, place // RECORD
            one, other = _root(raw(parents), cell), _root(raw(parents), place // RECORD)
            raw(parents)[max(one, other)] = min(one, other)


@inline
def _root(parents: Array, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = as_int(parents[cell])
    return cell


@kernel
def _grow_tree(
    boxes: Array, parents: Array, is_inverted: Array, nodes: Array, labels: Array
) -> None:
    leaves = len(labels) // 2
    for node in range(2 * leaves - 1, 0, -1):
        labels[node] = _EMPTY
        for axis in range(3):
            nodes[6 * node + axis], nodes[6 * node + axis + 3] = 2**30, -(2**30)
        if node < leaves:
            for child in range(2 * node, 2 * node + 2):
                _include_box(raw(nodes), raw(labels), node, raw(nodes), child, labels[child])
        else:
            first = LEAF * (node - leaves)
            for cell in range(first, min(first + LEAF, len(parents))):
                label = _MIXED if is_inverted[cell] else _root(raw(parents), cell)
                _include_box(raw(nodes), raw(labels), node, raw(boxes), cell, np.int32(label))


@inline
def _include_box(
    nodes: Array, labels: Array, node: int, boxes: Array, box: int, label: np.int32
) -> None:
    for axis in range(3):
        nodes[6 * node + axis] = min(nodes[6 * node + axis], boxes[6 * box + axis])
        nodes[6 * node + axis + 3] = max(nodes[6 * node + axis + 3], boxes[6 * box + axis + 3])
    if label != _EMPTY and label != labels[node]:
        labels[node] = label if labels[node] == _EMPTY else _MIXED


@kernel
def _mark_overlaps(begin: int, end: int, nodes: Array, labels: Array, records: Array) -> None:
    """Mark the cells near an inverted one, or near a part that no faces connect them with."""
    leaves = len(labels) // 2
    for leaf in range(leaves + begin, leaves + end):
        node, is_contested = 1, labels[leaf] == _MIXED
        while node and not is_contested:
            meets = labels[node] != labels[leaf]
            for axis in range(3):
                meets &= nodes[6 * node + axis] <= nodes[6 * leaf + axis + 3]
                meets &= nodes[6 * leaf + axis] <= nodes[6 * node + axis + 3]
            is_contested = meets and node >= leaves
            node = 2 * node if meets else next_node(node)
        first = LEAF * (leaf - leaves)
        for cell in range(first, min(first + LEAF, len(records) // RECORD) * is_contested):
            records[RECORD * cell + KIND] |= cells.CONTESTED
