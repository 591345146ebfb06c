"""EnSight cases: a file that lists those of the geometry and the variables."""

from __future__ import annotations

import bisect
import glob
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.files import FileError, beginning, blaming, damaged, size_of
from parablocks.comm import Group
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.solvers import ensight_checks
from parablocks.io.vtk.solvers.blocks import NamedBlock, assembled, blocks_in
from parablocks.io.vtk.solvers.output import SolverOutput

_COMPONENTS = {"scalar": 1, "vector": 3, "tensor symm": 6, "tensor asym": 9}
_VARIABLE = re.compile(rf"({'|'.join(_COMPONENTS)}) per (node|element)")
_IN_VARIABLES = re.compile(
    rf"(complex )?({'|'.join(_COMPONENTS)}|tensor) per (measured )?(node|element) ?:"
    r"|constant per |[-+.\d#]|$"  # a constant, more of its values, a comment, or nothing
)


class _CaseEntry(NamedTuple):
    """The geometry, which has no components, or a variable. Stars in its name stand for digits."""

    name: str
    time_set: str | None
    has_all_steps: bool
    components: int = 0
    on_cells: bool = False


@dataclass
class _TimeSet:
    times: list[float] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # for the stars in a name


class EnsightCase(SolverOutput):
    """All its parts. VTK's reader is serial, so rank 0 gets them."""

    FORMAT = "EnSight"
    ENDINGS = (".case", ".encas")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        content = beginning(path, size_of(path)).decode(errors="surrogateescape")
        _require_known_variables(path, content)
        entries = list(_entries(content))
        with blaming(path, "understood as an EnSight case", Exception):
            self._listed = list(_listed_files(entries))
            self._time_sets = _time_sets(path, entries)
        if not any(key == "model" for key, _ in entries):
            raise damaged(path, "it names no geometry, in a line 'model:'")
        if any(file.time_set or "*" in file.name for file in self._listed) and not self._time_sets:
            raise damaged(path, "its files have steps, but it has no section TIME")
        for file in self._listed:
            if file.time_set and file.time_set not in self._time_sets:
                raise damaged(path, f"it has no time set {file.time_set}, which {file.name} is in")
        self._is_gold = any(key == "type" and "gold" in text.lower() for key, text in entries)
        self.times = tuple(sorted({t for each in self._time_sets.values() for t in each.times}))

    def files(self) -> Iterator[Path]:
        yield self.path
        for listed in self._listed:
            pattern = "[0-9]".join(map(glob.escape, str(self.path.parent / listed.name).split("*")))
            yield from map(Path, glob.glob(pattern))  # noqa: PTH207

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        return assembled(group, [self.path], {0: self._parts(step)} if group.rank == 0 else {})

    def _parts(self, step: int) -> list[NamedBlock]:
        self._require_whole(step)
        reader = vtk_readers.new_reader("vtkIOEnSight.vtkGenericEnSightReader", self.FORMAT)
        reader.SetCaseFileName(bytes(self.path))
        reader.ReadAllVariablesOn()
        with vtk_readers.blaming_vtk(self.path, self.FORMAT):
            reader.UpdateInformation()
        time = self.time_for(reader, step)
        return list(
            blocks_in(vtk_readers.read_piece(Group(), self.path, reader, time, self.FORMAT))
        )

    def _require_whole(self, step: int) -> None:
        geometry = None
        for listed in self._listed:
            file, index = self._file_at(listed, step)
            if not os.path.isfile(file):  # noqa: PTH113 (any length)
                raise FileError(f"{self.path} lists {file}, which is missing. Copy that too.")
            if not size_of(file):
                raise damaged(file, "it is empty")
            if listed.has_all_steps:
                ensight_checks.require_steps(file, 1 if "*" in listed.name else index + 1)
            elif not listed.components:
                geometry = ensight_checks.checked_geometry(file, self._is_gold)
            elif geometry:
                ensight_checks.require_variable(file, geometry, listed.components, listed.on_cells)

    def _file_at(self, listed: _CaseEntry, step: int) -> tuple[Path, int]:
        """The file for ``step``, and the number of that step in the file's own time set."""
        name, index = listed.name, 0
        if self._time_sets:
            own = self._time_sets[listed.time_set or next(iter(self._time_sets))]
            index = max(bisect.bisect_right(own.times, self.times[step]) - 1, 0)
            if stars := re.search(r"\*+", name):
                if listed.has_all_steps:  # its number is then that of a file set
                    return next(self.path.parent.glob(name), self.path.parent / name), index
                name = name.replace(stars[0], f"{own.numbers[index]:0{len(stars[0])}}", 1)
        return self.path.parent / name, index


def _require_known_variables(path: Path, text: str) -> None:
    """VTK crashes on any other line in the section VARIABLE."""
    for section in re.findall(r"(?ms)^VARIABLE\s*$(.*?)(?=^(?:TIME|FILE|MATERIAL)|\Z)", text):
        for line in map(str.strip, section.splitlines()):
            if not (_IN_VARIABLES.match(" ".join(line.split())) or line.isupper()):
                raise damaged(path, f"the line {line[:80]!r} names no kind of variable")


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """The key and the value of each line. A list of numbers may go on over further lines."""
    text = re.sub(r"(?m)^\s*([A-Z_]+\s*|#.*)$", "", text)
    for key, value in re.findall(r"(?m)^\s*([A-Za-z][^:\n]*):(.*(?:\n\s*[-+.\d][^:\n]*$)*)", text):
        yield " ".join(key.lower().split()), value.strip()


def _listed_files(entries: list[tuple[str, str]]) -> Iterator[_CaseEntry]:
    for key, text in entries:
        if not (key == "model" or (variable := _VARIABLE.fullmatch(key))):
            continue
        words = shlex.split(text) if '"' in text else text.split()
        if key == "model":
            at = next(
                n for n, word in enumerate(words) if not word.isdigit() or n == len(words) - 1
            )
            yield _CaseEntry(words[at], words[0] if at else None, at > 1)
        elif variable:
            *sets, _, name = words
            if sets and not sets[0][:1].isalnum():
                raise ValueError(f"{sets[0][:30]!r} is not the number of a time set")
            sets = [word for word in sets if word.isdigit()]
            shape = _COMPONENTS[variable[1]], variable[2] == "element"
            yield _CaseEntry(name, next(iter(sets), None), len(sets) > 1, *shape)


def _time_sets(path: Path, entries: list[tuple[str, str]]) -> dict[str, _TimeSet]:
    stated: dict[str, dict[str, list[str]]] = {}
    current: dict[str, list[str]] = {}
    for key, text in entries:
        if key in ("time set", "file set"):
            current = stated.setdefault(text.split()[0], {}) if key == "time set" else {}
        current[key] = text.split()

    found = {}
    for name, values in stated.items():
        times = list(map(float, values.get("time values", ())))
        count = int(values.get("number of steps", ["1"])[0])
        if len(times) < count:
            raise damaged(path, f"it lists {len(times)} of its {count} times")
        start = int(values.get("filename start number", ["0"])[0])
        increment = int(values.get("filename increment", ["1"])[0])
        counted = [start + step * increment for step in range(count)]
        numbers = list(map(int, values.get("filename numbers", counted)))
        if not 0 < count <= len(numbers):
            raise damaged(path, f"it has {len(numbers)} file numbers for {count} steps")
        found[name] = _TimeSet(times[:count], numbers)
    return found
