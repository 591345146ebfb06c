"""A volume on disk: one file or a series, with its variables and time steps."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parablocks.analysis import Grid
from parablocks.comm import Box, InputError
from parablocks.comm.box import Index
from parablocks.comm.domain import Width, per_axis
from parablocks.comm.faults import FileError
from parablocks.io import formats, series
from parablocks.io.contents import Contents, ReadOptions, Variable
from parablocks.io.formats import cf
from parablocks.io.geometry import Geometry
from parablocks.io.stored import Ranges, Values
from parablocks.io.two_phase import Request
from parablocks.io.vectors import with_vectors


class _Step(NamedTuple):
    time: float
    file: int
    index: int  # type: ignore[assignment]


class Volume:
    """Raw, NRRD, MetaImage, BOV, NumPy, HDF5 or netCDF files. Opening reads no values.

    ``files`` is a name, a pattern, or several. The keywords are those of ``ReadOptions``. Shapes
    and boxes are in z, y, x order. ``times`` ascend; they are 0, 1, 2… where the files state none.
    """

    def __init__(self, files: series.Files, **options: Any) -> None:
        self.files: list[Path] = series.members(files)
        self._options = ReadOptions(**options)
        self._opened: dict[int, Contents] = {}
        self._first = self._contents(0)
        self._window: Ranges = tuple(map(range, self._first.geometry.dimensions[::-1]))
        self.format: str = self._first.format
        self.grids: tuple[str, ...] = self._first.grids
        self.warnings: list[str] = [*self._first.warnings, *series.gaps(self.files)]
        self._steps = self._in_order()
        self.times: tuple[float, ...] = tuple(step.time for step in self._steps)
        self.has_time: bool = len(self._steps) > 1 or self._first.times is not None

    @property
    def names(self) -> list[str]:
        return list(self._first.variables)

    @property
    def shape(self) -> Index:
        return tuple(map(len, self._window))

    @property
    def grid(self) -> Grid:
        """Where the samples lie, for the analyses."""
        return self.geometry().grid()

    def geometry(self, step: int = 0) -> Geometry:
        return self._at(step)[0].geometry.sampled(self._window)

    def variable(self, name: str, step: int = 0) -> Variable:
        """Its ``dtype`` and its number of ``components``."""
        variables = self._at(step)[0].variables
        if name not in variables:
            raise FileError(
                f"{self.files[self._steps[step].file]} has no array '{name}', "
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
        cuts = zip(self._window, box.start, box.stop, strides, strict=True)
        smaller._window = tuple(r[a:b:step] for r, a, b, step in cuts)
        return smaller

    def requests(self, name: str, box: Box, step: int, out: Values) -> list[Request]:
        """What fills ``out``, whose axes are z, y, x and components."""
        return list(self.variable(name, step).requests(*self.window(box, step), out))

    def window(self, box: Box, step: int) -> tuple[Ranges, int]:
        """The indices of ``box`` in the step's file, which may descend, and the step's there."""
        contents, index = self._at(step)
        self._checked(box)
        window = []
        for axis, (letter, r) in enumerate(zip("zyx", self._window, strict=True)):
            r, last = (
                r[box.start[axis] : box.stop[axis]],
                contents.geometry.dimensions[2 - axis] - 1,
            )
            is_turned = letter in contents.descending
            window.append(range(last - r.start, last - r.stop, -r.step) if is_turned else r)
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
        return self._contents(self._steps[step].file), self._steps[step].index

    def _contents(self, file: int) -> Contents:
        if file not in self._opened:
            options = self._options
            found = formats.contents_of(self.files[file], options)
            if file:
                self._require_alike(file, found)
            variables = with_vectors(found.variables, options.vector, options.join_vectors)
            self._opened[file] = replace(found, variables=variables)
        return self._opened[file]

    def _require_alike(self, file: int, found: Contents) -> None:
        def sketch(contents: Contents) -> str:
            geometry = contents.geometry
            sizes = " x ".join(map(str, geometry.dimensions))
            kind = "cells" if geometry.on_cells else "points"
            steps = f" at {contents.steps} steps" * (contents.times is None and contents.steps > 1)
            return f"{sizes}{' uneven' * (geometry.ticks is not None)} {kind}{steps}"

        if sketch(found) != sketch(self._first):
            raise FileError(
                f"{self.files[file]} has {sketch(found)}, but {self.files[0].name}, the first of "
                f"the series, has {sketch(self._first)}."
            )

    def _in_order(self) -> list[_Step]:
        """Only where the first file states times are the others opened to learn theirs."""
        files = range(len(self.files))
        if self._first.times is None:
            places = [(file, index) for file in files for index in range(self._first.steps)]
            return [_Step(float(n), *place) for n, place in enumerate(places)]
        places = [(file, index) for file in files for index in range(self._contents(file).steps)]
        times = [time for file in files for time in self._times_of(self._contents(file))]
        if len(set(times)) == len(places) and np.isfinite(times).all():
            return sorted(_Step(time, *place) for time, place in zip(times, places, strict=True))
        self.warnings.append(
            f"The times in {self.files[0]} repeat or are missing, so the steps count from 0."
        )
        return [_Step(float(n), *place) for n, place in enumerate(places)]

    def _times_of(self, contents: Contents) -> Sequence[float]:
        if contents.times is None:
            return [np.nan] * contents.steps
        return cf.converted(contents.times, contents.time_units, self._first.time_units)
