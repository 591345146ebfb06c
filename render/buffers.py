"""Memory that is kept from frame to frame, since a first write to fresh pages is slow."""

from __future__ import annotations

import math
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from parablocks.base.linux import HUGE_PAGE
from parablocks.base.types import Array
from parablocks.worklets.pages import aligned_bytes

_IDLE_FRAMES = 8  # after so many without use, a buffer is given back
_ALIGNMENT = 64


@dataclass
class _Buffer:
    memory: memoryview
    user: Callable[[], Array | None] = lambda: None  # a weak reference: it is free if that is dead
    idle: int = 0


_lock = threading.Lock()
_buffers: list[_Buffer] = []


def take(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like ``np.empty``. The memory is used again only once the array and its views are gone."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    with _lock:
        fitting = (b for b in _buffers if size <= len(b.memory) <= 2 * size + 2**12)
        if (buffer := next((b for b in fitting if b.user() is None), None)) is None:
            _buffers.append(buffer := _Buffer(_new_memory(size + size // 8 + _ALIGNMENT)))
        # On a memoryview, this array is the base of all its views, so it outlives them.
        array = np.frombuffer(buffer.memory, dtype, math.prod(shape))
        buffer.user, buffer.idle = weakref.ref(array), 0
    return array.reshape(shape)


def _new_memory(size: int) -> memoryview:
    """A large buffer starts on a huge page, from which MPI copies between processes far quicker."""
    return aligned_bytes(size, HUGE_PAGE if size >= HUGE_PAGE // 4 else _ALIGNMENT).data


def end_frame() -> None:
    """Let go of the buffers that have not been taken for a while, such as kept pictures."""
    with _lock:
        for buffer in _buffers:
            buffer.idle += 1
        _buffers[:] = [buffer for buffer in _buffers if buffer.idle <= _IDLE_FRAMES]
