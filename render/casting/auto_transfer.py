"""A sample of a volume's values, and the default transfer function that is made from it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.base.types import Floats
from parablocks.comm import Box, Group, InputError
from parablocks.comm.box import Index
from parablocks.datamodel.values import NO_RANGE, Range, range_over, wider_range
from parablocks.io.streaming import Demand, Feed, cache_blocks, make_plan
from parablocks.render.casting.voxels import scalars_of

_ALL_UP_TO = 2**24  # values; of a larger volume, some planes stand for all
_FEWEST_PLANES = 16
_SAMPLES = 2**15
_SLAB = 2**15  # values that are looked at in one go
_ROWS = 256

DEMAND = Demand(fixed_bytes=48 * _SAMPLES, wanted_bytes=2**21)

_STEEPNESS = 3  # the power by which opacity grows away from the commonest value
_RARE = 0.002  # the share of the values at either end that are all as opaque as can be
_MEAN_DEPTH = 2.5  # the optical depth across the volume, on average
_GREATEST_DEPTH = 150.0  # and if all of it were the most opaque


class ValueSample(NamedTuple):
    """The finite range of the planes that were read, and some of their values in order."""

    low: float
    high: float
    samples: Floats


def sampled_planes(feed: Feed) -> Feed:
    """The planes that are sampled. They do not depend on the budget or on the ranks."""
    axis = next((a for a in feed.source.order if feed.shape[a] > _FEWEST_PLANES), 0)
    stride = min(-(-math.prod(feed.shape) // _ALL_UP_TO), feed.shape[axis] // _FEWEST_PLANES)
    return feed.part(strides=[max(stride, 1) if a == axis else 1 for a in range(3)])


@perf.phase("sample")
def sample_values(group: Group, feed: Feed, memory: int, component: int | None) -> ValueSample:
    """Sample some planes, or the whole volume if those show only one value. Collective."""
    for planes in (sampled_planes(feed), feed):
        ends, samples = _sample_own_blocks(group, planes, memory, component)
        low, high = group.allreduce(ends, wider_range)
        if low < high or planes.shape == feed.shape:
            break
    if low > high:
        raise InputError(f"No value of '{next(iter(feed.kinds))}' is finite, so nothing can show.")
    found = np.concatenate(group.allreduce([samples]))
    return ValueSample(low, high, np.sort(found[np.isfinite(found)]))


def _sample_own_blocks(
    group: Group, feed: Feed, memory: int, component: int | None
) -> tuple[Range, Floats]:
    ends, samples = NO_RANGE, [np.zeros(0)]
    for block in cache_blocks(group, feed, make_plan(feed.source, DEMAND, memory, group.size)):
        for box in block.core.cut_to(_SLAB):
            [values] = block.cut(box).arrays.values()
            values = scalars_of(values, component)
            ends = wider_range(ends, range_over(values))
            if len(picked := _picked(values, box, feed.shape)):
                samples.append(picked)
    return ends, np.concatenate(samples)


def _picked(values: Floats, box: Box, shape: Index) -> Floats:
    """The values in ``box`` that lie on a lattice which is fixed in the volume."""
    stride = math.ceil((math.prod(shape) / _SAMPLES) ** (1 / 3))
    while math.prod(-(-n // stride) for n in shape) > _SAMPLES:
        stride += 1
    offsets = ((min(stride, n) // 2 - a) % stride for a, n in zip(box.start, shape, strict=True))
    return values[tuple(slice(offset, None, stride) for offset in offsets)].astype(float).ravel()


def default_range(found: ValueSample) -> tuple[float, float]:
    """The range without the few most extreme values, which would take all the colours."""
    if not len(found.samples):
        return found.low, found.high
    low, high = np.quantile(found.samples, (_RARE, 1 - _RARE)).tolist()
    return (low, high) if low < high else (found.low, found.high)


def default_opacities(found: ValueSample, low: float, high: float, crossing: float) -> Floats:
    """Rows in which the commonest value is transparent, and those far from it stand out.

    A ray across the volume is ``crossing`` unit distances long.
    """
    samples = found.samples if len(found.samples) else np.array([low])
    if not low < high:
        return np.array([[low, -math.expm1(-_MEAN_DEPTH / crossing)]])
    counts, edges = np.histogram(np.clip(samples, low, high), 32, (low, high))
    fullest = int(np.argmax(counts))
    usual = np.median(np.clip(samples, low, high), overwrite_input=True)
    if counts[fullest] > 3 * counts.mean() or fullest in (0, len(counts) - 1):
        inside = samples[(edges[fullest] <= samples) & (samples <= edges[fullest + 1])]
        outer_edge = edges[fullest + 1] if fullest else edges[0]
        usual = np.median(inside) if len(inside) else outer_edge

    def density(values: Floats) -> Floats:
        away = np.abs(np.clip(values, low, high) - usual) / max(high - usual, usual - low)
        return np.asarray(np.maximum(away * 1.05 - 0.05, 0) ** _STEEPNESS)

    values = np.linspace(low, high, _ROWS)
    depth = _MEAN_DEPTH / max(density(samples).mean(), _MEAN_DEPTH / _GREATEST_DEPTH)
    return np.column_stack([values, -np.expm1(-depth / crossing * density(values))])
