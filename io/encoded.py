"""Compressed and text data as the bytes that they stand for, a little at a time."""

from __future__ import annotations

import bz2
import zlib
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from parablocks import perf
from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import DType
from parablocks.comm.wire import Buffer

Encoding = Literal["deflate", "bzip2", "text", "hex"]

# How many bytes one byte of a file can stand for, at most.
MOST_GROWTH: dict[Encoding, int] = {"deflate": 1040, "bzip2": 2 * 10**6, "text": 8, "hex": 1}

# A file of a few bytes can decode to terabytes. So what lies beyond the array is decoded only up to
# this many bytes, and this many more for each byte of the file.
_SURPLUS_BYTES, _SURPLUS_GROWTH = 2**26, 100

_PIECE_BYTES = 2**18
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Decoder:
    """Reads forward through one file after another. Going back starts the file again.

    Each file's array ends within the first ``needed`` bytes that it decodes to.
    """

    def __init__(self, encoding: Encoding, dtype: DType, needed: int) -> None:
        self._encoding, self._dtype, self._needed = encoding, dtype, needed
        self._path: Path | None = None
        self._pieces: Generator[bytes, None, None] | None = None
        self._held = memoryview(b"")
        self.position = 0

    def read_at(self, path: Path, start: int, position: int, buffer: Buffer) -> int:
        """Fill ``buffer`` from ``position`` in what ``path`` decodes to from ``start``.

        Returns the number of bytes, which is less than wanted if the data ends first.
        """
        if self._pieces is None or path != self._path or position < self.position:
            self.finish()
            self._path, self._pieces = path, self._decoded(path, start)
            self._held, self.position = memoryview(b""), 0
        end = position + len(buffer)
        while self.position < end:
            if not self._held:
                if (piece := next(self._pieces, None)) is None:
                    break
                self._held = memoryview(piece)
            taken, self._held = self._held[: end - self.position], self._held[end - self.position :]
            wanted = taken[max(position - self.position, 0) :]
            self.position += len(taken)
            if wanted:
                stop = self.position - position
                buffer[stop - len(wanted) : stop] = np.frombuffer(wanted, np.uint8)
        return max(self.position - position, 0)

    def length_of(self, path: Path, start: int) -> int:
        """How many bytes ``path`` decodes to from ``start``."""
        length = _length_up_to(self._decoded(path, start), most := self._most_from(path))
        if length > most:
            raise FileError(
                f"{path} decodes to more than {most:,} bytes, for an array of {self._needed:,} at "
                "their end. Decompress the file, or state how many bytes to skip."
            )
        return length

    def finish(self) -> None:
        """Go on to the end of a compressed file, where its checksum is."""
        if self._path and self._pieces is not None and self._encoding in ("deflate", "bzip2"):
            _length_up_to(self._pieces, self._most_from(self._path) - self.position)
        self.close()

    def close(self) -> None:
        if self._pieces is not None:
            self._pieces.close()
        self._pieces = None

    def _most_from(self, path: Path) -> int:
        return self._needed + _SURPLUS_BYTES + _SURPLUS_GROWTH * size_of(path)

    def _decoded(self, path: Path, start: int) -> Generator[bytes, None, None]:
        with blaming(path, f"read as {self._encoding} data", Exception), path.open("rb") as file:
            file.seek(start)
            if self._encoding == "deflate":
                yield from _inflated(file)
            elif self._encoding == "bzip2":
                yield from _pieces_of(bz2.BZ2File(file))
            elif self._encoding == "hex":
                yield from _from_hex(file)
            else:
                yield from _from_text(file, self._dtype)
            perf.count("bytes read", file.tell() - start)


def _length_up_to(pieces: Iterator[bytes], most: int) -> int:
    """Count the bytes of ``pieces``, but stop as soon as there are more than ``most``."""
    length = 0
    while length <= most and (piece := next(pieces, None)) is not None:
        length += len(piece)
    return length


def _pieces_of(file: BinaryIO | bz2.BZ2File) -> Iterator[bytes]:
    return iter(partial(file.read, _PIECE_BYTES), b"")


def _inflated(file: BinaryIO) -> Iterator[bytes]:
    """A zlib stream, or gzip's members one after another. The gzip module reads only the latter."""
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    for data in _pieces_of(file):
        while data:
            if inflater.eof:
                if data[0] != 0x1F:  # padding, not another member
                    return
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            yield inflater.decompress(data, _PIECE_BYTES)
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()
    if not inflater.eof:
        raise EOFError("it is cut short")


def _from_hex(file: BinaryIO) -> Iterator[bytes]:
    rest = b""
    for piece in _pieces_of(file):
        digits = rest + b"".join(piece.replace(b",", b" ").split())
        even = len(digits) // 2 * 2
        rest = digits[even:]
        yield bytes.fromhex(digits[:even].decode())


def _from_text(file: BinaryIO, dtype: DType) -> Iterator[bytes]:
    """Numbers with spaces or commas between them."""
    rest = b""
    for piece in _pieces_of(file):
        words = (text := rest + piece.replace(b",", b" ")).split()
        rest = b"" if text[-1:].isspace() else words.pop()
        yield _numbers(words, dtype)
    yield _numbers(rest.split(), dtype)


def _numbers(words: list[bytes], dtype: DType) -> bytes:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(list(map(float, words))).astype(dtype).tobytes()
    numbers, limits = list(map(int, words)), np.iinfo(dtype)
    if numbers and not limits.min <= min(numbers) <= max(numbers) <= limits.max:
        raise ValueError(f"it has numbers that {dtype.name} cannot hold")
    return np.array(numbers, dtype).tobytes()
