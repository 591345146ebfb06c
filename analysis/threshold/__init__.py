"""Threshold as classify, compact, generate (Maynard et al., "Optimizing Threshold", 2013).

A cell's fate depends on its own values alone, so each rank thresholds its own piece::

    cells = GridCells(density.shape)
    kept = select(cells, density, Rule(lower=0.5))
    points = cells.corners_of(kept)
    connectivity = cells.connect(kept, points)
    values = compact(points, density.ravel())
"""

from parablocks.analysis.threshold.rule import Rule, select
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.worklets.bits import Bits
from parablocks.worklets.compact import compact

__all__ = ["Bits", "GridCells", "MeshCells", "Rule", "compact", "select"]
