"""Finding the copies that other pieces hold of a piece's points and cells, by where they lie.

Nothing here depends on extents or ids, so the pieces may be datasets of any types.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.threshold import Bits, GridCells, MeshCells
from parablocks.base.types import Array, Flags, Floats, Indices
from parablocks.bridge import datasets, topology
from parablocks.bridge.lattice import SAME_PLACE
from parablocks.comm import Group
from parablocks.comm.bisection import Bisection

# Gives the precedence of some of a piece's points or cells. Of several copies, the least wins.
Precedence = Callable[[Indices], Indices]

_SAMPLED_CELLS = 4096  # from which the length of a piece's shortest edge is estimated
_TICKS = 2**20  # along each axis, on which space is shared out to the ranks


class Geometry:
    """Where the points and cells of one dataset lie. ``geometry_of`` makes one."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.shape = datasets.shape_of(dataset) if datasets.is_structured(dataset) else None

    def cells_touching(self, points: Flags, *, every: bool = False) -> Flags:
        """The cells that have a corner among ``points``, or ``every`` corner."""
        if not (self.dataset.GetNumberOfCells() and points.any()):
            return np.zeros(self.dataset.GetNumberOfCells(), bool)
        cells = self._cells.with_corners_in(Bits.of(points), every=every).mask()
        if every and self.shape is None:
            cells &= np.diff(self._connectivity[0]) > 0  # an empty cell lies nowhere
        return cells

    def points_of(self, cells: Flags) -> Flags:
        """The points that are corners of ``cells``."""
        if not cells.any():
            return np.zeros(self.dataset.GetNumberOfPoints(), bool)
        return self._cells.corners_of(Bits.of(cells)).mask()

    def corners(self, cells: Indices) -> tuple[Indices, Indices]:
        """Where each cell's corners start in the list of all of them, and that list."""
        if self.shape is None:
            offsets, ids = self._connectivity
            sizes = offsets[cells + 1] - offsets[cells]
            starts = np.cumsum(sizes) - sizes
            return starts, ids[np.arange(sizes.sum()) + (offsets[cells] - starts).repeat(sizes)]
        lowest = np.unravel_index(cells, datasets.cell_shape_of(self.dataset))
        one_cell = np.indices(np.minimum(self.shape, 2).tolist()).reshape(3, -1)
        steps = np.asarray(np.ravel_multi_index(tuple(one_cell), self.shape))
        ids = np.ravel_multi_index(lowest, self.shape)[:, None] + steps
        return len(steps) * np.arange(len(cells)), ids.ravel()

    def positions(self, points: Indices) -> Floats:
        return self._positions[points].astype(float)

    def places(self, rows: Indices, on_cells: bool) -> Floats:
        """For each row, the x, y and z of its centre, and its size.

        The size tells a cell from one of another level of refinement that has the same centre.
        """
        if not on_cells or not len(rows):
            return np.column_stack([self.positions(rows), np.zeros(len(rows))])
        starts, ids = self.corners(rows)
        corners = self.positions(ids)
        centres = np.add.reduceat(corners, starts) / np.diff(starts, append=len(ids))[:, None]
        sides = np.maximum.reduceat(corners, starts) - np.minimum.reduceat(corners, starts)
        return np.column_stack([centres, sides.max(axis=1)])

    def rows_within(self, bounds: Floats, on_cells: bool) -> Flags:
        """The points or cells that lie within ``bounds``, and perhaps some more."""
        points = self._points_within(bounds)
        if not on_cells:
            return points
        return self.cells_touching(points, every=True)

    def find(
        self, places: Floats, asker: Outline, on_cells: bool, precedence: Precedence
    ) -> Indices:
        """The row at each of ``places``, or -1. Of coincident rows, the one with precedence."""
        from scipy.spatial import cKDTree  # slow to load

        found = np.full(len(places), -1)
        candidates = np.flatnonzero(self.rows_within(asker.bounds, on_cells))
        # Only points coincide within a piece, as on the axis of a cylinder.
        ranking = np.zeros(len(candidates)) if on_cells else precedence(candidates)
        for level in np.unique(ranking):
            rows, open_ = candidates[ranking == level], np.flatnonzero(found < 0)
            own = self.places(rows, on_cells)
            is_finite = np.isfinite(own).all(axis=1)
            tree = cKDTree(own[is_finite], balanced_tree=False)
            reach = min(self.tolerance, asker.tolerance)
            gaps, nearest = tree.query(places[open_], p=np.inf, distance_upper_bound=reach)
            found[open_[gaps < np.inf]] = rows[is_finite][nearest[gaps < np.inf]]
        return found

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest x, y and z, widened by the tolerance."""
        return np.asarray(np.add(self._tight_bounds, [[-self.tolerance], [self.tolerance]]))

    @cached_property
    def tolerance(self) -> float:
        """Two places that differ by less than this along each axis are the same."""
        rounding = 16 * np.spacing(max(np.abs(self._tight_bounds).max(), 1e-100))
        count = self.dataset.GetNumberOfCells()
        sample = np.random.default_rng(0).integers(max(count, 1), size=min(count, _SAMPLED_CELLS))
        if not count:
            return float(rounding)
        starts, ids = self.corners(sample)
        firsts = starts.repeat(np.diff(starts, append=len(ids)))
        edges = np.abs(self.positions(ids) - self.positions(ids[firsts])).max(axis=1)
        edges = edges[edges > rounding]
        return float(rounding + (SAME_PLACE * edges.min() if len(edges) else 0))

    @cached_property
    def _tight_bounds(self) -> Floats:
        finite = self._positions[np.isfinite(self._positions).all(axis=1)]
        if not len(finite):
            return np.zeros((2, 3))
        return np.array([finite.min(axis=0), finite.max(axis=0)], float)

    def _points_within(self, bounds: Floats) -> Flags:
        inside = np.ones(len(self._positions), bool)
        for along, low, high in zip(self._positions.T, *bounds, strict=True):
            along = along.astype(float, copy=False)
            inside &= (along >= low) & (along <= high)
        return inside

    @cached_property
    def _positions(self) -> NDArray[np.floating[Any]]:
        return datasets.positions(self.dataset)

    @cached_property
    def _connectivity(self) -> topology.Lists:
        return topology.as_numpy(topology.as_unstructured(self.dataset).GetCells())

    @cached_property
    def _cells(self) -> GridCells | MeshCells:
        if self.shape is not None:
            return GridCells(self.shape)
        return MeshCells(*self._connectivity, self.dataset.GetNumberOfPoints())


class _GridGeometry(Geometry):
    """That of an image or a rectilinear grid, whose points are computed instead of stored."""

    def __init__(self, dataset: Any) -> None:
        super().__init__(dataset)
        self._steps = datasets.steps(dataset)
        self._origin: Floats = np.zeros(3)
        self._to_ticks: Array = np.eye(3)
        if dataset.IsA("vtkImageData"):
            self._origin = self.positions(np.zeros(1, np.int64))[0]
            self._to_ticks = np.linalg.pinv(datasets.image_basis(dataset)).T
            self._ticks = [np.arange(len(table), dtype=float) for table in self._steps]
        else:
            self._ticks = datasets.coordinates(dataset)

    def positions(self, points: Indices) -> Floats:
        k, j, i = np.unravel_index(points, datasets.shape_of(self.dataset))
        return np.asarray(self._steps[0][i] + (self._steps[1][j] + self._steps[2][k]))

    def find(
        self, places: Floats, asker: Outline, on_cells: bool, precedence: Precedence
    ) -> Indices:
        indices, sizes = [], []
        for ticks, along in zip(self._ticks, self._in_ticks(places[:, :3]).T, strict=True):
            samples = (ticks[:-1] + ticks[1:]) / 2 if on_cells and len(ticks) > 1 else ticks
            order = np.argsort(samples)
            halfway = (samples[order[:-1]] + samples[order[1:]]) / 2
            indices.append(order[np.searchsorted(halfway, along)])
            sizes.append(len(samples))
        rows = np.ravel_multi_index(indices[::-1], sizes[::-1])
        gaps = np.abs(self.places(rows, on_cells) - places).max(axis=1)
        return np.where(gaps < min(self.tolerance, asker.tolerance), rows, -1)

    @cached_property
    def _tight_bounds(self) -> Floats:
        lows = sum(table.min(axis=0) for table in self._steps)
        return np.array([lows, sum(table.max(axis=0) for table in self._steps)])

    def _points_within(self, bounds: Floats) -> Flags:
        corners = self._in_ticks(np.array(list(itertools.product(*bounds.T))))
        ends = zip(self._ticks, corners.min(axis=0), corners.max(axis=0), strict=True)
        i, j, k = ((ticks >= low) & (ticks <= high) for ticks, low, high in ends)
        return np.ravel(i & (j[:, None] & k[:, None, None]))

    def _in_ticks(self, positions: Floats) -> Floats:
        return np.asarray((positions - self._origin) @ self._to_ticks)


def geometry_of(dataset: Any) -> Geometry:
    if dataset.IsA("vtkImageData") or dataset.IsA("vtkRectilinearGrid"):
        return _GridGeometry(dataset)
    return Geometry(dataset)


class Outline(NamedTuple):
    """What the other ranks know of a piece. ``number`` is its place among its rank's pieces."""

    rank: int
    number: int
    bounds: Floats
    tolerance: float


class Copies(NamedTuple):
    """The ``rows`` of a piece here are also the rows ``their_rows`` of the piece ``holder``."""

    holder: Outline
    rows: Indices
    their_rows: Indices
    their_precedence: Indices

    def only(self, kept: Flags) -> Copies:
        holder, rows, their_rows, their_precedence = self
        return Copies(holder, rows[kept], their_rows[kept], their_precedence[kept])


class Overlaps:
    """This rank's ``pieces``, and the pieces of all ranks that reach into each. Collective."""

    def __init__(self, group: Group, pieces: Sequence[Geometry]) -> None:
        self._group, self._pieces = group, pieces
        self._outlines = [
            Outline(group.rank, number, piece.bounds, piece.tolerance)
            for number, piece in enumerate(pieces)
        ]
        self._neighbours = _neighbours(group, self._outlines)

    def copies(
        self,
        wanted: Sequence[Flags],
        on_cells: bool,
        precedences: Sequence[Precedence],
        wanted_within: Sequence[Flags] = (),
    ) -> list[list[Copies]]:
        """For each piece here, the copies that others have of its ``wanted`` rows. Collective.

        The rows ``wanted_within`` are also looked for in their own piece.
        """
        asked, questions = defaultdict(list), defaultdict(list)
        for own, piece in zip(self._outlines, self._pieces, strict=True):
            searches = [(other, wanted[own.number]) for other in self._neighbours[own.number]]
            if wanted_within:
                searches.append((own, wanted_within[own.number]))
            for other, flags in searches:
                if not flags.any():
                    continue
                rows = np.flatnonzero(flags & piece.rows_within(other.bounds, on_cells))
                if len(rows):
                    asked[other.rank].append((own, other, rows))
                    questions[other.rank].append((own, other.number, piece.places(rows, on_cells)))

        def answer(asker: Outline, number: int, places: Floats) -> tuple[Flags, Indices, Indices]:
            rows = self._pieces[number].find(places, asker, on_cells, precedences[number])
            return rows >= 0, rows[rows >= 0], precedences[number](rows[rows >= 0])

        heard = self._group.exchange(questions)
        answers = {rank: [answer(*each) for each in some] for rank, some in heard.items()}
        found: list[list[Copies]] = [[] for _ in self._pieces]
        for rank, replies in self._group.exchange(answers).items():
            for (own, other, rows), (is_held, *theirs) in zip(asked[rank], replies, strict=True):
                found[own.number].append(Copies(other, rows[is_held], *theirs))
        return found


def _neighbours(group: Group, outlines: list[Outline]) -> list[list[Outline]]:
    """For each piece here, the others whose bounds meet its own, in the order of their ranks.

    Space is shared out to the ranks, and each compares the pieces that reach into its share. So no
    rank hears of all pieces.
    """
    bounds = np.reshape([outline.bounds for outline in outlines], (-1, 2, 3))
    ends = np.min(bounds * [[1], [-1]], axis=0, initial=np.inf)
    low, high = group.allreduce(ends, np.minimum) * [[1], [-1]]
    ticks = ((bounds - low) / (high - low) * _TICKS).astype(np.int64)
    shares = Bisection(group, ticks.sum(axis=1) // 2, np.ones(len(ticks)))
    reached = shares.touching(ticks[:, 0], ticks[:, 1])
    heard = group.exchange({rank: [outlines[n] for n in rows] for rank, rows in reached})

    present = [outline for some in heard.values() for outline in some]
    lows, highs = np.reshape([outline.bounds for outline in present], (-1, 2, 3)).swapaxes(0, 1)
    pairs: dict[int, list[tuple[int, Outline]]] = defaultdict(list)
    for one in present:
        meets = ((lows <= one.bounds[1]) & (highs >= one.bounds[0])).all(axis=1)
        others = (present[n] for n in np.flatnonzero(meets))
        pairs[one.rank] += [(one.number, other) for other in others if other is not one]

    found: list[dict[tuple[int, int], Outline]] = [{} for _ in outlines]
    for number, other in itertools.chain(*group.exchange(pairs).values()):
        found[number][other.rank, other.number] = other
    return [[others[key] for key in sorted(others)] for others in found]
