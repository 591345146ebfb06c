"""The Voronoi tessellation of points in a box, whose axes may be periodic.

::

    with Group(MPI.COMM_WORLD) as group:
        found = voronoi(group, points, low=(0, 0, 0), high=(1, 1, 1), periodic=True)
"""

from parablocks.analysis.voronoi.cells import Polyhedra
from parablocks.analysis.voronoi.driver import Tessellation, voronoi

__all__ = ["Polyhedra", "Tessellation", "voronoi"]
