"""An array as NumPy's ``.npy`` file, from one rank or in pieces from many."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.base.types import Array
from parablocks.comm import Box, Group, InputError
from parablocks.comm.adopted import first_hole
from parablocks.io.replacing import shared_temporary, write_at


@perf.phase("write")
def write_npy(group: Group, path: Path, array: ArrayLike, offset: Sequence[int] | None) -> None:
    """Write the ``array`` that every rank has, or the pieces that start at ``offset``. Collective.

    An ``offset`` may leave out the last axes, along which the pieces are whole. Masked values
    become NaN.
    """
    values = _plain(group, path, np.asanyarray(array))
    start = np.zeros(values.ndim, int)
    if offset is not None:
        given = np.ravel(offset)
        if given.dtype.kind not in "iu" or len(given) > values.ndim or (given < 0).any():
            raise InputError(f"offset is {offset!r}, and must be an index along each axis.")
        start[: len(given)] = given
    must_be_equal = offset is None and group.size > 1
    digest = xxhash.xxh3_64_intdigest(_bytes_of(values).data) if must_be_equal else None
    if not group.same((values.dtype, values.ndim, digest)):
        raise InputError(
            "data differs between the ranks. Give every rank the whole; or if each has a piece of "
            "one type, say with offset= at which index of the whole that starts."
        )
    own = Box.of(values.shape, start.tolist())
    pieces = [own] if own.size and not (offset is None and group.rank) else []
    whole = Box.of((group.fold(pieces, Box.__or__) or own).stop)
    if offset is not None and (hole := first_hole(group, whole, pieces)):
        raise InputError(f"No rank's piece has the values from {hole.start} up to {hole.stop}.")

    header = io.BytesIO()
    facts = {"descr": npy.dtype_to_descr(values.dtype), "fortran_order": False}
    npy.write_array_header_1_0(header, facts | {"shape": tuple(map(int, whole.shape))})
    with shared_temporary(group, path) as file:
        if group.rank == 0:
            write_at(file, 0, header.getvalue())
        # A run of the file reaches along the last axis that is cut, and all that follow it.
        cut = int(max(np.flatnonzero(np.not_equal(own.shape, whole.shape)), default=0))
        for index in np.ndindex(own.shape[:cut]) if pieces else ():
            corner = *(start[:cut] + index).astype(int), *start[cut:]
            first = int(np.ravel_multi_index(corner, whole.shape))
            write_at(file, header.tell() + first * values.itemsize, _bytes_of(values[index]))


def _bytes_of(values: Array) -> Array:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def _plain(group: Group, path: Path, values: Array) -> Array:
    """``values`` without a mask. Collective."""
    if values.dtype.kind not in "biufc" or not values.ndim:
        raise InputError(f"{path} is for an array of numbers, not {values.dtype} {values.shape}.")
    if not group.any(np.ma.is_masked(values)):
        return np.asarray(values)
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    return np.asarray(np.ma.filled(floats, np.nan))
