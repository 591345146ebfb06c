"""Running the kernel on this rank's blocks and threads, and keeping what it writes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.grid import Floats
from parablocks.analysis.streamlines import particles as at
from parablocks.analysis.streamlines.advect import (
    PAGE,
    PAGE_COUNT,
    PAGE_FIRST,
    PAGE_PARTICLE,
    advect,
)
from parablocks.analysis.streamlines.sampling import interpolate
from parablocks.analysis.streamlines.stepping import Stepping
from parablocks.analysis.streamlines.terrain import Geometry, Terrain, flattened
from parablocks.analysis.worklets.bits import kernel_type
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.lanes import WIDTH, new_table
from parablocks.analysis.worklets.threads import in_parallel, thread_count
from parablocks.comm import Block, TooLargeError
from parablocks.comm.memory import format_size, free_memory

# Columns are the arrays along the lines. These two are not named, so no array's name can clash.
POINTS, TIMES = 0, 1
Key = int | str
Columns = Mapping[Key, np.dtype[Any]]  # a vector's type has its shape

# One call of the kernel is a few milliseconds, after which particles are handed on.
PARTICLES_PER_CALL = 2048
_PAGES_PER_CALL = 4096
_LEDGER_BYTES = 2**26


@dataclass
class Ledger:
    """Pages of points, and the visits that wrote them: one particle's stay in one call."""

    columns: dict[Key, NDArray[Any]]
    pages: Indices
    pages_used: int = 0
    visits: int = 0
    keys: list[Indices] = field(default_factory=list)
    fates: list[Floats] = field(default_factory=list)

    def runs(self) -> tuple[Indices, Indices, Indices, Indices]:
        """For each page: its visit, its first point's number, its first row, and its length."""
        pages = self.pages[: self.pages_used]
        rows = PAGE * np.arange(self.pages_used)
        return pages[:, PAGE_PARTICLE], pages[:, PAGE_FIRST], rows, pages[:, PAGE_COUNT]


class Tracer:
    """Advances particles through ``blocks``. What it has traced is in ``ledgers``."""

    def __init__(
        self,
        blocks: Mapping[int, Block],
        geometry: Geometry,
        stepping: Stepping,
        columns: Columns,
        vectors: str,
        blanked: str | None,
    ) -> None:
        self.ledgers: list[Ledger] = []
        self.rules = stepping.record()
        self._blocks, self._geometry, self._columns = blocks, geometry, columns
        self._vectors = vectors
        self._terrains = {g: geometry.terrain(b, vectors, blanked) for g, b in blocks.items()}
        self._row_size = sum(dtype.itemsize for dtype in columns.values())
        self._open: dict[int, Ledger] = {}
        self._reserve = free_memory() // 4  # for the node's other ranks, whose lines grow too

    @perf.phase("advect")
    def advance(self, gid: int, particles: Floats) -> Floats:
        """Move ``particles`` on within a block for a while. Returns those that have not stopped."""
        threads = min(thread_count(), -(-len(particles) // WIDTH))
        tasks = [(self._ledger(t), s) for t, s in enumerate(np.array_split(particles, threads))]
        if not advect.signatures:  # type: ignore[attr-defined]
            self._run(gid, tasks[0][0], particles[:0])  # compile here, where progress is watched
        in_parallel(lambda task: self._run(gid, *task), tasks)
        return particles.compress(particles[:, at.FATE] == at.MOVING, axis=0)

    def _ledger(self, thread: int) -> Ledger:
        """A ledger with room for a call by ``thread``."""
        ledger = self._open.get(thread)
        if ledger is None or ledger.pages_used + _PAGES_PER_CALL // 4 > len(ledger.pages):
            written = sum(PAGE * self._row_size * full.pages_used for full in self.ledgers)
            # Joining the lines takes as much again.
            if written and written + self._reserve > free_memory():
                raise TooLargeError(
                    f"The lines have outgrown the memory: they need more than "
                    f"{format_size(2 * written)}. Use fewer seeds or steps, or more nodes."
                )
            pages = max(_LEDGER_BYTES // (PAGE * self._row_size), _PAGES_PER_CALL)
            columns = {key: np.empty(PAGE * pages, dtype) for key, dtype in self._columns.items()}
            ledger = self._open[thread] = Ledger(columns, np.empty((pages, 3), np.int64))
            self.ledgers.append(ledger)
        return ledger

    def _run(self, gid: int, ledger: Ledger, particles: Floats) -> None:
        block, terrain = self._blocks[gid], self._terrains[gid]
        pages = ledger.pages[ledger.pages_used :][:_PAGES_PER_CALL]
        rows = slice(PAGE * ledger.pages_used, PAGE * (ledger.pages_used + len(pages)))
        out = {key: column[rows] for key, column in ledger.columns.items()}

        points, times = out.pop(POINTS), out.pop(TIMES)
        single, double = (points if points.dtype == t else np.empty((0, 3), t) for t in "fd")
        velocities = np.empty((0, 3), terrain.values.dtype)
        if self._geometry.samples_as_given(block.arrays[self._vectors]):
            velocities = out.pop(self._vectors)
        places = np.empty((len(times) if out else 0, 6))

        seats = np.zeros((2, WIDTH), np.int64)
        outputs = pages, single, double, velocities, times, places
        begun, used = advect(particles, self.rules, *terrain, new_table(at.ROWS), seats, *outputs)
        if out:
            filled = np.flatnonzero(np.arange(PAGE) < pages[:used, [PAGE_COUNT]])
            for name, column in out.items():
                per_cell = self._geometry.per_cell and name == self._vectors
                _sample(block, str(name), terrain, per_cell, places, filled, column)

        perf.count("points traced", int(pages[:used, PAGE_COUNT].sum()))
        pages[:used, PAGE_PARTICLE] += ledger.visits
        ledger.pages_used += used
        ledger.visits += begun
        ledger.keys.append(at.line_keys(particles[:begun]))
        ledger.fates.append(particles[:begun, at.FATE].copy())


def _sample(
    block: Block,
    name: str,
    terrain: Terrain,
    per_cell: bool,
    places: Floats,
    rows: Indices,
    out: NDArray[Any],
) -> None:
    """Fill ``rows`` of ``out`` with an array's values. Text is that of the nearest point."""
    array = block.arrays[name]
    if per_cell or array.dtype.kind not in "biuf":
        nearest = places[rows, :3] + (0 if per_cell else places[rows, 3:] >= 0.5)
        i, j, k = (nearest - terrain.frame["first_held"]).astype(np.intp).T
        out[rows] = array[k, j, i]
        return
    numbers = array.reshape(*array.shape[:3], -1).astype(kernel_type(array.dtype), copy=False)
    values, strides = flattened(numbers)
    start = -sum(map(int.__mul__, block.box.start[::-1], strides))
    corners = tuple(s * (e > 0) for s, e in zip(strides, terrain.frame["edges"], strict=True))
    exact = np.empty((len(out), numbers.shape[3]))
    interpolate(0, len(rows), rows, places, values, start, strides, tuple(map(int, corners)), exact)
    found = exact[rows].reshape(-1, *out.shape[1:])
    out[rows] = found if array.dtype.kind == "f" else np.trunc(found + np.copysign(0.5, found))
