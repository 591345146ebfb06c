"""The largest stretching of a flow map, from differences between neighbouring end points."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from parablocks.analysis.worklets.jit import inline, kernel


@kernel
def exponents(
    begin: int, end: int, ends: Any, first: Any, to_index: Any, duration: float, out: Any
) -> None:
    """Fill rows of ``out``, which starts at the index ``first`` of ``ends``, both in z, y, x order.

    ``to_index`` takes a vector to steps along i, j and k; its row for a flat axis is 0.
    """
    for row in range(begin, end):
        k, j = row // out.shape[1], row % out.shape[1]
        for i in range(out.shape[2]):
            here = k + first[0], j + first[1], i + first[2]
            a, b, c = (
                _difference(ends, here, 2),
                _difference(ends, here, 1),
                _difference(ends, here, 0),
            )
            columns = (
                _combined(a, b, c, to_index, 0),
                _combined(a, b, c, to_index, 1),
                _combined(a, b, c, to_index, 2),
            )
            largest = (
                _largest_eigenvalue(*columns) if ends[(*here, 0)] == ends[(*here, 0)] else np.nan
            )
            out[k, j, i] = np.log(largest) / (2 * duration)


@inline
def _difference(ends: Any, here: Any, axis: int) -> tuple[float, float, float]:
    """For one step of the index: central, or one-sided beside an edge or a NaN."""
    k, j, i = here
    dk, dj, di = int(axis == 0), int(axis == 1), int(axis == 2)
    down = int(here[axis] > 0 and not math.isnan(ends[k - dk, j - dj, i - di, 0]))
    up = int(here[axis] + 1 < ends.shape[axis] and not math.isnan(ends[k + dk, j + dj, i + di, 0]))
    low = ends[k - dk * down, j - dj * down, i - di * down]
    high = ends[k + dk * up, j + dj * up, i + di * up]
    steps = float(down + up)
    return (high[0] - low[0]) / steps, (high[1] - low[1]) / steps, (high[2] - low[2]) / steps


@inline
def _combined(a: Any, b: Any, c: Any, to_index: Any, axis: int) -> tuple[float, float, float]:
    """The derivative along x, y or z. A difference that has no weight may be NaN."""
    x = y = z = 0.0
    for n, (u, v, w) in enumerate((a, b, c)):
        weight = to_index[n, axis]
        if weight:
            x, y, z = x + weight * u, y + weight * v, z + weight * w
    return x, y, z


@inline
def _largest_eigenvalue(a: Any, b: Any, c: Any) -> float:
    """That of the Cauchy-Green tensor of the gradient with these columns, in closed form."""
    xx, yy, zz, xy, xz, yz = _dot(a, a), _dot(b, b), _dot(c, c), _dot(a, b), _dot(a, c), _dot(b, c)
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if not spread > 1e-100:
        return float(mean + spread)
    xx, yy, zz, xy, xz, yz = (
        xx / spread,
        yy / spread,
        zz / spread,
        xy / spread,
        xz / spread,
        yz / spread,
    )
    cosine = (xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)) / 2
    return float(mean + 2 * spread * np.cos(np.arccos(min(max(cosine, -1.0), 1.0)) / 3))


@inline
def _dot(a: Any, b: Any) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
