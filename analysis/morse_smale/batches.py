"""Tracing from a few saddles at a time, where only tracing tells how much memory it takes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

from parablocks.analysis.morse_smale.addresses import Records
from parablocks.comm import Group
from parablocks.comm.memory import GrowingNeed, OverBudgetError, budget_left

T = TypeVar("T")

_FIRST_BATCH = 64  # saddles
_MOST_BYTES = 2**28  # larger batches would gain nothing


def has_budget() -> bool:
    """Whether the complex must keep within a budget. It is the same on all ranks."""
    return budget_left() < sys.maxsize // 2


def in_batches(
    group: Group, saddles: Records, what: str, trace: Callable[[Records, GrowingNeed], T]
) -> Iterator[T]:
    """``trace`` of one batch after another, until no rank has saddles left. Collective throughout.

    ``trace`` is collective, and adds what it takes to the need that it is given. That sets the size
    of the next batch. A batch that is beyond the budget is tried again with fewer saddles.
    """
    size, aim = _FIRST_BATCH, min(_MOST_BYTES, budget_left() // 2)
    while group.any(len(saddles)):
        need = GrowingNeed(what, "Raise the persistence threshold, or run on more nodes.")
        try:
            with group.attempt():
                traced = trace(saddles[:size], need)
        except OverBudgetError:
            if group.all(size == 1):
                raise
            size = max(size // 4, 1)
            continue
        saddles = saddles[size:]
        size = max(1, min(4 * size, size * aim // max(need.size, 1), len(saddles)))
        yield traced
        del traced
