"""The join tree or the split tree of a field that is split into blocks, pruned by persistence.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.merge_tree import merge_tree
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> height = np.array([[[1.0, 9.0, 4.0, 4.5, 4.2, 12.0]]])  # two valleys, and a ripple
>>> field = BlockField.adopt(Group(), [Piece(Box.of(height.shape), {"height": height})])
>>> tree, results = merge_tree(field, Grid.for_shape(height.shape), "height", threshold=0.05)
>>> tree.values.tolist(), tree.parents.tolist()
([1.0, 4.0, 9.0, 12.0], [2, 2, 3, -1])
>>> results.blocks[0].arrays["simplified"].ravel().tolist()
[1.0, 9.0, 4.0, 4.5, 4.5, 12.0]

Start reading at ``driver``. The modules speak of the join tree: its leaves are minima, and it grows
upward. The split tree is the join tree of the points in the reverse order.
"""

from parablocks.analysis.merge_tree.driver import merge_tree, mesh_merge_tree
from parablocks.analysis.merge_tree.tree import MergeTree

__all__ = ["MergeTree", "merge_tree", "mesh_merge_tree"]
