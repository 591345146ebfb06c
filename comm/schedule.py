"""Which blocks are partners in each round of a reduction. It is arithmetic, and sends nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from parablocks.base.errors import InputError
from parablocks.comm.box import Index

Radices = int | Sequence[int] | None

DEFAULT_RADIX = 8


class Schedule:
    """Rounds in which a lattice of blocks joins into ever fewer groups.

    Level 0 is the blocks, and level ``r`` the groups after ``r`` rounds. Each group is a box of the
    level below, as near to a cube as the counts allow. All are numbered with the last axis fastest.

    Args:
        counts: The number of blocks along each axis.
        radices: A list with the number of members that join in each round. Or one number to aim
            for in each round, with as many rounds as it takes to end in one group. ``None`` aims
            for 8.
    """

    def __init__(self, counts: Sequence[int], radices: Radices = None) -> None:
        self.radices = _checked(math.prod(counts), DEFAULT_RADIX if radices is None else radices)
        self._lattices: list[Index] = [tuple(counts)]
        for radix in self.radices:
            lattice = list(self._lattices[-1])
            for prime in prime_factors(radix):
                divisible = (a for a in reversed(range(len(counts))) if lattice[a] % prime == 0)
                lattice[min(divisible, key=lambda a: counts[a] // lattice[a])] //= prime
            self._lattices.append(tuple(lattice))

    @classmethod
    def complete(cls, ranks: int, radices: Radices = None) -> Schedule:
        """The schedule that joins a row of ``ranks`` blocks, one on each rank, into one group."""
        given = np.array(radices, object)
        if given.ndim and given.prod() != ranks:
            raise InputError(
                f"The radices {given.tolist()} must multiply to the number of ranks, {ranks}, as "
                f"{list(_radices_near(ranks, DEFAULT_RADIX))} do."
            )
        return cls([ranks], radices)

    @property
    def rounds(self) -> int:
        return len(self.radices)

    @property
    def is_complete(self) -> bool:
        """Whether all blocks end in one group."""
        return self.groups(self.rounds) == 1

    def groups(self, level: int) -> int:
        return math.prod(self._lattices[level])

    def parent(self, level: int, number: int) -> int:
        """The group of the next level that group ``number`` of ``level`` joins."""
        place = np.unravel_index(number, self._lattices[level])
        joined = np.floor_divide(place, self._span(level + 1))
        return int(np.ravel_multi_index(tuple(joined), self._lattices[level + 1]))

    def members(self, level: int, number: int) -> list[int]:
        """The groups of the level below that make up this one, in ascending order."""
        corner = np.unravel_index(number, self._lattices[level])
        sides = zip(corner, self._span(level), strict=True)
        places = itertools.product(*(range(at * span, (at + 1) * span) for at, span in sides))
        return [int(np.ravel_multi_index(place, self._lattices[level - 1])) for place in places]

    def partners(self, level: int, block: int) -> list[int]:
        """The blocks that ``block`` swaps with in round ``level``, itself included, in order."""
        found, stride = [block], 1
        lattices = (self._lattices[n][::-1] for n in (0, level - 1, level))
        for count, below, here in zip(*lattices, strict=True):
            side, span = count // below, below // here
            own = block // stride % count // side % span
            found = [other + (n - own) * side * stride for n in range(span) for other in found]
            stride *= count
        return found

    def _span(self, level: int) -> Index:
        below, here = self._lattices[level - 1 : level + 1]
        return tuple(a // b for a, b in zip(below, here, strict=True))


def prime_factors(number: int) -> list[int]:
    """The prime factors of ``number``, the largest first."""
    if number < 2:
        return []
    least = next((n for n in range(2, math.isqrt(number) + 1) if number % n == 0), number)
    return [*prime_factors(number // least), least]


def _checked(blocks: int, radices: int | Sequence[int]) -> tuple[int, ...]:
    if isinstance(radices, int | np.integer):
        if radices < 2:
            raise InputError(f"A target radix must be at least 2, not {radices}.")
        return _radices_near(blocks, int(radices))
    given = np.ravel(np.array(radices, object)).tolist()
    if not all(isinstance(radix, int | np.integer) and radix > 0 for radix in given):
        raise InputError(f"The radices are {given} and must be whole numbers from 1.")
    if blocks % math.prod(given):
        complete = list(_radices_near(blocks, 4)) or [1]
        raise InputError(
            f"The radices {given} multiply to {math.prod(given)}, which does not divide the number "
            f"of blocks, {blocks}. A complete merge would be {complete}."
        )
    return tuple(map(int, given))


def _radices_near(blocks: int, target: int) -> tuple[int, ...]:
    """Few radices that multiply to ``blocks``. Only a prime one is above ``target``."""
    radices: list[int] = []
    for prime in prime_factors(blocks):
        fitting = next((n for n, radix in enumerate(radices) if radix * prime <= target), None)
        if fitting is None:
            radices.append(prime)
        else:
            radices[fitting] *= prime
    return tuple(radices)
