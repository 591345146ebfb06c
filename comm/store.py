"""Where a rank's blocks live: in memory, or out of core until it is their turn.

As in DIY, that is not the algorithm's business. It hands what it keeps for a block to ``spill``,
and calls ``load`` when it turns to a block. In memory both do nothing.
"""

from __future__ import annotations

from collections.abc import Iterable

from parablocks.base.types import Array
from parablocks.comm.group import Group
from parablocks.comm.memory import require_memory


class BlockStore:
    """Keeps all blocks in memory. ``io.streaming.spill`` has the store that uses a file."""

    has_halos = False  # whether blocks are stored with their halos, so that none are exchanged

    def spill(self, array: Array, gid: int | None = None) -> Array:
        """An equal array in the store, to use in place of this one. It belongs to block ``gid``."""
        return array

    def load(self, gid: int) -> None:
        """Say that this thread turns to block ``gid``, so that its last block may leave memory."""

    def unload_all(self) -> None:
        """Let all spilled arrays leave memory, also those that belong to no block."""

    def read_back(self, array: Array) -> Array:
        """A spilled array, or a part of one, as an ordinary array."""
        return array

    def turns(self, gids: Iterable[int]) -> list[list[int]]:
        """The blocks in groups, each of which may be worked on as a whole."""
        return [list(gids)]

    def loaded_at_once(self, amounts: Iterable[int]) -> int:
        """Given an amount for each block, the largest sum of those that are loaded together."""
        return sum(amounts)

    def require_room(self, group: Group, size: int, what: str, remedy: str = "") -> None:
        """Refuse unless each rank's store can take ``size`` bytes more. Collective."""
        require_memory(group, size, what, remedy)
