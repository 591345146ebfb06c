"""Joining the stretches that the ranks traced into whole lines.

A line goes to the rank that traced most of it, so that the fewest points travel and the lines stay
spread like the data. To find that rank, each line's stretches are reported to a *registrar* chosen
by its seed's id.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.tracing.engine import Engine, Workload
from parablocks.analysis.tracing.particles import BACKWARD, seed_ids
from parablocks.analysis.tracing.point_buffer import POINTS, TIMES, VORTICITY, Columns, Pages
from parablocks.analysis.tracing.stepping import Reason
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import Group
from parablocks.comm.memory import require_memory
from parablocks.comm.query import Query, send_items
from parablocks.worklets.compact import copy_runs
from parablocks.worklets.threads import map_tasks, thread_count

# Makes the array for a column: given the name of an input array, or None, a shape and a type.
Allocator = Callable[[str | None, tuple[int, ...], DType], Array]

VORTICITY_NAME = "Vorticity"

_NOBODY = -1
_NOWHERE = -(
    2**48
)  # the start of a line that is not joined here, so that no page of it has a place
_MOST_SLOTS_PER_KEY = 2

_WHY_NOT = {
    (0, Reason.OUT_OF_DOMAIN): "outside the data",
    (0, Reason.MISSING_DATA): "on missing data",
    (1, Reason.OUT_OF_DOMAIN): "leaving the data within one step (try a shorter one)",
    (1, Reason.MISSING_DATA): "within one step of missing data",
    (1, Reason.OUT_OF_TIME): "just released",
    (1, Reason.STAGNATION): "where the flow stands still",
}


@dataclass(frozen=True)
class Lines:
    """This rank's lines: forward ones by seed, then backward ones.

    Attributes:
        offsets: Line ``n`` has the rows ``offsets[n]:offsets[n + 1]`` of the arrays on points.
        seed_ids: For each line, the id of its seed.
        reasons: For each line, the ``Reason`` why it ends.
        points: The position of each point.
        times: The time at each point.
        arrays: The flow's arrays at each point, by name.
        total: The number of lines on all ranks.
        untraced: How many starts gave no line, by cause.
        workload: What this rank did.
        derived: Further arrays at each point that were computed and not sampled, such as the
            vorticity.
    """

    offsets: Indices
    seed_ids: Indices
    reasons: Indices
    points: NDArray[np.floating[Any]]
    times: Floats
    arrays: dict[str, Array]
    total: int
    untraced: dict[str, int]
    workload: Workload
    derived: dict[str, Floats] = field(default_factory=dict)


def new_array(name: str | None, shape: tuple[int, ...], dtype: DType) -> Array:
    return np.empty(shape, dtype)


class TracedParts(NamedTuple):
    """What one rank has of the lines.

    Attributes:
        columns: The types of the arrays along the lines.
        pages: Their points.
        ends: Keys of lines, with the reasons why they end. Of two for one line, the later counts.
        workload: What the rank did.
    """

    columns: Columns
    pages: list[Pages]
    ends: list[tuple[Indices, Indices]]
    workload: Workload

    @classmethod
    def of(cls, engine: Engine) -> TracedParts:
        pages = [buffer.pages for buffer in engine.tracer.point_buffers]
        ends = [(part.keys, part.reasons) for part in engine.ends()]
        return cls(engine.tracer.columns, pages, ends, engine.workload())


@perf.phase("stitch")
def stitch(group: Group, stretches: TracedParts, allocate: Allocator) -> Lines:
    """Whole lines from all ranks' ``stretches``. Collective.

    Each column is removed from their pages when it is copied, to make room for the next.
    """
    columns, traced, ends, workload = stretches
    slots = _Slots([*(keys for keys, _ in ends), *(pages.keys for pages in traced)])
    slots_of_pages = map_tasks(lambda pages: slots.of(pages.keys), traced)
    own = list(zip(traced, slots_of_pages, strict=True))
    fates, counts = np.zeros((2, slots.count), np.int64)
    for keys, reasons in ends:
        fates[slots.of(keys)] = reasons
    for first in range(0, len(own), thread_count()):
        some = own[first : first + thread_count()]
        counts += sum(map_tasks(lambda each: _sums(each[1], each[0].counts, slots.count), some))
    here = np.flatnonzero(counts | fates)
    keys, counts = slots.keys_in(here), counts[here]
    (owners, lengths, reasons), total, untraced = _register(group, keys, counts, fates[here])
    mine = owners == group.rank
    offsets = np.concatenate([[0], np.cumsum(lengths[mine])])

    row_size = sum(dtype.itemsize for dtype in columns.values())
    size = int(offsets[-1]) * (row_size + 8) + 3 * int(counts[~mine].sum()) * row_size
    require_memory(group, size, "Joining the lines", "Use fewer seeds or steps, or more nodes.")

    starts, takers = np.full((2, slots.count), _NOWHERE)
    starts[here[mine]], takers[here] = offsets[:-1], owners
    outgoing = []
    if others := set(np.unique(owners[~mine]).tolist()) - {_NOBODY}:
        for pages, lines in own:
            ranks = takers.take(lines)
            outgoing += [(rank, pages.only(ranks == rank)) for rank in others if rank in ranks]
    received = [(pages, slots.of(pages.keys)) for pages in send_items(group, outgoing)]

    out = {
        key: allocate(key if isinstance(key, str) else None, (offsets[-1], *t.shape), t.base)
        for key, t in columns.items()
    }
    parts = own + received
    places = map_tasks(lambda each: starts.take(each[1]) + each[0].firsts, parts)
    for key, column in out.items():
        for (pages, _), targets in zip(parts, places, strict=True):
            copy_runs(pages.columns[key], pages.rows, column, targets, pages.counts)
            del pages.columns[key]
    perf.count("points joined", int(offsets[-1]))
    points, times = out.pop(POINTS), out.pop(TIMES)
    derived = {VORTICITY_NAME: out.pop(VORTICITY)} if VORTICITY in out else {}
    arrays = {str(name): array for name, array in out.items()}
    ids, reasons = seed_ids(keys[mine]), reasons[mine]
    return Lines(offsets, ids, reasons, points, times, arrays, total, untraced, workload, derived)


class _Slots:
    """Numbers the keys of the lines that are met on this rank, in their order.

    Seeds' ids mostly have few gaps. Then a key's slot is computed, and some slots are unused.
    """

    def __init__(self, lists: Sequence[Indices]) -> None:
        lists = [keys for keys in lists if len(keys)]
        ranges = [_range_of(keys) for keys in lists] or [(0, 0, False)]
        lows, highs, are_backward = zip(*ranges, strict=True)
        self._low, self._span = min(lows), max(highs) - min(lows) + 1
        self._has_backward, self._distinct = any(are_backward), None
        self.count = self._span * (2 if self._has_backward else 1)
        if lists and self._span > _MOST_SLOTS_PER_KEY * sum(map(len, lists)):
            self._distinct = np.unique(np.concatenate(lists))
            self.count = len(self._distinct)

    def of(self, keys: Indices) -> Indices:
        if self._distinct is not None:
            return self._distinct.searchsorted(keys)
        if self._has_backward:
            keys = np.where(keys < BACKWARD, keys, keys - BACKWARD + self._span)
        return keys - self._low if self._low else keys

    def keys_in(self, slots: Indices) -> Indices:
        if self._distinct is not None:
            return self._distinct[slots]
        keys: Indices = slots + self._low
        keys[slots >= self._span] += BACKWARD - self._span
        return keys


def _range_of(keys: Indices) -> tuple[int, int, bool]:
    """The lowest and the highest id of their seeds, and whether some lines run backward."""
    if (highest := int(keys.max())) < BACKWARD:
        return int(keys.min()), highest, False
    ids = seed_ids(keys)
    return int(ids.min()), int(ids.max()), True


def _register(
    group: Group, keys: Indices, counts: Indices, fates: Indices
) -> tuple[Indices, int, dict[str, int]]:
    """Each line's owner, length and reason, as three rows; ``Lines.total``; and ``untraced``."""
    query = Query(group, seed_ids(keys) % group.size, keys, counts, fates)
    reported, shares, outcomes = query.columns
    registered, lines = reported, np.arange(len(reported))
    if len(query.spans) > 1:
        registered, lines = np.unique(reported, return_inverse=True)
    lengths, reasons = (_sums(lines, column, len(registered)) for column in (shares, outcomes))
    owners, best = np.zeros(len(registered), np.int64), np.zeros(len(registered), np.int64)
    for rank, span in query.spans.items():
        better = span.start + np.flatnonzero(shares[span] > best[lines[span]])
        owners[lines[better]], best[lines[better]] = rank, shares[better]
    short = lengths < 2
    owners[short] = _NOBODY

    answers = query.answer(np.column_stack([owners, lengths, reasons])[lines]).T.copy()
    causes = zip(lengths[short].tolist(), reasons[short].tolist(), strict=True)
    outcome = Counter(_WHY_NOT[length, Reason(reason)] for length, reason in causes)
    outcome = group.allreduce(outcome + Counter({"": int((~short).sum())}))
    return answers, outcome.pop("", 0), dict(sorted(outcome.items()))


def _sums(lines: Indices, values: Array, count: int) -> Indices:
    return np.bincount(lines, values, count).astype(np.int64)
