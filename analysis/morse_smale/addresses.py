"""The *address* of a cell, which is the same number in every block:

    | z | y | x of the highest point: 19 bits each | which corner that is: 3 bits | mask: 3 bits |

Sorted by value and then by address, cells are in the order of their keys in any block.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parablocks.base.types import Array, DType, Indices
from parablocks.comm import Layout
from parablocks.comm.query import joined
from parablocks.comm.until_idle import deliver

Records = Array  # a structured array

LONGEST_AXIS = 2**19
CELL_RECORD = np.dtype([("address", np.int64), ("value", np.int64)])

SHIFTS = (44, 25, 6)  # of z, y and x
_DIMENSIONS = np.array([0, 1, 1, 2, 1, 2, 2, 3], np.int8)


def records(dtype: DType, count: int, **columns: ArrayLike) -> Records:
    """A structured array, with zeros in the fields that are not given."""
    made = np.zeros(count, dtype)
    for name, values in columns.items():
        made[name] = values
    return made


def concatenate(dtype: DType, parts: Iterable[Records]) -> Records:
    """The records of ``parts`` end to end. There may be no parts."""
    return joined([np.zeros(0, dtype), *parts])


def points_of(addresses: Indices) -> Indices:
    """The array index, (z, y, x), of each cell's highest point."""
    return np.array([addresses >> shift & LONGEST_AXIS - 1 for shift in SHIFTS]).T


def dimensions_of(addresses: Indices) -> NDArray[np.int8]:
    """The dimension of each cell. Cells and keys will do too: they also end in the mask."""
    return _DIMENSIONS.take(addresses & 7)


def doubled_coordinates(addresses: Indices) -> Indices:
    """Each cell's centre in half steps, (x, y, z). Across a periodic face that may be -1."""
    coords = np.empty((len(addresses), 3), np.int64)
    for axis, column in enumerate(points_of(addresses).T[::-1]):
        coords[:, axis] = 2 * (column - (addresses >> axis + 3 & 1)) + (addresses >> axis & 1)
    return coords


def to_owners(layout: Layout, items: Records) -> dict[int, Records]:
    """For each block here, the items of all ranks that address one of its cells. Collective."""
    return deliver(layout, items, points_of(items["address"]))
