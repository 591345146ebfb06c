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
    """Trace the path of each particle through a series of flows. Collective.

    Args:
        times: The times of the data's steps, which ascend.
        series: ``series(n)`` is the flow at ``times[n]``. Between two it changes linearly.
        seeds: This rank's seeds.
        timing: From when to when the particles move, and in which steps.
        release_interval: The time between releases of the seeds; by default there is only one.
        balancing, position_type, allocate: As for ``streamlines.trace_flow``.

    Returns:
        A line for each seed and release, in the order of release and then of seed. Their ``times``
        are the data's own, and a line that lasts ends at exactly ``timing.end``.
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
    """Join the places that each seed's particles have at the end. Collective.

    Args:
        times, series, seeds, timing, balancing, position_type, allocate: As for ``pathlines``.
        release_interval: By default ``timing.step``; without one there are 256 releases.

    Returns:
        Lines from the oldest particle to the seed itself, whose ``times`` are those of release. A
        line is broken where a particle has stopped on the way.
    """
    flows = prefetched(times, series, timing)
    run = StreaklineRun(flows.first, seeds, timing, release_interval, balancing, position_type)
    run.time_loop.advance(flows)
    return run.lines(allocate)
