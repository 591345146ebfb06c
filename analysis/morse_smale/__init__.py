"""The Morse-Smale complex and the persistence pairs of a field that is split into blocks.

The result is that of one block, however many there are::

    with Group(MPI.COMM_WORLD) as group:
        field = BlockField.adopt(group, [Piece(box, {"density": density})])
        found = morse_smale(field, grid, "density", threshold=0.05)

``cells`` explains how cells are stored, and ``sweep`` how they are paired.
"""

from parablocks.analysis.morse_smale.arcs import Arcs
from parablocks.analysis.morse_smale.census import CriticalPoints, Pairs
from parablocks.analysis.morse_smale.driver import Complex, morse_smale
from parablocks.analysis.morse_smale.walls import Walls

__all__ = ["Arcs", "Complex", "CriticalPoints", "Pairs", "Walls", "morse_smale"]
