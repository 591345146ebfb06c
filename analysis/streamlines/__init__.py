"""Streamlines through a field that is split into blocks.

Each rank gives its piece of the field and gets its share of the lines, each of them whole. Under
MPI, the group is ``Group(MPI.COMM_WORLD)``, and the box is this rank's part of the grid.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.streamlines import Stepping, line_seeds, trace
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> grid = Grid.for_shape((8, 8, 8))
>>> box, velocity = Box.of(grid.shape), np.full((*grid.shape, 3), [1.0, 0.0, 0.0])
>>> with Group() as group:
...     field = BlockField.adopt(group, [Piece(box, {"velocity": velocity})])
...     seeds = line_seeds(group, 3, [[1, 1, 1], [1, 6, 6]])
...     lines = trace(field, grid, "velocity", seeds, Stepping(direction="forward", max_length=4))
>>> lines.points[lines.offsets[1:] - 1].round(6).tolist()
[[5.0, 1.0, 1.0], [5.0, 3.5, 3.5], [5.0, 6.0, 6.0]]
"""

from parablocks.analysis.streamlines.driver import trace, trace_flow
from parablocks.analysis.streamlines.entropy_seeds import entropy_seeds
from parablocks.analysis.tracing.seeds import (
    Seeds,
    given_seeds,
    grid_seeds,
    line_seeds,
    random_seeds,
    sphere_seeds,
)
from parablocks.analysis.tracing.stepping import Reason, Stepping
from parablocks.analysis.tracing.stitch import Lines

__all__ = [
    "Lines",
    "Reason",
    "Seeds",
    "Stepping",
    "entropy_seeds",
    "given_seeds",
    "grid_seeds",
    "line_seeds",
    "random_seeds",
    "sphere_seeds",
    "trace",
    "trace_flow",
]
