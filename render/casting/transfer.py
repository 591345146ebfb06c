"""Transfer functions: the colour and the opacity of each value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Floats, Indices
from parablocks.comm import InputError

ENTRIES = 4096


class LookupTable(NamedTuple):
    """A transfer function sampled for the kernel. A value's entry is ``(value - low) * scale``.

    An entry is the opacity of one step, and the colour as one whole number. ``shown_before`` counts
    the entries before each that have any opacity.
    """

    entries: NDArray[np.float32]
    shown_before: Indices
    low: float
    scale: float

    @property
    def fits_float32(self) -> bool:
        """Whether float32 can work out an entry without overflowing or losing one."""
        return 1e-30 < self.scale < 1e30 and abs(self.low) * self.scale < 2**20


@dataclass(frozen=True)
class Transfer:
    """A transfer function. It is linear between its rows, and constant beyond them.

    Attributes:
        colors: Rows of a value and its red, green and blue.
        opacities: Rows of a value and its opacity.
        unit_distance: The thickness that has such an opacity; by default a mean cell's diagonal.
    """

    colors: Sequence[Sequence[float]] | Floats
    opacities: Sequence[Sequence[float]] | Floats
    unit_distance: float | None = None

    def __post_init__(self) -> None:
        for name, columns in (("colors", 4), ("opacities", 2)):
            rows = np.array(getattr(self, name), float)
            if rows.ndim != 2 or rows.shape[1] != columns or not len(rows):
                raise InputError(f"The {name} need rows of {columns} numbers, not {rows.shape}.")
            values, levels = rows[:, 0], rows[:, 1:]
            if not (np.isfinite(rows).all() and (np.diff(values) >= 0).all()):
                raise InputError(f"The values of the {name} must be finite and ascend: {values}.")
            if not ((levels >= 0) & (levels <= 1)).all():
                raise InputError(f"The {name} must be from 0 to 1, not {levels.ravel()}.")
        if self.unit_distance is not None and not 0 < self.unit_distance < math.inf:
            raise InputError(f"The unit distance is {self.unit_distance} and must be above 0.")

    def table(self, step: float, cell_diagonal: float) -> LookupTable:
        """The lookup table for samples that are ``step`` apart."""
        colors, opacities = np.array(self.colors, float), np.array(self.opacities, float)
        low, high = _where_it_varies(colors, opacities)
        values, pitch = np.linspace(low, high, ENTRIES, retstep=True)
        clear = 1 - np.interp(values, *opacities.T)
        levels = (np.rint(255 * np.interp(values, colors[:, 0], part)) for part in colors.T[1:])
        entries = np.empty((ENTRIES, 2), np.float32)
        entries[:, 0] = 1 - clear ** (step / (self.unit_distance or cell_diagonal))
        entries[:, 1] = np.array([2**16, 2**8, 1]) @ list(levels)
        shown_before = np.append(0, np.cumsum(entries[:, 0] > 0))
        return LookupTable(entries, shown_before, float(low - pitch / 2), float(1 / pitch))


def _where_it_varies(colors: Floats, opacities: Floats) -> tuple[float, float]:
    """The range that the table covers. It leaves out the transparent values at either end."""
    low, high = min(colors[0, 0], opacities[0, 0]), max(colors[-1, 0], opacities[-1, 0])
    if len(shown := np.flatnonzero(opacities[:, 1])):
        low = opacities[shown[0] - 1, 0] if shown[0] else low
        high = opacities[shown[-1] + 1, 0] if shown[-1] + 1 < len(opacities) else high
    margin = (high - low) / (ENTRIES - 3) or max(abs(low), 1)  # so that a jump at an end is within
    return low - margin, high + margin
