"""An xarray object as the data of a function. It is read as its netCDF file would be."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import xarray

from parablocks.api import array_axes, given_arrays
from parablocks.api.gridded_data import DataKeywords, DataNeeds, GriddedSource
from parablocks.api.read_keywords import ReadKeywords, naming_keywords
from parablocks.api.shares import GridShare
from parablocks.api.volume_data import VolumeData, as_stored, options_of, volume_with
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.comm.box import Index
from parablocks.datamodel.axis_order import axes_of_result, in_space
from parablocks.datamodel.conventions import INDEX
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.io.contents import StoredOrder
from parablocks.io.formats import xarray_header
from parablocks.io.formats.axes import axis_of
from parablocks.io.volume import Volume

_COMPONENTS = "component"  # the dimension of a result's components, if the data has none


@dataclass(frozen=True)
class XarraySource(GriddedSource):
    """An xarray object, with the ``settings`` that its file would be read with."""

    data: xarray.DataArray | xarray.Dataset
    settings: ReadKeywords = field(default_factory=ReadKeywords, repr=False)

    def as_data(self, group: Group, keywords: DataKeywords, needs: DataNeeds) -> XarrayData:
        data, settings = self.data, self.settings.with_vector(needs.vector)
        sole = ""  # the name of a DataArray
        if isinstance(data, xarray.DataArray):
            given_arrays.require_numbers(data, "data")
            if keywords.axes is None and not settings.Axes:
                data = _with_components(data, needs)
                keywords = replace(keywords, axes=_axes_of(data, keywords, needs))
            data = data.to_dataset(name=(sole := _name_of(data, needs)))
        if group.size > 1 and not _is_the_same_on_all_ranks(group, data):
            raise InputError(
                "data differs between the ranks. Give every rank the whole xarray object, of "
                "which it loads only its part; or give its piece as a NumPy array, with offset=."
            )
        in_memory = {xarray_header.NAME: xarray_header.header_of(data)}
        options = {**options_of(keywords), "in_memory": in_memory}

        def open_grid(grid: str) -> Volume:
            chosen = sole or settings.Grid or grid
            return settings.volume_of(xarray_header.NAME, grid=chosen, **options)

        with naming_keywords():
            volume = open_grid("") if sole or settings.Grid else volume_with(needs, open_grid)
        return XarrayData(group, volume, keywords, data, needs.name)


class XarrayData(VolumeData):
    """The ``volume`` that ``data`` is. Every rank has given the whole, and loads only its slab.

    Results are whole DataArrays, with the data's own coordinates. Those are not offered as arrays,
    but for one that is ``named``.
    """

    def __init__(
        self, group: Group, volume: Volume, keywords: DataKeywords, data: xarray.Dataset, named: str
    ) -> None:
        super().__init__(group, volume, keywords)
        self._data = data
        self._coordinates = {str(name) for name in data.coords} - {named}

    def arrays(self, step: int) -> list[SelectedArray]:
        return [array for array in super().arrays(step) if array.name not in self._coordinates]

    def in_kind(self, name: str, values: Array | None, on_cells: bool) -> xarray.DataArray:
        whole, own = self._share.gathered(values, on_cells), self._dimensions()
        if not on_cells:
            return self._labelled(name, whole, self._order, own)
        centres = None if self._volume.is_curvilinear else self._share.grid.centres()
        return self._on_other_points(name, whole, self._order, own, centres)

    def offset(self, on_cells: bool) -> Index:
        return (0,) * len(in_space(self._order.axes))

    def image_in_kind(self, name: str, values: Array, grid: Grid) -> xarray.DataArray:
        order, own = self._order_of_image(grid), self._dimensions()
        if self._volume.is_curvilinear:
            own = {"x": "longitude", "y": "latitude"} if self.units.are_geographic else {}
            image = self._on_other_points(name, values, order, own, grid)
        elif grid.is_like(self._share.grid):
            image = self._labelled(name, values, order, own)
        else:
            image = self._on_other_points(name, values, order, own, grid)

        # It comes of many steps, so it has the time of none.
        time = {each for letter, each in self._axes() if letter == "t" and len(self.times) > 1}
        of_steps = [key for key, each in self._data.coords.items() if time & set(each.dims)]
        return image.drop_vars(of_steps, errors="ignore")

    def _share_of(self, grid: Grid) -> GridShare:
        return GridShare.slab(self._group, grid)

    def _axes(self) -> list[tuple[str, Hashable]]:
        """The letter and the dimension of each axis of the array, as far as that is known."""
        known = {str(dimension): dimension for dimension in self._data.dims}
        pairs = zip(self._order.axes, self._order.dimensions, strict=True)
        return [(letter, known[name]) for letter, name in pairs if name]

    def _dimensions(self) -> dict[str, Hashable]:
        """The data's dimensions in space, and that of its components, by their letters."""
        return {letter: dimension for letter, dimension in self._axes() if letter in "zyxc"}

    def _labelled(
        self, name: str, values: Array, order: StoredOrder, own: Mapping[str, Hashable]
    ) -> xarray.DataArray:
        """``values`` with the coordinates of the data's ``own`` dimensions, and of the step.

        The data's other dimensions of length 1 are kept. Longer ones become scalar coordinates.
        """
        letters = axes_of_result(values, order.axes)
        dimensions = [
            own.get(letter, _COMPONENTS if letter == "c" else letter) for letter in letters
        ]
        step, sizes = self._volume.index_in_file(self._step), self._data.sizes
        others = {
            dimension: step if letter == "t" else 0
            for letter, dimension in self._axes()
            if letter not in "zyxc"
        }
        kept = {*others, *(own[letter] for letter in letters if letter in own)}
        labels = self._data.coords.to_dataset()
        labels = labels.drop_dims([dimension for dimension in labels.dims if dimension not in kept])
        chosen = {dimension: index for dimension, index in others.items() if sizes[dimension] > 1}
        labels = labels.isel(chosen, missing_dims="ignore")

        result = xarray.Variable(dimensions, as_stored(values, order))
        for dimension in (each for each in others if each not in chosen):
            place = min(self._order.dimensions.index(str(dimension)), result.ndim)
            result = result.set_dims((*result.dims[:place], dimension, *result.dims[place:]))
        return xarray.DataArray(result, labels.coords, name=name)

    def _on_other_points(
        self,
        name: str,
        values: Array,
        order: StoredOrder,
        names: Mapping[str, Hashable],
        grid: Grid | None,
    ) -> xarray.DataArray:
        """``values`` along dimensions of these ``names``, with the coordinates of any ``grid``."""
        names = {letter: names.get(letter, letter) for letter in in_space(order.axes)}
        result = self._labelled(name, values, order, {})
        result = result.drop_vars(list(names.values()), errors="ignore").rename(names)
        if grid is None:
            return result
        for letter, dimension in names.items():
            axis = "xyz".index(letter)
            ticks = grid.origin[axis] + grid.basis[axis, axis] * grid.ticks[axis]
            result.coords[dimension] = ticks[::-1] if letter in order.descending else ticks
            if self.units.axes[axis] not in ("", INDEX):
                result.coords[dimension].attrs["units"] = self.units.axes[axis]
        return result


def as_one_object(data: Any) -> xarray.DataArray | xarray.Dataset:
    """An xarray object, or the Dataset of a dictionary of them, which keeps their coordinates."""
    if isinstance(data, xarray.DataArray | xarray.Dataset):
        return data
    if not isinstance(data, dict):
        raise InputError(
            "data is a list of xarray objects. Join time steps with xarray.concat(data, 'time'), "
            "and give components by name, as in {'u': u, 'v': v}."
        )
    # Scalar coordinates, such as the arrays' times, are no part of the grid and may differ.
    coordinates = [each.coords for each in data.values()]
    differing = {
        name
        for one, other in combinations(coordinates, 2)
        for name in set(one) & set(other)
        if not one[name].ndim and not one[name].variable.equals(other[name].variable)
    }
    arrays = [each.drop_vars(differing, errors="ignore") for each in data.values()]
    try:
        return xarray.Dataset(dict(zip(data, xarray.align(*arrays, join="exact"), strict=True)))
    except (ValueError, TypeError) as error:
        # xarray goes on to advise overriding, which moves staggered components.
        finding = str(error).partition(" You can skip")[0]
        raise InputError(
            f"data's arrays must have the same coordinates: {finding.rstrip('.')}. If they lie on "
            "different points of a model's grid, give the paths of their files."
        ) from None


def is_matrix(array: xarray.DataArray) -> bool:
    """Whether it has two dimensions, of which none says that it lies in space."""
    return array.ndim == 2 and not set(_letters_of(array).values()) & set("xyz")


def _name_of(array: xarray.DataArray, needs: DataNeeds) -> str:
    """A name that none of its coordinates has, and that is no path within a file."""
    name = str(array.name or given_arrays.usual_name(needs)).replace("/", "_")
    while name in array.coords or name in array.dims:
        name += "_"
    return name


def _letters_of(array: xarray.DataArray) -> dict[Hashable, str | None]:
    """What each dimension says that it is, by its name or its coordinate."""
    return {
        name: "t" if array[name].dtype.kind in "mM" else axis_of(str(name), array[name].attrs)
        for name in array.dims
    }


def _with_components(array: xarray.DataArray, needs: DataNeeds) -> xarray.DataArray:
    """A vector must have components. They are along the one dimension that may be anything."""
    letters = _letters_of(array)
    if not needs.takes_only_vectors or "c" in letters.values() or not any(letters.values()):
        return array
    unknown = (name for name, letter in letters.items() if letter is None)
    fitting = [name for name in unknown if array.sizes[name] in needs.components]
    return array.rename({fitting[0]: _COMPONENTS}) if len(fitting) == 1 else array


def _axes_of(array: xarray.DataArray, keywords: DataKeywords, needs: DataNeeds) -> str | None:
    """If nothing says what any dimension is, the axes that a NumPy array would have."""
    if any(_letters_of(array).values()):
        return None
    return array_axes.axes_by_name({"data": array.shape}, keywords, needs)["data"]


def _is_the_same_on_all_ranks(group: Group, dataset: xarray.Dataset) -> bool:
    """Judged by the shapes, and by the values that all ranks have in memory. Collective."""
    variables = dataset.variables
    # xarray has no public way to tell whether it would have to read the values.
    loaded = {name for name, each in variables.items() if getattr(each, "_in_memory", False)}
    prints = {}
    for name in group.allreduce(loaded, set.intersection):
        values = np.atleast_1d(variables[name].values)
        if values.dtype.kind in "biufmM":
            numbers = values.view(np.int64) if values.dtype.kind in "mM" else values
            prints[name] = given_arrays.fingerprint(numbers)
    return group.same(({name: (v.dims, v.shape) for name, v in variables.items()}, prints))
