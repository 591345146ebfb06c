"""The Morse-Smale complex and the persistence pairs of a field that is split into blocks.

The result is that of one block, however many there are. On many ranks, each brings its own pieces
within ``with Group(MPI.COMM_WORLD) as group:``.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.analysis.morse_smale import morse_smale
>>> from parablocks.comm import BlockField, Box, Group, Piece
>>> density = np.tile([1.0, 9.0, 4.0, 4.1, 4.0], (1, 3, 1))  # two valleys, and a ripple
>>> field = BlockField.adopt(Group(), [Piece(Box.of(density.shape), {"density": density})])
>>> found = morse_smale(field, Grid.for_shape(density.shape), "density", threshold=0.05)
>>> found.pairs.births.tolist(), found.pairs.deaths.tolist()
([1.0, 4.0], [inf, 9.0])

Start reading at ``driver``, which has the algorithm. ``cells`` explains the data layout. The
folders ``grids`` and ``meshes`` have the two gradients.
"""

from parablocks.analysis.morse_smale.arcs import Arcs
from parablocks.analysis.morse_smale.critical_points import CriticalPoints
from parablocks.analysis.morse_smale.driver import mesh_morse_smale, morse_smale
from parablocks.analysis.morse_smale.pairs import Diagram, Pairs
from parablocks.analysis.morse_smale.result import Complex
from parablocks.analysis.morse_smale.walls import Walls

__all__ = [
    "Arcs",
    "Complex",
    "CriticalPoints",
    "Diagram",
    "Pairs",
    "Walls",
    "mesh_morse_smale",
    "morse_smale",
]
