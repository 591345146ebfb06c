"""What the caller has asked for, checked against the field."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Literal, get_args

from parablocks.analysis.morse_smale.addresses import LONGEST_AXIS
from parablocks.analysis.morse_smale.codec import ValueCodec
from parablocks.comm import BlockField, InputError
from parablocks.datamodel import values
from parablocks.datamodel.cell_centres import CellCentres
from parablocks.datamodel.grid import Grid

Part = Literal[
    "segmentation",
    "descending arcs",
    "ascending arcs",
    "connectors",
    "descending walls",
    "ascending walls",
]
DEFAULT_PARTS: tuple[Part, ...] = ("segmentation", "descending arcs", "ascending arcs")

# Descending flow leads to minima, and ascending flow to maxima.
Direction = Literal["descending", "ascending"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)


class ComplexSettings:
    """The arguments of ``morse_smale``, with the ``threshold`` in the array's units. Collective."""

    def __init__(
        self,
        field: BlockField,
        grid: Grid,
        scalars: str,
        threshold: float,
        absolute: bool,
        parts: Collection[str],
        full_arcs: bool,
    ) -> None:
        types = values.array_types(field, grid, scalars)
        dtype, self.dimension = types[scalars], int((~grid.flat).sum())
        if dtype.shape or dtype.kind not in "biuf":
            raise InputError(f"'{scalars}' needs one number at each point, not {dtype}.")
        if self.dimension < 2:
            raise InputError(f"The grid has {grid.shape[::-1]} values, and must be 2D or 3D.")
        if (longest := max(grid.shape)) > LONGEST_AXIS:
            raise InputError(f"An axis has {longest:,} points, and may have {LONGEST_AXIS:,}.")
        if math.isnan(threshold) or threshold < 0:
            raise InputError(f"The persistence threshold is {threshold} and must be 0 or more.")
        if unknown := set(parts) - set(get_args(Part)):
            raise InputError(f"There is no part {unknown.pop()!r}, only {get_args(Part)}.")

        is_share = threshold > 0 and not absolute
        ends = values.NO_RANGE
        if is_share or values.is_wide_integer(dtype):
            ends = values.finite_range(field.layout.group, values.values_by_block(field, scalars))
        self.threshold = _share_of(ends, threshold) if is_share else threshold
        self.codec = ValueCodec.for_array(dtype, ends)
        self.scalars, self.parts, self.full_arcs = scalars, parts, full_arcs
        self.arrays = [name for name in (scalars, values.mask_name(scalars)) if name in types]
        self.centres = CellCentres.of(grid, field.layout.domain.periodic)
        self.position_type = grid.position_type()

    def extremum_dimension(self, direction: Direction) -> int:
        """The dimension of the critical cells at which flow in ``direction`` ends."""
        return self.dimension if direction == "ascending" else 0


def _share_of(ends: values.Range, share: float) -> float:
    """A share of the width of a range, computed so that it never overflows."""
    low, high = ends
    if high <= low:
        return 0
    if isinstance(low, int):  # halving them would round them
        return share * (high - low)
    return 2 * (share * (high / 2 - low / 2))
