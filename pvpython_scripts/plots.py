"""The demo's plots, by Matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from parablocks.base.types import Floats
from parablocks.bridge import arrays

_MOST_DOTS = 20_000
_FEATURES = ("components", "loops", "voids")


def persistence_diagram(pairs: Any, name: str) -> Any:
    """BlockMorseSmale's table of ``pairs``. Those that never die lie on a line at the top."""
    dimensions, births, deaths = (
        arrays.to_numpy(pairs.GetColumnByName(column)) for column in ("Dimension", "Birth", "Death")
    )
    values = np.concatenate([births, deaths])
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    low, top = values.min(), values.max() + 0.06 * (np.ptp(values) or 1)

    figure = Figure(figsize=(7, 7), dpi=120, layout="tight")
    axes = figure.add_subplot(xlabel="Birth", ylabel="Death", aspect="equal")
    axes.set_title(f"Persistence pairs of '{name}'", parse_math=False)
    axes.plot([low, top], [low, top], color="grey", linewidth=0.8)
    axes.axhline(top, color="grey", linewidth=0.8, linestyle=":", label="never dies")
    for dimension, feature in enumerate(_FEATURES):
        if (rows := dimensions == dimension).any():
            ends = np.clip([births[rows], deaths[rows]], low, top)
            axes.scatter(*ends, s=22, alpha=0.75, color=f"C{dimension}", label=feature)
    axes.legend(loc="lower right")
    return figure


def dots_and_lines(dots: Mapping[str, Any], lines: Mapping[str, Sequence[Floats]]) -> Any:
    """Both in one space, by their labels."""
    figure, shown = Figure(figsize=(12, 8), layout="tight"), [np.zeros((0, 3))]
    axes = figure.add_subplot(projection="3d", xlabel="x", ylabel="y", zlabel="z")
    for label, places in dots.items():
        shown.append(places[:: len(places) // _MOST_DOTS + 1])
        size, alpha = (2, 0.25) if len(places) > 1000 else (14, 1)
        axes.scatter(*shown[-1].T, s=size, color="tab:red", alpha=alpha, label=label)
    for label, strands in lines.items():
        if strands:
            axes.add_collection(Line3DCollection(strands, linewidths=0.5, label=label))
            shown += strands
    axes.auto_scale_xyz(*np.concatenate(shown).T)
    axes.set_aspect("equal")
    axes.legend()
    return figure
