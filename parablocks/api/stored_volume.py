"""What ``read`` returns for a volume."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from parablocks.api import array_axes
from parablocks.api.gridded_data import DataKeywords, DataNeeds, GriddedSource
from parablocks.api.read_keywords import ReadKeywords, in_keywords, naming_keywords
from parablocks.api.volume_data import VolumeData, as_stored, fits, options_of, volume_with
from parablocks.base.types import Array
from parablocks.comm import Box, Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.datamodel import dates
from parablocks.io import requests
from parablocks.io.volume import Volume

_LISTED = 12  # arrays in a summary
_REMEDY = "Read less of it, with step=, voi= or sample_rate=."


class StoredVolume(GriddedSource):
    """A volume on disk, of which no values have been read. Every function takes it as its data.

    ``volume["name"]`` reads an array into NumPy, with the axes in the file's order. If there are
    several time steps, those come first. Under MPI it is the whole, on the rank that asks for it.
    """

    def __init__(
        self, files: Sequence[Path], settings: ReadKeywords, step: int | None = None
    ) -> None:
        self._files, self._settings, self._step = files, settings, step

    @cached_property
    def _volume(self) -> Volume:
        """Its usual grid. A function's keywords may be needed to open it, so it waits."""
        with naming_keywords():
            return self._settings.volume_of(self._files)

    def opened(self) -> StoredVolume:
        """Itself, once its headers and its step have been found sound."""
        self._steps_of(self._volume)
        return self

    @property
    def names(self) -> list[str]:
        """The names of the arrays on its grid, and of the vectors that can be joined from them."""
        return self._volume.names

    @property
    def times(self) -> tuple[float, ...]:
        """The times of its steps, in the file's units. It is empty if the data has no time."""
        volume = self._volume
        steps = self._steps_of(volume) if volume.has_time else ()
        return tuple(volume.times[step] for step in steps)

    @property
    def warnings(self) -> list[str]:
        """What seems doubtful in the files. A function that gets the volume warns of it."""
        return list(map(in_keywords, self._volume.warnings))

    def files_read(self) -> list[Path]:
        """Every file that reading it may open."""
        return self._volume.files_read()

    def as_data(self, group: Group, keywords: DataKeywords, needs: DataNeeds) -> VolumeData:
        if needs.vector:
            joined = StoredVolume(self._files, self._settings.with_vector(needs.vector), self._step)
            return joined.as_data(group, keywords, replace(needs, vector=()))
        options = options_of(keywords)
        volume = self._volume_with(needs, options)
        if volume.format == "NumPy" and not (keywords.axes or self._settings.Axes):
            axes = self._axes_in_npy(volume, keywords, needs)
            volume = self._volume_with(needs, options | {"axes": axes}) if axes else volume
        return VolumeData(group, volume, keywords, self._steps_of(volume))

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> Array:
        volume = self._volume_with(DataNeeds(name=name), {})
        steps, box = self._steps_of(volume), Box.of(volume.shape)
        size = sum(requests.bytes_of(volume, [name], box, step) for step in steps)
        size *= 2 if len(steps) > 1 else 1  # the steps are held apart until they are stacked
        require_memory(Group(), size, f"'{name}' of {volume.files[0]}", _REMEDY)
        arrays = [self._read(volume, name, step) for step in steps]
        if len(arrays) == 1:
            return arrays[0]
        return np.ma.stack(arrays) if any(map(np.ma.isMaskedArray, arrays)) else np.stack(arrays)

    def __repr__(self) -> str:
        volume, count = self._volume, len(self._volume.files)
        files = volume.files[0].name + (f" and {count - 1} more" if count > 1 else "")
        lines = [f"{volume.model or volume.format} volume in {files}", *self._grid_in_words()]
        if times := self.times:
            first, last = (dates.shown(time, volume.units) for time in (times[0], times[-1]))
            span = f"{len(times)} steps, from {first} to {last}" if len(times) > 1 else first
            lines.append(f"time: {span}")
        arrays = [self._array_in_words(name) for name in self.names[:_LISTED]]
        if len(self.names) > _LISTED:
            arrays.append(f"and {len(self.names) - _LISTED} more in .names")
        lines.append(f"arrays: {', '.join(arrays)}")
        if others := len(volume.grids[1:]):
            lines.append(f"other grids: {others}, which grid= or an array's name chooses")
        return "\n  ".join([*lines, *(f"warning: {text}" for text in self.warnings)])

    def _grid_in_words(self) -> Iterator[str]:
        volume, grid = self._volume, self._volume.grid
        kind = "cells" if volume.on_cells else "points"
        if volume.is_curvilinear:
            yield f"{' x '.join(map(str, grid.dimensions))} {kind} of a curvilinear grid"
            return
        axes = zip("xyz", grid.dimensions, grid.bounds.T, volume.units.axes, strict=True)
        for letter, size, (low, high), units in axes:
            if size > 1:
                yield f"{letter}: {size} {kind}, from {low:g} to {high:g} {units}".rstrip()

    def _array_in_words(self, name: str) -> str:
        components = self._volume.components_at(0)[name]
        return f"{name} ({components} components)" if components > 1 else name

    def _volume_with(self, needs: DataNeeds, options: dict[str, object]) -> Volume:
        """The grid that has what is needed, unless the user has chosen one."""

        def open_grid(grid: str) -> Volume:
            others = options | {"grid": grid} if grid else options
            return self._settings.volume_of(self._files, **others) if others else self._volume

        with naming_keywords():
            return open_grid("") if self._settings.Grid else volume_with(needs, open_grid)

    def _axes_in_npy(self, volume: Volume, keywords: DataKeywords, needs: DataNeeds) -> str:
        """If the likeliest axes do not suit a function, those that it would give the array."""
        if len(self._files) > 1:  # then the files are the steps
            keywords, needs = replace(keywords, times=None), replace(needs, has_time=False)
        lacks_time = needs.has_time and not (needs.may_be_steady or volume.has_time)
        if fits(replace(needs, name=""), volume) and not lacks_time:
            return ""
        name = volume.names[0]
        column = volume.variable(name).columns[0]
        shape = tuple(map(column.size, volume.stored_order(name, 0).axes))
        return array_axes.axes_by_name({name: shape}, keywords, needs)[name]

    def _steps_of(self, volume: Volume) -> range:
        steps, step = range(len(volume.times)), self._step
        if step is None or not (volume.has_time or volume is self._volume):
            return steps  # another grid may hold for all steps, as a model's depths do
        if not isinstance(step, int | np.integer) or not -len(steps) <= step < len(steps):
            raise InputError(f"step is {step!r}, but the time steps are 0 to {len(steps) - 1}.")
        return range(steps[step], steps[step] + 1)

    @staticmethod
    def _read(volume: Volume, name: str, step: int) -> Array:
        """One step. 64-bit integers cannot hold NaN, so their missing values are masked."""
        blocks = requests.BlockRequests(Group())
        values = blocks.post(volume, name, Box.of(volume.shape), step)
        blocks.read()
        if (missing := volume.variable(name, step).missing) is not None:
            values = np.ma.MaskedArray(values, missing.is_missing(values))
        return as_stored(values, volume.stored_order(name, step))
