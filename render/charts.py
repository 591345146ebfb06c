"""Pictures of where the ranks' time went, as Matplotlib figures. They need no display."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from parablocks.analysis.performance.tables import paired, top_timers
from parablocks.comm import ParablocksError
from parablocks.perf import Profile

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def rank_bars(
    profiles: Sequence[Profile], title: str = "Each rank's five largest timers"
) -> Figure:
    """A stacked bar for each rank's entry in ``profiles``: its five largest exclusive times."""
    tops, figure = list(map(top_timers, profiles)), _figure()
    from matplotlib.ticker import MaxNLocator

    from parablocks.render.plots.palettes import CATEGORIES

    table = {name: [top.get(name, 0) for top in tops] for top in tops for name in top}
    names = sorted(table, key=lambda name: -sum(table[name]))
    layers = [(n, table[n], c) for n, c in zip(names, itertools.cycle(CATEGORIES), strict=False)]
    rest = [p.seconds - sum(top.values()) for p, top in zip(profiles, tops, strict=True)]
    layers.append(("the rest", rest, "lightgrey"))

    axes, below, bars = figure.add_subplot(xlabel="Rank", ylabel="Seconds"), 0 * np.array(rest), []
    for _, seconds, colour in layers:
        bars.append(axes.bar(range(len(tops)), seconds, 0.8, below, color=colour))
        below = below + seconds
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_title(_literal(title))
    labels = [_literal(name) for name, _, _ in layers]
    axes.legend(bars[::-1], labels[::-1], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def domain_by_time(profiles: Sequence[Profile], bounds: Sequence[Sequence[float]]) -> Figure:
    """Each rank's box, coloured by the time in which it was busy.

    Args:
        profiles: The profile of each rank.
        bounds: The bounds of each rank's data, in VTK's order. They are empty for a rank without
            data.
    """
    figure = _figure()
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    ranks = [rank for rank, box in enumerate(bounds) if len(box)]
    low, high = np.reshape([bounds[rank] for rank in ranks], (-1, 3, 2)).transpose(2, 0, 1)
    busy = [profiles[rank].busy for rank in ranks]
    scale = ScalarMappable(Normalize(0, max(busy, default=1)), "viridis")
    axes = figure.add_subplot(projection="3d", xlabel="x", ylabel="y", zlabel="z")
    if ranks:
        whole = high.max(axis=0) - low.min(axis=0)
        least = (whole.max() or 1) / 100
        sizes = np.maximum(0.94 * (high - low), least)  # with gaps, to tell them apart
        corners, colours = low + 0.03 * (high - low), scale.to_rgba(busy)
        axes.bar3d(*corners.T, *sizes.T, colours, shade=False, edgecolor="k", linewidth=0.4)
        axes.set_box_aspect(np.maximum(whole, least))
    axes.set_title("The ranks' parts of the domain")
    figure.colorbar(scale, ax=axes, label="Busy seconds", shrink=0.7, pad=0.1)
    return figure


def comparison_bars(
    first: Sequence[Profile], second: Sequence[Profile], labels: Sequence[str] = ("first", "second")
) -> Figure:
    """Two runs' exclusive and inclusive times side by side, for the timers that differ most.

    Args:
        first: The profile of each rank in one run.
        second: The same for the other run.
        labels: The names of the two runs.
    """
    figure, means = _figure(), dict(list(paired(first, second).items())[:12])
    rows, seconds = np.arange(len(means)), np.reshape(list(means.values()), (-1, 2, 2))
    for measure, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        bars = [axes.barh(rows + 0.4 * n - 0.2, seconds[:, n, measure], 0.4) for n in (0, 1)]
        axes.set_xlabel(f"{('Exclusive', 'Inclusive')[measure]} seconds, mean over the ranks")
    axes.set_yticks(rows, list(map(_literal, means)))
    axes.invert_yaxis()
    axes.legend(bars, list(map(_literal, labels)), loc="lower right")
    return figure


def _figure() -> Figure:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ParablocksError("The pictures need Matplotlib: pip install matplotlib.") from None
    return Figure(figsize=(9, 5), dpi=110, layout="tight")


def _literal(text: str) -> str:
    """Matplotlib takes dollars for mathematics, and leaves out a label that starts with "_"."""
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
