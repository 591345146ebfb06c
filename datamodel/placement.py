"""Placing the ranks' partitions on one grid, by where they lie. Their extents need not agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import xxhash

from parablocks import perf
from parablocks.base.types import Array, Floats
from parablocks.comm import Box, Group, InputError
from parablocks.comm.adopted import first_hole
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.partition import Partition

SAME_PLACE = 1e-3  # two places that are closer than this part of a cell are the same

_WIDEST_GAP = 1.9  # cells: about room for a layer of points that is missing


class Location(NamedTuple):
    """Where a partition's points lie on the grid, its layers of ghosts aside.

    The grid's array axis ``n`` is the partition's ``axes[n]``, backward if it is in ``flipped``.
    """

    box: Box
    axes: tuple[int, ...] = (0, 1, 2)
    flipped: tuple[int, ...] = ()


@dataclass(frozen=True)
class PlacedPartition:
    """A structured partition on the grid. It gives views of its arrays along the grid's axes."""

    partition: Partition
    location: Location

    @property
    def box(self) -> Box:
        return self.location.box

    @property
    def is_turned(self) -> bool:
        """Whether its axes differ from the grid's, in their order or their direction."""
        return self.location != Location(self.box)

    def point_view(self, values: Array) -> Array:
        """Its point ``values`` over ``box``."""
        return self._view(values, self.partition.shape, self.partition.owned_box)

    def cell_view(self, values: Array) -> Array:
        """Its cell ``values`` over the cells of ``box``."""
        return self._view(values, self.partition.cell_shape, cells_in(self.partition.owned_box))

    def at_lowest_corners(self, values: Array) -> Array:
        """Its cell ``values`` over ``box``, each at its lowest corner. The last layer repeats."""
        cells = self.cell_view(values)
        lacking = [(0, n - have) for n, have in zip(self.box.shape, cells.shape, strict=False)]
        return np.pad(cells, lacking + [(0, 0)] * (cells.ndim - 3), "edge")

    def box_with_ghosts(self, on_cells: bool) -> Box:
        """Where all of its points or cells lie, which may be beyond the grid."""
        shape, owned = self.partition.shape, self.partition.owned_box
        sizes = self.partition.cell_shape if on_cells else shape
        below = [
            shape[axis] - owned.stop[axis] if n in self.location.flipped else owned.start[axis]
            for n, axis in enumerate(self.location.axes)
        ]
        start = np.subtract(self.box.start, below)
        return Box.of((sizes[axis] for axis in self.location.axes), start)

    def view_with_ghosts(self, values: Array, on_cells: bool) -> Array:
        """Its ``values`` over ``box_with_ghosts``."""
        shape = self.partition.cell_shape if on_cells else self.partition.shape
        return self._view(values, shape, Box.of(shape))

    def _view(self, values: Array, shape: tuple[int, ...], wanted: Box) -> Array:
        inside = values.reshape(shape + values.shape[1:])[wanted.within(Box.of(shape))]
        if not self.is_turned:
            return inside
        return np.flip(np.moveaxis(inside, self.location.axes, (0, 1, 2)), self.location.flipped)


class Placement(NamedTuple):
    """The grid that all ranks' partitions fill, and those of this rank that own any of it."""

    grid: Grid
    partitions: list[PlacedPartition]


class NotAGrid(NamedTuple):
    """Why the partitions fill no grid, in a sentence. It is the same on all ranks."""

    reason: str
    lacks_only_pieces: bool = False  # whether they lie on one, and leave a hole in it


_Located = tuple[Grid, list[Location]]
_Ticks = list[Floats]  # the coordinates along z, y and x


@perf.phase("input")
def place(group: Group, partitions: Sequence[Partition]) -> Placement | NotAGrid:
    """Find the grid that all ranks' ``partitions`` fill, if there is one. Collective."""
    allowed = "an image, a rectilinear grid or an axis-aligned structured grid"
    kinds = [partition.kind for partition in partitions if not partition.is_structured]
    reasons = [f"The input is a {kind}, and must be {allowed}." for kind in kinds]
    owners = [each for each in partitions if each.is_structured and each.owned_box.size]
    key = reasons, list(map(_digest, owners))
    found = group.remembered("grid", key, lambda: _locate(group, owners, reasons))
    if isinstance(found, NotAGrid):
        return found
    grid, locations = found
    return Placement(grid, list(map(PlacedPartition, owners, locations)))


def _first_reason(group: Group, reasons: Sequence[str]) -> NotAGrid | None:
    """The first of all ranks' ``reasons``, if any has one. Collective."""
    reason = group.allreduce(reasons[0] if reasons else "", lambda a, b: a or b)
    return NotAGrid(reason) if reason else None


def _digest(partition: Partition) -> tuple[object, ...]:
    """A key that changes with all that a partition's location depends on."""
    grid = partition.grid
    tables = [*grid.ticks, grid.origin, grid.basis] if grid else [partition.positions()]
    digests = (xxhash.xxh3_64_intdigest(np.ascontiguousarray(table).data) for table in tables)
    return partition.owned_box, partition.shape, grid and grid.is_uniform, *digests


def _locate(group: Group, partitions: list[Partition], reasons: list[str]) -> _Located | NotAGrid:
    """Find the grid of the structured ``partitions``, unless a rank has ``reasons`` against one."""
    here = reasons[0] if reasons else "", bool(partitions)
    reason, has_any = group.allreduce(here, lambda a, b: (a[0] or b[0], a[1] or b[1]))
    if reason:
        return NotAGrid(reason)
    if not has_any:
        raise InputError("The input has only ghost cells. Check what feeds it.")
    found = _locate_images(group, partitions) or _locate_by_coordinates(group, partitions)
    if isinstance(found, NotAGrid):
        return found
    grid, locations = found
    hole = first_hole(group, Box.of(grid.shape), [location.box for location in locations])
    if hole is None:
        return found
    where = f"from array index {hole.start} to {hole.stop}"
    return NotAGrid(f"The pieces leave a hole in the grid, {where}.", lacks_only_pieces=True)


class _Lattice(NamedTuple):
    """The position of an image's first point that is no ghost, and the steps from there."""

    origin: Floats
    basis: Floats


class _Span(NamedTuple):
    """The box round some images; the start and the lattice of the lowest; and whether all fit."""

    box: Box
    start: tuple[int, ...]
    lowest: _Lattice
    fits: bool


def _locate_images(group: Group, partitions: list[Partition]) -> _Located | None:
    """If all partitions are images on one lattice, the grid is uniform too."""
    images = [(p.grid, p.owned_box) for p in partitions if p.grid and p.grid.is_uniform]
    lattices = [_Lattice(image.corner_of(owned), image.basis) for image, owned in images]
    here = len(images) == len(partitions), lattices[:1]
    are_images, first = group.allreduce(here, lambda a, b: (a[0] and b[0], a[1] or b[1]))
    if not are_images:
        return None
    spans = [
        _span_on(first[0], lattice, owned.shape)
        for lattice, (_, owned) in zip(lattices, images, strict=True)
    ]
    whole, _, lowest, fits = cast(_Span, group.fold(spans, _merged))
    if not fits:
        return None
    # The lowest partition sets the origin, so that it is the same however the grid is split.
    grid = Grid.on_lattice(whole.shape[::-1], lowest.origin, lowest.basis)
    return grid, [Location(span.box.moved(-start for start in whole.start)) for span in spans]


def _span_on(reference: _Lattice, own: _Lattice, shape: tuple[int, ...]) -> _Span:
    """Where an image of ``shape`` lies on the lattice of another."""
    if own is reference:
        return _Span(Box.of(shape), (0, 0, 0), own, True)
    to_index = np.linalg.inv(reference.basis)
    start = to_index @ (own.origin - reference.origin)
    drift = (to_index @ own.basis - np.eye(3)) * np.subtract(shape[::-1], 1)
    fits = max(np.abs(start - np.rint(start)).max(), np.abs(drift).max()) < SAME_PLACE
    box = Box.of(shape, np.rint(start).astype(int)[::-1].tolist())
    return _Span(box, box.start, own, bool(fits))


def _merged(one: _Span, other: _Span) -> _Span:
    lower = min(one, other, key=lambda span: span.start)
    return lower._replace(box=one.box | other.box, fits=one.fits and other.fits)


def _locate_by_coordinates(group: Group, partitions: list[Partition]) -> _Located | NotAGrid:
    """Put axis-aligned partitions on the rectilinear grid of all their coordinates."""
    aligned, reasons = [], []
    for partition in partitions:
        if found := _aligned(partition):
            aligned.append(found)
        else:
            reasons.append(f"The input is a {partition.kind} not aligned with x, y, z.")
    if obstacle := _first_reason(group, reasons):
        return obstacle

    ticks, slack = _all_ticks(group, [own for _, own in aligned])
    locations = []
    for location, own in aligned:
        start = []
        for axis, name in enumerate("zyx"):
            indices = np.searchsorted(ticks[axis], own[axis] + slack[axis], "right") - 1
            if (np.diff(indices) != 1).any():
                reasons.append(
                    f"The parts of the input do not lie on one grid: their {name} coordinates "
                    f"differ between {own[axis][0]:g} and {own[axis][-1]:g}."
                )
            start.append(int(indices[0]))
        locations.append(location._replace(box=location.box.moved(start)))
    obstacle = _first_reason(group, reasons) or _first_gap(group, ticks, locations)
    return obstacle or (Grid.rectilinear(*ticks[::-1]), locations)


def _all_ticks(group: Group, each: list[_Ticks]) -> tuple[_Ticks, list[float]]:
    """All ranks' distinct z, y and x; and for each axis, by how much two may differ and be one."""
    here = [np.unique(np.concatenate([[], *(own[axis] for own in each)])) for axis in range(3)]
    ticks = group.allreduce(here, lambda a, b: list(map(np.union1d, a, b)))
    gaps = [[np.diff(own[axis]).min(initial=np.inf) for own in each] for axis in range(3)]
    finest = group.allreduce(np.min(gaps, axis=1, initial=np.inf), np.minimum)
    slack = np.where(finest < np.inf, SAME_PLACE * finest, 0.0).tolist()
    for axis in range(3):
        ticks[axis] = ticks[axis][np.diff(ticks[axis], prepend=-np.inf) > slack[axis]]
    return ticks, slack


def _first_gap(group: Group, ticks: _Ticks, locations: list[Location]) -> NotAGrid | None:
    """Partitions that share no face have a cell between them. If it is too wide, it is a gap."""
    here = [np.zeros(len(own) - 1, bool) for own in ticks]
    for box, _, _ in locations:
        for axis in range(3):
            here[axis][box.start[axis] : box.stop[axis] - 1] = True
    everywhere = group.allreduce(here, lambda a, b: list(map(np.logical_or, a, b)))
    for axis, name in enumerate("zyx"):
        spanned, widths = everywhere[axis], np.diff(ticks[axis])
        padded = np.pad(widths, 1)
        beside = np.maximum(padded[:-2], padded[2:])
        for gap in np.flatnonzero(~spanned & (widths > _WIDEST_GAP * beside) & (beside > 0)):
            where = f"from {name} = {ticks[axis][gap]:g} to {ticks[axis][gap + 1]:g}"
            return NotAGrid(f"The parts of the input leave a gap {where}.")
    return None


def _aligned(partition: Partition) -> tuple[Location, _Ticks] | None:
    """A partition turned to ascend in z, y and x, and its ticks; ``None`` if it is oblique."""
    if partition.grid:
        points, (i, j, k) = None, partition.grid.steps()
        edges = [i[0] + (j[0] + k), i[0] + (j + k[0]), i + (j[0] + k[0])]
    else:
        points = partition.positions().reshape(*partition.shape, 3)
        edges = [points[:, 0, 0], points[0, :, 0], points[0, 0, :]]

    # Each long axis takes the coordinate that changes most along it; flat axes take what is left.
    taken = {a: int(np.abs(e[-1] - e[0]).argmax()) for a, e in enumerate(edges) if len(e) > 1}
    spare = (coordinate for coordinate in (2, 1, 0) if coordinate not in taken.values())
    along = [taken[axis] if axis in taken else next(spare) for axis in range(3)]
    lines = [edge[:, c].astype(float) for edge, c in zip(edges, along, strict=True)]
    if len(set(along)) < 3 or not _is_product(points, edges, lines, along):
        return None

    axes, owned = tuple(along.index(coordinate) for coordinate in (2, 1, 0)), partition.owned_box
    own = [lines[axis][owned.start[axis] : owned.stop[axis]] for axis in axes]
    flipped = tuple(n for n, line in enumerate(own) if line[0] > line[-1])
    own = [line[::-1] if n in flipped else line for n, line in enumerate(own)]
    if not partition.grid and any((np.diff(line) <= 0).any() for line in own):
        return None
    Grid.rectilinear(*own[::-1])  # refuses coordinates that repeat or turn back
    return Location(Box.of(map(len, own)), axes, flipped), own


def _is_product(
    points: Array | None, edges: list[Array], lines: list[Floats], along: list[int]
) -> bool:
    """Whether each coordinate depends on its own index alone, up to rounding."""
    gaps = [np.abs(np.diff(line)).min() for line in lines if len(line) > 1]
    slack = SAME_PLACE * min(gaps, default=0)
    for axis, (line, coordinate) in enumerate(zip(lines, along, strict=True)):
        if points is None:
            others = (edge[:, coordinate] for a, edge in enumerate(edges) if a != axis)
            spread = max(np.ptp(values) for values in others)
        else:
            across = tuple(a for a in range(3) if a != axis)
            spread = np.ptp(points[..., coordinate], axis=across).max()
        if not spread <= max(slack, 2 * np.finfo(edges[0].dtype).eps * np.abs(line).max()):
            return False
    return True
