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
from parablocks.io.replacing import shared_temporary, write_at

_WRITE_BYTES = 16 * layout.SPAN


def write_blocks(
    group: Group, path: FilePath, blocks: Sequence[layout.StoredBlock], description: object = None
) -> None:
    """Write the block file ``path``. An older one stays until the new one is whole. Collective.

    Args:
        group: The ranks that write.
        path: The file, which should end in .pblk.
        blocks: This rank's blocks. There may be none.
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
    """Appends the blocks of all ranks to one open file. ``add`` and ``finish`` are collective."""

    def __init__(self, group: Group, descriptor: int) -> None:
        self._group, self._descriptor = group, descriptor
        self._preamble = layout.sealed(layout.PREAMBLE.pack(layout.MAGIC, layout.VERSION), 0)
        self._end, self._entries = len(self._preamble), bytearray()
        self._position = 0  # where this rank writes next
        self._written = self._expected = 0  # bytes, for the progress bar

    @perf.phase("write")
    def add(self, blocks: Sequence[layout.StoredBlock]) -> None:
        arrays = [{name: _storable(name, a) for name, a in b.arrays.items()} for b in blocks]
        headers = [_header(block, own) for block, own in zip(blocks, arrays, strict=True)]
        size = sum(len(header) + layout.CHECKSUM.size for header in headers)
        size += sum(layout.array_size(a.shape, a.dtype) for own in arrays for a in own.values())
        before, total = self._group.offset(size)
        self._position = self._end + before
        self._expected += size
        self._end += total
        for block, header, own in zip(blocks, headers, arrays, strict=True):
            start, stop = (block.box.start + (0,) * 3)[:3], (block.box.stop + (1,) * 3)[:3]
            entry = block.gid, self._position, len(header), start, stop, 0
            self._entries += np.array(entry, layout.ENTRY).tobytes()
            self._write(layout.sealed(header, self._position))
            for array in own.values():
                self._write_array(array)

    def finish(self, description: bytes) -> None:
        index = np.frombuffer(self._entries, layout.ENTRY)
        before, total = self._group.offset(len(index))
        self._position = self._end + before * layout.ENTRY.itemsize
        entries = [entry.tobytes()[: -layout.CHECKSUM.size] for entry in index]
        offsets = itertools.count(self._position, layout.ENTRY.itemsize)
        self._write(b"".join(map(layout.sealed, entries, offsets)))
        if self._group.rank == 0:
            self._position = self._end + total * layout.ENTRY.itemsize
            for part in (description, layout.TRAILER.pack(self._end, total, len(description))):
                self._write(layout.sealed(part, self._position))
            self._write(layout.MAGIC)
            write_at(self._descriptor, 0, self._preamble)

    def _write(self, data: bytes | Buffer) -> None:
        write_at(self._descriptor, self._position, data)
        self._position += len(data)
        self._written += len(data)

    def _write_array(self, array: Array) -> None:
        data, sums = bytes_of(np.ascontiguousarray(array, array.dtype.newbyteorder("<"))), []
        for at in range(0, len(data), _WRITE_BYTES):
            piece, start = data[at : at + _WRITE_BYTES], self._position
            for n in range(0, len(piece), layout.SPAN):
                sums.append(layout.checksum(piece[n : n + layout.SPAN], start + n))
            self._write(piece)
            linux.start_writing_to_disk(self._descriptor, start, len(piece))
            perf.progress.report(self._written / self._expected, "Writing")
        self._write(np.array(sums, "<u8").tobytes())


def _storable(name: str, values: Array) -> Array:
    array = np.asarray(values)
    if not (isinstance(name, str) and layout.TYPE.fullmatch(array.dtype.newbyteorder("<").str)):
        raise InputError(
            f"A block file holds arrays of numbers or bytes under names that are text, and "
            f"{name!r} holds {array.dtype}."
        )
    return array


def _header(block: layout.StoredBlock, arrays: dict[str, Array]) -> bytes:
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
