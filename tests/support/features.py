"""Connected components and their measures, by SciPy and by Parablocks."""

import itertools

import numpy as np
from scipy import ndimage, sparse

from parablocks.analysis import Grid
from parablocks.analysis.features import features
from parablocks.comm import BlockField, Box, Decomposition, Group, Piece, RegularLayout

REACH = {6: 1, 18: 2, 26: 3}


def found_in(values, *ends, comm=None, blocks=1, periodic=False, grid=None, **options):
    with Group(comm) as group:
        layout = RegularLayout(group, Decomposition(values.shape, blocks, periodic=periodic))
        field = BlockField.distribute(layout, [Piece(Box.of(values.shape), {"f": values})])
        found = features(field, grid or Grid.uniform(values.shape[::-1]), "f", *ends, **options)
        [labels] = found.labels.fetch([Box.of(values.shape)])
    return labels.arrays["feature"], found.table


def components(members, connectivity=6, periodic=(False,) * 3, least_size=1):
    """Numbered from 0 by their first points, with -1 outside."""
    structure = ndimage.generate_binary_structure(3, REACH[connectivity])
    labels, count = ndimage.label(members, structure)
    wrapped, pairs = labels, [np.zeros((2, 1), int)]
    for axis, wraps in enumerate(periodic):
        widths = [(int(n == axis),) * 2 for n in range(3)]
        wrapped = np.pad(wrapped, widths, "wrap" if wraps else "constant")
    for step in itertools.compress(np.ndindex(3, 3, 3), structure.flat):
        beside = wrapped[tuple(slice(s, s + n) for s, n in zip(step, labels.shape, strict=True))]
        pairs.append(np.array([labels, beside])[:, (labels > 0) & (beside > 0)])
    ends = np.hstack(pairs)
    graph = sparse.coo_matrix((np.ones(ends.shape[1]), ends), (count + 1, count + 1))
    joined = sparse.csgraph.connected_components(graph, directed=False)[1][labels]
    names, firsts, sizes = np.unique(joined[members], return_index=True, return_counts=True)
    kept = names[sizes >= least_size][np.argsort(firsts[sizes >= least_size])]
    numbers = np.full(count + 1, -1)
    numbers[kept] = np.arange(len(kept))
    return numbers[joined]


def spiral(turns=4, depth=6):
    """One wall that winds outwards round the z axis."""
    side = 8 * turns + 3
    plane, at = np.zeros((side, side), bool), np.array([side // 2] * 2)
    for window, step in zip(range(4 * turns), itertools.cycle([(0, 1), (1, 0), (0, -1), (-1, 0)])):
        for _ in range(4 * (window // 2 + 1) - 2 * (window == 0)):
            plane[tuple(np.clip(at, 0, side - 1))] = True
            at += step
    return np.repeat(plane[None], depth, axis=0)
