"""HDF5, through h5py. Each rank opens the file on its own, so h5py needs no MPI."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from parablocks import perf
from parablocks.comm.faults import FileError, blaming
from parablocks.io.contents import Contents, ReadOptions
from parablocks.io.formats import cf, hierarchy
from parablocks.io.formats.hdf5_links import places_of
from parablocks.io.formats.hierarchy import Chunked, Dimension, Entry
from parablocks.io.stored import OpenFiles, Ranges, Values, slices

_DOING = "read as HDF5"
_LARGEST_CHUNK = 2**28  # that is read in one go; HDF5 reads a larger one row by row


@dataclass(frozen=True, eq=False)
class Hdf5Array(Chunked):
    def read(self, files: OpenFiles, where: Ranges, out: Values) -> None:
        with blaming(self.path, f"{_DOING} at '{self.inside}'", Exception):
            dataset = files.get(("HDF5", self.path), lambda: _opened(self.path))[self.inside]
            if not dataset.shape:
                self.coding.decode(np.reshape(dataset[()], 1), out)
                return
            if dataset.is_virtual:
                self._require_sources(dataset, where)
            fits = dataset.dtype == out.dtype and _around(out) is not None
            stored = out if fits else np.empty(out.shape, dataset.dtype)
            dataset.read_direct(_around(stored), slices(where), tuple(map(slice, stored.shape)))
        perf.count("reads")
        perf.count("bytes read", stored.nbytes)
        if not (fits and self.coding.is_plain):
            self.coding.decode(stored, out)

    def _require_sources(self, dataset: Any, where: Ranges) -> None:
        """HDF5 gives zeros for a part of a virtual dataset whose file is missing."""
        for space, name, *_ in dataset.virtual_sources():
            if name == "." or "%" in name or "HDF5_VDS_PREFIX" in os.environ:
                continue
            if not any(map(Path.exists, places_of(name, self.path))):
                spans = zip(where, *space.get_select_bounds(), strict=True)
                if all(r[0] <= last and first <= r[-1] for r, first, last in spans):
                    raise FileError(f"{self.path} has '{self.inside}' in {name}, which is missing.")


def _around(view: Values) -> Values | None:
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
    with blaming(path, _DOING, Exception), _opened(path) as file:
        datasets = dict(_datasets(file, "", {file.id}, lost := list[str]()))
        entries = [_entry(path, file, inside, datasets) for inside in datasets]
    contents = hierarchy.contents_of(path, "HDF5", entries, options)
    contents.warnings.extend(
        f"{path} links to {name}, which cannot be opened." for name in lost[:3]
    )
    return contents


def was_written_by_netcdf(path: Path) -> bool:
    with blaming(path, "read as HDF5 or netCDF", Exception), _opened(path) as file:
        if "_NCProperties" in file.attrs:
            return True
        members = [member for member in file.values() if member is not None]
        is_named_so = path.suffix.lower().startswith((".nc", ".cdf", ".netcdf"))
        return any("_Netcdf4Dimid" in m.attrs or (is_named_so and _is_scale(m)) for m in members)


def _opened(path: Path) -> Any:
    import h5py  # slow to load, and most runs do without

    # No chunk is wanted twice, so the cache has one slot.
    return h5py.File(path, "r", rdcc_nbytes=_LARGEST_CHUNK, rdcc_nslots=1)


def _is_scale(member: Any) -> bool:
    return cf.text(member.attrs, "CLASS") == "DIMENSION_SCALE"


def _datasets(
    group: Any, prefix: str, above: set[Any], lost: list[str]
) -> Iterator[tuple[str, Any]]:
    """The datasets of numbers, by their paths. Links are followed, but not round in a circle.

    Other files that they lead to in vain are added to ``lost``.
    """
    for name in group:
        member: Any = group.get(name) if isinstance(name, str) else None
        if member is None and isinstance(name, str):
            lost += filter(None, [getattr(group.get(name, getlink=True), "filename", None)])
        elif hasattr(member, "keys"):
            if member.id not in above:
                yield from _datasets(member, f"{prefix}/{name}", above | {member.id}, lost)
        elif getattr(member, "shape", None) is not None:
            with suppress(TypeError):  # a type that NumPy lacks
                if member.dtype.kind in "biuf":
                    yield f"{prefix}/{name}", member


def _entry(path: Path, file: Any, inside: str, datasets: dict[str, Any]) -> Entry:
    dataset = datasets[inside]
    attributes: dict[str, Any] = {}
    # VTK's own files say where an image lies on a group above its arrays.
    for holder in [file[str(p)] for p in PurePosixPath(inside).parents][::-1]:
        attributes |= {
            key: holder.attrs[key] for key in ("Origin", "Spacing") if key in holder.attrs
        }
    for key in dataset.attrs:
        with suppress(OSError, TypeError):
            attributes[key] = dataset.attrs[key]
    coding = cf.Coding.of(dataset.dtype, attributes)
    stored = Hdf5Array(dataset.shape, coding.dtype, path, inside, dataset.chunks, coding)
    return Entry(stored, _dimensions(inside, datasets), attributes)


def _dimensions(inside: str, datasets: dict[str, Any]) -> tuple[Dimension, ...]:
    """From dimension scales and labels; or else from arrays named t, z, y, x here or above."""
    dataset, found = datasets[inside], []
    for size, dimension in zip(dataset.shape, dataset.dims, strict=True):
        scale = next((s.name for s in dimension.values() if s.shape == (size,)), "")
        scale = scale if scale in datasets else ""
        found.append(Dimension(dimension.label or scale.rpartition("/")[2], scale))
    if any(dimension.name for dimension in found) or len(found) < 2:
        return tuple(found)

    nearby = {}
    for folder in PurePosixPath(inside).parents[::-1]:
        for name in ("t", "time", "z", "y", "x"):
            for spelling in (str(folder / name), str(folder / name.capitalize())):
                if spelling in datasets and datasets[spelling].ndim == 1:
                    nearby[name[0]] = Dimension(name[0], spelling), len(datasets[spelling])
    for letters in ("tzyx", "txyz", "zyx", "tyx", "xyz", "txy", "yx", "xy"):
        sizes = tuple(nearby[letter][1] for letter in letters if letter in nearby)
        spare = dataset.shape[len(letters) :]  # at most the components
        fits = dataset.shape[: len(letters)] == sizes and len(sizes) == len(letters)
        if fits and len(spare) < 2 and sum(spare) <= 9:
            return (*(nearby[letter][0] for letter in letters), *[Dimension()] * len(spare))
    if len(found) > 2 and "t" in nearby and nearby["t"][1] == dataset.shape[0] > 1:
        found[0] = nearby["t"][0]
    return tuple(found)
