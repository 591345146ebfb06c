"""The device adapter for an NVIDIA GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from numba import cuda
from numpy.typing import DTypeLike

from parablocks.base.node import node_share
from parablocks.base.types import Array
from parablocks.worklets.bits import Bits, kernel_type
from parablocks.worklets.cuda import runtime
from parablocks.worklets.cuda.bits import CudaBits, accumulate, clear, last_of
from parablocks.worklets.devices import Device


class CudaDevice(Device):
    """It keeps no copy of the host's arrays, except inside ``unchanged``."""

    def __init__(self) -> None:
        cuda.select_device(node_share().rank % len(cuda.gpus))
        self._unchanged: dict[object, runtime.DeviceArray | None] = {}

    def for_each(
        self, kernel: Callable[..., None], count: int, *arguments: object, grain: int = 1
    ) -> None:
        given = (runtime.upload(a) if isinstance(a, np.ndarray) else a for a in arguments)
        runtime.for_each(kernel, count, *given)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> runtime.DeviceArray:
        array = runtime.empty(shape, dtype)
        runtime.for_each(clear, array.size, _flat(array))
        return array

    def unfilled_bits(self, size: int) -> Bits:
        return CudaBits.unfilled(size)

    def upload(self, array: Array) -> runtime.DeviceArray:
        return runtime.upload(array)

    def download(self, array: runtime.DeviceArray) -> Array:
        return runtime.download(array)

    @contextmanager
    def filling(self, out: Array) -> Iterator[runtime.DeviceArray]:
        yield (filled := runtime.empty(out.shape, out.dtype))
        runtime.download(filled, out)

    @contextmanager
    def unchanged(self, arrays: Iterable[Array]) -> Iterator[None]:
        alive = [array for array in arrays if array.flags.c_contiguous]  # so no address is reused
        self._unchanged = dict.fromkeys(map(_memory_of, alive))
        try:
            yield
        finally:
            self._unchanged = {}

    def accumulate(self, counts: runtime.DeviceArray) -> int:
        return last_of(accumulate(counts))

    def between(self, values: Array, lower: float, upper: float) -> Bits:
        if values.dtype != kernel_type(values.dtype):
            values = values.astype(kernel_type(values.dtype))
        return CudaBits.between(self._flat_copy(values), lower, upper)

    def compact(self, keep: Bits, rows: Array, out: Array) -> None:
        if out.size:
            runtime.download(CudaBits.holding(keep).picked(self._flat_copy(rows)), out)

    def _flat_copy(self, array: Array) -> runtime.DeviceArray:
        is_whole = isinstance(array, np.ndarray) and array.flags.c_contiguous
        if not is_whole or (memory := _memory_of(array)) not in self._unchanged:
            return _flat(runtime.upload(array))
        if self._unchanged[memory] is None:
            self._unchanged[memory] = _flat(runtime.upload(array))
        return self._unchanged[memory]


def _memory_of(array: Array) -> object:
    """What all contiguous views of the same values have in common."""
    return array.ctypes.data, array.size, array.dtype


def _flat(array: runtime.DeviceArray) -> runtime.DeviceArray:
    return array if array.ndim == 1 else array.reshape(array.size)
