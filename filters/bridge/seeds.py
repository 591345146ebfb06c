"""The points of any VTK data object as seeds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.streamlines import Seeds, given_seeds
from parablocks.comm import Box, Group
from parablocks.filters.bridge import arrays, datasets


def read_seeds(group: Group, data: Any, whole_extent: tuple[int, ...] | None) -> Seeds:
    """Seeds numbered as on one rank, if global ids or a grid's extents tell how. Collective."""
    parts = datasets.leaves(data)
    points = np.concatenate([np.zeros((0, 3)), *map(datasets.positions, parts)])
    ids = _global_ids(group, parts)
    if ids is None:
        ids = _grid_ids(group, data, whole_extent)
    return given_seeds(group, points, ids)


def _global_ids(group: Group, parts: list[Any]) -> NDArray[np.int64] | None:
    given = [part.GetPointData().GetGlobalIds() for part in parts]
    ids = [arrays.to_numpy(array).astype(np.int64) for array in given if array is not None]
    usable = len(ids) == len(parts) and all(values.min() >= 0 for values in ids)
    return np.concatenate([np.zeros(0, np.int64), *ids]) if group.all(usable) else None


def _grid_ids(
    group: Group, data: Any, whole_extent: tuple[int, ...] | None
) -> NDArray[np.int64] | None:
    """The points' places in the whole grid, if the ranks hold pieces of one."""
    whole = box = None
    if whole_extent and datasets.is_structured(data):
        whole, box = datasets.box_of(whole_extent), datasets.box_of(data.GetExtent())
    is_inside = whole is not None and box is not None and (not box.size or box & whole == box)
    if not (group.same(whole) and group.all(is_inside)):
        return None
    if group.all(box == whole):  # each may then have a grid of its own
        return None
    assert isinstance(whole, Box) and isinstance(box, Box)
    if not box.size:
        return np.zeros(0, np.int64)
    return np.ravel(np.ravel_multi_index(tuple(np.mgrid[box.within(whole)]), whole.shape))
