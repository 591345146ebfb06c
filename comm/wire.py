"""The bytes of a message: its arrays as raw buffers, and a small pickle of what holds them.

    | where the pickle starts | array | array | ... | pickle |

Each part starts on a multiple of ``WORD`` bytes. So arrays are aligned where they arrive and are
used in place, and MPI can count a message in words, which lifts its limit of 2 GiB to 128 GiB.

A message without arrays has 0 in place of the start, and its pickle follows at once.

A large array can go *out of band* instead: it is not copied, and follows in a message of its own.
"""

from __future__ import annotations

import functools
import io
import pickle
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, DType

WORD = 64

Buffer = NDArray[np.uint8]
Allocator = Callable[[tuple[int, ...], DType, int | None], Array]  # shape, type and offset

_OUT_OF_BAND_BYTES = range(2**15, 2**31)
_START = struct.Struct("q")
_NO_ARRAYS = _START.pack(0)
_SCALARS = frozenset({int, float, bool, str, type(None)})


class ArrayAtOffset(NamedTuple):
    """Arrives as ``array``. If that goes out of band, the ``Allocator`` is given ``offset``."""

    array: Array
    offset: int


def pack(message: object, out_of_band: list[Buffer] | None = None) -> Buffer:
    """``message`` in one buffer. Its arrays may be strided views; each is copied once.

    Large contiguous ones are added to ``out_of_band`` instead, if that is given.
    """
    if type(message) in _SCALARS:
        return _without_arrays(pickle.dumps(message))
    skeleton = io.BytesIO()
    packer = _Packer(skeleton, out_of_band)
    packer.dump(message)
    if not (packer.arrays or out_of_band):
        return _without_arrays(skeleton.getvalue())
    tail = np.frombuffer(skeleton.getbuffer(), np.uint8)
    buffer = np.empty(packer.end + _padded(tail.size), np.uint8)
    _START.pack_into(buffer.data, 0, packer.end)
    for start, array in packer.arrays:
        np.ndarray(array.shape, array.dtype, buffer, start)[...] = array
    buffer[packer.end : packer.end + tail.size] = tail
    return buffer


def unpack(buffer: Buffer, allocate: Allocator) -> Any:
    """The message in ``buffer``, whose arrays are views of it or come from ``allocate``."""
    memory = buffer.data
    [start] = _START.unpack_from(memory)
    if not start:
        return pickle.loads(memory[_START.size :])
    return _Unpacker(io.BytesIO(memory[start:]), buffer, allocate).load()


def bytes_of(array: Array) -> Buffer:
    return array.reshape(-1).view(np.uint8)


def _without_arrays(pickled: bytes) -> Buffer:
    content = _NO_ARRAYS + pickled
    return np.frombuffer(content.ljust(_padded(len(content))), np.uint8)


def _padded(size: int) -> int:
    return -(-size // WORD) * WORD


class _Packer(pickle.Pickler):
    def __init__(self, skeleton: io.BytesIO, out_of_band: list[Buffer] | None) -> None:
        super().__init__(skeleton, pickle.HIGHEST_PROTOCOL)
        self._out_of_band = out_of_band
        self.arrays: list[tuple[int, Array]] = []
        self.end = WORD

    def reducer_override(self, obj: Any) -> Any:
        obj, offset = obj if type(obj) is ArrayAtOffset else (obj, None)
        if type(obj) not in (np.ndarray, np.recarray, np.memmap) or obj.dtype.hasobject:
            return NotImplemented
        is_suitable = obj.nbytes in _OUT_OF_BAND_BYTES and obj.flags.c_contiguous
        if self._out_of_band is not None and is_suitable:
            start = None
            self._out_of_band.append(bytes_of(np.asarray(obj)))
        else:
            start = self.end
            self.arrays.append((start, obj))
            self.end += _padded(obj.nbytes)
        dtype = obj.dtype.str if obj.dtype.isbuiltin == 1 else obj.dtype  # text is far quicker
        return _Unpacker.array, (obj.shape, dtype, start, offset, type(obj) is np.recarray)


class _Unpacker(pickle.Unpickler):
    def __init__(self, skeleton: io.BytesIO, buffer: Buffer, allocate: Allocator) -> None:
        super().__init__(skeleton)
        self._buffer, self._allocate = buffer, allocate

    def find_class(self, module: str, name: str) -> object:
        if (module, name) == (__name__, "_Unpacker.array"):
            return functools.partial(_Unpacker.array, self._buffer, self._allocate)
        return super().find_class(module, name)

    @staticmethod
    def array(
        buffer: Buffer,
        allocate: Allocator,
        shape: tuple[int, ...],
        dtype: DType | str,
        start: int | None,
        offset: int | None,
        has_attributes: bool,
    ) -> Array:
        if start is None:
            array = allocate(shape, np.dtype(dtype), offset)
        else:
            array = np.ndarray(shape, dtype, buffer, start)
        return array.view(np.recarray) if has_attributes else array
