"""The four kinds of cell, as one.

Each has eight corners, numbered by the bits r + 2s + 4t of their place in the unit cube; a smaller
kind repeats some. Within any cell, position and values are a polynomial in r, s and t with the
eight terms 1, r, s, rs, t, rt, st and rst. It is VTK's interpolation for each kind.
"""

from __future__ import annotations

import numpy as np

from parablocks.base.types import Array
from parablocks.worklets.jit import inline

TETRAHEDRON, WEDGE, PYRAMID, HEXAHEDRON = range(4)

# For each VTK cell type, its kind and which of its points the corners are. 11 is a voxel.
FROM_VTK = {
    10: (TETRAHEDRON, (0, 1, 2, 2, 3, 3, 3, 3)),
    11: (HEXAHEDRON, (0, 1, 2, 3, 4, 5, 6, 7)),
    12: (HEXAHEDRON, (0, 1, 3, 2, 4, 5, 7, 6)),
    13: (WEDGE, (0, 1, 2, 2, 3, 4, 5, 5)),
    14: (PYRAMID, (0, 1, 3, 2, 4, 4, 4, 4)),
}

# The faces are r = 0, s = 0, t = 0, and then the opposite or slanted ones. These are their corners.
_FACES = {
    TETRAHEDRON: ("024", "014", "012", "124", "", ""),
    WEDGE: ("0246", "0145", "012", "1256", "", "456"),
    PYRAMID: ("024", "014", "0123", "134", "234", ""),
    HEXAHEDRON: ("0246", "0145", "0123", "1357", "2367", "4567"),
}
FACE_CORNERS = np.array(
    [[[int(corner) for corner in face.ljust(4, "8")] for face in _FACES[kind]] for kind in range(4)]
)  # 8 is no corner

# A cell's record is one line of the processor's cache: 16 int32, its corners first.
NEIGHBOURS = 8  # across each face: a cell, OPEN or NO_FACE
KIND = 14  # and CONTESTED
SOURCE = 15  # its row in the mesh's cell arrays
RECORD = 16

OPEN, NO_FACE = -1, -2
CONTESTED = 4  # another cell may overlap it

Terms = tuple[float, float, float, float, float, float, float, float]


@inline
def terms_of(
    values: Array, corners: Array, first: int, kind: int, stride: int, offset: int
) -> Terms:
    """The factors of the eight terms, for one component. The corners are from ``first``."""
    v0 = np.float64(values[corners[first] * stride + offset])
    r = values[corners[first + 1] * stride + offset] - v0
    s = values[corners[first + 2] * stride + offset] - v0
    v4 = np.float64(values[corners[first + 4] * stride + offset])
    rs = rt = st = rst = 0.0
    if kind != TETRAHEDRON:
        upper_r = values[corners[first + 5] * stride + offset] - v4
        upper_s = values[corners[first + 6] * stride + offset] - v4
        rt, st = upper_r - r, upper_s - s
        if kind != WEDGE:
            rs = values[corners[first + 3] * stride + offset] - v0 - r - s
            rst = values[corners[first + 7] * stride + offset] - v4 - upper_r - upper_s - rs
    return v0, r, s, rs, v4 - v0, rt, st, rst
