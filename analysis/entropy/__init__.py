"""Shannon entropy in bits: round each point, in each block, and over the whole field.

``entropy`` takes a grid. ``on_meshes.MeshRings`` serves the same driver on any dataset.

On many ranks, each brings its own pieces within ``with Group(MPI.COMM_WORLD) as group:``.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.entropy import entropy
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> dye = np.array([[[0.0, 0.0, 1.0, 1.0]]])
>>> field = BlockField.adopt(Group(), [Piece(Box.of(dye.shape), {"dye": dye})])
>>> found = entropy(field, Grid.for_shape(dye.shape), "dye", radius=1)
>>> found.overall, found.local.blocks[0].arrays["entropy"].round(2).tolist()
(1.0, [[[0.0, 0.92, 0.92, 0.0]]])
"""

from parablocks.analysis.entropy.on_grids import BlockRow, Entropy, entropy

__all__ = ["BlockRow", "Entropy", "entropy"]
