"""The time steps in a series of VTK's files, and the files that make up each."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from parablocks.base.files import FileError
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.io import series
from parablocks.io.formats.hdf5_links import linked_files
from parablocks.io.vtk import legacy, vtk_readers, vtkhdf, xml_checks
from parablocks.io.vtk.listings import is_listing, listed_steps, named_in
from parablocks.io.vtk.xml_outline import Outline, outline_of

# In the field data. ParaView writes the first and VisIt the second.
_TIME_NAMES = ("TimeValue", "TIME", "Time", "time")
_REMEDY = "Name other files, or give each its time in a .pvd or .series file."


class Step(NamedTuple):
    """``time_in_file`` is what to ask VTK's reader for, if the file has several steps."""

    time: float
    parts: list[Path]
    time_in_file: float | None = None


class _Stated(NamedTuple):
    time: float | None
    parts: list[Path]
    time_in_file: float | None = None


def steps_of(paths: Sequence[Path]) -> list[Step]:
    """The steps of the files and listings ``paths``, in the order of time. Not collective."""
    stated: list[_Stated] = []
    for path in paths:
        for time, parts in listed_steps(path) if is_listing(path) else [(None, [path])]:
            if time is None and len(parts) == 1:
                stated += _steps_in(parts[0])
            else:
                stated.append(_Stated(time, parts))
    ordered = series.in_time_order([(step.parts[0], step.time) for step in stated], _REMEDY)
    return [Step(time, stated[place].parts, stated[place].time_in_file) for time, place in ordered]


def _steps_in(path: Path) -> list[_Stated]:
    times = _times_in(path)
    if len(times) > 1:
        return [_Stated(time, [path], time) for time in times]
    return [_Stated(times[0] if times else None, [path])]


def _times_in(path: Path) -> tuple[float, ...]:
    if vtk_readers.format_of(path) == vtk_readers.LEGACY:
        time = legacy.stated_time(path, _TIME_NAMES)
    elif times := times_of(informed_reader(path).GetOutputInformation(0)):
        return times
    elif vtk_readers.is_xml(path):
        # Many programs state the time in each piece, and not in the summary.
        pieces = filter(vtk_readers.holds_its_values, _walk([path]))
        first = next(pieces, path)
        return () if first == path else _times_in(first)
    else:
        time = vtkhdf.stated_time(path, _TIME_NAMES)
    return () if time is None else (time,)


def informed_reader(path: Path) -> Any:
    """VTK's reader for ``path``, once it has seen the header. Not collective."""
    reader = vtk_readers.reader_for(path)
    if vtk_readers.is_xml(path):
        xml_checks.require_whole(outline := outline_of(path))
        reader.SetActiveTimeDataArrayName(_time_array(outline))
    elif vtk_readers.format_of(path) == vtk_readers.LEGACY:
        legacy.require_whole_header(path)
    else:
        vtkhdf.require_whole(path)
    with vtk_readers.blaming_vtk(path):
        reader.UpdateInformation()
    return reader


def _time_array(outline: Outline) -> str:
    fields = [*outline.root.iterfind("*/FieldData/*"), *outline.root.iterfind("FieldData/*")]
    names = {array.get("Name") for array in fields if array.get("NumberOfTuples", "1") == "1"}
    return next((name for name in _TIME_NAMES if name in names), _TIME_NAMES[0])


def with_their_pieces(paths: Sequence[Path]) -> list[Path]:
    """``paths``, the files that they name, those that these name, and so on."""
    return list(_walk(paths))


def _walk(paths: Sequence[Path]) -> Iterator[Path]:
    found = list(paths)
    seen = {os.path.realpath(path) for path in paths}
    for path in found:  # which grows
        yield path
        with suppress(FileError):  # reading it will tell what is wrong
            for named in _named_by(path):
                if (real := os.path.realpath(named)) not in seen:
                    seen.add(real)
                    found.append(named)


def _named_by(path: Path) -> list[Path]:
    if is_listing(path):
        return named_in(path)
    if vtk_readers.holds_its_values(path):
        return []
    if vtk_readers.is_xml(path):
        return [piece for _, piece in outline_of(path).pieces()]
    return linked_files(path)
