"""How particles step, and why they stop."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np

from parablocks.comm import InputError


class Reason(IntEnum):
    """Why a line ends. Up to 6 these are the numbers of ``vtkStreamTracer``."""

    OUT_OF_DOMAIN = 1
    OUT_OF_LENGTH = 4
    OUT_OF_STEPS = 5
    STAGNATION = 6
    OUT_OF_TIME = 7
    MISSING_DATA = 8


# Butcher tableaus. Row s weights the slopes for sample s + 1; the last row gives the new position.
_CASH_KARP = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (3 / 10, -9 / 10, 6 / 5),
    (-11 / 54, 5 / 2, -70 / 27, 35 / 27),
    (1631 / 55296, 175 / 512, 575 / 13824, 44275 / 110592, 253 / 4096),
    (37 / 378, 0, 250 / 621, 125 / 594, 0, 512 / 1771),
)
_CASH_KARP_FOURTH_ORDER = (2825 / 27648, 0, 18575 / 48384, 13525 / 55296, 277 / 14336, 1 / 4)
_TABLEAUS = {
    "rk2": ((1 / 2,), (0, 1)),
    "rk4": ((1 / 2,), (0, 1 / 2), (0, 0, 1), (1 / 6, 1 / 3, 1 / 3, 1 / 6)),
    "rk45": _CASH_KARP,
}
MOST_STAGES = len(_CASH_KARP)

_NUMBERS = (
    "step",
    "min_step",
    "max_step",
    "max_error",
    "max_steps",
    "max_length",
    "max_time",
    "terminal_speed",
)
_RECORD = np.dtype(
    [
        *((name, float) for name in _NUMBERS),
        ("weights", float, (MOST_STAGES, MOST_STAGES)),
        ("error_weights", float, MOST_STAGES),
        ("stages", np.int64),
        ("adaptive", bool),
        ("in_cells", bool),
    ],
    align=True,
)


@dataclass(frozen=True)
class Stepping:
    """Steps are arc lengths: in diagonals of the particle's cell, or in the grid's own units.

    "rk45" starts with ``step`` and then keeps each step's estimated error, a length, below
    ``max_error``, as far as ``min_step`` and ``max_step`` allow. A line ends at the first limit
    that it reaches, exactly on it.
    """

    method: Literal["rk2", "rk4", "rk45"] = "rk45"
    direction: Literal["forward", "backward", "both"] = "both"
    unit: Literal["cell", "length"] = "cell"
    step: float = 0.2
    min_step: float = 0.01
    max_step: float = 0.5
    max_error: float = 1e-6
    max_steps: int = 2000
    max_length: float = math.inf
    max_time: float = math.inf
    terminal_speed: float = 1e-12

    def __post_init__(self) -> None:
        for name, choices in (
            ("method", tuple(_TABLEAUS)),
            ("direction", ("forward", "backward", "both")),
            ("unit", ("cell", "length")),
        ):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {getattr(self, name)!r} and must be one of {choices}.")
        for name in _NUMBERS:
            value, least = (
                getattr(self, name),
                "0 or more" if name == "terminal_speed" else "above 0",
            )
            if not (value > 0 or (name == "terminal_speed" and value == 0)):
                raise InputError(f"{name} is {value} and must be {least}.")
        if self.method == "rk45" and self.min_step > self.max_step:
            raise InputError(
                f"The minimum step, {self.min_step}, is above the maximum step, {self.max_step}."
            )

    def record(self) -> Any:
        """These rules as the kernel reads them."""
        record = np.zeros(1, _RECORD)[0]
        for name in _NUMBERS:
            record[name] = getattr(self, name)
        tableau = _TABLEAUS[self.method]
        for stage, weights in enumerate(tableau):
            record["weights"][stage, : len(weights)] = weights
        record["error_weights"] = np.subtract(_CASH_KARP[-1], _CASH_KARP_FOURTH_ORDER)
        record["stages"] = len(tableau)
        record["adaptive"] = self.method == "rk45"
        record["in_cells"] = self.unit == "cell"
        return record
