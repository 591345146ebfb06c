"""Pathlines and streaklines through a series of time steps."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.pathlines.runs import Paths, Streaks
from parablocks.analysis.tracing.engine import Balancing
from parablocks.analysis.tracing.march import Peeked
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stitch import Allocator, Lines, new_array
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
    series = Peeked(series, series(timing.steps_of(times)[0]))
    run = Paths(series.first, seeds, timing, release_interval, balancing, position_type)
    run.march.through(times, series)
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
    series = Peeked(series, series(timing.steps_of(times)[0]))
    run = Streaks(series.first, seeds, timing, release_interval, balancing, position_type)
    run.march.through(times, series)
    return run.lines(allocate)
