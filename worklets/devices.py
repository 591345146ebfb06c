"""The device adapter: where kernels run, and the few algorithms that each device has of its own.

Code that is to run on either device takes its arrays from a ``Device`` and has it run its kernels.
"""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from parablocks.base.errors import InputError
from parablocks.base.types import Array
from parablocks.worklets import threads
from parablocks.worklets.bits import Bits
from parablocks.worklets.compact import compact

DeviceName = Literal["auto", "cpu", "cuda"]


class Device:
    """The CPU. The CUDA back end overrides every method.

    An array or a set of bits that a device returns lies in that device's memory. Pass it to the
    device's methods, and do not index it. Where a method only reads an array, the host's will do.
    """

    @staticmethod
    def named(name: DeviceName) -> Device:
        """The CPU for "auto" and "cpu". For "cuda", the ranks on a node take its GPUs in turn."""
        if name in ("auto", "cpu"):
            return CPU
        if name != "cuda":
            raise InputError(f"The device is {name!r} and must be 'auto', 'cpu' or 'cuda'.")
        if lack := cuda_lacks():
            raise InputError(
                f"CUDA cannot be used: {lack}. Set Device to Auto or CPU to do without."
            )
        # A back end builds on this module, and this one needs numba-cuda, so it is loaded by name.
        device: Device = importlib.import_module("parablocks.worklets.cuda.device").CudaDevice()
        return device

    def for_each(
        self, kernel: Callable[..., None], count: int, *arguments: object, grain: int = 1
    ) -> None:
        """Call ``kernel(begin, end, *arguments)`` on parts of ``range(count)``, in parallel.

        ``grain`` is the least that is worth waking one of the CPU's threads for.
        """
        threads.for_each(kernel, count, *arguments, grain=grain)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
        return np.zeros(shape, dtype)

    def unfilled_bits(self, size: int) -> Bits:
        return Bits.unfilled(size)

    def upload(self, array: Array) -> Array:
        return array

    def download(self, array: Array) -> Array:
        return array

    @contextmanager
    def filling(self, out: Array) -> Iterator[Array]:
        """An array for kernels to fill. After the block, the host's ``out`` has its values."""
        yield out

    @contextmanager
    def unchanged(self, arrays: Iterable[Array]) -> Iterator[None]:
        """Promise not to change ``arrays`` inside the block, so that one upload of each will do."""
        yield

    def accumulate(self, counts: Array) -> int:
        """Turn each of ``counts`` into the sum up to and including it. Returns the total."""
        return int(np.cumsum(counts, out=counts)[-1])

    def between(self, values: Array, lower: float, upper: float) -> Bits:
        """Where ``lower <= value <= upper``, compared as ``Bits.between`` does."""
        return Bits.between(values, lower, upper)

    def compact(self, keep: Bits, rows: Array, out: Array) -> None:
        """Copy the ``rows`` that are in ``keep`` to the host's ``out``."""
        compact(keep, rows, out)


CPU = Device()


def cuda_lacks() -> str:
    """What keeps CUDA from working in this process; nothing if it does."""
    if not importlib.util.find_spec("numba_cuda"):
        return "numba-cuda is not installed (pip install 'numba-cuda[cu12]')"
    try:
        from numba import cuda

        if cuda.is_available() and len(cuda.gpus):
            return ""
    except Exception as error:  # each of NVIDIA's libraries has errors of its own
        return f"it does not start ({' '.join(str(error).split())})"
    return (
        "no NVIDIA GPU with a working driver is visible (see nvidia-smi, and CUDA_VISIBLE_DEVICES)"
    )
