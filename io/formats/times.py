"""Which numbers in an HDF5 or netCDF file are the times of its steps, and their units.

A file may hold many things that are measured in time. The one that is wanted is the time at which
the values hold, and never the size of a step, a wall clock or the start of a forecast.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import InputError
from parablocks.datamodel.conventions import Attributes, text
from parablocks.io.formats.entries import Dimension, FileEntry
from parablocks.io.formats.text import plain
from parablocks.io.stored import OpenFiles

_SECONDS_IN = {
    r"ns|nanoseconds?": 1e-9,
    r"us|microseconds?": 1e-6,
    r"ms|msec|milliseconds?": 1e-3,
    r"s|secs?|seconds?": 1.0,
    r"mins?|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
    r"d|days?": 86400.0,
}
DURATION = "|".join([*_SECONDS_IN, r"weeks?|months?|years?|yr"])

# The names that the time goes by, without case and punctuation. The first is the best.
_NAMES = (
    r"validtime",
    r"(sim|simulation|simulated|phys|physical|model|solution|flow|current)time|time(sim|value)",
    r"time",
    r"t",
    r"times|time(values|whole|counter|centered|instant|\d+)|t(sim|now)"
    r"|(x|ocean|output|snapshot|dump|frame)times?",
)
_NOT_THE_TIME = re.compile(
    r"wall|cpu|gpu|comput|runtime|delta|increment|interval|stepsize|steplength|creat|^dt|^basetime"
)
_DESCRIBES_SOMETHING_ELSE = re.compile(r"wall(clock|time)|cputime|stepsize|steplength")
_OTHER_DATES = re.compile(
    r"start|begin|first|end|stop|last|final|epoch|origin|process|step|b(ou)?nds"
)
_REFERENCE = re.compile(r"ref(erence)?time|init(ial|ialization)?time|analysistime")
_LEAD = re.compile(r"forecastperiod|lead(time)?|forecasthour|fhr")
_HEADER_GROUPS = ("header", "metadata")


class Times(NamedTuple):
    """The time of each step, with the units and the calendar as the file words them."""

    values: tuple[float, ...]
    units: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class TimeAxis:
    """The axis of time for which times are sought."""

    field: FileEntry  # a variable on the grid
    dimension: Dimension | None  # None if the variable has one step and no axis of time
    count: int  # of the steps
    picks: Mapping[Dimension, int]  # the index along each of its other axes that are not in space

    def has_coordinate(self, entry: FileEntry) -> bool:
        """Whether ``entry`` is the coordinate variable of this axis."""
        return self.dimension is not None and entry.stored.inside == self.dimension.coordinate


def times_of(
    files: OpenFiles, axis: TimeAxis, entries: Sequence[FileEntry], groups: Mapping[str, Attributes]
) -> Times | None:
    """The times of ``axis``, from variables or from the attributes of the field and ``groups``."""
    nearby = [e for e in entries if e is not axis.field and _is_near(e.group, axis.field)]
    fitting = [entry for entry in nearby if _index(entry, axis) is not None]

    # The best by its name or its attributes wins, then the nearest, then a variable.
    found: dict[tuple[int, int, bool], FileEntry | Times] = {}
    for entry in fitting:
        if (score := _score(entry, axis)) and _covers(entry, axis):
            found.setdefault((score, len(entry.group), True), entry)
    holders = {place: groups[place] for place in groups if _is_near(place, axis.field)}
    for place, attributes in (holders | {axis.field.stored.inside: axis.field.attributes}).items():
        for key in attributes:
            if (score := score_of_name(key)) and (stated := _in_attribute(attributes, key, axis)):
                found.setdefault((score, len(place), False), stated)
    if found:
        best = found[max(found)]
        return best if isinstance(best, Times) else _read(files, best, axis)
    derived = _of_forecast(files, fitting, axis) or _of_coordinate(files, fitting, axis)
    return derived or _of_sibling(files, entries, axis)


def dates_as_attributes(name: str, texts: Array) -> dict[str, object]:
    """A variable of dates in text, such as WRF's ``Times``, as numbers that ``times_of`` finds.

    The result is empty unless every text is a date in the form of ISO 8601.
    """
    if texts.dtype == "S1":  # whose last axis is the letters
        texts = np.ascontiguousarray(texts).view(f"S{max((*texts.shape[-1:], 1))}")
    words = [text({name: date}, name).rstrip("Z").replace("_", "T") for date in np.ravel(texts)]
    if not words or not all(re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?", w) for w in words):
        return {}
    try:
        dates = np.array(words, "datetime64[us]")
    except ValueError:  # such as 30 February
        return {}
    day = dates[0].astype("datetime64[D]")
    seconds = (dates - day) / np.timedelta64(1, "s")
    return {name: seconds, f"{name}_units": f"seconds since {day}"}


def is_reference(name: str, attributes: Attributes) -> bool:
    """Whether a variable is the time at which a forecast was started."""
    if text(attributes, "_CoordinateAxisType").lower() == "runtime":
        return True
    # "Hours since the initial time" are not the initial time.
    description = re.split(r"\b(since|after|from|relative)\b", text(attributes, "long_name"))[0]
    words = text(attributes, "standard_name") or f"{name} {description}"
    return not _is_lead(name, attributes) and _REFERENCE.search(plain(words)) is not None


def converted(
    times: Sequence[float], units: tuple[str, str], wanted: tuple[str, str]
) -> Sequence[float]:
    """``times`` in other units, such as ("hours since 2020-01-02", "standard") or ("s", "")."""
    (unit, calendar), (new_unit, new_calendar) = units, wanted
    if unit == new_unit:
        return times
    if " since " not in unit or " since " not in new_unit:
        have, want = _seconds_in(unit), _seconds_in(new_unit)
        return [time * have / want for time in times] if have and want else times
    if not np.isfinite(times).all():
        return times
    import netCDF4

    try:
        dates = netCDF4.num2date(times, unit, calendar or "standard")
        return list(map(float, netCDF4.date2num(dates, new_unit, new_calendar or "standard")))
    except (ValueError, OverflowError, TypeError):
        raise InputError(f"Times in '{unit}' cannot be put in '{new_unit}'.") from None


def _is_near(group: str, field: FileEntry) -> bool:
    """Whether what lies in ``group`` speaks of ``field``: it is above it, or a header there."""
    place = PurePosixPath(group)
    if place.name.lower() in _HEADER_GROUPS:
        place = place.parent
    listed = {str(PurePosixPath(d.coordinate).parent) for d in field.dimensions if d.coordinate}
    return group in listed or PurePosixPath(field.group).is_relative_to(place)


def _index(entry: FileEntry, axis: TimeAxis) -> tuple[int | slice, ...] | None:
    """What picks the numbers for ``axis`` out of ``entry``; ``None`` if it has other axes."""
    if axis.has_coordinate(entry):
        return (slice(None),)
    picks = {dimension.name: pick for dimension, pick in axis.picks.items()}
    index: list[int | slice] = []
    for dimension, size in zip(entry.dimensions, entry.stored.shape, strict=True):
        is_along = axis.dimension is not None and dimension.name in (axis.dimension.name, "")
        if size == 1:
            index.append(0)
        elif is_along and size == axis.count and slice(None) not in index:
            index.append(slice(None))
        elif dimension.name and picks.get(dimension.name, size) < size:
            index.append(picks[dimension.name])
        else:
            return None
    return tuple(index)


def _covers(entry: FileEntry, axis: TimeAxis) -> bool:
    """Whether ``entry`` has a number for each step."""
    return axis.count == 1 or slice(None) in (_index(entry, axis) or ())


def _read(files: OpenFiles, entry: FileEntry, axis: TimeAxis) -> Times:
    values = entry.values(files)[_index(entry, axis) or ()]
    units = text(entry.attributes, "units"), text(entry.attributes, "calendar")
    return Times(tuple(map(float, np.broadcast_to(values, axis.count))), units)


def _score(entry: FileEntry, axis: TimeAxis) -> int:
    """How surely a variable is the time; 0 if it is not."""
    name, attributes = entry.name, entry.attributes
    standard_name = text(attributes, "standard_name")
    if standard_name != "time" and (_is_something_else(entry) or _is_lead(name, attributes)):
        return 0
    is_own = axis.has_coordinate(entry)
    is_listed = name in text(axis.field.attributes, "coordinates").split()
    is_date = " since " in text(attributes, "units")
    is_stated = standard_name == "time" or text(attributes, "axis").upper() == "T"
    by_name = score_of_name(name)
    if standard_name not in ("", "time") and not is_own:
        return 0
    if not (is_stated or by_name or (is_date and (is_own or is_listed))):
        # Its units alone make it a date. That is the last resort, for it may be that of anything.
        return 1 if is_date and not _OTHER_DATES.search(plain(name)) else 0
    # What the conventions say outweighs the best of names, and the axis' own coordinate both,
    # unless that says nothing of itself and so may only number the steps.
    weight = len(_NAMES) + 1
    if is_own and not (is_stated or text(attributes, "units")):
        return by_name + weight
    evidence = ((is_date, 1), (is_listed, 1), (is_stated, 2), (is_own, 5))
    return by_name + weight * sum(points for holds, points in evidence if holds)


def score_of_name(name: str) -> int:
    """How surely something of this name is the time; 0 if its name does not say so."""
    if name == "T":  # as a rule a temperature, or the time at which a run ends
        return 0
    fits = (re.fullmatch(pattern, plain(name)) for pattern in _NAMES)
    return next((len(_NAMES) - rank for rank, fit in enumerate(fits) if fit), 0)


def _is_something_else(entry: FileEntry) -> bool:
    """Whether it is the size of a step, a wall clock, a temperature or a forecast's start."""
    description = plain(text(entry.attributes, "long_name"))
    return (
        _NOT_THE_TIME.search(plain(entry.name)) is not None
        or _DESCRIBES_SOMETHING_ELSE.search(description) is not None
        or text(entry.attributes, "units") in ("K", "degC")
        or is_reference(entry.name, entry.attributes)
    )


def _is_lead(name: str, attributes: Attributes) -> bool:
    """Whether a variable is the time that has passed since the start of a forecast."""
    return _LEAD.fullmatch(plain(text(attributes, "standard_name") or name)) is not None


def _in_attribute(attributes: Attributes, key: str, axis: TimeAxis) -> Times | None:
    """The attribute's numbers, if it has one for each step. Text must be nothing but a number."""
    values: Array = np.ravel(attributes[key])
    if values.size == axis.count:
        with suppress(ValueError, TypeError):
            units = text(attributes, f"{key}_units") or text(attributes, f"{key}_unit")
            return Times(tuple(map(float, values)), (units, ""))
    return None


def _of_forecast(files: OpenFiles, fitting: Sequence[FileEntry], axis: TimeAxis) -> Times | None:
    """The times of a forecast: its start plus its lead, or the lead alone."""
    starts = [entry for entry in fitting if is_reference(entry.name, entry.attributes)]
    leads = [entry for entry in fitting if _is_lead(entry.name, entry.attributes)]
    if starts and not leads:  # cfgrib's name for it
        leads = [e for e in fitting if e.name == "step" and "units" in e.attributes]
    if not leads:
        return None
    lead = _read(files, leads[0], axis)
    if starts:
        start = _read(files, starts[0], axis)
        unit = start.units[0].partition(" since ")[0]
        later = converted(lead.values, lead.units, (unit, ""))
        if _covers(starts[0], axis) or _covers(leads[0], axis):
            return Times(tuple(np.add(start.values, later).tolist()), start.units)
    return lead if _covers(leads[0], axis) else None


def _of_coordinate(files: OpenFiles, fitting: Sequence[FileEntry], axis: TimeAxis) -> Times | None:
    """The coordinates of the axis of time, such as months, if nothing better is stated."""
    for entry in fitting:
        if axis.has_coordinate(entry) and not _is_something_else(entry):
            found = _read(files, entry, axis)
            # "time_step" may number the steps or give their sizes. Only numbers are whole.
            is_whole = all(time.is_integer() for time in found.values)
            is_counted = is_whole and bool(np.all(np.diff(found.values) > 0))
            if is_counted or not re.fullmatch(r"t(ime)?steps?", plain(entry.name)):
                return found
    return None


def _of_sibling(files: OpenFiles, entries: Sequence[FileEntry], axis: TimeAxis) -> Times | None:
    """The time in a group without fields, such as /scalars beside /fields, if just one has it."""
    with_fields = {entry.group for entry in entries if len(entry.stored.shape) > 1}
    parent = PurePosixPath(axis.field.group).parent
    candidates = [
        entry
        for entry in entries
        if entry.group not in with_fields and PurePosixPath(entry.group).parent == parent
        if score_of_name(entry.name) and _score(entry, axis)
        if _index(entry, axis) is not None and _covers(entry, axis)
    ]
    if len({entry.group for entry in candidates}) != 1:
        return None
    return _read(files, max(candidates, key=lambda entry: _score(entry, axis)), axis)


def _seconds_in(unit: str) -> float | None:
    return next((n for name, n in _SECONDS_IN.items() if re.fullmatch(name, unit.lower())), None)
