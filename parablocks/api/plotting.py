"""What ``Result.plot`` draws for each function, and for each part of its result."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from parablocks.api.finished_call import FinishedCall
from parablocks.api.plotted_call import PlottedCall
from parablocks.base.types import Floats
from parablocks.comm import InputError
from parablocks.datamodel import dates
from parablocks.operations.operation import ResultPart
from parablocks.render.plots import fields, shapes, tables
from parablocks.render.plots.canvas import PlotCanvas, new_axes, with_units
from parablocks.render.plots.palettes import PALE_BLUES, PALE_GREYS, Palette
from parablocks.render.plots.samples import PlottedSamples, bounds_round
from parablocks.render.plots.shapes import LineSegments


def plot(call: FinishedCall, present: Collection[str], name: str | None, axes: Axes | None) -> Axes:
    """Draw the part ``name`` of a result that has those that are ``present``, or its main ones."""
    parts = {p.name: p for p in call.operation.RESULT if p.name in present and p.kind != "number"}
    if name is not None and name not in parts:
        raise InputError(f"part is {name!r}, and must be one of {', '.join(map(repr, parts))}.")
    if axes is not None and not isinstance(axes, Axes):
        raise InputError(f"ax is of the type {type(axes).__name__}, and must be Matplotlib's axes.")
    part = parts[name or next(iter(parts))]
    draw = _DRAWINGS.get((call.name, name)) or _DRAWINGS.get((call.name, part.name))
    return (draw or _Drawing.labels)(_Drawing(PlottedCall(call), part, parts, axes))


@dataclass
class _Drawing:
    """One plot of a ``part`` among the ``parts`` of a result, on the user's ``axes`` if any."""

    given: PlottedCall
    part: ResultPart
    parts: dict[str, ResultPart]
    axes: Axes | None

    # What is on the samples

    def labels(self) -> Axes:
        return self._on_samples(self._samples(), Palette.of_labels())

    def categories(self) -> Axes:
        """Labels that are few, and get a legend."""
        samples = self._samples()
        axes = self._on_samples(samples, Palette.of_labels())
        tables.explain_labels(axes, fields.some_values(samples), self.part.array)
        return axes

    def clusters(self) -> Axes:
        """Those of a table's rows are drawn over its first variables."""
        grids = [each for each in self.given.partitions if sorted(each.shape)[:2] == [1, 1]]
        if not (grids and grids[0].point_fields):
            return self.categories()
        variables, [samples] = grids[0].point_fields, self._samples()
        axes = self._flat_axes()
        tables.draw_clusters(axes, samples.values, {n: f.values for n, f in variables.items()})
        return axes

    def mask(self) -> Axes:
        kept = [each._replace(values=np.where(each.values, 0, -1)) for each in self._samples()]
        return self._on_samples(kept, Palette.of_labels())

    def values(self, title: str = "", colours: str = "viridis") -> Axes:
        """Without a ``title``, they are like those of the input."""
        samples = self._samples()
        palette = Palette.over(fields.some_values(samples), title or self._field_name, colours)
        return self._on_samples(samples, palette)

    def exponents(self) -> Axes:
        unit = dates.unit_of_time(self.given.call.units)
        return self.values(with_units("FTLE", unit and f"1/{unit}"), "magma")

    def distances(self) -> Axes:
        moves = [e._replace(values=e.values - e.partition.positions()) for e in self._samples()]
        palette = Palette.over(fields.some_values(moves), "distance from the start")
        return self._on_samples(moves, palette)

    # Geometry

    def kept_cells(self) -> Axes:
        array = self.given.call.array
        assert array
        samples = self.given.samples(self.part.port, array.name, array.on_cells)
        palette = Palette.over(fields.some_values(samples), self._field_name, "YlOrRd")
        return self._on_samples(samples, palette, self.given.bounds)

    def voronoi_cells(self) -> Axes:
        cells, sites = self.given.samples(0, "Density", True), self.given.bounds
        box = bounds_round([each.partition.bounds for each in cells])
        canvas = PlotCanvas(
            self.axes, np.where(np.ptp(sites, axis=0), box, sites), self.given.call.units
        )
        palette = Palette.over(fields.some_values(cells), "Density", log=True)
        fields.draw_samples(canvas, cells, palette, edges=True)
        for each in self.given.samples(0, "Site", True) if canvas.is_plane else ():
            size = np.clip(1500 / len(each.values), 0.1, 8)
            canvas.dots(each.values, c="white", s=size, linewidths=0)
        canvas.explain(palette)
        return canvas.finish(self._title())

    def streamlines(self) -> Axes:
        lines, array = self.given.geometry(0), self.given.call.array
        vectors = lines.point_data.get(
            array.name if array else "", np.zeros((len(lines.points), 1))
        )
        speeds = np.linalg.norm(vectors, axis=1)
        palette = Palette.over(speeds, with_units("speed", self.given.field_units))
        return self._lines(LineSegments.of(lines, speeds), palette)

    def pathlines(self) -> Axes:
        lines = self.given.geometry(0)
        return self._lines(*LineSegments.of(lines, shapes.times_of(lines)).by_time(lines.units))

    def tracks(self) -> Axes:
        lines = self.given.geometry(0)
        segments = LineSegments.of(lines, lines.point_data["TrackId"])
        return self._lines(segments, Palette.of_labels(), width=2)

    def complex(self, *names: str) -> Axes:
        """The parts ``names`` of a Morse-Smale complex. On a surface, its field lies under them."""
        canvas, field = self._canvas(), self.given.field
        top, layer = fields.dimension_of_samples(field), ""
        if top == 2:
            palette = Palette.pale(
                fields.some_values(field), PALE_BLUES if canvas.is_map else PALE_GREYS
            )
            fields.draw_backdrop(canvas, field, shaded=False)
            layer = fields.draw_samples(canvas, field, palette)
        if "separatrices" in names:
            shapes.draw_separatrices(
                canvas, self.given.geometry(self.parts["separatrices"].port), top
            )
        if "critical_points" in names and "critical_points" in self.parts:
            found = self.given.geometry(self.parts["critical_points"].port)
            dimensions = found.point_data.get("CellDimension", np.zeros(0))
            shapes.draw_critical_points(canvas, found.points, dimensions, top)
        return canvas.finish(self._title(layer))

    def walls(self) -> Axes:
        walls = self.given.samples(self.part.port, "SeparatrixId", True)
        return self._on_samples(walls, Palette.of_labels(), self.given.bounds)

    # Charts

    def bars(self, label: str, height: str) -> Axes:
        axes, table = self._flat_axes(), self.given.columns(self.part.port)
        tables.draw_bars(axes, table[label], table[height], (label, height))
        return axes

    def sizes_over_time(self) -> Axes:
        axes, table = self._flat_axes(), self.given.columns(self.part.port)
        times, title = shapes.since_first_date(table["Time"], self.given.call.units)
        tables.draw_series(axes, table["TrackId"], times, table["Volume"], (title, "Volume"))
        return axes

    def events(self) -> Axes:
        axes, table = self._flat_axes(), self.given.columns(self.part.port)
        times, title = shapes.since_first_date(table["Time"], self.given.call.units)
        tables.draw_events(axes, table["Event"], times, table["TrackId"], (title, "TrackId"))
        return axes

    def pairs(self) -> Axes:
        axes, table = self._flat_axes(), self.given.columns(self.part.port)
        tables.draw_persistence(axes, table["Dimension"], table["Birth"], table["Death"])
        return axes

    def diagram(self) -> Axes:
        """The last of its lines is the diagonal."""
        axes, lines = self._flat_axes(), self.given.geometry(self.part.port)
        births, deaths = lines.points[1::2, :2].T
        deaths = np.where(lines.cell_data["IsFinite"][:-1], deaths, np.inf)
        tables.draw_persistence(axes, lines.cell_data["PairType"][:-1], births, deaths)
        return axes

    def tree(self) -> Axes:
        axes, arcs = self._flat_axes(), self.given.geometry(self.parts["arcs"].port)
        values, parents = arcs.point_data["Scalar"], arcs.cell_data["upNodeId"]
        tables.draw_tree(axes, values, parents, self._field_name)
        return axes

    @property
    def _field_name(self) -> str:
        array = self.given.call.array
        return with_units(array.name, self.given.field_units) if array else ""

    def _title(self, layer: str = "") -> str:
        call = self.given.call
        title = f"{call.name} of '{call.array.name}'" if call.array else call.name
        if self.part is not next(iter(self.parts.values())):
            title += f": {self.part.name}"
        return f"{title} at {layer}" if layer else title

    def _samples(self) -> list[PlottedSamples]:
        return self.given.samples(self.part.port, self.part.array)

    def _canvas(self, bounds: Floats | None = None) -> PlotCanvas:
        return PlotCanvas(
            self.axes, self.given.bounds if bounds is None else bounds, self.given.call.units
        )

    def _flat_axes(self) -> Axes:
        if self.axes is not None and self.axes.name == "3d":
            raise InputError(f"ax is 3D, and the chart of {self.part.name} needs flat axes.")
        axes = self.axes or new_axes()
        axes.set_title(self._title(), parse_math=False)
        return axes

    def _on_samples(
        self, samples: list[PlottedSamples], palette: Palette, bounds: Floats | None = None
    ) -> Axes:
        own = bounds_round([each.partition.bounds for each in samples])
        if np.count_nonzero(np.ptp(own, axis=0)) == 1 and bounds is None:
            return self._along_a_line(samples, palette, int(np.argmax(np.ptp(own, axis=0))))
        canvas = self._canvas(own if bounds is None else bounds)
        fields.draw_backdrop(canvas, self.given.field, shaded=palette.is_of_labels)
        layer = fields.draw_samples(canvas, samples, palette)
        canvas.explain(palette)
        return canvas.finish(self._title(layer))

    def _along_a_line(self, samples: list[PlottedSamples], palette: Palette, axis: int) -> Axes:
        """Values as a curve, and labels on the curve of the input."""
        axes, (places, values) = self._flat_axes(), fields.as_points(samples)
        along = with_units("xyz"[axis], self.given.call.units.axes[axis])
        labels, name = None, palette.title or self.part.name
        if palette.is_of_labels and len(field := fields.as_points(self.given.field)[1]) == len(
            values
        ):
            labels, values, name = values, field, self._field_name
        tables.draw_profile(axes, places[:, axis], values, labels, (along, name))
        return axes

    def _lines(self, lines: LineSegments, palette: Palette, width: float = 0.9) -> Axes:
        canvas = self._canvas()
        shapes.draw_lines(canvas, lines, palette, width)
        if canvas.is_plane or canvas.is_map:
            fields.draw_backdrop(canvas, self.given.field)
        else:
            fields.draw_body(canvas, self.given.field)
        canvas.explain(palette)
        return canvas.finish(self._title())


# By the names of a function and of a part. None stands for a plot that shows several parts. A part
# that is not listed has labels.
_DRAWINGS: dict[tuple[str, str | None], Callable[[_Drawing], Axes]] = {
    ("entropy", "entropy"): partial(_Drawing.values, title="entropy (bits)"),
    ("entropy", "table"): partial(_Drawing.bars, label="BlockId", height="Entropy"),
    ("feature_tracks", "tracks"): _Drawing.tracks,
    ("feature_tracks", "table"): _Drawing.sizes_over_time,
    ("feature_tracks", "events"): _Drawing.events,
    ("features", "table"): partial(_Drawing.bars, label="FeatureId", height="Volume"),
    ("ftle", "ftle"): _Drawing.exponents,
    ("ftle", "flow_map"): _Drawing.distances,
    ("ftle", "reasons"): _Drawing.categories,
    ("kmeans", "labels"): _Drawing.clusters,
    ("kmeans", "table"): partial(_Drawing.bars, label="ClusterId", height="Size"),
    ("lagrangian", "flow_map"): _Drawing.distances,
    ("lagrangian", "reasons"): _Drawing.categories,
    ("merge_tree", "nodes"): _Drawing.tree,
    ("merge_tree", "arcs"): _Drawing.tree,
    ("merge_tree", "simplified"): _Drawing.values,
    ("morse_smale", None): lambda drawing: drawing.complex("separatrices", "critical_points"),
    ("morse_smale", "critical_points"): lambda drawing: drawing.complex("critical_points"),
    ("morse_smale", "separatrices"): lambda drawing: drawing.complex("separatrices"),
    ("morse_smale", "walls"): _Drawing.walls,
    ("morse_smale", "pairs"): _Drawing.pairs,
    ("morse_smale", "diagram"): _Drawing.diagram,
    ("pathlines", "lines"): _Drawing.pathlines,
    ("pathlines", "table"): _Drawing.pathlines,
    ("performance", "busy"): partial(_Drawing.values, title="busy seconds"),
    ("performance", "table"): partial(_Drawing.bars, label="Rank", height="BusyTime"),
    ("streamlines", "lines"): _Drawing.streamlines,
    ("streamlines", "table"): _Drawing.streamlines,
    ("threshold", "cells"): _Drawing.kept_cells,
    ("threshold", "mask"): _Drawing.mask,
    ("voronoi", "cells"): _Drawing.voronoi_cells,
    ("voronoi", "table"): _Drawing.voronoi_cells,
}
