"""Streamlines through a field that is split into blocks.

Each rank gives its piece of the field and gets its share of the lines, each of them whole::

    with Group(MPI.COMM_WORLD) as group:
        field = BlockField.adopt(group, [Piece(box, {"velocity": velocity})])
        seeds = random_seeds(group, 1000, grid)
        lines = trace(field, grid, "velocity", seeds, Stepping(max_steps=500))
"""

from parablocks.analysis.streamlines.driver import trace
from parablocks.analysis.streamlines.entropy_seeds import entropy_seeds
from parablocks.analysis.streamlines.seeds import (
    Seeds,
    given_seeds,
    grid_seeds,
    line_seeds,
    random_seeds,
)
from parablocks.analysis.streamlines.stepping import Reason, Stepping
from parablocks.analysis.streamlines.stitch import Lines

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
    "trace",
]
