"""Pathlines and streaklines through a series of time steps."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.pathlines.runs import PathlineRun, StreaklineRun
from parablocks.analysis.tracing.engine import Balancing
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stitch import Allocator, Lines, new_array
from parablocks.analysis.tracing.time_loop import prefetched
from parablocks.analysis.tracing.timing import Series, Timing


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
    flows = prefetched(times, series, timing)
    run = PathlineRun(flows.first, seeds, timing, release_interval, balancing, position_type)
    run.time_loop.advance(flows)
    return run.lines(allocate)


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
    flows = prefetched(times, series, timing)
    run = StreaklineRun(flows.first, seeds, timing, release_interval, balancing, position_type)
    run.time_loop.advance(flows)
    return run.lines(allocate)
