"""A Blueprint topology on its coordset, as a piece that has no arrays yet."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from vtkmodules.vtkCommonDataModel import VTK_VERTEX

from parablocks.analysis import Grid
from parablocks.base.types import Array
from parablocks.comm import Box, InputError
from parablocks.datamodel.grid_cells import cells_in
from parablocks.insitu.blueprint_cells import cells_of
from parablocks.insitu.pieces import CurvilinearPiece, GridPiece, MixedPiece
from parablocks.insitu.tree import Tree

_KINDS = "uniform", "rectilinear", "structured", "unstructured", "points"


class BlueprintTopology(NamedTuple):
    """A ``piece``, with the shapes of its arrays: along k, j and i, or else a row for each."""

    piece: GridPiece | CurvilinearPiece | MixedPiece
    point_shape: tuple[int, ...]
    cell_shape: tuple[int, ...]


def topology_of(topology: Tree, coordsets: Tree) -> BlueprintTopology | None:
    """Read one of a domain's topologies; ``None`` if it has no points."""
    kind = topology["type"].text(_KINDS)
    coordset = coordsets.children[topology["coordset"].text(coordsets.children)]
    is_explicit = coordset["type"].text(("uniform", "rectilinear", "explicit")) == "explicit"
    if kind in ("uniform", "rectilinear"):
        if is_explicit:
            raise topology["type"].error(f"is '{kind}', but its coordset is explicit.")
        if (grid := _grid_of(coordset)) is None:
            return None
        piece = GridPiece(grid, shape=grid.shape)
        return BlueprintTopology(piece, grid.shape, cells_in(Box.of(grid.shape)).shape)

    positions = _explicit_positions(coordset) if is_explicit else _grid_positions(coordset)
    count = len(positions[0])
    if kind == "structured":
        return _structured(topology["elements"], coordset, positions) if count else None
    if kind == "points":
        types, corners = np.full(count, VTK_VERTEX, np.uint8), np.arange(count + 1)
        mesh = MixedPiece(positions, types, (corners, corners[:-1]))
    else:
        mesh = MixedPiece(positions, *cells_of(topology, count))
    return BlueprintTopology(mesh, (count,), (len(mesh.types),)) if count else None


def window_in(values: Array, layout: Tree, shape: tuple[int, ...]) -> Array:
    """The part of padded ``values`` that the "offsets" and "strides" of ``layout`` choose."""
    offsets, sizes = _along_axes(layout.find("offsets"), 0), shape[::-1]
    steps = _along_axes(layout.find("strides"), 1)
    if not layout.find("strides"):
        steps = [math.prod(map(sum, zip(offsets[:axis], sizes, strict=False))) for axis in range(3)]
    first = sum(offset * step for offset, step in zip(offsets, steps, strict=True))
    last = first + sum((size - 1) * step for size, step in zip(sizes, steps, strict=True))
    values = values.reshape(-1)
    if last >= len(values):
        raise layout.error(
            f"has offsets and strides that reach the index {last:,}, but {len(values):,} values."
        )
    return as_strided(values[first:], shape, [step * values.strides[0] for step in steps[::-1]])


def is_padded(layout: Tree) -> bool:
    return bool(layout.find("offsets") or layout.find("strides"))


def _along_axes(given: Tree | None, default: int) -> list[int]:
    """Three numbers, for i, j and k, of which the last may not be ``given``."""
    numbers: list[int] = given.integers().tolist() if given else []
    if given and (len(numbers) > 3 or min(numbers, default=0) < default):
        raise given.error(f"is {numbers}, and must be at most three numbers from {default}.")
    return numbers + [default] * (3 - len(numbers))


def _structured(elements: Tree, coordset: Tree, positions: tuple[Array, ...]) -> BlueprintTopology:
    dims = elements["dims"]
    shape = tuple(count + 1 for count in _counts(dims, 0))
    if is_padded(dims):
        positions = tuple(window_in(values, dims, shape) for values in positions)
    elif len(positions[0]) != math.prod(shape):
        raise dims.error(
            f"needs {math.prod(shape):,} points, and '{coordset.path}' has {len(positions[0]):,}."
        )
    else:
        for axis in coordset.children_of("values").values():
            _require_grids_axes(axis, shape)
    origin = elements.children_of("origin")
    firsts = (origin.get(f"{axis}0") or origin.get(axis) for axis in "kji")
    box = Box.of(shape, [first.integer() if first else 0 for first in firsts])
    if max(box.stop) >= 2**31:
        raise elements["origin"].error("puts points beyond the index 2**31, where VTK's end.")
    return BlueprintTopology(CurvilinearPiece(positions, box), shape, cells_in(box).shape)


def _require_grids_axes(coordinates: Tree, shape: tuple[int, ...]) -> None:
    """In a dictionary they may have several axes, which in another order would scramble them."""
    given = np.squeeze(coordinates.numbers()).shape
    if len(given) > 1 and given != tuple(size for size in shape if size > 1):
        raise coordinates.error(f"has the shape {given}, and needs {shape}, for k, j and i.")


def _counts(dims: Tree, default: int) -> tuple[int, ...]:
    """The numbers along k, j and i. Only that of i is always given."""
    given = dims.find("k"), dims.find("j"), dims["i"]
    return tuple(count.integer(least=0) if count else default for count in given)


def _grid_of(coordset: Tree) -> Grid | None:
    """The points of a uniform or rectilinear coordset; ``None`` if there are none."""
    if coordset["type"].text() == "rectilinear":
        ticks = [_ticks(axis) if axis else np.zeros(1) for axis in _axes(coordset["values"], "xyz")]
        return Grid(np.zeros(3), np.eye(3), tuple(ticks), False) if all(map(len, ticks)) else None
    counts = _counts(coordset["dims"], 1)[::-1]
    if not counts[0]:
        return None
    origin = [x.number() if x else 0 for x in _axes(coordset.find("origin"), "xyz")]
    steps = [x.number() if x else 1 for x in _axes(coordset.find("spacing"), ("dx", "dy", "dz"))]
    try:
        return Grid.uniform(np.maximum(counts, 1), origin, steps)  # a plane may have a k of 0
    except InputError:
        raise coordset["spacing"].error(f"is {steps}, which gives the cells no size.") from None


def _ticks(axis: Tree) -> Array:
    ticks = axis.numbers().astype(float).reshape(-1)
    if not (
        np.isfinite(ticks).all() and ((np.diff(ticks) > 0).all() or (np.diff(ticks) < 0).all())
    ):
        raise axis.error("must be finite, and either ascend or descend.")
    return ticks


def _grid_positions(coordset: Tree) -> tuple[Array, ...]:
    grid = _grid_of(coordset)
    return tuple((grid.positions() if grid else np.zeros((0, 3))).T)


def _explicit_positions(coordset: Tree) -> tuple[Array, ...]:
    """The arrays x, y and z. In a plane, z is 0."""
    axes = _axes(values := coordset["values"], "xyz")
    x = values["x"].numbers()
    dtype = x.dtype if x.dtype.kind == "f" else np.dtype(float)
    positions = []
    for axis in axes:
        own = axis.numbers().reshape(-1) if axis else np.zeros(x.size, dtype)
        if axis and len(own) != x.size:
            raise axis.error(f"has {len(own):,} values, and x has {x.size:,}.")
        positions.append(own if own.dtype.kind == "f" else own.astype(dtype))
    return tuple(positions)


def _axes(given: Tree | None, names: Sequence[str]) -> list[Tree | None]:
    """The children of these ``names``. Any other would be of a system that is not Cartesian."""
    children = given.children if given else {}
    for name, child in children.items():
        if name not in list(names):
            raise child.error(f"is none of {', '.join(names)}. Give Cartesian coordinates.")
    return [children.get(name) for name in names]
