"""A flow in VTK's formats whose components are in series of their own: u_01.vti and v_01.vti."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from parablocks.base.files import FileError
from parablocks.bridge import arrays, datasets
from parablocks.comm import Group
from parablocks.io import companions
from parablocks.io.vtk import files
from parablocks.io.vtk.steps import Step, steps_of


def steps_by_component(paths: Sequence[Path]) -> dict[str, list[Step]]:
    """The steps of each component, which all have the same times; none if the files are no such."""
    named = companions.by_file_names(paths)
    found = {word: steps_of([paths[n] for n in numbers]) for word, numbers in named.items()}
    times = [[step.time for step in steps] for steps in found.values()]
    firsts = [steps[0].parts[0] for steps in found.values()]
    if found and companions.common_steps(times, firsts).warnings:
        raise FileError(
            f"The series of {' and '.join(first.name for first in firsts)} hold the components of "
            "one vector, but not at the same times. Name the files of the steps that all have."
        )
    return found


def read_step(group: Group, components: Mapping[str, Sequence[Step]], number: int) -> Any:
    """This rank's piece, with the arrays of all. Collective.

    An array that has the same name in all files gets its component's instead.
    """
    steps = [steps[number] for steps in components.values()]
    each = [files.read_parts(group, step.parts, step.time_in_file) for step in steps]
    parts = list(map(datasets.leaves, each))
    sketches = [[(part.GetNumberOfPoints(), part.GetBounds()) for part in own] for own in parts]
    for step, sketch in zip(steps, sketches, strict=True):
        if sketch != sketches[0]:
            raise FileError(
                f"{step.parts[0]} and {steps[0].parts[0].name} hold the components of one vector "
                "at different points. Put them on one grid first."
            )
    for same in zip(*parts, strict=True):
        for on_cells in (False, True):
            _join([datasets.attributes(part, on_cells) for part in same], list(components))
    return each[0]


def _join(holders: list[Any], words: list[str]) -> None:
    """Give the first of several parts' point or cell data the arrays of the others."""
    found = [arrays.by_name(holder) for holder in holders]
    names = [own.keys() - {arrays.GHOSTS} for own in found]
    if len(names[0]) == 1 and all(own == names[0] for own in names):
        for own, word in zip(found, words, strict=True):
            own[min(names[0])].SetName(word)
    for array in (array for own in found[1:] for array in own.values()):
        if not holders[0].HasArray(array.GetName() or ""):
            holders[0].AddArray(array)
