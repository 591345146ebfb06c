"""The CF conventions: packed and missing values, which axis is which, and units of time."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parablocks.io.raw import usable
from parablocks.io.stored import Values

Attributes = Mapping[str, Any]

# For each axis, what its standard name or else its own name looks like.
_AXIS_NAMES = {
    "t": r"t|times?|time_?(\d+|counter|steps?)|\w+_time|steps?",
    "x": r"n?x|n?lon|(grid_)?longitude|projection_x_coordinate|rlon|west_east(_stag)?",
    "y": r"n?y|n?lat|(grid_)?latitude|projection_y_coordinate|rlat|south_north(_stag)?",
    "z": r"n?z|p?lev(el)?|depth|height|altitude|air_pressure|bottom_top(_stag)?",
    "c": r"comp(onent)?s?|channels?",
}
_LAYER_VALUES = 2**17  # decoded at a time, to stay in the processor's cache


@dataclass(frozen=True)
class Coding:
    """How stored numbers of the type ``packed`` become values of ``dtype``."""

    packed: np.dtype[Any]
    dtype: np.dtype[Any]
    missing: tuple[Any, ...] = ()
    least: Any = None
    most: Any = None
    scale: Any = None
    offset: Any = None

    @classmethod
    def of(cls, stored: np.dtype[Any], attributes: Attributes, usual_fill: Any = None) -> Coding:
        """``usual_fill`` marks what was never written. Alone it makes no integers into floats."""
        signed = packed = usable(stored)
        if stored.kind == "i" and text(attributes, "_Unsigned").lower() == "true":
            packed = np.dtype(f"u{stored.itemsize}")

        def as_packed(values: Values) -> list[Any]:
            with np.errstate(all="ignore"):
                cast = values.astype(signed)
            fits = (cast == values) | (cast.view(packed) == values) | (signed.kind == "f")
            return list(cast[fits].view(packed))

        scale, offset = (numbers(attributes, key)[:1] for key in ("scale_factor", "add_offset"))
        factors = [
            None if not len(f) or f[0] == same else f for f, same in ((scale, 1), (offset, 0))
        ]
        missing = [
            v for k in ("_FillValue", "missing_value") for v in as_packed(numbers(attributes, k))
        ]
        limits = as_packed(numbers(attributes, "valid_range"))
        if len(limits) != 2:
            ends = (as_packed(numbers(attributes, key)) for key in ("valid_min", "valid_max"))
            limits = [end[0] if end else None for end in ends]

        if stored.kind in "iu" and any(factor is not None for factor in factors):
            limits = _unpacked_limits(attributes, scale, offset) or limits

        types = [factor.dtype for factor in factors if factor is not None]
        if not (missing or types or packed.kind == "f" or any(v is not None for v in limits)):
            return cls(packed, packed)
        if usual_fill is not None and "_FillValue" not in attributes:
            missing += as_packed(np.array([usual_fill]))
        dtype = usable(np.result_type(packed, np.float32, *types))
        factors = [None if factor is None else factor.astype(dtype)[0] for factor in factors]
        return cls(packed, dtype, tuple({v for v in missing if v == v}), *limits, *factors)

    @property
    def is_plain(self) -> bool:
        """Whether the values are the stored numbers themselves."""
        steps = self.least, self.most, self.scale, self.offset
        return not self.missing and all(step is None for step in steps)

    def decode(self, stored: Values, out: Values) -> None:
        """``out`` may be ``stored`` itself."""
        if stored.size > _LAYER_VALUES and len(stored) == 1:
            self.decode(stored[0], out[0])
            return
        rows = max(_LAYER_VALUES * len(stored) // stored.size, 1)
        for at in range(0, len(stored), rows):
            some, into = stored[at : at + rows], out[at : at + rows]
            if some.size > _LAYER_VALUES:
                self.decode(some, into)
            else:
                self._decode_layer(some, into)

    def _decode_layer(self, stored: Values, out: Values) -> None:
        packed = stored.astype(usable(stored.dtype), copy=False).view(self.packed)
        marks = [packed == value for value in self.missing]
        marks += [packed < self.least] if self.least is not None else []
        marks += [packed > self.most] if self.most is not None else []
        if not np.may_share_memory(packed, out):
            out[...] = packed
        with np.errstate(all="ignore"):
            if self.scale is not None:
                out *= self.scale
            if self.offset is not None:
                out += self.offset
        for mark in marks:
            if mark.any():
                out[mark] = np.nan


def _unpacked_limits(attributes: Attributes, scale: Values, offset: Values) -> list[Any] | None:
    """A ``valid_range`` of floats on packed integers is about the unpacked values, as at NCEP."""
    ends = numbers(attributes, "valid_range")
    if ends.dtype.kind != "f" or len(ends) != 2 or not scale.all():
        return None
    return sorted(np.round((ends.astype(float) - offset.sum()) / scale.prod()))


def numbers(attributes: Attributes, key: str) -> Values:
    """An attribute's numbers; none if it is missing or text."""
    values = np.ravel(attributes.get(key, ()))
    return values if values.dtype.kind in "iuf" else np.zeros(0)


def text(attributes: Attributes, key: str) -> str:
    value = next(iter(np.ravel(attributes.get(key, "")).tolist()), "")
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def axis_of(name: str, attributes: Attributes) -> str | None:
    """The letter of "tzyxc" for a dimension, from its coordinate variable's ``attributes``."""
    if (stated := text(attributes, "axis").lower()) in tuple("tzyx"):
        return stated
    units = text(attributes, "units").lower()
    for letter, pattern in (
        ("t", r"\w+ since .*"),
        ("x", r"degrees?_?e(ast)?"),
        ("y", r"degrees?_?n(orth)?"),
    ):
        if re.fullmatch(pattern, units):
            return letter
    if text(attributes, "positive").lower() in ("up", "down"):
        return "z"
    for word in (text(attributes, "standard_name"), name):
        for letter, pattern in _AXIS_NAMES.items():
            if re.fullmatch(pattern, word, re.IGNORECASE):
                return letter
    return None


def converted(
    times: Sequence[float], units: tuple[str, str], wanted: tuple[str, str]
) -> Sequence[float]:
    """``times`` in other units, such as ("hours since 2020-01-02", "standard")."""
    if units[0] == wanted[0] or " since " not in units[0] or " since " not in wanted[0]:
        return times
    import netCDF4

    try:
        dates = netCDF4.num2date(times, units[0], units[1] or "standard")
        return list(map(float, netCDF4.date2num(dates, wanted[0], wanted[1] or "standard")))
    except (ValueError, OverflowError, TypeError):
        return [np.nan] * len(times)
