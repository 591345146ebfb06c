"""The time windows of a run, and how an epoch cuts them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks.analysis.tracing.tracer import LONGEST_PAGE

_LOCKSTEP = 8  # steps: in a window of no more, a lane that is done waits for the others


class TimeWindow(NamedTuple):
    """A part of a run with one set of ``rules``, in the one or two time steps ``levels``."""

    rules: np.void
    levels: tuple[int, ...]


Windows = Sequence[TimeWindow]


def clock_step(rules: np.void) -> float:
    """A streamline's clock counts its steps."""
    return float(rules["step"]) if rules["in_time"] else 1


def windows_of_epoch(windows: Windows, start: float, pause: float) -> tuple[Windows, float]:
    """The windows cut to an epoch, with pages that suit them; and the most steps that one has."""
    found, longest = [], 1.0
    for rules, levels in windows:
        if start < min(pause, rules["pause"]):
            rules = np.array([rules])[0]
            rules["pause"] = min(pause, rules["pause"])
            steps, start = (rules["pause"] - start) / clock_step(rules), rules["pause"]
            pages = math.ceil(min(steps, 2**20) / LONGEST_PAGE)
            rules["page"] = max(math.ceil(min(steps, 2**20) / pages - 0.01), 1)
            is_regular = rules["in_time"] and not rules["takes_sub_steps"]
            rules["in_lockstep"] = is_regular and steps <= _LOCKSTEP
            rules["is_long"] = steps > LONGEST_PAGE or rules["takes_sub_steps"]
            found.append(TimeWindow(rules, levels))
            longest = max(longest, steps)
    return found, longest
