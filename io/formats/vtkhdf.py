"""Images in VTK's own layout of HDF5, which states their extent, direction and time steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from parablocks.base.files import FileError
from parablocks.comm.box import Index
from parablocks.datamodel import conventions
from parablocks.datamodel.grid import Grid
from parablocks.io.contents import Column, Contents, ReadOptions, Variable, picks_of
from parablocks.io.formats.entries import FileEntry
from parablocks.io.stored import OpenFiles

ROOT = "/VTKHDF"

_POINTS, _CELLS = f"{ROOT}/PointData", f"{ROOT}/CellData"
_IDENTITY = (1, 0, 0, 0, 1, 0, 0, 0, 1)
_REMEDY = "Open it with VTK's own reader, as a .vtkhdf file."


def contents_of(
    path: Path,
    entries: Sequence[FileEntry],
    attributes: conventions.Attributes,
    options: ReadOptions,
) -> Contents:
    """The point arrays and the cell arrays are two grids. ``attributes`` are those of ``ROOT``."""
    likely = "ImageData" if "WholeExtent" in attributes else "a mesh"
    if (kind := conventions.text(attributes, "Type") or likely) != "ImageData":
        raise FileError(f"{path} is VTKHDF and holds {kind}, not an image. {_REMEDY}")
    grids = [group for group in (_POINTS, _CELLS) if any(e.group == group for e in entries)]
    if not grids:
        raise FileError(f"{path} has no array of numbers on a grid.")
    picks_of(options.member or 0, {})  # refuses any member but the only one
    grid = _chosen(path, grids, entries, options.grid)
    samples = _grid_of_samples(path, attributes, on_cells=grid == _CELLS)
    times = _times(path, entries, grid)

    variables = {}
    for entry in (entry for entry in entries if entry.group == grid):
        axes = _axes(entry.stored.shape, samples, None if times is None else len(times))
        if axes is None:
            raise FileError(
                f"{path} has '{entry.name}' in the shape {entry.stored.shape}, which does not fit "
                "its WholeExtent and time steps."
            )
        variables[entry.name] = Variable((Column(entry.stored, axes),))
    warnings = []
    if len(grids) > 1 and not options.grid:
        warnings.append(f"{path} also has cell arrays. To read those, set Grid to CellData.")
    labels = tuple(dict.fromkeys([grid, *grids]))
    steps = len(times) if times else 1
    found = Contents("VTKHDF", samples, variables, steps, times, grids=labels, warnings=warnings)
    return replace(found, on_cells=grid == _CELLS)


def _chosen(path: Path, grids: list[str], entries: Sequence[FileEntry], name: str) -> str:
    """The group that ``name`` is, or that has an array of that name."""
    ending = "/" + name.partition(" (")[0].strip("/")
    found = [grid for grid in grids if not name or grid.endswith(ending)]
    found += [e.group for e in entries if e.group in grids and e.stored.inside.endswith(ending)]
    if not found:
        labels = ", ".join(map(repr, grids))
        raise FileError(f"{path} has no grid, group or variable '{name}'. Its grids: {labels}.")
    return found[0]


def _grid_of_samples(path: Path, attributes: conventions.Attributes, on_cells: bool) -> Grid:
    def stated(key: str, count: int, default: Sequence[float] = ()) -> tuple[float, ...]:
        values = conventions.numbers(attributes, key) if key in attributes else default
        if len(values) != count:
            raise FileError(f"{path} is a VTKHDF image, whose {key} must be {count} numbers.")
        return tuple(map(float, values))

    extent = np.reshape(stated("WholeExtent", 6), (3, 2))
    first, cells = extent[:, 0], (extent[:, 1] - extent[:, 0]).astype(int)
    if cells.min() < 0:
        raise FileError(f"{path} is a VTKHDF image whose WholeExtent is empty.")
    if on_cells and 1 in cells:  # a volume's axis of one cell has no thickness
        raise FileError(f"{path} has cell arrays on an image that is one cell thick. {_REMEDY}")
    spacing, direction = stated("Spacing", 3, (1, 1, 1)), stated("Direction", 9, _IDENTITY)
    grid = Grid.uniform(cells + 1, stated("Origin", 3, (0, 0, 0)), spacing, direction)
    if not on_cells:
        return Grid.uniform(cells + 1, grid.position_of(first), spacing, direction)
    centre = grid.position_of(first + np.where(cells > 0, 0.5, 0))
    return Grid.uniform(np.maximum(cells, 1), centre, spacing, direction)


def _times(path: Path, entries: Sequence[FileEntry], grid: str) -> tuple[float, ...] | None:
    offsets = f"{ROOT}/Steps/{grid.rpartition('/')[2]}Offsets"
    times = None
    with OpenFiles() as files:
        for entry in entries:
            if entry.stored.inside == f"{ROOT}/Steps/Values":
                times = tuple(map(float, entry.values(files).ravel()))
            elif entry.group == offsets:
                rows = entry.values(files).ravel()
                if not np.array_equal(rows, np.arange(len(rows))):
                    raise FileError(f"{path} shares '{entry.name}' between steps. {_REMEDY}")
    return times or None


def _axes(shape: Index, samples: Grid, steps: int | None) -> str | None:
    """Time comes first and the components last. A flat z, and then a flat y, may be left out."""
    sizes = dict(zip("xyz", samples.dimensions, strict=True)) | {"t": steps or 1}
    for in_space in ("zyx", "yx", "x"):
        if all(sizes[letter] == 1 for letter in "zyx" if letter not in in_space):
            for letters in [in_space] if steps is None else ["t" + in_space, in_space]:
                spare = len(shape) - len(letters)
                if spare in (0, 1) and shape[: len(letters)] == tuple(map(sizes.get, letters)):
                    return letters + "c" if spare else letters
    return None
