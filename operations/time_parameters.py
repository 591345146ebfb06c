"""The parameters that are times: numbers in the data's own units, dates, or durations."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from parablocks.datamodel import dates
from parablocks.datamodel.units import DataUnits
from parablocks.operations.parameters import Owner, Real, Text, about_parameter


class Time(Real):
    """A number in the data's units of time, or else a text that is put in those at the run.

    ParaView's panel takes only the number. A subclass's ``from_text`` says what the text means.
    """

    from_text: Callable[[str, DataUnits], float]

    def normal(self, value: object) -> object:
        value = _as_time_text(value)
        if isinstance(value, str):
            with suppress(ValueError):
                return float(value)
        return super().normal(value)


class Moment(Time):
    """A time, whose text is an ISO date."""

    from_text = staticmethod(dates.time_of)

    def allows(self, value: object) -> bool:
        return dates.is_date(value) if isinstance(value, str) else super().allows(value)

    def allowed(self) -> str:
        return f"{super().allowed()}, or a date such as 2020-01-31T12:00"


class Interval(Time):
    """A length of time, whose text is a duration that is not negative."""

    from_text = staticmethod(dates.duration_in)

    def allows(self, value: object) -> bool:
        return value.strip()[:1].isdigit() if isinstance(value, str) else super().allows(value)

    def allowed(self) -> str:
        return f"{super().allowed()}, or a duration such as '6 hours'"


class TimeText(Text):
    """A date or a duration. It may also be given as Python has those, or as a number."""

    def normal(self, value: object) -> object:
        if isinstance(value, numbers.Real):
            return repr(value)
        return super().normal(_as_time_text(value))


def time_in(owner: Owner, name: str, units: DataUnits) -> float:
    """The value of the ``Time`` parameter ``name``, in the ``units`` of the data's time."""
    parameter: Time = getattr(type(owner), name)
    value: float | str = getattr(owner, name)
    with about_parameter(name):
        return parameter.from_text(value, units) if isinstance(value, str) else value


def _as_time_text(value: object) -> object:
    """Python's and cftime's dates and durations as text. Any other value stays as it is."""
    if isinstance(value, timedelta):
        return f"{value.total_seconds()!r} s"
    return value.isoformat() if hasattr(value, "isoformat") else value
