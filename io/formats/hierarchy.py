"""From the many variables of an HDF5 or netCDF file to the arrays on one grid."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parablocks.base.files import FileError
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.datamodel import conventions, projection
from parablocks.datamodel.conventions import Attributes, Coordinate, text
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.units import DataUnits
from parablocks.io import contents, series
from parablocks.io.contents import Column, Contents, ReadOptions, Variable
from parablocks.io.formats import times
from parablocks.io.formats.axes import axis_warnings, letters_of
from parablocks.io.formats.entries import Dimension, FileEntry
from parablocks.io.stored import OpenFiles

_LISTED_GRIDS = 12
_MOST_STEPS = 10**7


class NoSuchGridError(FileError):
    """A file lacks the grid that was chosen."""


class PlacedVariable(NamedTuple):
    """A variable whose axes are known."""

    entry: FileEntry
    column: Column
    along: dict[str, tuple[Dimension, int]]  # each axis of time and space and its size, by letter
    members: dict[Dimension, int]  # the size of each axis with the letter "e"

    @property
    def label(self) -> str:
        """The name of its grid."""
        axes = [self.along.get("t"), *self.members.items(), *map(self.along.get, "zyx")]
        names = (dimension.name or str(size) for dimension, size in filter(None, axes))
        return f"{self.entry.group} ({', '.join(names)})"

    def lies_on(self, grid: PlacedVariable) -> bool:
        """Whether it is on ``grid``. It may lack the axes of time and of members."""
        own = dict(self.along)
        if "t" in grid.along:
            own.setdefault("t", grid.along["t"])
        return own == grid.along and self.members.items() <= grid.members.items()

    def variable(self, picks: Mapping[Dimension, int]) -> Variable:
        own = tuple(picks[dimension] for dimension in self.members)
        return Variable(
            (Column(self.column.stored, self.column.axes, own),),
            units=conventions.units_of_variable(self.entry.name, self.entry.attributes),
            standard_name=text(self.entry.attributes, "standard_name"),
            dimensions=tuple(dimension.name for dimension in self.entry.dimensions),
        )


def contents_of(
    path: Path,
    format: str,
    entries: Sequence[FileEntry],
    groups: Mapping[str, Attributes],
    options: ReadOptions,
) -> Contents:
    """Choose a grid and its variables. ``groups`` has each group's attributes, by its path."""
    by_path = {entry.stored.inside: entry for entry in entries}
    if not (placed := placed_variables(entries, options.axes)):
        fitting = f"that Axes '{options.axes}' fits" if options.axes else "on a grid"
        raise FileError(f"{path} has no array of numbers {fitting}.")
    grids = _ranked(placed)
    grid = _chosen(path, grids, placed, options.grid)
    count = grid.column.size("t")
    if count > _MOST_STEPS:
        raise FileError(f"{path} claims {count:,} time steps. If that axis is not time, set Axes.")

    is_guessed = not options.axes and not any(d.name for d in grid.entry.dimensions)
    subject = f"'{grid.entry.name}' in {path}"
    warnings = axis_warnings(subject, grid.column) if is_guessed else []
    sizes = {dimension.name or "e": size for dimension, size in grid.members.items()}
    picks = dict(zip(grid.members, contents.picks_of(options.member or 0, sizes), strict=True))
    if sizes and options.member is None:
        warnings.append(
            f"{path} has {math.prod(sizes.values())} members along {', '.join(map(repr, sizes))}, "
            "and the first is read. Member chooses, from 0."
        )

    # Other groups add their arrays, unless they repeat a name, as other steps or patches do.
    variables: dict[str, Variable] = {}
    on_grid = [one for one in placed if one.lies_on(grid)]
    for group in dict.fromkeys([grid.entry.group, *(one.entry.group for one in on_grid)]):
        more = {p.entry.name: p.variable(picks) for p in on_grid if p.entry.group == group}
        if variables.keys().isdisjoint(more):
            variables |= more

    time_dimension, _ = grid.along.get("t", (None, 1))
    axis = times.TimeAxis(grid.entry, time_dimension, count, picks)
    with OpenFiles() as files:
        points, descending, coordinates = _points_of(files, grid, by_path, options, warnings)
        stated = times.times_of(files, axis, entries, groups)
    start = next((e for e in entries if times.is_reference(e.name, e.attributes)), None)
    if start and not stated:
        warnings.append(
            f"'{start.name}' in {path} is the start of a forecast, and nothing says when the "
            "values hold, so the steps count from 0."
        )
    values, (time_units, calendar) = stated or (None, ("", ""))
    units = _units_of_axes(points, coordinates, {**groups.get("/", {}), **grid.entry.attributes})
    stated_map = "" if options.index_space else projection_of(grid.entry, units.axes[0], warnings)
    units = replace(units, time=time_units, calendar=calendar, projection=stated_map)
    labels = tuple(dict.fromkeys([grid.label, *(one.label for one in grids)]))
    found = Contents(format, points, variables, count, values, units, descending, labels, warnings)
    return replace(found, group=grid.entry.group, chosen=grid.entry.name if options.grid else "")


def placed_variables(entries: Sequence[FileEntry], axes: str) -> list[PlacedVariable]:
    """The variables that lie on a grid. ``axes`` are the letters that the user has chosen."""
    by_path = {entry.stored.inside: entry for entry in entries}
    fields = sorted(_fields(entries), key=lambda entry: series.natural(entry.group))
    return [found for entry in fields if (found := _placed(entry, by_path, axes))]


def projection_of(entry: FileEntry, axis_units: str, warnings: list[str]) -> str:
    """The map projection of a variable whose x has these units; empty if it has none."""
    try:
        return projection.definition_in(entry.mapping, axis_units)
    except InputError as error:
        warnings.append(f"{entry.stored.path}: {error}. Its x and y count as true lengths.")
        return ""


def _fields(entries: Sequence[FileEntry]) -> list[FileEntry]:
    """The variables that hold something and are neither coordinates nor their bounds."""
    coordinates = {d.coordinate for entry in entries for d in entry.dimensions}
    bounds = {text(e.attributes, key) for e in entries for key in ("bounds", "climatology")}
    rest = (e for e in entries if e.stored.inside not in coordinates and e.name not in bounds)
    return [entry for entry in rest if min(entry.stored.shape, default=0) > 0]


def _placed(entry: FileEntry, by_path: dict[str, FileEntry], chosen: str) -> PlacedVariable | None:
    shape = entry.stored.shape
    axes = contents.axes_of(shape, chosen) if chosen else letters_of(entry, by_path)
    if axes is None or not set(axes) & set("zyx"):
        return None
    sized = list(zip(axes, zip(entry.dimensions, shape, strict=True), strict=True))
    along = {letter: axis for letter, axis in sized if letter in "tzyx"}
    members = dict(axis for letter, axis in sized if letter == "e")
    if len(members) < axes.count("e"):  # one dimension twice, as in a covariance
        return None
    return PlacedVariable(entry, Column(entry.stored, axes), along, members)


def _ranked(placed: Sequence[PlacedVariable]) -> list[PlacedVariable]:
    """A variable for each grid: most axes first, then by group, then the most values."""
    grids: dict[str, PlacedVariable] = {}
    values: Counter[str] = Counter()
    for one in placed:
        grids.setdefault(one.label, one)
        values[one.label] += math.prod(one.entry.stored.shape)

    def score(grid: PlacedVariable) -> tuple[int, object, bool, int]:
        axes = sum(size > 1 for size in grid.column.dimensions)
        return -axes, series.natural(grid.entry.group), "t" not in grid.along, -values[grid.label]

    return sorted(grids.values(), key=score)


def _chosen(
    path: Path, grids: list[PlacedVariable], placed: Sequence[PlacedVariable], name: str
) -> PlacedVariable:
    """The grid that ``name`` is the label of, the group of, or a variable on."""
    wanted = "/" + name.strip().strip("/")
    found = [grid for grid in grids if not name or name == grid.label]
    found += [grid for grid in grids if wanted in (grid.entry.group, f"/{grid.label[2:]}")]
    found += [one for one in placed if wanted == one.entry.stored.inside or name == one.entry.name]
    if not found:
        labels = ", ".join(f"'{grid.label}'" for grid in grids[:_LISTED_GRIDS])
        labels += ", and more" if len(grids) > _LISTED_GRIDS else ""
        raise NoSuchGridError(
            f"{path} has no grid, group or variable '{name}'. Its grids: {labels}."
        )
    return found[0]


def _points_of(
    files: OpenFiles,
    grid: PlacedVariable,
    by_path: dict[str, FileEntry],
    options: ReadOptions,
    warnings: list[str],
) -> tuple[Grid, str, dict[str, Coordinate]]:
    """The grid, the letters of the axes that are stored descending, and the coordinates."""
    stated = [conventions.numbers(grid.entry.attributes, key) for key in ("Origin", "Spacing")]
    pairs = zip(stated, (options.origin, options.spacing), strict=True)
    origin, spacing = (tuple(map(float, own)) if len(own) == 3 else usual for own, usual in pairs)
    plain = Grid.uniform(grid.column.dimensions, origin, spacing)
    sources = {letter: by_path.get(d.coordinate) for letter, (d, _) in grid.along.items()}
    if not any(map(sources.get, "xyz")):
        return plain, "", {}
    ticks, descending, coordinates = [], "", {}
    for letter, size, start, step in zip("xyz", plain.dimensions, origin, spacing, strict=True):
        require_memory(Group(), 32 * size, f"The {letter} axis of {grid.entry.stored.path}")
        values = start + step * np.arange(size)
        if source := sources.get(letter):
            given = source.values(files).ravel()
            units = text(source.attributes, "units")
            if units.lower().startswith("degree") and not order_of(given):
                given = np.unwrap(given, period=360).astype(given.dtype)
            if order_of(given):
                values = given
                coordinates[letter] = Coordinate(source.name, source.attributes, given)
            else:
                warnings.append(
                    f"'{source.name}' in {source.stored.path} neither ascends nor descends, so "
                    f"{letter} is the index."
                )
        if order_of(values) < 0:
            descending, values = descending + letter, values[::-1]
        ticks.append(values)
    return Grid.from_coordinates(ticks), descending, coordinates


def _units_of_axes(
    points: Grid, coordinates: Mapping[str, Coordinate], mapping: Attributes
) -> DataUnits:
    units = conventions.units_of_axes([coordinates.get(letter) for letter in "xyz"], mapping)
    axes = list(units.axes)
    for axis, letter in enumerate("xyz" if any(axes) else ""):
        ticks = (0, points.spacing[axis]) if points.is_uniform else points.ticks[axis][:2]
        if letter not in coordinates and points.dimensions[axis] > 1 and ticks[1] - ticks[0] == 1:
            axes[axis] = conventions.INDEX
    return replace(units, axes=tuple(axes))


def order_of(values: Array) -> int:
    """1 if they ascend, -1 if they descend, and else 0."""
    if not np.isfinite(values).all():
        return 0
    if (values[1:] > values[:-1]).all():
        return 1
    return -1 if (values[1:] < values[:-1]).all() else 0
