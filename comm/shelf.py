"""Blocks that wait on disk until it is their turn.

A shelved array is a view of a scratch file, and is used like any other. Only the pages that have
been touched take memory, and those of a *drawer* are given back when its thread opens the next.
"""

from __future__ import annotations

import mmap
import tempfile
import threading
import weakref
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parablocks.comm.faults import FilePath, blaming
from parablocks.comm.replacing import write_at
from parablocks.comm.wire import bytes_of

_SEGMENT = 2**28  # bytes that are mapped at once: a process may have only so many mappings
_TOO_SMALL = 2**10  # bytes, below which the records of an array would take as much as it does
_WORTH_ERASING = 2**16
_NEIGHBOURS = 2**21  # bytes that the system may bring in round a page that is touched


class _Span(NamedTuple):
    segment: mmap.mmap
    start: int
    size: int

    def close(self) -> None:
        start = max(self.start - _NEIGHBOURS, 0)
        self.segment.madvise(mmap.MADV_DONTNEED, start, self.size + 2 * _NEIGHBOURS)


class Shelf:
    """A nameless file in ``folder``, and a drawer for each key. ``Shelf()`` keeps nothing."""

    def __init__(self, folder: FilePath | None = None) -> None:
        self.is_on_disk = folder is not None
        self._drawers: dict[object, Drawer] = defaultdict(partial(Drawer, weakref.proxy(self)))
        self._segments: list[mmap.mmap] = []
        self._start = self._used = 0  # of the last segment
        self._lock, self._thread = threading.Lock(), threading.local()
        if folder is not None:
            self._name = f"A scratch file in {Path(folder)}"
            with blaming(self._name, "made"):
                self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    def __getitem__(self, key: object) -> Drawer:
        return self._drawers[key]

    def close_all(self) -> None:
        """Give back all pages, also those that were touched without opening their drawer."""
        for segment in self._segments:
            segment.madvise(mmap.MADV_DONTNEED)

    def _store(self, array: NDArray[Any]) -> _Span:
        size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
        with blaming(self._name, "written"):
            with self._lock:
                if not self._segments or self._used + size > len(self._segments[-1]):
                    self._start, self._used, length = (
                        self._start + self._used,
                        0,
                        max(size, _SEGMENT),
                    )
                    self._file.truncate(self._start + length)
                    self._segments.append(
                        mmap.mmap(self._file.fileno(), length, offset=self._start)
                    )
                    self._segments[-1].madvise(mmap.MADV_RANDOM)
                span, offset = _Span(self._segments[-1], self._used, size), self._start + self._used
                self._used += size
            # A full disk is an error here. Through the mapping, it would kill the process.
            write_at(self._file.fileno(), offset, bytes_of(np.ascontiguousarray(array)))
        return span


class Drawer:
    """The arrays that are used together, such as those of one block."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._is_on_disk, self._spans = shelf, shelf.is_on_disk, set[_Span]()

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        """An equal array on the shelf, to be used in place of this one."""
        if not self._is_on_disk or array.nbytes < _TOO_SMALL:
            return array
        self._spans.add(span := self._shelf._store(array))
        # On a memoryview, this array is the base of all its views, so it outlives them.
        kept = np.frombuffer(memoryview(span.segment), array.dtype, array.size, span.start)
        weakref.finalize(kept, self._erase, span).atexit = False
        return kept.reshape(array.shape)

    def open(self) -> None:
        """Say that this thread is about to use these arrays, and no longer another drawer's."""
        if self._is_on_disk and (last := getattr(self._shelf._thread, "open", None)) is not self:
            self._shelf._thread.open = self
            for span in list(last._spans) if last else ():
                span.close()

    def _erase(self, span: _Span) -> None:
        self._spans.discard(span)
        span.close()
        if span.size >= _WORTH_ERASING:
            with suppress(OSError, AttributeError):  # not every system can make holes in a file
                span.segment.madvise(mmap.MADV_REMOVE, span.start, span.size)
