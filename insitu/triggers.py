"""Conditions for a ``Scheduler``'s tasks.

Each watches a measure: a function of the ``Step`` that gives the same number on all ranks.

>>> from parablocks.insitu import Drift, Step
>>> trigger = Drift(lambda step: step.time, by=1)
>>> [trigger(Step(n, 0.6 * n)) for n in range(4)]
[False, False, True, False]
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from parablocks.bridge import arrays
from parablocks.comm import InputError
from parablocks.insitu.sources import Step, updated

Measure = Callable[[Step], float]


@dataclass(frozen=True)
class FieldValue:
    """A measure from a filter's field data.

    Args:
        source: The filter, or its proxy.
        name: The array, such as BlockEntropy's "GlobalEntropy".
    """

    source: object
    name: str

    def __call__(self, step: Step) -> float:
        found = arrays.by_name(updated(self.source, step).GetFieldData())
        if self.name not in found:
            raise InputError(f"There is no field data '{self.name}', only {sorted(found)}.")
        return float(found[self.name].GetComponent(0, 0))


class Jump:
    """Fires when ``measure`` has changed ``by`` so much or more since it was last looked at."""

    _RESETS_EACH_TIME = True

    def __init__(self, measure: Measure, by: float) -> None:
        if not by > 0:
            raise InputError(f"The change is {by} and must be above 0.")
        self._measure, self._by, self._before = measure, by, math.nan

    def __call__(self, step: Step) -> bool:
        value = self._measure(step)
        fires = abs(value - self._before) >= self._by
        if not math.isnan(value) and (fires or self._RESETS_EACH_TIME or math.isnan(self._before)):
            self._before = value
        return fires


class Drift(Jump):
    """Fires when ``measure`` has changed ``by`` so much since it last fired, however slowly."""

    _RESETS_EACH_TIME = False


class Above:
    """Fires when ``measure`` gets above ``level``, and again only after it has been back."""

    def __init__(self, measure: Measure, level: float) -> None:
        self._measure, self._level, self._is_above = measure, level, False

    def __call__(self, step: Step) -> bool:
        was_above, self._is_above = self._is_above, self._measure(step) > self._level
        return self._is_above and not was_above
