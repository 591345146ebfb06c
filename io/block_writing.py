"""All ranks write one block file at once, each its own blocks and their entries in the index."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from parablocks import perf
from parablocks.base import linux
from parablocks.base.files import FilePath
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.comm.wire import Buffer, bytes_of
from parablocks.io import block_format as layout
from parablocks.io.block_format import CHECKSUM, ENTRY, SPAN, StoredBlock
from parablocks.io.replacing import shared_temporary, write_at
from parablocks.perf import progress

_WRITE_BYTES = 16 * SPAN


def write_blocks(
    group: Group, path: FilePath, blocks: Sequence[StoredBlock], description: object = None
) -> None:
    """Write a block file. An older one stays whole until the new one is. Collective.

    Args:
        blocks: Those of this rank of ``group``. There may be none.
        description: Anything that JSON can hold. Rank 0's is stored.
    """
    with block_writer(group, path, description) as writer:
        writer.add(blocks)


@contextmanager
def block_writer(group: Group, path: FilePath, description: object = None) -> Iterator[BlockWriter]:
    """Write a block file a few blocks at a time. It is complete when the ``with`` ends."""
    text = _json(description if group.rank == 0 else None, "The description")
    with shared_temporary(group, path) as descriptor:
        yield (writer := BlockWriter(group, descriptor))
        writer.finish(text)


class BlockWriter:
    """Appends the blocks of all ranks to one open file. Its methods are collective."""

    def __init__(self, group: Group, descriptor: int) -> None:
        self._group, self._cursor = group, _Cursor(descriptor)
        self._preamble = layout.sealed(layout.PREAMBLE.pack(layout.MAGIC, layout.VERSION), 0)
        self._end, self._entries = len(self._preamble), bytearray()

    @perf.phase("write")
    def add(self, blocks: Sequence[StoredBlock]) -> None:
        arrays = [{name: _storable(name, a) for name, a in b.arrays.items()} for b in blocks]
        headers = [_header(block, own) for block, own in zip(blocks, arrays, strict=True)]
        size = sum(len(header) + CHECKSUM.size for header in headers)
        size += sum(layout.array_size(a.shape, a.dtype) for own in arrays for a in own.values())
        before, total = self._group.offset(size)
        cursor = self._cursor
        cursor.expected, cursor.position = cursor.expected + size, self._end + before
        self._end += total
        for block, header, own in zip(blocks, headers, arrays, strict=True):
            start, stop = (block.box.start + (0,) * 3)[:3], (block.box.stop + (1,) * 3)[:3]
            entry = block.gid, cursor.position, len(header), start, stop, 0
            self._entries += np.array(entry, ENTRY).tobytes()
            cursor.write_sealed(header)
            for array in own.values():
                cursor.write_array(array)

    def finish(self, description: bytes) -> None:
        cursor, index = self._cursor, np.frombuffer(self._entries, ENTRY)
        before, total = self._group.offset(len(index))
        cursor.position = self._end + before * ENTRY.itemsize
        entries = [entry.tobytes()[: -CHECKSUM.size] for entry in index]
        offsets = itertools.count(cursor.position, ENTRY.itemsize)
        cursor.write(b"".join(map(layout.sealed, entries, offsets)))
        if self._group.rank == 0:
            cursor.position = self._end + total * ENTRY.itemsize
            cursor.write_sealed(description)
            cursor.write_sealed(layout.TRAILER.pack(self._end, total, len(description)))
            cursor.write(layout.MAGIC)
            cursor.position = 0
            cursor.write(self._preamble)


class _Cursor:
    """Writes at a position in the file, and reports the progress."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.position = self.expected = self._written = 0

    def write(self, data: bytes | Buffer) -> None:
        write_at(self._descriptor, self.position, data)
        self.position, self._written = self.position + len(data), self._written + len(data)

    def write_sealed(self, data: bytes) -> None:
        self.write(layout.sealed(data, self.position))

    def write_array(self, array: Array) -> None:
        data, sums = bytes_of(np.ascontiguousarray(array, array.dtype.newbyteorder("<"))), []
        for at in range(0, len(data), _WRITE_BYTES):
            piece, start = data[at : at + _WRITE_BYTES], self.position
            for n in range(0, len(piece), SPAN):
                sums.append(layout.checksum(piece[n : n + SPAN], start + n))
            self.write(piece)
            linux.start_writing_to_disk(self._descriptor, start, len(piece))
            progress.report(self._written / self.expected, "Writing")
        self.write(np.array(sums, "<u8").tobytes())


def _storable(name: str, values: Array) -> Array:
    array = np.asarray(values)
    if not (isinstance(name, str) and layout.TYPE.fullmatch(array.dtype.newbyteorder("<").str)):
        raise InputError(
            f"A block file holds arrays of numbers or bytes under names that are text, and "
            f"{name!r} holds {array.dtype}."
        )
    return array


def _header(block: StoredBlock, arrays: dict[str, Array]) -> bytes:
    if len(block.box.shape) > 3:
        raise InputError(f"The box of block {block.gid} has more than three axes.")
    listed = [
        {"name": name, "type": array.dtype.newbyteorder("<").str, "shape": array.shape}
        for name, array in arrays.items()
    ]
    return _json({"arrays": listed, "header": block.header}, f"The header of block {block.gid}")


def _json(value: object, what: str) -> bytes:
    def plain(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise TypeError(f"it holds a {type(item).__name__}")

    try:
        return json.dumps(value, default=plain, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be something that JSON can hold, but {error}.") from None
