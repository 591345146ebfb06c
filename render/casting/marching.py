"""Marching packets of rays through a block, and adding what they meet to the picture.

The picture has, for each packet, a pack each of premultiplied red, green and blue, and of the share
of light that still passes: the transmittance. A sample belongs to the block with its cell.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Floats
from parablocks.render.casting.rays import RayGrid, Triple, along, crossing, rays_of
from parablocks.render.casting.transfer import ENTRIES
from parablocks.render.casting.voxels import BRICK, Voxels
from parablocks.worklets import singles
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import PACK, Mask, lane_bits, multiply_add, where
from parablocks.worklets.singles import Places, Singles, gather, gather_pairs, singles_of, truncated

# A ray ends once less light passes, which is too little to change a pixel by a level.
OPAQUE = 1 / 300

_FLAT = 1e-2  # a gradient, in table entries per step, below which there is no surface to shade
_SLACK = 0.01  # cells by which a leap stops short, for the sake of rounding

_Pair = tuple[Singles, Singles]


class Shading(NamedTuple):
    """The ``entries`` of a ``LookupTable``, and the shares of a ``Lighting``.

    ``metric`` turns a gradient in the rays' coordinates into one per step in space.
    """

    entries: NDArray[np.float32]
    is_shaded: bool
    ambient: float
    diffuse: float
    specular: float
    metric: Floats


@inline
def _blend(a: Singles, b: Singles, share: Singles) -> Singles:
    return multiply_add(b - a, share, a)


@inline
def _blend_four(a: Singles, b: Singles, c: Singles, d: Singles, s: Singles, t: Singles) -> Singles:
    return _blend(_blend(a, b, s), _blend(c, d, s), t)


@inline
def _locate(voxels: Voxels, axis: int, at: Singles) -> tuple[Singles, Singles, Singles]:
    """The cell along one axis, how far through it the samples are, and its width."""
    cells = voxels.cells[axis]
    if voxels.is_uniform:
        cell = min(max(np.floor(at), 0), cells - 1)
        return cell, at - cell, singles_of(1)
    ticks, cell, stride = raw(voxels.ticks[axis]), singles_of(0), 1
    while 2 * stride < cells:
        stride *= 2
    while stride:
        further = min(cell + stride, cells - 1)
        cell = where(gather(ticks, 0, truncated(further)) <= at, further, cell)
        stride >>= 1
    low, high = gather_pairs(ticks, 0, truncated(cell))
    width = max(high - low, 1e-20)
    return cell, (at - low) / width, width


@inline
def _place(array: NDArray[np.float32], x: Singles, y: Singles, z: Singles) -> Places:
    place: Places = (truncated(z) * array.shape[1] + truncated(y)) * array.shape[2] + truncated(x)
    return place


@inline
def _steps_within(brick: Singles, leap: Singles, at: Singles, inverse_step: Singles) -> Singles:
    """Along one axis, how many steps stay among the bricks that are nearer than ``leap``."""
    below, above = (brick + 1 - leap) * BRICK + _SLACK, (brick + leap) * BRICK - _SLACK
    return (where(inverse_step > 0, above, below) - at) * inverse_step


@inline
def _slope(before: Singles, low: Singles, high: Singles, after: Singles, share: Singles) -> Singles:
    """Interpolate between the central differences at two neighbouring points."""
    return 0.5 * _blend(high - before, after - low, share)


@inline
def _gradient(voxels: Voxels, place: Places, corners: tuple[_Pair, ...], shares: Triple) -> Triple:
    """The gradient at the samples. ``corners`` are the cell's four pairs along x, with y faster."""
    values, (fx, fy, fz), (a, b, c, d) = raw(voxels.values), shares, corners
    dy, dz = voxels.values.shape[2], voxels.values.shape[2] * voxels.values.shape[1]
    before = _yz_blend(values, -1, dy, dz, place, fy, fz)
    after = _yz_blend(values, 2, dy, dz, place, fy, fz)
    low = _blend_four(a[0], b[0], c[0], d[0], fy, fz)
    gx = _slope(before, low, _blend_four(a[1], b[1], c[1], d[1], fy, fz), after, fx)

    before = _x_blend(values, -dy, dz, place, fx, fz)
    after = _x_blend(values, 2 * dy, dz, place, fx, fz)
    low = _blend_four(a[0], a[1], c[0], c[1], fx, fz)
    gy = _slope(before, low, _blend_four(b[0], b[1], d[0], d[1], fx, fz), after, fy)

    before = _x_blend(values, -dz, dy, place, fx, fy)
    after = _x_blend(values, 2 * dz, dy, place, fx, fy)
    low = _blend_four(a[0], a[1], b[0], b[1], fx, fy)
    return gx, gy, _slope(before, low, _blend_four(c[0], c[1], d[0], d[1], fx, fy), after, fz)


@inline
def _yz_blend(
    values: Pointer, shift: int, dy: int, dz: int, place: Places, fy: Singles, fz: Singles
) -> Singles:
    """Interpolate in the square across x that lies ``shift`` from the cell's corner."""
    a, b = gather(values, shift, place), gather(values, shift + dy, place)
    c, d = gather(values, shift + dz, place), gather(values, shift + dy + dz, place)
    return _blend_four(a, b, c, d, fy, fz)


@inline
def _x_blend(
    values: Pointer, shift: int, rise: int, place: Places, fx: Singles, up: Singles
) -> Singles:
    """Interpolate in the square that spans x and the axis whose stride is ``rise``."""
    low, high = gather_pairs(values, shift, place), gather_pairs(values, shift + rise, place)
    return _blend_four(low[0], low[1], high[0], high[1], fx, up)


@inline
def _dot(a: Triple, x: Singles, y: Singles, z: Singles) -> Singles:
    return multiply_add(a[0], x, multiply_add(a[1], y, a[2] * z))


@inline
def _headlight(shading: Shading, gradient: Triple, step: Triple) -> tuple[Singles, Singles]:
    """The share of its colour that a sample shows under a headlight, and its highlight."""
    m = shading.metric
    x, y = _dot(gradient, m[0, 0], m[0, 1], m[0, 2]), _dot(gradient, m[1, 0], m[1, 1], m[1, 2])
    z = _dot(gradient, m[2, 0], m[2, 1], m[2, 2])
    steepness = np.sqrt(_dot((x, y, z), x, y, z))
    facing = np.abs(_dot(gradient, step[0], step[1], step[2]))
    is_known, inverse = steepness < np.inf, 1 / (steepness + _FLAT)
    gloss = where(is_known, facing * inverse, 0)
    for _ in range(4):
        gloss = gloss * gloss
    diffuse = where(is_known, (facing + _FLAT) * inverse, 1)
    return multiply_add(diffuse, shading.diffuse, shading.ambient), gloss * shading.specular


@inline
def _added(light: Singles, weight: Singles, level: Places, shade: _Pair) -> Singles:
    shaded = multiply_add(singles.converted(level & 255), shade[0], shade[1])
    return multiply_add(weight, min(shaded, 1), light)


@inline
def _march(
    voxels: Voxels, shading: Shading, start: Triple, step: Triple, span: _Pair, opaque: Singles
) -> tuple[Singles, Singles, Singles, Singles]:
    """Composite each ray's ``span`` of samples, until the transmittance falls to ``opaque``."""
    n, end = span
    red, green, blue, transmittance = singles_of(0), singles_of(0), singles_of(0), singles_of(1)
    first, last, finest = voxels.first, voxels.last, voxels.finest
    inverse_step = finest[0] / step[0], finest[1] / step[1], finest[2] / step[2]
    values, (_, height, width) = raw(voxels.values), voxels.values.shape
    active: Mask = (n < end) & (transmittance > opaque)
    while lane_bits(active):
        at = along(start, step, n)
        x, fx, wx = _locate(voxels, 0, at[0])
        y, fy, wy = _locate(voxels, 1, at[1])
        z, fz, wz = _locate(voxels, 2, at[2])
        own = active & (x >= first[0]) & (x <= last[0]) & (y >= first[1]) & (y <= last[1])
        own &= (z >= first[2]) & (z <= last[2])
        x, y = where(own, x - first[0], 0), where(own, y - first[1], 0)
        z = where(own, z - first[2], 0)

        i, j, k = np.floor(x * (1 / BRICK)), np.floor(y * (1 / BRICK)), np.floor(z * (1 / BRICK))
        leap = gather(raw(voxels.leaps), 0, _place(voxels.leaps, i, j, k))
        leaps, samples = own & (leap > 0), own & (leap == 0)
        n += 1
        if lane_bits(leaps):
            steps = _steps_within(i, leap, x + fx, inverse_step[0])
            steps = min(steps, _steps_within(j, leap, y + fy, inverse_step[1]))
            steps = min(steps, _steps_within(k, leap, z + fz, inverse_step[2]))
            n += where(leaps, max(np.floor(steps), 0), 0)

        if lane_bits(samples):
            place = _place(voxels.values, x + 1, y + 1, z + 1)
            a, b = gather_pairs(values, 0, place), gather_pairs(values, width, place)
            c = gather_pairs(values, height * width, place)
            d = gather_pairs(values, height * width + width, place)
            below = _blend_four(a[0], a[1], b[0], b[1], fx, fy)
            value = _blend(below, _blend_four(c[0], c[1], d[0], d[1], fx, fy), fz)
            entry = truncated(min(max(value, 0), ENTRIES - 1))
            opacity, colour = gather_pairs(raw(shading.entries), 0, entry + entry)
            samples &= (opacity > 0) & (np.abs(value) < np.inf)

            if lane_bits(samples):
                shade = singles_of(1 / 255), singles_of(0)
                if shading.is_shaded:
                    gradient = _gradient(voxels, place, (a, b, c, d), (fx, fy, fz))
                    if not voxels.is_uniform:
                        gradient = gradient[0] / wx, gradient[1] / wy, gradient[2] / wz
                    share, gloss = _headlight(shading, gradient, step)
                    shade = share * (1 / 255), gloss
                weight, levels = where(samples, transmittance * opacity, 0), truncated(colour)
                red = _added(red, weight, levels >> 16, shade)
                green = _added(green, weight, levels >> 8, shade)
                blue = _added(blue, weight, levels, shade)
                transmittance -= weight
        active = (n < end) & (transmittance > opaque)
    return red, green, blue, transmittance


@kernel
def cast(
    begin: int,
    end: int,
    view: RayGrid,
    voxels: Voxels,
    shading: Shading,
    travel: tuple[int, int],
    picture: NDArray[np.float32],
) -> None:
    """Add a block to the picture, for the packets from ``begin`` to ``end``.

    Blocks follow each other as ``travel`` says: along an axis of x, y, z, and with a sign. A ray
    that goes the other way meets them from back to front.
    """
    pixels = raw(picture)
    for packet in range(begin, end):
        start, step, count = rays_of(view, packet)
        enters, leaves = crossing(start, step, voxels.low, voxels.high)
        first, last = max(np.floor(enters), 0), min(leaves + 1, count)
        if not lane_bits(first < last):
            continue
        at = as_int(4 * PACK * packet)
        passed, is_behind = singles.load(pixels, at + 3 * PACK), step[travel[0]] * travel[1] > 0
        opaque = OPAQUE / where(is_behind, passed, 1)
        found = _march(voxels, shading, start, step, (first, last), opaque)
        for channel in range(3):
            old, new = singles.load(pixels, at + channel * PACK), found[channel]
            both = where(is_behind, old + passed * new, new + found[3] * old)
            singles.store(pixels, at + channel * PACK, both)
        singles.store(pixels, at + 3 * PACK, passed * found[3])
