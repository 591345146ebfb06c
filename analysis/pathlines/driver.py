"""Trace pathlines and streaklines through a series of time steps.

Both release particles from the seeds, and have a ``TimeLoop`` move them from step to step. A
pathline is the whole path of one particle. A streakline joins the last positions of all the
particles from one seed.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.pathlines.history import PathHistory
from parablocks.analysis.tracing.end_points import EndPoints
from parablocks.analysis.tracing.engine import Balancing, Engine
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.particles import LARGEST_ID, seed_ids
from parablocks.analysis.tracing.point_buffer import POINTS
from parablocks.analysis.tracing.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.steps_in_time import SLIVER
from parablocks.analysis.tracing.stitch import Allocator, Lines, TracedParts, new_array, stitch
from parablocks.analysis.tracing.time_loop import Release, Series, TimeLoop, Timing, prefetched
from parablocks.analysis.tracing.tracer import Tracer, columns_for
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.query import Query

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
    """Trace the path of each particle through a series of flows. Collective.

    Args:
        times: The times of the data's steps, which ascend.
        series: ``series(n)`` is the flow at ``times[n]``. Between two it changes linearly.
        seeds: This rank's seeds.
        timing: From when to when the particles move, and in which steps.
        release_interval: The time between releases of the seeds; by default there is only one.
        balancing, position_type, allocate: As for ``streamlines.trace_flow``.

    Returns:
        This rank's share of the lines. There is one for each seed and release, in the order of
        release and then of seed. Their ``times`` are the data's own, and a line that lasts ends at
        exactly ``timing.end``.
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


class PathlineRun:
    """The particles of one run, whose paths are recorded while ``time_loop`` moves them.

    A particle's id is that of its seed, plus ``stride`` times the number of its release.
    """

    KEEPS_PATHS = True

    def __init__(
        self,
        flow: Flow,
        seeds: Seeds,
        timing: Timing,
        interval: float | None,
        balancing: Balancing,
        position_type: DTypeLike | None,
    ) -> None:
        if interval is not None and not 0 < interval < math.inf:
            raise InputError(f"The release interval is {interval} and must be above 0.")
        seeds = seeds.placed_in(flow)
        group, space, self._seeds = flow.group, flow.space(), seeds
        columns = columns_for(flow, space, position_type)
        self.position_type = columns[POINTS].base
        tracer = Tracer(columns, flow.vectors) if self.KEEPS_PATHS else None
        own = len(seeds.ids), int(seeds.ids.max(initial=0))
        total, largest_id = group.allreduce(own, lambda a, b: (a[0] + b[0], max(a[1], b[1])))
        self.engine, self.stride = Engine(space, balancing, tracer, total), largest_id + 1

        span, interval = abs(timing.end - timing.start), interval or self._usual_interval(timing)
        count = math.ceil(span / interval) if interval and span < math.inf else 1
        size = count * max(total // group.size, 1) * BYTES_PER_PARTICLE
        remedy = "Use fewer seeds, or a longer interval."
        require_memory(group, size, f"Releasing the seeds {count:,} times", remedy)
        if count > 1 and (count + 1) * self.stride >= LARGEST_ID:
            raise InputError(f"Seed ids up to {self.stride - 1} are too large to release again.")
        releases = _releases(seeds, timing, interval, self.stride)
        self.time_loop = TimeLoop(self.engine, timing, releases)

    @cached_property
    def history(self) -> PathHistory:
        """Where a run beside a simulation keeps its paths, since it may ask for them again."""
        return PathHistory(self.engine, self.time_loop)

    def lines(self, allocate: Allocator) -> Lines:
        """Join the paths of a run through saved steps, and free their points. Collective."""
        lines = stitch(self.engine.group, TracedParts.of(self.engine), allocate)
        return replace(lines, seed_ids=lines.seed_ids % self.stride)

    def lines_so_far(self, group: Group, allocate: Allocator) -> Lines:
        """This rank's lines in the ``history``. They are counted over ``group``. Collective."""
        lines = self.history.lines(group, allocate)
        return replace(lines, seed_ids=lines.seed_ids % self.stride)

    def _usual_interval(self, timing: Timing) -> float | None:
        return None


class StreaklineRun(PathlineRun):
    """A run that records no paths. Its lines join the present places of each seed's particles."""

    KEEPS_PATHS = False

    _arrived = EndPoints.joined([])  # the particles that have reached the end time
    _lost: Mapping[str, int] = {}  # how many have stopped before it, by cause

    def lines(self, allocate: Allocator) -> Lines:
        """The lines so far. A run beside a simulation may ask again. Collective."""
        now, released = self.time_loop.now, self.time_loop.release_times
        group, lasting = self.engine.group, self._lasting_particles()
        causes = group.allreduce(Counter(self._lost))
        newest = self._seeds.ids + len(released) * self.stride  # which are still at the seeds
        keys = np.concatenate([seed_ids(lasting.keys), newest])
        points = np.concatenate([lasting.points, self._seeds.points])

        # All particles of a seed meet on one rank, where those of successive releases are joined.
        keys, points = Query(group, keys % self.stride % group.size, keys, points).columns
        releases, ids = np.divmod(keys, self.stride)
        order = np.lexsort((releases, ids))
        follows = (np.diff(ids[order]) == 0) & (np.diff(releases[order]) == 1)
        has_next, has_previous = np.append(follows, False), np.insert(follows, 0, False)
        in_line = (has_next | has_previous)[: len(order)]
        order, firsts = order[in_line], np.flatnonzero(~has_previous[: len(order)][in_line])

        places = allocate(None, (len(order), 3), self.position_type)
        instants = allocate(None, (len(order),), np.dtype(float))
        oldest = int(releases.min(initial=len(released)))
        places[:] = points[order]
        instants[:] = np.array([*released[oldest:], now])[releases[order] - oldest]
        return Lines(
            offsets=np.append(firsts, len(order)),
            seed_ids=ids[order][firsts],
            reasons=np.full(len(firsts), int(Reason.OUT_OF_TIME)),
            points=places,
            times=instants,
            arrays={},
            total=group.allreduce(len(firsts)),
            untraced=dict(sorted(causes.items())),
            workload=self.engine.workload(),
        )

    def _lasting_particles(self) -> EndPoints:
        """Those that have not stopped early. The others are counted, and then forgotten."""
        stopped = self.time_loop.take_stopped()
        has_arrived = stopped.reasons == Reason.OUT_OF_TIME
        reasons = stopped.reasons[~has_arrived].tolist()
        self._lost = Counter(self._lost) + Counter(_WHY_NOT[Reason(reason)] for reason in reasons)
        self._arrived = EndPoints.joined([self._arrived, stopped.only(has_arrived)])
        lasting = EndPoints.joined([self._arrived, *self.engine.ends()])
        perf.count("points joined", len(stopped.keys) + len(lasting.keys))
        return lasting

    def _usual_interval(self, timing: Timing) -> float | None:
        if math.isinf(timing.end) and not timing.step:
            raise InputError("Streaklines without an end time need a release interval. Set one.")
        return timing.step or abs(timing.end - timing.start) / STREAK_RELEASES


def _releases(
    seeds: Seeds, timing: Timing, interval: float | None, stride: int
) -> Iterator[Release]:
    """The seeds at the start, and with new ids after each interval that leaves time to step."""
    yield Release(timing.start, seeds)
    if interval:
        count = abs(timing.end - timing.start) / interval - SLIVER
        for n in itertools.takewhile(lambda n: n < count, itertools.count(1)):
            time = timing.start + timing.sign * n * interval
            yield Release(time, Seeds(seeds.points, seeds.ids + n * stride))
