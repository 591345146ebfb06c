"""netCDF 3 and 4, through netCDF4. Each rank opens the file on its own, so it needs no MPI."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.comm.faults import beginning, blaming
from parablocks.io.contents import Contents, ReadOptions
from parablocks.io.formats import cf, classic, hierarchy
from parablocks.io.formats.hierarchy import Chunked, Dimension, Entry
from parablocks.io.stored import OpenFiles, Ranges, Values, slices

_DOING = "read as netCDF"

# The library returns new arrays. Ones of this size come from memory that is already in the cache.
_PIECE_VALUES = 2**19


@dataclass(frozen=True, eq=False)
class NetcdfArray(Chunked):
    def read(self, files: OpenFiles, where: Ranges, out: Values) -> None:
        with blaming(self.path, f"{_DOING} at '{self.inside}'", Exception):
            variable = files.get(("netCDF", self.path), lambda: _opened(self.path))[self.inside]
            variable.set_auto_maskandscale(False)
            if not variable.shape:
                self.coding.decode(np.reshape(variable[...], 1), out)
                return
            if self.chunks:  # no chunk is wanted twice, so the cache holds one
                variable.set_var_chunk_cache(math.prod(self.chunks) * variable.dtype.itemsize, 1)
            self._read_pieces(variable, where, out, 0)

    def _read_pieces(self, variable: Any, where: Ranges, out: Values, axis: int) -> None:
        """In whole chunks, and without the library's strides, which read a value at a time."""
        dense = tuple(range(r.start, r[-1] + 1) for r in where)
        size = math.prod(map(len, dense))
        if size <= _PIECE_VALUES or axis == len(where):
            stored = variable[slices(dense)]
            perf.count("reads")
            perf.count("bytes read", stored.nbytes)
            self.coding.decode(stored[tuple(slice(None, None, r.step) for r in where)], out)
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


def contents_of(path: Path, options: ReadOptions) -> Contents:
    is_classic = beginning(path, 3) == b"CDF"
    if is_classic:
        classic.require_whole(path)
    with blaming(path, _DOING, Exception), _opened(path) as file:
        entries = [_entry(path, variable) for variable in _variables(file)]
    return hierarchy.contents_of(path, f"netCDF {3 if is_classic else 4}", entries, options)


def _opened(path: Path) -> Any:
    return _library().Dataset(str(path))


def _library() -> Any:
    import netCDF4  # slow to load, and most runs do without

    return netCDF4


def _is_numbers(variable: Any) -> bool:
    kind = (getattr(variable.datatype, "enum_dict", None) and variable.dtype) or variable.datatype
    return isinstance(kind, np.dtype) and kind.kind in "iuf"


def _variables(group: Any) -> Iterator[Any]:
    yield from filter(_is_numbers, group.variables.values())
    for inner in group.groups.values():
        yield from _variables(inner)


def _path_of(variable: Any) -> str:
    return f"{variable.group().path.rstrip('/')}/{variable.name}"


def _entry(path: Path, variable: Any) -> Entry:
    attributes = _attributes(variable)
    dtype, chunks = variable.dtype, variable.chunking()
    usual_fill = _library().default_fillvals[dtype.str[1:]] if dtype.itemsize > 1 else None
    coding = cf.Coding.of(dtype, attributes, usual_fill)
    chunks = tuple(chunks) if isinstance(chunks, list) else None
    stored = NetcdfArray(variable.shape, coding.dtype, path, _path_of(variable), chunks, coding)
    listed = map(variable.group().variables.get, cf.text(attributes, "coordinates").split())
    auxiliary = [v for v in listed if v is not None and cf.axis_of(v.name, _attributes(v))]
    dimensions = []
    for dimension in variable.get_dims():
        candidates = dimension.group().variables.get(dimension.name), *auxiliary
        along = (v for v in candidates if v is not None and v.dimensions == (dimension.name,))
        own = next(map(_path_of, filter(_is_numbers, along)), "")
        dimensions.append(Dimension(dimension.name, own))
    return Entry(stored, tuple(dimensions), attributes)


def _attributes(variable: Any) -> dict[str, Any]:
    return {key: variable.getncattr(key) for key in variable.ncattrs()}
