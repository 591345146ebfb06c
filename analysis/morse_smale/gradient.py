"""What the later steps need of a discrete gradient. A grid and a mesh each bring their own."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from parablocks.analysis.morse_smale import addresses
from parablocks.analysis.morse_smale.addresses import CELL_RECORD, Records
from parablocks.analysis.morse_smale.cells import CellList, Cells, find_keys
from parablocks.analysis.morse_smale.codes import CELL
from parablocks.analysis.morse_smale.geometry import CellGeometry
from parablocks.analysis.morse_smale.settings import ComplexSettings
from parablocks.base.types import Array, DType, Indices
from parablocks.comm import Layout, Outbox
from parablocks.comm.store import BlockStore
from parablocks.comm.until_idle import deliver

_CELLS_AT_ONCE = 2**15


def slices_of(count: int) -> Iterator[slice]:
    """Parts of a list of cells, so small that what NumPy makes of them stays in the cache."""
    return (slice(start, start + _CELLS_AT_ONCE) for start in range(0, count, _CELLS_AT_ONCE))


def memory_order(keys: Indices) -> Indices:
    """The rows of some keys or cells of a block, in the order in which the block stores those."""
    words = (keys & CELL) << 32 | np.arange(len(keys))
    words.sort()
    return words & 2**32 - 1


class BlockGradient(ABC):
    """One block's cells. Methods that take keys need the block to hold those cells.

    Whatever is kept for the block goes through ``spill``. Using ``cells`` does a ``load``.

    Attributes:
        critical: For each dimension, the critical cells in ascending order.
        shape: That of an array with a result for each own point.
        rows: The first of each run of ``row_length`` own points.
        step_type: The type of what ``cells.step_to`` gives.
        kept_basins: By the nodes' dimension, what ``own_basins`` gave, if the block is kept.
        kept_top_cells: What ``cell_at`` gives for each point, if that is worth keeping; or empty.
    """

    gid: int
    critical: list[CellList]
    shape: tuple[int, ...]
    step_type: DType

    def __init__(self, gid: int, store: BlockStore, settings: ComplexSettings) -> None:
        self.gid, self._store, self._codec, self.critical = gid, store, settings.codec, []
        self.kept_basins: dict[int, tuple[NDArray[np.int32], int]] = {}
        self.kept_top_cells = np.zeros(0, np.int32)

    @property
    @abstractmethod
    def cells(self) -> Cells: ...

    @property
    @abstractmethod
    def values(self) -> Array:
        """The value at each point."""

    @property
    @abstractmethod
    def rows(self) -> Indices: ...

    @property
    @abstractmethod
    def row_length(self) -> int: ...

    @property
    @abstractmethod
    def most_exits(self) -> int:
        """A bound on the ways between own and foreign cells; 0 if the block has no neighbour."""

    @abstractmethod
    def index_count(self, dimension: int) -> int:
        """A bound on the indices of the nodes of a dimension."""

    @abstractmethod
    def slot_count(self, dimension: int) -> int:
        """A bound on what ``cells.slot_of`` gives."""

    @abstractmethod
    def border(self, dimension: int) -> Indices:
        """All own cells of a dimension that have a foreign one beside them, and some others."""

    @abstractmethod
    def tops_of(self, keys: Indices) -> Array:
        """Each cell's highest point."""

    @abstractmethod
    def addresses_of(self, keys: Indices) -> Indices: ...

    @abstractmethod
    def cells_at(self, own: Indices) -> Indices:
        """The cells at some addresses, which must be this block's."""

    @abstractmethod
    def owners_of(self, held: Indices) -> Indices:
        """For the addresses of cells that it holds, the indices by which the layout finds them."""

    @abstractmethod
    def at_own_points(self, results: Array) -> Array:
        """Of ``results`` for all its points, those for the own ones, in the block's ``shape``."""

    @abstractmethod
    def code_places(self, keys: Array) -> Indices:
        """Where the codes of some cells are in ``cells.codes``."""

    @abstractmethod
    def point_addresses(self) -> tuple[Indices, Indices, Indices]:
        """Three tables. A point's address has the bits of an entry of each, the last fastest."""

    @abstractmethod
    def discard_cells(self) -> None:
        """Free the memory that neither ``at_own_points`` nor the geometry needs."""

    @abstractmethod
    def bytes_for_keeping(self) -> int:
        """About how much more memory it takes if it is kept: for copies, and for its basins."""

    @abstractmethod
    def prepare_for_keeping(self) -> None:
        """Stop sharing memory with the caller's arrays, and find what all copies will need."""

    @abstractmethod
    def _copy_matching(self) -> None:
        """Replace the arrays of ``cells`` that simplification changes by copies."""

    def copy(self) -> BlockGradient:
        """A block that can be simplified and used up, while this one stays as it is."""
        other = copy.copy(self)
        other.critical = list(self.critical)
        other._copy_matching()
        return other

    def arranged(self, own: Records) -> Records:
        """Records of own cells that come by their ids, in the order that is quickest to visit."""
        return own

    def ways_for_others(self, ways: Indices) -> Indices:
        """Ways as another block understands them. Negative numbers stay as they are."""
        return ways

    def ways_from_others(self, ways: Indices) -> Indices:
        return ways

    def steps_for_others(self, steps: Array) -> Array:
        """The steps of arcs as the ``CellGeometry`` takes them."""
        return steps

    def load(self) -> None:
        self._store.load(self.gid)

    def spill(self, array: Array) -> Array:
        return self._store.spill(array, self.gid)

    def labels_for_points(self, of_top_cells: Array) -> Array:
        """An array for a label at each point. The labels of own cells must outlast filling it."""
        return np.full(self.index_count(0), -1, np.int32)

    def keys_of(self, cells: CellList) -> Indices:
        keys = np.empty(len(cells), np.int64)
        find_keys(self.cells, cells, keys)
        return keys

    def critical_with(self, dimension: int, bits: int, wanted: int) -> CellList:
        """The critical cells whose codes have, of some ``bits``, just the ``wanted`` ones."""
        cells = self.critical[dimension]
        are_chosen = np.empty(len(cells), bool)
        for some in slices_of(len(cells)):
            are_chosen[some] = self.codes_of(cells[some]) & bits == wanted
        return cells if are_chosen.all() else cells[are_chosen]

    def codes_of(self, keys: Array) -> NDArray[np.uint8]:
        return self.cells.codes.take(self.code_places(keys))

    def values_of(self, keys: Indices) -> Indices:
        """The encoded value at each cell's highest point."""
        return self._codec.encode(self.values.take(self.tops_of(keys)))

    def records_of(self, keys: Indices) -> Records:
        known = {"address": self.addresses_of(keys), "value": self.values_of(keys)}
        return addresses.records(CELL_RECORD, len(keys), **known)

    def send(self, items: Records, outbox: Outbox) -> None:
        """Send items to the owners of their addresses, which are those of cells that it holds."""
        outbox.send_to_owners(items, self.owners_of(items["address"]))


class DiscreteGradient(ABC):
    """The gradient of a field, which has a ``BlockGradient`` for each of this rank's ``blocks``.

    Attributes:
        point_count: The number of points on all ranks.
        is_manifold: Whether no facet lies between more than two cells of the highest dimension.
    """

    geometry: CellGeometry
    point_count: int
    is_manifold: bool

    def __init__(self, layout: Layout, settings: ComplexSettings) -> None:
        self.layout, self.store, self.settings = layout, layout.store, settings
        self.blocks: dict[int, BlockGradient] = {}

    @abstractmethod
    def owners_of(self, cells: Indices) -> Indices:
        """For any addresses, the indices by which the layout finds their blocks. Collective."""

    @abstractmethod
    def point_ids(self, cells: Indices) -> Indices:
        """The global id of the highest point at each address. Collective."""

    def copy(self, settings: ComplexSettings) -> DiscreteGradient:
        """One with copies of the blocks, for ``settings`` with another threshold or other parts."""
        other = copy.copy(self)
        other.settings = settings
        other.blocks = {gid: block.copy() for gid, block in self.blocks.items()}
        return other

    @property
    def reversed_bits(self) -> int:
        """Those of an address that must be flipped, so that equal values sort as their keys do."""
        return self.geometry.point_bits if self.settings.codec.is_reversed else 0

    def to_owners(self, items: Records) -> dict[int, Records]:
        """For each block here, the items of all ranks that address its cells. Collective."""
        return deliver(self.layout, items, self.owners_of(items["address"]))

    def critical_counts(self) -> list[int]:
        """How many critical cells each block has before simplification."""
        return [sum(map(len, block.critical)) for block in self.blocks.values()]
