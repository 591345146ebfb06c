"""Features: the connected components of a range of values, across blocks and periodic faces.

``features`` takes a grid. ``on_meshes.mesh_features`` takes the samples of any dataset.

For several ranks, use ``Group(MPI.COMM_WORLD)`` and give each its own pieces.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.features import features
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> density = np.array([[[3.0, 3.0, 0.0, 4.0, 0.0]]])
>>> box, grid = Box.of(density.shape), Grid.for_shape(density.shape)
>>> with Group() as group:
...     field = BlockField.adopt(group, [Piece(box, {"density": density})])
...     found = features(field, grid, "density", lower=2.5)
>>> found.labels.blocks[0].arrays["feature"].tolist(), found.table.sizes.tolist()
([[[0, 0, -1, 1, -1]]], [2, 1])
"""

from parablocks.analysis.features.on_grids import Features, features
from parablocks.analysis.features.table import FeatureTable

__all__ = ["FeatureTable", "Features", "features"]
