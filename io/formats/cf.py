"""The CF and netCDF conventions for packed, unsigned, missing and valid values."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from parablocks.base.types import DType
from parablocks.datamodel.conventions import Attributes, numbers, text
from parablocks.io.conversion import MaskAndScale, Number, representable
from parablocks.io.formats.text import plain
from parablocks.worklets.bits import kernel_type

# These names are compared without case and punctuation, so "_FillValue" is also "fill_value".
_MISSING = ("fillvalue", "fillval", "missingvalue", "missingvalues")
_LEAST, _MOST = ("validmin", "validminimum"), ("validmax", "validmaximum")


class _Limit(NamedTuple):
    """One end of a valid range, with the type in which the file states it; ``None`` for text."""

    value: float
    dtype: DType | None = None


class _Packing(NamedTuple):
    """A value is ``scale`` times the stored number, plus ``offset``."""

    scale: float
    offset: float

    def stored_number(self, value: float) -> float:
        """The number that stands for ``value``; whole, if it is so but for float32's rounding."""
        number = (value - self.offset) / self.scale
        if not math.isfinite(number):
            return number
        rounding = 2**-22 * (abs(value) + abs(self.offset)) / abs(self.scale)
        return round(number) if abs(number - round(number)) <= rounding else number

    def stored_range(self, low: float, high: float) -> tuple[float, float]:
        ends = self.stored_number(low), self.stored_number(high)
        return min(ends), max(ends)


def conversion_of(
    stored: DType, attributes: Attributes, usual_fill: float | None = None
) -> tuple[DType, MaskAndScale]:
    """The type of a variable's values, and how they come from its numbers of the type ``stored``.

    ``usual_fill`` marks what was never written. Alone it makes no integers into floats.
    """
    stored, named = kernel_type(stored), {plain(key): value for key, value in attributes.items()}
    scale, offset = _factor(attributes, "scale_factor", 1), _factor(attributes, "add_offset", 0)
    factors = [factor for factor in (scale, offset) if factor is not None]
    packing = _Packing(1 if scale is None else float(scale), 0 if offset is None else float(offset))
    low, high = _stated_range(named)
    is_packed = bool(factors) and packing.scale != 0 and all(map(math.isfinite, packing))
    packed = _meant_type(stored, named, low, high, is_packed)

    marks = [mark for key in _MISSING for mark in numbers(named, key).tolist()]
    missing = _as_packed(marks, stored, packed)
    if is_packed and stored.kind in "iu":
        # A mark that no stored number can be, such as -9.99, is about the unpacked values.
        others = [mark for mark in marks if not _as_packed([mark], stored, packed)]
        missing += representable(map(packing.stored_number, others), packed)

    if packed == np.float64:
        low, high = _as_double(low, min), _as_double(high, max)
    ends, unpacked = (low.value, high.value), numbers(named, "unpackedvalidrange")
    if is_packed and _is_unpacked(low, high, packed, packing):
        ends = packing.stored_range(*ends)
    elif is_packed and ends == (-math.inf, math.inf) and len(unpacked) == 2:
        ends = packing.stored_range(*map(float, unpacked))
    least, most = _limits(*_without_sign(low, high, ends, stored, packed), packed)

    if not (missing or factors or packed.kind == "f" or least is not None or most is not None):
        return packed, MaskAndScale(packed)
    if usual_fill is not None and "_FillValue" not in attributes and packed == stored:
        missing += representable([usual_fill], packed)
    dtype = kernel_type(np.result_type(packed, np.float32, *(factor.dtype for factor in factors)))
    scale, offset = (None if factor is None else dtype.type(factor) for factor in (scale, offset))
    return dtype, MaskAndScale(packed, tuple(sorted(set(missing))), least, most, scale, offset)


def _factor(attributes: Attributes, key: str, neutral: float) -> Number | None:
    """The scale or the offset in its own type, or ``None`` if it changes nothing."""
    found = numbers(attributes, key)
    return found[0] if len(found) and found[0] != neutral else None


def _stated_range(named: Attributes) -> tuple[_Limit, _Limit]:
    """An end that is not stated is infinite."""

    def limits(key: str) -> list[_Limit]:
        dtype = np.ravel(named.get(key, ())).dtype
        found = numbers(named, key).tolist()
        return [_Limit(value, dtype if dtype.kind in "iuf" else None) for value in found]

    both = limits("validrange")
    lows = [limit for key in _LEAST for limit in limits(key)]
    highs = [limit for key in _MOST for limit in limits(key)]
    if len(both) == 2:
        lows, highs = both[:1], both[1:]
    low = next((limit for limit in lows if not math.isnan(limit.value)), _Limit(-math.inf))
    high = next((limit for limit in highs if not math.isnan(limit.value)), _Limit(math.inf))
    return low, high


def _as_double(limit: _Limit, wider: Callable[[float, float], float]) -> _Limit:
    """A limit of 0.1 in single precision must not shut out the double 0.1, which it stands for."""
    if limit.dtype is None or kernel_type(limit.dtype) != np.float32:
        return limit
    return limit._replace(value=wider(limit.value, float(str(np.float32(limit.value)))))


def _meant_type(
    stored: DType, named: Attributes, low: _Limit, high: _Limit, is_packed: bool
) -> DType:
    """The signed or unsigned type that is meant, since netCDF 3 has only signed ones."""
    if stored.kind == "f":
        return stored
    signed, unsigned = np.dtype(f"i{stored.itemsize}"), np.dtype(f"u{stored.itemsize}")
    stated = (text(named, "unsigned") or text(named, "signedness")).lower()
    if stated in ("true", "1", "unsigned"):
        return unsigned
    if stated in ("false", "signed"):
        return signed
    is_integer = high.dtype is not None and high.dtype.kind in "iu"
    if is_packed and not is_integer:  # the range may be about the unpacked values
        return stored
    is_from_zero = low.value >= 0 or (math.isinf(low.value) and stored.itemsize == 1)
    needs_unsigned = is_from_zero and np.iinfo(signed).max < high.value <= np.iinfo(unsigned).max
    wraps_round = high.value < 0 <= low.value  # as a signed byte, 255 is written -1
    return unsigned if needs_unsigned or wraps_round else stored


def _as_packed(marks: list[float], stored: DType, packed: DType) -> list[Number]:
    """The marks of missing values in the type ``packed``. A byte's may be -1 or 255."""
    found = representable(marks, packed)
    found += [mark.astype(packed) for mark in representable(marks, stored)]
    if packed == np.float64:  # a mark such as 1e20 is often rounded once, to single precision
        singles = representable([mark for mark in marks if abs(mark) > 1e15], np.dtype("f4"))
        found += [np.float64(mark) for mark in singles if np.isfinite(mark)]
    return found


def _is_unpacked(low: _Limit, high: _Limit, packed: DType, packing: _Packing) -> bool:
    """Whether the range of a packed variable is about its values, and not its stored numbers.

    CF says that it is about the stored numbers and has their type. A range of floats on integers
    is about the values, as at NCEP, unless no value could then be valid, or a round scale puts it
    ten times beyond what can be stored. (A scale that was fitted to the data may do that to a range
    of values.) Text has no type, so it is about the values if they can reach both its ends.
    """
    stated = [limit for limit in (low, high) if math.isfinite(limit.value)]
    if packed.kind == "f" or not stated:
        return False
    if len(representable([limit.value for limit in stated], packed)) < len(stated):
        return any(limit.dtype is None or limit.dtype.kind == "f" for limit in stated)
    held = np.iinfo(packed)
    if all(limit.dtype is None for limit in stated):
        ends = (packing.stored_number(limit.value) for limit in stated)
        return all(held.min - 1 <= end <= held.max + 1 for end in ends)
    first, last = packing.stored_range(low.value, high.value)
    is_float = any(limit.dtype is not None and limit.dtype.kind == "f" for limit in stated)
    is_round = math.isclose(packing.scale, float(f"{packing.scale:.2g}"), rel_tol=1e-6)
    reach = max(abs(packing.stored_number(limit.value)) for limit in stated)
    if is_round and reach > 10 * held.max:
        return False
    return is_float and first <= held.max and last >= held.min


def _without_sign(
    low: _Limit, high: _Limit, ends: tuple[float, float], stored: DType, packed: DType
) -> tuple[float, float]:
    """The ends of an unsigned variable's range, which the file may have had to write as signed."""
    first, last = ends
    if (stored.kind, packed.kind) == ("i", "u") and ends == (low.value, high.value):
        wrap = 2 ** (8 * stored.itemsize)
        if first < 0 and low.dtype is not None and kernel_type(low.dtype) == stored:
            first += wrap
        if last < 0:
            last += wrap
    return min(first, last), max(first, last)


def _limits(low: float, high: float, packed: DType) -> tuple[Number | None, ...]:
    """The least and greatest valid numbers of the type ``packed``; ``None`` for an open end."""
    if packed.kind != "f":
        held = np.iinfo(packed)
        if low > held.max or high < held.min:  # no number is valid
            return packed.type(held.max), packed.type(held.min)
        low = low if math.isinf(low) else max(math.ceil(low), held.min)
        high = high if math.isinf(high) else min(math.floor(high), held.max)
    return tuple(None if math.isinf(e) else representable([e], packed)[0] for e in (low, high))
