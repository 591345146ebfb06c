"""Compute a flow map and its Lyapunov exponent.

1. A particle starts at each point of a grid, and is traced without recording its path.
2. Its end position is sent back to the block in which it started.
3. The blocks exchange a halo of end positions, and take the exponent from their differences.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from parablocks import perf
from parablocks.analysis.ftle.stretching import log_stretching, log_stretching_in_space
from parablocks.analysis.tracing.engine import Balancing, Engine, Workload
from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.seed_grid import (
    boxes_to_seed,
    ends_at_seeds,
    require_seed_grid,
    seeds_in,
)
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.time_loop import Release, Series, TimeLoop, Timing, prefetched
from parablocks.base.types import Flags, Floats
from parablocks.comm import Block, BlockField, Decomposition, RegularLayout
from parablocks.comm.adopted import AdoptedLayout
from parablocks.comm.domain import Domain
from parablocks.datamodel.coordinates import Seam, distinct_columns
from parablocks.datamodel.grid import Grid


@dataclass(frozen=True)
class FlowMap:
    """Where the points of a grid have gone.

    Attributes:
        field: Three arrays on the grid's points: "ends", where each particle stopped; "reasons",
            the ``Reason`` why it did; and "ftle", its exponent.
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
        times, series, timing, balancing: As for ``pathlines``. If ``times`` is empty, the flow
            is steady, and ``series(0)`` gives it.
        grid: A uniform grid, with a particle at each point.
        keep_stopped: Whether a particle that stopped early counts where it stopped. Otherwise its
            exponent is NaN.

    Returns:
        This rank's block of the end points and their exponents.
    """
    flows = prefetched(times, series, timing)
    run = FlowMapRun(flows.first, grid, timing, balancing)
    run.time_loop.advance(flows)
    found, group = run.flow_map(keep_stopped), run.engine.group
    periodic = found.field.layout.domain.periodic
    layout = RegularLayout(group, Decomposition(grid.shape, group.size, periodic=periodic))
    return replace(found, field=BlockField.distribute(layout, found.field.blocks.values()))


class FlowMapRun:
    """A particle at each point of ``grid``, which ``time_loop`` moves. It is all collective."""

    def __init__(self, flow: Flow, grid: Grid, timing: Timing, balancing: Balancing) -> None:
        require_seed_grid(flow.group, grid)
        self.grid, self.start = grid, timing.start
        self._system = flow.metric.system
        self._seam = self._system.seam_of(grid)
        periodic = False, False, self._seam is not Seam.OPEN
        self.engine = Engine(flow.space(), balancing, particles=math.prod(grid.shape))
        boxes = boxes_to_seed(self.engine.space, grid)
        self._layout = AdoptedLayout(flow.group, Domain.of(grid.shape, periodic), boxes)
        seeds = seeds_in(grid, boxes)
        self.time_loop = TimeLoop(self.engine, timing, iter([Release(timing.start, seeds)]))

    def flow_map(self, keep_stopped: bool) -> FlowMap:
        """The flow map up to the time that the particles have reached. It is NaN until they start.

        Its blocks lie where those of the flow do, so that few end positions have to be sent.
        """
        grid = self.grid
        field = ends_at_seeds(self._layout, grid, self.engine.ends())

        # Across the seam, a column's neighbour lies beyond those that are repeated.
        repeated = grid.shape[2] - distinct_columns(grid) if self._seam is Seam.REPEATED else 0
        arrays, lasted = {}, 0
        for gid, block in field.with_halo((1, 1, 1 + repeated)).blocks.items():
            own, has_lasted = (
                field.blocks[gid].arrays,
                block.arrays["reasons"] == Reason.OUT_OF_TIME,
            )
            exponents = self._exponents(block, has_lasted | keep_stopped, repeated)
            arrays[gid] = {**own, "ftle": exponents}
            lasted += int(np.count_nonzero(has_lasted[block.core.within(block.box)]))
        lasted = self._layout.group.allreduce(lasted)
        return FlowMap(field.holding(arrays), lasted, self.engine.workload())

    def _exponents(self, block: Block, counts: Flags, repeated: int) -> Floats:
        """Those of the core of a ``block`` with a halo, from the ends that ``counts`` marks."""
        grid, ends, core = self.grid, block.arrays["ends"], block.core
        if self._system.is_isotropic:
            to_index = np.zeros((3, 3))
            to_index[~grid.flat] = np.linalg.pinv(grid.basis[:, ~grid.flat])
            stretching = log_stretching(ends, counts, grid.flat, to_index)
        else:
            z, y, x = map(np.arange, block.box.start, block.box.stop)
            columns = grid.shape[2]
            is_repeat = ((x < 0) & (x >= -repeated)) | ((x >= columns) & (x < columns + repeated))
            core = core.moved((0, 0, -int(np.count_nonzero(is_repeat & (x < 0)))))
            ends, counts = ends[:, :, ~is_repeat], counts[:, :, ~is_repeat]
            indices = np.stack(np.meshgrid(z, y, x[~is_repeat] % columns, indexing="ij"), axis=-1)
            starts = grid.points_at(indices.reshape(-1, 3)).reshape(ends.shape)
            starts, ends = self._system.in_space(starts), self._system.in_space(ends)
            stretching = log_stretching_in_space(ends, counts, grid.flat, starts)
        duration = float(abs(self.time_loop.now - self.start))
        return stretching[core.within(block.box)] / (2 * duration)
