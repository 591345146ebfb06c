"""Noise on each kind of grid that the grid filters take."""

import numpy as np

from support import datasets
from support.datasets import SPLITS, add, image, piece, uneven
from support.running import CELLS

SHAPE = (9, 8, 7)
GRIDS = {
    "image": lambda: image(SHAPE, origin=(0.1, -2.3, 3), spacing=(0.7, 1.1, 0.9), start=(-3, 2, 0)),
    "turned image": lambda: image(SHAPE, direction=datasets.turned()),
    "descending": lambda: datasets.rectilinear(uneven(9), uneven(8)[::-1], uneven(7)),
    "axes swapped": lambda: datasets.structured(image(SHAPE), lambda p: p[:, [2, 0, 1]]),
    "xy plane": lambda: image((13, 11, 1)),
    "xz plane": lambda: image((13, 1, 11)),  # VTK's Crop garbles the cell data of this one
    "one cell thick": lambda: image((13, 11, 2)),
}
ALL_SPLITS = SPLITS | {"ghosts": lambda whole, rank, size: piece(whole, rank, size, ghosts=2)}


def noisy(kind, where, blanked=0.0):
    """A grid with the array "f", and its values as (k, j, i)."""
    data, random = GRIDS[kind](), np.random.default_rng(0)
    points = np.diff(data.GetExtent())[::-2] + 1
    values = random.integers(0, 40, np.maximum(points - (where == CELLS), 1)).astype(np.uint8)
    add(data.GetAttributes(where), "f", values.ravel())
    add(data.GetAttributes(where), "id", np.arange(values.size))
    if blanked:
        hidden = random.random(data.GetNumberOfCells()) < blanked
        add(data.GetCellData(), "vtkGhostType", 32 * np.uint8(hidden))
    return data, values
