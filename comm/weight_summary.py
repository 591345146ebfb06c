"""A summary of weighted keys that is small enough to send, from which quantiles can be read.

Keys lie in *slots*: those from 0 to 1 are in the first, those from 1 to 2 in the second, and so on.
Each slot is summarised by itself, so one reduction serves several sets of keys.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parablocks.base.types import Floats

_ENTRIES = 256  # in a slot. Each round of a reduction can move a quantile by half an entry


class WeightSummary(NamedTuple):
    """Distinct ascending ``keys``, each with the weight of the keys that it stands for."""

    keys: Floats
    weights: Floats

    @classmethod
    def of(cls, keys: Floats, weights: Floats) -> WeightSummary:
        """The exact summary of keys in any order."""
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        return cls(keys[firsts], np.add.reduceat(weights, firsts))

    @classmethod
    def joined(cls, summaries: list[WeightSummary]) -> WeightSummary:
        """The summary of all that the ``summaries`` stand for."""
        keys, weights = zip(*summaries, strict=True)
        return cls.of(np.concatenate(keys), np.concatenate(weights))

    def limit(self, slot: int, share: float) -> float:
        """The place in ``slot``, from 0 to 1, that has nearest to ``share`` of its weight below."""
        first, stop = np.searchsorted(self.keys, [slot, slot + 1])
        keys = self.keys[first:stop] - slot
        below = np.append(0, np.cumsum(self.weights[first:stop]))
        count = int(np.abs(below - share * below[-1]).argmin())
        if count == 0:
            return 0.0
        return 1.0 if count == len(keys) else float(keys[count - 1] + keys[count]) / 2

    def shortened(self) -> WeightSummary:
        """In the slots that have too many keys, runs of equal weight become their middle keys.

        A slot's first and last key stay, so that a limit can fall just between two ranks' keys.
        """
        slots = self.keys.astype(np.int64)
        is_crowded = np.bincount(slots) > _ENTRIES
        if not is_crowded.any():
            return self
        totals, above = np.bincount(slots, self.weights), np.cumsum(self.weights)
        within_slot = above - self.weights / 2 - (np.cumsum(totals) - totals)[slots]
        runs = np.floor(_ENTRIES * within_slot / np.where(totals > 0, totals, 1)[slots])
        is_end = (np.diff(slots, prepend=-1) != 0) | (np.diff(slots, append=-1) != 0)
        runs[is_end] = -1
        firsts = np.flatnonzero((np.diff(runs, prepend=-1) != 0) | is_end | ~is_crowded[slots])
        lasts = np.append(firsts[1:], len(slots)) - 1
        weights = np.add.reduceat(self.weights, firsts)
        middles = np.searchsorted(above, above[lasts] - weights / 2).clip(firsts, lasts)
        return WeightSummary(self.keys[middles], weights)
