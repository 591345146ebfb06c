"""The discrete gradient of a mesh. Each rank has one block, whose global id is the rank."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.meshes.block import MeshBlock
from parablocks.analysis.morse_smale.meshes.cell_facts import NUMBER_SHIFT
from parablocks.analysis.morse_smale.meshes.geometry import MeshGeometry
from parablocks.analysis.morse_smale.meshes.listing import corner_count
from parablocks.analysis.morse_smale.meshes.pieces import PieceWithHalo
from parablocks.analysis.morse_smale.settings import ComplexSettings
from parablocks.base.types import Indices
from parablocks.comm import Decomposition, Group, Layout, RegularLayout
from parablocks.comm.memory import require_memory
from parablocks.comm.query import Query

_BYTES_PER_CORNER = 40  # of a face of a cell, while the cells are listed


def layout_for(group: Group) -> Layout:
    """A row of blocks, one on each rank. The index of an item is the rank that is to get it."""
    return RegularLayout(group, Decomposition((group.size,), group.size))


class MeshGradient(DiscreteGradient):
    """The gradient on all ranks' pieces. It uses the cells of ``piece`` up. Collective."""

    def __init__(self, layout: Layout, piece: PieceWithHalo, settings: ComplexSettings) -> None:
        super().__init__(layout, settings)
        group = layout.group
        require_memory(group, _BYTES_PER_CORNER * corner_count(piece), "The mesh's edges and faces")
        here = len(piece.own), int(piece.points.numbers.max(initial=0)) + 1
        self.point_count, bound = group.allreduce(here, lambda a, b: (a[0] + b[0], max(a[1], b[1])))
        block = self.blocks[group.rank] = MeshBlock(layout, piece, bound, settings)
        piece.cells.clear()
        self._point_ids, self._by_number = copy.copy(piece.point_ids), piece.by_number
        self.geometry = MeshGeometry(self, block.placed)
        self.is_manifold = not group.any(block.branches)
        perf.count("critical cells", sum(self.critical_counts()))

    @property
    def block(self) -> MeshBlock:
        [block] = self.blocks.values()
        assert isinstance(block, MeshBlock)
        return block

    def copy(self, settings: ComplexSettings) -> DiscreteGradient:
        other = super().copy(settings)
        assert isinstance(other, MeshGradient)
        other.geometry = MeshGeometry(other, other.block.placed)
        return other

    def owners_of(self, cells: Indices) -> Indices:
        """Of the points that a rank does not hold, it asks the directory."""
        group, numbers = self.layout.group, cells >> NUMBER_SHIFT
        if group.size == 1:
            return np.zeros((len(cells), 1), np.int64)
        owners = self.block.known_owners(numbers)
        unknown = np.flatnonzero(owners < 0)
        if group.any(len(unknown)):
            firsts, ranks = self._directory
            query = Query(group, self._keepers_of(numbers[unknown]), numbers[unknown])
            owners[unknown] = query.answer(
                ranks[firsts.searchsorted(query.columns[0], "right") - 1]
            )
        return owners[:, None]

    def point_ids(self, cells: Indices) -> Indices:
        numbers = cells >> NUMBER_SHIFT
        if self._point_ids is None:
            return numbers
        query = Query(self.layout.group, self.owners_of(cells)[:, 0], numbers)
        return query.answer(self._point_ids[self._by_number.find(query.columns[0])])

    def _keepers_of(self, numbers: Indices) -> Indices:
        """The ranks in whose share of the directory some numbers are."""
        return numbers // -(-self.block.placed.bound // self.layout.group.size)

    @cached_property
    def _directory(self) -> tuple[Indices, Indices]:
        """This rank's share: where runs of numbers begin, and the owner of each. Collective."""
        numbers = np.sort(self.block.placed.numbers[self.block.rows])
        keepers = self._keepers_of(numbers)
        is_first = (np.diff(numbers, prepend=-2) > 1) | (np.diff(keepers, prepend=-1) > 0)
        query = Query(self.layout.group, keepers[is_first], numbers[is_first])
        order = np.argsort(query.columns[0])
        return query.columns[0][order], query.senders()[order]
