"""Durations and dates as text, in the units and the calendar of a dataset's time."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

from parablocks.base.types import Array, Floats
from parablocks.comm import InputError
from parablocks.datamodel.units import DataUnits, ratio

if TYPE_CHECKING:
    import cftime

_DAY = 86400.0
_DAYS_IN_YEAR = {"360_day": 360, "noleap": 365, "365_day": 365, "all_leap": 366, "366_day": 366}
_LAST_JULIAN_YEAR = 1582
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TERM = rf"({_NUMBER})\s*([^\W\d]+)[\s,]*"
_DATE = re.compile(
    r"(?P<year>\d{1,4})-(?P<month>\d\d?)-(?P<day>\d\d?)"
    r"(?:[T ]\s*(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d*)?))?)?)?"
    r"\s*(?:Z|UTC|(?P<zone_sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?",
    re.IGNORECASE,
)


def unit_of_time(units: DataUnits) -> str:
    """The bare unit of the data's time: "days", for "days since 2020-01-01"."""
    return re.split(" since ", units.time, flags=re.IGNORECASE)[0].strip()


def seconds_in(unit: str, calendar: str = "") -> float | None:
    """The seconds in a ``unit`` of time, or else ``None``. A month is a twelfth of a year."""
    if (days := _DAYS_IN_YEAR.get(calendar.lower())) is not None:
        if re.fullmatch("years?|yrs?", unit, re.IGNORECASE):
            return days * _DAY
        if re.fullmatch("months?", unit, re.IGNORECASE):
            return days * _DAY / 12
    return ratio(unit, "s")


def duration_in(text: str, units: DataUnits) -> float:
    """A text such as "10 days" or "-1 d 6 h" in the data's units. A bare number is in those."""
    words = text.strip()
    sign, words = -1 if words.startswith("-") else 1, words.lstrip("+- ")
    if re.fullmatch(_NUMBER, words):
        return sign * float(words)
    terms = re.findall(_TERM, words) if re.fullmatch(f"(?:{_TERM})+", words) else []
    sizes = [seconds_in(unit, units.calendar) for _, unit in terms]
    if not (terms and all(sizes)):
        raise InputError(f"'{text}' is no duration. Write one such as '10 days' or '1 h 30 min'.")
    if not (own := seconds_in(unit_of_time(units), units.calendar)):
        raise InputError(
            f"'{text}' cannot be put in the data's time, which {_described(units)}. Give a bare "
            "number, or set TimeUnits."
        )
    parts = zip(terms, sizes, strict=True)
    return sign * sum(float(number) * (size or 0) for (number, _), size in parts) / own


def is_date(text: str) -> bool:
    """Whether ``text`` has the form of a date. The calendar decides if there is such a day."""
    return _DATE.fullmatch(text.strip()) is not None


def time_of(text: str, units: DataUnits) -> float:
    """The data's time at an ISO date, such as "2020-02-30T12:00" in the calendar 360_day."""
    if not (match := _DATE.fullmatch(text.strip())):
        raise InputError(f"'{text}' is no date. Write one such as 2020-01-31 or 2020-01-31T12:00.")
    if not (epoch := _epoch_of(units)):
        raise InputError(
            f"The date {text} cannot be put in the data's time, which {_described(units)}. Give a "
            "number, or set TimeUnits to such as 'days since 2020-01-01'."
        )
    origin, seconds = epoch
    fields = {name: int(match[name] or 0) for name in ("year", "month", "day", "hour", "minute")}
    ahead = timedelta(hours=int(match["zone_hours"] or 0), minutes=int(match["zone_minutes"] or 0))
    try:
        with _any_year():
            date = origin.replace(**fields, second=0, microsecond=0)
            elapsed = date - origin + (ahead if match["zone_sign"] == "-" else -ahead)
    except ValueError:
        raise InputError(f"There is no {text} in the calendar '{origin.calendar}'.") from None
    return float(elapsed.total_seconds() + float(match["second"] or 0)) / seconds


def date_at(time: float, units: DataUnits) -> str:
    """The ISO date, to the second. It is empty if the data's times are no dates."""
    if not (epoch := _epoch_of(units)):
        return ""
    origin, seconds = epoch
    try:
        with _any_year():
            date = origin + timedelta(seconds=round(time * seconds + origin.microsecond / 1e6))
    except (ValueError, OverflowError):
        return ""
    day = f"{date.year:04}-{date.month:02}-{date.day:02}"
    return f"{day}T{date.hour:02}:{date.minute:02}:{date.second:02}"


def dates_at(times: Floats, units: DataUnits) -> Array | None:
    """The dates at ``times``; ``None`` if the data's times are no dates.

    They are ``datetime64`` where that has the data's calendar, and else cftime's.
    """
    if not (epoch := _epoch_of(units)):
        return None
    origin, seconds = epoch
    with _any_year():
        first = origin + timedelta(seconds=float(times.min()) * seconds) if len(times) else origin
        elapsed = np.round((times - times.min(initial=np.inf)) * seconds * 1e6).astype("m8[us]")
        is_gregorian = first.calendar == "standard" and first.year > _LAST_JULIAN_YEAR
        if is_gregorian or (first.calendar == "proleptic_gregorian" and first.year > 0):
            return np.asarray(np.datetime64(first.isoformat(), "us") + elapsed)
        distinct, places = np.unique(elapsed, return_inverse=True)
        return np.array([first + each for each in distinct.tolist()], object)[places]


def shown(time: float, units: DataUnits) -> str:
    """A time for a message, with its date if it has one."""
    date = date_at(time, units)
    return f"{time:.10g} ({date})" if date else f"{time:.10g}"


def _epoch_of(units: DataUnits) -> tuple[cftime.datetime, float] | None:
    """The date at the time 0, and the seconds in a unit of time."""
    unit, *start = re.split(" since ", units.time, maxsplit=1, flags=re.IGNORECASE)
    if not (start and (seconds := seconds_in(unit.strip(), units.calendar))):
        return None
    import cftime

    # Climatologies count from the year 0, which the standard calendar lacks.
    year_zero = True if re.match(r"\s*0+-", start[0]) else None
    calendar = units.calendar.lower() or "standard"
    try:
        with _any_year():
            origin = cftime.num2date(0, f"s since {start[0]}", calendar, has_year_zero=year_zero)
    except (ValueError, TypeError):
        return None
    return origin, seconds


@contextmanager
def _any_year() -> Iterator[None]:
    """cftime warns of the year 0, which real files have."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _described(units: DataUnits) -> str:
    return f"is in '{units.time}'" if units.time else "has no units"
