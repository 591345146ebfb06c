"""One layer of a grid on flat axes: a plane, a slice through a volume, or the top of an ocean."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import ListedColormap, Normalize

from parablocks.base.types import Flags, Floats
from parablocks.comm import Box
from parablocks.datamodel import curvilinear
from parablocks.datamodel.coordinates import FULL_CIRCLE
from parablocks.render.plots.canvas import PlotCanvas
from parablocks.render.plots.palettes import LAND, Palette
from parablocks.render.plots.samples import PlottedSamples

_WIDEST_CELL = 45.0  # degrees: one that is wider lies across a jump of the longitudes


class GridLayer(NamedTuple):
    """``values`` in rows and columns, at the ``points`` or at the cells between them.

    Attributes:
        box: The indices of the points in the whole grid.
        height: It is greater for a layer that lies higher up.
        is_upright: Whether the rows and columns run along the axes of space.
    """

    points: Floats
    values: Floats
    box: Box
    height: float
    is_upright: bool


def layer_of(samples: PlottedSamples, depth: int, upward: int | None, stride: int = 1) -> GridLayer:
    """The layer of a grid across the axis ``depth`` of space.

    It is the highest if ``upward`` says with 1 or -1 which way that is, and else the middle one.
    """
    grid = samples.partition
    ends = np.ravel_multi_index(np.diag(np.subtract(grid.shape, 1)), grid.shape)
    edges = np.nan_to_num(grid.positions(ends) - grid.positions(np.zeros(3, np.int64)))
    lengths = np.linalg.norm(edges, axis=1)
    steepness = np.divide(np.abs(edges[:, depth]), lengths, np.full(3, 0.9), where=lengths > 0)
    axis = int(np.argmax(steepness))  # a flat axis, unless another runs almost along the view
    count, rises = samples.shape[axis], edges[axis, depth] * (upward or 1) > 0
    index = count // 2 if upward is None else count - 1 if rises else 0

    thin = samples.thinned(stride, (axis, index))
    shape, sizes = (np.delete(each, axis) for each in (thin.partition.shape, thin.shape))
    points = thin.partition.positions().reshape(*shape, 3)
    box = Box.of(shape.tolist(), np.delete(grid.first_index, axis).tolist())
    is_upright = grid.grid is not None and not grid.grid.is_turned
    height = float(grid.first_index[axis] + index) * (1 if rises else -1)
    if is_upright:
        height = points[0, 0, depth] * (upward or 1)
    return GridLayer(points, thin.values.reshape(sizes), box, height, is_upright)


def joined_layers(pieces: Sequence[GridLayer], shown: Sequence[int]) -> GridLayer | None:
    """The highest ``pieces`` as one; ``None`` if they do not tile one grid.

    Their values are at the points, and they are seen along the two axes that are ``shown``.
    """
    if not pieces:
        return None
    top = max(pieces, key=lambda piece: piece.height)
    pieces = [piece for piece in pieces if piece.height == top.height]
    if top.is_upright:  # then the pieces may each count their indices from 0
        own = [(piece.points[:, 0, shown[1]], piece.points[0, :, shown[0]]) for piece in pieces]
        y, x = (np.unique(np.concatenate(ticks)) for ticks in zip(*own, strict=True))
        rows = [np.ix_(y.searchsorted(ys), x.searchsorted(xs)) for ys, xs in own]
        whole = Box.of((len(y), len(x)))
    else:
        whole = Box.of(np.max([piece.box.stop for piece in pieces], axis=0))
        rows = [np.ix_(*map(range, piece.box.start, piece.box.stop)) for piece in pieces]
    if whole.size > sum(piece.values.size for piece in pieces):
        return None
    points, values = np.full((*whole.shape, 3), np.nan), np.full(whole.shape, np.nan)
    for piece, place in zip(pieces, rows, strict=True):
        points[place], values[place] = piece.points, piece.values
    return top._replace(points=points, values=values, box=whole)


def draw_layer(canvas: PlotCanvas, layer: GridLayer, palette: Palette) -> None:
    """Colour the ``layer``. A map is drawn again on either side, where the canvas goes on there."""
    on_sphere = canvas.is_map and canvas.units.are_geographic
    x, y = (layer.points[..., axis] for axis in canvas.shown)
    levels = palette.levels(layer.values)
    if x.shape == levels.shape and layer.is_upright:
        x, y = x[0], y[:, 0]
    elif x.shape == levels.shape:
        x, y, is_sound = _cells_round(x, y, on_sphere)
        levels = np.where(is_sound, levels, np.nan)
    west, east = canvas.bounds[:, 0]
    for turn in (0, -FULL_CIRCLE, FULL_CIRCLE) if on_sphere else (0,):
        if not turn or (x.min() + turn < east and x.max() + turn > west):
            style = {"cmap": palette.colormap, "norm": palette.norm, "rasterized": True}
            canvas.axes.pcolormesh(x + turn, y, levels, shading="auto", zorder=1, **style)


def draw_land(canvas: PlotCanvas, layer: GridLayer) -> None:
    """Make it grey where the ``layer`` has no values."""
    if (is_land := np.isnan(layer.values)).any():
        land = layer._replace(values=np.where(is_land, 0, np.nan))
        draw_layer(canvas, land, Palette(ListedColormap([LAND]), Normalize(0, 1)))


def name_of(canvas: PlotCanvas, layer: GridLayer) -> str:
    """Where the ``layer`` lies, such as "z = 5 m"; empty if that goes without saying."""
    height = layer.points[0, 0, canvas.depth]
    if not layer.is_upright or (canvas.is_plane and not (canvas.is_map and height)):
        return ""
    return f"{'xyz'[canvas.depth]} = {height:g} {canvas.units.axes[canvas.depth]}".rstrip()


def _cells_round(x: Floats, y: Floats, on_sphere: bool) -> tuple[Floats, Floats, Flags]:
    """The corners of a cell round each point of a curvilinear grid, and which cells are sound."""
    beside = np.pad(x, (0, 1), "edge")
    x, y = (np.pad(each.astype(float), 1, constant_values=np.nan) for each in (x, y))
    places = curvilinear.extrapolated(curvilinear.places_of(x, y, on_sphere))
    x, y = curvilinear.coordinates_at(curvilinear.corners_between(places, on_sphere), on_sphere)
    if on_sphere:
        x += FULL_CIRCLE * np.rint((beside - x) / FULL_CIRCLE)
    widths = np.ptp([x[:-1, :-1], x[:-1, 1:], x[1:, :-1], x[1:, 1:]], axis=0)
    return np.nan_to_num(x), np.nan_to_num(y), widths < (_WIDEST_CELL if on_sphere else np.inf)
