"""The field's values, encoded as int64 numbers in the same order.

Every value in a record is encoded, so the same records carry doubles and 64-bit integers exactly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from parablocks.analysis.keys import keys_of, numbers_of
from parablocks.base.types import Array, DType, Flags, Floats, Indices
from parablocks.datamodel.values import Range, is_wide_integer

_EXACT_IN_DOUBLES = 2**53


@dataclass(frozen=True)
class ValueCodec:
    """Encodes values, and decodes them as ``dtype``, which is float64, int64 or uint64.

    If it ``is_reversed``, so is their order, and the highest value has the least code.
    """

    dtype: DType
    is_reversed: bool = False

    @classmethod
    def for_array(cls, dtype: DType, ends: Range) -> ValueCodec:
        """Doubles, unless those would round the integers of an array with the range ``ends``."""
        would_round = is_wide_integer(dtype) and max(-ends[0], ends[1]) > _EXACT_IN_DOUBLES
        return cls(np.dtype(dtype.type if would_round else np.float64))

    def exact(self, values: Array) -> Array:
        """``values`` as float32 if that holds them, or else as ``dtype``."""
        is_short = np.can_cast(values.dtype, np.float32)
        return values.astype(np.float32 if is_short else self.dtype, copy=False)

    def encode(self, values: Array) -> Indices:
        if self.dtype.kind == "f":
            keys = keys_of(np.add(values, 0.0, dtype=np.float64))  # the sum turns -0.0 into 0.0
        else:
            keys = keys_of(values.view(self.dtype))
        return ~keys if self.is_reversed else keys

    def decode(self, encoded: Indices) -> Array:
        """The values, in a new array."""
        if self.is_reversed:
            encoded = ~encoded
        return encoded.copy() if self.dtype.kind == "i" else numbers_of(encoded, self.dtype)

    def persistence(self, one: Indices, other: Indices) -> Floats:
        """How far apart two encoded values are; 0 also between equal infinities."""
        return self.gaps(one, other).astype(np.float64, copy=False)

    def gaps(self, one: Indices, other: Indices) -> Array:
        """The same without rounding, so as unsigned integers if the values are integers."""
        if self.dtype.kind != "f":
            # The difference may overflow, and is still right when it is read as unsigned.
            return (np.maximum(one, other) - np.minimum(one, other)).view(np.uint64)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(one == other, 0, np.abs(self.decode(one) - self.decode(other)))

    def persists(self, one: Indices, other: Indices, threshold: float) -> Flags:
        """Whether two encoded values differ by more than ``threshold``."""
        return exceed(self.gaps(one, other), threshold)


def exceed(gaps: Array, threshold: float) -> Flags:
    """Which of a codec's ``gaps`` are greater than ``threshold``."""
    if gaps.dtype.kind == "f":
        return gaps > threshold
    return gaps > np.uint64(math.floor(min(threshold, 2**64 - 1)))
