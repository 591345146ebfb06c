"""The bytes of a message: its arrays as raw buffers, and a small pickle of what holds them.

    | where the pickle starts | array | array | ... | pickle |

Each part starts on a multiple of ``WORD`` bytes. So arrays are aligned where they arrive and are
used in place, and MPI can count a message in words, which lifts its limit of 2 GiB to 128 GiB.

A message without arrays has 0 in place of the start, and its pickle follows at once.

A large array can go *out of band* instead: it is not copied, and follows in a message of its own.
"""

from __future__ import annotations

import copyreg
import io
import pickle
import struct
from collections.abc import Callable
from contextvars import ContextVar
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


_ARRAY_TYPES = np.ndarray, np.recarray, np.memmap, ArrayAtOffset

_unpacking: ContextVar[tuple[Buffer, Allocator]] = ContextVar("the message that is being unpacked")


def pack(message: object, out_of_band: list[Buffer] | None = None) -> Buffer:
    """``message`` in one buffer. Its arrays may be strided views; each is copied once.

    Large contiguous ones are added to ``out_of_band`` instead, if that is given.
    """
    if type(message) in _SCALARS:
        return _without_arrays(pickle.dumps(message))
    skeleton, found = io.BytesIO(), _ArraysToSend(out_of_band)
    pickler = pickle.Pickler(skeleton, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | dict.fromkeys(_ARRAY_TYPES, found.reduce)
    pickler.dump(message)
    if not (found.in_band or out_of_band):
        return _without_arrays(skeleton.getvalue())
    tail = skeleton.getbuffer()
    buffer = np.empty(found.end + _padded(len(tail)), np.uint8)
    _START.pack_into(buffer.data, 0, found.end)
    for start, array in found.in_band:
        np.ndarray(array.shape, array.dtype, buffer, start)[...] = array
    buffer.data[found.end : found.end + len(tail)] = tail
    return buffer


def unpack(buffer: Buffer, allocate: Allocator) -> Any:
    """The message in ``buffer``, whose arrays are views of it or come from ``allocate``."""
    memory = buffer.data
    [start] = _START.unpack_from(memory)
    if not start:
        return pickle.loads(memory[_START.size :])
    token = _unpacking.set((buffer, allocate))
    try:
        return pickle.loads(memory[start:])
    finally:
        _unpacking.reset(token)


def bytes_of(array: Array) -> Buffer:
    return array.reshape(-1).view(np.uint8)


def _without_arrays(pickled: bytes) -> Buffer:
    content = _NO_ARRAYS + pickled
    return np.frombuffer(content.ljust(_padded(len(content))), np.uint8)


def _padded(size: int) -> int:
    return -(-size // WORD) * WORD


class _ArraysToSend:
    """Takes the arrays out of a message that is being pickled, and gives each its place."""

    def __init__(self, out_of_band: list[Buffer] | None) -> None:
        self._out_of_band = out_of_band
        self.in_band: list[tuple[int, Array]] = []
        self.end = WORD

    def reduce(self, given: Any) -> Any:
        """What the pickle has in place of an array: a call of ``_received_array``."""
        array, offset = given if type(given) is ArrayAtOffset else (given, None)
        if type(array) not in _ARRAY_TYPES or array.dtype.hasobject:
            return given.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        is_suitable = array.nbytes in _OUT_OF_BAND_BYTES and array.flags.c_contiguous
        if self._out_of_band is not None and is_suitable:
            start = None
            self._out_of_band.append(bytes_of(np.asarray(array)))
        else:
            start = self.end
            self.in_band.append((start, array))
            self.end += _padded(array.nbytes)
        dtype = array.dtype.str if array.dtype.isbuiltin == 1 else array.dtype  # text is quicker
        return _received_array, (array.shape, dtype, start, offset, type(array) is np.recarray)


def _received_array(
    shape: tuple[int, ...],
    dtype: DType | str,
    start: int | None,
    offset: int | None,
    has_attributes: bool,
) -> Array:
    buffer, allocate = _unpacking.get()
    if start is None:
        array = allocate(shape, np.dtype(dtype), offset)
    else:
        array = np.ndarray(shape, dtype, buffer, start)
    return array.view(np.recarray) if has_attributes else array
