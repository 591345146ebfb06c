"""Series that belong together, because they hold different variables of the same steps.

Ocean and weather models often write one series of files for U, and another for V.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parablocks.base.files import FileError
from parablocks.datamodel.components import vectors_among

_SAME_TIME = 1e-4  # of the shortest time between two steps


class CommonSteps(NamedTuple):
    """For each step that all series have, its number in each of them."""

    places: list[tuple[int, ...]]
    warnings: list[str]


def by_file_names(paths: Sequence[Path]) -> dict[str, list[int]]:
    """The numbers of the files of each component, if they are named like u_01.npy and v_01.npy.

    It is empty if they are not.
    """
    found: dict[str, list[int]] = {}
    for number, path in enumerate(paths):
        word = re.sub(r"[-_. ]*\d[-_.:T\d]*", "_", path.stem).strip("_")
        found.setdefault(word, []).append(number)
    for _, components in vectors_among(list(found)):
        if set(components) == set(found):
            return {word: found[word] for word in components}
    return {}


def by_variables(names: Sequence[Collection[str]]) -> list[list[int]]:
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


def common_steps(times: Sequence[Sequence[float]], files: Sequence[Path]) -> CommonSteps:
    """``times`` has the ascending ones of each series, and ``files`` the first file of each."""
    shortest = min((np.diff(own).min() for own in times if len(own) > 1), default=0.0)

    def place(own: Sequence[float], time: float) -> int:
        slack = max(_SAME_TIME * shortest, 1e-12 * abs(time))
        at = bisect.bisect_left(own, time - slack)
        return at if at < len(own) and own[at] <= time + slack else -1

    candidates = (tuple(place(own, time) for own in times) for time in times[0])
    places = [candidate for candidate in candidates if -1 not in candidate]
    longest = max(range(len(times)), key=lambda series: len(times[series]))
    if len(places) == len(times[longest]):
        return CommonSteps(places, [])
    warning = (
        f"The series of {files[longest].name} has {len(times[longest])} time steps, but only "
        f"{len(places)} have all the variables. The others are left out."
    )
    return CommonSteps(places, [warning])


def require_common_steps(steps: CommonSteps, files: Sequence[Path]) -> None:
    if not steps.places:
        raise FileError(
            f"{files[0]} and {files[1].name} hold different variables, and their series have no "
            "time in common. Name other files."
        )


def require_equal_counts(counts: Sequence[int], files: Sequence[Path]) -> None:
    """Series without times can be matched only by counting their steps."""
    for count, file in zip(counts, files, strict=True):
        if count != counts[0]:
            raise FileError(
                f"The series of {files[0]} has {counts[0]} steps and that of {file.name} has "
                f"{count}, and no times say which belong together. Name as many files of each."
            )
