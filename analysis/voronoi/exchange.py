"""The sites of all ranks: sharing them out, and asking the ranks that a box reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from parablocks import perf
from parablocks.analysis.voronoi.space import SiteDomain
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Group
from parablocks.comm.bisection import Bisection
from parablocks.comm.query import ask, joined

Request = TypeVar("Request")
Reply = TypeVar("Reply")

_TICKS = 2**36  # along the longest side, on which the cuts between ranks lie
_TICK_OFFSET = 0.318  # of a tick, so that round numbers do not lie between two


class DistributedSites:
    """Shares points out by a k-d tree whose leaves are the ranks. It is all collective.

    ``columns`` are the points and then their payloads. This rank gets its distinct ``sites``, the
    ``counts`` of the points that coincide at each, and the ``payloads`` of the least of those.
    """

    @perf.phase("redistribute")
    def __init__(self, group: Group, space: SiteDomain, columns: list[Array]) -> None:
        self.group, self.space = group, space
        ticks = self._ticks(columns[0] if group.size > 1 else columns[0][:0])
        self._split = Bisection(group, ticks, np.ones(len(ticks)))
        if group.size > 1:
            owners = self._split.touching(ticks, ticks)
            shares = {rank: [column[rows] for column in columns] for rank, rows in owners}
            received = [[column[:0] for column in columns], *group.exchange(shares).values()]
            columns = list(map(joined, zip(*received, strict=True)))
        points, *payloads = columns
        order = _in_order(points, payloads)
        counts = _counts_at_firsts(self._ticks(points.take(order, axis=0)))
        rows = order[counts > 0]
        self.sites, self.counts = points.take(rows, axis=0), counts[counts > 0]
        self.payloads = [payload.take(rows, axis=0) for payload in payloads]

    @perf.phase("halo")
    def halo(self, box: Floats, most: int) -> Floats | None:
        """Other ranks' points and all images in ``box``; ``None`` if a rank has over ``most``."""

        def answer(request: tuple[Floats, Floats, int]) -> Floats | None:
            shifts, their_box, their_most = request
            found = np.concatenate([self._images_within(their_box, shift) for shift in shifts])
            return found if len(found) <= their_most else None

        replies = list(self.ask(box[None], lambda _, shifts: (shifts, box, most), answer))
        found = [points for _, points in replies if points is not None]
        return np.concatenate([self.sites[:0], *found]) if len(found) == len(replies) else None

    def ask(
        self,
        boxes: Floats,
        request_for: Callable[[Indices, Floats], Request],
        answer: Callable[[Request], Reply],
    ) -> Iterator[tuple[Indices, Reply]]:
        """Put a request to each rank whose part of the domain, or an image of it, ``boxes`` reach.

        The request is made from the rows of those boxes and the shift to the image that each
        reaches. This rank is asked only about its images. Returns those rows with each reply.
        """
        space, shifts = self.space, self.space.shifts()
        reaches = np.ones((len(shifts), len(boxes)), bool)
        for axis in np.flatnonzero(space.periodic):
            low, high = (boxes[:, side, axis] - shifts[:, axis, None] for side in (0, 1))
            reaches &= (low <= space.high[axis]) & (high >= space.low[axis])
        images, rows = np.nonzero(reaches)
        moved = self._ticks(boxes[rows] - shifts[images, None])
        requests = []
        for rank, reached in self._split.touching(moved[:, 0] - 1, moved[:, 1] + 1):
            some = reached[images[reached] > 0] if rank == self.group.rank else reached
            if len(some):
                requests.append((rank, rows[some], request_for(rows[some], shifts[images[some]])))
        return ask(self.group, requests, answer)

    def _images_within(self, box: Floats, shift: Floats) -> Floats:
        """Those of the sites, moved by ``shift``, that lie in ``box``."""
        is_inside = np.ones(len(self.sites), bool)
        for column, step, low, high in zip(self.sites.T, shift, *box, strict=True):
            along = column + step
            is_inside &= (along >= low) & (along <= high)
        return np.asarray(self.sites.compress(is_inside, axis=0) + shift)

    def _ticks(self, points: Floats) -> Indices:
        """The integer coordinates of ``points``, on which the cuts between ranks lie."""
        low, high, unit = self.space.low, self.space.high, self.space.sides.max() / _TICKS
        return np.asarray((np.clip(points, low, high) - low) / unit + _TICK_OFFSET, np.int64)


def _in_order(points: Floats, payloads: list[Array]) -> Indices:
    """The order by x, y and z. Ties go by payloads, and not by the rank that they came from."""
    order = np.argsort(points[:, 0])
    tied = _repeated(points[order, :1])
    order[tied] = order[tied][np.lexsort(points[order[tied]].T[::-1])]
    tied = tied[_repeated(points[order[tied]])]
    if len(tied):
        rows = order[tied]
        tables = [table[rows].reshape(len(rows), -1) for table in (points, *payloads)]
        tables += [np.signbit(table) for table in tables if table.dtype.kind == "f"]
        order[tied] = rows[np.lexsort([column for table in tables for column in table.T][::-1])]
    return order


def _counts_at_firsts(ticks: Indices) -> Indices:
    """At the first of equal rows their number, and 0 at the others. They are in order of x."""
    counts, tied = np.ones(len(ticks), np.int64), _repeated(ticks[:, :1])
    tied = tied[np.lexsort(ticks[tied].T[::-1])]
    firsts = np.flatnonzero(np.diff(ticks[tied], axis=0, prepend=-1).any(axis=1))
    counts[tied] = 0
    counts[tied[firsts]] = np.diff(firsts, append=len(tied))
    return counts


def _repeated(table: Array) -> Indices:
    """The rows that equal the one before them or the one after."""
    is_same = np.zeros(len(table) + 1, bool)
    is_same[1:-1] = (table[1:] == table[:-1]).all(axis=1)
    return np.flatnonzero(is_same[1:] | is_same[:-1])
