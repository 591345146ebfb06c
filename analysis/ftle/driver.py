"""A particle from each point of a grid; its end point goes back to the block that it started in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parablocks import perf
from parablocks.analysis.ftle.stretching import exponents
from parablocks.analysis.grid import Grid
from parablocks.analysis.tracing.engine import Balancing, Engine, Workload
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.lattice import require_lattice, returned, seeds_in
from parablocks.analysis.tracing.march import March, Peeked
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.timing import Series, Timing
from parablocks.analysis.tracing.tracer import Tracer
from parablocks.analysis.worklets.threads import for_each
from parablocks.comm import BlockField, Decomposition, RegularLayout


@dataclass(frozen=True)
class FlowMap:
    """``field`` has the arrays "ends", "reasons" and "ftle". ``lasted`` counts over all ranks."""

    field: BlockField
    lasted: int
    workload: Workload


@perf.phase("trace")
def flow_map(
    times: Sequence[float],
    series: Series,
    grid: Grid,
    timing: Timing,
    *,
    keep_stopped: bool = False,
    balancing: Balancing = "auto",
) -> FlowMap:
    """Where the points of a uniform ``grid`` go, and the exponent of their parting. Collective.

    ``series(n)`` is the flow at ``times[n]``; without ``times``, ``series(0)`` is steady. The
    exponent is NaN where a particle stopped early, unless ``keep_stopped``.
    """
    series = Peeked(series, series(timing.steps_of(times)[0]))
    run = Parting(series.first, grid, timing, balancing)
    run.march.through(times, series)
    return run.flow_map(keep_stopped)


class Parting:
    """A particle at each point of ``grid``, for ``march`` to move. Every method is collective."""

    def __init__(self, flow: Flow, grid: Grid, timing: Timing, balancing: Balancing) -> None:
        require_lattice(flow.group, grid)
        self.grid, self.start = grid, timing.start
        self._layout = RegularLayout(flow.group, Decomposition(grid.shape, flow.group.size))
        self.engine = Engine(flow.space(), Tracer({}, ""), balancing)
        seeds = seeds_in(grid, self._layout.cores.values())
        self.march = March(self.engine, timing, iter([(timing.start, seeds)]))

    def flow_map(self, keep_stopped: bool) -> FlowMap:
        """As far as the particles have come. Before they set out, all is NaN."""
        grid = self.grid
        field = returned(self._layout, grid, self.engine.ends())
        counted, lasted = {}, 0
        for gid, block in field.blocks.items():
            ends, has_lasted = block.arrays["ends"], block.arrays["reasons"] == Reason.OUT_OF_TIME
            counted[gid] = {
                "ends": ends if keep_stopped else np.where(has_lasted[..., None], ends, np.nan)
            }
            lasted += int(has_lasted.sum())

        to_index = np.zeros((3, 3))
        to_index[~grid.flat] = np.linalg.pinv(grid.basis[:, ~grid.flat])
        arrays = {}
        for gid, block in field.holding(counted).with_halo(1).blocks.items():
            ftle, duration = np.empty(block.core.shape), float(abs(self.march.now - self.start))
            corner = np.subtract(block.core.start, block.box.start)
            arguments = np.ascontiguousarray(block.arrays["ends"]), corner, to_index, duration, ftle
            for_each(exponents, ftle.shape[0] * ftle.shape[1], *arguments, grain=64)
            arrays[gid] = {**field.blocks[gid].arrays, "ftle": ftle}
        return FlowMap(
            field.holding(arrays), self._layout.group.allreduce(lasted), self.engine.workload()
        )
