"""A flow on a regular or rectilinear grid, whose cells are the lattice."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from parablocks.analysis.tracing import flows
from parablocks.analysis.tracing.flows import Flow, FlowArrays, Region, Selection, Space, Values
from parablocks.analysis.tracing.sampling import differentiate, interpolate
from parablocks.analysis.tracing.strides import flattened, runs_forward
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import BlockField, Box, InputError
from parablocks.datamodel.cell_frames import GridFrames
from parablocks.datamodel.coordinates import Seam
from parablocks.datamodel.globe import joined_at_seam, over_the_poles
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import array_types
from parablocks.worklets.bits import kernel_type
from parablocks.worklets.trilinear import Strides

_SAME_PLACE = 1e-3  # of a cell


class GridFlow(Flow):
    """A flow on a uniform or a rectilinear grid. Collective.

    Args:
        field: The blocks, whose arrays are (z, y, x, ...) on the points of ``grid``.
        grid: Where the points lie.
        vectors: The name of the array to follow, with 3 components, or 2 in a plane.
        per_cell: Whether a vector holds throughout the cell at whose lowest corner it is stored.
        blanked: The name of an array, stored likewise, that is not 0 in cells without data.
    """

    grid: Grid
    field: BlockField

    def __init__(
        self,
        field: BlockField,
        grid: Grid,
        vectors: str,
        *,
        per_cell: bool = False,
        blanked: str | None = None,
    ) -> None:
        self.field, self.grid, self.per_cell, self.blanked = field, grid, per_cell, blanked
        self.group, self.vectors, self.bounds = field.layout.group, vectors, grid.bounds
        self.types = {n: t for n, t in array_types(field, grid, vectors).items() if n != blanked}
        if grid.flat.all():
            raise InputError("The grid is a single point, so there is nowhere to go.")
        flows.require_traceable(self.types, vectors)

    @property
    def axes(self) -> list[int]:
        return axes_of(self.grid, self.types[self.vectors].shape[0])

    @property
    def seam(self) -> Seam:
        seam = self.metric.system.seam_of(self.grid)
        return Seam.OPEN if self.per_cell and seam is Seam.ONE_CELL else seam

    def seed_region(self, corners: Floats | None) -> Grid | Floats:
        return self.grid if corners is None else self.grid.nearest_in_plane(corners)

    def open_bounds(self) -> Floats:
        z, y, x = self.field.layout.domain.periodic
        wraps = self.grid.basis[:, [x or self.seam is not Seam.OPEN, y, z]].any(axis=1)
        return np.where(wraps, [[-np.inf], [np.inf]], self.bounds)

    def space(self) -> Space:
        return _GridSpace(self)

    def closed(self) -> tuple[BlockField, Grid]:
        """The field and its grid, with the cells that a global grid lacks. Collective."""
        field, grid = self.field, self.grid
        if self.seam is Seam.ONE_CELL:
            field, grid = joined_at_seam(field, grid, self.metric.system)
        if self.seam is not Seam.OPEN and self.metric.are_eastward and not self.per_cell:
            field, grid = over_the_poles(field, grid, self.vectors, self.blanked)
        return field, grid

    def velocities(self) -> Iterable[Array]:
        return (b.cut(b.core).arrays[self.vectors] for b in self.field.blocks.values())


class _GridSpace(Space):
    def __init__(self, flow: GridFlow) -> None:
        field, grid = flow.closed()
        self.layout, self._grid, self._types = field.layout, flow.grid, flow.types
        domain, is_global = self.layout.domain, flow.seam is not Seam.OPEN
        self._frames = GridFrames(grid, domain.periodic[::-1], is_global, flow.per_cell)
        halo = domain.halo(0, True)
        self.regions = {
            gid: _GridRegion(self._frames, flow.vectors, core, domain.around(core, halo))
            for gid, core in self.layout.cores.items()
        }
        units = np.linalg.norm(flow.grid.basis, axis=0)
        axes = zip(flow.grid.ticks, units, strict=True)
        self.spacings = np.array([np.ptp(t) * unit / max(len(t) - 1, 1) for t, unit in axes])
        self.spacing = float(self.spacings[~grid.flat].min())
        self.directions = units[:, None] * np.linalg.inv(flow.grid.basis)
        self.is_even = grid.is_uniform

    def values_of(self, flow: Flow) -> dict[int, Values]:
        if not isinstance(flow, GridFlow):
            raise flows.grid_change_error("it is no longer regular")
        if flow.grid.shape != self._grid.shape:
            before, now = (" x ".join(map(str, g.dimensions)) for g in (self._grid, flow.grid))
            raise flows.grid_change_error(f"it had {before} points, and now has {now}")
        if flow.grid is not self._grid and self._has_moved(flow.grid):
            raise flows.grid_change_error("its points have moved")
        field, _ = flow.closed()
        is_same = field.layout is self.layout  # on all ranks or on none
        if not (is_same or self.layout.group.all(field.layout.cores == self.layout.cores)):
            cores = (block.cut(block.core) for block in field.blocks.values())
            field = BlockField.distribute(self.layout, cores)
        blocks = BlockField(self.layout, field.blocks).with_halo(shared_faces=True).blocks.items()
        return {n: flows.values_in_types(b.arrays, self._types, flow.blanked) for n, b in blocks}

    def _has_moved(self, grid: Grid) -> bool:
        gap = np.abs(grid.edge_points() - self._grid.edge_points()).max()
        return bool(gap > _SAME_PLACE * self._grid.finest)

    def cells_near(self, points: Floats) -> Indices:
        if self.is_even and not self._grid.is_turned:
            return self._frames.cells_near(points)
        finite = np.nan_to_num(points, posinf=0, neginf=0)
        places = np.linalg.inv(self._frames.grid.basis) @ (finite - self._frames.grid.origin).T
        cells = [np.searchsorted(self._frames.ticks(a)[1:-1], places[a], "right") for a in range(3)]
        return np.stack(cells, axis=1)

    def position_type(self) -> DType:
        return self._grid.position_type()


def axes_of(grid: Grid, components: int) -> list[int]:
    """The axis of each component. Two lie in the grid's plane, if that is a principal one."""
    reached = np.flatnonzero(grid.basis[:, ~grid.flat].any(axis=1)).tolist()
    return list(reached if components == len(reached) else range(components))


def along_axes(grid: Grid) -> Floats:
    """The matrix from a move to its steps along a grid's axes. A move off a flat grid is none."""
    basis, flat = grid.basis, grid.flat
    if not flat.any():
        return np.asarray(np.linalg.inv(basis))
    found, spanning = np.zeros((3, 3)), basis[:, ~flat]
    found[~flat] = np.linalg.solve(spanning.T @ spanning, spanning.T)
    return found


@dataclass
class _GridRegion(Region):
    """A block of a grid, whose arrays cover the points ``box``."""

    frames: GridFrames
    vectors: str
    core: Box
    box: Box

    def flow_arrays(self, values: Values, later: Values | None = None) -> FlowArrays:
        frames, frame = self.frames, self.frames.frame(self.core, self.box)
        levels = [level[self.vectors] for level in (values, later) if level]
        blanked = flows.blanked_cells(values, later)
        is_plain = self.samples_as_given(levels[0]) and runs_forward(levels[0])
        is_plain = is_plain and levels[0].strides[2] == 3 * levels[0].itemsize
        if blanked is None and is_plain and levels[0].strides == levels[-1].strides:
            laid_out = list(map(flattened, levels))
        else:
            laid_out = list(map(self._prepared, levels))
        first, frame["cell_strides"] = laid_out[0]
        if not frames.per_cell:
            frame["corner_strides"] = np.where(frames.grid.flat, 0, frame["cell_strides"])

        marks = np.zeros(0 if blanked is None else len(first), np.uint8)
        if blanked is not None:
            marks[:-3:3] = blanked.ravel()
        second, _ = laid_out[-1] if later else (first[:0], None)
        return FlowArrays(frame, frames.table, first, second, marks, None)

    def part(self, core: Box) -> tuple[Region, Selection]:
        box = core.grown((0, 0, 0), (1, 1, 1)) & self.box
        index = box.within(self.box)
        return _GridRegion(self.frames, self.vectors, core, box), Selection(index, index)

    def samples_as_given(self, velocities: Array) -> bool:
        is_plain = velocities.dtype in (np.float32, np.float64) and velocities.shape[3:] == (3,)
        return is_plain and not self.frames.per_cell and not self.frames.grid.flat.any()

    def sampled(self, name: str, array: Array, places: Floats) -> Array:
        per_cell = self.frames.per_cell and name == self.vectors
        if per_cell or array.dtype.kind not in "biuf":
            nearest = places[:, :3] + (0 if per_cell else places[:, 3:] >= 0.5)
            i, j, k = (nearest - self.box.start[::-1]).astype(np.intp).T
            return np.asarray(array[k, j, i])
        found = np.empty((len(places), math.prod(array.shape[3:])))
        interpolate(places, *self._laid_out(array), found)
        return found.reshape(-1, *array.shape[3:])

    def gradients(self, name: str, values: Values, places: Floats) -> Floats:
        array = values[name]
        frames, shape = self.frames, (len(places), math.prod(array.shape[3:]), 3)
        if frames.per_cell and name == self.vectors:
            return np.zeros(shape)
        found, to_ticks = np.empty(shape), along_axes(frames.grid)
        differentiate(places, *self._laid_out(array), frames.table, to_ticks, found)
        return found

    def _laid_out(self, array: Array) -> tuple[Array, int, Strides, Strides]:
        """A point array's memory, the place of point 0, and the strides of cells and of corners."""
        numbers = array.reshape(*array.shape[:3], -1).astype(kernel_type(array.dtype), copy=False)
        values, strides = flattened(numbers)
        start = -sum(map(int.__mul__, self.box.start[::-1], strides))
        return values, start, strides, tuple(np.where(self.frames.grid.flat, 0, strides).tolist())

    def _prepared(self, velocities: Array) -> tuple[Array, tuple[int, ...]]:
        _, ny, nx, _ = velocities.shape
        return padded_triples(self.frames.grid, velocities), (3, 3 * nx, 3 * nx * ny)


def padded_triples(grid: Grid, velocities: Array) -> Array:
    """A flat copy with three components in the grid's plane, and a spare triple at the end."""
    *shape, components = velocities.shape
    dtype = np.float32 if velocities.dtype == np.float32 else np.float64
    values = np.zeros(3 * math.prod(shape) + 3, dtype)
    vectors = values[:-3].reshape(*shape, 3)
    spanning = grid.basis[:, ~grid.flat]
    vectors[..., axes_of(grid, components)] = velocities
    if (is_reached := spanning.any(axis=1)).sum() == spanning.shape[1]:
        vectors[..., ~is_reached] = 0
    else:
        values = values.astype(float)  # what rounding leaves must not carry a line off
        vectors = values[:-3].reshape(*shape, 3)
        onto_plane = spanning @ np.linalg.pinv(spanning)
        vectors[...] = sum(vectors[..., [axis]] * onto_plane[axis] for axis in range(3))
    return values
