"""When a panel of the GUI shows a property.

The simplest condition is a tuple: another property's name, and the values of which it must have
one. For a choice those are labels, and for an array numbers of components. For an input they are
VTK's classes, or ``None`` if nothing is to be connected.

>>> from parablocks.operations.conditions import AllOf, Not
>>> shown_if = AllOf(("SeedSource", None), Not(("SeedType", "Line", "Sphere")))
"""

from __future__ import annotations

from dataclasses import dataclass

HasValue = tuple[str | int | None, ...]


@dataclass(frozen=True)
class Not:
    """Holds where ``condition`` does not."""

    condition: HasValue


class AllOf:
    """Holds where all of the ``conditions`` do."""

    def __init__(self, *conditions: Condition) -> None:
        self.conditions = conditions


class AnyOf:
    """Holds where at least one of the ``conditions`` does."""

    def __init__(self, *conditions: Condition) -> None:
        self.conditions = conditions


Condition = HasValue | Not | AllOf | AnyOf
