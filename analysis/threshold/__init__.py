"""Threshold as classify, compact, generate (Maynard et al., "Optimizing Threshold", 2013).

A cell's fate depends on its own values alone, so each rank thresholds its own piece:

>>> import numpy as np
>>> from parablocks.analysis.threshold import GridCells, Rule, compact, select
>>> density = np.array([[0.1, 0.6, 0.7], [0.2, 0.8, 0.9]])
>>> cells = GridCells(density.shape)
>>> kept = select(cells, density, Rule(lower=0.5))
>>> points = cells.corners_of(kept)
>>> connectivity = cells.connect(kept, points)
>>> values = compact(points, density.ravel())
>>> connectivity.tolist(), values.tolist()
([[0, 1, 2, 3]], [0.6, 0.7, 0.8, 0.9])
"""

from parablocks.analysis.threshold.driver import Rule, select
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.worklets.bits import Bits
from parablocks.worklets.compact import compact

__all__ = ["Bits", "GridCells", "MeshCells", "Rule", "compact", "select"]
