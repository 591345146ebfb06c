"""The state of a particle, which is a row of float64; and of a lane, which is a column of a table.

A particle can change blocks in the middle of a step: it carries the slopes sampled so far, and
``STAGE`` says which sample comes next. So each sample is taken by the block that owns its cell, a
step of any length needs no halo, and the arithmetic is the same wherever the faces are.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.grid import Floats
from parablocks.analysis.streamlines.seeds import Seeds
from parablocks.analysis.streamlines.stepping import MOST_STAGES, Stepping

SEED = 0
SIGN = 1  # 1 forward, -1 backward
FATE = 2  # MOVING, or the Reason for which it stopped
STAGE = 3  # from 1; the last stage is the sample at the step's end
POINTS = 4  # recorded so far
STEP = 5  # the length of the step under way
LENGTH = 6
TIME = 7  # without its sign
SPEED = 8  # at POSITION
UNIT = 9  # the length of one unit of step at POSITION
POSITION = 10  # x, y, z at the start of the step
CELL = 13  # i, j, k of the latest sample, or of the one that another block must take
SLOPES = 16  # the flow's direction at each stage, x, y, z
COLUMNS = SLOPES + 3 * MOST_STAGES

# A lane holds a particle in its first rows, and then what only lasts for a step.
PROBE = COLUMNS + 3  # x, y, z of the sample; before it lies the last stage's slope
FRACTION = PROBE + 3  # where in its cell the sample is
EDGE = FRACTION + 3  # the lengths of that cell's edges
VELOCITY = EDGE + 3
SAMPLED_SPEED = VELOCITY + 3
OFFSET = SAMPLED_SPEED + 1  # of the cell's first value in the block's array
OFF_DOMAIN = OFFSET + 1  # 0 if the sample is in the domain
OFF_BLOCK = OFF_DOMAIN + 1  # 0 if its cell is the block's
AHEAD = OFF_BLOCK + 1  # the offset of the cell that the lane is heading for
ROWS = AHEAD + 1

MOVING, LEAVING, VACANT = 0, -1, -2

_BACKWARD = 2**62
LARGEST_ID = 2**53


def launch(seeds: Seeds, cells: NDArray[np.int64], stepping: Stepping, stages: int) -> Floats:
    """A particle for each seed and direction, about to end a step of no length at its seed."""
    signs = {"forward": [1], "backward": [-1], "both": [1, -1]}[stepping.direction]
    particles = np.zeros((len(seeds.ids), len(signs), COLUMNS))
    particles[..., SEED] = seeds.ids[:, None]
    particles[..., SIGN] = signs
    particles[..., STAGE] = stages
    particles[..., UNIT] = 1
    particles[..., POSITION : POSITION + 3] = seeds.points[:, None]
    particles[..., CELL : CELL + 3] = cells[:, None]
    return particles.reshape(-1, COLUMNS)


def wanted_cells(particles: Floats) -> NDArray[np.int64]:
    """The array index, (z, y, x), of the cell that each particle samples next."""
    return particles[:, CELL : CELL + 3][:, ::-1].astype(np.int64)


def line_keys(particles: Floats) -> NDArray[np.int64]:
    """A number for each seed and direction. In their order, all forward lines come first."""
    return np.asarray(particles[:, SEED].astype(np.int64) + (particles[:, SIGN] < 0) * _BACKWARD)


def seed_ids(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return keys % _BACKWARD
