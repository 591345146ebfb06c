"""The one block that a rank has of a mesh."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale.addresses import Records
from parablocks.analysis.morse_smale.cells import find_top_cells
from parablocks.analysis.morse_smale.codes import ABSENT, CELL, CRITICAL
from parablocks.analysis.morse_smale.gradient import BlockGradient, memory_order
from parablocks.analysis.morse_smale.meshes import cell_facts
from parablocks.analysis.morse_smale.meshes.cell_facts import NUMBER_SHIFT, PlacedCells
from parablocks.analysis.morse_smale.meshes.incidences import MASKS, ExplicitComplex
from parablocks.analysis.morse_smale.meshes.listing import list_cells
from parablocks.analysis.morse_smale.meshes.lower_stars import assign_gradient
from parablocks.analysis.morse_smale.meshes.pieces import PieceWithHalo
from parablocks.analysis.morse_smale.order import order_of
from parablocks.analysis.morse_smale.settings import ComplexSettings
from parablocks.base.types import Array, Flags, Indices
from parablocks.comm import Group, Layout
from parablocks.comm.query import Query
from parablocks.datamodel.meshes.batches import Numbers, spans
from parablocks.worklets.key_table import KeyTable
from parablocks.worklets.threads import for_each

_ROW_BITS = 28
_KEPT_BYTES_PER_ROW = 8  # a second code and partner, and for some rows a basin


# An arc's step is a link and the node after it, as the block of that rank numbers them.
STEP = np.dtype([("cells", np.int64), ("rank", np.int64)])


class MeshBlock(BlockGradient):
    """The cells of a ``piece``, whose points' numbers are below ``bound``. Collective."""

    step_type = np.dtype(np.int64)

    def __init__(
        self, layout: Layout, piece: PieceWithHalo, bound: int, settings: ComplexSettings
    ) -> None:
        super().__init__(layout.group.rank, layout.store, settings)
        numbers, self._owners, values, positions = piece.points
        self._values, self._by_number = self._codec.exact(values), piece.by_number
        self._own, self.shape = piece.own, piece.own.shape

        is_missing = self.values != self.values
        self._cells = list_cells(piece, self._order_of_points(numbers, is_missing))
        has_edges = np.diff(self._cells.cofacets[: len(numbers) + 1]) > 0
        if piece.dimension > 1:  # a point whose cells have all collapsed into lines is left out
            is_missing |= ~has_edges
        self._cells.order[:-1][is_missing] = self._cells.order[-1] = ABSENT
        self.placed = PlacedCells(self._cells, numbers, bound, positions, float(piece.period))

        with perf.phase("gradient"):
            assign_gradient(self._cells, self._own)
            self.critical = [self._critical_cells(dimension) for dimension in range(4)]
        self._foreign = self._stars_of(np.flatnonzero((self._owners != self.gid) & has_edges))
        self._learn_places(layout.group)

    @property
    def cells(self) -> ExplicitComplex:
        return self._cells

    @property
    def values(self) -> Array:
        return self._values

    @property
    def rows(self) -> Indices:
        return self._own

    @property
    def row_length(self) -> int:
        return 1

    @property
    def most_exits(self) -> int:
        return len(self._beside_foreign)

    @property
    def branches(self) -> bool:
        """Whether some facet lies between more than two cells of the highest dimension."""
        return bool(self._cofacet_counts().max(initial=0) > 2)

    def index_count(self, dimension: int) -> int:
        count = int(self._cells.stars[dimension, -1])
        return count + 1 if MASKS[dimension] == self._cells.axes else count  # with ``outside``

    def slot_count(self, dimension: int) -> int:
        return self.index_count(dimension)

    def border(self, dimension: int) -> Indices:
        return np.unique(self._beside_foreign[self._beside_foreign & 7 == MASKS[dimension]])

    def tops_of(self, keys: Indices) -> Numbers:
        return self._cells.tops.take(self.code_places(keys))

    def addresses_of(self, keys: Indices) -> Indices:
        found = np.empty(len(keys), np.int64)
        cell_facts.find_addresses(self.placed, np.ascontiguousarray(keys, np.int64), found)
        return found

    def cells_at(self, own: Indices) -> Indices:
        """A mesh's block also finds the foreign cells that it holds."""
        found, tops = np.empty(len(own), np.int64), self._by_number.find(own >> NUMBER_SHIFT)
        cell_facts.find_cells(self._cells, np.ascontiguousarray(own), tops, found)
        return found

    def owners_of(self, held: Indices) -> Indices:
        return self.known_owners(held >> NUMBER_SHIFT)[:, None]

    def known_owners(self, numbers: Indices) -> Indices:
        """The rank that owns the point with each number, or -1 if this block does not hold it."""
        points = self._by_number.find(numbers)
        owners = np.full(len(points), -1)
        owners[points >= 0] = self._owners[points[points >= 0]]
        return owners

    def at_own_points(self, results: Array) -> Array:
        return results[self._own]

    def discard_cells(self) -> None:
        """The geometry needs them."""

    def bytes_for_keeping(self) -> int:
        return _KEPT_BYTES_PER_ROW * len(self._cells.codes) + 2 * self.placed.positions.nbytes

    def prepare_for_keeping(self) -> None:
        self._values = self._values.copy()
        self.placed = self.placed._replace(positions=self.placed.positions.copy())
        _ = self._is_in_boundary  # which is cached
        top_cells = self.kept_top_cells = np.empty(len(self._values), np.int32)
        for_each(find_top_cells, len(self._own), self._cells, self._own, top_cells, grain=2**15)

    def _copy_matching(self) -> None:
        cells = self._cells
        self._cells = cells._replace(codes=cells.codes.copy(), partners=cells.partners.copy())

    def code_places(self, keys: Array) -> Indices:
        return np.asarray(self._cells.firsts.take(keys & 7) + ((keys & CELL) >> 3))

    def point_addresses(self) -> tuple[Indices, Indices, Indices]:
        return np.zeros(1, np.int64), np.zeros(1, np.int64), self.placed.numbers << NUMBER_SHIFT

    def ways_for_others(self, ways: Indices) -> Indices:
        found = ways.copy()
        found[ways >= 0] = self.addresses_of(ways[ways >= 0])
        return found

    def ways_from_others(self, ways: Indices) -> Indices:
        found = ways.copy()
        found[ways >= 0] = self.cells_at(ways[ways >= 0])
        return found

    def steps_for_others(self, steps: Array) -> Array:
        found = np.empty(len(steps), STEP)
        found["cells"], found["rank"] = steps, self.gid
        return found

    def arranged(self, own: Records) -> Records:
        return own.take(memory_order(self.cells_at(own["address"])))

    def centres_of(self, cells: Array) -> tuple[Array, Indices]:
        """The centres of some cells, and their ids."""
        points = np.empty((len(cells), 3), self.placed.positions.dtype)
        given, ids = np.ascontiguousarray(cells, np.int32), np.empty(len(cells), np.int64)
        for_each(cell_facts.find_centres, len(ids), self.placed, given, points, ids, grain=2**14)
        return points, ids

    def on_boundary(self, own: Indices) -> Flags:
        return self._is_in_boundary.take(self.code_places(own))

    def neighbours(self, cells: Indices, upward: bool) -> tuple[Indices, Indices]:
        """The cofacets of ``cells``, or else their facets, end to end; and whose each is."""
        starts = self._cells.cofacets if upward else self._cells.facets
        rows = self.code_places(cells)
        sizes = starts[rows + 1] - starts[rows]
        found = self._cells.lists[spans(starts[rows], sizes)].astype(np.int64)
        return found, np.arange(len(cells)).repeat(sizes)

    def _order_of_points(self, numbers: Indices, is_missing: Flags) -> Numbers:
        """Each point's place by value and then by number. Missing ones come last, by number."""
        by_number = np.sort(numbers << _ROW_BITS | np.arange(len(numbers))) & 2**_ROW_BITS - 1
        in_turn, present = order_of(self.values[by_number]), np.count_nonzero(~is_missing)
        if self._codec.is_reversed:
            in_turn = np.int32(present - 1) - in_turn
        in_turn[is_missing[by_number]] = np.arange(present, len(numbers))
        order = np.empty_like(in_turn)
        order[by_number] = in_turn
        return order

    def _critical_cells(self, dimension: int) -> Numbers:
        if dimension >= len(self._cells.stars):
            return np.zeros(0, np.int32)
        mask, count = MASKS[dimension], self._cells.stars[dimension, -1]
        codes = self._cells.codes[self._cells.firsts[mask] :][:count]
        return (8 * np.flatnonzero(codes >= CRITICAL) + mask).astype(np.int32)

    def _stars_of(self, points: Indices) -> Indices:
        """All cells that it holds of the lower stars of ``points``."""
        each = zip(self._cells.stars, MASKS, strict=False)
        indices = ((spans(s[points], s[points + 1] - s[points]), mask) for s, mask in each)
        return np.concatenate([8 * some + mask for some, mask in indices])

    @cached_property
    def _is_in_boundary(self) -> Flags:
        """For each row, whether it is a facet with one cofacet, or a part of one.

        That is right for the own cells, since the block holds all cells that have an own point.
        """
        mask, found = self._cells.axes >> 1, np.zeros(len(self._cells.codes), bool)
        cells = 8 * np.flatnonzero(self._cofacet_counts() == 1) + mask
        while len(cells):
            found[self.code_places(cells)] = True
            cells, _ = self.neighbours(cells, upward=False)
        return found

    def _cofacet_counts(self) -> Numbers:
        """For each facet of the cells of the highest dimension."""
        first, end = self._cells.firsts[[self._cells.axes >> 1, self._cells.axes]]
        return np.diff(self._cells.cofacets[first : end + 1])

    @cached_property
    def _beside_foreign(self) -> Indices:
        """An own cell for each way from a foreign one."""
        found = np.concatenate([self.neighbours(self._foreign, up)[0] for up in (False, True)])
        return found.compress(self.codes_of(found) != 0)

    def _hashes_of(self, cells: Indices) -> Indices:
        hashes = np.empty(len(cells), np.int64)
        cell_facts.find_hashes(self.placed, cells, hashes)
        return hashes

    @perf.phase("addresses")
    def _learn_places(self, group: Group) -> None:
        """Ask the owners of foreign cells for their places in their whole stars. Collective."""
        foreign = self._foreign[self._foreign & 7 != 0]
        tops, places = self.tops_of(foreign), self._cells.places
        ranks = self._owners[tops].astype(np.int64)
        query = Query(group, ranks, self.placed.numbers[tops], self._hashes_of(foreign))
        numbers, hashes = query.columns
        own = self._stars_of(np.unique(self._by_number.find(numbers)))
        own = own[own & 7 != 0]
        asked = own[KeyTable(self._hashes_of(own)).find(hashes)]
        places[self.code_places(foreign)] = query.answer(places[self.code_places(asked)])
