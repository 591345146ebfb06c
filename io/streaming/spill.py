"""A block store that spills to a scratch file.

A spilled array is a view of the mapped file, and is used like any other. Only the pages that have
been touched take memory, and a block's are released when its thread loads the next block.
"""

from __future__ import annotations

import mmap
import tempfile
import threading
import weakref
from array import array as packed_list
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from parablocks import perf
from parablocks.base import linux
from parablocks.base.files import FilePath, blaming
from parablocks.base.types import Array, DType
from parablocks.comm import Block, BlockField, Group, Layout, Piece
from parablocks.comm.store import BlockStore
from parablocks.comm.wire import WORD, bytes_of
from parablocks.io.replacing import write_at
from parablocks.io.streaming.executor import CacheBlock
from parablocks.worklets.threads import thread_count

MESSAGE_VALUES = 2**14  # in each message of ``fill_blocks``

_SEGMENT = 2**28  # bytes that are mapped at once: a process may have only so many mappings
_TOO_SMALL = 2**7  # bytes, below which spilling an array would save no memory
_READ_AROUND = 2**21  # bytes that the system may bring in round a page that is touched


class SpillFile(BlockStore):
    """Keeps blocks in a nameless file in ``folder``. Each thread has one block loaded."""

    has_halos = True  # a halo exchange would load all blocks

    def __init__(self, folder: FilePath) -> None:
        self._name = f"A scratch file in {folder}"
        with blaming(self._name, "made"):
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._segments: list[mmap.mmap] = []
        self._start = self._used = 0  # of the last segment
        self._lock, self._thread = threading.Lock(), threading.local()
        # For each block, three numbers for each of its arrays: segment, start and size.
        self._spans: dict[int, packed_list[int]] = defaultdict(lambda: packed_list("q"))

    def spill(self, array: Array, gid: int | None = None) -> Array:
        if array.nbytes < _TOO_SMALL:
            return array.copy()  # it may be a view of much more
        with blaming(self._name, "written"), self._lock:
            start = self._append(array)
            if gid is not None:
                self._spans[gid].extend((len(self._segments) - 1, start, array.nbytes))
            return np.ndarray(array.shape, array.dtype, self._segments[-1], start)

    def load(self, gid: int) -> None:
        if (last := getattr(self._thread, "gid", None)) not in (gid, None):
            spans = self._spans[last]
            for segment, start, size in zip(spans[::3], spans[1::3], spans[2::3], strict=False):
                _release(self._segments[segment], start, size)
        self._thread.gid = gid

    def unload_all(self) -> None:
        for segment in self._segments:
            linux.release_pages(segment)

    def read_back(self, array: Array) -> Array:
        owner: object = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if not isinstance(owner, mmap.mmap):
            return array
        copy = array.copy()
        start = array.ctypes.data - np.frombuffer(owner, np.uint8).ctypes.data
        _release(owner, start, array.nbytes)
        return copy

    def turns(self, gids: Iterable[int]) -> list[list[int]]:
        return [[gid] for gid in gids]

    def loaded_at_once(self, amounts: Iterable[int]) -> int:
        return sum(sorted(amounts)[-thread_count() :])

    def require_room(self, group: Group, size: int, what: str, remedy: str = "") -> None:
        """A full disk is found out when it is written to."""

    def _append(self, array: Array) -> int:
        """Write the bytes of ``array``, and return where in the last segment they start."""
        if not self._segments or self._used + array.nbytes > len(self._segments[-1]):
            self._start += _round_up(self._used, mmap.ALLOCATIONGRANULARITY)
            self._used, length = 0, max(array.nbytes, _SEGMENT)
            self._file.truncate(self._start + length)
            self._segments.append(mmap.mmap(self._file.fileno(), length, offset=self._start))
        start, self._used = self._used, self._used + _round_up(array.nbytes, WORD)
        # A full disk is an error here. Through the mapping, it would kill the process.
        write_at(self._file.fileno(), self._start + start, bytes_of(np.ascontiguousarray(array)))
        return start


def fill_blocks(
    layout: Layout, width: Sequence[int], kinds: Mapping[str, DType], read: Iterable[CacheBlock]
) -> BlockField:
    """Send what is ``read`` to the layout's blocks, which get halos of ``width``. Collective."""
    domain, store, blocks = layout.domain, layout.store, {}
    halo = domain.halo(width)
    for gid, core in layout.cores.items():
        box = domain.around(core, halo)
        arrays = {name: store.spill(np.zeros(box.shape, kind), gid) for name, kind in kinds.items()}
        blocks[gid] = Block(box, arrays, gid, core)

    def messages(block: CacheBlock) -> Iterator[dict[int, tuple[int, Piece]]]:
        for part, shift in domain.images(domain.around(block.core, halo)):
            for gid, rank, core in layout.find([part])[0]:
                wanted = domain.around(core, halo).moved(shift) & block.core
                for piece in map(block.cut, wanted.cut_to(MESSAGE_VALUES)):
                    yield {rank: (gid, Piece(piece.box.moved(-s for s in shift), piece.arrays))}

    def receive(message: tuple[int, Piece]) -> None:
        gid, piece = message
        store.load(gid)
        for name, values in blocks[gid].cut(piece.box).arrays.items():
            values[...] = piece.arrays[name]

    window = MESSAGE_VALUES * sum(kind.itemsize for kind in kinds.values())
    for block in read:
        with perf.phase("redistribute"):
            layout.group.stream(messages(block) if block.core.size else (), receive, window)
    return BlockField(layout, blocks)


def _release(segment: mmap.mmap, start: int, size: int) -> None:
    first = _round_up(max(start - _READ_AROUND, 0), mmap.PAGESIZE)
    linux.release_pages(segment, first, size + 2 * _READ_AROUND)


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
