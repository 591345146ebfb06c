"""How fast a flow is, leaving aside a few outliers. Any split of the data gives the same."""

from __future__ import annotations

from functools import reduce

import numpy as np

from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.strides import flattened
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm.box import Box, Index
from parablocks.worklets.intrinsics import prefetch, raw
from parablocks.worklets.jit import inline, kernel
from parablocks.worklets.threads import map_tasks

# Speeds are counted by octaves, which are the exponents of their floats.
_OCTAVES = 2048
_FRACTION_BITS = 52
_BATCH, _GROUP = 512, 8

_RARE = 0.01  # the share of the speeds that may be outliers for being far above the rest
_FAR = 2  # octaves
_GAP = 10  # empty octaves, above which up to half of the speeds are outliers such as fill values
_POINTS_PER_TASK = 2**18

_Rows = tuple[tuple[float, ...], ...]  # of a matrix
_Histogram = tuple[Indices, float]  # how many speeds each octave has, and the largest speed


def speeds_of(flow: Flow, matrix: Floats) -> tuple[float, float]:
    """The highest speed that is no outlier, and the highest finite one of all. Collective.

    A speed is the largest component of ``matrix`` times a velocity in the coordinates' units.
    """
    factors = np.zeros((3, 3))
    factors[:, : len(flow.axes)] = (matrix * flow.metric.scales)[:, flow.axes]
    rows, tasks = tuple(map(tuple, factors.tolist())), []
    for velocities in filter(np.size, flow.velocities()):
        points = velocities.reshape((1,) * (4 - velocities.ndim) + velocities.shape)
        whole = Box.of(points.shape[:3])
        tasks += [points[box.within(whole)] for box in whole.cut_to(_POINTS_PER_TASK)]

    def histogram_below(limit: int) -> _Histogram:
        def of_task(points: Array) -> _Histogram:
            kind = np.float32 if points.dtype == np.float32 else np.float64
            counts, room = np.zeros(_OCTAVES, np.int64), np.empty(_BATCH, np.int64)
            if points.flags.c_contiguous:  # one long line is quicker than many short ones
                points = points.reshape(1, 1, -1, points.shape[3])
            values, strides = flattened(points.astype(kind, copy=False))
            bits = _count(values, strides, points.shape, rows, limit, room, counts)
            return counts, float(np.int64(bits).view(np.float64))

        histograms = [*map(of_task, tasks[:1]), *map_tasks(of_task, tasks[1:])]
        own = reduce(_joined, histograms, (np.zeros(_OCTAVES, np.int64), 0.0))
        return flow.group.allreduce(own, _joined)

    counts, highest = histogram_below(_OCTAVES - 1)
    first_outlier = 1 + _first_outlier(counts[1:])  # the first octave has the zeros
    _, usual = histogram_below(first_outlier) if counts[first_outlier:].any() else (counts, highest)
    return usual, highest


def _joined(one: _Histogram, other: _Histogram) -> _Histogram:
    return one[0] + other[0], max(one[1], other[1])


def crossing_time(flow: Flow) -> float:
    """How long its fastest part takes for the diagonal of its box; 0 if it is at rest. Collective.

    If the axes are in different units, the box counts as a cube.
    """
    sides, weights = flow.bounds[1] - flow.bounds[0], np.ones(3)
    if not flow.metric.system.is_isotropic:
        weights = np.divide(1, sides, out=np.zeros(3), where=sides > 0)
    fastest, _ = speeds_of(flow, np.diag(weights))
    return float(np.linalg.norm(sides * weights)) / fastest if fastest else 0.0


def _first_outlier(counts: Indices) -> int:
    """The lowest octave whose speeds are outliers."""
    occupied, at_most = np.flatnonzero(counts), np.cumsum(counts)
    if not len(occupied):
        return 0
    before_gaps = occupied[:-1][np.diff(occupied) > _GAP]
    last = next((n for n in before_gaps if 2 * at_most[n] > at_most[-1]), occupied[-1])
    common = np.searchsorted(at_most, max(np.floor((1 - _RARE) * at_most[last]), 1))
    return int(min(common + _FAR, last)) + 1


@kernel
def _count(
    values: Array, strides: Index, shape: Index, rows: _Rows, limit: int, room: Array, counts: Array
) -> int:
    """Count the speeds below the octave ``limit``, and return the bits of the largest."""
    numbers, bits, largest = raw(values), raw(room), 0
    for line in range(shape[0] * shape[1]):
        start = line // shape[1] * strides[2] + line % shape[1] * strides[1]
        for done in range(0, shape[2], _BATCH):
            first, count = start + done * strides[0], min(_BATCH, shape[2] - done)
            if strides[0] == 3 and shape[3] == 3:  # the usual layout has a loop that is vectorised
                for n in range(count):
                    at = first + 3 * n
                    bits[n] = _bits_of_speed(rows, numbers[at], numbers[at + 1], numbers[at + 2])
            else:
                for n in range(count):
                    at = first + strides[0] * n
                    z = numbers[at + 2] if shape[3] > 2 else 0.0
                    bits[n] = _bits_of_speed(rows, numbers[at], numbers[at + 1], z)
            for n in range(count):
                bits[n] = bits[n] if bits[n] >> _FRACTION_BITS < limit else 0
                largest = max(largest, bits[n])
            # Neighbours mostly share their octave, and are then counted at once.
            for group in range(0, count - _GROUP + 1, _GROUP):
                prefetch(numbers, first + (group + _BATCH) * strides[0])
                prefetch(numbers, first + (group + _BATCH) * strides[0] + 16)
                differences = 0
                for n in range(_GROUP):
                    differences |= bits[group + n] ^ bits[group]
                if differences >> _FRACTION_BITS == 0:
                    raw(counts)[bits[group] >> _FRACTION_BITS] += _GROUP
                else:
                    for n in range(_GROUP):
                        raw(counts)[bits[group + n] >> _FRACTION_BITS] += 1
            for n in range(count - count % _GROUP, count):
                raw(counts)[bits[n] >> _FRACTION_BITS] += 1
    return largest


@inline
def _bits_of_speed(rows: _Rows, x: float, y: float, z: float) -> np.int64:
    """A speed's bits, which as integers keep their order. A missing velocity counts as 0."""
    speed = 0.0
    for a, b, c in rows:
        part = abs(a * x + b * y + c * z)
        speed = part if part > speed else speed
    return np.float64(speed).view(np.int64)
