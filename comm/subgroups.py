"""Reductions among consecutive ranks, and the hierarchy that keeps a pattern's tables small.

All ranks form the first *tier*. It is split into up to 32 subgroups, and so is each of those.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TypeVar

from parablocks.comm.transport import Transport

T = TypeVar("T")
Combine = Callable[[T, T], T]

HALVINGS = 5  # of a subgroup in one tier, so that it has up to 32 parts


class Subgroup:
    """Consecutive ``ranks``, including this one. All ranks create their subgroups in one order.

    The methods are collective within the subgroup, whatever other subgroups do meanwhile.
    """

    def __init__(self, transport: Transport, ranks: range) -> None:
        self.rank, self.ranks = transport.rank, ranks
        self._transport, self._tag = transport, transport.new_tag()

    def parts(self) -> list[range]:
        """The subgroups of the next tier."""
        parts = [self.ranks]
        for _ in range(HALVINGS):
            parts = [half for part in parts for half in halves(part) if half]
        return parts

    def allreduce(self, value: T, combine: Combine[T] = operator.add) -> T:
        return self.scan(value, combine)[1]

    def reduce(self, value: T, combine: Combine[T] = operator.add) -> T | None:
        """All values combined, on the first rank."""
        value, parent, _ = self._reduce_up(value, combine)
        self._transport.wait_until_quiet()
        return value if parent is None else None

    def scan(self, value: T, combine: Combine[T] = operator.add) -> tuple[T | None, T]:
        """The lower ranks' values combined, and all ranks'."""
        transport, before = self._transport, None
        value, parent, children = self._reduce_up(value, combine)
        if parent is not None:
            before, value = transport.receive(parent, self._tag)
        for child, between in reversed(children):
            below = between if before is None else combine(before, between)
            transport.send(child, self._tag, (below, value))
        transport.wait_until_quiet()  # or the children would wait for this rank's next task
        return before, value

    def _reduce_up(
        self, value: T, combine: Combine[T]
    ) -> tuple[T, int | None, list[tuple[int, T]]]:
        """Reduce up a binomial tree. Returns this subtree's value, its parent and its children.

        Each child comes with the combined values of the ranks from this one up to that child.
        """
        place, children, reach = self.rank - self.ranks.start, [], 1
        while reach < len(self.ranks) and not place & reach:
            if place + reach < len(self.ranks):
                children.append((self.rank + reach, value))
                value = combine(value, self._transport.receive(self.rank + reach, self._tag))
            reach *= 2
        if place:
            self._transport.send(self.rank - reach, self._tag, value)
        return value, self.rank - reach if place else None, children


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
