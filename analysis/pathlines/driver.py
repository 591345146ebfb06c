"""Seeds released once or again and again: their paths, or the lines through where they end."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.tracing.engine import Balancing, Engine
from parablocks.analysis.tracing.particles import LARGEST_ID, seed_ids
from parablocks.analysis.tracing.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.stitch import Allocator, Lines, new_array, stitch
from parablocks.analysis.tracing.timing import March, Series, Timing, release_times
from parablocks.analysis.tracing.tracer import POINTS, Tracer, columns_for
from parablocks.comm import InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.until_idle import rows_by_key

STREAK_RELEASES = 256  # if neither their interval nor the step is given

_WHY_NOT = {
    Reason.OUT_OF_DOMAIN: "outside the data, or leaving it before the end",
    Reason.MISSING_DATA: "on missing data, or meeting it before the end",
}


@perf.phase("trace")
def pathlines(
    times: Sequence[float],
    series: Series,
    seeds: Seeds,
    timing: Timing,
    *,
    release_interval: float | None = None,
    balancing: Balancing = "auto",
    position_type: DTypeLike | None = None,
    allocate: Allocator = new_array,
) -> Lines:
    """A line for each seed and release, in the order of release and then of seed. Collective.

    ``series(n)`` is the flow at ``times[n]``, and between two it changes linearly. The lines'
    ``times`` are the data's own, and one that lasts ends at exactly ``timing.end``.
    """
    run = _Run(times, series, seeds, timing, release_interval, balancing, position_type, True)
    lines = stitch(run.engine, allocate)
    return replace(lines, seed_ids=lines.seed_ids % run.stride)


@perf.phase("trace")
def streaklines(
    times: Sequence[float],
    series: Series,
    seeds: Seeds,
    timing: Timing,
    *,
    release_interval: float | None = None,
    balancing: Balancing = "auto",
    position_type: DTypeLike | None = None,
    allocate: Allocator = new_array,
) -> Lines:
    """For each seed, the line through its particles at the end, from the oldest to the seed itself.

    The lines' ``times`` are those of release: by default at every ``timing.step``, or without one
    ``STREAK_RELEASES`` times. A line is broken where a particle has stopped on the way. Only end
    points are kept. Collective.
    """
    run = _Run(times, series, seeds, timing, release_interval, balancing, position_type, False)
    group, (keys, reasons, points) = run.engine.group, run.engine.ends()
    lasted = reasons == Reason.OUT_OF_TIME
    causes = group.allreduce(Counter(_WHY_NOT[Reason(n)] for n in reasons[~lasted].tolist()))
    keys = np.concatenate([seed_ids(keys[lasted]), seeds.ids + len(run.releases) * run.stride])
    points = np.concatenate([points[lasted], seeds.points])

    owners = keys % run.stride % group.size
    outgoing = {int(owners[rows[0]]): (keys[rows], points[rows]) for rows in rows_by_key(owners)}
    parts = zip((keys[:0], points[:0]), *group.exchange(outgoing).values(), strict=True)
    keys, points = map(np.concatenate, parts)
    releases, ids = np.divmod(keys, run.stride)
    order = np.lexsort((releases, ids))
    follows = (np.diff(ids[order]) == 0) & (np.diff(releases[order]) == 1)
    has_next, has_previous = np.append(follows, False), np.insert(follows, 0, False)
    in_line = (has_next | has_previous)[: len(order)]
    order, firsts = order[in_line], np.flatnonzero(~has_previous[: len(order)][in_line])

    places = allocate(None, (len(order), 3), run.position_type)
    instants = allocate(None, (len(order),), np.dtype(float))
    places[:], instants[:] = points[order], np.array([*run.releases, timing.end])[releases[order]]
    return Lines(
        offsets=np.append(firsts, len(order)),
        seed_ids=ids[order][firsts],
        reasons=np.full(len(firsts), int(Reason.OUT_OF_TIME)),
        points=places,
        times=instants,
        arrays={},
        total=group.allreduce(len(firsts)),
        untraced=dict(sorted(causes.items())),
        workload=run.engine.workload(),
    )


class _Run:
    """All particles taken to their end. A particle's id is its seed's plus ``stride`` a release."""

    def __init__(
        self,
        times: Sequence[float],
        series: Series,
        seeds: Seeds,
        timing: Timing,
        interval: float | None,
        balancing: Balancing,
        position_type: DTypeLike | None,
        keeps_paths: bool,
    ) -> None:
        if interval is not None and not 0 < interval < math.inf:
            raise InputError(f"The release interval is {interval} and must be above 0.")
        flow = series(timing.steps_of(times)[0])
        group, space = flow.group, flow.space()
        columns = columns_for(flow, space, position_type)
        self.position_type = columns[POINTS].base
        self.engine = Engine(space, Tracer(columns if keeps_paths else {}, flow.vectors), balancing)
        march = March(self.engine, times, series, timing, flow)
        del flow

        span = abs(timing.end - timing.start)
        interval = interval or (None if keeps_paths else timing.step or span / STREAK_RELEASES)
        count = math.ceil(span / interval) if interval else 1
        size = count * max(group.allreduce(len(seeds.ids)) // group.size, 1) * BYTES_PER_PARTICLE
        remedy = "Use fewer seeds, or a longer interval."
        require_memory(group, size, f"Releasing the seeds {count:,} times", remedy)
        self.stride = group.allreduce(int(seeds.ids.max(initial=0)), max) + 1
        if count > 1 and (count + 1) * self.stride >= LARGEST_ID:
            raise InputError(f"Seed ids up to {self.stride - 1} are too large to release again.")
        self.releases = list(release_times(timing, interval))
        numbered = (Seeds(seeds.points, seeds.ids + n * self.stride) for n in range(count))
        march.run(zip(self.releases, numbered, strict=False))
