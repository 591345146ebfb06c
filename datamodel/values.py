"""What all ranks must agree on about a field's arrays, also the ranks that have no block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import starmap
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, DType, Flags
from parablocks.comm import Block, BlockField, Group, InputError
from parablocks.datamodel.grid import Grid

Range = tuple[float, float]

NO_RANGE = np.inf, -np.inf
EXACT_UP_TO = 2**53  # a double holds every integer of up to this size


def is_wide_integer(dtype: DType) -> bool:
    """Whether this is one of the two integer types that float64 would round."""
    return dtype.kind in "iu" and dtype.itemsize == 8


def array_types(field: BlockField, grid: Grid | None, needed: str) -> dict[str, DType]:
    """Each array's type, whose shape is that of its components. Collective."""
    if grid is not None and field.layout.domain.shape != grid.shape:
        raise InputError(
            f"The field has shape {field.layout.domain.shape}, but the grid has {grid.shape}."
        )
    if len(field.layout.domain.shape) != 3:
        raise InputError(f"The field has shape {field.layout.domain.shape} and needs (z, y, x).")
    arrays = next((block.arrays for block in field.blocks.values()), {})
    here = {name: np.dtype((array.dtype, array.shape[3:])) for name, array in arrays.items()}
    types = field.layout.group.allreduce(here, lambda a, b: a or b)
    if needed not in types:
        raise InputError(f"The field has no array '{needed}', only {sorted(types)}.")
    return types


def mask_name(name: str) -> str:
    """The boolean array that a field may have beside ``name``, true where a value is missing.

    That is how to mark 64-bit integers, which have no NaN and which float64 would round.
    """
    return f"{name} is missing"


class MaskedValues(NamedTuple):
    """An array, and its mask of ``missing`` values if it has one."""

    values: Array
    missing: Flags | None


def own_values(block: Block, name: str) -> MaskedValues:
    """The array ``name`` in the block's core."""
    arrays = block.cut(block.core).arrays
    return MaskedValues(arrays[name], arrays.get(mask_name(name)))


def values_by_block(field: BlockField, name: str) -> Iterator[MaskedValues]:
    """The ``own_values`` of each block, which is loaded when its turn comes."""
    for gid, block in field.blocks.items():
        field.layout.store.load(gid)
        yield own_values(block, name)


def finite_range(group: Group, parts: Iterable[MaskedValues]) -> Range:
    """The ``range_over`` all ranks' ``parts``. Collective."""
    own = reduce(wider_range, starmap(range_over, parts), NO_RANGE)
    return group.allreduce(own, wider_range)


def range_over(values: Array, missing: Flags | None = None) -> Range:
    """The range of the finite values, or ``NO_RANGE``. For 64-bit integers it is two ``int``."""
    if missing is not None:
        values = values[~missing]
    if not values.size:
        return NO_RANGE
    if is_wide_integer(values.dtype):
        return int(values.min()), int(values.max())
    ends = float(values.min()), float(values.max())
    if np.isfinite(ends).all():
        return ends
    finite = values[np.isfinite(values)]
    return float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf))


def wider_range(one: Range, other: Range) -> Range:
    return min(one[0], other[0]), max(one[1], other[1])
