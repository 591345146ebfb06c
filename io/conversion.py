"""How the numbers in a file become values: what is missing, and how the rest is scaled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parablocks.base.types import Array, DType, Flags

Number = np.number[Any]  # in the very type in which it is compared or applied

_LAYER_VALUES = 2**17  # decoded at a time, to stay in the processor's cache


class BasisChange(NamedTuple):
    """A change of basis. The components lie along ``axis``, and ``matrix`` multiplies them."""

    axis: int
    matrix: tuple[tuple[float, ...], ...]

    def component(self, number: int, values: Array) -> Array | int:
        """One new component. Weights of 0 are left out, so that they do not pass on a NaN."""
        terms = zip(self.matrix[number], np.moveaxis(values, self.axis, 0), strict=True)
        return sum(weight * part.astype(float) for weight, part in terms if weight)


@dataclass(frozen=True)
class MaskAndScale:
    """The conversion of stored numbers to values. The default leaves the numbers as they are."""

    packed: DType | None = None  # the type that the numbers are meant as, such as unsigned
    missing: tuple[Number, ...] = ()  # stored numbers that become NaN
    least: Number | None = None  # stored numbers below it become NaN
    most: Number | None = None  # stored numbers above it become NaN
    scale: Number | None = None
    offset: Number | None = None  # added after the scaling
    missing_scaled: tuple[Number, ...] = ()  # values that become NaN once they are scaled
    change: BasisChange | None = None  # applied last, by RawArray: it needs all components at once

    @property
    def marks_missing(self) -> bool:
        return bool(self.missing) or self.least is not None or self.most is not None

    @property
    def is_scaled(self) -> bool:
        return self.scale is not None or self.offset is not None

    @property
    def is_plain(self) -> bool:
        """Whether the values are the stored numbers themselves."""
        return not self.marks_missing and not self.is_scaled and self.change is None

    def is_missing(self, packed: Array) -> Flags:
        found = np.zeros(packed.shape, bool)
        for value in self.missing:
            found |= packed == value
        if self.least is not None:
            found |= packed < self.least
        if self.most is not None:
            found |= packed > self.most
        return found

    def decode(self, stored: Array, out: Array) -> None:
        """Put the values of the numbers ``stored`` into ``out``, which may be the same array."""
        if stored.size <= _LAYER_VALUES:
            self._decode_layer(stored, out)
        elif len(stored) == 1:
            self.decode(stored[0], out[0])
        else:
            rows = max(_LAYER_VALUES * len(stored) // stored.size, 1)
            for at in range(0, len(stored), rows):
                self.decode(stored[at : at + rows], out[at : at + rows])

    def _decode_layer(self, stored: Array, out: Array) -> None:
        packed = stored if self.packed is None else stored.astype(self.packed, copy=False)
        missing = self.is_missing(packed) if self.marks_missing else None
        if not np.may_share_memory(packed, out):
            out[...] = packed
        with np.errstate(all="ignore"):
            if self.scale is not None:
                out *= self.scale
            if self.offset is not None:
                out += self.offset
        if missing is not None and missing.any():
            out[missing] = np.nan
        for value in self.missing_scaled:
            out[out == value] = np.nan


def representable(numbers: Iterable[float], dtype: DType) -> list[Number]:
    """Those of ``numbers`` that an array of ``dtype`` can hold, in that type. NaN is left out."""
    numbers = [number for number in numbers if number == number]
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return [dtype.type(number) for number in numbers]
    limits = np.iinfo(dtype)
    fitting = (number for number in numbers if limits.min <= number <= limits.max)
    return [dtype.type(int(number)) for number in fitting if number == int(number)]
