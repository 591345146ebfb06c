"""Fields on grids that go round the globe: joining them at the seam, and across the poles."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from parablocks.base.types import Array, Floats
from parablocks.comm import BlockField, Box, Piece
from parablocks.datamodel import coordinates
from parablocks.datamodel.coordinates import FULL_CIRCLE, CoordinateSystem, Seam, coordinates_of
from parablocks.datamodel.grid import Grid

_AT_THE_POLE = 1e-5  # degrees
_WIDEST_CAP = 1.5  # rows: a grid that ends further from a pole is not meant to cover it
_EVEN = 1e-3  # of a row


def joined_at_seam(
    field: BlockField, grid: Grid, system: CoordinateSystem
) -> tuple[BlockField, Grid]:
    """A global field as one that is periodic in x, without repeated columns. Collective.

    Any other field stays as it is.
    """
    seam = system.seam_of(grid)
    if seam is Seam.OPEN or (seam is Seam.ONE_CELL and field.layout.domain.periodic[2]):
        return field, grid
    columns = grid.ticks[0][: coordinates.distinct_columns(grid)]
    grid = replace(grid, ticks=(columns, *grid.ticks[1:]))
    pieces = (block.cut(block.core & Box.of(grid.shape)) for block in field.blocks.values())
    return _adopted(field, pieces, wraps=True), grid


def over_the_poles(
    field: BlockField, grid: Grid, vectors: str, blanked: str | None
) -> tuple[BlockField, Grid]:
    """A global field with one more row beyond each pole that it just fails to reach. Collective.

    Following a meridian over the pole, one meets the last row again at the opposite longitude. The
    new row has those values, and as east and north point the other way there, ``vectors`` are
    turned round. Cells next to the new row are ``blanked`` as their neighbours are.
    """
    latitudes = coordinates_of(grid, 1)
    below, above = _mirrored(latitudes), _mirrored(latitudes[::-1])
    if not (below or above):
        return field, grid
    _, rows, columns = grid.shape
    sides = [row for row, added in ((0, below), (rows - 1, above)) if added]
    blocks = [block.cut(block.core) for block in field.blocks.values()]
    boxes = [block.box for block in blocks]
    touching = [(box, row) for box in boxes for row in sides if box.start[1] <= row < box.stop[1]]
    wanted = [Box((b.start[0], row, 0), (b.stop[0], row + 1, columns)) for b, row in touching]

    added: dict[tuple[Box, int], dict[str, Array]] = {}
    for (box, row), ring, fetched in zip(touching, wanted, field.fetch(wanted), strict=True):
        circle, own = fetched.cut(ring).arrays, slice(box.start[2], box.stop[2])
        added[box, row] = _opposite(dict(circle), coordinates_of(grid, 0), own, vectors)
        if blanked is not None:
            added[box, row][blanked] = circle[blanked][:, :, own]

    pieces = []
    for piece in blocks:
        before, after = added.get((piece.box, 0)), added.get((piece.box, rows - 1))
        parts = [part for part in (before, piece.arrays, after) if part]
        box = piece.box.grown((0, 1 if before else 0, 0), (0, 1 if after else 0, 0))
        if len(parts) > 1:
            piece = Piece(box, {n: np.concatenate([p[n] for p in parts], 1) for n in piece.arrays})
        pieces.append(Piece(box.moved((0, len(below), 0)), piece.arrays))
    wraps = field.layout.domain.periodic[2]
    return _adopted(field, pieces, wraps), _with_latitudes(grid, [*below, *latitudes, *above])


def _adopted(like: BlockField, pieces: Iterable[Piece], wraps: bool) -> BlockField:
    periodic = (*like.layout.domain.periodic[:2], wraps)
    return BlockField.adopt(like.layout.group, pieces, periodic=periodic)


def _mirrored(latitudes: Floats) -> list[float]:
    """The latitude of the first row as seen over its pole, if it is next to one."""
    if len(latitudes) < 2:
        return []
    pole = float(np.copysign(90, latitudes[0] - latitudes[1]))
    cap = 90 - latitudes[0] * np.sign(pole)
    is_beside = _AT_THE_POLE < cap <= _WIDEST_CAP * abs(latitudes[1] - latitudes[0])
    return [2 * pole - float(latitudes[0])] if is_beside else []


def _opposite(
    circle: dict[str, Array], longitudes: Floats, columns: slice, vectors: str
) -> dict[str, Array]:
    """The values of a whole ``circle`` of latitude, half a turn away from ``columns``."""
    along = np.abs(longitudes - longitudes[0])
    count = int((along < FULL_CIRCLE).sum())
    opposite = (along[columns] + FULL_CIRCLE / 2) % FULL_CIRCLE
    places = np.interp(opposite, [*along[:count], FULL_CIRCLE], np.arange(count + 1))
    nearest = np.rint(places).astype(int)
    found = {name: values[:, :, nearest % count] for name, values in circle.items()}

    # With an odd number of columns, the opposite longitude lies between two.
    offsets = places - nearest
    if circle[vectors].dtype.kind == "f" and (between := np.abs(offsets) > _EVEN).any():
        others = (nearest + np.sign(offsets).astype(int))[between] % count
        near, far = found[vectors][:, :, between], circle[vectors][:, :, others]
        found[vectors][:, :, between] = near + np.abs(offsets[between, None]) * (far - near)
    found[vectors][..., :2] = -found[vectors][..., :2]
    return found


def _with_latitudes(grid: Grid, latitudes: list[float]) -> Grid:
    """The grid with other rows. It stays uniform if it can, where cells are found faster."""
    origin, step = grid.origin.copy(), grid.basis[1, 1]
    if grid.is_uniform and np.abs(np.diff(latitudes) / step - 1).max() < _EVEN:
        origin[1] += step * round((latitudes[0] - origin[1]) / step)
        rows = np.arange(len(latitudes), dtype=float)
        return replace(grid, origin=origin, ticks=(grid.ticks[0], rows, grid.ticks[2]))
    signs = np.sign(np.diag(grid.basis))
    x, z = (coordinates_of(grid, axis) * signs[axis] for axis in (0, 2))
    return Grid(np.zeros(3), np.diag(signs), (x, np.multiply(latitudes, signs[1]), z), False)
