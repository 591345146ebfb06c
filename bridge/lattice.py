"""Placing the ranks' datasets on one grid, by where they lie. Their extents need not agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xxhash
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks.base.errors import NotOneGridError
from parablocks.base.types import Array, Floats
from parablocks.bridge import arrays, datasets
from parablocks.comm import Box, Group, InputError
from parablocks.datamodel.grid import Grid

_RESAMPLE = "Apply 'Resample To Image' first."

# Two places that are closer than this part of a cell are the same.
SAME_PLACE = 1e-3
_GAP = 1.9  # cells: about room for a layer of points that is missing


@dataclass(frozen=True)
class Part:
    """A structured dataset on the grid.

    ``owned`` is its points without ghost layers, in its own indices from 0, and ``box`` is where
    they lie on the grid. The grid's array axis ``n`` is the dataset's ``axes[n]``, run backward if
    it is in ``flipped``.
    """

    dataset: Any
    owned: Box
    box: Box
    axes: tuple[int, ...] = (0, 1, 2)
    flipped: tuple[int, ...] = ()

    def on_points(self, values: Array) -> Array:
        """A view of the dataset's point values that covers ``box``."""
        return self._turned(values, datasets.shape_of(self.dataset), self.owned)

    def in_cells(self, values: Array) -> Array:
        """A view of the dataset's cell values that covers the cells of ``box``."""
        owned = Box.of(_cells_between(self.owned.shape), self.owned.start)
        return self._turned(values, _cells_between(datasets.shape_of(self.dataset)), owned)

    def on_cells(self, values: Array) -> Array:
        """Cell values over ``box``, each at its cell's lowest corner; the last layer repeats."""
        cells = self.in_cells(values)
        missing = [(0, n - have) for n, have in zip(self.box.shape, cells.shape, strict=False)]
        return np.pad(cells, missing + [(0, 0)] * (cells.ndim - 3), "edge")

    def with_ghosts(self, on_cells: bool) -> Box:
        """Where all of the dataset's points or cells lie, which may be beyond the grid."""
        shape = datasets.shape_of(self.dataset)
        sizes = _cells_between(shape) if on_cells else shape
        below = [
            shape[axis] - self.owned.stop[axis] if n in self.flipped else self.owned.start[axis]
            for n, axis in enumerate(self.axes)
        ]
        return Box.of((sizes[axis] for axis in self.axes), np.subtract(self.box.start, below))

    def whole_view(self, values: Array, on_cells: bool) -> Array:
        """A view of the dataset's values that covers ``with_ghosts``."""
        shape = datasets.shape_of(self.dataset)
        shape = _cells_between(shape) if on_cells else shape
        return self._turned(values, shape, Box.of(shape))

    def _turned(self, values: Array, shape: tuple[int, ...], owned: Box) -> Array:
        inside = values.reshape(shape + values.shape[1:])[owned.within(Box.of(shape))]
        return np.flip(np.moveaxis(inside, self.axes, (0, 1, 2)), self.flipped)


def place(group: Group, grids: Sequence[Any]) -> tuple[Grid, list[Part]]:
    """The grid that all ranks' datasets lie on, and this rank's parts of it. Collective."""
    for grid in grids:
        if not datasets.is_structured(grid):
            raise InputError(
                f"The input is a {grid.GetClassName()}, and must be an image, a rectilinear grid "
                f"or an axis-aligned structured grid. {_RESAMPLE}"
            )
    owned = ((grid, owned_points(grid)) for grid in grids)
    parts = [Part(grid, box, box) for grid, box in owned if box.size]
    if not group.any(parts):
        raise InputError("The input has only ghost cells. Check what feeds it.")

    def anew() -> tuple[Grid, list[Part]]:
        are_images = group.all(all(p.dataset.IsA("vtkImageData") for p in parts))
        found = _place_evenly(group, parts) if are_images else None
        whole, placed = found or _place_by_coordinates(group, parts)
        return whole, [replace(part, dataset=None) for part in placed]

    grid, placed = group.remembered("lattice", list(map(_geometry, parts)), anew)
    return grid, [replace(p, dataset=part.dataset) for p, part in zip(placed, parts, strict=True)]


def _geometry(part: Part) -> tuple[object, ...]:
    """All that a part's place depends on."""
    grid = part.dataset
    is_curved = grid.IsA("vtkStructuredGrid")
    tables = [datasets.positions(grid)] if is_curved else datasets.steps(grid)
    digests = (xxhash.xxh3_64_intdigest(np.ascontiguousarray(table).data) for table in tables)
    basis = datasets.image_basis(grid).tobytes() if grid.IsA("vtkImageData") else None
    return part.owned, datasets.shape_of(grid), basis, *digests


def _cells_between(points: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(max(n - 1, 1) for n in points)


def owned_points(grid: Any) -> Box:
    """The box round what is no ghost. A simulation's ghost values may be out of date."""
    shape = datasets.shape_of(grid)
    ghosts = arrays.flags(grid.GetCellData(), vtkDataSetAttributes.DUPLICATECELL)
    if ghosts is None:
        return Box.of(shape)
    cells = datasets.box_round(~ghosts.reshape(_cells_between(shape)))
    return cells.grown((0, 0, 0), (1, 1, 1)) & Box.of(shape) if cells.size else cells


def _place_evenly(group: Group, parts: list[Part]) -> tuple[Grid, list[Part]] | None:
    """Images on one lattice; ``None`` if they are not."""
    frames = [_frame(part) for part in parts]
    reference = group.allreduce(frames[:1], lambda a, b: a or b)[0]
    to_index = np.linalg.inv(reference.basis)
    starts, fits = [], True
    for frame in frames:
        start = to_index @ (frame.origin - reference.origin)
        drift = (to_index @ frame.basis - np.eye(3)) * np.subtract(frame.shape[::-1], 1)
        fits &= max(np.abs(start - np.rint(start)).max(), np.abs(drift).max()) < SAME_PLACE
        starts.append(np.rint(start).astype(int)[::-1].tolist())
    if not group.all(fits):
        return None

    # The lowest part sets the origin, so that it is the same however the grid is split.
    boxes = [Box.of(part.owned.shape, start) for part, start in zip(parts, starts, strict=True)]
    here = [(box, box.start, frame) for box, frame in zip(boxes, frames, strict=True)]
    [(whole, _, lowest)] = group.allreduce(_spanned(here), lambda a, b: _spanned(a + b))
    grid = replace(Grid.uniform(whole.shape[::-1]), origin=lowest.origin, basis=lowest.basis)
    shift = [-start for start in whole.start]
    return grid, [replace(p, box=box.moved(shift)) for p, box in zip(parts, boxes, strict=True)]


def _spanned(entries: list[tuple[Box, Any, Grid]]) -> list[tuple[Box, Any, Grid]]:
    """One entry for all: the box round theirs, and the start and frame of the lowest."""
    if not entries:
        return []
    whole, start, frame = min(entries, key=lambda entry: entry[1])
    for box, _, _ in entries:
        whole |= box
    return [(whole, start, frame)]


def _frame(part: Part) -> Grid:
    """The owned points of an image, as a grid of their own."""
    image = part.dataset
    first = zip(datasets.steps(image), part.owned.start[::-1], strict=True)
    i, j, k = (table[index] for table, index in first)
    direction = image.GetDirectionMatrix().GetData()
    return Grid.uniform(part.owned.shape[::-1], i + (j + k), image.GetSpacing(), direction)


def _place_by_coordinates(group: Group, parts: list[Part]) -> tuple[Grid, list[Part]]:
    """Axis-aligned parts, on the rectilinear grid of all their coordinates."""
    aligned = [_aligned(part) for part in parts]
    here = [np.unique(np.concatenate([[], *(t[axis] for _, t in aligned)])) for axis in range(3)]
    ticks = group.allreduce(here, lambda a, b: list(map(np.union1d, a, b)))
    slack = []
    for axis in range(3):
        gaps = [np.diff(own[axis]).min() for _, own in aligned if len(own[axis]) > 1]
        finest = group.allreduce(float(min(gaps, default=np.inf)), min)
        slack.append(SAME_PLACE * finest if finest < np.inf else 0.0)
        ticks[axis] = ticks[axis][np.diff(ticks[axis], prepend=-np.inf) > slack[axis]]

    placed = []
    for part, own in aligned:
        start = []
        for axis, name in enumerate("zyx"):
            indices = np.searchsorted(ticks[axis], own[axis] + slack[axis], "right") - 1
            if (np.diff(indices) != 1).any():
                raise NotOneGridError(
                    f"The parts of the input do not lie on one grid: their {name} coordinates "
                    f"differ between {own[axis][0]:g} and {own[axis][-1]:g}. {_RESAMPLE}"
                )
            start.append(int(indices[0]))
        placed.append(replace(part, box=Box.of(map(len, own), start)))
    _refuse_gaps(group, ticks, placed)
    return Grid.rectilinear(*ticks[::-1]), placed


def _refuse_gaps(group: Group, ticks: list[Floats], parts: list[Part]) -> None:
    """Parts that share no face have a cell between them. If it is far too wide, it is a gap."""
    for axis, name in enumerate("zyx"):
        widths = np.diff(ticks[axis])
        spanned = np.zeros(len(widths), bool)
        for part in parts:
            spanned[part.box.start[axis] : part.box.stop[axis] - 1] = True
        spanned, beside = group.allreduce(spanned, np.logical_or), np.pad(widths, 1)
        beside = np.maximum(beside[:-2], beside[2:])
        for gap in np.flatnonzero(~spanned & (widths > _GAP * beside) & (beside > 0)):
            raise NotOneGridError(
                f"The parts of the input leave a gap from {name} = {ticks[axis][gap]:g} to "
                f"{ticks[axis][gap + 1]:g}. {_RESAMPLE}"
            )


def _aligned(part: Part) -> tuple[Part, list[Floats]]:
    """``part`` turned so that its axes ascend in z, y and x, with its coordinates on each."""
    grid, shape = part.dataset, datasets.shape_of(part.dataset)
    if grid.IsA("vtkStructuredGrid"):
        points = datasets.positions(grid).reshape(*shape, 3)
        edges = [points[:, 0, 0], points[0, :, 0], points[0, 0, :]]
    else:
        points, (i, j, k) = None, datasets.steps(grid)
        edges = [i[0] + (j[0] + k), i[0] + (j + k[0]), i + (j[0] + k[0])]

    # Each long axis takes the coordinate that changes most along it; flat axes take what is left.
    taken = {a: int(np.abs(e[-1] - e[0]).argmax()) for a, e in enumerate(edges) if len(e) > 1}
    spare = (coordinate for coordinate in (2, 1, 0) if coordinate not in taken.values())
    along = [taken[axis] if axis in taken else next(spare) for axis in range(3)]
    lines = [edge[:, c].astype(float) for edge, c in zip(edges, along, strict=True)]
    if len(set(along)) < 3 or not _is_product(points, edges, lines, along):
        raise NotOneGridError(
            f"The input is a {grid.GetClassName()} not aligned with x, y, z. {_RESAMPLE}"
        )

    axes = tuple(along.index(coordinate) for coordinate in (2, 1, 0))
    own = [lines[axis][part.owned.start[axis] : part.owned.stop[axis]] for axis in axes]
    flipped = tuple(n for n, line in enumerate(own) if line[0] > line[-1])
    own = [line[::-1] if n in flipped else line for n, line in enumerate(own)]
    Grid.rectilinear(*own[::-1])  # refuses coordinates that repeat or turn back
    return replace(part, axes=axes, flipped=flipped), own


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
