"""A flow on a regular or rectilinear grid, whose cells are the lattice."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parablocks.analysis.tracing import flows
from parablocks.analysis.tracing.flows import Flow, FlowArrays, Region, Selection, Space, Values
from parablocks.analysis.tracing.sampling import interpolate
from parablocks.analysis.tracing.strides import flattened, runs_forward
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import BlockField, Box, InputError
from parablocks.datamodel.coordinates import FULL_CIRCLE, Seam
from parablocks.datamodel.globe import joined_at_seam, over_the_poles
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.values import array_types
from parablocks.worklets.bits import kernel_type

_SAME_PLACE = 1e-3  # of a cell


class GridFlow(Flow):
    """The array ``vectors`` of ``field``, which is (z, y, x, ...) on the points of ``grid``.

    With ``per_cell`` a vector holds throughout the cell whose lowest corner it is stored at.
    ``blanked`` names an array, stored likewise, that is not 0 in the cells that have no data.
    Collective.
    """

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
        return _axes_of(self.grid, self.types[self.vectors].shape[0])

    @property
    def seam(self) -> Seam:
        """Whether it goes round the globe, and how."""
        seam = self.metric.system.seam_of(self.grid)
        return Seam.OPEN if self.per_cell and seam is Seam.ONE_CELL else seam

    @property
    def wraps(self) -> list[bool]:
        """Along which of its x, y and z axes a particle that leaves comes in again."""
        z, y, x = self.field.layout.domain.periodic
        return [x or self.seam is not Seam.OPEN, y, z]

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
        self._cells = _Cells(grid, domain.periodic[::-1], is_global, flow.per_cell, flow.vectors)
        self.regions = {
            gid: _GridRegion(self._cells, core, domain.around(core, domain.halo(0, True)))
            for gid, core in self.layout.cores.items()
        }
        units = np.linalg.norm(flow.grid.basis, axis=0)
        axes = zip(flow.grid.ticks, units, strict=True)
        self.spacings = np.array([np.ptp(t) * unit / max(len(t) - 1, 1) for t, unit in axes])
        self.spacing = float(self.spacings[~grid.flat].min())
        self.directions = units[:, None] * np.linalg.inv(flow.grid.basis)
        self.is_even = grid.is_uniform

    def values_of(self, flow: Flow) -> dict[int, Values]:
        flow = self._alike(flow)
        field, _ = flow.closed()
        if not self.layout.group.all(field.layout.cores == self.layout.cores):
            field = BlockField.distribute(
                self.layout, (b.cut(b.core) for b in field.blocks.values())
            )
        blocks = BlockField(self.layout, field.blocks).with_halo(shared_faces=True).blocks
        return {
            gid: flows.conformed(b.arrays, self._types, flow.blanked) for gid, b in blocks.items()
        }

    def cells_near(self, points: Floats) -> Indices:
        finite = np.nan_to_num(points, posinf=0, neginf=0)
        places = np.linalg.inv(self._cells.grid.basis) @ (finite - self._cells.grid.origin).T
        cells = [np.searchsorted(self._cells.ticks(a)[1:-1], places[a], "right") for a in range(3)]
        return np.stack(cells, axis=1)

    def position_type(self) -> DType:
        return self._grid.position_type()

    def _alike(self, flow: Flow) -> GridFlow:
        if not isinstance(flow, GridFlow):
            raise flows.changed("it is no longer regular")
        if flow.grid.shape != self._grid.shape:
            sizes = (" x ".join(map(str, g.shape[::-1])) for g in (self._grid, flow.grid))
            raise flows.changed("it had {} points, and now has {}".format(*sizes))
        if np.abs(flow.grid.edge_points() - self._edge_points).max() > self._same_place:
            raise flows.changed("its points have moved")
        return flow

    @cached_property
    def _edge_points(self) -> Floats:
        return self._grid.edge_points()

    @cached_property
    def _same_place(self) -> float:
        return _SAME_PLACE * self._grid.finest


def _axes_of(grid: Grid, components: int) -> list[int]:
    """Two components are those of the grid's plane, if it is one of the three principal ones."""
    reached = np.flatnonzero(grid.basis[:, ~grid.flat].any(axis=1)).tolist()
    return list(reached if components == len(reached) else range(components))


@dataclass(frozen=True)
class _Cells:
    """The cells of the whole grid, with those that close its periodic axes. In x, y, z order."""

    grid: Grid
    wraps: tuple[bool, ...]
    is_global: bool
    per_cell: bool
    vectors: str

    def ticks(self, axis: int) -> Floats:
        """The bounds of the cells along an axis."""
        ticks = self.grid.closed_ticks(axis, self.wraps[axis] and not self.per_cell)
        return np.repeat(ticks, 2) if len(ticks) == 1 else ticks

    @cached_property
    def table(self) -> Floats:
        """The ticks, a row for each axis."""
        ticks = [self.ticks(axis) for axis in range(3)]
        return np.array([np.pad(t, (0, max(map(len, ticks)) - len(t))) for t in ticks])

    @cached_property
    def frames(self) -> Array:
        """An array of one frame, with what is the same for all blocks."""
        grid, frames = self.grid, np.zeros(1, flows.FRAME)
        frame, ticks = frames[0], [self.ticks(axis) for axis in range(3)]
        units = np.linalg.norm(grid.basis, axis=0)
        # Seeds are often float32, and one meant for the boundary must not fall off it.
        rounding = 2 * float(np.finfo(np.float32).eps) * np.abs(grid.bounds).max()

        frame["is_uniform"] = grid.is_uniform
        frame["origin"], frame["to_grid"] = grid.origin, np.linalg.inv(grid.basis)
        frame["is_turned"] = grid.is_turned
        frame["edges"] = units * ~grid.flat
        frame["gradients"] = frame["to_grid"] * ~grid.flat[:, None]
        frame["low"], frame["high"] = [t[0] for t in ticks], [t[-1] for t in ticks]
        frame["slack"] = np.where(grid.flat, rounding, min(rounding, grid.finest / 100)) / units
        frame["period"] = (frame["high"] - frame["low"]) * self.wraps
        if self.is_global:  # whatever rounding has done to its spacing
            frame["period"][0], frame["slack"][0] = FULL_CIRCLE / units[0], np.inf
        frame["last_cell"] = [len(t) - 2 for t in ticks]
        return frames

    def prepared(self, velocities: Array) -> tuple[Array, tuple[int, ...]]:
        """A copy with three components in the grid's plane, and a spare element at each end."""
        nz, ny, nx, components = velocities.shape
        dtype = np.float32 if velocities.dtype == np.float32 else np.float64
        values = np.zeros(3 * nx * ny * nz + 2, dtype)
        vectors = values[1:-1].reshape(nz, ny, nx, 3)
        spanning = self.grid.basis[:, ~self.grid.flat]
        reached = np.flatnonzero(spanning.any(axis=1))
        vectors[..., _axes_of(self.grid, components)] = velocities
        if len(reached) == spanning.shape[1]:
            vectors[..., ~spanning.any(axis=1)] = 0
        else:
            values = values.astype(float)  # what rounding leaves must not carry a line off
            vectors = values[1:-1].reshape(nz, ny, nx, 3)
            onto_plane = spanning @ np.linalg.pinv(spanning)
            vectors[...] = sum(vectors[..., [axis]] * onto_plane[axis] for axis in range(3))
        return values, (3, 3 * nx, 3 * nx * ny)


@dataclass
class _GridRegion(Region):
    """Its arrays cover ``box``."""

    cells: _Cells
    core: Box
    box: Box

    def flow_arrays(self, values: Values, later: Values | None) -> FlowArrays:
        cells, frame = self.cells, self.cells.frames.copy()[0]
        frame["first_owned"] = self.core.start[::-1]
        frame["last_owned"] = np.minimum(np.subtract(self.core.stop[::-1], 1), frame["last_cell"])
        frame["first_held"] = self.box.start[::-1]

        levels = [level[cells.vectors] for level in (values, later) if level]
        blanked = flows.blanked_cells(values, later)
        is_plain = self.samples_as_given(levels[0]) and runs_forward(levels[0])
        if blanked is None and is_plain and levels[0].strides == levels[-1].strides:
            laid_out = list(map(flattened, levels))
        else:
            laid_out, frame["start"] = list(map(cells.prepared, levels)), 1
        first, frame["cell_strides"] = laid_out[0]
        frame["corner_strides"] = frame["cell_strides"] * ~cells.grid.flat * (not cells.per_cell)

        marks = np.zeros(0 if blanked is None else len(first), np.uint8)
        if blanked is not None:
            marks[1:-1:3] = blanked.ravel()
        second = laid_out[1][0] if later else first[:0]
        return FlowArrays(frame, cells.table, first, second, marks, None)

    def part(self, core: Box) -> tuple[Region, Selection]:
        box = core.grown((0, 0, 0), (1, 1, 1)) & self.box
        return _GridRegion(self.cells, core, box), Selection(box.within(self.box))

    def samples_as_given(self, velocities: Array) -> bool:
        is_plain = velocities.dtype in (np.float32, np.float64) and velocities.shape[3:] == (3,)
        return is_plain and not self.cells.per_cell and not self.cells.grid.flat.any()

    def sampled(self, name: str, array: Array, places: Floats) -> Array:
        per_cell = self.cells.per_cell and name == self.cells.vectors
        if per_cell or array.dtype.kind not in "biuf":
            nearest = places[:, :3] + (0 if per_cell else places[:, 3:] >= 0.5)
            i, j, k = (nearest - self.box.start[::-1]).astype(np.intp).T
            return np.asarray(array[k, j, i])
        numbers = array.reshape(*array.shape[:3], -1).astype(kernel_type(array.dtype), copy=False)
        values, strides = flattened(numbers)
        start = -sum(map(int.__mul__, self.box.start[::-1], strides))
        corners = tuple(np.multiply(strides, ~self.cells.grid.flat).tolist())
        found = np.empty((len(places), numbers.shape[3]))
        interpolate(places, values, start, strides, corners, found)
        return found.reshape(-1, *array.shape[3:])
