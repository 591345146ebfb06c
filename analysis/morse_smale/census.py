"""The simplified complex's critical points: gathered at each group's root, and numbered there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.levels import Levels
from parablocks.analysis.morse_smale.names import NAMED, Records, records
from parablocks.analysis.morse_smale.pairing import SURVIVOR
from parablocks.analysis.morse_smale.places import Places
from parablocks.base.types import Array, DType, Flags, Floats, Indices
from parablocks.comm import Layout, Merge
from parablocks.comm.memory import charge_to_budget, require_memory
from parablocks.comm.query import Query, joined

# A critical point as its own block knows it. Labels count from 0 in each dimension.
LABELLED = np.dtype([*NAMED.descr, ("label", np.int64), ("persistence", np.float64)])

# What a critical point takes at the peak, and what it takes from then on at its root and its block.
BYTES_PER_CRITICAL_POINT = 320
_BYTES_KEPT_AT_ROOT, _BYTES_KEPT_AT_BLOCK = 90, 32
BYTES_KEPT = _BYTES_KEPT_AT_ROOT + _BYTES_KEPT_AT_BLOCK


@dataclass(frozen=True)
class CriticalPoints:
    """Those of the groups whose root is this rank: by dimension, then by group, then by id.

    ``vertex_ids`` are the cells' highest points. ``manifold_sizes`` counts the points in an
    extremum's segment; it is 0 for saddles, and -1 without a segmentation. ``is_open`` marks those
    that a partial merge has left unpaired, whose ``persistence`` is NaN.
    """

    points: NDArray[np.floating[Any]]
    dimensions: NDArray[np.int8]
    cell_ids: Indices
    vertex_ids: Indices
    values: Array
    persistence: Floats
    on_boundary: Flags
    manifold_sizes: Indices
    groups: NDArray[np.int32]
    is_open: Flags


@dataclass(frozen=True)
class Pairs:
    """The pairs of those critical points, by dimension, birth and death.

    A class that never dies has an infinite ``persistence``, and its death is ``Levels.never``.
    """

    dimensions: NDArray[np.int8]
    births: Array
    deaths: Array
    persistence: Floats


class Census:
    """``own[gid][dimension]`` is each block's ``LABELLED``; ``totals`` counts all. Collective."""

    def __init__(
        self,
        layout: Layout,
        merge: Merge,
        survivors: Mapping[int, list[Records]],
        places: Places,
        position_type: DType,
        levels: Levels,
    ) -> None:
        self._levels = levels
        group = self._group = layout.group
        roots = merge.reduce(survivors)
        lengths = [sum(map(len, parts)) for parts in roots.values()]
        groups = np.array([*roots], np.int32).repeat(lengths)
        remedy = "Raise the persistence threshold, or merge only partly."
        require_memory(group, BYTES_PER_CRITICAL_POINT * len(groups), "The complex", remedy)
        found = joined([np.zeros(0, SURVIVOR), *(part for root in roots.values() for part in root)])

        spots, dimensions = names.spots_of(found["name"]), names.dimensions_of(found["name"])
        points, ids = places.locate(places.wrapped(spots), position_type)
        order = np.argsort(ids)
        for key in (groups, dimensions):
            order = (
                order[np.argsort(key[order], kind="stable")] if np.any(key != key[:1]) else order
            )
        found, dimensions, spots = found.take(order), dimensions[order], spots.take(order, axis=0)

        alone = ~found["is_paired"]
        is_open = alone & (not merge.schedule.is_complete)
        lifetimes = levels.persistence(found["level"], found["partner"])
        lifetimes[alone] = np.inf if merge.schedule.is_complete else np.nan
        vertices = np.ravel_multi_index(
            tuple(names.points_of(found["name"]).T), layout.domain.shape
        )
        self.points = CriticalPoints(
            points=points.take(order, axis=0),
            dimensions=dimensions,
            cell_ids=ids[order],
            vertex_ids=np.asarray(vertices, np.int64),
            values=levels.values(found["level"]),
            persistence=lifetimes,
            on_boundary=_on_boundary(spots, layout),
            manifold_sizes=np.full(len(found), -1),
            groups=groups[order],
            is_open=is_open,
        )
        self._births = found[found["is_birth"] & ~is_open]

        counts = np.bincount(dimensions, minlength=4)
        self._rows = np.cumsum(counts) - counts
        self._roots = group.allreduce([(group.rank, counts)] if len(found) else [])
        self._before = sum((n for rank, n in self._roots if rank < group.rank), np.zeros(4, int))
        self.totals: list[int] = sum((n for _, n in self._roots), np.zeros(4, int)).tolist()
        labels = np.arange(len(found)) + (self._before - self._rows)[dimensions]
        cells = {"name": found["name"], "level": found["level"], "persistence": lifetimes}
        heard = names.to_owners(layout, records(LABELLED, len(found), label=labels, **cells))
        self.own = {
            gid: [own.compress(kinds == dimension) for dimension in range(4)]
            for gid, own in heard.items()
            for kinds in [names.dimensions_of(own["name"])]
        }
        charge_to_budget(
            _BYTES_KEPT_AT_ROOT * len(found) + _BYTES_KEPT_AT_BLOCK * sum(map(len, heard.values()))
        )

    def pairs(self) -> Pairs:
        levels, found = self._levels, self._births
        births, deaths = levels.values(found["level"]), levels.values(found["partner"])
        lifetimes = levels.persistence(found["level"], found["partner"])
        deaths[~found["is_paired"]], lifetimes[~found["is_paired"]] = levels.never, np.inf
        dimensions = names.dimensions_of(found["name"])
        order = np.lexsort((lifetimes, deaths, births, dimensions))
        return Pairs(dimensions[order], births[order], deaths[order], lifetimes[order])

    def look_up(self, dimension: int, labels: Indices) -> tuple[Indices, Indices]:
        """The cell id and the level of the critical point that has each label. Collective."""
        distinct, places = np.unique(labels, return_inverse=True)
        query = Query(self._group, self._ranks_of(dimension, distinct), distinct)
        rows = self._rows_of(dimension, query.columns[0])
        known = self.points.cell_ids[rows], self._levels.of(self.points.values[rows])
        answers = query.answer(np.stack(known, axis=1))
        return answers[places, 0], answers[places, 1]

    @perf.phase("sizes")
    def count_members(self, dimension: int, labels: Indices, counts: Indices) -> None:
        """Add this rank's ``counts`` to the manifold sizes of the extrema. Collective."""
        query = Query(self._group, self._ranks_of(dimension, labels), labels, counts)
        heard, amounts = query.columns
        sizes = self.points.manifold_sizes
        np.maximum(sizes, 0, out=sizes)
        sizes += np.bincount(self._rows_of(dimension, heard), amounts, len(sizes)).astype(np.int64)

    def _ranks_of(self, dimension: int, labels: Indices) -> Indices:
        """Which ranks hold the critical points that have these labels."""
        ends = np.cumsum([counts[dimension] for _, counts in self._roots])
        ranks = np.array([rank for rank, _ in self._roots], np.int64)
        return np.asarray(ranks[np.searchsorted(ends, labels, "right")])

    def _rows_of(self, dimension: int, labels: Indices) -> Indices:
        """Where the critical points that have these labels are in ``points``."""
        return np.asarray(labels - self._before[dimension] + self._rows[dimension])


def _on_boundary(spots: Indices, layout: Layout) -> Flags:
    found, domain = np.zeros(len(spots), bool), layout.domain
    for column, points, wraps in zip(spots.T[::-1], domain.shape, domain.periodic, strict=True):
        if points > 1 and not wraps:
            found |= (column == 0) | (column == 2 * points - 2)
    return found
