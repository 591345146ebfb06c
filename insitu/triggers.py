"""Conditions for a ``Scheduler``'s tasks. Each watches a number that is the same on all ranks."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from parablocks.bridge import arrays
from parablocks.comm import InputError
from parablocks.insitu.sources import Step, updated

Measure = Callable[[Step], float]


@dataclass(frozen=True)
class FieldValue:
    """A number in a filter's field data, such as BlockEntropy's "GlobalEntropy"."""

    source: Any
    name: str

    def __call__(self, step: Step) -> float:
        found = arrays.by_name(updated(self.source, step).GetFieldData())
        if self.name not in found:
            raise InputError(f"There is no field data '{self.name}', only {sorted(found)}.")
        return float(found[self.name].GetComponent(0, 0))


class Jump:
    """Fires when ``measure`` has changed ``by`` so much or more since it was last looked at."""

    def __init__(self, measure: Measure, by: float) -> None:
        if not by > 0:
            raise InputError(f"The change is {by} and must be above 0.")
        self._measure, self._by, self._before = measure, by, math.nan

    def __call__(self, step: Step) -> bool:
        value = self._measure(step)
        fires = abs(value - self._before) >= self._by
        if not math.isnan(value) and (fires or self._moves_on()):
            self._before = value
        return fires

    def _moves_on(self) -> bool:
        return True


class Drift(Jump):
    """Fires when ``measure`` has changed ``by`` so much since it last fired, however slowly."""

    def _moves_on(self) -> bool:
        return math.isnan(self._before)


class Above:
    """Fires when ``measure`` gets above ``level``, and again only after it has been back."""

    def __init__(self, measure: Measure, level: float) -> None:
        self._measure, self._level, self._is_above = measure, level, False

    def __call__(self, step: Step) -> bool:
        was_above, self._is_above = self._is_above, self._measure(step) > self._level
        return self._is_above and not was_above
