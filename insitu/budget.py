"""Which work fits into a share of the run. It is arithmetic, so all ranks decide alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar


class Clock(NamedTuple):
    """The seconds of analysis so far, and of the whole run."""

    analysis: float
    run: float

    @property
    def share(self) -> float:
        return self.analysis / self.run if self.run else 0.0


@dataclass(eq=False, kw_only=True)
class Account:
    """The time that one task has taken."""

    runs: int = 0
    spent: float = 0.0
    cost: float = 0.0  # the seconds that its next run is expected to take
    is_owed: bool = False  # it was skipped, and has not run since

    def charge(self, seconds: float) -> None:
        self.runs, self.spent = self.runs + 1, self.spent + seconds
        self.cost, self.is_owed = seconds, False


A = TypeVar("A", bound=Account)


def affordable(share: float, clock: Clock, accounts: Iterable[A]) -> list[A]:
    """The tasks that can run now and leave the analysis within its ``share`` of the run.

    They queue by the time that they will have had, so each gets an equal part, and what one does
    not use goes to the others. None passes one that does not fit: cheap work would starve it.
    """
    granted, planned = [], 0.0
    for account in sorted(accounts, key=lambda account: account.spent + account.cost):
        planned += account.cost
        if clock.analysis + planned > share * (clock.run + planned):
            break
        granted.append(account)
    return granted
