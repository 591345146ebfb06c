"""The arrays that a user gives: NumPy's, lists, and those that load what is sliced out of them."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import xxhash

from parablocks.api.array_axes import MOST_COMPONENTS
from parablocks.api.gridded_data import DataNeeds
from parablocks.base.types import Array, DType
from parablocks.comm import Box, InputError
from parablocks.comm.box import Index
from parablocks.datamodel.axis_order import in_grid_order
from parablocks.worklets.bits import kernel_type

# The ranks compare this many runs of an array, of so many values each; or all of a smaller one.
_RUNS, _RUN_LENGTH = 512, 512


class Sliceable(Protocol):
    """NumPy's arrays, and those of h5py, netCDF4, Zarr and dask."""

    @property
    def shape(self) -> Index: ...

    @property
    def dtype(self) -> DType: ...

    def __getitem__(self, index: Any, /) -> Any: ...


@dataclass(frozen=True)
class GivenArray:
    """An array with a letter of "tzyxc" for each of its ``axes``."""

    source: Sliceable
    axes: str

    def size(self, letter: str) -> int:
        return self.source.shape[self.axes.index(letter)] if letter in self.axes else 1

    @property
    def shape(self) -> Index:
        """The number of its samples along z, y and x."""
        return tuple(map(self.size, "zyx"))

    def read(self, step: int, box: Box) -> Array:
        """The values in ``box``, along z, y, x and any components. Of NumPy's, they are a view."""
        wanted = dict(
            zip("tzyx", map(slice, (step, *box.start), (step + 1, *box.stop)), strict=True)
        )
        index = tuple(wanted.get(letter, slice(None)) for letter in self.axes)
        return in_grid_order(np.asanyarray(self.source[index]), self.axes)


def is_like_arrays(data: object) -> bool:
    return isinstance(data, list | tuple | Mapping) or hasattr(data, "__array__")


def is_xarray(data: object) -> bool:
    """Whether ``data`` is a DataArray or a Dataset. If so, the user has imported xarray."""
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


def holds_xarrays(data: object) -> bool:
    """Whether ``data`` is a dictionary or a list of xarray's objects."""
    members = list(data.values()) if isinstance(data, dict) else data
    return isinstance(members, list | tuple) and bool(members) and all(map(is_xarray, members))


def names_files(data: object) -> bool:
    """Whether ``data`` is a path or a pattern, or a list of them."""
    names = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(name, str | os.PathLike) for name in names)


def usual_name(needs: DataNeeds) -> str:
    """The name of an array that has none."""
    return "velocity" if needs.takes_only_vectors else "values"


def sources_in(data: object, needs: DataNeeds) -> dict[str, Sliceable]:
    """The arrays in ``data`` by name. If one is named, those of other shapes are left out."""
    if not isinstance(data, Mapping):
        return {usual_name(needs): _source_of(data, "data")}
    if not data or not all(isinstance(key, str) for key in data):
        raise InputError("data must map one or more names to arrays, as {'u': u, 'v': v} does.")
    if unknown := [name for name in needs.vector if name not in data]:
        offer = ", ".join(map(repr, data))
        raise InputError(f"Vectors has {unknown[0]!r}, but the data has only {offer}.")
    named, arrays = needs.vector or (needs.name,), dict(data)
    if named[0] in arrays:
        shape = _source_of(arrays[named[0]], f"data['{named[0]}']").shape
        arrays = {key: each for key, each in arrays.items() if key in named or _fits(each, shape)}
    return {key: _source_of(array, f"data['{key}']") for key, array in arrays.items()}


def _fits(array: Any, shape: Index) -> bool:
    """Whether it has this ``shape``, but for an axis of components at the end of either."""
    own = np.shape(array) if isinstance(array, list | tuple) else getattr(array, "shape", ())
    shorter, longer = sorted((tuple(own), tuple(shape)), key=len)
    return shorter == longer or (shorter == longer[:-1] != () and longer[-1] <= MOST_COMPONENTS)


def _source_of(given: Any, subject: str) -> Sliceable:
    is_sliceable = isinstance(getattr(given, "dtype", None), np.dtype) and hasattr(given, "ndim")
    source: Sliceable
    if is_sliceable and not isinstance(given, np.matrix):  # whose slices keep two axes
        source = given
    else:
        # np.asarray would drop the masks of a list of steps.
        has_masks = isinstance(given, list | tuple) and any(map(np.ma.isMaskedArray, given))
        try:
            source = np.ma.stack(given) if has_masks else np.asarray(given)
        except (ValueError, TypeError) as error:
            raise InputError(f"{subject} cannot be made an array: {error}") from None
    require_numbers(source, subject)
    return source


def require_numbers(source: Sliceable, subject: str) -> None:
    """Refuse what is no array of real numbers."""
    if source.dtype.kind not in "biuf":
        remedy = " Take its real part, or its magnitude." if source.dtype.kind == "c" else ""
        raise InputError(f"{subject} holds {source.dtype}, and must hold real numbers.{remedy}")
    if not source.shape:
        raise InputError(f"{subject} is a single number, and must be an array.")


def for_kernels(values: Array) -> Array:
    """``values`` as a plain C-contiguous array of a type that kernels take, if possible a view."""
    values = np.asarray(values)
    if values.dtype.kind == "b":
        values = values.view(np.uint8)
    return np.require(values, kernel_type(values.dtype), ["C_CONTIGUOUS", "ALIGNED"])


def fingerprint(source: Sliceable) -> tuple[object, ...]:
    """What is equal for equal arrays, and for few others. It looks at few of the values.

    Of an array that is not in memory it takes only the row in the middle.
    """
    if not isinstance(source, np.ndarray):
        sample = source[(*(size // 2 for size in source.shape[:-1]), slice(None))]
    elif source.size <= _RUNS * _RUN_LENGTH:
        sample = source
    else:
        values = np.ma.getdata(source)
        flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
        starts = np.linspace(0, source.size - _RUN_LENGTH, _RUNS).astype(int).tolist()
        runs = [flat[start : start + _RUN_LENGTH] for start in starts]
        sample = np.concatenate(runs)
    digest = xxhash.xxh3_64_intdigest(for_kernels(np.ma.filled(sample, 0)).data)
    return tuple(source.shape), kernel_type(source.dtype), digest
