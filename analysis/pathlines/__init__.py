"""Pathlines and streaklines through a flow that changes with time.

Each time step is asked for once, when the particles have come to it.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.pathlines import pathlines
>>> from parablocks.analysis.streamlines import given_seeds
>>> from parablocks.analysis.tracing import GridFlow, Timing
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> grid, times = Grid.for_shape((8, 8, 8)), [0.0, 1.0, 2.0]
>>> def flow_at(step):
...     piece = Piece(Box.of(grid.shape), {"v": np.full((8, 8, 8, 3), [times[step], 0, 0])})
...     return GridFlow(BlockField.adopt(group, [piece]), grid, "v")
>>> with Group() as group:
...     lines = pathlines(times, flow_at, given_seeds(group, [[1, 1, 1]]), Timing(0, 2))
>>> lines.points[-1].round(6).tolist()
[3.0, 1.0, 1.0]
"""

from parablocks.analysis.pathlines.driver import pathlines, streaklines

__all__ = ["pathlines", "streaklines"]
