"""The variables of a model's netCDF files, and the files of one time step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from parablocks.base.files import FileError
from parablocks.base.types import DType
from parablocks.datamodel import conventions
from parablocks.datamodel.conventions import Attributes, text
from parablocks.datamodel.units import ComponentUnits
from parablocks.io import missing
from parablocks.io.contents import Column, ReadOptions, Variable, picks_of
from parablocks.io.formats import hierarchy, netcdf
from parablocks.io.formats.axes import axis_of, letters_of
from parablocks.io.formats.entries import Dimension, FileEntry
from parablocks.io.stored import OpenFiles

Places = Sequence[tuple[Path, int]]  # for each series, a file and the index of a step in it


class ModelFile:
    """The header of a netCDF file, as seen from one ``group``.

    ``series`` is the number of the series that it belongs to, or ``None`` for a grid file.
    """

    def __init__(self, path: Path, options: ReadOptions, series: int | None, group: str) -> None:
        self.path, self.options, self.series = path, options, series
        _, entries, groups = options.in_memory.get(path) or netcdf.header_of(path)
        self.by_path = {entry.stored.inside: entry for entry in entries}
        visible = [entry for entry in entries if PurePosixPath(group).is_relative_to(entry.group)]
        self.entries = {e.name: e for e in sorted(visible, key=lambda entry: len(entry.group))}
        self.attributes: Attributes = {**groups["/"], **groups.get(group, {})}

    @cached_property
    def fields(self) -> list[ModelVariable]:
        """The variables that have two horizontal axes, and one value at each point."""
        placed = hierarchy.placed_variables(list(self.by_path.values()), self.options.axes)
        return [
            ModelVariable(self, one.entry, one.column.axes)
            for one in placed
            if self.entries.get(one.entry.name) is one.entry
            and {"x", "y"} <= set(one.column.axes)
            and "c" not in one.column.axes
        ]

    @property
    def names(self) -> set[str]:
        """Those of its variables, dimensions and global attributes."""
        dimensions = {each.name for entry in self.entries.values() for each in entry.dimensions}
        return {*self.entries, *dimensions, *self.attributes}

    def variable(self, name: str, like: ModelVariable | None = None) -> ModelVariable | None:
        """The variable ``name``, if it is there. Dimensions that ``like`` has mean what they do."""
        if (entry := self.entries.get(name)) is None:
            return None
        known = {d.name: letter for letter, d in like.dimensions.items()} if like else {}
        own = letters_of(entry, self.by_path) or "e" * len(entry.dimensions)
        if own == "x" and axis_of(entry.dimensions[0].name, entry.attributes) == "z":
            own = "z"  # a list of levels, and not a row of points
        axes = []
        for dimension, letter, size in zip(entry.dimensions, own, entry.stored.shape, strict=True):
            is_spare = size == 1 and dimension.name not in known and letter != "t"
            axes.append(known.get(dimension.name, "-" if is_spare else letter))
        if len(set(axes) & set("zyx")) < sum(letter in "zyx" for letter in axes):
            return None
        return ModelVariable(self, entry, "".join(axes))


@dataclass(frozen=True, eq=False)
class ModelVariable:
    """A variable of the first time step, with a letter for each of its ``axes``."""

    file: ModelFile
    entry: FileEntry
    axes: str

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def units(self) -> ComponentUnits:
        return conventions.units_of_variable(self.name, self.entry.attributes)

    @property
    def dtype(self) -> DType:
        """That of its values, which are floats if the user has named a missing one."""
        return self.column_in(self.file, 0).stored.dtype

    @property
    def dimensions(self) -> dict[str, Dimension]:
        """Those in time and space, by their letters."""
        pairs = zip(self.axes, self.entry.dimensions, strict=True)
        return {letter: dimension for letter, dimension in pairs if letter in "tzyx"}

    @property
    def shape(self) -> tuple[int, ...]:
        """Its size along z, y and x."""
        return tuple(map(Column(self.entry.stored, self.axes).size, "zyx"))

    @property
    def label(self) -> str:
        """The name of its grid."""
        return f"{self.entry.group} ({', '.join(each.name for each in self.entry.dimensions)})"

    def text(self, key: str) -> str:
        return text(self.entry.attributes, key)

    def axis(self, letter: str) -> ModelVariable | None:
        """The coordinate variable of one of its dimensions."""
        dimension = self.dimensions.get(letter)
        entry = self.file.by_path.get(dimension.coordinate) if dimension else None
        return ModelVariable(self.file, entry, letter) if entry else None

    def words(self) -> Iterator[str]:
        """What a model's habits may know it by, apart from its dimensions."""
        yield from self.text("coordinates").split()
        yield f"grid_loc={self.text('grid_loc')}"
        yield f"file={self.file.path.name}"
        yield from (f"title={text(self.file.attributes, key)}" for key in ("title", "description"))

    def column_in(self, file: ModelFile, step: int) -> Column:
        """Its values at ``step`` of ``file``, which is its own or a later one of its series."""
        entry = file.by_path.get(self.entry.stored.inside)
        if entry is None:
            raise FileError(f"{file.path} has no variable '{self.name}', as the first file has.")
        column = Column(entry.stored, self.axes)
        if len(entry.dimensions) != len(self.axes) or column.dimensions != self.shape[::-1]:
            raise FileError(
                f"'{self.name}' has the shape {entry.stored.shape} in {file.path}, but "
                f"{self.entry.stored.shape} in {self.file.path.name}, the first of the series."
            )
        sized = zip(self.axes, entry.dimensions, entry.stored.shape, strict=True)
        members = {dimension.name: size for letter, dimension, size in sized if letter == "e"}
        picks = picks_of(file.options.member or 0, members) if members else ()
        column = Column(entry.stored, self.axes, picks)
        column = column.at_step(step if column.size("t") > 1 else 0)
        if marks := file.options.missing_values:
            [column] = missing.with_missing(Variable((column,)), marks).columns
        return column


@dataclass(frozen=True)
class StepFiles:
    """Where one time step lies."""

    places: Places
    open: Callable[[Path, int], ModelFile]  # takes the file and the number of its series

    def column_of(self, variable: ModelVariable, is_constant: bool = False) -> Column:
        """If it ``is_constant`` and has no axis of time, the first file's values hold for all."""
        series = variable.file.series
        if series is None or (is_constant and "t" not in variable.axes):
            return variable.column_in(variable.file, 0)
        path, step = self.places[series]
        return variable.column_in(self.open(path, series), step)


@dataclass(frozen=True)
class Reading:
    """A time ``step`` that is being read, through the ``files`` that this rank has open."""

    step: StepFiles
    files: OpenFiles
