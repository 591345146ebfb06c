"""HDF5, through h5py. Each rank opens the file on its own, so h5py needs no MPI."""

from __future__ import annotations

import math
import os
import posixpath
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from parablocks import perf
from parablocks.base.files import FileError, blaming
from parablocks.base.types import Array
from parablocks.comm.box import Index
from parablocks.datamodel import conventions
from parablocks.io.contents import Contents, ReadOptions
from parablocks.io.formats import cf, hierarchy, vtkhdf
from parablocks.io.formats.axes import axis_of
from parablocks.io.formats.entries import Chunked, Dimension, FileEntry
from parablocks.io.formats.hdf5_links import opened, places_of
from parablocks.io.formats.times import dates_as_attributes, score_of_name
from parablocks.io.stored import OpenFiles, Ranges, slices

if TYPE_CHECKING:
    import h5py

    _Datasets = Mapping[str, h5py.Dataset]  # by path

_DOING = "read as HDF5"

# The orders in which the axes of an array are tried against coordinates, the likeliest first.
_AXIS_ORDERS = (
    *("tezyx", "etzyx", "tzyx", "txyz", "zyxt", "xyzt", "ezyx", "teyx", "etyx"),
    *("zyx", "tyx", "xyz", "txy", "yxt", "xyt", "eyx", "yx", "xy", "tx"),
)


class _CoordinateArray(NamedTuple):
    """An array that by its name may be the coordinates of an axis of others."""

    size: int
    dimension: Dimension


@dataclass(frozen=True, eq=False)
class Hdf5Array(Chunked):
    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        with blaming(self.path, f"{_DOING} at '{self.inside}'", Exception):
            dataset = files.get(("HDF5", self.path), lambda: opened(self.path))[self.inside]
            if not dataset.shape:
                self.conversion.decode(np.reshape(dataset[()], 1), out)
                return
            if dataset.is_virtual:
                self._require_sources(dataset, where)
            fits = dataset.dtype == out.dtype and _around(out) is not None
            stored = out if fits else np.empty(out.shape, dataset.dtype)
            dataset.read_direct(_around(stored), slices(where), tuple(map(slice, stored.shape)))
        perf.count("reads")
        perf.count("bytes read", stored.nbytes)
        if not (fits and self.conversion.is_plain):
            self.conversion.decode(stored, out)

    def _require_sources(self, dataset: h5py.Dataset, where: Ranges) -> None:
        """HDF5 gives zeros for a part of a virtual dataset whose file is missing."""
        for space, name, *_ in dataset.virtual_sources():
            if name == "." or "%" in name or "HDF5_VDS_PREFIX" in os.environ:
                continue
            if not any(map(Path.exists, places_of(name, self.path))):
                spans = zip(where, *space.get_select_bounds(), strict=True)
                if all(r[0] <= last and first <= r[-1] for r, first, last in spans):
                    raise FileError(f"{self.path} has '{self.inside}' in {name}, which is missing.")


def _around(view: Array) -> Array | None:
    """A contiguous array that has ``view`` as its lowest corner, if there can be one.

    It may reach beyond the memory that is there, so only that corner may be touched.
    """
    shape, stride = list(view.shape), view.itemsize
    for axis in reversed(range(view.ndim)):
        if view.shape[axis] > 1 and view.strides[axis] != stride:
            if axis == view.ndim - 1:
                return None
            inner = stride // shape[axis + 1]
            if view.strides[axis] < stride or view.strides[axis] % inner:
                return None
            shape[axis + 1], stride = view.strides[axis] // inner, view.strides[axis]
        stride *= shape[axis]
    strides = [view.itemsize * math.prod(shape[axis + 1 :]) for axis in range(view.ndim)]
    return as_strided(view, shape, strides)


def contents_of(path: Path, options: ReadOptions) -> Contents:
    with blaming(path, _DOING, Exception), opened(path) as file:
        datasets = dict(_datasets(file, "", {file.id}, lost := list[str]()))
        places = {str(place) for inside in datasets for place in PurePosixPath(inside).parents}
        places |= {f"/{name}" for name in file if hasattr(file.get(name), "keys")}
        groups = {p: _attributes(file[p]) | _dates_in(file[p]) for p in sorted(places)}
        lists = _lists_by_group(datasets)
        entries = [_entry(path, inside, datasets, groups, lists) for inside in datasets]
    if vtkhdf.ROOT in groups:
        contents = vtkhdf.contents_of(path, entries, groups[vtkhdf.ROOT], options)
    else:
        contents = hierarchy.contents_of(path, "HDF5", entries, groups, options)
    for name in lost[:3]:
        contents.warnings.append(f"{path} links to {name}, which cannot be opened.")
    return contents


def was_written_by_netcdf(path: Path) -> bool:
    with blaming(path, "read as HDF5 or netCDF", Exception), opened(path) as file:
        if "_NCProperties" in file.attrs:
            return True
        members = [member for member in file.values() if member is not None]
        if any("_Netcdf4Dimid" in member.attrs for member in members):
            return True
        is_named_so = path.suffix.lower().startswith((".nc", ".cdf", ".netcdf"))
        classes = (conventions.text(member.attrs, "CLASS") for member in members)
        return is_named_so and "DIMENSION_SCALE" in classes


def _datasets(
    group: h5py.Group, prefix: str, above: set[Hashable], lost: list[str]
) -> Iterator[tuple[str, h5py.Dataset]]:
    """The datasets of numbers, by their paths. Links are followed, but not round in a circle.

    Other files that they lead to in vain are added to ``lost``.
    """
    for name in (name for name in group if isinstance(name, str)):
        if (member := group.get(name)) is None:
            lost += filter(None, [getattr(group.get(name, getlink=True), "filename", None)])
        elif hasattr(member, "keys"):
            if member.id not in above:
                yield from _datasets(member, f"{prefix}/{name}", above | {member.id}, lost)
        elif getattr(member, "shape", None) is not None:
            with suppress(TypeError):  # a type that NumPy lacks
                if member.dtype.kind in "biuf":
                    yield f"{prefix}/{name}", member


def _attributes(holder: h5py.HLObject) -> dict[str, object]:
    attributes = {}
    for key in holder.attrs:
        try:
            attributes[key] = holder.attrs[key]
        except (OSError, TypeError) as error:  # a type that NumPy lacks
            if getattr(error, "errno", None):  # no, the disk has failed
                raise
    return attributes


def _dates_in(group: h5py.Group) -> dict[str, object]:
    found: dict[str, object] = {}
    for name in (name for name in group if isinstance(name, str) and score_of_name(name)):
        member = group.get(name)
        if getattr(member, "shape", None) is not None and member.dtype.kind in "SO":
            found |= dates_as_attributes(name, np.asarray(member[()]))
    return found


def _entry(
    path: Path,
    inside: str,
    datasets: _Datasets,
    groups: Mapping[str, conventions.Attributes],
    lists: dict[str, dict[str, _CoordinateArray]],
) -> FileEntry:
    dataset = datasets[inside]
    attributes: dict[str, object] = {}
    nearby: dict[str, _CoordinateArray] = {}
    for place in map(str, PurePosixPath(inside).parents[::-1]):
        # Where an image lies may be said on a group above its arrays.
        attributes |= {k: v for k, v in groups[place].items() if k in ("Origin", "Spacing")}
        nearby |= lists.get(place, {})
    attributes |= _attributes(dataset)
    dtype, conversion = cf.conversion_of(dataset.dtype, attributes)
    stored = Hdf5Array(dataset.shape, dtype, path, inside, dataset.chunks, conversion=conversion)
    dimensions = _stated_dimensions(dataset, datasets)
    if not any(dimension.name for dimension in dimensions) and dataset.ndim > 1:
        dimensions = _dimensions_by_size(dataset.shape, nearby)
    return FileEntry(stored, dimensions, attributes)


def _stated_dimensions(dataset: h5py.Dataset, datasets: _Datasets) -> tuple[Dimension, ...]:
    """The dimensions that HDF5's dimension scales and labels give."""
    found = []
    for size, dimension in zip(dataset.shape, dataset.dims, strict=True):
        scale = next((s.name for s in dimension.values() if s.shape == (size,)), "")
        scale = scale if scale in datasets else ""
        found.append(Dimension(dimension.label or scale.rpartition("/")[2], scale))
    return tuple(found)


def _lists_by_group(datasets: _Datasets) -> dict[str, dict[str, _CoordinateArray]]:
    """The arrays with one axis that are named like coordinates. Of a letter, the best counts."""
    lists: dict[str, dict[str, _CoordinateArray]] = {}
    for inside in sorted(datasets, key=lambda inside: score_of_name(posixpath.basename(inside))):
        group, name = posixpath.split(inside)
        letter = axis_of(name, {}) if datasets[inside].ndim == 1 else None
        if letter and letter in ("e", "t", name.lower()):
            dimension = Dimension(name if letter == "e" else letter, inside)
            lists.setdefault(group, {})[letter] = _CoordinateArray(len(datasets[inside]), dimension)
    return lists


def _dimensions_by_size(shape: Index, nearby: dict[str, _CoordinateArray]) -> tuple[Dimension, ...]:
    """Dimensions for an array that names none: the ``nearby`` coordinates whose lengths fit."""
    for letters in _AXIS_ORDERS:
        sizes = tuple(nearby[letter].size for letter in letters if letter in nearby)
        spare = shape[len(letters) :]  # at most the components
        fits = shape[: len(letters)] == sizes and len(sizes) == len(letters)
        if fits and len(spare) < 2 and sum(spare) <= 9:
            return (*(nearby[letter].dimension for letter in letters), *[Dimension()] * len(spare))
    found = [Dimension()] * len(shape)
    unused = [nearby[letter] for letter in "te" if letter in nearby]
    for axis, size in enumerate(shape[:-2]):
        if not (fitting := next((one for one in unused if one.size == size > 1), None)):
            break
        found[axis] = fitting.dimension
        unused.remove(fitting)
    return tuple(found)
