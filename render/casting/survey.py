"""A look at the values before the first picture, and the transfer function that suits them."""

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
_DEPTHS = 2.5, 150.0  # optical: across the volume on average, and if all of it were the most opaque


class Survey(NamedTuple):
    """The finite range of the planes that were read, and some of their values in order."""

    low: float
    high: float
    samples: Floats


def planes_of(feed: Feed) -> Feed:
    """Those that are read. They depend on the volume alone, not on the budget or the ranks."""
    axis = next((a for a in feed.source.order if feed.shape[a] > _FEWEST_PLANES), 0)
    stride = min(-(-math.prod(feed.shape) // _ALL_UP_TO), feed.shape[axis] // _FEWEST_PLANES)
    return feed.part(strides=[max(stride, 1) if a == axis else 1 for a in range(3)])


@perf.phase("survey")
def survey(group: Group, feed: Feed, memory: int, component: int | None = None) -> Survey:
    """All is read after all if the planes show nothing but one value. Collective."""
    for planes in (planes_of(feed), feed):
        ends, samples = _own_share(group, planes, memory, component)
        low, high = group.allreduce(ends, wider_range)
        if low < high or planes.shape == feed.shape:
            break
    if low > high:
        raise InputError(f"No value of '{next(iter(feed.kinds))}' is finite, so nothing can show.")
    found = np.concatenate(group.allreduce([samples]))
    return Survey(low, high, np.sort(found[np.isfinite(found)]))


def _own_share(
    group: Group, feed: Feed, memory: int, component: int | None
) -> tuple[Range, Floats]:
    ends, samples = NO_RANGE, [np.zeros(0)]
    for block in cache_blocks(group, feed, make_plan(feed.source, DEMAND, memory, group.size)):
        for box in block.core.cut_to(_SLAB):
            [values] = block.cut(box).arrays.values()
            values = scalars_of(values, component)
            ends = wider_range(ends, range_over(values))
            samples += [picked] if len(picked := _picked(values, box, feed.shape)) else []
    return ends, np.concatenate(samples)


def _picked(values: Floats, box: Box, shape: Index) -> Floats:
    """Those on a lattice that is fixed in the volume."""
    stride = math.ceil((math.prod(shape) / _SAMPLES) ** (1 / 3))
    while math.prod(-(-n // stride) for n in shape) > _SAMPLES:
        stride += 1
    offsets = ((min(stride, n) // 2 - a) % stride for a, n in zip(box.start, shape, strict=True))
    return values[tuple(slice(offset, None, stride) for offset in offsets)].astype(float).ravel()


def telling_range(found: Survey) -> tuple[float, float]:
    """Without the few most extreme values, which would leave no colours for the others."""
    if not len(found.samples):
        return found.low, found.high
    low, high = np.quantile(found.samples, (_RARE, 1 - _RARE)).tolist()
    return (low, high) if low < high else (found.low, found.high)


def telling_opacities(found: Survey, low: float, high: float, crossing: float) -> Floats:
    """Rows in which the commonest value is transparent, and those far from it stand out.

    A ray across the volume is ``crossing`` unit distances long.
    """
    samples = found.samples if len(found.samples) else np.array([low])
    if not low < high:
        return np.array([[low, -math.expm1(-_DEPTHS[0] / crossing)]])
    counts, edges = np.histogram(np.clip(samples, low, high), 32, (low, high))
    fullest = int(np.argmax(counts))
    usual = np.median(np.clip(samples, low, high), overwrite_input=True)
    if counts[fullest] > 3 * counts.mean() or fullest in (0, len(counts) - 1):
        inside = samples[(edges[fullest] <= samples) & (samples <= edges[fullest + 1])]
        usual = np.median(inside) if len(inside) else edges[fullest + (fullest > 0)]

    def density(values: Floats) -> Floats:
        away = np.abs(np.clip(values, low, high) - usual) / max(high - usual, usual - low)
        return np.asarray(np.maximum(away * 1.05 - 0.05, 0) ** _STEEPNESS)

    values = np.linspace(low, high, _ROWS)
    depth = _DEPTHS[0] / max(density(samples).mean(), _DEPTHS[0] / _DEPTHS[1])
    return np.column_stack([values, -np.expm1(-depth / crossing * density(values))])
