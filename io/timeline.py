"""Where each time step of a volume lies: in which of its files, and at which index there.

The files may be several series with different variables of the same steps: ocean and weather
models often write one for U and another for V.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from parablocks.base.files import FileError
from parablocks.comm import InputError
from parablocks.io import formats, series
from parablocks.io.contents import Contents, require_room_for_steps
from parablocks.io.formats import times

_TIME_REMEDY = "Name other files, or set IgnoreFileTimes to count the steps from 0."


class StepInFile(NamedTuple):
    file: int
    step: int


class VolumeStep(NamedTuple):
    """A time step. It has several ``places`` if its variables are in different files."""

    time: float
    places: tuple[StepInFile, ...]


class Timeline:
    """The ``steps`` of ``files`` in the order of time. ``contents_of`` opens one by its number."""

    def __init__(self, files: Sequence[Path], contents_of: Callable[[int], Contents]) -> None:
        self._files, self._open, self._first = files, contents_of, contents_of(0)
        self.warnings: list[str] = []
        self.renamed: dict[int, str] = {}  # by file: the component that its name says it holds
        everything = list(range(len(files)))
        names = [self._contents(file).variables.keys() for file in everything]
        parts = _by_variables(names)
        if len(parts) == len(names[0]) == 1 and (named := series.files_by_component(files)):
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

    def _joined(self, parts: list[list[int]], are_apart: bool) -> list[VolumeStep]:
        """The steps that the series ``parts`` share; none if they follow each other instead.

        That cannot be if they ``are_apart``, with no variable that all have.
        """
        each = [self._in_order(part) for part in parts]
        firsts, counts = [self._files[part[0]] for part in parts], list(map(len, each))
        if any(self._contents(part[0]).times is None for part in parts):
            if not are_apart:
                return []
            for count, file in zip(counts, firsts, strict=True):
                if count != counts[0]:
                    raise FileError(
                        f"The series of {firsts[0]} has {counts[0]} steps and that of {file.name} "
                        f"has {count}, and no times say which belong together. Name as many files "
                        "of each."
                    )
            common = [(n,) * len(each) for n in range(counts[0])]
        else:
            common = series.common_steps([[step.time for step in steps] for steps in each])
        if not are_apart and 2 * len(common) <= min(counts):
            return []
        if not common:
            raise FileError(
                f"{firsts[0]} and {firsts[1].name} hold different variables, and their series have "
                "no time in common. Name other files."
            )
        if len(common) < (most := max(counts)):
            self.warnings.append(
                f"The series of {firsts[counts.index(most)].name} has {most} time steps, but only "
                f"{len(common)} have all the variables. The others are left out."
            )
        matched = ([steps[n] for steps, n in zip(each, row, strict=True)] for row in common)
        return [VolumeStep(own[0].time, tuple(step.places[0] for step in own)) for own in matched]

    def _in_order(self, files: list[int]) -> list[VolumeStep]:
        places, stated = [], []
        for file in files:
            path, contents = self._files[file], self._contents(file)
            require_room_for_steps(path, contents.steps)
            places += [StepInFile(file, index) for index in range(contents.steps)]
            stated += [(path, time) for time in self._times_of(path, contents)]
        ordered = series.in_time_order(stated, _TIME_REMEDY)
        if unused := set(files) - {places[step.place].file for step in ordered}:
            self.warnings.append(
                f"{self._files[min(unused)]} is not read, because later files repeat all its times."
            )
        return [VolumeStep(step.time, (places[step.place],)) for step in ordered]

    def _times_of(self, path: Path, contents: Contents) -> Sequence[float | None]:
        if contents.times is None:
            return [None] * contents.steps
        own, wanted = ((c.units.time, c.units.calendar) for c in (contents, self._first))
        try:
            return times.converted(contents.times, own, wanted)
        except InputError as error:
            raise FileError(f"{path}: {error} {_TIME_REMEDY}") from None


def _by_variables(names: Sequence[Collection[str]]) -> list[list[int]]:
    """The numbers of the files of each series, given the ``names`` of each file's variables.

    A file that has only some of another's variables is in the same series as that.
    """
    kinds = list(dict.fromkeys(map(frozenset, names)))
    fullest = [kind for kind in kinds if not any(kind < other for other in kinds)]
    found: dict[frozenset[str], list[int]] = {}
    for number, own in enumerate(names):
        kind = next(kind for kind in fullest if kind.issuperset(own))
        found.setdefault(kind, []).append(number)
    return list(found.values())
