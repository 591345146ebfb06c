"""How an image is cut into bands. All ranks come to the same bands, or to the same error."""

from __future__ import annotations

from typing import NamedTuple

from parablocks.comm import Box, Group, InputError

_STRIP_BYTES = 2**22  # so that a strip is still in the cache when it is merged
_LEAST_STRIP_BYTES = 2**20
_FAIR_BANDS = 4  # each rank takes a strip of every band, which evens out an uneven picture
_MOST_STRIPS = 1024  # for rank 0 to receive
_LONGEST_ORDER_SENT = 16


class CompositeSettings(NamedTuple):
    """What all ranks must plan_bands on. The names are those that an error uses."""

    size: tuple[int, ...]
    type: str
    order: tuple[int, ...] | None
    radices: tuple[int, ...]


class Bands(NamedTuple):
    """``cuts`` are the pixels between the bands.

    In a direct send, ``shares`` says how much of a band each rank merges, from front to back.
    """

    cuts: list[int]
    shares: list[int]


class _Coverage(NamedTuple):
    """The box round some ranks' pixels and their number, with the lowest rank's settings."""

    rank: int
    settings: CompositeSettings
    box: Box
    pixels: int


def plan_bands(group: Group, settings: CompositeSettings, box: Box, pixels: int) -> Bands:
    """The bands for ranks that each have so many ``pixels`` within a ``box``. Collective."""
    own = _Coverage(group.rank, _abbreviated(settings), box, pixels)
    _, _, box, pixels = group.allreduce(own, _joined)
    top, rows = (box.start[0], box.shape[0]) if box.size else (0, 0)

    shares = []
    if group.size in settings.radices:
        # Rank 0 has all the gathering to do, so it gets less of the merging.
        shares = [2 if rank == 0 else 3 for rank in settings.order or range(group.size)]

    pixel_bytes = 4 if settings.type == "uint8" else 16
    if settings.order is None:
        pixel_bytes += 4  # for the depth
    strip = min(box.size, pixels) * pixel_bytes // next(iter(settings.radices), 1)
    fair = min(strip // _LEAST_STRIP_BYTES, _FAIR_BANDS)
    bands = max(min(max(-(-strip // _STRIP_BYTES), fair), rows, _MOST_STRIPS // group.size), 1)
    return Bands([(top + rows * n // bands) * settings.size[1] for n in range(bands + 1)], shares)


def _abbreviated(settings: CompositeSettings) -> CompositeSettings:
    """A long order travels as its beginning and its hash."""
    if settings.order is None or len(settings.order) <= _LONGEST_ORDER_SENT:
        return settings
    return settings._replace(order=(*settings.order[:_LONGEST_ORDER_SENT], hash(settings.order)))


def _joined(a: _Coverage, b: _Coverage) -> _Coverage:
    for name, one, other in zip(CompositeSettings._fields, a.settings, b.settings, strict=True):
        if one != other:
            one, other = ("depths instead" if x is None else x for x in (one, other))
            raise InputError(
                f"The ranks disagree on the {name}: rank {a.rank} has {one}, and rank {b.rank} has "
                f"{other}."
            )
    # An empty box is inside out, and so adds nothing.
    return _Coverage(a.rank, a.settings, a.box | b.box, a.pixels + b.pixels)
