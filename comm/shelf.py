"""Blocks that wait on disk until it is their turn.

A shelved array is a view of a scratch file, and is used like any other. Only the pages that have
been touched take memory, and those of a *drawer* are given back when its thread opens the next.
"""

from __future__ import annotations

import mmap
import tempfile
import threading
import weakref
from array import array as packed_list
from pathlib import Path
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.base import linux
from parablocks.base.files import FilePath, blaming
from parablocks.base.types import Array
from parablocks.comm.wire import WORD, bytes_of

_SEGMENT = 2**28  # bytes that are mapped at once: a process may have only so many mappings
_TOO_SMALL = 2**7  # bytes, below which an array would save no memory
_NEIGHBOURS = 2**21  # bytes that the system may bring in round a page that is touched


class Shelf:
    """A nameless file in ``folder``, and a drawer for each key. ``Shelf()`` keeps nothing."""

    def __init__(self, folder: FilePath | None = None) -> None:
        self._file = None if folder is None else _File(Path(folder))
        self._drawers: dict[object, Drawer] = {}
        self.is_on_disk = folder is not None

    def __getitem__(self, key: object) -> Drawer:
        return self._drawers.setdefault(key, Drawer(self._file))

    def close_all(self) -> None:
        """Give back all pages, also those that were touched without opening their drawer."""
        for segment in self._file.segments if self._file else ():
            linux.release_pages(segment)

    def keep(self, array: Array) -> Array:
        """For an array that is in no drawer, and goes back into memory through ``taken``."""
        return Drawer(self._file).keep(array)

    def taken(self, array: Array) -> Array:
        """A kept array, or a part of it, in memory again."""
        owner: Any = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if not (self._file and isinstance(owner, mmap.mmap)):
            return array
        copy = array.copy()
        _give_back(
            owner, array.ctypes.data - np.frombuffer(owner, np.uint8).ctypes.data, array.nbytes
        )
        return copy


class Drawer:
    """The arrays that are used together, such as those of one block."""

    __slots__ = ("_file", "_spans")

    def __init__(self, file: _File | None) -> None:
        self._file, self._spans = file, packed_list("q")  # each a segment, a start and a size

    def keep(self, array: Array) -> Array:
        """An equal array on the shelf, to be used in place of this one."""
        if not self._file:
            return array
        if array.nbytes < _TOO_SMALL:
            return array.copy()  # it may be a view of much more
        number, start = self._file.append(array)
        self._spans.extend((number, start, array.nbytes))
        return np.ndarray(array.shape, array.dtype, self._file.segments[number], start)

    def open(self) -> None:
        """Say that this thread is about to use these arrays, and no longer another drawer's."""
        if self._file and (spans := getattr(self._file.thread, "spans", ())) is not self._spans:
            self._file.thread.spans = self._spans
            for number, start, size in zip(*[iter(spans)] * 3, strict=False):
                _give_back(self._file.segments[number], start, size)


class _File:
    def __init__(self, folder: Path) -> None:
        self._name = f"A scratch file in {folder}"
        with blaming(self._name, "made"):
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.segments: list[mmap.mmap] = []
        self._start = self._used = 0  # of the last segment
        self._lock, self.thread = threading.Lock(), threading.local()

    def append(self, array: Array) -> tuple[int, int]:
        """The segment that now has the bytes of ``array``, and where in it."""
        with blaming(self._name, "written"), self._lock:
            if not self.segments or self._used + array.nbytes > len(self.segments[-1]):
                self._start += _whole(self._used, mmap.ALLOCATIONGRANULARITY)
                self._used, length = 0, max(array.nbytes, _SEGMENT)
                self._file.truncate(self._start + length)
                self.segments.append(mmap.mmap(self._file.fileno(), length, offset=self._start))
            start, self._used = self._used, self._used + _whole(array.nbytes, WORD)
            # A full disk is an error here. Through the mapping, it would kill the process.
            self._file.seek(self._start + start)
            rest = bytes_of(np.ascontiguousarray(array))
            while len(rest):
                rest = rest[self._file.write(rest.data) :]
            perf.count("bytes written", array.nbytes)
            return len(self.segments) - 1, start


def _give_back(segment: mmap.mmap, start: int, size: int) -> None:
    first = _whole(max(start - _NEIGHBOURS, 0), mmap.PAGESIZE)
    linux.release_pages(segment, first, size + 2 * _NEIGHBOURS)


def _whole(size: int, unit: int) -> int:
    return -(-size // unit) * unit
