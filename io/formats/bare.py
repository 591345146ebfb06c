"""Files that are one array and say nothing of where it lies: raw values, and NumPy's ``.npy``."""

from __future__ import annotations

import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from parablocks.base.files import FileError, beginning, blaming, size_of
from parablocks.datamodel.grid import Grid
from parablocks.io.contents import (
    Column,
    Contents,
    ReadOptions,
    StoredOrder,
    axes_of,
    sole_variable,
)
from parablocks.io.formats.axes import axis_warnings
from parablocks.io.raw import described, raw_array

NAME = "ImageFile"  # as in ParaView

_LONGEST_NPY_HEADER = 2**16


def raw_contents(path: Path, options: ReadOptions) -> Contents:
    size, dtype = size_of(path), np.dtype(options.dtype)
    if options.dimensions is None:
        raise FileError(
            f"{path} is in no format that describes itself. To read its {size:,} bytes as raw "
            "values, give their Dimensions and type."
        )
    numbers = (*options.dimensions, options.components, (options.header_bytes or 0) + 1)
    if not 1 <= len(options.dimensions) <= 3 or min(numbers) < 1 or dtype.kind not in "biuf":
        raise FileError(
            f"{path} cannot hold {options.dimensions} points of {options.components} {dtype} "
            f"after {options.header_bytes or 0} bytes."
        )
    sizes = dict(zip("xyz", (*options.dimensions, 1, 1), strict=False)) | {"c": options.components}
    usual = "zyxc" if options.components > 1 else "zyx"
    axes = axes_of(tuple(sizes[a] for a in usual), options.axes or usual)
    if axes is None or set(axes) != set(usual):
        raise FileError(f"For {path}, Axes must be an order of '{usual}', not '{options.axes}'.")
    shape = tuple(sizes[letter] for letter in axes)
    stored = raw_array([path], shape, dtype, skipped=options.header_bytes or 0)

    spare = size - stored.bytes_per_file - (options.header_bytes or 0)
    surplus = f"{path} has {spare:,} bytes more than {described(shape, dtype)} needs"
    if spare and options.header_bytes is None:
        raise FileError(f"{surplus}. Correct the Dimensions or the type, or set HeaderSize.")
    notes = [f"{surplus} after its header. They are not read."] if spare else []
    return _placed("raw", Column(stored, axes), options, notes)


def npy_contents(path: Path, options: ReadOptions) -> Contents:
    head = io.BytesIO(beginning(path, _LONGEST_NPY_HEADER))
    with blaming(path, "read as a NumPy array", Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about files from Python 2
        is_first = npy.read_magic(head) == (1, 0)
        read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, is_fortran, dtype = read(head)
    if dtype.kind not in "biufc":
        raise FileError(f"{path} holds {dtype}, not plain numbers.")
    if min(shape, default=0) < 1:
        raise FileError(f"{path} has the shape {shape}, which is no grid.")
    axes = axes_of(shape, options.axes)
    if axes is None or (dtype.kind == "c" and "c" in axes):
        raise FileError(
            f"{path} has the shape {shape}. Axes must have a letter of 'tezyxc' for each axis."
        )
    as_loaded = StoredOrder(axes)
    if is_fortran:
        shape, axes = shape[::-1], axes[::-1]
    if dtype.kind == "c":
        shape, axes = (*shape, 2), axes + "c"
        dtype = np.dtype(f"{dtype.byteorder}f{dtype.itemsize // 2}")
    column = Column(raw_array([path], tuple(map(int, shape)), dtype, [head.tell()]), axes)
    notes = [] if options.axes else axis_warnings(str(path), column)
    return replace(_placed("NumPy", column, options, notes), order=as_loaded)


def _placed(format: str, column: Column, options: ReadOptions, notes: list[str]) -> Contents:
    grid = Grid.uniform(column.dimensions, options.origin, options.spacing)
    variables = sole_variable(options.name or NAME, column, options.member)
    return Contents(format, grid, variables, column.size("t"), warnings=notes)
