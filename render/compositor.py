"""Sort-last compositing on a swap reduction."""

from __future__ import annotations

import operator
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.base.types import Array, Communicator, DType
from parablocks.comm import Group, InputError, Listed, Schedule, Swap, Traffic
from parablocks.comm.schedule import Radices
from parablocks.render import buffers, pixels
from parablocks.render.pixels import BLEND, NEAREST, NEAREST_COLORS
from parablocks.render.plan import Job, agree
from parablocks.render.strips import NO_COLORS, Strip, encoded

Image = Array


@dataclass(frozen=True)
class Frame:
    """What one composition cost this rank.

    Rounds overlap, so each has the time that this rank gave to it. ``gather`` is the way to rank 0.
    """

    radices: tuple[int, ...]
    rounds: tuple[Traffic, ...]
    gather: Traffic
    seconds: float


_last: Frame | None = None


def composite(
    comm: Communicator | None,
    color: Image,
    depth: Image | None = None,
    order: Sequence[int] | None = None,
    k: Radices = None,
) -> Image | None:
    """All ranks' images as one, on rank 0; ``None`` on the others. Collective.

    ``color`` is (h, w, 4), uint8 or float32. With ``depth``, (h, w), the nearest pixel wins, and of
    equal ones the lower rank's. From 1.0 on a pixel is empty, and where all are, rank 0's colour
    stays. With ``order``, the ranks from front to back, the premultiplied colours are blended.
    ``k`` is a target radix, or a list of radices whose product is the number of ranks.
    """
    with Group(comm) as group:
        return composite_in(group, color, depth, order, k)


def last_frame() -> Frame | None:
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
    color, depth, seats = _checked(group.size, color, depth, order)
    layer, box = encoded(color, depth)
    job = Job(
        color.shape[:2], "uint8" if color.itemsize == 1 else "float32", seats, schedule.radices
    )
    cuts, shares = agree(group, job, box, layer.pixels)
    canvas = _Canvas(group, layer, depth is not None, blend)

    def split(strip: Strip, count: int) -> list[Strip]:
        return strip.split(shares if count == group.size else [1] * count)

    def band(n: int) -> dict[int, Strip]:
        return dict.fromkeys(swap.blocks, layer.within(cuts[n], cuts[n + 1]))

    def paint_margins() -> None:
        for margin in ((0, cuts[0]), (cuts[-1], layer.stop)) if group.rank == 0 else ():
            canvas.paint(layer.within(*margin))

    holders = Listed(group.size, group.size, seats) if seats else None
    swap = Swap(group, schedule, holders, split=split, combine=canvas.combine)
    swap.gather(
        len(cuts) - 1,
        band,
        canvas.paint,
        finish=Strip.finished,
        room=canvas.room,
        meanwhile=paint_margins,
    )

    buffers.end_frame()
    *rounds, gather = swap.traffic
    _last = Frame(schedule.radices, tuple(rounds), gather, time.perf_counter() - began)
    return None if group.rank else canvas.image.view(color.dtype).reshape(color.shape)


class _Canvas:
    """On rank 0, last merges and strips without gaps go straight into the ``image``."""

    def __init__(self, group: Group, layer: Strip, by_depth: bool, blend: int) -> None:
        self._group = group
        self._modes = (NEAREST, NEAREST_COLORS) if by_depth else (blend, blend)  # early, and last
        self._background = layer.colors if by_depth else NO_COLORS
        self.image = NO_COLORS if group.rank else buffers.take(layer.colors.shape, np.uint32)

    def combine(self, front: Strip, back: Strip) -> Strip:
        if front.layers + back.layers < self._group.size:
            return front.over(back, self._modes[0])
        place = self.image[front.words * front.start : front.words * front.stop]
        return front.over(back, self._modes[1], None if self._group.rank else place)

    def room(self, shape: tuple[int, ...], dtype: DType, address: int | None) -> Image:
        return buffers.take(shape, dtype) if address is None else self.image[address:][: shape[0]]

    def paint(self, strip: Strip) -> None:
        colors = NO_COLORS if strip.colors.base is self.image.base else strip.colors
        pixels.paint(
            strip.runs, colors, strip.words, strip.start, strip.stop, self._background, self.image
        )


def _checked(
    ranks: int, color: Any, depth: Any, order: Any
) -> tuple[Image, Image | None, tuple[int, ...] | None]:
    color = np.asarray(color)
    if color.ndim != 3 or color.shape[2] != 4 or color.dtype not in (np.uint8, np.float32):
        raise InputError(
            f"The colours are {color.dtype} of shape {color.shape}, and must be uint8 or float32 "
            "of shape (height, width, 4)."
        )
    if (depth is None) == (order is None):
        raise InputError("Give either depth, for the nearest pixels, or order, to blend them.")
    if depth is not None:
        depth = np.asarray(depth)
        if depth.shape != color.shape[:2] or depth.dtype != np.float32:
            raise InputError(
                f"The depths are {depth.dtype} of shape {depth.shape}, and must be float32 of "
                f"shape {color.shape[:2]}. To blend, give order= instead."
            )
        return color, depth, None
    try:
        seats = tuple(map(operator.index, order))
    except TypeError:
        seats = ()
    if sorted(seats) != list(range(ranks)):
        raise InputError(
            f"The order is {order}, and must name each rank from 0 to {ranks - 1} once."
        )
    return color, None, seats
