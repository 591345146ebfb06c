"""A dataset that is spread over the ranks. Every filter gets its input as one."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.datamodel import amr, cell_types, ghosts
from parablocks.datamodel.amr import Hierarchy
from parablocks.datamodel.fields import FieldTypes, SelectedArray, common_fields
from parablocks.datamodel.mesh_cells import MeshCells
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.placement import NotAGrid, Placement, place


class Dataset:
    """All ranks' partitions as one whole, with their ghosts settled. Collective.

    This rank may have no ``partitions``. The ghosts of the fields ``names``, by default of all, get
    their owners' values. Those that are simply cropped away, such as whole layers round a grid, are
    left as they are, unless the caller ``keeps_ghosts``.

    ``hierarchy`` is ``None`` unless the partitions are the patches of AMR. Then their marks leave
    each place in one cell, which is of the finest level there.
    """

    def __init__(
        self,
        group: Group,
        partitions: Sequence[Partition],
        names: Collection[str] | None = None,
        *,
        keeps_ghosts: bool = False,
    ) -> None:
        self.group = group
        self.partitions = list(partitions)
        self.hierarchy: Hierarchy | None = None
        has_levels = any(each.stated_level is not None for each in partitions)
        here = ghosts.are_in_doubt(group, partitions, keeps_ghosts), has_levels
        are_in_doubt, is_amr = group.allreduce(here, lambda a, b: (a[0] or b[0], a[1] or b[1]))
        if are_in_doubt:
            self.partitions = ghosts.settle(group, partitions, names, keeps_ghosts)
        if is_amr:
            self.partitions, self.hierarchy = amr.settle(group, self.partitions)

    def with_partitions(self, partitions: Sequence[Partition]) -> Dataset:
        """This dataset with other coordinates or fields in its ``partitions``, and equal marks."""
        other = copy.copy(self)
        other.partitions = list(partitions)
        vars(other).pop("_placement", None)
        return other

    @property
    def is_grid(self) -> bool:
        """Whether the partitions fill one uniform or rectilinear grid. Collective at first."""
        return isinstance(self._placement, Placement)

    @property
    def has_mismatched_grids(self) -> bool:
        """Whether it is AMR, or other grids whose cells may not meet face to face. Collective."""
        if isinstance(self._placement, Placement) or self._placement.lacks_only_pieces:
            return False
        return self.group.all(all(each.grid is not None for each in self.partitions))

    def on_grid(self) -> Placement:
        """That grid, and where the partitions lie on it. Refuses any other data. Collective."""
        if isinstance(self._placement, NotAGrid):
            raise InputError(f"{self._placement.reason} Apply 'Resample To Image' first.")
        return self._placement

    def cell_types(self) -> set[int]:
        """The types of all ranks' cells, empty ones aside. Collective."""
        here: set[int] = set()
        for cells in (partition.cells for partition in self.partitions):
            if isinstance(cells, MeshCells):
                here.update(np.flatnonzero(np.bincount(cells.types)).tolist())
            else:
                here.add(cell_types.BY_CORNERS[cells.corner_count])
        return self.group.allreduce(here, set.union) - {cell_types.EMPTY}

    def arrays(
        self, partitions: Sequence[Partition], selected: SelectedArray | None, *, with_others: bool
    ) -> tuple[list[dict[str, Array]], FieldTypes]:
        """Some fields' values in each of ``partitions``, and their types on all ranks. Collective.

        All must have the ``selected`` field, with at least one number among them. ``with_others``
        adds the point fields that all have. Beside a selected one those are for interpolating, so
        ids are then left out.
        """
        fields = []
        for partition in partitions:
            own = partition.fields(on_cells=False) if with_others else {}
            if selected:
                own = {name: field for name, field in own.items() if not field.is_identifier}
                own[selected.name] = partition.required(selected)
            fields.append(own)
        if selected:
            selected.require_numbers(self.group, (own[selected.name].values for own in fields))
        return common_fields(self.group, fields)

    @cached_property
    def _placement(self) -> Placement | NotAGrid:
        if self.hierarchy and len(self.hierarchy.levels) > 1:
            return NotAGrid(f"The input is AMR with {len(self.hierarchy.levels)} levels.")
        return place(self.group, self.partitions)
