"""From the many variables of an HDF5 or netCDF file to the arrays on one grid."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from parablocks.comm import Group
from parablocks.comm.box import Index
from parablocks.comm.faults import FileError
from parablocks.comm.memory import require_memory
from parablocks.io.contents import Column, Contents, ReadOptions, Variable, axes_of, doubts
from parablocks.io.formats import cf
from parablocks.io.geometry import Geometry
from parablocks.io.series import natural
from parablocks.io.stored import OpenFiles, Stored, Values

_LISTED_GRIDS = 12
_MOST_STEPS = 10**7


@dataclass(frozen=True, eq=False)
class Chunked(Stored):
    """The variable at the path ``inside`` a file."""

    path: Path
    inside: str
    chunks: Index | None
    coding: cf.Coding

    @property
    def key(self) -> str:
        return f"{self.path} {self.inside}"

    @property
    def grain(self) -> Index:
        return self.chunks or super().grain


class Dimension(NamedTuple):
    """``name`` may be empty. ``coordinate`` is the path of the variable with its coordinates."""

    name: str = ""
    coordinate: str = ""


@dataclass(frozen=True, eq=False)
class Entry:
    """A variable of numbers."""

    stored: Chunked
    dimensions: tuple[Dimension, ...]
    attributes: cf.Attributes

    @property
    def group(self) -> str:
        return self.stored.inside.rpartition("/")[0] or "/"

    @property
    def name(self) -> str:
        return self.stored.inside.rpartition("/")[2]


class _Placed(NamedTuple):
    """A variable whose axes are known. ``along`` has the dimension and size of each but "c"."""

    entry: Entry
    column: Column
    along: dict[str, tuple[Dimension, int]]

    @property
    def label(self) -> str:
        """The name of its grid."""
        axes = (self.along[letter] for letter in "tzyx" if letter in self.along)
        return f"{self.entry.group} ({', '.join(d.name or str(size) for d, size in axes)})"

    def lies_on(self, grid: _Placed) -> bool:
        """What does not change with time lies on the grids that do."""
        return {**self.along, "t": self.along.get("t", grid.along.get("t"))} == {
            "t": None,
            **grid.along,
        }


def contents_of(
    path: Path, format: str, entries: Sequence[Entry], options: ReadOptions
) -> Contents:
    by_path = {entry.stored.inside: entry for entry in entries}
    fields = sorted(_fields(entries), key=lambda entry: natural(entry.group))
    placed = [found for entry in fields if (found := _placed(entry, by_path, options.axes))]
    if not placed:
        fitting = f"that Axes '{options.axes}' fits" if options.axes else "on a grid"
        raise FileError(f"{path} has no array of numbers {fitting}.")
    grids = _ranked(placed)
    grid = _chosen(path, grids, placed, options.grid)

    # Other groups add their arrays, unless they repeat a name, as other steps or patches do.
    variables: dict[str, Variable] = {}
    on_grid = [one for one in placed if one.lies_on(grid)]
    for group in dict.fromkeys([grid.entry.group, *(one.entry.group for one in on_grid)]):
        more = {p.entry.name: Variable((p.column,)) for p in on_grid if p.entry.group == group}
        if variables.keys().isdisjoint(more):
            variables |= more

    is_guessed = not options.axes and not any(d.name for d in grid.entry.dimensions)
    warnings = doubts(f"'{grid.entry.name}' in {path}", grid.column) if is_guessed else []
    with OpenFiles() as files:
        geometry, descending = _geometry(files, grid, by_path, options, warnings)
        clock = (
            by_path.get(grid.along["t"][0].coordinate)
            if "t" in grid.along
            else _instant(grid, entries)
        )
        times = None if clock is None else tuple(map(float, _values(files, clock)))
    about = clock.attributes if clock else {}
    units = cf.text(about, "units"), cf.text(about, "calendar")
    labels = tuple(dict.fromkeys([grid.label, *(one.label for one in grids)]))
    steps = grid.column.size("t")
    if steps > _MOST_STEPS:
        raise FileError(f"{path} claims {steps:,} time steps. If that axis is not time, set Axes.")
    return Contents(format, geometry, variables, steps, times, units, descending, labels, warnings)


def _instant(grid: _Placed, entries: Sequence[Entry]) -> Entry | None:
    """For a grid without a time axis, the one number in its group or above that is its time."""
    found = [
        entry
        for entry in entries
        if entry.stored.shape in ((), (1,)) and cf.axis_of(entry.name, entry.attributes) == "t"
        if PurePosixPath(grid.entry.group).is_relative_to(entry.group)
    ]
    return max(found, key=lambda e: (e.name.lower() in ("t", "time"), len(e.group)), default=None)


def _fields(entries: Sequence[Entry]) -> list[Entry]:
    """Those that hold something and are neither coordinates nor their bounds."""
    coordinates = {d.coordinate for entry in entries for d in entry.dimensions}
    bounds = {cf.text(e.attributes, key) for e in entries for key in ("bounds", "climatology")}
    return [
        entry
        for entry in entries
        if entry.stored.inside not in coordinates and entry.name not in bounds
        if min(entry.stored.shape, default=0) > 0
    ]


def _placed(entry: Entry, by_path: dict[str, Entry], chosen: str) -> _Placed | None:
    shape = entry.stored.shape
    stated = [
        cf.axis_of(d.name, by_path[d.coordinate].attributes if d.coordinate else {})
        or cf.axis_of(d.coordinate.rpartition("/")[2], {})
        for d in entry.dimensions
    ]
    ends_in_place = bool(entry.dimensions[-1].coordinate)
    axes = axes_of(shape, chosen) if chosen else _completed(shape, stated, ends_in_place)
    if axes is None or not set(axes) & set("zyx"):
        return None
    sized = zip(axes, zip(entry.dimensions, shape, strict=True), strict=True)
    along = {letter: axis for letter, axis in sized if letter in "tzyx"}
    return _Placed(entry, Column(entry.stored, axes), along)


def _completed(shape: Index, stated: list[str | None], ends_in_place: bool) -> str | None:
    """The axes' letters. Those in space that the file does not name go by their order.

    ``ends_in_place`` says that the last axis has coordinates, and so is not the components.
    """
    letters = {stated.index(letter): letter for letter in "tc" if letter in stated}
    rest = [axis for axis in range(len(shape)) if axis not in letters]
    if len(rest) > 3 or (len(rest) == 3 and stated[rest[-1]] is None and "x" in stated):
        # Beside axes that say that they are in space, the others are components or time.
        for axis in [
            axis for axis in rest if stated[axis] is None and any(stated[a] for a in rest)
        ]:
            is_last = (
                axis == rest[-1] and shape[axis] <= 9 and not (ends_in_place and len(rest) == 3)
            )
            letter = "-" if shape[axis] == 1 else "c" if is_last or "t" in letters.values() else "t"
            if (len(rest) > 3 or is_last) and (letter == "-" or letter not in letters.values()):
                letters[axis] = letter
                rest.remove(axis)
    guessed = axes_of(tuple(shape[axis] for axis in rest))
    if guessed is None:
        return None
    named = list(filter(None, (stated[axis] for axis in rest)))
    if len(set(named)) == len(named) > 1 and len(rest) <= 3 and set(named) <= set("zyx"):
        spare = (letter for letter in "zyx" if letter not in named)
        guessed = "".join(stated[axis] or next(spare) for axis in rest)
    if "t" in letters.values() and "c" not in guessed:
        guessed = guessed.replace("t", "c")
    letters |= dict(zip(rest, guessed, strict=True))
    axes = "".join(letters[axis] for axis in range(len(shape)))
    return axes if axes.count("t") < 2 and axes.count("c") < 2 else None


def _ranked(placed: Sequence[_Placed]) -> list[_Placed]:
    """A variable for each grid: most axes first, then by group, then the most values."""
    grids: dict[str, _Placed] = {}
    values: Counter[str] = Counter()
    for one in placed:
        grids.setdefault(one.label, one)
        values[one.label] += math.prod(one.entry.stored.shape)

    def merit(grid: _Placed) -> tuple[int, object, bool, int]:
        axes = sum(size > 1 for size in grid.column.dimensions)
        return -axes, natural(grid.entry.group), "t" not in grid.along, -values[grid.label]

    return sorted(grids.values(), key=merit)


def _chosen(path: Path, grids: list[_Placed], placed: Sequence[_Placed], name: str) -> _Placed:
    """The grid that ``name`` is the label of, the group of, or a variable on."""
    wanted = "/" + name.strip().strip("/")
    found = [grid for grid in grids if not name or name == grid.label]
    found += [grid for grid in grids if wanted in (grid.entry.group, f"/{grid.label[2:]}")]
    found += [one for one in placed if wanted == one.entry.stored.inside or name == one.entry.name]
    if not found:
        labels = ", ".join(f"'{grid.label}'" for grid in grids[:_LISTED_GRIDS])
        more = ", and more" * (len(grids) > _LISTED_GRIDS)
        raise FileError(
            f"{path} has no grid, group or variable '{name}'. Its grids: {labels}{more}."
        )
    return found[0]


def _geometry(
    files: OpenFiles,
    grid: _Placed,
    by_path: dict[str, Entry],
    options: ReadOptions,
    warnings: list[str],
) -> tuple[Geometry, str]:
    """Also returns the letters of the axes that are stored descending."""
    origin, spacing = (
        tuple(map(float, given))
        if len(given := cf.numbers(grid.entry.attributes, key)) == 3
        else own
        for key, own in (("Origin", options.origin), ("Spacing", options.spacing))
    )
    plain = Geometry(grid.column.dimensions, origin, spacing)
    sources = {letter: by_path.get(d.coordinate) for letter, (d, _) in grid.along.items()}
    if not any(map(sources.get, "xyz")):
        return plain, ""
    ticks, descending = [], ""
    for letter, size, start, step in zip("xyz", plain.dimensions, origin, spacing, strict=True):
        require_memory(Group(), 32 * size, f"The {letter} axis of {grid.entry.stored.path}")
        values = start + step * np.arange(size)
        if source := sources.get(letter):
            given = _values(files, source)
            if cf.text(source.attributes, "units").lower().startswith("degree") and not _order(
                given
            ):
                given = np.unwrap(given, period=360).astype(given.dtype)
            if _order(given):
                values = given
            else:
                warnings.append(
                    f"'{source.name}' in {source.stored.path} neither ascends nor descends, so "
                    f"{letter} is the index."
                )
        descending += letter * (_order(values) < 0)
        ticks.append(values[:: _order(values)])
    return Geometry.through(ticks), descending


def _order(values: Values) -> int:
    """1 if they ascend, -1 if they descend, and else 0."""
    if not np.isfinite(values).all():
        return 0
    return 1 if (values[1:] > values[:-1]).all() else -int((values[1:] < values[:-1]).all())


def _values(files: OpenFiles, entry: Entry) -> Values:
    stored = entry.stored
    require_memory(Group(), 64 * math.prod(stored.shape), f"'{entry.name}' in {stored.path}")
    return stored.whole(files).ravel()
