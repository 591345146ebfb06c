"""Missing values that the user names, and 64-bit integers that must stay exact beside them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import Group
from parablocks.io import tiles
from parablocks.io.coding import Coding, representable
from parablocks.io.contents import Variable
from parablocks.io.stored import OpenFiles, Ranges, Stored
from parablocks.io.two_phase import Request

_EXACT_UP_TO = 2**53  # a double holds every integer of up to this size
_SCANNED_VALUES = 2**15  # at a time, unless a chunk has more


def with_missing(variable: Variable, values: Sequence[float]) -> Variable:
    """``variable`` with NaN for ``values``. Integers that can be one of them become floats."""
    columns = (replace(c, stored=_marked(c.stored, values)) for c in variable.columns)
    return replace(variable, columns=tuple(columns))


def _marked(stored: Stored, values: Sequence[float]) -> Stored:
    coding = stored.coding
    if coding.is_scaled:  # the user sees the scaled values, and means those
        marks = tuple(representable(values, stored.dtype))
        return replace(stored, coding=replace(coding, missing_scaled=marks))
    packed = stored.dtype if coding.packed is None else coding.packed
    if not (marks := tuple(representable(values, packed))):
        return stored
    coding = replace(coding, packed=packed, missing=coding.missing + marks)
    return replace(stored, dtype=np.result_type(stored.dtype, np.float32), coding=coding)


def may_be_rounded(variable: Variable) -> bool:
    """Whether it is 64-bit integers that become floats only so that they can hold NaN."""
    coding = variable.columns[0].stored.coding
    if len(variable.columns) > 1 or coding.packed is None or coding.is_scaled or coding.mixing:
        return False
    return coding.packed.kind in "iu" and coding.packed.itemsize == 8 and coding.marks_missing


def made_exact(group: Group, variable: Variable, window: Ranges, step: int) -> Variable:
    """For one that ``may_be_rounded``: itself if no value is, or else its integers. Collective.

    This reads the values in ``window``, which the ranks share.
    """
    [column] = variable.columns
    coding = column.stored.coding
    integers = replace(column.stored, dtype=np.dtype(coding.packed), coding=Coding(coding.packed))
    column = replace(column, stored=integers)
    nowhere = np.broadcast_to(False, (*map(len, window), column.size("c")))
    is_rounded = has_missing = False
    for values in _share(group, integers, column.request(window, step, nowhere).where):
        missing = coding.is_missing(values)
        valid = values[~missing]
        has_missing |= bool(missing.any())
        if valid.size:
            is_rounded |= max(int(valid.max()), -int(valid.min())) > _EXACT_UP_TO
        if is_rounded and has_missing:
            break
    is_rounded, has_missing = group.allreduce(np.array([is_rounded, has_missing]), np.logical_or)
    if not is_rounded:
        return variable
    return replace(variable, columns=(column,), missing=coding if has_missing else None)


def _share(group: Group, stored: Stored, where: Ranges) -> Iterator[Array]:
    """This rank's part of the values at ``where``, a few at a time. One rank reads a stream."""
    ones = (1,) * len(where)
    grain = ones if stored.is_stream else stored.grain
    tile = tiles.tile_shape(stored.shape, grain, ones, _SCANNED_VALUES)
    whole = Request(stored, where, np.empty(0))
    with OpenFiles() as files:
        for number, (_, box) in enumerate(tiles.cut_by_tiles(whole.box, tile, stored.shape)):
            reader = 0 if stored.is_stream else number % group.size
            if reader == group.rank and all(part := whole.lattice.within(box)):
                values = np.empty(tuple(map(len, part)), stored.dtype)
                stored.read(files, part, values)
                yield values
