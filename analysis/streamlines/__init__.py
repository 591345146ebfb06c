"""Streamlines through a field that is split into blocks.

Each rank gives its piece of the field and gets its share of the lines, each of them whole::

    with Group(MPI.COMM_WORLD) as group:
        field = BlockField.adopt(group, [Piece(box, {"velocity": velocity})])
        seeds = random_seeds(group, 1000, grid)
        lines = trace(field, grid, "velocity", seeds, Stepping(max_steps=500))
"""

from parablocks.analysis.streamlines.driver import trace, trace_flow
from parablocks.analysis.streamlines.entropy_seeds import entropy_seeds
from parablocks.analysis.tracing.seeds import (
    Seeds,
    given_seeds,
    grid_seeds,
    line_seeds,
    random_seeds,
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
    "trace",
    "trace_flow",
]
