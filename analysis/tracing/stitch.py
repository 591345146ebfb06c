"""Joining the stretches that the ranks traced into whole lines.

A line goes to the rank that traced most of it, so that the fewest points travel and the lines stay
spread like the data. To find that rank, each line's stretches are reported to a *registrar* chosen
by its seed's id.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.grid import Floats
from parablocks.analysis.tracing.engine import Ends, Engine, Workload
from parablocks.analysis.tracing.particles import seed_ids
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.tracer import POINTS, TIMES, Columns, Key, Ledger
from parablocks.analysis.worklets.compact import Indices, copy_runs
from parablocks.comm import Group
from parablocks.comm.errand import Errand
from parablocks.comm.memory import require_memory

# Makes the array for a column: given the name of an input array, or None, a shape and a type.
Allocator = Callable[[str | None, tuple[int, ...], np.dtype[Any]], NDArray[Any]]

_NOBODY = -1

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

    Line ``n`` has the rows ``offsets[n]:offsets[n + 1]`` of ``points``, ``times`` and ``arrays``.
    ``total`` counts the lines of all ranks, and ``untraced`` the starts that gave none, by cause.
    ``workload`` is what this rank did.
    """

    offsets: Indices
    seed_ids: Indices
    reasons: Indices
    points: NDArray[np.floating[Any]]
    times: Floats
    arrays: dict[str, NDArray[Any]]
    total: int
    untraced: dict[str, int]
    workload: Workload


class _Runs(NamedTuple):
    """Rows of ``columns`` that are stretches of lines: ``firsts`` says where in their line."""

    columns: Mapping[Key, NDArray[Any]]
    lines: Indices
    firsts: Indices
    rows: Indices
    counts: Indices

    def only(self, chosen: NDArray[Any]) -> _Runs:
        return _Runs(self.columns, *(column[chosen] for column in self[1:]))


def new_array(name: str | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.empty(shape, dtype)


@perf.phase("stitch")
def stitch(engine: Engine, allocate: Allocator) -> Lines:
    """Whole lines from what all ranks' engines have recorded. Collective."""
    group, columns = engine.group, engine.tracer.columns
    keys, counts, fates, traced = _tally(engine.tracer.ledgers, engine.ends())
    (owners, lengths, reasons), total, untraced = _register(group, keys, counts, fates)
    mine = owners == group.rank
    offsets = np.concatenate([[0], np.cumsum(lengths[mine])])

    row_size = sum(dtype.itemsize for dtype in columns.values())
    size = int(offsets[-1]) * (row_size + 8) + 3 * int(counts[~mine].sum()) * row_size
    require_memory(group, size, "Joining the lines", "Use fewer seeds or steps, or more nodes.")

    outgoing = {}
    # Balancing may have left particles to wait on a rank that has traced nothing yet.
    for rank in set(np.unique(owners).tolist() if traced else ()) - {group.rank, _NOBODY}:
        parcel = _packed([runs.only(owners[runs.lines] == rank) for runs in traced], columns)
        outgoing[rank] = parcel._replace(lines=keys[parcel.lines])
    parts = [runs.only(mine[runs.lines]) for runs in traced]
    for parcel in group.exchange(outgoing).values():
        parts.append(parcel._replace(lines=np.searchsorted(keys, parcel.lines)))

    starts = offsets[np.cumsum(mine) - mine]
    out = {
        key: allocate(key if isinstance(key, str) else None, (offsets[-1], *t.shape), t.base)
        for key, t in columns.items()
    }
    for runs in parts:
        _copy(runs, out, starts[runs.lines] + runs.firsts)
    points, times = out.pop(POINTS), out.pop(TIMES)
    arrays = {str(name): array for name, array in out.items()}
    return Lines(
        offsets,
        seed_ids(keys[mine]),
        reasons[mine],
        points,
        times,
        arrays,
        total,
        untraced,
        engine.workload(),
    )


def _tally(ledgers: Sequence[Ledger], ends: Ends) -> tuple[Indices, Indices, Indices, list[_Runs]]:
    """The lines that came through here, with the points they got and their fate; and the runs."""
    pages = [ledger.pages() for ledger in ledgers]
    keys, (stopped, *written) = _numbered([ends.keys, *(columns[0] for columns in pages)])
    counts, traced = np.zeros(len(keys), np.int64), []
    for ledger, lines, (_, *rest) in zip(ledgers, written, pages, strict=True):
        traced.append(_Runs(ledger.columns, lines, *rest))
        counts += _sums(lines, traced[-1].counts, len(keys))
    return keys, counts, _sums(stopped, ends.reasons, len(keys)), traced  # a line stops only once


def _numbered(lists: Sequence[Indices]) -> tuple[Indices, list[Indices]]:
    """The distinct keys in order, and ``lists`` with each key's place among them."""
    total = sum(map(len, lists))
    low = min((int(keys.min()) for keys in lists if len(keys)), default=0)
    span = max((int(keys.max()) for keys in lists if len(keys)), default=0) - low + 1
    if span > 4 * total:
        distinct, places = np.unique(np.concatenate(lists), return_inverse=True)
        return distinct, np.split(places, np.cumsum(list(map(len, lists)))[:-1])
    is_there, lists = np.zeros(span, bool), [keys - low for keys in lists]
    for keys in lists:
        is_there[keys] = True
    return np.flatnonzero(is_there) + low, list(map((np.cumsum(is_there) - 1).take, lists))


def _register(
    group: Group, keys: Indices, counts: Indices, fates: Indices
) -> tuple[Indices, int, dict[str, int]]:
    """Each line's owner, length and reason, as three rows; and what all ranks have and lack."""
    errand = Errand(group, seed_ids(keys) % group.size, keys, counts, fates)
    reported, shares, outcomes = errand.columns
    registered, lines = np.unique(reported, return_inverse=True)
    lengths, reasons = (_sums(lines, column, len(registered)) for column in (shares, outcomes))
    owners, best = np.zeros(len(registered), np.int64), np.zeros(len(registered), np.int64)
    for rank, span in errand.spans.items():
        better = span.start + np.flatnonzero(shares[span] > best[lines[span]])
        owners[lines[better]], best[lines[better]] = rank, shares[better]
    short = lengths < 2
    owners[short] = _NOBODY

    answers = errand.answer(np.column_stack([owners, lengths, reasons])[lines]).T.copy()
    causes = zip(lengths[short].tolist(), reasons[short].tolist(), strict=True)
    outcome = Counter(_WHY_NOT[length, Reason(reason)] for length, reason in causes)
    outcome = group.allreduce(outcome + Counter({"": int((~short).sum())}))
    return answers, outcome.pop("", 0), dict(sorted(outcome.items()))


def _sums(lines: Indices, values: NDArray[Any], count: int) -> Indices:
    return np.bincount(lines, values, count).astype(np.int64)


def _packed(parts: Sequence[_Runs], columns: Columns) -> _Runs:
    """The runs of ``parts`` end to end in new columns."""
    lines = np.concatenate([runs.lines for runs in parts])
    firsts = np.concatenate([runs.firsts for runs in parts])
    counts = np.concatenate([runs.counts for runs in parts])
    rows = np.cumsum(counts) - counts
    out = {key: np.empty(counts.sum(), dtype) for key, dtype in columns.items()}
    done = 0
    for runs in parts:
        _copy(runs, out, rows[done : done + len(runs.rows)])
        done += len(runs.rows)
    return _Runs(out, lines, firsts, rows, counts)


def _copy(runs: _Runs, out: Mapping[Key, NDArray[Any]], places: Indices) -> None:
    for key, column in runs.columns.items():
        copy_runs(column, runs.rows, out[key], places, runs.counts)
