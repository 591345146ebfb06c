"""A few velocities by which a flow can be known again, so that two flows' maps are never mixed.

A probe is a row of six numbers: where a particle ended, and the velocity there at that time.
"""

from __future__ import annotations

import math

import numpy as np

from parablocks.analysis.tracing.stepping import Reason
from parablocks.base.types import Floats
from parablocks.comm import BlockField
from parablocks.datamodel.grid import Grid

_COUNT = 64
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # whose multiples fall on no regular pattern of a grid
_LEAST_FOUND = 0.75  # the share of the probes that must still lie in the data


def probes_of(field: BlockField, grid: Grid) -> Floats:
    """The probes of a map from ``FlowMapper.collect``, the same on any ranks. Collective."""
    fractions = np.arange(1, _COUNT + 1) * _GOLDEN_RATIO % 1
    ids = np.unique((fractions * math.prod(grid.shape)).astype(np.int64))
    indices = np.column_stack(np.unravel_index(ids, grid.shape))
    own = []
    for block in field.blocks.values():
        is_here = ((indices >= block.box.start) & (indices < block.box.stop)).all(axis=1)
        at = tuple((indices[is_here] - block.box.start).T)
        rows = np.column_stack([ids[is_here], block.arrays["ends"][at], block.arrays["slopes"][at]])
        has_lasted = block.arrays["reasons"][at] == Reason.OUT_OF_TIME
        own += rows[has_lasted & np.isfinite(rows).all(axis=1)].tolist()
    return np.reshape(sorted(field.layout.group.allreduce(own)), (-1, 7))[:, 1:]


def difference(probes: Floats, velocities: Floats) -> float:
    """How far ``velocities`` at the probes' places are from theirs, as a share of the speed.

    A velocity is NaN where the flow has no data. If many are, the difference is infinite.
    """
    is_found = np.isfinite(velocities).all(axis=1)
    if is_found.mean() < _LEAST_FOUND:
        return math.inf
    before, now = probes[is_found, 3:], velocities[is_found]
    speed = max(float(np.linalg.norm(before)), float(np.linalg.norm(now)))
    return float(np.linalg.norm(now - before)) / speed if speed else 0.0
