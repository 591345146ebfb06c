"""A particle from each point of a grid; its end point goes back to the block that it started in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from parablocks import perf
from parablocks.analysis.ftle.stretching import exponents
from parablocks.analysis.grid import Grid
from parablocks.analysis.tracing.engine import Balancing, Engine, Workload
from parablocks.analysis.tracing.particles import seed_ids
from parablocks.analysis.tracing.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.tracing.stepping import Reason
from parablocks.analysis.tracing.timing import March, Series, Timing
from parablocks.analysis.tracing.tracer import Tracer
from parablocks.analysis.worklets.threads import for_each
from parablocks.comm import BlockField, Decomposition, InputError, Layout, RegularLayout
from parablocks.comm.field import Arrays
from parablocks.comm.memory import require_memory
from parablocks.comm.until_idle import deliver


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
    if not grid.is_uniform or grid.flat.all():
        raise InputError("A flow map needs a uniform grid of more than one point.")
    flow = series(timing.steps_of(times)[0])
    group, space = flow.group, flow.space()
    layout = RegularLayout(group, Decomposition(grid.shape, group.size))
    size = sum(core.size for core in layout.cores.values()) * BYTES_PER_PARTICLE
    require_memory(group, size, "The flow map", "Lower its resolution, or run on more nodes.")
    engine = Engine(space, Tracer({}, ""), balancing)
    march = March(engine, times, series, timing, flow)
    del flow
    march.run(iter([(timing.start, _seeds(layout, grid))]))

    field = _returned(layout, grid, engine)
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
        ftle, duration = np.empty(block.core.shape), float(abs(timing.end - timing.start))
        corner = np.subtract(block.core.start, block.box.start)
        arguments = np.ascontiguousarray(block.arrays["ends"]), corner, to_index, duration, ftle
        for_each(exponents, ftle.shape[0] * ftle.shape[1], *arguments, grain=64)
        arrays[gid] = {**field.blocks[gid].arrays, "ftle": ftle}
    return FlowMap(field.holding(arrays), group.allreduce(lasted), engine.workload())


def _seeds(layout: Layout, grid: Grid) -> Seeds:
    """This rank's points, with their places in the whole grid as ids."""
    boxes = (np.mgrid[core.within(layout.domain.box)] for core in layout.cores.values())
    indices = np.hstack([np.zeros((3, 0), np.int64), *(box.reshape(3, -1) for box in boxes)])
    return Seeds(grid.points_at(indices.T), np.ravel_multi_index(tuple(indices), grid.shape))


def _returned(layout: Layout, grid: Grid, engine: Engine) -> BlockField:
    ends = engine.ends()
    rows = np.column_stack([ids := seed_ids(ends.keys), ends.reasons, ends.points])
    indices = np.stack(np.unravel_index(ids, grid.shape), axis=1)
    arrays: dict[int, Arrays] = {}
    for gid, arrived in deliver(layout, rows, indices).items():
        core = layout.cores[gid]
        places = np.unravel_index(arrived[:, 0].astype(np.int64), grid.shape)
        places = tuple(along - start for along, start in zip(places, core.start, strict=True))
        points, reasons = np.empty((*core.shape, 3)), np.empty(core.shape, np.int32)
        points[places], reasons[places] = arrived[:, 2:], arrived[:, 1]
        arrays[gid] = {"ends": points, "reasons": reasons}
    return BlockField(layout, {}).holding(arrays)
