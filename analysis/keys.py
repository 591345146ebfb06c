"""Numbers as *keys*: int64 that are in the same order, from which the numbers come back exactly."""

from __future__ import annotations

import numpy as np

from parablocks.base.types import Array, DType, Indices
from parablocks.datamodel.values import is_wide_integer
from parablocks.worklets.bits import kernel_type
from parablocks.worklets.intrinsics import as_int
from parablocks.worklets.jit import inline

Keys = Indices

LEAST_KEY, GREATEST_KEY = -(2**63), 2**63 - 1


def exact_type(dtype: DType) -> DType:
    """The type of eight bytes that holds all values of ``dtype``: float64 wherever that does."""
    return kernel_type(dtype) if is_wide_integer(dtype) else np.dtype(np.float64)


@inline
def key_of(number: float | np.int64 | np.uint64) -> int:
    """The key of a number of any ``exact_type``, or of a float32."""
    if isinstance(number, np.int64):
        return as_int(number)
    if isinstance(number, np.uint64):
        return as_int(number) ^ LEAST_KEY
    return _negatives_reversed(as_int(np.float64(number).view(np.int64)))


@inline
def float_of(key: int) -> float:
    """The float64 that has this key."""
    return float(np.int64(_negatives_reversed(key)).view(np.float64))


@inline
def _negatives_reversed(bits: int) -> int:
    """The bits of floats ascend with their magnitude, so those of negative ones must be turned."""
    return bits ^ ((bits >> 63) & GREATEST_KEY)


def keys_of(numbers: Array) -> Keys:
    """``key_of`` for an array of an ``exact_type``."""
    return _recoded(numbers.view(np.int64), numbers.dtype)


def numbers_of(keys: Keys, dtype: DType) -> Array:
    """The numbers of the ``exact_type`` ``dtype`` that have these keys."""
    return _recoded(keys, dtype).view(dtype)


def _recoded(bits: Keys, dtype: DType) -> Keys:
    """From a number's bits to its key, and just as well the other way."""
    if dtype.kind == "f":
        return bits ^ ((bits >> 63) & np.int64(GREATEST_KEY))
    return bits ^ np.int64(LEAST_KEY) if dtype.kind == "u" else bits
