"""Missing values that the user names, and 64-bit integers that must stay exact beside them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from parablocks.base.types import Array, Flags
from parablocks.comm import Group
from parablocks.datamodel.values import EXACT_UP_TO
from parablocks.io import tiles
from parablocks.io.contents import Variable
from parablocks.io.conversion import MaskAndScale, representable
from parablocks.io.stored import OpenFiles, Ranges, Stored
from parablocks.io.two_phase import ReadRequest

Masks = Mapping[str, MaskAndScale]  # what marks the missing values, for arrays that cannot hold NaN

_SCANNED_VALUES = 2**15  # at a time, unless a chunk has more


def with_missing(variable: Variable, values: Sequence[float]) -> Variable:
    """``variable`` with NaN for ``values``. Integers that can be one of them become floats."""
    columns = (replace(c, stored=_marked(c.stored, values)) for c in variable.columns)
    return replace(variable, columns=tuple(columns))


def _marked(stored: Stored, values: Sequence[float]) -> Stored:
    conversion = stored.conversion
    if conversion.is_scaled:  # the user sees the scaled values, and means those
        marks = tuple(representable(values, stored.dtype))
        return replace(stored, conversion=replace(conversion, missing_scaled=marks))
    packed = stored.dtype if conversion.packed is None else conversion.packed
    if not (marks := tuple(representable(values, packed))):
        return stored
    conversion = replace(conversion, packed=packed, missing=conversion.missing + marks)
    return replace(stored, dtype=np.result_type(stored.dtype, np.float32), conversion=conversion)


def may_be_rounded(variable: Variable) -> bool:
    """Whether it is 64-bit integers that become floats only so that they can hold NaN."""
    conversion = variable.columns[0].stored.conversion
    if len(variable.columns) > 1 or conversion.is_scaled or conversion.change:
        return False
    return conversion.packed in (np.int64, np.uint64) and conversion.marks_missing


def made_exact(group: Group, variable: Variable, window: Ranges, step: int) -> Variable:
    """A variable that ``may_be_rounded``, as integers if any value would be. Collective.

    This reads the values in ``window``, which the ranks share.
    """
    [column] = variable.columns
    conversion = column.stored.conversion
    unmasked = MaskAndScale(conversion.packed)
    integers = replace(column.stored, dtype=np.dtype(conversion.packed), conversion=unmasked)
    column = replace(column, stored=integers)
    nowhere = np.broadcast_to(False, (*map(len, window), column.size("c")))
    is_rounded = has_missing = False
    for values in _share(group, integers, column.request(window, step, nowhere).where):
        missing = conversion.is_missing(values)
        valid = values[~missing]
        has_missing |= bool(missing.any())
        if valid.size:
            is_rounded |= max(int(valid.max()), -int(valid.min())) > EXACT_UP_TO
        if is_rounded and has_missing:
            break
    is_rounded, has_missing = group.allreduce(np.array([is_rounded, has_missing]), np.logical_or)
    if not is_rounded:
        return variable
    return replace(variable, columns=(column,), missing=conversion if has_missing else None)


def without_values(arrays: Mapping[str, Array], masked: Masks) -> Flags:
    """The samples at which none of ``arrays`` has a value. Their axes are z, y, x and perhaps c."""
    found = np.ones(next(iter(arrays.values())).shape[:3], bool)
    for name, values in arrays.items():
        missing = masked[name].is_missing(values) if name in masked else np.isnan(values)
        found &= missing.any(axis=3) if missing.ndim > 3 else missing
    return found


def mask_warnings(masked: Masks, names: Sequence[str]) -> list[str]:
    if not masked or len(names) == 1:
        return []
    return [
        f"The 64-bit integers of {', '.join(map(repr, masked))} are kept exact, so they cannot be "
        "NaN. They keep their fill value where another array has a value. To have all their "
        "missing samples blanked, read such an array alone."
    ]


def _share(group: Group, stored: Stored, where: Ranges) -> Iterator[Array]:
    """This rank's part of the values at ``where``, a few at a time. One rank reads a stream."""
    ones = (1,) * len(where)
    grain = ones if stored.is_stream else stored.grain
    tile = tiles.tile_shape(stored.shape, grain, ones, _SCANNED_VALUES)
    whole = ReadRequest(stored, where, np.empty(0))
    with OpenFiles() as files:
        for number, (_, box) in enumerate(tiles.cut_by_tiles(whole.box, tile, stored.shape)):
            reader = 0 if stored.is_stream else number % group.size
            if reader == group.rank and all(part := whole.lattice.within(box)):
                values = np.empty(tuple(map(len, part)), stored.dtype)
                stored.read(files, part, values)
                yield values
