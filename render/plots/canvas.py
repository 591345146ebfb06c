"""Matplotlib's axes, set up for a part of space."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from parablocks.base.types import Array, Flags, Floats
from parablocks.datamodel.coordinates import FULL_CIRCLE, cosine
from parablocks.datamodel.units import DataUnits
from parablocks.render.plots.depths import DepthBuffer
from parablocks.render.plots.palettes import Palette
from parablocks.render.plots.samples import bounds_round

MOST_DOTS = 150_000  # more would take long to draw, and would not show

_FLAT = 1e-6  # of the longest side
_THINNEST = 0.15  # a box's side is stretched to this share of the longest
_MARGIN, _NARROWEST = 0.06, 0.5  # of the longest side, for a view that fits some points
_BLANK = 0.9, 0.93, 0.97, 1  # of a polygon that has no value
_LIGHT = np.array([0.27, -0.53, 0.8])  # from above, and a little from the first view's side


def new_axes(is_3d: bool = False) -> Axes:
    """Those of a new figure of pyplot's, which a notebook shows."""
    from matplotlib import pyplot

    if is_3d:  # no layout leaves room for what is beside such axes
        return pyplot.figure(figsize=(8, 6)).add_axes((0.04, 0.05, 0.7, 0.88), projection="3d")
    return pyplot.figure(figsize=(8, 5), layout="constrained").add_subplot()


def add_legend(axes: Axes, **style: object) -> None:
    """Put one beside the ``axes``."""
    corner = 1.08 if axes.name == "3d" else 1, 1
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=corner, **style)


def dot_size(count: int) -> float:
    """The area at which so many dots fill a picture, and can still be told apart."""
    return float(np.clip(6e4 / max(count, 1), 2, 25))


def with_units(name: str, units: str) -> str:
    return f"{name} ({units})" if units else name


class PlotCanvas:
    """Draws on ``axes``, or on new ones, what lies within the ``bounds``.

    New axes are flat for a plane or a map, and else 3D. On flat axes, space is seen from above.

    Attributes:
        depth, shown: The axis that flat axes look along, and the two that they show.
        is_map: Whether that looks down on a planet.
        is_plane: Whether the bounds have no thickness along ``depth``.
    """

    def __init__(self, axes: Axes | None, bounds: Floats, units: DataUnits) -> None:
        sides = np.ptp(bounds, axis=0)
        flat = np.flatnonzero(sides <= _FLAT * sides.max() * (not units.are_on_a_planet))
        self.bounds, self.units, self.is_plane = bounds, units, len(flat) > 0
        self.depth = int(flat[-1]) if self.is_plane else 2
        self.shown = [axis for axis in range(3) if axis != self.depth]
        self.is_map = units.are_on_a_planet and self.depth == 2
        self.axes = axes or new_axes(is_3d=not (self.is_plane or self.is_map))
        self.is_3d: bool = self.axes.name == "3d"
        if self.is_3d:
            self.axes.computed_zorder = False  # lines lie on polygons, and dots on lines
        self._surface: Floats | None = None  # the corners of the polygons, which may hide others

    def fit(self, points: Floats) -> None:
        """Show only the surroundings of ``points``. They may lie beyond the bounds."""
        if len(points):
            low, high = bounds_round([points])
            stretch, sides = self._stretch(), np.ptp(self.bounds, axis=0)
            longest = ((high - low) * stretch).max() / stretch
            margin = np.maximum(_MARGIN * longest, (_NARROWEST * longest - (high - low)) / 2)
            margin = np.where(longest > 0, margin, sides)
            lowest, highest = np.minimum(self.bounds[0], low), np.maximum(self.bounds[1], high)
            self.bounds = np.clip([low - margin, high + margin], lowest, highest)

    def polygons(self, corners: Floats, values: Array, palette: Palette, edge: float = 0) -> None:
        """Fill polygons, each a row of ``corners``. ``edge`` is the width of their outlines."""
        colours = palette.scale.to_rgba(palette.levels(values))
        colours[colours[:, 3] == 0] = _BLANK
        if self.is_3d or not self.is_plane:
            colours[:, :3] *= _brightness(corners * self._stretch())[:, None]
        # An edge in the face's own colour closes the gaps that smoothing leaves.
        style = {"edgecolors": "0.25" if edge else colours, "linewidths": edge or 0.3}
        if self.is_3d:
            self._surface = corners
            self.axes.add_collection(Poly3DCollection(corners, facecolors=colours, **style), False)
            return
        heights = corners[..., self.depth].mean(axis=1)
        order = np.argsort(-heights if self.units.z_direction == "down" else heights, kind="stable")
        drawn = PolyCollection(corners[order][..., self.shown], facecolors=colours[order], **style)
        if not edge:
            drawn.set_edgecolor("face")
        self.axes.add_collection(drawn)

    def shows(self, points: Floats) -> Flags:
        """Which ``points`` no polygons hide, from where 3D axes are seen now."""
        if self._surface is None or self.is_plane:
            return np.ones(len(points), bool)
        turn, tilt = np.radians([self.axes.azim, self.axes.elev])
        right = np.array([-np.sin(turn), np.cos(turn), 0])
        towards = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
        view = np.array([right, np.cross(towards, right), towards])
        return DepthBuffer(self._surface, view * self._stretch()).shows(points)

    def veil(self, corners: Floats) -> None:
        """Polygons that can be seen through, to show where a body is."""
        if not len(corners):
            return
        style = {"facecolors": (0.45, 0.5, 0.6, 0.12), "linewidths": 0}
        if self.is_3d:
            self.axes.add_collection(Poly3DCollection(corners, **style), False)
        else:
            self.axes.add_collection(PolyCollection(corners[..., self.shown], **style))

    def segments(self, ends: Floats, **style: object) -> None:
        """Draw a line between each two ``ends``, in the ``style`` of a ``LineCollection``."""
        if self.is_3d and len(ends):
            self.axes.add_collection(Line3DCollection(ends, zorder=2, **style), False)
        elif len(ends):
            self.axes.add_collection(LineCollection(ends[..., self.shown], zorder=2, **style))

    def dots(self, points: Floats, **style: object) -> None:
        """Mark ``points``, in the ``style`` of ``scatter``."""
        if self.is_3d:
            self.axes.scatter(*points.T, zorder=3, depthshade=False, **style)
        else:
            self.axes.scatter(*points[:, self.shown].T, zorder=3, **style)

    def explain(self, palette: Palette) -> None:
        """Add a colour bar, if the ``palette`` has one."""
        if not palette.title:
            return
        place = (1.13, 0.15, 0.03, 0.7) if self.is_3d else (1.02, 0, 0.025, 1)
        bar = self.axes.figure.colorbar(palette.scale, cax=self.axes.inset_axes(place))
        bar.set_label(palette.title, parse_math=False)

    def finish(self, title: str = "") -> Axes:
        """Give the axes their limits, their proportions and their names."""
        axes, units = self.axes, self.units
        for letter, axis in zip("xyz", range(3) if self.is_3d else self.shown, strict=False):
            ruler = getattr(axes, f"{letter}axis")
            if units.are_geographic and axis < 2:
                ruler.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 5, 6, 10]))
                ruler.set_major_formatter(FuncFormatter((_as_longitude, _as_latitude)[axis]))
            else:
                ruler.set_label_text(with_units("xyz"[axis], units.axes[axis]), parse_math=False)
            if self.is_3d:
                ruler.set_major_locator(MaxNLocator(5))
                ruler.set_pane_color((0.97, 0.97, 0.98))
            low, high = self.bounds[:, axis]
            if low < high:
                is_downward = axis == 2 and units.z_direction == "down"
                getattr(axes, f"set_{letter}lim")((high, low) if is_downward else (low, high))

        sides = np.ptp(self.bounds, axis=0) * self._stretch()
        if self.is_3d and sides.any():
            axes.set_box_aspect(np.maximum(sides, _THINNEST * sides.max()))
        elif not self.is_3d and sides[self.shown].all():
            (across, upward), (width, height) = self._stretch()[self.shown], sides[self.shown]
            shape = np.clip(height / width, _THINNEST, 1 / _THINNEST)
            axes.set_aspect(upward / across * shape / (height / width))
        axes.set_title(title, parse_math=False)
        return axes

    def _stretch(self) -> Floats:
        """How long a unit of each axis is drawn. One in other units gets a size that suits."""
        sides, stretch = np.ptp(self.bounds, axis=0), np.ones(3)
        first, units = int(np.argmax(sides > 0)), list(self.units.axes)
        if self.units.are_geographic:
            stretch[0], units[1] = max(float(cosine(self.bounds[:, 1].mean())), 0.2), units[0]
        for axis in np.flatnonzero(sides):
            if units[axis] != units[first]:
                stretch[axis] = 0.5 * stretch[first] * sides[first] / sides[axis]
        return stretch


def _brightness(corners: Floats) -> Floats:
    """That of polygons, which are lit on both sides."""
    spokes = corners - corners[:, :1]
    normals = np.cross(spokes[:, :-1], spokes[:, 1:]).sum(axis=1)
    lengths = np.maximum(np.linalg.norm(normals, axis=1), np.finfo(float).tiny)
    return np.asarray(0.6 + 0.4 * np.minimum(1.2 * np.abs(normals @ _LIGHT) / lengths, 1))


def _as_longitude(degrees: float, _: object) -> str:
    return _in_degrees((degrees + FULL_CIRCLE / 2) % FULL_CIRCLE - FULL_CIRCLE / 2, "E", "W")


def _as_latitude(degrees: float, _: object) -> str:
    return _in_degrees(degrees, "N", "S")


def _in_degrees(degrees: float, positive: str, negative: str) -> str:
    size = round(abs(degrees), 6)
    side = positive if degrees > 0 else negative
    return f"{size:g}°{side if size % (FULL_CIRCLE / 2) else ''}"
