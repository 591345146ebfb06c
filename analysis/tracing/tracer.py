"""Running the kernel on this rank's threads, and keeping the points that it writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.advect import CURSORS, PAGE_COUNT, PointColumns, advect
from parablocks.analysis.tracing.flows import Flow, FlowArrays, Region, Space, Values
from parablocks.analysis.tracing.interpolation import StepArray, interpolated
from parablocks.analysis.tracing.point_buffer import POINTS, TIMES, VORTICITY, Columns, PointBuffer
from parablocks.analysis.tracing.vorticity import Curl
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import InputError, TooLargeError
from parablocks.comm.memory import format_size, free_memory
from parablocks.worklets.lanes import WIDTH, new_table
from parablocks.worklets.switches import fixed
from parablocks.worklets.threads import in_parallel, thread_count

LONGEST_PAGE = 64
# Buffers grow with the lines, since the allocator gives only large ones back when they are freed.
_BUFFER_BYTES = 2**26, 2**28
_FEW_ROWS = 2**15

# One call of the kernel is a few milliseconds, after which particles are handed on.
_STEPS_PER_CALL = 2**18
_PARTICLES_PER_CALL = 2**11, 2**16

# Rules that few runs on an image have, and those that steps in length never have.
_RARE = "are_eastward", "on_surface", "has_lag", "is_weighted", "retries"
_IN_TIME = "rate", "most_cells", "takes_sub_steps", "in_lockstep"

_SINGLE, _DOUBLE = np.empty((0, 3), np.float32), np.empty((0, 3))
_NO_PAGES = np.empty((0, 3), np.int64)
_NO_COLUMNS = np.empty(0), _SINGLE, _DOUBLE, _SINGLE, _DOUBLE, np.empty((0, 6))


@dataclass(frozen=True, eq=False)
class BlockWindow:
    """One block during one time window. ``levels`` has the one or two time steps in use."""

    rules: Any  # ``particles.Rules``, whose fields the host reads by name
    region: Region
    levels: Sequence[Values]
    flow_arrays: FlowArrays

    @property
    def has_two_meshes(self) -> bool:
        """Whether its two time steps have different cells, so that a point has a place in each."""
        return self.levels[0].region is not self.levels[-1].region

    @cached_property
    def for_the_cpu(self) -> tuple[Any, tuple[Any, ...]]:
        """The kernel's ``rules`` and ``flow``. The usual cases have kernels of their own."""
        rules, (frame, *arrays, mesh) = self.rules, self.flow_arrays
        is_image = mesh is None and frame["is_uniform"] and not frame["is_turned"]
        if is_image and not any(rules[name] for name in _RARE):
            off = dict.fromkeys(_RARE if rules["in_time"] else _RARE + _IN_TIME, False)
            rules = fixed(rules, in_time=bool(rules["in_time"]), **off)
            frame = fixed(frame, is_uniform=True, is_turned=False)
        return rules, (frame, *arrays)

    def steps_of(self, name: str, places: Floats) -> list[StepArray]:
        """An array at each of its time steps, for the ``places`` that the kernel recorded."""
        own = [places, places]
        if self.has_two_meshes:
            own = [np.ascontiguousarray(half) for half in np.hsplit(places, 2)]
        levels = zip(self.levels, own, strict=False)
        return [StepArray(level.region or self.region, level[name], at) for level, at in levels]


def columns_for(flow: Flow, space: Space, position_type: DTypeLike | None) -> Columns:
    """The arrays along lines. By default positions are float64 if vectors or cells call for it."""
    if position_type is None:
        is_exact = flow.types[flow.vectors].base == np.float64
        position_type = float if is_exact else space.position_type()
    if np.dtype(position_type) not in (np.float32, np.float64):
        raise InputError(f"Positions can be float32 or float64, not {np.dtype(position_type)}.")
    own = (POINTS, np.dtype((position_type, 3))), (TIMES, np.dtype(float))
    return dict([*own, *flow.types.items()])


class Tracer:
    """Advances particles. Their points go to ``point_buffers``, unless there are no ``columns``."""

    ROWS_PER_CALL = 2**19

    def __init__(self, columns: Columns, vectors: str, curl: Curl | None = None) -> None:
        """With a ``curl``, which needs a steady flow, the vorticity is a further column."""
        if curl:
            columns = {**columns, VORTICITY: np.dtype((float, 3))}
        self.columns, self.point_buffers = columns, list[PointBuffer]()
        self._vectors, self._curl = vectors, curl
        self._row_size = sum(dtype.itemsize for dtype in columns.values())
        self._open: dict[int, tuple[PointBuffer, Indices]] = {}
        self._is_compiled = False

    def batch(self, steps: float) -> int:
        """How many particles to advance at a time, if each may take so many ``steps``."""
        return int(np.clip(_STEPS_PER_CALL / steps, *_PARTICLES_PER_CALL)) * thread_count()

    def prepare(self, window: BlockWindow, particles: Floats) -> None:
        """Compile on this thread, where progress is watched, and before anything is timed."""
        if not self._is_compiled:
            self._call(window, particles[:0], _NO_PAGES, _NO_COLUMNS)
            self._is_compiled = True

    @perf.phase("advect")
    def advance(self, window: BlockWindow, particles: Floats) -> int:
        """Move ``particles`` on in place for a while. Returns the steps that they took."""
        shares = self._shares(particles)
        if not self.columns:
            call = partial(self._call, window, pages=_NO_PAGES, out=_NO_COLUMNS)
            return sum(steps for _, steps in in_parallel(call, shares))
        tasks = [
            (share, *self._point_buffer(thread, len(share))) for thread, share in enumerate(shares)
        ]
        return sum(in_parallel(lambda task: self._record(window, *task), tasks))

    def forget_points(self) -> None:
        """Empty the buffers that the threads write to, and free the others."""
        self.point_buffers = [buffer for buffer, _ in self._open.values()]
        for buffer in self.point_buffers:
            buffer.clear()

    def _shares(self, particles: Floats) -> list[Floats]:
        threads = min(thread_count(), -(-len(particles) // WIDTH))
        if threads < 2:
            return [particles]
        size = -(-len(particles) // (threads * WIDTH)) * WIDTH
        return [particles[first : first + size] for first in range(0, len(particles), size)]

    def _page_size(self, window: BlockWindow) -> int:
        return int(window.rules["page"])

    def _call(
        self, window: BlockWindow, particles: Floats, pages: Indices, out: PointColumns
    ) -> tuple[int, int]:
        """Call the kernel once. Returns the pages used and the steps taken."""
        (rules, flow), pieces = window.for_the_cpu, window.flow_arrays.mesh
        mesh = None if pieces is None else pieces.records
        scratch = 0 if mesh is None else int(mesh["scratch"].sum())
        storage = new_table(at.ROWS + -(-scratch // WIDTH))
        cursors = np.zeros((CURSORS, WIDTH), np.int64)
        batch = at.Batch.of(particles)
        return advect(batch, rules, flow, mesh, storage, cursors, pages, out)

    def _point_buffer(self, thread: int, particles: int) -> tuple[PointBuffer, Indices]:
        """A buffer with room for a call by ``thread``, and a table for that call's pages."""
        buffer, pages = self._open.get(thread) or (None, _NO_PAGES)
        if buffer is None or buffer.rows - buffer.rows_used < len(pages) // 4:
            if buffer is None and particles * LONGEST_PAGE <= _FEW_ROWS:
                rows = _FEW_ROWS  # in a small run, clearing huge pages would take longest
            else:
                written = sum(self._row_size * full.rows_used for full in self.point_buffers)
                _require_room(written)
                size = int(np.clip(4 * written, *_BUFFER_BYTES))
                rows = max(size // self._row_size, self.ROWS_PER_CALL)
            buffer = PointBuffer(self.columns, rows)
            pages = np.empty((min(rows, self.ROWS_PER_CALL), 3), np.int64)
            self._open[thread] = buffer, pages
            self.point_buffers.append(buffer)
        return buffer, pages

    def _record(
        self, window: BlockWindow, particles: Floats, buffer: PointBuffer, pages: Indices
    ) -> int:
        free = slice(buffer.rows_used, buffer.rows_used + self.ROWS_PER_CALL)
        out = {key: rows[free] for key, rows in buffer.columns.items()}
        points, times, size = out.pop(POINTS), out.pop(TIMES), self._page_size(window)
        is_direct = window.region.samples_as_given(window.levels[0][self._vectors])
        velocities = out.pop(self._vectors) if is_direct else _SINGLE
        places = np.empty((len(times) if out else 0, 12 if window.has_two_meshes else 6))
        outputs = times, *_by_precision(points), *_by_precision(velocities), places
        used, steps = self._call(window, particles, pages[: len(times) // size], outputs)

        if out:
            rows = np.flatnonzero(np.arange(size) < pages[:used, PAGE_COUNT, None])
            since = times[rows] * particles[0, at.SIGN] - window.rules["level_time"]
            phases, places = since * window.rules["rate"], places[rows]
            if self._curl:
                flow = window.region, window.levels[0]
                out.pop(VORTICITY)[rows] = self._curl.at(*flow, places, points[rows, 1])
            for name, column in out.items():
                column[rows] = interpolated(str(name), window.steps_of(str(name), places), phases)
        perf.count("points traced", buffer.enter(pages[:used], size))
        return steps


def _require_room(written: int) -> None:
    """Joining the lines takes as much again, and those of the node's other ranks grow too."""
    free = free_memory() if written else 0
    if written and written + (written + free) / 4 > free:
        raise TooLargeError(
            f"The lines have outgrown the memory: they need more than "
            f"{format_size(2 * written)}. Use fewer seeds or steps, or more nodes."
        )


def _by_precision(column: Array) -> tuple[Array, Array]:
    return (column, _DOUBLE) if column.dtype == np.float32 else (_SINGLE, column)
