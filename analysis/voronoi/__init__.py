"""The Voronoi tessellation of points in a box, whose axes may be periodic.

For several ranks, use ``Group(MPI.COMM_WORLD)`` and give each its own points.

>>> import numpy as np
>>> from parablocks.analysis.voronoi import voronoi
>>> from parablocks.comm import Group
>>> points = np.array([[0.1, 0.5, 0.5], [0.3, 0.5, 0.5], [0.7, 0.5, 0.5]])
>>> with Group() as group:
...     found = voronoi(group, points, low=(0, 0, 0), high=(1, 1, 1), periodic=True)
>>> found.volumes.round(6).tolist()
[0.3, 0.3, 0.4]
"""

from parablocks.analysis.voronoi.driver import Tessellation, voronoi
from parablocks.analysis.voronoi.shapes import Polyhedra

__all__ = ["Polyhedra", "Tessellation", "voronoi"]
