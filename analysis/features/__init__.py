"""Features: the connected components of a range of values, across blocks and periodic faces.

::

    with Group(MPI.COMM_WORLD) as group:
        field = BlockField.adopt(group, [Piece(box, {"density": density})])
        found = features(field, grid, "density", lower=2.5)
"""

from parablocks.analysis.features.driver import Features, features
from parablocks.analysis.features.table import FeatureTable

__all__ = ["FeatureTable", "Features", "features"]
