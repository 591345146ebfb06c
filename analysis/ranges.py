"""Which values lie in a range, compared exactly whatever their type and that of its ends.

float64 holds every value of every type but the 64-bit integers, which are compared as integers. An
end of the range may be a Python ``int`` of any size.
"""

from __future__ import annotations

import math
import numbers
import sys
from typing import Any

import numpy as np

from parablocks.base.types import Array, DType
from parablocks.comm import InputError
from parablocks.datamodel.values import is_wide_integer
from parablocks.worklets.bits import Bits, kernel_type
from parablocks.worklets.devices import CPU, Device


def require_ends(lower: float, upper: float) -> None:
    """Refuse a range that ends at NaN."""
    if any(not isinstance(end, int) and math.isnan(end) for end in (lower, upper)):
        raise InputError(f"The thresholds must be numbers, not {lower} and {upper}.")


def shown(end: float) -> str:
    """An end of a range for a message. An ``int`` keeps all its digits."""
    return str(end) if isinstance(end, int) else f"{end:g}"


def between(values: Array, lower: float, upper: float, device: Device = CPU) -> Bits:
    """Where ``lower <= value <= upper``. NaN is never between."""
    return device.between(values, *comparable_ends(values.dtype, lower, upper))


def comparable_ends(dtype: DType, lower: float, upper: float) -> tuple[Any, Any]:
    """Ends that let the same values of ``dtype`` pass, in the type in which those are compared."""
    lower, upper = python_number(lower), python_number(upper)
    if not is_wide_integer(dtype):
        return _least_float_from(lower), -_least_float_from(-upper)
    integer, limits = kernel_type(dtype).type, np.iinfo(dtype)
    lower, upper = max(lower, limits.min), min(upper, limits.max)
    if lower > upper:
        return integer(1), integer(0)
    return integer(math.ceil(lower)), integer(math.floor(upper))


def python_number(number: float) -> float:
    """``number`` as an ``int`` or a ``float``, which Python compares exactly and NumPy does not."""
    return int(number) if isinstance(number, numbers.Integral) else float(number)


def _least_float_from(number: float) -> float:
    """The least float64 that is not below ``number``."""
    if isinstance(number, float):
        return number
    nearest = float(min(max(number, -sys.float_info.max), sys.float_info.max))
    return math.nextafter(nearest, math.inf) if nearest < number else nearest
