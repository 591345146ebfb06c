"""Arrays on a grid as kernels take them: flat memory, with strides."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import as_strided

from parablocks.base.types import Array


def flattened(array: Array) -> tuple[Array, tuple[int, ...]]:
    """The memory under a (z, y, x, component) array, and its x, y, z strides in elements."""
    if not runs_forward(array):
        array = np.array(array, order="C")
    strides = [stride // array.itemsize for stride in array.strides]
    span = 1 + sum((n - 1) * stride for n, stride in zip(array.shape, strides, strict=True))
    return as_strided(array, (span,), (array.itemsize,)), tuple(strides[2::-1])


def runs_forward(array: Array) -> bool:
    """Components lie side by side, and points follow one another upward in memory."""
    size, components = array.itemsize, array.shape[3]
    together = components == 1 or array.strides[3] == size
    return together and all(s >= size * components and s % size == 0 for s in array.strides[:3])
