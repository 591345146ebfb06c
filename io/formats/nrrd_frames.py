"""NRRD's measurement frame: the basis in which the components of vectors and tensors are given."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from parablocks.base.types import Floats
from parablocks.io.conversion import BasisChange, MaskAndScale
from parablocks.io.formats.text import TextHeader
from parablocks.io.raw import RawArray

_VECTORS = r"|none|\d?vector|point"  # an axis of no stated kind may be one too
_COVARIANT_VECTORS = r"covariantvector|3gradient|3?normal"
_TENSORS = r"[23]d(masked)?(symmetric)?matrix"


def in_grid_space(header: TextHeader, stored: RawArray, axis: int, kind: str) -> RawArray:
    """``stored`` with its components, which lie along ``axis``, turned into the grid's space.

    ``kind`` is that of the axis, without case and punctuation. Lists and colours stay as they are.
    """
    if not header.has("measurement frame"):
        return stored
    frame = _frame(header)
    if np.isnan(frame).all() or np.array_equal(frame, np.eye(len(frame))):
        return stored
    if not np.isfinite(frame).all() or np.linalg.matrix_rank(frame) < len(frame):
        raise header.fault(("measurement frame",), "vectors that span the space")
    count = stored.shape[axis]
    if re.fullmatch(_TENSORS, kind):
        matrix = _for_tensors(frame, "masked" in kind, "symmetric" in kind)
        if len(matrix) != count:
            raise header.fault(("measurement frame",), "the dimension of the tensors")
    elif re.fullmatch(_VECTORS, kind) and count == len(frame):
        matrix = frame
    elif re.fullmatch(_COVARIANT_VECTORS, kind) and count == len(frame):
        matrix = np.asarray(np.linalg.inv(frame).T, float)
    else:
        return stored
    change = BasisChange(axis, tuple(map(tuple, matrix.tolist())))
    dtype = np.result_type(stored.dtype, np.float32)
    return replace(stored, dtype=dtype, conversion=MaskAndScale(stored.dtype, change=change))


def _frame(header: TextHeader) -> Floats:
    """The header lists the columns of the matrix."""
    count = header.text("measurement frame").count("(")
    if not count:
        raise header.fault(("measurement frame",), "vectors such as (1,0,0)")
    return np.reshape(header.reals(count * count, "measurement frame"), (count, count)).T


def _for_tensors(frame: Floats, is_masked: bool, is_symmetric: bool) -> Floats:
    """The matrix that takes the stored components of a tensor T to those of frame T frame'."""
    size = len(frame)
    places = [(i, j) for i in range(size) for j in range(i if is_symmetric else 0, size)]
    first = 1 if is_masked else 0  # the mask comes before the components, and stays as it is
    matrix = np.eye(first + len(places))
    for column, (i, j) in enumerate(places, first):
        unit = np.zeros((size, size))
        unit[i, j] = 1
        if is_symmetric:
            unit[j, i] = 1
        turned = frame @ unit @ frame.T
        matrix[first:, column] = [turned[place] for place in places]
    return matrix
