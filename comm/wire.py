"""The bytes of a message: its arrays as raw buffers, and a small pickle of what holds them.

    | where the pickle starts | array | array | ... | pickle |

Each part starts on a multiple of ``WORD`` bytes. So arrays are aligned where they land and are
used in place, and MPI can count a message in words, which lifts its limit of 2 GiB to 128 GiB.

A large array can be a *loan* instead: it stays where it is, and follows in a message of its own.
"""

from __future__ import annotations

import functools
import io
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.base.types import Array, DType

WORD = 64

Buffer = NDArray[np.uint8]
Room = Callable[[tuple[int, ...], DType, Any], Array]  # shape, type and address

_LOAN_BYTES = range(2**15, 2**31)


class Addressed(NamedTuple):
    """An array that arrives as itself. If it is lent, the receiver's ``Room`` hears the address."""

    array: Array
    address: Any


def pack(message: object, loans: list[Buffer] | None = None) -> Buffer:
    """``message`` in one buffer. Its arrays may be strided views; each is copied once.

    Those that can be lent are added to ``loans`` instead, if that is given.
    """
    skeleton = io.BytesIO()
    packer = _Packer(skeleton, loans)
    packer.dump(message)
    tail = np.frombuffer(skeleton.getbuffer(), np.uint8)
    buffer = np.empty(packer.end + _padded(tail.size), np.uint8)
    buffer[:8].view(np.int64)[0] = packer.end
    for start, array in packer.arrays:
        np.ndarray(array.shape, array.dtype, buffer, start)[...] = array
    buffer[packer.end : packer.end + tail.size] = tail
    return buffer


def unpack(buffer: Buffer, borrow: Room) -> Any:
    """The message in ``buffer``, whose arrays are views of it. ``borrow`` makes the lent ones."""
    return _Unpacker(buffer, borrow).load()


def bytes_of(array: Array) -> Buffer:
    return array.reshape(-1).view(np.uint8)


def _padded(size: int) -> int:
    return -(-size // WORD) * WORD


class _Packer(pickle.Pickler):
    def __init__(self, skeleton: io.BytesIO, loans: list[Buffer] | None) -> None:
        super().__init__(skeleton, pickle.HIGHEST_PROTOCOL)
        self._loans = loans
        self.arrays: list[tuple[int, Array]] = []
        self.end = WORD

    def reducer_override(self, obj: Any) -> Any:
        obj, address = obj if type(obj) is Addressed else (obj, None)
        if type(obj) not in (np.ndarray, np.recarray, np.memmap) or obj.dtype.hasobject:
            return NotImplemented
        if self._loans is not None and obj.nbytes in _LOAN_BYTES and obj.flags.c_contiguous:
            start = None
            self._loans.append(bytes_of(np.asarray(obj)))
        else:
            start = self.end
            self.arrays.append((start, obj))
            self.end += _padded(obj.nbytes)
        dtype = obj.dtype.str if obj.dtype.isbuiltin == 1 else obj.dtype  # text is far quicker
        return _Unpacker.array, (obj.shape, dtype, start, address, type(obj) is np.recarray)


class _Unpacker(pickle.Unpickler):
    def __init__(self, buffer: Buffer, borrow: Room) -> None:
        super().__init__(io.BytesIO(buffer[buffer[:8].view(np.int64)[0] :].tobytes()))
        self._buffer, self._borrow = buffer, borrow

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, "_Unpacker.array"):
            return functools.partial(_Unpacker.array, self._buffer, self._borrow)
        return super().find_class(module, name)

    @staticmethod
    def array(
        buffer: Buffer,
        borrow: Room,
        shape: tuple[int, ...],
        dtype: Any,
        start: int | None,
        address: Any,
        has_attributes: bool,
    ) -> Array:
        if start is None:
            array = borrow(shape, np.dtype(dtype), address)
        else:
            array = np.ndarray(shape, dtype, buffer, start)
        return array.view(np.recarray) if has_attributes else array
