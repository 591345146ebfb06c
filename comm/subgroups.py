"""Reductions among consecutive ranks, and the hierarchy that keeps a pattern's tables small.

A reduction is a butterfly of radix 8. In its first round, up to eight neighbouring ranks send each
other their values, and each of them combines all. In the next round up to eight such teams do the
same with their results, and so on. So 8 ranks take one round, and 32,768 take five.

All ranks form the first *tier*. It is split into up to 32 subgroups, and so is each of those.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from parablocks.comm.transport import Transport

T = TypeVar("T")
Combine = Callable[[T, T], T]

HALVINGS = 5  # of a subgroup in one tier, so that it has up to 32 parts

_RADIX = 8


class Subgroup:
    """Consecutive ``ranks``, including this one. All ranks create their subgroups in one order.

    The methods are collective within the subgroup, whatever other subgroups do meanwhile. Values
    are combined in rank order, and in the same brackets on every rank.
    """

    def __init__(self, transport: Transport, ranks: range) -> None:
        self.rank, self.ranks = transport.rank, ranks
        self._transport, self._tag = transport, transport.new_tag()
        self._rounds = _butterfly(ranks, self.rank)

    def parts(self) -> list[range]:
        """The subgroups of the next tier."""
        parts = [self.ranks]
        for _ in range(HALVINGS):
            parts = [half for part in parts for half in halves(part) if half]
        return parts

    def allreduce(self, value: T, combine: Combine[T] = operator.add) -> T:
        """All ranks' values combined, two at a time."""
        return self.summarise(value, functools.partial(functools.reduce, combine))

    def summarise(
        self, value: T, join: Callable[[list[T]], T], shorten: Callable[[T], T] | None = None
    ) -> T:
        """``allreduce`` that joins several values at a time, and may ``shorten`` what it sends."""
        for each in self._rounds:
            value = join(self._values_of_teams(each, shorten(value) if shorten else value))
        return value

    def scan(self, value: T, combine: Combine[T] = operator.add) -> tuple[T | None, T]:
        """The lower ranks' values combined, and all ranks'."""
        lower: list[T] = []
        for each in self._rounds:
            values = self._values_of_teams(each, value)
            lower[:0] = values[: each.own_team]
            value = functools.reduce(combine, values)
        return functools.reduce(combine, lower) if lower else None, value

    def reduce(self, value: T, combine: Combine[T] = operator.add) -> T | None:
        """All values combined, on the first rank. Only the first rank of each team takes part."""
        transport = self._transport
        for each in self._rounds:
            if each.own_team:
                transport.send(each.senders[0], self._tag, value)
                transport.wait_until_quiet()
                return None
            for sender in each.senders:
                value = combine(value, transport.receive(sender, self._tag))
        return value

    def _values_of_teams(self, each: _Round, value: T) -> list[T]:
        """Make one round. ``value`` is that of this rank's team."""
        transport = self._transport
        transport.send_to_each(each.receivers, self._tag, value)
        values = [transport.receive(sender, self._tag) for sender in each.senders]
        values.insert(each.own_team, value)
        transport.wait_until_quiet()  # or the receivers might wait for this rank's next task
        return values


class _Round(NamedTuple):
    """One rank's part in a round. It hears from one member of each other team."""

    own_team: int
    senders: list[int]
    receivers: list[int]


@functools.lru_cache
def _butterfly(ranks: range, rank: int) -> list[_Round]:
    """The rounds of a reduction among ``ranks``, as ``rank`` makes them."""
    if len(ranks) == 1:
        return []
    teams = _teams(ranks)
    number, own = next((n, team) for n, team in enumerate(teams) if rank in team)
    place, others = own.index(rank), [team for team in teams if team != own]
    # Members pair up by their places. The last of a larger team hears from the other's first.
    senders = [team[place % len(team)] for team in others]
    receivers = [member for team in others for member in team[place :: len(own)]]
    return [*_butterfly(own, rank), _Round(number, senders, receivers)]


def _teams(ranks: range) -> list[range]:
    """The teams of the last round: as few as will do without a further round, of even sizes."""
    rounds = 1
    while _RADIX**rounds < len(ranks):
        rounds += 1
    count = next(n for n in range(2, _RADIX + 1) if n**rounds >= len(ranks))
    return [ranks[n * len(ranks) // count : (n + 1) * len(ranks) // count] for n in range(count)]


def tiers(transport: Transport) -> list[Subgroup]:
    """All ranks, then this rank's part of them, and so on until the parts are single ranks.

    Every rank has as many tiers, so the last may be a subgroup of one.
    """
    subgroups, ranks = [], range(transport.size)
    for _ in range(0, (transport.size - 1).bit_length(), HALVINGS):
        subgroups.append(Subgroup(transport, ranks))
        ranks = next(part for part in subgroups[-1].parts() if transport.rank in part)
    return subgroups


def halves(ranks: range) -> tuple[range, range]:
    return ranks[: len(ranks) // 2], ranks[len(ranks) // 2 :]
