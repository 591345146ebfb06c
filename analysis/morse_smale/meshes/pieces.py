"""A rank's piece of a mesh, with all cells at its own points, so that it has their whole stars."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parablocks import perf
from parablocks.analysis.morse_smale.meshes.numbering import global_numbers
from parablocks.analysis.morse_smale.settings import FieldSummary
from parablocks.base.types import Array, Flags, Indices
from parablocks.comm import Group
from parablocks.comm.addresses import ranks_of
from parablocks.comm.query import joined
from parablocks.datamodel import values
from parablocks.datamodel.coordinates import FULL_CIRCLE
from parablocks.datamodel.meshes.batches import Numbers
from parablocks.datamodel.meshes.graph import NeighbourGraph
from parablocks.datamodel.meshes.polytopes import Polytopes, pattern_of, polytopes_of
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.meshes.shared_points import SharedPoints
from parablocks.worklets.key_table import NumberTable

_UNUSED = -1  # the number of a point that no cell has


class PiecePoints(NamedTuple):
    """For each point: its global number, the rank that owns it, its value and its position."""

    numbers: Indices
    owners: Numbers
    values: Array
    positions: Array


@dataclass(frozen=True)
class PieceWithHalo:
    """Points and cells of one ``dimension``. A point may repeat, and cells have its first copy.

    Attributes:
        own: The points that this rank owns.
        by_number: A table from each global number to the first point that has it.
        point_ids: The id that the outputs give each own point, unless that is its global number.
        period: The distance along x after which the mesh repeats, or 0.
        spread: A function that turns results at the own points into ones at all of the rank's
            samples. Its second argument fills those that have none. Collective.
    """

    dimension: int
    points: PiecePoints
    cells: list[Polytopes]
    own: Indices
    by_number: NumberTable
    point_ids: Indices | None
    period: float
    spread: Callable[[Array, float], Array]

    @classmethod
    @perf.phase("piece")
    def of_cells(cls, samples: MeshSamples) -> PieceWithHalo:
        """The polygons or solids of ``samples`` at points, and those that touch them. Collective.

        A point's owner is the lowest rank that has a cell at it.
        """
        group, mesh, shared = samples.group, samples.mesh, samples.joined.shared
        owners = np.where(mesh.points_of(mesh.is_live), np.int32(group.rank), np.int32(group.size))
        shared.combine(owners, np.minimum)
        is_own = owners == group.rank
        is_own[shared.repeats] = False
        own, numbers = np.flatnonzero(is_own), np.full(len(owners), _UNUSED)
        positions = _positions_of(samples)
        numbers[own] = global_numbers(group, positions, own, samples.joined.ids, samples.bounds)
        shared.combine(numbers, np.maximum)

        points = PiecePoints(numbers, owners, samples.values, positions)
        cells = [polytopes_of(mesh, batch) for batch in mesh.batches()]
        parts, count = [points], len(numbers)
        for their_points, their_cells in group.exchange(_for_owners(samples, points)).values():
            cells += [some._replace(points=some.points + np.int32(count)) for some in their_cells]
            parts.append(their_points)
            count += len(their_points.numbers)
        points = PiecePoints._make(map(joined, zip(*parts, strict=True)))

        by_number = NumberTable(points.numbers)
        for n, some in enumerate(cells):
            if len(shared.repeats) or some.points[0, 0] >= len(numbers):
                cells[n] = some._replace(points=by_number.firsts[some.points])
        spread = partial(_spread, shared, own, numbers == _UNUSED)
        ids = np.arange(count) if samples.is_one_piece else samples.joined.ids
        ids = _unless_numbers(group, ids, numbers, own)
        return cls(mesh.dimension, points, cells, own, by_number, ids, _period_of(samples), spread)

    @classmethod
    @perf.phase("piece")
    def of_neighbours(cls, samples: MeshSamples) -> PieceWithHalo:
        """A point for each of the ``samples``, and a segment between each two that are neighbours.

        Collective. Cells are neighbours across their faces, also between the levels of AMR.
        """
        selection = samples.select()
        graph, own = NeighbourGraph(selection), np.arange(len(selection))
        positions, ids = np.ascontiguousarray(selection.positions.T), None
        if samples.joined.ids is not None and not samples.selected.on_cells:
            ids = samples.joined.ids[selection.rows]
        numbers = global_numbers(samples.group, positions, own, ids, samples.bounds)
        numbers, field, positions = (
            np.concatenate([column, graph.halo_values(column)])
            for column in (numbers, samples.values[selection.rows], positions)
        )
        points = PiecePoints(numbers, ranks_of(graph.addresses).astype(np.int32), field, positions)
        ones = np.arange(len(numbers), dtype=np.int32).repeat(np.diff(graph.starts))
        pairs = np.column_stack([ones, graph.lists]).compress(ones < graph.lists, axis=0)
        segments = Polytopes(pairs, pattern_of([[(0, 1)]]))

        def spread(results: Array, missing: float) -> Array:
            out = np.full(len(samples.values), missing, results.dtype)
            selection.spread(results, out)
            return out

        ids = selection.rows if samples.is_one_piece else ids
        ids, by_number = _unless_numbers(samples.group, ids, numbers, own), NumberTable(numbers)
        return cls(1, points, [segments], own, by_number, ids, _period_of(samples), spread)

    def contents(self) -> Iterator[ArrayLike]:
        """All that this rank puts into the gradient and its geometry."""
        yield from (self.dimension, self.period, self.own, *self.points)
        yield () if self.point_ids is None else self.point_ids
        for some in self.cells:
            yield from (some.points, *some.pattern)


def summary_of_mesh(samples: MeshSamples) -> FieldSummary:
    """What the settings need to know of the ``samples``."""
    mesh, field = samples.mesh, samples.values

    def find_range() -> values.Range:
        exists = mesh.is_live if samples.selected.on_cells else mesh.points_of(mesh.is_live)
        return values.finite_range(samples.group, [values.MaskedValues(field, ~exists)])

    dtype = np.dtype((field.dtype, field.shape[1:]))
    return FieldSummary(samples.selected.name, dtype, mesh.dimension, find_range)


def _unless_numbers(
    group: Group, ids: Indices | None, numbers: Indices, own: Indices
) -> Indices | None:
    """The points' ``ids``; or None if the ``own`` ones are their ``numbers``. Collective."""
    return None if ids is None or group.all(np.array_equal(ids[own], numbers[own])) else ids


def _period_of(samples: MeshSamples) -> float:
    is_global = samples.system.is_geographic and np.ptp(samples.bounds[:, 0]) > FULL_CIRCLE / 2
    return FULL_CIRCLE if is_global else 0.0


def _positions_of(samples: MeshSamples) -> Array:
    """In one type on all ranks: float32 only if all points are that. Collective."""
    given = (each.positions(np.zeros(0, np.int64)).dtype for each in samples.mesh.partitions)
    are_short = samples.group.all(all(dtype == np.float32 for dtype in given))
    return np.ascontiguousarray(samples.positions, np.float32 if are_short else np.float64)


def _for_owners(
    samples: MeshSamples, points: PiecePoints
) -> dict[int, tuple[PiecePoints, list[Polytopes]]]:
    """For each other rank, the cells here that have one of its points, and all their points."""
    mesh, group, outgoing = samples.mesh, samples.group, {}
    is_foreign = (points.owners != group.rank) & (points.numbers != _UNUSED)
    if not is_foreign.any():
        return {}
    on_border = np.zeros(mesh.count(on_cells=True), bool)
    for batch in mesh.batches(touching=is_foreign):
        on_border[batch.cells] = True
    for rank in np.unique(points.owners[is_foreign]).tolist():
        cells = [polytopes_of(mesh, b) for b in mesh.batches(on_border, points.owners == rank)]
        if cells:
            used = np.unique(np.concatenate([some.points.ravel() for some in cells]))
            cells = [c._replace(points=used.searchsorted(c.points).astype(np.int32)) for c in cells]
            outgoing[rank] = PiecePoints._make(column[used] for column in points), cells
    return outgoing


def _spread(
    shared: SharedPoints, own: Indices, is_unused: Flags, results: Array, missing: float
) -> Array:
    """Only the owner's copy has any bits set, so joining the bits copies its result to all."""
    out = np.zeros(len(is_unused), results.dtype)
    out[own] = results
    shared.combine(out.view(f"u{out.itemsize}"), np.bitwise_or)
    out[is_unused] = missing
    return out
