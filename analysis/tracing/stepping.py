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
    DROPPED = 9  # it left its rank, in a flow map without exchange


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
    "heun": ((1,), (1 / 2, 1 / 2)),  # all its samples are at the step's end
    "hop": ((0,), (0, 1)),  # Euler's, with a new sample at the start
    "stay": ((0,), (0, 0)),  # it only samples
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
        ("first_time", float),  # steps in time end at whole multiples of ``step`` after it
        ("level_time", float),  # that of the earlier of the two time steps in use
        ("rate", float),  # one over the time between them
        ("leg_end", float),  # no step in time goes beyond it
        ("pause", float),  # a particle waits once it has this many points, or reaches this time
        ("weights", float, (MOST_STAGES, MOST_STAGES)),
        ("error_weights", float, MOST_STAGES),
        ("nodes", float, MOST_STAGES),  # how far into its step each sample is
        ("stages", np.int64),
        ("page", np.int64),  # the rows that a lane takes at a time for its points
        ("adaptive", bool),
        ("in_cells", bool),
        ("in_time", bool),
    ],
    align=True,
)


def new_rules(method: str) -> Any:
    """What the kernel steps by, with only the method filled in. Times are as in ``TIME``."""
    rules, tableau = np.zeros(1, _RECORD)[0], _TABLEAUS[method]
    for stage, weights in enumerate(tableau):
        rules["weights"][stage, : len(weights)] = weights
        rules["nodes"][stage] = round(sum(weights), 12)
    rules["error_weights"] = np.subtract(_CASH_KARP[-1], _CASH_KARP_FOURTH_ORDER)
    rules["stages"], rules["adaptive"] = len(tableau), method == "rk45"
    return rules


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r} and must be one of {choices}.")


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
        require_choice("method", self.method, ("rk2", "rk4", "rk45"))
        require_choice("direction", self.direction, ("forward", "backward", "both"))
        require_choice("unit", self.unit, ("cell", "length"))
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

    @property
    def signs(self) -> list[int]:
        return {"forward": [1], "backward": [-1], "both": [1, -1]}[self.direction]

    def rules(self) -> Any:
        rules = new_rules(self.method)
        for name in _NUMBERS:
            rules[name] = getattr(self, name)
        rules["in_cells"] = self.unit == "cell"
        return rules
