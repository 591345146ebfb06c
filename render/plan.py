"""How a composition is shared out. All ranks come to the same plan, or to the same error."""

from __future__ import annotations

from typing import NamedTuple

from parablocks.comm import Box, Group, InputError

_STRIP_BYTES = 2**22  # so that a strip is still in the cache when it is merged
_LEAST_STRIP_BYTES = 2**20
_FAIR_BANDS = 4  # each rank takes a strip of every band, which evens out an uneven picture
_MOST_STRIPS = 1024  # for rank 0 to receive
_SEATS_TOLD = 16


class Job(NamedTuple):
    """What all ranks must agree on. The names are those that an error uses."""

    size: tuple[int, ...]
    type: str
    order: tuple[int, ...] | None
    radices: tuple[int, ...]


class Plan(NamedTuple):
    """``cuts`` are the pixels between the bands. ``shares`` are the seats' in a direct send."""

    cuts: list[int]
    shares: list[int]


class _Survey(NamedTuple):
    rank: int
    job: Job
    box: Box
    pixels: int


def agree(group: Group, job: Job, box: Box, pixels: int) -> Plan:
    """The plan for ranks that each have so many ``pixels`` within a ``box``. Collective."""
    _, _, box, pixels = group.allreduce(_Survey(group.rank, _brief(job), box, pixels), _joined)
    (top, _), (rows, _) = (box.start, box.shape) if box.size else ((0, 0), (0, 0))

    # Rank 0 has all the gathering to do, so it gets less of the merging.
    seats = (job.order or range(group.size)) if group.size in job.radices else ()
    shares = [2 if rank == 0 else 3 for rank in seats]

    pixel_bytes = (4 if job.type == "uint8" else 16) + 4 * (job.order is None)
    strip = min(box.size, pixels) * pixel_bytes // (*job.radices, 1)[0]
    fair = min(strip // _LEAST_STRIP_BYTES, _FAIR_BANDS)
    bands = max(min(max(-(-strip // _STRIP_BYTES), fair), rows, _MOST_STRIPS // group.size), 1)
    return Plan([(top + rows * n // bands) * job.size[1] for n in range(bands + 1)], shares)


def _brief(job: Job) -> Job:
    """A long order travels as its beginning and its hash."""
    if job.order is None or len(job.order) <= _SEATS_TOLD:
        return job
    return job._replace(order=(*job.order[:_SEATS_TOLD], hash(job.order)))


def _joined(a: _Survey, b: _Survey) -> _Survey:
    for name, one, other in zip(Job._fields, a.job, b.job, strict=True):
        if one != other:
            one, other = ("depths instead" if x is None else x for x in (one, other))
            raise InputError(
                f"The ranks disagree on the {name}: rank {a.rank} has {one}, and rank {b.rank} has "
                f"{other}."
            )
    # An empty box is inside out, and so adds nothing.
    return _Survey(a.rank, a.job, a.box | b.box, a.pixels + b.pixels)
