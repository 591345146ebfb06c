"""The files that hold a model's grid apart from its output: coordinates, masks and depths."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from parablocks.base.files import FileError
from parablocks.datamodel import conventions
from parablocks.io.contents import Contents, ReadOptions
from parablocks.io.formats import netcdf
from parablocks.io.models import coordinates
from parablocks.io.models.files import ModelFile, ModelVariable
from parablocks.io.models.habits import MODELS, Habits

_MOST_MATCHES = 4  # of one pattern; a run may have left a file for each of its processors
_SIGNS = "|".join(row.grid_file_signs for row in MODELS)


def grid_files_among(named: Mapping[Path, Contents], options: ReadOptions) -> list[Path]:
    """Those of the ``named`` files that were named along with a model's output, but hold its grid.

    Such a file has one step at most. Of many with the same variables only one is opened again.
    """
    in_netcdf = {path: own for path, own in named.items() if netcdf.is_format(own.format)}
    has_times = any(own.times for own in named.values())
    found = [path for path, own in in_netcdf.items() if _is_known_as_grid(path, own, has_times)]
    kinds: dict[frozenset[str], list[Path]] = {}
    for path, own in in_netcdf.items():
        if path not in found:
            kinds.setdefault(frozenset(own.variables), []).append(path)
    alone = [path for path, *more in kinds.values() if not more and named[path].steps == 1]
    if len(kinds) < 2 or not alone:
        return found
    headers = {
        path: ModelFile(path, options, None, named[path].group) for path, *_ in kinds.values()
    }
    for path in alone:
        others = [file for file in headers.values() if file.path != path]
        times = (own.times for other, own in named.items() if other not in (path, *found))
        cuts_series = any(own != named[path].times for own in times)
        if _has_grid_title(headers[path]) or _is_static(headers[path], others, cuts_series):
            found.append(path)
    return found


def _is_known_as_grid(path: Path, contents: Contents, others_have_times: bool) -> bool:
    """Whether its name or its variables show it, or it has longitudes and no time."""
    if contents.steps > 1:
        return False
    if any(re.fullmatch(_SIGNS, word) for word in (f"file={path.name}", *contents.variables)):
        return True
    has_longitudes = any(map(coordinates.names_a_longitude, contents.variables))
    return others_have_times and contents.times is None and has_longitudes


def _has_grid_title(file: ModelFile) -> bool:
    titles = (conventions.text(file.attributes, key) for key in ("title", "TITLE"))
    return any(re.fullmatch(_SIGNS, f"title={title}") for title in titles)


def _is_static(file: ModelFile, others: Sequence[ModelFile], cuts_series: bool) -> bool:
    """Whether a file with one time has longitudes, and nothing that changes more than they do.

    Unless it has no axis of time where ``others`` have, it could still be one step of output. Then
    they must lack longitudes, and have times that it lacks, so that it ``cuts_series``.
    """
    longitudes = _longitudes_in(file)
    output = {variable.name for other in others for variable in _output_in(other)}
    if not longitudes or any(variable.name in output for variable in file.fields):
        return False
    if _have_time(file.fields) and not _have_time(longitudes):
        return False
    if not _have_time(file.fields) and any(_have_time(other.fields) for other in others):
        return True
    return cuts_series and not any(map(_longitudes_in, others))


def _longitudes_in(file: ModelFile) -> list[ModelVariable]:
    return list(filter(coordinates.is_longitude, file.fields))


def _output_in(file: ModelFile) -> list[ModelVariable]:
    """Its variables, without the coordinates and the constants that it may repeat."""
    fields = [each for each in file.fields if not coordinates.is_geographic(each)]
    return [each for each in fields if "t" in each.axes] or fields


def _have_time(variables: Sequence[ModelVariable]) -> bool:
    return any("t" in variable.axes for variable in variables)


def grid_files_beside(file: ModelFile, habits: Habits) -> Iterator[ModelFile]:
    """Those in the folder of ``file`` that have the names which the model gives to its grid."""
    if file.path in file.options.in_memory:
        return
    folder = file.path.parent
    stated = (
        PurePath(conventions.text(file.attributes, key)) for key in habits.grid_file_attributes
    )
    paths = [folder / name for path in stated for name in (path.name, path)]
    for pattern in habits.grid_files:
        paths += sorted(folder.glob(pattern))[:_MOST_MATCHES]
    for path in dict.fromkeys(paths):
        with suppress(FileError, OSError):  # only a guess has led to it
            if path.is_file():
                yield opened(path, file)


def opened(path: Path, beside: ModelFile) -> ModelFile:
    return ModelFile(path.absolute(), beside.options, None, "/")
