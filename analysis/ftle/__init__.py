"""The flow map of a steady or unsteady flow, and its finite-time Lyapunov exponent (FTLE).

The flow map says where the particle from each point of a grid ends. The exponent says how fast
neighbouring particles have moved apart. In this flow, distances along x grow as ``exp(t / 2)``:

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.ftle import flow_map
>>> from parablocks.analysis.tracing import GridFlow, Timing
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> grid, velocity = Grid.for_shape((3, 3, 9)), np.zeros((3, 3, 9, 3))
>>> velocity[..., 0] = (np.arange(9) - 4) / 2
>>> with Group() as group:
...     field = BlockField.adopt(group, [Piece(Box.of(grid.shape), {"v": velocity})])
...     found = flow_map([], lambda step: GridFlow(field, grid, "v"), grid, Timing(0, 1))
>>> found.field.blocks[0].arrays["ftle"][1, 1].round(3).tolist()  # the outer particles leave
[nan, nan, 0.5, 0.5, 0.5, 0.5, 0.5, nan, nan]
"""

from parablocks.analysis.ftle.driver import FlowMap, flow_map

__all__ = ["FlowMap", "flow_map"]
