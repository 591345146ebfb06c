"""The time steps in a series of VTK's files, and the files that make up each."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.io import series
from parablocks.io.formats.hdf5_links import linked_files
from parablocks.io.vtk import legacy, vtk_readers, vtkhdf, xml_checks
from parablocks.io.vtk.listings import is_listing, listed_steps, named_in
from parablocks.io.vtk.xml_structure import XmlStructure, structure_of

# In the field data. ParaView writes the first and VisIt the second.
_TIME_NAMES = ("TimeValue", "TIME", "Time", "time")
_REMEDY = "Name other files, or give each its time in a .pvd or .series file."


class SeriesStep(NamedTuple):
    """A time step and its files. ``time_in_file`` selects it in a file that has several."""

    time: float
    parts: list[Path]
    time_in_file: float | None = None


def steps_of(paths: Sequence[Path]) -> list[SeriesStep]:
    """The steps of the files and listings ``paths``, in the order of time. Not collective."""
    steps: list[SeriesStep] = []
    stated: list[tuple[Path, float | None]] = []
    for path in paths:
        for listed, parts in listed_steps(path) if is_listing(path) else [(None, [path])]:
            own = _times_in(parts[0]) if listed is None and len(parts) == 1 else ()
            for time in own or [listed]:
                steps.append(SeriesStep(math.nan, parts, time if len(own) > 1 else None))
                stated.append((parts[0], time))
    return [steps[at]._replace(time=time) for time, at in series.in_time_order(stated, _REMEDY)]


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


def informed_reader(path: Path) -> vtkAlgorithm:
    """VTK's reader for ``path``, once it has seen the header. Not collective."""
    reader = vtk_readers.reader_for(path)
    if vtk_readers.is_xml(path):
        xml_checks.require_whole(xml := structure_of(path))
        reader.SetActiveTimeDataArrayName(_time_array(xml))
    elif vtk_readers.format_of(path) == vtk_readers.LEGACY:
        legacy.require_whole_header(path)
    else:
        vtkhdf.require_whole(path)
    with vtk_readers.blaming_vtk(path):
        reader.UpdateInformation()
    return reader


def _time_array(xml: XmlStructure) -> str:
    fields = [*xml.root.iterfind("*/FieldData/*"), *xml.root.iterfind("FieldData/*")]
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
        return [piece for _, piece in structure_of(path).pieces()]
    return linked_files(path)
