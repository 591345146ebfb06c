"""The state of a particle, which is a row of float64; and of a lane, which is a column of a table.

A particle can change blocks in the middle of a step: it carries the slopes sampled so far, and
``STAGE`` says which sample comes next. So each sample is taken by the block that owns its cell, a
step of any length needs no halo, and the arithmetic is the same wherever the faces are.

An array of particles that the kernel works on lies in memory column by column.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import MOST_STAGES, Reason
from parablocks.base.types import Array, Floats, Indices
from parablocks.worklets.lanes import aligned_zeros

# Kernels read the fields of these records as attributes. See ``stepping`` and ``flows.FRAME``.
Rules: TypeAlias = np.record
Frame: TypeAlias = np.record
Velocities = tuple[Frame, Array, Array, Array, Array]  # the ``FlowArrays`` before the mesh

SEED = 0
SIGN = 1  # 1 forward, -1 backward
FATE = 2  # MOVING, or the Reason for which it stopped
STAGE = 3  # from 1; the last stage is the sample at the step's end
POINTS = 4  # recorded so far
STEP = 5  # the length or the duration of the step under way
LENGTH = 6
TIME = 7  # multiplied by SIGN, so that it grows
SPEED = 8  # at POSITION
UNIT = 9  # the length of one unit of step at POSITION
POSITION = 10  # x, y, z at the start of the step
CELL = 13  # i, j, k of the latest sample, or of the one that another block must take
HOST = 16  # in a mesh, the block's cell that held the latest sample; or NOWHERE
LEVEL = 17  # in the columns of a model's grid, the place along k of the latest sample; or NaN
SLOPES = 18  # x, y, z at each stage: the flow's direction, or for steps in time its velocity
MOST_COLUMNS = SLOPES + 3 * MOST_STAGES

# Steps in time need no length and no speed, and use these columns for their sub-steps.
SUB_STEPS = LENGTH  # taken so far in the regular step under way
CELL_RATE = SPEED  # the cells that it crosses in a unit of time

# Some kinds of step need *wide* particles, which have more columns after all the slopes.
WEIGHTS = MOST_COLUMNS + 3  # a 3 x 3 matrix, which ``steps_in_length`` explains
LAG = WEIGHTS  # four numbers, which ``steps_in_time`` explains
WIDE_COLUMNS = WEIGHTS + 9

# A lane holds a particle in its first rows, and then what only lasts for a step.
PROBE = WIDE_COLUMNS  # x, y, z of the sample
FRACTION = PROBE + 3  # where in its cell the sample is
EDGE = FRACTION + 3  # the lengths of that cell's edges
VELOCITY = EDGE + 3
SAMPLED_SPEED = VELOCITY + 3
OFFSET = SAMPLED_SPEED + 1  # of the cell's first value in the block's array
OFF_DOMAIN = OFFSET + 1  # 0 if the sample is in the domain
OFF_BLOCK = OFF_DOMAIN + 1  # 0 if its cell is the block's
AHEAD = OFF_BLOCK + 1  # the offset of the cell that the lane is heading for
TARGET = AHEAD + 1  # the TIME at the end of a step in time
PHASE = TARGET + 1  # how far the sample is from the earlier time step to the later
LATER = PHASE + 1  # the velocity at the later one
GRADIENTS = LATER + 3  # a 3 x 3 matrix, from a move to the cells that it crosses along their axes
SAMPLED_RATE = GRADIENTS + 9  # the CELL_RATE at the sample
REGULAR_TARGET = SAMPLED_RATE + 1  # the TIME at the end of the regular step
CHART = REGULAR_TARGET + 1  # three numbers, which ``sphere`` explains
NORMAL = CHART + 3  # of a surface that it moves on
PLACE = NORMAL + 3  # among pieces, three numbers that say which cell the FRACTION is in
LATER_PLACE = PLACE + 3  # with the fraction, the same in a later time step that has other cells
LATER_SEED = LATER_PLACE + 6  # 1 + the SEED that this is about
LATER_PROBE = LATER_SEED + 1  # the probe, moved onto that step's surface
ROWS = LATER_PROBE + 3

MOVING, LEAVING, VACANT = 0, -1, -2
TOO_FAST = 100  # a fate: it stopped before a step that must be cut into sub-steps
OUT_OF_DOMAIN, OUT_OF_LENGTH = int(Reason.OUT_OF_DOMAIN), int(Reason.OUT_OF_LENGTH)
OUT_OF_TIME, OUT_OF_STEPS = int(Reason.OUT_OF_TIME), int(Reason.OUT_OF_STEPS)
STAGNATION, MISSING_DATA = int(Reason.STAGNATION), int(Reason.MISSING_DATA)
NOWHERE = -1

BACKWARD = 2**62
LARGEST_ID = 2**53


class Batch(NamedTuple):
    """Particles as kernels take them: column c of number n is ``values[c * stride + n]``."""

    values: Floats
    size: int
    columns: int
    stride: int

    @classmethod
    def of(cls, particles: Floats) -> Batch:
        """The memory of ``particles``, which lie ``by_columns``."""
        (size, columns), stride = particles.shape, particles.strides[1] // particles.itemsize
        span = (columns - 1) * stride + size if size else 0
        return cls(as_strided(particles, (span,), (particles.itemsize,)), size, columns, stride)


def by_columns(particles: Floats) -> Floats:
    """The same particles, copied unless each column lies together in memory already."""
    if particles.strides[0] == particles.itemsize:
        return particles
    copy = _zeros(*particles.shape)
    copy[...] = particles
    return copy


def _zeros(count: int, columns: int) -> Floats:
    """Columns lie an odd number of cache lines apart, or they would drive each other out."""
    return aligned_zeros(columns, (count + 7) // 16 * 16 + 8)[:, :count].T


def launch(seeds: Seeds, signs: Sequence[int], rules: np.void, time: float = 0) -> Floats:
    """A particle for each seed and sign, about to end a step of no length at its seed.

    Its ``CELL``, by which it finds its block, is left at 0.
    """
    stages = int(rules["stages"])
    columns = WIDE_COLUMNS if rules["is_weighted"] or rules["has_lag"] else SLOPES + 3 * stages
    particles = _zeros(len(seeds.ids) * len(signs), columns)
    for number, sign in enumerate(signs):
        own = particles[number :: len(signs)]
        own[:, SEED], own[:, SIGN] = seeds.ids, sign
        own[:, POSITION : POSITION + 3] = seeds.points
    particles[:, STAGE], particles[:, TIME] = stages, time
    particles[:, HOST], particles[:, LEVEL] = NOWHERE, np.nan
    if not rules["in_time"]:
        particles[:, UNIT] = 1
    return particles


def wanted_cells(particles: Floats) -> Indices:
    """The array index, (z, y, x), of the cell that each particle samples next."""
    return particles[:, CELL : CELL + 3][:, ::-1].astype(np.int64)


def line_keys(particles: Floats) -> Indices:
    """A number for each seed and direction. In their order, all forward lines come first."""
    keys = particles[:, SEED].astype(np.int64)
    keys[particles[:, SIGN] < 0] += BACKWARD
    return keys


def seed_ids(keys: Indices) -> Indices:
    return keys & (BACKWARD - 1)
