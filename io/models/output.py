"""A model's output as the contents of a volume, one time step at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from parablocks.base.types import DType
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.index_space import POSITIONS
from parablocks.datamodel.units import ComponentUnits, DataUnits, label_of
from parablocks.io import tiles
from parablocks.io.contents import Column, Contents, ReadOptions, StoredOrder, Variable
from parablocks.io.models import grid_files
from parablocks.io.models.computed import ComputedArray, Fill
from parablocks.io.models.files import ModelFile, Places, Reading, StepFiles
from parablocks.io.models.layout import ModelLayout
from parablocks.io.models.sources import SourceVariable
from parablocks.io.models.survey import ModelSurvey
from parablocks.io.models.values import TracerValues
from parablocks.io.stored import OpenFiles

_FEWEST_POINTS = 2**16  # that are worth computing by themselves


class ModelOutput:
    """The output of a model, whose ``layout`` is known. Make one with ``of``."""

    def __init__(self, layout: ModelLayout, open_file: Callable[[Path, int], ModelFile]) -> None:
        self._layout, self._open_file, self._values = layout, open_file, TracerValues(layout)

    @classmethod
    def of(
        cls, firsts: Sequence[Contents], places: Places, grids: Sequence[Path], options: ReadOptions
    ) -> ModelOutput | None:
        """The output whose first step is at ``places``; ``None`` if it is a plain volume.

        ``firsts`` has what those files hold when each is read by itself, and ``grids`` are the grid
        files that the user has named.
        """

        @lru_cache(2 * len(places))
        def open_file(path: Path, series: int) -> ModelFile:
            return ModelFile(path, options, series, firsts[series].group)

        files = [open_file(path, series) for series, (path, _) in enumerate(places)]
        named = [grid_files.opened(path, files[0]) for path in grids]
        chosen = [each for each in firsts if each.chosen] or firsts
        is_layered = any(each.grid.shape[0] > 1 for each in chosen)
        with OpenFiles() as open_files:
            first = Reading(StepFiles(places, open_file), open_files)
            survey = ModelSurvey(files, named, first, is_layered, chosen[0].chosen)
            if not survey.may_be_a_model or (layout := ModelLayout(survey)).is_plain:
                return None
        return cls(layout, open_file)

    @property
    def grid_files(self) -> list[Path]:
        return [file.path for file in self._layout.points.grid_files]

    def contents_at(self, places: Places, own: Contents) -> Contents:
        """What a time step holds. ``own`` is what its first file holds when read by itself."""
        layout, step = self._layout, StepFiles(places, self._open_file)
        variables = {name: self._scalar(step, source) for name, source in layout.scalars.items()}
        components: dict[str, Variable] = {}
        companions = {}
        for vector in layout.vectors:
            fill = partial(self._values.fill_vector, vector)
            array = self._array(step, vector.name, vector.u, vector.components, vector.dtype, fill)
            units = ComponentUnits(label_of([source.variable.units for source in vector.sources]))
            variables[vector.name] = _part_of(array, range(3), units)

            # Whoever joins the components again must get the same vector.
            names = [source.variable.name for source in vector.sources]
            if vector.is_along_grid or not vector.is_for_map:  # else their names would be untrue
                for number, name in enumerate(names):
                    part = _part_of(array, range(number, number + 1), variables[name].units)
                    components.setdefault(name, replace(part, is_derived=False))
            if staggering := vector.staggering:
                name = staggering.name_for(vector.name)
                variables[name] = _part_of(array, range(3, vector.components), ComponentUnits())
                companions[name] = (vector.name, *names[:2])
        if layout.is_curvilinear:
            variables[POSITIONS] = self._positions(step)
        stated = replace(own.units, axes=DataUnits().axes, positive="", projection="")
        return replace(
            own,
            grid=self._grid,
            variables=variables | components,
            units=layout.units.otherwise(stated),
            descending="",
            warnings=[*own.warnings, *layout.warnings],
            companions=companions,
            model=layout.survey.habits.name,
            order=self._order,
        )

    @cached_property
    def _order(self) -> StoredOrder:
        """That of a variable on the tracer points. If there is none, each axis is sought apart."""
        layout, points = self._layout, self._layout.points
        sources = list(layout.scalars.values())
        if points.stated:
            stated = points.stated.x, points.stated.y
            sources += [SourceVariable(each, layout.grid, points.stated_offsets) for each in stated]
        names: dict[str, str] = {}
        for source in sorted(sources, key=lambda source: any(source.offsets)):
            for axis, letter in enumerate("zyx"):
                dimension = source.variable.dimensions.get(letter)
                fits = source.variable.shape[axis] == layout.grid.shape[axis]
                if dimension and fits and not source.offsets[axis]:
                    names.setdefault(letter, dimension.name)
        like = points.on_levels
        dimensions = (
            names.get(letter, "") if letter in "zyx" else own.name
            for letter, own in zip(like.axes, like.entry.dimensions, strict=True)
        )
        return StoredOrder(like.axes, tuple(dimensions), layout.grid.flipped)

    @cached_property
    def _grid(self) -> Grid:
        """Where the points lie, or for a curvilinear grid their indices."""
        layout, options = self._layout, self._layout.survey.options
        sizes = layout.grid.shape[::-1]
        if layout.is_curvilinear:
            return Grid.uniform(sizes)
        usual = zip(options.origin, options.spacing, sizes, strict=True)
        ticks = [start + step * np.arange(size) for start, step, size in usual]
        if layout.coordinates:
            ticks[:2] = layout.coordinates.ticks
        elif layout.points.even_ticks:
            ticks[:2] = layout.points.even_ticks
        if layout.level_ticks is not None:
            ticks[2] = layout.level_ticks
        return Grid.from_coordinates(ticks)

    def _array(
        self,
        step: StepFiles,
        name: str,
        like: SourceVariable,
        components: int,
        dtype: DType,
        fill: Fill,
    ) -> ComputedArray:
        stored, axes = like.variable.entry.stored, like.variable.axes
        chunks = tuple(stored.grain[axes.index(axis)] if axis in axes else 1 for axis in "zyx")
        shape = (*self._layout.grid.shape, components)
        chunks = tiles.tile_shape(shape[:3], chunks, (1, 1, 1), _FEWEST_POINTS)
        return ComputedArray(shape, dtype, f"{name} of {step.places}", step, fill, chunks)

    def _scalar(self, step: StepFiles, source: SourceVariable) -> Variable:
        variable = source.variable
        dtype = (
            source.float_type
            if self._layout.is_masked(source) or source.between
            else variable.dtype
        )
        array = self._array(
            step, variable.name, source, 1, dtype, partial(self._values.fill_scalar, source)
        )
        meaning = variable.text("standard_name")
        return Variable((Column(array, "zyxc"),), units=variable.units, standard_name=meaning)

    def _positions(self, step: StepFiles) -> Variable:
        """If they are the same in all steps, so is their key, and they need be read only once."""
        layout, like = self._layout, next(iter(self._layout.scalars.values()))
        array = self._array(step, POSITIONS, like, 3, np.dtype(float), self._values.fill_positions)
        moves = layout.coordinates is not None and layout.coordinates.stated.changes
        if not moves and (layout.heights is None or layout.heights.are_level):
            array = replace(array, name=f"{POSITIONS} of {like.variable.file.path}")
        return _part_of(array, range(3), ComponentUnits())


def _part_of(array: ComputedArray, components: range, units: ComponentUnits) -> Variable:
    return Variable((Column(array, "zyxc", components=components),), units=units, is_derived=True)
