"""Growing features by watershed, in a way that does not depend on the order of the work.

A point's *height* is how far its value lies outside the range. Its *level* is the least height to
which water from some feature must rise to reach it, and its *steps* count the way since the water
last rose. A point takes the label of its neighbour with the least level, and then the fewest steps.
Arrays here have a halo of one layer. Only the points that are *open* change.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.features.components import Labels, neighbours
from parablocks.analysis.features.heights import Heights
from parablocks.analysis.features.keys import GREATEST_KEY, Keys
from parablocks.base.types import Array, Indices
from parablocks.comm import Box, Layout, Piece, trade_layers
from parablocks.perf import progress
from parablocks.worklets.bits import Pointer
from parablocks.worklets.intrinsics import as_int, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

BYTES_PER_POINT = 58

_DRY = 2**31 - 1  # the steps of a point that no water has reached


class _Flood(NamedTuple):
    heights: Keys
    is_open: NDArray[np.uint8]
    levels: Keys
    steps: Labels
    offsets: Indices


@perf.phase("grow")
def grow(
    layout: Layout, labels: Mapping[int, Labels], heights: Mapping[int, Heights], connectivity: int
) -> None:
    """Give each point that has -1 in ``labels`` the feature that floods it, if any. Collective."""
    halo = layout.domain.halo([1 if n > 1 else 0 for n in layout.domain.shape])
    cores = layout.cores.items()
    blocks = {g: _BlockWatershed(core, labels[g], heights[g], connectivity) for g, core in cores}

    def exchange_until_stable(
        send: Callable[[_BlockWatershed, Box], Mapping[str, Array]],
        receive: Callable[[_BlockWatershed, list[Piece]], bool],
    ) -> None:
        is_changing = True
        while layout.group.any(is_changing):
            progress.report()
            halos = trade_layers(layout, halo, lambda gid, box: send(blocks[gid], box))
            is_changing = any(map_tasks(lambda g: receive(blocks[g], halos[g]), blocks))  # noqa: B023

    exchange_until_stable(_BlockWatershed.levels_in, _BlockWatershed.receive_levels)
    exchange_until_stable(_BlockWatershed.labels_in, _BlockWatershed.receive_labels)
    for gid, block in blocks.items():
        labels[gid][...] = block.labels_in(layout.cores[gid])["labels"]


class _BlockWatershed:
    def __init__(self, core: Box, labels: Labels, heights: Heights, connectivity: int) -> None:
        self._box = core.grown((1, 1, 1), (1, 1, 1))
        self._labels, is_dry = np.pad(labels, 1, constant_values=-1), labels < 0
        _, ny, nx = self._box.shape
        self._flood = _Flood(
            np.pad(heights.keys, 1),
            np.pad(heights.is_open, 1).view(np.uint8),
            np.pad(np.where(is_dry, GREATEST_KEY, heights.keys), 1, constant_values=GREATEST_KEY),
            np.where(self._labels < 0, np.int32(_DRY), np.int32(0)),
            np.array(neighbours(connectivity)) @ (ny * nx, nx, 1),
        )
        self._sources: Labels | None = None
        self._spread_from(np.flatnonzero(self._labels >= 0))

    def levels_in(self, box: Box) -> dict[str, Array]:
        cut = box.within(self._box)
        return {"levels": self._flood.levels[cut].copy(), "steps": self._flood.steps[cut].copy()}

    def receive_levels(self, layers: list[Piece]) -> bool:
        """Flood from the levels in the halo. Returns whether any was new."""
        new, levels, steps = [np.zeros(0, np.int64)], self._flood.levels, self._flood.steps
        for layer in layers:
            cut, given = layer.box.within(self._box), layer.arrays
            differs = (levels[cut] != given["levels"]) | (steps[cut] != given["steps"])
            levels[cut], steps[cut] = given["levels"], given["steps"]
            places = np.argwhere(differs) + [part.start for part in cut]
            new.append(np.ravel_multi_index(tuple(places.T), self._box.shape))
        return self._spread_from(np.concatenate(new))

    def labels_in(self, box: Box) -> dict[str, Labels]:
        """Each point has the label of its source, which is a feature's point or in the halo."""
        if self._sources is None:
            self._sources = np.empty(self._box.shape, np.int32)
            _find_sources(self._flood, self._sources)
        return {"labels": self._labels.take(self._sources[box.within(self._box)])}

    def receive_labels(self, layers: list[Piece]) -> bool:
        is_new = False
        for layer in layers:
            held = self._labels[layer.box.within(self._box)]
            is_new |= bool((held != layer.arrays["labels"]).any())
            held[...] = layer.arrays["labels"]
        return is_new

    def _spread_from(self, sources: Indices) -> bool:
        if len(sources):
            _spread(self._flood, sources, *np.zeros((2, self._box.size + 1), np.int32))
        return bool(len(sources))


@inline
def _is_before(flood: _Flood, one: int, other: int) -> bool:
    levels, steps = raw(flood.levels), raw(flood.steps)
    return bool(
        levels[one] < levels[other] or (levels[one] == levels[other] and steps[one] < steps[other])
    )


@inline
def _relax_neighbours(flood: _Flood, point: int, heap: Pointer, places: Pointer) -> None:
    """``heap[0]`` is its length, and ``places`` says where in it each point is, or has 0."""
    heights, levels, steps = raw(flood.heights), raw(flood.levels), raw(flood.steps)
    for offset in flood.offsets:
        other = point + offset
        if not (0 <= other < flood.heights.size and raw(flood.is_open)[other]):
            continue
        level = max(levels[point], heights[other])
        count = steps[point] + 1 if level == levels[point] else 0
        if level < levels[other] or (level == levels[other] and count < steps[other]):
            levels[other], steps[other], at = level, count, as_int(places[other])
            if not at:
                at = heap[0] = heap[0] + 1
            while at > 1 and _is_before(flood, other, heap[at >> 1]):
                heap[at], places[heap[at >> 1]], at = heap[at >> 1], at, at >> 1
            heap[at], places[other] = other, at


@kernel
def _spread(flood: _Flood, sources: Indices, waiting: Labels, where: Labels) -> None:
    """Dijkstra's algorithm, from the ``sources`` whose level is new."""
    heap, places = raw(waiting), raw(where)
    for source in sources:
        _relax_neighbours(flood, source, heap, places)
    while heap[0]:
        point, last, at = as_int(heap[1]), as_int(heap[heap[0]]), 1
        heap[0] -= 1
        while 2 * at <= heap[0]:
            child = 2 * at
            child += child < heap[0] and _is_before(flood, heap[child + 1], heap[child])
            if not _is_before(flood, heap[child], last):
                break
            heap[at], places[heap[child]], at = heap[child], at, child
        heap[at], places[last] = last, at
        places[point] = 0
        _relax_neighbours(flood, point, heap, places)


@kernel
def _find_sources(flood: _Flood, out: Labels) -> None:
    """For each point, where the path through its lowest neighbours ends."""
    sources = raw(out)
    for point in range(out.size):
        best = point
        if raw(flood.is_open)[point]:
            for offset in flood.offsets:
                best = point + offset if _is_before(flood, point + offset, best) else best
        sources[point] = best
    for point in range(out.size):
        source = point
        while sources[source] != source:
            source = as_int(sources[source])
        at = point
        while at != source:
            onward, sources[at] = as_int(sources[at]), source
            at = onward
