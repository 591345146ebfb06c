"""Reductions among consecutive ranks, and the tiers that keep a pattern's tables small."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TypeVar

from parablocks.comm.transport import Transport

T = TypeVar("T")

HALVINGS = 5  # of a team in one tier, so that it has up to 32 parts


class Team:
    """``ranks``, of which this is one. All ranks make their teams in one order.

    The methods are collective among the team, whatever other teams do meanwhile.
    """

    def __init__(self, transport: Transport, ranks: range) -> None:
        self.rank, self.ranks = transport.rank, ranks
        self._transport, self._tag = transport, transport.new_tag()

    def parts(self) -> list[range]:
        """The teams of the next tier."""
        parts = [self.ranks]
        for _ in range(HALVINGS):
            parts = [half for part in parts for half in halves(part) if half]
        return parts

    def allreduce(self, value: T, combine: Callable[[T, T], T] = operator.add) -> T:
        return self.scan(value, combine)[1]

    def reduce(self, value: T, combine: Callable[[T, T], T] = operator.add) -> T | None:
        """All values combined, on the first rank."""
        value, parent, _ = self._climb(value, combine)
        self._transport.wait(lambda: self._transport.quiet)
        return value if parent is None else None

    def scan(self, value: T, combine: Callable[[T, T], T] = operator.add) -> tuple[T | None, T]:
        """The lower ranks' values combined, and all ranks'."""
        transport, before = self._transport, None
        value, parent, children = self._climb(value, combine)
        if parent is not None:
            before, value = transport.receive(parent, self._tag)
        for child, between in reversed(children):
            below = between if before is None else combine(before, between)
            transport.send(child, self._tag, (below, value))
        transport.wait(
            lambda: transport.quiet
        )  # the ranks below must not wait out this one's next task
        return before, value

    def _climb(
        self, value: T, combine: Callable[[T, T], T]
    ) -> tuple[T, int | None, list[tuple[int, T]]]:
        """Up a binomial tree. Each child comes with the values from this rank up to it."""
        place, children, reach = self.rank - self.ranks.start, [], 1
        while reach < len(self.ranks) and not place & reach:
            if place + reach < len(self.ranks):
                children.append((self.rank + reach, value))
                value = combine(value, self._transport.receive(self.rank + reach, self._tag))
            reach *= 2
        if place:
            self._transport.send(self.rank - reach, self._tag, value)
        return value, self.rank - reach if place else None, children


def tiers(transport: Transport) -> list[Team]:
    """All ranks, then this rank's part of them, and so on until the parts are single ranks.

    Every rank has as many tiers, so the last may be a team of one.
    """
    teams, ranks = [], range(transport.size)
    for _ in range(0, (transport.size - 1).bit_length(), HALVINGS):
        teams.append(Team(transport, ranks))
        ranks = next(part for part in teams[-1].parts() if transport.rank in part)
    return teams


def halves(ranks: range) -> tuple[range, range]:
    return ranks[: len(ranks) // 2], ranks[len(ranks) // 2 :]
