"""A flow on AMR. Each place has the vector of the finest level there."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xxhash
from numpy.typing import NDArray

from parablocks import perf
from parablocks.analysis.tracing import flows
from parablocks.analysis.tracing.amr import sampling
from parablocks.analysis.tracing.amr.boxes import VisibleBoxes, VisibleCells
from parablocks.analysis.tracing.amr.tree import tree_over
from parablocks.analysis.tracing.flows import FlowArrays, Selection, Values
from parablocks.analysis.tracing.grids import along_axes, axes_of, padded_triples
from parablocks.analysis.tracing.piece_sampling import step_for
from parablocks.analysis.tracing.pieces import IndexLattice, MeasuredPieces, PieceFlow, PieceRegion
from parablocks.base.types import Array, Floats, Indices
from parablocks.comm import Box, InputError
from parablocks.comm.memory import require_memory
from parablocks.datamodel import ownership
from parablocks.datamodel.amr import Hierarchy
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import FieldTypes, SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.partition import HIDDEN_CELL, HIDDEN_POINT
from parablocks.datamodel.values import mask_name
from parablocks.worklets.addresses import Addressed, addressed
from parablocks.worklets.bits import kernel_type

_BYTES_PER_BOX = 400  # with its description, and in the tree


class AmrFlow(PieceFlow):
    """The flow in a dataset that is AMR. Collective.

    Args:
        dataset: Its patches may lie on any ranks.
        vectors: The array to follow, on the points or on the cells.
        with_others: Whether the other point fields come along, to be sampled on lines.
        periodic: Whether x, y and z wrap round, from one face of the data's box to the other.
        blocks_per_rank: How many blocks each rank gets.
    """

    field_types: FieldTypes

    @perf.phase("input")
    def __init__(
        self,
        dataset: Dataset,
        vectors: SelectedArray,
        with_others: bool,
        periodic: Sequence[bool],
        blocks_per_rank: int,
    ) -> None:
        assert dataset.hierarchy
        self.group, self.vectors, self.blocks_per_rank = (
            dataset.group,
            vectors.name,
            blocks_per_rank,
        )
        self._frame = _Frame.of(dataset.hierarchy, vectors, periodic)
        self.bounds, self.options = self._frame.hull.bounds, (vectors.on_cells, *periodic)
        visible = VisibleCells(dataset)
        self._boxes, partitions = visible.boxes, visible.partitions

        given, self.field_types = dataset.arrays(partitions, vectors, with_others=with_others)
        self.types = {n: np.dtype((t.dtype, t.row_shape)) for n, t in self.field_types.items()}
        flows.require_traceable(self.types, vectors.name)
        size = int(self._boxes.offsets(False)[-1]) * sum(t.itemsize for t in self.types.values())
        require_memory(self.group, size, "The cells of the AMR")
        arrays = {
            name: visible.gathered(
                [own[name] for own in given], name == self._frame.cell_array, dtype
            )
            for name, dtype in self.types.items()
        }
        has_holes = (
            p.has_mark(True, HIDDEN_CELL) or p.has_mark(False, HIDDEN_POINT) for p in partitions
        )
        self.blanked = mask_name(vectors.name) if self.group.any(any(has_holes)) else None
        if self.blanked:
            holes = [ownership.missing(partition, True) for partition in partitions]
            arrays[self.blanked] = visible.gathered(holes, True, np.dtype(bool))
        self.arrays = [arrays]

    @property
    def axes(self) -> list[int]:
        return axes_of(self._frame.cell, self.types[self.vectors].shape[0])

    @property
    def plane(self) -> Grid | None:
        return self._frame.hull if self._frame.cell.flat.any() else None

    def seed_region(self, corners: Floats | None) -> Grid | Floats:
        return self._frame.hull if corners is None else self._frame.hull.nearest_in_plane(corners)

    def open_bounds(self) -> Floats:
        return np.where(self._frame.periods > 0, [[-np.inf], [np.inf]], self.bounds)

    def velocities(self) -> Iterable[Array]:
        return [self.arrays[0][self.vectors]]

    @cached_property
    def digest(self) -> list[int]:
        boxes, levels = self._boxes, self._boxes.levels
        tables = boxes.cells, boxes.sizes, levels.origin, levels.basis, self._frame.ends
        return [xxhash.xxh3_64_intdigest(np.ascontiguousarray(table).data) for table in tables]

    def measured(self, lattice: IndexLattice) -> MeasuredPieces:
        region = _AmrRegion(lattice, self._frame, lattice.domain.box, self._boxes)
        empty, _ = region.of_rows(region.core, np.zeros(0, np.int64))

        # The average cell has the geometric mean of all cells' sizes.
        levels, cells = self._boxes.levels, self._boxes.shapes(True).prod(axis=1)
        counts = self.group.allreduce(np.bincount(self._boxes.level_numbers, cells, len(levels)))
        sizes = np.exp2((counts[:, None] * np.log2(levels.sizes)).sum(axis=0) / counts.sum())
        finest = levels.basis * ~self._frame.cell.flat
        spacings = np.linalg.norm(finest * sizes[::-1], axis=1)
        return MeasuredPieces([region], empty, spacings, self._frame.cell.finest)


@dataclass(frozen=True, eq=False)
class _Frame:
    """What is the same in all regions of a flow. Its axes are in the order i, j, k."""

    cell: Grid  # the first cell of the finest lattice
    ends: Indices  # the start and the stop, on that lattice, of the box round all patches
    coarsest: Indices  # the size of the coarsest cells on it
    periodic: tuple[bool, ...]
    cell_array: str | None  # the name of the vectors, if they are on the cells
    vectors: str

    @classmethod
    def of(cls, hierarchy: Hierarchy, vectors: SelectedArray, periodic: Sequence[bool]) -> _Frame:
        levels, claims = hierarchy.levels, hierarchy.claims.boxes
        if not len(claims):
            raise InputError("The input has only ghost cells. Check what feeds it.")
        cell = replace(
            Grid.uniform(2 - levels.flat[::-1]), origin=levels.origin, basis=levels.basis
        )
        if cell.is_turned and any(periodic):
            raise InputError("Periodic needs AMR whose axes are x, y and z. Switch Periodic off.")
        ends = np.array([claims[:, 0].min(axis=0), claims[:, 1].max(axis=0)])[:, ::-1]
        wraps, name = tuple(cell.wraps(periodic)[::-1]), vectors.name
        return cls(
            cell, ends, levels.sizes[0, ::-1], wraps, name if vectors.on_cells else None, name
        )

    @cached_property
    def hull(self) -> Grid:
        """The box round all patches, as a grid of one cell."""
        origin = self.cell.origin + (self.cell.basis * self.ends[0]).sum(axis=1)
        return replace(self.cell, origin=origin, basis=self.cell.basis * np.ptp(self.ends, axis=0))

    @cached_property
    def periods(self) -> Floats:
        return np.where(self.periodic, np.ptp(self.hull.bounds, axis=0), 0)

    @cached_property
    def slack(self) -> Floats:
        """Seeds are often float32, and one meant for the boundary must not fall off it."""
        rounding = 2 * float(np.finfo(np.float32).eps) * np.abs(self.hull.bounds).max()
        slack = rounding / np.linalg.norm(self.cell.basis, axis=0)
        return np.asarray(np.where(self.cell.flat, slack, np.minimum(slack, self.coarsest / 100)))

    @cached_property
    def fields(self) -> dict[str, object]:
        """Those of the kernel's record that it settles."""
        cell, (low, high) = self.cell, self.ends
        return {
            "origin": cell.origin,
            "to_finest": np.linalg.inv(cell.basis),
            "gradients": along_axes(cell),
            "edges": np.linalg.norm(cell.basis, axis=0) * ~cell.flat,
            "low": low,
            "high": np.where(cell.flat, 0, np.nextafter(high, 0, dtype=float)),
            "slack": np.where(self.periodic, np.inf, self.slack),
            "period": self.periods,
            "per_cell": self.cell_array is not None,
            "is_turned": cell.is_turned,
        }


@dataclass
class _AmrRegion(PieceRegion):
    """Its rows are the boxes of ``cells``."""

    lattice: IndexLattice
    frame: _Frame
    core: Box
    cells: VisibleBoxes

    def __post_init__(self) -> None:
        self.size, self.boxes = _BYTES_PER_BOX * len(self.cells), self._on_lattice()

    @cached_property
    def _descriptions(self) -> Floats:
        return sampling.descriptions_of(self.cells)

    @cached_property
    def _nodes(self) -> Floats:
        return tree_over(self.cells)

    def _on_lattice(self) -> NDArray[np.int32]:
        cell, (origin, scale, _) = self.frame.cell, self.lattice
        ends = self.cells.on_finest[..., ::-1] * ~cell.flat + np.outer((-1, 1), self.frame.slack)
        terms = ends[:, :, None, :] * cell.basis
        low, high = (end(terms, axis=1).sum(axis=2) + cell.origin for end in (np.min, np.max))
        indices = np.floor(np.hstack([(low - origin) * scale - 1, (high - origin) * scale + 1]))
        return np.asarray(indices.clip(-(2**30), 2**30), np.int32)

    def of_rows(self, core: Box, rows: Indices | None) -> tuple[_AmrRegion, Selection]:
        cell_array, cells = self.frame.cell_array, self.cells
        if rows is None or len(rows) == len(cells):
            return replace(self, core=core), Selection(slice(None), slice(None), cell_array)
        cut = Selection(cells.rows_of(rows, False), cells.rows_of(rows, True), cell_array)
        return replace(self, core=core, cells=cells.only(rows)), cut

    def joined(self, core: Box, parts: Sequence[_AmrRegion]) -> _AmrRegion:
        each = [self.cells, *(part.cells for part in parts)]
        levels = np.concatenate([own.level_numbers for own in each])
        cells = VisibleBoxes(self.cells.levels, levels, np.concatenate([own.cells for own in each]))
        return replace(self, core=core, cells=cells)

    def weights(self, rows: Indices) -> Floats:
        return np.asarray(self.cells.shapes(True)[rows].prod(axis=1), float)

    def flow_arrays(self, values: Values, later: Values | None = None) -> FlowArrays:
        arrays, (origin, scale, _) = super().flow_arrays(values, later), self.lattice
        for axis in np.flatnonzero(self.frame.periods):
            low, high = (self.frame.hull.bounds[:, axis] - origin[axis]) * scale
            for name, value in (("low", low), ("high", high), ("period", high - low)):
                arrays.frame[name][axis] = value
        return arrays

    def for_kernel(self, values: Values, later: Values | None) -> Addressed:
        fields = {
            "descriptions": self._descriptions,
            "nodes": self._nodes,
            "velocities": self._triples(values),
            "later": self._triples(later) if later else None,
            "blanked": flows.blanked_cells(values, later),
            "block_origin": self.lattice.origin,
            "block_spacing": 1 / self.lattice.scale,
        }
        record = addressed(sampling.RECORD, self.frame.fields | fields)
        return step_for(sampling.sample_boxes, record, sampling.SCRATCH)

    def _triples(self, values: Values) -> Array:
        vectors = values[self.frame.vectors]
        if self.samples_as_given(vectors):
            return vectors
        return padded_triples(self.frame.cell, vectors)[:-3]

    def samples_as_given(self, velocities: Array) -> bool:
        is_plain = velocities.dtype in (np.float32, np.float64) and velocities.shape[1:] == (3,)
        return is_plain and not self.frame.cell.flat.any()

    def sampled(self, name: str, array: Array, places: Floats) -> Array:
        if name == self.frame.cell_array:
            return np.asarray(array[places[:, 2].astype(np.intp)])
        if array.dtype.kind not in "biuf":
            return np.asarray(array[sampling.nearest_points(places, self._descriptions)])
        found = np.empty((len(places), math.prod(array.shape[1:])))
        sampling.interpolate(places, self._descriptions, _numbers(array), found)
        return found.reshape(-1, *array.shape[1:])

    def gradients(self, name: str, values: Values, places: Floats) -> Floats:
        array = values[name]
        shape = len(places), math.prod(array.shape[1:]), 3
        if name == self.frame.cell_array:
            return np.zeros(shape)
        found, to_finest = np.empty(shape), along_axes(self.frame.cell)
        sampling.differentiate(places, self._descriptions, _numbers(array), to_finest, found)
        return found


def _numbers(array: Array) -> Array:
    return np.require(array, kernel_type(array.dtype), "C").reshape(-1)
