"""Sort-last compositing on a swap reduction."""

from __future__ import annotations

import operator
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.comm import Box, Group, InputError, Listed, Schedule, Swap, Traffic
from parablocks.comm.schedule import Radices
from parablocks.render import buffers, pixels
from parablocks.render.pixels import BLEND, NEAREST, NEAREST_COLORS
from parablocks.render.strips import NO_COLORS, Strip, encoded

Image = NDArray[Any]

_STRIP_BYTES = 2**22  # so that a strip is still in the cache when it is merged
_LEAST_STRIP_BYTES = 2**20
_FAIR_BANDS = 4  # each rank takes a strip of every band, which evens out an uneven picture
_MOST_STRIPS = 1024  # for rank 0 to receive


@dataclass(frozen=True)
class Frame:
    """What one composition cost this rank.

    Rounds overlap, so each has the time that this rank gave to it. ``gather`` is the way to rank 0.
    """

    radices: tuple[int, ...]
    rounds: tuple[Traffic, ...]
    gather: Traffic
    seconds: float


class _Job(NamedTuple):
    """What all ranks must agree on. The names are those that an error uses."""

    size: tuple[int, ...]
    type: str
    order: tuple[int, ...] | None
    radices: tuple[int, ...]


_last: Frame | None = None


def composite(
    comm: Any,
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
    box = _agreed(group, _Job(color.shape[:2], color.dtype.name, seats, schedule.radices), box)
    canvas = _Canvas(group, layer, seats, blend)

    holders = Listed(group.size, group.size, seats) if seats else None
    swap = Swap(group, schedule, holders, split=canvas.split, combine=canvas.combine)
    bands, (top, _), (rows, _) = _bands(box, layer, schedule), box.start, box.shape
    cuts = [(top + rows * n // bands) * color.shape[1] for n in range(bands + 1)]

    def band(n: int) -> dict[int, Strip]:
        return dict.fromkeys(swap.blocks, layer.within(cuts[n], cuts[n + 1]))

    def paint_margins() -> None:
        for margin in ((0, cuts[0]), (cuts[-1], layer.stop)) if group.rank == 0 else ():
            canvas.paint(layer.within(*margin))

    for strip in swap.gather(bands, band, Strip.finished, canvas.room, paint_margins):
        canvas.paint(strip)

    buffers.end_frame()
    *rounds, gather = swap.traffic
    _last = Frame(schedule.radices, tuple(rounds), gather, time.perf_counter() - began)
    return None if group.rank else canvas.image.view(color.dtype).reshape(color.shape)


class _Canvas:
    """On rank 0, last merges and strips without gaps go straight into the ``image``."""

    def __init__(
        self, group: Group, layer: Strip, order: tuple[int, ...] | None, blend: int
    ) -> None:
        self._modes = (blend, blend) if order else (NEAREST, NEAREST_COLORS)  # early, and last
        self._group, self._layer, self._by_depth = group, layer, order is None
        self._seat_of_root = order.index(0) if order else 0
        self.image = NO_COLORS if group.rank else buffers.take(layer.colors.shape, np.uint32)

    def split(self, strip: Strip, count: int) -> list[Strip]:
        """In a direct send rank 0 gets less, since it has all the gathering to do."""
        light = self._seat_of_root if count == self._group.size else None
        return strip.split([2 if seat == light else 3 for seat in range(count)])

    def combine(self, front: Strip, back: Strip) -> Strip:
        if front.layers + back.layers < self._group.size:
            return front.over(back, self._modes[0])
        place = self.image[front.words * front.start : front.words * front.stop]
        return front.over(back, self._modes[1], None if self._group.rank else place)

    def room(self, shape: tuple[int, ...], dtype: np.dtype[Any], address: int | None) -> Image:
        return buffers.take(shape, dtype) if address is None else self.image[address:][: shape[0]]

    def paint(self, strip: Strip) -> None:
        colors = NO_COLORS if strip.colors.base is self.image.base else strip.colors
        background = self._layer.colors if self._by_depth else NO_COLORS
        pixels.paint(
            strip.runs, colors, strip.words, strip.start, strip.stop, background, self.image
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
                f"shape {color.shape[:2]}."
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


def _agreed(group: Group, job: _Job, box: Box) -> Box:
    """The box round all ranks' boxes, if they have the same job. Collective."""

    def join(a: tuple[int, _Job, Box], b: tuple[int, _Job, Box]) -> tuple[int, _Job, Box]:
        for name, one, other in zip(_Job._fields, a[1], b[1], strict=True):
            if one != other:
                one, other = ("depths instead" if x is None else x for x in (one, other))
                raise InputError(
                    f"The ranks disagree on the {name}: rank {a[0]} has {one}, and rank {b[0]} has "
                    f"{other}."
                )
        return a[0], a[1], a[2] | b[2]  # an empty box is inside out, and so adds nothing

    box = group.allreduce((group.rank, job, box), join)[2]
    return box if box.size else Box.of((0, 0))


def _bands(box: Box, layer: Strip, schedule: Schedule) -> int:
    """Into how many bands of rows to cut the box. The first round cuts each into strips."""
    pixel_bytes = 4 * layer.words + 4 * bool(len(layer.depths))
    share = box.size * pixel_bytes // (*schedule.radices, 1)[0]
    wanted = max(-(-share // _STRIP_BYTES), min(share // _LEAST_STRIP_BYTES, _FAIR_BANDS))
    return max(min(wanted, box.shape[0], _MOST_STRIPS // schedule.groups(0)), 1)
