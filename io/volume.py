"""A volume on disk: one file or a series, with its variables and time steps."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.base.files import FileError
from parablocks.comm import Box, Group, InputError
from parablocks.comm.box import Index
from parablocks.comm.domain import Width, per_axis
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.index_space import POSITIONS
from parablocks.datamodel.units import DataUnits
from parablocks.io import formats, missing, series
from parablocks.io.contents import Contents, ReadOptions, StoredOrder, Variable, with_vectors
from parablocks.io.stored import Ranges
from parablocks.io.timeline import StepInFile, Timeline
from parablocks.io.volume_files import VolumeFiles


class Volume:
    """Raw, NRRD, MetaImage, BOV, NumPy, HDF5 or netCDF files. Opening reads no values.

    Args:
        files: A name, a pattern or several: a series, or series with different variables.
        options: The fields of ``ReadOptions``.

    Attributes:
        names: The names of the variables.
        shape: The number of samples along z, y and x. Boxes have that order too.
        grid: Where the samples lie.
        on_cells: Whether the samples are the centres of cells.
        is_curvilinear: If so, ``grid`` has only indices, and the variable ``POSITIONS`` the points.
        model: The name of the ocean or weather model that has written the files, if it is known.
        times: Those of the steps, ascending; 0, 1, 2… where the files state none.
        warnings: What seems doubtful in the files.
    """

    def __init__(self, files: series.Files, **options: Any) -> None:
        self._options = ReadOptions(**options)
        named = list(self._options.in_memory) or series.expand(files)
        self._members = VolumeFiles(named, self._options)
        self.files: list[Path] = self._members.paths
        self._exact: dict[tuple[str, int], Variable] = {}  # by name and step
        self._with_vectors: dict[tuple[object, ...], Contents] = {}
        self._timeline = Timeline(self.files, self._members.contents)
        self._steps = self._timeline.steps
        self.is_joined: bool = len(self._steps[0].places) > 1  # from several series
        first = self._steps[0].places if self.is_joined else (StepInFile(0, 0),)
        self._model = self._members.model_output(first)
        self._first = self._joined(first)
        self._window: Ranges = tuple(map(range, self._first.grid.shape))
        self.format: str = self._first.format
        self.on_cells: bool = self._first.on_cells
        self.model: str = self._first.model
        self.is_curvilinear: bool = POSITIONS in self._first.variables
        self.grids: tuple[str, ...] = self._first.grids
        self.units: DataUnits = self._first.units
        self.warnings: list[str] = [*self._first.warnings, *self._timeline.warnings]
        self.times: tuple[float, ...] = tuple(step.time for step in self._steps)
        self.has_time: bool = len(self._steps) > 1 or self._first.times is not None

    def files_read(self) -> list[Path]:
        """Every file that reading may open: the series, and all that its members refer to."""
        found = dict.fromkeys([*self.files, *self.grid_files])
        if self._first.format not in formats.BARE:
            for number, path in enumerate(self.files):
                found |= dict.fromkeys(formats.files_behind(path, self._members.contents(number)))
        return list(found)

    @property
    def grid_files(self) -> list[Path]:
        """Those that hold a model's grid, apart from its output."""
        return self._model.grid_files if self._model else self._members.named_grids

    @property
    def names(self) -> list[str]:
        return _offered(self._first)

    def components_at(self, step: int) -> dict[str, int]:
        """The number of components of each variable that a step has. No values are read."""
        contents, _ = self._at(step)
        return {name: contents.variables[name].components for name in _offered(contents)}

    def companions_of(self, names: Collection[str]) -> list[str]:
        """The arrays with the cells' own values of those staggered vectors that ``names`` have.

        Those are of no use if the samples are not next to each other.
        """
        if any(indices.step > 1 and len(indices) > 1 for indices in self._window):
            return []
        return [
            companion
            for companion, (vector, *components) in self._first.companions.items()
            if vector in names or set(components) <= set(names)
        ]

    @property
    def shape(self) -> Index:
        return tuple(map(len, self._window))

    @property
    def grid(self) -> Grid:
        return self.grid_at(0)

    @property
    def unsampled_grid(self) -> Grid:
        """The ``grid`` as the files state it, before any box or stride."""
        return self._first.grid

    def grid_at(self, step: int) -> Grid:
        """Where the samples of a step lie. The files of a series may differ in that."""
        contents, _ = self._at(step)
        return contents.grid.sampled(self._window)

    def points_at(self, step: int) -> Grid:
        """The points of a step: its samples, or the corners of the cells that they are."""
        samples = self.grid_at(step)
        if not self.on_cells:
            return samples
        added = np.where(samples.flat, 0, 1)
        corner = samples.position_of(-added / 2)
        return Grid.uniform(added + samples.dimensions, corner, samples.spacing, samples.direction)

    def variable(self, name: str, step: int = 0) -> Variable:
        """The variable ``name`` at ``step``, with its ``dtype`` and its number of ``components``.

        64-bit integers that may be missing are read to learn whether a float would round them.
        """
        self.settle_types(Group(), [name], step)
        return self._exact.get((name, step)) or self._as_declared(name, step)

    def settle_types(self, group: Group, names: Sequence[str], step: int) -> None:
        """Share among the ranks the reading that ``variable`` would do on each. Collective."""
        for name in names:
            variable = self._as_declared(name, step)
            is_open = (name, step) not in self._exact and missing.may_be_rounded(variable)
            if is_open and self._options.exact_integers:
                window = self.window(Box.of(self.shape), step)
                self._exact[name, step] = missing.made_exact(group, variable, *window)

    def masked_integers(self, names: Sequence[str], step: int) -> missing.Masks:
        """Those of ``names`` that have missing values and cannot hold NaN."""
        variables = {name: self.variable(name, step) for name in names}
        return {name: v.missing for name, v in variables.items() if v.missing is not None}

    def stored_order(self, name: str, step: int) -> StoredOrder:
        """How the variable ``name`` lies in its file. A model's lie as its tracer points do."""
        (contents, _), variable = self._at(step), self._as_declared(name, step)
        own = StoredOrder(variable.columns[0].axes, variable.dimensions, contents.descending)
        return contents.order or own

    def index_in_file(self, step: int) -> int:
        """Where a step lies along its file's axis of time, whose times may be in any order."""
        return self._steps[step].places[0].step

    def stored_names(self, step: int = 0) -> list[str]:
        """The ``names`` without those of the vectors that are joined from others."""
        contents, _ = self._at(step)
        return [name for name, v in contents.variables.items() if not v.is_derived]

    def _as_declared(self, name: str, step: int) -> Variable:
        contents, _ = self._at(step)
        if name not in (variables := contents.variables):
            raise FileError(
                f"{self.files[self._steps[step].places[0].file]} has no array '{name}', "
                f"only {', '.join(map(repr, variables))}."
            )
        return variables[name]

    def sampled(self, box: Box | None = None, stride: Width = 1) -> Volume:
        """The volume of every ``stride``-th sample in ``box``."""
        whole, strides = Box.of(self.shape), per_axis(stride, 3, "stride")
        box = whole if box is None else self._checked(box)
        if min(strides) < 1 or not box.size:
            raise InputError(f"A stride of {strides} in a box of {box.shape} leaves no samples.")
        smaller = copy.copy(self)
        smaller._exact = {}
        cuts = zip(self._window, box.start, box.stop, strides, strict=True)
        smaller._window = tuple(r[a:b:step] for r, a, b, step in cuts)
        return smaller

    def window(self, box: Box, step: int) -> tuple[Ranges, int]:
        """The indices of ``box`` in the step's file, which may descend, and the step's index."""
        contents, index = self._at(step)
        self._checked(box)
        window = []
        for axis, (letter, r) in enumerate(zip("zyx", self._window, strict=True)):
            kept, last = r[box.start[axis] : box.stop[axis]], contents.grid.shape[axis] - 1
            if letter in contents.descending:
                kept = range(last - kept.start, last - kept.stop, -kept.step)
            window.append(kept)
        return tuple(window), index

    def _checked(self, box: Box) -> Box:
        if len(box.shape) != 3 or box & Box.of(self.shape) != box:
            raise InputError(
                f"The box from {box.start} to {box.stop} does not lie in {self.files[0]}, whose "
                f"shape in z, y, x is {self.shape}."
            )
        return box

    def _at(self, step: int) -> tuple[Contents, int]:
        if not 0 <= step < len(self._steps):
            raise InputError(
                f"{self.files[0]} has the time steps 0 to {len(self._steps) - 1}, not {step}."
            )
        places = self._steps[step].places
        return self._joined(places), 0 if self.is_joined or self._model else places[0].step

    def _joined(self, places: tuple[StepInFile, ...]) -> Contents:
        """The contents of one file, or of one step in several, with the joined vectors added."""
        key = places if self.is_joined or self._model else (places[0].file,)
        if key not in self._with_vectors:
            first, options = self._members.contents(places[0].file), self._options
            units = replace(first.units, time=self._members.contents(0).units.time)
            if self._model:
                self._with_vectors.clear()  # a long run has many steps, and each has its own
                found = self._model.contents_at(
                    self._members.located(places), replace(first, units=units)
                )
            else:
                variables = self._variables_at(places) if self.is_joined else first.variables
                variables = with_vectors(variables, options.vector, options.join_vectors)
                found = replace(first, variables=variables, units=units)
            self._with_vectors[key] = found
        return self._with_vectors[key]

    def _variables_at(self, places: tuple[StepInFile, ...]) -> dict[str, Variable]:
        first, variables = self._members.contents(places[0].file), dict[str, Variable]()
        for file, step in places:
            contents = self._members.contents(file)
            if contents.descending != first.descending or not contents.grid.is_like(first.grid):
                raise FileError(
                    f"{self.files[file]} and {self.files[places[0].file].name} hold different "
                    "variables at different points. Put them on one grid first."
                )
            for name, variable in contents.variables.items():
                columns = tuple(column.at_step(step) for column in variable.columns)
                name = self._timeline.renamed.get(file, name)
                variables.setdefault(name, replace(variable, columns=columns))
        return variables


def _offered(contents: Contents) -> list[str]:
    """The names of its variables, without those that are only read along with others."""
    hidden = {POSITIONS, *contents.companions}
    return [name for name in contents.variables if name not in hidden]
