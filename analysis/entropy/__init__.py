"""Shannon entropy in bits: round each point, in each block, and over the whole field.

::

    with Group(MPI.COMM_WORLD) as group:
        field = BlockField.adopt(group, [Piece(box, {"velocity": velocity})])
        found = entropy(field, grid, "velocity", radius=3)
"""

from parablocks.analysis.entropy.driver import BlockRow, Entropy, entropy

__all__ = ["BlockRow", "Entropy", "entropy"]
