"""The simplified complex's critical points: gathered at each group's root, and numbered there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.grid import Floats
from parablocks.analysis.morse_smale import names
from parablocks.analysis.morse_smale.names import NAMED, Records, records
from parablocks.analysis.morse_smale.pairing import SURVIVOR, persistence
from parablocks.analysis.morse_smale.places import Places
from parablocks.analysis.worklets.compact import Indices
from parablocks.comm import Layout, Merge
from parablocks.comm.errand import joined, rows_by_key
from parablocks.comm.memory import require_memory

# A critical point as its own block knows it. Labels count from 0 in each dimension.
LABELLED = np.dtype([*NAMED.descr, ("label", np.int64), ("persistence", np.float64)])

_BYTES_PER_POINT = 250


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
    values: Floats
    persistence: Floats
    on_boundary: NDArray[np.bool_]
    manifold_sizes: Indices
    groups: NDArray[np.int32]
    is_open: NDArray[np.bool_]


@dataclass(frozen=True)
class Pairs:
    """The pairs of those critical points, by dimension, birth and death."""

    dimensions: NDArray[np.int8]
    births: Floats
    deaths: Floats


class Census:
    """``own[gid][dimension]`` is each block's ``LABELLED``; ``totals`` counts all. Collective."""

    def __init__(
        self,
        layout: Layout,
        merge: Merge,
        survivors: Mapping[int, Records],
        places: Places,
        position_type: np.dtype[Any],
    ) -> None:
        group = self._group = layout.group
        roots = merge.reduce({gid: [own] for gid, own in survivors.items()})
        lengths = [sum(map(len, parts)) for parts in roots.values()]
        groups = np.array([*roots], np.int32).repeat(lengths)
        remedy = "Raise the persistence threshold, or merge only partly."
        require_memory(group, _BYTES_PER_POINT * len(groups), "The complex", remedy)
        found = joined([np.zeros(0, SURVIVOR), *(part for root in roots.values() for part in root)])

        spots, dimensions = names.spots_of(found["name"]), names.dimensions_of(found["name"])
        points, ids = places.locate(places.wrapped(spots), position_type)
        order = np.argsort(ids)
        for key in (groups, dimensions):
            order = (
                order[np.argsort(key[order], kind="stable")] if np.any(key != key[:1]) else order
            )
        found, dimensions, spots = found.take(order), dimensions[order], spots.take(order, axis=0)

        alone = np.isnan(found["partner"])
        is_open = alone & (not merge.schedule.is_complete)
        lifetimes = persistence(found["value"], found["partner"])
        lifetimes[alone & ~is_open] = np.inf
        vertices = np.ravel_multi_index(
            tuple(names.points_of(found["name"]).T), layout.domain.shape
        )
        self.points = CriticalPoints(
            points=points.take(order, axis=0),
            dimensions=dimensions,
            cell_ids=ids[order],
            vertex_ids=np.asarray(vertices, np.int64),
            values=found["value"].copy(),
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
        cells = {"name": found["name"], "value": found["value"], "persistence": lifetimes}
        heard = names.to_owners(layout, records(LABELLED, len(found), label=labels, **cells))
        self.own = {
            gid: [own.compress(kinds == dimension) for dimension in range(4)]
            for gid, own in heard.items()
            for kinds in [names.dimensions_of(own["name"])]
        }

    def pairs(self) -> Pairs:
        births, deaths = self._births["value"], self._births["partner"]
        deaths = np.where(np.isnan(deaths), np.inf, deaths)
        dimensions = names.dimensions_of(self._births["name"])
        order = np.lexsort((deaths, births, dimensions))
        return Pairs(dimensions[order], births[order], deaths[order])

    @perf.phase("sizes")
    def count_members(self, dimension: int, labels: Indices, counts: Indices) -> None:
        """Add this rank's ``counts`` to the manifold sizes of the extrema. Collective."""
        ends = np.cumsum([n[dimension] for _, n in self._roots])
        roots = np.searchsorted(ends, labels, "right")
        shares = {self._roots[roots[r[0]]][0]: (labels[r], counts[r]) for r in rows_by_key(roots)}
        sizes = self.points.manifold_sizes
        np.maximum(sizes, 0, out=sizes)
        for some, amounts in self._group.exchange(shares).values():
            rows = some - self._before[dimension] + self._rows[dimension]
            sizes += np.bincount(rows, amounts, len(sizes)).astype(np.int64)


def _on_boundary(spots: Indices, layout: Layout) -> NDArray[np.bool_]:
    found, domain = np.zeros(len(spots), bool), layout.domain
    for column, points, wraps in zip(spots.T[::-1], domain.shape, domain.periodic, strict=True):
        if points > 1 and not wraps:
            found |= (column == 0) | (column == 2 * points - 2)
    return found
