"""Where each time step of a volume lies: in which of its files, and at which index there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from parablocks.base.files import FileError
from parablocks.comm import InputError
from parablocks.io import companions, formats, series
from parablocks.io.contents import Contents
from parablocks.io.formats import times

_TIME_REMEDY = "Name other files, or set IgnoreFileTimes to count the steps from 0."


class Place(NamedTuple):
    file: int
    step: int


class Step(NamedTuple):
    """It has several ``places`` if its variables are in different files."""

    time: float
    places: tuple[Place, ...]


class Timeline:
    """The ``steps`` of ``files`` in the order of time. ``contents_of`` opens one by its number.

    Attributes:
        renamed: For files whose own names say which component they hold, that word.
    """

    def __init__(self, files: Sequence[Path], contents_of: Callable[[int], Contents]) -> None:
        self._files, self._open, self._first = files, contents_of, contents_of(0)
        self.warnings: list[str] = []
        self.renamed: dict[int, str] = {}
        everything = list(range(len(files)))
        names = [self._contents(file).variables.keys() for file in everything]
        parts = companions.by_variables(names)
        if len(parts) == len(names[0]) == 1 and (named := companions.by_file_names(files)):
            parts = list(named.values())
            self.renamed = {file: word for word, part in named.items() for file in part}
        are_apart = bool(self.renamed) or not set(names[0]).intersection(*names)
        joined = self._joined(parts, are_apart) if len(parts) > 1 else []
        if not joined:
            parts, self.warnings = [everything], []
        self.steps = joined or self._in_order(everything)
        for part in parts:
            self.warnings += series.gaps([files[file] for file in part])

    def _contents(self, file: int) -> Contents:
        """A bare array states no time and no name, so a long series of them need not be opened."""
        return self._first if self._first.format in formats.BARE else self._open(file)

    def _joined(self, parts: list[list[int]], are_apart: bool) -> list[Step]:
        """None if the ``parts`` follow each other, as when a restart has changed the variables.

        That cannot be if they ``are_apart``, with no variable that all have.
        """
        each = [self._in_order(part) for part in parts]
        firsts, counts = [self._files[part[0]] for part in parts], list(map(len, each))
        if any(self._contents(part[0]).times is None for part in parts):
            if not are_apart:
                return []
            companions.require_equal_counts(counts, firsts)
            common = companions.CommonSteps([(n,) * len(each) for n in range(counts[0])], [])
        else:
            common = companions.common_steps([[step.time for step in s] for s in each], firsts)
        if not are_apart and 2 * len(common.places) <= min(counts):
            return []
        companions.require_common_steps(common, firsts)
        self.warnings += common.warnings
        steps = []
        for numbers in common.places:
            own = [one[number] for one, number in zip(each, numbers, strict=True)]
            steps.append(Step(own[0].time, tuple(step.places[0] for step in own)))
        return steps

    def _in_order(self, files: list[int]) -> list[Step]:
        places: list[Place] = []
        stated: list[tuple[Path, float | None]] = []
        for file in files:
            path, contents = self._files[file], self._contents(file)
            places += [Place(file, index) for index in range(contents.steps)]
            stated += [(path, time) for time in self._times_of(path, contents)]
        ordered = series.in_time_order(stated, _TIME_REMEDY)
        if unused := set(files) - {places[step.place].file for step in ordered}:
            self.warnings.append(
                f"{self._files[min(unused)]} is not read, because later files repeat all its times."
            )
        return [Step(step.time, (places[step.place],)) for step in ordered]

    def _times_of(self, path: Path, contents: Contents) -> Sequence[float | None]:
        if contents.times is None:
            return [None] * contents.steps
        own, wanted = ((c.units.time, c.units.calendar) for c in (contents, self._first))
        try:
            return times.converted(contents.times, own, wanted)
        except InputError as error:
            raise FileError(f"{path}: {error} {_TIME_REMEDY}") from None
