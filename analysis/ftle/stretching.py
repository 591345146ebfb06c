"""The largest stretching of a flow map, from differences between neighbouring end points.

The kernels take a pack of points at a time. For that, positions are *framed*: x, y and z lie in
three flat rows, and a border of NaN stands for the neighbours that the block's outer points lack.
A particle without an end has NaN for its x too.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from parablocks.base.types import Flags, Floats
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import (
    PACK,
    Mask,
    Pack,
    load_pack,
    maximum,
    minimum,
    sqrt,
    store_pack,
    where,
)
from parablocks.worklets.threads import for_each

Strides = tuple[int, ...]  # from a framed point to the next along i, j and k; 0 along a flat axis
Vector = tuple[Pack, Pack, Pack]
Move = tuple[Vector, Vector]  # a step at the start, and what has become of it at the end

_GRAIN = 2**10  # packs


def log_stretching(ends: Floats, counts: Flags, flat: Flags, to_index: Floats) -> Floats:
    """The logarithm of the Cauchy-Green tensor's largest eigenvalue, for a uniform grid of starts.

    Args:
        ends, counts: The end of each point, as (z, y, x, 3); and whether that end counts.
        flat: Which of i, j and k have a single point in the whole grid.
        to_index: Takes a vector to steps along i, j and k. Its row for a flat axis is 0.
    """
    frame = _FramedBlock(counts.shape, flat)
    return frame.logarithm_of(_on_lattice, frame.around(ends, counts), to_index)


def log_stretching_in_space(ends: Floats, counts: Flags, flat: Flags, starts: Floats) -> Floats:
    """As ``log_stretching``, for ``starts`` that lie on a curved grid, such as one on a sphere."""
    frame = _FramedBlock(counts.shape, flat)
    return frame.logarithm_of(_in_space, frame.around(ends, counts), frame.around(starts, counts))


class _FramedBlock:
    """Where the points of a block lie in the framed rows."""

    def __init__(self, shape: tuple[int, ...], flat: Flags) -> None:
        borders = [0 if is_flat else 1 for is_flat in flat[::-1]]
        self._shape = _, ny, nx = tuple(n + 2 * b for n, b in zip(shape, borders, strict=True))
        self._inside = tuple(slice(b, b + n) for n, b in zip(shape, borders, strict=True))
        self._strides = borders[2], borders[1] * nx, borders[0] * nx * ny
        self._size = math.prod(self._shape)

    def around(self, positions: Floats, counts: Flags) -> Floats:
        rows = np.zeros((3, self._size + PACK))
        rows[0] = np.nan
        for axis in range(3):
            self._points_in(rows[axis])[...] = positions[..., axis]
        self._points_in(rows[0])[~counts] = np.nan
        return rows

    def logarithm_of(self, stretching: Callable[..., None], *arguments: Floats) -> Floats:
        out = np.ones(self._size + PACK)
        packs = -(-(self._size - 2 * max(self._strides)) // PACK)
        for_each(stretching, packs, *arguments, self._strides, out, grain=_GRAIN)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._points_in(np.log(out, out=out))

    def _points_in(self, row: Floats) -> Floats:
        return row[: self._size].reshape(self._shape)[self._inside]


@kernel
def _on_lattice(
    begin: int, end: int, ends: Floats, to_index: Floats, strides: Strides, out: Floats
) -> None:
    for pack in range(begin, end):
        here = max(strides) + pack * PACK
        a = _difference(ends, ends, here, strides[0])
        b = _difference(ends, ends, here, strides[1])
        c = _difference(ends, ends, here, strides[2])
        by_x = _combined(a, b, c, to_index, 0)
        by_y = _combined(a, b, c, to_index, 1)
        by_z = _combined(a, b, c, to_index, 2)
        store_pack(raw(out), here, _stretch(by_x, by_y, by_z, load_pack(raw(ends), here)))


@kernel
def _in_space(
    begin: int, end: int, ends: Floats, starts: Floats, strides: Strides, out: Floats
) -> None:
    """Gram-Schmidt makes the differences between starts orthonormal. The same steps, done to the
    differences between ends, give the gradient."""
    for pack in range(begin, end):
        here = max(strides) + pack * PACK
        a = _normalised(_move(starts, ends, here, strides[0]))
        b = _normalised(_without(_move(starts, ends, here, strides[1]), a))
        c = _normalised(_without(_without(_move(starts, ends, here, strides[2]), a), b))
        store_pack(raw(out), here, _stretch(a[1], b[1], c[1], load_pack(raw(ends), here)))


@inline
def _stretch(a: Vector, b: Vector, c: Vector, end_x: Pack) -> Pack:
    """The stretching by a gradient with these columns; NaN if the particle has no end."""
    return where(end_x == end_x, _largest_eigenvalue(a, b, c), np.nan)


@inline
def _move(starts: Floats, ends: Floats, here: int, stride: int) -> Move:
    return _difference(starts, ends, here, stride), _difference(ends, ends, here, stride)


@inline
def _without(move: Move, unit: Move) -> Move:
    """What is left of ``move`` without its part along ``unit``."""
    part = 0 - _dot(move[0], unit[0])
    return _added(move[0], part, unit[0]), _added(move[1], part, unit[1])


@inline
def _normalised(move: Move) -> Move:
    """A move without length, as round a pole or along an axis of pressure, becomes 0."""
    length = sqrt(_dot(move[0], move[0]))
    scale = where(length == 0, 0, 1 / length)
    return _scaled(scale, move[0]), _scaled(scale, move[1])


@inline
def _scaled(factor: Pack, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inline
def _added(a: Vector, factor: Pack, b: Vector) -> Vector:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inline
def _difference(places: Floats, ends: Floats, here: int, stride: int) -> Vector:
    """The change per step of the index: central, or one-sided beside a point without an end."""
    below, above = load_pack(raw(ends), here - stride), load_pack(raw(ends), here + stride)
    has_below, has_above = below == below, above == above
    per_step = where(has_below & has_above, 0.5, where(has_below | has_above, 1, np.nan))
    own = _vector_at(places, here)
    low = _either(has_below, _vector_at(places, here - stride), own)
    high = _either(has_above, _vector_at(places, here + stride), own)
    return _scaled(per_step, _added(high, -1.0, low))


@inline
def _vector_at(places: Floats, here: int) -> Vector:
    rows, size = raw(places), places.shape[1]
    return load_pack(rows, here), load_pack(rows, here + size), load_pack(rows, here + 2 * size)


@inline
def _either(mask: Mask, a: Vector, b: Vector) -> Vector:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def _combined(a: Vector, b: Vector, c: Vector, to_index: Floats, axis: int) -> Vector:
    """The derivative along x, y or z."""
    return _added(_added(_scaled(to_index[0, axis], a), to_index[1, axis], b), to_index[2, axis], c)


@inline
def _largest_eigenvalue(a: Vector, b: Vector, c: Vector) -> Pack:
    """The largest eigenvalue of the Cauchy-Green tensor of a gradient with these columns."""
    xx, yy, zz, xy, xz, yz = _dot(a, a), _dot(b, b), _dot(c, c), _dot(a, b), _dot(a, c), _dot(b, c)
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = sqrt((xx * xx + yy * yy + zz * zz + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    xx, yy, zz = _scaled(1 / spread, (xx, yy, zz))
    xy, xz, yz = _scaled(1 / spread, (xy, xz, yz))
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    return mean + spread * where(spread > 1e-100, _largest_root(determinant), 1)


@inline
def _largest_root(determinant: Pack) -> Pack:
    """That of t³ - 3t = ``determinant``, which lies from -2 to 2.

    With t = 1 + w it is w²(w + 3) = q. The first guess is within 0.5%, so three of Newton's steps
    reach the last bit, in far less time than the usual cosine of a third of an arc cosine.
    """
    q = minimum(maximum(determinant + 2, 1e-100), 4)
    w = sqrt(q / (3 + sqrt(q) / 2))
    for _ in range(3):
        w = (w * w * (2 * w + 3) + q) / (3 * w * (w + 2))
    return 1 + w


@inline
def _dot(a: Vector, b: Vector) -> Pack:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
