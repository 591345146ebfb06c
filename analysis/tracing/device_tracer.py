"""Running the tracing kernel on a GPU: a particle on each thread, in a table of one lane.

As on the CPU, each thread writes to pages of its own. Those that were used are then compacted.
"""

from __future__ import annotations

import math
from weakref import WeakKeyDictionary

import numpy as np

from parablocks.analysis.tracing.advect import CURSORS, PointColumns, advect
from parablocks.analysis.tracing.particles import ROWS, Batch
from parablocks.analysis.tracing.point_buffer import Columns
from parablocks.analysis.tracing.tracer import BlockWindow, Tracer
from parablocks.analysis.tracing.vorticity import Curl
from parablocks.base.types import Array, Floats, Indices
from parablocks.worklets.devices import CPU, Device
from parablocks.worklets.jit import as_helper, inline

_advect = as_helper(advect)

_MOST_POINTS = 2**12  # of one particle in one call


def tracer_on(device: Device, columns: Columns, vectors: str, curl: Curl | None = None) -> Tracer:
    """The tracer for ``device``. A GPU traces only through grids."""
    if device is CPU:
        return Tracer(columns, vectors, curl)
    return DeviceTracer(columns, vectors, device, curl)


class DeviceTracer(Tracer):
    """A flow stays on the device as long as its ``BlockWindow``, so it is never stale."""

    ROWS_PER_CALL = 2**22

    def __init__(self, columns: Columns, vectors: str, device: Device, curl: Curl | None) -> None:
        super().__init__(columns, vectors, curl)
        self._device = device
        self._flows: WeakKeyDictionary[BlockWindow, tuple[Array, ...]] = WeakKeyDictionary()

    def batch(self, steps: float) -> int:
        return 2**15

    def _shares(self, particles: Floats) -> list[Floats]:
        return [particles]

    def _page_size(self, window: BlockWindow) -> int:
        """A thread stops once it has begun its last page, so short pages waste less."""
        return min(super()._page_size(window), 16)

    def _call(
        self, window: BlockWindow, particles: Floats, pages: Indices, out: PointColumns
    ) -> tuple[int, int]:
        device, rules = self._device, _as_array(window.rules)
        rules["page"] = size = self._page_size(window)
        if len(pages):
            particles = particles[: len(pages) // 2]  # the others wait for the next call
        if not (threads := len(particles)):
            return 0, 0
        points = np.clip(window.rules["pause"], 1, _MOST_POINTS)
        pages = pages[: threads * (math.ceil(points / size) + 1)]
        if window not in self._flows:
            frame, ticks, values, later, blanked, _ = window.flow_arrays
            arrays = _as_array(frame), ticks, values, later, blanked
            self._flows[window] = tuple(map(device.upload, arrays))

        moving, steps = device.upload(particles.T.flatten()), device.zeros(threads, np.int64)
        storage = device.zeros((ROWS, threads), float)
        cursors = device.zeros((threads, CURSORS, 1), np.int64)
        all_pages, is_used = device.zeros(pages.shape, np.int64), device.zeros(len(pages), np.uint8)
        length = size * len(pages)
        columns = tuple(device.zeros(column[:length].shape, column.dtype) for column in out)
        arguments = moving, rules, self._flows[window], storage, cursors, all_pages, columns
        device.for_each(_advect_particle, threads, *arguments, is_used, steps)

        particles[...] = device.download(moving).reshape(-1, threads).T
        used = device.between(is_used, 1, 1)
        device.compact(used, all_pages, pages[: used.count])
        for column, rows in zip(columns, out, strict=True):
            device.compact(used, column, rows[: size * used.count])
        return used.count, device.accumulate(steps)


def _as_array(record: np.void) -> Array:
    """A copy of ``record`` that can be uploaded, and whose fields are attributes."""
    return np.array([record]).view(np.recarray)


@inline
def _advect_particle(
    n: int,
    _: int,
    particles: Floats,
    all_rules: Array,
    flow: tuple[Array, ...],
    storage: Floats,
    cursors: Indices,
    pages: Indices,
    out: PointColumns,
    is_used: Array,
    steps: Indices,
) -> None:
    """Call the tracing kernel with particle ``n`` alone, and with its share of the pages."""
    threads = len(steps)
    batch = Batch(particles[n:], 1, len(particles) // threads, threads)
    rules, (frames, ticks, values, later, blanked) = all_rules[0], flow
    share = len(pages) // threads
    own_pages = pages[n * share : (n + 1) * share]
    a, b = n * share * rules.page, (n + 1) * share * rules.page
    rows = out[0][a:b], out[1][a:b], out[2][a:b], out[3][a:b], out[4][a:b], out[5][a:b]
    velocities = frames[0], ticks, values, later, blanked
    used, steps[n] = _advect(
        batch, rules, velocities, None, storage[:, n], cursors[n], own_pages, rows
    )
    for page in range(used):
        is_used[n * share + page] = 1
