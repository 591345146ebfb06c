"""Launching kernels on the GPU, and moving arrays to it and back."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np
from numba import cuda
from numba.core.dispatcher import Dispatcher
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.base.errors import TooLargeError
from parablocks.base.types import Array
from parablocks.worklets.jit import as_helper

DeviceArray: TypeAlias = "cuda.devicearray.DeviceNDArray"

THREADS = 256  # in a block

_MOST_BLOCKS = 2**16  # beyond which a thread takes several items


def for_each(kernel: Callable[..., None], count: int, *arguments: object) -> None:
    """``kernel(n, n + 1, *arguments)`` for each ``n`` below ``count``; neighbours side by side."""
    launch(_for_each_item(kernel), min(count, _MOST_BLOCKS * THREADS), count, arguments)


@cache
def _for_each_item(kernel: Callable[..., None]) -> Dispatcher:
    body = as_helper(kernel)

    def loop(count: int, arguments: tuple[object, ...]) -> None:
        for n in range(cuda.grid(1), count, cuda.gridsize(1)):
            body(n, n + 1, *arguments)

    return cuda.jit(loop)


def launch(entry: Dispatcher, threads: int, *arguments: object) -> None:
    """Run a function of ``cuda.jit`` on at least so many threads, in whole blocks."""
    if threads:
        entry[blocks_for(threads), THREADS](*arguments)


def blocks_for(threads: int) -> int:
    return -(-threads // THREADS)


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
    try:
        return cuda.device_array(shape, dtype)
    except Exception as error:
        if "OUT_OF_MEMORY" not in str(error):
            raise
        megabytes = np.prod(shape) * np.dtype(dtype).itemsize / 1e6
        raise TooLargeError(
            f"The GPU has no room for {megabytes:,.1f} MB more. Set Device to CPU, or run on more "
            "GPUs."
        ) from None


def upload(array: Array) -> DeviceArray:
    """A contiguous copy on the GPU, unless ``array`` is there already."""
    if not isinstance(array, np.ndarray):
        return array
    copy = empty(array.shape, array.dtype)
    if array.size:
        perf.count("bytes to the device", array.nbytes)
        copy.copy_to_device(np.ascontiguousarray(array))
    return copy


def download(array: DeviceArray, out: Array | None = None) -> Array:
    """A copy on the host, in the contiguous ``out`` if that is given."""
    out = np.empty(array.shape, array.dtype) if out is None else out
    if out.size:
        perf.count("bytes from the device", out.nbytes)
        array.copy_to_host(out.reshape(array.shape))
    return out
