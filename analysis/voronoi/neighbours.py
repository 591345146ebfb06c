"""A list of points for each of several sites."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Flags, Floats, Indices


class Neighbours(NamedTuple):
    """The offsets from site ``n`` to its neighbours are ``offsets[starts[n]:starts[n + 1]]``."""

    starts: Indices
    offsets: Floats

    @classmethod
    def none(cls, sites: int) -> Neighbours:
        return cls(np.zeros(sites + 1, np.int64), np.zeros((0, 3)))

    @classmethod
    def joined(cls, parts: Sequence[tuple[Indices, Neighbours]], sites: int) -> Neighbours:
        """The neighbours of so many ``sites``, from pairs of some of them and their neighbours."""
        owners = np.concatenate([rows.repeat(near.counts) for rows, near in parts])
        offsets = np.concatenate([near.offsets for _, near in parts])
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(sites + 1))
        return cls(starts, offsets.take(order, axis=0))

    @property
    def counts(self) -> Indices:
        return np.diff(self.starts)

    def of_sites(self, sites: Indices) -> Neighbours:
        counts = self.counts[sites]
        starts = np.append(0, np.cumsum(counts))
        rows = np.arange(starts[-1]) + (self.starts[sites] - starts[:-1]).repeat(counts)
        return Neighbours(starts, self.offsets.take(rows, axis=0))

    def differ_from(self, other: Neighbours) -> Flags:
        """For each site, whether the two lists are not the same."""
        differs = self.counts != other.counts
        alike = np.flatnonzero(~differs)
        own, theirs = self.of_sites(alike), other.of_sites(alike)
        rows = np.flatnonzero(own.offsets != theirs.offsets) // 3
        differs[alike[np.searchsorted(own.starts, rows, "right") - 1]] = True
        return np.asarray(differs)
