"""Files that name other files, above all ParaView's listings of steps: .pvd and .series."""

from __future__ import annotations

import itertools
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from parablocks.base.files import FileError, beginning, blaming, size_of
from parablocks.io.formats.hdf5_links import linked_files
from parablocks.io.main_files import main_files
from parablocks.io.vtk import solvers, vtk_readers
from parablocks.io.vtk.xml_checks import XmlStructure

_COLLECTION, _SERIES = ".pvd", ".series"


class _ListedFile(NamedTuple):
    """A line of a listing. Those of one time are different parts if their ``label`` differs."""

    time: float | None
    file: Path
    label: tuple[str, ...] = ()
    has_part_number: bool = False


def is_listing(path: Path) -> bool:
    return path.suffix.lower() in (_COLLECTION, _SERIES)


def with_their_pieces(paths: Sequence[Path]) -> Iterator[Path]:
    """``paths``, the files that they name, those that these name, and so on."""
    found = list(paths)
    seen = {os.path.realpath(path) for path in paths}
    for path in found:  # which grows
        yield path
        with suppress(FileError):  # reading it will tell what is wrong
            if cls := solvers.format_of(path):
                yield from cls(path).files()
                continue
            for named in _named_by(path):
                if (real := os.path.realpath(named)) not in seen:
                    seen.add(real)
                    found.append(named)


def _named_by(path: Path) -> list[Path]:
    if is_listing(path):
        return [entry.file for entry in _entries(path)]  # even if a later one takes its place
    if vtk_readers.holds_its_values(path):
        return []
    if vtk_readers.is_xml(path):
        return [piece for _, piece in XmlStructure(path).pieces()]
    return linked_files(path)


def listed_steps(path: Path) -> list[tuple[float | None, list[Path]]]:
    """The time of each step, if it has one, and its files. All exist.

    A ``.series`` file has a step for each entry, so its times may repeat.
    """
    if not (entries := _entries(path)):
        raise FileError(f"{path} lists no files.")
    has_parts = path.suffix.lower() == _COLLECTION
    steps = _steps_of_parts(path, entries) if has_parts else [[entry] for entry in entries]
    for entry in itertools.chain(*steps):
        size_of(entry.file)
    return [(step[0].time, list(dict.fromkeys(entry.file for entry in step))) for step in steps]


def _steps_of_parts(path: Path, entries: list[_ListedFile]) -> list[list[_ListedFile]]:
    """Tell the parts of a step from those that a restarted run has written again.

    A run lists the parts of a step one after another. Such a batch takes the place of the earlier
    ones of its time with which it has a label in common.
    """
    runs = [list(run) for _, run in itertools.groupby(entries, lambda entry: entry.time)]
    # If no time does without repeated labels, they were not meant to tell the parts apart.
    are_labels_used = any(len({entry.label for entry in run}) == len(run) for run in runs)
    batches = [batch for run in runs for batch in _batches(run)] if are_labels_used else runs
    by_time: dict[float | None, list[list[_ListedFile]]] = {}
    replaced = set()
    for batch in batches:
        time, labels = batch[0].time, {entry.label for entry in batch}
        earlier = by_time.get(time, [])
        kept = [old for old in earlier if labels.isdisjoint(entry.label for entry in old)]
        if any(old != batch for old in earlier if old not in kept):
            replaced.add(time)
        by_time[time] = [*kept, batch]
    if len(replaced) == len(by_time) and not all(entry.has_part_number for entry in entries):
        raise FileError(
            f"{path} lists every time more than once, and the files could be parts or repeats. "
            'Give each entry its number, as in part="0", or remove those of the earlier run.'
        )
    return [list(itertools.chain(*batches)) for batches in by_time.values()]


def _batches(run: list[_ListedFile]) -> Iterator[list[_ListedFile]]:
    """Cut entries of one time wherever a label comes again."""
    batch: dict[tuple[str, ...], _ListedFile] = {}
    for entry in run:
        if entry.label in batch:
            yield list(batch.values())
            batch = {}
        batch[entry.label] = entry
    yield list(batch.values())


def _entries(path: Path) -> list[_ListedFile]:
    content = beginning(path, size_of(path))
    with blaming(path, "understood", Exception):
        if path.suffix.lower() == _SERIES:
            listed = json.loads(content).get("files", ())
            return [_entry(path, item.get("time"), item.get("name")) for item in listed]
        entries = []
        for element in ElementTree.fromstring(content).iter("DataSet"):
            entry = _entry(path, element.get("timestep") or None, element.get("file"))
            names = (element.get(key, "") for key in ("group", "name", "part"))
            label = (*names, entry.file.suffix)
            entries.append(_ListedFile(entry.time, entry.file, label, bool(element.get("part"))))
        return entries


def _entry(listing: Path, time: str | float | None, name: str | None) -> _ListedFile:
    if not name or not (time is None or math.isfinite(float(time))):
        raise ValueError("each entry needs a file's name and a finite time")
    if b"\0" in os.fsencode(name):
        raise ValueError(f"{name[:80]!r} is no file's name")
    file = listing.parent / name.replace("\\", "/")
    if file.is_dir():
        [file] = main_files(file)
    return _ListedFile(None if time is None else float(time), file)
