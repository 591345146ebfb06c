"""Charts of tables, on flat axes."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from parablocks.base.types import Array, Floats, Indices
from parablocks.comm.query import rows_by_key
from parablocks.io.csv_writing import single_columns
from parablocks.render.plots.canvas import MOST_DOTS, add_legend, dot_size
from parablocks.render.plots.palettes import CATEGORIES, Palette

_HOLES = ("components", "loops", "voids")  # what the classes of each dimension are
_MOST_BARS = 60


def draw_persistence(axes: Axes, dimensions: Array, births: Array, deaths: Array) -> None:
    """A persistence diagram. Pairs whose ``deaths`` are infinite lie on a line at the top."""
    values = np.concatenate([births, deaths]).astype(float)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    low, top = values.min(), values.max() + 0.06 * (np.ptp(values) or 1)
    axes.set(xlabel="Birth", ylabel="Death", aspect="equal")
    axes.plot([low, top], [low, top], color="grey", linewidth=0.8)
    axes.axhline(top, color="grey", linewidth=0.8, linestyle=":", label="never dies")
    style = {"s": np.clip(800 / max(len(births), 1) ** 0.5, 3, 24), "alpha": 0.75, "linewidths": 0}
    for dimension, holes in enumerate(_HOLES):
        if (rows := dimensions == dimension).any():
            ends = np.clip([births[rows], deaths[rows]], low, top)
            axes.scatter(*ends, color=f"C{dimension}", label=holes, **style)
    axes.legend(loc="lower right")


def draw_bars(axes: Axes, labels: Array, heights: Array, names: tuple[str, str]) -> None:
    """A bar for each of some ``labels``, in its colour; or if they are many, a dot."""
    palette = Palette.of_labels()
    colours = palette.scale.to_rgba(palette.levels(labels))
    if len(labels) <= _MOST_BARS:
        axes.bar(labels, heights, color=colours)
    else:
        axes.scatter(labels, heights, s=10, c=colours, linewidths=0)
    if len(heights) and heights.max() > 100 * heights.min() > 0:
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _name(axes, names)


def draw_clusters(axes: Axes, labels: Array, variables: Mapping[str, Array]) -> None:
    """A dot for each row over the first two ``variables``, or over its number and the only one."""
    columns = [*single_columns(variables.items())][:2]
    (x_name, x), (y_name, y) = [("row", np.arange(len(labels))), *columns][-2:]
    rows, palette = slice(None, None, len(labels) // MOST_DOTS + 1), Palette.of_labels()
    colours = palette.scale.to_rgba(palette.levels(labels[rows]))
    axes.scatter(x[rows], y[rows], s=dot_size(len(colours)), c=colours, linewidths=0)
    explain_labels(axes, labels, "ClusterId")
    _name(axes, (x_name, y_name))


def explain_labels(axes: Axes, labels: Array, title: str) -> None:
    """Add a legend, if the ``labels`` have few values."""
    distinct = np.unique(labels[labels >= 0]).astype(int)
    if 0 < len(distinct) <= len(CATEGORIES):
        patches = [Patch(color=CATEGORIES[n % len(CATEGORIES)], label=str(n)) for n in distinct]
        add_legend(axes, handles=patches, title=title)


def draw_series(axes: Axes, labels: Array, x: Array, y: Array, names: tuple[str, str]) -> None:
    """A line through the rows of each of some ``labels``, in its colour."""
    groups = list(rows_by_key(labels))
    colours = [CATEGORIES[labels[rows[0]] % len(CATEGORIES)] for rows in groups]
    lines = [np.column_stack([x[rows], y[rows]]) for rows in groups]
    axes.add_collection(LineCollection(lines, colors=colours))
    palette = Palette.of_labels()
    axes.scatter(x, y, s=12, c=palette.scale.to_rgba(palette.levels(labels)), linewidths=0)
    _name(axes, names)


def draw_profile(
    axes: Axes, x: Floats, y: Floats, labels: Floats | None, names: tuple[str, str]
) -> None:
    """Values along a line, with a dot in its colour for each that has one of ``labels``."""
    order = np.argsort(x, kind="stable")
    axes.plot(x[order], y[order], color="C0" if labels is None else "grey", zorder=1)
    if labels is not None:
        palette = Palette.of_labels()
        axes.scatter(x, y, s=14, c=palette.scale.to_rgba(palette.levels(labels)), linewidths=0)
    _name(axes, names)


def draw_events(axes: Axes, kinds: Array, x: Array, y: Array, names: tuple[str, str]) -> None:
    """A mark for each event, by its kind."""
    for kind, marker in zip(np.unique(kinds), "o X D s ^ v".split(), strict=False):
        axes.scatter(x[kinds == kind], y[kinds == kind], marker=marker, alpha=0.8, label=kind)
    if len(kinds):
        add_legend(axes)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _name(axes, names)


def draw_tree(axes: Axes, values: Array, parents: Indices, name: str) -> None:
    """A merge tree, with each arc in its label's colour.

    Its nodes have the ``values``, and come before their ``parents``. The last ones are roots, which
    have none.
    """
    nodes = np.column_stack([_places_of(len(values), parents), values])
    lower, upper = nodes[: len(parents)], nodes[parents]
    elbows = np.column_stack([lower[:, 0], upper[:, 1]])
    colours = [CATEGORIES[arc % len(CATEGORIES)] for arc in range(len(parents))]
    width = float(np.clip(150 / max(len(parents), 1), 0.5, 2.5))
    arcs = LineCollection(
        np.stack([lower, elbows, upper], axis=1), colors=colours, linewidths=width
    )
    axes.add_collection(arcs)
    is_leaf = np.bincount(parents, minlength=len(values)) == 0
    axes.scatter(*nodes[is_leaf].T, s=4 * width**2, c="black", linewidths=0, zorder=3)
    axes.set_xticks([])
    _name(axes, ("", name))


def _places_of(count: int, parents: Indices) -> Floats:
    """Where the nodes stand. Each is above its first leaf, so that a branch is straight."""
    above = [*parents.tolist(), *[count] * (count - len(parents))]  # all roots hang on one more
    firsts, widths = list(range(count + 1)), [0] * (count + 1)
    for node, parent in enumerate(above):
        widths[node] = widths[node] or 1
        widths[parent] += widths[node]
        firsts[parent] = min(firsts[parent], firsts[node])
    places, free = [0] * (count + 1), [0] * (count + 1)
    for node in sorted(range(count), key=lambda node: (firsts[node], -node)):
        places[node] = free[node] = free[above[node]]
        free[above[node]] += widths[node]
    return np.array(places[:count], float)


def _name(axes: Axes, names: tuple[str, str]) -> None:
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1], parse_math=False)
