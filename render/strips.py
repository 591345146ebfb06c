"""Strips of an image, run-length encoded: what the swap splits, sends and combines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from parablocks.base.types import Array, Indices
from parablocks.comm import Box
from parablocks.comm.wire import ArrayAtOffset
from parablocks.render import buffers, pixels
from parablocks.render.pixels import AT, START, STOP, Colors, Depths, Layer

NO_COLORS: Colors = np.zeros(0, np.uint32)
NO_DEPTHS: Depths = np.zeros(0, np.float32)
FINISHED = -1  # in place of the number of layers


@dataclass(slots=True)
class ImageStrip:
    """The pixels from ``start`` to ``stop``, of as many ranks' images as ``layers`` says.

    A colour is ``words`` words. The arrays may have more than the ``runs`` need, until it is sent.
    """

    start: int
    stop: int
    words: int
    layers: int
    runs: Indices
    colors: Colors
    depths: Depths

    @property
    def pixels(self) -> int:
        return int((self.runs[:, STOP] - self.runs[:, START]).sum())

    @property
    def layer(self) -> Layer:
        return self.colors, self.depths, self.runs

    def within(self, start: int, stop: int) -> ImageStrip:
        runs = np.empty_like(self.runs)
        runs = runs[: pixels.clip(self.runs, start, stop, runs)]
        return ImageStrip(start, stop, self.words, self.layers, runs, self.colors, self.depths)

    def under(self, other: ImageStrip) -> ImageStrip:
        """The pixels of this whole image that lie where ``other`` has its runs."""
        runs = other.runs.copy()
        runs[:, AT] = runs[:, START]
        return ImageStrip(other.start, other.stop, self.words, 1, runs, self.colors, self.depths)

    def split(self, shares: Sequence[int]) -> list[ImageStrip]:
        size, total = self.stop - self.start, sum(shares)
        cuts = [self.start + size * n // total for n in accumulate(shares, initial=0)]
        return list(map(self.within, cuts[:-1], cuts[1:]))

    def over(self, back: ImageStrip, mode: int, colors: Colors | None = None) -> ImageStrip:
        """This strip merged in front of ``back``, into ``colors`` if that is given."""
        size, most = self.stop - self.start, len(self.runs) + len(back.runs)
        colors = buffers.take((size * self.words,), np.uint32) if colors is None else colors
        depths = buffers.take((size,), np.float32) if mode == pixels.NEAREST else NO_DEPTHS
        runs = buffers.take((size // 2 + 1 if mode == pixels.NEAREST_COLORS else most, 3), np.int64)
        out = colors, depths, runs
        count = pixels.merge(self.layer, back.layer, out, self.words, mode, self.start, self.stop)
        layers = self.layers + back.layers
        return ImageStrip(self.start, self.stop, self.words, layers, runs[:count], colors, depths)

    def __reduce__(self) -> tuple[type[ImageStrip], tuple[object, ...]]:
        """Only the runs' own values travel. Those of a single run need no copy."""
        runs, colors, depths = self.runs.copy(), self.colors, self.depths
        size = pixels.compact(runs)
        if len(runs) == 1:
            at = int(self.runs[0, AT])
            colors, depths = colors[self.words * at :][: self.words * size], depths[at:][:size]
        else:
            colors = buffers.take((self.words * size,), np.uint32)
            depths = buffers.take((size,), np.float32) if len(depths) else depths
            pixels.pack(self.runs, self.words, (self.colors, self.depths), (colors, depths))
        is_whole = self.layers == FINISHED and size == self.stop - self.start
        sent = ArrayAtOffset(colors, self.words * self.start) if is_whole else colors
        return ImageStrip, (self.start, self.stop, self.words, self.layers, runs, sent, depths)


def unread(color: Array, depth: Array | None) -> ImageStrip:
    """One rank's image as a strip, still in its own memory, and as yet without runs."""
    height, width, words = *color.shape[:2], color.itemsize
    colors, depths = _flat(color).view(np.uint32), NO_DEPTHS if depth is None else _flat(depth)
    return ImageStrip(0, height * width, words, 1, np.zeros((0, 3), np.int64), colors, depths)


def encoded(image: ImageStrip, height: int, width: int) -> tuple[ImageStrip, Box]:
    """An ``unread`` image with its runs; and the box round them."""
    runs = buffers.take((height * (width // (2 * pixels.GRANULE) + 1), 3), np.int64)
    count, left, right = pixels.encode(image.colors, image.depths, image.words, height, width, runs)
    top, bottom = height, 0
    if count:
        top, bottom = runs[0, START] // width, -(-runs[count - 1, STOP] // width)
    return replace(image, runs=runs[:count]), Box((int(top), left), (int(bottom), right))


def _flat(array: Array) -> Array:
    return np.require(array, requirements=["C", "A", "W"]).reshape(-1)
