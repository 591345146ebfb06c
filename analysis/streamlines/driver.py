"""The block-parallel driver: launch, advance and hand on until all have stopped, then stitch."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from parablocks import perf
from parablocks.analysis.grid import Floats, Grid
from parablocks.analysis.streamlines.particles import LARGEST_ID, launch, wanted_cells
from parablocks.analysis.streamlines.seeds import BYTES_PER_PARTICLE, Seeds
from parablocks.analysis.streamlines.stepping import Stepping
from parablocks.analysis.streamlines.stitch import Allocator, Lines, stitch
from parablocks.analysis.streamlines.terrain import Geometry
from parablocks.analysis.streamlines.tracer import PARTICLES_PER_CALL, POINTS, TIMES, Key, Tracer
from parablocks.analysis.values import array_types
from parablocks.analysis.worklets.threads import thread_count
from parablocks.comm import BlockField, InputError, Outbox, exchange_until_idle
from parablocks.comm.memory import require_memory
from parablocks.perf import progress


def _new_array(name: str | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.empty(shape, dtype)


@perf.phase("trace")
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
    allocate: Allocator = _new_array,
) -> Lines:
    """Trace ``seeds`` through the array ``vectors`` of ``field``. Collective.

    The field's arrays are (z, y, x, ...) on the points of ``grid``, and are all sampled along the
    lines. With ``per_cell`` a vector holds throughout the cell whose lowest corner it is stored at.
    ``blanked`` names an array, stored likewise, that is not 0 in the cells that have no data.
    Positions are float64 if the vectors are or the grid needs it, unless ``position_type`` is set.
    """
    group, stepping = field.layout.group, stepping or Stepping()
    columns = _columns(field, grid, vectors, position_type)
    if blanked is not None:
        del columns[blanked]
    field = field.with_halo(shared_faces=True)
    geometry = Geometry(grid, field.layout.domain.periodic[::-1], per_cell)
    tracer = Tracer(field.blocks, geometry, stepping, columns, vectors, blanked)
    particles = _launched(field, geometry, seeds, stepping, tracer.rules["stages"])
    expected, stopped = max(group.allreduce(len(particles)) / group.size, 1), 0

    def advance(gid: int, arrivals: Floats, outbox: Outbox) -> None:
        nonlocal stopped
        moving = tracer.advance(gid, arrivals)
        outbox.send_to_owners(moving, wanted_cells(moving))
        stopped += len(arrivals) - len(moving)
        progress.report(0.9 * min(stopped / expected, 1), "Tracing")

    batch = PARTICLES_PER_CALL * thread_count()
    exchange_until_idle(field.layout, particles, wanted_cells(particles), advance, batch=batch)
    return stitch(group, tracer.ledgers, columns, allocate)


def _columns(
    field: BlockField, grid: Grid, vectors: str, position_type: DTypeLike | None
) -> dict[Key, np.dtype[Any]]:
    """The types of what is recorded along a line, which ranks without blocks need too."""
    types = array_types(field, grid, vectors)
    if grid.flat.all():
        raise InputError("The grid is a single point, so there is nowhere to go.")
    if types[vectors].shape not in ((2,), (3,)) or types[vectors].base.kind not in "iuf":
        raise InputError(f"'{vectors}' needs 2 or 3 numbers at each point, not {types[vectors]}.")
    if objects := [name for name, dtype in types.items() if dtype.hasobject]:
        raise InputError(f"'{objects[0]}' holds Python objects. Give text a NumPy string type.")

    if position_type is None:
        position_type = float if types[vectors].base == np.float64 else grid.position_type()
    if np.dtype(position_type) not in (np.float32, np.float64):
        raise InputError(f"Positions can be float32 or float64, not {np.dtype(position_type)}.")
    return dict([(POINTS, np.dtype((position_type, 3))), (TIMES, np.dtype(float)), *types.items()])


def _launched(
    field: BlockField, geometry: Geometry, seeds: Seeds, stepping: Stepping, stages: int
) -> Floats:
    """The particles of this rank's seeds, neighbours together so that they share the cache."""
    if len(seeds.ids) and not 0 <= seeds.ids.min() <= seeds.ids.max() < LARGEST_ID:
        raise InputError(f"Seed ids run from {seeds.ids.min()} and must be from 0 to 2**53.")
    size = len(seeds.ids) * BYTES_PER_PARTICLE * (2 if stepping.direction == "both" else 1)
    require_memory(field.layout.group, size, "Starting the seeds", "Use fewer, or more nodes.")
    cells = geometry.cells_near(seeds.points)
    order = np.lexsort(cells.T >> 4)
    return launch(Seeds(seeds.points[order], seeds.ids[order]), cells[order], stepping, stages)
