"""Cells by their global *name*, which is how blocks speak of them.

    | z | y | x of the highest point: 19 bits each | which corner that is: 3 bits | mask: 3 bits |

Sorted by level and then by name, cells are in the order of their keys in any block. A *spot* is a
cell's centre in half steps, (x, y, z): a coordinate is odd along each axis that the cell spans.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, DType, Indices
from parablocks.comm import Layout
from parablocks.comm.until_idle import deliver

Records = Array

LONGEST_AXIS = 2**19
NAMED = np.dtype([("name", np.int64), ("level", np.int64)])

_SHIFTS = (44, 25, 6)
_DIMENSIONS = np.array([0, 1, 1, 2, 1, 2, 2, 3], np.int8)


def records(dtype: DType, count: int, **columns: Any) -> Records:
    """A structured array, with zeros in the fields that are not given."""
    made = np.zeros(count, dtype)
    for name, values in columns.items():
        made[name] = values
    return made


def along(axis: int, indices: Indices) -> Indices:
    """What the points' indices on an array axis add to their names."""
    return indices << _SHIFTS[axis]


def points_of(names: Indices) -> Indices:
    """The array index, (z, y, x), of each cell's highest point."""
    return np.array([names >> shift & LONGEST_AXIS - 1 for shift in _SHIFTS]).T


def dimensions_of(names: Indices) -> NDArray[np.int8]:
    """Also those of cells, or of keys, whose last bits are the mask as well."""
    return _DIMENSIONS.take(names & 7)


def spots_of(names: Indices) -> Indices:
    """Across a periodic face a coordinate may be -1."""
    spots = np.empty((len(names), 3), np.int64)
    for axis, column in enumerate(points_of(names).T[::-1]):
        spots[:, axis] = 2 * (column - (names >> axis + 3 & 1)) + (names >> axis & 1)
    return spots


def to_owners(layout: Layout, items: Records) -> dict[int, Records]:
    """For each block here, the items of all ranks that name one of its cells. Collective."""
    return deliver(layout, items, points_of(items["name"]))
