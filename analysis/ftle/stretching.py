"""The largest stretching of a flow map, from differences between neighbouring end points."""

from __future__ import annotations

import math

import numpy as np

from parablocks.base.types import Flags, Floats, Indices
from parablocks.worklets.jit import inline, kernel

Index = tuple[int, int, int]  # k, j, i
Vector = tuple[float, float, float]
Move = tuple[Vector, Vector]  # a step at the start, and what has become of it at the end


@kernel
def stretching(
    begin: int, end: int, ends: Floats, first: Indices, to_index: Floats, out: Floats
) -> None:
    """Fill rows of ``out`` with the logarithm of the Cauchy-Green tensor's largest eigenvalue.

    ``out`` starts at the index ``first`` of ``ends``, both in z, y, x order.
    ``to_index`` takes a vector to steps along i, j and k; its row for a flat axis is 0.
    """
    for row in range(begin, end):
        k, j = row // out.shape[1], row % out.shape[1]
        for i in range(out.shape[2]):
            here = k + first[0], j + first[1], i + first[2]
            a = _difference(ends, ends, here, 2)
            b = _difference(ends, ends, here, 1)
            c = _difference(ends, ends, here, 0)
            by_x = _combined(a, b, c, to_index, 0)
            by_y = _combined(a, b, c, to_index, 1)
            by_z = _combined(a, b, c, to_index, 2)
            out[k, j, i] = _log_stretch(by_x, by_y, by_z, ends[(*here, 0)])


@kernel
def stretching_in_space(
    begin: int, end: int, starts: Floats, ends: Floats, first: Indices, spans: Flags, out: Floats
) -> None:
    """As ``stretching``, for ``starts`` that lie on a curved grid, such as one on a sphere.

    Gram-Schmidt makes the differences between starts orthonormal. The same steps, done to the
    differences between ends, give the gradient. ``spans`` says which of i, j and k are not flat.
    """
    nothing = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for row in range(begin, end):
        k, j = row // out.shape[1], row % out.shape[1]
        for i in range(out.shape[2]):
            here = k + first[0], j + first[1], i + first[2]
            a = _move(starts, ends, here, 2) if spans[0] else nothing
            b = _move(starts, ends, here, 1) if spans[1] else nothing
            c = _move(starts, ends, here, 0) if spans[2] else nothing
            a = _normalised(a)
            b = _normalised(_without(b, a))
            c = _normalised(_without(_without(c, a), b))
            out[k, j, i] = _log_stretch(a[1], b[1], c[1], ends[(*here, 0)])


@inline
def _log_stretch(a: Vector, b: Vector, c: Vector, end_x: float) -> float:
    """The stretching by a gradient with these columns; NaN if the particle has no end."""
    return np.nan if math.isnan(end_x) else np.log(_largest_eigenvalue(a, b, c))


@inline
def _move(starts: Floats, ends: Floats, here: Index, axis: int) -> Move:
    return _difference(starts, ends, here, axis), _difference(ends, ends, here, axis)


@inline
def _without(move: Move, unit: Move) -> Move:
    """What is left of ``move`` without its part along ``unit``."""
    part = _dot(move[0], unit[0])
    return _added(move[0], -part, unit[0]), _added(move[1], -part, unit[1])


@inline
def _normalised(move: Move) -> Move:
    """A move without length, as round a pole or along an axis of pressure, becomes 0."""
    length, zero = np.sqrt(_dot(move[0], move[0])), (0.0, 0.0, 0.0)
    scale = 1 / length if length != 0 else 0.0
    return _added(zero, scale, move[0]), _added(zero, scale, move[1])


@inline
def _added(a: Vector, factor: float, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inline
def _difference(places: Floats, ends: Floats, here: Index, axis: int) -> Vector:
    """The change per step of the index: central, or one-sided beside an edge or a NaN end."""
    k, j, i = here
    dk, dj, di = int(axis == 0), int(axis == 1), int(axis == 2)
    down = int(here[axis] > 0 and not math.isnan(ends[k - dk, j - dj, i - di, 0]))
    up = int(here[axis] + 1 < ends.shape[axis] and not math.isnan(ends[k + dk, j + dj, i + di, 0]))
    low = places[k - dk * down, j - dj * down, i - di * down]
    high = places[k + dk * up, j + dj * up, i + di * up]
    steps = float(down + up)
    return (high[0] - low[0]) / steps, (high[1] - low[1]) / steps, (high[2] - low[2]) / steps


@inline
def _combined(a: Vector, b: Vector, c: Vector, to_index: Floats, axis: int) -> Vector:
    """The derivative along x, y or z. A difference that has no weight may be NaN."""
    x = y = z = 0.0
    for n, (u, v, w) in enumerate((a, b, c)):
        weight = to_index[n, axis]
        if weight:
            x, y, z = x + weight * u, y + weight * v, z + weight * w
    return x, y, z


@inline
def _largest_eigenvalue(a: Vector, b: Vector, c: Vector) -> float:
    """The largest eigenvalue of the Cauchy-Green tensor of a gradient with these columns."""
    xx, yy, zz, xy, xz, yz = _dot(a, a), _dot(b, b), _dot(c, c), _dot(a, b), _dot(a, c), _dot(b, c)
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    if not spread > 1e-100:
        return float(mean + spread)
    xx, yy, zz = xx / spread, yy / spread, zz / spread
    xy, xz, yz = xy / spread, xz / spread, yz / spread
    cosine = (xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)) / 2
    return float(mean + 2 * spread * np.cos(np.arccos(min(max(cosine, -1.0), 1.0)) / 3))


@inline
def _dot(a: Vector, b: Vector) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
