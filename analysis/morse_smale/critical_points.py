"""The simplified complex's critical points: gathered at each group's root, and numbered there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.morse_smale import addresses
from parablocks.analysis.morse_smale.addresses import CELL_RECORD, Records, concatenate, records
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.pairing import SURVIVOR, Survivors
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.comm import Merge
from parablocks.comm.memory import charge_to_budget, has_budget, require_memory
from parablocks.comm.query import Query, joined
from parablocks.worklets.key_table import NumberTable

# A critical point as its own block knows it. Labels count from 0 in each dimension.
NUMBERED_POINT = np.dtype(
    [*CELL_RECORD.descr, ("label", np.int64), ("persistence", np.float64), ("on_boundary", bool)]
)

# What a critical point takes at the peak, and what it takes from then on at its root and its block.
BYTES_PER_CRITICAL_POINT = 380
_BYTES_KEPT_AT_ROOT, _BYTES_KEPT_AT_BLOCK = 120, 33
BYTES_KEPT = _BYTES_KEPT_AT_ROOT + _BYTES_KEPT_AT_BLOCK


@dataclass(frozen=True)
class CriticalPoints:
    """The critical points on a rank, a row each: by dimension, then by merge group, then by id.

    Attributes:
        points: The centres of the critical cells.
        dimensions: 0 for minima, the data's dimension for maxima, and between for saddles.
        cell_ids: The cells' global ids.
        vertex_ids, values: The id and the value of each cell's highest point.
        persistence: That of the point's pair; infinite if it has none, and NaN if it is open.
        on_boundary: Whether the cell lies in a face of the grid, or in the boundary of the mesh.
        manifold_sizes: The points in an extremum's segment; 0 for saddles, -1 with no segmentation.
        groups: The merge group that the point is in.
        is_open: Whether a partial merge has left the point unpaired.
    """

    points: Array
    dimensions: NDArray[np.int8]
    cell_ids: Indices
    vertex_ids: Indices
    values: Array
    persistence: Floats
    on_boundary: Flags
    manifold_sizes: Indices
    groups: NDArray[np.int32]
    is_open: Flags


class CriticalPointIndex:
    """Gathers and numbers the critical points, and tells each block its own. Collective.

    ``own[gid][dimension]`` is a block's ``NUMBERED_POINT`` records. ``totals`` counts all ranks'.
    ``survivors`` has the records of the ``points``, and ``birth_rows`` those where a pair begins.
    """

    @perf.phase("critical points")
    def __init__(self, gradient: DiscreteGradient, merge: Merge, survivors: Survivors) -> None:
        self._group, codec = gradient.layout.group, gradient.settings.codec
        group = self._group
        if has_budget():  # the merge itself must not go beyond it
            count = group.allreduce(sum(len(part) for own in survivors.values() for part in own))
            require_memory(group, BYTES_PER_CRITICAL_POINT * count, "The complex")
        roots = merge.reduce(survivors)
        lengths = [sum(map(len, parts)) for parts in roots.values()]
        groups = np.array([*roots], np.int32).repeat(lengths)
        remedy = "Raise the persistence threshold, or merge only partly."
        require_memory(group, BYTES_PER_CRITICAL_POINT * len(groups), "The complex", remedy)
        found = concatenate(SURVIVOR, (part for root in roots.values() for part in root))

        dimensions = addresses.dimensions_of(found["address"])
        points, ids, on_boundary = gradient.geometry.places_of(found["address"])
        order = np.argsort(ids)
        for key in (groups, dimensions):
            if np.any(key != key[:1]):
                order = order[np.argsort(key[order], kind="stable")]
        found, dimensions, on_boundary = found.take(order), dimensions[order], on_boundary[order]

        alone = ~found["is_paired"]
        is_open = np.zeros_like(alone) if merge.schedule.is_complete else alone
        lifetimes = codec.persistence(found["value"], found["partner"])
        lifetimes[alone] = np.inf if merge.schedule.is_complete else np.nan
        self.points = CriticalPoints(
            points=points.take(order, axis=0),
            dimensions=dimensions,
            cell_ids=ids[order],
            vertex_ids=gradient.point_ids(found["address"]),
            values=codec.decode(found["value"]),
            persistence=lifetimes,
            on_boundary=on_boundary,
            manifold_sizes=np.full(len(found), -1),
            groups=groups[order],
            is_open=is_open,
        )
        self.survivors, self.birth_rows = found, np.flatnonzero(found["is_birth"] & ~is_open)

        # Labels count through the ranks in order, in each dimension on its own.
        counts = np.bincount(dimensions, minlength=4)
        self._rows = np.cumsum(counts) - counts
        self._roots = group.allreduce([(group.rank, counts)] if len(found) else [])
        self._before = sum((n for rank, n in self._roots if rank < group.rank), np.zeros(4, int))
        self.totals: list[int] = sum((n for _, n in self._roots), np.zeros(4, int)).tolist()
        labels = np.arange(len(found)) + (self._before - self._rows)[dimensions]
        cells = {"address": found["address"], "value": found["value"], "persistence": lifetimes}
        cells |= {"label": labels, "on_boundary": on_boundary}
        heard = gradient.to_owners(records(NUMBERED_POINT, len(found), **cells))
        self.own = {g: _by_dimension(gradient.blocks[g].arranged(own)) for g, own in heard.items()}
        in_blocks = sum(map(len, heard.values()))
        charge_to_budget(_BYTES_KEPT_AT_ROOT * len(found) + _BYTES_KEPT_AT_BLOCK * in_blocks)

    def own_of(self, dimension: int) -> Records:
        """The critical points of one dimension in all of this rank's blocks."""
        return concatenate(NUMBERED_POINT, (own[dimension] for own in self.own.values()))

    def look_up(self, labels: Mapping[int, Indices]) -> dict[int, Indices]:
        """The points that have some labels of each dimension. Collective.

        Each gets a row with its cell id, its encoded value, and whether it is on the boundary.
        """
        tables = {dimension: NumberTable(own) for dimension, own in labels.items()}
        distinct = {dimension: table.distinct for dimension, table in tables.items()}
        query, rows = self._ask({n: labels[n][firsts] for n, firsts in distinct.items()})
        known = self.points.cell_ids, self.survivors["value"], self.points.on_boundary
        answers, found = query.answer(np.column_stack([column[rows] for column in known])), {}
        for dimension, firsts in distinct.items():
            places = np.empty(len(labels[dimension]), np.int32)
            places[firsts] = np.arange(len(firsts))
            found[dimension] = answers.take(places[tables[dimension].firsts], axis=0)
            answers = answers[len(firsts) :]
        return found

    @perf.phase("sizes")
    def count_members(self, labels: Mapping[int, Indices], counts: Indices) -> None:
        """Find the manifold sizes, from the ``counts`` of some labels, end to end. Collective."""
        query, rows = self._ask(labels, counts)
        sizes = self.points.manifold_sizes
        sizes[:] = np.bincount(rows, query.columns[-1], len(sizes))

    def _ask(self, labels: Mapping[int, Indices], *columns: Array) -> tuple[Query, Indices]:
        """Send labels of some dimensions to their points' ranks. Returns the rows asked for."""
        ranks = joined([self._ranks_of(dimension, own) for dimension, own in labels.items()])
        dimensions = np.array([*labels], np.int8).repeat([len(own) for own in labels.values()])
        query = Query(self._group, ranks, dimensions, joined([*labels.values()]), *columns)
        dimensions, heard, *_ = query.columns
        return query, heard + (self._rows - self._before)[dimensions]

    def _ranks_of(self, dimension: int, labels: Indices) -> Indices:
        """Which ranks hold the critical points that have these labels."""
        ends = np.cumsum([counts[dimension] for _, counts in self._roots])
        ranks = np.array([rank for rank, _ in self._roots], np.int64)
        return np.asarray(ranks[np.searchsorted(ends, labels, "right")])


def _by_dimension(cells: Records) -> list[Records]:
    dimensions = addresses.dimensions_of(cells["address"])
    return [cells.compress(dimensions == dimension) for dimension in range(4)]
