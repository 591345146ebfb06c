"""How particles step, and why they stop."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from parablocks.analysis.tracing.flows import Space
from parablocks.analysis.tracing.metric import Metric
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

# Half of this is just under 1, so a step of half a diagonal stays short of the cell after next.
CELLS_IN_DIAGONAL = 1.98
USUAL_TERMINAL_SPEED = 1e-12

_USUAL_STEP, _USUAL_MIN_STEP, _USUAL_MAX_STEP, _USUAL_ERROR = 0.2, 0.01, 0.5, 1e-6
_SMALL_CELL = 1e-3
_POLAR_LATITUDE = 80.0
_FINEST_SUB_STEP = 2**-46  # of the time, which a step must change by many roundings

_NUMBERS = "step min_step max_step max_error max_steps max_length max_time terminal_speed".split()
_FLAGS = "adaptive in_cells in_time converts are_eastward is_weighted error_in_cells".split()
_RECORD = np.dtype(
    [
        *((name, float) for name in _NUMBERS),
        ("first_time", float),  # steps in time end at whole multiples of ``step`` after it
        ("level_time", float),  # that of the earlier of the two time steps in use
        ("rate", float),  # one over the time between them
        ("window_end", float),  # no step in time goes beyond it
        ("pause", float),  # a particle waits once it has this many points, or reaches this time
        ("most_cells", float),  # that a step in time may cross; 0 for any number
        ("finest_step", float),  # the shortest sub-step that the time can count
        ("scales", float, 3),  # those of the metric
        ("polar_latitude", float),  # beyond it, steps are taken in a chart
        ("narrowest_circle", float),  # of latitude, as a part of the equator, whose cells count
        ("weights", float, (MOST_STAGES, MOST_STAGES)),
        ("error_weights", float, MOST_STAGES),
        ("nodes", float, MOST_STAGES),  # how far into its step each sample is
        ("stages", np.int64),
        ("page", np.int64),  # the rows that a lane takes at a time for its points
        *((name, bool) for name in _FLAGS),
        ("step_is_length", bool),  # and not weighted, because the user has set it
        ("min_step_is_length", bool),
        ("takes_sub_steps", bool),  # or else stops where it would need them
        ("in_lockstep", bool),  # the lanes change their particles only all at once
        ("is_long", bool),  # whether so many steps may come that stragglers are not waited for
        ("has_lag", bool),
        ("on_surface", bool),
        ("retries", bool),  # a step whose length it may choose, and that has left the cells
    ],
    align=True,
)


def new_rules(method: str, metric: Metric, space: Space) -> np.void:
    """The record by which the kernel steps, without sizes. Its times grow, also backward."""
    rules: np.void = np.zeros(1, _RECORD)[0]
    tableau = _TABLEAUS[method]
    for stage, weights in enumerate(tableau):
        rules["weights"][stage, : len(weights)] = weights
        rules["nodes"][stage] = round(sum(weights), 12)
    rules["error_weights"] = np.subtract(_CASH_KARP[-1], _CASH_KARP_FOURTH_ORDER)
    rules["stages"], rules["adaptive"] = len(tableau), method == "rk45"
    rules["scales"], rules["converts"] = metric.scales, metric.converts
    rules["are_eastward"], rules["on_surface"] = metric.are_eastward, space.is_surface
    rules["retries"] = space.has_curved_walls
    rules["polar_latitude"] = -1 if method == "hop" else _POLAR_LATITUDE
    rules["narrowest_circle"] = math.sin(math.radians(min(space.spacings[1], 90)))
    return rules


def allow_sub_steps(rules: np.void, start: float, end: float) -> None:
    """Let no step in time from ``start`` to ``end`` cross more than one cell."""
    rules["most_cells"], rules["takes_sub_steps"] = 1, True
    rules["finest_step"] = _FINEST_SUB_STEP * max(abs(start), abs(end))


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r} and must be one of {choices}.")


@dataclass(frozen=True)
class Stepping:
    """How streamlines are integrated. A line ends at the first limit that it reaches, exactly.

    What is left at ``None`` suits the cells. Steps are then shorter across thin cells, so that none
    is jumped.

    Attributes:
        method: Runge-Kutta of order 2 or 4, or "rk45", which adapts its step.
        direction: Whether lines run with the flow, against it, or one each way.
        unit: Steps are arc lengths: in diagonals of the particle's cell, or in the grid's units.
        step: The length of a step, or for "rk45" of the first; by default 0.2.
        min_step, max_step: The range of the steps of "rk45"; by default 0.01 to 0.5.
        max_error: The length by which a step of "rk45" may err; by default a millionth of the cell
            along each of its axes.
        max_steps, max_length, max_time: The limits of a line.
        terminal_speed: A line ends where the flow is no faster; by default 1e-12, and less in
            proportion on cells below 0.001.
    """

    method: Literal["rk2", "rk4", "rk45"] = "rk45"
    direction: Literal["forward", "backward", "both"] = "both"
    unit: Literal["cell", "length"] = "cell"
    step: float | None = None
    min_step: float | None = None
    max_step: float | None = None
    max_error: float | None = None
    max_steps: int = 2000
    max_length: float = math.inf
    max_time: float = math.inf
    terminal_speed: float | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("rk2", "rk4", "rk45"))
        require_choice("direction", self.direction, ("forward", "backward", "both"))
        require_choice("unit", self.unit, ("cell", "length"))
        for name in _NUMBERS:
            value, may_be_zero = getattr(self, name), name == "terminal_speed"
            if not (value is None or value > 0 or (may_be_zero and value == 0)):
                least = "0 or more" if may_be_zero else "above 0"
                raise InputError(f"{name} is {value} and must be {least}.")
        shortest, longest = self._step_range
        if self.method == "rk45" and shortest > longest:
            raise InputError(f"The minimum step, {shortest}, is above the maximum step, {longest}.")

    @property
    def signs(self) -> list[int]:
        return {"forward": [1], "backward": [-1], "both": [1, -1]}[self.direction]

    def rules(self, metric: Metric, space: Space) -> np.void:
        """The record by which the kernel steps. A streamline's clock counts its steps."""
        rules = new_rules(self.method, metric, space)
        rules["pause"] = self.max_steps + 1
        rules["step"] = self.step or _USUAL_STEP
        rules["min_step"], rules["max_step"] = self._step_range
        rules["max_error"] = self.max_error or _USUAL_ERROR
        rules["error_in_cells"] = self.method == "rk45" and self.max_error is None
        rules["max_steps"], rules["max_length"] = self.max_steps, self.max_length
        rules["max_time"] = self.max_time
        usual = USUAL_TERMINAL_SPEED * min(space.spacing / _SMALL_CELL, 1)
        rules["terminal_speed"] = usual if self.terminal_speed is None else self.terminal_speed

        rules["in_cells"] = self.unit == "cell"
        longest = self.max_step if self.method == "rk45" else self.step
        if self.unit == "cell" and longest is None:
            is_thin = np.linalg.norm(space.spacings) > CELLS_IN_DIAGONAL * space.spacing
            rules["is_weighted"] = metric.are_eastward or is_thin or not space.is_even
            rules["step_is_length"] = self.step is not None
            rules["min_step_is_length"] = self.min_step is not None
        return rules

    @property
    def _step_range(self) -> tuple[float, float]:
        longest = self.max_step or _USUAL_MAX_STEP
        return self.min_step or min(_USUAL_MIN_STEP, longest), longest
