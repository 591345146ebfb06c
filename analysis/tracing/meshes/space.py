"""A flow on a mesh, which the ranks may hold in any pieces.

The lattice is bisected into a box for each rank, following the pieces where they are compact. Each
box gets all cells that reach into it, so only those along the cuts need travel, and the block that
owns a position can always find its cell.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import xxhash

from parablocks import perf
from parablocks.analysis.tracing import flows
from parablocks.analysis.tracing.flows import Flow, FlowArrays, Region, Selection, Space, Values
from parablocks.analysis.tracing.meshes.cell_boxes import (
    CellBoxes,
    IndexLattice,
    bounds_of,
    measure_cells,
)
from parablocks.analysis.tracing.meshes.cells import RECORD, SOURCE
from parablocks.analysis.tracing.meshes.locator import Locator, locator_for
from parablocks.analysis.tracing.meshes.mesh import Mesh
from parablocks.analysis.tracing.meshes.walking import interpolate_in_cells
from parablocks.base.types import Array, DType, Floats, Indices
from parablocks.comm import Box, Decomposition, Group, InputError
from parablocks.comm.adopted import AdoptedLayout
from parablocks.comm.bisection import Bisection
from parablocks.comm.domain import Domain
from parablocks.comm.memory import require_memory
from parablocks.comm.query import joined, send_items
from parablocks.datamodel.cell_frames import lattice_frame
from parablocks.datamodel.precision import TOLERANCE, worst_rounding
from parablocks.worklets.bits import kernel_type

_BYTES_PER_CELL = 300  # with its share of the points, and in the locator
_SAMPLED_CELLS = 2**13  # of a piece, to find the cuts


class MeshFlow(Flow):
    """A flow on a mesh. Collective.

    Args:
        group: The ranks that hold the mesh.
        pieces: This rank's meshes, each with its arrays, which have a row for each point.
        vectors: The name of the array to follow.
        per_cell: Whether the vectors have a row for each cell instead.
        blanked: The name of a cell array that is not 0 where there is no data.
        blocks_per_rank: How many blocks each rank gets.
        allow_inverted: Whether cells may be inside out. Otherwise they are refused.
    """

    def __init__(
        self,
        group: Group,
        pieces: Iterable[tuple[Mesh, Mapping[str, Array]]],
        vectors: str,
        *,
        per_cell: bool = False,
        blanked: str | None = None,
        blocks_per_rank: int = 1,
        allow_inverted: bool = False,
    ) -> None:
        pieces = [(mesh, arrays) for mesh, arrays in pieces if len(mesh.kinds)]
        self.meshes, self.arrays = [mesh for mesh, _ in pieces], [arrays for _, arrays in pieces]
        self.group, self.vectors, self.per_cell, self.blanked = group, vectors, per_cell, blanked
        self.blocks_per_rank, self.allow_inverted = blocks_per_rank, allow_inverted
        self.bounds = bounds_of(group, self.meshes)
        for mesh, arrays in pieces:
            for name, array in arrays.items():
                is_on_cells = name == blanked or (per_cell and name == vectors)
                if len(array) != (rows := len(mesh.kinds if is_on_cells else mesh.points)):
                    raise InputError(f"'{name}' has {len(array)} rows, and needs {rows}.")
        first = next(iter(self.arrays), {})
        here = {n: np.dtype((a.dtype, a.shape[1:])) for n, a in first.items() if n != blanked}
        self.types = group.allreduce(here, lambda a, b: a or b)
        if vectors not in self.types:
            raise InputError(f"The mesh has no array '{vectors}', only {sorted(self.types)}.")
        flows.require_traceable(self.types, vectors)

    def space(self) -> Space:
        options = self.vectors, self.per_cell, self.blocks_per_rank, self.allow_inverted
        key = self.digest, self.types, options
        return self.group.remembered("mesh", key, lambda: _MeshSpace(self))

    @cached_property
    def digest(self) -> list[int]:
        """Hashes of this rank's points and cells."""
        arrays = (array for m in self.meshes for array in (m.points, m.corners, m.kinds))
        return [xxhash.xxh3_64_intdigest(array.data) for array in arrays]

    def velocities(self) -> Iterable[Array]:
        for mesh, arrays in zip(self.meshes, self.arrays, strict=True):
            values, takes_all = arrays[self.vectors], self.per_cell or mesh.is_used.all()
            yield values if takes_all else values.compress(mesh.is_used, axis=0)


class _MeshSpace(Space):
    @perf.phase("partition")
    def __init__(self, flow: MeshFlow) -> None:
        group, self._types, self._bounds = flow.group, flow.types, flow.bounds
        self._digest, self._lattice = flow.digest, IndexLattice.over(flow.bounds)
        count = group.allreduce(own := sum(len(mesh.kinds) for mesh in flow.meshes))
        size = _BYTES_PER_CELL * (count // group.size + own // 2)
        require_memory(group, size, "The cell locator")
        self.spacing = float(np.prod(flow.bounds[1] - flow.bounds[0]) / count) ** (1 / 3)
        cell_boxes = measure_cells(group, flow.meshes, self._lattice)
        self.spacings = self.spacing * _proportions(group, cell_boxes)
        self.directions, self.is_even = np.eye(3), False
        if not flow.allow_inverted:
            _refuse_inverted(group, flow.meshes, cell_boxes, count)

        domain = Domain.of(self._lattice.sizes[::-1])
        home, self._routes = self._gathered(flow, cell_boxes, domain)
        cores = []
        if home.core.size:
            blocks = Decomposition(home.core.shape, flow.blocks_per_rank)
            cores = [blocks.core(n).moved(home.core.start) for n in range(blocks.blocks)]
        self.layout = AdoptedLayout(group, domain, [core for core in cores if core.size])
        parts = {gid: home.part(core) for gid, core in self.layout.cores.items()}
        self.regions = {gid: region for gid, (region, _) in parts.items()}
        self._cuts = {gid: cut for gid, (_, cut) in parts.items()}

    def _gathered(
        self, flow: MeshFlow, cell_boxes: Sequence[CellBoxes], domain: Domain
    ) -> tuple[_MeshRegion, list[tuple[int, int, Selection]]]:
        """This rank's box with its cells; and which rank gets what of which piece here."""
        group, places, weights = flow.group, [np.zeros((0, 3), np.int64)], [np.zeros(0)]
        for boxes, _, _ in cell_boxes:
            size = min(len(boxes), _SAMPLED_CELLS)
            sample = boxes[np.random.default_rng(0).integers(len(boxes), size=size)]
            places.append((sample[:, :3] + sample[:, 3:])[:, ::-1] // 2)
            weights.append(np.full(size, len(boxes) / size))
        bisection = Bisection(group, np.concatenate(places), np.concatenate(weights))

        region_of = partial(_MeshRegion, self._lattice, flow.vectors, flow.per_cell)
        outgoing, routes = [], []
        for number in group.in_step(range(len(cell_boxes))):
            if number is None:
                bisection.touching(places[0], places[0])
                continue
            piece = region_of(domain.box, flow.meshes[number], cell_boxes[number])
            boxes, is_flat, _ = piece.measured
            for rank, rows in bisection.touching(boxes[:, 2::-1], boxes[:, :2:-1]):
                part, cut = piece.of_cells(domain.box, rows[~is_flat[rows]])
                outgoing.append((rank, (part.mesh, part.measured)))
                routes.append((number, rank, cut))
        parts = send_items(group, outgoing)
        none = CellBoxes(np.zeros((0, 6), np.int32), np.zeros(0, bool), np.zeros(0, bool))
        received = [measured for _, measured in parts] or [none]
        measured = CellBoxes._make(map(joined, zip(*received, strict=True)))
        core, mesh = bisection.own_box(domain.box), Mesh.joined([m for m, _ in parts])
        if any(np.may_share_memory(mesh.points, own.points) for own in flow.meshes):
            mesh = replace(mesh, points=mesh.points.copy())  # the space may outlast the input
        return region_of(core, mesh, measured), routes

    def values_of(self, flow: Flow) -> dict[int, Values]:
        if not isinstance(flow, MeshFlow) or flow.digest != self._digest:
            change = "its points, its cells or their split over the ranks differ"
            raise flows.grid_change_error(change)
        pieces = [flows.values_in_types(own, self._types, flow.blanked) for own in flow.arrays]
        outgoing = ((rank, cut.of(pieces[number])) for number, rank, cut in self._routes)
        parts = send_items(flow.group, outgoing)
        arrays = {
            name: joined([part[name] for part in parts] or [np.zeros(0, dtype)])
            for name, dtype in self._types.items()
        }
        masks = [part.blanked for part in parts if part.blanked is not None]
        values = Values(arrays, joined(masks) if masks else None)
        return {gid: cut.of(values) for gid, cut in self._cuts.items()}

    def cells_near(self, points: Floats) -> Indices:
        origin, scale, sizes = self._lattice
        places = (np.nan_to_num(points, posinf=0, neginf=0) - origin) * scale
        return np.asarray(np.clip(places, 0, np.subtract(sizes, 1)), np.int64)

    def position_type(self) -> DType:
        move = worst_rounding(np.asarray(self._bounds)).max()
        return np.dtype(np.float32 if move <= TOLERANCE * self.spacing else np.float64)


@dataclass
class _MeshRegion(Region):
    lattice: IndexLattice
    vectors: str
    per_cell: bool
    core: Box
    mesh: Mesh
    measured: CellBoxes

    def __post_init__(self) -> None:
        self.size = _BYTES_PER_CELL * len(self.mesh.kinds)

    @cached_property
    def locator(self) -> Locator:
        """The locator is built when the first particle comes."""
        return locator_for(self.mesh, self.measured, self.per_cell)

    def flow_arrays(self, values: Values, later: Values | None = None) -> FlowArrays:
        frame = lattice_frame(*self.lattice, self.core)
        blanked = flows.blanked_cells(values, later)
        marks = np.zeros(0, np.uint8) if blanked is None else blanked.view(np.uint8)
        second = _triples(later[self.vectors]) if later else np.zeros(0)
        ticks = np.zeros((3, 0))
        return FlowArrays(frame, ticks, _triples(values[self.vectors]), second, marks, self.locator)

    def part(self, core: Box) -> tuple[Region, Selection]:
        boxes, meets = self.measured.boxes, np.ones(len(self.mesh.kinds), bool)
        for axis in range(3):
            if core.start[axis] > self.core.start[axis]:
                meets &= boxes[:, 5 - axis] >= core.start[axis]
            if core.stop[axis] < self.core.stop[axis]:
                meets &= boxes[:, 2 - axis] < core.stop[axis]
        return self.of_cells(core, np.flatnonzero(meets))

    def of_cells(self, core: Box, cells: Indices) -> tuple[_MeshRegion, Selection]:
        cell_array = self.vectors if self.per_cell else None
        if len(cells) == len(self.mesh.kinds):
            return replace(self, core=core), Selection(slice(None), slice(None), cell_array)
        mesh, points = self.mesh.part(cells)
        measured = CellBoxes._make(column.take(cells, 0) for column in self.measured)
        region = replace(self, core=core, mesh=mesh, measured=measured)
        return region, Selection(points, cells, cell_array)

    def samples_as_given(self, velocities: Array) -> bool:
        return velocities.dtype in (np.float32, np.float64) and velocities.shape[1:] == (3,)

    def sampled(self, name: str, array: Array, places: Floats) -> Array:
        records = self.locator.records
        if self.per_cell and name == self.vectors:
            return np.asarray(array[records[RECORD * places[:, 0].astype(np.intp) + SOURCE]])
        if array.dtype.kind not in "biuf":
            corners = (places[:, 3:] >= 0.5) @ (1, 2, 4)
            return np.asarray(array[records[RECORD * places[:, 0].astype(np.intp) + corners]])
        found = np.empty((len(places), int(np.prod(array.shape[1:]))))
        values = np.require(array, kernel_type(array.dtype), "C").reshape(-1)
        interpolate_in_cells(places, records, values, found)
        return found.reshape(-1, *array.shape[1:])


def _proportions(group: Group, cell_boxes: Sequence[CellBoxes]) -> Floats:
    """The cells' mean extents along x, y and z, scaled to a product of 1. Collective."""
    own = np.zeros(3, np.int64)
    for measured in cell_boxes:
        ends = np.einsum("ij->j", measured.boxes, dtype=np.int64)
        own += ends[3:] - ends[:3] - 2 * len(measured.boxes)  # a box has a margin at each end
    extents = np.maximum(group.allreduce(own), 1).astype(float)
    return np.asarray(extents / extents.prod() ** (1 / 3))


def _triples(vectors: Array) -> Floats:
    spread = vectors if vectors.shape[1] == 3 else np.pad(vectors, ((0, 0), (0, 1)))
    return np.require(spread, float, ["C", "W"]).reshape(-1)


def _refuse_inverted(
    group: Group, meshes: Sequence[Mesh], cell_boxes: Sequence[CellBoxes], cells: int
) -> None:
    """The error names the cell whose middle comes first, so it is the same on any ranks."""
    count, middles = 0, list[list[float]]()
    for mesh, measured in zip(meshes, cell_boxes, strict=True):
        corners = mesh.points[mesh.corners[measured.is_inverted]]
        found = (corners.min(axis=1) + corners.max(axis=1)) / 2
        count, middles = count + len(found), middles + found[np.lexsort(found.T[::-1])[:1]].tolist()
    count, middles = group.allreduce((count, middles), lambda a, b: (a[0] + b[0], a[1] + b[1]))
    if count:
        place = ", ".join(f"{x:g}" for x in min(middles))
        raise InputError(
            f"{count:,} of the mesh's {cells:,} cells {'are' if count > 1 else 'is'} inverted, "
            f"such as the one near ({place}). 'Mesh Quality' shows them by their negative volume. "
            "Repair the mesh, or set AllowInvertedCells."
        )
