"""Launching worklets, and compiling the CPU's own rules for the GPU.

A *worklet* is a function of one element's number. A rule that is marked ``@inline`` for the CPU has
a *twin* here: the same code, whose helpers are twins too, and whose instructions are the GPU's.
"""

from __future__ import annotations

import types
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numba.extending import is_jitted
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.base.types import Array
from parablocks.comm import TooLargeError
from parablocks.comm.memory import format_size

OnDevice = Any  # an array in the GPU's memory

THREADS = 256  # in a block

_MOST_BLOCKS = 2**16  # beyond which a thread takes several elements

Function = Callable[..., Any]
entry: Callable[[Function], Any] = cuda.jit
helper: Callable[[Function], Any] = cuda.jit(device=True)


def twin(rule: Any, instructions: Mapping[str, Any] = {}) -> Any:
    """``instructions`` are what the rule's names mean here, beside those that all rules have."""
    made: dict[Any, Any] = {}

    def compiled(function: Any) -> Any:
        if function not in made:
            code, scope = function.py_func.__code__, dict(function.py_func.__globals__)
            scope |= {"raw": _same, "count_ones": count_ones, **instructions}
            scope |= {n: compiled(scope[n]) for n in code.co_names if _is_rule(scope.get(n))}
            made[function] = helper(types.FunctionType(code, scope))
        return made[function]

    return compiled(rule)


def _is_rule(value: object) -> bool:
    return bool(is_jitted(value)) and type(value).__name__ == "CPUDispatcher"


@helper
def _same(array: Any) -> Any:
    return array


@helper
def count_ones(word: Any) -> Any:
    return np.int64(cuda.popc(word))


def for_each(worklet: Any, count: int, *arguments: Any) -> None:
    """``worklet(n, *arguments)`` for each ``n`` below ``count``; neighbours side by side."""
    launch(_looping(worklet), min(count, _MOST_BLOCKS * THREADS), count, arguments)


@cache
def _looping(worklet: Any) -> Any:
    def loop(count: int, arguments: Any) -> None:
        for n in range(cuda.grid(1), count, cuda.gridsize(1)):
            worklet(n, *arguments)

    return entry(loop)


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """On at least so many threads, in whole blocks."""
    if threads:
        kernel[blocks_for(threads), THREADS](*arguments)


def blocks_for(threads: int) -> int:
    return -(-threads // THREADS)


def empty(count: int, dtype: DTypeLike) -> OnDevice:
    try:
        return cuda.device_array(count, dtype)
    except Exception as error:
        if "OUT_OF_MEMORY" not in str(error):
            raise
        raise TooLargeError(
            f"The GPU has no room for {format_size(count * np.dtype(dtype).itemsize)} more. Set "
            "Device to CPU, or run on more GPUs."
        ) from None


def upload(array: Array) -> OnDevice:
    """A flat copy."""
    copy = empty(array.size, array.dtype)
    if array.size:
        perf.count("bytes to the device", array.nbytes)
        copy.copy_to_device(np.ascontiguousarray(array).reshape(-1))
    return copy


def download(array: OnDevice, out: Array | None = None) -> Array:
    """Into ``out``, which is contiguous and takes the first of the values."""
    out = np.empty(array.size, array.dtype) if out is None else out
    if out.size:
        perf.count("bytes from the device", out.nbytes)
        array[: out.size].copy_to_host(out.reshape(-1))
    return out
