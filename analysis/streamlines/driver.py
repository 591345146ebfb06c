"""Trace streamlines through a steady flow.

Each seed is launched in the block that holds it. The ``Engine`` advances the particles, and hands
them on as they leave a block. ``stitch`` then joins the stretches of each line on one rank.
"""

from __future__ import annotations

from dataclasses import replace

from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.streamlines.twist import twist_along
from parablocks.analysis.tracing import Flow, GridFlow
from parablocks.analysis.tracing.device_tracer import tracer_on
from parablocks.analysis.tracing.engine import Balancing, Engine
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import Stepping
from parablocks.analysis.tracing.stitch import Allocator, Lines, TracedParts, new_array, stitch
from parablocks.analysis.tracing.tracer import columns_for
from parablocks.analysis.tracing.vorticity import Curl
from parablocks.analysis.tracing.windows import TimeWindow
from parablocks.comm import BlockField, InputError
from parablocks.datamodel.grid import Grid
from parablocks.worklets.devices import Device, DeviceName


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
    """Trace streamlines through arrays on a grid. Collective.

    Args:
        field, grid, vectors, per_cell, blanked: As for ``GridFlow``.
        seeds, stepping, position_type, allocate: As for ``trace_flow``.

    Returns:
        This rank's share of the lines.
    """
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
    vorticity: bool = False,
    rotation_scale: float = 1,
    position_type: DTypeLike | None = None,
    allocate: Allocator = new_array,
) -> Lines:
    """Trace ``seeds`` through a grid or a mesh, and sample its arrays along the lines. Collective.

    Args:
        flow: A ``GridFlow`` or a ``MeshFlow``.
        seeds: This rank's seeds, which may lie anywhere in the flow.
        stepping: The method, the steps and the limits.
        balancing: Whether busy blocks move to idle ranks: "off", "auto" or "always".
        device: "auto", "cpu" or "cuda".
        vorticity: Whether to add Vorticity, Rotation, AngularVelocity and Normals to the lines'
            ``derived`` arrays, as ``vtkStreamTracer`` defines them.
        rotation_scale: A factor of the angular velocity, and so of the rotation.
        position_type: The type of the lines' points, float32 or float64. The default is float64
            if the vectors have that type, or if float32 is too coarse for the cells.
        allocate: Makes each array of the result, so that a caller can supply the memory.

    Returns:
        This rank's share of the lines.
    """
    stepping, space = stepping or Stepping(), flow.space()
    if device == "cuda" and flow.grid is None:
        raise InputError(
            "CUDA traces only through images and rectilinear grids. Set Device to Auto or CPU, or "
            "use 'Resample To Image'."
        )
    columns, curl = columns_for(flow, space, position_type), Curl(flow) if vorticity else None
    tracer = tracer_on(Device.named(device), columns, flow.vectors, curl)
    rules = stepping.rules(flow.metric, space)
    count = flow.group.allreduce(len(seeds.ids)) * len(stepping.signs)
    expected = max(count / flow.group.size, 1)

    def report(stopped: int) -> None:
        perf.progress.report(0.9 * min(stopped / expected, 1), "Tracing")

    engine = Engine(space, balancing, tracer, count)
    engine.load(0, flow)
    engine.launch(seeds.placed_in(flow), stepping.signs, rules)
    engine.run([TimeWindow(rules, (0,))], report=report)
    lines = stitch(engine.group, TracedParts.of(engine), allocate)
    if curl is None:
        return lines
    twist = twist_along(flow.group, lines, flow.vectors, curl, rotation_scale, allocate)
    return replace(lines, derived=lines.derived | twist)
