"""The algorithms, NumPy in and NumPy out: a package for each topic.

Arrays on a grid are indexed ``[z, y, x]``, with components last. Positions are (x, y, z).
"""

from parablocks.datamodel.grid import Grid
from parablocks.worklets.threads import set_threads

__all__ = ["Grid", "set_threads"]
