"""Streamlines through a grid on the GPU: a particle on each thread, as a table of one lane.

The steps are the CPU's own rules. A block's values are sent once; particles and points travel with
each call, which a page table of fixed size ends.
"""

from __future__ import annotations

import math
import weakref
from functools import partial
from typing import Any

import numpy as np
from numba import cuda

from parablocks.analysis.cuda import device
from parablocks.analysis.cuda.device import OnDevice, entry, helper
from parablocks.analysis.tracing import advect, sampling, stages, steps_in_length
from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.advect import PAGE_COUNT
from parablocks.analysis.tracing.particles import ROWS
from parablocks.analysis.tracing.point_buffer import Columns
from parablocks.analysis.tracing.tracer import Stage, Tracer
from parablocks.base.types import Floats, Indices

_MOST_STEPS = 2**12  # tried in a call, after which the host gets to look up


class CudaTracer(Tracer):
    ROWS_PER_CALL = 2**22

    def __init__(self, columns: Columns, vectors: str) -> None:
        super().__init__(columns, vectors)
        self._flow_arrays: dict[int, list[OnDevice]] = {}

    def batch(self, steps: float) -> int:
        return 2**15

    def _shares(self, particles: Floats) -> list[Floats]:
        return [particles]

    def _call(self, stage: Stage, particles: Floats, pages: Indices, out: Any) -> tuple[int, int]:
        if not len(particles):
            return 0, 0
        if (key := id(stage.region)) not in self._flow_arrays:
            self._flow_arrays[key] = [
                device.upload(np.atleast_1d(part)) for part in stage.flow_arrays[:5]
            ]
            weakref.finalize(stage.region, self._flow_arrays.pop, key)
        frame, ticks, *arrays = self._flow_arrays[key]
        rules, moving = device.upload(np.array([stage.rules])), device.upload(particles)
        table, tallies = device.empty(pages.size, np.int64), device.upload(np.zeros(2, np.int64))
        columns = tuple(device.empty(column.size, column.dtype) for column in out)
        given = moving.reshape(particles.shape), rules, frame, ticks.reshape((3, ticks.size // 3))
        device.launch(_advect, len(particles), *given, *arrays, table, tallies, columns)

        asked, steps = device.download(tallies).tolist()
        used = min(asked, len(pages))
        device.download(moving, particles)
        device.download(table, pages[:used])
        for column, rows in zip(columns, out, strict=True):
            device.download(column, rows[: used * int(stage.rules["page"])])
        return used, steps


@helper
def _where(mask: Any, chosen: Any, otherwise: Any) -> Any:
    return np.float64(chosen if mask else otherwise)


@helper
def _multiply_add(a: Any, b: Any, c: Any) -> Any:
    return cuda.fma(np.float64(a), np.float64(b), np.float64(c))


@helper
def _floor(x: Any) -> Any:
    return np.float64(math.floor(x)) if abs(x) < 2.0**52 else x


@helper
def _sqrt(x: Any) -> Any:
    return np.float64(math.sqrt(x))


@helper
def _least(a: Any, b: Any) -> Any:
    return _where(a < b, a, b)


@helper
def _greatest(a: Any, b: Any) -> Any:
    return _where(a > b, a, b)


@helper
def _lane_bits(mask: Any) -> Any:
    return np.uint64(mask)


@helper
def _first_lane(word: Any) -> int:
    return 0


@helper
def _first(one: Any, other: Any) -> Any:
    return one


@helper
def _blend(a: Any, b: Any, fraction: float) -> Any:
    return _multiply_add(fraction, np.float64(b) - np.float64(a), a)


@helper
def _face(values: Any, first: int, strides: Any, fractions: Any) -> Any:
    dy, dz = strides[1], strides[2]
    lower = _blend(values[first], values[first + dy], fractions[1])
    upper = _blend(values[first + dz], values[first + dz + dy], fractions[1])
    return _blend(lower, upper, fractions[2])


@helper
def _component(values: Any, first: int, strides: Any, fractions: Any) -> Any:
    near, far = (
        _face(values, first, strides, fractions),
        _face(values, first + strides[0], strides, fractions),
    )
    return _blend(near, far, fractions[0])


@helper
def _trilinear3(values: Any, first: int, strides: Any, fractions: Any) -> Any:
    return (
        _component(values, first, strides, fractions),
        _component(values, first + 1, strides, fractions),
        _component(values, first + 2, strides, fractions),
    )


@helper
def _trilinear3_twice(one: Any, other: Any, first: int, strides: Any, fractions: Any) -> Any:
    # In a plane there are only two of each.
    strides, fractions = (strides + (0,))[:3], (fractions + (0.0,))[:3]  # noqa: RUF005
    earlier = _trilinear3(one, first, strides, fractions)
    return earlier + _trilinear3(other, first, strides, fractions)


_twin = partial(
    device.twin,
    instructions={
        "where": _where,
        "multiply_add": _multiply_add,
        "floor": _floor,
        "sqrt": _sqrt,
        "absolute": abs,
        "min": _least,
        "max": _greatest,
        "lane_bits": _lane_bits,
        "lowest_one": _first_lane,
        "one_lane": _first,
        "prefetch": _first,
        "trilinear3": _trilinear3,
        "trilinear3_twice": _trilinear3_twice,
    },
)
_probe, _take_slope = _twin(stages.probe), _twin(stages.take_slope)
_end_step, _set_even_cells = _twin(steps_in_length.end_step), _twin(sampling.set_even_cells)
_sample, _blank = _twin(sampling.sample), _twin(sampling.blank)
_open_page, _record = _twin(advect.open_page), _twin(advect.record)


@entry
def _advect(
    particles: Any,
    all_rules: Any,
    frames: Any,
    ticks: Any,
    values: Any,
    later: Any,
    blanked: Any,
    pages: Any,
    tallies: Any,
    out: Any,
) -> None:
    """A page is taken before the step that may need it. ``tallies`` counts pages, and steps."""
    n, rules, frame = cuda.grid(1), all_rules[0], frames[0]
    if n >= len(particles) or particles[n, at.POINTS] >= rules.pause:
        return
    lane = cuda.local.array(ROWS, np.float64)
    for row in range(ROWS):
        lane[row] = particles[n, row] if row < particles.shape[1] else 0.0
    _set_even_cells(lane, frame)

    page, filled, steps = 0, rules.page, 0
    for _ in range(_MOST_STEPS):
        if filled == rules.page:
            page, filled = cuda.atomic.add(tallies, 0, 1), 0
            if 3 * page >= len(pages):
                break
            _open_page(lane, pages, page, np.int64(lane[at.POINTS]), 0)
        for stage in range(1, rules.stages + 1):
            _probe(lane, rules, frame, ticks, stage)
            _sample(lane, 1, frame, values, later, 0)
            _blank(lane, 1, blanked)
            _take_slope(lane, rules, stage)
        if _end_step(lane, rules):
            _record(lane, page * rules.page + filled, at.CELL, out)
            filled, steps = filled + 1, steps + (lane[at.POINTS] > 1)
            pages[3 * page + PAGE_COUNT] = filled
        if lane[at.FATE] != at.MOVING:
            break

    if lane[at.FATE] == at.LEAVING:
        lane[at.FATE] = at.MOVING
    for row in range(particles.shape[1]):
        particles[n, row] = lane[row]
    cuda.atomic.add(tallies, 1, steps)
