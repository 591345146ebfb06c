"""ParaView's own IceT through ctypes. It must be linked to the MPI that mpi4py is."""

from __future__ import annotations

import ctypes
from ctypes import c_int, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI

STRATEGIES = {"binary swap": 0x7002, "tree": 0x7003, "radix-k": 0x7004, "radix-kr": 0x7005}

_SEQUENTIAL, _ORDERED, _INTERLACED = 0x6002, 0x142, 0x145
_BYTES, _FLOATS, _NO_DEPTH, _DEPTH, _NEAREST, _BLEND = 0xC001, 0xC002, 0xD000, 0xD001, 0x301, 0x302


class IceT:
    """A context for one kind of image, of which rank 0 gets the result."""

    def __init__(self, comm: Any, color: Any, depth: Any) -> None:
        self._color, self._depth = color, depth
        core, mpi = self._core, _ = _library("Core"), _library("MPI")
        core.icetCreateContext.restype = mpi.icetCreateMPICommunicator.restype = c_void_p
        core.icetCompositeImage.restype = c_void_p
        core.icetImageGetColorcub.restype = core.icetImageGetColorcf.restype = c_void_p
        core.icetCreateContext(
            c_void_p(mpi.icetCreateMPICommunicator(c_void_p(MPI._handleof(comm))))
        )
        core.icetResetTiles()
        core.icetAddTile(0, 0, color.shape[1], color.shape[0], 0)
        core.icetStrategy(_SEQUENTIAL)
        core.icetSetColorFormat(_BYTES if color.dtype == np.uint8 else _FLOATS)
        core.icetSetDepthFormat(_NO_DEPTH if depth is None else _DEPTH)
        core.icetCompositeMode(_BLEND if depth is None else _NEAREST)
        if depth is None:
            core.icetEnable(_ORDERED)
            core.icetCompositeOrder((c_int * comm.size)(*range(comm.size)))
        self._is_root, self._background = comm.rank == 0, np.zeros(4, np.float32)

    def choose(self, strategy: str, interlaced: bool, boxed: bool) -> None:
        """If ``boxed``, IceT is told where the pixels are, and need not look."""
        active = self._color.any(axis=2)
        x, y = (np.flatnonzero(active.any(axis=axis)) for axis in (0, 1))
        self._box = np.int32([x[0], y[0], np.ptp(x) + 1, np.ptp(y) + 1]) if boxed else None
        self._core.icetSingleImageStrategy(STRATEGIES[strategy])
        (self._core.icetEnable if interlaced else self._core.icetDisable)(_INTERLACED)

    def composite(self) -> Any:
        arrays = self._color, self._depth, self._box, None, None, self._background
        pointers = (c_void_p(None if array is None else array.ctypes.data) for array in arrays)
        image = c_void_p(self._core.icetCompositeImage(*pointers))
        if not self._is_root:
            return None
        is_bytes = self._color.dtype == np.uint8
        start = (self._core.icetImageGetColorcub if is_bytes else self._core.icetImageGetColorcf)(
            image
        )
        memory = (ctypes.c_char * self._color.nbytes).from_address(start)
        return np.frombuffer(memory, self._color.dtype).reshape(self._color.shape)


def _library(part: str) -> Any:
    [path, *_] = sorted(Path("/usr/lib").glob(f"*/libvtkIceT{part}-pv*"))
    return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
