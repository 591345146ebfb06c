"""Trace streamlines through a steady flow."""

from __future__ import annotations

from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.tracing import Flow, GridFlow
from parablocks.analysis.tracing.engine import Balancing, Engine, TimeWindow
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import Stepping
from parablocks.analysis.tracing.stitch import Allocator, Lines, new_array, stitch
from parablocks.analysis.tracing.tracer import Tracer, columns_for
from parablocks.comm import BlockField, InputError
from parablocks.datamodel.grid import Grid
from parablocks.perf import progress
from parablocks.worklets.devices import DeviceName, uses_cuda


def trace(
    field: BlockField,
    grid: Grid,
    vectors: str,
    seeds: Seeds,
    stepping: Stepping | None = None,
    *,
    per_cell: bool = False,
    blanked: str | None = None,
    position_type: DTypeLike | None = None,
    allocate: Allocator = new_array,
) -> Lines:
    """``trace_flow`` through the ``GridFlow`` of these arguments. Collective."""
    flow = GridFlow(field, grid, vectors, per_cell=per_cell, blanked=blanked)
    return trace_flow(flow, seeds, stepping, position_type=position_type, allocate=allocate)


@perf.phase("trace")
def trace_flow(
    flow: Flow,
    seeds: Seeds,
    stepping: Stepping | None = None,
    *,
    balancing: Balancing = "auto",
    device: DeviceName = "auto",
    position_type: DTypeLike | None = None,
    allocate: Allocator = new_array,
) -> Lines:
    """Trace ``seeds`` through a grid or a mesh, and sample its arrays along the lines. Collective.

    Positions are float64 if the vectors are or the cells need it, unless ``position_type`` is set.
    """
    stepping, space = stepping or Stepping(), flow.space()
    tracer = _tracer_on(device, flow)(columns_for(flow, space, position_type), flow.vectors)
    engine = Engine(space, tracer, balancing)
    rules = stepping.rules(flow.metric, space)
    rules["pause"] = stepping.max_steps + 1
    engine.load(0, flow)
    engine.launch(seeds.beside(flow), stepping.signs, rules)
    expected = max(flow.group.allreduce(len(seeds.ids)) * len(stepping.signs) / flow.group.size, 1)

    def report(stopped: int) -> None:
        progress.report(0.9 * min(stopped / expected, 1), "Tracing")

    engine.run([TimeWindow(rules, (0,))], report=report)
    return stitch(engine, allocate)


def _tracer_on(device: DeviceName, flow: Flow) -> type[Tracer]:
    if device == "cuda" and flow.grid is None:
        raise InputError(
            "CUDA traces only through images and rectilinear grids. Set Device to Auto or CPU, or "
            "use 'Resample To Image'."
        )
    if not uses_cuda(device):
        return Tracer
    from parablocks.analysis.cuda.advect import CudaTracer

    return CudaTracer
