"""Who reads what, as pure functions. Boxes are in the indices of the array in the file.

A *tile* is a box that is long in storage order and made of whole chunks. The ranks that want
something of a tile state their *wishes*. The tile is cut into *strips*, and each is read once, by
a rank that wants much of it, so that most values land where they will stay.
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


class Wish(NamedTuple):
    """``rank`` wants ``box`` for its request of this ``number``."""

    rank: int
    number: int
    box: Box


class Strip(NamedTuple):
    reader: int
    box: Box
    wishes: list[Wish]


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


def strips(wishes: Sequence[Wish], grain: Index, itemsize: int, turn: int) -> Iterator[Strip]:
    """The strips of one tile. Ranks that want about as much of one take it by ``turn``."""
    for box in _cut_where_wishes_start(wishes, grain, itemsize):
        inside = [wish._replace(box=wish.box & box) for wish in wishes]
        if inside := [wish for wish in inside if wish.box.size]:
            amounts: Counter[int] = Counter()
            for wish in inside:
                amounts[wish.rank] += wish.box.size
            most = max(amounts.values())
            keen = sorted(rank for rank, amount in amounts.items() if 4 * amount >= 3 * most)
            yield Strip(keen[turn % len(keen)], _hull(inside), inside)


def _hull(wishes: Sequence[Wish]) -> Box:
    return functools.reduce(operator.or_, (wish.box for wish in wishes))


def _cut_where_wishes_start(wishes: Sequence[Wish], grain: Index, itemsize: int) -> list[Box]:
    """The wishes' hull, cut between chunks on the slowest axis where that leaves long runs."""
    hull = _hull(wishes)
    for axis, size in enumerate(grain):
        layer = itemsize * math.prod(map(max, hull.shape[axis + 1 :], grain[axis + 1 :]))
        least = -(-SHORTEST_RUN // (layer * math.prod(grain[:axis])))
        cuts = [hull.start[axis]]
        for cut in sorted({(w.box.start[axis] + size // 2) // size * size for w in wishes}):
            if cuts[-1] + least <= cut <= hull.stop[axis] - least:
                cuts.append(cut)
        if len(cuts) > 1:
            return [
                Box(_with(hull.start, axis, a), _with(hull.stop, axis, b))
                for a, b in itertools.pairwise([*cuts, hull.stop[axis]])
            ]
    return [hull]


def _with(index: Index, axis: int, value: int) -> Index:
    return (*index[:axis], value, *index[axis + 1 :])
