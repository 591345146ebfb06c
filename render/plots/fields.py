"""Values or labels on the samples of any dataset.

A plane and a map are filled in. Of a volume, the outside of the labelled parts is shown; or, if
all of it has values, the whole with a corner cut away. On flat axes it is cut at half its height.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from parablocks.base.types import Flags, Floats
from parablocks.datamodel.meshes.local_mesh import dimension_of
from parablocks.render.plots.canvas import MOST_DOTS, PlotCanvas, dot_size
from parablocks.render.plots.layers import GridLayer, draw_land, draw_layer, layer_of, name_of
from parablocks.render.plots.palettes import Palette
from parablocks.render.plots.samples import PlottedSamples
from parablocks.render.plots.surfaces import CellSurfaces

Samples = Sequence[PlottedSamples]

# More than these would take long to draw, and would not show.
_LONGEST_ROW = 1500
_MOST_CELLS = 300_000
_MOST_POLYGONS = 150_000
_LONGEST_STRIDE = 16  # a coarser grid would not help, as with countless small patches


def some_values(samples: Samples) -> Floats:
    """Enough of the values to choose a palette by."""
    steps = (slice(None, None, len(each.values) // 100_003 + 1) for each in samples)
    return np.concatenate([np.zeros(0), *map(PlottedSamples.scalars, samples, steps)])


def dimension_of_samples(samples: Samples) -> int:
    """The highest among their cells: 3 for solids."""
    return max((dimension_of(each.partition) for each in samples), default=3)


def draw_samples(
    canvas: PlotCanvas, samples: Samples, palette: Palette, edges: bool = False
) -> str:
    """Draw them, with the ``edges`` of cells if those are few. Returns the name of any layer."""
    if layers := _layers_of(canvas, samples):
        for layer in layers:
            draw_layer(canvas, layer, palette)
        return name_of(canvas, layers[0])

    if dimension_of_samples(samples) < 2:
        _draw_dots(canvas, *as_points(samples), palette)
    else:
        _draw_cells(canvas, samples, palette, edges)
    return ""


def draw_backdrop(canvas: PlotCanvas, samples: Samples, shaded: bool = True) -> None:
    """What results lie on: the input in pale colours, and the holes of a grid in grey.

    There is none in space, where it would hide them.
    """
    layers = _layers_of(canvas, samples)
    for layer in layers:
        draw_land(canvas, layer)
    if shaded and (layers or (canvas.is_plane and dimension_of_samples(samples) == 2)):
        draw_samples(canvas, samples, Palette.pale(some_values(samples)))


def draw_body(canvas: PlotCanvas, samples: Samples) -> None:
    """Show the shape of a mesh such that it hides nothing. A box or a huge mesh gets none."""
    is_box = canvas.is_plane or all(each.partition.grid for each in samples)
    is_small = sum(each.partition.cells.count for each in samples) <= _MOST_CELLS
    if is_small and not is_box and dimension_of_samples(samples) > 1:
        surfaces = CellSurfaces(samples, are_labels=False)
        canvas.veil(surfaces.outside_of(np.isfinite(surfaces.cell_values)).corners)


def as_points(samples: Samples) -> tuple[Floats, Floats]:
    """The places of samples, and their values."""
    places, values = map(PlottedSamples.places, samples), map(PlottedSamples.scalars, samples)
    return np.concatenate([np.zeros((0, 3)), *places]), np.concatenate([np.zeros(0), *values])


def _layers_of(canvas: PlotCanvas, samples: Samples) -> list[GridLayer]:
    """A layer of each grid; none if the samples cannot be drawn so."""
    are_grids = all(sorted(each.partition.shape)[1:2] > [1] for each in samples)
    if canvas.is_3d or not are_grids or not (canvas.is_plane or len(samples) == 1):
        return []
    upward = (1 if canvas.units.z_direction == "up" else -1) if canvas.is_map else None
    strides = (math.ceil(max(each.shape) / _LONGEST_ROW) for each in samples)
    return [layer_of(e, canvas.depth, upward, n) for e, n in zip(samples, strides, strict=True)]


def _draw_cells(canvas: PlotCanvas, samples: Samples, palette: Palette, edges: bool) -> None:
    """Grids are drawn so coarsely that they have few polygons. A mesh with too many gets dots."""
    are_grids = all(each.partition.is_structured for each in samples)
    for stride in itertools.count(_first_stride(samples, palette) if are_grids else 1):
        coarse = [each.thinned(stride) for each in samples] if stride > 1 else samples
        surfaces = CellSurfaces(coarse, palette.is_of_labels)
        corners, values = surfaces.outside_of(_cells_to_draw(canvas, surfaces, palette))
        if len(values) <= _MOST_POLYGONS or not are_grids or stride >= _LONGEST_STRIDE:
            break

    if surfaces.dimension == 3 and palette.is_of_labels and (surfaces.cell_values < 0).any():
        draw_body(canvas, samples)
    if len(values) > _MOST_POLYGONS:
        _draw_dots(canvas, corners.mean(axis=1), values, palette)
    elif len(values):
        width = min(15 / math.sqrt(len(values)), 0.6) if edges and len(values) < 20_000 else 0
        canvas.polygons(corners, values, palette, width)


def _first_stride(grids: Samples, palette: Palette) -> int:
    """That at which few enough of their cells have a colour."""
    share = np.isfinite(palette.levels(some_values(grids))).mean() if grids else 0
    count = max(share, 0.1) * sum(len(each.values) for each in grids)
    return max(math.ceil((count / _MOST_CELLS) ** (1 / dimension_of_samples(grids))), 1)


def _cells_to_draw(canvas: PlotCanvas, surfaces: CellSurfaces, palette: Palette) -> Flags:
    """All of a surface; else those that have a colour, but for a part if they fill a volume."""
    exists = np.isfinite(surfaces.cell_values)
    if surfaces.dimension == 2 and not (canvas.is_plane or canvas.is_map):
        return exists
    has_colour = np.isfinite(palette.levels(surfaces.cell_values))
    is_filled = has_colour.sum() > 0.8 * exists.sum()
    is_seen_whole = canvas.is_plane or (canvas.is_map and not canvas.is_3d)
    if surfaces.dimension == 3 and is_filled and not is_seen_whole:
        has_colour &= ~_cut_away(canvas, surfaces.centres)
    return np.asarray(has_colour)


def _cut_away(canvas: PlotCanvas, centres: Floats) -> Flags:
    """The cells in the corner that faces the viewer, or on flat axes those in the upper half."""
    beyond = centres - canvas.bounds.mean(axis=0)
    if not canvas.is_3d:
        return np.asarray(beyond[:, canvas.depth] > 0)
    towards = 1, -1, (1 if canvas.units.z_direction == "up" else -1)
    return np.asarray((beyond * towards > 0).all(axis=1))


def _draw_dots(canvas: PlotCanvas, points: Floats, values: Floats, palette: Palette) -> None:
    rows = np.flatnonzero(np.isfinite(levels := palette.levels(values)))
    if len(rows) > MOST_DOTS:
        rows = np.random.default_rng(0).choice(rows, MOST_DOTS, replace=False)
    canvas.dots(
        points[rows], c=palette.scale.to_rgba(levels[rows]), s=dot_size(len(rows)), linewidths=0
    )
