"""Sort-last compositing by radix-k, on a swap reduction of the image's bands."""

from __future__ import annotations

import operator
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.base.types import Array, Communicator, DType
from parablocks.comm import Box, Group, InputError, Listed, Schedule, Swap, Traffic
from parablocks.comm.schedule import Radices
from parablocks.render import buffers, pixels
from parablocks.render.pixels import BLEND, NEAREST, NEAREST_COLORS, NEAREST_OVERLAID
from parablocks.render.strips import FINISHED, NO_COLORS, ImageStrip, encoded, unread

Image = Array
Order = Sequence[int] | None  # of the ranks, from front to back

_STRIP_BYTES = 2**22  # so that a strip is still in the cache when it is merged
_LEAST_STRIP_BYTES = 2**20
_FAIR_BANDS = 4  # each rank takes a strip of every band, which evens out an uneven picture
_MOST_STRIPS = 1024  # for rank 0 to receive
_LONGEST_ORDER_SENT = 16
_MOST_OVERLAID = 0.4  # of the image, above which sharing the merge is worth the journeys


@dataclass(frozen=True)
class FrameStatistics:
    """What one composition cost this rank.

    Attributes:
        radices: The radix of each round.
        seconds: The time that the whole composition took.
        rounds: The bytes and the time of each round. Rounds overlap, so that is the time which this
            rank gave to the round.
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
    order: Order = None,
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
    group: Group, color: Image, depth: Image | None, order: Order, k: Radices, blend: int = BLEND
) -> Image | None:
    """``composite``, in a group that is open, and with a choice of rounding."""
    global _last
    began, schedule = time.perf_counter(), Schedule.complete(group.size, k)
    color, depth, order = _checked(group.size, color, depth, order)
    layer, kind = unread(color, depth), "uint8" if color.itemsize == 1 else "float32"
    settings = _Settings(color.shape[:2], kind, order, schedule.radices)
    canvas = _Canvas(group, layer, depth is not None, blend)
    if group.size == 2 and group.any(group.rank and _share_of(layer, settings) <= _MOST_OVERLAID):
        rounds, gather = [_overlay(group, layer, settings, canvas)], Traffic()
    else:
        *rounds, gather = _swap(group, layer, settings, canvas, schedule)

    buffers.end_frame()
    _last = FrameStatistics(schedule.radices, tuple(rounds), gather, time.perf_counter() - began)
    return None if group.rank else canvas.image.view(color.dtype).reshape(color.shape)


def _swap(
    group: Group, image: ImageStrip, settings: _Settings, canvas: _Canvas, schedule: Schedule
) -> list[Traffic]:
    """Reduce the bands by radix-k, and gather their parts on the canvas."""
    layer, box = encoded(image, *settings.size)
    cuts, order = _band_cuts(group, settings, box, layer.pixels), settings.order

    def split(strip: ImageStrip, count: int) -> list[ImageStrip]:
        if count < group.size:
            return strip.split([1] * count)
        # In a direct send rank 0 has all the gathering to do, so it gets less of the merging.
        return strip.split([2 if rank == 0 else 3 for rank in order or range(count)])

    def band(n: int) -> dict[int, ImageStrip]:
        return dict.fromkeys(swap.blocks, layer.within(cuts[n], cuts[n + 1]))

    def paint_margins() -> None:
        if group.rank == 0:
            canvas.paint(layer.within(0, cuts[0]))
            canvas.paint(layer.within(cuts[-1], layer.stop))

    assignment = Listed(group.size, group.size, order) if order else None
    swap = Swap(group, schedule, assignment, split=split, combine=canvas.combine)
    bands = len(cuts) - 1
    swap.gather(bands, band, canvas.paint, allocate=canvas.allocate, meanwhile=paint_margins)
    return swap.traffic


def _overlay(group: Group, image: ImageStrip, settings: _Settings, canvas: _Canvas) -> Traffic:
    """Lay the few pixels of rank 1 over a copy of rank 0's image.

    That is a direct send in which rank 0 takes every part. So its own pixels stay where they are,
    and it need not look for them. It makes the copy while rank 1 looks for its own.
    """
    if group.rank:
        layer, box = encoded(image, *settings.size)
    else:
        layer, box = image, Box(settings.size, (0, 0))
        canvas.copy(image)
    cuts = _band_cuts(group, settings, box, layer.pixels)

    def band(n: int) -> dict[int, ImageStrip]:
        return {group.rank: layer.within(cuts[n], cuts[n + 1])}

    def merge(strip: ImageStrip) -> None:
        if len(strip.runs):
            both = image.under(strip), strip
            canvas.overlay(*(both[rank] for rank in settings.order or (0, 1)))

    swap: Swap[ImageStrip] = Swap(group, Schedule([2], radices=[]))
    swap.gather(len(cuts) - 1, band, merge, allocate=canvas.allocate)
    return swap.traffic[-1]


def _share_of(image: ImageStrip, settings: _Settings) -> float:
    return pixels.sampled_share(image.colors, image.depths, image.words, *settings.size)


class _Settings(NamedTuple):
    """What all ranks must agree on. The names are those that an error uses."""

    size: tuple[int, int]
    type: str
    order: tuple[int, ...] | None
    radices: tuple[int, ...]


class _Coverage(NamedTuple):
    """The box round some ranks' pixels and their number, with the lowest rank's settings."""

    rank: int
    settings: _Settings
    box: Box
    pixels: int


def _band_cuts(group: Group, settings: _Settings, box: Box, count: int) -> list[int]:
    """The pixels between the bands, if this rank has ``count`` pixels in ``box``. Collective."""
    sent, order = settings, settings.order
    if order and len(order) > _LONGEST_ORDER_SENT:  # it travels as its beginning and its hash
        sent = settings._replace(order=(*order[:_LONGEST_ORDER_SENT], hash(order)))
    _, _, box, count = group.allreduce(_Coverage(group.rank, sent, box, count), _joined)
    top, rows = (box.start[0], box.shape[0]) if box.size else (0, 0)

    pixel_bytes = 4 if settings.type == "uint8" else 16
    if settings.order is None:
        pixel_bytes += 4  # for the depth
    strip = min(box.size, count) * pixel_bytes // next(iter(settings.radices), 1)
    fair = min(strip // _LEAST_STRIP_BYTES, _FAIR_BANDS)
    bands = max(min(max(-(-strip // _STRIP_BYTES), fair), rows, _MOST_STRIPS // group.size), 1)
    return [(top + rows * n // bands) * settings.size[1] for n in range(bands + 1)]


def _joined(a: _Coverage, b: _Coverage) -> _Coverage:
    for name, one, other in zip(_Settings._fields, a.settings, b.settings, strict=True):
        if one != other:
            one, other = ("depths instead" if x is None else x for x in (one, other))
            raise InputError(
                f"The ranks disagree on the {name}: rank {a.rank} has {one}, and rank {b.rank} has "
                f"{other}."
            )
    # An empty box is inside out, and so adds nothing.
    return _Coverage(a.rank, a.settings, a.box | b.box, a.pixels + b.pixels)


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
        place = None if self._group.rank else self._place_of(front)
        return replace(front.over(back, self._last_mode, place), layers=FINISHED)

    def allocate(self, shape: tuple[int, ...], dtype: DType, offset: int | None) -> Image:
        return buffers.take(shape, dtype) if offset is None else self.image[offset:][: shape[0]]

    def copy(self, image: ImageStrip) -> None:
        """Start from an image that has no runs."""
        pixels.paint(image.layer, image.words, 0, image.stop, image.colors, self.image)

    def overlay(self, front: ImageStrip, back: ImageStrip) -> None:
        """Merge two strips that have the same runs into a ``copy``."""
        mode = NEAREST_OVERLAID if self._mode == NEAREST else self._mode
        front.over(back, mode, self._place_of(front))

    def paint(self, strip: ImageStrip) -> None:
        colors = NO_COLORS if strip.colors.base is self.image.base else strip.colors
        layer = colors, strip.depths, strip.runs
        pixels.paint(layer, strip.words, strip.start, strip.stop, self._background, self.image)

    def _place_of(self, strip: ImageStrip) -> Image:
        return self.image[strip.words * strip.start : strip.words * strip.stop]


def _checked(
    ranks: int, color: ArrayLike, depth: ArrayLike | None, order: Order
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
