"""Sort-last compositing by radix-k, on a swap reduction."""

from __future__ import annotations

import operator
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.base.types import Array, Communicator, DType
from parablocks.comm import Group, InputError, Listed, Schedule, Swap, Traffic
from parablocks.comm.schedule import Radices
from parablocks.render import buffers, pixels
from parablocks.render.bands import CompositeSettings, plan_bands
from parablocks.render.pixels import BLEND, NEAREST, NEAREST_COLORS
from parablocks.render.strips import NO_COLORS, ImageStrip, encoded

Image = Array


@dataclass(frozen=True)
class FrameStatistics:
    """What one composition cost this rank.

    Attributes:
        radices, seconds: The radix of each round, and the time in all.
        rounds: Rounds overlap, so each has the time that this rank gave to it.
        gather: The sending of the finished parts to rank 0.
    """

    radices: tuple[int, ...]
    rounds: tuple[Traffic, ...]
    gather: Traffic
    seconds: float


_last: FrameStatistics | None = None


def composite(
    comm: Communicator | None,
    color: Image,
    depth: Image | None = None,
    order: Sequence[int] | None = None,
    k: Radices = None,
) -> Image | None:
    """Join all ranks' images into one. Collective.

    Args:
        comm: An mpi4py communicator, or ``None`` for one rank.
        color: (height, width, 4), uint8 or float32.
        depth: (height, width), float32. The nearest pixel wins, and of equal ones the lower rank's.
            From 1.0 on a pixel is empty, and where all are, rank 0's colour stays.
        order: Instead of depths: the ranks from front to back, to blend premultiplied colours.
        k: A target radix, or a list of radices whose product is the number of ranks.

    Returns:
        The image on rank 0, and ``None`` on the others.

    >>> import numpy as np
    >>> from parablocks.render import composite
    >>> composite(None, np.full((2, 3, 4), 255, np.uint8), order=[0]).shape
    (2, 3, 4)
    """
    with Group(comm) as group:
        return composite_in(group, color, depth, order, k)


def last_frame() -> FrameStatistics | None:
    """The figures of this rank's latest composition."""
    return _last


@perf.phase("composite")
def composite_in(
    group: Group,
    color: Image,
    depth: Image | None,
    order: Sequence[int] | None,
    k: Radices,
    blend: int = BLEND,
) -> Image | None:
    """``composite``, in a group that is open, and with a choice of rounding."""
    global _last
    began, schedule = time.perf_counter(), Schedule.complete(group.size, k)
    color, depth, order = _checked(group.size, color, depth, order)
    layer, box = encoded(color, depth)
    settings = CompositeSettings(
        color.shape[:2], "uint8" if color.itemsize == 1 else "float32", order, schedule.radices
    )
    cuts, shares = plan_bands(group, settings, box, layer.pixels)
    canvas = _Canvas(group, layer, depth is not None, blend)

    def split(strip: ImageStrip, count: int) -> list[ImageStrip]:
        return strip.split(shares if count == group.size else [1] * count)

    def band(n: int) -> dict[int, ImageStrip]:
        return dict.fromkeys(swap.blocks, layer.within(cuts[n], cuts[n + 1]))

    def paint_margins() -> None:
        if group.rank == 0:
            canvas.paint(layer.within(0, cuts[0]))
            canvas.paint(layer.within(cuts[-1], layer.stop))

    assignment = Listed(group.size, group.size, order) if order else None
    swap = Swap(group, schedule, assignment, split=split, combine=canvas.combine)
    swap.gather(
        len(cuts) - 1,
        band,
        canvas.paint,
        finish=ImageStrip.finished,
        allocate=canvas.allocate,
        meanwhile=paint_margins,
    )

    buffers.end_frame()
    *rounds, gather = swap.traffic
    _last = FrameStatistics(schedule.radices, tuple(rounds), gather, time.perf_counter() - began)
    return None if group.rank else canvas.image.view(color.dtype).reshape(color.shape)


class _Canvas:
    """Rank 0's final ``image``. Last merges and strips without gaps are written straight to it."""

    def __init__(self, group: Group, layer: ImageStrip, by_depth: bool, blend: int) -> None:
        self._group = group
        self._mode, self._last_mode = (NEAREST, NEAREST_COLORS) if by_depth else (blend, blend)
        self._background = layer.colors if by_depth else NO_COLORS
        self.image = NO_COLORS if group.rank else buffers.take(layer.colors.shape, np.uint32)

    def combine(self, front: ImageStrip, back: ImageStrip) -> ImageStrip:
        if front.layers + back.layers < self._group.size:
            return front.over(back, self._mode)
        place = self.image[front.words * front.start : front.words * front.stop]
        return front.over(back, self._last_mode, None if self._group.rank else place)

    def allocate(self, shape: tuple[int, ...], dtype: DType, offset: int | None) -> Image:
        return buffers.take(shape, dtype) if offset is None else self.image[offset:][: shape[0]]

    def paint(self, strip: ImageStrip) -> None:
        colors = NO_COLORS if strip.colors.base is self.image.base else strip.colors
        pixels.paint(
            strip.runs, colors, strip.words, strip.start, strip.stop, self._background, self.image
        )


def _checked(
    ranks: int, color: ArrayLike, depth: ArrayLike | None, order: Sequence[int] | None
) -> tuple[Image, Image | None, tuple[int, ...] | None]:
    color = np.asarray(color)
    if color.ndim != 3 or color.shape[2] != 4 or color.dtype not in (np.uint8, np.float32):
        raise InputError(
            f"The colours are {color.dtype} of shape {color.shape}, and must be uint8 or float32 "
            "of shape (height, width, 4)."
        )
    if (depth is None) == (order is None):
        raise InputError("Give either depth, for the nearest pixels, or order, to blend them.")
    if order is None:
        depth = np.asarray(depth)
        if depth.shape != color.shape[:2] or depth.dtype != np.float32:
            raise InputError(
                f"The depths are {depth.dtype} of shape {depth.shape}, and must be float32 of "
                f"shape {color.shape[:2]}. To blend, give order= instead."
            )
        return color, depth, None
    try:
        ranks_in_order = tuple(map(operator.index, order))
    except TypeError:
        ranks_in_order = ()
    if sorted(ranks_in_order) != list(range(ranks)):
        raise InputError(
            f"The order is {order}, and must name each rank from 0 to {ranks - 1} once."
        )
    return color, None, ranks_in_order
