"""A filter's result as a picture from above: lines over the land, or the exponents of BlockFTLE."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkPolyData

from parablocks.bridge import arrays, contents, datasets
from parablocks.bridge.incoming import partition_of
from parablocks.bridge.units import read_units
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.io.replacing import replacing
from parablocks.operations.geometry import Geometry
from parablocks.render.plots.canvas import PlotCanvas, with_units
from parablocks.render.plots.layers import (
    GridLayer,
    draw_land,
    draw_layer,
    joined_layers,
    layer_of,
    name_of,
)
from parablocks.render.plots.palettes import Palette
from parablocks.render.plots.samples import PlottedSamples, bounds_round
from parablocks.render.plots.shapes import MOST_SEGMENTS, LineSegments, draw_lines, times_of


def write_map(
    group: Group, path: Path, data: vtkDataObject, output: vtkDataObject, is_steady: bool
) -> str:
    """Draw the ``output`` for the flow ``data``. Returns the line that tells of it. Collective.

    If it ``is_steady``, the lines' times count from their seeds, and are no dates.
    """
    units, is_image = read_units(output), output.IsA("vtkImageData")
    if is_steady:
        units = replace(units, time=dates.unit_of_time(units))
    if is_image and group.any(datasets.grid_of(output).is_turned):
        raise InputError(f"The grid is turned, so {path} cannot show it. Write a .vti file.")
    box = np.reshape(datasets.bounds_of(datasets.leaves(output if is_image else data)), (-1, 3, 2))
    bounds = bounds_round(group.allreduce([each.T for each in box]))
    figure = Figure(figsize=(10, 7))
    canvas = PlotCanvas(figure.subplots(), bounds, units)

    title = ""
    if not is_image:
        _draw_lines(group, canvas, data, output)
    elif layer := _top_layer(group, canvas, output, "FTLE"):
        unit = dates.unit_of_time(units)
        palette = Palette.over(layer.values, with_units("FTLE", unit and f"1/{unit}"), "magma")
        draw_land(canvas, layer)
        draw_layer(canvas, layer, palette)
        canvas.explain(palette)
        title = name_of(canvas, layer)
    with replacing(group) as pending:
        if group.rank == 0:
            canvas.finish(title)
            with pending.open(path) as file:
                figure.savefig(file, format="png", dpi=150, bbox_inches="tight")
    return f"{path}: a map of {'the exponents' if is_image else 'the lines'}"


def _top_layer(
    group: Group, canvas: PlotCanvas, data: vtkDataObject, name: str
) -> GridLayer | None:
    """On rank 0, that of the point array ``name``, if ``data`` is one grid. Collective."""
    own, upward = [], 1 if canvas.units.z_direction == "up" else -1
    for grid in map(partition_of, filter(datasets.is_structured, datasets.leaves(data))):
        is_upright = grid.grid is not None and not grid.grid.is_turned
        if name in grid.point_fields and (is_upright or canvas.is_map):
            samples = PlottedSamples(grid, grid.point_fields[name].values, on_cells=False)
            own.append(layer_of(samples, canvas.depth, upward))
    return joined_layers([piece for some in group.gather(own) for piece in some], canvas.shown)


def _draw_lines(group: Group, canvas: PlotCanvas, data: vtkDataObject, output: vtkPolyData) -> None:
    """Draw all ranks' lines on rank 0, over the places where ``data`` has no flow. Collective."""
    vectors = output.GetPointData().GetVectors()
    name = group.allreduce("" if vectors is None else arrays.text(vectors.GetName()), max)
    flow = _top_layer(group, canvas, data, name)
    own = contents.content_in(output)
    assert isinstance(own, Geometry)
    stride = 1 + group.allreduce(len(own.points)) // MOST_SEGMENTS
    if shares := group.gather(LineSegments.of(own, times_of(own), stride)):
        joined = LineSegments(*map(np.concatenate, zip(*shares, strict=True)))
        lines, palette = joined.by_time(canvas.units)
        draw_lines(canvas, lines, palette)
        if flow:
            draw_land(canvas, flow)
        canvas.explain(palette)
