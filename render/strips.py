"""Strips of an image, run-length encoded: what the swap splits, sends and combines."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.worklets.compact import Indices
from parablocks.comm import Box
from parablocks.render import buffers, pixels
from parablocks.render.pixels import AT, GRANULE, START, STOP

Words = NDArray[np.uint32]
Depths = NDArray[np.float32]

NO_COLORS: Words = np.zeros(0, np.uint32)
NO_DEPTHS: Depths = np.zeros(0, np.float32)


@dataclass(frozen=True)
class Strip:
    """The pixels from ``start`` to ``stop``, of as many ranks' images as ``layers`` says.

    A colour is ``words`` words. The arrays may have more than the ``runs`` need, until it is sent.
    """

    start: int
    stop: int
    words: int
    layers: int
    runs: Indices
    colors: Words
    depths: Depths

    def split(self, count: int) -> list[Strip]:
        cuts = (self.start + (self.stop - self.start) * n // count for n in range(count + 1))
        parts = []
        for start, stop in itertools.pairwise(cuts):
            runs = np.empty_like(self.runs)
            runs = runs[: pixels.clip(self.runs, start, stop, runs)]
            parts.append(
                Strip(start, stop, self.words, self.layers, runs, self.colors, self.depths)
            )
        return parts

    def over(self, back: Strip, by_depth: bool, colors: Words | None = None) -> Strip:
        """The two merged, into ``colors`` if that is given."""
        size = self.stop - self.start
        colors = buffers.take((size * self.words,), np.uint32) if colors is None else colors
        depths = buffers.take((size,), np.float32) if by_depth else NO_DEPTHS
        runs = np.empty((len(self.runs) + len(back.runs), 3), np.int64)
        one, two = ((strip.colors, strip.depths, strip.runs) for strip in (self, back))
        count = pixels.merge(one, two, (colors, depths, runs), self.words, self.start, self.stop)
        total = self.layers + back.layers
        return Strip(self.start, self.stop, self.words, total, runs[:count], colors, depths)

    def without_depths(self) -> Strip:
        """Its runs then hold no empty pixels, since nothing would tell them from the others."""
        if not len(self.depths):
            return self
        room = 4 * (len(self.runs) + 2 * GRANULE)
        while True:
            runs = np.empty((room, 3), np.int64)
            if (count := pixels.drop_empty(self.colors, self.depths, self.runs, runs)) >= 0:
                return replace(self, runs=runs[:count], depths=NO_DEPTHS)
            room *= 8

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the runs' own values travel. Those of a single run need no copy."""
        runs, lengths = self.runs.copy(), self.runs[:, STOP] - self.runs[:, START]
        runs[:, AT] = lengths.cumsum() - lengths
        size = int(lengths.sum())

        def packed(values: NDArray[Any], words: int) -> NDArray[Any]:
            if len(runs) == 1 or not len(values):
                return values[words * int(self.runs[:1, AT].sum()) :][: words * size]
            out = buffers.take((words * size,), values.dtype)
            pixels.pack(self.runs, words, values.view(np.uint32), out.view(np.uint32))
            return out

        arrays = runs, packed(self.colors, self.words), packed(self.depths, 1)
        return Strip, (self.start, self.stop, self.words, self.layers, *arrays)


class Layer:
    """One rank's image, and the ``box`` round what is in it."""

    def __init__(self, color: NDArray[Any], depth: NDArray[Any] | None) -> None:
        self.height, self.width, self.words = *color.shape[:2], color.itemsize
        self.colors: Words = _flat(color).view(np.uint32)
        self.depths: Depths = NO_DEPTHS if depth is None else _flat(depth)
        ends = pixels.find_box(self.colors, self.depths, self.words, self.height, self.width)
        self.box = Box(ends[:2], ends[2:])

    def strip(self, top: int, bottom: int) -> Strip:
        """These rows, still in the image's own memory."""
        box = self.box & Box((top, 0), (bottom, self.width))
        rows, columns = box.shape
        runs, count = np.empty((rows * (columns // (2 * GRANULE) + 1), 3), np.int64), 0
        if box.size:
            ends = *box.start, *box.stop
            count = pixels.encode(self.colors, self.depths, self.words, ends, self.width, runs)
        start, stop = top * self.width, bottom * self.width
        return Strip(start, stop, self.words, 1, runs[:count], self.colors, self.depths)


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    return np.require(array, requirements=["C", "A", "W"]).reshape(-1)
