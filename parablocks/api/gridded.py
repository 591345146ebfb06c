"""Which kind of data on a grid a function has been given."""

from __future__ import annotations

from typing import Any

from parablocks.api.array_data import ArrayData
from parablocks.api.given_arrays import holds_xarrays, is_like_arrays, is_xarray, names_files
from parablocks.api.gridded_data import DataKeywords, DataNeeds, GriddedData, GriddedSource
from parablocks.api.point_data import is_vtk
from parablocks.comm import Group


def open_gridded(
    group: Group, data: Any, keywords: DataKeywords, needs: DataNeeds
) -> GriddedData | None:
    """Open arrays, an xarray object or a volume on disk; ``None`` for anything else. Collective."""
    # What reads files and xarray's objects is slow to load, and arrays do without it.
    if names_files(data):
        from parablocks.api.reading import volume_in

        data = volume_in(data)
    elif is_xarray(data) or holds_xarrays(data):
        from parablocks.api.xarray_data import XarraySource, as_one_object

        data = XarraySource(as_one_object(data))
    if isinstance(data, GriddedSource):
        return data.as_data(group, keywords, needs)
    if is_like_arrays(data) and not is_vtk(data):
        return ArrayData(group, data, keywords, needs)
    return None
