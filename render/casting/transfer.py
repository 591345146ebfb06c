"""Transfer functions: the colour and the opacity of each value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parablocks.base.types import Floats
from parablocks.comm import InputError

ENTRIES = 4096


class Table(NamedTuple):
    """A value has the entry ``(value - low) * scale``, or the nearest that there is.

    ``entries`` is as ``marching.Look`` has it. ``shown_before`` counts those with any opacity.
    """

    entries: Any
    shown_before: Any
    low: float
    scale: float

    @property
    def suits_singles(self) -> bool:
        """Whether float32 can work out an entry without overflowing or losing one."""
        return 1e-30 < self.scale < 1e30 and abs(self.low) * self.scale < 2**20


@dataclass(frozen=True)
class Transfer:
    """``colors`` has rows of value, red, green and blue, and ``opacities`` of value and opacity.

    Both go in straight lines between their rows, and stay level beyond them. An opacity is that of
    a layer as thick as ``unit_distance``, which by default is the diagonal of a mean cell.
    """

    colors: Sequence[Sequence[float]] | Floats
    opacities: Sequence[Sequence[float]] | Floats
    unit_distance: float | None = None

    def __post_init__(self) -> None:
        for name, columns in (("colors", 4), ("opacities", 2)):
            rows = np.array(getattr(self, name), float)
            if rows.ndim != 2 or rows.shape[1] != columns or not len(rows):
                raise InputError(f"The {name} need rows of {columns} numbers, not {rows.shape}.")
            if not (np.isfinite(rows).all() and (np.diff(rows[:, 0]) >= 0).all()):
                raise InputError(
                    f"The values of the {name} must be finite and ascend: {rows[:, 0]}."
                )
            if not ((rows[:, 1:] >= 0) & (rows[:, 1:] <= 1)).all():
                raise InputError(f"The {name} must be from 0 to 1, not {rows[:, 1:].ravel()}.")
        if self.unit_distance is not None and not 0 < self.unit_distance < math.inf:
            raise InputError(f"The unit distance is {self.unit_distance} and must be above 0.")

    def table(self, step: float, cell_diagonal: float) -> Table:
        """For samples that are ``step`` apart."""
        colors, opacities = np.array(self.colors, float), np.array(self.opacities, float)
        low, high = _where_it_varies(colors, opacities)
        values, pitch = np.linspace(low, high, ENTRIES, retstep=True)
        clear = 1 - np.interp(values, *opacities.T)
        levels = (np.rint(255 * np.interp(values, colors[:, 0], part)) for part in colors.T[1:])
        entries = np.empty((ENTRIES, 2), np.float32)
        entries[:, 0] = 1 - clear ** (step / (self.unit_distance or cell_diagonal))
        entries[:, 1] = np.array([2**16, 2**8, 1]) @ list(levels)
        shown_before = np.append(0, np.cumsum(entries[:, 0] > 0))
        return Table(entries, shown_before, float(low - pitch / 2), float(1 / pitch))


def _where_it_varies(colors: Floats, opacities: Floats) -> tuple[float, float]:
    """The table's entries are not spent on values that are transparent from there on."""
    low, high = (pick(colors[end, 0], opacities[end, 0]) for pick, end in ((min, 0), (max, -1)))
    if len(shown := np.flatnonzero(opacities[:, 1])):
        low = opacities[shown[0] - 1, 0] if shown[0] else low
        high = opacities[shown[-1] + 1, 0] if shown[-1] + 1 < len(opacities) else high
    margin = (high - low) / (ENTRIES - 3) or max(abs(low), 1)  # so that a jump at an end is within
    return low - margin, high + margin
