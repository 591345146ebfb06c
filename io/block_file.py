"""Reading a block file. Every byte is checked before it is believed."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parablocks import perf
from parablocks.base.files import FileError, FilePath, beginning, size_of, unknown_version
from parablocks.base.types import Array, Indices
from parablocks.comm import Box, Group, InputError, ParablocksError
from parablocks.comm.box import Index
from parablocks.comm.memory import require_memory
from parablocks.comm.wire import Buffer
from parablocks.io import block_format as layout
from parablocks.io.block_format import CHECKSUM, ENTRY, MAGIC, SPAN, StoredBlock
from parablocks.io.raw import RawArray, read_exactly
from parablocks.io.stored import OpenFiles, Ranges, Stored
from parablocks.io.two_phase import ReadRequest

_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_FIRST_BLOCK = layout.PREAMBLE.size + CHECKSUM.size
_TRAILER_BYTES = layout.TRAILER.size + CHECKSUM.size + len(MAGIC)


@dataclass(frozen=True, eq=False)
class CheckedArray(RawArray):
    """An array of a block. A part of it is read with the whole spans that it touches."""

    label: str

    def _fill_from(self, files: OpenFiles, number: int, at: int, buffer: Buffer) -> None:
        [path], [offset], size = self.paths, self.offsets, self.bytes_per_file
        spans = range(at // SPAN, -(-(at + len(buffer)) // SPAN))
        sums = np.empty(len(spans), "<u8")
        read_exactly(files, path, offset + size + spans.start * CHECKSUM.size, sums.view(np.uint8))
        last = files.get("the last span", _CachedSpan)
        for span, expected in zip(spans, sums.tolist(), strict=True):
            start, stop = span * SPAN, min((span + 1) * SPAN, size)
            wanted = buffer[max(start - at, 0) : stop - at]
            is_whole = len(wanted) == stop - start
            if is_whole or last.place != (path, offset + start):
                data = wanted if is_whole else np.empty(stop - start, np.uint8)
                read_exactly(files, path, offset + start, data)
                if layout.checksum(data, offset + start) != expected:
                    raise _damaged(path, self.label, offset + start)
                if not is_whole:
                    last.place, last.data = (path, offset + start), data
            if not is_whole:
                wanted[:] = last.data[max(at - start, 0) :][: len(wanted)]


class _CachedSpan:
    """The span that was last read in part. The next read often wants the rest."""

    place: tuple[Path, int] | None = None
    data: Buffer

    def close(self) -> None:
        pass


class UnreadBlock(NamedTuple):
    """A block whose header has been read, and whose arrays are still in the file."""

    gid: int
    arrays: dict[str, CheckedArray]
    header: Any
    box: Box


class BlockFile:
    """The ``.pblk`` file ``path``. ``file[n]`` reads block n and no other, as a ``StoredBlock``.

    Blocks are numbered from 0 in the order of the ranks that wrote them.

    Attributes:
        description: What ``write_blocks`` was given. Opening reads only this and the trailer.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        size, first = size_of(path), beginning(path, layout.PREAMBLE.size)
        if not (first and MAGIC.startswith(first[: len(MAGIC)])):
            raise FileError(f"{path} is not a block file: it does not begin as one.")
        with OpenFiles() as files:
            end = np.zeros(len(MAGIC), np.uint8)
            if size >= _FIRST_BLOCK + _TRAILER_BYTES:
                preamble = self._unsealed(files, 0, layout.PREAMBLE.size, "the preamble")
                self.version: int = layout.PREAMBLE.unpack(preamble)[1]
                if self.version != layout.VERSION:
                    raise unknown_version(f"{path} is a block file", self.version, layout.VERSION)
                read_exactly(files, self.path, size - len(MAGIC), end)
            if end.tobytes() != MAGIC:
                raise FileError(f"{path} is cut short or damaged: its {size:,} bytes lack the end.")
            at = size - _TRAILER_BYTES
            trailer = self._unsealed(files, at, layout.TRAILER.size, "the trailer")
            self._index_at, self._count, length = layout.TRAILER.unpack(trailer)
            text_at = self._index_at + self._count * ENTRY.itemsize
            with self.validating("the trailer"):
                require(self._index_at >= _FIRST_BLOCK and text_at + length + CHECKSUM.size == at)
            with self.validating(what := "the description"):
                self.description = json.loads(self._unsealed(files, text_at, length, what))

    def __len__(self) -> int:
        return int(self._count)

    def __getitem__(self, number: int) -> StoredBlock:
        return self._blocks(Group(), [range(len(self))[number]])[0]

    def __iter__(self) -> Iterator[StoredBlock]:
        return (self[number] for number in range(len(self)))

    def block(self, gid: int) -> StoredBlock:
        """The first block with this ``gid``."""
        if not len(found := np.flatnonzero(self.index["gid"] == gid)):
            raise InputError(f"{self.path} has no block with the id {gid}.")
        return self[int(found[0])]

    def share(self, group: Group) -> list[StoredBlock]:
        """This rank's even share of the blocks. Collective."""
        return self._blocks(group, list(group.share(len(self))))

    def verify(self) -> None:
        """Read everything, a little at a time, and raise if a checksum fails."""
        scrap = np.empty(16 * SPAN, np.uint8)
        with OpenFiles() as files:
            for number in range(len(self)):
                for array in self.unread_block(files, number).arrays.values():
                    for at in range(0, size := array.bytes_per_file, len(scrap)):
                        array.fill(files, at, scrap[: size - at])

    @cached_property
    def index(self) -> Array:
        """A record for each block, with its ``gid`` and its box's ``start`` and ``stop``."""
        with OpenFiles() as files:
            return self._entries(files, range(len(self)))

    def unread_block(self, files: OpenFiles, number: int) -> UnreadBlock:
        [(gid, offset, length, start, stop, _)] = self._entries(files, range(number, number + 1))
        offset, length, arrays = int(offset), int(length), {}
        with self.validating(what := f"the header of block {number}"):
            require(_FIRST_BLOCK <= offset <= self._index_at - length)
            found = json.loads(self._unsealed(files, offset, length, what))
            offset += length + CHECKSUM.size
            for array in found["arrays"]:
                name, shape = array["name"], tuple(array["shape"])
                require(isinstance(name, str) and layout.TYPE.fullmatch(array["type"]))
                require(all(type(n) is int and 0 <= n < 2**48 for n in shape))
                dtype, label = np.dtype(array["type"]), f"the array {name!r} of block {number}"
                np.broadcast_to(np.empty((), dtype), shape)  # refuses a shape that cannot be
                native = dtype.newbyteorder("=")
                arrays[name] = CheckedArray(shape, native, dtype, (self.path,), (offset,), label)
                offset += layout.array_size(shape, dtype)
            require(offset <= self._index_at)
            box = Box(tuple(start.tolist()), tuple(stop.tolist()))
            return UnreadBlock(int(gid), arrays, found["header"], box)

    @contextmanager
    def validating(self, what: str) -> Iterator[None]:
        """Report what has a valid checksum and yet makes no sense as damage to the file."""
        try:
            yield
        except ParablocksError:
            raise
        except _NONSENSE:
            raise FileError(f"{self.path} is damaged: {what} makes no sense.") from None

    @perf.phase("read")
    def _blocks(self, group: Group, numbers: list[int]) -> list[StoredBlock]:
        with OpenFiles(group.has_mpi) as files:
            blocks = [self.unread_block(files, number) for number in numbers]
            size = sum(array.bytes_per_file for block in blocks for array in block.arrays.values())
            require_memory(group, size, f"Reading {self.path}")
            return [
                StoredBlock(gid, {name: a.whole(files) for name, a in arrays.items()}, header, box)
                for gid, arrays, header, box in blocks
            ]

    def _entries(self, files: OpenFiles, numbers: range) -> Array:
        entries = np.empty(len(numbers), ENTRY)
        rows = entries.view(np.uint8).reshape(-1, ENTRY.itemsize)
        start = self._index_at + numbers.start * ENTRY.itemsize
        read_exactly(files, self.path, start, rows.reshape(-1))
        for n, expected in enumerate(entries["checksum"].tolist()):
            offset = start + n * ENTRY.itemsize
            if layout.checksum(rows[n, : -CHECKSUM.size], offset) != expected:
                raise _damaged(self.path, f"the index entry of block {numbers[n]}", offset)
        return entries

    def _unsealed(self, files: OpenFiles, offset: int, length: int, what: str) -> bytes:
        data = np.empty(length + CHECKSUM.size, np.uint8)
        read_exactly(files, self.path, offset, data)
        if layout.sealed(text := data[:length].tobytes(), offset) != data.tobytes():
            raise _damaged(self.path, what, offset)
        return text


def require(condition: object) -> None:
    """Raise the error that ``BlockFile.validating`` reports, unless ``condition`` holds."""
    if not condition:
        raise ValueError


def _damaged(path: Path, what: str, offset: int) -> FileError:
    return FileError(f"{path} is damaged: {what} fails its checksum at byte {offset:,}.")


@dataclass(frozen=True, eq=False)
class BlockedArray(Stored):
    """An array that lies in several blocks: ``parts[n]`` from ``starts[n]`` to ``stops[n]``."""

    parts: Sequence[RawArray]
    starts: Indices
    stops: Indices

    @classmethod
    def of(cls, shape: Index, parts: Sequence[tuple[Box, RawArray]]) -> BlockedArray:
        boxes, arrays = zip(*sorted(parts, key=lambda part: part[0]), strict=True)
        ends = np.array([(box.start, box.stop) for box in boxes])
        return cls(shape + arrays[0].shape[3:], arrays[0].dtype, arrays, ends[:, 0], ends[:, 1])

    @property
    def key(self) -> str:
        return self.parts[0].key

    def read(self, files: OpenFiles, where: Ranges, out: Array) -> None:
        """Parts may share their faces. The upper one owns a face, so it is read last."""
        wanted = ReadRequest(self, where, out)
        start, stop = wanted.box.start[:3], wanted.box.stop[:3]
        for n in np.flatnonzero(((self.starts < stop) & (self.stops > start)).all(axis=1)).tolist():
            part = self.parts[n]
            whole = Box.of(part.shape, (*self.starts[n], 0)[: len(part.shape)])
            if all(ranges := wanted.lattice.within(box := whole & wanted.box)):
                shifts = zip(ranges, whole.start, strict=True)
                inside = tuple(range(r.start - a, r.stop - a, r.step) for r, a in shifts)
                part.read(files, inside, wanted.view(box))
