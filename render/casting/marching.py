"""Marching packets of rays through a block, and adding what they meet to the picture.

The picture has, for each packet, a pack each of premultiplied red, green and blue, and of the share
of light that still passes. A sample belongs to the block that has its cell.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from parablocks.render.casting.rays import Triple, View, along, crossing, rays_of
from parablocks.render.casting.transfer import ENTRIES
from parablocks.render.casting.voxels import BRICK, Voxels
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.lanes import PACK, Mask, lane_bits, multiply_add, where
from parablocks.worklets.singles import (
    Places,
    Singles,
    converted,
    gather,
    gather_pairs,
    load,
    singles_of,
    store,
    truncated,
)

# A ray ends once less light passes, which is too little to change a pixel by a level.
DARK = 1 / 300

_FLAT = 1e-2  # a gradient, in table entries per step, below which there is no surface to shade
_SLACK = 0.01  # cells by which a leap stops short, for the sake of rounding


class Look(NamedTuple):
    """``entries`` has pairs: the opacity of a step, and the colour as one whole number.

    ``metric`` turns a gradient in the rays' coordinates into one per step in space.
    """

    entries: Any
    is_shaded: bool
    ambient: float
    diffuse: float
    specular: float
    metric: Any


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
def _place(array: Any, x: Singles, y: Singles, z: Singles) -> Places:
    return (truncated(z) * array.shape[1] + truncated(y)) * array.shape[2] + truncated(x)


@inline
def _steps_within(brick: Singles, leap: Singles, at: Singles, slowness: Singles) -> Singles:
    """Along one axis, how many steps stay among the bricks that are nearer than ``leap``."""
    below, above = (brick + 1 - leap) * BRICK + _SLACK, (brick + leap) * BRICK - _SLACK
    return (where(slowness > 0, above, below) - at) * slowness


@inline
def _slope(before: Singles, low: Singles, high: Singles, after: Singles, share: Singles) -> Singles:
    """Between the central differences at two neighbouring points."""
    return 0.5 * _blend(high - before, after - low, share)


@inline
def _gradient(voxels: Voxels, place: Places, corners: Any, shares: Triple) -> Triple:
    """``corners`` has the cell's four pairs along x, with y the faster."""
    values, (fx, fy, fz), (a, b, c, d) = raw(voxels.values), shares, corners
    dy, dz = voxels.values.shape[2], voxels.values.shape[2] * voxels.values.shape[1]
    before, after = (
        _face(values, -1, dy, dz, place, fy, fz),
        _face(values, 2, dy, dz, place, fy, fz),
    )
    low = _blend_four(a[0], b[0], c[0], d[0], fy, fz)
    gx = _slope(before, low, _blend_four(a[1], b[1], c[1], d[1], fy, fz), after, fx)

    before, after = _wall(values, -dy, dz, place, fx, fz), _wall(values, 2 * dy, dz, place, fx, fz)
    low = _blend_four(a[0], a[1], c[0], c[1], fx, fz)
    gy = _slope(before, low, _blend_four(b[0], b[1], d[0], d[1], fx, fz), after, fy)

    before, after = _wall(values, -dz, dy, place, fx, fy), _wall(values, 2 * dz, dy, place, fx, fy)
    low = _blend_four(a[0], a[1], b[0], b[1], fx, fy)
    return gx, gy, _slope(before, low, _blend_four(c[0], c[1], d[0], d[1], fx, fy), after, fz)


@inline
def _face(
    values: Any, shift: int, dy: int, dz: int, place: Places, fy: Singles, fz: Singles
) -> Singles:
    """Within the square across x that lies ``shift`` from the cell's corner."""
    a, b = gather(values, shift, place), gather(values, shift + dy, place)
    c, d = gather(values, shift + dz, place), gather(values, shift + dy + dz, place)
    return _blend_four(a, b, c, d, fy, fz)


@inline
def _wall(values: Any, shift: int, rise: int, place: Places, fx: Singles, up: Singles) -> Singles:
    """Within the square that spans x and the axis whose stride is ``rise``."""
    low, high = gather_pairs(values, shift, place), gather_pairs(values, shift + rise, place)
    return _blend_four(low[0], low[1], high[0], high[1], fx, up)


@inline
def _dot(a: Triple, x: Any, y: Any, z: Any) -> Singles:
    return multiply_add(a[0], x, multiply_add(a[1], y, a[2] * z))


@inline
def _lit(look: Look, gradient: Triple, pace: Triple) -> tuple[Singles, Singles]:
    """The share of its colour that a sample shows under a headlight, and its highlight."""
    m = look.metric
    x, y = _dot(gradient, m[0, 0], m[0, 1], m[0, 2]), _dot(gradient, m[1, 0], m[1, 1], m[1, 2])
    z = _dot(gradient, m[2, 0], m[2, 1], m[2, 2])
    steepness = np.sqrt(_dot((x, y, z), x, y, z))
    facing = np.abs(_dot(gradient, pace[0], pace[1], pace[2]))
    is_known, inverse = steepness < np.inf, 1 / (steepness + _FLAT)
    gloss = where(is_known, facing * inverse, 0)
    for _ in range(4):
        gloss = gloss * gloss
    diffuse = where(is_known, (facing + _FLAT) * inverse, 1)
    return multiply_add(diffuse, look.diffuse, look.ambient), gloss * look.specular


@inline
def _added(light: Singles, weight: Singles, level: Places, shade: Any) -> Singles:
    return multiply_add(
        weight, min(multiply_add(converted(level & 255), shade[0], shade[1]), 1), light
    )


@inline
def _march(
    voxels: Voxels, look: Look, start: Triple, pace: Triple, n: Singles, end: Singles, dark: Singles
) -> tuple[Singles, Singles, Singles, Singles]:
    """What the samples from ``n`` to ``end`` add up to, until no more than ``dark`` passes."""
    red, green, blue, passing = singles_of(0), singles_of(0), singles_of(0), singles_of(1)
    first, last, finest = voxels.first, voxels.last, voxels.finest
    slowness = finest[0] / pace[0], finest[1] / pace[1], finest[2] / pace[2]
    values, (_, height, width) = raw(voxels.values), voxels.values.shape
    going: Mask = (n < end) & (passing > dark)
    while lane_bits(going):
        at = along(start, pace, n)
        x, fx, wx = _locate(voxels, 0, at[0])
        y, fy, wy = _locate(voxels, 1, at[1])
        z, fz, wz = _locate(voxels, 2, at[2])
        own = going & (x >= first[0]) & (x <= last[0]) & (y >= first[1]) & (y <= last[1])
        own &= (z >= first[2]) & (z <= last[2])
        x, y, z = (
            where(own, x - first[0], 0),
            where(own, y - first[1], 0),
            where(own, z - first[2], 0),
        )

        i, j, k = np.floor(x * (1 / BRICK)), np.floor(y * (1 / BRICK)), np.floor(z * (1 / BRICK))
        leap = gather(raw(voxels.leaps), 0, _place(voxels.leaps, i, j, k))
        leaps, samples = own & (leap > 0), own & (leap == 0)
        n += 1
        if lane_bits(leaps):
            steps = _steps_within(i, leap, x + fx, slowness[0])
            steps = min(steps, _steps_within(j, leap, y + fy, slowness[1]))
            steps = min(steps, _steps_within(k, leap, z + fz, slowness[2]))
            n += where(leaps, max(np.floor(steps), 0), 0)

        if lane_bits(samples):
            place = _place(voxels.values, x + 1, y + 1, z + 1)
            a, b = gather_pairs(values, 0, place), gather_pairs(values, width, place)
            c = gather_pairs(values, height * width, place)
            d = gather_pairs(values, height * width + width, place)
            below = _blend_four(a[0], a[1], b[0], b[1], fx, fy)
            value = _blend(below, _blend_four(c[0], c[1], d[0], d[1], fx, fy), fz)
            entry = truncated(min(max(value, 0), ENTRIES - 1))
            opacity, colour = gather_pairs(raw(look.entries), 0, entry + entry)
            samples &= (opacity > 0) & (np.abs(value) < np.inf)

            if lane_bits(samples):
                shade = singles_of(1 / 255), singles_of(0)
                if look.is_shaded:
                    gradient = _gradient(voxels, place, (a, b, c, d), (fx, fy, fz))
                    if not voxels.is_uniform:
                        gradient = gradient[0] / wx, gradient[1] / wy, gradient[2] / wz
                    share, gloss = _lit(look, gradient, pace)
                    shade = share * (1 / 255), gloss
                weight, levels = where(samples, passing * opacity, 0), truncated(colour)
                red = _added(red, weight, levels >> 16, shade)
                green = _added(green, weight, levels >> 8, shade)
                blue = _added(blue, weight, levels, shade)
                passing -= weight
        going = (n < end) & (passing > dark)
    return red, green, blue, passing


@kernel
def cast(
    begin: int, end: int, view: View, voxels: Voxels, look: Look, travel: Any, picture: Any
) -> None:
    """Blocks follow each other as ``travel`` says: along an axis of x, y, z, and with a sign.

    A ray that goes the other way meets them from back to front.
    """
    pixels = raw(picture)
    for packet in range(begin, end):
        start, pace, count = rays_of(view, packet)
        enters, leaves = crossing(start, pace, voxels.low, voxels.high)
        first, last = max(np.floor(enters), 0), min(leaves + 1, count)
        if not lane_bits(first < last):
            continue
        at = as_int(4 * PACK * packet)
        passed, is_behind = load(pixels, at + 3 * PACK), pace[travel[0]] * travel[1] > 0
        found = _march(voxels, look, start, pace, first, last, DARK / where(is_behind, passed, 1))
        for channel in range(3):
            old, new = load(pixels, at + channel * PACK), found[channel]
            both = where(is_behind, old + passed * new, new + found[3] * old)
            store(pixels, at + channel * PACK, both)
        store(pixels, at + 3 * PACK, passed * found[3])
