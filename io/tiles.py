"""Which rank reads what, as pure functions. Boxes are in the indices of the array in the file.

A *tile* is a box that is long in storage order and made of whole chunks. A *subrequest* is the part
of a request in one tile. As in two-phase MPI-IO, the tile is cut into *file domains*. Each is read
once, by a rank that wants much of it, so that most values land where they will stay.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parablocks.comm import Box
from parablocks.comm.box import Index

# A tile is not cut where that would leave shorter runs of bytes in the file than this.
SHORTEST_RUN = 2**18


class Subrequest(NamedTuple):
    """The part ``box`` of the request that has this ``number`` on ``rank``."""

    rank: int
    number: int
    box: Box


class FileDomain(NamedTuple):
    """The rank ``reader`` reads ``box`` for the ``subrequests``.

    The domains of a tile may alternate in the file, which defeats the system's read-ahead. So each
    also has a ``slab`` of the tile, which is all in one run. Readers that share a page cache
    prefetch those for each other.
    """

    reader: int
    box: Box
    subrequests: list[Subrequest]
    slab: Box


def tile_shape(shape: Index, grain: Index, steps: Index, values: int) -> Index:
    """Whole chunks that hold about ``values`` of those that are ``steps`` apart; at least one."""
    tile = list(map(min, grain, shape))
    for axis in reversed(range(len(shape))):
        times = max(values * math.prod(steps[axis:]) // math.prod(tile), 1)
        tile[axis] = min(tile[axis] * times, shape[axis])
        if tile[axis] < shape[axis]:
            break
    return tuple(tile)


def cut_by_tiles(box: Box, tile: Index, shape: Index) -> Iterator[tuple[int, Box]]:
    """The parts of ``box`` in storage order, each with the number of its tile."""
    spans = map(lambda a, b, n: range(a // n, -(-b // n)), box.start, box.stop, tile)
    for place in itertools.product(*spans):
        number = 0
        for index, size, n in zip(place, tile, shape, strict=True):
            number = number * -(-n // size) + index
        yield number, box & Box.of(tile, map(operator.mul, place, tile))


def file_domains(
    subrequests: Sequence[Subrequest], grain: Index, itemsize: int, turn: int
) -> Iterator[FileDomain]:
    """The file domains of one tile. Ranks that want about as much of one take it by ``turn``."""
    boxes = _cut_where_requests_start(subrequests, grain, itemsize)
    for box, slab in zip(boxes, _slabs(_hull(subrequests), len(boxes)), strict=True):
        inside = [sub._replace(box=sub.box & box) for sub in subrequests]
        if inside := [sub for sub in inside if sub.box.size]:
            amounts: Counter[int] = Counter()
            for sub in inside:
                amounts[sub.rank] += sub.box.size
            most = max(amounts.values())
            candidates = sorted(rank for rank, amount in amounts.items() if 4 * amount >= 3 * most)
            yield FileDomain(candidates[turn % len(candidates)], _hull(inside), inside, slab)


def _hull(subrequests: Sequence[Subrequest]) -> Box:
    return functools.reduce(operator.or_, (sub.box for sub in subrequests))


def _slabs(box: Box, count: int) -> Iterator[Box]:
    """``box`` in ``count`` parts along its slowest axis that is not flat. Some may be empty."""
    axis = next((axis for axis, size in enumerate(box.shape) if size > 1), 0)
    rest = box
    for number in range(1, count + 1):
        slab, rest = rest.halves(axis, box.start[axis] + number * box.shape[axis] // count)
        yield slab


def _cut_where_requests_start(
    subrequests: Sequence[Subrequest], grain: Index, itemsize: int
) -> list[Box]:
    """The subrequests' hull, cut between chunks on the slowest axis that leaves long runs."""
    hull = _hull(subrequests)
    for axis, size in enumerate(grain):
        layer = itemsize * math.prod(map(max, hull.shape[axis + 1 :], grain[axis + 1 :]))
        least = -(-SHORTEST_RUN // (layer * math.prod(grain[:axis])))
        cuts = [hull.start[axis]]
        for cut in sorted({(s.box.start[axis] + size // 2) // size * size for s in subrequests}):
            if cuts[-1] + least <= cut <= hull.stop[axis] - least:
                cuts.append(cut)
        if len(cuts) > 1:
            boxes, rest = [], hull
            for cut in cuts[1:]:
                below, rest = rest.halves(axis, cut)
                boxes.append(below)
            return [*boxes, rest]
    return [hull]
