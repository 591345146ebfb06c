"""A particle from each point of a grid; its end point goes back to the block that it started in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parablocks import perf
from parablocks.analysis.ftle.stretching import stretching, stretching_in_space
from parablocks.analysis.tracing.engine import Balancing, Engine, Workload
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.seed_grid import ends_at_seeds, require_seed_grid, seeds_in
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.time_loop import Release, Series, TimeLoop, Timing, prefetched
from parablocks.base.types import Floats
from parablocks.comm import Block, BlockField, Decomposition, RegularLayout
from parablocks.datamodel.coordinates import Seam, distinct_columns
from parablocks.datamodel.grid import Grid
from parablocks.worklets.threads import for_each


@dataclass(frozen=True)
class FlowMap:
    """Where the points of a grid have gone.

    Attributes:
        field: The arrays "ends", "reasons" and "ftle", on the points.
        lasted: How many particles, of all ranks, have lasted to the end.
        workload: What this rank did.
    """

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
    """Find where the points of a grid go, and how fast neighbours separate. Collective.

    Args:
        times, series, timing, balancing: As for ``pathlines``. Without ``times``, the flow
            ``series(0)`` is steady.
        grid: A uniform grid, with a particle at each point.
        keep_stopped: Whether a particle that stopped early counts where it stopped. Otherwise its
            exponent is NaN.

    Returns:
        This rank's block of the end points and their exponents.
    """
    flows = prefetched(times, series, timing)
    run = FlowMapRun(flows.first, grid, timing, balancing)
    run.time_loop.advance(flows)
    return run.flow_map(keep_stopped)


class FlowMapRun:
    """A particle at each point of ``grid``, which ``time_loop`` moves. It is all collective."""

    def __init__(self, flow: Flow, grid: Grid, timing: Timing, balancing: Balancing) -> None:
        require_seed_grid(flow.group, grid)
        self.grid, self.start = grid, timing.start
        self._system = flow.metric.system
        self._seam = self._system.seam_of(grid)
        periodic = False, False, self._seam is not Seam.OPEN
        blocks = Decomposition(grid.shape, flow.group.size, periodic=periodic)
        self._layout = RegularLayout(flow.group, blocks)
        self.engine = Engine(flow.space(), balancing)
        seeds = seeds_in(grid, self._layout.cores.values())
        self.time_loop = TimeLoop(self.engine, timing, iter([Release(timing.start, seeds)]))

    def flow_map(self, keep_stopped: bool) -> FlowMap:
        """The map as far as the particles have come. Before they set out, all is NaN."""
        grid = self.grid
        field = ends_at_seeds(self._layout, grid, self.engine.ends())
        counted, lasted = {}, 0
        for gid, block in field.blocks.items():
            ends, has_lasted = block.arrays["ends"], block.arrays["reasons"] == Reason.OUT_OF_TIME
            if not keep_stopped:
                ends = np.where(has_lasted[..., None], ends, np.nan)
            counted[gid] = {"ends": ends}
            lasted += int(has_lasted.sum())

        # Across the seam, a column's neighbour lies beyond those that are repeated.
        repeated = grid.shape[2] - distinct_columns(grid) if self._seam is Seam.REPEATED else 0
        arrays = {
            gid: {**field.blocks[gid].arrays, "ftle": self._exponents(block, repeated)}
            for gid, block in field.holding(counted).with_halo((1, 1, 1 + repeated)).blocks.items()
        }
        lasted = self._layout.group.allreduce(lasted)
        return FlowMap(field.holding(arrays), lasted, self.engine.workload())

    def _exponents(self, block: Block, repeated: int) -> Floats:
        grid, ends = self.grid, block.arrays["ends"]
        ftle, duration = np.empty(block.core.shape), float(abs(self.time_loop.now - self.start))
        corner, rows = np.subtract(block.core.start, block.box.start), math.prod(ftle.shape[:2])
        if self._system.is_isotropic:
            to_index = np.zeros((3, 3))
            to_index[~grid.flat] = np.linalg.pinv(grid.basis[:, ~grid.flat])
            for_each(stretching, rows, np.ascontiguousarray(ends), corner, to_index, ftle, grain=64)
        else:
            z, y, x = map(np.arange, block.box.start, block.box.stop)
            columns = grid.shape[2]
            is_repeat = ((x < 0) & (x >= -repeated)) | ((x >= columns) & (x < columns + repeated))
            corner[2] -= np.count_nonzero(is_repeat & (x < 0))
            ends = ends[:, :, ~is_repeat]
            indices = np.stack(np.meshgrid(z, y, x[~is_repeat] % columns, indexing="ij"), axis=-1)
            starts = grid.points_at(indices.reshape(-1, 3)).reshape(ends.shape)
            starts, ends = (np.ascontiguousarray(self._system.in_space(p)) for p in (starts, ends))
            for_each(stretching_in_space, rows, starts, ends, corner, ~grid.flat, ftle, grain=64)
        return np.divide(ftle, 2 * duration, out=ftle)
