"""Whether the points of a grid may be stored as float32, which takes half the memory and time.

A grid is given as three tables of ``steps``: point (i, j, k) lies at the sum of row i of the first,
row j of the second and row k of the third. The answer for a grid is the strictest of those for its
pieces, however it is cut.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from parablocks.base.types import Floats

# Rounding may move a point by this share of the cells beside it. That leaves float32 to an evenly
# spaced grid that lies within about 2,000 cells of the origin.
TOLERANCE = 1e-4


def coordinates_along(directions: Iterable[Floats]) -> list[int] | None:
    """Which of x, y and z changes along each of the ``directions`` of a grid's axes.

    It is ``None`` for an *oblique* grid, whose axes do not each follow a coordinate of their own.
    """
    changing = [[n for n, step in enumerate(each.tolist()) if step] for each in directions]
    if any(len(coordinates) != 1 for coordinates in changing):
        return None
    found = [coordinates[0] for coordinates in changing]
    return found if len(set(found)) == len(found) else None


def needs_doubles(steps: Sequence[Floats], *, inside_cells: bool = False) -> bool:
    """Whether float32 would move the grid's points too far, or else any point ``inside_cells``."""
    if _is_near_origin(steps):
        return False
    first = np.sum([table[0] for table in steps], axis=0)
    offsets = [table - table[0] for table in steps if len(table) > 1]
    edges = [np.hypot.reduce(np.diff(table, axis=0), axis=1) for table in offsets]
    finest = min((lengths[lengths > 0].min(initial=np.inf) for lengths in edges), default=1.0)
    along = coordinates_along(np.ptp(table, axis=0) for table in offsets)

    if along is None:
        lowest = first + sum(table.min(axis=0) for table in offsets)
        highest = first + sum(table.max(axis=0) for table in offsets)
        return not worst_rounding(np.array([lowest, highest])).max() <= TOLERANCE * finest

    # The coordinates that no axis changes are those of the plane or line in which the grid lies.
    if not (_rounding(np.delete(first, along)) <= TOLERANCE * finest).all():
        return True
    for axis, coordinate in zip((a for a in range(3) if len(steps[a]) > 1), along, strict=True):
        others = sum(steps[other][0, coordinate] for other in range(3) if other != axis)
        ticks = steps[axis][:, coordinate] + others
        moves = worst_rounding(ticks) if inside_cells else _rounding(ticks)
        widths = np.abs(np.diff(ticks))
        if (np.maximum(moves[:-1], moves[1:]) > TOLERANCE * widths)[widths > 0].any():
            return True
    return False


def _is_near_origin(steps: Sequence[Floats]) -> bool:
    """A quick test that most grids pass: no coordinate is large beside the smallest cell."""
    farthest = 3 * np.abs(np.concatenate(steps)).max()
    edges = np.abs(np.concatenate([table[1:] - table[:-1] for table in steps])).max(axis=1)
    finest = edges.min() if len(edges) else 0.0
    return bool(1e-30 < finest < 1e30 and 2.0**-23 * farthest <= TOLERANCE * finest)


def _rounding(coordinates: Floats) -> Floats:
    """How far float32 moves each of them."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        return np.asarray(np.abs(coordinates.astype(np.float32) - coordinates))


def worst_rounding(coordinates: Floats) -> Floats:
    """How far float32 can move a coordinate that is no larger than each of them."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        gaps = np.spacing(np.abs(coordinates).astype(np.float32)).astype(float)
    return np.where(np.isnan(gaps), np.inf, gaps / 2)
