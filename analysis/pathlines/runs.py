"""Seeds released once or again and again: their paths, or the lines through where they end."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from parablocks.analysis.tracing.engine import Balancing, Engine
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.particles import LARGEST_ID, seed_ids
from parablocks.analysis.tracing.point_buffer import POINTS
from parablocks.analysis.tracing.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.stitch import Allocator, Lines, stitch
from parablocks.analysis.tracing.time_loop import Release, TimeLoop
from parablocks.analysis.tracing.timing import Timing, release_times
from parablocks.analysis.tracing.tracer import Tracer, columns_for
from parablocks.comm import InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.query import Query

STREAK_RELEASES = 256  # if neither their interval nor the step is given

_WHY_NOT = {
    Reason.OUT_OF_DOMAIN: "outside the data, or leaving it before the end",
    Reason.MISSING_DATA: "on missing data, or meeting it before the end",
}


class PathlineRun:
    """Particles that ``time_loop`` moves. An id is the seed's, plus ``stride`` per release."""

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
        group, space, self._seeds, self._sign = flow.group, flow.space(), seeds, timing.sign
        columns = columns_for(flow, space, position_type)
        self.position_type = columns[POINTS].base
        tracer = Tracer(columns if self.KEEPS_PATHS else {}, flow.vectors)
        self.engine = Engine(space, tracer, balancing)

        span, interval = abs(timing.end - timing.start), interval or self._usual_interval(timing)
        count = math.ceil(span / interval) if interval and span < math.inf else 1
        size = count * max(group.allreduce(len(seeds.ids)) // group.size, 1) * BYTES_PER_PARTICLE
        remedy = "Use fewer seeds, or a longer interval."
        require_memory(group, size, f"Releasing the seeds {count:,} times", remedy)
        self.stride = group.allreduce(int(seeds.ids.max(initial=0)), max) + 1
        if count > 1 and (count + 1) * self.stride >= LARGEST_ID:
            raise InputError(f"Seed ids up to {self.stride - 1} are too large to release again.")
        self.releases: list[float] = []
        releases = _releases(release_times(timing, interval), seeds, self.stride, self.releases)
        self.time_loop = TimeLoop(self.engine, timing, releases)

    def lines(self, allocate: Allocator) -> Lines:
        """The lines as far as the particles have come. Collective."""
        lines = stitch(self.engine, allocate)
        return replace(lines, seed_ids=lines.seed_ids % self.stride)

    def _usual_interval(self, timing: Timing) -> float | None:
        return None


class StreaklineRun(PathlineRun):
    """Only the particles' latest places are kept."""

    KEEPS_PATHS = False

    def lines(self, allocate: Allocator) -> Lines:
        now = self.time_loop.now
        released = [t for t in self.releases if (now - t) * self._sign > 0]  # one more may wait
        group, ends = self.engine.group, self.engine.ends()
        keys, reasons, points = ends.keys, ends.reasons, ends.points
        lasted = reasons == Reason.OUT_OF_TIME
        causes = group.allreduce(Counter(_WHY_NOT[Reason(n)] for n in reasons[~lasted].tolist()))
        keys = np.concatenate(
            [seed_ids(keys[lasted]), self._seeds.ids + len(released) * self.stride]
        )
        points = np.concatenate([points[lasted], self._seeds.points])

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
        places[:], instants[:] = points[order], np.array([*released, now])[releases[order]]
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

    def _usual_interval(self, timing: Timing) -> float | None:
        if math.isinf(timing.end) and not timing.step:
            raise InputError("Streaklines without an end time need a release interval. Set one.")
        return timing.step or abs(timing.end - timing.start) / STREAK_RELEASES


def _releases(
    times: Iterator[float], seeds: Seeds, stride: int, noted: list[float]
) -> Iterator[Release]:
    """The seeds with new ids at each of ``times``, which are ``noted`` as they are given out."""
    for number, time in enumerate(times):
        noted.append(time)
        yield Release(time, Seeds(seeds.points, seeds.ids + number * stride))
