"""netCDF 3 and 4, through netCDF4. Each rank opens the file on its own, so it needs no MPI."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parablocks import perf
from parablocks.base.files import FileError, beginning, blaming
from parablocks.base.types import Array, DType
from parablocks.datamodel import conventions
from parablocks.io.contents import Contents, ReadOptions
from parablocks.io.formats import cf, classic, hdf5_links, hierarchy, times
from parablocks.io.formats.axes import axis_of
from parablocks.io.formats.entries import Chunked, Dimension, FileEntry, Header
from parablocks.io.stored import OpenFiles, Ranges, slices

if TYPE_CHECKING:
    from netCDF4 import Dataset, Variable
    from netCDF4 import Dimension as NetcdfDimension

    _Variables = Mapping[str, Variable]  # by path

_DOING = "read as netCDF"

# These say what an axis is even where no attribute lists them.
TELLING_NAMES = ("time", "Time", "times", "valid_time", "realization")

# The library returns new arrays. Ones of this size come from memory that is already in the cache.
_PIECE_VALUES = 2**19


@dataclass(frozen=True, eq=False)
class NetcdfArray(Chunked):
    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        with blaming(self.path, f"{_DOING} at '{self.inside}'", Exception):
            variable = files.get(("netCDF", self.path), lambda: _opened(self.path))[self.inside]
            variable.set_auto_maskandscale(False)
            if not variable.shape:
                self.conversion.decode(np.reshape(variable[...], 1), out)
                return
            if self.chunks:  # no chunk is wanted twice, so the cache holds one
                variable.set_var_chunk_cache(math.prod(self.chunks) * variable.dtype.itemsize, 1)
            self._read_pieces(variable, where, out, 0)

    def _read_pieces(self, variable: Variable, where: Ranges, out: Array, axis: int) -> None:
        """Read whole chunks, and avoid the library's strides, which read a value at a time."""
        dense = tuple(range(r.start, r[-1] + 1) for r in where)
        size = math.prod(map(len, dense))
        if size <= _PIECE_VALUES or axis == len(where):
            stored = variable[slices(dense)]
            perf.count("reads")
            perf.count("bytes read", stored.nbytes)
            self.conversion.decode(stored[tuple(slice(None, None, r.step) for r in where)], out)
            return
        r, grain = where[axis], self.grain[axis]
        layers = max(_PIECE_VALUES * len(dense[axis]) // size // grain, 1) * grain
        at = 0
        while at < len(r):
            count = len(range(r[at], min((r[at] // layers + 1) * layers, r.stop), r.step))
            part = (*where[:axis], r[at : at + count], *where[axis + 1 :])
            into = out[(slice(None),) * axis + (slice(at, at + count),)]
            self._read_pieces(variable, part, into, axis + 1)
            at += count


class AlongDimension(NamedTuple):
    """A variable with one value, or one text, for each index of a dimension."""

    path: str
    attributes: conventions.Attributes
    is_numbers: bool


def contents_of(path: Path, options: ReadOptions) -> Contents:
    return hierarchy.contents_of(path, *header_of(path), options)


def is_format(name: str) -> bool:
    """Whether the format of some ``Contents`` is one of these."""
    return name.startswith("netCDF")


def header_of(path: Path) -> Header:
    if is_classic := beginning(path, 3) == b"CDF":
        classic.require_whole(path)
    with blaming(path, _DOING, Exception), _opened(path) as file:
        if {"num_el_blk", "num_nodes"} <= file.dimensions.keys():
            raise FileError(
                f"{path} is an Exodus mesh, not a volume. Open it with ParaView's Exodus reader, "
                "or give it to a command."
            )
        groups = [file]
        for group in groups:  # which grows, level by level
            groups.extend(group.groups.values())
        variables = {_path_of(v): v for group in groups for v in group.variables.values()}
        entries = [_entry(path, v, variables) for v in variables.values() if _is_numbers(v)]
        attributes = {group.path: _attributes(group) | _dates_in(group) for group in groups}
    return Header(f"netCDF {3 if is_classic else 4}", entries, dict(attributes))


def is_exodus(path: Path) -> bool:
    """Whether ``path`` is a mesh in Exodus' layout. If it is damaged, a reader will say how."""
    if beginning(path, 3) == b"CDF":
        return b"num_el_blk" in beginning(path, 4096)  # dimensions come first
    if hdf5_links.is_hdf5(path):
        with suppress(OSError, KeyError, RuntimeError), hdf5_links.opened(path) as file:
            return "num_el_blk" in file and "num_nodes" in file
    return False


def _opened(path: Path) -> Dataset:
    import netCDF4  # slow to load, and most runs do without

    return netCDF4.Dataset(str(path))


def _is_numbers(variable: Variable) -> bool:
    kind = (getattr(variable.datatype, "enum_dict", None) and variable.dtype) or variable.datatype
    return isinstance(kind, np.dtype) and kind.kind in "iuf"


def _dates_in(group: Dataset) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, variable in group.variables.items():
        if times.score_of_name(name) and variable.dtype in (str, "S1") and variable.ndim <= 2:
            found |= times.dates_as_attributes(name, np.asarray(variable[...]))
    return found


def _path_of(variable: Variable) -> str:
    return f"{variable.group().path.rstrip('/')}/{variable.name}"


def _entry(path: Path, variable: Variable, variables: _Variables) -> FileEntry:
    attributes, stored_type, chunks = _attributes(variable), variable.dtype, variable.chunking()
    dtype, conversion = cf.conversion_of(stored_type, attributes, usual_fill(stored_type))
    chunks = tuple(chunks) if isinstance(chunks, list) else None
    inside, group = _path_of(variable), variable.group()
    stored = NetcdfArray(variable.shape, dtype, path, inside, chunks, conversion=conversion)
    listed = conventions.text(attributes, "coordinates").split()
    auxiliary = [v for name in listed for v in _by_proximity(name, group, variables)]
    name = conventions.text(attributes, "grid_mapping").split(":")[0]
    mapping = next(map(_attributes, _by_proximity(name, group, variables)), {})
    dimensions = (_dimension(d, group, auxiliary, variables) for d in variable.get_dims())
    return FileEntry.mapped(stored, tuple(dimensions), attributes, mapping)


def usual_fill(dtype: DType) -> float | None:
    """What netCDF puts where nothing was written. Bytes have no such value."""
    from netCDF4 import default_fillvals

    return default_fillvals.get(dtype.str[1:]) if dtype.itemsize > 1 else None


def _dimension(
    dimension: NetcdfDimension, group: Dataset, auxiliary: list[Variable], variables: _Variables
) -> Dimension:
    """A dimension, with a coordinate variable of its own name or else from ``auxiliary``."""

    def is_along(candidate: Variable) -> bool:
        is_text = candidate.dtype == "S1" and candidate.ndim == 2  # whose last axis is the letters
        if candidate.dimensions[:1] != (dimension.name,) or not (candidate.ndim == 1 or is_text):
            return False
        return bool(candidate.get_dims()[0].group().path == dimension.group().path)

    namesakes = list(filter(is_along, _by_proximity(dimension.name, group, variables)))
    if not namesakes:  # CF's lateral search, in the groups beside and below
        ending = f"/{dimension.name}"
        namesakes = [v for path, v in variables.items() if path.endswith(ending) and is_along(v)]
    telling = (v for name in TELLING_NAMES for v in _by_proximity(name, group, variables))
    candidates = (
        [AlongDimension(_path_of(v), _attributes(v), _is_numbers(v)) for v in some if is_along(v)]
        for some in (namesakes, auxiliary, telling)
    )
    return dimension_of(dimension.name, dimension.isunlimited(), *candidates)


def dimension_of(
    name: str,
    is_record: bool,
    namesakes: list[AlongDimension],
    listed: list[AlongDimension],
    telling: list[AlongDimension],
) -> Dimension:
    """A dimension with the best of the variables along it as its coordinate.

    That is one of its ``namesakes``; or one that a field has ``listed`` as its coordinates; or one
    with a ``telling`` name, if the dimension's own says nothing.
    """
    by_name = axis_of(name, {})
    others = listed if by_name else [*listed, *telling]
    # When each level was measured is no height.
    unfit = (None,) if by_name in (None, "t") else (None, "t")
    fitting = [v for v in others if axis_of(posixpath.basename(v.path), v.attributes) not in unfit]
    coordinate = next((v.path for v in (*namesakes, *fitting) if v.is_numbers), "")
    return Dimension(name, coordinate, is_record, has_labels=bool(namesakes) and not coordinate)


def _by_proximity(name: str, group: Dataset, variables: _Variables) -> Iterator[Variable]:
    """The variables that ``name`` or a path means in ``group``, then in each group above it."""
    while group is not None:
        path = posixpath.normpath(posixpath.join(group.path, name))
        if path in variables:
            yield variables[path]
        group = group.parent


def _attributes(holder: Dataset | Variable) -> dict[str, object]:
    attributes = {}
    for key in holder.ncattrs():
        with suppress(KeyError):  # a type that the library cannot read
            attributes[key] = holder.getncattr(key)
    return attributes
