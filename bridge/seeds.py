"""The points of any VTK data object as seeds, and a list of positions as such an object."""

from __future__ import annotations

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes, vtkPolyData

from parablocks.analysis.streamlines import given_seeds
from parablocks.base.types import Indices
from parablocks.bridge import arrays, datasets, tables
from parablocks.comm import Box, Group
from parablocks.comm.box import Index
from parablocks.operations.inputs import GivenSeeds

# In the field data of seeds with two coordinates: the axis that they lack, or -1 if it is unknown.
_LACKING_AXIS = "LackingAxis"
_IDS = arrays.ArraySpec.new("SeedIds", np.int64, roles=(vtkDataSetAttributes.GLOBALIDS,))


def seed_source(given: GivenSeeds) -> vtkPolyData:
    """The seeds as a filter's second input."""
    source = vtkPolyData()
    source.SetPoints(tables.points_of(given.seeds.points))
    _IDS.attach(_IDS.holding(given.seeds.ids), source.GetPointData())
    if given.lacking_axis is not None:
        tables.add_columns(source.GetFieldData(), {_LACKING_AXIS: np.array([given.lacking_axis])})
    return source


def read_seeds(group: Group, data: vtkDataObject, whole_extent: Index | None) -> GivenSeeds:
    """Seeds numbered as on one rank, if global ids or a grid's extents tell how. Collective."""
    parts = datasets.leaves(data)
    points = np.concatenate([np.zeros((0, 3)), *map(datasets.positions, parts)])
    ids = _global_ids(group, parts)
    if ids is None:
        ids = _grid_ids(group, data, whole_extent)
    marker = data.GetFieldData().GetArray(_LACKING_AXIS)
    lacking_axis = None if marker is None else int(marker.GetValue(0))
    return GivenSeeds(given_seeds(group, points, ids), lacking_axis)


def _global_ids(group: Group, parts: list[vtkDataObject]) -> Indices | None:
    given = [part.GetPointData().GetGlobalIds() for part in parts]
    ids = [arrays.to_numpy(array).astype(np.int64) for array in given if array is not None]
    usable = len(ids) == len(parts) and all(values.min() >= 0 for values in ids)
    return np.concatenate([np.zeros(0, np.int64), *ids]) if group.all(usable) else None


def _grid_ids(group: Group, data: vtkDataObject, whole_extent: Index | None) -> Indices | None:
    """The points' places in the whole grid, if the ranks hold pieces of one."""
    whole, box = None, Box.of((0, 0, 0))
    if whole_extent and datasets.is_structured(data):
        whole, box = datasets.box_of(whole_extent), datasets.box_of(data.GetExtent())
    is_inside = whole is not None and (not box.size or box & whole == box)
    if not (group.same(whole) and group.all(is_inside)) or whole is None:
        return None
    if group.all(box == whole):  # each may then have a grid of its own
        return None
    if not box.size:
        return np.zeros(0, np.int64)
    return np.ravel(np.ravel_multi_index(tuple(np.mgrid[box.within(whole)]), whole.shape))
