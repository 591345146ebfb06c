"""The rays of a picture, in the grid's own coordinates: those of its ticks, counted from the first.

A *packet* is the rays of 4 x 4 pixels, one in each lane. A ray is sampled at even steps from where
it enters the volume. Where its samples lie depends on nothing else, so blocks leave no seams.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Floats
from parablocks.comm.box import Index
from parablocks.datamodel.grid import Grid
from parablocks.render.casting.camera import Camera
from parablocks.worklets.intrinsics import raw
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import multiply_add, where
from parablocks.worklets.singles import Singles, load

SIDE = 4  # of a packet

Triple = tuple[Singles, ...]  # x, y and z of each ray
Xyz = tuple[float, ...]
_TINY = 1e-20  # in place of 0, so that it can be divided by


class RayGrid(NamedTuple):
    """Pixel (u, v), counted from the centre, has the ray ``origin + t * heading``.

    Each of the two is ``rows[0] + u * rows[1] + v * rows[2]``. ``t`` is the distance ahead of the
    volume's centre, in steps, and the camera is at ``nearest``. A heading's length in steps is
    that of (1, u * spread, v * spread).
    """

    origin: Floats
    heading: Floats
    nearest: float
    spread: float
    extent: Xyz
    lanes: NDArray[np.float32]  # their u and their v in the first packet
    columns: int  # of packets


def view_of(camera: Camera, grid: Grid, size: tuple[int, int], step: float) -> RayGrid:
    (width, height), (right, up, ahead) = size, camera.axes()
    first, centre = grid.at(np.array([[0.0] * 3, [0.5] * 3]))
    distance = float((centre - camera.position) @ ahead)
    if camera.parallel_scale is None:
        spread = 2 * math.tan(math.radians(camera.view_angle) / 2) / height
        pitch = distance * spread
    else:
        spread, pitch = 0.0, 2 * camera.parallel_scale / height
    origin = np.array([camera.position + distance * ahead - first, pitch * right, pitch * up])
    heading = step * np.array([ahead, spread * right, spread * up])
    to_ticks = np.linalg.inv(grid.basis).T
    origin, heading = origin @ to_ticks / units(grid), heading @ to_ticks / units(grid)
    heading[np.abs(heading) < 1e-12 * np.abs(heading).max(axis=1, keepdims=True)] = 0

    v, u = np.indices((SIDE, SIDE))
    lanes = np.array([u - (width - 1) / 2, (height - 1) / 2 - v], np.float32)
    extent = tuple(float(t[-1] - t[0]) for t in grid.ticks) / units(grid)
    columns = -(-width // SIDE)
    return RayGrid(origin, heading, -distance / step, spread, tuple(extent), lanes, columns)


def units(grid: Grid) -> Floats:
    """The mean distance between ticks along each axis. It is the rays' unit, to suit float32."""
    return np.array([(t[-1] - t[0]) / (len(t) - 1) for t in grid.ticks])


def dependencies(view: RayGrid) -> Index:
    """The sign of the rays' direction along z, y and x. Where they go both ways, that of most."""
    u, v = np.abs(view.lanes[:, 0, 0])
    corners = np.array([(1, i, j) for i, j in itertools.product((-u, u), (-v, v))]) @ view.heading
    signs = np.where(view.heading[0] < 0, -1, 1)
    signs[~corners.any(axis=0)] = 0
    return tuple(signs[::-1].tolist())


@inline
def _at_pixel(rows: Floats, axis: int, u: Singles, v: Singles) -> Singles:
    return multiply_add(u, rows[1, axis], v * rows[2, axis] + rows[0, axis])


@inline
def _never_zero(values: Singles) -> Singles:
    return where(np.abs(values) < _TINY, _TINY, values)


@inline
def _between(start: Singles, step: Singles, low: float, high: float) -> tuple[Singles, Singles]:
    one, other = (low - start) / step, (high - start) / step
    return min(one, other), max(one, other)


@inline
def crossing(start: Triple, step: Triple, low: Xyz, high: Xyz) -> tuple[Singles, Singles]:
    """After how many steps the rays enter a box, and after how many they leave it."""
    x0, x1 = _between(start[0], step[0], low[0], high[0])
    y0, y1 = _between(start[1], step[1], low[1], high[1])
    z0, z1 = _between(start[2], step[2], low[2], high[2])
    return max(max(x0, y0), z0), min(min(x1, y1), z1)


@inline
def along(start: Triple, step: Triple, count: Singles) -> Triple:
    x, y = multiply_add(count, step[0], start[0]), multiply_add(count, step[1], start[1])
    return x, y, multiply_add(count, step[2], start[2])


@inline
def rays_of(view: RayGrid, packet: int) -> tuple[Triple, Triple, Singles]:
    """A packet's first samples, the step from one to the next, and the rays' lengths in steps."""
    u = load(raw(view.lanes), 0) + SIDE * (packet % view.columns)
    v = load(raw(view.lanes), SIDE * SIDE) - SIDE * (packet // view.columns)
    rows, turns = view.origin, view.heading
    origin = _at_pixel(rows, 0, u, v), _at_pixel(rows, 1, u, v), _at_pixel(rows, 2, u, v)
    x, y, z = _at_pixel(turns, 0, u, v), _at_pixel(turns, 1, u, v), _at_pixel(turns, 2, u, v)
    heading = _never_zero(x), _never_zero(y), _never_zero(z)

    enters, leaves = crossing(origin, heading, (0.0, 0.0, 0.0), view.extent)
    enters = max(enters, view.nearest)
    length = np.sqrt(1 + (u * u + v * v) * view.spread**2)
    step = heading[0] / length, heading[1] / length, heading[2] / length
    return along(origin, heading, enters + 0.5 / length), step, (leaves - enters) * length - 0.5
