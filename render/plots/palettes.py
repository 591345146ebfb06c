"""How values become colours."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, LogNorm, Normalize

from parablocks.base.types import Array, Floats

LAND = "0.8"
PALE_BLUES, PALE_GREYS = ("#eaf2fb", "#9fc6e8"), ("0.66", "0.98")

# The strong colours first, and then the pale ones. Grey is left out, since it stands for land.
CATEGORIES = [colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2)) if n // 2 != 7]


@dataclass(frozen=True)
class Palette:
    """A colour map over a range, whose bar has a ``title``. Labels go round it, and have no bar."""

    colormap: Colormap
    norm: Normalize
    title: str = ""
    is_of_labels: bool = False

    @classmethod
    def of_labels(cls) -> Palette:
        norm = Normalize(-0.5, len(CATEGORIES) - 0.5)
        return cls(ListedColormap(CATEGORIES), norm, is_of_labels=True)

    @classmethod
    def over(
        cls, values: Array, title: str, name: str = "viridis", *, log: bool = False
    ) -> Palette:
        """Its range leaves out the highest and the lowest hundredth, unless nothing is left.

        Without values it has no bar.
        """
        usable = values[np.isfinite(values) & ((values > 0) | (not log))].astype(float)
        if not len(usable):
            return cls(colormaps[name], Normalize(0, 1))
        low, high = np.percentile(usable, [1, 99])
        if low == high:
            low, high = usable.min(), usable.max()
        return cls(colormaps[name], (LogNorm if log else Normalize)(low, high), title)

    @classmethod
    def pale(cls, values: Array, ends: tuple[str, str] = PALE_BLUES) -> Palette:
        """One between two colours on which others stand out. It has no bar."""
        return replace(cls.over(values, ""), colormap=LinearSegmentedColormap.from_list("", ends))

    @property
    def scale(self) -> ScalarMappable:
        return ScalarMappable(self.norm, self.colormap)

    def levels(self, values: Array) -> Floats:
        """What Matplotlib is to map for ``values``. It is NaN where nothing is to be drawn."""
        if self.is_of_labels:
            return np.where(values >= 0, values % len(CATEGORIES), np.nan)
        return np.asarray(values, float)
