"""What a surface hides. Matplotlib would draw the lines on its far side too."""

from __future__ import annotations

import numpy as np

from parablocks.base.types import Flags, Floats, Indices

_MOST_PIXELS = 200  # along a side


class DepthBuffer:
    """A coarse picture of how near some polygons are to a viewer.

    ``view`` has three rows: the directions to the right, upward, and towards the viewer.
    """

    def __init__(self, corners: Floats, view: Floats) -> None:
        self._view, seen = view, corners @ view.T
        centres, sizes = seen.mean(axis=1), np.ptp(seen, axis=1).max(axis=1)
        self._low = centres.min(axis=0)[:2]
        width = np.ptp(centres, axis=0).max()
        self._pitch = max(np.percentile(sizes, 90), width / _MOST_PIXELS) or 1
        self._nearest = np.full((_MOST_PIXELS + 1) ** 2, -np.inf)
        np.maximum.at(self._nearest, self._pixels_of(centres), centres[:, 2])

    def shows(self, points: Floats) -> Flags:
        """Which ``points`` are on the nearest surface, or in front of it."""
        seen = points @ self._view.T
        return np.asarray(seen[:, 2] > self._nearest[self._pixels_of(seen)] - 5 * self._pitch)

    def _pixels_of(self, seen: Floats) -> Indices:
        x, y = np.clip((seen[:, :2] - self._low) // self._pitch, 0, _MOST_PIXELS).astype(int).T
        return np.asarray(y * (_MOST_PIXELS + 1) + x)
