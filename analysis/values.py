"""What all ranks must agree on about a field's arrays, also the ranks that have no block."""

from __future__ import annotations

from typing import Any

import numpy as np

from parablocks.analysis.grid import Grid
from parablocks.comm import BlockField, InputError


def array_types(field: BlockField, grid: Grid | None, needed: str) -> dict[str, np.dtype[Any]]:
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


def finite_range(field: BlockField, name: str) -> tuple[float, float] | None:
    """The lowest and the highest finite value, if there is one. Collective."""
    low, high = np.inf, -np.inf
    for block in field.blocks.values():
        values = block.cut(block.core).arrays[name]
        ends = float(values.min()), float(values.max())
        if not np.isfinite(ends).all():
            finite = values[np.isfinite(values)]
            ends = float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf))
        low, high = min(low, ends[0]), max(high, ends[1])
    low, high = field.layout.group.allreduce(
        (low, high), lambda a, b: (min(a[0], b[0]), max(a[1], b[1]))
    )
    return (low, high) if low <= high else None
