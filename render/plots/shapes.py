"""Lines and points: those of traced particles, of tracks, and of a Morse-Smale complex."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, Floats, Indices
from parablocks.datamodel import dates
from parablocks.datamodel.coordinates import FULL_CIRCLE
from parablocks.datamodel.units import DataUnits
from parablocks.operations.geometry import Geometry
from parablocks.render.plots.canvas import PlotCanvas, add_legend
from parablocks.render.plots.palettes import Palette

MOST_SEGMENTS = 200_000  # more would only paint over each other

_SPANS = {"days": 86400, "hours": 3600, "seconds": 1}
_MINIMUM, _MAXIMUM, _SADDLES = "#2456c9", "#d62728", ("#f2f2f2", "#ffcf3f")


class LineSegments(NamedTuple):
    """The two ``ends`` of each segment, with its value; and where the lines begin."""

    ends: Floats
    values: Array
    starts: Floats

    @classmethod
    def of(cls, lines: Geometry, values: Array, stride: int = 0) -> LineSegments:
        """Those of every so many ``lines``, with ``values`` at the points. By default of enough."""
        stride = stride or 1 + len(lines.points) // MOST_SEGMENTS
        sizes = np.diff(lines.offsets)
        is_drawn = (lines.cell_data.get("SeedIds", np.arange(len(sizes))) % stride == 0) & (
            sizes > 0
        )
        begins_segment = np.repeat(is_drawn, sizes)
        begins_segment[lines.offsets[1:][sizes > 0] - 1] = False
        firsts = np.flatnonzero(begins_segment)
        ids: Indices = (
            np.arange(len(lines.points)) if lines.connectivity is None else lines.connectivity
        )
        ends = np.stack([lines.points[ids[firsts]], lines.points[ids[firsts + 1]]], axis=1)
        starts = lines.points[ids[lines.offsets[:-1][is_drawn]]]
        return cls(ends.astype(float), values[ids[firsts]], starts.astype(float))

    def wrapped(self, west: float) -> LineSegments:
        """Lines that go round the globe, brought back into the turn that begins at ``west``."""
        if not len(self.ends) or np.ptp(self.ends[..., 0]) <= FULL_CIRCLE:
            return self
        ends, starts = self.ends.copy(), self.starts.copy()
        ends[..., 0] -= (ends[:, :1, 0] - west) // FULL_CIRCLE * FULL_CIRCLE
        starts[:, 0] -= (starts[:, 0] - west) // FULL_CIRCLE * FULL_CIRCLE
        return LineSegments(ends, self.values, starts)

    def by_time(self, units: DataUnits) -> tuple[LineSegments, Palette]:
        """The same with the values, which are times, counted from the first date; and colours."""
        times, title = since_first_date(self.values, units)
        return self._replace(values=times), Palette.over(times, title)


def times_of(lines: Geometry) -> Array:
    """The time at each point of traced ``lines``."""
    at_points = lines.point_data
    return at_points.get("IntegrationTime", at_points.get("ReleaseTime", np.zeros(0)))


def since_first_date(times: Array, units: DataUnits) -> tuple[Array, str]:
    """``times`` counted from the first, if they are dates; and what they then are, in words."""
    title = dates.unit_of_time(units) or "time"
    if len(times) and (date := dates.date_at(times.min(), units)):
        seconds = (times - times.min()) * (dates.seconds_in(title, units.calendar) or 1)
        unit = next((n for n in _SPANS if seconds.max() >= 2 * _SPANS[n]), "seconds")
        return seconds / _SPANS[unit], f"{unit} since {date.removesuffix('T00:00:00')}"
    return times, title


def draw_lines(
    canvas: PlotCanvas, lines: LineSegments, palette: Palette, width: float = 0.9
) -> None:
    """Colour ``lines`` by their values, mark where they begin, and have the canvas fit them."""
    if canvas.units.are_geographic:
        lines = lines.wrapped(canvas.bounds[0, 0])
    canvas.fit(np.concatenate([lines.ends.reshape(-1, 3), lines.starts]))
    style = {"cmap": palette.colormap, "norm": palette.norm, "capstyle": "round"}
    canvas.segments(lines.ends, array=palette.levels(lines.values), linewidths=width, **style)
    canvas.dots(lines.starts, s=3 + 2 * width**2, c="black", linewidths=0)


def draw_separatrices(canvas: PlotCanvas, lines: Geometry, top: int) -> None:
    """Those to minima in blue and those to maxima in red, which have the dimension ``top``."""
    if len(lines.points):
        kinds = lines.cell_data["SeparatrixType"].repeat(np.diff(lines.offsets))
        ends, kinds, _ = LineSegments.of(lines, kinds)
        kinds = np.where(canvas.shows(ends[:, 0]), kinds, -1)
        width = float(np.clip(12 / len(lines.offsets) ** 0.4, 0.3, 1.2))
        for kind in np.unique(kinds[kinds >= 0]):
            colour = {0: _MINIMUM, top - 1: _MAXIMUM}.get(kind, "#b8901c")
            canvas.segments(ends[kinds == kind], colors=colour, linewidths=width, capstyle="round")


def draw_critical_points(canvas: PlotCanvas, points: Floats, dimensions: Array, top: int) -> None:
    """Mark them by their ``dimensions``, of which ``top`` is that of the maxima."""
    saddles = ["1-saddles", "2-saddles"] if top == 3 else ["saddles"]
    kinds = zip(
        ["minima", *saddles, "maxima"], [_MINIMUM, *_SADDLES[: top - 1], _MAXIMUM], strict=True
    )
    size = float(np.clip(500 / max(len(points), 1) ** 0.5, 3, 45))
    style = {"s": size, "edgecolors": "black", "linewidths": size / 70, "clip_on": False}
    is_shown = canvas.shows(points)
    for dimension, (name, colour) in enumerate(kinds):
        if (rows := is_shown & (dimensions == dimension)).any():
            canvas.dots(points[rows], c=colour, label=name, **style)
    if is_shown.any():
        add_legend(canvas.axes, markerscale=(40 / size) ** 0.5)
