"""Voronoi volumes by one serial run of Qhull, on the points and their images."""

import itertools

import numpy as np
from scipy.spatial import ConvexHull, Voronoi


def qhull_volumes(points, low=(0, 0, 0), high=(1, 1, 1), periodic=(False,) * 3):
    """A wall is a mirror, so no point may lie on one."""
    turns = itertools.product(*([0, -1, 1] if wraps else [0] for wraps in periodic))
    tiled = np.vstack([points + np.multiply(turn, np.subtract(high, low)) for turn in turns])
    everything = [tiled]
    for axis, wall in itertools.product(np.flatnonzero(np.logical_not(periodic)), (low, high)):
        everything.append(np.where(np.arange(3) == axis, 2 * wall[axis] - tiled, tiled))
    found = Voronoi(np.vstack(everything))
    regions = (found.regions[n] for n in found.point_region[: len(points)])
    return np.array([ConvexHull(found.vertices[region]).volume for region in regions])


def in_order(points):
    return points[np.lexsort(points.T[::-1])]
