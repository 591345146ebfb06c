"""The state of a particle, which is a row of float64; and of a lane, which is a column of a table.

A particle can change blocks in the middle of a step: it carries the slopes sampled so far, and
``STAGE`` says which sample comes next. So each sample is taken by the block that owns its cell, a
step of any length needs no halo, and the arithmetic is the same wherever the faces are.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.grid import Floats
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import MOST_STAGES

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
SLOPES = 17  # x, y, z at each stage: the flow's direction, or for steps in time its velocity
MOST_COLUMNS = SLOPES + 3 * MOST_STAGES

# A lane holds a particle in its first rows, and then what only lasts for a step.
PROBE = MOST_COLUMNS + 3  # x, y, z of the sample; before it lies the last stage's slope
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
ROWS = LATER + 3

MOVING, LEAVING, VACANT = 0, -1, -2
NOWHERE = -1

BACKWARD = 2**62
LARGEST_ID = 2**53


def launch(
    seeds: Seeds, cells: NDArray[np.int64], signs: Sequence[int], stages: int, time: float = 0
) -> Floats:
    """A particle for each seed and sign, about to end a step of no length at its seed."""
    particles = np.zeros((len(seeds.ids), len(signs), SLOPES + 3 * stages))
    particles[..., SEED] = seeds.ids[:, None]
    particles[..., SIGN] = signs
    particles[..., STAGE] = stages
    particles[..., TIME] = time
    particles[..., UNIT] = 1
    particles[..., POSITION : POSITION + 3] = seeds.points[:, None]
    particles[..., CELL : CELL + 3] = cells[:, None]
    particles[..., HOST] = NOWHERE
    return particles.reshape(-1, particles.shape[2])


def set_going(particles: Floats, velocities: Floats) -> None:
    """Make launched ``particles`` ones that have sampled their ``velocities`` already."""
    particles[:, STAGE] = particles[:, POINTS] = 1
    particles[:, SLOPES : SLOPES + 3] = velocities


def wanted_cells(particles: Floats) -> NDArray[np.int64]:
    """The array index, (z, y, x), of the cell that each particle samples next."""
    return particles[:, CELL : CELL + 3][:, ::-1].astype(np.int64)


def line_keys(particles: Floats) -> NDArray[np.int64]:
    """A number for each seed and direction. In their order, all forward lines come first."""
    return np.asarray(particles[:, SEED].astype(np.int64) + (particles[:, SIGN] < 0) * BACKWARD)


def seed_ids(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return keys % BACKWARD
